//! The variables of conditions, and where each has a value.

use super::checkout::CHECKOUT;
use super::facts::{COMMAND, EVENT, FINDING, GIT};
use super::file::{FILE, TEXTS};
use super::value::Ty;

/// What a variable needs in order to have a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    /// An agent's event, which the `diff` gate lacks.
    Agent,
    File,
    Command,
    Each,
    Covers,
    Triage,
    Log,
}

/// Every variable.
pub fn variables() -> [(&'static str, Ty, Needs); 18] {
    [
        ("checkout", Ty::Record(&CHECKOUT), Needs::Nothing),
        ("main_checkout", Ty::Record(&CHECKOUT), Needs::Nothing),
        ("root", Ty::Plain, Needs::Nothing),
        ("git", Ty::Record(&GIT), Needs::Nothing),
        ("now", Ty::Plain, Needs::Nothing),
        ("today", Ty::Plain, Needs::Nothing),
        ("event", Ty::Record(&EVENT), Needs::Agent),
        ("path", Ty::Plain, Needs::File),
        ("operation", Ty::Plain, Needs::File),
        ("destination", Ty::Plain, Needs::File),
        ("old", Ty::Record(&FILE), Needs::File),
        ("new", Ty::Record(&FILE), Needs::File),
        ("added", TEXTS, Needs::File),
        ("command", Ty::Record(&COMMAND), Needs::Command),
        ("it", Ty::Any, Needs::Each),
        ("covered", TEXTS, Needs::Covers),
        ("line", Ty::Plain, Needs::Triage),
        ("finding", Ty::Record(&FINDING), Needs::Log),
    ]
}

impl Needs {
    pub(super) fn advice(self) -> &'static str {
        match self {
            Self::Nothing | Self::Agent => {
                "the `diff` gate has no event: set `gates = [\"before\", \"after\"]`"
            }
            Self::File => "it is known only where a rule judges a file that its `paths` match",
            Self::Command => "it is known only in a rule with `commands` and no `paths`",
            Self::Each => "give the rule an `each`",
            Self::Covers => "it is known only in the texts of a rule with `covers`",
            Self::Triage => "it is known only in the texts of a triage rule",
            Self::Log => "it is known only in the format of `[log]`",
        }
    }
}
