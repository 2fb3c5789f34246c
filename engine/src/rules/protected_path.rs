//! `protected-path`: files are not touched, except by their writers.

use super::wording::MEND_SYNTAX;
use super::{Judge, Problem, Ruling};
use crate::effects::{Change, Doubt, Operation};
use crate::policy::{Bound, alternatives};

/// The way forward where a rule names none.
pub const LEAVE_IT: &str = "Leave it as it is, and tell the person what you needed.";

pub fn judge(judge: &Judge, rule: &Bound, change: &Change) -> Vec<Ruling> {
    judge.object(rule, change, problem(judge, rule, change, "protected"))
}

/// The objection to touching a file that is `what`.
pub fn problem(judge: &Judge, rule: &Bound, change: &Change, what: &str) -> Problem {
    let path = judge.show(&change.path);
    if let Some(doubt) = doubt(change, &path, what) {
        return doubt;
    }
    let done = match change.operation {
        Operation::Create => "created",
        Operation::Change => "changed",
        Operation::Move => "moved",
        Operation::Delete => "deleted",
        Operation::Read => "read",
    };
    let problem = Problem::new(if rule.spec.verdict().stops() {
        format!("{path} is {what} and {} {done}.", judge.tense("may not be", "was", "may not be"))
    } else {
        format!("{path} {} {done}.", judge.tense("is about to be", "was", "is"))
    });
    match rule.spec.kind.writers() {
        [] => problem.advising(LEAVE_IT),
        writers => problem.advising(format!("Use {}.", alternatives(writers))),
    }
}

/// The objection to a change that the walk could only suspect.
pub fn doubt(change: &Change, path: &str, what: &str) -> Option<Problem> {
    let (reason, advice) = match change.doubt? {
        Doubt::InlineCode => (
            "inline code names it, and may write it",
            "To read it or append to it, use a plain command such as cat or >>.",
        ),
        Doubt::UnknownProgram => {
            ("a program that may read it is handed it", "Run the program without naming the file.")
        }
        Doubt::Unparsed => ("a command that does not parse names it", MEND_SYNTAX),
    };
    Some(Problem::new(format!("{path} is {what}: {reason}.")).advising(advice))
}
