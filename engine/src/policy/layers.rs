//! Which layers apply to a path. Everything that needs a root gets it from here.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::rule::Bound;
use super::{Key, Layer, Mounted, Origin, Project, Purpose, Site};
use crate::glob::Reach;
use crate::repo::{Kind, Repo, Worktree, base_dir, resolve};
use crate::{Error, Result, platform};

/// The name of a project's policy directory.
pub const POLICY_DIR: &str = ".policy";

/// Twice what Linux opens.
const MAX_PATH_BYTES: usize = 8192;

/// How many layers one event's policies hand on to the next.
const MOST_SHARED_LAYERS: usize = 256;

/// Where compiled layers are kept between calls.
#[derive(Clone, Copy)]
pub struct Cache {
    pub dir: fn(&dyn Repo, &Project) -> Option<PathBuf>,
    pub may_write: bool,
}

/// What holds in one directory.
#[derive(Default)]
struct Ancestry {
    project: Option<Project>,
    /// The repository's own layers, from the top down.
    layers: Vec<Mounted>,
}

/// Finds and keeps the layers for one event, as seen from its working directory.
pub struct Policies {
    pub repo: Arc<dyn Repo>,
    pub cwd: PathBuf,
    cache: Option<Cache>,
    /// Stands in for the policy at the top of each project.
    substitute: Option<Rc<Layer>>,
    project: OnceCell<Project>,
    home: OnceCell<Option<PathBuf>>,
    shared: OnceCell<Result<Vec<Rc<Layer>>>>,
    ancestries: RefCell<BTreeMap<OsString, Rc<Ancestry>>>,
    worktrees: RefCell<BTreeMap<OsString, Option<Worktree>>>,
    applying: RefCell<BTreeMap<OsString, Rc<[Mounted]>>>,
    opened: RefCell<BTreeMap<Option<PathBuf>, Rc<Layer>>>,
}

impl Policies {
    /// For the resolved directory `cwd`, with no cache.
    pub fn new(repo: Arc<dyn Repo>, cwd: &Path) -> Self {
        let (project, home, shared, ancestries, worktrees, applying, opened) = Default::default();
        Self {
            repo,
            cwd: cwd.into(),
            cache: None,
            substitute: None,
            project,
            home,
            shared,
            ancestries,
            worktrees,
            applying,
            opened,
        }
    }

    pub fn cached(self, cache: Cache) -> Self {
        Self { cache: Some(cache), ..self }
    }

    pub fn substituting(self, substitute: Option<Rc<Layer>>) -> Self {
        Self { substitute, ..self }
    }

    /// Reuses the layers that `other` has compiled.
    pub fn share_layers_of(&self, other: &Self) {
        let opened = other.opened.borrow().clone();
        self.opened.borrow_mut().extend(opened.into_iter().take(MOST_SHARED_LAYERS));
    }

    /// The project that the working directory is in.
    pub fn project(&self) -> &Project {
        self.project.get_or_init(|| {
            let worktree = self.cwd.ancestors().find_map(|dir| self.worktree_at(dir));
            let highest = || self.cwd.ancestors().filter(|dir| self.has_policy_dir(dir)).last();
            let root = worktree
                .as_ref()
                .map(|worktree| &*worktree.top)
                .or_else(highest)
                .unwrap_or(&self.cwd)
                .into();
            Project { root, worktree }
        })
    }

    /// The project that `dir` is in, if it is in one.
    pub fn project_of(&self, dir: &Path) -> Result<Option<Project>> {
        Ok(self
            .ancestry(dir)?
            .project
            .clone()
            .or_else(|| dir.starts_with(&self.project().root).then(|| self.project().clone())))
    }

    pub fn home(&self) -> Option<&Path> {
        self.home.get_or_init(|| resolve(&*self.repo, &self.repo.home()?).ok()).as_deref()
    }

    /// The machine's and the user's policy directories, whether or not they exist.
    pub fn shared_dirs(&self) -> Vec<(Origin, PathBuf)> {
        let user = base_dir(&*self.repo, "XDG_CONFIG_HOME", ".config")
            .map(|config| (Origin::User, config.join("policy")));
        [(Origin::Machine, platform::MACHINE_DIR.into())].into_iter().chain(user).collect()
    }

