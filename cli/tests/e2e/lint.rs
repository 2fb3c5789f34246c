//! `policy lint`, and the commands that only report.

use std::collections::BTreeSet;

use crate::support::Project;

const MISTAKES: &str = include_str!("mistakes.toml");

fn codes(project: &Project) -> BTreeSet<String> {
    let report = project.policy(&["lint", "--format", "json"]).json();
    report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["code"].as_str().unwrap().into())
        .collect()
}

#[test]
fn every_mistake_is_reported_in_one_run() {
    let project = Project::new();
    project
        .write(".policy/policy.toml", MISTAKES)
        .write(".policy/old.tml", "")
        .write("docs/a.md", "")
        .write("ok", "")
        .commit();
    project
        .write(".policy/syntax.toml", "version = 1\nwhen = \"\\d\"")
        .write(".policy/newer.toml", "version = 2\nunheard_of = 1");
    insta::assert_snapshot!(
        project.policy(&["lint"]).exits(1).stdout.replace(env!("CARGO_PKG_VERSION"), "VERSION")
    );
    let manual = include_str!("../../../docs/lint.md");
    let listed = manual
        .lines()
        .filter_map(|line| Some(line.strip_prefix("| `")?.split_once('`')?.0.to_owned()));
    assert_eq!(codes(&project), listed.collect());
}

#[test]
fn warnings_fail_only_when_strict() {
    let project = Project::with_policy("");
    project.write(".policy/rules.yaml", "").policy(&["lint"]).ok().says("stray-file");
    project
        .policy(&["lint", "--strict", "--format", "github"])
        .exits(1)
        .says("::error file=.policy/rules.yaml,title=policy (stray-file)::");
}

#[test]
fn a_cycle_is_found_wherever_its_files_are() {
    for other in ["b.toml", "../b.toml"] {
        let project = Project::with_policy(&format!("extends = ['{other}']"));
        project.write(
            &format!(".policy/{other}"),
            format!(
                "version = 1\nextends = ['{}policy.toml']",
                if other == "b.toml" { "" } else { ".policy/" }
            ),
        );
        assert_eq!(codes(&project), ["cyclic-extends".to_owned()].into(), "{other}");
    }
}

#[test]
fn min_version_is_read_before_all_else() {
    let project = Project::with_policy("min_version = '99.0'\nfuture_key = 1");
    assert_eq!(codes(&project), ["newer-version".to_owned()].into());
    project.before_write("a", "").is("block").says("needs policy 99.0 or later");
}

#[test]
fn explain_shows_effects_causes_and_what_is_opaque() {
    let project = crate::after::guarded();
    insta::assert_snapshot!(
        project
            .policy(&["explain", "cd audit && date >> a.log; cargo test; mv ../TASKS.md old.md"])
            .exits(1)
            .stdout
    );
    assert!(!project.exists(".git/policy"));
}

#[test]
fn triage_labels_a_file_or_a_pipe_and_checks_narrowness() {
    let rule = |id, pattern| {
        format!("[[rule]]\nid = '{id}'\nkind = 'triage'\npattern = '{pattern}'\nlabel = 'OPS'\n")
    };
    let project =
        Project::with_policy(&(rule("db", "^error: DB_URL(?! ok)") + &rule("broad", "error")));
    project
        .write("failing", "starting db\n\x1b[31merror\x1b[0m: DB_URL unset")
        .write("passing", "starting db\n0 errors");
    assert_eq!(
        project.policy(&["triage", "failing", "--format", "json"]).exits(1).json()["rule"],
        "db"
    );
    project.policy_with(&["triage"], "fine").ok().says("No triage rule matches");
    project.policy(&["triage", "--narrow", "failing", "passing", "--rule", "db"]).ok();
    project
        .policy(&["triage", "--narrow", "failing", "passing"])
        .exits(1)
        .says("broad `error`: it is too broad: it matches the passing log passing, line 2");
}

#[test]
fn output_survives_a_closed_pipe_and_is_plain_in_one() {
    let project = Project::with_policy(&MISTAKES.replace("version = 1", ""));
    let run = project.sh("policy lint | head -1; policy schema | true; policy rules | true").ok();
    assert!(run.stderr.is_empty() && !run.stdout.contains('\x1b'), "{run:?}");
    project.sh("CLICOLOR_FORCE=1 policy lint").says("\x1b[");
}
