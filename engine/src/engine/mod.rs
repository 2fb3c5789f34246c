//! The way in.

mod markers;
mod reports;
mod waivers;

use std::cell::{OnceCell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

pub use markers::Attested;
pub use reports::{Basis, Check, Explanation, LayerStatus, Narrowness, RuleStatus, Status};
pub use waivers::WaiverRequest;

use crate::condition::facts::EventFacts;
use crate::gates::after::{Restored, Watch};
use crate::gates::guards::Guards;
use crate::gates::hook::{self, Hook};
use crate::gates::{before, decide};
use crate::lint::{Lint, lint};
use crate::policy::{Layer, Origin, Policies, Site};
use crate::repo::{Disk, Repo, resolve, resolve_parent};
use crate::state::audit::Record;
use crate::state::{self, State};
use crate::{Decision, Error, Event, Moment, Result, Verdict, Wiring};

/// Judges events against the policies that it finds on disk.
///
/// ```
/// use policy_engine::{Action, Engine, Event, Moment, Verdict};
///
/// let project = tempfile::tempdir()?;
/// std::fs::create_dir(project.path().join(".policy"))?;
/// let rules = "version = 1\n[[rule]]\nid = 'board'\nkind = 'protected-path'\npaths = ['TASKS.md']";
/// std::fs::write(project.path().join(".policy/policy.toml"), rules)?;
///
/// let call = Action::shell("echo done > TASKS.md").into();
/// let decision = Engine::new().read_only().judge(&Event::new(project.path(), Moment::Before(call)))?;
/// assert_eq!(decision.verdict(), Some(Verdict::Block));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct Engine {
    wiring: Option<Arc<dyn Wiring>>,
    read_only: bool,
    proposed: Option<PathBuf>,
    substitute: OnceCell<Result<Rc<Layer>>>,
    /// What [`Engine::judge`] used for its last few directories, as they were written.
    recent: RefCell<Vec<Recent>>,
}

/// The policies of one directory, and how many calls they have judged.
struct Recent {
    dir: PathBuf,
    policies: Rc<Policies>,
    calls: usize,
}

/// [`Engine::judge`] keeps the policies of this many directories,
const RECENT_DIRS: usize = 16;
/// each for this many calls, which bounds what it remembers of the disk.
const RECENT_CALLS: usize = 2_000;

impl Engine {
    /// An engine on the real disk.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also guards the files that wire the hooks.
    pub fn guarding(self, wiring: Arc<dyn Wiring>) -> Self {
        Self { wiring: Some(wiring), ..self }
    }

    /// Writes nothing, not even a cache, and may go on using a policy that it has read.
    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// Uses this policy file or directory in place of each repository's top `.policy/`.
    pub fn proposing(self, policy: &Path) -> Self {
        Self { proposed: Some(policy.into()), ..self }
    }

    fn policies(&self, dir: &Path) -> Result<Policies> {
        let absolute = |path: &Path| {
            resolve(&Disk, &std::path::absolute(path).map_err(|cause| Error::file(path, cause))?)
        };
        let policies =
            Policies::new(Arc::new(Disk), &absolute(dir)?).cached(state::cache(!self.read_only));
        let open = |path: &PathBuf| {
            let (path, inner) = (absolute(path)?, absolute(&path.join(crate::policy::POLICY_DIR))?);
            let site = Site::new(
                Origin::Named,
                Some(if Disk.stat(&inner).is_some() { inner } else { path }),
                policies.home(),
            );
            let layer = Layer::open(&Disk, site, None, false)?;
            layer.problem().map_or(Ok(Rc::new(layer)), Err)
        };
        let substitute = self
            .proposed
            .as_ref()
            .map(|path| self.substitute.get_or_init(|| open(path)).clone())
            .transpose()?;
        Ok(policies.substituting(substitute))
    }

    fn guards<'a>(&'a self, policies: &'a Policies) -> Guards<'a> {
        Guards::new(policies, self.wiring.as_deref(), !self.read_only)
    }

