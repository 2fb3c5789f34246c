//! What can be learnt about a git checkout without starting `git`.

use std::path::{Path, PathBuf};

use super::{Kind, Repo, normalize};
use crate::text;

const STATE_DIR: &str = "policy";

/// One checkout of a git repository.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Worktree {
    /// The directory that holds `.git`.
    pub top: PathBuf,
    /// This checkout's own git directory.
    pub git_dir: PathBuf,
    /// The git directory that all of the repository's checkouts share.
    pub common_dir: PathBuf,
}

/// What `HEAD` points at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Head {
    /// A branch, by its short name.
    Branch(String),
    /// A commit, by anything that `git rev-parse` understands.
    Detached(String),
}

impl Worktree {
    /// The checkout that contains the resolved path `dir`.
    pub fn find(repo: &dyn Repo, dir: &Path) -> Option<Self> {
        dir.ancestors().find_map(|top| Self::at(repo, top))
    }

    /// The checkout whose top is `top`.
    pub fn at(repo: &dyn Repo, top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        let pointer = match repo.stat(&dot_git)?.kind {
            Kind::Dir => None,
            _ => first_line(repo, &dot_git),
        };
        let Some(pointer) = pointer else {
            return Some(Self { top: top.into(), git_dir: dot_git.clone(), common_dir: dot_git });
        };
        let git_dir = normalize(&top.join(pointer.strip_prefix("gitdir:")?.trim()));
        let common_dir = first_line(repo, &git_dir.join("commondir"))
            .map_or_else(|| git_dir.clone(), |common| normalize(&git_dir.join(common)));
        Some(Self { top: top.into(), git_dir, common_dir })
    }

    /// Whether `git worktree add` made this checkout.
    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// Where this checkout's own state is kept.
    pub fn state_dir(&self) -> PathBuf {
        self.git_dir.join(STATE_DIR)
    }

    /// Where the state that all of the repository's checkouts share is kept.
    pub fn shared_state_dir(&self) -> PathBuf {
        self.common_dir.join(STATE_DIR)
    }

    /// Whether this checkout is a submodule of the one around it.
    pub fn is_submodule(&self) -> bool {
        !self.is_linked()
            && !self.git_dir.starts_with(&self.top)
            && self.git_dir.iter().any(|name| name == "modules")
    }

    /// The top of the repository's first checkout.
    pub fn main_checkout(&self) -> &Path {
        let parent = self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git"));
        parent.filter(|_| self.is_linked()).unwrap_or(&self.top)
    }

    /// What is checked out.
    pub fn head(&self, repo: &dyn Repo) -> Option<Head> {
        let line = first_line(repo, &self.git_dir.join("HEAD"))?;
        match line.strip_prefix("ref: refs/heads/") {
            // A reftable repository keeps this placeholder in the file.
            Some(".invalid") => {
                let name = repo.git().text(&self.top, &["branch", "--show-current"]).ok()?;
                Some(if name.is_empty() {
                    Head::Detached("HEAD".into())
                } else {
                    Head::Branch(name)
                })
            }
            Some(branch) => Some(Head::Branch(branch.into())),
            None => Some(Head::Detached(line)),
        }
    }

    /// Whether `refs/KIND/NAME` exists, loose or packed.
    pub fn has_ref(&self, repo: &dyn Repo, kind: &str, name: &str) -> bool {
        let name = format!("refs/{kind}/{name}");
        let is_loose =
            repo.stat(&self.common_dir.join(&name)).is_some_and(|stat| stat.kind == Kind::File);
        is_loose
            || repo.read(&self.common_dir.join("packed-refs")).is_ok_and(|packed| {
                memchr::memmem::find(&packed, format!(" {name}\n").as_bytes()).is_some()
            })
    }

    /// What `origin/HEAD` names, or else the first of the usual names that exists.
    pub fn default_branch(&self, repo: &dyn Repo) -> Option<String> {
        let pointer = first_line(repo, &self.common_dir.join("refs/remotes/origin/HEAD"));
        let named =
            pointer.as_deref().and_then(|line| line.strip_prefix("ref: refs/remotes/origin/"));
        let usual = |kind| {
            ["main", "master", "trunk"].into_iter().find(|name| self.has_ref(repo, kind, name))
        };
        named.or_else(|| usual("remotes/origin")).or_else(|| usual("heads")).map(Into::into)
    }

    /// Whether a merge, squash, rebase, cherry-pick or revert is being resolved.
    pub fn is_merging(&self, repo: &dyn Repo) -> bool {
        [
            "MERGE_HEAD",
            "SQUASH_MSG",
            "CHERRY_PICK_HEAD",
            "REVERT_HEAD",
            "rebase-merge",
            "rebase-apply",
        ]
        .iter()
        .any(|name| repo.stat(&self.git_dir.join(name)).is_some())
    }
}

fn first_line(repo: &dyn Repo, path: &Path) -> Option<String> {
    let bytes = repo.read(path).ok()?;
    text::decode(&bytes).lines().next().map(|line| line.trim().to_owned())
}
