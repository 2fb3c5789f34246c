//! Cursor, as its documentation describes it. No real client has been run against this.

use policy_engine::{Action, Channels, Outcome};
use serde_json::json;

use super::input::{Reading, UNKNOWN};
use super::setup::TIMEOUT_SECONDS;
use super::{Answer, Fields, Host, Json, Layout, Place, Setup, Stage};

pub struct Cursor;

const PATH: &[&str] = &["file_path", "path"];

static SETUP: Setup = Setup {
    program: "cursor-agent",
    signs: &[".cursor", ".cursorrules"],
    user_dir: ".cursor",
    user_dir_variable: None,
    project_file: ".cursor/hooks.json",
    user_file: "hooks.json",
    files: &[
        Place::Machine("/etc/cursor/hooks.json"),
        Place::Project(".cursor/hooks.json"),
        Place::User("hooks.json"),
    ],
    switches: &[],
    user_switch_stops_project: true,
    reads_comments: false,
    reads_byte_order_mark: false,
    reads_http_entries: true,
    layout: Layout::Flat,
    // `failClosed` refuses every call that is not explicitly allowed, and we never send an allow.
    entry: |entry| {
        let command = entry.for_this_system();
        json!({"command": command, "timeout": TIMEOUT_SECONDS})
    },
    fails_closed: false,
    names_events: true,
    shell_tool: "Shell",
    next_step: "Trust the workspace. This wiring follows Cursor's documentation and has not been run.",
    gaps: &[
        "It runs a project's hooks only in a trusted workspace.",
        "A hook that times out lets the call run.",
    ],
    transcripts: None,
};

impl Host for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn title(&self) -> &'static str {
        "Cursor"
    }

    fn channels(&self) -> Channels {
        Channels { ask: false, note_before: false, names_agents: false }
    }

    fn recognises(&self, payload: &Fields) -> bool {
        payload.has("cursor_version") || payload.has("workspace_roots")
    }

    fn runs_claude_hooks(&self) -> bool {
        true
    }

    fn events(&self) -> &'static [(&'static str, Stage)] {
        &[
            ("sessionStart", Stage::Start),
            ("preToolUse", Stage::Before),
            ("postToolUse", Stage::After),
            ("postToolUseFailure", Stage::Failed),
            ("stop", Stage::Stop),
            ("subagentStop", Stage::Stop),
            ("sessionEnd", Stage::End),
        ]
    }

    fn action(&self, tool: &str, input: Json) -> Reading {
        let text = input.unquoted();
        let input = Fields::parse(&text).unwrap_or_default();
        match tool {
            "Shell" | "Bash" => input.shell(input.get("is_background").is_true()),
            // One name covers whole files and edits, and the input of an edit is not documented.
            "Write" | "Edit" | "StrReplace" => input
                .write(PATH, &["content", "contents"])
                .or_else(|_| input.edit(PATH, input.get("replace_all").is_true()))
                .or_else(|_| Ok(Action::Rewrite { path: input.needed_path(PATH)? })),
            "Delete" => Ok(Action::Delete { path: input.needed_path(PATH)? }),
            "Read" => Ok(input.read(PATH)),
            "Grep" => Ok(input.search(PATH, &["glob"], input.get("-i").is_true())),
            "Glob" | "List" | "ReadLints" | "Task" | "WebFetch" | "WebSearch" => Ok(Action::Inert),
            _ => Ok(UNKNOWN),
        }
    }

    fn outcome(&self, _action: &Action, payload: &Fields) -> Outcome {
        let text = payload.get("tool_output").unquoted();
        let result = Fields::parse(&text).unwrap_or_default();
        let streams = ["output", "stdout", "stderr"].map(|name| result.get(name).text());
        let output = streams.into_iter().flatten().reduce(|first, second| first + "\n" + &second);
        let failed = result.get("exitCode").to::<i64>().map(|code| code != 0);
        Outcome { failed, output: output.unwrap_or(text) }
    }

    fn reply(&self, _event: &str, stage: Stage, answer: &Answer) -> Option<String> {
        let text = &answer.text;
        let reply = match (stage, answer.verdict.stops()) {
            (Stage::Before, true) => {
                json!({"permission": "deny", "agent_message": text, "user_message": text})
            }
            (Stage::Stop, true) => json!({"followup_message": text}),
            (Stage::Start | Stage::After | Stage::Failed, _) => json!({"additional_context": text}),
            _ => return None,
        };
        Some(reply.to_string())
    }

    fn setup(&self) -> &'static Setup {
        &SETUP
    }
}
