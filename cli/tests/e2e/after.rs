//! The `after` gate and `policy restore`.

use serde_json::{Value, json};

use crate::support::{Project, Reply};

pub const RULES: &str = "
[[rule]]
id = 'board'
kind = 'protected-path'
paths = ['/TASKS.md', 'decisions/**']
writers = ['scripts/task']

[[rule]]
id = 'logs'
kind = 'append-only'
paths = ['*.log']
";

pub fn guarded() -> Project {
    let project = Project::with_policy(RULES);
    project
        .write("TASKS.md", "one\n")
        .write("decisions/1.md", "first\n")
        .write("audit/a.log", "a\nb\n")
        .commit();
    project
}

fn call(id: &str, command: &str) -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": id})
}

/// The calls that a test plays out by hand.
pub trait Agent {
    fn begins(&self, id: &str) -> Reply;
    fn ends(&self, id: &str) -> Reply;
    fn stops(&self) -> Reply;

    /// A call that cannot be predicted, during which `script` runs.
    fn opaquely(&self, script: &str) -> Reply;
}

impl Agent for Project {
    fn begins(&self, id: &str) -> Reply {
        self.hook("PreToolUse", call(id, "cargo run"))
    }

    fn ends(&self, id: &str) -> Reply {
        self.hook("PostToolUse", call(id, "cargo run"))
    }

    fn stops(&self) -> Reply {
        self.hook("Stop", json!({"stop_hook_active": false, "background_tasks": []}))
    }

    #[track_caller]
    fn opaquely(&self, script: &str) -> Reply {
        self.begins("opaque").is("pass");
        self.sh(script).ok();
        self.ends("opaque")
    }
}

#[test]
fn every_kind_of_damage_is_told_and_undone() {
    let listing = "find . -path ./.git -prune -o -printf '%p %y %m %l\\n' | sort; cat TASKS.md decisions/* audit/*";
    for script in [
        "echo two > TASKS.md",
        "printf 'uno\\n' > t && touch -r TASKS.md t && cat t > TASKS.md && touch -r t TASKS.md && rm t",
        "chmod +x TASKS.md",
        "rm -r decisions",
        "mkdir decisions/new && echo x > decisions/new/2.md",
        "mkdir decisions/empty",
        "rm TASKS.md && ln -s /etc/passwd TASKS.md",
        "rm TASKS.md && mkdir TASKS.md && touch TASKS.md/x",
        "rm TASKS.md && mkfifo TASKS.md",
        "sed -i 1d audit/a.log",
        "touch \"decisions/$(printf 'x\\377\\n.md')\"",
    ] {
        let project = guarded();
        project.write("audit/a.log", "a\nb\nuncommitted\n").sh("chmod 600 decisions/1.md").ok();
        let before = project.sh(listing).stdout;
        assert_eq!(project.opaquely(script).says("policy restore").verdict(), "block", "{script}");
        project.policy(&["restore"]).ok();
        assert_eq!(project.sh(listing).stdout, before, "{script}");
        project.stops().is("pass");
        project.opaquely("true").is("pass");
    }
}

#[test]
fn what_breaks_no_rule_is_no_breach() {
    let project = guarded();
    for script in [
        "echo c >> audit/a.log",
        "touch TASKS.md",
        "echo x > new.log",
        "cp TASKS.md t && mv t TASKS.md",
        "mkdir -p x/decisions",
    ] {
        assert_eq!(project.opaquely(script).verdict(), "pass", "{script}");
    }
    project.write("TASKS.md", "a person's edit\n");
    project.opaquely("true").is("pass");
    assert_eq!(project.sh("git status --porcelain --ignored | grep -c policy").stdout, "0\n");
}

