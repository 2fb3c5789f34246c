//! The state of a call while it is walked: files, streams, the shell, and what is found.

mod data;
mod files;
mod operations;
mod record;
mod streams;
pub mod text;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use data::Data;
pub use files::{Links, Node, Time};
pub use operations::is_device;
pub use record::{Act, Actor};
pub use streams::{Pipe, Stream, descriptor};

use super::programs::{GitState, Packed};
use super::shell::Shell;
use super::{Opaque, Prediction, Scope, limits};
use crate::repo::Repo;
use crate::{Error, Result};

/// How a command ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Status {
    #[default]
    Success,
    /// It succeeds unless something goes wrong, as `cp` does.
    Likely,
    Unknown,
    Failure,
}

impl From<bool> for Status {
    fn from(holds: bool) -> Self {
        if holds { Self::Success } else { Self::Failure }
    }
}

impl From<Option<bool>> for Status {
    fn from(holds: Option<bool>) -> Self {
        holds.map_or(Self::Unknown, Self::from)
    }
}

impl Status {
    pub fn opposite(self) -> Self {
        self.holds().map(|holds| !holds).into()
    }

    /// Whether it is success, if that is certain.
    pub fn holds(self) -> Option<bool> {
        matches!(self, Self::Success | Self::Failure).then_some(self == Self::Success)
    }
}

/// The work done so far, against [`limits`].
#[derive(Default)]
pub struct Spent {
    pub commands: usize,
    pub entries: usize,
    pub git_questions: usize,
    /// The lines that `read` has taken.
    pub lines: usize,
    compared: usize,
    expanded: usize,
    computed: usize,
    depth: usize,
}

pub struct Walk<'a> {
    pub repo: &'a dyn Repo,
    pub scope: &'a dyn Scope,
    pub shell: Shell,
    pub files: files::Files,
    pub record: record::Record,
    pub git: GitState,
    pub archives: Vec<Packed>,
    pub actor: Actor,
    pub found: Prediction,
    pub spent: Spent,
    /// The part after which variables, the directory or some output are only the likeliest.
    pub guess: Option<Arc<str>>,
    /// The resolved directory that the call starts in.
    pub start: PathBuf,
    /// The text that is being computed becomes words.
    is_expanding: bool,
    pieces: Vec<data::Piece>,
    holes: Vec<text::Hole>,
    /// The first limit that was passed. Everything unwinds once it is set.
    failure: Option<Error>,
}

impl<'a> Walk<'a> {
    pub fn new(cwd: &Path, repo: &'a dyn Repo, scope: &'a dyn Scope) -> Self {
        Self {
            repo,
            scope,
            shell: Shell::new(cwd),
            files: Default::default(),
            record: Default::default(),
            git: GitState::default(),
            archives: Vec::new(),
            actor: Actor::default(),
            found: Prediction::default(),
            spent: Spent::default(),
            guess: None,
            start: cwd.into(),
            is_expanding: false,
            pieces: Vec::new(),
            holes: Vec::new(),
            failure: None,
        }
    }

    pub fn finish(mut self) -> Result<Prediction> {
        let may_be_wrong = self.record.writes > 0 || self.record.has_skipped;
        if let Some(cause) = self.guess.take().filter(|_| may_be_wrong && !self.has_lost_track()) {
            self.actor.cause = cause;
            self.opaque("what is written depends on how this ends");
        }
        if !self.has_failed() {
            self.describe_commits();
            self.found.changes = self.changes();
        }
        self.failure.map_or(Ok(self.found), Err)
    }

    /// Says that the current command may change files in ways that are not reported.
    pub fn opaque(&mut self, why: impl Into<String>) {
        self.record.opaque += 1;
        if self.found.opaque.last().is_none_or(|last| last.cause != self.actor.cause) {
            self.found.opaque.push(Opaque { cause: self.actor.cause.clone(), why: why.into() });
        }
    }

    /// Whether files may exist that the walk does not know of.
    pub fn has_lost_track(&self) -> bool {
        !self.found.opaque.is_empty()
    }

    pub fn guessed(&mut self) {
        self.guess.get_or_insert_with(|| self.actor.cause.clone());
    }

    pub fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }

    pub fn exceed(&mut self, what: &str) {
        self.fail(Error::Limit(format!("the command {what}; split it into simpler ones")));
    }

    /// Runs `work`. If that passes a limit, it is opaque instead of an error.
    pub fn forgiving_limits(&mut self, work: impl FnOnce(&mut Self) -> Status) -> Status {
        let had_failed = self.has_failed();
        let status = work(self);
        if had_failed || self.failure.take().is_none() {
            return status;
        }
        self.spent.commands = self.spent.commands.min(limits::COMMANDS / 2);
        self.opaque("it is too long or too deep to follow");
        Status::Unknown
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// Counts bytes that an expansion makes, and says whether to go on.
    pub fn expand(&mut self, bytes: usize) -> bool {
        self.spent.expanded = self.spent.expanded.saturating_add(bytes);
        if self.spent.expanded > limits::EXPANDED_BYTES {
            self.exceed(&format!("expands to more than {} MiB", limits::EXPANDED_BYTES >> 20));
        }
        !self.has_failed()
    }

    /// Counts a command, and says whether to go on.
    pub fn count_command(&mut self) -> bool {
        self.spent.commands += 1;
        if self.spent.commands > limits::COMMANDS {
            self.exceed(&format!("runs more than {} commands", limits::COMMANDS));
        }
        !self.has_failed()
    }

    /// Counts looking up a path among the changes, which compares each of its ancestors.
    fn count_lookup(&mut self, depth: usize) -> bool {
        self.spent.compared += depth * depth;
        if self.spent.compared > limits::COMPARED_NAMES {
            self.exceed("works on too many paths, or on too deep ones");
        }
        !self.has_failed()
    }

    /// Whether so much has been walked that loops should be cut short.
    pub fn is_weary(&self) -> bool {
        self.spent.commands > limits::COMMANDS_IN_FULL
    }

    /// Goes one level deeper, unless that is too deep.
    pub fn descend_level(&mut self) -> bool {
        let has_room = self.spent.depth < limits::DEPTH;
        self.spent.depth += usize::from(has_room);
        has_room
    }

    pub fn ascend_level(&mut self) {
        self.spent.depth -= 1;
    }

    /// Runs `work` one level deeper, unless that is too deep.
    pub fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let result = self.descend_level().then(|| work(self))?;
        self.ascend_level();
        Some(result)
    }

    /// [`Walk::nested`] for commands, where too deep is past a limit.
    pub fn deeper(&mut self, work: impl FnOnce(&mut Self) -> Status) -> Status {
        if !self.count_command() {
            return Status::Unknown;
        }
        self.nested(work).unwrap_or_else(|| {
            self.exceed(&format!("nests or recurses more than {} deep", limits::DEPTH));
            Status::Unknown
        })
    }
}
