//! The `diff` gate.

use crate::support::Project;

const RULES: &str = "
[[rule]]
id = 'logs'
kind = 'append-only'
paths = ['*.log']

[[rule]]
id = 'frozen'
kind = 'protected-path'
paths = ['frozen/**']
gates = ['before', 'after', 'diff']

[[rule]]
id = 'agents-only'
kind = 'protected-path'
paths = ['TASKS.md']

[[rule]]
id = 'counter'
kind = 'document'
paths = ['state.json']
when = 'old.exists'
require = 'new.data.remaining <= old.data.remaining'
";

fn on_a_branch() -> Project {
    let project = Project::with_policy(RULES);
    project
        .write("a.log", "a\nb\n")
        .write("frozen/x", "x\n")
        .write("TASKS.md", "t\n")
        .write("state.json", r#"{"remaining": 2}"#);
    project.write("odd \"na\nme\" é.log", "a\n").commit().sh("git switch -qc work").ok();
    project
}

#[test]
fn a_commit_and_a_branch_get_the_same_verdict() {
    for (script, code) in [
        ("echo c >> a.log; echo u > TASKS.md; echo '{\"remaining\": 1}' > state.json", 0),
        ("printf 'a\\r\\nx\\r\\nb\\r\\n' > a.log; echo new > new.log", 0),
        ("sed -i 1d a.log", 1),
        ("git mv a.log a.txt", 1),
        ("rm a.log && ln -s TASKS.md a.log", 1),
        ("echo b > odd*", 1),
        ("rm frozen/x", 1),
        ("git mv TASKS.md frozen/", 1),
        ("echo '{\"remaining\": 3}' > state.json", 1),
        ("rm -r .policy; sed -i 1d a.log", 1),
    ] {
        let project = on_a_branch();
        assert_eq!(
            project.sh(&format!("{script}; git add -A; policy check --staged")).code,
            code,
            "{script}"
        );
        assert_eq!(
            project.commit().sh("cd frozen; policy check --base main").code,
            code,
            "{script}"
        );
    }
}

#[test]
fn a_merge_must_keep_both_tails_and_may_bring_what_the_base_did() {
    let project = on_a_branch();
    project.sh("echo ours >> a.log; git commit -qam w; git switch -q main; echo theirs >> a.log; echo y > frozen/x; git commit -qam m").ok();
    project.sh("git switch -q work; policy check --base main").ok();
    project
        .sh("git merge main; git checkout --ours a.log; git add -A; policy check --staged")
        .exits(1);
    project.sh("printf 'a\\nb\\ntheirs\\nours\\n' > a.log; git add -A; policy check --staged").ok();
    project.commit().policy(&["check", "--base", "main"]).ok();
    project.sh("git switch -q main; git merge -q --squash work; policy check --staged").ok();
}

#[test]
fn ci_waives_one_rule_for_one_path() {
    let project = on_a_branch();
    project.write("a.log", "").write("frozen/x", "").commit();
    project.sh("policy waive logs --for 1h --reason local").ok();
    project
        .sh("policy check --base main --waive frozen:frozen/x --waive logs:b.log")
        .exits(1)
        .says("--waive logs:a.log")
        .says("covered nothing");
    project
        .sh("policy check --base main --waive frozen:frozen --waive logs:a.log")
        .ok()
        .says("waived (logs)");
}

#[test]
fn a_base_that_cannot_judge_says_so() {
    let project = on_a_branch();
    project.write("a.log", "").commit();
    project.sh("git clone -q --depth 1 file://$PWD ../shallow; cd ../shallow; policy check --base origin/main").exits(2).says("git fetch --unshallow");
    project.policy(&["check", "--base", "nowhere"]).exits(2).says("names no commit");

    let project = Project::new();
    project.write("a.log", "a\n").commit().sh("git switch -qc work").ok();
    project.write(".policy/p.toml", format!("version = 1\n{RULES}")).write("a.log", "").commit();
    project.policy(&["check", "--base", "main"]).ok().says("main has no policy");
}

#[test]
fn a_change_to_the_policy_is_put_in_plain_words() {
    let project = on_a_branch();
    let changed = RULES
        .replace("['*.log']", "['*.log', '*.jsonl']\nverdict = 'warn'")
        .replace("'agents-only'", "'board'")
        .replace(", 'diff'", "");
    project.write(".policy/policy.toml", format!("version = 1\n{changed}")).commit();
    insta::assert_snapshot!(project.policy(&["check", "--base", "main"]).ok().stdout);
}

#[test]
fn a_schema_in_any_format_is_part_of_the_policy() {
    for name in ["shape.yaml", "Shape.JSON"] {
        let rule =
            format!("[[rule]]\nid = 'd'\nkind = 'document'\npaths = ['a.json']\nschema = '{name}'");
        let project = Project::with_policy(&rule);
        project.write(name, r#"{"type": "object"}"#).commit().sh("git switch -c work").ok();
        project.write(name, "{}").commit();
        project.policy(&["check", "--base", "main"]).ok().says("d: `schema` goes from");
    }
}

#[test]
fn reports_for_ci_keep_names_as_text() {
    let project = on_a_branch();
    project.sh("echo b > odd*").ok();
    let annotations =
        project.commit().policy(&["check", "--base", "main", "--format", "github"]).exits(1).stdout;
    assert!(
        annotations.starts_with("::error file=odd \"na%0Ame\" é.log,line=1,title=policy (logs)::"),
        "{annotations}"
    );
    assert_eq!(annotations.lines().count(), 1);
    let sarif = project.policy(&["check", "--base", "main", "--format", "sarif"]).exits(1).json();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "odd%20%22na%0Ame%22%20%C3%A9.log");
}

#[test]
fn all_judges_documents_as_they_stand() {
    let project = Project::with_policy(
        "[[rule]]\nid = 'd'\nkind = 'document'\npaths = ['*.md']\nheadings = ['## Why']",
    );
    project
        .write(".gitignore", "build/")
        .write("build/x.md", "")
        .write("a.md", "# A\r\r## why\r")
        .policy(&["check", "--all"])
        .ok();
    project
        .write("docs/b.md", "# B\n")
        .policy(&["check", "--all"])
        .exits(1)
        .says("docs/b.md lacks the heading `## Why`");
}

#[test]
fn the_git_hook_asks_for_the_marker_too() {
    let rule = "[[rule]]\nid = 'review'\nkind = 'marker-freshness'\ncommands = ['git commit']\nmarker = '.m/ok'\nmax_age = '30m'\ncovers = { added_lines = 'md5' }";
    let project = Project::with_policy(rule);
    project
        .write(".gitignore", ".m/")
        .write("a.py", "")
        .commit()
        .policy(&["init", "--host", "claude-code", "--git-hook"])
        .ok();
    project.write("a.py", "h = md5(data)  \n").sh("git commit -am x").exits(1).says("a.py:1");
    project.sh("git add a.py && policy attest review").ok();
    assert_eq!(
        project.read(".m/ok"),
        "c4808479cde7d14ece31193a457c4ea0ba6dc32f4791426ef40e6e7a0fd02861\n"
    );
    project.sh("touch -d '1 hour' .m/ok; git commit -m x").exits(1).says("in the future");
    project.sh("touch .m/ok; git add -f .m/ok; git commit -m x").exits(1).says("git tracks");
    project.sh("git rm -q --cached .m/ok; git commit -m x").ok();
}

#[test]
fn a_broken_policy_stops_every_commit_but_its_repair() {
    let project = on_a_branch();
    project.write(".policy/typo.toml", "verison = 1").commit();
    project.sh("touch x && git add x && policy check --staged").exits(2).says("typo.toml");
    project.sh("git rm -q .policy/typo.toml && policy check --staged").ok();
    project.sh("git rm -q a.log && policy check --staged").exits(1);
}
