//! The shapes that tool inputs have in common. Each host says which tool has which.

use std::path::PathBuf;

use policy_engine::{Action, Replacement};

use super::json::{Fields, Json};

/// The field that a tool's input lacks, so that what it would write cannot be judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Missing(pub &'static str);

/// What a tool does, if its input can be read.
pub type Reading = Result<Action, Missing>;

/// A tool that may do anything.
pub const UNKNOWN: Action = Action::Unknown { background: false };

/// The spellings of one field, the usual one first.
type Names = &'static [&'static str];

impl Fields<'_> {
    fn needed<T>(&self, names: Names, read: impl Fn(Json) -> Option<T>) -> Result<T, Missing> {
        read(self.any(names)).ok_or(Missing(names.first().copied().unwrap_or_default()))
    }

    pub(super) fn needed_text(&self, names: Names) -> Result<String, Missing> {
        self.needed(names, |value| value.text())
    }

    pub(super) fn needed_path(&self, names: Names) -> Result<PathBuf, Missing> {
        self.needed(names, |value| value.path())
    }

    pub(super) fn shell(&self, background: bool) -> Reading {
        Ok(Action::Shell { command: self.needed_text(&["command"])?, background })
    }

    pub(super) fn write(&self, path: Names, content: Names) -> Reading {
        Ok(Action::Write { path: self.needed_path(path)?, content: self.needed_text(content)? })
    }

    pub(super) fn replacement(&self, all: bool) -> Result<Replacement, Missing> {
        let old = self.needed_text(&["old_string", "old_str"])?;
        Ok(Replacement { old, new: self.needed_text(&["new_string", "new_str"])?, all })
    }

    pub(super) fn edit(&self, path: Names, all: bool) -> Reading {
        let path = self.needed_path(path)?;
        Ok(Action::Edit { path, replacements: vec![self.replacement(all)?] })
    }

    pub(super) fn read(&self, path: Names) -> Action {
        Action::Read { paths: self.any(path).path().into_iter().collect() }
    }

    pub(super) fn search(&self, path: Names, glob: Names, ignores_case: bool) -> Action {
        let pattern = self.get("pattern").text().unwrap_or_default();
        Action::Search {
            path: self.any(path).path().unwrap_or_else(|| ".".into()),
            pattern: if ignores_case { format!("(?i){pattern}") } else { pattern },
            glob: self.any(glob).text(),
        }
    }
}

/// A patch, given as a bare string or in a field.
pub fn patch(input: Json) -> Reading {
    let in_field = || input.fields().needed_text(&["command", "input", "patch"]);
    Ok(Action::Patch { text: input.text().map_or_else(in_field, Ok)? })
}

/// The directory that a shell call asks to run in.
pub fn directory(action: &Action, input: Json) -> Option<PathBuf> {
    let named = || input.fields().any(&["workdir", "dir_path", "working_directory"]).path();
    matches!(action, Action::Shell { .. }).then(named).flatten()
}
