//! The files that make a host call us. The engine guards them without knowing any host.

use std::path::{Path, PathBuf};

use crate::effects::Invocation;

/// Tells self-protection which files and commands can switch the hooks off.
pub trait Wiring: Send + Sync {
    /// The absolute files, existing or not, that wire or disable hooks for the project at `root`,
    /// the user's own included. A last part such as `*.json` stands for every such file there.
    fn files(&self, root: &Path) -> Vec<PathBuf>;

    /// How going from `old` to `new` weakens the wiring, as in "removes the PreToolUse hook".
    /// `None` stands for a missing file.
    fn weakened(&self, path: &Path, old: Option<&[u8]>, new: Option<&[u8]>) -> Option<String>;

    /// How a command weakens the wiring by other means than a file that it names.
    fn weakened_by(&self, command: &Invocation) -> Option<String>;
}
