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

use clap::builder::{PossibleValuesParser, TypedValueParser};
use policy_engine::{Action, Channels, Outcome};

pub use json::{Fields, Json};
pub use reply::Answer;
pub use request::{MAX_PAYLOAD_BYTES, Request};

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

    /// The text to print when no rule has anything to say.
    fn silence(&self, _stage: Stage) -> Option<&'static str> {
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

/// The host with this name.
pub fn named(name: &str) -> Option<&'static dyn Host> {
    ALL.into_iter().find(|host| host.name() == name)
}

/// Reads a `--host` flag.
pub fn parser() -> impl TypedValueParser<Value = &'static dyn Host> {
    PossibleValuesParser::new(ALL.map(Host::name))
        .try_map(|name| named(&name).ok_or("no such host"))
}
