//! Copilot and Cursor run Claude Code's hooks as well as their own, so with both wired every event
//! arrives twice. The first arrival is judged and noted; its twin only repeats a refusal. Nothing
//! is assumed about which wiring runs, so an event that arrives once is always judged.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Read, Seek, Write};

use policy_engine::repo::{Disk, Repo, Worktree, nanos};
use policy_engine::{Decision, Finding, Moment, platform};
use serde::{Deserialize, Serialize};

use crate::hosts::{Host, Request, Stage};

/// Twins arrive within the hook's timeout of each other.
const WINDOW_NANOS: u64 = 30_000_000_000;
/// More calls than a host makes at once.
const MOST_NOTES: usize = 16;

#[derive(Serialize, Deserialize)]
struct Note {
    event: u64,
    native: bool,
    time: i64,
    refusal: Vec<Finding>,
}

/// Calls `judge` unless the same event has just been judged through the other wiring.
pub fn once(wired_as: &dyn Host, request: &Request, judge: impl FnOnce() -> Decision) -> Decision {
    let doubled = request.host.runs_claude_hooks() && request.stage != Stage::Other;
    let Some(mut file) = doubled.then(|| open_locked(request)).flatten() else {
        return judge();
    };
    let (event, time) = (fingerprint(request), nanos(Disk.now()));
    let native = wired_as.name() == request.host.name();
    let mut notes = read(&mut file).unwrap_or_default();
    notes.retain(|note| note.time.abs_diff(time) < WINDOW_NANOS);
    let earlier = notes.iter().rposition(|note| note.event == event).map(|at| notes.remove(at));
    let decision = match earlier.filter(|note| note.native != native) {
        Some(twin) => Decision { findings: twin.refusal },
        None => {
            let decision = judge();
            let refuses = |f: &&Finding| request.stage == Stage::Before && f.verdict.stops();
            let refusal = decision.findings.iter().filter(refuses).cloned().collect();
            notes.truncate(MOST_NOTES - 1);
            notes.insert(0, Note { event, native, time, refusal });
            decision
        }
    };
    // Without its note, a twin is merely judged again.
    let _ = write(&mut file, &notes);
    decision
}

fn open_locked(request: &Request) -> Option<File> {
    let dir = Worktree::find(&Disk, &request.event.cwd)?.state_dir();
    let open = || {
        platform::open_options().read(true).write(true).create(true).open(dir.join("answered.json"))
    };
    let file = open().or_else(|_| platform::create_private_dir(&dir).and_then(|()| open())).ok()?;
    file.lock().ok().map(|()| file)
}

fn read(file: &mut File) -> Option<Vec<Note>> {
    let mut bytes = Vec::with_capacity(4096);
    file.take(1 << 20).read_to_end(&mut bytes).ok()?;
    // The file is never shortened, which would cost a flush; what follows the list is stale.
    serde_json::Deserializer::from_slice(&bytes).into_iter().next()?.ok()
}

fn write(file: &mut File, notes: &[Note]) -> std::io::Result<()> {
    file.rewind()?;
    file.write_all(&serde_json::to_vec(notes)?)
}

/// What the two forms of one event have in common.
fn fingerprint(Request { event, stage, .. }: &Request) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&event.session, &event.agent_id, &event.cwd, stage).hash(&mut hasher);
    match &event.moment {
        Moment::Before(call) | Moment::After(call, _) => (&call.id, &call.action).hash(&mut hasher),
        Moment::Stop { held, .. } => held.hash(&mut hasher),
        _ => {}
    }
    hasher.finish()
}
