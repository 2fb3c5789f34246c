//! A checkout as conditions see it.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::facts::{GIT, Git};
use super::file::{File, Source};
use super::value::{self, Computed, Object, Record, Shape, Ty};
use crate::glob::{self, Anchors, Globs, Reach, Subject};
use crate::repo::{Blobs, Kind, Repo, View, Worktree, below, normalize, resolve};
use crate::triage::Placeholders;
use crate::{platform, text};

pub static CHECKOUT: Shape =
    Shape { name: "checkout", fields: &[("root", Ty::Plain), ("git", Ty::Record(&GIT))] };

/// A tree of files, seen from a policy's root. Nothing outside the tree can be read through it.
#[derive(Clone)]
pub struct Checkout {
    pub repo: Arc<dyn Repo>,
    pub root: PathBuf,
    worktree: Arc<OnceLock<Option<Worktree>>>,
    opened: Arc<Mutex<HashMap<PathBuf, Record>>>,
}

impl Checkout {
    pub fn new(repo: Arc<dyn Repo>, root: &Path) -> Self {
        Self { repo, root: root.into(), worktree: Arc::default(), opened: Arc::default() }
    }

    /// The same tree, without the files that have been opened in it.
    pub(super) fn without_files(&self) -> Self {
        Self { opened: Arc::default(), ..self.clone() }
    }

    pub fn worktree(&self) -> Option<&Worktree> {
        self.worktree.get_or_init(|| Worktree::find(&*self.repo, &self.root)).as_ref()
    }

    pub fn top(&self) -> &Path {
        self.worktree().map_or(&self.root, |worktree| &worktree.top)
    }

    /// The same root in the repository's first checkout.
    pub fn main(&self) -> Self {
        let linked = self.worktree().filter(|worktree| worktree.is_linked());
        linked.map_or_else(|| self.clone(), |linked| self.moved_to(linked.main_checkout()))
    }

    /// The same root in the worktree that holds `dir`, if that is one of this repository's.
    pub fn sibling(&self, dir: &Path) -> Option<Self> {
        let dir = resolve(&*self.repo, &self.root.join(dir)).ok()?;
        let other = Worktree::find(&*self.repo, &dir)?;
        (other.common_dir == self.worktree()?.common_dir).then(|| self.moved_to(&other.top))
    }

    fn moved_to(&self, top: &Path) -> Self {
        let inner = self.root.strip_prefix(self.top()).unwrap_or(Path::new(""));
        Self::new(self.repo.clone(), &normalize(&top.join(inner)))
    }

    /// The same root in a git revision; empty if there is no such revision.
    pub fn revision(&self, revision: &str) -> Self {
        let entries = self.repo.git().files(self.top(), Some(revision), &[]).unwrap_or_default();
        Self::new(
            Arc::new(View::of_entries(&Blobs::new(self.repo.clone(), self.top()), entries)),
            &self.root,
        )
    }

    /// Where `path` leads, if that is inside this checkout and outside git's own files.
    pub fn confine(&self, path: &Path) -> Option<PathBuf> {
        let real = resolve(&*self.repo, &self.root.join(path)).ok()?;
        let mut names = real.strip_prefix(self.top()).ok()?.iter();
        (!names.any(|name| name.eq_ignore_ascii_case(".git"))).then_some(real)
    }

    pub fn file(&self, path: &Path) -> Record {
        let path = normalize(&self.root.join(path));
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        opened
            .entry(path)
            .or_insert_with_key(|path| Record::new(File::new(self, path, Source::Confined, None)))
            .clone()
    }

    /// The files that match an anchored glob, in order of their paths.
    pub fn files(&self, written: &str) -> Computed {
        let patterns = glob::normalize(&format!("/{written}"), Anchors::default());
        let patterns =
            patterns.map_err(|_| format!("`{written}` is no glob inside the project"))?;
        let enter = |dir: &Path| {
            let dir = self.relative(dir);
            patterns.iter().any(|pattern| {
                let deeper = pattern.contains("**")
                    || pattern.matches('/').count() > dir.matches('/').count();
                deeper && glob::reach(pattern, &dir) > Reach::No
            })
        };
        let is_match = |(path, kind): &(PathBuf, Kind)| {
            let path = self.relative(path);
            *kind != Kind::Dir && patterns.iter().any(|pattern| glob::matches(pattern, &path))
        };
        let mut found: Vec<_> = below(&*self.repo, &self.root, enter).filter(is_match).collect();
        found.sort_by(|a, b| a.0.cmp(&b.0));
        // The walk entered no link, so only a final one can lead outside.
        let source = |kind| if kind == Kind::Link { Source::Confined } else { Source::Trusted };
        Ok(value::list(
            found
                .into_iter()
                .map(|(path, kind)| Record::datum(File::new(self, &path, source(kind), None))),
        ))
    }

    /// Whether anything in the tree is outside all of `exclude`; stops at the first such file.
    pub fn has_files_besides(&self, exclude: &Globs) -> bool {
        let counts = |path: &Path, is_dir| {
            !exclude.contains(&Subject { is_dir, ..Subject::relative(&self.relative(path)) })
        };
        below(&*self.repo, &self.root, |dir| counts(dir, true))
            .any(|(path, kind)| kind != Kind::Dir && counts(&path, false))
    }

    /// The places that differ from one machine to the next, for triage to replace in a log.
    pub fn placeholders(&self) -> Placeholders {
        let repo = &self.repo;
        let admin = self
            .worktree()
            .map(|worktree| worktree.common_dir.join("worktrees"))
            .unwrap_or_default();
        let linked = repo.list(&admin).unwrap_or_default().into_iter().filter_map(|(name, _)| {
            let dot_git = repo.read(&admin.join(name).join("gitdir")).ok()?;
            Some(text::decode(&dot_git).trim().strip_suffix("/.git")?.to_owned())
        });
        let own = [self.top(), self.main().top()].map(|top| top.to_string_lossy().into_owned());
        let temporary = ["TMPDIR", "TEMP"]
            .iter()
            .find_map(|name| repo.env(name))
            .unwrap_or_else(|| "/tmp".into());
        let mut all: Placeholders = linked.chain(own).map(|top| (top, "<root>")).collect();
        all.push((temporary.trim_end_matches('/').into(), "<tmp>"));
        all.retain(|(path, _)| path.len() > 1);
        all.sort_by_key(|(path, _)| Reverse(path.len()));
        all
    }

    pub fn relative(&self, path: &Path) -> String {
        platform::relative_text(path, &self.root)
    }

    /// A path that git gives from the top of the checkout, as it is reached from the root.
    pub fn seen_from_root(&self, path: &Path) -> String {
        let path = self.top().join(path);
        let shared = self.root.ancestors().enumerate().find(|(_, above)| path.starts_with(above));
        shared.map_or_else(
            || self.relative(&path),
            |(up, above)| "../".repeat(up) + &platform::relative_text(&path, above),
        )
    }
}

impl Object for Checkout {
    fn shape(&self) -> &'static Shape {
        &CHECKOUT
    }

    fn field(&self, name: &str) -> Computed {
        Ok(match name {
            "git" => Record::datum(Git { checkout: self.clone(), head: None }),
            _ => value::text(self.label()),
        })
    }

    fn label(&self) -> String {
        self.root.to_string_lossy().into_owned()
    }
}
