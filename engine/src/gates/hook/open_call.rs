//! Recording, before a call, what the event after it will need.

use std::collections::HashMap;
use std::path::PathBuf;

use super::Hook;
use crate::effects::Content;
use crate::gates::before::{self, Assessment};
use crate::gates::self_protection::grants_waiver;
use crate::policy::{Mounted, Origin, Project, Purpose};
use crate::repo::{Disk, Repo};
use crate::state::calls::{Approval, OpenCall, Phase};
use crate::state::{State, kept};
use crate::{Action, Call, Finding, Result};

impl Hook<'_> {
    /// Records what the event after `call` will need. A call that is known to read costs nothing.
    pub(super) fn open_call(
        &self,
        call: &Call,
        assessment: &Assessment,
        notes: Vec<Finding>,
    ) -> Result<()> {
        let (Some(own), prediction) = (self.state(), &assessment.prediction) else {
            // With nowhere to keep a baseline, the person must hear that rules go unwatched.
            let is_watched = |mounted: &Mounted| mounted.layer.site.origin != Origin::BuiltIn;
            let matters = self.guards.remembers
                && assessment.unsure
                && self.policies().layers_in(&self.policies().cwd)?.iter().any(is_watched);
            return if matters {
                State::of(&Disk, self.policies().project()).map(drop)
            } else {
                Ok(())
            };
        };
        let is_shell = matches!(call.action, Action::Shell { .. });
        let writes = || prediction.writes().filter(|change| !change.is_dir);
        let noticed = writes().filter(|change| {
            is_shell && self.policies().concerns(&change.path, false, Purpose::NOTICE) == Ok(true)
        });
        let changes: Vec<_> =
            noticed.take(super::MOST_RECORDS).map(|change| change.path.as_path().into()).collect();
        let by_writers = writes().any(|change| change.by.is_some())
            && !assessment.unsure
            && self.is_overlapped(own);
        if !assessment.unsure
            && assessment.met.is_empty()
            && changes.is_empty()
            && notes.is_empty()
            && !by_writers
        {
            return Ok(());
        }
        let digest = |content: &Content| {
            if let Content::Known(bytes) = content { Some(kept::digest(bytes)) } else { None }
        };
        let last: HashMap<_, _> = writes()
            .filter(|_| !assessment.met.is_empty())
            .map(|change| (&change.path, &change.new))
            .collect();
        let approve = |(rule, path): &(String, PathBuf)| Approval {
            rule: rule.clone(),
            path: path.as_path().into(),
            digest: last.get(path).and_then(|new| digest(new)),
        };
        let (facts, projects) = (self.facts(), self.projects_of(assessment)?);
        let mut record = OpenCall {
            agent_name: facts.agent,
            action: facts.action,
            watched: assessment.unsure,
            outlives: prediction.background,
            host_tracks: matches!(
                call.action,
                Action::Shell { background: true, .. } | Action::Unknown { background: true }
            ),
            approved: assessment.met.iter().map(approve).collect(),
            writes_for: before::writes_for(self.guards, &prediction.commands)?,
            changes,
            notes,
            projects: projects.iter().map(|project| (&*project.root).into()).collect(),
            ..OpenCall::new(self.event, call)
        };
        if call.id.is_none() {
            record.count += own
                .call(Phase::Foreground, &record.key)
                .filter(OpenCall::may_be_running)
                .map_or(0, |twin| twin.count);
        }
        if !record.watched {
            return own.open(Phase::Foreground, &record);
        }
        projects.iter().try_for_each(|project| {
            self.in_project(project, |watch| {
                let ids = watch
                    .state
                    .waivers()
                    .unwrap_or_default()
                    .into_iter()
                    .map(|waiver| waiver.id)
                    .collect();
                record.waivers = (!prediction.commands.iter().any(grants_waiver)).then_some(ids);
                let touches_state = record
                    .approved
                    .iter()
                    .any(|approval| approval.path.to_path().starts_with(&watch.state.shared));
                record.audit = watch
                    .state
                    .audit_stat()
                    .filter(|_| !touches_state)
                    .map(|stat| (stat.inode, stat.size));
                watch.begin(Some(&mut record))
            })
        })
    }

    fn is_overlapped(&self, state: &State) -> bool {
        [Phase::Foreground, Phase::Background]
            .iter()
            .any(|phase| Disk.list(&state.calls_dir(*phase)).is_ok_and(|names| !names.is_empty()))
    }

    /// The session's project, and any other with a policy that the call's commands work in.
    fn projects_of(&self, assessment: &Assessment) -> Result<Vec<Project>> {
        let policies = self.policies();
        let mut projects = vec![policies.project().clone()];
        for command in assessment
            .prediction
            .commands
            .iter()
            .filter(|command| assessment.unsure && command.dir != policies.cwd)
        {
            let has_policy = policies
                .native_layers(&command.dir)?
                .iter()
                .any(|mounted| mounted.layer.site.origin == Origin::Project);
            let other = policies
                .project_of(&command.dir)?
                .filter(|project| has_policy && !projects.contains(project));
            projects.extend(other);
        }
        Ok(projects)
    }
}
