//! The `after` gate: guarded files are compared with a baseline around each call that could not
//! be fully predicted.
//!
//! Under the lock, kept bytes are written first, then the ledger, then the baseline, and only then
//! is anything removed. A kill between any two steps makes the next hook find the same again.

mod breaches;
mod history;
mod restore;
mod survey;
mod verdicts;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use breaches::state_breach;
pub use restore::Restored;
use survey::{Difference, Survey};
use xxhash_rust::xxh3::Xxh3Default;

use super::guards::Guards;
use crate::policy::{Mounted, Purpose};
use crate::repo::Disk;
use crate::rules::Ruling;
use crate::state::State;
use crate::state::baseline::{Baseline, Coverage, Mapped};
use crate::state::calls::{OpenCall, Phase};
use crate::state::ledger::Breach;
use crate::{Error, Finding, Gate, Result};

/// The watch over one project.
pub struct Watch<'a> {
    pub guards: &'a Guards<'a>,
    pub state: State,
    pub root: Rc<Path>,
    pub host: &'a str,
}

/// What a comparison found besides breaches, which go to the ledger.
#[derive(Default)]
pub struct Compared {
    /// Warnings and reminders.
    pub notes: Vec<Ruling>,
    /// The breaches that this comparison found.
    pub breaches: Vec<Ruling>,
    /// The guarded files that changed, whether or not that was allowed.
    pub changed: Vec<PathBuf>,
    /// Breaches that could not be written down, as on a full disk. The baseline is as it was, and
    /// the call must stay open so that a later event finds them again.
    pub unrecorded: Vec<Finding>,
}

