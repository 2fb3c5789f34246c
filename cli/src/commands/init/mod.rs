//! `policy init`

mod permissions;
mod plan;
mod pre_commit;
mod starter;

use std::path::{Path, PathBuf};

use policy_engine::repo::{Disk, Worktree};
use policy_engine::{Error, Result};

use self::plan::Plan;
use super::{Exit, current_dir};
use crate::hosts::{self, Host, Place};
use crate::report::{CAUTION, STRONG, say, shown};
use crate::settings::Settings;
use crate::settings::entry::calls_us;
use crate::wiring::{Style, merge};

/// Write a starter policy and make your agents call it
///
/// Writes .policy/policy.toml if there is no policy, and adds our hooks to the settings of each
/// host in use. Everything else in those files stays as it is, and a second run changes nothing.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  policy init                            Wire every host that this project or machine uses
  policy init --host codex --git-hook    Wire Codex, and check each commit
  policy init --user                     Wire your own settings, for every repository
  policy init --remove                   Take the wiring out again")]
pub struct Args {
    /// Wire this host, and look for no others; may be repeated
    #[arg(long = "host", value_name = "HOST", value_parser = hosts::parser())]
    hosts: Vec<&'static dyn Host>,

    /// Extend this built-in pack; may be repeated
    #[arg(long = "pack", value_name = "PACK", conflicts_with_all = ["user", "remove"])]
    packs: Vec<String>,

    /// Wire your own settings instead of the project's, and write no policy
    #[arg(long)]
    user: bool,

    /// Refuse tool calls on a machine that lacks `policy`, instead of warning
    #[arg(long, conflicts_with = "remove")]
    require: bool,

    /// Run `policy check --staged` before each commit, beside any hook that is there
    #[arg(long, conflicts_with = "user")]
    git_hook: bool,

    /// Turn Claude Code's `permissions.deny` entries into rules, without asking
    #[arg(long, conflicts_with_all = ["user", "remove"])]
    import_permissions: bool,

    /// Take out the wiring, or the part that --host or --git-hook names; the policy stays
    #[arg(long)]
    remove: bool,
}

pub(super) fn run(args: Args) -> Result<Exit> {
    let dir = current_dir()?;
    let root = Worktree::find(&Disk, &dir).map_or(dir, |checkout| checkout.top);
    if args.remove { remove(&args, &root) } else { add(&args, &root) }?;
    Ok(Exit::Clean)
}

fn add(args: &Args, root: &Path) -> Result<()> {
    let style = Style { require: args.require, fallback: fallback(root) };
    let mut plan = Plan::new(root);
    let mut left_to_do = Vec::new();
    if !args.user {
        starter::plan(&mut plan, root, &args.packs)?;
        left_to_do.extend(permissions::plan(&mut plan, root, args.import_permissions)?);
    }
    for host in if args.hosts.is_empty() { in_use(root) } else { args.hosts.clone() } {
        let path = settings_file(host, args, root)?;
        let old = plan::read(&path)?.unwrap_or_default();
        let new = merge::add(&old, host, &style).map_err(|cause| unusable(&path, &cause))?;
        let (title, file) = (host.title(), shown(&path, root));
        if let Some(flaw) = host.setup().flaw_in(&Settings::parse(&path, new.as_bytes())?) {
            left_to_do.push(format!("{title} ignores {file} while it has {flaw}. Take that out."));
        }
        if new != old {
            left_to_do.push(format!("{title}: {}", host.setup().next_step));
        }
        plan.write(path, new, format!("hooks for {title}"))?;
    }
    if args.git_hook {
        pre_commit::add(&mut plan, root, &style)?;
    }
    plan.apply()?;
    if let Some(dir) = style.fallback.as_ref().filter(|_| !args.user) {
        left_to_do.push(format!(
            "The hooks look for `policy` on PATH and then in {}. Install it on PATH and run \
             `policy init` again before you commit them.",
            shown(dir, Path::new(""))
        ));
    }
    if !left_to_do.is_empty() {
        say!("\n{CAUTION}Left for you{CAUTION:#}");
        left_to_do.iter().for_each(|step| say!("  - {step}"));
    }
    say!("\nAfter an agent has run, {STRONG}policy doctor{STRONG:#} shows that it is guarded.");
    Ok(())
}

fn remove(args: &Args, root: &Path) -> Result<()> {
    let everything = args.hosts.is_empty() && !args.git_hook;
    let mut plan = Plan::new(root);
    for host in if everything { hosts::ALL.as_slice() } else { &args.hosts } {
        let path = settings_file(*host, args, root)?;
        let Some(old) = plan::read(&path)?.filter(|text| calls_us(text)) else { continue };
        let what = format!("hooks for {} taken out", host.title());
        match merge::remove(&old).map_err(|cause| unusable(&path, &cause))? {
            Some(rest) => plan.write(path, rest, what)?,
            None => plan.delete(path, "{}\n", what)?,
        }
    }
    if args.git_hook || everything && !args.user && Worktree::at(&Disk, root).is_some() {
        pre_commit::remove(&mut plan, root)?;
    }
    if plan.is_empty() {
        say!(
            "There is no wiring to take out of {} settings.",
            if args.user { "your" } else { "the project's" }
        );
    }
    plan.apply()
}

/// The hosts that the project or the machine shows signs of; failing that, the default one.
fn in_use(root: &Path) -> Vec<&'static dyn Host> {
    let used = |host: &&dyn Host| host.setup().is_used_in(root) || host.setup().is_installed();
    let found: Vec<_> = hosts::ALL.into_iter().filter(used).collect();
    if found.is_empty() { vec![hosts::DEFAULT] } else { found }
}

fn settings_file(host: &dyn Host, args: &Args, root: &Path) -> Result<PathBuf> {
    let setup = host.setup();
    let place =
        if args.user { Place::User(setup.user_file) } else { Place::Project(setup.project_file) };
    let homeless = || Error::Request("--user needs a home directory, and none is set".into());
    setup.locate(place, root).ok_or_else(homeless)
}

/// This program's directory, when a host could not count on finding it through `PATH`. What a
/// project installs for itself is on the path only inside `npx` or an activated environment.
fn fallback(root: &Path) -> Option<PathBuf> {
    let is_local = |found: &PathBuf| {
        let in_project = found.starts_with(root) && Worktree::at(&Disk, root).is_some();
        in_project || found.iter().any(|part| part == "node_modules")
    };
    if which::which("policy").is_ok_and(|found| !is_local(&found)) {
        return None;
    }
    std::env::current_exe().ok()?.parent().map(Path::to_owned)
}

fn unusable(path: &Path, cause: &str) -> Error {
    Error::file(path, format!("{cause}. Mend the file and try again; nothing was changed"))
}
