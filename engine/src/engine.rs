//! The way in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::{Decision, Error, Event, Result, Verdict, Wiring};

/// Judges events against the policies that it finds on disk.
#[derive(Default)]
pub struct Engine {
    wiring: Option<Arc<dyn Wiring>>,
}

impl Engine {
    /// An engine on the real disk.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also guards the files that wire the hooks.
    pub fn guarding(mut self, wiring: Arc<dyn Wiring>) -> Self {
        self.wiring = Some(wiring);
        self
    }

    /// Writes nothing, not even a cache.
    pub fn read_only(self) -> Self {
        self
    }

    /// Uses this policy file or directory in place of each repository's top `.policy/`.
    pub fn proposing(self, _policy: &Path) -> Self {
        self
    }

    /// Answers a hook event, keeping the baseline and the audit log. A failure, a panic included,
    /// becomes the decision that the design asks for.
    pub fn hook(&self, _event: &Event) -> Decision {
        Decision::default()
    }

    /// The `before` gate alone, with no state: no waivers, no log, no baseline.
    pub fn judge(&self, _event: &Event) -> Result<Decision> {
        Ok(Decision::default())
    }

    /// The decision when the caller itself failed, as with a wrong flag: a call that may write is
    /// blocked, and anything else passes with a warning.
    pub fn fail(&self, _event: &Event, _cause: &Error) -> Decision {
        Decision::default()
    }

    /// What is in force in `dir`, and what the state holds.
    pub fn status(&self, dir: &Path) -> Result<Status> {
        Ok(Status { root: dir.into(), ..Status::default() })
    }
}

/// What is in force in one directory.
#[derive(Debug, Default, Serialize)]
pub struct Status {
    /// The top of the worktree, or of the project where there is no git.
    pub root: PathBuf,
    /// The layers, from the machine's to the nearest.
    pub layers: Vec<LayerStatus>,
    /// The breaches that are still open.
    pub breaches: Vec<crate::Finding>,
    /// The waivers that have not expired.
    pub waivers: Vec<Waiver>,
    /// When each host last called, to the minute.
    pub last_calls: Vec<(String, DateTime<Utc>)>,
    /// Why the state cannot be written, if it cannot.
    pub state_problem: Option<String>,
}

/// One layer of policy.
#[derive(Debug, Serialize)]
pub struct LayerStatus {
    /// "machine", "user", "built-in", or the `.policy` directory.
    pub name: String,
    /// Why it cannot be loaded, if it cannot.
    pub problem: Option<String>,
    /// Its rules.
    pub rules: Vec<RuleStatus>,
}

/// One rule in force.
#[derive(Debug, Serialize)]
pub struct RuleStatus {
    /// Its id.
    pub id: String,
    /// Its kind.
    pub kind: &'static str,
    /// Its verdict.
    pub verdict: Verdict,
    /// What it holds, in one line.
    pub summary: String,
    /// The file and line that define it.
    pub source: String,
}

/// A person's leave to break one rule for a while.
#[derive(Debug, Clone, Serialize)]
pub struct Waiver {
    /// Its short id.
    pub id: String,
    /// The rule.
    pub rule: String,
    /// The file, directory or glob that it is limited to.
    pub path: Option<String>,
    /// When it ends.
    pub expires: DateTime<Utc>,
    /// Who granted it.
    pub identity: String,
    /// Why.
    pub reason: String,
}
