//! Codex. It discards a whole reply, a refusal included, over one field that it does not expect.

use std::path::{Path, PathBuf};

use policy_engine::{Action, Call, Channels, Outcome, text};
use serde_json::{Value, json};

use super::input::{Reading, UNKNOWN, patch};
use super::reply::{merged, specific, telling};
use super::setup::TIMEOUT_SECONDS;
use super::{
    Answer, Entry, Fields, Host, Json, Layout, Line, Place, Setup, Stage, Switch, transcript,
};
use crate::settings::{Settings, entry};

pub struct Codex;

static SETUP: Setup = Setup {
    program: "codex",
    signs: &[".codex"],
    user_dir: ".codex",
    user_dir_variable: Some(("CODEX_HOME", "")),
    project_file: ".codex/hooks.json",
    user_file: "hooks.json",
    files: &[
        Place::Project(".codex/config.toml"),
        Place::Project(".codex/hooks.json"),
        Place::User("config.toml"),
        Place::User("hooks.json"),
    ],
    switches: &[
        Switch { key: "/features/hooks", disables: |value| value == false },
        Switch { key: "/features/codex_hooks", disables: |value| value == false },
        Switch { key: "/hooks/state", disables: disables_our_entry },
    ],
    user_switch_stops_project: true,
    reads_comments: false,
    reads_byte_order_mark: false,
    reads_http_entries: false,
    layout: Layout::Grouped,
    entry: |Entry { stage, command, plain }| {
        let entry = json!({"type": "command", "command": command, "commandWindows": plain});
        // Codex allows the last event only a moment, and complains of a longer timeout.
        if *stage == Stage::End {
            entry
        } else {
            merged(entry, json!({"timeout": TIMEOUT_SECONDS}))
        }
    },
    fails_closed: false,
    names_events: true,
    shell_tool: "Bash",
    next_step: "Start it, trust the folder and approve the hooks in /hooks. Until then it skips them.",
    gaps: &[
        "It silently skips hooks that are new or changed until a person approves them in /hooks.",
        "In a linked worktree it runs the main checkout's hooks.",
        "Text typed into a running shell reaches no hook, and a hook that times out lets the call run.",
    ],
    transcripts: Some("sessions"),
};

impl Host for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn channels(&self) -> Channels {
        Channels { ask: false, note_before: true, names_agents: true }
    }

    fn recognises(&self, payload: &Fields) -> bool {
        payload.has("turn_id") && payload.has("model")
    }

    fn events(&self) -> &'static [(&'static str, Stage)] {
        &[
            ("SessionStart", Stage::Start),
            ("SubagentStart", Stage::Start),
            ("UserPromptSubmit", Stage::Prompt),
            ("PreToolUse", Stage::Before),
            ("PostToolUse", Stage::After),
            ("Stop", Stage::Stop),
            ("SubagentStop", Stage::Stop),
            ("SessionEnd", Stage::End),
        ]
    }

    fn action(&self, tool: &str, input: Json) -> Reading {
        match tool {
            // Hooks see every shell tool as `Bash`; transcripts keep the tool's own name.
            "Bash" | "exec_command" | "shell" | "shell_command" => shell(&input.fields()),
            "apply_patch" => patch(input),
            "view_image" => Ok(input.fields().read(&["path"])),
            "close_agent" | "create_goal" | "get_goal" | "update_goal" | "list_agents"
            | "list_mcp_resources" | "request_user_input" | "resume_agent" | "send_input"
            | "spawn_agent" | "tool_search" | "update_plan" | "wait_agent" | "web_search" => {
                Ok(Action::Inert)
            }
            _ => Ok(UNKNOWN),
        }
    }

    fn outcome(&self, action: &Action, payload: &Fields) -> Outcome {
        // A patch that fails has no event, and a command's exit code is not passed on.
        let failed = matches!(action, Action::Patch { .. }).then_some(false);
        Outcome { failed, output: payload.get("tool_response").output() }
    }

    fn reply(&self, event: &str, stage: Stage, answer: &Answer) -> Option<String> {
        match (stage, answer.verdict.stops()) {
            (Stage::Before, true) => {
                let denial =
                    json!({"permissionDecision": "deny", "permissionDecisionReason": answer.text});
                telling(specific(event, denial), answer.warnings.as_ref())
            }
            (Stage::Stop, true) => telling(answer.block(), answer.warnings.as_ref()),
            (Stage::Stop, false) => telling(json!({}), Some(&answer.text)),
            (Stage::Settings | Stage::End | Stage::Other, _) => None,
            // After a call, a block would replace the tool's output.
            _ => telling(specific(event, answer.context()), answer.alarms.as_ref()),
        }
    }

    fn setup(&self) -> &'static Setup {
        &SETUP
    }

    fn recall(&self, kind: &str, line: &Fields) -> Option<Line> {
        let payload = || line.get("payload").fields();
        match kind {
            "session_meta" | "turn_context" => {
                Some(Line { cwd: payload().get("cwd").path(), ..Line::default() })
            }
            "response_item" => Some(Line { calls: requested(&payload()), ..Line::default() }),
            "event_msg" => {
                Some(Line { calls: completed(&payload().get("item").fields()), ..Line::default() })
            }
            _ => None,
        }
    }
}

