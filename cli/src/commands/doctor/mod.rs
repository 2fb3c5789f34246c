//! `policy doctor`

mod host;
mod probe;
mod show;

use std::path::{Path, PathBuf};

use policy_engine::repo::{Disk, Repo, Worktree};
use policy_engine::{Error, Result, Status, text};
use serde::Serialize;

use self::host::HostHealth;
use super::{Exit, current_dir};
use crate::hosts;
use crate::report::{self, Format};
use crate::wiring::git_hook;

/// Show whether the rules are really being enforced
///
/// For each host: whether it is wired, whether it has been seen calling, and what would stop it.
/// Runs the command in the host's settings with a call that must be refused, as the host would.
/// Exits 1 when protection is off.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  policy doctor
  policy doctor --format json | jq .protected")]
pub struct Args {
    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Health {
    protected: bool,
    /// What is wrong apart from any one host.
    problems: Vec<Problem>,
    hosts: Vec<HostHealth>,
    git_hook: Option<PathBuf>,
    #[serde(flatten)]
    status: Status,
}

/// Something that leaves protection off.
#[derive(Serialize)]
struct Problem {
    problem: String,
    fix: String,
}

impl Problem {
    fn new(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { problem: problem.into(), fix: fix.into() }
    }
}

pub(super) fn run(args: Args) -> Result<Exit> {
    let status = crate::engine().status(&current_dir()?)?;
    let hosts: Vec<_> = hosts::ALL.iter().filter_map(|it| host::examine(*it, &status)).collect();
    let mut problems = policy_problems(&status);
    if hosts.iter().all(|host| host.wired_in.is_empty() && host.problems.is_empty()) {
        problems.push(Problem::new("No host is wired, so no agent is guarded.", "policy init"));
    }
    let git_hook = examine_git_hook(&status.root, &mut problems);
    let protected = problems.is_empty() && hosts.iter().all(|host| host.problems.is_empty());
    let health = Health { protected, problems, hosts, git_hook, status };
    match args.format {
        Format::Human => show::health(&health),
        Format::Json => report::json(&health)?,
    }
    Ok(Exit::findings_if(!protected))
}

fn policy_problems(status: &Status) -> Vec<Problem> {
    let broken = status.layers.iter().filter_map(|layer| layer.problem.as_ref()).map(|cause| {
        let problem = format!("The policy does not load, so every write is refused: {cause}");
        Problem::new(problem, "policy lint")
    });
    let unwritable = status.state_problem.iter().map(|cause| {
        let problem = format!("State cannot be kept, so breaches go unnoticed: {cause}");
        Problem::new(problem, "Make that directory writable for your user.")
    });
    broken.chain(unwritable).collect()
}

/// The pre-commit hook, if it has our line.
fn examine_git_hook(root: &Path, problems: &mut Vec<Problem>) -> Option<PathBuf> {
    Worktree::at(&Disk, root)?;
    let unusable = |error: &Error| {
        let problem =
            format!("Git cannot be asked, so commits and checkouts cannot be judged: {error}");
        problems.push(Problem::new(problem, "Make `git status` work here."));
    };
    let dir = git_hook::dir(root).inspect_err(unusable).ok()?;
    let hook = git_hook::in_dir(&dir);
    Disk.read(&hook).ok().filter(|script| git_hook::is_in(&text::decode(script)))?;
    if !git_hook::runs(&dir) {
        let fix = format!("chmod +x {}", text::shell_quote(&hook.to_string_lossy()));
        problems.push(Problem::new("Git skips the pre-commit hook: it is not executable.", fix));
    }
    Some(hook)
}
