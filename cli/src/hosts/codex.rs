//! Codex. It discards a whole reply, a refusal included, over one field that it does not expect.

use policy_engine::{Action, Channels, Outcome, text};
use serde_json::json;

use super::input::{Reading, UNKNOWN, patch};
use super::reply::{specific, telling};
use super::{Answer, Fields, Host, Json, Stage};

pub struct Codex;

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
            "close_agent" | "list_agents" | "list_mcp_resources" | "request_user_input"
            | "resume_agent" | "send_input" | "spawn_agent" | "tool_search" | "update_plan"
            | "wait_agent" | "web_search" => Ok(Action::Inert),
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
}

fn shell(input: &Fields) -> Reading {
    let command = match input.get("command").to::<Vec<String>>() {
        Some(words) => words.iter().map(|w| text::shell_quote(w)).collect::<Vec<_>>().join(" "),
        None => input.needed_text(&["command", "cmd"])?,
    };
    Ok(Action::shell(command))
}
