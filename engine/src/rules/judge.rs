//! What all rule kinds share: whom a rule binds, and its conditions.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::versions::{NOT_KNOWN_YET, Versions};
use super::wording::failed;
use super::{Problem, Ruling};
use crate::condition::Scope;
use crate::condition::checkout::Checkout;
use crate::condition::facts::{self, EventFacts};
use crate::condition::value::{self, Computed, Datum, Record};
use crate::effects::{Change, CommandPattern, Invocation};
use crate::policy::loaded::Settings;
use crate::policy::{Bound, Policies};
use crate::repo::Repo;
use crate::{Gate, glob, platform, text};

/// The situation in which rules are judged.
pub struct Judge<'a> {
    pub gate: Gate,
    pub facts: Arc<EventFacts>,
    /// The repository before the call, or at the base.
    pub before: Arc<dyn Repo>,
    /// The repository as the call leaves it, as far as that is known.
    pub after: Arc<dyn Repo>,
    /// Paths are shown from here.
    pub top: Rc<Path>,
    pub commands: &'a [Invocation],
    pub changes: &'a [Change],
    /// Git may have interleaved two histories, so a log's old lines need only survive in order.
    pub merged: bool,
    /// Each rule and file that was met, whether or not a condition then let it pass.
    pub met: RefCell<Vec<(String, PathBuf)>>,
    /// A rule needed content that cannot be known beforehand.
    pub deferred: Cell<bool>,
    roots: RefCell<Vec<Root>>,
}

/// One policy file's outermost scope, on one view of the repository.
struct Root {
    settings: Rc<Settings>,
    checkout: Checkout,
    scope: Arc<Scope>,
}

/// What a rule is being judged on.
#[derive(Default, Clone)]
pub(super) struct About<'a> {
    pub file: Option<Arc<Versions>>,
    pub command: Option<&'a Invocation>,
    /// The rule is about the result, so other files are read as the call leaves them.
    pub result: bool,
}

impl About<'_> {
    pub fn file(versions: Versions) -> Self {
        Self { file: Some(Arc::new(versions)), ..Self::default() }
    }
}

impl<'a> Judge<'a> {
    /// A judge of no call, for whom nothing has changed.
    pub fn new(gate: Gate, facts: EventFacts, repo: Arc<dyn Repo>, top: Rc<Path>) -> Self {
        let (met, deferred, roots) = Default::default();
        let (facts, before) = (Arc::new(facts), repo.clone());
        Self {
            gate,
            facts,
            before,
            after: repo,
            top,
            commands: &[],
            changes: &[],
            merged: false,
            met,
            deferred,
            roots,
        }
    }

    /// [`Judge::new`] on the repository and the project of `policies`.
    pub fn of(gate: Gate, facts: EventFacts, policies: &Policies) -> Self {
        Self::new(gate, facts, policies.repo.clone(), policies.project().root.clone())
    }

    /// `path` from the top of the project, as it is.
    pub fn relative(&self, path: &Path) -> String {
        platform::relative_text(path, &self.top)
    }

    /// `path` for a message.
    pub fn show(&self, path: &Path) -> String {
        text::printable(&self.relative(path)).into_owned()
    }

    /// The command at `by` and those that started it.
    pub fn lineage(&self, by: Option<usize>) -> impl Iterator<Item = &'a Invocation> + use<'a> {
        let commands = self.commands;
        std::iter::successors(by.and_then(|at| commands.get(at)), |command| {
            commands.get(command.parent?)
        })
    }

    /// Whether the process at `by` is one of the rule's writers, or was started by one.
    pub fn is_writer(&self, rule: &Bound, by: Option<usize>) -> bool {
        let mut writers = rule
            .spec
            .kind
            .writers()
            .iter()
            .filter(|_| by.is_some())
            .flat_map(|text| CommandPattern::parse(text));
        writers.any(|writer| {
            self.lineage(by).any(|command| writer.exempts(command, &rule.root, &*self.before))
        })
    }

    pub(super) fn checkout(&self, rule: &Bound, repo: &Arc<dyn Repo>) -> Checkout {
        let roots = self.roots.borrow();
        let known = roots.iter().find(|root| {
            Arc::ptr_eq(&root.checkout.repo, repo) && root.checkout.root == *rule.root
        });
        known.map_or_else(|| Checkout::new(repo.clone(), &rule.root), |root| root.checkout.clone())
    }

    /// What every rule of this one's file sees.
    pub fn root_scope(&self, rule: &Bound, repo: &Arc<dyn Repo>) -> Arc<Scope> {
        let checkout = self.checkout(rule, repo);
        let same = |root: &&Root| {
            Rc::ptr_eq(&root.settings, &rule.settings)
                && Arc::ptr_eq(&root.checkout.repo, repo)
                && root.checkout.root == checkout.root
        };
        if let Some(root) = self.roots.borrow().iter().find(same) {
            return root.scope.clone();
        }
        let scope =
            Arc::new(Scope::root(rule.settings.lets.clone(), &checkout, self.facts.clone()));
        self.roots.borrow_mut().push(Root {
            settings: rule.settings.clone(),
            checkout,
            scope: scope.clone(),
        });
        scope
    }

