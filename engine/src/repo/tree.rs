//! Walking a tree of files.

use std::path::{Path, PathBuf};

use super::{Kind, Repo};

/// The entries of `root`, and of the directories below it that `enter` accepts. Links are not
/// followed, and git's own files are left out.
pub fn below(
    repo: &dyn Repo,
    root: &Path,
    mut enter: impl FnMut(&Path) -> bool,
) -> impl Iterator<Item = (PathBuf, Kind)> {
    let mut waiting = vec![root.to_owned()];
    let next_dir = move || {
        let dir = waiting.pop()?;
        let listed = repo.list(&dir).unwrap_or_default().into_iter();
        let entries: Vec<_> = listed
            .filter(|(name, _)| name != ".git")
            .map(|(name, kind)| (dir.join(name), kind))
            .collect();
        let dirs = entries.iter().filter(|(path, kind)| *kind == Kind::Dir && enter(path));
        waiting.extend(dirs.map(|(path, _)| path.clone()));
        Some(entries)
    };
    std::iter::from_fn(next_dir).flatten()
}