fn shell(input: &Fields) -> Reading {
    let command = match input.get("command").to::<Vec<String>>() {
        Some(words) => text::command_line("", &words).trim_start().into(),
        None => input.needed_text(&["command", "cmd"])?,
    };
    Ok(Action::shell(command))
}

/// The call that the model asks for.
fn requested(item: &Fields) -> Vec<(Call, Option<PathBuf>)> {
    let call = |input| vec![transcript::call(&Codex, item.get("call_id"), item.get("name"), input)];
    match item.get("type").to() {
        Some("function_call") => call(Json::parse(&item.get("arguments").unquoted())),
        Some("custom_tool_call") => call(item.get("input")),
        _ => Vec::new(),
    }
}

/// The call that has run. This is the only record of one that a model made from a script.
fn completed(item: &Fields) -> Vec<(Call, Option<PathBuf>)> {
    let call = |tool: &str, action| Call { id: item.get("id").text(), tool: tool.into(), action };
    match item.get("type").to() {
        Some("CommandExecution") => {
            let dir = item.get("cwd").text().map(|url| url.trim_start_matches("file://").into());
            vec![(call("Bash", shell(item).unwrap_or(UNKNOWN)), dir)]
        }
        Some("FileChange") => {
            let changes = item.get("changes").fields();
            let change = |(path, change): (&str, Json)| {
                let (path, change) = (path.into(), change.fields());
                let action = match (change.get("type").to(), change.get("content").text()) {
                    (Some("add"), Some(content)) => Action::Write { path, content },
                    (Some("delete"), _) => Action::Delete { path },
                    _ => Action::Rewrite { path },
                };
                (call("apply_patch", action), None)
            };
            changes.iter().map(change).collect()
        }
        _ => Vec::new(),
    }
}

/// `/hooks` turns single entries off, each by a key of the form `FILE:EVENT:GROUP:INDEX`.
fn disables_our_entry(states: &Value) -> bool {
    let is_ours = |key: &str| {
        let mut parts = key.rsplitn(4, ':');
        let (index, group, event) = (parts.next()?, parts.next()?, parts.next()?.replace('_', ""));
        let (event, _) =
            Codex.events().iter().find(|(name, _)| name.eq_ignore_ascii_case(&event))?;
        let file = Settings::read(Path::new(parts.next()?)).ok()?;
        file.data.pointer(&format!("/hooks/{event}/{group}/hooks/{index}")).map(entry::is_ours)
    };
    let mut states = states.as_object().into_iter().flatten();
    states.any(|(key, state)| state["enabled"] == false && is_ours(key) == Some(true))
}
