//! Policies, repositories and events to measure on.

use serde_json::{Value, json};

use crate::support::Project;

/// Rules of mixed kinds, with half of the globs starting with `**/`, each with a test if `tested`.
pub fn rules(count: usize, tested: bool) -> String {
    let rule = |n: usize| {
        let (keys, test) = match n % 8 {
            0 => (
                format!(
                    "kind = 'protected-path'\npaths = ['**/generated-{n}/**', 'vendor/lib{n}/*.rs']"
                ),
                format!("run = 'rm vendor/lib{n}/a.rs'"),
            ),
            1 => (
                format!("kind = 'protected-path'\npaths = ['**/*.lock{n}']"),
                format!("write = 'a/b.lock{n}'"),
            ),
            2 => (
                format!(
                    "kind = 'append-only'\npaths = ['audit/{n}/*.log', '**/journal_{n}_*.txt']"
                ),
                format!("run = ': > audit/{n}/a.log'"),
            ),
            3 => (
                format!("kind = 'command'\ncommands = ['deploy{n} --force']"),
                format!("run = 'deploy{n} --force'"),
            ),
            4 => (
                format!(
                    "kind = 'triage'\npattern = '^error\\[E{n}\\]: \\w+ is not set$'\nlabel = 'OPS'"
                ),
                format!("output = 'error[E{n}]: PORT is not set'"),
            ),
            5 => (
                format!(
                    "kind = 'marker-freshness'\ncommands = ['release{n}']\nmarker = '.markers/m{n}'\nmax_age = '30m'"
                ),
                format!("run = 'release{n}'"),
            ),
            6 => (
                format!(
                    "kind = 'document'\npaths = ['docs/part{n}/*.md']\nrequire = 'new.lines.size() < {n}'\nheadings = ['# Title']"
                ),
                format!("write = 'docs/part{n}/a.md'"),
            ),
            _ => (
                format!(
                    "kind = 'protected-path'\npaths = ['**/secret{n}.*']\noperations = ['read']"
                ),
                format!("read = 'secret{n}.txt'"),
            ),
        };
        let expect = if n % 8 == 4 { "remind" } else { "block" };
        let test = if tested {
            format!("tests = [{{ {test}, expect = '{expect}' }}]\n")
        } else {
            String::new()
        };
        format!(
            "[[rule]]\nid = 'rule-{n}'\n{keys}\nmessage = 'Rule {n} keeps this part of the repository whole.'\n{test}"
        )
    };
    (0..count).map(rule).collect()
}

/// A small committed project with this policy, wired for Claude Code.
pub fn project(policy: &str) -> Project {
    let project = Project::with_policy(policy);
    project
        .write(".gitignore", "target/\n.markers/\n")
        .write("README.md", "# Demo\n")
        .write("src/main.rs", "fn main() {}\n");
    project.sh("git config gc.auto 0").ok();
    project.policy(&["init", "--host", "claude-code"]).ok();
    project.commit();
    project
}

/// Adds files below `dir`, a hundred to a directory.
pub fn fill(project: &Project, dir: &str, count: usize, content: &str) {
    (0..count).for_each(|n| {
        _ = project.write(&format!("{dir}/d{}/f{n}.txt", n / 100), format!("file {n}\n{content}"));
    });
}

pub fn event(project: &Project, name: &str, fields: Value) -> Value {
    let mut payload = json!({
        "session_id": "0cfe359b-dbaf-47d2-81ee-9b144c3aa324", "cwd": project.root, "hook_event_name": name,
        "transcript_path": project.home.join("transcript.jsonl"), "permission_mode": "acceptEdits",
        "prompt_id": "7cbc0a38-ca5c-4bc7-8a89-6a98ff360fce",
    });
    payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    payload
}

/// The events before and after one call.
pub fn call(project: &Project, tool: &str, input: Value) -> [Value; 2] {
    let before = json!({"tool_name": tool, "tool_input": input, "tool_use_id": format!("call_{}", fastrand::u32(..))});
    let mut after = before.clone();
    after["tool_response"] = json!({"stdout": "done\n", "stderr": ""});
    [event(project, "PreToolUse", before), event(project, "PostToolUse", after)]
}

pub fn shell(project: &Project, command: &str) -> [Value; 2] {
    call(project, "Bash", json!({"command": command}))
}

pub fn edit(project: &Project, path: &str, old: &str, new: &str) -> [Value; 2] {
    call(
        project,
        "Edit",
        json!({"file_path": project.path(path), "old_string": old, "new_string": new}),
    )
}

/// A build log of about this many megabytes, with one line that [`rules`] labels at its end.
pub fn log(megabytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut log = String::new();
    while log.len() < megabytes << 20 {
        let (n, took) = (random.u32(..100_000), random.u32(..900));
        log += &match n % 4 {
            0 => format!("   Compiling crate-{n} v0.{took}.0 (/home/dev/project/crates/c{n})\n"),
            1 => format!("test parser::cases::case_{n} ... ok ({took} ms)\n"),
            2 => format!("warning: unused variable `value_{n}` at src/module_{took}.rs:{took}:5\n"),
            _ => format!(
                "2027-01-02T09:00:00Z INFO request {n} handled with 0 errors in {took} ms\n"
            ),
        };
    }
    log + "error[E796]: PORT is not set\n"
}
