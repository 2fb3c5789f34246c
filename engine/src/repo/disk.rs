//! The real machine.

use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::git::GitProgram;
use super::{Git, Kind, Repo, Stat, Stream, nanos};
use crate::{Error, Result, platform};

/// The real disk, clock, environment and `git`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Disk;

impl Disk {
    /// Opens what a person names as input. A shell's own pipes end; a named pipe or a device may never.
    pub(crate) fn open_input(self, path: &Path) -> Result<Box<dyn Read>> {
        if !platform::SHELL_STREAMS.iter().any(|dir| path.starts_with(dir)) {
            return Ok(self.open(path)?);
        }
        Ok(Box::new(fs::File::open(path).map_err(|cause| Error::file(path, cause))?))
    }
}

impl Repo for Disk {
    fn stat(&self, path: &Path) -> Option<Stat> {
        let metadata = fs::symlink_metadata(path).ok()?;
        let (mode, inode, changed) = platform::identity(&metadata);
        let modified = metadata.modified().map_or(0, nanos);
        let (kind, size) = (kind(metadata.file_type()), metadata.len());
        Some(Stat { kind, size, mode, inode, modified, changed })
    }

    fn open(&self, path: &Path) -> Result<Box<dyn Stream>> {
        let failed = |cause| Error::file(path, cause);
        let file = platform::open_options().read(true).open(path).map_err(failed)?;
        if !file.metadata().map_err(failed)?.is_file() {
            return Err(Error::file(path, "not a regular file"));
        }
        Ok(Box::new(file))
    }

    fn read_link(&self, path: &Path) -> Option<PathBuf> {
        fs::read_link(path).ok()
    }

    fn list(&self, dir: &Path) -> Result<Vec<(OsString, Kind)>> {
        let entries = fs::read_dir(dir).map_err(|cause| Error::file(dir, cause))?;
        // An entry that vanishes while we read is simply not there.
        let named = |entry: fs::DirEntry| Some((entry.file_name(), kind(entry.file_type().ok()?)));
        let mut entries: Vec<_> = entries.flatten().filter_map(named).collect();
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn env(&self, name: &str) -> Option<String> {
        std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
    }

    fn git(&self) -> &dyn Git {
        &GitProgram
    }
}

fn kind(file_type: fs::FileType) -> Kind {
    match file_type {
        t if t.is_file() => Kind::File,
        t if t.is_dir() => Kind::Dir,
        t if t.is_symlink() => Kind::Link,
        _ => Kind::Special,
    }
}
