use serde_json::json;

use super::{days_ago, start, with_pack};
use crate::after::Agent;
use crate::support::Project;

const LOG: &str = ".codearbiter/gate-events.log";
const SECURITY_PASS: &str = ".codearbiter/.markers/security-gate-passed";
/// The digest of the line `h = md5(data)`.
const MD5_LINE: &str = "c4808479cde7d14ece31193a457c4ea0ba6dc32f4791426ef40e6e7a0fd02861";

/// An enabled project on `main`, with stand-ins for codeArbiter's helpers.
fn project() -> Project {
    let project = with_pack("codearbiter@1");
    project
        .write(".codearbiter/CONTEXT.md", "---\narbiter: enabled\n---\n<!--INITIALIZED-->\n")
        .write(".codearbiter/open-tasks.md", "# Tasks\n")
        .write(".gitignore", ".codearbiter/.markers/\n.codearbiter/gate-events.log\n")
        .write("~/taskwrite.py", "#!/bin/sh\necho \"- [ ] $2\" >> .codearbiter/open-tasks.md\n")
        .write("~/security-pass.py", format!("#!/bin/sh\necho {MD5_LINE} > {SECURITY_PASS}\n"))
        .commit();
    project.sh("chmod +x ~/*.py && mkdir .codearbiter/.markers").ok();
    project
}

#[test]
fn a_task_a_decision_and_a_sensitive_commit() {
    let project = project();
    project.policy(&["init", "--host", "claude-code"]).ok();
    project.commit();
    start(&project, "s").is("remind").says("0 unfinished");
    project.agent_runs("echo '- [ ] Hash' >> .codearbiter/open-tasks.md").is("block").says("H-22");
    project.agent_runs("~/taskwrite.py add Hash").is("pass");

    let path = ".codearbiter/decisions/0001-hashing.md";
    let decision = "---\ntitle: Hashing\nstatus: accepted\ngoverns: src/*\n---\n";
    project.agent_writes(path, decision).is("block").says("H-11");
    project.agent_runs("touch .codearbiter/.markers/adr-authoring-active").is("pass");
    project.agent_writes(path, decision).is("pass");
    project.agent_runs("rm .codearbiter/.markers/adr-authoring-active").is("pass");
    project
        .agent_writes("src/hash.py", "h = md5(data)\n")
        .is("remind")
        .says("0001-hashing")
        .says("H-09");
    project.opaquely("echo built > out.txt; echo ran >> .codearbiter/triage.log").is("pass");

    project
        .agent_runs(&format!("git add src/hash.py {path} .codearbiter/open-tasks.md"))
        .is("pass");
    project.agent_runs("git commit -m hash").is("block").says("H-01");
    project.agent_runs("git switch -c hashing && git commit -m hash").is("block").says("H-09b");
    project.policy(&["check", "--staged"]).exits(1).says("security-review");
    project.agent_runs("~/security-pass.py").is("pass");
    project.policy(&["check", "--staged"]).ok();
    project.agent_runs("git switch -c hashing && git commit -m hash").is("pass");
    project.sh("git log -1 --format=%s").says("hash");
    project.policy(&["check", "--base", "main"]).ok();
    project.hook("Stop", json!({})).is("pass");
    start(&project, "next").says("1 unfinished");
}

#[test]
fn what_a_script_does_unseen_is_a_breach() {
    let project = project();
    project.write(SECURITY_PASS, "");
    project.opaquely(&format!("touch {SECURITY_PASS}")).is("block").says("H-19");
    project.opaquely("cd .codearbiter; rm CONTEXT.md open-tasks.md").says("H-18").says("H-22");
    assert!(project.read(LOG).contains("BLOCK [H-22]"), "{}", project.read(LOG));
}

#[test]
fn a_persons_attest_writes_the_marker_that_codearbiter_reads() {
    let project = project();
    project.write("a.py", "h = md5(data)  \n").sh("git switch -qc work && git add a.py").ok();
    project.before_shell("policy attest security-review").is("ask");
    project.policy(&["attest", "security-review"]).ok();
    assert_eq!(project.read(SECURITY_PASS), format!("{MD5_LINE}\n"));
    project.before_shell("git commit -m a").is("pass");
}

#[test]
fn a_linked_worktree_is_scanned_and_its_markers_are_in_the_main_checkout() {
    let project = project();
    project
        .sh("git worktree add -q ../wt && cd ../wt && echo 'h = md5(data)' > a.py && git add a.py")
        .ok();
    project.before_shell("cd ../wt && git commit -m a").is("block").says("H-09b");
    project.sh("~/security-pass.py").ok();
    project.before_shell("cd ../wt && git commit -m a").is("pass");
    project.before_shell("git -C ../wt commit -m a").is("pass");
}

#[test]
fn a_detached_head_counts_as_main_only_at_its_tip() {
    let project = project();
    project.sh("git switch -q --detach").ok();
    project.before_shell("git commit -m a").is("block").says("H-01");
    project.commit().before_shell("git commit -m a").is("pass");
}

#[test]
fn a_notebook_edit_is_no_edit_of_a_decision_or_the_switch() {
    let project = project();
    project.write(".codearbiter/.markers/adr-authoring-active", "");
    for (path, tag) in [("CONTEXT.md", "H-18"), ("decisions/0001-a.md", "H-11")] {
        let input = json!({"notebook_path": project.path(&format!(".codearbiter/{path}")), "new_source": ""});
        project.before("NotebookEdit", input).is("block").says(tag);
    }
}

/// CA-17
#[test]
fn a_git_failure_blocks_only_while_enabled() {
    let project = project();
    project.sh("git switch -qc work").ok();
    project.write(".git/index", "broken").before_shell("git commit -m a").is("block").says("H-00");
    project
        .write(".codearbiter/CONTEXT.md", "---\n---\n")
        .before_shell("git commit -m a")
        .is("pass");
}

/// CA-18
#[test]
fn verdicts_are_logged_in_codearbiters_format() {
    let project = project();
    project.before_shell("git status").is("pass");
    assert!(!project.exists(LOG));
    project.before_shell("git add -A").is("block");
    project.before_shell("echo why >> .codearbiter/overrides.log").is("warn");
    let log = project.read(LOG);
    let entries: Vec<_> = log.lines().map(|line| line.split_at(23)).collect();
    chrono::NaiveDateTime::parse_from_str(entries[0].0, "[%Y-%m-%dT%H:%M:%SZ] ").unwrap();
    assert!(entries[0].1.starts_with("BLOCK [H-03] host=claude hook=stage-by-name | "), "{log}");
    assert!(entries[1].1.starts_with("WARN host=claude hook=override-format | "), "{log}");

    project.sh(&format!("rm {LOG} && mkdir {LOG}")).ok();
    project.before_shell("git add -A").is("block").says("H-03");
}

#[test]
fn a_started_task_goes_stale_on_its_third_day() {
    let project = project();
    for (days, verdict) in [(2, "remind"), (3, "warn")] {
        project
            .write(".codearbiter/open-tasks.md", format!("- [~] A (started {})\n", days_ago(days)));
        start(&project, verdict).is(verdict);
    }
}

#[test]
fn of_a_large_board_only_the_size_is_told() {
    let project = project();
    project.write(".codearbiter/open-tasks.md", "- [~] A\n".repeat(8_193));
    let reply = start(&project, "s").is("remind").says("65544 bytes");
    assert!(!reply.text().contains("unfinished"));
}
