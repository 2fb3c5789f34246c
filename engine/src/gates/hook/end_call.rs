//! Ending calls, when hooks overlap and some events never come.

use std::path::PathBuf;

use super::{Hook, extra_log};
use crate::gates::after::{Compared, Watch, state_breach};
use crate::gates::speak;
use crate::repo::{Disk, Repo, store};
use crate::rules::Ruling;
use crate::state::calls::{self, OpenCall, Phase};
use crate::state::session::agent_key;
use crate::state::waivers::Grantor;
use crate::state::{RawPath, minutes, now};
use crate::{Action, Call, Finding, Moment, Result, Verdict, text};

impl Hook<'_> {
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
            compared.changed.extend(record.changes.iter().map(RawPath::to_path));
            let own = self.policies().project().clone();
            let others =
                record.projects.iter().map(RawPath::to_path).filter(|root| **root != *own.root);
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
            text::printable(&dir.to_string_lossy())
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
                    _ = watch.state.open(Phase::Background, &OpenCall { seen: now(), ..call });
                }
                Some(false) if self.event.agent_id.is_none() => {
                    watch.state.close(Phase::Background, &call);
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
