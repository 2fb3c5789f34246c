//! The `before` gate: the rules judge what a call is predicted to do.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::guards::Guards;
use super::in_force::{all_layers, command_rules, marker_rules};
use super::{failure, self_protection};
use crate::condition::facts::EventFacts;
use crate::effects::{Change, Content, Invocation, Operation, Prediction};
use crate::policy::file::Kind;
use crate::policy::{Key, Policies, Purpose};
use crate::repo::{Repo, View};
use crate::rules::{Judge, Ruling, marker};
use crate::{Action, Gate, Result};

/// What the gate makes of one call.
#[derive(Default)]
pub struct Assessment {
    pub prediction: Prediction,
    pub rulings: Vec<Ruling>,
    /// Each rule and file that was met.
    pub met: Vec<(String, PathBuf)>,
    /// Something is left for the `after` gate to judge.
    pub unsure: bool,
}

pub fn assess(guards: &Guards, facts: EventFacts, action: &Action) -> Result<Assessment> {
    let policies = guards.policies;
    let prediction = guards.predict(action)?;
    let mut concerned = Vec::new();
    let mut problem = policies.problem_in(&policies.cwd).err();
    for change in &prediction.changes {
        let purposes =
            if change.operation == Operation::Read { Purpose::READ } else { Purpose::WRITE };
        concerned.push(policies.rules_near(&change.path, change.is_dir, purposes)?);
        // Reading in another project is no reason to refuse what the call writes in this one.
        let written_in = change.path.parent().filter(|_| change.operation != Operation::Read);
        // Nor is a policy that came with a dependency any reason to keep that.
        let is_discarded = |dir: &Path| {
            change.new == Content::Gone
                && dir.starts_with(&policies.project().root)
                && guards.ignored().covers(&*policies.repo, dir, true)
        };
        problem = problem.or_else(|| {
            let dir = written_in?;
            policies.problem_in(dir).err().filter(|_| !is_discarded(dir))
        });
    }
    let mut judge = Judge::of(Gate::Before, facts, policies);
    if concerned.iter().flatten().any(|rule| matches!(rule.spec.kind, Kind::Document(_))) {
        judge.after = foreseen(&policies.repo, &prediction.changes);
    }
    (judge.commands, judge.changes) = (&prediction.commands, &prediction.changes);
    let mut rulings = Vec::new();
    for (change, rules) in prediction.changes.iter().zip(&concerned) {
        rulings.extend(rules.iter().flat_map(|rule| judge.change(rule, change)));
        rulings.extend(self_protection::judge_change(&judge, guards, change));
    }
    for (at, command) in prediction.commands.iter().enumerate() {
        rulings.extend(judge_command(&judge, guards, at, command)?);
        problem = problem.or_else(|| policies.problem_in(&command.dir).err());
    }
    if let Some(problem) = problem {
        rulings
            .retain(|ruling| ruling.finding.rule != self_protection::RULE || ruling.path.is_none());
        rulings
            .push(Ruling::from(failure::of_call(guards, Some(&prediction), &problem)).unwaivable());
    }
    let (met, unsure) = (judge.met.take(), judge.deferred.get() || !prediction.opaque.is_empty());
    Ok(Assessment { prediction, rulings, met, unsure })
}

/// The repository as the call would leave it, as far as that is known.
fn foreseen(repo: &Arc<dyn Repo>, changes: &[Change]) -> Arc<dyn Repo> {
    let mut view = View::over(repo.clone());
    for change in changes.iter().filter(|change| !change.is_dir) {
        match &change.new {
            Content::Known(bytes) => view.put_bytes(change.path.clone(), bytes.clone()),
            Content::Gone => view.remove(change.path.clone()),
            _ => {}
        }
    }
    Arc::new(view)
}

fn judge_command(
    judge: &Judge,
    guards: &Guards,
    at: usize,
    command: &Invocation,
) -> Result<Vec<Ruling>> {
    let mut rulings: Vec<_> =
        command_rules(guards, command)?.iter().flat_map(|rule| judge.command(rule, at)).collect();
    rulings.extend(self_protection::judge_command(judge, guards, command));
    if let Some(name) = marker::attested(command) {
        let rules = marker_rules(guards, &command.dir)?;
        rulings.extend(
            rules
                .iter()
                .filter(|rule| rule.is_named(name))
                .filter_map(|rule| marker::judge_attest(judge, rule, at)),
        );
    }
    Ok(rulings)
}

/// The ids of the rules that have one of the call's commands as a writer.
pub fn writes_for(guards: &Guards, commands: &[Invocation]) -> Result<Vec<String>> {
    let policies = guards.policies;
    let mut judge = Judge::of(Gate::Before, EventFacts::default(), policies);
    judge.commands = commands;
    let mut ids = BTreeSet::new();
    for (at, command) in commands.iter().enumerate() {
        let names = command.keys();
        let keys = names.iter().map(|name| Key::Writer(Some(name))).chain([Key::Writer(None)]);
        let rules = Policies::rules_by(&all_layers(guards, &command.dir)?, keys)?;
        ids.extend(
            rules.iter().filter(|rule| judge.is_writer(rule, Some(at))).map(|rule| rule.id.clone()),
        );
    }
    Ok(ids.into_iter().collect())
}