#[test]
fn a_breach_holds_the_stop_once_and_commits_until_it_is_mended() {
    let project = guarded();
    project.opaquely("echo two > TASKS.md; echo x > other").is("block");
    project.stops().is("block").says("TASKS.md");
    project.stops().is("pass");
    project.before_shell("git add other && git commit -m x").is("pass");
    project.before_shell("git commit -am x").is("block").says("open breach");
    project.sh("git add -A && policy check --staged").exits(1);
    project.write("TASKS.md", "one\n");
    project.before_shell("git commit -am x").is("pass");
}

#[test]
fn a_commit_hears_of_a_breached_file_once() {
    let project = guarded();
    project.opaquely("echo forged > audit/a.log").is("block");
    project
        .sh("git add -A && policy check --staged")
        .exits(1)
        .says("open breach")
        .says("1 violation in");
}

#[test]
fn a_breach_can_be_undone_by_hand() {
    let project = guarded();
    project.opaquely("echo x > TASKS.md; echo x > decisions/2.md").is("block");
    project.before_write("TASKS.md", "other\n").is("block").says("run `policy restore`");
    project.before_shell("mv decisions/2.md decisions/3.md").is("block");
    project.agent_runs("git restore TASKS.md && rm decisions/2.md").is("pass");
    project.stops().is("pass");
    project.before_shell("rm TASKS.md").is("block");
}

#[test]
fn a_condition_on_content_that_is_not_known_yet_is_judged_afterwards() {
    let project = Project::with_policy(
        "[[rule]]\nid = 'r'\nkind = 'protected-path'\npaths = ['a']\nwhen = \"added.exists(line, line.contains('Linux'))\"",
    );
    project.write("a", "one\n").commit();
    project.agent_runs("date >> a").is("pass");
    project.agent_runs("echo Linux $(date) >> a").is("block").says("breach");
}

#[test]
fn restore_keeps_what_it_replaces_and_a_logs_later_lines() {
    let project = guarded();
    project.opaquely("echo forged > audit/a.log").is("block");
    project.agent_runs("echo c >> audit/a.log").is("pass");
    project.opaquely("echo again > audit/a.log").is("block");
    project.opaquely("echo d >> audit/a.log").is("pass");
    let report = project.policy(&["restore", "audit", "--format", "json"]).ok().json();
    assert_eq!(project.read("audit/a.log"), "a\nb\nc\nd\n");
    assert_eq!(project.read(report[0]["replaced"].as_str().unwrap()), "again\nd\n");
    project.policy(&["restore", "TASKS.md"]).exits(2).says("no open breach");
}

#[test]
fn restore_never_writes_through_a_link() {
    let project = guarded();
    project.write("~/outside/a.log", "mine\n");
    project.opaquely("rm -r audit && ln -s ~/outside audit").is("block");
    project.policy(&["restore"]).exits(1).says("leads somewhere else");
    assert_eq!(project.read("~/outside/a.log"), "mine\n");
}

#[test]
fn a_writer_is_no_breach_even_beside_another_call() {
    let project = guarded();
    project
        .write("scripts/task", "#!/bin/sh\n$(which tee) TASKS.md </dev/null; cargo -V")
        .sh("chmod +x scripts/task")
        .ok();
    project.begins("other");
    project.agent_runs("scripts/task add").is("pass");
    assert_eq!(project.read("TASKS.md"), "");
    project.ends("other").is("pass");
}

#[test]
fn an_edit_that_a_person_approved_is_no_breach_of_another_call() {
    let project = guarded();
    let edit = json!({"tool_name": "Write", "tool_use_id": "w", "tool_input": {"file_path": ".policy/more.toml", "content": "version = 1"}});
    project.begins("other");
    project.hook("PreToolUse", edit.clone()).is("ask");
    project.write(".policy/more.toml", "version = 1");
    project.hook("PostToolUse", edit).is("pass");
    project.ends("other").is("pass");
}

#[test]
fn an_overlapping_call_hides_no_breach_and_a_lost_one_makes_none() {
    let project = guarded();
    project.begins("a");
    project.write("TASKS.md", "by a\n");
    project.opaquely("true").is("pass");
    project.ends("a").is("block").says("TASKS.md");

    let project = guarded();
    project.begins("denied");
    project.write("TASKS.md", "by a person\n");
    project.opaquely("true").is("pass");
    project.stops().is("pass");

    project.begins("unreported");
    project.write("TASKS.md", "by the call\n");
    project.stops().is("block");
}

