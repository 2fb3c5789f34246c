//! A small repository, and predictions as short texts.

use std::path::Path;

use policy_engine::Action;
use policy_engine::effects::{
    Access, Change, Content, Operation, Prediction, Program, Scope, predict,
};
use policy_engine::repo::{Memory, Repo};

/// Guards every file against writing, and `.env` files against reading.
#[derive(Default)]
pub struct Guards(pub Vec<Program>);

impl Scope for Guards {
    fn reaches(&self, _: &Path, _: Access) -> bool {
        true
    }

    fn guards(&self, path: &Path, access: Access) -> bool {
        access == Access::Write || path.ends_with(".env")
    }

    fn program(&self, name: &str) -> Option<Program> {
        self.0.iter().find(|row| row.names.iter().any(|own| own == name)).cloned()
    }
}

pub fn repo() -> Memory {
    let mut repo = Memory::new();
    repo.commit("log", "one\n");
    repo.commit("docs/a.md", "# A\n");
    repo.commit("docs/b.md", "# B\n");
    repo.commit("scripts/task", "#!/bin/sh\n[ \"$1\" = list ] || echo \"$2\" >> log\n");
    repo.commit("scripts/x.py", "import sys\nif sys.argv[1] == 'wipe':\n    open('log', 'w')\n");
    repo.commit("Makefile", "OUT := docs\nfmt:\n\t@echo ok\nclean:\n\t$(RM) $(OUT)/a.md\n");
    repo.commit("package.json", r#"{"scripts": {"gen": "touch made", "dev": ". ./.env && vite"}}"#);
    repo.commit(".gitignore", "ignored/\n");
    repo.write(".env", "KEY=secret\n");
    repo.write("ignored/.env", "OTHER=secret\n");
    repo.link("alias", "log");
    repo
}

pub fn predicted_in(repo: &dyn Repo, action: &Action) -> Prediction {
    predict(action, Path::new(Memory::ROOT), repo, &Guards::default()).unwrap()
}

pub fn predicted(command: &str) -> Prediction {
    predicted_in(&repo(), &Action::shell(command))
}

pub fn name(path: &Path) -> String {
    path.strip_prefix(Memory::ROOT).unwrap_or(path).display().to_string()
}

pub fn content(content: &Content) -> String {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace('\n', "/");
    match content {
        Content::Known(bytes) => format!(" ={}", text(bytes)),
        Content::Appended(Some(bytes)) => format!(" +{}", text(bytes)),
        Content::Appended(None) => " +?".into(),
        Content::Unknown => " ?".into(),
        Content::Same | Content::Gone => String::new(),
    }
}

/// The writes, then `opaque` if anything is. A newline in content is shown as `/`.
pub fn summary(prediction: &Prediction) -> String {
    let one = |change: &Change| {
        let doubt = if change.doubt.is_some() { " doubt" } else { "" };
        format!("{} {}{}{doubt}", change.operation, name(&change.path), content(&change.new))
    };
    let writes = prediction.changes.iter().filter(|change| change.operation != Operation::Read);
    let mut parts: Vec<_> = writes.map(one).collect();
    parts.dedup();
    parts.extend(prediction.opaque.first().map(|_| "opaque".into()));
    parts.join(", ")
}

/// Checks every case before it fails, so that one run shows all that differ.
pub fn assert_each(cases: &[(&str, &str)], describe: impl Fn(&str) -> String) {
    let differs = |(command, expected): &(&str, &str)| {
        let actual = describe(command);
        (actual != *expected)
            .then(|| format!("{command}\n  expected {expected}\n  got      {actual}"))
    };
    let wrong: Vec<_> = cases.iter().filter_map(differs).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

pub fn assert_writes(cases: &[(&str, &str)]) {
    assert_each(cases, |command| summary(&predicted(command)));
}
