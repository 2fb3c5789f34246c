use serde_json::json;

use super::with_pack;
use crate::after::Agent;
use crate::support::{Project, Reply};

const WORK: &str = ".devrites/work/login";

#[track_caller]
fn writes(project: &Project, name: &str, content: &str) -> Reply {
    project.agent_writes(&format!("{WORK}/{name}"), content)
}

#[track_caller]
fn enters(project: &Project, phase: &str) -> Reply {
    let rows = format!("| phase | {phase} |\n| status | running |\n| next_action | go on |\n");
    writes(project, "state.md", &format!("## Cursor\n| Key | Value |\n|---|---|\n{rows}"))
}

fn question(number: u8, status: &str) -> String {
    format!(
        "## q-2027-01-02-00{number}\nstatus: {status}\nslice: spec\ngate: blocking\nquestion: Which?\nraised_at: 09:00\n"
    )
}

/// A committed workspace at the end of its spec phase.
fn specified() -> Project {
    let project = with_pack("devrites@1");
    project.write(".devrites/ACTIVE", "login\n").commit();
    enters(&project, "frame").is("pass");
    enters(&project, "spec").is("pass");
    enters(&project, "clarify").is("block").says("brief.md").says("questions.md");
    let brief = "## Objective\n## Non-goals\n## Success definition\n## Route\n";
    writes(&project, "brief.md", brief).is("pass");
    writes(&project, "spec.md", "- REQ-001 Log in\n").is("pass");
    writes(&project, "decisions.md", "- DEC-001 Cookies\n").is("pass");
    writes(&project, "assumptions.md", "None.\n").is("pass");
    writes(&project, "questions.md", &question(1, "open")).is("pass");
    project.sh("git add -A && policy check --staged && git commit -qm spec").ok();
    project
}

#[test]
fn from_spec_to_build() {
    let project = specified();
    enters(&project, "clarify").is("pass");
    writes(&project, "decision-coverage.md", "Covered.\n").is("pass");
    enters(&project, "define").is("block").says("q-2027-01-02-001");
    let answered = question(1, "answered\nanswer: This.\nanswered_at: 10:00");
    writes(&project, "questions.md", &answered).is("pass");
    enters(&project, "define").is("pass");
    enters(&project, "build").is("block").says("plan.md");
    let drafts = "for f in architecture plan tasks traceability eng-review test-plan; do echo draft > $f.md; done";
    project
        .opaquely(&format!("cd {WORK}; {drafts}; echo '- REQ-002 Log out' >> spec.md"))
        .is("pass");
    enters(&project, "build").is("pass");

    // A question that is raised after the phase moved is no reason to refuse the commit of both.
    writes(&project, "questions.md", &(answered + &question(2, "open"))).is("pass");
    project.sh("git add -A && policy check --staged && policy check --all").ok();
    project.hook("Stop", json!({})).is("pass");
}

#[test]
fn an_id_that_is_lost_unseen_is_a_breach_and_fails_the_commit() {
    let project = specified();
    project.opaquely(&format!("echo gone > {WORK}/spec.md")).is("block").says("REQ-001");
    project.sh("git add -A && policy check --staged").exits(1).says("REQ-001");
}

#[test]
fn archiving_passes_at_all_three_gates() {
    let archive = format!("mkdir .devrites/archive && git mv {WORK} .devrites/archive/login");
    for run in [Project::agent_runs, Project::opaquely] {
        let project = specified();
        run(&project, &archive).is("pass");
        assert!(!project.exists(WORK));
        project
            .sh("policy check --staged && git commit -qm archive && policy check --base HEAD~")
            .ok();
    }
}

#[test]
fn a_file_far_over_its_budget_may_shrink_but_not_grow() {
    let project = specified();
    let path = format!("{WORK}/plan.md");
    project.write(&path, "a\n".repeat(400));
    project.before_write(&path, &"a\n".repeat(399)).is("pass");
    project.before_write(&path, &"a\n".repeat(401)).is("block");
}
