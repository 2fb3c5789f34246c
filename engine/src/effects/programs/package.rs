//! The scripts of a `package.json`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::{Call, Program};
use crate::effects::walk::{Status, Walk};
use crate::text::command_line;

#[derive(Deserialize)]
struct Package {
    #[serde(default)]
    scripts: BTreeMap<String, String>,
}

/// npm, pnpm, yarn and bun.
pub fn run(walk: &mut Walk, call: &Call) -> Status {
    walk.opaque(format!("{} may write any file", call.name));
    let (script, is_explicit) = match call.operand(0) {
        Some("run" | "run-script") => (call.operand(1), true),
        Some("install" | "i" | "add" | "ci" | "remove" | "update") => (None, false),
        Some("t") => (Some("test"), true),
        word @ Some("test" | "start" | "stop" | "restart") => (word, true),
        word => (word.filter(|_| call.name != "npm"), false),
    };
    if let Some(script) = script.filter(|_| !call.has_any("-w -r")) {
        let after = call.words.iter().skip_while(|word| *word != script).skip(1);
        let arguments: Vec<_> = after.filter(|word| *word != "--").cloned().collect();
        match nearest(walk).filter(|(_, package)| package.scripts.contains_key(script)) {
            Some((dir, package)) => run_script(walk, dir, &package, script, &arguments),
            None if !is_explicit
                && Program::built_in(script).is_some_and(|row| !row.operands.is_empty()) =>
            {
                walk.run_program(&[&[script.to_owned()], arguments.as_slice()].concat());
            }
            None => {}
        }
    }
    walk.print_unknown();
    Status::Unknown
}

fn nearest(walk: &mut Walk) -> Option<(PathBuf, Package)> {
    let start = walk.shell.dir.clone()?;
    let dir = start.ancestors().find(|dir| walk.kind(&dir.join("package.json")).is_some())?;
    let text = walk.file_text(&dir.join("package.json"))?;
    Some((dir.into(), serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?))
}

fn run_script(walk: &mut Walk, dir: PathBuf, package: &Package, name: &str, arguments: &[String]) {
    walk.shell.enter(Some(dir));
    for (prefix, arguments) in [("pre", &[][..]), ("", arguments), ("post", &[])] {
        if let Some(line) = package.scripts.get(&format!("{prefix}{name}")) {
            walk.as_found_on_disk(|walk| walk.run_line(&command_line(line, arguments)));
        }
    }
}
