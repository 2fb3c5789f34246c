//! Writing a rule's marker.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;

use super::{Engine, named};
use crate::condition::facts::EventFacts;
use crate::effects::PendingCommit;
use crate::gates::after::Watch;
use crate::gates::in_force::marker_rules;
use crate::gates::speak;
use crate::policy::Bound;
use crate::policy::file::Covers;
use crate::repo::{Disk, Ignored, Repo, store};
use crate::rules::Judge;
use crate::rules::marker::{self, Covered};
use crate::state::audit::{Happening, Record};
use crate::state::calls::Phase;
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
        let mut rules = marker_rules(&guards, &policies.cwd)?;
        rules.sort_by_key(|rule| {
            Reverse((policies.cwd.starts_with(&rule.root), rule.root.as_os_str().len()))
        });
        let rule = named(rules.clone(), rule, "marker rule")?;
        let judge = speak::judge(&policies, EventFacts::named("before", &policies.cwd));
        let places: Vec<_> = rules
            .iter()
            .filter(|other| other.id == rule.id)
            .map(|other| judge.show(&other.root))
            .collect();
        if places.len() > 1 && !policies.cwd.starts_with(&rule.root) {
            return Err(Error::Request(format!(
                "`{}` is a rule in each of {}; run this in the one that you mean",
                rule.id,
                text::some_of(&places, 8)
            )));
        }
        let spec =
            rule.marker().ok_or_else(|| Error::Request(format!("`{}` has no marker", rule.id)))?;
        let (path, top) = marker::location(&judge, &rule, spec).map_err(Error::Request)?;
        if Disk.read_link(&rule.root.join(&spec.marker)).is_some() {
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
        let root = &policies.project().root;
        let working_tree =
            spec.covers.is_some() && (all || Disk.git().staged(root, None)?.is_empty());
        let covered = spec
            .covers
            .as_ref()
            .map(|covers| pending(&judge, &rule, covers, working_tree))
            .transpose()?;
        let watch = Watch::new(&guards, "")?;
        write(&watch, &path, covered.as_deref())?;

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

/// What needs approval in the index, and with `working_tree` in the files as well.
fn pending(
    judge: &Judge,
    rule: &Bound,
    covers: &Covers,
    working_tree: bool,
) -> Result<Vec<Covered>> {
    let unstaged = working_tree.then(|| PendingCommit::everything(&judge.top));
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for commit in [PendingCommit::staged(&judge.top)].into_iter().chain(unstaged) {
        found.extend(marker::covered(judge, rule, covers, &commit).map_err(Error::Request)?);
    }
    found.retain(|item| seen.insert((item.path.clone(), item.digest.clone())));
    Ok(found)
}

/// Renews the marker, and adds the digests of what is `covered` to those that it holds.
fn write(watch: &Watch, path: &Path, covered: Option<&[Covered]>) -> Result<()> {
    let _lock = store::lock(&watch.state.shared.join("markers.lock"));
    // Without `covers` only the time counts, and what the file holds is not ours to drop.
    let mut content =
        Disk.stat(path).map(|_| Disk.read(path)).transpose()?.unwrap_or_default().to_vec();
    if let Some(covered) = covered {
        let mut digests = marker::digests(&content);
        if digests.iter().any(|digest| digest.len() != 64) {
            return Err(Error::file(
                path,
                "this is no marker: it holds something other than digests",
            ));
        }
        digests.extend(covered.iter().filter_map(|item| item.digest.clone()));
        content = digests.into_iter().map(|digest| digest + "\n").collect::<String>().into();
    }
    let baseline = watch.state.lock();
    let mode = Disk.stat(path).map_or(0o644, |stat| stat.mode);
    store::place(path, &mut content.as_slice(), mode, None)?;
    // While an agent's call is open, only its approval makes this write a fair one.
    if baseline.is_ok() && watch.state.calls(Phase::Foreground).iter().all(|call| !call.watched) {
        _ = watch.accept(&[path.into()]);
    }
    Ok(())
}
