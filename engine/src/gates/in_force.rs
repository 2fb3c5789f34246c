//! Which layers and rules are in force for a directory or a command, nested ones included.

use std::path::Path;

use super::guards::Guards;
use crate::Result;
use crate::effects::Invocation;
use crate::policy::{Bound, Key, Mounted, Policies};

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
    if command.commit().is_some() && !in_other_repository {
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
            || rule
                .marker()
                .is_some_and(|marker| marker.covers.is_some() || command.commit().is_some())
    });
    Ok(rules)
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
