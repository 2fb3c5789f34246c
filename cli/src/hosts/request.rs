//! From a payload's bytes to an event.

use std::path::PathBuf;

use policy_engine::{Action, Call, Decision, Error, Event, Moment, Outcome, text};

use super::input::{self, Missing, UNKNOWN};
use super::{ALL, Answer, Fields, Host, Stage};

/// The largest payload that is read.
pub const MAX_PAYLOAD_BYTES: usize = 64 << 20;

/// One hook call, read as far as it could be.
pub struct Request {
    /// The host that sent it.
    pub host: &'static dyn Host,
    /// Its kind.
    pub stage: Stage,
    /// The event. A call that could not be read stands as one that may do anything.
    pub event: Event,
    /// Why it cannot be judged, if it cannot.
    pub problem: Option<Error>,
    /// The host's name for the event.
    name: String,
}

impl Request {
    /// Reads what `host` sent. `event` names the event for a payload that does not.
    pub fn parse(host: &'static dyn Host, event: Option<&str>, payload: &[u8]) -> Self {
        if payload.len() > MAX_PAYLOAD_BYTES {
            let limit = MAX_PAYLOAD_BYTES >> 20;
            let cause = format!("the call is over the {limit} MiB limit; do it in smaller parts");
            return Self::unreadable(host, event, Error::Limit(cause));
        }
        match Fields::parse(&text::decode(payload)) {
            Ok(fields) => {
                let sender = ALL.into_iter().find(|other| other.recognises(&fields));
                Self::read(sender.unwrap_or(host), event, &fields)
            }
            Err(cause) => {
                let cause = format!("the hook's input is not a JSON object: {cause}");
                Self::unreadable(host, event, Error::Request(cause))
            }
        }
    }

    /// A call of which nothing is known. Unless `event` says otherwise, it may be about to write.
    pub fn unreadable(host: &'static dyn Host, event: Option<&str>, cause: Error) -> Self {
        let event = event.filter(|name| Stage::of(host, name) != Stage::Other);
        let event = event.unwrap_or(Stage::Before.name_in(host));
        Self { problem: Some(cause), ..Self::read(host, Some(event), &Fields::default()) }
    }

    /// The text that tells the host of `decision`.
    pub fn reply(&self, decision: &Decision) -> Option<String> {
        self.host.reply(&self.name, self.stage, &Answer::of(decision)?)
    }

    fn read(host: &'static dyn Host, flag: Option<&str>, payload: &Fields) -> Self {
        let (name, mut problem) = event_name(host, flag, payload);
        let stage = Stage::of(host, &name);
        let mut cwd = directory(payload);
        let mut call = || {
            let tool = payload.any(&["tool_name", "toolName"]).text().unwrap_or_default();
            let input = payload.any(&["tool_input", "toolArgs"]);
            let action = host.action(&tool, input).unwrap_or_else(|Missing(field)| {
                // Once the call has run, the files themselves say what it did.
                if stage == Stage::Before {
                    let cause = format!("the {tool} call has no `{field}` that can be read");
                    problem = Some(Error::Request(cause));
                }
                UNKNOWN
            });
            cwd.extend(input::directory(&action, input));
            Call { id: payload.get("tool_use_id").text(), tool, action }
        };
        let moment = match stage {
            Stage::Start => {
                let source = payload.get("source").text();
                Moment::Start { forgot: matches!(source.as_deref(), Some("compact" | "clear")) }
            }
            Stage::Prompt => Moment::Prompt,
            Stage::Before => Moment::Before(call()),
            Stage::After | Stage::Failed => after(host, stage, call(), payload),
            Stage::Stop => stop(payload),
            Stage::End => Moment::End,
            Stage::Settings => {
                payload.get("file_path").path().map_or(Moment::Other, Moment::SettingsChanged)
            }
            Stage::Other => Moment::Other,
        };
        let session = payload.any(&["conversation_id", "session_id", "sessionId"]).text();
        let event = Event {
            host: host.name().into(),
            session: session.unwrap_or_default(),
            agent_id: payload.any(&["agent_id", "agentId"]).text(),
            agent_type: payload.any(&["agent_type", "agentType"]).text(),
            cwd,
            channels: host.channels(),
            moment,
        };
        Self { host, stage, event, problem, name }
    }
}

/// The event's name. A tool call that nothing names is known by its shape, and never let through.
fn event_name(host: &dyn Host, flag: Option<&str>, payload: &Fields) -> (String, Option<Error>) {
    let known = flag.filter(|name| Stage::of(host, name) != Stage::Other);
    if let Some(name) = payload.get("hook_event_name").text().or(known.map(str::to_owned)) {
        return (name, None);
    }
    if !payload.any(&["tool_name", "toolName"]).exists() {
        // From Claude Code's settings, Copilot leaves this one event unnamed.
        let name = if payload.has("agentName") { "SubagentStart" } else { "" };
        return (name.into(), None);
    }
    let has_run = payload.any(&["tool_response", "toolResult", "error"]).exists();
    let wrong = |name| Error::Request(format!("{} has no event `{name}`", host.title()));
    let stage = if has_run { Stage::After } else { Stage::Before };
    (stage.name_in(host).into(), flag.map(wrong))
}

fn directory(payload: &Fields) -> PathBuf {
    let workspace = || payload.get("workspace_roots").items().next()?.path();
    match payload.get("cwd").path() {
        Some(cwd) if cwd.has_root() => cwd,
        relative => {
            let mut cwd = workspace().or_else(|| std::env::current_dir().ok()).unwrap_or_default();
            cwd.extend(relative);
            cwd
        }
    }
}

fn after(host: &dyn Host, stage: Stage, mut call: Call, payload: &Fields) -> Moment {
    // Claude Code moves a slow command to the background on its own.
    let went_to_background = || payload.get("tool_response").fields().has("backgroundTaskId");
    if let Action::Shell { background, .. } = &mut call.action {
        *background = *background || went_to_background();
    }
    let outcome = match (stage, &call.action) {
        (Stage::Failed, _) => {
            let output = payload.any(&["error", "error_message"]).output();
            Outcome { failed: Some(true), output }
        }
        // What a read returns is a file's content: large, and no sign of failure.
        (_, Action::Read { .. } | Action::Search { .. } | Action::Inert) => {
            Outcome { failed: Some(false), output: String::new() }
        }
        (_, action) => host.outcome(action, payload),
    };
    Moment::After(call, outcome)
}

fn stop(payload: &Fields) -> Moment {
    let looped = payload.get("loop_count").to::<u64>().is_some_and(|count| count > 0);
    let message = payload.any(&["last_assistant_message", "prompt_response", "response"]);
    let tasks = payload.get("background_tasks");
    Moment::Stop {
        held: looped || payload.get("stop_hook_active").is_true(),
        message: message.text().unwrap_or_default(),
        background_running: tasks.exists().then(|| tasks.items().next().is_some()),
    }
}
