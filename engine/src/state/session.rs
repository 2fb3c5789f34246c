//! What each agent has been told, how often its stop was held, and when each host last called.
//! All of it can be lost at the price of a repeated reminder, so failures are dropped.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{State, minutes, name_for, now};
use crate::repo::{Disk, Repo, store};
use crate::{Event, text};

const FORGET_AFTER: u64 = minutes(14 * 24 * 60);

/// One agent in one conversation. Subagents share a session but start with an empty context.
pub fn agent_key(event: &Event) -> String {
    name_for(format!("{}\0{}", event.session, event.agent_id.as_deref().unwrap_or_default()))
}

/// Each rule that has held the stop.
pub type Holds = BTreeMap<String, Hold>;

/// How one rule has held the stop.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    pub times_in_a_row: u32,
    pub gave_way: bool,
}

impl State {
    fn session_file(&self, event: &Event, what: &str) -> PathBuf {
        self.own.join("sessions").join(format!("{}.{what}", agent_key(event)))
    }

    /// Records these subjects, and says for each whether the agent has yet to hear of it.
    pub fn first_mentions(&self, event: &Event, subjects: &[String]) -> Vec<bool> {
        let path = self.session_file(event, "told");
        let known = Disk.read(&path).unwrap_or_default();
        let mut known: HashSet<_> = text::decode(&known).lines().map(str::to_owned).collect();
        let first: Vec<_> =
            subjects.iter().map(|subject| known.insert(name_for(subject))).collect();
        let lines: String = subjects
            .iter()
            .zip(&first)
            .filter(|(_, first)| **first)
            .map(|(subject, _)| name_for(subject) + "\n")
            .collect();
        if !lines.is_empty() {
            _ = store::appender(&path).map(|file| store::append_lines(&file, &lines));
        }
        first
    }

    /// The agent no longer has what it was told.
    pub fn forget(&self, event: &Event) {
        _ = store::remove(&self.session_file(event, "told"));
    }

    pub fn forget_old_sessions(&self) {
        let dir = self.own.join("sessions");
        for path in Disk.list(&dir).unwrap_or_default().into_iter().map(|(name, _)| dir.join(name))
        {
            if Disk.stat(&path).is_some_and(|stat| now().abs_diff(stat.modified) > FORGET_AFTER) {
                _ = store::remove(&path);
            }
        }
    }

    pub fn holds(&self, event: &Event) -> Holds {
        Disk.read(&self.session_file(event, "holds"))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default()
    }

    /// Whether they could be kept.
    pub fn keep_holds(&self, event: &Event, holds: &Holds) -> bool {
        serde_json::to_vec(holds)
            .is_ok_and(|json| store::replace(&self.session_file(event, "holds"), &json).is_ok())
    }

    /// Notes that `host` has called. It costs a write only once a minute.
    pub fn heard_from(&self, host: &str) {
        let path = self.own.join("hosts").join(host);
        let is_name =
            !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if is_name && Disk.stat(&path).is_none_or(|stat| now().abs_diff(stat.modified) > minutes(1))
        {
            _ = store::overwrite(&path, b"\n");
        }
    }

    pub fn last_calls(&self) -> Vec<(String, DateTime<Utc>)> {
        let dir = self.own.join("hosts");
        let called = |name: OsString| {
            let since = Duration::from_nanos(Disk.stat(&dir.join(&name))?.modified.unsigned_abs());
            Some((name.into_string().ok()?, (UNIX_EPOCH + since).into()))
        };
        Disk.list(&dir)
            .unwrap_or_default()
            .into_iter()
            .filter_map(|(name, _)| called(name))
            .collect()
    }
}
