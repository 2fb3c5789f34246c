//! One hook event, from the gates' rulings to the decision and its records.

mod delivery;
mod end_call;
mod extra_log;
mod open_call;
mod tampering;

use std::path::Path;

use super::after::Watch;
use super::guards::Guards;
use super::opening::opening;
use super::{before, decide, failure, speak};
use crate::condition::facts::EventFacts;
use crate::effects::{Invocation, Prediction};
use crate::policy::file::Occasion;
use crate::policy::{Policies, Project};
use crate::repo::{Disk, resolve};
use crate::rules::Ruling;
use crate::state::audit::{Happening, Record};
use crate::state::calls::Phase;
use crate::state::{self, State};
use crate::{Call, Channels, Decision, Error, Event, Finding, Gate, Moment, Result, Verdict};

/// One event logs this many findings, so that removing a tree does not flush the log.
const MOST_RECORDS: usize = 200;

pub struct Hook<'a> {
    pub guards: &'a Guards<'a>,
    pub event: &'a Event,
    /// `None` where there is nowhere to keep state, or none may be kept.
    watch: Option<Watch<'a>>,
    /// What needs no waiver, record or filter any more.
    told: Vec<Finding>,
}

impl<'a> Hook<'a> {
    pub fn new(guards: &'a Guards<'a>, event: &'a Event) -> Self {
        let watch = Watch::new(guards, &event.host)
            .ok()
            .filter(|_| guards.remembers && event.session != Event::PROBE_SESSION);
        Self { guards, event, watch, told: Vec::new() }
    }

