use serde_json::{Value, json};

use crate::support::{BINARY, Project, Run};

const SETTINGS: &str = ".claude/settings.json";
/// Each host, the file that wires it, and its entry for the event before a call.
pub const HOSTS: [(&str, &str, &str); 5] = [
    ("claude-code", SETTINGS, "/hooks/PreToolUse/0/hooks/0/command"),
    ("codex", ".codex/hooks.json", "/hooks/PreToolUse/0/hooks/0/command"),
    ("gemini", ".gemini/settings.json", "/hooks/BeforeTool/0/hooks/0/command"),
    ("copilot", ".github/hooks/policy.json", "/hooks/preToolUse/0/bash"),
    ("cursor", ".cursor/hooks.json", "/hooks/preToolUse/0/command"),
];

fn init(project: &Project, flags: &str) -> Run {
    project.sh(&format!("policy init --host claude-code {flags}"))
}

/// Runs the command at `pointer` in `file` with only `bin` on the path.
fn run_wired(project: &Project, file: &str, pointer: &str) -> Run {
    let settings: Value = project.read(file).parse().unwrap();
    let command = settings.pointer(pointer).unwrap().as_str().unwrap();
    Run::of(
        project.command("/bin/sh").env("PATH", project.path("bin")).args(["-c", command]),
        b"{}",
    )
}

#[test]
fn the_starter_is_valid_with_its_examples_and_a_second_run_changes_nothing() {
    let project = Project::new();
    init(&project, "--git-hook").ok().says("created");
    let schema: Value = project.read(".policy/schema.json").parse().unwrap();
    assert!(schema["properties"]["rule"].is_object());
    project.policy(&["lint", "--strict"]).ok();
    project.commit();
    assert!(!init(&project, "--git-hook").ok().stdout.contains("ated "));
    assert_eq!(project.sh("git status --porcelain").stdout, "");
    project
        .sh(r"sed -i.bak -E 's/^# (\[\[|[a-z]+ = )/\1/' .policy/policy.toml; rm .policy/*.bak")
        .ok();
    project.policy(&["lint"]).ok();
    project.before_shell("echo x > src/generated/api.ts").is("block");
}

#[test]
fn removing_gives_back_the_same_bytes() {
    let theirs = "{\n\t\"model\": \"é\",\n\t\"hooks\": {\n\t\t\"PreToolUse\": [\n\t\t\t{ \"matcher\": \"Bash\", \"hooks\": [{ \"command\": \"lint\" }] }\n\t\t]\n\t},\n\t\"n\": 1.50\n}\n";
    for original in [
        theirs.into(),
        format!("\u{feff}{}", theirs.replace('\n', "\r\n")),
        format!("// mine\n{theirs}"),
    ] {
        let project = Project::new();
        project.write(SETTINGS, &original);
        init(&project, "").ok();
        let wired = project.read(SETTINGS);
        assert!(wired.contains("policy hook") && !wired.contains("\n  "), "{wired}");
        assert_eq!(
            original.contains('\r'),
            wired.matches('\n').count() == wired.matches("\r\n").count()
        );
        project.policy(&["init", "--remove"]).ok();
        assert_eq!(project.read(SETTINGS), original);
    }
}

#[test]
fn a_file_that_cannot_be_merged_stops_everything_and_one_the_host_ignores_is_named() {
    for (bad, cause) in [("{\"a\": ", "line 1"), ("[]", "object"), ("{\"hooks\": []}", "`hooks`")] {
        let project = Project::new();
        project.write(SETTINGS, bad);
        init(&project, "").exits(2).says(SETTINGS).says(cause);
        assert!(project.read(SETTINGS) == bad && !project.exists(".policy"));
    }
    init(Project::new().write(SETTINGS, "{ // mine\n}"), "").ok().says("while it has a comment");
}

#[test]
fn a_linked_file_stays_a_link_and_keeps_its_mode() {
    let project = Project::new();
    project.write("~/dotfiles/claude.json", "{}");
    project.sh("chmod 640 ~/dotfiles/claude.json; mkdir ~/.claude; ln -s ../dotfiles/claude.json ~/.claude/settings.json").ok();
    init(&project, "--user").ok();
    assert!(project.read("~/dotfiles/claude.json").contains("policy hook"));
    assert!(!project.exists(".policy") && !project.exists(".claude"));
    project.sh("ls -l ~/dotfiles").says("-rw-r-----");
}

