//! What all rule kinds share: whom a rule binds, its conditions, and the words of its findings.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use super::{Problem, Ruling};
use crate::condition::facts::{self, EventFacts};
use crate::condition::file::{Checkout, File, Source};
use crate::condition::value::{self, Computed, Datum, Record};
use crate::condition::{Scope, program};
use crate::document::{Format, added_lines};
use crate::effects::{Change, CommandPattern, Content, Invocation};
use crate::policy::Bound;
use crate::policy::loaded::Settings;
use crate::repo::Repo;
use crate::{Finding, Gate, glob, platform, text};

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

/// A file on both sides of a change. Nothing is read until it is asked for.
pub(super) struct Versions {
    pub path: PathBuf,
    pub old: Record,
    pub new: Lazy<Record>,
    operation: String,
    destination: String,
    /// The text that the call added, where the old content is no longer at hand.
    pub added: Option<String>,
}

type Lazy<T> = LazyLock<T, Box<dyn FnOnce() -> T + Send>>;

impl Versions {
    pub fn files(&self) -> Option<(&File, &File)> {
        Record::cast(&self.old).zip(Record::cast(&*self.new))
    }

    fn added(&self) -> Computed {
        let Some((old, new)) = self.files().filter(|_| self.added.is_none()) else {
            return Ok(value::texts(self.added.iter().flat_map(|text| text.lines())));
        };
        let lines = old
            .text()
            .and_then(|old| Ok(added_lines(old, new.text()?)))
            .map_err(|error| error.to_string())?;
        Ok(value::texts(lines.into_iter().map(|(_, line)| line)))
    }
}

