//! Waivers, self-protection and the audit log.

use serde_json::Value;

use crate::after::{Agent, guarded};
use crate::support::Project;

const WAIVE: &str = "policy waive board --path TASKS.md --for 15m --reason 'fix a typo'";

#[test]
fn a_waiver_is_named_narrow_logged_and_revocable() {
    let project = guarded();
    project
        .before_write("TASKS.md", "x")
        .is("block")
        .says("policy waive board --path TASKS.md --for 15m");
    project.sh(WAIVE).ok();
    project.before_write("TASKS.md", "x").is("pass");
    project.opaquely("echo x > TASKS.md").is("pass");
    project.before_write("decisions/1.md", "x").is("block");
    project.policy(&["waive", "--list"]).ok().says("Dev <dev@example.com>: fix a typo");
    project.policy(&["waive", "--revoke", "board"]).ok();
    project.before_write("TASKS.md", "y").is("block");
    project.policy(&["log"]).ok().says("by Dev <dev@example.com>, reason: fix a typo");
    let records = project.policy(&["log", "--format", "json", "--path", "TASKS.md"]).ok().stdout;
    let events: Vec<_> =
        records.lines().map(|line| line.parse::<Value>().unwrap()["event"].clone()).collect();
    assert_eq!(
        events,
        ["finding", "waiver-granted", "waived", "waived", "waiver-revoked", "finding"]
    );
}

#[test]
fn a_waiver_expires_and_needs_a_real_rule_and_reason() {
    let project = guarded();
    project.sh("policy waive board --for 1ms --reason x").ok();
    project.before_write("TASKS.md", "x").is("block");
    project.sh("policy waive bord --for 1m --reason x").exits(2).says("did you mean `board`?");
    project.sh("policy waive board --for 1m --reason ' '").exits(2);
    project.sh("policy waive board --for 1y --reason x").exits(2);
}

#[test]
fn a_waiver_closes_a_breach_for_good() {
    let project = guarded();
    project.opaquely("echo x > TASKS.md").is("block");
    project.sh(&format!("cd audit && {WAIVE} && policy waive --revoke board")).ok();
    project.stops().is("pass");
}

#[test]
fn an_agent_alone_never_grants_a_waiver() {
    let project = guarded();
    for command in [
        WAIVE.into(),
        format!("env A=1 bash -c \"{WAIVE}\""),
        "echo {} > .git/policy/waivers.json".into(),
    ] {
        assert_eq!(project.before_shell(&command).verdict(), "ask", "{command}");
    }
    project.before_shell("policy waive --list").is("pass");
    project.hook("UserPromptSubmit", serde_json::json!({})).is("pass");
    project
        .opaquely(&format!("{WAIVE} && echo x > TASKS.md"))
        .is("block")
        .says("now revoked")
        .says("(board)");
    project.before_write("TASKS.md", "y").is("block");
}

#[test]
fn the_policy_the_wiring_and_the_state_need_a_persons_yes() {
    let project = guarded();
    project.policy(&["init", "--host", "claude-code", "--git-hook"]).ok();
    for command in [
        "rm -r .policy",
        "echo >> .policy/policy.toml",
        "mkdir -p a/.policy && touch a/.policy/new.toml",
        "mkdir -p ~/.config/policy && touch ~/.config/policy/x.toml",
        "echo '{\"disableAllHooks\": true}' > .claude/settings.local.json",
        "jq 'del(.hooks)' .claude/settings.json > t && mv t .claude/settings.json",
        "rm .git/hooks/pre-commit",
        "rm -rf .git/policy",
    ] {
        assert_eq!(project.before_shell(command).verdict(), "ask", "{command}");
    }
    for command in [
        "cat .policy/*",
        "cp -r . ../copy",
        "jq '.model = \"x\"' .claude/settings.json > t && mv t .claude/settings.json",
    ] {
        assert_eq!(project.before_shell(command).verdict(), "pass", "{command}");
    }
}

#[test]
fn no_waiver_opens_the_state_wherever_it_is_kept() {
    let project = Project::without_git();
    project.write(".policy/policy.toml", "version = 1").write("~/kept/policy/other/baseline", "x");
    let run = |args: &str| project.sh(&format!("XDG_STATE_HOME=~/kept policy {args}"));
    run("waive self-protection --for 1h --reason x").ok();
    run("explain 'echo >> .policy/policy.toml'").ok();
    run("explain 'rm -r ~/kept/policy'").exits(1).says("policy's own state");
    run("explain 'echo x > ~/kept/policy/other/baseline'").exits(1).says("policy's own state");
}

#[test]
fn a_script_that_weakens_the_guard_is_a_breach() {
    for script in [
        "echo 'version = 1' > .policy/policy.toml",
        "echo 'version = 1' > .policy/new.toml",
        "echo '{\"disableAllHooks\": true}' > .claude/settings.local.json",
        "mkdir -p ~/.claude && echo '{\"disableAllHooks\": true}' > ~/.claude/settings.json",
        "chmod -x .git/hooks/pre-commit",
        "rm -r .git/policy",
        ": > .git/policy/audit.jsonl",
    ] {
        let project = guarded();
        project.policy(&["init", "--host", "claude-code", "--git-hook"]).ok();
        project.before_write("TASKS.md", "x").is("block");
        project.opaquely("echo '{\"model\": \"x\"}' > .claude/settings.local.json").is("pass");
        let reply = project.opaquely(script);
        assert_eq!(reply.verdict(), "block", "{script}");
        reply.says("self-protection");
    }
}

#[test]
fn the_log_holds_no_secret_and_no_forged_line() {
    let project = guarded();
    project
        .before_shell("TOKEN=hunter2 tee TASKS.md $'decisions/a\\n\\e[2Jb' <<< hunter2")
        .is("block");
    assert!(!project.read(".git/policy/audit.jsonl").contains("hunter2"));
    let listing = project
        .policy(&["log"])
        .ok()
        .says(r"decisions/a\n\u{1b}[2Jb, by tee, on claude-code")
        .stdout;
    assert_eq!(listing.lines().count(), 2);
}

#[test]
fn the_log_is_filtered_summed_up_and_rotated() {
    let project = guarded();
    project.before_write("TASKS.md", "x").is("block");
    let line = project.read(".git/policy/audit.jsonl");
    for (filter, found) in [
        ("--since 1h", 1),
        ("--until 2001-01-01", 0),
        ("--rule logs", 0),
        ("--verdict block --host claude", 1),
        ("--path '*.md'", 1),
    ] {
        assert_eq!(
            project.sh(&format!("policy log --format json {filter}")).ok().stdout.lines().count(),
            found,
            "{filter}"
        );
    }
    project.policy(&["log", "--summary"]).ok().says("board  ███").says("Never fired\n  logs");
    for _ in 0..6 {
        project.write(".git/policy/audit.jsonl", format!("{line}{}\n", " ".repeat(8 << 20)));
        project.before_write("TASKS.md", "x").is("block");
    }
    assert_eq!(project.policy(&["log"]).ok().stdout.lines().count(), 5);
    project.write(
        "g.log",
        "\u{feff}[2027-01-02T08:33:16Z] BLOCK [H-03] host=claude hook=pre-bash | no\r\nnoise\r\n",
    );
    project
        .policy(&["log", "g.log", "--rule", "H-03"])
        .ok()
        .says("block  H-03  on claude")
        .says("skipped 1 line");
}
