//! Which policy applies, and that it is never stale.

use serde_json::json;

use crate::support::Project;

fn protect(id: &str, path: &str) -> String {
    format!("[[rule]]\nid = '{id}'\nkind = 'protected-path'\npaths = ['{path}']\n")
}

fn policy(rules: &str) -> String {
    format!("version = 1\n{rules}")
}

#[test]
fn the_built_in_rules_apply_until_there_is_a_policy() {
    let project = Project::new();
    project
        .write(".env", "A=1")
        .before_shell("cat .env")
        .is("block")
        .says("recommended/secret-files");
    project.write(".policy/README.md", "").before_shell("cat .env").is("block");
    project.write(".policy/p.toml", policy("")).before_shell("cat .env").is("pass");
}

#[test]
fn nested_policies_add_rules_from_their_own_directory() {
    let project = Project::with_policy(&protect("top", "app/a"));
    project.write("app/.policy/p.toml", policy(&protect("inner", "/b"))).write("app/b", "");
    project.before_write("app/a", "").is("block").says("(top)");
    project.before_write("b", "").is("pass");
    project.before_shell("cd app && rm b").is("block").says("(inner)");
    project.before_shell("rm -r app").is("block").says("(inner)");
}

#[test]
fn a_linked_worktree_is_a_project_of_its_own() {
    let project = Project::with_policy(&protect("top", "/a"));
    project.commit().sh("git worktree add -q .claude/worktrees/x").ok();
    project.before_write(".claude/worktrees/x/a", "").is("block");
    project.before_write(".claude/worktrees/x/b", "").is("pass");
}

#[test]
fn a_repository_cannot_loosen_the_users_rules() {
    let project = Project::with_policy(
        "extends = ['recommended@1']\n[override.'recommended/secret-files']\nenabled = false",
    );
    project.write(".env", "").before_shell("cat .env").is("pass");
    project.write(
        "~/.config/policy/mine.toml",
        policy(&format!("extends = ['recommended@1']\n{}", protect("notes", "~/notes/**"))),
    );
    project.before_shell("cat .env").is("block");
    project.before_shell("echo x > ~/notes/a").is("block").says("(notes)");
}

#[test]
fn an_override_changes_an_extended_rule() {
    let project = Project::with_policy(
        "extends = ['../team/base.toml']\n[override.'base/a']\nverdict = 'warn'",
    );
    project.write("team/base.toml", policy(&protect("a", "a")));
    project.before_write("a", "").is("warn").says("(base/a)");
    project.before_write("team/base.toml", "").is("ask");
}

#[test]
fn the_cache_never_serves_a_stale_policy() {
    let project = Project::with_policy("extends = ['../base.toml']");
    for (round, name) in ["a", "b"].into_iter().cycle().take(12).enumerate() {
        project
            .write("base.toml", policy(&protect("r", name)))
            .sh("touch -d 2020-01-01 base.toml")
            .ok();
        std::thread::sleep(std::time::Duration::from_millis(round as u64 % 3 * 15));
        project.before_write(name, "").is("block");
    }
    assert!(project.exists(".git/policy/cache"));
    project
        .write(".policy/more.toml", policy(&protect("more", "c")))
        .before_write("c", "")
        .is("block");
}

#[test]
fn a_damaged_or_unwritable_cache_changes_no_verdict() {
    let project = Project::with_policy(&protect("r", "guarded"));
    std::thread::sleep(std::time::Duration::from_millis(30));
    project.before_write("guarded", "").is("block");
    for damage in [
        "sed -i s/guarded/guardex/g cache/*",
        "truncate -s 9 cache/*",
        ": > $(ls cache/*)",
        "rm -r cache; touch cache",
        "cd ..; rm -r policy; touch policy",
    ] {
        project.sh(&format!("cd .git/policy && {{ {damage}; }}")).ok();
        project.before_write("guarded", "").is("block");
        project.before_write("free", "").is("pass");
    }
}

#[test]
fn a_policy_as_people_save_it_means_the_same() {
    let text = policy(&protect("r", "a")).replace('\n', "\r\n");
    let utf16: Vec<u8> =
        "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{text}").into_bytes(), utf16] {
        Project::new().write(".policy/P.TOML", bytes).before_write("a", "").is("block").says("(r)");
    }
}

#[test]
fn a_broken_policy_refuses_writes_and_leaves_a_way_to_repair_it() {
    let project = Project::with_policy(&protect("r", "a").replace("paths", "path"));
    project
        .before_write("free", "")
        .is("block")
        .says("policy.toml:5")
        .says("did you mean `paths`?");
    project.before_shell("git push").is("block");
    project.before_write(".policy/policy.toml", "").is("ask");
    project.before_shell("policy lint; cat .policy/policy.toml").is("warn");
    project.hook("Stop", json!({})).is("warn");
}

#[test]
fn a_reminder_comes_once_for_each_agent_and_again_after_compaction() {
    let project = Project::with_policy(&format!("{}verdict = 'remind'", protect("r", "*.md")));
    project.before_write("a.md", "").is("remind");
    project.before_write("a.md", "").is("pass");
    project.before_write("b.md", "").is("remind");
    project.hook("PreToolUse", json!({"agent_id": "x", "tool_name": "Write", "tool_input": {"file_path": "a.md", "content": ""}})).is("remind");
    project.hook("SessionStart", json!({"source": "compact"}));
    project.before_write("a.md", "").is("remind");
}

#[test]
fn a_cloned_policy_reaches_nothing_outside_its_repository() {
    let project = Project::with_policy("extends = ['../../home/x.toml']");
    project.write("~/x.toml", "secret = 'hunter2'");
    assert!(
        !project.policy(&["lint"]).exits(1).says("path-leaves-root").stdout.contains("hunter2")
    );

    let rule = "[log]\npath = 'out/log'\nformat = 'x'\n[[rule]]\nid = 'm'\nkind = 'marker-freshness'\ncommands = ['deploy']\nmarker = 'out/m'";
    for target in ["~", ".git"] {
        let project = Project::with_policy(rule);
        project.sh(&format!("ln -s {target} out")).ok();
        project.policy(&["attest", "m"]).exits(2).says("outside");
        project.before_shell("deploy").is("block");
        assert!(!project.exists("out/m") && !project.exists("out/log"));
    }
}
