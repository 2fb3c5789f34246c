//! Conditions and templates, judged by what their rule can see.

use super::Checks;
use crate::Gate;
use crate::condition::check::{Checker, MistakeKind};
use crate::condition::program::{self, Piece};
use crate::condition::value::Ty;
use crate::condition::variables::Needs;
use crate::policy::diagnostic::{Code, Diagnostic};
use crate::policy::file::{Kind, Occasion, RuleSpec};

impl Checks<'_> {
    pub(super) fn template(&mut self, pointer: &str, template: &str, needs: &[Needs]) {
        match program::pieces(template) {
            Ok(pieces) => {
                for piece in pieces {
                    if let Piece::Expression(source) = piece {
                        self.expression(pointer, source, needs);
                    }
                }
            }
            Err(cause) => self.report(
                pointer,
                Code::CelSyntax,
                cause,
                "write `{{ '{{' }}` for the two braces themselves",
            ),
        }
    }

    pub(super) fn expression(&mut self, pointer: &str, source: &str, needs: &[Needs]) -> Ty {
        let mut checker = Checker::new(self.lets, needs);
        checker.item = self.item;
        let (ty, mistakes) = checker.check(source);
        for mistake in mistakes {
            let code = match mistake.kind {
                MistakeKind::Syntax => Code::CelSyntax,
                MistakeKind::Variable => Code::UnknownVariable,
                MistakeKind::Field => Code::UnknownField,
                MistakeKind::Function => Code::UnknownFunction,
                MistakeKind::Unavailable => Code::UnavailableVariable,
            };
            let help = mistake.help.or_else(|| {
                Some("conditions are CEL, as in `path.endsWith('.md') && !old.exists`".into())
            });
            self.found.push(Diagnostic {
                help,
                ..(self.locate)(pointer).word_problem(&mistake.word, code, mistake.message)
            });
        }
        ty
    }
}

/// What the rule's expressions have at every one of its gates.
pub(super) fn available(spec: &RuleSpec) -> Vec<Needs> {
    let (kind, at_diff) = (&spec.kind, spec.gates().contains(&Gate::Diff));
    let has_paths = kind.files().is_some_and(|files| !files.paths.is_empty());
    let file = match kind {
        Kind::Notice(notice) => notice.events.iter().all(|event| *event == Occasion::AfterChange),
        _ => has_paths && kind.commands().is_empty(),
    };
    let command = !kind.commands().is_empty() && !has_paths;
    [(Needs::Agent, !at_diff), (Needs::File, file), (Needs::Command, command)]
        .into_iter()
        .filter_map(|(needs, has)| has.then_some(needs))
        .collect()
}
