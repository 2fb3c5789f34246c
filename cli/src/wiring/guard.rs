//! Self-protection: which changes to settings, and which commands, would stop us being called.

use std::path::{Path, PathBuf};

use policy_engine::repo::{Disk, Worktree};
use policy_engine::{Invocation, Wiring};

use super::{git_hook, host_of};
use crate::hosts::{self, Place};
use crate::settings::Settings;
use crate::settings::entry::{enables_plugin, our_entries};

/// Variables that decide whether the wired command finds us, and what it then does.
const HOOK_ENVIRONMENT: [&str; 4] = ["PATH", "HOME", "XDG_CONFIG_HOME", "CLAUDE_CODE_SHELL_PREFIX"];

/// Guards the wiring of every host, whichever one is calling.
pub struct Guard;

impl Wiring for Guard {
    fn files(&self, root: &Path) -> Vec<PathBuf> {
        let checkout = Worktree::at(&Disk, root);
        let mut files = checkout.as_ref().map(git_hook::files).unwrap_or_default();
        for setup in hosts::ALL.map(|host| host.setup()) {
            // An agent that can write the machine's settings is beyond a hook's reach.
            let places = setup.files.iter().filter(|place| !matches!(place, Place::Machine(_)));
            files.extend(places.filter_map(|place| setup.locate(*place, root)));
        }
        // Codex takes a linked worktree's hooks from the main checkout.
        let main = checkout.as_ref().filter(|it| it.is_linked()).map(Worktree::main_checkout);
        files.extend(main.map(|main| main.join(".codex/hooks.json")));
        files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        files.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
        files
    }

    fn weakened(&self, path: &Path, old: Option<&[u8]>, new: Option<&[u8]>) -> Option<String> {
        if path.ends_with("config") {
            return git_hook::redirected(path, old, new);
        }
        git_hook::weakened(old, new).or_else(|| weakened_settings(path, old, new))
    }

    fn weakened_by(&self, command: &Invocation) -> Option<String> {
        let has = |argument: &str| command.args.iter().any(|arg| arg == argument);
        match command.program.as_str() {
            "policy" if has("init") && has("--remove") && !has("--help") => {
                Some("takes the hooks out of the hosts' settings".into())
            }
            _ => git_hook::bypassed_by(command),
        }
    }
}

fn weakened_settings(path: &Path, old: Option<&[u8]>, new: Option<&[u8]>) -> Option<String> {
    let parse = |bytes: Option<&[u8]>| bytes.map(|bytes| Settings::parse(path, bytes));
    let old = parse(old).and_then(Result::ok).unwrap_or_default();
    let new = match parse(new).transpose() {
        Ok(new) => new.unwrap_or_default(),
        Err(_) if is_wired(&old) => return Some("no longer parses, so its hooks stop".into()),
        // No host reads such a file, so it switches nothing off.
        Err(_) => return None,
    };
    lost_entry(&old, &new).or_else(|| thrown_switch(&old, &new))
}

fn is_wired(settings: &Settings) -> bool {
    our_entries(&settings.data).next().is_some() || enables_plugin(&settings.data) == Some(true)
}

fn lost_entry(old: &Settings, new: &Settings) -> Option<String> {
    let has_version = |file: &Settings| file.data.get("version").is_some_and(|it| it == 1);
    let kept: Vec<_> = our_entries(&new.data).collect();
    our_entries(&old.data).find_map(|entry| {
        let (event, host) = (entry.event, host_of(&entry.command()));
        let same = kept.iter().filter(|it| it.event == event && it.value == entry.value);
        let matchers: Vec<_> = same.map(|it| it.matcher).collect();
        if !kept.iter().any(|it| it.event == event) {
            Some(format!("removes the {event} hook"))
        } else if matchers.is_empty() {
            Some(format!("changes the {event} hook"))
        } else if !matchers.contains(&None) && !matchers.contains(&entry.matcher) {
            Some(format!("limits the {event} hook with a matcher"))
        } else if has_version(old) && !has_version(new) {
            Some("changes `version`, without which the file is not read".into())
        } else {
            let flaw = host.setup().flaw_in(new).filter(|_| host.setup().flaw_in(old).is_none())?;
            Some(format!("adds {flaw}, which makes {} ignore the file", host.title()))
        }
    })
}

fn thrown_switch(old: &Settings, new: &Settings) -> Option<String> {
    let (old, new) = (&old.data, &new.data);
    let mut switches = hosts::ALL.iter().flat_map(|host| host.setup().switches);
    if let Some(switch) =
        switches.find(|it| it.is_thrown(new) == Some(true) && it.is_thrown(old) != Some(true))
    {
        return Some(format!("switches hooks off with `{}`", switch.name()));
    }
    if let (Some(true), None) | (Some(true) | None, Some(false)) =
        (enables_plugin(old), enables_plugin(new))
    {
        return Some("disables the policy plugin".into());
    }
    let changed =
        |name: &&str| new["env"].get(name).is_some_and(|value| Some(value) != old["env"].get(name));
    let variable = HOOK_ENVIRONMENT.into_iter().find(changed)?;
    Some(format!("sets `env.{variable}`, which decides what the hook command runs"))
}
