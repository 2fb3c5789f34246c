//! Git commands: working files, commits, branches and pushes.

use policy_engine::Action;
use policy_engine::effects::{CommittedFile, GitCall, Prediction, Push, predict};
use policy_engine::repo::{Disk, Head, Memory};

use crate::support::*;

/// `log` is modified, `docs/a.md` staged and `new` untracked.
fn busy() -> Memory {
    let mut repo = Memory::new();
    repo.commit("log", "one\n");
    repo.commit("docs/a.md", "a\n");
    repo.write("log", "one\ntwo\n");
    repo.stage("docs/a.md", "A\n");
    repo.write("new", "n\n");
    repo
}

fn run(command: &str) -> Prediction {
    predicted_in(&busy(), &Action::shell(command))
}

fn last_git(command: &str) -> GitCall {
    run(command).commands.pop().unwrap().git.unwrap()
}

#[test]
fn whole_tree_commands_touch_what_differs() {
    let cases = [
        ("git checkout .", "change log =one/"),
        ("git restore docs", ""),
        ("git restore -S docs && git restore docs", "change docs/a.md =a/"),
        ("git add log && git restore log", ""),
        ("git reset --hard", "change docs/a.md =a/, change log =one/, opaque"),
        ("git commit -am x && git reset --hard", "opaque"),
        ("git clean -fd", "delete new"),
        ("git stash -u -- new", "delete new"),
        ("git stash && make && git stash pop", "opaque"),
        ("git show HEAD:log > log", "change log =one/"),
        ("git rm -r docs", "delete docs/a.md"),
    ];
    assert_each(&cases, |command| summary(&run(command)));
}

#[test]
fn a_commit_holds_what_the_line_stages() {
    let cases = [
        ("git commit", "docs/a.md =A/"),
        ("git commit -a", "docs/a.md =A/, log =one/two/"),
        ("git commit log", "log =one/two/"),
        ("git add new && git commit", "docs/a.md =A/, new =n/"),
        ("git reset && git add new && echo x >> new && git commit", "new =n/"),
        ("echo s > secret && git add . && git commit secret", "secret =s/"),
        ("gen > log && git commit log", "log ?"),
        ("git rm -q log && git commit", "docs/a.md =A/, log"),
        ("git commit && git commit -a", "log =one/two/"),
        ("git mv docs d && git commit", "d/a.md =A/, docs/a.md"),
    ];
    assert_each(&cases, |command| {
        let files = last_git(command).commit.unwrap().files(&busy(), &|_| true).unwrap();
        let files: Vec<_> =
            files.iter().map(|file| name(&file.path) + &content(&file.new)).collect();
        files.join(", ")
    });
}

#[test]
fn the_branch_follows_the_line() {
    let head = |command| last_git(command).head.unwrap();
    assert_eq!(head("git commit"), Head::Branch("work".into()));
    assert_eq!(head("git checkout main && git commit"), Head::Branch("main".into()));
    assert_eq!(head("git switch -c x && git commit"), Head::Branch("x".into()));
    assert_eq!(head("git checkout x; git checkout -; git commit"), Head::Branch("work".into()));
    assert_eq!(
        head("git checkout origin/main && git commit"),
        Head::Detached("origin/main".into())
    );
    assert_eq!(head("git checkout log && git commit"), Head::Branch("work".into()));
}

#[test]
fn a_push_names_its_branches() {
    let push = |branch: &str, force, delete| vec![Push { branch: branch.into(), force, delete }];
    assert_eq!(last_git("git push").pushes, push("work", false, false));
    assert_eq!(
        last_git("git push origin $(git branch --show-current)").pushes,
        push("work", false, false)
    );
    assert_eq!(last_git("git push origin +HEAD:refs/heads/main").pushes, push("main", true, false));
    assert_eq!(last_git("git push origin :main").pushes, push("main", false, true));
    assert_eq!(last_git("git push --all").pushes, push("*", false, false));
}

#[test]
fn a_real_repository_gives_the_same_commit() {
    let scratch = tempfile::tempdir().unwrap();
    let top = scratch.path().canonicalize().unwrap();
    let git = |args: &str| {
        let mut git = std::process::Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&top);
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(args.split(' '));
        assert!(git.output().unwrap().status.success(), "git {args}");
    };
    let committed = |command: &str| {
        let mut prediction =
            predict(&Action::shell(command), &top, &Disk, &Guards::default()).unwrap();
        let commit = prediction.commands.pop().unwrap().git.unwrap().commit.unwrap();
        let one = |file: CommittedFile| {
            let (path, was) = (file.path.strip_prefix(&top).unwrap(), file.old.is_some());
            format!("{} {was}{}", path.display(), content(&file.new))
        };
        commit.files(&Disk, &|_| true).unwrap().into_iter().map(one).collect::<Vec<_>>().join(", ")
    };
    git("init -q");
    std::fs::write(top.join("a"), "a\n").unwrap();
    std::fs::write(top.join(".gitignore"), "*.tmp\n.gitignore\n").unwrap();
    assert_eq!(committed("touch x.tmp && git add -A && git commit"), "a false =a/");

    git("add a");
    git("commit -qm first");
    git("mv a b");
    assert_eq!(committed("git commit"), "a true, b true =a/");
    assert_eq!(committed("echo b >> b && git commit -a"), "a true, b true =a/b/");
}
