//! Which paths matter: those of the rules, and our own, which no repository can unguard.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::effects::{self, Access, Prediction, Program, Scope};
use crate::glob::{self, Reach};
use crate::policy::{POLICY_DIR, Policies, Project, Purpose};
use crate::repo::{Ignored, Kind, resolve};
use crate::state::{State, user_state_dir};
use crate::{Action, Result, Wiring};

/// One of our own files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Own {
    Policy,
    State,
    /// With the name that the host knows it by, which may be a link to it.
    Wiring(PathBuf),
}

/// The policies, with what self-protection adds to them.
pub struct Guards<'a> {
    pub policies: &'a Policies,
    pub wiring: Option<&'a dyn Wiring>,
    /// Whether a baseline may be asked where the nested policies are.
    pub remembers: bool,
    wiring_files: RefCell<BTreeMap<Rc<Path>, Rc<[PathBuf]>>>,
    ignored: OnceCell<Ignored>,
    pub(super) nested: OnceCell<Vec<PathBuf>>,
}

impl<'a> Guards<'a> {
    pub fn new(policies: &'a Policies, wiring: Option<&'a dyn Wiring>, remembers: bool) -> Self {
        let (wiring_files, ignored, nested) = Default::default();
        Self { policies, wiring, remembers, wiring_files, ignored, nested }
    }

    pub fn ignored(&self) -> &Ignored {
        self.ignored.get_or_init(|| Ignored::new(&self.policies.project().root))
    }

    /// What `action` would do in the working directory.
    pub fn predict(&self, action: &Action) -> Result<Prediction> {
        effects::predict(action, &self.policies.cwd, &*self.policies.repo, self)
    }

    pub fn wiring_files(&self, root: &Rc<Path>) -> Rc<[PathBuf]> {
        let list = || self.wiring.map(|wiring| wiring.files(root)).unwrap_or_default().into();
        self.wiring_files.borrow_mut().entry(root.clone()).or_insert_with(list).clone()
    }

    /// Whether `project` is the session's repository: this checkout, another of it, or a part of it.
    pub fn is_ours(&self, project: &Project) -> bool {
        let ours = self.policies.project();
        let common = |project: &Project| {
            project.worktree.as_ref().map(|worktree| worktree.common_dir.clone())
        };
        project.root.starts_with(&ours.root)
            || (ours.worktree.is_some() && common(project) == common(ours))
    }

    /// Which of our own files `path` is, if it is one.
    pub fn own(&self, path: &Path) -> Option<Own> {
        let (policies, repo) = (self.policies, &*self.policies.repo);
        let project = policies.project_of(path.parent()?).ok().flatten();
        let project = project.as_ref().unwrap_or(policies.project());
        let below_root = path.strip_prefix(&project.root).unwrap_or(path);
        let in_policy_dir = below_root.iter().any(|name| name.eq_ignore_ascii_case(POLICY_DIR));
        let is_input = || policies.concerns(path, false, Purpose::POLICY) == Ok(true);
        if in_policy_dir
            || policies.shared_dirs().iter().any(|(_, dir)| path.starts_with(dir))
            || is_input()
        {
            return Some(Own::Policy);
        }
        let states =
            [project, policies.project()].into_iter().flat_map(|project| State::of(repo, project));
        let mut dirs = states
            .flat_map(|state| [state.witness(), state.own, state.shared])
            .chain(user_state_dir(repo));
        if dirs.any(|dir| path.starts_with(dir)) {
            return Some(Own::State);
        }
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let leads_here = |file: &PathBuf| {
            let wanted = file.file_name()?.to_str()?;
            let is_named = wanted.eq_ignore_ascii_case(&name)
                || (wanted.starts_with('*') && glob::name_matches(wanted, &name));
            let known_as = file.with_file_name(path.file_name().filter(|_| is_named)?);
            (known_as == path || resolve(repo, &known_as).ok()? == path).then_some(known_as)
        };
        let files = [&project.root, &policies.project().root].map(|root| self.wiring_files(root));
        files.iter().flat_map(|files| files.iter()).find_map(leads_here).map(Own::Wiring)
    }
}

fn purposes(access: Access) -> Purpose {
    if access == Access::Read {
        Purpose::READ
    } else {
        Purpose::WRITE | Purpose::MARKER | Purpose::POLICY
    }
}

impl Scope for Guards<'_> {
    fn reaches(&self, dir: &Path, access: Access) -> bool {
        let (policies, root) = (self.policies, &self.policies.project().root);
        if policies.reach(dir, purposes(access)) != Ok(Reach::No) {
            return true;
        }
        if access == Access::Read {
            let reads = |nested: &PathBuf| {
                policies.layers_in(nested).is_ok_and(|layers| {
                    layers.iter().any(|mounted| mounted.layer.has(Purpose::READ))
                })
            };
            return root.starts_with(dir)
                || dir.starts_with(root)
                    && self.nested().iter().any(|nested| nested.starts_with(dir) && reads(nested));
        }
        let state = State::of(&*policies.repo, policies.project())
            .into_iter()
            .flat_map(|state| [state.own, state.shared]);
        let mut ours = policies
            .shared_dirs()
            .into_iter()
            .map(|(_, dir)| dir)
            .chain(state)
            .chain(self.wiring_files(root).to_vec());
        // Any directory that git does not ignore may hold a policy of its own.
        let may_hold_policy =
            || dir.starts_with(root) && !self.ignored().covers(&*policies.repo, dir, true);
        root.starts_with(dir)
            || ours.any(|ours| ours.starts_with(dir))
            || self.own(dir).is_some()
            || may_hold_policy()
    }

    fn names(&self, dir: &Path, access: Access) -> bool {
        self.policies.reach(dir, purposes(access)) == Ok(Reach::Named)
    }

    fn guards(&self, path: &Path, access: Access) -> bool {
        let is_dir = || {
            access == Access::Write
                && self.policies.repo.stat(path).is_some_and(|stat| stat.kind == Kind::Dir)
        };
        let ruled = |is_dir| self.policies.concerns(path, is_dir, purposes(access)) != Ok(false);
        ruled(false)
            || (ruled(true) && is_dir())
            || (access == Access::Write && self.own(path).is_some())
    }

    fn program(&self, name: &str) -> Option<Program> {
        // The machine's and the user's rows come first, so a repository cannot explain a program away.
        self.policies
            .layers_in(&self.policies.cwd)
            .ok()?
            .iter()
            .find_map(|mounted| mounted.layer.program(name))
    }
}
