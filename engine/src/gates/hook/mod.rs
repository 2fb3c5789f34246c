//! One hook event, from the gates' rulings to the decision and its records.

mod calls;
mod extra_log;

use std::path::Path;

use super::after::Watch;
use super::guards::Guards;
use super::{before, decide, is_waivable, speak, waive_command};
use crate::condition::facts::EventFacts;
use crate::policy::file::{Kind, Occasion};
use crate::policy::{POLICY_DIR, Policies, Project};
use crate::repo::{Disk, Repo, resolve};
use crate::rules::Ruling;
use crate::state::audit::{Happening, Record};
use crate::state::calls::Phase;
use crate::state::{self, State};
use crate::{Call, Decision, Error, Event, Finding, Gate, Moment, Result, Verdict};

/// The session of `policy doctor`'s probe, which leaves no trace.
const PROBE_SESSION: &str = "policy-doctor";
/// One event logs this many findings, so that removing a tree does not flush the log.
const MOST_RECORDS: usize = 200;
const DEFAULT_MAX_REPEATS: u32 = 3;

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
            .filter(|_| guards.remembers && event.session != PROBE_SESSION);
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
        let may_ask = event.channels.ask && matches!(event.moment, Moment::Before(_));
        let findings =
            self.told.into_iter().chain(rulings.into_iter().map(|ruling| ruling.finding));
        Ok(decide(findings.map(|finding| {
            if finding.verdict == Verdict::Ask && !may_ask {
                Finding { verdict: Verdict::Block, ..finding }
            } else {
                finding
            }
        })))
    }

    /// A failure to keep watch never refuses a call, but the person must hear of it.
    fn or_warn<T: Default>(&mut self, result: Result<T>) -> T {
        result.unwrap_or_else(|error| {
            let reason = format!(
                "this event cannot be fully checked: {}",
                crate::text::excerpt(&error.to_string(), 600)
            );
            self.told.push(Finding {
                instead: Some("`policy doctor` can help.".into()),
                ..Finding::new(before::FAILURE, Verdict::Warn, reason)
            });
            T::default()
        })
    }

    fn before(&mut self, call: &Call) -> Result<Vec<Ruling>> {
        let mut assessment = before::assess(self.guards, self.facts(), &call.action)?;
        let mut rulings = std::mem::take(&mut assessment.rulings);
        rulings.extend(self.held_commits(&assessment.prediction)?);
        let mut rulings = self.deliver(rulings, Some(Gate::Before));
        let verdict = rulings.iter().map(|ruling| ruling.finding.verdict).max();
        if verdict.map(|verdict| self.event.channels.nearest(verdict)) == Some(Verdict::Block) {
            return Ok(rulings);
        }
        let waits = |ruling: &mut Ruling| {
            !self.event.channels.note_before
                && self.watch.is_some()
                && !ruling.finding.verdict.stops()
        };
        let notes: Vec<_> = rulings
            .iter_mut()
            .filter_map(|ruling| waits(ruling).then(|| ruling.finding.clone()))
            .collect();
        // The person is warned now; the model hears both kinds of note after the call.
        rulings.retain_mut(|ruling| !waits(ruling) || ruling.finding.verdict == Verdict::Warn);
        let opened = self.open_call(call, &assessment, notes);
        self.or_warn(opened);
        Ok(rulings)
    }

    /// A commit that contains a breached file is held.
    fn held_commits(&self, prediction: &crate::effects::Prediction) -> Result<Vec<Ruling>> {
        let mut rulings = Vec::new();
        // A restore earlier in the same line mends what it can, and the pre-commit hook has the last word.
        let restores = |command: &&crate::effects::Invocation| {
            before::is_restore(command) && command.operands.len() == 1
        };
        for command in prediction.commands.iter().take_while(|command| !restores(command)) {
            let Some(commit) = command
                .git
                .as_ref()
                .and_then(|git| git.commit.as_ref())
                .filter(|_| self.watch.is_some())
            else {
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
                .map(|problem| before::failed(Verdict::Warn, &problem)),
        );
        speak::at(self.policies(), self.facts(), occasion)
    }

    fn start(&mut self, forgot: bool) -> Result<Vec<Ruling>> {
        let mut rulings = self.speak(Occasion::Start)?;
        if let Some(watch) = &self.watch {
            if forgot {
                watch.state.forget(self.event);
            }
            let opening = speak::opening(self.policies(), self.facts())?;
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

    /// A rule gives way once it has held the stop `max_repeats` times in a row, so that a held
    /// stop ends on every host.
    fn limit_holds(&self, mut rulings: Vec<Ruling>, held: bool) -> Vec<Ruling> {
        let Some(state) = self.state() else { return rulings };
        let before = state.holds(self.event);
        let mut holds = crate::state::session::Holds::new();
        for ruling in rulings.iter().filter(|ruling| ruling.finding.verdict.stops()) {
            let limit = |rule: &crate::policy::Bound| {
                if let Kind::Notice(notice) = &rule.spec.kind { notice.max_repeats } else { None }
            };
            let most = ruling.rule.as_ref().and_then(limit).unwrap_or(DEFAULT_MAX_REPEATS);
            // A stop that no hook has held, after the rule gave way, is that of a new turn.
            let (count, _) = before
                .get(&ruling.finding.rule)
                .copied()
                .filter(|(_, gave_way)| held || !gave_way)
                .unwrap_or_default();
            holds.insert(ruling.finding.rule.clone(), ((count + 1).min(most), count >= most));
        }
        let counted = holds == before || state.keep_holds(self.event, &holds);
        rulings.retain(|ruling| {
            !ruling.finding.verdict.stops()
                || holds
                    .get(&ruling.finding.rule)
                    .is_some_and(|(_, gave_way)| !gave_way && (counted || !held))
        });
        rulings
    }

    /// Applies waivers, drops the reminders that were given before, and logs the rest.
    fn deliver(&self, mut rulings: Vec<Ruling>, gate: Option<Gate>) -> Vec<Ruling> {
        if let Some(own) = self.state().filter(|_| !rulings.is_empty()) {
            let mut by_state: Vec<(State, Vec<Ruling>)> = Vec::new();
            for ruling in self.first_told(own, rulings) {
                let state = self.state_for(&ruling).unwrap_or_else(|| own.clone());
                match by_state.iter_mut().find(|(known, _)| known.shared == state.shared) {
                    Some((_, group)) => group.push(ruling),
                    None => by_state.push((state, vec![ruling])),
                }
            }
            rulings = by_state
                .into_iter()
                .flat_map(|(state, group)| self.settle(&state, group, gate))
                .collect();
            extra_log::write(&speak::judge(self.policies(), self.facts()), &rulings);
        }
        for finding in rulings
            .iter_mut()
            .map(|ruling| &mut ruling.finding)
            .filter(|finding| gate.is_some() && finding.waive.is_none())
        {
            let refuses = self.event.channels.nearest(finding.verdict) == Verdict::Block;
            finding.waive = (refuses && is_waivable(finding)).then(|| waive_command(finding));
        }
        rulings
    }

    fn settle(&self, state: &State, mut rulings: Vec<Ruling>, gate: Option<Gate>) -> Vec<Ruling> {
        state.waive(&mut rulings, gate, &self.event.host);
        let record = |ruling: &Ruling| {
            let verdict = self.event.channels.nearest(ruling.finding.verdict);
            Record {
                verdict: Some(verdict),
                ..Record::of(Happening::Finding, &ruling.finding, gate, &self.event.host)
            }
        };
        _ = state.log(&rulings.iter().take(MOST_RECORDS).map(record).collect::<Vec<_>>());
        rulings
    }

    /// The state of the project whose rule it is, where a person would waive it and read the log.
    fn state_for(&self, ruling: &Ruling) -> Option<State> {
        let rule =
            ruling.rule.as_ref().filter(|rule| Disk.stat(&rule.root.join(POLICY_DIR)).is_some())?;
        State::of(&Disk, &self.policies().project_of(&rule.root).ok()??).ok()
    }

    fn first_told(&self, state: &State, rulings: Vec<Ruling>) -> Vec<Ruling> {
        let is_reminder = |ruling: &Ruling| ruling.finding.verdict == Verdict::Remind;
        let subject = |Ruling { finding, .. }: &Ruling| match &finding.label {
            // The same failure, wherever in the output its line stands.
            Some(label) => format!(
                "{}\0{label}\0{}",
                finding.rule,
                finding.reason.split_once(": ").map_or("", |(_, line)| line)
            ),
            None => format!("{}\0{:?}\0{}", finding.rule, finding.path, finding.reason),
        };
        let subjects: Vec<_> =
            rulings.iter().filter(|ruling| is_reminder(ruling)).map(subject).collect();
        let mut first = if subjects.is_empty() {
            Vec::new()
        } else {
            state.first_mentions(self.event, &subjects)
        }
        .into_iter();
        rulings
            .into_iter()
            .filter(|ruling| !is_reminder(ruling) || first.next() != Some(false))
            .collect()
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

/// The decision when the rules could not be applied at all.
pub fn failure(guards: &Guards, event: &Event, cause: &Error) -> Decision {
    let policies = guards.policies;
    let finding = match &event.moment {
        Moment::Before(call) => {
            let predict = || {
                crate::effects::predict(&call.action, &policies.cwd, &*policies.repo, guards).ok()
            };
            // What is past a limit would only run into it again.
            let prediction =
                (!matches!((cause, &call.action), (Error::Limit(_), crate::Action::Shell { .. })))
                    .then(predict)
                    .flatten();
            before::failure(guards, prediction.as_ref(), cause)
        }
        Moment::End | Moment::Other => return Decision::default(),
        _ => before::failed(Verdict::Warn, cause),
    };
    let finding = Finding { verdict: event.channels.nearest(finding.verdict), ..finding };
    if let Ok(state) = State::of(&Disk, policies.project())
        .and_then(|state| guards.remembers.then_some(state).ok_or_else(|| cause.clone()))
    {
        _ = state.log(&[Record::of(Happening::Finding, &finding, None, &event.host)]);
    }
    decide([finding])
}
