//! Findings for a person at a terminal.

use policy_engine::{Decision, Finding, Verdict};

use super::{FAINT, say, style};

/// Prints the findings, strictest first, in the words that an agent gets.
pub fn print(findings: &[Finding]) {
    for verdict in [Verdict::Block, Verdict::Ask, Verdict::Warn, Verdict::Remind] {
        let wanted: Vec<_> =
            findings.iter().filter(|finding| finding.verdict == verdict).cloned().collect();
        let style = style(verdict);
        // A reply to a host is cut short, and a report must not be.
        for findings in wanted.chunks(Decision::MOST_SHOWN) {
            for paragraph in (Decision { findings: findings.to_vec() }).paragraphs(|_| true) {
                say!(
                    "{style}{verdict}{style:#} {}\n",
                    paragraph.trim_start_matches("policy ").replace('\n', "\n  ")
                );
            }
        }
    }
}

/// Prints the findings that a waiver let pass.
pub fn print_waived(findings: &[Finding]) {
    for finding in findings {
        say!("{FAINT}waived{FAINT:#} ({}): {}\n", finding.rule, finding.reason);
    }
}
