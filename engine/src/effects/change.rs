//! What happens to one file. Every gate produces these, and rules judge them.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::repo::Bytes;

/// One thing that happens to one file or directory, relative to the state before the call.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// The absolute path, with `..` and links resolved as the operation would resolve them.
    pub path: PathBuf,
    /// What happens to it.
    pub operation: Operation,
    /// It is a directory. Guarded files below it have changes of their own.
    pub is_dir: bool,
    /// What it holds afterwards.
    pub new: Content,
    /// The other end of a move: where a moved file goes, or where an arriving one came from.
    pub other_end: Option<PathBuf>,
    /// The process that does it, as an index into the prediction's commands. A redirection is
    /// the work of the shell around it, so it is `None` at the top level, as it is for edit tools.
    pub by: Option<usize>,
    /// The part of the command that causes it; empty for edit tools.
    pub cause: Arc<str>,
    /// Set when the walk could not tell, and refuses if the file is guarded.
    pub doubt: Option<Doubt>,
}

impl Change {
    /// A certain change to a file that no command causes.
    pub(crate) fn new(path: PathBuf, operation: Operation, new: Content) -> Self {
        let cause = Arc::default();
        Self { path, operation, is_dir: false, new, other_end: None, by: None, cause, doubt: None }
    }
}

/// What is done to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    /// It did not exist and will.
    Create,
    /// Its content, mode or time is changed.
    Change,
    /// It is moved away or renamed.
    Move,
    /// It is removed.
    Delete,
    /// Its content is read.
    Read,
}

impl Operation {
    /// Whether this reads or writes.
    pub(crate) fn access(self) -> Access {
        if self == Self::Read { Access::Read } else { Access::Write }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Create => "create",
            Self::Change => "change",
            Self::Move => "move",
            Self::Delete => "delete",
            Self::Read => "read",
        })
    }
}

/// The two ways of touching a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Access {
    /// Reading its content.
    Read,
    /// Creating, changing, moving or deleting it.
    Write,
}

/// What a file holds after a change.
#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    /// Exactly these bytes.
    Known(Bytes),
    /// What it held before the call, then these bytes if they are known.
    Appended(Option<Bytes>),
    /// What it held before the call: it is only read, touched, or given another mode.
    Same,
    /// Something that cannot be told beforehand.
    Unknown,
    /// Nothing: it is deleted or moved away.
    Gone,
}

/// The three unknowns that are refused instead of being left to the `after` gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Doubt {
    /// Inline code names the file and is not recognisably a read or an append.
    InlineCode,
    /// A program that we do not know is handed the file, and may read it.
    UnknownProgram,
    /// The command does not parse, and its text names the file or the program.
    Unparsed,
}
