//! The guarded files of one checkout as they were last seen.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rkyv::{Archive, Deserialize, Serialize};

use super::State;
use super::kept::Version;
use crate::repo::{Disk, Repo, Sealed, Stat, store};
use crate::{Result, platform};

/// Raise this when the archived types change. A baseline of another format is made afresh.
const FORMAT: u64 = 1;

/// One path that is watched.
#[derive(Debug, Clone, PartialEq, Archive, Serialize, Deserialize)]
pub struct Node {
    /// `None` for a file that is watched for and does not exist.
    pub stat: Option<Stat>,
    /// Any later write must show in `stat`.
    pub settled: bool,
    /// `None` for a directory that is only passed through.
    pub version: Option<Version>,
}

/// What a baseline was made for.
#[derive(Debug, Clone, Default, PartialEq, Archive, Serialize, Deserialize)]
pub struct Coverage {
    /// Of the root, the policies and the wiring.
    pub fingerprint: u64,
    /// The directories below the root that have a policy of their own, or are watched for one.
    lookouts: Vec<Vec<u8>>,
    /// The size of `HEAD`'s reflog when they were looked for.
    pub reflog: u64,
}

impl Coverage {
    pub fn new(fingerprint: u64, lookouts: &[PathBuf], reflog: u64) -> Self {
        Self {
            fingerprint,
            lookouts: lookouts
                .iter()
                .map(|dir| dir.as_os_str().as_encoded_bytes().into())
                .collect(),
            reflog,
        }
    }

    pub fn lookouts(&self) -> Vec<PathBuf> {
        self.lookouts.iter().map(|dir| platform::path_from(dir)).collect()
    }
}

#[derive(Archive, Serialize)]
struct Stored {
    coverage: Coverage,
    nodes: Vec<(Vec<u8>, Node)>,
}

/// A baseline as it lies on disk, which is all that a call that changed nothing needs.
pub struct Mapped(Sealed<Stored>);

/// A baseline that can be changed. Its keys compare as bytes, which is faster than as paths.
#[derive(Debug, Default)]
pub struct Baseline {
    pub coverage: Coverage,
    pub nodes: BTreeMap<OsString, Node>,
}

impl Mapped {
    pub fn coverage(&self) -> Coverage {
        rkyv::deserialize::<_, rkyv::rancor::Failure>(&self.0.get().coverage).unwrap_or_default()
    }

    /// The paths that may have changed: one `stat` each.
    pub fn stale(&self) -> Vec<PathBuf> {
        let nodes =
            self.0.get().nodes.iter().map(|entry| (platform::path_from(&entry.0), &entry.1));
        nodes
            .filter(|(path, node)| {
                !node.settled || node.stat.as_ref().map(Stat::from) != Disk.stat(path)
            })
            .map(|(path, _)| path)
            .collect()
    }

    pub fn load(&self) -> Baseline {
        let node = |entry: &rkyv::Archived<(Vec<u8>, Node)>| {
            Some((
                platform::path_from(&entry.0).into(),
                rkyv::deserialize::<_, rkyv::rancor::Failure>(&entry.1).ok()?,
            ))
        };
        Baseline {
            coverage: self.coverage(),
            nodes: self.0.get().nodes.iter().filter_map(node).collect(),
        }
    }
}

impl Baseline {
    pub fn get(&self, path: &Path) -> Option<&Node> {
        self.nodes.get(path.as_os_str())
    }
}

impl State {
    fn baseline_file(&self) -> PathBuf {
        self.own.join("baseline")
    }

    pub fn baseline(&self) -> Option<Mapped> {
        Sealed::open(&self.baseline_file(), FORMAT).map(Mapped)
    }

    /// Whether there is a baseline's file, whole or not.
    pub fn had_baseline(&self) -> bool {
        Disk.stat(&self.baseline_file()).is_some()
    }

    /// The caller holds the lock.
    pub fn keep_baseline(&self, baseline: &Baseline) -> Result<()> {
        let nodes = baseline
            .nodes
            .iter()
            .map(|(path, node)| (path.as_encoded_bytes().into(), node.clone()))
            .collect();
        Sealed::new(&Stored { coverage: baseline.coverage.clone(), nodes }, FORMAT)?
            .save(&self.baseline_file())?;
        if Disk.stat(&self.witness()).is_none() {
            store::overwrite(&self.witness(), b"\n")?;
        }
        Ok(())
    }
}
