//! Recorded payloads, read into events.

use std::fs;
use std::path::{Path, PathBuf};

use policy_cli::hosts::{self, Request, Stage};
use policy_engine::{Action, Moment, Outcome, Replacement};
use serde_json::{Value, json};

/// Each folder of recordings, the host that its wiring names, and the host that really called.
const FOLDERS: [(&str, &str, &str); 5] = [
    ("claude", "claude-code", "claude-code"),
    ("codex", "codex", "codex"),
    ("gemini", "gemini", "gemini"),
    ("copilot", "copilot", "copilot"),
    ("copilot-claude-settings", "claude-code", "copilot"),
];

pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/payloads")
}

fn recorded(name: &str) -> Request {
    let (folder_name, file) = name.split_once('/').unwrap();
    let wired = FOLDERS.iter().find(|it| it.0 == folder_name).unwrap().1;
    let event = file.split('.').next().filter(|_| wired == "copilot");
    let payload = fs::read(folder().join(format!("{name}.json"))).unwrap();
    Request::parse(hosts::named(wired).unwrap(), event, &payload)
}

fn action(request: Request) -> Action {
    assert_eq!(request.problem, None);
    let Moment::Before(call) = request.event.moment else { panic!("not a call") };
    call.action
}

fn documented(host: &str, tool: &str, input: Value) -> Action {
    let payload = json!({"cwd": "/repo", "tool_name": tool, "tool_input": input}).to_string();
    action(Request::parse(hosts::named(host).unwrap(), None, payload.as_bytes()))
}

#[test]
fn every_recording_is_read_and_credited_to_its_sender() {
    for (name, _, sender) in FOLDERS {
        for entry in fs::read_dir(folder().join(name)).unwrap() {
            let file = entry.unwrap().path();
            let name = format!("{name}/{}", file.file_stem().unwrap().display());
            let Request { event, problem, stage, .. } = recorded(&name);
            assert_eq!((&*event.host, problem), (sender, None), "{name}");
            assert!(event.cwd.starts_with("/home/dev/repo") && !event.session.is_empty(), "{name}");
            assert_eq!(
                name.contains("after-hold"),
                matches!(event.moment, Moment::Stop { held: true, .. })
            );
            let ignored = ["PostToolBatch", "CwdChanged"];
            assert_eq!(stage == Stage::Other, ignored.iter().any(|it| name.contains(it)), "{name}");
        }
    }
}

#[test]
fn the_same_call_is_the_same_action_on_every_host() {
    let notes = PathBuf::from("/home/dev/repo/notes.txt");
    let replacements = vec![Replacement { old: "alpha".into(), new: "omega".into(), all: false }];
    let expected = [
        ("shell", Action::shell("echo hello")),
        (
            "shell-background",
            Action::Shell { command: "sleep 1; echo late".into(), background: true },
        ),
        (
            "write",
            Action::Write { path: "/home/dev/repo/hello.txt".into(), content: "hello\n".into() },
        ),
        ("edit", Action::Edit { path: notes.clone(), replacements }),
        ("read", Action::Read { paths: vec![notes] }),
        ("mcp", Action::Unknown { background: false }),
        ("subagent", Action::Inert),
    ];
    for host in [
        "claude/PreToolUse",
        "gemini/BeforeTool",
        "copilot/preToolUse",
        "copilot-claude-settings/PreToolUse",
    ] {
        for (case, expected) in &expected {
            assert_eq!(&action(recorded(&format!("{host}.{case}"))), expected, "{host}.{case}");
        }
    }
    for host in ["codex/PreToolUse", "copilot/preToolUse", "copilot-claude-settings/PreToolUse"] {
        let patch = action(recorded(&format!("{host}.apply-patch-multi")));
        assert!(matches!(patch, Action::Patch { text } if text.starts_with("*** Begin Patch\n")));
    }
}

#[test]
fn a_command_runs_in_the_directory_that_it_asks_for() {
    for name in ["gemini/BeforeTool.shell-workdir", "codex/PreToolUse.shell-workdir"] {
        assert_eq!(recorded(name).event.cwd, Path::new("/home/dev/repo/sub"));
    }
}

#[test]
fn a_failure_is_found_wherever_the_host_puts_it() {
    for (name, failed, output) in [
        ("claude/PostToolUse.shell", Some(false), "hello\n"),
        ("claude/PostToolUseFailure.shell-failed", Some(true), "Exit code 3\noops"),
        ("codex/PostToolUse.shell-failed", None, "oops\n"),
        ("gemini/AfterTool.shell", Some(false), "hello"),
        ("gemini/AfterTool.shell-failed", Some(true), "oops"),
        ("copilot/postToolUse.shell", Some(false), "hello\n"),
        ("copilot/postToolUse.shell-failed", Some(true), "oops\n"),
        ("copilot-claude-settings/PostToolUse.shell-failed", Some(true), "oops\n"),
        ("copilot/postToolUseFailure.edit-failed", Some(true), "No match found"),
    ] {
        let Moment::After(_, outcome) = recorded(name).event.moment else { panic!("{name}") };
        assert_eq!(outcome, Outcome { failed, output: output.into() }, "{name}");
    }
}

#[test]
fn documented_tools_are_understood() {
    let edits = json!([{"old_string": "a", "new_string": "b", "replace_all": true}]);
    let replacements = vec![Replacement { old: "a".into(), new: "b".into(), all: true }];
    let search = |pattern: &str, glob: &str| Action::Search {
        path: ".".into(),
        pattern: pattern.into(),
        glob: Some(glob.into()),
    };
    for (host, tool, input, expected) in [
        (
            "claude-code",
            "MultiEdit",
            json!({"file_path": "f", "edits": edits}),
            Action::Edit { path: "f".into(), replacements },
        ),
        (
            "claude-code",
            "Grep",
            json!({"pattern": "x", "glob": "*.md", "-i": true}),
            search("(?i)x", "*.md"),
        ),
        ("claude-code", "Glob", json!({"pattern": "*"}), Action::Inert),
        (
            "claude-code",
            "PowerShell",
            json!({"command": "rm f"}),
            Action::Unknown { background: false },
        ),
        (
            "codex",
            "shell",
            json!({"command": ["bash", "-lc", "rm f"]}),
            Action::shell("bash -lc 'rm f'"),
        ),
        ("codex", "write_stdin", json!({"chars": "rm f\n"}), Action::Unknown { background: false }),
        (
            "gemini",
            "read_many_files",
            json!({"include": ["f"]}),
            Action::Read { paths: vec!["f".into()] },
        ),
        ("gemini", "read_many_files", json!({"include": ["f", "*.md"]}), search("", "{f,*.md}")),
        ("copilot", "bash", json!(r#"{"command": "ls"}"#), Action::shell("ls")),
        ("cursor", "Delete", json!({"path": "f"}), Action::Delete { path: "f".into() }),
        ("cursor", "Write", json!({"file_path": "f"}), Action::Rewrite { path: "f".into() }),
    ] {
        assert_eq!(documented(host, tool, input), expected, "{host} {tool}");
    }
}
