//! What the rules said, counted by rule, in memory that does not grow with the input.

use std::cmp::Reverse;
use std::path::Path;

use policy_engine::text::{count, excerpt, printable};
use policy_engine::{Action, Decision, Event, Finding, Moment, Result, Verdict};
use serde::Serialize;

use super::conversation::Summary;
use crate::report::{FAINT, STRONG, say, shown, style};

const CAVEAT: &str = "Each call was judged against today's files, not those of its time.";

#[derive(Default, Serialize)]
pub struct Tally {
    conversations: usize,
    calls: usize,
    /// The calls that would have been refused or put to a person.
    pub stopped: usize,
    unreadable_lines: usize,
    rules: Vec<RuleTally>,
    note: &'static str,
    #[serde(skip)]
    most_examples: usize,
}

#[derive(Serialize)]
struct RuleTally {
    rule: String,
    verdict: Verdict,
    calls: usize,
    examples: Vec<Example>,
}

#[derive(Serialize)]
struct Example {
    call: String,
    reason: String,
    host: String,
    transcript: String,
    line: usize,
}

impl Tally {
    pub fn new(most_examples: usize) -> Self {
        Self { most_examples, note: CAVEAT, ..Self::default() }
    }

    /// Counts the call on this line of `file`.
    pub fn add(&mut self, event: &Event, judged: Result<Decision>, file: &Path, line: usize) {
        // The hook refuses a call that it cannot judge.
        let failure = |cause: policy_engine::Error| {
            vec![Finding::new("(could not be judged)", Verdict::Block, cause.to_string())]
        };
        let mut findings = judged.map_or_else(failure, |decision| decision.findings);
        self.stopped += usize::from(findings.iter().any(|finding| finding.verdict.stops()));
        findings.sort_by(|a, b| (&a.rule, a.verdict).cmp(&(&b.rule, b.verdict)));
        findings.dedup_by(|a, b| (&a.rule, a.verdict) == (&b.rule, b.verdict));
        for Finding { rule, verdict, reason, .. } in findings {
            let is_it = |tally: &RuleTally| tally.rule == rule && tally.verdict == verdict;
            let index = self.rules.iter().position(is_it).unwrap_or_else(|| {
                self.rules.push(RuleTally { rule, verdict, calls: 0, examples: Vec::new() });
                self.rules.len() - 1
            });
            let Some(tally) = self.rules.get_mut(index) else { continue };
            tally.calls += 1;
            if tally.examples.len() < self.most_examples {
                let (host, transcript) = (event.host.clone(), file.to_string_lossy().into());
                tally.examples.push(Example {
                    call: describe(event),
                    reason,
                    host,
                    transcript,
                    line,
                });
            }
        }
    }

    /// Counts a file that has been read to its end.
    pub fn close(&mut self, read: &Summary) {
        self.conversations += usize::from(read.calls > 0);
        self.calls += read.calls;
        self.unreadable_lines += if read.is_transcript { read.unreadable_lines } else { 0 };
    }

    /// Puts the strictest and busiest rules first.
    pub fn sort(&mut self) {
        self.rules.sort_by_key(|tally| Reverse((tally.verdict, tally.calls)));
    }

    pub fn show(&self, root: &Path) {
        for RuleTally { rule, verdict, calls, examples } in &self.rules {
            let (style, rule) = (style(*verdict), printable(rule));
            say!("{style}{verdict}{style:#} {STRONG}{rule}{STRONG:#}: {}", count(*calls, "call"));
            for Example { call, reason, transcript, line, .. } in examples {
                say!("  {call}\n    {}", excerpt(reason, 200));
                say!("    {FAINT}{}:{line}{FAINT:#}", shown(Path::new(transcript), root));
            }
            say!();
        }
        if self.calls == 0 {
            say!(
                "Found no tool calls. To replay a conversation held elsewhere, name its transcript."
            );
        } else {
            let calls = count(self.calls, "call");
            let conversations = count(self.conversations, "conversation");
            say!("{} of {calls} in {conversations} would have been stopped.", self.stopped);
            say!("{CAVEAT}");
        }
        if self.unreadable_lines > 0 {
            say!("Skipped {} that could not be read.", count(self.unreadable_lines, "line"));
        }
    }
}

/// The command, or else the tool: the reason names the file.
fn describe(event: &Event) -> String {
    match &event.moment {
        Moment::Before(call) => match &call.action {
            Action::Shell { command, .. } => format!("$ {}", excerpt(command, 120)),
            _ => excerpt(&call.tool, 120),
        },
        _ => String::new(),
    }
}