    fn worktree_at(&self, dir: &Path) -> Option<Worktree> {
        self.worktrees
            .borrow_mut()
            .entry(dir.into())
            .or_insert_with(|| Worktree::at(&*self.repo, dir))
            .clone()
    }

    fn has_policy_dir(&self, dir: &Path) -> bool {
        self.repo
            .stat(&dir.join(POLICY_DIR))
            .is_some_and(|stat| matches!(stat.kind, Kind::Dir | Kind::Link))
    }

    fn open(&self, origin: Origin, path: Option<PathBuf>) -> Result<Rc<Layer>> {
        if let Some(layer) = self.opened.borrow().get(&path) {
            return Ok(layer.clone());
        }
        let cache = self.cache.and_then(|cache| (cache.dir)(&*self.repo, self.project()));
        let may_write = self.cache.is_some_and(|cache| cache.may_write);
        let layer = Rc::new(Layer::open(
            &*self.repo,
            Site::new(origin, path.clone(), self.home()),
            cache.as_deref(),
            may_write,
        )?);
        self.opened.borrow_mut().insert(path, layer.clone());
        Ok(layer)
    }

    fn own_layer(&self, dir: &Path) -> Result<Option<Rc<Layer>>> {
        let layer = self
            .has_policy_dir(dir)
            .then(|| self.open(Origin::Project, Some(dir.join(POLICY_DIR))))
            .transpose()?;
        Ok(layer.filter(|layer| !layer.is_empty()))
    }

    fn ancestry(&self, dir: &Path) -> Result<Rc<Ancestry>> {
        if dir.as_os_str().len() > MAX_PATH_BYTES {
            return Err(Error::Limit(format!("a path is over {MAX_PATH_BYTES} bytes long")));
        }
        // Upward to the nearest known directory or checkout, then down again: depth costs no stack.
        let (mut above, mut missing) = (Rc::<Ancestry>::default(), Vec::new());
        for dir in dir.ancestors() {
            if let Some(known) = self.ancestries.borrow().get(dir.as_os_str()) {
                above = known.clone();
                break;
            }
            let worktree = self.worktree_at(dir);
            // A submodule is part of the project around it; any other checkout is its own.
            let is_top = worktree.as_ref().is_some_and(|worktree| !worktree.is_submodule());
            missing.push((dir, worktree));
            if is_top {
                break;
            }
        }
        for (dir, worktree) in missing.into_iter().rev() {
            let is_top =
                worktree.is_some() || (above.project.is_none() && *dir == *self.project().root);
            let mut own = match &self.substitute {
                Some(substitute) if is_top => Some(substitute.clone()),
                _ => self.own_layer(dir)?,
            };
            if let Some(linked) =
                worktree.as_ref().filter(|worktree| own.is_none() && worktree.is_linked())
            {
                // A policy that is not committed yet still holds in the repository's other checkouts.
                own = self.own_layer(linked.main_checkout())?;
            }
            if own.is_some() || worktree.is_some() {
                let root: Rc<Path> = dir.into();
                let inherited = above.project.clone().filter(|_| worktree.is_none());
                let own = own.map(|layer| Mounted { layer, root: root.clone(), foreign: false });
                let layers = above.layers.iter().cloned().chain(own).collect();
                above = Rc::new(Ancestry {
                    project: inherited.or(Some(Project { root, worktree })),
                    layers,
                });
            }
            self.ancestries.borrow_mut().insert(dir.into(), above.clone());
        }
        Ok(above)
    }

