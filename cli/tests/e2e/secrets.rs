//! Read-protected files that git tracks.

use crate::support::Project;

#[test]
fn git_does_not_print_them() {
    let project = Project::with_policy(
        "[[rule]]\nid = 's'\nkind = 'protected-path'\npaths = ['deploy/keys/**', '*.pem']\noperations = ['read']",
    );
    project
        .write("deploy/keys/db", "password=1\n")
        .write("lib/deep/a.pem", "KEY\n")
        .write("src/a", "text\n")
        .commit();
    project.write("src/a", "more text\n").commit().write("src/a", "other text\n");
    let expect = |verdict, commands: &[&str]| {
        for command in commands {
            assert_eq!(project.before_shell(command).verdict(), verdict, "{command}");
        }
    };
    expect(
        "pass",
        &[
            "git grep text",
            "git grep password src",
            "git grep -l password",
            "git diff",
            "git show",
            "git log -p -1",
            "git log -p --oneline -- src",
            "git log",
        ],
    );
    expect(
        "block",
        &[
            "git grep -n password",
            "git grep -A3 KEY HEAD",
            "cd deploy && git grep -ie PASS",
            "git show HEAD~",
            "git log -p",
            "git log -p --format=%s",
        ],
    );
    project.write("deploy/keys/db", "password=2\n").write("lib/deep/a.pem", "NEW\n");
    expect(
        "pass",
        &[
            "git diff --stat",
            "git diff --cached",
            "git diff -- . ':!deploy' ':!*.pem'",
            "git diff src",
        ],
    );
    expect("block", &["git diff", "git diff -U0 HEAD", "git diff lib"]);
    expect(
        "block",
        &[
            "git diff -- ':(glob)**'",
            "git diff -- . ':(top,exclude)src'",
            "git show HEAD~ HEAD:src/a",
            "git show HEAD~ -- ':(glob)**'",
        ],
    );
    expect(
        "pass",
        &["git show HEAD:src/a", "git show HEAD HEAD:src/a", "git diff HEAD~:src/a HEAD:src/a"],
    );
}