#[test]
fn a_background_call_is_watched_until_the_host_says_it_is_over() {
    let project = guarded();
    let launch = json!({"tool_name": "Bash", "tool_use_id": "b", "tool_input": {"command": "cargo run", "run_in_background": true}});
    project.hook("PreToolUse", launch.clone()).is("pass");
    project.hook("PostToolUse", launch).is("pass");
    project.write("TASKS.md", "late\n");
    project.agent_runs("ls").is("block").says("TASKS.md");
    project.policy(&["restore"]).ok();
    project.stops().is("pass");
    project.write("TASKS.md", "by a person\n");
    project.agent_runs("ls").is("pass");
}

#[test]
fn git_moving_clean_files_is_no_breach_but_a_commit_hides_none() {
    let project = guarded();
    project.sh("git switch -qc other && echo two > TASKS.md && git rm -q decisions/1.md && echo x >> audit/a.log && git commit -qam other").ok();
    project.sh("git switch -q main && echo y >> audit/a.log && git commit -qam main").ok();
    for script in [
        "git switch -q other",
        "git switch -q main",
        "git merge other; true",
        "git merge --abort",
        "git merge other; true",
    ] {
        assert_eq!(project.opaquely(script).verdict(), "pass", "{script}");
    }
    project.before_write("audit/a.log", "a\nb\ny\n").is("block");
    project.before_write("audit/a.log", "a\nb\nx\ny\n").is("pass");
    project
        .opaquely("printf 'a\\nb\\nx\\ny\\n' > audit/a.log && git commit -qam merged")
        .is("pass");
    project.opaquely("echo three > TASKS.md && git commit -qam sneaked").is("block");
}

#[test]
fn a_call_cannot_switch_off_the_rule_that_it_breaks() {
    let project = guarded();
    project
        .opaquely("rm -r .policy && echo two > TASKS.md")
        .is("block")
        .says("(board)")
        .says("(self-protection)");
    project.policy(&["restore"]).ok();
    assert_eq!(project.read("TASKS.md"), "one\n");

    project
        .write(".policy/policy.toml", format!("version = 1\nwhen = \"file('on').exists\"\n{RULES}"))
        .write("on", "");
    project.opaquely("rm on && echo two > TASKS.md").is("block").says("(board)");
}

#[test]
fn nested_policies_other_checkouts_and_folders_without_git_are_watched() {
    let project = Project::new();
    project
        .write("app/.policy/p.toml", format!("version = 1\n{RULES}"))
        .write("app/TASKS.md", "one\n")
        .commit();
    project.opaquely("echo two > app/TASKS.md").is("block");

    project.sh("git worktree add -q ../linked").ok();
    project.hook("PreToolUse", call("l", "cd ../linked/app && cargo run")).is("pass");
    project.write("../linked/app/TASKS.md", "two\n");
    project.hook("PostToolUse", call("l", "cd ../linked/app && cargo run")).is("block");

    let project = Project::without_git();
    project.write(".policy/p.toml", format!("version = 1\n{RULES}")).write("TASKS.md", "one\n");
    project.opaquely("echo two > TASKS.md").is("block");
    project.policy(&["restore"]).ok();
    assert_eq!(project.read("TASKS.md"), "one\n");
}

#[test]
fn a_document_that_cannot_be_foreseen_is_judged_afterwards() {
    let project = Project::with_policy(
        "[[rule]]\nid = 'short'\nkind = 'document'\npaths = ['n.txt']\nmax_lines = 2",
    );
    project.agent_runs("od -An -w2 -N6 /dev/urandom -v > n.txt").is("block").says("3 lines");
    project.write("n.txt", "mended\n");
    project.stops().is("pass");
}

