use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::Project;

const RULES: &str = r#"
[[rule]]
id = "board"
kind = "protected-path"
paths = ["TASKS.md"]

[[rule]]
id = "generated"
kind = "protected-path"
paths = ["generated/**"]
"#;

fn recordings() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts")
}

fn project(rules: &str) -> Project {
    let project = Project::with_policy(rules);
    project.write("TASKS.md", "one\n").write("notes.txt", "alpha\n").commit();
    project
}

/// Puts the recordings where the hosts keep them, as if they had been held in `dir`.
fn hold_in(project: &Project, dir: &Path) {
    for entry in WalkDir::new(recordings()).min_depth(2) {
        let path = entry.unwrap().into_path();
        if let Ok(text) = fs::read_to_string(&path) {
            let name = format!("~/.{}", path.strip_prefix(recordings()).unwrap().display());
            project.write(&name, text.replace("/home/dev/repo", dir.to_str().unwrap()));
        }
    }
}

fn calls_by_rule(report: &Value) -> Value {
    let rules = report["rules"].as_array().unwrap().iter();
    rules.map(|it| (it["rule"].as_str().unwrap().to_owned(), it["calls"].clone())).collect()
}

#[test]
fn each_hosts_transcripts_are_judged_even_from_another_machine() {
    for (host, board, generated) in
        [("claude", 2, 1), ("codex", 3, 2), ("gemini", 2, 1), ("copilot", 2, 1)]
    {
        let folder = recordings().join(host);
        let run = project(RULES).policy(&["replay", folder.to_str().unwrap(), "--format", "json"]);
        let expected = json!({"board": board, "generated": generated});
        assert_eq!(calls_by_rule(&run.exits(1).json()), expected, "{host}");
    }
}

#[test]
fn by_default_it_reads_this_repositorys_conversations_and_changes_nothing() {
    let project = project(RULES);
    hold_in(&project, &project.root.with_file_name("other"));
    project.policy(&["replay"]).ok().says("no tool calls");
    hold_in(&project, &project.root);
    let files = || project.sh("find .. -type f | sort | xargs cksum").stdout;
    let before = files();
    project
        .policy(&["replay"])
        .exits(1)
        .says("board: 9 calls")
        .says("$ rm TASKS.md")
        .says("today's files");
    assert_eq!(files(), before);
}

#[test]
fn a_proposed_policy_is_tried_in_place_of_the_current_one() {
    let project = project("");
    hold_in(&project, &project.root);
    project.policy(&["replay"]).ok().says("0 of ");
    project.write("~/new.toml", format!("version = 1\n{RULES}"));
    project.sh("policy replay --policy ~/new.toml").exits(1).says("generated: 5 calls");
    project
        .write("~/new.toml", "version = 1\nrules = 2")
        .sh("policy replay --policy ~/new.toml")
        .exits(2);
}

#[test]
fn damaged_lines_are_counted_and_other_files_are_refused() {
    let project = project(RULES);
    let call = json!({"type": "tool_use", "name": "Bash", "input": {"command": "rm TASKS.md # \u{1b}[2J"}});
    let line = json!({"type": "assistant", "cwd": project.root, "message": {"content": [call]}});
    project.write("cut.jsonl", format!("\u{feff}{line}\r\n\n{{\"type\": \"assis"));
    let run = project
        .policy(&["replay", "cut.jsonl"])
        .exits(1)
        .says("Skipped 1 line")
        .says("cut.jsonl:1");
    assert!(!run.stdout.contains('\u{1b}'));
    project.policy(&["replay", "TASKS.md"]).exits(2).says("not a transcript");
    project.policy(&["replay", "absent.jsonl"]).exits(2).says("absent.jsonl");
}
