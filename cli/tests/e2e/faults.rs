//! What goes wrong around the hook: overlap, kills, damage, and a machine that lacks things.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::after::{Agent, guarded};
use crate::support::{BINARY, Project, Run};

#[test]
fn many_hooks_at_once_lose_no_record_and_raise_no_false_breach() {
    let project = &guarded();
    std::thread::scope(|scope| {
        for n in 0..64 {
            scope.spawn(move || {
                project.before_write("TASKS.md", "x").is("block");
                project.begins(&n.to_string()).is("pass");
                project.sh(&format!("echo {n} >> audit/a.log")).ok();
                project.ends(&n.to_string()).is("pass");
            });
        }
    });
    assert_eq!(project.policy(&["log"]).ok().stdout.lines().count(), 64);
    let whole = project.read("audit/a.log");
    project.opaquely(": > audit/a.log").is("block");
    project.policy(&["restore"]).ok();
    assert_eq!(project.read("audit/a.log"), whole);
}

#[test]
fn a_kill_at_any_moment_loses_no_breach_and_no_bytes() {
    let project = guarded();
    let payload = json!({"session_id": "s", "cwd": project.root, "hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_use_id": "k", "tool_input": {"command": "cargo run"}});
    for round in 0..30 {
        let whole = format!("uncommitted {round}\n");
        project.write("TASKS.md", &whole).begins("k").is("pass");
        project.write("TASKS.md", "broken\n");
        let mut hook = project
            .command(BINARY)
            .arg("hook")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        hook.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
        std::thread::sleep(Duration::from_micros(round * 700));
        hook.kill().and_then(|()| hook.wait()).unwrap();
        project.stops().is("block");
        project.policy(&["restore"]).ok();
        assert_eq!(project.read("TASKS.md"), whole);
    }
}

#[test]
fn damaged_state_is_said_and_its_bytes_are_kept() {
    for file in ["baseline", "breaches.json", "waivers.json", "calls/*"] {
        let project = guarded();
        project.write("TASKS.md", "precious\n").opaquely("echo x > TASKS.md").is("block");
        project.begins("c").is("pass");
        project
            .sh(&format!(
                "cd .git/policy; for f in {file}; do echo junk > $f; done; : > ../../audit/a.log"
            ))
            .ok();
        assert_ne!(project.ends("c").verdict(), "pass", "{file}");
        project.before_write("TASKS.md", "x").is("block");
        project.stops();
        project.begins("d");
        project.write("decisions/1.md", "x").ends("d").is("block");
        project.sh("grep -rq precious .git/policy").ok();
    }
}

#[test]
fn state_that_cannot_be_written_changes_no_refusal_and_locks_nobody_out() {
    let project = guarded();
    project.write(".git/policy", "in the way");
    project.before_write("TASKS.md", "x").is("block").says("(board)");
    project.before_shell("ls").is("pass");
    project.begins("a").is("warn").says("cannot be fully checked");
    project.sh("policy waive board --for 1m --reason x").exits(2);
}

#[test]
fn without_git_on_the_path_files_are_still_guarded_and_restored() {
    let project = guarded();
    let send = |event: &str| {
        let payload = json!({"cwd": project.root, "hook_event_name": event, "tool_name": "mcp__a__b", "tool_input": {}});
        Run::of(project.command(BINARY).arg("hook").env("PATH", ""), payload.to_string().as_bytes())
            .reply()
    };
    send("PreToolUse").is("pass");
    project.write("TASKS.md", "x");
    send("PostToolUse").is("block");
    Run::of(project.command(BINARY).arg("restore").env("PATH", ""), b"").ok();
    assert_eq!(project.read("TASKS.md"), "one\n");
}

#[test]
fn a_fifo_or_a_link_loop_never_hangs() {
    let project = guarded();
    project.sh("mkfifo pipe.log; ln -s loop loop").ok();
    project.before_write("pipe.log", "x");
    project.before_write("loop/x", "x").is("block").says("links");
    project.opaquely("true").is("pass");
    project.sh("mkfifo .policy/pipe.toml").ok();
    project.before_write("free", "x").is("block").says("not a regular file");
}

