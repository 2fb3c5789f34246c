//! Gemini CLI.

use std::path::PathBuf;

use policy_engine::{Action, Channels, Outcome};
use serde_json::json;

use super::input::{Reading, UNKNOWN};
use super::reply::{specific, telling};
use super::{Answer, Fields, Host, Json, Stage};

pub struct Gemini;

const PATH: &[&str] = &["file_path", "absolute_path"];

impl Host for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn channels(&self) -> Channels {
        Channels { ask: false, note_before: false, names_agents: false }
    }

    fn recognises(&self, payload: &Fields) -> bool {
        let event = payload.get("hook_event_name").to();
        matches!(event, Some("BeforeTool" | "AfterTool" | "BeforeAgent" | "AfterAgent"))
    }

    fn events(&self) -> &'static [(&'static str, Stage)] {
        &[
            ("SessionStart", Stage::Start),
            ("BeforeAgent", Stage::Prompt),
            ("BeforeTool", Stage::Before),
            ("AfterTool", Stage::After),
            ("AfterAgent", Stage::Stop),
            ("SessionEnd", Stage::End),
        ]
    }

    fn action(&self, tool: &str, input: Json) -> Reading {
        let input = input.fields();
        match tool {
            "run_shell_command" => input.shell(input.get("is_background").is_true()),
            "write_file" => input.write(PATH, &["content"]),
            "replace" => {
                let several = input.get("expected_replacements").to::<u64>() > Some(1);
                input.edit(PATH, several || input.get("allow_multiple").is_true())
            }
            "read_file" => Ok(input.read(PATH)),
            "read_many_files" => Ok(read_many(&input)),
            "grep_search" | "search_file_content" => {
                Ok(input.search(&["dir_path", "path"], &["include_pattern", "include"]))
            }
            "activate_skill"
            | "ask_user"
            | "complete_task"
            | "enter_plan_mode"
            | "exit_plan_mode"
            | "get_internal_docs"
            | "glob"
            | "google_web_search"
            | "invoke_agent"
            | "list_background_processes"
            | "list_directory"
            | "read_background_output"
            | "update_topic"
            | "web_fetch"
            | "write_todos" => Ok(Action::Inert),
            _ => Ok(UNKNOWN),
        }
    }

    fn outcome(&self, action: &Action, payload: &Fields) -> Outcome {
        let response = payload.get("tool_response").fields();
        let content = response.get("llmContent").output();
        let content = content.strip_prefix("<untrusted_context>\n").unwrap_or(&content);
        let content = content.strip_suffix("\n</untrusted_context>").unwrap_or(content);
        let (output, ended_badly) = match action {
            Action::Shell { .. } => without_trailer(content),
            _ => (content, false),
        };
        let failed = ended_badly || response.get("error").exists();
        Outcome { failed: Some(failed), output: output.into() }
    }

    fn reply(&self, event: &str, stage: Stage, answer: &Answer) -> Option<String> {
        match (stage, answer.verdict.stops()) {
            // The person at the terminal is not shown the reason.
            (Stage::Before, true) => {
                telling(json!({"decision": "deny", "reason": answer.text}), answer.alarms.as_ref())
            }
            (Stage::Stop, true) => telling(answer.block(), None),
            (Stage::Stop, false) => telling(json!({}), Some(&answer.text)),
            (Stage::Before | Stage::Settings | Stage::End | Stage::Other, _) => {
                telling(json!({}), answer.alarms.as_ref())
            }
            // After a call, a block would replace the tool's output.
            _ => telling(specific(event, answer.context()), answer.alarms.as_ref()),
        }
    }
}

/// Plain names are read. With a glob among them, it is a search that every line matches.
fn read_many(input: &Fields) -> Action {
    let lists = ["include", "paths"].map(|name| input.get(name));
    let names: Vec<_> = lists.into_iter().flat_map(Json::items).filter_map(Json::text).collect();
    if !names.iter().any(|name| name.contains(['*', '?', '[', '{'])) {
        return Action::Read { paths: names.into_iter().map(PathBuf::from).collect() };
    }
    let glob = match names.as_slice() {
        [only] => only.clone(),
        several => format!("{{{}}}", several.join(",")),
    };
    Action::Search { path: ".".into(), pattern: String::new(), glob: Some(glob) }
}

/// A command's own output, and whether the lines that Gemini adds below it report a failure.
fn without_trailer(content: &str) -> (&str, bool) {
    let mut output = content.strip_prefix("Output: ").unwrap_or(content);
    let mut failed = false;
    for label in ["Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: "] {
        if let Some((above, last)) = output.rsplit_once('\n')
            && let Some(value) = last.strip_prefix(label)
        {
            failed |=
                matches!(label, "Signal: " | "Exit Code: ") && !matches!(value, "0" | "(none)");
            output = above;
        }
    }
    (output, failed)
}
