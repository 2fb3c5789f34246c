//! What git ignores, without starting it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::{Repo, Worktree};
use crate::glob::IgnoreFile;
use crate::{platform, text};

/// Reads the `.gitignore` files and `info/exclude` of one checkout as they are needed.
#[derive(Debug)]
pub struct Ignored {
    top: PathBuf,
    by_dir: Mutex<HashMap<PathBuf, IgnoreFile>>,
}

impl Ignored {
    /// For the project at `top`, which need not be a git checkout.
    pub fn new(top: &Path) -> Self {
        Self { top: top.into(), by_dir: Mutex::default() }
    }

    /// Whether `path` or a directory above it is ignored.
    pub fn covers(&self, repo: &dyn Repo, path: &Path, is_dir: bool) -> bool {
        let mut inside = path.ancestors().take_while(|above| *above != self.top);
        inside.any(|above| self.names(repo, above, is_dir || above != path))
    }

    /// Whether `path` itself is ignored, for a walk that has not entered an ignored directory.
    pub fn names(&self, repo: &dyn Repo, path: &Path, is_dir: bool) -> bool {
        let mut by_dir = self.by_dir.lock().unwrap_or_else(PoisonError::into_inner);
        let mut dirs = path.ancestors().skip(1).take_while(|dir| dir.starts_with(&self.top));
        let nearest = dirs.find_map(|dir| {
            let file = by_dir.entry(dir.into()).or_insert_with(|| self.read(repo, dir));
            file.ignores(&platform::relative_text(path, dir), is_dir)
        });
        path.ends_with(".git") || nearest.unwrap_or(false)
    }

    fn read(&self, repo: &dyn Repo, dir: &Path) -> IgnoreFile {
        let worktree = (dir == self.top).then(|| Worktree::at(repo, dir)).flatten();
        let exclude = worktree.map(|worktree| worktree.common_dir.join("info/exclude"));
        let mut file = IgnoreFile::default();
        for bytes in
            exclude.into_iter().chain([dir.join(".gitignore")]).flat_map(|path| repo.read(&path))
        {
            file.add(&text::decode(&bytes));
        }
        file
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::repo::Memory;

    #[test]
    fn the_nearest_and_last_line_decides() {
        let mut repo = Memory::new();
        repo.write(".gitignore", "build/\r\n*.tmp\n!keep.tmp\n");
        repo.write("a/.gitignore", "!build/\n");
        let ignored = Ignored::new(Path::new("/repo"));
        let check = |path: &str| ignored.covers(&repo, &Path::new("/repo").join(path), false);
        assert_eq!(
            ["build/x", "a/build/x", "x.tmp", "keep.tmp", "build"].map(check),
            [true, false, true, false, false]
        );
    }
}
