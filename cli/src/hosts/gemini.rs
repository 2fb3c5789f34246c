//! Gemini CLI.

use std::path::{Path, PathBuf};

use policy_engine::repo::{Disk, Repo};
use policy_engine::{Action, Channels, Outcome, text};
use serde_json::{Value, json};

use super::input::{Reading, UNKNOWN};
use super::reply::{specific, telling};
use super::setup::TIMEOUT_SECONDS;
use super::{Answer, Fields, Host, Json, Layout, Line, Place, Setup, Stage, Switch, transcript};
use crate::settings::entry::calls_us;

pub struct Gemini;

const PATH: &[&str] = &["file_path", "absolute_path"];

static SETUP: Setup = Setup {
    program: "gemini",
    signs: &[".gemini", "GEMINI.md"],
    user_dir: ".gemini",
    user_dir_variable: Some(("GEMINI_CLI_HOME", ".gemini")),
    project_file: ".gemini/settings.json",
    user_file: "settings.json",
    files: &[
        Place::Machine("/etc/gemini-cli/settings.json"),
        Place::Project(".gemini/settings.json"),
        Place::User("settings.json"),
    ],
    switches: &[
        Switch { key: "/hooksConfig/enabled", disables: |value| value == false },
        Switch { key: "/hooksConfig/disabled", disables: lists_our_hook },
    ],
    user_switch_stops_project: true,
    reads_comments: true,
    reads_byte_order_mark: false,
    reads_http_entries: true,
    layout: Layout::Grouped,
    entry: |entry| {
        let timeout = TIMEOUT_SECONDS * 1000;

        let command = entry.for_this_system();
        json!({"name": "policy", "type": "command", "command": command, "timeout": timeout})
    },
    fails_closed: false,
    names_events: true,
    shell_tool: "run_shell_command",
    next_step: "Start it at the top of the repository and trust the folder.",
    gaps: &[
        "Started in a subdirectory, it loads no project hooks; `policy init --user` covers that.",
        "A hook that times out lets the call run, and a subagent's calls are not marked as such.",
    ],
    transcripts: Some("tmp"),
};

impl Host for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn channels(&self) -> Channels {
        // It accepts "ask", and then waits for ever when nobody is at the terminal.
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
                let ignores_case = !input.get("case_sensitive").is_true();
                Ok(input.search(
                    &["dir_path", "path"],
                    &["include_pattern", "include"],
                    ignores_case,
                ))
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

    fn setup(&self) -> &'static Setup {
        &SETUP
    }

    fn recall(&self, kind: &str, line: &Fields) -> Option<Line> {
        (kind == "gemini").then(|| {
            let calls = line.get("toolCalls").items().map(Json::fields);
            let calls =
                calls.map(|c| transcript::call(self, c.get("id"), c.get("name"), c.get("args")));
            Line { calls: calls.collect(), ..Line::default() }
        })
    }

    fn transcript_cwd(&self, transcript: &Path) -> Option<PathBuf> {
        let note =
            transcript.ancestors().find_map(|dir| Disk.read(&dir.join(".project_root")).ok())?;
        Some(text::decode(&note).trim().into())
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

/// The list names hooks by their name or by their command.
fn lists_our_hook(list: &Value) -> bool {
    let mut names = list.as_array().into_iter().flatten().filter_map(Value::as_str);
    names.any(|name| name == "policy" || calls_us(name))
}
