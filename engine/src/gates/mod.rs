//! The three sources of changes that the same rules judge. Only gates own state.

pub mod after;
pub mod before;
pub mod diff;
pub mod failure;
pub mod guards;
pub mod hook;
pub mod in_force;
mod nested;
mod opening;
pub mod self_protection;
pub mod speak;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use crate::rules::Ruling;
use crate::state::State;
use crate::state::audit::{Happening, Record};
use crate::{Decision, Finding, Gate, text};

/// What a person runs to allow `finding` for a while.
pub fn waive_command(finding: &Finding) -> String {
    let path = finding
        .path
        .as_ref()
        .map(|path| format!(" --path {}", text::shell_quote(&text::printable(path))));
    format!(
        "policy waive {}{} --for 15m --reason \"…\"",
        text::shell_quote(&finding.rule),
        path.unwrap_or_default()
    )
}

/// The findings, strictest first, each said once.
pub fn decide(findings: impl IntoIterator<Item = Finding>) -> Decision {
    let mut seen = HashSet::new();
    let is_new = |finding: &Finding| {
        seen.insert((finding.rule.clone(), finding.reason.clone(), finding.message.clone()))
    };
    let mut findings: Vec<_> = findings.into_iter().filter(is_new).collect();
    let mut order = HashMap::new();
    findings
        .iter()
        .enumerate()
        .for_each(|(at, finding)| _ = order.entry(finding.rule.clone()).or_insert(at));
    findings.sort_by_key(|finding| (Reverse(finding.verdict), order.get(&finding.rule).copied()));
    Decision { findings }
}

/// [`decide`] on the findings of these rulings.
pub fn decide_on(rulings: Vec<Ruling>) -> Decision {
    decide(rulings.into_iter().map(|ruling| ruling.finding))
}

impl State {
    /// Takes out the rulings that a waiver covers, and logs that it did.
    pub fn waive(&self, rulings: &mut Vec<Ruling>, gate: Option<Gate>, host: &str) {
        let waivers =
            if rulings.is_empty() { Vec::new() } else { self.waivers().unwrap_or_default() };
        let mut records = Vec::new();
        rulings.retain(|Ruling { finding, is_waivable, .. }| {
            let waiver = waivers.iter().find(|waiver| *is_waivable && waiver.covers(finding));
            records.extend(waiver.map(|waiver| Record {
                waiver: Some(waiver.id.clone()),
                ..Record::of(Happening::Waived, finding, gate, host)
            }));
            waiver.is_none()
        });
        _ = self.log(&records);
    }
}
