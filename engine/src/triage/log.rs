//! A log to be labelled.

use std::io::Read;
use std::path::Path;

use crate::Result;
use crate::repo::Disk;

/// A log and what to call it.
pub struct Log {
    /// Its name in messages.
    pub name: String,
    /// Its bytes.
    pub text: Box<dyn Read>,
}

impl Log {
    /// The log in a file, or in a pipe that a shell made.
    ///
    /// # Errors
    /// When it cannot be opened.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { name: path.to_string_lossy().into_owned(), text: Disk.open_input(path)? })
    }
}
