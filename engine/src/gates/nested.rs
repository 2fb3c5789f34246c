//! Finding the policies below the top of a project.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::guards::Guards;
use crate::policy::POLICY_DIR;
use crate::repo::{Kind, Worktree};
use crate::state::State;

/// The directories that are searched for nested policies. A checkout this large is searched in part.
const MAX_SEARCHED_DIRS: usize = 500_000;

/// The directories in which a new policy is noticed at once, for one `stat` each.
const NEAREST_DIRS: usize = 24;

impl Guards<'_> {
    /// The directories below the session's root that have a policy of their own.
    pub fn nested(&self) -> &[PathBuf] {
        self.nested.get_or_init(|| {
            let state = State::of(&*self.policies.repo, self.policies.project())
                .ok()
                .filter(|_| self.remembers);
            let known = state
                .and_then(|state| state.baseline())
                .map(|baseline| baseline.coverage().lookouts());
            self.with_policy(&known.unwrap_or_else(|| self.find_lookouts()))
        })
    }

    /// Those of `dirs` that have a policy now.
    pub fn with_policy(&self, dirs: &[PathBuf]) -> Vec<PathBuf> {
        dirs.iter()
            .filter(|dir| self.policies.repo.stat(&dir.join(POLICY_DIR)).is_some())
            .cloned()
            .collect()
    }

    /// Where to look for nested policies from now on: wherever there is one outside what git
    /// ignores, and in the directories nearest the root, where a new one is most likely to appear.
    pub fn find_lookouts(&self) -> Vec<PathBuf> {
        let (project, repo) = (self.policies.project(), &*self.policies.repo);
        // A folder with neither git nor a policy could be the whole home directory.
        let is_project =
            project.worktree.is_some() || repo.stat(&project.root.join(POLICY_DIR)).is_some();
        let mut open = VecDeque::from_iter(is_project.then(|| project.root.to_path_buf()));
        let mut found = Vec::new();
        for searched in 0..MAX_SEARCHED_DIRS {
            let Some(dir) = open.pop_front() else { break };
            let entries = repo.list(&dir).unwrap_or_default();
            let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
            if searched > 0
                && has(".git")
                && Worktree::at(repo, &dir).is_none_or(|worktree| !worktree.is_submodule())
            {
                continue;
            }
            found.extend(
                (searched > 0 && (searched <= NEAREST_DIRS || has(POLICY_DIR)))
                    .then(|| dir.clone()),
            );
            let dirs = entries
                .iter()
                .filter(|(name, kind)| *kind == Kind::Dir && name != POLICY_DIR)
                .map(|(name, _)| dir.join(name));
            open.extend(dirs.filter(|dir| !self.ignored().names(repo, dir, true)));
        }
        found.sort();
        found
    }
}
