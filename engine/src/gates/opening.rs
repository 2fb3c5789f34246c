//! A few lines on what is guarded, so that the model rarely meets a refusal at all.

use super::speak::judge;
use crate::condition::facts::EventFacts;
use crate::policy::file::Kind;
use crate::policy::{Bound, Policies, summary};
use crate::{Finding, Gate, Result, Verdict, text};

/// The opening lines name this many rules.
const OPENING_RULES: usize = 12;

/// The id under which the opening lines are given.
const OPENING: &str = "overview";

/// `None` where no rule could refuse this agent anything.
pub fn opening(policies: &Policies, facts: EventFacts) -> Result<Option<Finding>> {
    let judge = judge(policies, EventFacts { name: "before", ..facts });
    let mut rules = Vec::new();
    for mounted in policies.native_layers(&policies.cwd)?.iter().rev() {
        rules.extend(mounted.rules()?);
    }
    let is_plain = |rule: &Bound| {
        rule.spec.common.when.is_none() && !matches!(rule.spec.kind, Kind::Document(_))
    };
    rules.retain(|rule| {
        rule.spec.verdict().stops()
            && rule.holds_at(Gate::Before)
            && judge.binds(rule)
            && judge.is_active(rule) != Ok(false)
    });
    let line = |rule: &Bound| {
        let instead = rule.spec.common.instead.as_deref().filter(|text| !text.contains("{{"));
        let place = Some(judge.show(&rule.root))
            .filter(|place| !place.is_empty())
            .map(|place| format!(" (in {place})"))
            .unwrap_or_default();
        format!(
            "- {}{place}. {}",
            summary(&rule.spec),
            text::excerpt(instead.unwrap_or_default().trim(), 160)
        )
        .trim_end()
        .to_owned()
    };
    let mut lines: Vec<_> =
        rules.iter().filter(|rule| is_plain(rule)).take(OPENING_RULES).map(line).collect();
    if rules.len() > lines.len() {
        lines.push(format!(
            "- `policy rules` lists these and {} more; `policy explain 'COMMAND'` tries a command.",
            rules.len() - lines.len()
        ));
    }
    let reason =
        "this repository has rules, which hold for shell commands and scripts as well as edits:";
    Ok((!rules.is_empty()).then(|| Finding {
        message: Some(lines.join("\n")),
        ..Finding::new(OPENING, Verdict::Remind, reason)
    }))
}
