//! Waivers: a person's leave to break one rule for a while.

use std::path::PathBuf;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::audit::{Happening, Record};
use super::{State, read_entries, set_aside, timestamp, write_entries};
use crate::repo::store;
use crate::{Finding, Result, glob};

/// A person's leave to break one rule for a while.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Waiver {
    /// Its short id.
    pub id: String,
    /// The rule.
    pub rule: String,
    /// The file, directory or glob that it is limited to, from the top of the project.
    pub path: Option<String>,
    /// When it was granted.
    pub granted: DateTime<Utc>,
    /// When it ends.
    pub expires: DateTime<Utc>,
    /// Who granted it.
    pub identity: String,
    /// Why.
    pub reason: String,
    /// Who was at the controls, as far as could be told.
    pub granted_from: Grantor,
}

/// Where `policy waive` was run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Grantor {
    /// A terminal outside any agent.
    Terminal,
    /// A script outside any agent.
    Script,
    /// A process that an agent's host started.
    Agent,
}

/// Whether a waiver of `rule`, limited to `path`, covers `finding`.
pub fn covers(rule: &str, path: Option<&str>, finding: &Finding) -> bool {
    let within = |limit| finding.path.as_deref().is_some_and(|path| glob::is_within(path, limit));
    finding.rule == rule && path.is_none_or(within)
}

impl Waiver {
    pub(crate) fn covers(&self, finding: &Finding) -> bool {
        covers(&self.rule, self.path.as_deref(), finding)
    }

    /// A clock that was set back must not stretch a waiver.
    fn is_active(&self) -> bool {
        let now = timestamp();
        self.granted - TimeDelta::minutes(1) <= now && now < self.expires
    }

    pub(crate) fn record(&self, event: Happening) -> Record {
        let Self { id, path, identity, reason, expires, .. } = self.clone();
        Record {
            path,
            waiver: Some(id),
            identity: Some(identity),
            reason: Some(reason),
            expires: Some(expires),
            ..Record::new(event, &self.rule)
        }
    }
}

impl State {
    fn waivers_file(&self) -> PathBuf {
        self.shared.join("waivers.json")
    }

    /// The waivers in force.
    pub fn waivers(&self) -> Result<Vec<Waiver>> {
        Ok(read_entries(&self.waivers_file())?.into_iter().filter(Waiver::is_active).collect())
    }

    /// Changes the waivers in force, under their lock.
    pub fn edit_waivers<T>(&self, edit: impl FnOnce(&mut Vec<Waiver>) -> T) -> Result<T> {
        let _lock = store::lock(&self.shared.join("waivers.lock"))?;
        let mut waivers =
            self.waivers().or_else(|_| set_aside(&self.waivers_file()).map(|_| Vec::new()))?;
        let result = edit(&mut waivers);
        write_entries(&self.waivers_file(), &waivers).map(|()| result)
    }
}
