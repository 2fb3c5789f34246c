//! The cases in `conformance-tests/`, each through `policy hook` in a real git repository, and
//! each file through `policy lint`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::SystemTime;
use std::{fs, thread};

use policy_engine::{Action, Example, Expect, Moment, text};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{BINARY, Project, Reply, Run, in_checkout};

/// These rows are about git failing and about the log, which a case cannot say; `packs/` has them.
const ROWS_IN_RUST: [&str; 2] = ["CA-17", "CA-18"];

#[derive(Deserialize)]
struct Suite {
    #[serde(default)]
    fixture: BTreeMap<String, String>,
    tests: Vec<Example>,
}

fn suites() -> Vec<(PathBuf, Suite)> {
    let entries = fs::read_dir(in_checkout("conformance-tests")).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| {
        let suite = toml::from_str(&fs::read_to_string(&path).unwrap());
        (path.clone(), suite.unwrap_or_else(|error| panic!("{}: {error}", path.display())))
    };
    paths.filter(|path| path.extension().is_some_and(|end| end == "toml")).map(read).collect()
}

/// Empties the repository of all but its policy, and gives it the case's files.
fn arrange(project: &Project, case: &Example) {
    for entry in fs::read_dir(&project.root).unwrap().map(Result::unwrap) {
        if !matches!(entry.file_name().to_str(), Some(".git" | ".policy")) {
            fs::remove_dir_all(entry.path()).or_else(|_| fs::remove_file(entry.path())).unwrap();
        }
    }
    let write = |files: &BTreeMap<String, String>| {
        files.iter().for_each(|(path, content)| _ = project.write(path, content));
    };
    let branch = case.branch.as_deref().unwrap_or("work");
    write(&case.committed);
    project.write(".git/HEAD", format!("ref: refs/heads/{branch}\n")).commit();
    let head = project.read(&format!(".git/refs/heads/{branch}"));
    project.write(".git/refs/remotes/origin/main", head);
    if !case.staged.is_empty() {
        write(&case.staged);
        project.sh("git add -A").ok();
    }
    write(&case.files);
    for (path, age) in &case.ages {
        let time = SystemTime::now() - text::parse_duration(age).unwrap();
        fs::File::open(project.path(path)).unwrap().set_modified(time).unwrap();
    }
}

/// What Claude Code would send. A write that the case says has happened is made first.
fn payload(project: &Project, case: &Example) -> Value {
    let call = |event: &str, action: Action| {
        let file = |path: PathBuf| project.root.join(path);
        let (tool, input) = match action {
            Action::Write { path, content } => {
                ("Write", json!({"file_path": file(path), "content": content}))
            }
            Action::Edit { path, .. } => (
                "Edit",
                json!({"file_path": file(path), "old_string": case.old, "new_string": case.new}),
            ),
            Action::Read { .. } => {
                ("Read", json!({"file_path": case.read.as_ref().map(|path| file(path.into()))}))
            }
            _ => ("Bash", json!({"command": case.run.as_deref().unwrap_or("make test")})),
        };
        json!({"hook_event_name": event, "tool_name": tool, "tool_input": input})
    };
    match (case.to_event(&project.root).unwrap().moment, &case.output) {
        (Moment::Before(before), _) => call("PreToolUse", before.action),
        (Moment::After(after, _), Some(output)) => {
            let mut failure = call("PostToolUseFailure", after.action);
            failure["error"] = json!(format!("Exit code 1\n{output}"));
            failure
        }
        (Moment::After(after, _), None) => {
            let (path, content) = case.written(|path| project.read(path)).unwrap();
            project.write(path, content);
            call("PostToolUse", after.action)
        }
        (Moment::Start { .. }, _) => {
            json!({"hook_event_name": "SessionStart", "source": "startup"})
        }
        (Moment::Prompt, _) => json!({"hook_event_name": "UserPromptSubmit", "prompt": "Go on."}),
        _ => json!({"hook_event_name": "Stop", "last_assistant_message": case.message}),
    }
}

