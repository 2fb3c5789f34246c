//! Whose a layer is, and where its files are.

use std::path::{Path, PathBuf};

use super::load;
use crate::glob::Anchors;
use crate::platform;
use crate::repo::Repo;

/// Whose a layer is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    Machine,
    User,
    /// The pack that applies where there is no policy at all.
    BuiltIn,
    /// A `.policy` directory, which is trusted no more than its repository.
    Project,
    /// A file or directory that a person named on the command line.
    Named,
}

/// Where a layer's files are, and what their globs mean there.
#[derive(Debug, Clone)]
pub struct Site {
    pub origin: Origin,
    /// A directory of policy files, or one such file.
    pub path: Option<PathBuf>,
    pub home: Option<String>,
    pub fold_case: bool,
}

impl Site {
    pub fn new(origin: Origin, path: Option<PathBuf>, home: Option<&Path>) -> Self {
        let home = home.map(platform::slashed_text);
        Self { origin, path, home, fold_case: false }
    }

    /// Asks the file system whether it tells the layer's name from the same name in capitals.
    pub fn probe_case(mut self, repo: &dyn Repo) -> Self {
        let same = |path: &PathBuf| {
            let capitals = path.with_file_name(path.file_name()?.to_ascii_uppercase());
            (capitals != *path)
                .then(|| repo.stat(&capitals).is_some_and(|other| repo.stat(path) == Some(other)))
        };
        self.fold_case = self.path.as_ref().and_then(same).unwrap_or(platform::USUALLY_FOLDS_CASE);
        self
    }

    /// What a rule's globs mean.
    pub fn rule_anchors(&self) -> Anchors<'_> {
        let absolute = matches!(self.origin, Origin::Machine | Origin::User);
        Anchors { home: self.home.as_deref(), absolute, fold_case: self.fold_case }
    }

    /// What a rule's author may write: a repository has no say over the home directory.
    pub fn anchors(&self) -> Anchors<'_> {
        let home =
            (self.origin != Origin::Project).then(|| self.home.as_deref().unwrap_or("/home"));
        Anchors { home, ..self.rule_anchors() }
    }

    /// The directory that a schema's path starts from.
    pub fn files_root(&self) -> PathBuf {
        let path = self.path.clone().unwrap_or_default();
        let policy_dir = path.ancestors().take(2).find(|dir| dir.ends_with(super::POLICY_DIR));
        let dir =
            policy_dir.or(load::is_policy_name(&path).then_some(&*path)).and_then(Path::parent);
        dir.unwrap_or(&path).into()
    }
}
