//! The way in.

mod check;
mod explain;
mod markers;
mod status;
mod triage;
mod waivers;

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

pub use check::{Basis, Check};
pub use explain::Explanation;
pub use markers::Attested;
pub use status::{LayerStatus, RuleStatus, Status};
pub use triage::Narrowness;
pub use waivers::WaiverRequest;

use crate::condition::facts::EventFacts;
use crate::error::caught;
use crate::gates::after::{Restored, Watch};
use crate::gates::guards::Guards;
use crate::gates::hook::{self, Hook};
use crate::gates::{before, decide, decide_on, failure};
use crate::lint::{Lint, lint};
use crate::policy::{Bound, Layer, Origin, POLICY_DIR, Policies, Site};
use crate::repo::{Disk, Repo, resolve, resolve_parent};
use crate::state::audit::Record;
use crate::state::{self, State};
use crate::{Decision, Error, Event, Moment, Result, Wiring, text};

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
            let (path, inner) = (absolute(path)?, absolute(&path.join(POLICY_DIR))?);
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
        Ok(decide_on(assessment.rulings))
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
        let careful = || Ok(hook::fail(&self.guards(&self.policies(&event.cwd)?), event, cause));
        caught(careful).unwrap_or_else(|_| decide([failure::unseen(event, cause)]))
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

/// The one rule that `name` means: the nearest with that id, or the only one with that id in a pack.
fn named(mut rules: Vec<Bound>, name: &str, what: &str) -> Result<Bound> {
    let ids: Vec<_> = rules.iter().map(|rule| rule.id.clone()).collect();
    rules.retain(|rule| {
        rule.is_named(name) && (rule.id == name || !ids.iter().any(|id| id == name))
    });
    match rules.as_slice() {
        [first, rest @ ..] if rest.iter().all(|rule| rule.id == first.id) => Ok(first.clone()),
        [] => {
            let help = text::suggestion(name, ids.iter().map(String::as_str))
                .unwrap_or_else(|| "none is in force here".into());
            Err(Error::Request(format!("there is no {what} `{name}`; {help}")))
        }
        _ => Err(Error::Request(format!(
            "`{name}` could be {}",
            rules.iter().map(|rule| rule.id.as_str()).collect::<Vec<_>>().join(" or ")
        ))),
    }
}
