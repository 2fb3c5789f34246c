//! The shape that docs/architecture.md describes.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use crate::support::in_checkout;

/// Each crate's modules. One may use only those before it.
const LAYERS: [(&str, &str); 2] = [
    (
        "engine/src",
        "platform text error glob pattern repo decision event document effects wiring triage \
         condition policy rules state gates lint engine lib",
    ),
    ("cli/src", "report settings hosts wiring hook commands lib main"),
];

/// One source file without its comments and its unit tests.
struct Source {
    name: String,
    module: String,
    code: String,
}

fn sources(dir: &str) -> Vec<Source> {
    let root = in_checkout(dir);
    let paths = WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: &Path| {
        let (name, text) = (path.strip_prefix(&root).unwrap(), fs::read_to_string(path).unwrap());
        let lines = text.lines().take_while(|line| *line != "#[cfg(test)]");
        Source {
            name: format!("{dir}/{}", name.display()),
            module: name.with_extension("").iter().next().unwrap().to_string_lossy().into(),
            code: lines.filter(|line| !line.trim_start().starts_with("//")).collect(),
        }
    };
    paths.filter(|path| path.extension().is_some_and(|it| it == "rs")).map(|it| read(&it)).collect()
}

/// The first names of the paths that start with `crate::`.
fn used(code: &str) -> impl Iterator<Item = &str> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    code.split("crate::").skip(1).flat_map(move |rest| {
        let group = rest.strip_prefix('{').and_then(|rest| rest.split('}').next());
        let paths = group.map_or(vec![rest], |group| group.split(',').map(str::trim).collect());
        paths.into_iter().filter_map(move |path| path.split(|c| !is_name(c)).next())
    })
}

/// The files outside `allowed` modules that have one of `signs`.
fn offenders(dir: &str, allowed: &[&str], signs: &[&str]) -> Vec<String> {
    let offends = |source: &Source| {
        !allowed.contains(&&*source.module) && signs.iter().any(|sign| source.code.contains(sign))
    };
    sources(dir).into_iter().filter(offends).map(|source| source.name).collect()
}

#[test]
fn modules_depend_one_way() {
    let mut backwards = Vec::new();
    for (dir, order) in LAYERS {
        let rank = |module: &str| order.split_whitespace().position(|known| known == module);
        for Source { name, module, code } in sources(dir) {
            assert!(rank(&module).is_some(), "{module} has no place in the order");
            let above = used(&code).filter(|other| rank(other) > rank(&module));
            backwards.extend(above.map(|other| format!("{name} uses {other}")));
        }
    }
    assert_eq!(backwards, [""; 0]);
}

#[test]
fn only_the_repository_touches_the_machine() {
    let signs = ["std::fs", "std::env", "process::Command", "Time::now", "Utc::now", "Local::now"];
    assert_eq!(offenders("engine/src", &["repo", "platform"], &signs), [""; 0]);
}

#[test]
fn rules_and_what_they_use_see_only_a_view() {
    let owners = ["repo", "triage", "state", "gates", "engine"];
    assert_eq!(offenders("engine/src", &owners, &["Disk.", "&Disk", "store::"]), [""; 0]);
}

#[test]
fn systems_differ_in_one_file() {
    let signs = ["std::os::", "libc::", "(unix)", "(windows)", "target_os"];
    assert_eq!(offenders("engine/src", &["platform"], &signs), [""; 0]);
    assert_eq!(offenders("cli/src", &[], &signs), [""; 0]);
}
