//! Calls that have begun and not yet ended, one small file each. Hooks overlap, and the event
//! after a call may never come, so none of this is trusted for long.

use std::hash::{Hash, Hasher};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::session::agent_key;
use super::{RawPath, State, minutes, name_for, now};
use crate::condition::facts::ActionKind;
use crate::repo::{Disk, Repo, store};
use crate::{Call, Event, Finding, Result};

/// How long a call may be taken to be running without a word from its host.
const TRUSTED_FOR: u64 = minutes(30);
const FORGET_AFTER: u64 = minutes(24 * 60);

/// What the `before` gate knew of a call.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OpenCall {
    #[serde(skip)]
    pub key: String,
    pub session: String,
    /// See [`agent_key`].
    pub agent: String,
    /// The agent's name and the kind of action, for conditions.
    pub agent_name: String,
    pub action: ActionKind,
    /// When it began, or was last said to be running.
    pub seen: i64,
    /// How many such calls are open, on a host that gives them no ids.
    pub count: u32,
    /// Guarded files must be compared after it.
    pub watched: bool,
    /// It may go on after it returns, and whether the host knows that.
    pub outlives: bool,
    pub host_tracks: bool,
    /// Its comparison has begun, so if this is still here, that hook was killed.
    pub ended: bool,
    /// The changes that were let through.
    pub approved: Vec<Approval>,
    /// The rules that have one of its commands as a writer.
    pub writes_for: Vec<String>,
    /// The files that it was predicted to change and that a rule speaks of afterwards.
    pub changes: Vec<RawPath>,
    /// Notes that the host could not take before the call.
    pub notes: Vec<Finding>,
    /// Every project that it is watched in.
    pub projects: Vec<RawPath>,
    /// The size of `HEAD`'s reflog, and whether a merge was under way.
    pub reflog: u64,
    pub merging: bool,
    /// The waivers that existed, unless a person was asked about granting one.
    pub waivers: Option<Vec<String>>,
    /// The audit log's inode and size.
    pub audit: Option<(u64, u64)>,
}

/// One change to one file that a rule met and that went ahead all the same.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Approval {
    pub rule: String,
    pub path: RawPath,
    /// The digest of the content that was approved, where that was known.
    pub digest: Option<String>,
}

impl OpenCall {
    pub fn new(event: &Event, call: &Call) -> Self {
        Self {
            key: key(event, call),
            session: event.session.clone(),
            agent: agent_key(event),
            seen: now(),
            count: 1,
            ..Self::default()
        }
    }

    pub fn may_be_running(&self) -> bool {
        now().abs_diff(self.seen) < TRUSTED_FOR
    }
}

/// What pairs the events before and after one call.
pub fn key(event: &Event, call: &Call) -> String {
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    event.session.hash(&mut hasher);
    match &call.id {
        Some(id) => id.hash(&mut hasher),
        None => (&event.agent_id, &call.action).hash(&mut hasher),
    }
    name_for(hasher.finish().to_le_bytes())
}

/// Whether a call has yet to return, or has returned and may still be running.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Foreground,
    Background,
}

impl State {
    pub fn calls_dir(&self, phase: Phase) -> PathBuf {
        self.own.join(if phase == Phase::Foreground { "calls" } else { "background" })
    }

    pub fn call(&self, phase: Phase, key: &str) -> Option<OpenCall> {
        let bytes = Disk.read(&self.calls_dir(phase).join(key)).ok()?;
        // A damaged record still says that there was a call to compare after.
        let call = serde_json::from_slice(&bytes).unwrap_or_else(|_| OpenCall {
            watched: true,
            seen: now(),
            ..OpenCall::default()
        });
        Some(OpenCall { key: key.into(), ..call })
    }

    /// The open calls. Those that are long over are dropped.
    pub fn calls(&self, phase: Phase) -> Vec<OpenCall> {
        let names = Disk.list(&self.calls_dir(phase)).unwrap_or_default();
        let calls = names.iter().filter_map(|(name, _)| self.call(phase, name.to_str()?));
        let is_over = |call: &OpenCall| {
            if phase == Phase::Background {
                !call.may_be_running()
            } else {
                now().abs_diff(call.seen) > FORGET_AFTER
            }
        };
        let (over, open): (Vec<_>, Vec<_>) = calls.partition(is_over);
        over.iter().for_each(|call| self.close(phase, call));
        open
    }

    pub fn open(&self, phase: Phase, call: &OpenCall) -> Result<()> {
        store::overwrite(
            &self.calls_dir(phase).join(&call.key),
            &serde_json::to_vec(call).unwrap_or_default(),
        )
    }

    pub fn close(&self, phase: Phase, call: &OpenCall) {
        _ = store::remove(&self.calls_dir(phase).join(&call.key));
        if phase == Phase::Background {
            // Without the directory, every later event learns in one step that nothing is running.
            _ = store::remove(&self.calls_dir(phase));
        }
    }
}
