//! Shells and the scripts that they run.

use std::io::Read;
use std::path::Path;

use super::code::{self, Source};
use super::{Call, common_name, regular};
use crate::effects::walk::text::{base_name, from_bytes, is_known};
use crate::effects::walk::{Data, Links, Node, Status, Walk};
use crate::repo::Kind;

/// A larger script on disk is not followed: it is generated, or carries a payload.
const SCRIPT_BYTES: u64 = 64 << 10;
/// Scripts on disk are followed only until this many commands have been walked.
const COMMANDS: usize = 5_000;
/// As much of a file as the system looks at for `#!`.
const SHEBANG_BYTES: u64 = 256;

/// Whether the program is a shell that reads POSIX syntax.
pub fn is_shell(name: &str) -> bool {
    matches!(name, "sh" | "bash" | "dash" | "zsh" | "ksh" | "ash")
}

pub fn shell(walk: &mut Walk, call: &Call) -> Status {
    walk.subshell(|walk| {
        call.values("-O").for_each(|option| walk.shell.set_option(option, true));
        match call.operands.split_first() {
            Some((line, arguments)) if call.has("-c") => {
                let zero = arguments.is_empty().then(|| call.name.clone());
                walk.run_shell(line, zero.into_iter().chain(arguments.iter().cloned()).collect())
            }
            Some((script, arguments)) if !call.has("-s") => {
                walk.report_script_arguments(script, arguments);
                walk.run_script("sh", script, arguments)
            }
            _ => {
                let input = walk.input();
                let source = walk.text(input);
                walk.run_shell(
                    &source,
                    [std::slice::from_ref(&call.name), call.operands.as_slice()].concat(),
                )
            }
        }
    })
}

impl Walk<'_> {
    /// The program that runs a file which is executed directly, if it is a script.
    pub(super) fn interpreter_of(&mut self, path: &Path) -> Option<String> {
        let start = match self.node(path) {
            Node::Disk(source, Kind::File) => {
                let mut start = Vec::new();
                self.repo.open(&source).ok()?.take(SHEBANG_BYTES).read_to_end(&mut start).ok()?;
                from_bytes(&start)
            }
            Node::File(data) => self.text(data),
            _ => return None,
        };
        let Some(line) = start.lines().next().and_then(|line| line.strip_prefix("#!")) else {
            return (!start.contains('\0') && is_known(&start)).then(|| "sh".into());
        };
        let mut words = line.split_whitespace().map(base_name);
        words
            .find(|word| *word != "env" && !word.starts_with('-'))
            .map(|name| common_name(name).into())
    }

    /// Gives `follow` the text of the script that `word` names, and whether it is on the disk.
    pub fn with_script(
        &mut self,
        word: &str,
        follow: impl FnOnce(&mut Self, &str, bool) -> Status,
    ) -> Status {
        let path = self.locate(word, Links::Follow);
        let stat = path.as_ref().and_then(|path| self.stat(path));
        self.report_script(path);
        let content = self.read_word(word);
        let is_small = stat.is_none_or(|stat| stat.size <= SCRIPT_BYTES);
        let follow = |walk: &mut Self| {
            let source = walk.text_for_words(if is_small { content } else { Data::UNKNOWN });
            follow(walk, &source, stat.is_some())
        };
        if stat.is_some() { self.as_found_on_disk(follow) } else { follow(self) }
    }

    /// Walks the script that `word` names, as `interpreter` would run it.
    pub(super) fn run_script(
        &mut self,
        interpreter: &str,
        word: &str,
        arguments: &[String],
    ) -> Status {
        if !is_shell(interpreter) || self.kind_of(word).is_none() {
            regular::hand_over(self, arguments);
        }
        self.with_script(word, |walk, text, is_on_disk| {
            if is_shell(interpreter) {
                return walk.run_shell(text, [&[word.to_owned()], arguments].concat());
            }
            walk.opaque(format!("{interpreter} may write any file"));
            if let Some(language) = code::language_of(interpreter) {
                code::scan(
                    walk,
                    &Source { text, language, file: Some(word), is_on_disk },
                    arguments,
                );
            }
            walk.print_unknown();
            Status::Unknown
        })
    }

    /// Walks text that the agent did not write in this call. It raises no doubts, and where it
    /// is past a limit it is opaque: that is no fault of the command.
    pub(super) fn as_found_on_disk(&mut self, work: impl FnOnce(&mut Self) -> Status) -> Status {
        if self.spent.commands >= COMMANDS {
            self.opaque("there is too much to follow");
            return Status::Unknown;
        }
        let outer = std::mem::replace(&mut self.shell.is_from_disk, true);
        let status = if outer { work(self) } else { self.forgiving_limits(work) };
        self.shell.is_from_disk = outer;
        status
    }
}
