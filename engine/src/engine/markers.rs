//! Writing a rule's marker.

use std::path::Path;

use serde::Serialize;

use super::Engine;
use crate::condition::facts::EventFacts;
use crate::effects::PendingCommit;
use crate::gates::after::Watch;
use crate::gates::{before, speak};
use crate::policy::Bound;
use crate::repo::{Disk, Ignored, Repo, store};
use crate::rules::marker::{self, Covered};
use crate::state::audit::{Happening, Record};
use crate::{Error, Result, text};

/// What `attest` wrote.
#[derive(Debug, Serialize)]
pub struct Attested {
    /// The rule.
    pub rule: String,
    /// The marker, from the top of the project.
    pub marker: String,
    /// The lines and files that it now approves; `None` for a rule without `covers`.
    pub covered: Option<Vec<Covered>>,
    /// They were taken from the working tree, and not from the index alone.
    pub working_tree: bool,
    /// How long it stays fresh.
    pub max_age: Option<String>,
    /// Whether git ignores the marker, as it should.
    pub ignored: bool,
}

/// The one rule that `name` means: the nearest with that id, or the only one with that id in a pack.
pub(super) fn named(mut rules: Vec<Bound>, name: &str, what: &str) -> Result<Bound> {
    let ids: Vec<_> = rules.iter().map(|rule| rule.id.clone()).collect();
    rules.retain(|rule| {
        rule.is_named(name) && (rule.id == name || !ids.iter().any(|id| id == name))
    });
    match rules.as_slice() {
        [first, rest @ ..] if rest.iter().all(|rule| rule.id == first.id) => Ok(first.clone()),
        [] => {
            let help = text::suggestion(name, ids.iter().map(String::as_str))
                .unwrap_or_else(|| "none is in force here".into());
            Err(Error::Request(format!("there is no {what} `{name}`; {help}")))
        }
        _ => Err(Error::Request(format!(
            "`{name}` could be {}",
            rules.iter().map(|rule| rule.id.as_str()).collect::<Vec<_>>().join(" or ")
        ))),
    }
}

impl Engine {
    /// Writes the marker of `rule` for what is staged; with `all`, or when nothing is staged, for
    /// all of the working tree's changes too.
    ///
    /// # Errors
    /// When the rule is unknown, git fails, or the marker cannot be written or could never be fresh.
    pub fn attest(&self, dir: &Path, rule: &str, all: bool) -> Result<Attested> {
        let policies = self.policies(dir)?;
        policies.problem_in(&policies.cwd)?;
        let guards = self.guards(&policies);
        let mut rules = before::marker_rules(&guards, &policies.cwd)?;
        rules.sort_by_key(|rule| {
            std::cmp::Reverse((policies.cwd.starts_with(&rule.root), rule.root.as_os_str().len()))
        });
        let rule = named(rules, rule, "marker rule")?;
        let spec =
            rule.marker().ok_or_else(|| Error::Request(format!("`{}` has no marker", rule.id)))?;
        let judge = speak::judge(&policies, EventFacts::named("before", &policies.cwd));
        let (path, top) = marker::location(&judge, &rule, spec).map_err(Error::Request)?;
        if path != crate::repo::normalize(&path)
            || Disk.read_link(&rule.root.join(&spec.marker)).is_some()
        {
            return Err(Error::file(
                &rule.root.join(&spec.marker),
                "the marker is a link; remove it first",
            ));
        }
        if spec.max_age.is_some()
            && Disk.stat(&path).is_some()
            && marker::is_tracked(&Disk, &top, &path)
        {
            return Err(Error::file(
                &path,
                "git tracks this marker, so it is never fresh; run `git rm --cached` on it and add it to .gitignore",
            ));
        }
        let (root, mut working_tree, mut covered) = (&policies.project().root, false, None);
        if let Some(covers) = &spec.covers {
            working_tree = all || Disk.git().staged(root, None)?.is_empty();
            let commits = [
                Some(PendingCommit::staged(root)),
                working_tree.then(|| PendingCommit::everything(root)),
            ];
            let found: Result<Vec<_>, _> = commits
                .iter()
                .flatten()
                .map(|commit| marker::covered(&judge, &rule, covers, commit))
                .collect();
            let mut found = found.map_err(Error::Request)?.concat();
            let mut seen = std::collections::HashSet::new();
            found.retain(|item| seen.insert((item.path.clone(), item.digest.clone())));
            covered = Some(found);
        }
        let watch = Watch::new(&guards, "")?;
        let _lock = store::lock(&watch.state.shared.join("markers.lock"));
        let mut digests = Disk.read(&path).map(|bytes| marker::digests(&bytes)).unwrap_or_default();
        if digests.iter().any(|digest| digest.len() != 64) && covered.is_some() {
            return Err(Error::file(
                &path,
                "this is no marker: it holds something other than digests",
            ));
        }
        digests.extend(covered.iter().flatten().filter_map(|item| item.digest.clone()));
        // Without `covers` only the time counts, and what the file holds is not ours to drop.
        let content = match covered {
            Some(_) => {
                digests.into_iter().map(|digest| digest + "\n").collect::<String>().into_bytes()
            }
            None => Disk.read(&path).map(|bytes| bytes.to_vec()).unwrap_or_default(),
        };
        let baseline = watch.state.lock();
        store::place(
            &path,
            &mut content.as_slice(),
            Disk.stat(&path).map_or(0o644, |stat| stat.mode),
            None,
        )?;
        // While an agent's call is open, only its approval makes this write a fair one.
        if baseline.is_ok()
            && watch
                .state
                .calls(crate::state::calls::Phase::Foreground)
                .iter()
                .all(|call| !call.watched)
        {
            _ = watch.accept(std::slice::from_ref(&path));
        }
        let marker = judge.relative(&path);
        _ = watch.state.log(&[Record {
            path: Some(marker.clone()),
            identity: Some(super::waivers::identity(root)),
            ..Record::new(Happening::Attested, &rule.id)
        }]);
        let ignored =
            policies.project().worktree.is_none() || Ignored::new(&top).covers(&Disk, &path, false);
        Ok(Attested {
            rule: rule.id.clone(),
            marker,
            covered,
            working_tree,
            max_age: spec.max_age.clone(),
            ignored,
        })
    }
}
