//! Why the engine could not give an answer.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

/// A failure that names its cause. In a hook it refuses a call that may write.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: String,
    },
    /// `git` is missing or failed.
    #[error("git: {0}")]
    Git(String),
    /// Input went past a stated limit. The text names the limit and a way forward.
    #[error("{0}")]
    Limit(String),
    /// A policy file is invalid. The text names the file and line.
    #[error("{0}")]
    Policy(String),
    /// The request cannot be met as it was made.
    #[error("{0}")]
    Request(String),
}

impl Error {
    /// An error about one file.
    pub fn file(path: &Path, cause: impl ToString) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }
}

/// The engine's result type.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Runs `work`, and turns a panic in it into an error.
pub fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let said = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(Error::Request(format!("policy has a bug: {}", said.unwrap_or("it panicked"))))
    })
}