    /// The rule's findings about a change for which it has one problem, unless a writer makes it.
    pub(super) fn object(&self, rule: &Bound, change: &Change, problem: Problem) -> Vec<Ruling> {
        if self.is_writer(rule, change.by) {
            return Vec::new();
        }
        let about = About::file(self.versions(rule, change, None));
        let rulings = self.run(rule, &about, &|_| Ok(vec![problem.clone()]));
        let needs_content =
            |ruling: &Ruling| ruling.is_failure() && ruling.identity.contains(NOT_KNOWN_YET);
        if !rulings.is_empty() && rulings.iter().all(needs_content) && rule.holds_at(Gate::After) {
            self.deferred.set(true);
            return Vec::new();
        }
        self.meet(&rule.id, &change.path);
        self.caused(change, rulings)
    }

    pub(super) fn caused(&self, change: &Change, mut rulings: Vec<Ruling>) -> Vec<Ruling> {
        let program = self.lineage(change.by).next().map(|command| command.program.clone());
        rulings.iter_mut().for_each(|ruling| ruling.finding.program.clone_from(&program));
        rulings
    }

    /// Notes that `rule` was met on `path`.
    pub fn meet(&self, rule: &str, path: &Path) {
        self.met.borrow_mut().push((rule.into(), path.into()));
    }

    pub(super) fn scope(&self, rule: &Bound, repo: &Arc<dyn Repo>, about: &About) -> Arc<Scope> {
        let mut scope = self.root_scope(rule, repo).inner();
        let checkout = self.checkout(rule, repo);
        if let Some(versions) = &about.file {
            let part = |get: fn(&Versions) -> Computed| {
                let versions = versions.clone();
                move || get(&versions)
            };
            let path = checkout.relative(&versions.path);
            scope = scope
                .with("path", move || Ok(value::text(path)))
                .with("operation", part(|versions| Ok(value::text(&versions.operation))))
                .with("destination", part(|versions| Ok(value::text(&versions.destination))))
                .with("old", part(|versions| Ok(Box::new(versions.old.clone()))))
                .with("new", part(|versions| Ok(Box::new(Record::clone(&versions.new)))))
                .with("added", part(Versions::added));
        }
        if let Some(command) = about.command.cloned() {
            if let Some(head) = command.git.as_ref().and_then(|git| git.head.clone()) {
                let checkout = checkout.clone();
                scope = scope.with("git", move || {
                    Ok(Record::datum(facts::Git { checkout, head: Some(head) }))
                });
            }
            scope =
                scope.with("command", move || Ok(Record::datum(facts::Command(command, checkout))));
        }
        Arc::new(scope)
    }

    /// Whether the `when` of the rule's file holds.
    pub fn is_active(&self, rule: &Bound) -> Computed<bool> {
        let holds = |when: &String| {
            self.root_scope(rule, &self.before)
                .holds_once(when)
                .map_err(|cause| failed("the file's `when`", &cause))
        };
        rule.settings.when.as_ref().map_or(Ok(true), holds)
    }

    pub fn binds(&self, rule: &Bound) -> bool {
        let (Some(agents), false) = (&rule.spec.common.agents, self.facts.agent.is_empty()) else {
            return true;
        };
        let signed = || agents.iter().map(|written| glob::split_negation(written));
        let last = signed().rfind(|(_, name)| {
            glob::name_matches(&name.to_lowercase(), &self.facts.agent.to_lowercase())
        });
        last.map_or_else(|| signed().all(|(negated, _)| negated), |(negated, _)| !negated)
    }

    /// The scopes in which the rule applies: one for each item whose `when` holds.
    pub(super) fn cases(&self, rule: &Bound, about: &About) -> Computed<Vec<Arc<Scope>>> {
        if !self.binds(rule) || !self.is_active(rule)? {
            return Ok(Vec::new());
        }
        let common = &rule.spec.common;
        let before = self.scope(rule, &self.before, about);
        let differs = about.result && !Arc::ptr_eq(&self.before, &self.after);
        let scope = if differs { self.scope(rule, &self.after, about) } else { before.clone() };
        let holds = |scope: &Scope| {
            common.when.as_ref().map_or(Ok(true), |when| {
                scope.holds(when).map_err(|cause| failed("`when`", &cause))
            })
        };
        // A `when` that does not look at the item guards `each` too.
        let per_item = common.each.is_some()
            && common.when.as_ref().is_some_and(|when| before.reads(when, "it"));
        if !per_item && !holds(&before)? {
            return Ok(Vec::new());
        }
        let Some(each) = &common.each else { return Ok(vec![scope]) };
        let with_item =
            |outer: &Arc<Scope>, item: Datum| Arc::new(outer.inner().with("it", move || Ok(item)));
        let mut cases = Vec::new();
        for item in scope.items(each).map_err(|cause| failed("`each`", &cause))? {
            if !per_item || holds(&with_item(&before, item.clone_as_boxed()))? {
                cases.push(with_item(&scope, item));
            }
        }
        Ok(cases)
    }

    /// Judges every case with `check`. A failure is a finding, so that no rule goes quiet.
    pub(super) fn run(
        &self,
        rule: &Bound,
        about: &About,
        check: &dyn Fn(&Arc<Scope>) -> Computed<Vec<Problem>>,
    ) -> Vec<Ruling> {
        let judge = |scope: &Arc<Scope>| match check(scope) {
            Ok(problems) => problems
                .into_iter()
                .map(|problem| self.ruling(rule, about, scope, problem))
                .collect(),
            Err(cause) => vec![self.failure(rule, about, &cause)],
        };
        self.cases(rule, about).map_or_else(
            |cause| vec![self.failure(rule, about, &cause)],
            |cases| cases.iter().flat_map(judge).collect(),
        )
    }
}
