//! Judging what changed, by the policy and the files as they were before.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::Watch;
use super::history::History;
use super::survey::Difference;
use crate::condition::facts::{ActionKind, EventFacts};
use crate::effects::{Change, Content, Operation};
use crate::gates::guards::{Guards, Own};
use crate::gates::self_protection;
use crate::policy::load::may_be_input;
use crate::policy::{Policies, Purpose};
use crate::repo::{Blobs, Disk, Kind, MAX_FILE_BYTES, Repo, View};
use crate::rules::{Judge, Ruling};
use crate::state::calls::OpenCall;
use crate::state::kept::Version;
use crate::{Error, Gate, Result};

impl Watch<'_> {
    pub(super) fn blobs(&self) -> Arc<Blobs> {
        Blobs::new(Arc::new(Disk), &self.root)
    }

    /// The repository without these differences.
    fn past(&self, differences: &[Difference]) -> Arc<dyn Repo> {
        let (mut view, blobs) = (View::over(Arc::new(Disk)), self.blobs());
        for Difference { path, old, .. } in differences {
            let Some(old) = old.clone() else {
                view.remove(path.clone());
                continue;
            };
            if let Some(id) = old.blob() {
                blobs.expect(id);
            }
            let (state, blobs, name, stat) =
                (self.state.clone(), blobs.clone(), path.clone(), old.stat());
            let fetch = move || {
                let mut bytes = Vec::new();
                state
                    .bytes_of(&old, &blobs)?
                    .take(MAX_FILE_BYTES)
                    .read_to_end(&mut bytes)
                    .map_err(|cause| Error::file(&name, cause))?;
                Ok(Arc::new(bytes))
            };
            view.put(path.clone(), stat, Box::new(fetch));
        }
        Arc::new(view)
    }

    /// What the rules say to `differences`, less what git did during `call`.
    pub(super) fn judge(
        &self,
        differences: &[Difference],
        call: Option<&OpenCall>,
    ) -> Result<Vec<Ruling>> {
        let (before, now) = (self.past(differences), self.guards.policies);
        // A call cannot switch off the rule that it breaks, so a changed policy is read as it was.
        let policy_changed = differences
            .iter()
            .any(|d| may_be_input(&d.path) || self.guards.own(&d.path) == Some(Own::Policy));
        let earlier = policy_changed.then(|| Policies::new(before.clone(), &now.cwd));
        let earlier =
            earlier.as_ref().map(|policies| Guards::new(policies, self.guards.wiring, true));
        let guards = earlier.as_ref().unwrap_or(self.guards);
        let history = now
            .project()
            .worktree
            .as_ref()
            .zip(call)
            .map(|(worktree, call)| History::since(worktree, call));
        let mut judge = Judge::new(
            Gate::After,
            facts(call, &now.cwd, self.host),
            before.clone(),
            self.root.clone(),
        );
        (judge.after, judge.merged) =
            (now.repo.clone(), history.as_ref().is_some_and(History::merged));
        let parents: HashSet<_> =
            differences.iter().filter_map(|difference| difference.path.parent()).collect();
        let is_filled = |dir: &Path| {
            parents.contains(dir) || Disk.list(dir).is_ok_and(|entries| !entries.is_empty())
        };
        let mut rulings = Vec::new();
        // A directory that came or went with files in it is told through them.
        for change in differences
            .iter()
            .flat_map(changes)
            .filter(|change| !change.is_dir || !is_filled(&change.path))
        {
            rulings.extend(
                guards
                    .policies
                    .rules_near(&change.path, change.is_dir, Purpose::WRITE)?
                    .iter()
                    .flat_map(|rule| judge.change(rule, &change)),
            );
            rulings.extend(self_protection::judge_change(&judge, guards, &change));
        }
        let ruled: HashSet<_> = rulings.iter().filter_map(|ruling| ruling.path.clone()).collect();
        let ruled: Vec<_> =
            differences.iter().filter(|difference| ruled.contains(&difference.path)).collect();
        let gits: HashSet<_> = history
            .map(|history| history.explains(&ruled, &*before))
            .unwrap_or_default()
            .into_iter()
            .collect();
        rulings.retain(|ruling| ruling.path.as_ref().is_none_or(|path| !gits.contains(path)));
        Ok(rulings)
    }
}

fn facts(call: Option<&OpenCall>, cwd: &Path, host: &str) -> EventFacts {
    let action = call.map_or(ActionKind::Shell, |call| call.action);
    let (session, agent) =
        call.map(|call| (call.session.clone(), call.agent_name.clone())).unwrap_or_default();
    let subagent = !matches!(agent.as_str(), "" | "main");
    EventFacts {
        host: host.into(),
        session,
        agent,
        subagent,
        action,
        ..EventFacts::named("after", cwd)
    }
}

fn changes(difference: &Difference) -> Vec<Change> {
    let change = |operation, new, version: &Version| Change {
        is_dir: version.kind() == Kind::Dir,
        ..Change::new(difference.path.clone(), operation, new)
    };
    match (&difference.old, &difference.new) {
        (Some(old), Some(new)) if old.kind() == new.kind() => {
            let grown =
                if old.digest == new.digest { Content::Same } else { Content::Appended(None) };
            vec![change(
                Operation::Change,
                if difference.extends { grown } else { Content::Unknown },
                new,
            )]
        }
        // What became another kind of thing is gone, and something else is there.
        (old, new) => {
            let gone = old.iter().map(|old| change(Operation::Delete, Content::Gone, old));
            gone.chain(new.iter().map(|new| change(Operation::Create, Content::Unknown, new)))
                .collect()
        }
    }
}
