//! What a hook call costs.

use std::cell::Cell;

use serde_json::{Value, json};

use super::{GUARDED, hook, pair};
use crate::fixtures::{call, edit, event, fill, project, rules, shell};
use crate::runner::{Bench, Case};

pub(super) fn common(bench: &Bench) {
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
        );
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

pub(super) fn events(bench: &Bench) {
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

pub(super) fn hosts(bench: &Bench) {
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

pub(super) fn opaque(bench: &Bench) {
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

pub(super) fn large(bench: &Bench) {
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

pub(super) fn packs(bench: &Bench) {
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
    let opaque = shell(project, "cargo test");
    cases.extend(pair(bench, "cargo test", project, opaque.clone()));
    bench.run(cases);
    // The rounds may end inside a call, and the files below would then be its breaches.
    bench.send(project, &opaque[1]);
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
