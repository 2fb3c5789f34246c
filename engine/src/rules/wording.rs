//! The words of a rule's findings.

use super::judge::About;
use super::{Judge, Problem, Ruling};
use crate::condition::{Scope, program};
use crate::policy::Bound;
use crate::{Finding, Gate, text};

impl Judge<'_> {
    /// The words for what the gate sees: a future, a past or a present.
    pub(super) fn tense<'w>(&self, before: &'w str, after: &'w str, diff: &'w str) -> &'w str {
        match self.gate {
            Gate::Before => before,
            Gate::After => after,
            Gate::Diff => diff,
        }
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
const FAILURE: &str = "\0";

impl Ruling {
    /// Whether it says that its rule could not be judged.
    pub(super) fn is_failure(&self) -> bool {
        self.identity.starts_with(FAILURE)
    }
}

/// The way forward for a command that does not parse.
pub(super) const MEND_SYNTAX: &str = "Mend the command's syntax, or split it into simpler ones.";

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
