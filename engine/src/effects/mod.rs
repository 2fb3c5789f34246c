//! What a call would do. This module knows programs and nothing of rules.

mod change;
mod invocation;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use change::{Access, Change, Content, Doubt, Operation};
pub use invocation::{GitCall, Invocation, Push};

use crate::repo::{Bytes, Repo};
use crate::{Action, Result};

/// What a call would do.
#[derive(Debug, Clone, Default)]
pub struct Prediction {
    /// What happens to files, in order.
    pub changes: Vec<Change>,
    /// The programs that run, in order.
    pub commands: Vec<Invocation>,
    /// The parts that may change files in ways that are not in `changes`.
    pub opaque: Vec<Opaque>,
    /// Something may still run after the call has returned.
    pub background: bool,
}

impl Prediction {
    /// Whether the call is anything but a known read.
    pub fn may_write(&self) -> bool {
        !self.opaque.is_empty()
            || self.changes.iter().any(|change| change.operation != Operation::Read)
            || self.commands.iter().any(|command| !command.read_only)
    }
}

/// A part of a call whose effects cannot be told beforehand.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Opaque {
    /// Its text in the command.
    pub cause: Arc<str>,
    /// Why it cannot be told.
    pub why: String,
}

/// What the caller cares about, so that the walk can skip the rest of a large tree.
pub trait Scope {
    /// Whether anything below the resolved directory may matter.
    fn reaches(&self, dir: &Path, access: Access) -> bool;

    /// Whether the resolved path may matter.
    fn guards(&self, path: &Path, access: Access) -> bool;

    /// The caller's own row for a program, which comes before the built-in table's.
    fn program(&self, name: &str) -> Option<Program>;
}

/// Predicts `action` in the resolved directory `cwd`. Nothing is run.
///
/// # Errors
/// [`crate::Error::Limit`] when the call is past a stated limit.
pub fn predict(
    _action: &Action,
    _cwd: &Path,
    _repo: &dyn Repo,
    _scope: &dyn Scope,
) -> Result<Prediction> {
    Ok(Prediction::default())
}

/// A row of the program table: how a program's arguments become effects.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Program {
    /// The program's names.
    pub names: Vec<String>,
}

/// One entry of `commands` or `writers`.
#[derive(Debug, Clone)]
pub struct CommandPattern(String);

impl CommandPattern {
    /// Reads a pattern. The error says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        Ok(Self(text.into()))
    }

    /// One of the [`Invocation::keys`] of everything that matches, or `None` if any name can.
    pub fn key(&self) -> Option<String> {
        self.0.split(' ').next().map(Into::into)
    }

    /// Whether `command` is meant. A program given by a relative path is found from `root`.
    pub fn matches(&self, command: &Invocation, _root: &Path, _repo: &dyn Repo) -> bool {
        self.key().as_ref() == Some(&command.program)
    }
}

/// What a `git commit` would contain. Git is asked only by [`PendingCommit::files`].
#[derive(Debug, Clone, Default)]
pub struct PendingCommit {}

impl PendingCommit {
    /// A commit of the index of the checkout at `top` as it stands.
    pub fn staged(_top: &Path) -> Self {
        Self {}
    }

    /// The commit that `git add --all && git commit` would make.
    pub fn everything(_top: &Path) -> Self {
        Self {}
    }

    /// The files that the commit would add, change or delete, among the `wanted` absolute paths.
    pub fn files(
        &self,
        _repo: &dyn Repo,
        _wanted: &dyn Fn(&Path) -> bool,
    ) -> Result<Vec<CommittedFile>> {
        Ok(Vec::new())
    }
}

/// One file in a commit.
#[derive(Debug, Clone, PartialEq)]
pub struct CommittedFile {
    /// Its absolute path.
    pub path: PathBuf,
    /// What `HEAD` holds for it, under its old name if it is renamed.
    pub old: Option<Bytes>,
    /// What the commit would hold: `Known`, `Gone`, or `Unknown` when an earlier part of the line
    /// writes something that cannot be told.
    pub new: Content,
}
