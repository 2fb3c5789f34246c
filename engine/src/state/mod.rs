//! What we remember. It is owner-only, and lives under the git directory, or in the user's state
//! directory for a folder without git.

pub mod audit;
pub mod baseline;
pub mod calls;
pub mod kept;
pub mod ledger;
pub mod session;
pub mod waivers;

use std::path::{Path, PathBuf};

use chrono::{DateTime, SubsecRound, Utc};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::policy::{Cache, Project};
use crate::repo::{Disk, Repo, base_dir, nanos, store};
use crate::{Error, Result, platform};

/// The format version of the files that must outlive a release.
const VERSION: u32 = 1;

/// One project's state.
#[derive(Debug, Clone)]
pub struct State {
    /// This checkout's own: its baseline, breaches and cache.
    pub own: PathBuf,
    /// What all of the repository's checkouts share: the audit log and waivers.
    pub shared: PathBuf,
}

/// Where the state of folders without git is.
pub fn user_state_dir(repo: &dyn Repo) -> Option<PathBuf> {
    Some(base_dir(repo, "XDG_STATE_HOME", ".local/state")?.join("policy"))
}

/// The cache of compiled layers, which is in each checkout's own state.
pub fn cache(may_write: bool) -> Cache {
    Cache { dir: |repo, project| Some(State::of(repo, project).ok()?.own.join("cache")), may_write }
}

impl State {
    pub fn of(repo: &dyn Repo, project: &Project) -> Result<Self> {
        if let Some(worktree) = &project.worktree {
            return Ok(Self { own: worktree.state_dir(), shared: worktree.shared_state_dir() });
        }
        let homeless = || {
            Error::Request(
                "there is no git directory and no home directory to keep state in".into(),
            )
        };
        let own = user_state_dir(repo)
            .ok_or_else(homeless)?
            .join(name_for(project.root.as_os_str().as_encoded_bytes()));
        Ok(Self { shared: own.clone(), own })
    }

    /// Stands beside the state once a baseline exists, and so shows when the state was wiped.
    pub fn witness(&self) -> PathBuf {
        self.own.with_extension("watching")
    }

    /// Guards the baseline, the kept bytes and the ledger.
    pub fn lock(&self) -> Result<store::Lock> {
        store::lock(&self.own.join("lock"))
    }
}

/// A file name for any text.
pub fn name_for(text: impl AsRef<[u8]>) -> String {
    format!("{:016x}", xxh3_64(text.as_ref()))
}

/// The time in nanoseconds since 1970.
pub fn now() -> i64 {
    nanos(Disk.now())
}

/// The time, to the millisecond, as records hold it.
pub fn timestamp() -> DateTime<Utc> {
    DateTime::<Utc>::from(Disk.now()).trunc_subsecs(3)
}

/// A number of minutes in nanoseconds.
pub const fn minutes(count: u64) -> u64 {
    count * 60_000_000_000
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    entries: T,
}

/// The entries of a file that must outlive a release. A missing file has none.
fn read_entries<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    if Disk.stat(path).is_none() {
        return Ok(Vec::new());
    }
    let file: Versioned<Vec<T>> = serde_json::from_slice(&Disk.read(path)?)
        .map_err(|cause| Error::file(path, format!("it is damaged: {cause}")))?;
    if file.version > VERSION {
        return Err(Error::file(path, "a newer release of policy wrote it"));
    }
    Ok(file.entries)
}

fn write_entries<T: Serialize>(path: &Path, entries: &[T]) -> Result<()> {
    if entries.is_empty() {
        return store::remove(path);
    }
    let json = serde_json::to_vec_pretty(&Versioned { version: VERSION, entries });
    store::replace(path, &json.map_err(|cause| Error::file(path, cause))?)
}

/// Moves a file that cannot be read out of the way, and says where to.
fn set_aside(path: &Path) -> Result<PathBuf> {
    let aside = path.with_extension(format!("damaged-{}", now()));
    store::rename(path, &aside).map(|()| aside)
}

/// A path in JSON: text where it is UTF-8, and otherwise its bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum RawPath {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<&Path> for RawPath {
    fn from(path: &Path) -> Self {
        path.to_str().map_or_else(
            || Self::Bytes(path.as_os_str().as_encoded_bytes().into()),
            |text| Self::Text(text.into()),
        )
    }
}

impl RawPath {
    pub fn to_path(&self) -> PathBuf {
        match self {
            Self::Text(text) => text.into(),
            Self::Bytes(bytes) => platform::path_from(bytes),
        }
    }
}
