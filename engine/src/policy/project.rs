//! A project, and the layers that are mounted in it.

use std::path::Path;
use std::rc::Rc;

use super::rule::{self, Bound};
use super::{Layer, Purpose, Rule};
use crate::Result;
use crate::glob::{Reach, Subject};
use crate::repo::Worktree;

/// A git checkout, or a folder without git.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Project {
    /// The top of the worktree; without git, the highest directory that has a policy.
    pub root: Rc<Path>,
    pub worktree: Option<Worktree>,
}

/// A layer, and the directory that its relative paths start from.
#[derive(Clone)]
pub struct Mounted {
    pub layer: Rc<Layer>,
    pub root: Rc<Path>,
    /// Only its absolute and `~/` paths apply.
    pub(super) foreign: bool,
}

impl Mounted {
    pub fn subject(&self, path: &Path, is_dir: bool) -> Subject {
        rule::subject(
            (!self.foreign).then_some(&*self.root),
            path,
            is_dir,
            self.layer.site.fold_case,
        )
    }

    /// Whether it holds here in full, and not only for its `~/` paths.
    pub fn is_native(&self) -> bool {
        !self.foreign
    }

    pub fn bind(&self, rules: Vec<Rc<Rule>>) -> impl Iterator<Item = Bound> + use<> {
        let root = self.root.clone();
        rules.into_iter().map(move |rule| Bound { rule, root: root.clone() })
    }

    /// All of its rules.
    pub fn rules(&self) -> Result<impl Iterator<Item = Bound> + use<>> {
        Ok(self.bind(self.layer.all_rules()?))
    }

    /// How far its globs with one of these purposes bear on what lies below `dir`.
    pub fn reach(&self, dir: &Path, purposes: Purpose) -> Reach {
        let above = self.root.starts_with(dir) && *self.root != *dir && self.layer.has(purposes);
        if above && !self.foreign {
            Reach::Named
        } else {
            self.layer.image().reach(&self.subject(dir, true), purposes)
        }
    }
}
