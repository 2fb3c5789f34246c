//! What `policy hook` prints for each host, and what it does when something goes wrong.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Project, Reply};

const RULES: &str = r#"
[[rule]]
id = "board"
kind = "protected-path"
paths = ["TASKS.md"]

[[rule]]
id = "careful"
kind = "command"
commands = ["terraform plan"]
verdict = "remind"

[[rule]]
id = "loud"
kind = "command"
commands = ["terraform apply"]
verdict = "warn"

[[rule]]
id = "unsure"
kind = "command"
commands = ["terraform destroy"]
verdict = "ask"
"#;

/// One wiring of one host: its flag, and the recordings that stand for its events.
struct Dialect {
    host: &'static str,
    before: &'static str,
    after: &'static str,
    stop: &'static str,
}

const fn dialect(host: &'static str, [before, after, stop]: [&'static str; 3]) -> Dialect {
    Dialect { host, before, after, stop }
}

const CLAUDE: Dialect = dialect(
    "claude-code",
    ["claude/PreToolUse.shell", "claude/PostToolUse.shell", "claude/Stop.after-hold"],
);
const CODEX: Dialect =
    dialect("codex", ["codex/PreToolUse.shell", "codex/PostToolUse.shell", "codex/Stop"]);
const GEMINI: Dialect =
    dialect("gemini", ["gemini/BeforeTool.shell", "gemini/AfterTool.shell", "gemini/AfterAgent"]);
const COPILOT: Dialect = dialect(
    "copilot",
    ["copilot/preToolUse.shell", "copilot/postToolUse.shell", "copilot/agentStop"],
);
const COPILOT_AS_CLAUDE: Dialect = dialect(
    "claude-code",
    [
        "copilot-claude-settings/PreToolUse.shell",
        "copilot-claude-settings/PostToolUse.shell",
        "copilot-claude-settings/Stop",
    ],
);

impl Dialect {
    /// Sends a recording, moved to `project` and with another command.
    fn send(&self, project: &Project, recording: &str, command: &str) -> Reply {
        let text = fs::read_to_string(crate::payloads::folder().join(format!("{recording}.json")));
        let mut payload: Value = text.unwrap().replace("echo hello", command).parse().unwrap();
        payload["cwd"] = json!(project.root);
        payload["stop_hook_active"] = json!(false);
        let session = if payload.get("sessionId").is_some() { "sessionId" } else { "session_id" };
        payload[session] = json!("s");
        let event = recording.split(['/', '.']).nth(1).unwrap();
        project
            .policy_with(&["hook", "--host", self.host, "--event", event], payload.to_string())
            .reply()
    }

    fn before(&self, project: &Project, command: &str) -> Reply {
        self.send(project, self.before, command)
    }
}

fn project() -> Project {
    let project = Project::with_policy(RULES);
    project.write("TASKS.md", "one\n").commit();
    project
}

/// The reply's keys, nested ones after a dot.
fn shape(reply: &Reply) -> String {
    let keys = |value: &Value| value.as_object().map(|it| it.keys().cloned().collect::<Vec<_>>());
    let with_nested = |key: String| match keys(&reply.0[&key]) {
        Some(nested) => format!("{key}.{}", nested.join(".")),
        None => key,
    };
    keys(&reply.0).unwrap_or_default().into_iter().map(with_nested).collect::<Vec<_>>().join(" ")
}

const DENIAL: &str = "hookSpecificOutput.hookEventName.permissionDecision.permissionDecisionReason";
const NOTE: &str = "hookSpecificOutput.hookEventName.additionalContext";

#[test]
fn a_refusal_has_exactly_the_hosts_fields_and_a_pass_is_silent() {
    for (dialect, expected) in [
        (CLAUDE, DENIAL),
        (CODEX, DENIAL),
        (GEMINI, "decision reason systemMessage"),
        (COPILOT, "permissionDecision permissionDecisionReason"),
        (COPILOT_AS_CLAUDE, &format!("permissionDecision permissionDecisionReason {DENIAL}")),
    ] {
        let project = project();
        let refusal = dialect.before(&project, "rm TASKS.md").is("block").says("TASKS.md");
        assert_eq!(shape(&refusal), expected);
        assert_eq!(dialect.before(&project, "cat TASKS.md").0, Value::Null);
    }
}

#[test]
fn milder_verdicts_take_the_nearest_channel() {
    let project = project();
    assert_eq!(shape(&CLAUDE.before(&project, "terraform plan")), NOTE);
    assert_eq!(shape(&CLAUDE.before(&project, "terraform apply")), format!("{NOTE} systemMessage"));
    for (dialect, verdict) in
        [(CLAUDE, "ask"), (COPILOT, "ask"), (CODEX, "block"), (GEMINI, "block")]
    {
        dialect.before(&project, "terraform destroy").is(verdict).says("unsure");
    }
    let project = self::project();
    GEMINI.before(&project, "terraform plan").is("pass");
    GEMINI.send(&project, GEMINI.after, "terraform plan").is("remind").says("careful");
}

