//! What the call does to each file, step by step.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Time, Walk};
use crate::effects::{Access, Doubt};

#[derive(Debug, Clone, PartialEq)]
pub enum Act {
    Read,
    Write,
    /// The time or mode changes, or an edit fails.
    Touch,
    Remove,
    Leave(PathBuf),
    Arrive(PathBuf),
    Doubt(Access, Doubt),
}

impl Act {
    pub fn access(&self) -> Access {
        match self {
            Self::Read => Access::Read,
            Self::Doubt(access, _) => *access,
            _ => Access::Write,
        }
    }

    /// The same act on something inside a directory.
    pub fn below(&self, rest: &Path) -> Self {
        match self {
            Self::Leave(other) => Self::Leave(other.join(rest)),
            Self::Arrive(other) => Self::Arrive(other.join(rest)),
            act => act.clone(),
        }
    }
}

/// Who acts.
#[derive(Debug, Clone, Default)]
pub struct Actor {
    /// An index into the prediction's commands.
    pub process: Option<usize>,
    pub cause: Arc<str>,
}

pub struct Step {
    pub path: PathBuf,
    pub act: Act,
    pub time: Time,
    pub(super) actor: Actor,
    pub(super) branch: usize,
    /// The program was told to remove something that is not there.
    pub(super) in_vain: bool,
}

#[derive(Default)]
pub struct Record {
    pub steps: Vec<Step>,
    /// The number of steps that are no read.
    pub writes: usize,
    /// The number of times that something was opaque.
    pub opaque: usize,
    /// Resolved paths, each with a name that reached it through a link.
    pub aliases: BTreeSet<(PathBuf, PathBuf)>,
    /// Identifies the part of the command that may or may not run; 0 outside any.
    pub branch: usize,
    pub branches: usize,
    /// Some part was skipped because a condition seemed certain.
    pub has_skipped: bool,
    /// What is walked now may happen any number of times.
    pub is_repeating: bool,
}

impl Walk<'_> {
    pub fn note(&mut self, path: &Path, act: Act) {
        if act == Act::Read && self.shell.is_from_disk && !self.is_shown_by_script() {
            return;
        }
        let in_vain = matches!(act, Act::Remove | Act::Leave(_)) && self.kind(path).is_none();
        self.record.writes += usize::from(act.access() == Access::Write);
        self.expand(size_of::<Step>() + path.as_os_str().len());
        let (time, actor, branch) = (self.files.now(), self.actor.clone(), self.record.branch);
        self.record.steps.push(Step { path: path.into(), act, time, actor, branch, in_vain });
    }

    /// Whether what a project's own script reads now goes to the screen. Loading its settings is
    /// the script's business.
    fn is_shown_by_script(&self) -> bool {
        let command = self.actor.process.and_then(|process| self.found.commands.get(process));
        self.stream(1).is_none() && command.is_some_and(|command| command.script.is_none())
    }

    /// Whether `process` or a later one has written in a step after the first `steps`.
    pub fn has_written_since(&self, steps: usize, process: usize) -> bool {
        let is_own_write =
            |step: &Step| step.act.access() == Access::Write && step.actor.process >= Some(process);
        self.record.steps.get(steps..).unwrap_or_default().iter().any(is_own_write)
    }
}
