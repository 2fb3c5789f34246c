//! What the other commands cost, and how costs grow.

use serde_json::json;

use super::hook;
use crate::fixtures::{self, call, fill, project, rules, shell};
use crate::runner::{Bench, Case};

pub(super) fn triage(bench: &Bench) {
    let project = &project(&rules(800, false));
    let patterns: String =
        (4..800).step_by(8).map(|n| format!("^error\\[E{n}\\]: \\w+ is not set$\n")).collect();
    project
        .write("patterns", patterns)
        .write("small.log", fixtures::log(10))
        .write("large.log", fixtures::log(100));
    let mut cases = Vec::from(["small.log", "large.log"].map(|log| {
        bench.policy(format!("100 patterns, {log}"), project, &["triage", log]).says("OPS")
    }));
    if project.sh("command -v rg").code == 0 {
        cases.push(
            Case::new(
                "ripgrep, the same patterns, large.log",
                project,
                &["rg", "-f", "patterns", "large.log"],
            )
            .says("PORT"),
        );
    }
    bench.run(cases);
}

pub(super) fn check(bench: &Bench) {
    let project = &project(&format!(
        "[[rule]]\nid = 'logs'\nkind = 'append-only'\npaths = ['src/d1/**']\n{}",
        rules(40, false)
    ));
    fill(project, "src", 10_000, "");
    project.commit().sh("git switch -qc work").ok();
    fill(project, "src", 10_000, "more\n");
    project.commit().sh("git gc -q").ok();
    let git = "f=$(git merge-base main HEAD); git ls-tree -r -z main; git diff --raw -z -M $f HEAD; git cat-file blob main:.policy/policy.toml
        git ls-tree -r --object-only main src/d1 | git cat-file --batch";
    bench.run(vec![
        bench
            .policy("check --base, 10,000 changed files", project, &["check", "--base", "main"])
            .says("ok"),
        Case::new("the git commands that it needs", project, &["sh", "-c", git]),
    ]);
}

pub(super) fn commands(bench: &Bench) {
    let (small, large) = (&project(&rules(40, true)), &project(&rules(1000, true)));
    let commands = [
        "git status",
        "cargo test 2>&1 | tail -20",
        "sed -n 1,40p src/main.rs",
        "rm vendor/lib0/a.rs",
        "grep -rn TODO src",
    ];
    let line = |n: usize| {
        let call = json!({"type": "tool_use", "id": format!("call_{n}"), "name": "Bash", "input": {"command": commands[n % commands.len()]}});
        format!(
            "{}\n",
            json!({"type": "assistant", "cwd": small.root, "sessionId": "s", "message": {"role": "assistant", "content": [call]}})
        )
    };
    let record = r#"{"version":1,"time":"2027-01-02T09:00:00Z","event":"finding","rule":"rule-1","verdict":"block","path":"a.lock1"}"#;
    for count in [10_000, 100_000] {
        small
            .write(&format!("~/{count}.jsonl"), (0..count).map(line).collect::<String>())
            .write(&format!("~/{count}.log"), format!("{record}\n").repeat(count));
    }
    let mut cases = vec![
        bench.policy("lint, 40 rules with a test each", small, &["lint"]).says("ok"),
        bench.policy("lint, 1,000 rules with a test each", large, &["lint"]).says("ok"),
    ];
    let plain: [&[&str]; 8] = [
        &["explain", "ls"],
        &["rules"],
        &["schema"],
        &["attest", "rule-5"],
        &["waive", "--list"],
        &["restore"],
        &["check", "--staged"],
        &["doctor"],
    ];
    cases.extend(plain.map(|args| bench.policy(args.join(" "), small, args)));
    for count in [10_000, 100_000] {
        cases.push(
            bench
                .policy(
                    format!("replay, {count} calls"),
                    small,
                    &["replay", &format!("../home/{count}.jsonl")],
                )
                .says("rule-0"),
        );
        cases.push(
            bench
                .policy(
                    format!("log, {count} records"),
                    small,
                    &["log", &format!("../home/{count}.log")],
                )
                .says("rule-1"),
        );
    }
    bench.run(cases);
}

pub(super) fn growth(bench: &Bench) {
    let document = "[[rule]]\nid = 'data'\nkind = 'document'\npaths = ['/data.json']\nschema = { items = { required = ['id'] } }\n";
    let (project, many) =
        (&project(&format!("{document}{}", rules(40, false))), &project(&rules(10_000, false)));
    let mut cases =
        vec![hook(bench, "10,000 rules: git status", many, &shell(many, "git status")[0])];
    for n in [1, 10] {
        let heredoc = format!(
            "cat > notes.txt <<'END'\n{}END",
            "a line of some forty bytes, more or less\n".repeat(12_500 * n)
        );
        let line = (0..200 * n)
            .map(|at| format!("echo {at} >> out/f{at}.txt"))
            .collect::<Vec<_>>()
            .join(" && ");
        let data =
            json!((0..5_000 * n).map(|id| json!({"id": id, "name": "item"})).collect::<Vec<_>>())
                .to_string();
        cases.push(hook(
            bench,
            format!("a heredoc of {} kB", heredoc.len() / 1000),
            project,
            &shell(project, &heredoc)[0],
        ));
        cases.push(hook(
            bench,
            format!("a line of {} commands", 200 * n),
            project,
            &shell(project, &line)[0],
        ));
        cases.push(hook(
            bench,
            format!("a document of {} kB", data.len() / 1000),
            project,
            &call(project, "Write", json!({"file_path": "data.json", "content": data}))[0],
        ));
    }
    bench.run(cases);
}
