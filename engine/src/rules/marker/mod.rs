//! `marker-freshness`: a command or a write needs a marker that is young enough, and that holds
//! the digest of everything that it approves.

mod covers;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use covers::{Covered, covered, digests};

use crate::condition::Scope;
use crate::condition::value::{self, Computed};
use crate::effects::{Change, Content, Invocation, Operation, PendingCommit};
use crate::policy::file::MarkerFreshness;
use crate::policy::{Bound, alternatives};
use crate::repo::{Kind, Repo, nanos, normalize};
use crate::rules::judge::About;
use crate::rules::{Judge, LEAVE_IT, Problem, Ruling, protected_path};
use crate::{Gate, Verdict, text};

/// The marker's real path. It is never outside its checkout.
pub fn location(
    judge: &Judge,
    rule: &Bound,
    spec: &MarkerFreshness,
) -> Computed<(PathBuf, PathBuf)> {
    let own = judge.checkout(rule, &judge.before);
    let checkout = if spec.in_main_checkout { own.main() } else { own };
    let path = checkout.confine(Path::new(&spec.marker));
    Ok((
        path.ok_or_else(|| format!("the marker {} leads outside the repository", spec.marker))?,
        checkout.top().into(),
    ))
}

/// Whether git tracks the file, and so renews its time at each checkout.
pub fn is_tracked(repo: &dyn Repo, top: &Path, path: &Path) -> bool {
    let relative = path.strip_prefix(top).unwrap_or(path);
    repo.git().files(top, None, &[relative]).is_ok_and(|entries| !entries.is_empty())
}

/// The rule that `command` attests, if it is `policy attest`.
pub fn attested(command: &Invocation) -> Option<&str> {
    let attests = command.is_ours("attest") && !command.is_rehearsal;
    command.operands.get(1).filter(|_| attests).map(String::as_str)
}

/// A marker is a protected path by itself.
pub(super) fn protect(
    judge: &Judge,
    rule: &Bound,
    spec: &MarkerFreshness,
    change: &Change,
) -> Vec<Ruling> {
    if spec.protect == Some(false)
        || judge.gate == Gate::Diff
        || change.operation == Operation::Read
        || judge.is_writer(rule, change.by)
    {
        return Vec::new();
    }
    // The rule's own conditions say when the marker is needed, not when it may be forged.
    let about = About::file(judge.versions(rule, change, None));
    if judge.is_active(rule) == Ok(false) {
        return Vec::new();
    }
    judge.meet(&rule.id, &change.path);
    let reason =
        protected_path::problem(judge, rule, change, "a marker").reason.unwrap_or_default();
    let mut ruling = judge.bare(rule, &about, reason);
    ruling.finding.instead =
        Some(if change.new == Content::Gone { LEAVE_IT.into() } else { advice(judge, rule, spec) });
    judge.caused(change, vec![ruling])
}

/// An agent's `policy attest` needs a person's yes, unless it is one of the marker's writers.
pub fn judge_attest(judge: &Judge, rule: &Bound, at: usize) -> Option<Ruling> {
    let spec = rule.marker()?;
    let (path, _) = location(judge, rule, spec).ok()?;
    judge.meet(&rule.id, &path);
    let about = About { command: judge.commands.get(at), ..About::default() };
    let mut ruling = judge.bare(
        rule,
        &about,
        format!(
            "attesting says that the step behind {} was done, so it needs a person's yes.",
            name(judge, rule, spec)
        ),
    );
    ruling.finding.verdict = Verdict::Ask;
    (!judge.is_writer(rule, Some(at))).then_some(ruling)
}

fn advice(judge: &Judge, rule: &Bound, spec: &MarkerFreshness) -> String {
    let attest = [format!("policy attest {}", rule.id)];
    let writers = alternatives(if spec.writers.is_empty() { &attest } else { &spec.writers });
    let stage = if spec.covers.is_some() { "Stage the change, do" } else { "Do" };
    let place = if rule.root == judge.top {
        String::new()
    } else {
        format!(" in {}", judge.show(&rule.root))
    };
    format!("{stage} the step that the marker stands for, then run {writers}{place}.")
}

pub(super) fn judge_write(
    judge: &Judge,
    rule: &Bound,
    spec: &MarkerFreshness,
    change: &Change,
) -> Vec<Ruling> {
    let at = judge.changes.iter().position(|other| std::ptr::eq(other, change));
    let renewed =
        is_renewed(judge, rule, spec, change.by.unwrap_or(judge.commands.len()), at.unwrap_or(0));
    judge.meet(&rule.id, &change.path);
    let about = About::file(judge.versions(rule, change, None));
    let check = |_: &Arc<Scope>| {
        let stale = if renewed { None } else { staleness(judge, rule, spec)? };
        let needs = |why| {
            Problem::new(format!(
                "changing {} needs the marker {}, which {why}.",
                judge.show(&change.path),
                name(judge, rule, spec)
            ))
        };
        Ok(stale.map(|why| needs(why).advising(advice(judge, rule, spec))).into_iter().collect())
    };
    judge.caused(change, judge.run(rule, &about, &check))
}

