//! Walking a bash command with what is known. Nothing is run.

mod arithmetic;
mod braces;
mod builtins;
mod command;
mod condition;
mod expand;
mod flow;
mod glob;
mod loops;
mod parameter;
mod parse;
mod parse_cost;
mod parse_word;

mod redirect;
mod syntax;
mod unparsed;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use builtins::printf::unescape;

use super::limits;
use super::walk::{Status, Stream, Walk};

/// What a subshell copies, so the large parts are shared until they change.
#[derive(Clone, Default)]
pub struct Shell {
    /// The resolved working directory, if it is known.
    pub dir: Option<PathBuf>,
    /// The same as it was reached through links, which is what `cd ..` starts from.
    logical_dir: Option<PathBuf>,
    pub streams: Rc<BTreeMap<i32, Stream>>,
    /// `$0`, `$1` and so on.
    pub arguments: Rc<Vec<String>>,
    /// Counts changes to variables, the directory and pipes.
    pub version: usize,
    /// The text comes from a file that existed before the call, so it raises no doubts.
    pub is_from_disk: bool,
    variables: Rc<BTreeMap<String, Rc<variables::Variable>>>,
    /// For each running function, the address of its body and the variables that its locals hide.
    hidden: Rc<Vec<(usize, variables::Saved)>>,
    functions: Rc<BTreeMap<String, Rc<syntax::Statement>>>,
    aliases: Rc<BTreeMap<String, String>>,
    options: Rc<BTreeSet<String>>,
    pushed_dirs: Rc<Vec<String>>,
    /// Where the shell stays if the last `cd`, to a missing directory, fails.
    dir_on_failure: Option<PathBuf>,
    on_exit: Option<Rc<str>>,
    /// What the latest trap for a signal runs.
    pub on_signal: Option<Rc<str>>,
    /// The bodies of `>(…)` that wait for their input, by descriptor.
    consumers: Vec<(i32, Option<Rc<syntax::List>>)>,
    /// How many loops are around the current command.
    pub loops: usize,
    jump: Option<Jump>,
    status: Status,
}

/// A working directory, resolved and as it was reached.
pub struct Whereabouts(Option<PathBuf>, Option<PathBuf>);

/// A command that skips the ones after it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Jump {
    Break(usize),
    Continue(usize),
    Return,
    Exit,
}

impl Shell {
    pub fn new(dir: &Path) -> Self {
        Self { dir: Some(dir.into()), ..Self::default() }
    }

    /// Changes to a resolved directory, or with `None` to one that is not known.
    pub fn enter(&mut self, dir: Option<PathBuf>) {
        (self.dir, self.logical_dir) = (dir, None);
    }

    /// Where the shell is, for [`Shell::return_to`].
    pub fn whereabouts(&self) -> Whereabouts {
        Whereabouts(self.dir.clone(), self.logical_dir.clone())
    }

    pub fn return_to(&mut self, Whereabouts(dir, logical_dir): Whereabouts) {
        (self.dir, self.logical_dir) = (dir, logical_dir);
    }

    pub fn has_option(&self, name: &str) -> bool {
        self.options.contains(name)
    }

    pub fn set_option(&mut self, name: &str, on: bool) {
        let options = Rc::make_mut(&mut self.options);
        if on {
            options.insert(name.into())
        } else {
            options.remove(name)
        };
    }
}

impl Walk<'_> {
    /// Walks `source` in the current shell.
    pub fn evaluate_script(&mut self, source: &str) -> Status {
        if source.len() > limits::COMMAND_BYTES {
            self.exceed(&format!("is longer than {} MiB", limits::COMMAND_BYTES >> 20));
        }
        if !self.expand(source.len()) {
            return Status::Unknown;
        }
        if !super::walk::text::is_known(source) {
            self.opaque("part of the script is not known");
        }
        let Ok(list) = parse::parse(source) else {
            self.exceed("is too deeply nested or too long to parse");
            return Status::Unknown;
        };
        self.run_list(&list)
    }

    /// Runs `work` in a copy of the shell, whose end is the end of a process.
    pub fn subshell(&mut self, work: impl FnOnce(&mut Self) -> Status) -> Status {
        let outer = self.shell.clone();
        self.shell.on_exit = None;
        self.shell.consumers.clear();
        let status = work(self);
        if let Some(trap) = self.shell.on_exit.take() {
            self.shell.jump = None;
            self.evaluate_script(&trap);
        }
        self.shell = outer;
        status
    }

    /// Walks `source` in a new shell process with `arguments`, which start with `$0`.
    pub fn run_shell(&mut self, source: &str, arguments: Vec<String>) -> Status {
        self.subshell(|walk| {
            Rc::make_mut(&mut walk.shell.variables).retain(|_, variable| variable.is_exported);
            walk.shell.arguments = Rc::new(arguments);
            walk.evaluate_script(source)
        })
    }

    /// Walks a command line that a program hands to `sh -c`.
    pub fn run_line(&mut self, line: &str) -> Status {
        self.run_shell(line, vec!["sh".into()])
    }
}
