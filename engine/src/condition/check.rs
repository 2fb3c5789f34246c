//! The mistakes in an expression, found by following its types.

use std::collections::HashMap;

use cel::IdedExpr;
use cel::common::ast::{CallExpr, Expr};

use super::Lets;
use super::checkout::CHECKOUT;
use super::functions::FUNCTIONS;
use super::program::{self, children, literal};
use super::value::Ty;
use super::variables::{Needs, variables};
use crate::pattern::Pattern;
use crate::text;
use crate::text::suggestion;

/// How deeply `let`s may refer to each other.
const MAX_LET_DEPTH: usize = 32;

/// CEL's own functions and those of its strings and lists extensions.
const STANDARD: &[&str] = &[
    "bool",
    "bytes",
    "charAt",
    "contains",
    "distinct",
    "double",
    "duration",
    "dyn",
    "endsWith",
    "flatten",
    "format",
    "getDate",
    "getDayOfMonth",
    "getDayOfWeek",
    "getDayOfYear",
    "getFullYear",
    "getHours",
    "getMilliseconds",
    "getMinutes",
    "getMonth",
    "getSeconds",
    "hasValue",
    "indexOf",
    "int",
    "join",
    "lastIndexOf",
    "lowerAscii",
    "none",
    "of",
    "ofNonZeroValue",
    "or",
    "orValue",
    "quote",
    "range",
    "replace",
    "reverse",
    "size",
    "slice",
    "sort",
    "split",
    "startsWith",
    "string",
    "substring",
    "timestamp",
    "trim",
    "type",
    "uint",
    "upperAscii",
    "value",
];
const TYPE_NAMES: &[&str] = &[
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "lists",
    "map",
    "null_type",
    "optional",
    "string",
    "strings",
    "type",
    "uint",
];

/// Something wrong with an expression.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mistake {
    pub kind: MistakeKind,
    pub message: String,
    pub help: Option<String>,
    /// The word to underline.
    pub word: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MistakeKind {
    Syntax,
    Variable,
    Field,
    Function,
    Unavailable,
}

/// Follows types through the expressions of one rule.
pub struct Checker<'a> {
    lets: &'a Lets,
    available: &'a [Needs],
    locals: Vec<(String, Ty)>,
    entered: Vec<&'a str>,
    known_lets: HashMap<&'a str, Ty>,
    mistakes: Vec<Mistake>,
    /// The type of `it`.
    pub item: Ty,
}

impl<'a> Checker<'a> {
    pub fn new(lets: &'a Lets, available: &'a [Needs]) -> Self {
        let (locals, entered, known_lets, mistakes) = Default::default();
        Self { lets, available, locals, entered, known_lets, mistakes, item: Ty::Any }
    }

    /// The expression's type and its mistakes.
    pub fn check(&mut self, source: &str) -> (Ty, Vec<Mistake>) {
        let ty = self.source(source);
        (ty, std::mem::take(&mut self.mistakes))
    }

    fn source(&mut self, source: &str) -> Ty {
        match program::parse(source) {
            Ok(program) => self.infer(&program.written),
            Err(cause) => self.report(
                MistakeKind::Syntax,
                "",
                format!("the expression does not parse: {cause}"),
                None,
            ),
        }
    }

    /// A `let` is checked by itself, so a rule that uses it hears only what that rule lacks.
    fn report(
        &mut self,
        kind: MistakeKind,
        word: &str,
        message: String,
        help: Option<String>,
    ) -> Ty {
        if self.entered.is_empty() || kind == MistakeKind::Unavailable {
            let word = self.entered.first().copied().unwrap_or(word).into();
            self.mistakes.push(Mistake { kind, message, help, word });
        }
        Ty::Any
    }

