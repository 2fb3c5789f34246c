//! Finding the row and the code for a program that is about to run.

use std::path::PathBuf;

use super::{Call, Effects, Handler, Program, common_name, handler, is_interpreter, regular};
use crate::effects::walk::text::{base_name, from_path, join};
use crate::effects::walk::{Links, Status, Walk};

/// Directories whose programs are the ones that the table describes.
const SYSTEM_DIRS: [&str; 6] = ["/bin", "/sbin", "/usr", "/opt", "/nix", "/snap"];

/// Who describes a program.
#[derive(PartialEq)]
pub(super) enum Describer {
    Policy,
    Table,
    Nobody,
}

impl Walk<'_> {
    /// Walks a program that is found by its name or its path, never a function.
    pub fn run_program(&mut self, words: &[String]) -> Status {
        let Some((word, words)) = words.split_first() else { return Status::Success };
        self.deeper(|walk| {
            walk.run_utility(word, words).unwrap_or_else(|| walk.launch(word, words))
        })
    }

    /// Does what a program of the table does, as the work of the current process.
    pub(super) fn act_like(&mut self, words: &[String]) {
        if let Some((name, words)) = words.split_first().filter(|_| self.count_command()) {
            let row = Program::built_in(name).unwrap_or_default();
            handler(name)(self, &Call::read(name, row, words, false));
        }
    }

    fn launch(&mut self, word: &str, words: &[String]) -> Status {
        let name = common_name(base_name(word));
        let path = self.program_path(word);
        let is_installed = |path: &PathBuf| {
            !path.starts_with(&self.start) && SYSTEM_DIRS.iter().any(|dir| path.starts_with(dir))
        };
        let local = path.clone().filter(|path| !is_installed(path));
        if path.is_some()
            && local.is_none()
            && let Some(status) = self.run_utility(name, words)
        {
            return status;
        }
        let (mut call, mut describer) = self.read_call(name, words);
        let place = path.as_ref().map(from_path).unwrap_or_default();
        let is_tool = name == "policy"
            || ["node_modules/", "env/bin/"]
                .iter()
                .any(|dir| place.contains(dir) || word.contains(dir));
        let script = local.filter(|_| {
            describer != Describer::Policy && (!is_tool || describer == Describer::Nobody)
        });
        let interpreter = script.as_ref().and_then(|path| self.interpreter_of(path));
        if interpreter.is_some() || script.as_ref().is_some_and(|path| self.kind(path).is_none()) {
            (call, describer) = (Call::read(name, unknown_row(), words, false), Describer::Nobody);
        }
        let mut invocation = self.invocation(base_name(word), words, &call);
        invocation.script = path.map(|path| self.shown_path(&path));
        invocation.read_only |= interpreter.is_some();
        self.acting_as(invocation, |walk| match (interpreter, describer) {
            (Some(interpreter), _) => {
                walk.run_script(&interpreter, if word.contains('/') { word } else { &place }, words)
            }
            (None, Describer::Nobody) => regular::run_unknown(walk, &call),
            (None, describer) => {
                if script.is_some() {
                    walk.opaque(format!("{word} may not be the usual {name}"));
                }
                let is_own = describer == Describer::Policy && !call.name.starts_with("git ");
                walk.run_call(&call, if is_own { regular::run } else { handler(&call.name) })
            }
        })
    }

    fn run_call(&mut self, call: &Call, handler: Handler) -> Status {
        if call.is_rehearsal() || call.asks_for_version() {
            self.report_read_only();
            if call.row.subcommands && call.row.dry_run.iter().any(|option| call.has(option)) {
                self.opaque("a build tool's dry run may still build");
            }
            self.print_unknown();
            return Status::Unknown;
        }
        // A handler may look through the options for each operand.
        if !self.expand(call.options.len().saturating_mul(call.operands.len())) {
            return Status::Unknown;
        }
        let (outer, started_in) = (self.shell.whereabouts(), self.shell.dir.clone());
        for option in call.outer_options.iter().chain(&call.options) {
            if let Some(value) = &option.value {
                regular::apply(self, value, option.role);
            }
        }
        if let Some(dir) = self.shell.dir.as_ref().filter(|dir| started_in.as_ref() != Some(dir)) {
            let dir = self.shown_path(dir);
            if let Some(invocation) = self.current() {
                invocation.dir = dir;
            }
        }
        let status = handler(self, call);
        if call.undescribed_values().any(|value| self.mentions_guarded(value)) {
            self.opaque("an option that is not known names a guarded file");
        }
        self.shell.return_to(outer);
        status
    }

    /// The file that runs, for a program that is given by its path.
    pub(super) fn program_path(&mut self, word: &str) -> Option<PathBuf> {
        if word.contains('/') {
            return self.locate(word, Links::Follow);
        }
        // A directory that the command itself puts on the PATH comes first.
        let search = self.variable("PATH")?;
        let candidates = search.split(':').map(|dir| join(dir, word));
        candidates.into_iter().find_map(|candidate| {
            let path = self.locate(&candidate, Links::Follow)?;
            self.kind(&path).map(|_| path)
        })
    }

    fn row(&self, name: &str) -> Option<(Program, Describer)> {
        let own = self.scope.program(name).map(|row| (row, Describer::Policy));
        own.or_else(|| Some((Program::built_in(name)?, Describer::Table)))
    }

    /// Reads arguments by the row of the program, or of its innermost subcommand that has one.
    pub(super) fn read_call(&self, name: &str, words: &[String]) -> (Call, Describer) {
        let (mut row, mut describer) = self.row(name).unwrap_or((unknown_row(), Describer::Nobody));
        let synonyms = std::mem::take(&mut row.synonyms);
        let has_toolchain =
            name == "cargo" && words.first().is_some_and(|word| word.starts_with('+'));
        let mut words = words.get(usize::from(has_toolchain)..).unwrap_or_default().to_vec();
        let (mut name, mut outer_options) = (name.to_owned(), Vec::new());
        while row.subcommands {
            let start = Call::read(&name, row.clone(), &words, true);
            let inner = start.operand(0).map(|word| format!("{name} {word}"));
            let Some((found, inner)) = inner.and_then(|inner| Some((self.row(&inner)?, inner)))
            else {
                break;
            };
            ((row, describer), name, words) = (found, inner, start.operands_from(1).into());
            outer_options.extend(start.options);
        }
        let in_order = is_interpreter(&name) || name == "git";
        (Call { outer_options, synonyms, ..Call::read(&name, row, &words, in_order) }, describer)
    }
}

fn unknown_row() -> Program {
    Program { effects: Effects::Opaque, subcommands: true, ..Program::default() }
}