#[test]
fn a_breach_keeps_the_tools_output_and_holds_the_stop() {
    for (dialect, expected) in [
        (CLAUDE, "decision reason"),
        (CODEX, &format!("{NOTE} systemMessage")),
        (GEMINI, &format!("{NOTE} systemMessage")),
        (COPILOT, "additionalContext"),
        (COPILOT_AS_CLAUDE, "additionalContext"),
    ] {
        let project = project();
        dialect.before(&project, "cargo test").is("pass");
        project.write("TASKS.md", "two\n");
        assert_eq!(
            shape(&dialect.send(&project, dialect.after, "cargo test").says("TASKS.md")),
            expected
        );
        assert_eq!(shape(&dialect.send(&project, dialect.stop, "").is("block")), "decision reason");
    }
}

#[test]
fn an_event_that_comes_through_both_wirings_is_judged_once() {
    let project = project();
    let records =
        || project.policy(&["log", "--format", "json"]).stdout.matches("\"board\"").count();
    COPILOT.before(&project, "rm TASKS.md").is("block");
    COPILOT_AS_CLAUDE.before(&project, "rm TASKS.md").is("block");
    assert_eq!(records(), 1);
    // With only one wiring running, each event is a new one.
    COPILOT_AS_CLAUDE.before(&project, "rm TASKS.md").is("block");
    COPILOT_AS_CLAUDE.before(&project, "rm TASKS.md").is("block");
    assert_eq!(records(), 3);
}

#[test]
fn cursor_is_answered_as_itself_whichever_wiring_calls() {
    for host in ["cursor", "claude-code"] {
        let project = project();
        let send = |event: &str, command: &str| {
            let payload = json!({
                "hook_event_name": event, "conversation_id": "c", "cursor_version": "3.0.0",
                "workspace_roots": [project.root], "tool_name": "Shell", "tool_use_id": command,
                "tool_input": {"command": command}, "tool_output": r#"{"exitCode":0}"#, "loop_count": 0,
            });
            project.policy_with(&["hook", "--host", host], payload.to_string()).reply()
        };
        assert_eq!(
            shape(&send("preToolUse", "rm TASKS.md")),
            "permission agent_message user_message"
        );
        assert_eq!(send("preToolUse", "cargo test").0, Value::Null);
        project.write("TASKS.md", "two\n");
        assert_eq!(
            shape(&send("postToolUse", "cargo test").says("TASKS.md")),
            "additional_context"
        );
        assert_eq!(shape(&send("stop", "")), "followup_message");
    }
}

#[test]
fn input_that_cannot_be_read_is_refused_on_every_host() {
    let project = project();
    for host in ["claude-code", "codex", "gemini", "copilot", "cursor"] {
        for input in ["", "{\"tool_name\": ", "[]"] {
            project.policy_with(&["hook", "--host", host], input).reply().is("block").says("JSON");
        }
    }
    project.policy_with(&["hook"], vec![b' '; 65 << 20]).reply().is("block").says("64 MiB");
    project.before("Write", json!({"file": "TASKS.md"})).is("block").says("file_path");
    project.before("Bash", json!({"command": 7})).is("block").says("command");
}

#[test]
fn unfamiliar_input_is_read_leniently() {
    let project = project();
    let payload = json!({
        "hook_event_name": "PreToolUse", "cwd": project.root, "session_id": 7, "new": [{}],
        "permission_mode": "novel", "tool_name": "Bash", "tool_input": {"command": "rm TASKS.md"},
    });
    project.policy_with(&["hook"], format!("\u{feff}{payload}")).reply().is("block").says("board");
    assert_eq!(project.hook("SomethingNew", json!({})).0, Value::Null);
    project.before("SomeNewTool", json!(null)).is("pass");
}

#[test]
fn a_wrong_flag_refuses_writes_and_lets_the_rest_through() {
    let project = project();
    for flags in [["hook", "--hots", "codex"], ["hook", "--host", "kodex"]] {
        let send = |event: &str, tool: &str| {
            let input = json!({"file_path": "notes.md", "content": ""});
            let payload = json!({"hook_event_name": event, "cwd": project.root, "tool_name": tool, "tool_input": input});
            project.policy_with(&flags, payload.to_string()).reply()
        };
        send("PreToolUse", "Write").is("block").says("unknown");
        send("PreToolUse", "Read").is("warn");
        assert_eq!(shape(&send("Stop", "")), "systemMessage");
    }
}