    fn unknown<'n>(
        &mut self,
        kind: MistakeKind,
        word: &str,
        message: String,
        known: impl Iterator<Item = &'n str>,
    ) -> Ty {
        self.report(kind, word, message, suggestion(word, known))
    }

    fn infer(&mut self, node: &IdedExpr) -> Ty {
        match &node.expr {
            Expr::Ident(name) => self.variable(name),
            Expr::Select(select) => match self.infer(&select.operand) {
                Ty::Record(shape) => {
                    match shape.fields.iter().find(|(name, _)| *name == select.field) {
                        Some((_, ty)) => *ty,
                        None => {
                            let message =
                                format!("`{}` is no field of {}", select.field, shape.name);
                            self.unknown(MistakeKind::Field, &select.field, message, shape.names())
                        }
                    }
                }
                Ty::Plain | Ty::List(_) => {
                    let message =
                        format!("`{}` is asked of a value that has no fields", select.field);
                    let help = format!("for a function, write `.{}()`", select.field);
                    self.report(MistakeKind::Field, &select.field, message, Some(help))
                }
                Ty::Any => Ty::Any,
            },
            Expr::Call(call) => self.call(node, call),
            Expr::Comprehension(fold) => {
                let range = self.infer(&fold.iter_range);
                self.locals.push((fold.iter_var.clone(), element(range)));
                self.infer(&fold.loop_step);
                self.locals.pop();
                let last_added = |step: &IdedExpr| {
                    children(children(children(step).get(1)?).get(1)?)
                        .first()
                        .map(|n| n.expr.clone())
                };
                let filters = matches!(last_added(&fold.loop_step), Some(Expr::Ident(name)) if name == fold.iter_var);
                if filters { range } else { Ty::Any }
            }
            Expr::Literal(_) => Ty::Plain,
            _ => {
                children(node).into_iter().for_each(|child| _ = self.infer(child));
                Ty::Any
            }
        }
    }

    fn variable(&mut self, name: &str) -> Ty {
        if let Some((_, ty)) = self.locals.iter().rfind(|(local, _)| local == name) {
            return *ty;
        }
        if let Some((_, ty, needs)) = variables().into_iter().find(|(known, ..)| *known == name) {
            if needs != Needs::Nothing && !self.available.contains(&needs) {
                let message = format!("`{name}` has no value here");
                return self.report(
                    MistakeKind::Unavailable,
                    name,
                    message,
                    Some(needs.advice().into()),
                );
            }
            return if needs == Needs::Each { self.item } else { ty };
        }
        if let Some((name, source)) = self.lets.get_key_value(name) {
            return self.named(name, source);
        }
        if name.starts_with('@') || TYPE_NAMES.contains(&name) {
            return Ty::Any;
        }
        let known = variables()
            .into_iter()
            .filter(|(.., needs)| *needs == Needs::Nothing || self.available.contains(needs));
        let known: Vec<_> =
            known.map(|(name, ..)| name).chain(self.lets.keys().map(String::as_str)).collect();
        self.unknown(
            MistakeKind::Variable,
            name,
            format!("unknown variable `{name}`"),
            known.into_iter(),
        )
    }

    fn named(&mut self, name: &'a str, source: &str) -> Ty {
        if let Some(ty) = self.known_lets.get(name) {
            return *ty;
        }
        if self.entered.contains(&name) || self.entered.len() >= MAX_LET_DEPTH {
            let message =
                format!("`{name}` depends on itself, or on a chain of over {MAX_LET_DEPTH} names");
            return self.report(
                MistakeKind::Unavailable,
                name,
                message,
                Some("break the chain in `[let]`".into()),
            );
        }
        self.entered.push(name);
        let locals = std::mem::take(&mut self.locals);
        let ty = self.source(source);
        self.locals = locals;
        self.entered.pop();
        self.known_lets.insert(name, ty);
        ty
    }

    fn call(&mut self, node: &IdedExpr, call: &CallExpr) -> Ty {
        let name = call.func_name.as_str();
        let types: Vec<_> = children(node).into_iter().map(|child| self.infer(child)).collect();
        if let Some(function) = FUNCTIONS.iter().find(|function| function.name == name) {
            let on_checkout =
                matches!(types.first(), Some(Ty::Record(shape)) if shape.name == CHECKOUT.name);
            if types.len() - usize::from(on_checkout) != function.arity {
                let message = format!(
                    "`{name}` takes {}, counting what it is called on",
                    text::count(function.arity, "argument")
                );
                return self.report(MistakeKind::Function, name, message, None);
            }
            let regex = call
                .args
                .last()
                .and_then(literal)
                .filter(|_| matches!(name, "matches" | "find" | "find_all"));
            if let Some(flaw) = regex.and_then(|source| Pattern::get(source).flaw()) {
                self.report(
                    MistakeKind::Syntax,
                    name,
                    format!("`{name}` is given a bad regular expression: {flaw}"),
                    None,
                );
            }
            return *function.returns;
        }
        match (name, types.first()) {
            ("_[_]", Some(list)) => element(*list),
            _ if !name.starts_with(char::is_alphabetic) || STANDARD.contains(&name) => Ty::Any,
            _ => {
                let known =
                    FUNCTIONS.iter().map(|function| function.name).chain(STANDARD.iter().copied());
                self.unknown(
                    MistakeKind::Function,
                    name,
                    format!("unknown function `{name}`"),
                    known,
                )
            }
        }
    }
}

/// The type of a list's items.
pub fn element(list: Ty) -> Ty {
    if let Ty::List(item) = list { *item } else { Ty::Any }
}
