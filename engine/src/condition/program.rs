//! Parsing CEL expressions and the templates that hold them.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue};
use cel::parser::PrattParser;

use super::meter::Meter;
use super::value::Computed;

const MAX_NODES: usize = 2_000;
/// Evaluation recurses, and the parser does not count a chain such as `a + b + c` as nesting.
const MAX_DEPTH: usize = 64;

/// A parsed expression.
pub struct Program {
    /// As it was written, for lint.
    pub written: IdedExpr,
    metered: OnceLock<IdedExpr>,
}

impl Program {
    /// With its meters, for running.
    pub fn metered(&self) -> &IdedExpr {
        self.metered.get_or_init(|| {
            let mut metered = self.written.clone();
            add_meters(&mut metered, false);
            metered
        })
    }
}

/// Parses `source` once per process.
pub fn parse(source: &str) -> Computed<Arc<Program>> {
    static PARSED: LazyLock<Mutex<HashMap<String, Arc<Program>>>> = LazyLock::new(Mutex::default);
    let mut parsed = PARSED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(program) = parsed.get(source) {
        return Ok(program.clone());
    }
    let parser =
        PrattParser::new().enable_optional_syntax(true).max_expression_node_count(MAX_NODES);
    let written = parser.parse(source).map_err(|failure| {
        let first = failure.errors.first();
        first.map_or_else(
            || "it does not parse".into(),
            |error| error.msg.trim_start_matches("Syntax error: ").to_owned(),
        )
    })?;
    let levels = std::iter::successors(Some(vec![&written]), |level| {
        Some(level.iter().flat_map(|node| children(node)).collect::<Vec<_>>())
            .filter(|next| !next.is_empty())
    });
    if levels.count() > MAX_DEPTH {
        return Err(format!("it is nested more than {MAX_DEPTH} deep; name its parts in `[let]`"));
    }
    let program = Arc::new(Program { written, metered: OnceLock::new() });
    parsed.insert(source.into(), program.clone());
    Ok(program)
}

/// The functions whose work grows with what they are given.
const SCANNING: &[&str] = &[
    "@in",
    "contains",
    "distinct",
    "fields",
    "find",
    "find_all",
    "head",
    "indexOf",
    "lastIndexOf",
    "lowerAscii",
    "matches",
    "repeated",
    "sort",
    "substring",
    "trim",
    "upperAscii",
];

/// Puts a meter on whatever can make an expression run away: loops, scans inside them, and values
/// that double at each step.
fn add_meters(node: &mut IdedExpr, in_loop: bool) {
    let wrap = |node: &mut IdedExpr, meter: Meter| {
        if !matches!(node.expr, Expr::Literal(_)) {
            let args = vec![IdedExpr { id: node.id, expr: std::mem::take(&mut node.expr) }];
            node.expr = Expr::Call(CallExpr { func_name: meter.name().into(), target: None, args });
        }
    };
    let built = |node: &mut IdedExpr| {
        add_meters(node, in_loop);
        wrap(node, Meter::Built);
    };
    let mut builds = false;
    match &mut node.expr {
        Expr::Call(call) => {
            let accumulates = matches!(call.args.first().map(|arg| &arg.expr), Some(Expr::Ident(name)) if name.starts_with('@'));
            for operand in call.target.iter_mut().map(Box::as_mut).chain(&mut call.args) {
                add_meters(operand, in_loop);
                if in_loop && SCANNING.contains(&call.func_name.as_str()) {
                    wrap(operand, Meter::Scanned);
                }
            }
            builds = matches!(call.func_name.as_str(), "_+_" | "split" | "range" | "format")
                && !accumulates;
            if matches!(call.func_name.as_str(), "replace" | "join") {
                call.func_name.insert(0, '@');
            }
        }
        Expr::Comprehension(fold) => {
            add_meters(&mut fold.iter_range, in_loop);
            wrap(&mut fold.iter_range, Meter::Looped);
            add_meters(&mut fold.loop_step, true);
        }
        Expr::List(list) => list.elements.iter_mut().for_each(built),
        Expr::Map(map) => {
            for entry in &mut map.entries {
                if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                    built(&mut entry.value);
                }
            }
        }
        Expr::Select(select) => add_meters(&mut select.operand, in_loop),
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => {}
    }
    if builds {
        wrap(node, Meter::Built);
    }
}

/// The expressions directly inside `node`.
pub fn children(node: &IdedExpr) -> Vec<&IdedExpr> {
    match &node.expr {
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::Comprehension(fold) => vec![&fold.iter_range, &fold.loop_step],
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Map(map) => {
            let pairs = map.entries.iter().flat_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                EntryExpr::StructField(field) => vec![&field.value],
            });
            pairs.collect()
        }
        Expr::Select(select) => vec![&select.operand],
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Vec::new(),
    }
}

/// The text of a string literal.
pub fn literal(node: &IdedExpr) -> Option<&str> {
    match &node.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

/// One stretch of a template.
pub enum Piece<'a> {
    Text(&'a str),
    Expression(&'a str),
}

pub fn is_template(text: &str) -> bool {
    text.contains("{{")
}

/// Splits `a {{ b }} c`.
pub fn pieces(template: &str) -> Computed<Vec<Piece<'_>>> {
    let (mut pieces, mut rest) = (Vec::new(), template);
    while let Some((text, after)) = rest.split_once("{{") {
        let (expression, after) = after.split_once("}}").ok_or("a `{{` is never closed by `}}`")?;
        pieces.extend([Piece::Text(text), Piece::Expression(expression.trim())]);
        rest = after;
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}
