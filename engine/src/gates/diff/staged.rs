//! Judging what is about to be committed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{
    Outcome, Sides, changes_of, is_policy_file, judge, policy_view, repair_note, worktree,
};
use crate::condition::facts::EventFacts;
use crate::effects::{self, Change, Operation, PendingCommit};
use crate::gates::after::Watch;
use crate::gates::guards::Guards;
use crate::gates::in_force::{all_layers, command_rules};
use crate::policy::file::Kind;
use crate::policy::{Bound, Origin, Policies};
use crate::repo::{Disk, Repo};
use crate::rules::{Judge, Ruling};
use crate::{Action, Gate, Result};

/// Judges the index against `HEAD`, as a pre-commit hook does.
pub fn staged(guards: &Guards) -> Result<Outcome> {
    let (now, git) = (guards.policies, Disk.git());
    let checkout = worktree(now)?;
    let top = &checkout.top;
    let differences = git.staged(top, None)?;
    let entries = git.files(top, Some("HEAD"), &[]).unwrap_or_default();
    let mut outcome = Outcome { files: differences.len(), ..Outcome::default() };
    let committed = entries
        .iter()
        .any(|entry| is_policy_file(&entry.path))
        .then(|| Policies::new(policy_view(top, &entries), &now.cwd));
    // Until a policy is committed, the one in the working tree is all there is.
    let policies = committed.as_ref().unwrap_or(now);
    if committed.is_none()
        && all_layers(guards, &now.cwd)?
            .iter()
            .all(|mounted| mounted.layer.site.origin != Origin::Project)
    {
        outcome.notes.push("HEAD has no policy, so no rule of the repository applies yet.".into());
    }
    let is_log = |rule: &Bound| matches!(rule.spec.kind, Kind::AppendOnly(_));
    let mut own: Option<HashSet<PathBuf>> = None;
    if Disk.stat(&checkout.git_dir.join("MERGE_HEAD")).is_some() {
        // What a merge brings in as it is was judged on its own side, but a log must keep both sides' lines.
        let theirs = git.staged(top, Some("MERGE_HEAD"))?;
        let kept =
            |rule: &Bound, change: &Change| is_log(rule) && change.operation == Operation::Change;
        outcome.rulings =
            judge(policies, &theirs, &Sides { top, old: Some("MERGE_HEAD"), new: None }, &kept)?;
        own = Some(theirs.iter().flat_map(changes_of(top)).map(|change| change.path).collect());
    }
    let wanted = |rule: &Bound, change: &Change| {
        (is_log(rule) && change.operation == Operation::Change)
            || own.as_ref().is_none_or(|own| own.contains(&change.path))
    };
    let old = (!entries.is_empty()).then_some("HEAD");
    outcome.rulings.extend(judge(policies, &differences, &Sides { top, old, new: None }, &wanted)?);
    outcome.notes.extend(repair_note(policies, top));
    outcome.rulings.extend(markers(&Guards::new(policies, None, false), top)?);
    let held = Watch::new(guards, "")?.holding(&PendingCommit::staged(top))?;
    // A breach says the same of its file, and how to undo it as well.
    let breached: HashSet<_> = held.iter().map(|breach| (&breach.rule, &breach.path)).collect();
    outcome
        .rulings
        .retain(|Ruling { finding, .. }| !breached.contains(&(&finding.rule, &finding.path)));
    outcome.rulings.extend(held.into_iter().map(Ruling::from));
    Ok(outcome)
}

/// What the marker rules say to a plain `git commit`.
fn markers(guards: &Guards, top: &Path) -> Result<Vec<Ruling>> {
    let commands = effects::predict(&Action::shell("git commit"), top, &Disk, guards)?.commands;
    let mut judge =
        Judge::new(Gate::Diff, EventFacts::named("diff", top), Arc::new(Disk), top.into());
    judge.commands = &commands;
    let rules = commands.first().map(|commit| command_rules(guards, commit)).transpose()?;
    Ok(rules.iter().flatten().flat_map(|rule| judge.command(rule, 0)).collect())
}