fn answer(project: &Project, case: &Example, session: usize) -> Reply {
    arrange(project, case);
    let mut payload = payload(project, case);
    (payload["session_id"], payload["cwd"]) = (json!(format!("s{session}")), json!(project.root));
    if let Some(agent) = &case.agent {
        (payload["agent_id"], payload["agent_type"]) = (json!("a1"), json!(agent));
    }
    let mut hook = project.command(BINARY);
    hook.arg("hook").envs(case.env.iter().map(|name| (name, "1")));
    Run::of(&mut hook, payload.to_string().as_bytes()).reply()
}

fn is_as_expected(case: &Example, reply: &Reply) -> bool {
    let said = reply.text();
    let mut rules = said.split("policy (").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    let fired =
        rules.any(|rule| case.rule.as_ref().map_or(rule != "overview", |only| only == rule));
    let verdict = case.expect.verdict().map(|verdict| verdict.to_string());
    fired == verdict.is_some()
        && verdict.is_none_or(|verdict| verdict == reply.verdict())
        && case.says.as_ref().is_none_or(|says| said.contains(says))
        && !said.contains("could not be judged")
}

fn failures(path: &PathBuf, suite: &Suite) -> Vec<String> {
    let project = Project::new();
    project.write(".policy/policy.toml", fs::read(path).unwrap());
    let failure = |(session, case): (usize, &Example)| {
        let reply = answer(&project, &case.on(&suite.fixture), session);
        let name = case.name.as_deref().unwrap_or_default();
        (!is_as_expected(case, &reply)).then(|| {
            format!("{}: {name}: expected {:?}, got {}", path.display(), case.expect, reply.0)
        })
    };
    suite.tests.iter().enumerate().filter_map(failure).collect()
}

#[test]
fn every_case_holds_through_the_hook() {
    let suites = suites();
    let failures: Vec<_> = thread::scope(|scope| {
        let runs: Vec<_> =
            suites.iter().map(|(path, suite)| scope.spawn(|| failures(path, suite))).collect();
        runs.into_iter().flat_map(|run| run.join().unwrap()).collect()
    });
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn every_case_holds_under_lint() {
    let cases: usize = suites().iter().map(|(_, suite)| suite.tests.len()).sum();
    let directory = in_checkout("conformance-tests");
    let run = Project::new().policy(&["lint", "--strict", directory.to_str().unwrap()]);
    run.ok().says(&format!("{cases} tests"));
}

/// The first cell of each row of the tables in `docs/packs.md` that name rules.
fn documented_rows() -> BTreeSet<String> {
    let page = fs::read_to_string(in_checkout("docs/packs.md")).unwrap();
    let cells = page.lines().filter_map(|line| line.strip_prefix("| ")?.split(" |").next());
    let is_row = |cell: &&str| cell.split_once('-').is_some_and(|(_, n)| n.parse::<u8>().is_ok());
    cells.filter(is_row).map(Into::into).collect()
}

#[test]
fn every_row_and_kind_has_a_firing_and_a_quiet_case() {
    let sides: BTreeSet<_> = suites()
        .into_iter()
        .flat_map(|(_, suite)| suite.tests)
        .map(|case| {
            (case.name.unwrap().split(':').next().unwrap().to_owned(), case.expect == Expect::Pass)
        })
        .collect();
    let schema = policy_engine::schema();
    let definitions = schema["definitions"].as_object().unwrap().values();
    let kinds: Vec<_> =
        definitions.filter_map(|rule| rule["properties"]["kind"]["const"].as_str()).collect();
    let rows = documented_rows();
    assert!(rows.len() >= 61 && kinds.len() >= 7, "{rows:?} {kinds:?}");
    let subjects = rows.iter().map(String::as_str).chain(kinds);
    let lacking: Vec<_> = subjects
        .filter(|subject| !ROWS_IN_RUST.contains(subject))
        .flat_map(|subject| [false, true].map(|quiet| (subject.to_owned(), quiet)))
        .filter(|side| !sides.contains(side))
        .collect();
    assert_eq!(lacking, [], "(subject, whether it is the quiet side that is missing)");
}