/// Whom a change that breaks a rule is held against.
enum Blame<'c> {
    /// Nobody: it was made between calls.
    Nobody,
    /// This call, which has run.
    Call(&'c OpenCall),
    /// These calls, if one of them turns out to have run.
    Perhaps(&'c [OpenCall]),
}

impl<'a> Watch<'a> {
    pub fn new(guards: &'a Guards<'a>, host: &'a str) -> Result<Self> {
        let project = guards.policies.project();
        Ok(Self { guards, state: State::of(&Disk, project)?, root: project.root.clone(), host })
    }

    /// Makes the baseline current and records `call` as open. Without a call, as at the start of a
    /// conversation, nested policies are looked for again.
    pub fn begin(&self, call: Option<&mut OpenCall>) -> Result<()> {
        let _lock = self.state.lock()?;
        let mapped = self.state.baseline();
        let worktree = self.guards.policies.project().worktree.as_ref();
        let reflog = history::reflog_size(worktree);
        let known = mapped.as_ref().map(Mapped::coverage);
        let trusted = known.as_ref().filter(|known| call.is_some() && known.reflog == reflog);
        let coverage = self.coverage(
            trusted.map_or_else(|| self.guards.find_lookouts(), Coverage::lookouts),
            reflog,
        )?;
        let stale = mapped.as_ref().map(Mapped::stale).unwrap_or_default();
        // What git ignores may have changed, and with it where such globs are followed.
        let floats = |mounted: &Mounted| mounted.layer.floats(Purpose::WATCH);
        let renews =
            call.is_none() && self.guards.policies.layers_in(&self.root)?.iter().any(floats);
        if !stale.is_empty() || known.as_ref() != Some(&coverage) || renews {
            if mapped.is_none() && self.state.had_baseline() {
                self.state.rescue_copies()?;
            }
            let mut baseline =
                self.catch_up(mapped.map(|mapped| mapped.load()).unwrap_or_default(), stale)?;
            if renews || known.is_none_or(|known| known.fingerprint != coverage.fingerprint) {
                baseline.coverage = coverage;
                let mut survey = Survey::new(self.guards, baseline)?;
                survey.rescan()?;
                survey.keep(&self.state);
                self.save(&survey.baseline, &self.ledger()?)?;
            } else if baseline.coverage != coverage {
                self.state.keep_baseline(&Baseline { coverage, ..baseline })?;
            }
        }
        let Some(call) = call else { return Ok(()) };
        (call.reflog, call.merging) =
            (reflog, worktree.is_some_and(|worktree| worktree.is_merging(&Disk)));
        self.state.open(Phase::Foreground, call)
    }

    fn coverage(&self, mut lookouts: Vec<PathBuf>, reflog: u64) -> Result<Coverage> {
        let policies = self.guards.policies;
        // A policy that is too new for the last search is still met from inside its directory.
        lookouts.extend(
            policies
                .native_layers(&policies.cwd)?
                .iter()
                .map(|mounted| mounted.root.to_path_buf())
                .filter(|root| root.starts_with(&self.root) && **root != *self.root),
        );
        lookouts.sort();
        lookouts.dedup();
        let mut hasher = Xxh3Default::new();
        lookouts.iter().for_each(|dir| hasher.update(dir.as_os_str().as_encoded_bytes()));
        let nested = self.guards.with_policy(&lookouts);
        for dir in nested.iter().map(PathBuf::as_path).chain([&*self.root]) {
            hasher.update(dir.as_os_str().as_encoded_bytes());
            policies
                .layers_in(dir)?
                .iter()
                .for_each(|mounted| hasher.update(&mounted.layer.fingerprint().to_le_bytes()));
        }
        self.guards
            .wiring_files(&self.root)
            .iter()
            .for_each(|file| hasher.update(file.as_os_str().as_encoded_bytes()));
        Ok(Coverage::new(hasher.digest(), &lookouts, reflog))
    }

    /// The open calls, those that have certainly run first.
    pub fn open_calls(&self) -> Vec<OpenCall> {
        let running = self
            .state
            .calls(Phase::Background)
            .into_iter()
            .map(|call| OpenCall { ended: true, ..call });
        let mut calls: Vec<_> = running.chain(self.state.calls(Phase::Foreground)).collect();
        calls.sort_by_key(|call| (!call.watched, !call.ended, call.seen));
        calls
    }

    fn blame<'c>(&self, calls: &'c [OpenCall]) -> Blame<'c> {
        match calls.first().filter(|call| call.watched) {
            None => Blame::Nobody,
            Some(call) if call.ended => Blame::Call(call),
            Some(_) => Blame::Perhaps(calls.split_at(calls.partition_point(|call| call.watched)).0),
        }
    }

    /// Compares after `call`; only at its approved files, if it was fully predicted.
    pub fn compare(&self, call: &OpenCall) -> Result<Compared> {
        let _lock = self.state.lock()?;
        let lost = || {
            Error::Request(
                "the baseline was missing or damaged, so this call's effects could not be checked"
                    .into(),
            )
        };
        let mapped = self.state.baseline().ok_or_else(lost)?;
        let mut stale = mapped.stale();
        let is_approved = |path: &PathBuf| {
            call.approved.iter().any(|approval| approval.path.to_path().starts_with(path))
        };
        stale.retain(|path| call.watched || !call.writes_for.is_empty() || is_approved(path));
        if stale.is_empty() {
            return Ok(Compared::default());
        }
        if call.watched && self.state.call(Phase::Foreground, &call.key).is_some() {
            _ = self.state.open(Phase::Foreground, &OpenCall { ended: true, ..call.clone() });
        }
        Ok(self.update(mapped.load(), stale, Blame::Call(call))?.1)
    }

    /// Compares on behalf of whatever calls are open, as when a host is about to reload settings.
    pub fn compare_open_calls(&self) -> Result<()> {
        let _lock = self.state.lock()?;
        self.state
            .baseline()
            .map_or(Ok(()), |mapped| self.catch_up(mapped.load(), mapped.stale()).map(drop))
    }

    /// Updates the baseline between calls, and finishes for those whose own comparison could not.
    fn catch_up(&self, baseline: Baseline, stale: Vec<PathBuf>) -> Result<Baseline> {
        let calls = self.open_calls();
        let (baseline, compared) = self.update(baseline, stale, self.blame(&calls))?;
        if let Some(Finding { reason, instead, .. }) = compared.unrecorded.into_iter().next() {
            return Err(Error::Request(format!("{reason} {}", instead.unwrap_or_default())));
        }
        calls
            .iter()
            .filter(|call| call.ended && !call.outlives && call.count <= 1)
            .for_each(|call| self.state.close(Phase::Foreground, call));
        Ok(baseline)
    }

    /// Takes these files into the baseline as they are, since we have written them ourselves.
    /// The caller holds the lock.
    pub fn accept(&self, paths: &[PathBuf]) -> Result<()> {
        let Some(mapped) = self.state.baseline() else { return Ok(()) };
        let mut survey = Survey::new(self.guards, mapped.load())?;
        survey.adopt(paths)?;
        survey.keep(&self.state);
        self.save(&survey.baseline, &self.ledger()?)
    }

    fn update(
        &self,
        baseline: Baseline,
        stale: Vec<PathBuf>,
        blame: Blame,
    ) -> Result<(Baseline, Compared)> {
        let mut survey = Survey::new(self.guards, baseline)?;
        survey.revisit(stale)?;
        if survey.differences.is_empty() {
            if survey.changed_baseline {
                self.state.keep_baseline(&survey.baseline)?;
            }
            return Ok((survey.baseline, Compared::default()));
        }
        survey.keep(&self.state);
        let (mut ledger, mut compared) = (self.ledger()?, Compared::default());
        compared.changed =
            survey.differences.iter().map(|difference| difference.path.clone()).collect();
        let (call, awaits) = match blame {
            Blame::Nobody => (None, Vec::new()),
            Blame::Call(call) => (Some(call), Vec::new()),
            Blame::Perhaps(calls) => {
                (calls.first(), calls.iter().map(|call| call.key.clone()).collect())
            }
        };
        if let Some(call) = call {
            let mut rulings = self.judge(&survey.differences, Some(call))?;
            self.excuse(&mut rulings, &survey.differences, call);
            (compared.breaches, compared.notes) =
                rulings.into_iter().partition(|ruling| ruling.finding.verdict.stops());
            self.record(&mut ledger, compared.breaches.clone(), &survey.differences, call, awaits);
        }
        if let Err(error) = self.state.keep_breaches(&ledger) {
            let instead =
                Some(format!("It cannot be recorded or restored until this is mended: {error}"));
            let untold = ledger
                .iter()
                .filter(|breach| !breach.told)
                .flat_map(|breach| self.findings(breach));
            compared.unrecorded =
                untold.map(|finding| Finding { instead: instead.clone(), ..finding }).collect();
            return if compared.unrecorded.is_empty() {
                Err(error)
            } else {
                Ok((survey.baseline, compared))
            };
        }
        // The breach is on record; a baseline that cannot be written must not hide it.
        let saved = self.save(&survey.baseline, &ledger);
        saved.or_else(|error| {
            if ledger.iter().any(|breach| !breach.told) { Ok(()) } else { Err(error) }
        })?;
        Ok((survey.baseline, compared))
    }

    /// Drops what was let through beforehand, for this call or for another that is running.
    fn excuse(&self, rulings: &mut Vec<Ruling>, differences: &[Difference], call: &OpenCall) {
        if rulings.is_empty() {
            return;
        }
        let others = self.open_calls();
        let calls: Vec<_> = others
            .iter()
            .filter(|other| other.may_be_running() && other.key != call.key)
            .chain([call])
            .collect();
        let digests: HashMap<_, _> =
            differences.iter().map(|d| (&d.path, d.new.as_ref().map(|new| &new.digest))).collect();
        let mut approved: HashMap<_, Vec<_>> = HashMap::new();
        for approval in calls.iter().flat_map(|call| &call.approved) {
            approved
                .entry((&approval.rule, approval.path.to_path()))
                .or_default()
                .push(approval.digest.as_ref());
        }
        rulings.retain(|Ruling { finding, path, .. }| {
            let is_as_approved = |path: &PathBuf| {
                let found = digests.get(path).copied().flatten();
                let fits = |digest: &Option<&String>| {
                    digest.is_none() || *digest == found || !call.watched
                };
                approved
                    .get(&(&finding.rule, path.clone()))
                    .is_some_and(|digests| digests.iter().any(fits))
            };
            !calls.iter().any(|call| call.writes_for.contains(&finding.rule))
                && !path.as_ref().is_some_and(is_as_approved)
        });
        self.state.waive(rulings, Some(Gate::After), self.host);
    }

    fn save(&self, baseline: &Baseline, ledger: &[Breach]) -> Result<()> {
        self.state.keep_baseline(baseline)?;
        let breached = ledger.iter().flat_map(|breach| [&breach.old, &breach.broken]);
        self.state
            .collect(baseline.nodes.values().map(|node| &node.version).chain(breached).flatten());
        Ok(())
    }
}
