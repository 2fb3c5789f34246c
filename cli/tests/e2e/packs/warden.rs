use serde_json::{Value, json};

use super::{days_ago, start, with_pack};
use crate::after::Agent;
use crate::support::{Project, Reply};

const STATE: &str = ".warden/state/T-1";

/// A project with a remote, and the run T-1 at its implement step in the worktree `../wt`.
fn project() -> Project {
    let project = with_pack("warden@1");
    let steps = json!({"mainBranch": "main", "fix": {"scope": [".warden/**"]}}).to_string();
    let flow = ["implement", "check", "ship"].map(|step| json!({"id": step, "type": step}));
    project
        .write(".warden/warden.json", json!({"lastRetro": days_ago(1)}).to_string())
        .write(".warden/triage-rules.json", r#"{"schema": 1, "rules": []}"#)
        .write(".warden/steps.json", &steps)
        .write(".gitignore", ".warden/state/\n")
        .write(&format!("{STATE}/steps.json"), &steps)
        .write(&format!("{STATE}/flow.json"), json!({"steps": flow}).to_string())
        .commit();
    project
        .sh("git clone -q --bare . ../remote && git remote add origin ../remote && git fetch -q")
        .ok();
    project.sh("git worktree add -q -b t-1 ../wt").ok();
    at_step(&project, "implement", json!({}));
    project
}

/// Writes run.json, as warden's engine would.
fn at_step(project: &Project, step: &str, more: Value) {
    let mut run = json!({
        "task": "T-1", "status": "active", "worktree": project.root.with_file_name("wt"),
        "current": {"id": step, "type": step}, "latestImplementIndex": 0,
    });
    run.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    project.write(&format!("{STATE}/run.json"), run.to_string());
}

fn proof_of_head(project: &Project) -> Value {
    let sha = project.sh("git -C ../wt rev-parse HEAD").ok().stdout;
    json!({"proofs": [{"stepId": "check", "sha": sha.trim()}]})
}

fn fixer(project: &Project, tool: &str, input: Value) -> Reply {
    let agent = json!({
        "agent_id": "f", "agent_type": "warden:fixer", "cwd": project.root.with_file_name("fix"),
        "tool_name": tool, "tool_input": input,
    });
    project.hook("PreToolUse", agent)
}

fn fixer_writes(project: &Project, name: &str, content: &str) -> Reply {
    let path = project.root.with_file_name("fix").join(name);
    let reply = fixer(project, "Write", json!({"file_path": path, "content": content}));
    if reply.verdict() == "pass" {
        project.write(path.to_str().unwrap(), content);
    }
    reply
}

#[test]
fn a_run_a_failure_a_fix_note_and_a_new_triage_rule() {
    let project = project();
    let failing = "echo \"error: no DB_URL in $PWD/app\"; false";
    start(&project, "s").is("remind").says("T-1 is active");
    project.agent_writes("../wt/app.ts", "export {}\n").is("pass");
    project.opaquely("cd ../wt && git add app.ts && git commit -qm app").is("pass");
    project.agent_runs("git -C ../wt push origin t-1").is("block").says("B6");
    project.agent_runs(failing).is("pass");

    project.sh("git worktree add -q -b fix-1 ../fix").ok();
    let attempts =
        json!({"attempts": [{"log": "bad.log", "exit": 1}, {"log": "good.log", "exit": 0}]});
    project
        .write(&format!("{STATE}/triage/1.json"), attempts.to_string())
        .write(&format!("{STATE}/bad.log"), project.sh(&format!("cd ../wt; {failing}")).stdout)
        .write(&format!("{STATE}/good.log"), "0 errors\n");
    let fix = json!({"worktree": "../fix", "branch": "fix-1", "report": "triage/1.json"});
    at_step(&project, "fix", json!({"fix": fix}));
    project.agent_writes("../wt/app.ts", "").is("block").says("E5");
    project.agent_writes("../fix/.warden/fixes/a.md", "").is("block").says("E2");

    let note = ".warden/fixes/2027-01-02-T-1.md";
    let sections = "## Symptom\n## Root cause\n## Fix\n## Test\n## How triage should classify this next time\n";
    fixer_writes(&project, note, sections).is("block").says("# Fix");
    project.write(&format!("../fix/{note}"), sections);
    project.sh("cd ../fix && git add .warden && policy check --staged").exits(1).says("# Fix");
    fixer_writes(&project, note, &format!("# Fix 2027-01-02 T-1\n{sections}")).is("pass");
    let adds_rule = |pattern: &str| {
        let rule = json!({
            "id": "TR-0001", "pattern": pattern, "flags": "", "verdict": "OPS", "fixNote": note,
            "task": "T-1", "addedAt": "2027-01-02",
        });
        let rules = json!({"schema": 1, "rules": [rule]}).to_string();
        fixer_writes(&project, ".warden/triage-rules.json", &rules)
    };
    adds_rule("error").is("block").says("good.log, line 1");
    adds_rule("^error: no DB_URL in <root>/app$").is("pass");
    project.sh("cd ../fix && git add .warden && policy check --staged && git commit -qm fix").ok();
    fixer(&project, "Bash", json!({"command": "git push origin fix-1"})).is("pass");
    project.agent_runs(failing).is("pass");
    project.sh("git -C ../fix push -q origin fix-1:main").ok();
    project.agent_runs(failing).is("remind").says("OPS").says("TR-0001").says(note);

    at_step(&project, "ship", proof_of_head(&project));
    project.agent_runs("git -C ../wt push -q origin t-1").is("pass");
    project.sh("git -C ../remote rev-parse --verify t-1").ok();
}

#[test]
fn a_proof_outlasts_history_but_not_code() {
    let project = project();
    at_step(&project, "ship", proof_of_head(&project));
    // From the main checkout, the session's record says which run is meant.
    project.write(".warden/state/_sessions/s.json", r#"{"task": "T-1"}"#).write("notes", "a");
    let commits = |path: &str| {
        project
            .write(&format!("../wt/{path}"), "a")
            .sh("cd ../wt && git add . && git commit -qm a")
            .ok()
    };
    commits(".warden/history/T-1/run.json");
    project.before_shell("git merge t-1").is("pass");
    commits("late.ts");
    project.before_shell("git merge t-1").is("block").says("no proof");
    at_step(&project, "ship", json!({"proofs": [{"stepId": "check", "sha": "f".repeat(40)}]}));
    project.before_shell("cd ../wt && git push").is("block").says("no proof");
}

#[test]
fn configuration_is_locked_only_where_a_run_reads_it() {
    let project = project();
    project.sh("git worktree add -q ../other").ok();
    for (checkout, verdict) in [(".", "block"), ("../wt", "block"), ("../other", "pass")] {
        project.before_write(&format!("{checkout}/.warden/steps.json"), "{}").is(verdict);
        project.before_write(&format!("{checkout}/.warden/history/a"), "").is("block");
    }
}

#[test]
fn ship_may_edit_during_a_merge() {
    let project = project();
    at_step(&project, "ship", json!({}));
    project.before_write("../wt/a.ts", "").is("block");
    project.write("a.ts", "a").commit().sh("git -C ../wt merge -q --no-commit --no-ff main").ok();
    project.before_write("../wt/a.ts", "").is("pass");
}

#[test]
fn a_stop_is_held_three_times_in_a_row() {
    let project = project();
    let stop = |held| {
        project.hook(
            "Stop",
            json!({"cwd": project.root.with_file_name("wt"), "stop_hook_active": held}),
        )
    };
    let verdicts = [false, true, true, true, false].map(|held| stop(held).verdict() == "block");
    assert_eq!(verdicts, [true, true, true, false, true]);
}

#[test]
fn a_check_is_due_once_its_days_have_passed() {
    let project = project();
    for (days, is_due) in [(6, false), (7, true)] {
        let check = format!("---\nevery: 7d\nkind: agent\nlast: {}\n---\n", days_ago(days));
        let said = start(project.write(".warden/checks/audit.md", check), &days.to_string()).text();
        assert_eq!(said.contains("audit is due"), is_due, "{said}");
    }
}
