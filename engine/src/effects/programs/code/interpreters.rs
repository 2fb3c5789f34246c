//! The command lines of Python, Node, Perl, Ruby and PHP.

use super::{Language, Source, scan};
use crate::effects::programs::{Call, Program, regular, sed};
use crate::effects::walk::{Data, Links, Status, Walk};

pub fn language_of(interpreter: &str) -> Option<Language> {
    match interpreter {
        "python" => Some(Language::Python),
        "node" | "tsx" | "ts-node" => Some(Language::JavaScript),
        "ruby" => Some(Language::Ruby),
        // As far as files go, PHP reads like Perl.
        "perl" | "php" => Some(Language::Perl),
        _ => None,
    }
}

pub fn run(walk: &mut Walk, call: &Call) -> Status {
    let Some(language) = language_of(&call.name) else { return regular::run(walk, call) };
    let is_python = language == Language::Python;
    let given: Vec<_> = call.values(if call.name == "php" { "-r" } else { "-e" }).collect();
    let is_first_code =
        if is_python { call.has("-c") } else { language == Language::JavaScript && call.has("-p") };
    let (code, arguments) = match call.operands.split_first() {
        _ if !given.is_empty() => (given.join("\n"), call.operands.as_slice()),
        Some((code, arguments)) if is_first_code => (code.clone(), arguments),
        Some((module, arguments)) if is_python && call.has("-m") => {
            return run_module(walk, module, arguments);
        }
        Some((script, arguments)) if script != "-" => {
            walk.report_script_arguments(script, arguments);
            return walk.run_script(&call.name, script, arguments);
        }
        _ => {
            let input = walk.input();
            (walk.text(input), call.operands_from(1))
        }
    };
    walk.opaque(format!("{} may write any file", call.name));
    if matches!(&*call.name, "perl" | "ruby") && call.has_any("-n -p -i") {
        filter_files(walk, call, &code, arguments);
    }
    scan(
        walk,
        &Source { text: &code, language, file: None, is_on_disk: walk.shell.is_from_disk },
        arguments,
    );
    walk.print_unknown();
    Status::Unknown
}

/// What `-n`, `-p` and `-i` do with the files after the code.
fn filter_files(walk: &mut Walk, call: &Call, code: &str, files: &[String]) {
    if !call.has("-i") {
        walk.read_words(files);
        return;
    }
    let only_appends = code.trim_start().starts_with("$_ .=")
        && code.trim_end_matches([';', ' ']).ends_with("if eof");
    let change =
        |walk: &mut Walk, old| match call.name == "perl" && call.has("-p") && !call.has("-l") {
            true if only_appends => walk.joined(old, Data::UNKNOWN),
            true => sed::perl_substitutions(walk, code, call.has("-0"), old),
            false => Data::UNKNOWN,
        };
    for file in files {
        sed::in_place(walk, file, Links::Keep, call.value("-i").unwrap_or_default(), change);
    }
}

fn run_module(walk: &mut Walk, module: &str, arguments: &[String]) -> Status {
    let path = module.replace('.', "/");
    let scripts = [format!("{path}.py"), format!("{path}/__main__.py")];
    if let Some(invocation) = walk.current() {
        invocation.values.push(("-m".into(), module.into()));
        invocation.operands.clear();
    }
    if matches!(module, "zipfile" | "tarfile") {
        walk.opaque("python may write any file");
        return super::archives::run_module(walk, arguments);
    }
    if module == "gzip" {
        return walk.run_program(&[&["gzip".into(), "-k".into()], arguments].concat());
    }
    let local = scripts.iter().find(|script| walk.kind_of(script).is_some());
    if local.is_some() {
        walk.opaque("python may write any file");
    }
    match local.filter(|_| Program::built_in(module).is_none()) {
        Some(script) => {
            walk.report_script_arguments(script, arguments);
            walk.run_script("python", script, arguments)
        }
        None => walk.run_program(&[&[module.to_owned()], arguments].concat()),
    }
}
