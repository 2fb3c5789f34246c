//! The grammar of `commands` and `writers`.

use std::path::Path;

use policy_engine::effects::{CommandPattern, Invocation};
use policy_engine::repo::Memory;

use crate::support::*;

fn assert_meets(pattern: &str, meets: &[&str], misses: &[&str]) {
    let parsed = CommandPattern::parse(pattern).unwrap();
    let is_met = |command: &Invocation| {
        let is_indexed = parsed.key().is_none_or(|key| command.keys().contains(&key));
        is_indexed && parsed.matches(command, Path::new(Memory::ROOT), &repo())
    };
    let cases: Vec<_> =
        meets.iter().map(|c| (*c, "true")).chain(misses.iter().map(|c| (*c, "false"))).collect();
    assert_each(&cases, |command| predicted(command).commands.iter().any(is_met).to_string());
}

#[test]
fn subcommands_and_shorthands_are_met_in_any_spelling() {
    assert_meets("npm install", &["npm i", "npm add x", "npm -s i x"], &["npm ci", "npm run i"]);
    assert_meets("npm run-script deploy", &["npm run deploy"], &["npm run test"]);
    assert_meets("npm publish", &["npm publish --dry-run=false"], &["npm publish --dry-run"]);
    assert_meets(
        "git branch -D",
        &["git branch -df x", "git branch --delete --force x"],
        &["git branch -d x"],
    );
    assert_meets("git branch --delete", &["git branch -D x"], &["git branch -f x"]);
    assert_meets(
        "docker compose down -v",
        &["docker compose -f x down --volumes"],
        &["docker compose down"],
    );
}

#[test]
fn options_are_met_in_any_spelling() {
    assert_meets(
        "git push --force",
        &[
            "git push -f",
            "git push -uf origin x",
            "git push --forc",
            "git push origin +x",
            "git -C docs push -f",
            "git -c alias.p='push -f' p",
            "env A=1 timeout 5 /usr/bin/git push --force",
            "bash -c 'git push -f'",
        ],
        &[
            "git push",
            "git push --force-with-lease",
            "git push -f --dry-run",
            "git push -f --help",
            "echo git push --force",
            "git stash push -f",
            "git push -o -f",
        ],
    );
    assert_meets(
        "git commit --no-verify",
        &["git commit -anm x"],
        &["git commit -m --no-verify", "git commit -mn"],
    );
    assert_meets(
        "rm -rf",
        &["rm -r -f x", "rm x -fR", "rm --recursive --force x"],
        &["rm -r x", "rm -f -- -r"],
    );
    assert_meets(
        "curl -X POST",
        &["curl --request POST x", "curl -sXPOST x"],
        &["curl -X GET POST"],
    );
    assert_meets("claude -p", &["claude --model x -p hi"], &["claude hi"]);
}

#[test]
fn scripts_are_met_by_their_place_or_their_name() {
    assert_meets(
        "scripts/task",
        &[
            "./scripts/task list",
            "bash scripts/task",
            "cd scripts && ./task",
            "PATH=scripts:$PATH task",
        ],
        &["task", "docs/task", "cat scripts/task"],
    );
    assert_meets("scripts/task add", &["sh scripts/task add x"], &["sh scripts/task list add"]);
    assert_meets(
        "taskwrite.py",
        &["python3 /any/where/taskwrite.py"],
        &["python3 other.py taskwrite.py"],
    );
    assert_meets(
        "python3 scripts/x.py",
        &["python scripts/x.py", "cd docs; python3.12 -u ../scripts/x.py"],
        &["python3 x.py"],
    );
    assert_meets("policy attest r", &["target/debug/policy attest r"], &["policy attest other"]);
}

#[test]
fn subcommands_come_first() {
    assert_meets(
        "npm run gen",
        &["npm run gen", "npm --silent run gen -- x"],
        &["npm run generate", "npm test run gen"],
    );
    assert_meets(
        "cargo publish",
        &["cargo +nightly publish", "cargo -q publish -p x"],
        &["cargo test publish"],
    );
    assert_meets("make fmt", &["make -j4 clean fmt"], &["make -n fmt"]);
    assert_meets("warden approve", &["warden --dir x approve"], &["warden status approve"]);
    assert_meets("gh pr merge", &["gh -R a/b pr merge 1"], &["gh pr view merge"]);
    assert_meets("git push * release/*", &["git push origin release/1"], &["git push origin main"]);
}

#[test]
fn variables_are_met_when_they_are_set() {
    assert_meets(
        "WARDEN_*=*",
        &[
            "WARDEN_ROLE=x",
            "WARDEN_ROLE=x ls",
            "export WARDEN_ROLE=x",
            "env WARDEN_ROLE= ls",
            "export WARDEN_ROLE",
        ],
        &["echo WARDEN_ROLE=x", "echo $WARDEN_ROLE"],
    );
}

#[test]
fn a_writer_covers_what_it_starts_and_not_its_redirections() {
    let by = |command| {
        let prediction = predicted(command);
        let by = prediction.changes.iter().find(|change| change.path.ends_with("log")).unwrap().by;
        by.map(|index| prediction.commands[index].program.clone())
    };
    assert_eq!(by("scripts/task add x").as_deref(), Some("task"));
    assert_eq!(by("scripts/task list > log"), None);
    let exempts = |command| {
        let pattern = CommandPattern::parse("make fmt").unwrap();
        pattern.exempts(&predicted(command).commands[0], Path::new(Memory::ROOT), &repo())
    };
    assert!(exempts("make fmt V=1") && !exempts("make fmt clean"));
}

#[test]
fn a_bad_pattern_says_why() {
    for (pattern, reason) in [
        ("", "empty"),
        ("--force", "starts with"),
        ("a | b", "one command"),
        ("a 'b", "not closed"),
    ] {
        assert!(CommandPattern::parse(pattern).unwrap_err().contains(reason), "{pattern}");
    }
}
