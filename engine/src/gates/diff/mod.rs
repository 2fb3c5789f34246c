//! The `diff` gate: the rules judge a git diff, by the policy of its base.

mod base;
mod staged;

use std::path::Path;
use std::sync::Arc;

pub use base::against_base;
pub use staged::staged;

use crate::condition::facts::EventFacts;
use crate::effects::{Change, Content, Operation};
use crate::gates::guards::Guards;
use crate::gates::in_force::all_layers;
use crate::policy::file::Kind;
use crate::policy::load::may_be_input;
use crate::policy::{Bound, POLICY_DIR, Policies, PolicyChange, Purpose};
use crate::repo::git::{Difference, Entry, LINK_MODE};
use crate::repo::{Blobs, Disk, Repo, View, Worktree};
use crate::rules::{Judge, Ruling};
use crate::{Error, Gate, Result, text};

/// What the gate found.
#[derive(Default)]
pub struct Outcome {
    pub rulings: Vec<Ruling>,
    /// How many files differ.
    pub files: usize,
    pub notes: Vec<String>,
    pub policy_changes: Vec<PolicyChange>,
}

fn worktree(policies: &Policies) -> Result<&Worktree> {
    policies.project().worktree.as_ref().ok_or_else(|| {
        Error::Request(format!("{} is not in a git repository", policies.cwd.display()))
    })
}

fn is_policy_file(path: &Path) -> bool {
    path.as_os_str()
        .as_encoded_bytes()
        .split(|byte| *byte == b'/')
        .any(|name| name == POLICY_DIR.as_bytes())
}

/// A revision with only the files that a policy can be made from.
fn policy_view(top: &Path, entries: &[Entry]) -> Arc<dyn Repo> {
    let is_shown = |entry: &&Entry| {
        is_policy_file(&entry.path) || entry.mode == LINK_MODE || may_be_input(&entry.path)
    };
    let (mut view, blobs) = (View::over(Arc::new(Disk)), Blobs::new(Arc::new(Disk), top));
    view.cover(top);
    for entry in entries.iter().filter(is_shown) {
        if is_policy_file(&entry.path) {
            blobs.expect(&entry.id);
        }
        view.put_blob(&blobs, entry.clone());
    }
    Arc::new(view)
}

fn repair_note(policies: &Policies, top: &Path) -> Option<String> {
    let problem = policies.problem_in(top).err()?.to_string();
    Some(format!(
        "the policy of the base is invalid, so only the rules that load were applied: {}",
        text::printable(&problem)
    ))
}

/// Judges every document as it stands in the working tree.
pub fn everything(guards: &Guards) -> Result<Outcome> {
    let policies = guards.policies;
    let judge = Judge::of(Gate::Diff, EventFacts::named("diff", &policies.cwd), policies);
    let mut outcome = Outcome::default();
    for mounted in all_layers(guards, &policies.cwd)? {
        mounted.layer.problem().map_or(Ok(()), Err)?;
        let is_standing =
            |rule: &Bound| rule.holds_at(Gate::Diff) || !rule.spec.kind.occasions().is_empty();
        outcome
            .rulings
            .extend(mounted.rules()?.filter(is_standing).flat_map(|rule| judge.standing(&rule)));
    }
    Ok(outcome)
}

/// The two revisions of a diff. Without an old one nothing is committed yet, and without a new one
/// the index is meant.
struct Sides<'a> {
    top: &'a Path,
    old: Option<&'a str>,
    new: Option<&'a str>,
}

fn changes_of(top: &Path) -> impl Fn(&Difference) -> Vec<Change> {
    move |Difference { old, new }| {
        let change = |entry: &Entry, operation, content| {
            Change::new(top.join(&entry.path), operation, content)
        };
        let kind = |entry: &Entry| entry.mode >> 12;
        match (old, new) {
            (Some(old), Some(new)) if old.path == new.path && kind(old) == kind(new) => {
                vec![change(new, Operation::Change, Content::Unknown)]
            }
            (Some(old), Some(new)) if old.path != new.path => vec![
                Change {
                    other_end: Some(top.join(&new.path)),
                    ..change(old, Operation::Move, Content::Gone)
                },
                Change {
                    other_end: Some(top.join(&old.path)),
                    ..change(new, Operation::Create, Content::Unknown)
                },
            ],
            _ => {
                let gone = old.iter().map(|old| change(old, Operation::Delete, Content::Gone));
                gone.chain(new.iter().map(|new| change(new, Operation::Create, Content::Unknown)))
                    .collect()
            }
        }
    }
}

fn judge(
    policies: &Policies,
    differences: &[Difference],
    sides: &Sides,
    wanted: &dyn Fn(&Bound, &Change) -> bool,
) -> Result<Vec<Ruling>> {
    let top = sides.top;
    let invalid = |problem| Error::Policy(format!("the policy of the base is invalid: {problem}"));
    // The change that repairs a policy must be able to pass, so the rules that load judge it.
    let may_repair = differences
        .iter()
        .flat_map(|difference| &difference.old)
        .any(|entry| is_policy_file(&entry.path));
    let valid =
        |dir: &Path| if may_repair { Ok(()) } else { policies.problem_in(dir).map_err(invalid) };
    valid(top)?;
    let (blobs, mut met, mut entries) =
        (Blobs::new(Arc::new(Disk), top), Vec::new(), [Vec::new(), Vec::new()]);
    for difference in differences {
        for change in changes_of(top)(difference) {
            valid(change.path.parent().unwrap_or(top))?;
            let mut rules = policies.rules_near(&change.path, false, Purpose::WRITE)?;
            rules.retain(|rule| rule.holds_at(Gate::Diff) && wanted(rule, &change));
            if rules.is_empty() {
                continue;
            }
            let reads_content =
                rules.iter().any(|rule| !matches!(rule.spec.kind, Kind::ProtectedPath(_)));
            for (side, entry) in entries.iter_mut().zip([&difference.old, &difference.new]) {
                entry.iter().filter(|_| reads_content).for_each(|entry| blobs.expect(&entry.id));
                side.extend(entry.clone());
            }
            met.push((change, rules));
        }
    }
    // Only a condition can look beyond the files that changed.
    if met.iter().flat_map(|(_, rules)| rules).any(|rule| rule.has_conditions()) {
        let old = sides.old.map(|old| Disk.git().files(top, Some(old), &[])).transpose()?;
        entries = [old.unwrap_or_default(), Disk.git().files(top, sides.new, &[])?];
    }
    let [before, after] =
        entries.map(|entries| -> Arc<dyn Repo> { Arc::new(View::of_entries(&blobs, entries)) });
    let mut judge = Judge::new(Gate::Diff, EventFacts::named("diff", top), before, top.into());
    judge.after = after;
    Ok(met
        .iter()
        .flat_map(|(change, rules)| rules.iter().flat_map(|rule| judge.change(rule, change)))
        .collect())
}
