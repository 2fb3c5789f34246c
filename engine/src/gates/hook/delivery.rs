//! From rulings to what is said: waivers, reminders that were given before, held stops and records.

use super::{Hook, MOST_RECORDS, extra_log};
use crate::gates::{speak, waive_command};
use crate::policy::file::Kind;
use crate::policy::{Bound, POLICY_DIR};
use crate::repo::{Disk, Repo};
use crate::rules::Ruling;
use crate::state::State;
use crate::state::audit::{Happening, Record};
use crate::state::session::{Hold, Holds};
use crate::{Gate, Verdict};

const DEFAULT_MAX_REPEATS: u32 = 3;

impl Hook<'_> {
    /// A rule gives way once it has held the stop `max_repeats` times in a row, so that a held
    /// stop ends on every host.
    pub(super) fn limit_holds(&self, mut rulings: Vec<Ruling>, held: bool) -> Vec<Ruling> {
        let Some(state) = self.state() else { return rulings };
        let before = state.holds(self.event);
        let mut holds = Holds::new();
        for ruling in rulings.iter().filter(|ruling| ruling.finding.verdict.stops()) {
            let limit = |rule: &Bound| {
                if let Kind::Notice(notice) = &rule.spec.kind { notice.max_repeats } else { None }
            };
            let most = ruling.rule.as_ref().and_then(limit).unwrap_or(DEFAULT_MAX_REPEATS);
            // A stop that no hook has held, after the rule gave way, is that of a new turn.
            let earlier = before.get(&ruling.finding.rule).filter(|hold| held || !hold.gave_way);
            let times = earlier.map_or(0, |hold| hold.times_in_a_row);
            let hold = Hold { times_in_a_row: (times + 1).min(most), gave_way: times >= most };
            holds.insert(ruling.finding.rule.clone(), hold);
        }
        let counted = holds == before || state.keep_holds(self.event, &holds);
        rulings.retain(|ruling| {
            !ruling.finding.verdict.stops()
                || holds
                    .get(&ruling.finding.rule)
                    .is_some_and(|hold| !hold.gave_way && (counted || !held))
        });
        rulings
    }

    /// Applies waivers, drops the reminders that were given before, and logs the rest.
    pub(super) fn deliver(&self, mut rulings: Vec<Ruling>, gate: Option<Gate>) -> Vec<Ruling> {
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
        for Ruling { finding, is_waivable, .. } in &mut rulings {
            let refuses = self.event.channels.nearest(finding.verdict) == Verdict::Block;
            if refuses && *is_waivable && gate.is_some() && finding.waive.is_none() {
                finding.waive = Some(waive_command(finding));
            }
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
}
