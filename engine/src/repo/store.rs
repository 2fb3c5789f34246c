//! Writing our own files so that a kill at any moment leaves each of them whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::marker::PhantomData;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use rkyv::api::high::{HighSerializer, HighValidator};
use rkyv::bytecheck::CheckBytes;
use rkyv::rancor::Failure;
use rkyv::ser::allocator::ArenaHandle;
use rkyv::util::AlignedVec;
use xxhash_rust::xxh3::xxh3_64_with_seed;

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

/// Waits for the only lock on `path`, which ends when the result is dropped or the process dies.
pub fn lock(path: &Path) -> Result<File> {
    let file = appender(path)?;
    file.lock().map_err(|cause| Error::file(path, cause))?;
    Ok(file)
}

/// An archived value with a checksum, used where it lies. It suits what can be made again: a file
/// that is damaged, or of another format, simply does not open.
pub struct Sealed<T> {
    bytes: Box<dyn AsRef<[u8]>>,
    checksum: u64,
    value: PhantomData<T>,
}

#[expect(unsafe_code, reason = "mapping and reading in place are what make a call cheap")]
impl<T> Sealed<T>
where
    T: for<'a> rkyv::Serialize<HighSerializer<AlignedVec, ArenaHandle<'a>, Failure>>,
    T::Archived: for<'a> CheckBytes<HighValidator<'a, Failure>>,
{
    pub fn new(value: &T, format: u64) -> Result<Self> {
        let mut bytes = rkyv::to_bytes::<Failure>(value)
            .map_err(|_| Error::Limit("too much to keep in one file".into()))?;
        let checksum = xxh3_64_with_seed(&bytes, format);
        bytes.extend_from_slice(&checksum.to_le_bytes());
        Ok(Self { bytes: Box::new(bytes), checksum, value: PhantomData })
    }

    pub fn open(path: &Path, format: u64) -> Option<Self> {
        let file = platform::open_options().read(true).open(path).ok()?;
        // SAFETY: the file is in our owner-only state, and is only ever replaced by a rename.
        let map = unsafe { memmap2::MmapOptions::new().populate().map(&file) }.ok()?;
        let (body, stored) = map.split_last_chunk()?;
        let checksum = u64::from_le_bytes(*stored);
        let whole = checksum == xxh3_64_with_seed(body, format)
            && rkyv::access::<T::Archived, Failure>(body).is_ok();
        whole.then(|| Self { bytes: Box::new(map), checksum, value: PhantomData })
    }

    pub fn get(&self) -> &T::Archived {
        let body = (*self.bytes).as_ref().split_last_chunk::<8>().map_or(&[][..], |(body, _)| body);
        // SAFETY: `new` wrote these bytes, or `open` validated them.
        unsafe { rkyv::access_unchecked(body) }
    }

    pub fn checksum(&self) -> u64 {
        self.checksum
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        replace(path, (*self.bytes).as_ref())
    }
}
