//! Claude Code.

use policy_engine::{Action, Channels, Outcome};
use serde_json::{Value, json};

use super::input::{Missing, Reading, UNKNOWN};
use super::reply::{specific, telling};
use super::setup::TIMEOUT_SECONDS;
use super::{
    Answer, Entry, Fields, Host, Json, Layout, Line, Place, Setup, Stage, Switch, transcript,
};

pub struct ClaudeCode;

const PATH: &[&str] = &["file_path", "path"];

static SETUP: Setup = Setup {
    program: "claude",
    signs: &[".claude", "CLAUDE.md"],
    user_dir: ".claude",
    user_dir_variable: Some(("CLAUDE_CONFIG_DIR", "")),
    project_file: ".claude/settings.json",
    user_file: "settings.json",
    files: &[
        Place::Machine("/etc/claude-code/managed-settings.json"),
        Place::Machine("/Library/Application Support/ClaudeCode/managed-settings.json"),
        Place::Project(".claude/settings.local.json"),
        Place::Project(".claude/settings.json"),
        Place::User("settings.json"),
    ],
    switches: &[
        Switch { key: "/disableAllHooks", disables: |value| value == true },
        Switch { key: "/env/CLAUDE_CODE_SIMPLE", disables: is_set },
        Switch { key: "/env/CLAUDE_CODE_SAFE_MODE", disables: is_set },
    ],
    user_switch_stops_project: true,
    reads_comments: false,
    reads_byte_order_mark: true,
    reads_http_entries: true,
    layout: Layout::Grouped,
    entry: |Entry { stage, command, .. }| match stage {
        Stage::Before => json!({
            "type": "command", "command": command, "timeout": TIMEOUT_SECONDS, "onFailure": "block"
        }),
        // A timeout here would lengthen the time that Claude Code allows itself to exit.
        Stage::End => json!({"type": "command", "command": command}),
        _ => json!({"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}),
    },
    fails_closed: true,
    names_events: true,
    shell_tool: "Bash",
    next_step: "Start it at the top of the repository, where it loads the project's hooks.",
    gaps: &[
        "Started in a subdirectory, it loads no project hooks; `policy init --user` covers that.",
        "`claude --bare` runs no hooks.",
    ],
    transcripts: Some("projects"),
};

impl Host for ClaudeCode {
    fn name(&self) -> &'static str {
        "claude-code"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn channels(&self) -> Channels {
        Channels { ask: true, note_before: true, names_agents: true }
    }

    fn recognises(&self, payload: &Fields) -> bool {
        payload.has("prompt_id") && payload.has("permission_mode")
    }

    fn events(&self) -> &'static [(&'static str, Stage)] {
        &[
            ("SessionStart", Stage::Start),
            ("SubagentStart", Stage::Start),
            ("UserPromptSubmit", Stage::Prompt),
            ("PreToolUse", Stage::Before),
            ("PostToolUse", Stage::After),
            ("PostToolUseFailure", Stage::Failed),
            ("Stop", Stage::Stop),
            ("SubagentStop", Stage::Stop),
            ("ConfigChange", Stage::Settings),
            ("SessionEnd", Stage::End),
        ]
    }

    fn action(&self, tool: &str, input: Json) -> Reading {
        let input = input.fields();
        let background = input.get("run_in_background").is_true();
        match tool {
            "Bash" => input.shell(background),
            // A monitor watches either a command or a socket.
            "Monitor" if input.has("command") => input.shell(true),
            "PowerShell" => Ok(Action::Unknown { background }),
            "Write" => input.write(PATH, &["content", "file_text"]),
            "Edit" => input.edit(PATH, input.get("replace_all").is_true()),
            "MultiEdit" => multi_edit(&input),
            "NotebookEdit" => Ok(Action::Rewrite { path: input.needed_path(&["notebook_path"])? }),
            "Read" => Ok(input.read(PATH)),
            "NotebookRead" => Ok(input.read(&["notebook_path"])),
            "Grep" => Ok(input.search(&["path"], &["glob"], input.get("-i").is_true())),
            "Agent"
            | "AskUserQuestion"
            | "BashOutput"
            | "CronCreate"
            | "CronDelete"
            | "CronList"
            | "EnterPlanMode"
            | "ExitPlanMode"
            | "Glob"
            | "KillShell"
            | "LS"
            | "LSP"
            | "ListAgents"
            | "ReportFindings"
            | "ScheduleWakeup"
            | "ListMcpResourcesTool"
            | "SendMessage"
            | "Task"
            | "TaskCreate"
            | "TaskGet"
            | "TaskList"
            | "TaskOutput"
            | "TaskStop"
            | "TaskUpdate"
            | "TodoWrite"
            | "ToolSearch"
            | "WebFetch"
            | "WebSearch" => Ok(Action::Inert),
            _ => Ok(UNKNOWN),
        }
    }

    fn outcome(&self, action: &Action, payload: &Fields) -> Outcome {
        let response = payload.get("tool_response");
        let output = match action {
            Action::Shell { .. } => {
                let streams = response.fields();
                let texts = ["stdout", "stderr"].into_iter().filter_map(|s| streams.get(s).text());
                texts.reduce(|out, err| out + "\n" + &err).unwrap_or_default()
            }
            _ => String::new(),
        };
        // A failure has an event of its own.
        Outcome { failed: Some(false), output }
    }

    fn reply(&self, event: &str, stage: Stage, answer: &Answer) -> Option<String> {
        match (stage, answer.verdict.stops()) {
            (Stage::Before, true) => {
                telling(specific(event, answer.permission()), answer.warnings.as_ref())
            }
            (Stage::After | Stage::Failed | Stage::Stop, true) => {
                telling(answer.block(), answer.warnings.as_ref())
            }
            (Stage::Settings, true) => telling(answer.block(), answer.alarms.as_ref()),
            // A note for the model would continue the turn.
            (Stage::Stop, false) => telling(json!({}), Some(&answer.text)),
            (Stage::Settings | Stage::End | Stage::Other, _) => {
                telling(json!({}), answer.alarms.as_ref())
            }
            _ => telling(specific(event, answer.context()), answer.alarms.as_ref()),
        }
    }

    fn setup(&self) -> &'static Setup {
        &SETUP
    }

    fn recall(&self, kind: &str, line: &Fields) -> Option<Line> {
        (kind == "assistant").then(|| {
            let blocks = line.get("message").fields().get("content").items().map(Json::fields);
            let uses = blocks.filter(|block| block.get("type").to() == Some("tool_use"));
            let calls =
                uses.map(|u| transcript::call(self, u.get("id"), u.get("name"), u.get("input")));
            let agent_type = line.get("attributionAgent").text();
            Line { cwd: line.get("cwd").path(), agent_type, calls: calls.collect() }
        })
    }
}

fn multi_edit(input: &Fields) -> Reading {
    let edits = input.get("edits").items().map(Json::fields);
    let replacements = edits.map(|edit| edit.replacement(edit.get("replace_all").is_true()));
    let replacements = replacements.collect::<Result<Vec<_>, _>>()?;
    if replacements.is_empty() {
        return Err(Missing("edits"));
    }
    Ok(Action::Edit { path: input.needed_path(PATH)?, replacements })
}

fn is_set(variable: &Value) -> bool {
    !matches!(variable.as_str(), Some("" | "0" | "false"))
}
