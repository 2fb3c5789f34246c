//! Writing our own files so that a kill at any moment leaves each of them whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use crate::{Error, Result, platform};

/// Runs `attempt`, and again after making the file's directory if that was missing.
fn in_dir<T>(path: &Path, attempt: impl Fn() -> io::Result<T>) -> Result<T> {
    let retry = |error: io::Error| match path
        .parent()
        .filter(|_| error.kind() == io::ErrorKind::NotFound)
    {
        Some(dir) => platform::create_private_dir(dir).and_then(|()| attempt()),
        None => Err(error),
    };
    attempt().or_else(retry).map_err(|cause| Error::file(path, cause))
}

/// Replaces a file of ours in one step.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(path, |file| file.write_all(bytes))
}

/// Replaces a file in one step by what `fill` writes. A link at `path` is replaced, not followed.
pub fn replace_with(
    path: &Path,
    fill: impl FnOnce(&mut tempfile::NamedTempFile) -> io::Result<()>,
) -> Result<()> {
    let mut temporary =
        in_dir(path, || tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path)))?;
    fill(&mut temporary).map_err(|cause| Error::file(path, cause))?;
    temporary.persist(path).map(drop).map_err(|failure| Error::file(path, failure.error))
}

/// Writes a small file in place, for state whose reader copes with a torn one.
pub fn overwrite(path: &Path, bytes: &[u8]) -> Result<()> {
    // Truncating to nothing would make ext4 flush the file when it is closed.
    in_dir(path, || {
        let mut file = platform::open_options().write(true).create(true).open(path)?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)
    })
}

/// Opens a file of ours for appending, and for reading what is there.
pub fn appender(path: &Path) -> Result<File> {
    in_dir(path, || platform::open_options().read(true).append(true).create(true).open(path))
}

/// Appends lines in one write, so that those of several processes never mix. A last line that
/// was cut short is ended first.
pub fn append_lines(mut file: &File, lines: &str) -> io::Result<()> {
    use io::{Read, Seek};
    let mut last = [b'\n'];
    if file.seek(io::SeekFrom::End(-1)).is_ok() {
        file.read_exact(&mut last)?;
    }
    file.write_all(format!("{}{lines}", if last == [b'\n'] { "" } else { "\n" }).as_bytes())
}

/// Appends lines to a regular file of the project, whose directory must exist.
pub fn append_to_project_file(path: &Path, lines: &str) -> io::Result<()> {
    let file = fs::OpenOptions::new().read(true).append(true).create(true).open(path)?;
    if file.metadata()?.is_file() {
        append_lines(&file, lines)
    } else {
        Err(io::ErrorKind::InvalidInput.into())
    }
}

/// Replaces a file of the project in one step, making its directories, and sets its mode and,
/// if one is given, its time.
pub fn place(
    path: &Path,
    content: &mut dyn io::Read,
    mode: u32,
    modified: Option<i64>,
) -> Result<()> {
    make_dirs(path.parent().unwrap_or(path))?;
    replace_with(path, |temporary| {
        let file = temporary.as_file_mut();
        io::copy(content, file)?;
        modified.map_or(Ok(()), |nanos| {
            file.set_modified(UNIX_EPOCH + Duration::from_nanos(nanos.unsigned_abs()))
        })?;
        platform::set_mode(temporary.path(), mode)
    })
}

pub fn make_dirs(dir: &Path) -> Result<()> {
    fs::create_dir_all(dir).map_err(|cause| Error::file(dir, cause))
}

/// Removes a file, a link or an empty directory. One that is not there is no error.
pub fn remove(path: &Path) -> Result<()> {
    let other = |error: io::Error| {
        if error.kind() == io::ErrorKind::NotFound {
            Ok(())
        } else {
            fs::remove_dir(path).map_err(|_| error)
        }
    };
    fs::remove_file(path).or_else(other).map_err(|cause| Error::file(path, cause))
}

/// Moves a file into our state.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    in_dir(to, || fs::rename(from, to))
}

/// Removes a file, and says whether it was this process that did.
pub fn take(path: &Path) -> bool {
    fs::remove_file(path).is_ok()
}

/// Keeps what is at `path`: a file as a copy that is on the disk before this returns, and anything
/// else by moving it.
pub fn keep_aside(path: &Path, to: &Path, kind: super::Kind) -> Result<()> {
    if kind != super::Kind::File {
        return rename(path, to);
    }
    in_dir(to, || fs::copy(path, to).and_then(|_| File::open(to)?.sync_all()))
}

/// Gives a file of ours a second name, or a copy where the file system has no hard links.
pub fn link_or_copy(from: &Path, to: &Path) -> Result<()> {
    fs::hard_link(from, to)
        .or_else(|_| fs::copy(from, to).map(drop))
        .map_err(|cause| Error::file(to, cause))
}

/// A lock, which ends when it is dropped or the process dies.
pub type Lock = File;

/// Waits for the only lock on `path`.
pub fn lock(path: &Path) -> Result<Lock> {
    let file = appender(path)?;
    file.lock().map_err(|cause| Error::file(path, cause))?;
    Ok(file)
}
