//! The rule kinds, one file each. They read the repository and change nothing.

mod append_only;
mod command;
mod document;
mod judge;
pub mod marker;
mod notice;
mod protected_path;
mod versions;
mod wording;

mod triage;

use std::path::PathBuf;

pub use judge::Judge;
pub use protected_path::LEAVE_IT;

use crate::effects::{Change, Operation};
use crate::policy::file::Kind;
use crate::policy::{Bound, rule};
use crate::{Finding, Gate};

/// A finding, with what the gates need to log, waive or restore it.
#[derive(Debug, Clone)]
pub struct Ruling {
    pub finding: Finding,
    /// `None` for what the engine says on its own behalf.
    pub rule: Option<Bound>,
    /// The absolute path of the file that it is about.
    pub path: Option<PathBuf>,
    /// A person's waiver can let it pass.
    pub is_waivable: bool,
    /// Equal for the same flaw before and after a change.
    identity: String,
    /// How far past a limit it is.
    size: usize,
}

impl From<Finding> for Ruling {
    fn from(finding: Finding) -> Self {
        Self {
            finding,
            rule: None,
            path: None,
            is_waivable: true,
            identity: String::new(),
            size: 0,
        }
    }
}

impl Ruling {
    /// The same, where no waiver can let it pass.
    pub fn unwaivable(self) -> Self {
        Self { is_waivable: false, ..self }
    }
}

/// One thing that a rule objects to.
#[derive(Debug, Clone, Default)]
struct Problem {
    /// `None` where the author's message says it all.
    reason: Option<String>,
    /// What stands in for a message that the author did not give.
    fallback: String,
    line: Option<usize>,
    /// What stays the same when the flaw does; the reason, if this is empty.
    identity: String,
    size: usize,
    /// The way forward, unless the author gave one.
    advice: Option<String>,
}

impl Problem {
    fn new(reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..Self::default() }
    }

    fn advising(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }
}

impl Judge<'_> {
    /// What `rule` says to one change.
    pub fn change(&self, rule: &Bound, change: &Change) -> Vec<Ruling> {
        if !rule.holds_at(self.gate) && rule.marker().is_none() {
            return Vec::new();
        }
        let subject = rule.subject(&change.path, change.is_dir);
        let spoken_of = || rule::operations(&rule.spec, &rule.settings).contains(&change.operation);
        match &rule.spec.kind {
            Kind::MarkerFreshness(spec) if rule.is_marker(&subject) => {
                marker::protect(self, rule, spec, change)
            }
            _ if !rule.paths.contains(&subject) || !rule.holds_at(self.gate) => Vec::new(),
            Kind::ProtectedPath(_) if spoken_of() || self.stands_for_more(rule, change) => {
                protected_path::judge(self, rule, change)
            }
            _ if change.is_dir || change.operation == Operation::Read => Vec::new(),
            Kind::AppendOnly(spec) => append_only::judge(self, rule, spec, change),
            Kind::MarkerFreshness(spec) => marker::judge_write(self, rule, spec, change),
            Kind::Document(spec) if spoken_of() => document::judge(self, rule, spec, change),
            _ => Vec::new(),
        }
    }

    /// After a call, a file that is gone may have been deleted or moved.
    fn stands_for_more(&self, rule: &Bound, change: &Change) -> bool {
        let unseen = self.gate == Gate::After && change.operation == Operation::Delete;
        unseen && rule::operations(&rule.spec, &rule.settings).contains(&Operation::Move)
    }

    /// What `rule` says to the command at this place in the call.
    pub fn command(&self, rule: &Bound, at: usize) -> Vec<Ruling> {
        let Some(command) = self.commands.get(at).filter(|_| rule.holds_at(self.gate)) else {
            return Vec::new();
        };
        let Some(written) = command::matching(self, rule, command) else { return Vec::new() };
        match &rule.spec.kind {
            Kind::MarkerFreshness(spec) => marker::judge_command(self, rule, spec, at, written),
            _ => command::judge(self, rule, command, written),
        }
    }

    /// What a notice, or a document rule with `events`, says now. `changed` are the files that
    /// the call changed, with the text that it added to each.
    pub fn occasion(&self, rule: &Bound, changed: Option<&[(Change, String)]>) -> Vec<Ruling> {
        let concerned = |(change, _): &&(Change, String)| {
            rule.paths.contains(&rule.subject(&change.path, false))
        };
        let changed: Option<Vec<_>> = changed.map(|all| all.iter().filter(concerned).collect());
        match (&rule.spec.kind, changed) {
            (_, Some(changed)) if changed.is_empty() => Vec::new(),
            (Kind::Document(_), _) => self.standing(rule),
            (_, Some(changed)) => changed
                .iter()
                .flat_map(|changed| notice::judge(self, rule, Some(changed)))
                .collect(),
            (_, None) => notice::judge(self, rule, None),
        }
    }

    /// What a document rule says to its files as they stand.
    pub fn standing(&self, rule: &Bound) -> Vec<Ruling> {
        match &rule.spec.kind {
            Kind::Document(spec) => document::judge_standing(self, rule, spec),
            _ => Vec::new(),
        }
    }
}
