//! Findings for a person at a terminal.

use policy_engine::{Decision, Finding, Verdict};

use super::{FAINT, say, style};

/// Prints all of the findings, strictest first, in the words that an agent gets.
pub fn print(findings: &[Finding]) {
    let decision = Decision { findings: findings.to_vec() };
    for verdict in [Verdict::Block, Verdict::Ask, Verdict::Warn, Verdict::Remind] {
        let style = style(verdict);
        for paragraph in decision.paragraphs(verdict) {
            say!(
                "{style}{verdict}{style:#} {}\n",
                paragraph.trim_start_matches("policy ").replace('\n', "\n  ")
            );
        }
    }
}

/// Prints the findings that a waiver let pass.
pub fn print_waived(findings: &[Finding]) {
    for finding in findings {
        say!("{FAINT}waived{FAINT:#} ({}): {}\n", finding.rule, finding.reason);
    }
}
