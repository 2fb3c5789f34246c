//! Labelling a log, and trying triage patterns.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Engine, named};
use crate::condition::facts::EventFacts;
use crate::gates::speak;
use crate::triage::{self, Log};
use crate::{Error, Finding, Result};

/// Whether one triage pattern is narrow.
#[derive(Debug, Serialize)]
pub struct Narrowness {
    /// Its rule, unless it was given directly.
    pub rule: Option<String>,
    /// The pattern.
    pub pattern: String,
    /// Why it is not narrow, if it is not.
    pub problem: Option<String>,
}

impl Engine {
    /// The label of `log`, after a finding for each triage rule that could not be judged.
    ///
    /// # Errors
    /// When the policy is invalid, or the log cannot be read.
    pub fn triage(&self, dir: &Path, log: Log) -> Result<Vec<Finding>> {
        let policies = self.policies(dir)?;
        policies.problem_in(&policies.cwd)?;
        let judge = speak::judge(&policies, EventFacts::named("after", &policies.cwd));
        Ok(judge
            .triage(&speak::triage_rules(&policies, &policies.cwd)?, log)?
            .into_iter()
            .map(|ruling| ruling.finding)
            .collect())
    }

    /// Whether triage patterns are narrow: `pattern`, or those of `rule`, or else each that
    /// matches the failing log.
    ///
    /// # Errors
    /// When the policy or the pattern is invalid, the rule is unknown, or a log cannot be read.
    pub fn narrowness(
        &self,
        dir: &Path,
        rule: Option<&str>,
        pattern: Option<&str>,
        failing: &Path,
        passing: &[PathBuf],
    ) -> Result<Vec<Narrowness>> {
        let policies = self.policies(dir)?;
        let assess = |rule: Option<&str>,
                      pattern: &str,
                      placeholders: &[(String, &'static str)]| {
            let passing: Vec<_> =
                passing.iter().map(|path| Log::open(path)).collect::<Result<_>>()?;
            let problem = triage::not_narrow(pattern, placeholders, Log::open(failing)?, passing)?;
            Ok(Narrowness { rule: rule.map(Into::into), pattern: pattern.into(), problem })
        };
        if let Some(pattern) = pattern {
            return Ok(vec![assess(None, pattern, &[])?]);
        }
        policies.problem_in(&policies.cwd)?;
        let mut rules = speak::triage_rules(&policies, &policies.cwd)?;
        if let Some(name) = rule {
            rules = vec![named(rules, name, "triage rule")?];
        }
        let (labels, failures) =
            speak::judge(&policies, EventFacts::named("after", &policies.cwd)).labels(&rules);
        failures
            .into_iter()
            .next()
            .map_or(Ok(()), |failure| Err(Error::Request(failure.finding.reason)))?;
        passing
            .iter()
            .map(PathBuf::as_path)
            .chain([failing])
            .try_for_each(|path| Log::open(path).map(drop))?;
        let mut found = Vec::new();
        for label in labels {
            if rule.is_some()
                || triage::first_hit(&[label.probe()], Log::open(failing)?, |_| true)?.is_some()
            {
                found.push(assess(
                    Some(&label.rule.id),
                    label.pattern.source(),
                    &label.placeholders,
                )?);
            }
        }
        Ok(found)
    }
}
