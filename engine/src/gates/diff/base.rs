//! Judging a branch against where it left its base.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use super::{Outcome, Sides, is_policy_file, judge, policy_view, repair_note, worktree};
use crate::policy::load::may_be_input;
use crate::policy::{Mounted, POLICY_DIR, Policies, PolicyChange, Purpose, compare};
use crate::repo::git::{Difference, parse_differences};
use crate::repo::{Disk, Repo};
use crate::{Error, Result, text};

/// Judges what `HEAD` has done since it left `base`.
pub fn against_base(now: &Policies, base: &str) -> Result<Outcome> {
    let (top, git) = (&worktree(now)?.top, Disk.git());
    // The two questions are independent, and each takes as long as the repository is large.
    let (entries, differences) = std::thread::scope(|scope| {
        let entries = scope.spawn(|| git.files(top, Some(base), &[]));
        let differences = merge_base(top, base).and_then(|fork| {
            let command =
                ["diff", "--raw", "-z", "--no-abbrev", "--find-renames", &fork, "HEAD", "--"]
                    .map(OsStr::new);
            Ok((parse_differences(&git.run(top, &command, &[])?), fork))
        });
        (entries.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), differences)
    });
    let ((differences, fork), entries) = (differences?, entries?);
    let mut outcome = Outcome { files: differences.len(), ..Outcome::default() };
    if !entries.iter().any(|entry| is_policy_file(&entry.path)) {
        outcome.notes.push(format!(
            "{} has no policy, so no rule of the repository applies yet.",
            text::printable(base)
        ));
    }
    let policies = Policies::new(policy_view(top, &entries), &now.cwd);
    outcome.rulings = judge(
        &policies,
        &differences,
        &Sides { top, old: Some(&fork), new: Some("HEAD") },
        &|_, _| true,
    )?;
    outcome.notes.extend(repair_note(&policies, top));
    outcome.policy_changes = policy_changes(&policies, &differences, top, &fork)?;
    Ok(outcome)
}

fn merge_base(top: &Path, base: &str) -> Result<String> {
    let git = Disk.git();
    git.text(top, &["merge-base", "--end-of-options", base, "HEAD"]).map_err(|error| {
        let (shown, branch) = (text::printable(base), text::shell_quote(base.strip_prefix("origin/").unwrap_or(base)));
        let fetch = format!("origin +refs/heads/{branch}:refs/remotes/origin/{branch}");
        match (git.text(top, &["rev-parse", "--is-shallow-repository"]).as_deref(), git.commit_id(top, base)) {
            (Err(_), _) => error,
            (Ok("true"), known) => Error::Request(format!(
                "this is a shallow clone, so where HEAD left {shown} cannot be told. Run `git fetch --unshallow{}`, or check out with fetch-depth: 0",
                if known.is_some() { String::new() } else { format!(" {fetch}") }
            )),
            (_, None) => Error::Request(format!("{shown} names no commit here. If it is a branch of the remote, run `git fetch {fetch}`")),
            _ => Error::Request(format!("HEAD and {shown} have no commit in common")),
        }
    })
}

fn policy_changes(
    policies: &Policies,
    differences: &[Difference],
    top: &Path,
    fork: &str,
) -> Result<Vec<PolicyChange>> {
    let paths = differences
        .iter()
        .flat_map(|difference| [&difference.old, &difference.new])
        .flatten()
        .map(|entry| &entry.path);
    let mut roots = BTreeSet::new();
    for path in paths.filter(|path| is_policy_file(path) || may_be_input(path)) {
        roots.extend(
            path.ancestors().filter(|dir| dir.ends_with(POLICY_DIR)).map(|dir| top.join(dir)),
        );
        let is_input = |mounted: &&Mounted| {
            !mounted
                .layer
                .purposes_of(&mounted.subject(&top.join(path), false), Purpose::POLICY)
                .is_empty()
        };
        roots.extend(
            policies
                .layers_for(&top.join(path))?
                .iter()
                .filter(is_input)
                .filter_map(|mounted| mounted.layer.site.path.clone()),
        );
    }
    if roots.is_empty() {
        return Ok(Vec::new());
    }
    let [old, new] = [fork, "HEAD"].map(|revision| {
        Disk.git().files(top, Some(revision), &[]).map(|entries| policy_view(top, &entries))
    });
    let (old, new) = (old?, new?);
    Ok(roots.iter().flat_map(|dir| compare(&*old, &*new, dir, top)).collect())
}
