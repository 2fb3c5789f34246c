//! Copilot CLI. From Claude Code's settings it sends Claude's names for events and tools, with its
//! own fields.

use policy_engine::{Action, Channels, Outcome};
use serde_json::json;

use super::input::{Reading, UNKNOWN, patch};
use super::reply::{merged, specific};
use super::setup::TIMEOUT_SECONDS;
use super::{
    Answer, Entry, Fields, Host, Json, Layout, Line, Place, Setup, Stage, Switch, transcript,
};

pub struct Copilot;

const PATH: &[&str] = &["path", "file_path"];

static SETUP: Setup = Setup {
    program: "copilot",
    signs: &[".github/copilot-instructions.md", ".github/copilot", ".github/hooks"],
    user_dir: ".copilot",
    user_dir_variable: Some(("COPILOT_HOME", "")),
    project_file: ".github/hooks/policy.json",
    user_file: "hooks/policy.json",
    files: &[
        Place::Project(".github/copilot/settings.local.json"),
        Place::Project(".github/copilot/settings.json"),
        Place::Project(".github/hooks/*.json"),
        Place::Project(".claude/settings.local.json"),
        Place::Project(".claude/settings.json"),
        Place::User("settings.json"),
        Place::User("config.json"),
        Place::User("hooks/*.json"),
    ],
    switches: &[Switch { key: "/disableAllHooks", disables: |value| value == true }],
    user_switch_stops_project: false,
    reads_comments: false,
    reads_byte_order_mark: false,
    reads_http_entries: true,
    layout: Layout::Flat,
    entry: |Entry { command, plain, .. }| json!({"type": "command", "bash": command, "powershell": plain, "timeoutSec": TIMEOUT_SECONDS}),
    fails_closed: true,
    names_events: false,
    shell_tool: "bash",
    next_step: "Start it and trust the folder. In an untrusted folder it skips hooks.",
    gaps: &[
        "It silently skips a project's hooks in a folder that is not trusted.",
        "A hook that times out lets the call run.",
    ],
    transcripts: Some("session-state"),
};

impl Host for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn channels(&self) -> Channels {
        Channels { ask: true, note_before: true, names_agents: true }
    }

    fn recognises(&self, payload: &Fields) -> bool {
        // The environment would mislead: any host that Copilot starts inherits it.
        let own_fields = ["toolArgs", "tool_result", "stop_reason", "initial_prompt", "sessionId"];
        payload.has("timestamp")
            && (payload.any(&own_fields).exists() || !payload.has("transcript_path"))
    }

    fn runs_claude_hooks(&self) -> bool {
        true
    }

    fn events(&self) -> &'static [(&'static str, Stage)] {
        &[
            ("sessionStart", Stage::Start),
            ("subagentStart", Stage::Start),
            ("userPromptSubmitted", Stage::Prompt),
            ("preToolUse", Stage::Before),
            ("postToolUse", Stage::After),
            ("postToolUseFailure", Stage::Failed),
            ("agentStop", Stage::Stop),
            ("subagentStop", Stage::Stop),
            ("sessionEnd", Stage::End),
        ]
    }

    fn action(&self, tool: &str, input: Json) -> Reading {
        let text = input.unquoted();
        let Ok(fields) = Fields::parse(&text) else {
            return match tool {
                "apply_patch" | "Edit" => patch(input),
                _ => action(tool, &Fields::default()),
            };
        };
        if tool == "apply_patch" { patch(input) } else { action(tool, &fields) }
    }

    fn outcome(&self, _action: &Action, payload: &Fields) -> Outcome {
        let result = payload.any(&["toolResult", "tool_result"]).fields();
        let mut output = result.any(&["textResultForLlm", "text_result_for_llm"]).output();
        let kind = result.any(&["resultType", "result_type"]).text();
        let mut failed = kind.is_some_and(|kind| kind != "success");
        // A command that fails is a "success" whose last line has the exit code.
        if let Some((start, code)) = exit_code(&output) {
            failed |= code != 0;
            output.truncate(start);
        }
        Outcome { failed: Some(failed), output }
    }

    fn reply(&self, event: &str, stage: Stage, answer: &Answer) -> Option<String> {
        let (reply, shown) = match (stage, answer.verdict.stops()) {
            (Stage::Before, true) => (Some(answer.permission()), answer.warnings.as_ref()),
            (Stage::Stop, true) => (Some(answer.block()), answer.warnings.as_ref()),
            (Stage::Stop, false) => (None, Some(&answer.text)),
            (Stage::Settings | Stage::End | Stage::Other, _) => (None, answer.alarms.as_ref()),
            // After a call, a block would replace the tool's output.
            _ => (Some(answer.context()), answer.alarms.as_ref()),
        };
        // Whatever else sends Claude's event name reads Claude's form, so both are given.
        let in_both_forms = |reply: serde_json::Value| match event {
            "PreToolUse" => merged(reply.clone(), specific(event, reply)),
            _ => reply,
        };
        let progress = shown.map(|message| json!({"type": "progress", "message": message}));
        let lines = progress.into_iter().chain(reply.map(in_both_forms));
        lines.map(|line| line.to_string()).reduce(|first, second| first + "\n" + &second)
    }

    fn setup(&self) -> &'static Setup {
        &SETUP
    }

    fn recall(&self, kind: &str, line: &Fields) -> Option<Line> {
        let data = || line.get("data").fields();
        match kind {
            "session.start" | "session.resume" => Some(Line {
                cwd: data().get("context").fields().get("cwd").path(),
                ..Line::default()
            }),
            "tool.execution_start" => {
                let data = data();
                let [id, tool, input] =
                    ["toolCallId", "toolName", "arguments"].map(|f| data.get(f));
                Some(Line {
                    calls: vec![transcript::call(self, id, tool, input)],
                    ..Line::default()
                })
            }
            _ => None,
        }
    }
}

fn action(tool: &str, input: &Fields) -> Reading {
    let background = input.get("mode").to() == Some("async") || input.get("detach").is_true();
    match tool {
        "bash" | "Bash" => input.shell(background),
        "powershell" | "write_bash" => Ok(Action::Unknown { background }),
        "create" | "Write" => input.write(PATH, &["file_text", "content"]),
        // An edit of another shape still names its file.
        "edit" | "Edit" => input
            .edit(PATH, input.get("replace_all").is_true())
            .or_else(|_| Ok(Action::Rewrite { path: input.needed_path(PATH)? })),
        "view" | "Read" => Ok(input.read(PATH)),
        "grep" | "rg" | "Grep" => {
            Ok(input.search(&["path", "paths"], &["glob"], input.get("-i").is_true()))
        }
        "ask_user"
        | "fetch_copilot_cli_documentation"
        | "glob"
        | "list_agents"
        | "list_bash"
        | "read_agent"
        | "read_bash"
        | "report_intent"
        | "session_store_sql"
        | "skill"
        | "sql"
        | "write_agent"
        | "stop_bash"
        | "task"
        | "task_complete"
        | "update_todo"
        | "web_fetch"
        | "web_search"
        | "Agent"
        | "AskUserQuestion"
        | "Glob"
        | "Task"
        | "TodoWrite"
        | "WebFetch"
        | "WebSearch" => Ok(Action::Inert),
        _ => Ok(UNKNOWN),
    }
}

/// Where the closing `<… exit code N>` of a command's output starts, and the code.
fn exit_code(output: &str) -> Option<(usize, i64)> {
    let (before, code) = output.trim_end().strip_suffix('>')?.rsplit_once("exit code ")?;
    Some((before.rfind('<')?, code.parse().ok()?))
}
