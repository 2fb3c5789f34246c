//! `append-only`: the old content stays a prefix of the new, or a set of items only grows.

use std::collections::HashSet;

use super::judge::About;
use super::versions::Versions;
use super::{Judge, Problem, Ruling, protected_path};
use crate::condition::checkout::Checkout;
use crate::effects::{Change, Content, Operation};
use crate::pattern::Pattern;
use crate::policy::Bound;
use crate::policy::file::AppendOnly;
use crate::repo::Bytes;
use crate::repo::git::blob_name;
use crate::{Gate, Result, text};

pub fn judge(judge: &Judge, rule: &Bound, spec: &AppendOnly, change: &Change) -> Vec<Ruling> {
    let keeps_all = matches!(change.new, Content::Appended(_) | Content::Same)
        || change.operation == Operation::Create;
    if keeps_all && change.doubt.is_none() {
        return Vec::new();
    }
    let versions = judge.versions(rule, change, None);
    let found = match &spec.items {
        Some(items) => lost_items(judge, change, &versions, items),
        None => lost_text(judge, rule, change, &versions),
    };
    match found {
        Ok(problem) => {
            problem.map(|problem| judge.object(rule, change, problem)).unwrap_or_default()
        }
        Err(error) => judge.run(rule, &About::file(versions), &|_| Err(error.to_string())),
    }
}

fn lost_text(
    judge: &Judge,
    rule: &Bound,
    change: &Change,
    versions: &Versions,
) -> Result<Option<Problem>> {
    let path = judge.show(&change.path);
    let Some((old, new)) = versions.files().filter(|(old, _)| old.exists()) else {
        return Ok(None);
    };
    if let Some(doubt) = protected_path::doubt(change, &path, "append-only") {
        return Ok(Some(doubt));
    }
    let problem = |what: &str| {
        let advice = judge.tense(
            "Add to its end, with >> or an edit that keeps all of the old text.",
            "",
            "Put the old lines back, and add new ones at the end.",
        );
        Problem {
            advice: (!advice.is_empty()).then(|| advice.into()),
            ..Problem::new(format!("{path} is append-only, and {what}."))
        }
    };
    match (change.operation, &change.new, judge.gate) {
        (Operation::Move, ..) => {
            return Ok(Some(problem(judge.tense("this would move it", "was moved", "is moved"))));
        }
        (_, Content::Gone, _) => {
            return Ok(Some(problem(judge.tense(
                "this would delete it",
                "was deleted",
                "is deleted",
            ))));
        }
        (_, Content::Unknown, Gate::Before) => {
            let is_empty = judge.before.stat(&change.path).is_some_and(|stat| stat.size == 0);
            return Ok((!is_empty).then(|| problem("this would rewrite it")));
        }
        _ => {}
    }
    let (old, new) =
        (old.bytes()?.cloned().unwrap_or_default(), new.bytes()?.cloned().unwrap_or_default());
    let checkout = judge.checkout(rule, &judge.before);
    let merging = judge.gate != Gate::Diff
        && checkout.worktree().is_some_and(|worktree| worktree.is_merging(&*judge.after));
    let lost = match first_lost_line(&old, &new) {
        Some(_) if merging => merge_sides(&checkout, change, old)
            .iter()
            .find_map(|side| first_line_out_of_order(side, &new)),
        Some(_) if judge.merged || judge.gate == Gate::Diff => first_line_out_of_order(&old, &new),
        lost => lost,
    };
    Ok(lost.map(|line| {
        let verb = judge.tense("would be", "was", "is");
        Problem {
            line: Some(line),
            ..problem(&format!("its line {line} {verb} changed, moved or removed"))
        }
    }))
}

/// What must survive a merge: both sides of a conflict, or else what the file held.
fn merge_sides(checkout: &Checkout, change: &Change, old: Bytes) -> Vec<Bytes> {
    let relative = change.path.strip_prefix(checkout.top()).unwrap_or(&change.path);
    let stages = checkout
        .repo
        .git()
        .blobs(checkout.top(), &[":2", ":3"].map(|stage| blob_name(stage, relative)));
    let sides: Vec<_> = stages.into_iter().flatten().flatten().collect();
    if sides.is_empty() { vec![old] } else { sides }
}

/// The lines, each with whether it is ended, without carriage returns or a byte-order mark.
fn lines(bytes: &[u8]) -> impl Iterator<Item = (&[u8], bool)> {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).split_inclusive(|byte| *byte == b'\n').map(
        |line| {
            let body = line.strip_suffix(b"\n");
            (body.map_or(line, |body| body.strip_suffix(b"\r").unwrap_or(body)), body.is_some())
        },
    )
}

/// The first line of `old` at which it stops being a prefix of `new`.
fn first_lost_line(old: &[u8], new: &[u8]) -> Option<usize> {
    if new.starts_with(old) {
        return None;
    }
    let mut new = lines(new);
    let mut kept = |(line, ended): (&[u8], bool)| {
        new.next()
            .is_some_and(|now| if ended { now == (line, true) } else { now.0.starts_with(line) })
    };
    lines(old).position(|line| !kept(line)).map(|at| at + 1)
}

/// The first line of `old` that `new` does not have in order. Conflict markers need not survive.
fn first_line_out_of_order(old: &[u8], new: &[u8]) -> Option<usize> {
    let is_marker = |line: &[u8]| {
        line == b"======="
            || [b"<<<<<<< ", b">>>>>>> ", b"||||||| "].iter().any(|mark| line.starts_with(*mark))
    };
    let conflicted = lines(old).any(|(line, _)| line.starts_with(b"<<<<<<< "));
    let mut new = lines(new);
    let mut kept = |(line, ended): (&[u8], bool)| {
        (conflicted && is_marker(line))
            || new.any(|(now, _)| now == line || (!ended && now.starts_with(line)))
    };
    lines(old).position(|line| !kept(line)).map(|at| at + 1)
}

fn lost_items(
    judge: &Judge,
    change: &Change,
    versions: &Versions,
    items: &str,
) -> Result<Option<Problem>> {
    let Some((old, new)) = versions.files() else { return Ok(None) };
    if judge.gate == Gate::Before && (change.new == Content::Unknown || change.doubt.is_some()) {
        judge.deferred.set(true);
        return Ok(None);
    }
    let pattern = Pattern::get(&format!("(?m){items}"));
    let mut present: HashSet<_> = pattern.find_all(new.searchable()?)?.into_iter().collect();
    let lost: Vec<_> = pattern
        .find_all(old.searchable()?)?
        .into_iter()
        .filter(|item| present.insert(item))
        .collect();
    Ok((!lost.is_empty()).then(|| {
        let (path, lost) = (judge.show(&change.path), text::excerpt(&lost.join(", "), 300));
        Problem::new(format!(
            "the items of {path} may only grow, and it {} {lost}.",
            judge.tense("would lose", "lost", "loses")
        ))
        .advising("Keep each item's text as it is. You can reorder them, and add more.")
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_do_not_count_but_insertions_do() {
        assert_eq!(first_lost_line(b"a\r\nb", b"a\nbc\n"), None);
        assert_eq!(first_lost_line(b"a\nb\n", b"a\nx\nb\n"), Some(2));
        assert_eq!(first_lost_line(b"a\n", b"a"), Some(1));
    }

    #[test]
    fn a_merge_may_interleave_but_not_reorder() {
        assert_eq!(first_line_out_of_order(b"a\nb\n", b"a\nx\nb\n"), None);
        assert_eq!(first_line_out_of_order(b"a\nb\n", b"b\na\n"), Some(2));
    }
}