/// What a rule is being judged on.
#[derive(Default, Clone)]
pub(super) struct About<'a> {
    pub file: Option<Arc<Versions>>,
    pub command: Option<&'a Invocation>,
    /// The rule is about the result, so other files are read as the call leaves them.
    pub result: bool,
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

    /// `path` from the top of the project, as it is.
    pub fn relative(&self, path: &Path) -> String {
        platform::relative_text(path, &self.top)
    }

    /// `path` for a message.
    pub fn show(&self, path: &Path) -> String {
        text::printable(&self.relative(path)).into_owned()
    }

    /// The words for what the gate sees: a future, a past or a present.
    pub(super) fn tense<'w>(&self, before: &'w str, after: &'w str, diff: &'w str) -> &'w str {
        match self.gate {
            Gate::Before => before,
            Gate::After => after,
            Gate::Diff => diff,
        }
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

    pub(super) fn versions(
        &self,
        rule: &Bound,
        change: &Change,
        format: Option<Format>,
    ) -> Versions {
        let (before, after) = (self.checkout(rule, &self.before), self.checkout(rule, &self.after));
        let old = Record::new(File::new(&before, &change.path, Source::Trusted, format));
        let destination = change
            .other_end
            .as_ref()
            .filter(|_| change.new == Content::Gone)
            .map(|end| before.relative(end));
        let (path, content, was, seen) =
            (change.path.clone(), change.new.clone(), old.clone(), self.gate != Gate::Before);
        let new = move || {
            let old = || Record::cast::<File>(&was).and_then(|file| file.bytes().ok());
            let source = match content {
                Content::Gone => Source::Given(None),
                Content::Known(bytes) => Source::Given(Some(bytes)),
                Content::Same => return was,
                _ if seen => Source::Trusted,
                Content::Appended(Some(tail)) if let Some(old) = old() => {
                    Source::Given(Some(Arc::new([old.map_or(&[][..], |old| old), &tail].concat())))
                }
                Content::Appended(_) | Content::Unknown => {
                    Source::Unknown("its new content cannot be known beforehand")
                }
            };
            Record::new(File::new(&after, &path, source, format))
        };
        let (operation, destination) =
            (change.operation.to_string(), destination.unwrap_or_default());
        Versions {
            path: change.path.clone(),
            old,
            new: LazyLock::new(Box::new(new)),
            operation,
            destination,
            added: None,
        }
    }

    /// The rule's findings about a change for which it has one problem, unless a writer makes it.
    pub(super) fn object(&self, rule: &Bound, change: &Change, problem: Problem) -> Vec<Ruling> {
        if self.is_writer(rule, change.by) {
            return Vec::new();
        }
        self.met.borrow_mut().push((rule.id.clone(), change.path.clone()));
        let about =
            About { file: Some(Arc::new(self.versions(rule, change, None))), ..About::default() };
        self.caused(change, self.run(rule, &about, &|_| Ok(vec![problem.clone()])))
    }

    pub(super) fn caused(&self, change: &Change, mut rulings: Vec<Ruling>) -> Vec<Ruling> {
        let program = self.lineage(change.by).next().map(|command| command.program.clone());
        rulings.iter_mut().for_each(|ruling| ruling.finding.program.clone_from(&program));
        rulings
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

    pub(super) fn bare(&self, rule: &Bound, about: &About, reason: String) -> Ruling {
        let path = about.file.as_ref().map(|file| file.path.clone());
        let mut finding = Finding::new(&rule.id, rule.spec.verdict(), reason);
        finding.path = path.as_ref().map(|path| self.relative(path));
        finding.program = about.command.map(|command| command.program.clone());
        Ruling { rule: Some(rule.clone()), path, ..finding.into() }
    }

    pub(super) fn failure(&self, rule: &Bound, about: &About, cause: &str) -> Ruling {
        let subject = about
            .file
            .as_ref()
            .map(|file| format!(" on {}", self.show(&file.path)))
            .unwrap_or_default();
        let mut ruling = self.bare(
            rule,
            about,
            format!("the rule could not be judged{subject}: {}", text::excerpt(cause, 400)),
        );
        ruling.finding.tag.clone_from(&rule.settings.failure_tag);
        ruling.finding.instead = Some(format!(
            "Mend the cause, or the rule at {}:{}.",
            self.show(&rule.source.0),
            rule.source.1
        ));
        Ruling { identity: format!("{FAILURE}{cause}"), ..ruling }
    }

    pub(super) fn ruling(
        &self,
        rule: &Bound,
        about: &About,
        scope: &Scope,
        problem: Problem,
    ) -> Ruling {
        let common = &rule.spec.common;
        let [mut message, instead, tag] = [&common.message, &common.instead, &common.tag]
            .map(|text| text.as_ref().map(|text| render(scope, text)));
        let reason = problem.reason.unwrap_or_else(|| {
            let said = message.take().unwrap_or(problem.fallback);
            let name =
                about.file.as_ref().filter(|_| about.result).map(|file| self.show(&file.path));
            name.filter(|name| !said.contains(name))
                .map_or_else(|| said.clone(), |name| format!("{name}: {said}"))
        });
        let identity = if problem.identity.is_empty() { reason.clone() } else { problem.identity };
        let mut ruling = Ruling { identity, size: problem.size, ..self.bare(rule, about, reason) };
        ruling.finding = Finding {
            message,
            instead: instead.or(problem.advice),
            tag,
            line: problem.line,
            ..ruling.finding
        };
        ruling
    }
}

/// What the identity of a rule's failure begins with.
pub(super) const FAILURE: &str = "\0";

pub(super) fn failed(what: &str, cause: &str) -> String {
    format!("{what} failed: {cause}")
}

/// An author's text with its expressions filled in. One that fails is shown as failing.
pub(super) fn render(scope: &Scope, template: &str) -> String {
    let clean = |value: &str| text::excerpt(value, 2_000);
    let filled = program::is_template(template).then(|| {
        scope.render(template, clean).unwrap_or_else(|cause| format!("{template} ({cause})"))
    });
    text::printable_lines(filled.as_deref().unwrap_or(template).trim())
}
