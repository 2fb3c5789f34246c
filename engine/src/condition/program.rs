//! Parsing CEL expressions and the templates that hold them.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr};
use cel::parser::PrattParser;

use super::functions::METERED;
use super::value::Computed;

/// Evaluation recurses through the tree, so its size is limited as well as its nesting.
const MAX_NODES: usize = 2_000;

/// A parsed expression.
pub struct Program {
    /// As it was written, for lint.
    pub written: IdedExpr,
    /// With a meter on everything that it builds.
    pub metered: IdedExpr,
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
    let mut metered = written.clone();
    add_meters(&mut metered);
    let program = Arc::new(Program { written, metered });
    parsed.insert(source.into(), program.clone());
    Ok(program)
}

/// The library limits iterations, but `s + s` in a chain doubles a value without any.
fn add_meters(node: &mut IdedExpr) {
    let wrap = |node: &mut IdedExpr| {
        if !matches!(node.expr, Expr::Literal(_)) {
            let args = vec![IdedExpr { id: node.id, expr: std::mem::take(&mut node.expr) }];
            node.expr = Expr::Call(CallExpr { func_name: METERED.into(), target: None, args });
        }
    };
    let mut builds = false;
    match &mut node.expr {
        Expr::Call(call) => {
            call.target.iter_mut().map(Box::as_mut).chain(&mut call.args).for_each(add_meters);
            let accumulates = matches!(call.args.first().map(|arg| &arg.expr), Some(Expr::Ident(name)) if name.starts_with('@'));
            builds = matches!(call.func_name.as_str(), "_+_" | "split" | "range" | "format")
                && !accumulates;
            if matches!(call.func_name.as_str(), "replace" | "join") {
                call.func_name.insert(0, '@');
            }
        }
        Expr::Comprehension(fold) => {
            let fold = fold.as_mut();
            [&mut fold.iter_range, &mut fold.loop_step].into_iter().for_each(add_meters);
        }
        Expr::List(list) => {
            list.elements.iter_mut().for_each(|item| (add_meters(item), wrap(item)).1)
        }
        Expr::Map(map) => {
            for entry in &mut map.entries {
                if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                    add_meters(&mut entry.value);
                    wrap(&mut entry.value);
                }
            }
        }
        Expr::Select(select) => add_meters(&mut select.operand),
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => {}
    }
    if builds {
        wrap(node);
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