    fn policies(&self) -> &'a Policies {
        self.guards.policies
    }

    fn facts(&self) -> EventFacts {
        EventFacts::of(self.event, &self.policies().cwd)
    }

    fn state(&self) -> Option<&State> {
        self.watch.as_ref().map(|watch| &watch.state)
    }

    pub fn answer(mut self) -> Result<Decision> {
        let event = self.event;
        self.state().inspect(|state| state.heard_from(&event.host));
        let rulings = match &event.moment {
            Moment::Before(call) => self.before(call)?,
            Moment::After(call, outcome) => {
                let (mut rulings, changed) = self.after_call(call);
                self.told.extend(self.restore_note(call));
                rulings.extend(self.or_warn(speak::after_call(
                    self.guards,
                    self.facts(),
                    call,
                    outcome,
                    changed,
                )));
                self.deliver(rulings, Some(Gate::After))
            }
            Moment::Start { forgot } => self.start(*forgot)?,
            Moment::Prompt => {
                let mut rulings = self.at_prompt();
                rulings.extend(self.speak(Occasion::Prompt)?);
                self.deliver(rulings, None)
            }
            Moment::Stop { held, background_running, .. } => {
                let mut rulings = self.at_stop(*held, *background_running);
                let spoken = self.speak(Occasion::Stop);
                rulings.extend(self.or_warn(spoken));
                let rulings = self.limit_holds(rulings, *held);
                self.deliver(rulings, None)
            }
            Moment::End => {
                self.at_end();
                Vec::new()
            }
            Moment::SettingsChanged(path) => self.settings_changed(path)?,
            Moment::Other => Vec::new(),
        };
        // A question can be put only before a call.
        let ask = event.channels.ask && matches!(event.moment, Moment::Before(_));
        let channels = Channels { ask, ..event.channels };
        let findings =
            self.told.into_iter().chain(rulings.into_iter().map(|ruling| ruling.finding));
        Ok(decide(
            findings
                .map(|finding| Finding { verdict: channels.nearest(finding.verdict), ..finding }),
        ))
    }

    /// A failure to keep watch never refuses a call, but the person must hear of it.
    fn or_warn<T: Default>(&mut self, result: Result<T>) -> T {
        result.unwrap_or_else(|error| {
            self.told.push(failure::unwatched(&error));
            T::default()
        })
    }

    fn before(&mut self, call: &Call) -> Result<Vec<Ruling>> {
        let mut assessment = before::assess(self.guards, self.facts(), &call.action)?;
        let mut rulings = std::mem::take(&mut assessment.rulings);
        if let Some(watch) = &self.watch {
            watch.allow_mending(&mut rulings, &assessment.prediction.changes);
        }
        rulings.extend(self.held_commits(&assessment.prediction)?);
        let mut rulings = self.deliver(rulings, Some(Gate::Before));
        let verdict = rulings.iter().map(|ruling| ruling.finding.verdict).max();
        if verdict.map(|verdict| self.event.channels.nearest(verdict)) == Some(Verdict::Block) {
            return Ok(rulings);
        }
        let waits = |ruling: &Ruling| {
            !self.event.channels.note_before
                && self.watch.is_some()
                && !ruling.finding.verdict.stops()
        };
        let notes: Vec<_> = rulings
            .iter()
            .filter(|ruling| waits(ruling))
            .map(|ruling| ruling.finding.clone())
            .collect();
        // The person is warned now; the model hears both kinds of note after the call.
        rulings.retain(|ruling| !waits(ruling) || ruling.finding.verdict == Verdict::Warn);
        let opened = self.open_call(call, &assessment, notes);
        self.or_warn(opened);
        Ok(rulings)
    }

    /// A commit that contains a breached file is held.
    fn held_commits(&self, prediction: &Prediction) -> Result<Vec<Ruling>> {
        let mut rulings = Vec::new();
        // A restore earlier in the same line mends what it can, and the pre-commit hook has the last word.
        let restores =
            |command: &&Invocation| command.is_ours("restore") && command.operands.len() == 1;
        for command in prediction.commands.iter().take_while(|command| !restores(command)) {
            let Some(commit) = command.commit().filter(|_| self.watch.is_some()) else {
                continue;
            };
            let project = self.policies().project_of(&command.dir)?;
            let held = project
                .map(|project| self.in_project(&project, |watch| watch.holding(commit)))
                .transpose()?;
            rulings.extend(held.into_iter().flatten().map(Ruling::from));
        }
        Ok(rulings)
    }

    /// Runs `work` with the watch over `project`, which need not be the session's.
    fn in_project<T>(
        &self,
        project: &Project,
        work: impl FnOnce(&Watch) -> Result<T>,
    ) -> Result<T> {
        if let Some(watch) = self.watch.as_ref().filter(|watch| watch.root == project.root) {
            return work(watch);
        }
        let policies =
            Policies::new(self.policies().repo.clone(), &project.root).cached(state::cache(true));
        work(&Watch::new(&Guards::new(&policies, self.guards.wiring, true), &self.event.host)?)
    }

    fn speak(&mut self, occasion: Occasion) -> Result<Vec<Ruling>> {
        self.told.extend(
            self.policies()
                .problem_in(&self.policies().cwd)
                .err()
                .map(|problem| failure::finding(Verdict::Warn, &problem)),
        );
        speak::at(self.guards, self.facts(), occasion)
    }

    fn start(&mut self, forgot: bool) -> Result<Vec<Ruling>> {
        let mut rulings = self.speak(Occasion::Start)?;
        if let Some(watch) = &self.watch {
            if forgot {
                watch.state.forget(self.event);
            }
            let opening = opening(self.policies(), self.facts())?;
            let is_first = opening.is_some()
                && watch.state.first_mentions(self.event, &[format!("{opening:?}")]) == [true];
            self.told.extend(opening.filter(|_| is_first));
            if self.event.agent_id.is_none() {
                watch.state.forget_old_sessions();
                let open = watch.begin(None).and_then(|()| watch.open_breaches());
                let open = self.or_warn(open);
                self.told.extend(
                    open.into_iter()
                        .map(|(_, finding)| Finding { verdict: Verdict::Warn, ..finding }),
                );
            }
        }
        // A start cannot be refused.
        rulings
            .iter_mut()
            .for_each(|ruling| ruling.finding.verdict = ruling.finding.verdict.min(Verdict::Warn));
        Ok(self.deliver(rulings, None))
    }

    fn settings_changed(&mut self, path: &Path) -> Result<Vec<Ruling>> {
        let Some(watch) = &self.watch else { return Ok(Vec::new()) };
        watch.compare_open_calls()?;
        self.told.extend(watch.doubts_about(&resolve(&Disk, &self.policies().cwd.join(path))?)?);
        Ok(Vec::new())
    }

    fn at_end(&self) {
        let Some(state) = self.state() else { return };
        for phase in [Phase::Foreground, Phase::Background] {
            state
                .calls(phase)
                .iter()
                .filter(|call| call.session == self.event.session)
                .for_each(|call| state.close(phase, call));
        }
    }
}

/// The decision when the rules could not be applied at all. It is logged where that is possible.
pub fn fail(guards: &Guards, event: &Event, cause: &Error) -> Decision {
    let finding = failure::of_event(guards, event, cause);
    if let (Some(finding), Ok(state)) = (&finding, State::of(&Disk, guards.policies.project()))
        && guards.remembers
    {
        _ = state.log(&[Record::of(Happening::Finding, finding, None, &event.host)]);
    }
    decide(finding)
}
