//! `triage`: a failure's output gets the label of the first pattern that matches.

use std::sync::Arc;

use super::judge::About;
use super::wording::render;
use super::{Judge, Problem, Ruling};
use crate::condition::value::{self, Computed};
use crate::condition::{Scope, program};
use crate::pattern::Pattern;
use crate::policy::Bound;
use crate::policy::file::Kind;
use crate::triage::{self, Log, Placeholders, Probe};
use crate::{Result, text};

/// One pattern of a triage rule; a rule with `each` has several.
pub struct Label<'r> {
    pub rule: &'r Bound,
    pub pattern: Arc<Pattern>,
    pub placeholders: Placeholders,
    scope: Arc<Scope>,
    label: &'r str,
}

impl Judge<'_> {
    /// The patterns of these rules in order, and the failures of those that have none to give.
    pub fn labels<'r>(&self, rules: &'r [Bound]) -> (Vec<Label<'r>>, Vec<Ruling>) {
        let (mut labels, mut failures) = (Vec::new(), Vec::new());
        for rule in rules {
            let Kind::Triage(spec) = &rule.spec.kind else { continue };
            let placeholders = if spec.placeholders {
                self.checkout(rule, &self.before).placeholders()
            } else {
                Vec::new()
            };
            let label = |scope: Arc<Scope>| -> Computed<Label> {
                let source = program::is_template(&spec.pattern)
                    .then(|| scope.render(&spec.pattern, str::to_owned))
                    .transpose()?;
                let pattern = Pattern::get(source.as_ref().unwrap_or(&spec.pattern));
                source
                    .and_then(|source| Some(format!("`{source}`: {}", pattern.flaw()?)))
                    .map_or(Ok(()), Err)?;
                Ok(Label {
                    rule,
                    pattern,
                    placeholders: placeholders.clone(),
                    scope,
                    label: &spec.label,
                })
            };
            let cases = self.cases(rule, &About::default());
            for found in cases.map_or_else(
                |cause| vec![Err(cause)],
                |cases| cases.into_iter().map(label).collect(),
            ) {
                found.map_or_else(
                    |cause| failures.push(self.failure(rule, &About::default(), &cause)),
                    |label| labels.push(label),
                );
            }
        }
        (labels, failures)
    }

    /// The label of `log`, after the failures of rules that could not be judged.
    pub fn triage(&self, rules: &[Bound], log: Log) -> Result<Vec<Ruling>> {
        let (labels, mut rulings) = self.labels(rules);
        let probes: Vec<_> = labels.iter().map(Label::probe).collect();
        let hit = triage::first_hit(&probes, log, |_| true)?;
        if let Some((found, hit)) = hit.and_then(|hit| Some((labels.get(hit.probe)?, hit))) {
            let line = text::excerpt(&hit.text, 200);
            let scope = found.scope.inner().with("line", move || Ok(value::text(hit.text)));
            let label = render(&scope, found.label);
            let problem = Problem::new(format!(
                "this failure is labelled {label}, by line {}: {line}",
                hit.line
            ));
            let mut ruling = self.ruling(
                found.rule,
                &About::default(),
                &scope,
                Problem { line: Some(hit.line), ..problem },
            );
            ruling.finding.label = Some(label);
            rulings.push(ruling);
        }
        Ok(rulings)
    }
}

impl Label<'_> {
    pub fn probe(&self) -> Probe<'_> {
        Probe { pattern: self.pattern.clone(), placeholders: &self.placeholders }
    }
}
