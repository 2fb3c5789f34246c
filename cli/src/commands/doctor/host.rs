//! One host's wiring, read as the host would read it.

use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use policy_engine::repo::{Disk, Repo};
use policy_engine::{Error, Result, Status};
use serde::Serialize;

use super::{Problem, probe};
use crate::hosts::{self, Host, Place, Stage};
use crate::report::shown;
use crate::settings::Settings;
use crate::settings::entry::{Entry, enables_plugin, our_entries};
use crate::wiring::{Style, host_of};

#[derive(Serialize)]
pub struct HostHealth {
    pub host: &'static str,
    #[serde(skip)]
    pub title: &'static str,
    #[serde(skip)]
    pub next_step: &'static str,
    pub wired_in: Vec<PathBuf>,
    /// Whether the wired command refused the probe; `None` if there is none to run.
    pub probe_refused: Option<bool>,
    pub last_call: Option<DateTime<Utc>>,
    pub problems: Vec<Problem>,
    pub gaps: &'static [&'static str],
}

/// One of the host's settings files that exists.
struct File {
    place: Place,
    path: PathBuf,
    name: String,
    settings: Result<Settings>,
}

impl File {
    fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.settings.iter().flat_map(|settings| our_entries(&settings.data))
    }

    fn has_entry_for(&self, host: &dyn Host) -> bool {
        self.entries().any(|entry| host_of(&entry.command()).name() == host.name())
    }
}

/// `None` for a host of which there is no sign.
pub fn examine(host: &'static dyn Host, status: &Status) -> Option<HostHealth> {
    let (setup, root) = (host.setup(), &status.root);
    let files = files(host, root);
    let plugin = plugin(host, &files);
    let has_entries = |file: &&File| file.entries().next().is_some();
    let wired: Vec<_> = files.iter().filter(has_entries).chain(plugin).collect();
    let has_own = wired.iter().any(|file| file.has_entry_for(host));
    let last_call = status.last_calls.iter().find(|(name, _)| name == host.name()).map(|it| it.1);
    let in_project = setup.is_used_in(root);
    if !(has_own || plugin.is_some() || in_project || last_call.is_some() || setup.is_installed()) {
        return None;
    }
    let init = format!("policy init --host {}", host.name());
    let mut problems = unread(host, &files);
    let mut probe_refused = None;
    if !wired.is_empty() {
        problems.extend(switched_off(host, &files, &wired));
        problems.extend(missing_events(host, &wired, &init).filter(|_| plugin.is_none()));
        let of_plugin = plugin.map(|_| Style::default().hook(host, "", Stage::Before).command);
        let entries = wired.iter().flat_map(|file| file.entries());
        let before = entries.filter(|entry| Stage::of(host, entry.event) == Stage::Before);
        for command in before.map(|entry| entry.command()).chain(of_plugin) {
            let failure = probe::run(&command, root).err();
            probe_refused = Some(probe_refused != Some(false) && failure.is_none());
            problems.extend(failure);
        }
        problems.dedup_by(|a, b| a.problem == b.problem);
    } else if problems.is_empty() && (in_project || last_call.is_some()) {
        problems.push(Problem::new("This project uses it, and it is not wired.", init));
    }
    Some(HostHealth {
        host: host.name(),
        title: host.title(),
        next_step: setup.next_step,
        wired_in: wired.iter().map(|file| file.path.clone()).collect(),
        probe_refused,
        last_call,
        problems,
        gaps: setup.gaps,
    })
}

fn files(host: &dyn Host, root: &Path) -> Vec<File> {
    let in_place = |place: &Place| {
        let paths = host.setup().locate(*place, root).map(expand).unwrap_or_default();
        let (place, existing) = (*place, paths.into_iter().filter(|path| path.exists()));
        existing.map(move |path| File {
            place,
            name: shown(&path, root),
            settings: Settings::read(&path),
            path,
        })
    };
    host.setup().files.iter().flat_map(in_place).collect()
}

/// `path`, or the files that its `*.json` stands for. Other tools' hook files are theirs alone.
fn expand(path: PathBuf) -> Vec<PathBuf> {
    let Some(dir) = path.parent().filter(|_| path.ends_with("*.json")) else { return vec![path] };
    let paths = Disk.list(dir).unwrap_or_default().into_iter().map(|(name, _)| dir.join(name));
    paths.filter(|path| path.extension().is_some_and(|it| it == "json") && names_us(path)).collect()
}

fn names_us(path: &Path) -> bool {
    Disk.read(path).is_ok_and(|bytes| policy_engine::text::decode(&bytes).contains("policy"))
}

/// The file that turns Claude Code's plugin on.
fn plugin<'a>(host: &dyn Host, files: &'a [File]) -> Option<&'a File> {
    let decides =
        |file: &'a File| Some((file, enables_plugin(&file.settings.as_ref().ok()?.data)?));
    let (file, enabled) = files.iter().find_map(decides)?;
    (enabled && host.name() == hosts::DEFAULT.name()).then_some(file)
}

/// The files that were meant to wire us, and that the host does not read.
fn unread(host: &dyn Host, files: &[File]) -> Vec<Problem> {
    let problem = |file: &File| match &file.settings {
        Err(Error::File { cause, .. }) if names_us(&file.path) => {
            Some(Problem::new(format!("{} does not parse: {cause}", file.name), "Mend the file."))
        }
        Ok(settings) if file.has_entry_for(host) => {
            let problem =
                format!("It ignores {}, which has {}.", file.name, host.setup().flaw_in(settings)?);
            Some(Problem::new(problem, "Take that out of the file."))
        }
        _ => None,
    };
    files.iter().filter_map(problem).collect()
}

fn switched_off(host: &dyn Host, files: &[File], wired: &[&File]) -> Vec<Problem> {
    let is_users = |file: &File| matches!(file.place, Place::User(_));
    let spared = !host.setup().user_switch_stops_project && !wired.iter().all(|it| is_users(it));
    let problem = |switch: &hosts::Switch| {
        let (file, thrown) = files
            .iter()
            .filter(|file| !(spared && is_users(file)))
            .find_map(|file| Some((file, switch.is_thrown(&file.settings.as_ref().ok()?.data)?)))?;
        let (key, file) = (switch.name(), &file.name);
        let problem = format!("`{key}` in {file} switches our hooks off.");
        thrown.then(|| Problem::new(problem, format!("Take `{key}` out of {file}.")))
    };
    host.setup().switches.iter().filter_map(problem).collect()
}

/// The events that enforcement needs, and that do not reach us for every tool.
fn missing_events(host: &dyn Host, wired: &[&File], init: &str) -> Option<Problem> {
    let entries = wired.iter().flat_map(|file| file.entries()).filter(Entry::is_unconditional);
    let covered: Vec<_> = entries.map(|entry| entry.event).collect();
    let is_covered = |stage: &Stage| {
        let borrowed = host.runs_claude_hooks() && covered.contains(&stage.name_in(hosts::DEFAULT));
        borrowed || covered.contains(&stage.name_in(host))
    };
    let needed = [Stage::Before, Stage::After, Stage::Failed, Stage::Stop];
    let missing = needed.iter().filter(|stage| !is_covered(stage)).map(|it| it.name_in(host));
    let missing: Vec<_> = missing.filter(|name| !name.is_empty()).collect();
    let problem = format!("It does not call us at every {}.", missing.join(", "));
    (!missing.is_empty()).then(|| Problem::new(problem, init))
}
