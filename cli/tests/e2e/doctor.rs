use serde_json::Value;

use crate::init::HOSTS;
use crate::support::{BINARY, Project, Run};

fn wired(host: &str) -> Project {
    let project = Project::new();
    project.policy(&["init", "--host", host]).ok();
    project
}

fn health(project: &Project, host: &str) -> Value {
    let report = project.policy(&["doctor", "--format", "json"]).ok().json();
    report["hosts"].as_array().unwrap().iter().find(|it| it["host"] == host).unwrap().clone()
}

#[test]
fn wired_is_told_apart_from_seen_running() {
    for (host, ..) in HOSTS {
        let project = wired(host);
        project.policy(&["doctor"]).ok().says("no host has called yet");
        let health = health(&project, host);
        assert!(health["probe_refused"] == true && health["last_call"].is_null(), "{health}");
        assert!(!project.exists(".policy/doctor-probe.toml"));
    }
    let project = wired("claude-code");
    project.before_shell("ls");
    project.policy(&["doctor"]).ok().says("Protection is on").says("recommended/");
}

#[test]
fn each_way_of_being_off_is_named_with_a_fix() {
    Project::new().policy(&["doctor"]).exits(1).says("policy init");
    for (host, sabotage, problem) in [
        (
            "claude-code",
            r#"echo '{"disableAllHooks": true}' > .claude/settings.local.json"#,
            "disableAllHooks",
        ),
        ("claude-code", "echo , >> .claude/settings.json", "does not parse"),
        ("claude-code", "echo [ >> .git/config", "Git cannot be asked"),
        ("claude-code", "echo // note >> .claude/settings.json", "a comment"),
        ("claude-code", r#"perl -pi -e 's/"Stop"/"Stopp"/' .claude/settings.json"#, "every Stop"),
        (
            "claude-code",
            "perl -pi -e 's/--host claude-code/$& >out/' .claude/settings.json",
            "said nothing",
        ),
        ("claude-code", "perl -pi -e 's/--host/--hots/' .claude/settings.json", "--hots"),
        ("claude-code", "mkdir .cursor", "--host cursor"),
        ("claude-code", "echo nonsense >> .policy/policy.toml", "policy lint"),
        (
            "codex",
            "mkdir ~/.codex; echo features.hooks = false > ~/.codex/config.toml",
            "features.hooks",
        ),
        (
            "gemini",
            r#"mkdir ~/.gemini; echo '{"hooksConfig": {"enabled": false}}' > ~/.gemini/settings.json"#,
            "hooksConfig.enabled",
        ),
    ] {
        let project = wired(host);
        project.sh(sabotage).ok();
        project.policy(&["doctor"]).exits(1).says(problem).says("fix");
    }
    let project = wired("codex");
    let mut without_binary = project.command(BINARY);
    Run::of(without_binary.env("PATH", "/nowhere").arg("doctor"), b"").exits(1).says("not on PATH");
}

#[test]
fn a_switch_that_is_overridden_or_does_not_apply_is_no_problem() {
    let project = wired("claude-code");
    project.write("~/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    project.write(".claude/settings.local.json", r#"{"disableAllHooks": false}"#);
    project.write("~/.copilot/settings.json", r#"{"disableAllHooks": true}"#);
    assert_eq!(health(&project, "copilot")["probe_refused"], true);
}

#[test]
fn breaches_and_waivers_are_listed() {
    let project = Project::with_policy(
        "[[rule]]\nid = 'board'\nkind = 'protected-path'\npaths = ['TASKS.md', 'b']",
    );
    project.write("TASKS.md", "one\n").commit();
    project.policy(&["init", "--host", "claude-code"]).ok();
    project.tool_writes("TASKS.md", "two\n").is("block");
    project
        .policy(&["waive", "board", "--path", "b", "--for", "5m", "--reason", "moving day"])
        .ok();
    project.policy(&["doctor"]).says("TASKS.md").says("policy restore").says("moving day");
}