    /// Answers a hook event, keeping the baseline and the audit log. A failure, a panic included,
    /// refuses a call that may write and lets anything else pass with a warning.
    pub fn hook(&self, event: &Event) -> Decision {
        let answer = || Hook::new(&self.guards(&self.policies(&event.cwd)?), event).answer();
        caught(answer).unwrap_or_else(|cause| self.fail(event, &cause))
    }

    /// The `before` gate alone, with no state: no waivers, no log, no baseline.
    ///
    /// # Errors
    /// When the policy is invalid or the call is past a limit.
    pub fn judge(&self, event: &Event) -> Result<Decision> {
        let Moment::Before(call) = &event.moment else { return Ok(Decision::default()) };
        let policies = self.recent_policies(&event.cwd)?;
        policies.problem_in(&policies.cwd)?;
        let assessment = before::assess(
            &self.guards(&policies),
            EventFacts::of(event, &policies.cwd),
            &call.action,
        )?;
        Ok(decide(assessment.rulings.into_iter().map(|ruling| ruling.finding)))
    }

    fn recent_policies(&self, dir: &Path) -> Result<Rc<Policies>> {
        let mut recent = self.recent.borrow_mut();
        recent.retain(|known| self.read_only && known.calls < RECENT_CALLS);
        if let Some(known) = recent.iter_mut().find(|known| known.dir == dir) {
            known.calls += 1;
            return Ok(known.policies.clone());
        }
        let policies = Rc::new(self.policies(dir)?);
        if let Some(latest) = recent.first() {
            policies.share_layers_of(&latest.policies);
        }
        recent.truncate(RECENT_DIRS);
        recent.insert(0, Recent { dir: dir.into(), policies: policies.clone(), calls: 0 });
        Ok(policies)
    }

    /// The decision when the caller itself failed, as with a wrong flag: a call that may write is
    /// blocked, and anything else passes with a warning.
    pub fn fail(&self, event: &Event, cause: &Error) -> Decision {
        let careful = || Ok(hook::failure(&self.guards(&self.policies(&event.cwd)?), event, cause));
        caught(careful).unwrap_or_else(|_| {
            let reads = |call: &crate::Call| {
                matches!(
                    call.action,
                    crate::Action::Read { .. }
                        | crate::Action::Search { .. }
                        | crate::Action::Inert
                )
            };
            let may_write = matches!(&event.moment, Moment::Before(call) if !reads(call));
            decide([before::failed(if may_write { Verdict::Block } else { Verdict::Warn }, cause)])
        })
    }

    /// Lints these policy files and directories, or else every layer of the project in `dir`.
    ///
    /// # Errors
    /// When a path does not exist.
    pub fn lint(&self, dir: &Path, paths: &[PathBuf]) -> Result<Lint> {
        lint(&self.guards(&self.policies(dir)?), paths)
    }

    /// Puts back the breached files at or below `paths`, or all of them.
    ///
    /// # Errors
    /// When a path has no open breach, or the state cannot be used.
    pub fn restore(&self, dir: &Path, paths: &[PathBuf]) -> Result<Vec<Restored>> {
        let policies = self.policies(dir)?;
        let paths: Vec<_> = paths
            .iter()
            .map(|path| resolve_parent(&Disk, &policies.cwd.join(path)))
            .collect::<Result<_>>()?;
        Watch::new(&self.guards(&policies), "")?.restore(&paths)
    }

    /// The audit log, oldest first. A line that is no record is `None`.
    ///
    /// # Errors
    /// When there is nowhere that state could be.
    pub fn records(&self, dir: &Path) -> Result<impl Iterator<Item = Option<Record>> + use<>> {
        Ok(self.state(dir)?.records())
    }

    fn state(&self, dir: &Path) -> Result<State> {
        State::of(&Disk, self.policies(dir)?.project())
    }
}

fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let said = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(Error::Request(format!("policy has a bug: {}", said.unwrap_or("it panicked"))))
    })
}
