//! Pairing the events around a call, when hooks overlap and some events never come.

use std::collections::HashMap;
use std::path::PathBuf;

use super::{Hook, extra_log};
use crate::effects::{Content, Operation};
use crate::gates::after::{Compared, Watch, state_breach};
use crate::gates::before::{self, Assessment};
use crate::gates::self_protection::grants_waiver;
use crate::gates::speak;
use crate::policy::{Mounted, Origin, Project, Purpose};
use crate::repo::{Disk, Repo, store};
use crate::rules::Ruling;
use crate::state::audit::{Happening, Record};
use crate::state::calls::{self, Approval, OpenCall, Phase};
use crate::state::session::agent_key;
use crate::state::waivers::Grantor;
use crate::state::{State, kept, minutes, now};
use crate::{Action, Call, Finding, Gate, Moment, Result, Verdict};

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
        let writes = || {
            prediction
                .changes
                .iter()
                .filter(|change| change.operation != Operation::Read && !change.is_dir)
        };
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

    /// Ends `call`. Gives the notes for it, and the files that it changed.
    pub(super) fn after_call(&mut self, call: &Call) -> (Vec<Ruling>, Vec<PathBuf>) {
        let Some(state) = self.state().cloned() else { return Default::default() };
        let key = calls::key(self.event, call);
        let mut compared = Compared::default();
        let record = state.call(Phase::Foreground, &key);
        if let Some(record) = &record {
            self.told.extend(
                record
                    .notes
                    .iter()
                    .map(|note| Finding { verdict: Verdict::Remind, ..note.clone() }),
            );
            compared.changed.extend(record.changes.iter().map(crate::state::RawPath::to_path));
            let own = self.policies().project().clone();
            let others = record
                .projects
                .iter()
                .map(|root| root.to_path())
                .filter(|root| **root != *own.root);
            let others: Vec<_> =
                others.filter_map(|root| self.policies().project_of(&root).ok()?).collect();
            for project in others.iter().chain([&own]) {
                let ended = self.in_project(project, |watch| self.end(watch, &key, &mut compared));
                let news = self.or_warn(ended);
                self.told.extend(news);
            }
        } else if !state.had_baseline() && store::take(&state.witness()) {
            self.told.extend(self.logged(
                &state,
                vec![state_breach(
                    "policy's own state was removed, so what else changed cannot be told,",
                )],
            ));
        }
        if record.is_none_or(|record| !record.watched) {
            compared.notes.extend(self.compare_background(&[], |_| false));
        }
        (compared.notes, compared.changed)
    }

    /// What an agent's restore replaced may have been a person's work, so they hear where it is.
    pub(super) fn restore_note(&self, call: &Call) -> Option<Finding> {
        let restores = matches!(&call.action, Action::Shell { command, .. } if command.contains("policy restore"));
        let state = self.state().filter(|_| restores)?;
        let dir = state.last_replaced_dir().filter(|dir| {
            Disk.stat(dir).is_some_and(|stat| now().abs_diff(stat.modified) < minutes(10))
        })?;
        let reason = format!(
            "what the restore replaced is kept in {}",
            crate::text::printable(&dir.to_string_lossy())
        );
        (state.first_mentions(self.event, std::slice::from_ref(&reason)) == [true])
            .then(|| Finding::new("restore", Verdict::Warn, reason))
    }

    fn end(&self, watch: &Watch, key: &str, all: &mut Compared) -> Result<Vec<Finding>> {
        let state = &watch.state;
        let Some(record) = state.call(Phase::Foreground, key) else { return Ok(Vec::new()) };
        // First, so that a waiver that the call granted itself excuses nothing.
        let mut findings = if record.watched {
            self.check_state(state, &record, Grantor::Script)?
        } else {
            Vec::new()
        };
        // What was approved must enter the baseline now if another call will be compared with it.
        let is_needed = || {
            !(record.approved.is_empty() && record.writes_for.is_empty())
                && watch.open_calls().iter().any(|other| other.watched)
        };
        let compared = if record.watched || is_needed() {
            watch.compare(&record)
        } else {
            Ok(Compared::default())
        };

        if let Some(compared) =
            compared.as_ref().ok().filter(|compared| !compared.unrecorded.is_empty())
        {
            return Ok([findings, compared.unrecorded.clone()].concat());
        }
        findings.extend(watch.news(self.event, Some(key))?);
        if record.outlives && record.watched {
            state.open(Phase::Background, &OpenCall { seen: now(), ..record.clone() })?;
        }
        match record.count {
            0 | 1 => state.close(Phase::Foreground, &record),
            count => state.open(
                Phase::Foreground,
                &OpenCall { count: count - 1, notes: Vec::new(), ..record },
            )?,
        }
        let compared = compared?;
        extra_log::write(&speak::judge(self.policies(), self.facts()), &compared.breaches);
        all.notes.extend(compared.notes);
        all.changed.extend(compared.changed);
        Ok(findings)
    }

    /// Ends the waivers that appeared during the call and that no person can be seen behind, and
    /// notices an audit log that was cut. `doubted` is the mildest origin that is not trusted.
    fn check_state(
        &self,
        state: &State,
        call: &OpenCall,
        doubted: Grantor,
    ) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        let is_unasked = |waiver: &crate::Waiver| {
            call.waivers.as_ref().is_some_and(|known| !known.contains(&waiver.id))
                && waiver.granted_from >= doubted
        };
        // Another call may have asked a person about it.
        let was_asked = || {
            state
                .calls(Phase::Foreground)
                .iter()
                .any(|other| other.watched && other.waivers.is_none() && other.may_be_running())
        };
        let waivers = state.waivers();
        findings.extend(
            waivers
                .is_err()
                .then(|| state_breach("the file of waivers, now set aside, was damaged")),
        );
        if waivers.map_or(true, |waivers| waivers.iter().any(is_unasked) && !was_asked()) {
            for waiver in state.edit_waivers(|waivers| {
                waivers.extract_if(.., |waiver| is_unasked(waiver)).collect::<Vec<_>>()
            })? {
                _ = state.log(&[Record {
                    identity: None,
                    reason: Some("granted during an agent's call".into()),
                    ..waiver.record(Happening::WaiverRevoked)
                }]);
                findings.push(state_breach(&format!(
                    "a waiver of {}, now revoked, was granted without a person's yes",
                    waiver.rule
                )));
            }
        }
        if doubted == Grantor::Script
            && call.audit.is_some_and(|(inode, size)| !state.audit_survives(inode, size))
        {
            findings.push(state_breach("the audit log was cut or replaced"));
        }
        Ok(self.logged(state, findings))
    }

    fn logged(&self, state: &State, findings: Vec<Finding>) -> Vec<Finding> {
        _ = state.log(
            &findings
                .iter()
                .map(|finding| {
                    Record::of(Happening::Breach, finding, Some(Gate::After), &self.event.host)
                })
                .collect::<Vec<_>>(),
        );
        findings
    }

    /// Compares while a background call may be running, or for one of the `unfinished` calls,
    /// which are then closed, and tells the news.
    fn compare_background(
        &mut self,
        unfinished: &[OpenCall],
        counts: fn(&OpenCall) -> bool,
    ) -> Vec<Ruling> {
        let Some(watch) = &self.watch else { return Vec::new() };
        let running = watch.state.calls(Phase::Background);
        let mut findings = Vec::new();
        let mut compare = || {
            let mut compared = Compared::default();
            if let Some(call) = unfinished.iter().rfind(|call| counts(call)).or(running.first()) {
                findings.extend(self.check_state(&watch.state, call, Grantor::Agent)?);
                compared = watch.compare(call)?;
            }
            let is_stop = matches!(self.event.moment, Moment::Stop { .. });
            findings.extend(if is_stop { Vec::new() } else { watch.news(self.event, None)? });
            Ok(compared)
        };
        let result: Result<Compared> = compare();
        if result.as_ref().map_or(true, |compared| compared.unrecorded.is_empty()) {
            unfinished.iter().for_each(|call| watch.state.close(Phase::Foreground, call));
        }
        let Compared { notes, unrecorded, .. } = self.or_warn(result);
        // Blocking a prompt would throw the person's words away, and a held stop must end.
        let most = if matches!(self.event.moment, Moment::Prompt | Moment::Stop { held: true, .. })
        {
            Verdict::Warn
        } else {
            Verdict::Block
        };
        self.told.extend(
            findings
                .into_iter()
                .chain(unrecorded)
                .map(|finding| Finding { verdict: finding.verdict.min(most), ..finding }),
        );
        notes
    }

    /// The agent's calls whose end was never reported.
    fn unfinished(&self) -> Vec<OpenCall> {
        let agent = agent_key(self.event);
        self.state()
            .map(|state| state.calls(Phase::Foreground))
            .unwrap_or_default()
            .into_iter()
            .filter(|call| call.agent == agent)
            .collect()
    }

    /// A call that is unfinished at a prompt was refused or interrupted, and a person has had the floor.
    pub(super) fn at_prompt(&mut self) -> Vec<Ruling> {
        self.compare_background(&self.unfinished(), |call| call.ended)
    }

    pub(super) fn at_stop(&mut self, held: bool, background_running: Option<bool>) -> Vec<Ruling> {
        let notes = self.compare_background(&self.unfinished(), |call| call.watched);
        let Some(watch) = &self.watch else { return notes };
        let tracked = |call: &OpenCall| call.host_tracks && call.session == self.event.session;
        for call in watch.state.calls(Phase::Background).into_iter().filter(tracked) {
            match background_running {
                Some(true) => {
                    _ = watch.state.open(Phase::Background, &OpenCall { seen: now(), ..call })
                }
                Some(false) if self.event.agent_id.is_none() => {
                    watch.state.close(Phase::Background, &call)
                }
                _ => {}
            }
        }
        let breaches = watch.at_stop(self.event, held);
        let breaches = self.or_warn(breaches);
        self.told.extend(breaches);
        notes
    }
}
