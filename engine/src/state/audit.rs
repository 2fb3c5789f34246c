//! The audit log: one JSON object a line, bounded by rotation. It holds no command's text and no
//! file's content.

use std::path::PathBuf;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{State, VERSION, timestamp};
use crate::repo::{Disk, Repo, Stat, store};
use crate::{Error, Finding, Gate, Result, Verdict, glob, text};

const ROTATE_AT_BYTES: u64 = 8 << 20;
/// The full files that are kept beside the one being written.
const ROTATED_FILES: usize = 4;

/// What a record is of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Happening {
    /// A rule gave its verdict.
    Finding,
    /// A guarded file changed during a call.
    Breach,
    /// A waiver let something through.
    Waived,
    /// A person granted a waiver.
    WaiverGranted,
    /// A waiver was ended early.
    WaiverRevoked,
    /// A file was put back.
    Restored,
    /// A marker was written.
    Attested,
}

impl std::fmt::Display for Happening {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// One line of the audit log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The version of this format.
    pub version: u32,
    /// When it happened.
    pub time: DateTime<Utc>,
    /// What happened.
    pub event: Happening,
    /// The rule.
    pub rule: String,
    /// The rule's verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// Where it was judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<Gate>,
    /// The agent's host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The file, from the top of the project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The program's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// The waiver's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiver: Option<String>,
    /// The git identity of whoever granted, revoked or attested.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<String>,
    /// The reason that was given for a waiver.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// When the waiver ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<DateTime<Utc>>,
}

impl Record {
    /// A record of this moment with only the required parts.
    pub fn new(event: Happening, rule: &str) -> Self {
        let (verdict, gate, host, path, program, waiver, identity, reason, expires) =
            Default::default();
        let time = timestamp();
        Self {
            version: VERSION,
            time,
            event,
            rule: rule.into(),
            verdict,
            gate,
            host,
            path,
            program,
            waiver,
            identity,
            reason,
            expires,
        }
    }

    /// Whether its path is this file, is below this directory, or matches this glob.
    pub fn is_about(&self, limit: &str) -> bool {
        self.path.as_deref().is_some_and(|path| glob::is_within(path, limit))
    }

    pub(crate) fn of(event: Happening, finding: &Finding, gate: Option<Gate>, host: &str) -> Self {
        // A program's name comes from a command's text, which may be anything, a pasted secret too.
        let is_name = |name: &String| {
            name.len() <= 32 && name.chars().all(|c| c.is_alphanumeric() || "._+-[:".contains(c))
        };
        Self {
            verdict: Some(finding.verdict),
            gate,
            host: (!host.is_empty()).then(|| host.into()),
            path: finding.path.clone(),
            program: finding.program.clone().filter(|name| !name.is_empty()).filter(is_name),
            ..Self::new(event, &finding.rule)
        }
    }
}

impl State {
    /// The file being written is 0, and higher numbers are older.
    fn audit_file(&self, age: usize) -> PathBuf {
        self.shared.join(if age == 0 { "audit.jsonl".into() } else { format!("audit.{age}.jsonl") })
    }

    /// A log that cannot be written never changes a verdict, so most callers drop the error.
    pub fn log(&self, records: &[Record]) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let lines: String =
            records.iter().flat_map(serde_json::to_string).map(|line| line + "\n").collect();
        let path = self.audit_file(0);
        let is_full = || self.audit_stat().is_some_and(|stat| stat.size >= ROTATE_AT_BYTES);
        if is_full() {
            let _lock = store::lock(&self.shared.join("audit.lock"))?;
            for age in (0..ROTATED_FILES)
                .rev()
                .filter(|age| is_full() && Disk.stat(&self.audit_file(*age)).is_some())
            {
                store::rename(&self.audit_file(age), &self.audit_file(age + 1))?;
            }
        }
        store::append_lines(&store::appender(&path)?, &lines)
            .map_err(|cause| Error::file(&path, cause))
    }

    pub fn audit_stat(&self) -> Option<Stat> {
        Disk.stat(&self.audit_file(0))
    }

    /// Whether the file that had this inode and size has only grown or been rotated since.
    pub fn audit_survives(&self, inode: u64, size: u64) -> bool {
        (0..2)
            .filter_map(|age| Disk.stat(&self.audit_file(age)))
            .any(|stat| stat.inode == inode && stat.size >= size)
    }

    /// Every record, oldest first. A line that is no record is `None`.
    pub fn records(&self) -> impl Iterator<Item = Option<Record>> + use<> {
        let files: Vec<_> =
            (0..=ROTATED_FILES).rev().flat_map(|age| Disk.open(&self.audit_file(age))).collect();
        files.into_iter().flat_map(text::log_lines).map(|line| serde_json::from_str(&line).ok())
    }
}
