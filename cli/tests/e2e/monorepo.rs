//! A policy in one package, with the agent at the top of the repository.

use serde_json::json;

use crate::after::Agent;
use crate::support::Project;

/// A committed repository whose packages `a` and `b` each have these rules.
fn packages(rules: &str) -> Project {
    let project = Project::with_policy("");
    for package in ["a", "b"] {
        project.write(
            &format!("{package}/.policy/p.toml"),
            format!("version = 1\n[[rule]]\nid = 'own'\n{rules}"),
        );
        project.write(&format!("{package}/code"), "one\n");
    }
    project.write("notes", "one\n").write(".gitignore", ".m\nnode_modules\n").commit();
    project
}

#[test]
fn a_commit_needs_the_markers_of_the_packages_that_it_changes() {
    let project = packages("kind = 'marker-freshness'\ncommands = ['git commit']\nmarker = '.m'");
    project.write("notes", "two\n").before_shell("git commit -am x").is("pass");
    project
        .write("b/code", "two\n")
        .before_shell("git commit -am x")
        .is("block")
        .says("the marker b/.m")
        .says("`policy attest own` in b.");
    project.sh("git add -A && policy check --staged").exits(1).says("1 violation");
    project.policy(&["attest", "own"]).exits(2).says("in each of a, b");
    project.sh("cd b && policy attest own").ok();
    project.before_shell("git commit -am x").is("pass");
}

#[test]
fn a_package_holds_the_stop_once_it_has_changes() {
    let project = packages("kind = 'document'\npaths = ['code']\nevents = ['stop']\nmax_lines = 0");
    project.stops().is("pass");
    let reply = project.write("b/code", "two\n").stops().is("block").says("b/code");
    assert!(!reply.text().contains("a/code"));
}

#[test]
fn a_package_labels_the_failures_of_its_own_commands() {
    let project = packages("kind = 'triage'\npattern = '^no port$'\nlabel = 'OPS'");
    let fails = |command: &str| {
        let call =
            json!({"tool_name": "Bash", "tool_input": {"command": command}, "error": "no port"});
        project.hook("PostToolUseFailure", call)
    };
    fails("npm test").is("pass");
    fails("(cd a && npm test)").is("remind").says("OPS");
}

#[test]
fn gits_paths_start_at_the_policys_root() {
    let project = packages(
        "kind = 'command'\ncommands = ['npm pack']\nwhen = \"git.dirty == ['code', '../notes']\"",
    );
    project.write("a/code", "two\n").write("notes", "two\n");
    project.before_shell("cd a && npm pack").is("block");
    project.before_shell("cd b && npm pack").is("pass");
}

#[test]
fn a_dependencys_broken_policy_can_be_removed_with_it() {
    let project = packages("kind = 'command'\ncommands = ['x']");
    project.write("node_modules/dep/.policy/p.toml", "junk").write("node_modules/dep/a.js", "");
    project.before_shell("rm -rf node_modules").is("pass");
}
