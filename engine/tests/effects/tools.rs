//! Edits and patches, applied in memory.

use policy_engine::{Action, Replacement};

use crate::support::*;

fn edited(content: &str, old: &str, new: &str, all: bool) -> String {
    let mut repo = repo();
    repo.write("f", content);
    let replacements = vec![Replacement { old: old.into(), new: new.into(), all }];
    summary(&predicted_in(&repo, &Action::Edit { path: "f".into(), replacements }))
}

#[test]
fn an_edit_gives_its_result() {
    assert_eq!(edited("a\nb\n", "b", "c", false), "change f =a/c/");
    assert_eq!(edited("a a", "a", "b", true), "change f =b b");
    assert_eq!(edited("a\r\nb\r\n", "a\nb", "a\nb\nc", false), "change f =a\r/b\r/c\r/");
}

#[test]
fn an_edit_that_fails_is_still_a_change() {
    assert_eq!(edited("a a", "a", "b", false), "change f");
    assert_eq!(edited("a", "x", "b", false), "change f");
}

#[test]
fn a_patch_adds_updates_moves_and_deletes() {
    let cases = [
        ("*** Add File: n\n+x", "create n =x/"),
        ("*** Delete File: log", "delete log"),
        ("*** Update File: log\n@@\n one\n+two\n*** End of File", "change log =one/two/"),
        ("*** Update File: log\n@@\n+two", "change log =one/two/"),
        ("*** Update File: log\n-  one\n+1", "change log =1/"),
        ("*** Update File: log\n@@\n-other\n+1", "change log"),
        ("*** Update File: log\n*** Move to: m\n@@\n-one\n+1", "move log, create m =1/"),
    ];
    let wrap = |body: &str| format!("*** Begin Patch\n{body}\n*** End Patch");
    assert_each(&cases, |body| {
        summary(&predicted_in(&repo(), &Action::Patch { text: wrap(body) }))
    });
    assert_each(&cases, |body| {
        summary(&predicted(&format!("apply_patch <<'E'\n{}\nE", wrap(body))))
    });
}

#[test]
fn other_tools_are_covered() {
    let of = |action| summary(&predicted_in(&repo(), &action));
    assert_eq!(of(Action::Write { path: "docs/../n".into(), content: "x".into() }), "create n =x");
    assert_eq!(of(Action::Rewrite { path: "log".into() }), "change log ?");
    assert_eq!(of(Action::Delete { path: "alias".into() }), "delete alias");
    assert_eq!(of(Action::Inert), "");
    assert_eq!(of(Action::Unknown { background: false }), "opaque");
}
