//! `document`: a file, parsed, meets limits, a JSON Schema or a condition. At a change only new
//! problems count, so an old flaw never blocks a repair.

mod checks;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use checks::Checks;

use crate::condition::file::File;
use crate::effects::{Change, Content, Operation};
use crate::glob::Reach;
use crate::policy::Bound;
use crate::policy::file::Document;
use crate::repo::{Ignored, Kind, below};
use crate::rules::judge::About;
use crate::rules::versions::Versions;
use crate::rules::wording::failed;
use crate::rules::{Judge, Problem, Ruling};
use crate::{Gate, Result, glob, text};

const NO_OLD_FILE: &str = "; a new file has no `old`, so begin with `!old.exists ||`";

pub(super) fn judge(judge: &Judge, rule: &Bound, spec: &Document, change: &Change) -> Vec<Ruling> {
    let unknown = judge.gate == Gate::Before
        && (matches!(change.new, Content::Unknown | Content::Appended(None))
            || change.doubt.is_some());
    let versions = Arc::new(judge.versions(rule, change, spec.format));
    let mut rulings = problems(judge, rule, spec, &versions, unknown);
    if unknown {
        // What needs no content is judged now, and the rest after the call.
        judge.deferred.set(true);
        rulings.retain(|ruling| !ruling.is_failure());
    }
    if let Some((old, new)) =
        versions.files().filter(|(old, _)| !rulings.is_empty() && old.exists())
    {
        let unchanged =
            Change { operation: Operation::Change, new: Content::Same, ..change.clone() };
        let then =
            Judge::new(judge.gate, (*judge.facts).clone(), judge.before.clone(), judge.top.clone());
        let old_flaws = problems(
            &then,
            rule,
            spec,
            &Arc::new(then.versions(rule, &unchanged, spec.format)),
            unknown,
        );
        let parses = |file: &File| file.data().is_ok_and(Result::is_ok);
        let was_broken = !old_flaws.is_empty() && !parses(old);
        // What a file that did not parse got wrong besides cannot be told.
        let repaired = was_broken && new.exists() && parses(new);
        let mut spare: HashMap<_, Vec<_>> = HashMap::new();
        old_flaws
            .into_iter()
            .for_each(|flaw| spare.entry(flaw.identity).or_default().push(flaw.size));
        rulings.retain(|ruling| {
            let was_there = spare
                .get_mut(&ruling.identity)
                .and_then(Vec::pop)
                .is_some_and(|size| size >= ruling.size);
            // A condition that fails on a file that parsed may be at fault itself, and must not go quiet.
            if ruling.is_failure() {
                !was_broken
            } else {
                !was_there && (!repaired || ruling.size > 0)
            }
        });
    }
    if !rulings.is_empty() && !unknown {
        judge.meet(&rule.id, &change.path);
    }
    judge.caused(change, rulings)
}

pub(super) fn judge_standing(judge: &Judge, rule: &Bound, spec: &Document) -> Vec<Ruling> {
    if judge.is_active(rule) == Ok(false) {
        return Vec::new();
    }
    let as_it_stands = |path| {
        let versions =
            judge.versions(rule, &Change::new(path, Operation::Change, Content::Same), spec.format);
        problems(judge, rule, spec, &Arc::new(versions), false)
    };
    existing_files(judge, rule).into_iter().flat_map(as_it_stands).collect()
}

/// The rule's files. A glob that matches at any depth is not followed into what git ignores.
fn existing_files(judge: &Judge, rule: &Bound) -> Vec<PathBuf> {
    let (repo, ignored) = (&*judge.before, Ignored::new(&judge.top));
    let enter = |dir: &Path| {
        let subject = rule.subject(dir, true);
        let reach = |pattern| Some(glob::reach(pattern, subject.form(pattern)?));
        let is_reached = match rule.paths.included().filter_map(reach).max() {
            Some(Reach::Named) => true,
            Some(Reach::Anywhere) => !ignored.names(repo, dir, true),
            Some(Reach::No) | None => false,
        };
        is_reached && repo.stat(&dir.join(".git")).is_none()
    };
    let files = below(repo, &rule.root, enter).filter(|(_, kind)| *kind == Kind::File);
    let mut found: Vec<_> = files
        .map(|(path, _)| path)
        .filter(|path| rule.paths.contains(&rule.subject(path, false)))
        .collect();
    found.sort();
    found
}

fn problems(
    judge: &Judge,
    rule: &Bound,
    spec: &Document,
    versions: &Arc<Versions>,
    unknown: bool,
) -> Vec<Ruling> {
    let about = About { file: Some(versions.clone()), command: None, result: true };
    judge.run(rule, &about, &|scope| {
        let mut found = Vec::new();
        if let Some((_, file)) = versions.files().filter(|(_, new)| new.exists()) {
            let checks = Checks { file, name: judge.show(&file.path), scope };
            found.extend(checks.name(spec).map_err(|error| error.to_string())?);
            if !unknown {
                found.extend(checks.limits(spec)?);
                found.extend(checks.content(spec).map_err(|error| error.to_string())?);
            }
        }
        match spec.require.as_ref().map(|require| (require, scope.holds(require))) {
            Some((require, Ok(false))) => {
                found.push(Problem {
                    fallback: format!("`{}` does not hold.", text::excerpt(require.trim(), 200)),
                    ..Problem::default()
                });
            }
            Some((require, Err(cause))) if found.is_empty() => {
                let is_new = versions.files().is_some_and(|(old, _)| !old.exists());
                let hint = if is_new && scope.reads(require, "old") { NO_OLD_FILE } else { "" };
                return Err(failed("`require`", &(cause + hint)));
            }
            _ => {}
        }
        Ok(found)
    })
}
