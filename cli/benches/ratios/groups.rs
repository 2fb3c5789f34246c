//! What is measured. The cases of one table run in the same rounds.

use std::cell::Cell;

use serde_json::{Value, json};

use crate::fixtures::{self, call, edit, event, fill, project, rules, shell};
use crate::runner::{Bench, Case};
use crate::support::Project;

type Group = fn(&Bench);

pub const ALL: [(&str, Group); 10] = [
    ("common", common),
    ("events", events),
    ("hosts", hosts),
    ("opaque", opaque),
    ("large", large),
    ("packs", packs),
    ("triage", triage),
    ("check", check),
    ("commands", commands),
    ("growth", growth),
];

const GUARDED: &str = "[[rule]]\nid = 'guarded'\nkind = 'protected-path'\npaths = ['guarded/**']\n";

fn hook<'a>(
    bench: &Bench,
    name: impl Into<String>,
    project: &'a Project,
    payload: &Value,
) -> Case<'a> {
    bench.policy(name, project, &["hook"]).input(payload).says("")
}

/// The two hook calls around one tool call, each timed with the other one in its place.
fn pair<'a>(
    bench: &'a Bench,
    name: &str,
    project: &'a Project,
    [before, after]: [Value; 2],
) -> [Case<'a>; 2] {
    let (first, second) = (
        hook(bench, format!("{name}, before"), project, &before),
        hook(bench, format!("{name}, after"), project, &after),
    );
    [
        first.after(move || bench.send(project, &after)),
        second.after(move || bench.send(project, &before)),
    ]
}

fn common(bench: &Bench) {
    let (edited, edits) = (project(&rules(40, false)), Cell::new(0));
    let peer = project(&rules(40, false));
    let projects = [40, 1000].map(|count| (count, project(&rules(count, false))));
    let mut cases = Vec::new();
    for (count, project) in &projects {
        for command in
            ["git status", "ls -la src && cat README.md | head -5", "echo done > notes.txt"]
        {
            cases.push(hook(
                bench,
                format!("{count} rules: {command}"),
                project,
                &shell(project, command)[0],
            ));
        }
        cases.push(hook(
            bench,
            format!("{count} rules: Edit"),
            project,
            &edit(project, "src/main.rs", "main", "run")[0],
        ));
        cases.push(hook(
            bench,
            format!("{count} rules: after git status"),
            project,
            &shell(project, "git status")[1],
        ));
    }
    let touch = || {
        _ = edited.write(
            ".policy/policy.toml",
            format!("version = 1 # {}\n{}", edits.replace(edits.get() + 1), rules(40, false)),
        )
    };
    cases.push(
        hook(
            bench,
            "40 rules: the first call after a policy edit",
            &edited,
            &shell(&edited, "git status")[0],
        )
        .after(touch),
    );
    if let Some(command) = &bench.options.peer {
        bench.options.peer_setup.iter().for_each(|setup| _ = peer.sh(setup).ok());
        cases.push(
            Case::new("peer: git status", &peer, &command.split(' ').collect::<Vec<_>>())
                .input(&shell(&peer, "git status")[0]),
        );
    }
    bench.run(cases);
}

fn events(bench: &Bench) {
    let project = &project(&format!("extends = ['recommended@1']\n{}", rules(40, false)));
    let failed = json!({"tool_name": "Bash", "tool_input": {"command": "false"}, "error": "Exit code 1\nerror[E12]: PORT is not set"});
    let mut cases = vec![
        hook(
            bench,
            "Read",
            project,
            &call(project, "Read", json!({"file_path": project.path("README.md")}))[0],
        ),
        hook(
            bench,
            "a refused Write, with its audit record",
            project,
            &call(project, "Write", json!({"file_path": "a.lock1", "content": "x"}))[0],
        )
        .says("deny"),
        hook(
            bench,
            "a refused command, with its audit record",
            project,
            &shell(project, "deploy3 --force")[0],
        )
        .says("deny"),
        hook(
            bench,
            "a refusal that needs CEL",
            project,
            &shell(project, "git push --force origin main")[0],
        )
        .says("deny"),
        bench.policy("a failed command that triage labels", project, &["hook"]).input(&event(
            project,
            "PostToolUseFailure",
            failed,
        )),
        bench
            .policy("start", project, &["hook"])
            .input(&event(project, "SessionStart", json!({"source": "compact"})))
            .says("rules"),
        hook(
            bench,
            "prompt",
            project,
            &event(project, "UserPromptSubmit", json!({"prompt": "Go on."})),
        ),
        hook(bench, "stop", project, &event(project, "Stop", json!({"stop_hook_active": false}))),
    ];
    cases.extend(pair(bench, "git commit", project, shell(project, "git commit -m wip")));
    bench.run(cases);
}

