//! What an expression reads, told without running it.

use std::collections::BTreeSet;

use cel::IdedExpr;
use cel::common::ast::Expr;

use super::Lets;
use super::program::{self, children, literal};
use crate::glob;

/// Visits every part of an expression and of the `let`s that it uses.
fn visit(source: &str, lets: &Lets, see: &mut dyn FnMut(&IdedExpr)) {
    let (mut sources, mut entered) = (vec![source], BTreeSet::new());
    while let Some(program) = sources.pop().and_then(|source| program::parse(source).ok()) {
        let mut open = vec![&program.written];
        while let Some(node) = open.pop() {
            see(node);
            open.extend(children(node));
            if let Expr::Ident(name) = &node.expr {
                sources.extend(
                    lets.get_key_value(name)
                        .filter(|(name, _)| entered.insert(*name))
                        .map(|(_, s)| s.as_str()),
                );
            }
        }
    }
}

/// The names that an expression reads, through `let`s too; `new.exists` counts as a name.
pub fn free_variables(source: &str, lets: &Lets) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    visit(source, lets, &mut |node| match &node.expr {
        Expr::Ident(name) => drop(names.insert(name.clone())),
        Expr::Select(select) if select.field == "exists" => {
            if let Expr::Ident(name) = &select.operand.expr {
                names.insert(format!("{name}.exists"));
            }
        }
        _ => {}
    });
    names
}

/// The globs of this checkout's files that an expression names outright.
pub fn named_files(source: &str, lets: &Lets) -> BTreeSet<String> {
    let mut globs = BTreeSet::new();
    visit(source, lets, &mut |node| {
        if let Expr::Call(call) = &node.expr
            && call.target.as_ref().is_none_or(
                |target| matches!(&target.expr, Expr::Ident(name) if name.ends_with("checkout")),
            )
            && let Some(written) = call.args.first().and_then(literal)
        {
            match call.func_name.as_str() {
                "file" => globs.insert(format!("/{}", glob::escape(written))),
                "files" => globs.insert(format!("/{written}")),
                _ => false,
            };
        }
    });
    globs
}
