//! What the rules answer.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a rule asks for, from the mildest to the strictest.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Pass, and give the model a note once per agent, conversation and subject.
    Remind,
    /// Pass, and tell the human as well as the model.
    Warn,
    /// Leave it to the human. Where the host cannot ask, this is `block`.
    Ask,
    /// Refuse.
    Block,
}

impl Verdict {
    /// Whether the call does not go through by itself.
    pub fn stops(self) -> bool {
        self >= Self::Ask
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Remind => "remind",
            Self::Warn => "warn",
            Self::Ask => "ask",
            Self::Block => "block",
        })
    }
}

/// Where a rule is judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Gate {
    /// Before a tool call, on what it is predicted to do.
    Before,
    /// After a tool call, on what it did to guarded files.
    After,
    /// At pre-commit and in CI, on a git diff.
    Diff,
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Before => "before",
            Self::After => "after",
            Self::Diff => "diff",
        })
    }
}

/// One rule's answer about one file, command or moment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// The rule's id, as `pack/id` for a rule that was extended.
    pub rule: String,
    /// What the rule asks for.
    pub verdict: Verdict,
    /// A triage rule's label.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The rule's `tag`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// The file, relative to the top of its worktree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The line in that file, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The name of the program that causes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// What is wrong, in the engine's words.
    pub reason: String,
    /// Why the rule exists, in its author's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The way forward.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instead: Option<String>,
    /// The command with which a person can allow it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waive: Option<String>,
}

impl Finding {
    /// A finding with only the required parts.
    pub fn new(rule: impl Into<String>, verdict: Verdict, reason: impl Into<String>) -> Self {
        Self {
            rule: rule.into(),
            verdict,
            label: None,
            tag: None,
            path: None,
            line: None,
            program: None,
            reason: reason.into(),
            message: None,
            instead: None,
            waive: None,
        }
    }

    fn advises_as(&self, other: &Self) -> bool {
        (&self.rule, &self.tag, &self.message, &self.instead)
            == (&other.rule, &other.tag, &other.message, &other.instead)
    }
}

/// A reply names this many findings, which keeps it under every host's size limit.
const MOST_SHOWN: usize = 40;
/// Where there are more, it names this many for each rule, so that one rule cannot hide the others.
const MOST_SHOWN_OF_ONE: usize = 5;

/// Every finding about one event.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Decision {
    /// The findings, strictest first.
    pub findings: Vec<Finding>,
}

impl Decision {
    /// The strictest verdict, or `None` when no rule has anything to say.
    pub fn verdict(&self) -> Option<Verdict> {
        self.findings.iter().map(|finding| finding.verdict).max()
    }

    /// The findings with one of these verdicts, as a few lines that a model or a person can act on.
    pub fn text(&self, wanted: impl Fn(Verdict) -> bool) -> Option<String> {
        let findings: Vec<_> =
            self.findings.iter().filter(|finding| wanted(finding.verdict)).collect();
        let groups: Vec<_> = findings.chunk_by(|a, b| a.advises_as(b)).collect();
        let share = (MOST_SHOWN / groups.len().max(1)).clamp(1, MOST_SHOWN_OF_ONE);
        let most = if findings.len() > MOST_SHOWN { share } else { MOST_SHOWN };
        let (shown, rest) = groups.split_at(groups.len().min(MOST_SHOWN));
        let mut paragraphs: Vec<_> =
            shown.iter().filter_map(|group| paragraph(group, most)).collect();
        if !rest.is_empty() {
            paragraphs.push(format!("And {} more.", rest.concat().len()));
        }
        (!paragraphs.is_empty()).then(|| paragraphs.join("\n\n"))
    }

    /// Every finding with this verdict, in one paragraph for each rule.
    pub fn paragraphs(&self, verdict: Verdict) -> Vec<String> {
        let findings: Vec<_> =
            self.findings.iter().filter(|finding| finding.verdict == verdict).collect();
        findings
            .chunk_by(|a, b| a.advises_as(b))
            .filter_map(|group| paragraph(group, usize::MAX))
            .collect()
    }
}

/// One rule's findings, of which the first `most` are named.
fn paragraph(findings: &[&Finding], most: usize) -> Option<String> {
    let (first, others) = findings.split_first()?;
    let tag = first.tag.as_ref().map(|tag| format!(" [{tag}]")).unwrap_or_default();
    let mut lines = vec![format!("policy ({}){tag}: {}", first.rule, first.reason)];
    lines.extend(findings.iter().take(most).skip(1).map(|finding| format!("  {}", finding.reason)));
    lines.extend((findings.len() > most).then(|| format!("  And {} more.", findings.len() - most)));
    lines.extend(first.message.clone());
    lines.extend(first.instead.as_ref().map(|instead| format!("Instead: {instead}")));
    let each = if others.iter().all(|other| other.waive == first.waive) {
        "this"
    } else {
        "each file, or a directory,"
    };
    lines.extend(
        first.waive.as_ref().map(|waive| format!("A person can allow {each} with: {waive}")),
    );
    Some(lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_with_many_findings_does_not_hide_the_next() {
        let many = (0..1_000).map(|n| Finding::new("many", Verdict::Block, format!("file {n}")));
        let decision = Decision {
            findings: many.chain([Finding::new("one", Verdict::Block, "last")]).collect(),
        };
        assert_eq!(
            decision.text(|_| true).unwrap(),
            "policy (many): file 0\n  file 1\n  file 2\n  file 3\n  file 4\n  And 995 more.\n\npolicy (one): last"
        );
        assert_eq!(decision.paragraphs(Verdict::Block)[0].lines().count(), 1_000);
    }
}