fn hosts(bench: &Bench) {
    let project = &project(&rules(40, false));
    let (input, cwd) = (json!({"command": "git status"}), &project.root);
    let claude = &shell(project, "git status")[0];
    let payloads = [
        ("claude-code", claude.clone()),
        (
            "codex",
            json!({"hook_event_name": "PreToolUse", "cwd": cwd, "turn_id": "t", "tool_name": "Bash", "tool_input": input}),
        ),
        (
            "gemini",
            json!({"hook_event_name": "BeforeTool", "cwd": cwd, "tool_name": "run_shell_command", "tool_input": input}),
        ),
        ("copilot", json!({"sessionId": "s", "cwd": cwd, "toolName": "bash", "toolArgs": input})),
        (
            "cursor",
            json!({"hook_event_name": "preToolUse", "cursor_version": "2", "cwd": cwd, "tool_name": "Shell", "tool_input": input}),
        ),
    ];
    let case = |(host, payload): &(&str, Value)| {
        let event: &[&str] = if *host == "copilot" { &["--event", "preToolUse"] } else { &[] };
        bench.policy(*host, project, &[&["hook", "--host", host], event].concat()).input(payload)
    };
    let mut cases: Vec<_> = payloads.iter().map(case).collect();
    let settings: Value = project.read(".claude/settings.json").parse().unwrap();
    // The wired command finds `policy` on the path, and that must be the binary that is measured.
    let dir = std::path::Path::new(&bench.options.binary).parent().unwrap();
    let wired = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    cases.extend(["/bin/sh", "/bin/bash"].map(|shell| {
        Case::new(format!("the wired command, through {shell}"), project, &[shell, "-c", wired])
            .with_path(dir)
            .input(claude)
            .says("")
    }));
    bench.run(cases);
}

fn opaque(bench: &Bench) {
    for (files, others) in [(50, 0), (50, 40), (50, 1000), (1000, 0), (10_000, 0)] {
        let project = &project(&format!("{GUARDED}{}", rules(others, false)));
        fill(project, "guarded", files, "");
        project.commit();
        let name = format!("{files} guarded files, {} rules", others + 1);
        let mut cases = Vec::from(pair(
            bench,
            &format!("{name}: cargo test"),
            project,
            shell(project, "cargo test"),
        ));
        cases.push(hook(
            bench,
            format!("{name}: git status"),
            project,
            &shell(project, "git status")[0],
        ));
        bench.run(cases);
    }
}

fn large(bench: &Bench) {
    let projects = [100, 100_000].map(|files| {
        let project = project(GUARDED);
        fill(&project, "guarded", 50, "");
        fill(&project, "src", files, "");
        project.commit();
        (files, project)
    });
    let mut cases = Vec::new();
    for (files, project) in &projects {
        cases.extend(["git status", "grep -rn TODO src"].map(|command| {
            hook(bench, format!("{files} files: {command}"), project, &shell(project, command)[0])
        }));
        cases.push(hook(
            bench,
            format!("{files} files: Edit"),
            project,
            &edit(project, "src/main.rs", "main", "run")[0],
        ));
        cases.extend(pair(
            bench,
            &format!("{files} files: cargo test"),
            project,
            shell(project, "cargo test"),
        ));
    }
    bench.run(cases);
}

fn packs(bench: &Bench) {
    let project =
        &project("extends = ['recommended@1', 'codearbiter@1', 'warden@1', 'devrites@1']\n");
    project.write(".codearbiter/CONTEXT.md", "---\narbiter: enabled\n---\n<!--INITIALIZED-->\n");
    project.write(".warden/warden.json", r#"{"schema": 1, "wardenVersion": "1.0.0", "projectId": "demo", "taskIdPattern": "^T-[0-9]+$"}"#);
    let state = "# State\n\n## Cursor\n\n| Key | Value |\n|---|---|\n| phase | frame |\n| status | running |\n| next_action | write the brief |\n";
    project
        .write(".devrites/work/login/state.md", state)
        .write(".devrites/ACTIVE", "login\n")
        .commit()
        .sh("git switch -qc work")
        .ok();
    let mut cases = vec![
        hook(bench, "git status", project, &shell(project, "git status")[0]),
        hook(
            bench,
            "an Edit of source, before",
            project,
            &edit(project, "src/main.rs", "main", "run")[0],
        ),
        hook(
            bench,
            "an Edit of source, after",
            project,
            &edit(project, "src/main.rs", "main", "run")[1],
        ),
    ];
    cases.extend(pair(bench, "cargo test", project, shell(project, "cargo test")));
    bench.run(cases);
    for n in 0..200 {
        project.write(&format!(".codearbiter/decisions/{n:04}-part.md"), format!("---\ntitle: Part {n}\nstatus: accepted\ngoverns: src/part{n}/*, lib/*.{n}\n---\n# Part {n}\n"));
    }
    project
        .commit()
        .write(
            "src/big.py",
            (0..5000)
                .map(|n| format!("value_{n} = compute({n}, 'some text')\n"))
                .collect::<String>(),
        )
        .sh("git add src")
        .ok();
    bench.run(vec![
        bench.policy("start, with 200 decisions", project, &["hook"]).input(&event(
            project,
            "SessionStart",
            json!({"source": "compact"}),
        )),
        hook(
            bench,
            "after an Edit, with 200 decisions",
            project,
            &edit(project, "src/main.rs", "main", "run")[1],
        ),
        hook(bench, "a commit of 5,000 lines", project, &shell(project, "git commit -m big")[0]),
        hook(
            bench,
            "an edit of state.md",
            project,
            &edit(project, ".devrites/work/login/state.md", "the brief", "the spec")[0],
        ),
    ]);
}

fn triage(bench: &Bench) {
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

fn check(bench: &Bench) {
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

fn commands(bench: &Bench) {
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

fn growth(bench: &Bench) {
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
