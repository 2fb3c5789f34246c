//! Programs that their row describes in full.

use super::{Call, Effects, Role};
use crate::effects::walk::text::{UNKNOWN_NAME, join};
use crate::effects::walk::{Data, Links, Status, Walk, descriptor};
use crate::effects::{Access, Doubt};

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
    hand_over(walk, &call.words);
    walk.print_unknown();
    Status::Unknown
}

/// Gives arguments to code that is not known, which may read them.
pub fn hand_over(walk: &mut Walk, words: &[String]) {
    for word in words {
        let value = word.rsplit_once('=').map_or(word.as_str(), |(_, value)| value);
        if !walk.shell.is_from_disk && !value.starts_with('-') {
            walk.doubt(value.trim_start_matches('@'), Access::Read, Doubt::UnknownProgram);
        }
    }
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
            walk.shell.dir = walk.locate(word, Links::Follow);
            walk.shell.logical_dir = None;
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
    if walk.kind(&path) != Some(crate::repo::Kind::File) {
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
