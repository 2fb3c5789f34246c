//! Judging a commit, a branch, or every document.

use std::path::Path;

use serde::Serialize;

use super::Engine;
use crate::gates::{decide_on, diff, waive_command};
use crate::policy::PolicyChange;
use crate::repo::Disk;
use crate::state::audit::{Happening, Record};
use crate::state::{State, waivers};
use crate::{Finding, Gate, Result, text};

/// What `check` judges.
#[derive(Debug, Clone)]
pub enum Basis {
    /// The index against `HEAD`.
    Staged,
    /// `HEAD` against where it left this revision.
    Base(String),
    /// Every document as it stands.
    All,
}

/// What `check` found.
#[derive(Debug, Serialize)]
pub struct Check {
    /// The findings, strictest first.
    pub findings: Vec<Finding>,
    /// The findings that a waiver covers.
    pub waived: Vec<Finding>,
    /// How many files differ.
    pub changed_files: usize,
    /// What the reader should know besides.
    pub notes: Vec<String>,
    /// How the change alters the policy itself.
    pub policy_changes: Vec<PolicyChange>,
}

impl Engine {
    /// The `diff` gate. `waive` holds rules, each with the path that it is waived for.
    ///
    /// # Errors
    /// When the base cannot be reached, or its policy is invalid.
    pub fn check(
        &self,
        dir: &Path,
        basis: &Basis,
        waive: &[(String, Option<String>)],
    ) -> Result<Check> {
        let policies = self.policies(dir)?;
        let guards = self.guards(&policies);
        let mut outcome = match basis {
            Basis::Staged => diff::staged(&guards)?,
            Basis::Base(base) => diff::against_base(&policies, base)?,
            Basis::All => diff::everything(&guards)?,
        };
        // A person's own waivers and log have their place at a commit, and none in CI.
        let state =
            State::of(&Disk, policies.project()).ok().filter(|_| matches!(basis, Basis::Staged));
        let granted = state.as_ref().and_then(|state| state.waivers().ok()).unwrap_or_default();
        let given = |(rule, path): &(String, Option<String>), finding: &Finding| {
            waivers::covers(rule, path.as_deref(), finding)
        };
        let is_waived = |finding: &Finding| {
            waive.iter().any(|one| given(one, finding))
                || granted.iter().any(|waiver| waiver.covers(finding))
        };
        let (waived, mut findings): (Vec<_>, Vec<_>) =
            decide_on(outcome.rulings).findings.into_iter().partition(is_waived);
        for (rule, path) in
            waive.iter().filter(|one| !waived.iter().any(|finding| given(one, finding)))
        {
            outcome.notes.push(
                text::printable(&format!(
                    "the waiver {rule}:{} covered nothing.",
                    path.as_deref().unwrap_or_default()
                ))
                .into(),
            );
        }
        for finding in findings.iter_mut().filter(|finding| finding.verdict.stops()) {
            let target = finding.path.as_ref().map_or_else(
                || finding.rule.clone(),
                |path| format!("{}:{}", finding.rule, text::printable(path)),
            );
            finding.waive = Some(if state.is_some() {
                waive_command(finding)
            } else {
                format!("--waive {}", text::shell_quote(&target))
            });
        }
        let happenings = findings
            .iter()
            .map(|finding| (Happening::Finding, finding))
            .chain(waived.iter().map(|finding| (Happening::Waived, finding)));
        let records: Vec<_> = happenings
            .map(|(happening, finding)| Record::of(happening, finding, Some(Gate::Diff), ""))
            .collect();
        state.filter(|_| !self.read_only).inspect(|state| _ = state.log(&records));
        Ok(Check {
            findings,
            waived,
            changed_files: outcome.files,
            notes: outcome.notes,
            policy_changes: outcome.policy_changes,
        })
    }
}
