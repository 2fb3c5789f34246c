//! The repository that every target predicts in.

use std::path::Path;
use std::sync::LazyLock;

use policy_engine::Action;
use policy_engine::effects::{Access, Program, Scope, predict};
use policy_engine::repo::Memory;

struct Everything;

impl Scope for Everything {
    fn reaches(&self, _: &Path, _: Access) -> bool {
        true
    }

    fn guards(&self, path: &Path, access: Access) -> bool {
        access == Access::Write || path.ends_with(".env")
    }

    fn program(&self, _: &str) -> Option<Program> {
        None
    }
}

static REPO: LazyLock<Memory> = LazyLock::new(|| {
    let mut repo = Memory::new();
    repo.commit("a", "one\ntwo\n");
    repo.commit("d/b", "three\r\n");
    repo.commit("s", "#!/bin/sh\nrm \"$@\"\n");
    repo.commit("Makefile", "all:\n\trm $(X)\n");
    repo.write("a", "one\ntwo\nmore\n");
    repo.write(".env", "KEY=1\n");
    repo.link("l", "d");
    repo
});

/// Predicts an action. A limit is a fair answer; a panic, a hang or too much memory is not.
pub fn walk(action: &Action) {
    let Ok(prediction) = predict(action, Path::new(Memory::ROOT), &*REPO, &Everything) else {
        return;
    };
    for change in &prediction.changes {
        assert!(change.path.has_root());
        assert!(change.by.is_none_or(|by| by < prediction.commands.len()));
    }
    for commit in prediction.commands.iter().filter_map(|c| c.git.as_ref()?.commit.as_ref()) {
        drop(commit.files(&*REPO, &|_| true));
    }
}

/// Predicts `command` with `input` as a heredoc.
pub fn walk_with_input(command: &str, input: &str) {
    walk(&Action::shell(format!("{command} <<'FUZZ_END'\n{input}\nFUZZ_END")));
}
