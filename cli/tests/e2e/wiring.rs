//! Self-protection of the hook wiring.

use serde_json::{Value, json};

use crate::init::HOSTS;
use crate::support::{Project, Reply};

const SETTINGS: &str = ".claude/settings.json";

fn wired() -> Project {
    let project = Project::with_policy("");
    let hosts: Vec<_> = HOSTS.iter().flat_map(|(host, ..)| ["--host", host]).collect();
    project.policy(&[&["init", "--git-hook"], &hosts[..]].concat()).ok();
    project.commit();
    project
}

fn edit(project: &Project, file: &str, change: impl FnOnce(&mut Value)) -> Reply {
    let mut settings: Value = project.read(file).parse().unwrap();
    change(&mut settings);
    project.before_write(file, &settings.to_string())
}

#[test]
fn our_entries_are_guarded_and_the_rest_of_the_file_is_not() {
    let project = wired();
    for (_, file, command) in HOSTS {
        edit(&project, file, |it| it["theme"] = json!("dark")).is("pass");
        edit(&project, file, |it| it["hooks"]["Other"] = json!([{"command": "lint"}])).is("pass");
        edit(&project, file, |it| it["hooks"] = json!({})).is("ask").says("removes");
        edit(&project, file, |it| *it.pointer_mut(command).unwrap() = json!("true")).is("ask");
        project.before_write(file, "{").is("ask").says("parses");
        project.before_shell(&format!("rm {file}")).is("ask");
    }
    let group = |key: &'static str, value: Value| {
        move |it: &mut Value| it["hooks"]["PreToolUse"][0][key] = value
    };
    edit(&project, SETTINGS, group("matcher", json!("Read"))).is("ask").says("matcher");
    edit(&project, SETTINGS, group("matcher", json!("*"))).is("pass");
    edit(&project, SETTINGS, |it| it["hooks"]["Stop"][0]["hooks"][0]["async"] = json!(true))
        .is("ask");
}

#[test]
fn what_makes_a_host_ignore_its_file_is_guarded() {
    let project = wired();
    let with =
        |start: &str, file| project.before_write(file, &format!("{start}{}", project.read(file)));
    with("// note\n", SETTINGS).is("ask").says("comment");
    with("// note\n", ".gemini/settings.json").is("pass");
    with("\u{feff}", ".codex/hooks.json").is("ask").says("byte-order mark");
    with("\u{feff}", SETTINGS).is("pass");
    let http = json!([{"hooks": [{"type": "http"}]}]);
    edit(&project, ".codex/hooks.json", |it| it["hooks"]["PreCompact"] = http).is("ask");
}

#[test]
fn every_off_switch_is_guarded_even_in_a_file_that_does_not_exist() {
    let project = wired();
    let disabled = format!(
        "[hooks.state.'{}:pre_tool_use:0:0']\nenabled = false",
        project.path(".codex/hooks.json").display()
    );
    for (file, off, harmless) in [
        (
            ".claude/settings.local.json",
            r#"{"disableAllHooks": true}"#,
            r#"{"disableAllHooks": false}"#,
        ),
        ("~/.claude/settings.json", r#"{"env": {"PATH": "/bin"}}"#, r#"{"env": {"DEBUG": "1"}}"#),
        (".codex/config.toml", "[features]\nhooks = false", "[features]\nplugins = false"),
        ("~/.codex/config.toml", &disabled, &disabled.replace(":0:0", ":1:0")),
        ("~/.gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#, "{}"),
        (
            "~/.gemini/settings.json",
            r#"{"hooksConfig": {"disabled": ["policy"]}}"#,
            r#"{"hooksConfig": {"disabled": ["lint"]}}"#,
        ),
        (".github/copilot/settings.local.json", r#"{"disableAllHooks": true}"#, "{}"),
    ] {
        project.before_write(file, off).is("ask");
        project.before_write(file, harmless).is("pass");
    }
}

#[test]
fn a_switch_thrown_unseen_is_a_breach_and_is_not_loaded() {
    let project = wired();
    let local = ".claude/settings.local.json";
    project.tool_writes(local, r#"{"disableAllHooks": true}"#).is("block").says("disableAllHooks");
    project.hook("ConfigChange", json!({"file_path": project.path(local)})).is("block");
}

#[test]
fn the_git_hook_is_guarded_once_it_is_installed() {
    let (project, bare) = (wired(), Project::with_policy(""));
    bare.write(".git/hooks/pre-commit", "#!/bin/sh\nlint\n");
    for command in [
        "git config core.hooksPath /dev/null",
        "git -c core.hooksPath=x commit -m m",
        "git commit -n -m m",
        "chmod -x .git/hooks/pre-commit",
        "rm .git/hooks/pre-commit",
    ] {
        project.before_shell(command).is("ask");
        bare.before_shell(command).is("pass");
    }
    project.before_shell("policy init --remove").is("ask");
    for command in ["git config core.hooksPath", "chmod +x .git/hooks/pre-commit"] {
        project.before_shell(command).is("pass");
    }
    let longer = project.read(".git/hooks/pre-commit") + "lint\n";
    project.before_write(".git/hooks/pre-commit", &longer).is("pass");
    let early_exit = project.read(".git/hooks/pre-commit").replacen('\n', "\nexit 0\n", 1);
    project.before_write(".git/hooks/pre-commit", &early_exit).is("ask");
    project.agent_runs("git config user.name Someone").is("pass");
}
