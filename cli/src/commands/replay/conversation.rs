//! One transcript as a stream of events, a line at a time.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use policy_engine::{Error, Event, Moment, Result, text};

use crate::hosts::{self, Fields, Host, Line, MAX_PAYLOAD_BYTES};

/// Gemini and Codex record a call again soon after, so this many ids are remembered.
const RECENT_CALLS: usize = 128;

/// Which conversations count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Those held in this project.
    ThisProject,
    /// All. One from a directory that this machine does not have is taken to be this project's.
    Anywhere,
}

/// What came of reading a file.
#[derive(Debug, Default)]
pub struct Summary {
    pub is_transcript: bool,
    pub calls: usize,
    pub unreadable_lines: usize,
}

/// Hands `each` the event for every call in `file`, with the number of its line.
pub fn read(
    file: &Path,
    root: &Path,
    scope: Scope,
    progress: &ProgressBar,
    mut each: impl FnMut(&Event, usize),
) -> Result<Summary> {
    let failed = |cause| Error::file(file, cause);
    let end = progress.position() + super::size(file);
    let mut lines =
        BufReader::with_capacity(64 << 10, progress.wrap_read(File::open(file).map_err(failed)?));
    let mut conversation = Conversation { file, root, scope, cwd: None, moved_from: None };
    let (mut summary, mut recent) = (Summary::default(), VecDeque::new());
    let (mut bytes, mut number) = (Vec::new(), 0);
    while next_line(&mut lines, &mut bytes).map_err(failed)? {
        number += 1;
        let Ok(recalled) = conversation.recall(&text::decode(&bytes)) else {
            summary.unreadable_lines += usize::from(!bytes.trim_ascii().is_empty());
            continue;
        };
        let Some((host, Line { agent_type, mut calls, .. })) = recalled else { continue };
        summary.is_transcript = true;
        let cwd = conversation.cwd.as_deref().unwrap_or(root);
        if scope == Scope::ThisProject && !(conversation.cwd.is_some() && cwd.starts_with(root)) {
            // A conversation held above the project may yet move into it.
            if root.starts_with(cwd) { continue } else { break }
        }
        calls.retain(|(call, _)| call.id.as_ref().is_none_or(|id| !recent.contains(id)));
        for (call, dir) in calls {
            recent.truncate(RECENT_CALLS);
            if let Some(id) = &call.id {
                recent.push_front(id.clone());
            }
            let cwd = dir.map_or_else(|| cwd.into(), |dir| cwd.join(dir));
            let (host, agent_type) = (host.name().into(), agent_type.clone());
            each(&Event { host, agent_type, ..Event::new(cwd, Moment::Before(call)) }, number);
            summary.calls += 1;
        }
    }
    progress.set_position(end);
    Ok(summary)
}

/// Reads the next line into `bytes`. One that is over the limit is cut short, and so unreadable.
fn next_line(lines: &mut impl BufRead, bytes: &mut Vec<u8>) -> io::Result<bool> {
    bytes.clear();
    let length = lines.take(MAX_PAYLOAD_BYTES as u64).read_until(b'\n', bytes)?;
    if !bytes.ends_with(b"\n") {
        lines.skip_until(b'\n')?;
    }
    Ok(length > 0)
}

/// Where a conversation is being held.
struct Conversation<'a> {
    file: &'a Path,
    root: &'a Path,
    scope: Scope,
    cwd: Option<PathBuf>,
    /// The directory that `root` stands in for, as it is spelt inside a JSON string.
    moved_from: Option<String>,
}

type Recalled = Option<(&'static dyn Host, Line)>;

impl Conversation<'_> {
    fn recall(&mut self, text: &str) -> serde_json::Result<Recalled> {
        let moved = self.moved_from.as_ref().map(|from| text.replace(from, &in_json(self.root)));
        let fields = Fields::parse(moved.as_deref().unwrap_or(text))?;
        let kind = fields.get("type").to().unwrap_or_default();
        let by_host = |host: &'static dyn Host| Some((host, host.recall(kind, &fields)?));
        let Some((host, line)) = hosts::ALL.into_iter().find_map(by_host) else { return Ok(None) };
        let is_first = self.cwd.is_none();
        let beside_file = || is_first.then(|| host.transcript_cwd(self.file)).flatten();
        if let Some(cwd) = line.cwd.clone().or_else(beside_file) {
            if is_first
                && self.scope == Scope::Anywhere
                && !cwd.starts_with(self.root)
                && !cwd.is_dir()
            {
                (self.cwd, self.moved_from) = (Some(self.root.into()), Some(in_json(&cwd)));
                return self.recall(text);
            }
            self.cwd = Some(cwd);
        }
        Ok(Some((host, line)))
    }
}

fn in_json(path: &Path) -> String {
    serde_json::Value::from(path.to_string_lossy()).to_string().trim_matches('"').into()
}
