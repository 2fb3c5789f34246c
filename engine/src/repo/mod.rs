//! The only code that touches the disk, git and the clock: real, or in memory for rule tests.

mod disk;
pub mod git;
mod ignored;
mod memory;
mod resolve;
mod sealed;
pub(crate) mod store;
mod tree;
mod view;
mod worktree;

use std::ffi::OsString;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

pub use disk::Disk;
pub use git::Git;
pub use ignored::Ignored;
pub use memory::Memory;
pub use resolve::{normalize, resolve, resolve_parent, resolve_with};
pub(crate) use sealed::Sealed;
pub use store::place;
pub use tree::below;
pub use view::{Blobs, Fetch, View};
pub use worktree::{Head, Worktree};

pub use crate::platform::nanos;
use crate::{Error, Result, platform};

/// A file's content, cheap to share.
pub type Bytes = Arc<Vec<u8>>;

/// The largest file that is read into memory.
pub const MAX_FILE_BYTES: u64 = 128 << 20;

/// An open file.
pub trait Stream: Read + Seek {}
impl<T: Read + Seek> Stream for T {}

/// A read-only view of files, git, the clock and the environment. Paths are absolute.
pub trait Repo: Send + Sync {
    /// What is at `path`, without following a final link.
    fn stat(&self, path: &Path) -> Option<Stat>;

    /// Opens a regular file, following links. A FIFO or a device is an error, never a wait.
    fn open(&self, path: &Path) -> Result<Box<dyn Stream>>;

    /// A link's target as it is written, or `None` when `path` is no link.
    fn read_link(&self, path: &Path) -> Option<PathBuf>;

    /// A directory's entries, sorted by name.
    fn list(&self, dir: &Path) -> Result<Vec<(OsString, Kind)>>;

    /// The time.
    fn now(&self) -> SystemTime;

    /// An environment variable.
    fn env(&self, name: &str) -> Option<String>;

    /// Git. Each question may start a process, so ask only what the event needs.
    fn git(&self) -> &dyn Git;

    /// A regular file's bytes, up to [`MAX_FILE_BYTES`].
    fn read(&self, path: &Path) -> Result<Bytes> {
        let failed = |cause| Error::file(path, cause);
        let mut file = self.open(path)?;
        let size = file.seek(std::io::SeekFrom::End(0)).map_err(failed)?;
        if size > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(Error::Limit(format!("{} is over the {limit} MiB limit", path.display())));
        }
        file.rewind().map_err(failed)?;
        let mut bytes = Vec::with_capacity(usize::try_from(size).unwrap_or_default());
        file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map_err(failed)?;
        Ok(Arc::new(bytes))
    }

    /// The user's home directory.
    fn home(&self) -> Option<PathBuf> {
        self.env(platform::HOME_VARIABLE).map(PathBuf::from).filter(|home| home.has_root())
    }
}

/// What a directory entry is.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
#[rkyv(derive(Clone, Copy))]
pub enum Kind {
    /// A regular file.
    File,
    /// A directory.
    Dir,
    /// A symbolic link.
    Link,
    /// A FIFO, socket or device.
    Special,
}

/// A file's metadata. Times are nanoseconds since 1970.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
#[rkyv(derive(Clone, Copy))]
pub struct Stat {
    /// What it is.
    pub kind: Kind,
    /// Its size in bytes.
    pub size: u64,
    /// Its permission bits.
    pub mode: u32,
    /// Its inode number.
    pub inode: u64,
    /// When its content was last written; a program can set this.
    pub modified: i64,
    /// When anything about it last changed; a program cannot set this.
    pub changed: i64,
}

impl From<&ArchivedStat> for Stat {
    fn from(archived: &ArchivedStat) -> Self {
        rkyv::rancor::ResultExt::always_ok(
            rkyv::api::low::deserialize::<_, rkyv::rancor::Infallible>(archived),
        )
    }
}

impl Stat {
    /// How long before `now` it was written; `None` if it is dated in the future.
    pub fn age(&self, now: i64) -> Option<std::time::Duration> {
        // A network file system's clock may run a little ahead of ours.
        const SKEW: i64 = 2_000_000_000;
        let age = now.saturating_sub(self.modified);
        (age > -SKEW).then(|| std::time::Duration::from_nanos(age.max(0).unsigned_abs()))
    }

    /// Whether any write after `now` must show in the metadata. File times advance in ticks, so
    /// a second write within the tick of the first could leave them as they are.
    pub fn is_settled(&self, now: SystemTime) -> bool {
        const SECOND: u64 = 1_000_000_000;
        let whole_seconds = self.changed.unsigned_abs().is_multiple_of(SECOND);
        let tick = if whole_seconds { 2 * SECOND } else { SECOND / 50 };
        nanos(now).abs_diff(self.changed) > tick
    }
}

/// One of the user's base directories: what `variable` names, or `default` in the home.
pub fn base_dir(repo: &dyn Repo, variable: &str, default: &str) -> Option<PathBuf> {
    let named = repo.env(variable).map(PathBuf::from).filter(|dir| dir.has_root());
    named.or_else(|| Some(repo.home()?.join(default)))
}
