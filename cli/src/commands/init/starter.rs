//! The first policy file, the packs that it extends, and the schema for editors.

use std::path::Path;

use policy_engine::repo::{Disk, Repo};
use policy_engine::{Error, Result, text};

use super::plan::Plan;

/// How each file that `init` writes begins.
pub const HEADER: &str = "#:schema ./schema.json\nversion = 1\n";
const EXAMPLES: &str = include_str!("starter.toml");
const RECOMMENDED: &str = "recommended@1";

pub fn plan(plan: &mut Plan, root: &Path, asked: &[String]) -> Result<()> {
    let dir = root.join(".policy");
    let detected = policy_engine::packs()
        .iter()
        .filter(|pack| pack.detect.is_some_and(|sign| root.join(sign).exists()));
    let asked = asked.iter().map(|name| known(name)).collect::<Result<Vec<_>>>()?;
    let is_policy = |(name, _): &(_, _)| policy_engine::is_policy_name(Path::new(name));
    let is_new = !Disk.list(&dir).is_ok_and(|entries| entries.iter().any(is_policy));
    if is_new {
        let mut packs = vec![RECOMMENDED];
        for pack in detected.map(|pack| pack.name).chain(asked) {
            if !packs.contains(&pack) {
                packs.push(pack);
            }
        }
        let policy = format!(
            "{HEADER}\n# `policy rules` lists what these hold.\n{}{EXAMPLES}",
            extends(&packs)
        );
        plan.write(dir.join("policy.toml"), policy, format!("extends {}", packs.join(", ")))?;
    } else {
        plan.keep(dir.clone(), "your policy");
        add_packs(plan, root, &asked)?;
    }
    let schema = dir.join("schema.json");
    // A cloned repository could link this name to any file of the user's.
    if (is_new || schema.exists()) && !schema.is_symlink() {
        plan.write(
            schema,
            format!("{:#}\n", policy_engine::schema()),
            "completion and checks in editors",
        )?;
    }
    Ok(())
}

/// Gives each pack that is not yet in force a file of its own, so that nobody's file is edited.
fn add_packs(plan: &mut Plan, root: &Path, packs: &[&str]) -> Result<()> {
    for pack in packs {
        let status = crate::engine().read_only().status(root)?;
        let project = status.layers.iter().filter(|layer| layer.name.ends_with(".policy"));
        let prefix = format!("{}/", unversioned(pack));
        let file = root.join(format!(".policy/{}.toml", unversioned(pack)));
        if project.flat_map(|layer| &layer.rules).any(|rule| rule.id.starts_with(&prefix)) {
            continue;
        }
        if Disk.stat(&file).is_some() {
            return Err(Error::file(&file, format!("it exists; add \"{pack}\" to its `extends`")));
        }
        plan.write(file, format!("version = 1\n{}", extends(&[pack])), format!("extends {pack}"))?;
    }
    Ok(())
}

fn extends(packs: &[&str]) -> String {
    format!("extends = {}\n", toml::Value::from(packs.to_vec()))
}

fn unversioned(pack: &str) -> &str {
    pack.split_once('@').map_or(pack, |(name, _)| name)
}

/// The pack with this name, with or without its version.
fn known(name: &str) -> Result<&'static str> {
    let names: Vec<_> = policy_engine::packs().iter().map(|pack| pack.name).collect();
    let found = names.iter().copied().rfind(|pack| *pack == name || unversioned(pack) == name);
    found.ok_or_else(|| {
        let (name, names) = (text::printable(name), names.join(", "));
        Error::Request(format!("there is no pack `{name}`; the packs are {names}"))
    })
}