#[test]
fn a_failing_condition_yields_its_own_verdict_and_no_more() {
    let rule = |id, verdict| {
        format!(
            "[[rule]]\nid = '{id}'\nkind = 'protected-path'\npaths = ['{id}']\nverdict = '{verdict}'\nwhen = \"file('gone.json').data.x\"\n"
        )
    };
    let project = Project::with_policy(&(rule("a", "warn") + &rule("b", "block")));
    project.before_write("a", "").is("warn").says("gone.json does not exist");
    project.before_write("b", "").is("block");
    project.before_write("c", "").is("pass");
}

#[test]
fn a_held_stop_always_ends() {
    let project = Project::with_policy(
        "[[rule]]\nid = 'n'\nkind = 'notice'\nevents = ['stop']\nverdict = 'block'\nmax_repeats = 2\nmessage = 'Go on.'",
    );
    let verdicts = [false, true, true, true, false]
        .map(|held| project.hook("Stop", json!({"stop_hook_active": held})).verdict());
    assert_eq!(verdicts, ["block", "block", "pass", "pass", "block"]);
}

#[test]
fn a_breach_that_cannot_be_written_down_is_told_and_found_again() {
    let project = guarded();
    project.write("TASKS.md", "precious\n").begins("a").is("pass");
    project.write("TASKS.md", "");
    // No file may grow past 1 KiB: the call's record fits, and a ledger of this many does not.
    project.sh("rm -r decisions; : > audit/a.log").ok();
    let payload = json!({"session_id": "s", "cwd": project.root, "hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_use_id": "a", "tool_input": {"command": "x"}});
    let mut cramped = project.command("bash");
    cramped.args(["-c", "trap '' XFSZ; ulimit -f 1; policy hook"]);
    Run::of(&mut cramped, payload.to_string().as_bytes())
        .reply()
        .is("block")
        .says("cannot be recorded");
    project.policy(&["restore"]).ok();
    assert_eq!(project.read("TASKS.md"), "precious\n");
    project.write("TASKS.md", "by a person\n").opaquely("true").is("pass");
}

#[test]
fn with_nowhere_to_keep_state_the_person_is_warned() {
    let project = Project::without_git();
    project.write(".policy/p.toml", format!("version = 1\n{}", crate::after::RULES));
    let payload =
        json!({"hook_event_name": "PreToolUse", "tool_name": "mcp__a__b", "tool_input": {}});
    let run = Run::of(
        project.command(BINARY).arg("hook").env_remove("HOME"),
        payload.to_string().as_bytes(),
    );
    run.reply().is("warn").says("no home directory");
}

#[test]
fn an_old_flaw_in_a_huge_document_does_not_hide_a_new_one() {
    let rule =
        "[[rule]]\nid = 'd'\nkind = 'document'\npaths = ['a.json']\nschema.items.type = 'integer'";
    let project = Project::with_policy(rule);
    let list = |last: &str| format!("[true,{}{last}]", "1,".repeat(300_000));
    project.write("a.json", list("1"));
    project.before_write("a.json", &list("2")).is("pass");
    project.before_write("a.json", &list("null")).is("block").says("null");
}

#[test]
fn a_requirement_that_cannot_be_judged_is_no_old_flaw() {
    let rule = "[[rule]]\nid = 'd'\nkind = 'document'\npaths = ['*.json']\nrequire = 'new.data.n == old.data.n'";
    let project = Project::with_policy(rule);
    project
        .write("a.json", "{}")
        .before_write("a.json", r#"{"m": 1}"#)
        .is("block")
        .says("could not be judged");
    project.write("a.json", "{").before_write("a.json", "{,").is("pass");
    project.before_write("a.json", r#"{"n": 1}"#).is("pass");
    project.before_write("b.json", r#"{"n": 1}"#).is("block").says("begin with `!old.exists ||`");
}
