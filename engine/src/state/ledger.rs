//! The breaches that are open.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::kept::Version;
use super::{RawPath, State, read_entries, write_entries};
use crate::repo::store::rename;
use crate::repo::{Disk, Repo};
use crate::{Finding, Result};

/// A guarded file that changed during a call, against a rule.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Breach {
    /// From the project's root, if it is below it.
    pub path: RawPath,
    /// What the file was; `None` if it should not exist.
    pub old: Option<Version>,
    /// What the call left there.
    pub broken: Option<Version>,
    pub findings: Vec<Finding>,
    /// Its time is part of it, as a marker's is.
    pub timed: bool,
    /// Lines may be added to it.
    pub grows: bool,
    /// Only its old self makes it whole, where a document could be mended another way.
    pub exact: bool,
    /// The conversation that must hear of it, and whether it has.
    pub session: String,
    pub told: bool,
    /// The agents whose stop it has held.
    pub held: Vec<String>,
    /// While this is not empty it is only suspected: it becomes a breach if one of these calls
    /// turns out to have run. Otherwise a person made the change.
    pub awaits: Vec<String>,
}

impl Breach {
    pub fn is_certain(&self) -> bool {
        self.awaits.is_empty()
    }

    /// Whether it is certain, and this conversation must hear of it.
    pub fn concerns(&self, session: &str) -> bool {
        self.is_certain() && (self.session == session || self.session.is_empty())
    }

    pub fn file(&self, root: &Path) -> PathBuf {
        root.join(self.path.to_path())
    }
}

impl State {
    pub fn ledger_file(&self) -> PathBuf {
        self.own.join("breaches.json")
    }

    pub fn has_breaches(&self) -> bool {
        Disk.stat(&self.ledger_file()).is_some()
    }

    pub fn breaches(&self) -> Result<Vec<Breach>> {
        read_entries(&self.ledger_file())
    }

    /// The caller holds the lock.
    pub fn keep_breaches(&self, breaches: &[Breach]) -> Result<()> {
        write_entries(&self.ledger_file(), breaches)
    }

    /// Moves a damaged ledger aside, with every copy that it may have named.
    pub fn rescue_ledger(&self) -> Result<PathBuf> {
        let dir = self.rescue_copies()?;
        rename(&self.ledger_file(), &dir.join("breaches.json")).map(|()| dir)
    }
}