#[test]
fn state_holds_no_clean_file_no_secret_and_one_copy_of_a_log() {
    let project = guarded();
    project.write(".policy/s.toml", "version = 1\n[[rule]]\nid = 's'\nkind = 'protected-path'\npaths = ['key']\noperations = ['read', 'change']");
    project.write("key", "hunter2").write("audit/a.log", "line\n".repeat(200_000));
    (0..10).for_each(|_| drop(project.opaquely("echo more >> audit/a.log").is("pass")));
    project.opaquely("echo hunter3 > key").is("block");
    project.sh("grep -rlE 'hunter|first' .git/policy").exits(1);
    let kilobytes: usize =
        project.sh("du -sk .git/policy | cut -f1").stdout.trim().parse().unwrap();
    assert!(kilobytes < 1200, "{kilobytes} kB");
    project.policy(&["restore"]).exits(1).says("read-protected");
}

#[test]
fn a_nested_policy_that_appears_later_is_noticed() {
    let project = guarded();
    project
        .opaquely("mkdir audit/.policy && echo 'version = 1' > audit/.policy/p.toml")
        .is("block");
    project.policy(&["restore"]).ok();
    project
        .write("audit/.policy/p.toml", format!("version = 1\n{}", RULES.replace("board", "inner")));
    project.opaquely("echo x > audit/TASKS.md").is("block").says("(inner)");
}

#[test]
fn an_agent_may_ask_to_restore_a_broken_policy_and_the_person_hears_of_a_restore() {
    let project = guarded();
    project.opaquely("echo junk > .policy/policy.toml").is("block");
    project.before_shell("policy restore").is("ask");
    project.policy(&["restore"]).ok();
    project.opaquely("echo two > TASKS.md").is("block");
    project.agent_runs("policy restore").is("warn").says(".git/policy/replaced/");
}

#[test]
fn everyday_git_raises_no_alarm() {
    let project = guarded();
    let history = "git config core.autocrlf true; git tag start; git switch -qc other
        echo '# note' >> .policy/policy.toml; mkdir decisions/new; echo x > decisions/new/2.md; echo x >> audit/a.log
        git add -A; git commit -qm other; git switch -qc bare; git rm -rq .policy decisions; git commit -qm bare
        git switch -q main; echo y >> audit/a.log; git commit -qam main";
    project.sh(history).ok();
    for script in [
        "git switch -q other",
        "git switch -q bare",
        "git switch -q main",
        "git rebase other; true",
        "printf 'a\\nb\\nx\\ny\\n' > audit/a.log; git add -A; GIT_EDITOR=true git rebase --continue",
        "git worktree add -q inner start && git worktree remove inner",
        "git worktree add -q inner start",
        "echo z >> audit/a.log; git stash -q; git stash pop -q; git commit -qam z",
        "git revert --no-edit HEAD",
        "git switch -q --detach start && git merge -q --squash other",
        "git commit -qm squashed && git gc -q",
    ] {
        let reply = project.opaquely(script);
        assert_eq!(reply.verdict(), "pass", "{script}\n{}", reply.text());
    }
    project.opaquely("echo forged > TASKS.md").is("block");
}

#[test]
fn a_marker_that_a_script_renews_is_a_breach_and_an_approved_attest_is_none() {
    let rule = "[[rule]]\nid = 'm'\nkind = 'marker-freshness'\ncommands = ['deploy']\nmarker = '.m/ok'\nmax_age = '1h'\nwriters = ['policy attest m']";
    let project = Project::with_policy(rule);
    project.write(".gitignore", ".m/").write(".m/ok", "").sh("touch -d '2 hours ago' .m/ok").ok();
    project.opaquely("touch .m/ok").is("block");
    project.policy(&["restore"]).ok();
    project.before_shell("deploy").is("block").says("old");
    project.agent_runs("policy attest m && cargo --unknown; true").is("pass");
    project.before_shell("deploy").is("pass");
}
