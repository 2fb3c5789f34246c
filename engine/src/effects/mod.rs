//! What a call would do. This module knows programs and nothing of rules.

mod change;
mod commit;
mod envelope;
mod invocation;
mod limits;
mod pathspec;
mod pattern;
mod programs;
mod shell;
mod tools;
mod walk;

use std::path::Path;
use std::sync::Arc;

pub use change::{Access, Change, Content, Doubt, Operation};
pub use commit::{CommittedFile, PendingCommit};
pub(crate) use envelope::patched_files;
pub use invocation::{GitCall, Invocation, Push};
pub use pattern::CommandPattern;
pub use programs::{Effects, Mode, Program, Role, is_shell, new_mode};
use walk::Walk;

use crate::repo::Repo;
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
            || self.writes().next().is_some()
            || self.commands.iter().any(|command| !command.read_only)
    }

    /// The changes that are no read.
    pub fn writes(&self) -> impl Iterator<Item = &Change> {
        self.changes.iter().filter(|change| change.operation != Operation::Read)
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

    /// [`Scope::reaches`] by a glob that names this place, and not one that matches at any depth.
    fn names(&self, dir: &Path, access: Access) -> bool {
        self.reaches(dir, access)
    }

    /// Whether the resolved path may matter.
    fn guards(&self, path: &Path, access: Access) -> bool;

    /// The caller's own row for a program, which comes before the built-in table's. `name` may
    /// hold a subcommand, as `cargo xtask` does.
    fn program(&self, name: &str) -> Option<Program>;
}

/// Predicts `action` in the resolved directory `cwd`. Nothing is run.
///
/// # Errors
/// [`crate::Error::Limit`] when the call is past a stated limit.
pub fn predict(
    action: &Action,
    cwd: &Path,
    repo: &dyn Repo,
    scope: &dyn Scope,
) -> Result<Prediction> {
    let mut walk = Walk::new(cwd, repo, scope);
    walk.perform(action);
    walk.finish()
}
