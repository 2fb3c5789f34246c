//! The `before` gate: the rules judge what a call is predicted to do.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::guards::{Guards, Own};
use super::self_protection;
use crate::condition::facts::EventFacts;
use crate::effects::{self, Change, Content, Invocation, Operation, Prediction};
use crate::policy::file::Kind;
use crate::policy::{Bound, Key, Mounted, Policies, Purpose};
use crate::repo::{Repo, View};
use crate::rules::{Judge, Ruling, marker};
use crate::{Action, Error, Finding, Gate, Result, Verdict, text};

/// The id under which our own failures are reported.
pub const FAILURE: &str = "policy-error";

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
    let prediction = effects::predict(action, &policies.cwd, &*policies.repo, guards)?;
    let mut concerned = Vec::new();
    let mut problem = policies.problem_in(&policies.cwd).err();
    for change in &prediction.changes {
        let purposes =
            if change.operation == Operation::Read { Purpose::READ } else { Purpose::WRITE };
        concerned.push(policies.rules_near(&change.path, change.is_dir, purposes)?);
        // Reading in another project is no reason to refuse what the call writes in this one.
        let written_in = change.path.parent().filter(|_| change.operation != Operation::Read);
        problem = problem.or_else(|| policies.problem_in(written_in?).err());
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
        rulings.push(failure(guards, Some(&prediction), &problem).into());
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

/// The rules that may be about `command`.
pub fn command_rules(guards: &Guards, command: &Invocation) -> Result<Vec<Bound>> {
    let policies = guards.policies;
    let mut layers = policies.layers_in(&command.dir)?.to_vec();
    // The session's rules follow a command anywhere, except git into another repository.
    let in_other_repository = command.git.is_some()
        && policies
            .project_of(&command.dir)?
            .is_none_or(|project| project.root != policies.project().root);
    layers.retain(|mounted| mounted.is_native() || !in_other_repository);
    if command.git.as_ref().is_some_and(|git| git.commit.is_some()) && !in_other_repository {
        for dir in guards.nested() {
            let own = policies
                .layers_in(dir)?
                .last()
                .filter(|own| layers.iter().all(|known| known.root != own.root))
                .cloned();
            layers.extend(own);
        }
    }
    let names = command.keys();
    let mut rules = Policies::rules_by(
        &layers,
        names.iter().map(|name| Key::Command(name)).chain([Key::AnyCommand]),
    )?;
    // From outside its directory, a nested rule speaks only of what a commit brings there.
    let is_below = |rule: &Bound| {
        rule.root.starts_with(&policies.project().root)
            && rule.root != policies.project().root
            && !command.dir.starts_with(&rule.root)
    };
    rules.retain(|rule| {
        !is_below(rule)
            || policies.cwd.starts_with(&rule.root)
            || rule.marker().is_some_and(|marker| marker.covers.is_some())
    });
    Ok(rules)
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

/// The layers in `dir`, then the nested ones elsewhere in the project.
pub fn all_layers(guards: &Guards, dir: &Path) -> Result<Vec<Mounted>> {
    let mut layers = guards.policies.native_layers(dir)?;
    for nested in guards.nested() {
        let own =
            guards.policies.layers_in(nested)?.last().filter(|own| *own.root == **nested).cloned();
        layers.extend(own.filter(|own| layers.iter().all(|known| known.root != own.root)));
    }
    Ok(layers)
}

pub fn marker_rules(guards: &Guards, dir: &Path) -> Result<Vec<Bound>> {
    Policies::rules_by(&all_layers(guards, dir)?, [Key::Marker])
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

pub fn is_restore(command: &Invocation) -> bool {
    command.program == "policy" && command.operands.first().is_some_and(|first| first == "restore")
}

/// The answer when the rules cannot be applied: a call that may write is blocked, a repair of the
/// policy is left to a person, and a read passes with a warning.
pub fn failure(guards: &Guards, prediction: Option<&Prediction>, cause: &Error) -> Finding {
    let repairs = |prediction: &Prediction| {
        let mut writes = prediction
            .changes
            .iter()
            .filter(|change| change.operation != Operation::Read)
            .peekable();
        let is_plain = prediction.opaque.is_empty()
            && prediction.commands.iter().all(|command| {
                command.git.as_ref().is_none_or(|git| git.commit.is_none() && git.pushes.is_empty())
            });
        is_plain
            && writes.peek().is_some()
            && writes.all(|change| guards.own(&change.path) == Some(Own::Policy))
    };
    // A script may have broken the policy, and a restore is then the repair.
    let restores = |prediction: &Prediction| {
        let writes = prediction.changes.iter().any(|change| change.operation != Operation::Read);
        !writes
            && prediction.opaque.is_empty()
            && prediction.commands.iter().all(|command| command.read_only || is_restore(command))
    };
    let verdict = match prediction {
        Some(prediction) if !prediction.may_write() => Verdict::Warn,
        Some(prediction) if repairs(prediction) || restores(prediction) => Verdict::Ask,
        _ => Verdict::Block,
    };
    failed(verdict, cause)
}

pub fn failed(verdict: Verdict, cause: &Error) -> Finding {
    let shown = text::excerpt(&cause.to_string(), 600);
    let (reason, instead) = match cause {
        Error::Policy(_) => (
            format!(
                "the policy is invalid, so calls that may write are refused until it is repaired: {shown}"
            ),
            "Run `policy lint`, then edit the policy file. That edit needs a person's yes.",
        ),
        Error::Limit(_) => (
            format!("this is past a limit, so it cannot be checked: {shown}"),
            "Do it in smaller steps.",
        ),
        _ => (
            format!("the rules could not be applied, so calls that may write are refused: {shown}"),
            "Tell the person; `policy doctor` can help.",
        ),
    };
    Finding { instead: Some(instead.into()), ..Finding::new(FAILURE, verdict, reason) }
}