#[test]
fn hosts_and_packs_are_found_by_their_signs() {
    let project = Project::new();
    project.write("GEMINI.md", "").write("~/.codex/config.toml", "").write(".warden/keep", "");
    project.policy(&["init"]).ok().says("/hooks");
    assert!(project.exists(".gemini/settings.json") && project.exists(".codex/hooks.json"));
    assert!(project.read(".policy/policy.toml").contains(r#"["recommended@1", "warden@1"]"#));
    init(&project, "--pack devrites --pack recommended").ok();
    assert!(project.exists(".policy/devrites.toml") && !project.exists(".policy/recommended.toml"));
    project.policy(&["lint"]).ok();
    init(&project, "--pack nope").exits(2).says("recommended@1");
}

#[test]
fn a_missing_binary_locks_nobody_out_unless_it_is_required() {
    for (host, file, before) in HOSTS {
        let project = Project::new();
        project.policy(&["init", "--host", host]).ok();
        assert_eq!(run_wired(&project, file, before).ok().stdout, "");
        let start =
            before.replace("PreToolUse", "SessionStart").replace("BeforeTool", "SessionStart");
        run_wired(&project, file, &start.replace("preToolUse", "sessionStart"))
            .reply()
            .says("Install");
        project.policy(&["init", "--host", host, "--require"]).ok();
        project.policy(&["init", "--host", host]).ok();
        run_wired(&project, file, before).exits(2).says("Install");
        project.policy(&["init", "--remove"]).ok();
        assert!(!project.exists(file) && project.exists(".policy/policy.toml"));
    }
}

#[test]
fn a_hook_that_is_killed_refuses_the_call() {
    let project = Project::new();
    project.write("bin/policy", "#!/bin/sh\nkill -9 $$\n").sh("chmod +x bin/policy").ok();
    for (host, file, before) in [HOSTS[1], HOSTS[2], HOSTS[4]] {
        project.policy(&["init", "--host", host]).ok();
        run_wired(&project, file, before).exits(2).says("did not finish");
    }
    init(&project, "").ok();
    assert!(project.read(SETTINGS).contains(r#""onFailure": "block""#));
}

#[test]
fn a_binary_that_is_not_on_the_path_is_still_found() {
    let project = Project::new();
    let mut command = project.command(BINARY);
    Run::of(command.env("PATH", "/nowhere").arg("init"), b"").ok().says("Install it on PATH");
    let payload = "/hooks/SessionStart/0/hooks/0/command";
    assert!(!run_wired(&project, SETTINGS, payload).ok().stdout.contains("not installed"));
}

#[test]
fn denied_permissions_are_offered_and_become_rules() {
    let project = Project::new();
    let deny = ["Bash(npm publish:*)", "Read(./private/**)", "Edit(vendor/**)", "WebFetch"];
    project
        .write(SETTINGS, json!({"permissions": {"deny": deny}}).to_string())
        .write("private/a", "");
    init(&project, "").ok().says("--import-permissions");
    project.before_shell("npm publish").is("pass");
    init(&project, "--import-permissions").ok().says("WebFetch");
    project.policy(&["lint"]).ok();
    for command in ["env A=1 npm publish", "cd private && head a", "echo x | tee vendor/x"] {
        project.before_shell(command).is("block").says("denied-");
    }
}

#[test]
fn the_git_hook_runs_beside_any_other_and_can_be_taken_out() {
    let rules = "[[rule]]\nid = 'log'\nkind = 'append-only'\npaths = ['a.log']\n";
    for (dir, theirs) in [
        (".git/hooks", "#!/bin/sh\ntouch ran\nexit 0\n"),
        (".git/hooks", "#!/usr/bin/env perl\nopen(F, '>ran');\n"),
        ("my hooks", "#!/bin/bash\nexec touch ran\n"),
    ] {
        let (project, hook) = (Project::with_policy(rules), format!("{dir}/pre-commit"));
        project.write("a.log", "one\n").write(&hook, theirs).commit();
        project.sh(&format!("chmod +x '{hook}'; git config core.hooksPath '{dir}'")).ok();
        init(&project, "--git-hook").ok();
        init(&project, "--git-hook").ok();
        project.sh("echo two > a.log; git commit -m rewrite a.log").exits(1).says("a.log");
        project.sh("git checkout a.log; echo two >> a.log; git commit -m append a.log").ok();
        assert!(project.exists("ran"));
        project.policy(&["init", "--remove", "--git-hook"]).ok();
        assert!(project.read(&hook) == theirs && project.exists(SETTINGS));
    }
}

#[test]
fn the_claude_code_plugin_has_the_hooks_that_init_writes() {
    let project = Project::new();
    init(&project, "").ok();
    let hooks = include_str!("../../../packaging/claude-plugin/hooks/hooks.json");
    assert_eq!(hooks, project.read(SETTINGS), "copy a fresh {SETTINGS} over the plugin's hooks");
    let manifest = include_str!("../../../packaging/claude-plugin/.claude-plugin/plugin.json");
    assert_eq!(manifest.parse::<Value>().unwrap()["version"], env!("CARGO_PKG_VERSION"));
}
