//! `command`: a parsed command is not run.

use super::judge::About;
use super::wording::MEND_SYNTAX;
use super::{Judge, Problem, Ruling};
use crate::effects::{CommandPattern, Invocation};
use crate::policy::Bound;
use crate::{Verdict, text};

/// The first of the rule's `commands` that `command` is.
pub fn matching<'r>(judge: &Judge, rule: &'r Bound, command: &Invocation) -> Option<&'r str> {
    let meant = |written: &&String| {
        CommandPattern::parse(written)
            .is_ok_and(|pattern| pattern.matches(command, &rule.root, &*judge.before))
    };
    rule.spec.kind.commands().iter().find(meant).map(String::as_str)
}

pub fn judge(judge: &Judge, rule: &Bound, command: &Invocation, written: &str) -> Vec<Ruling> {
    let written = text::printable(written);
    let here = if rule.spec.common.when.is_some() { " in this way" } else { "" };
    let problem = match (command.doubt, rule.spec.verdict()) {
        (Some(_), _) => {
            Problem::new(format!("the command does not parse, and may run `{written}`."))
                .advising(MEND_SYNTAX)
        }
        (None, Verdict::Block) => Problem::new(format!("`{written}` may not be run{here}.")),
        (None, _) => Problem::new(format!("this runs `{written}`.")),
    };
    judge.run(rule, &About { command: Some(command), ..About::default() }, &|_| {
        Ok(vec![problem.clone()])
    })
}
