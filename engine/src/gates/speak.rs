//! The rules that speak at a moment and guard no file: notices and triage.

use std::cell::LazyCell;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use super::guards::Guards;
use super::in_force::all_layers;
use crate::condition::facts::EventFacts;
use crate::effects::{self, Change, Content, Operation, Prediction};
use crate::policy::file::Occasion;
use crate::policy::{Bound, Key, Mounted, Policies, Purpose};
use crate::repo::{Worktree, resolve};
use crate::rules::{Judge, Ruling};
use crate::triage::Log;
use crate::{Action, Call, Gate, Outcome, Result};

pub fn judge(policies: &Policies, facts: EventFacts) -> Judge<'static> {
    Judge::of(Gate::After, facts, policies)
}

/// What the rules say at the start, at a prompt or at a stop.
pub fn at(guards: &Guards, facts: EventFacts, occasion: Occasion) -> Result<Vec<Ruling>> {
    let policies = guards.policies;
    let layers = if occasion == Occasion::Stop {
        layers_at_stop(guards)?
    } else {
        policies.native_layers(&policies.cwd)?
    };
    let rules = Policies::rules_by(&layers, [Key::Occasion(occasion)])?;
    // A subagent's stop ends a part of the turn, so only a rule that names agents speaks there.
    let is_meant = |rule: &&Bound| {
        !(facts.subagent && occasion == Occasion::Stop) || rule.spec.common.agents.is_some()
    };
    let judge = judge(policies, facts.clone());
    Ok(rules.iter().filter(is_meant).flat_map(|rule| judge.occasion(rule, None)).collect())
}

/// The layers of the working directory, and the nested ones below which git shows a change.
fn layers_at_stop(guards: &Guards) -> Result<Vec<Mounted>> {
    let policies = guards.policies;
    let mut layers = all_layers(guards, &policies.cwd)?;
    layers.retain(|mounted| mounted.layer.has_key(Key::Occasion(Occasion::Stop)));
    let is_here = |mounted: &Mounted| policies.cwd.starts_with(&mounted.root);
    if let Some(Worktree { top, .. }) = &policies.project().worktree
        && !layers.iter().all(is_here)
    {
        let dirty = policies.repo.git().dirty(top)?;
        layers.retain(|mounted| {
            is_here(mounted) || dirty.iter().any(|path| top.join(path).starts_with(&mounted.root))
        });
    }
    Ok(layers)
}

/// What the rules say once a call has ended. `changed` are the files that a command changed.
pub fn after_call(
    guards: &Guards,
    facts: EventFacts,
    call: &Call,
    outcome: &Outcome,
    changed: Vec<PathBuf>,
) -> Result<Vec<Ruling>> {
    let (policies, judge) = (guards.policies, judge(guards.policies, facts));
    let mut changes =
        if outcome.failed == Some(true) { Vec::new() } else { edited(guards, &call.action)? };
    changes.extend(
        changed
            .into_iter()
            .map(|path| (Change::new(path, Operation::Change, Content::Same), String::new())),
    );
    changes.sort_by(|a, b| a.0.path.cmp(&b.0.path));
    changes.dedup_by(|later, earlier| later.0.path == earlier.0.path);
    let mut rules: Vec<Bound> = Vec::new();
    for (change, _) in &changes {
        let near = policies.rules_near(&change.path, false, Purpose::NOTICE)?;
        rules.extend(
            near.into_iter()
                .filter(|rule| {
                    rules.iter().all(|known| known.id != rule.id || known.root != rule.root)
                })
                .collect::<Vec<_>>(),
        );
    }
    let mut rulings: Vec<_> =
        rules.iter().flat_map(|rule| judge.occasion(rule, Some(&changes))).collect();
    let prediction = LazyCell::new(|| guards.predict(&call.action).ok());
    let predicted = || prediction.as_ref();
    if is_failure(policies, &call.action, outcome, predicted) {
        let log =
            Log { name: "the output".into(), text: Box::new(Cursor::new(outcome.output.clone())) };
        rulings.extend(judge.triage(&triage_rules(policies, &place_of(guards, predicted))?, log)?);
    }
    Ok(rulings)
}

/// Where a host gives no exit code, any command may have failed, except one that only shows files.
fn is_failure<'p>(
    policies: &Policies,
    action: &Action,
    outcome: &Outcome,
    predicted: impl Fn() -> Option<&'p Prediction>,
) -> bool {
    let may_fail = || predicted().is_some_and(|p| p.may_write() || p.changes.is_empty());
    let has_rules = || triage_rules_exist(policies);
    matches!(action, Action::Shell { .. } | Action::Unknown { .. })
        && !outcome.output.is_empty()
        && outcome.failed.unwrap_or_else(|| has_rules() && may_fail())
}

fn triage_rules_exist(policies: &Policies) -> bool {
    policies
        .layers_in(&policies.cwd)
        .is_ok_and(|layers| layers.iter().any(|mounted| mounted.layer.has_key(Key::Triage)))
}

/// Where the call's last program ran, if a nested policy could have its own labels there.
fn place_of<'p>(guards: &Guards, predicted: impl Fn() -> Option<&'p Prediction>) -> PathBuf {
    let cwd = &guards.policies.cwd;
    let prediction = if guards.nested().is_empty() { None } else { predicted() };
    let commands = prediction.into_iter().flat_map(|prediction| &prediction.commands);
    let mut dirs = commands.map(|command| &command.dir);
    dirs.rfind(|dir| *dir != cwd && dir.starts_with(&guards.policies.project().root))
        .unwrap_or(cwd)
        .clone()
}

/// The nearest layer's patterns come first.
pub fn triage_rules(policies: &Policies, dir: &Path) -> Result<Vec<Bound>> {
    let mut layers = policies.native_layers(dir)?;
    layers.reverse();
    Policies::rules_by(&layers, [Key::Triage])
}

/// The files that an edit tool wrote, each with the text that it put there.
fn edited(guards: &Guards, action: &Action) -> Result<Vec<(Change, String)>> {
    let written = match action {
        Action::Write { path, content } => vec![(path.clone(), content.clone())],
        Action::Edit { path, replacements } => vec![(
            path.clone(),
            replacements.iter().map(|one| one.new.as_str()).collect::<Vec<_>>().join("\n"),
        )],
        Action::Rewrite { path } | Action::Delete { path } => vec![(path.clone(), String::new())],
        Action::Patch { text } => effects::patched_files(text),
        _ => Vec::new(),
    };
    let change = |(path, added): (PathBuf, String)| {
        let path = resolve(&*guards.policies.repo, &guards.policies.cwd.join(path))?;
        Ok((Change::new(path, Operation::Change, Content::Same), added))
    };
    written.into_iter().map(change).collect()
}
