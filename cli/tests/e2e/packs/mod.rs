//! What the packs do over several calls, with real history and worktrees. Single calls are cases
//! in `conformance-tests/`.

mod codearbiter;
mod devrites;
mod warden;

use chrono::{Days, Local};
use serde_json::json;

use crate::support::{Project, Reply, in_checkout};

fn with_pack(pack: &str) -> Project {
    Project::with_policy(&format!("extends = [\"{pack}\"]\n"))
}

fn start(project: &Project, session: &str) -> Reply {
    project.hook("SessionStart", json!({"source": "startup", "session_id": session}))
}

fn days_ago(days: u64) -> String {
    (Local::now().date_naive() - Days::new(days)).to_string()
}

#[test]
fn the_packs_lint_clean_alone_and_together() {
    let policies = in_checkout("policies");
    Project::new().policy(&["lint", "--strict", policies.to_str().unwrap()]).ok().says("4 files");
    let names: Vec<_> = policy_engine::packs().iter().map(|pack| pack.name).collect();
    Project::with_policy(&format!("extends = {names:?}\n")).policy(&["lint", "--strict"]).ok();
}

#[test]
fn a_pack_is_silent_without_its_directory() {
    let project = Project::with_policy(r#"extends = ["codearbiter@1", "warden@1", "devrites@1"]"#);
    start(&project, "s").is("pass");
    project.before_shell("git add -A && git commit -nm a && git push -f; claude -p hi").is("pass");
    project.agent_writes("package.json", "md5").is("pass");
    project.hook("Stop", json!({})).is("pass");
    assert!(!project.exists(".codearbiter"));
}

#[test]
fn what_one_pack_allows_another_still_blocks() {
    let project = Project::with_policy(r#"extends = ["codearbiter@1", "warden@1"]"#);
    project.write(".warden/warden.json", "{}").write(".warden/history/T-1/run.json", "{}");
    project.before_shell("git add .warden/history").is("pass");
    project.write(".codearbiter/CONTEXT.md", "---\narbiter: enabled\n---\n");
    project.before_shell("git add .warden/history").is("block").says("H-03");
}

#[test]
fn the_manual_names_every_rule_of_every_pack() {
    let page = std::fs::read_to_string(in_checkout("docs/packs.md")).unwrap();
    for pack in policy_engine::packs() {
        let file: toml::Table = pack.text.parse().unwrap();
        for rule in file["rule"].as_array().unwrap() {
            let id = rule["id"].as_str().unwrap();
            assert!(page.contains(&format!("`{id}`")), "{}: {id}", pack.name);
        }
    }
}