pub(super) fn judge_command(
    judge: &Judge,
    rule: &Bound,
    spec: &MarkerFreshness,
    at: usize,
    written: &str,
) -> Vec<Ruling> {
    let Some(command) = judge.commands.get(at).filter(|_| !is_renewed(judge, rule, spec, at, 0))
    else {
        return Vec::new();
    };
    let about = About { command: Some(command), ..About::default() };
    let judge_case = |scope: &Arc<Scope>| -> Computed<Option<Ruling>> {
        let (scope, reason) = match &spec.covers {
            None if !reaches(judge, rule, command)? => return Ok(None),
            None => (
                scope.clone(),
                staleness(judge, rule, spec)?.map(|why| {
                    format!(
                        "`{written}` needs the marker {}, which {why}.",
                        name(judge, rule, spec)
                    )
                }),
            ),
            Some(covers) => {
                // Any other command is judged on what a commit would bring now.
                let staged = || PendingCommit::staged(judge.checkout(rule, &judge.before).top());
                let commit = command.commit().cloned().unwrap_or_else(staged);
                let covered = covered(judge, rule, covers, &commit)?;
                let reason = unapproved(judge, rule, spec, &covered)?;
                (
                    Arc::new(scope.inner().with("covered", move || {
                        Ok(value::texts(covered.into_iter().map(|item| item.text)))
                    })),
                    reason,
                )
            }
        };
        Ok(reason.map(|reason| {
            judge.ruling(
                rule,
                &about,
                &scope,
                Problem::new(reason).advising(advice(judge, rule, spec)),
            )
        }))
    };
    let rulings = judge
        .cases(rule, &about)
        .and_then(|cases| cases.iter().filter_map(|scope| judge_case(scope).transpose()).collect());
    rulings.unwrap_or_else(|cause| vec![judge.failure(rule, &about, &cause)])
}

/// Whether `command` runs in the rule's directory, or else is no commit that stays out of it.
fn reaches(judge: &Judge, rule: &Bound, command: &Invocation) -> Computed<bool> {
    let Some(commit) = command.commit().filter(|_| !command.dir.starts_with(&rule.root)) else {
        return Ok(true);
    };
    let files = commit.files(&*judge.before, &|path| path.starts_with(&rule.root));
    Ok(!files.map_err(|error| error.to_string())?.is_empty())
}

/// The marker's name from the top of the project.
fn name(judge: &Judge, rule: &Bound, spec: &MarkerFreshness) -> String {
    judge.show(&normalize(&rule.root.join(&spec.marker)))
}

/// Whether an earlier part of the same call writes the marker: a command before `command`, or,
/// for a marker that anyone may write, a change before `change`.
fn is_renewed(
    judge: &Judge,
    rule: &Bound,
    spec: &MarkerFreshness,
    command: usize,
    change: usize,
) -> bool {
    let is_marker = |other: &Change| {
        other.new != Content::Gone
            && other.operation != Operation::Read
            && rule.is_marker(&rule.subject(&other.path, false))
    };
    let earlier = |(at, other): (usize, &Change)| {
        (at < change || other.by.map_or(change == 0, |by| by < command)) && is_marker(other)
    };
    let touched = spec.covers.is_none()
        && spec.protect == Some(false)
        && judge.changes.iter().enumerate().any(earlier);
    // What is staged after an attest is not in the marker, and a writer's success is not known.
    let attest = judge
        .commands
        .iter()
        .take(command)
        .rposition(|command| attested(command).is_some_and(|name| rule.is_named(name)));
    let untouched = |from: usize| {
        let between = judge.commands.get(from + 1..command).unwrap_or_default();
        let commit = judge.commands.get(command).filter(|command| command.commit().is_some());
        let widens =
            commit.is_some_and(|commit| commit.operands.len() > 1 || commit.has_flag("--all"));
        let attests_all = judge.commands.get(from).is_some_and(|attest| attest.has_flag("--all"));
        spec.covers.is_none()
            || attests_all
            || (!widens && between.iter().all(|command| command.read_only))
    };
    touched || attest.is_some_and(untouched)
}

/// Why the marker is not fresh, if it is not.
fn staleness(judge: &Judge, rule: &Bound, spec: &MarkerFreshness) -> Computed<Option<String>> {
    let (path, top) = location(judge, rule, spec)?;
    // After a call, a marker that the call itself wrote counts: writing it is judged on its own.
    let repo = if judge.gate == Gate::After { &*judge.after } else { &*judge.before };
    let Some(stat) = repo.stat(&path).filter(|stat| stat.kind == Kind::File) else {
        return Ok(Some("does not exist".into()));
    };
    let Some(limit) = spec.max_age.as_deref() else { return Ok(None) };
    Ok(match (stat.age(nanos(repo.now())), text::parse_duration(limit).unwrap_or_default()) {
        (None, _) => Some("is dated in the future".into()),
        (Some(age), most) if age >= most => {
            Some(format!("is {} old, and stays fresh for {limit}", text::duration(age)))
        }
        _ => is_tracked(repo, &top, &path)
            .then(|| "git tracks, so its age means nothing (git rm --cached it)".into()),
    })
}

fn unapproved(
    judge: &Judge,
    rule: &Bound,
    spec: &MarkerFreshness,
    covered: &[Covered],
) -> Computed<Option<String>> {
    if covered.is_empty() {
        return Ok(None);
    }
    if let Some(unknown) = covered.iter().find(|item| item.digest.is_none()) {
        return Ok(Some(format!(
            "this line writes {unknown} and commits it, so what it adds cannot be checked. Commit in a call of its own."
        )));
    }
    let stale = staleness(judge, rule, spec)?;
    let approved = match stale {
        None => {
            judge.before.read(&location(judge, rule, spec)?.0).ok().map(|bytes| digests(&bytes))
        }
        Some(_) => None,
    };
    let is_approved = |item: &&Covered| {
        approved
            .as_ref()
            .zip(item.digest.as_ref())
            .is_some_and(|(all, digest)| all.contains(digest))
    };
    let missing: Vec<_> =
        covered.iter().filter(|item| !is_approved(item)).map(ToString::to_string).collect();

    let why = stale.unwrap_or_else(|| "does not approve that".into());
    Ok((!missing.is_empty()).then(|| {
        format!(
            "the commit brings {}, and the marker {} {why}.",
            text::some_of(&missing, 8),
            name(judge, rule, spec)
        )
    }))
}
