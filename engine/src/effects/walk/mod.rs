//! The state of a call while it is walked: files, streams, the shell, and what is found.

mod budget;
mod changes;
mod data;
mod files;
mod operations;
mod record;
mod status;
mod streams;
pub mod text;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use budget::Spent;
pub use data::Data;
pub use files::{Links, Node, Time};
pub use operations::is_device;
pub use record::{Act, Actor};
pub use status::Status;
pub use streams::{Pipe, Stream, descriptor};

use super::programs::{GitState, Packed};
use super::shell::Shell;
use super::{Opaque, Prediction, Scope};
use crate::repo::Repo;
use crate::{Error, Result};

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
}
