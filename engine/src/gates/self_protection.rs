//! The built-in rule: only a person changes the policy, the hook wiring or our state.

use std::path::Path;
use std::sync::Arc;

use super::guards::{Guards, Own};
use crate::condition::facts::ActionKind;
use crate::effects::{Change, Content, Invocation, Operation};
use crate::repo::{Bytes, Repo};
use crate::rules::{Judge, Ruling};
use crate::state::user_state_dir;
use crate::{Finding, Gate, Verdict};

/// The built-in rule's id.
pub const RULE: &str = "self-protection";

fn ruling(judge: &Judge, reason: String) -> Ruling {
    let mut finding = Finding::new(
        RULE,
        if judge.gate == Gate::Before { Verdict::Ask } else { Verdict::Block },
        reason,
    );
    finding.instead = (judge.gate == Gate::Before)
        .then(|| "Tell the person what you want changed, and why.".into());
    finding.into()
}

pub fn judge_change(judge: &Judge, guards: &Guards, change: &Change) -> Option<Ruling> {
    let own = Some(change)
        .filter(|change| change.operation != Operation::Read)
        .and_then(|change| guards.own(&change.path))?;
    // A copy of a project somewhere else may be made and thrown away whole.
    let elsewhere = guards
        .policies
        .project_of(change.path.parent()?)
        .ok()?
        .is_none_or(|project| !guards.is_ours(&project));
    let is_users =
        guards.policies.shared_dirs().iter().any(|(_, dir)| change.path.starts_with(dir))
            || guards
                .wiring_files(&guards.policies.project().root)
                .iter()
                .any(|file| file.parent() == change.path.parent());
    let is_state = own == Own::State;
    let is_users_state = is_state
        && user_state_dir(&*guards.policies.repo).is_some_and(|dir| change.path.starts_with(dir));
    if elsewhere
        && !is_users
        && !is_users_state
        && change.operation != Operation::Change
        && judge.facts.action == ActionKind::Shell
    {
        return None;
    }
    // A new mode or time cannot loosen a policy: one that cannot be read refuses every write.
    let is_empty =
        || judge.before.stat(&change.path).is_some_and(|stat| stat.size == 0 || change.is_dir);
    let is_harmless = match own {
        Own::Policy => change.new == Content::Same && change.doubt.is_none(),
        Own::State => {
            (change.new == Content::Same && change.doubt.is_none())
                || (change.new == Content::Gone && is_empty())
        }
        Own::Wiring(_) => false,
    };
    if is_harmless {
        return None;
    }
    let (path, before) = (judge.show(&change.path), judge.gate == Gate::Before);
    let needs_yes = if before {
        "A change to it needs a person's yes"
    } else {
        "It changed without a person's yes"
    };
    let reason = match own {
        Own::Policy => format!("{path} is part of the policy. {needs_yes}."),
        Own::State => format!("{path} is part of policy's own state. {needs_yes}."),
        Own::Wiring(_) if change.is_dir => return None,
        Own::Wiring(name) => {
            let weakened = weakening(judge, guards, change, &name)?;
            format!(
                "the change to {path} {weakened}{}.",
                if before { ", which needs a person's yes" } else { "" }
            )
        }
    };
    judge.meet(RULE, &change.path);
    let mut ruling = ruling(judge, reason);
    ruling.finding.path = Some(judge.relative(&change.path));
    ruling.finding.program = judge.lineage(change.by).next().map(|command| command.program.clone());
    ruling.path = Some(change.path.clone());
    // A waiver must not let an agent write another.
    ruling.is_waivable = !is_state;
    Some(ruling)
}

fn weakening(judge: &Judge, guards: &Guards, change: &Change, name: &Path) -> Option<String> {
    let read = |repo: &Arc<dyn Repo>| repo.read(&change.path).ok();
    let old = read(&judge.before);
    let new: Option<Bytes> = match (&change.new, judge.gate) {
        (Content::Gone, _) => None,
        (Content::Known(bytes), _) => Some(bytes.clone()),
        (_, Gate::After | Gate::Diff) => read(&judge.after),
        (Content::Appended(Some(tail)), _) => {
            Some(Arc::new([old.as_deref().map_or(&[][..], |old| old), tail].concat()))
        }
        (Content::Same, _) if change.doubt.is_none() => {
            judge.deferred.set(true);
            return None;
        }
        _ => {
            // The result is judged after the call. A switch takes effect at once, though, so a
            // command that so much as speaks of hooks is asked about now.
            judge.deferred.set(true);
            let texts = judge
                .commands
                .iter()
                .flat_map(|command| &command.args)
                .map(String::as_str)
                .chain([&*change.cause]);
            let is_path = |word: &&str| {
                name.file_name().is_some_and(|file| word.contains(&*file.to_string_lossy()))
            };
            let words = texts.flat_map(str::split_whitespace).filter(|word| !is_path(word));
            let speaks_of_hooks = words
                .map(str::to_lowercase)
                .any(|word| word.contains("hook") || word.contains("policy"));
            return speaks_of_hooks.then(|| "may weaken the hooks".into());
        }
    };
    let weakened = guards.wiring?.weakened(
        name,
        old.as_deref().map(Vec::as_slice),
        new.as_deref().map(Vec::as_slice),
    );
    // A git hook that cannot be run is as good as gone.
    let runs =
        |repo: &Arc<dyn Repo>| repo.stat(&change.path).is_some_and(|stat| stat.mode & 0o100 != 0);
    let removal = || guards.wiring?.weakened(name, old.as_deref().map(Vec::as_slice), None);
    let is_script = old.as_ref().is_some_and(|old| old.starts_with(b"#!"));
    weakened.or_else(|| {
        (is_script && judge.gate == Gate::After && runs(&judge.before) && !runs(&judge.after))
            .then(removal)?
    })
}

/// Whether `command` grants a waiver.
pub fn grants_waiver(command: &Invocation) -> bool {
    let only_looks =
        command.is_rehearsal || command.has_flag("--list") || command.has_flag("--revoke");
    command.is_ours("waive") && command.operands.len() > 1 && !only_looks
}

pub fn judge_command(judge: &Judge, guards: &Guards, command: &Invocation) -> Option<Ruling> {
    let reason = if grants_waiver(command) {
        "only a person may grant a waiver.".into()
    } else {
        format!("this {}, which needs a person's yes.", guards.wiring?.weakened_by(command)?)
    };
    let mut ruling = ruling(judge, reason);
    ruling.finding.program = Some(command.program.clone());
    Some(ruling.unwaivable())
}
