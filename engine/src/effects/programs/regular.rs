//! Programs that their row describes in full.

use super::call::Given;
use super::{Call, Effects, Role};
use crate::effects::walk::text::{UNKNOWN_NAME, join};
use crate::effects::walk::{Data, Links, Status, Walk, descriptor};
use crate::effects::{Access, Doubt};
use crate::repo::Kind;

const USUAL_OUTPUTS: [&str; 7] =
    ["-o", "--out", "--output", "--outfile", "--out-file", "--output-file", "--outputFile"];

pub fn run(walk: &mut Walk, call: &Call) -> Status {
    let mut status = None;
    for (index, (word, role)) in call.operands.iter().zip(call.roles()).enumerate() {
        if role == Role::Command {
            status = Some(walk.subshell(|walk| {
                let command = walk.export_leading(call.operands_from(index));
                walk.run_program(command)
            }));
            break;
        }
        status = apply(walk, word, role).or(status);
    }
    if call.effects() == Effects::Opaque {
        write_usual_outputs(walk, call);
        walk.opaque(format!("{} may write any file", call.name));
    }
    let has_run_shell = call.options.iter().any(|option| option.role == Role::Shell);
    if status.is_none() && !has_run_shell {
        walk.print_unknown();
    }
    status.unwrap_or(Status::Unknown)
}

/// A program with no row.
pub fn run_unknown(walk: &mut Walk, call: &Call) -> Status {
    walk.opaque(format!("{} is not a known program", walk.shown(&call.name)));
    write_usual_outputs(walk, call);
    hand_over(walk, &call.words);
    walk.print_unknown();
    Status::Unknown
}

/// Writes the guarded files that are given to options which nearly always name an output.
fn write_usual_outputs(walk: &mut Walk, call: &Call) {
    // What follows a wrapper is another program's.
    if call.row.operands.contains(&Role::Command) {
        return;
    }
    for (index, word) in call.words.iter().enumerate() {
        let next = call.words.get(index + 1).map_or("", String::as_str);
        let (option, file) = word.split_once('=').unwrap_or((word, next));
        let is_described = |given: &Given| given.is(option) && call.describes(given);
        if USUAL_OUTPUTS.contains(&option)
            && !call.options.iter().any(is_described)
            && walk.mentions_guarded(file)
            && walk.kind_of(file) != Some(Kind::Dir)
        {
            walk.write_word(file, Data::UNKNOWN, false);
        }
    }
}

/// Gives arguments to code that is not known, which may read them.
pub fn hand_over(walk: &mut Walk, words: &[String]) {
    let before = std::iter::once("").chain(words.iter().map(String::as_str));
    for (word, before) in words.iter().zip(before) {
        let (option, value) = word.rsplit_once('=').unwrap_or((before, word));
        if !walk.shell.is_from_disk && !value.starts_with('-') && !loads_environment(option) {
            walk.doubt(value.trim_start_matches('@'), Access::Read, Doubt::UnknownProgram);
        }
    }
}

/// Whether an option or a keyword, by convention, loads a file into the environment unseen.
pub fn loads_environment(option: &str) -> bool {
    let name = option.replace(['-', '_'], "").to_lowercase();
    option != "env" && matches!(&*name, "env" | "envfile" | "envpath" | "dotenv" | "dotenvpath")
}

/// Does what `role` says with `word`. A command line gives its status.
pub fn apply(walk: &mut Walk, word: &str, role: Role) -> Option<Status> {
    match role {
        Role::Text | Role::Attached | Role::Pair | Role::Command => {}
        Role::Read | Role::PairRead => _ = walk.read_word(word),
        Role::ReadTree => {
            let path = walk.locate(word, Links::Follow)?;
            walk.read_tree(&path);
        }
        Role::Write | Role::Append => walk.write_word(word, Data::UNKNOWN, role == Role::Append),
        Role::Edit => edit(walk, word),
        Role::Delete => {
            let path = walk.target(word, Links::Keep)?;
            walk.remove(&path);
        }
        Role::Fill => walk.write_word(&join(word, UNKNOWN_NAME), Data::UNKNOWN, false),
        Role::Chdir => {
            let dir = walk.locate(word, Links::Follow);
            walk.shell.enter(dir);
        }
        Role::Shell => return Some(walk.run_line(word)),
    }
    None
}

fn edit(walk: &mut Walk, word: &str) {
    if word == "-" || descriptor(word).is_some() {
        return;
    }
    let Some(path) = walk.target(word, Links::Follow) else { return };
    if walk.kind(&path) != Some(Kind::File) {
        walk.opaque("it rewrites files of its own choosing");
    }
    // Formatters take patterns of their own.
    if word.contains(['*', '{']) {
        return;
    }
    walk.edit(&path, Data::UNKNOWN);
}

impl Walk<'_> {
    pub fn print_unknown(&mut self) {
        self.print(Data::UNKNOWN);
        self.print_to(2, Data::UNKNOWN);
    }
}
