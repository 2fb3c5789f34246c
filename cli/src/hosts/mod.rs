//! The agent hosts, one file each: how a payload becomes an event, and a decision a reply.

mod claude_code;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod input;
mod json;
mod reply;
mod request;
mod setup;
mod transcript;

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
pub use json::{Fields, Json};
use policy_engine::{Action, Channels, Outcome};
pub use reply::Answer;
pub use request::{MAX_PAYLOAD_BYTES, Request};
pub use setup::{Entry, Layout, Place, Setup, Switch};
pub use transcript::Line;

/// Every host. Those that also run Claude Code's hooks come after it.
pub static ALL: [&dyn Host; 5] =
    [DEFAULT, &codex::Codex, &gemini::Gemini, &copilot::Copilot, &cursor::Cursor];

/// The host that calls when none is named.
pub const DEFAULT: &dyn Host = &claude_code::ClaudeCode;

/// One agent host's side of the hook protocol.
pub trait Host: Sync {
    /// Its name on the command line and in logs.
    fn name(&self) -> &'static str;

    /// Its name in a sentence.
    fn title(&self) -> &'static str;

    /// What it can do with an answer.
    fn channels(&self) -> Channels;

    /// Whether only this host can have sent `payload`, whichever host the wiring names.
    fn recognises(&self, payload: &Fields) -> bool;

    /// Whether it runs the hooks in Claude Code's settings as well as its own.
    fn runs_claude_hooks(&self) -> bool {
        false
    }

    /// The events that we answer, by the host's names for them.
    fn events(&self) -> &'static [(&'static str, Stage)];

    /// What a tool does with this input.
    fn action(&self, tool: &str, input: Json) -> input::Reading;

    /// How a call ended, by the payload that follows it.
    fn outcome(&self, action: &Action, payload: &Fields) -> Outcome;

    /// The text to print in answer to the event with this name.
    fn reply(&self, event: &str, stage: Stage, answer: &Answer) -> Option<String>;

    /// Its settings files.
    fn setup(&self) -> &'static Setup;

    /// Reads a line of a transcript, whose `type` field is `kind`. `None` if it is not this host's.
    fn recall(&self, _kind: &str, _line: &Fields) -> Option<Line> {
        None
    }

    /// The directory of a conversation whose transcript does not name one.
    fn transcript_cwd(&self, _transcript: &Path) -> Option<PathBuf> {
        None
    }
}

/// The kinds of event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stage {
    /// A conversation or a subagent starts.
    Start,
    /// A prompt was submitted.
    Prompt,
    /// A tool is about to run.
    Before,
    /// A tool has run.
    After,
    /// A tool has failed.
    Failed,
    /// The turn is about to end.
    Stop,
    /// The conversation is over.
    End,
    /// A settings file is about to be reloaded.
    Settings,
    /// Anything else.
    Other,
}

impl Stage {
    /// The kind of the event that `host` calls `name`.
    pub fn of(host: &dyn Host, name: &str) -> Self {
        let borrowed = if host.runs_claude_hooks() { DEFAULT.events() } else { &[] };
        let found = host.events().iter().chain(borrowed).find(|(known, _)| *known == name);
        found.map_or(Self::Other, |(_, stage)| *stage)
    }

    /// The first of `host`'s events of this kind.
    pub fn name_in(self, host: &dyn Host) -> &'static str {
        host.events().iter().find(|(_, stage)| *stage == self).map_or("", |(name, _)| name)
    }
}

/// The host with this name.
pub fn named(name: &str) -> Option<&'static dyn Host> {
    ALL.into_iter().find(|host| host.name() == name)
}

/// Reads a `--host` flag.
pub fn parser() -> impl TypedValueParser<Value = &'static dyn Host> {
    PossibleValuesParser::new(ALL.map(Host::name))
        .try_map(|name| named(&name).ok_or("no such host"))
}
