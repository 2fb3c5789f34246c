//! The `diff` gate: the rules judge a git diff, by the policy of its base.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::after::Watch;
use super::before::{all_layers, command_rules};
use super::guards::Guards;
use crate::condition::facts::EventFacts;
use crate::effects::{self, Change, Content, Operation, PendingCommit};
use crate::policy::file::Kind;
use crate::policy::load::may_be_input;
use crate::policy::{Bound, Mounted, Origin, POLICY_DIR, Policies, PolicyChange, Purpose, compare};
use crate::repo::git::{Difference, Entry, LINK_MODE, parse_differences};
use crate::repo::{Blobs, Disk, Repo, View, Worktree};
use crate::rules::{Judge, Ruling};
use crate::{Action, Error, Gate, Result, text};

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

fn repair_note(policies: &Policies, top: &Path) -> Option<String> {
    let problem = policies.problem_in(top).err()?.to_string();
    Some(format!(
        "the policy of the base is invalid, so only the rules that load were applied: {}",
        text::printable(&problem)
    ))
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
    outcome.rulings.extend(
        Watch::new(guards, "")?.holding(&PendingCommit::staged(top))?.into_iter().map(Ruling::from),
    );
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