    /// The layers that judge what is directly in `dir`, from the machine's to the nearest.
    pub fn layers_in(&self, dir: &Path) -> Result<Rc<[Mounted]>> {
        if let Some(known) = self.applying.borrow().get(dir.as_os_str()) {
            return Ok(known.clone());
        }
        let (here, session) = (self.ancestry(dir)?, self.ancestry(&self.cwd)?);
        let exists = |(_, dir): &(Origin, PathBuf)| self.repo.stat(dir).is_some();
        let open_shared = || {
            self.shared_dirs()
                .into_iter()
                .filter(exists)
                .map(|(origin, dir)| self.open(origin, Some(dir)))
                .collect()
        };
        let mut shared: Vec<_> = self.shared.get_or_init(open_shared).clone()?;
        shared.retain(|layer| !layer.is_empty());
        if shared.is_empty() && here.layers.is_empty() && session.layers.is_empty() {
            shared.push(self.open(Origin::BuiltIn, None)?);
        }
        let root = self
            .project_of(dir)?
            .map_or_else(|| dir.ancestors().last().unwrap_or(dir).into(), |project| project.root);
        let mut layers: Vec<_> = shared
            .into_iter()
            .map(|layer| Mounted { layer, root: root.clone(), foreign: false })
            .collect();
        // The session's own layers also hold in a clone below them, and for `~/` paths anywhere.
        let linked = here
            .project
            .as_ref()
            .and_then(|project| project.worktree.as_ref())
            .is_some_and(Worktree::is_linked);
        let others = session
            .layers
            .iter()
            .filter(|own| here.layers.iter().all(|layer| layer.root != own.root));
        layers.extend(
            others.map(|own| Mounted {
                foreign: linked || !dir.starts_with(&own.root),
                ..own.clone()
            }),
        );
        layers.extend(here.layers.iter().cloned());
        let layers: Rc<[Mounted]> = layers.into();
        self.applying.borrow_mut().insert(dir.into(), layers.clone());
        Ok(layers)
    }

    /// The layers that judge `path`.
    pub fn layers_for(&self, path: &Path) -> Result<Rc<[Mounted]>> {
        self.layers_in(path.parent().unwrap_or(path))
    }

    /// The rules with a glob for one of these purposes that covers `path`, before exclusions.
    pub fn rules_near(&self, path: &Path, is_dir: bool, purposes: Purpose) -> Result<Vec<Bound>> {
        let mut rules = Vec::new();
        for mounted in self.layers_for(path)?.iter().filter(|mounted| mounted.layer.has(purposes)) {
            rules.extend(
                mounted.bind(mounted.layer.rules_near(&mounted.subject(path, is_dir), purposes)?),
            );
        }
        Ok(rules)
    }

    /// Those of `purposes` for which a rule is about `path`.
    pub fn purposes_of(&self, path: &Path, is_dir: bool, purposes: Purpose) -> Result<Purpose> {
        let layers = self.layers_for(path)?;
        let concerned = layers.iter().filter(|mounted| mounted.layer.has(purposes));
        Ok(concerned
            .map(|mounted| mounted.layer.purposes_of(&mounted.subject(path, is_dir), purposes))
            .collect())
    }

    /// Whether a rule is about `path` for one of these purposes.
    pub fn concerns(&self, path: &Path, is_dir: bool, purposes: Purpose) -> Result<bool> {
        Ok(!self.purposes_of(path, is_dir, purposes)?.is_empty())
    }

    /// Whether the file may be read-protected, so that its bytes must not be copied.
    pub fn is_secret(&self, path: &Path) -> bool {
        self.concerns(path, false, Purpose::READ) != Ok(false)
    }

    /// How far rules with one of these purposes bear on what lies below `dir`.
    pub fn reach(&self, dir: &Path, purposes: Purpose) -> Result<Reach> {
        let (own, session) = (self.layers_in(dir)?, self.layers_in(&self.cwd)?);
        let above = session.iter().filter(|mounted| mounted.root.starts_with(dir));
        Ok(own
            .iter()
            .chain(above)
            .map(|mounted| mounted.reach(dir, purposes))
            .max()
            .unwrap_or(Reach::No))
    }

    /// The layers in `dir` that are its own: not the session's, seen from another place.
    pub fn native_layers(&self, dir: &Path) -> Result<Vec<Mounted>> {
        Ok(self.layers_in(dir)?.iter().filter(|mounted| !mounted.foreign).cloned().collect())
    }

    /// The rules in `layers` that any of these keys leads to.
    pub fn rules_by<'a>(
        layers: &[Mounted],
        keys: impl IntoIterator<Item = Key<'a>> + Clone,
    ) -> Result<Vec<Bound>> {
        let mut rules = Vec::new();
        for mounted in layers {
            rules.extend(mounted.bind(mounted.layer.rules_for(keys.clone())?));
        }
        Ok(rules)
    }

    /// Why a layer that holds in `dir` is invalid, if one is.
    pub fn problem_in(&self, dir: &Path) -> Result<()> {
        self.layers_in(dir)?.iter().find_map(|mounted| mounted.layer.problem()).map_or(Ok(()), Err)
    }
}
