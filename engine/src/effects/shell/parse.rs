//! The parser, wrapped: its tree becomes ours, and its known gaps become [`Command::Unparsed`].

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use shuck_ast as ast;
use shuck_parser::parser::{Parser, ShellDialect, ShellProfile};

use super::syntax::*;
use crate::effects::limits;

/// How much of a command's text is kept to show as a cause.
const CAUSE_BYTES: usize = 400;
/// The parser refuses a chain of more than 1,000 links.
const CHAIN_LINKS: usize = 400;
/// The parser's own ceiling.
const PARSER_DEPTH: usize = 100;

/// The script is past one of the parser's limits.
pub struct TooComplex;

pub fn parse(source: &str) -> Result<List, TooComplex> {
    if super::parse_cost::is_too_costly(source) {
        return Err(TooComplex);
    }
    let too_complex = Cell::new(false);
    let list = Lowering { source, depth: &Cell::new(0), too_complex: &too_complex }.script(source);
    if too_complex.get() { Err(TooComplex) } else { Ok(list) }
}

fn parse_tree(source: &str) -> Result<ast::File, String> {
    let fuel = limits::COMMANDS * 10;
    let parse = || {
        let bash = ShellProfile::native(ShellDialect::Bash);
        Parser::with_limits_and_profile(source, PARSER_DEPTH, fuel, bash).parse()
    };
    match std::panic::catch_unwind(parse) {
        Ok(parsed) if parsed.is_ok() => Ok(parsed.file),
        Ok(parsed) => Err(parsed.strict_error().to_string()),
        Err(_) => Err(String::new()),
    }
}

/// The same script with its long chains cut by `;`, and every offset as it was.
fn with_chains_cut(source: &str) -> String {
    let mut cut = source.to_owned();
    for operator in ["&&", "||"] {
        for (start, _) in source.match_indices(operator).skip(CHAIN_LINKS).step_by(CHAIN_LINKS) {
            cut.replace_range(start..start + 2, "; ");
        }
    }
    cut
}

#[derive(Clone, Copy)]
pub(super) struct Lowering<'a> {
    pub source: &'a str,
    depth: &'a Cell<usize>,
    too_complex: &'a Cell<bool>,
}

impl Lowering<'_> {
    /// Parses and lowers another text.
    pub fn script(self, source: &str) -> List {
        let lower = |source, file: ast::File| Lowering { source, ..self }.list(&file.body);
        let is_limit = |error: &str| {
            ["too long", "too deep", "fuel", "too many"].iter().any(|sign| error.contains(sign))
        };
        let error = match parse_tree(source) {
            Ok(file) => return lower(source, file),
            Err(error) => error,
        };
        if is_limit(&error) {
            match parse_tree(&with_chains_cut(source)) {
                Ok(file) => return lower(source, file),
                Err(_) => self.too_complex.set(true),
            }
        }
        // The parser rejects find's placeholder next to a backslash.
        let respelt = source.replace(r"\{}", r"\{\}").replace(r"{}\", r"\{\}\");
        match (respelt != source).then(|| parse_tree(&respelt)) {
            Some(Ok(file)) => lower(&respelt, file),
            _ => vec![plain(Command::Unparsed(source.into()), excerpt(source))],
        }
    }

    pub fn nested<T>(self, fallback: T, lower: impl FnOnce() -> T) -> T {
        if self.depth.get() >= limits::DEPTH {
            self.too_complex.set(true);
            return fallback;
        }
        self.depth.set(self.depth.get() + 1);
        let result = lower();
        self.depth.set(self.depth.get() - 1);
        result
    }

    pub fn slice(&self, span: ast::Span) -> &str {
        self.source.get(span.start.offset()..span.end.offset()).unwrap_or_default()
    }

    pub fn text(self, span: ast::Span) -> Arc<str> {
        excerpt(self.slice(span))
    }

    pub fn list(self, list: &ast::StmtSeq) -> List {
        list.iter().map(|statement| self.statement(statement)).collect()
    }

    fn statement(self, statement: &ast::Stmt) -> Statement {
        Statement {
            command: self.nested(Command::Group(Vec::new()), || self.command(&statement.command)),
            redirects: statement.redirects.iter().map(|r| self.redirect(r)).collect(),
            negated: statement.negated,
            background: matches!(statement.terminator, Some(ast::StmtTerminator::Background(_))),
            text: self.text(statement.span),
        }
    }

    fn command(self, command: &ast::Command) -> Command {
        match command {
            ast::Command::Simple(simple) => {
                let has_name = simple.name.span.start != simple.name.span.end;
                let words = has_name.then_some(&simple.name).into_iter().chain(&simple.args);
                Command::Simple(Simple {
                    assignments: self.assignments(&simple.assignments),
                    words: words.map(|word| self.word(word)).collect(),
                    declared: Vec::new(),
                })
            }
            ast::Command::Builtin(builtin) => {
                let (name, argument) = match builtin {
                    ast::BuiltinCommand::Break(jump) => ("break", &jump.depth),
                    ast::BuiltinCommand::Continue(jump) => ("continue", &jump.depth),
                    ast::BuiltinCommand::Return(jump) => ("return", &jump.code),
                    ast::BuiltinCommand::Exit(jump) => ("exit", &jump.code),
                };
                let arguments = argument.iter().map(|word| self.word(word));
                let words = std::iter::once(quoted(name)).chain(arguments).collect();
                Command::Simple(Simple { words, ..Simple::default() })
            }
            ast::Command::Decl(declaration) => Command::Simple(self.declaration(declaration)),
            ast::Command::Binary(binary) => self.binary(binary),
            ast::Command::Compound(compound) => self.compound(compound),
            ast::Command::Function(function) => {
                let name = function.static_names().next().map(ToString::to_string);
                Command::Function(name.unwrap_or_default(), Rc::new(self.statement(&function.body)))
            }
            ast::Command::AnonymousFunction(other) => {
                Command::Unparsed(self.slice(other.span).into())
            }
        }
    }

    fn declaration(self, declaration: &ast::DeclClause) -> Simple {
        let mut simple = Simple {
            assignments: self.assignments(&declaration.assignments),
            words: vec![quoted(&declaration.variant)],
            declared: Vec::new(),
        };
        for operand in &declaration.operands {
            match operand {
                ast::DeclOperand::Flag(word) | ast::DeclOperand::Dynamic(word) => {
                    simple.words.push(self.word(word));
                }
                ast::DeclOperand::Name(variable) => simple.words.push(quoted(&variable.name)),
                ast::DeclOperand::Assignment(one) => simple.declared.push(self.assignment(one)),
            }
        }
        simple
    }

    /// Flattens the left-deep tree of one pipeline or chain, which may be a thousand deep.
    fn binary(self, mut binary: &ast::BinaryCommand) -> Command {
        let is_pipe = |op| matches!(op, ast::BinaryOp::Pipe | ast::BinaryOp::PipeAll);
        let in_pipeline = is_pipe(binary.op);
        let mut links = Vec::new();
        let first = loop {
            links.push((binary.op == ast::BinaryOp::And, self.statement(&binary.right)));
            let left = &*binary.left;
            let is_plain = !left.negated && left.redirects.is_empty();
            match &left.command {
                ast::Command::Binary(next) if is_plain && is_pipe(next.op) == in_pipeline => {
                    binary = next;
                }
                _ => break self.statement(left),
            }
        };
        links.reverse();
        if in_pipeline {
            Command::Pipeline([first].into_iter().chain(links.into_iter().map(|l| l.1)).collect())
        } else {
            Command::Chain(Box::new(first), links)
        }
    }

    fn compound(self, compound: &ast::CompoundCommand) -> Command {
        use ast::CompoundCommand as Compound;
        let repeat = |condition, until, body| Command::While {
            condition: self.list(condition),
            until,
            body: self.list(body),
            step: Vec::new(),
        };
        let each = |name: String, words: Option<&Vec<ast::Word>>, body| {
            let words = match words {
                Some(words) => words.iter().map(|word| self.word(word)).collect(),
                None => vec![vec![Part::DoubleQuoted(vec![variable("@")])]],
            };
            Command::For { name, words, body: self.list(body) }
        };
        match compound {
            Compound::If(choice) => {
                let first = (&choice.condition, &choice.then_branch);
                let arms =
                    [first].into_iter().chain(choice.elif_branches.iter().map(|(a, b)| (a, b)));
                let otherwise = choice.else_branch.as_ref().map(|list| self.list(list));
                let arms = arms.map(|(test, body)| (self.list(test), self.list(body)));
                Command::If(arms.collect(), otherwise.unwrap_or_default())
            }
            Compound::For(looped) => {
                let name = looped.targets.first().and_then(|target| target.name.as_ref());
                let name = name.map(ToString::to_string).unwrap_or_default();
                each(name, looped.words.as_ref(), &looped.body)
            }
            Compound::Select(menu) => {
                each(menu.variable.to_string(), Some(&menu.words), &menu.body)
            }
            Compound::ArithmeticFor(looped) => self.counting_loop(looped),
            Compound::While(looped) => repeat(&looped.condition, false, &looped.body),
            Compound::Until(looped) => repeat(&looped.condition, true, &looped.body),
            Compound::Case(case) => {
                let arm = |item: &ast::CaseItem| Arm {
                    patterns: item.patterns.iter().map(|pattern| self.pattern(pattern)).collect(),
                    body: self.list(&item.body),
                    falls_through: item.terminator != ast::CaseTerminator::Break,
                };
                Command::Case(self.word(&case.word), case.cases.iter().map(arm).collect())
            }
            Compound::Subshell(list) => Command::Subshell(self.list(list)),
            Compound::BraceGroup(list) => Command::Group(self.list(list)),
            Compound::Arithmetic(sum) => Command::Arithmetic(
                self.arithmetic(sum.expr_ast.as_ref(), sum.expr_span.map_or("", |s| self.slice(s))),
            ),
            Compound::Time(timed) => {
                Command::Group(timed.command.iter().map(|inner| self.statement(inner)).collect())
            }
            Compound::Conditional(test) => Command::Test(self.test(&test.expression)),
            Compound::Coproc(coprocess) => Command::Group(vec![Statement {
                background: true,
                ..self.statement(&coprocess.body)
            }]),
            Compound::Repeat(_) | Compound::Foreach(_) | Compound::Always(_) => {
                Command::Unparsed(self.source.into())
            }
        }
    }

    fn counting_loop(self, looped: &ast::ArithmeticForCommand) -> Command {
        let clause = |node: &Option<ast::ArithmeticExprNode>| {
            let expression =
                node.as_ref().map_or(Expression::Word(quoted("1")), |n| self.expression(n));
            plain(Command::Arithmetic(expression), self.text(looped.span))
        };
        let repeat = Command::While {
            condition: vec![clause(&looped.condition_ast)],
            until: false,
            body: self.list(&looped.body),
            step: vec![clause(&looped.step_ast)],
        };
        Command::Group(vec![clause(&looped.init_ast), plain(repeat, self.text(looped.span))])
    }

    fn test(self, test: &ast::ConditionalExpr) -> Test {
        use ast::{ConditionalBinaryOp as Binary, ConditionalExpr as Expr};
        let inner = |test| Box::new(self.nested(Test::Unary("", Vec::new()), || self.test(test)));
        let operand = |test: &Expr| match test {
            Expr::Word(word) | Expr::Regex(word) => self.word(word),
            Expr::Pattern(pattern) => self.pattern(pattern),
            other => quoted(self.slice(other.span())),
        };
        match test {
            Expr::Parenthesized(group) => *inner(&group.expr),
            Expr::Unary(unary) if unary.op == ast::ConditionalUnaryOp::Not => {
                Test::Not(inner(&unary.expr))
            }
            Expr::Unary(unary) => Test::Unary(unary.op.as_str(), operand(&unary.expr)),
            Expr::Binary(pair) if matches!(pair.op, Binary::And | Binary::Or) => {
                Test::Joined(pair.op == Binary::And, inner(&pair.left), inner(&pair.right))
            }
            Expr::Binary(pair) => {
                Test::Binary(pair.op.as_str(), operand(&pair.left), operand(&pair.right))
            }
            word => Test::Unary("-n", operand(word)),
        }
    }

    fn assignments(self, assignments: &[ast::Assignment]) -> Vec<Assignment> {
        assignments.iter().map(|assignment| self.assignment(assignment)).collect()
    }

    fn assignment(self, assignment: &ast::Assignment) -> Assignment {
        let element = |element: &ast::ArrayElem| match element {
            ast::ArrayElem::Sequential(value) => (None, self.word(&value.word)),
            ast::ArrayElem::Keyed { key, value } | ast::ArrayElem::KeyedAppend { key, value } => {
                (Some(self.subscript(key)), self.word(&value.word))
            }
        };
        let (is_array, values) = match &assignment.value {
            ast::AssignmentValue::Scalar(word) => {
                let key = assignment.target.subscript.as_ref().map(|key| self.subscript(key));
                (false, vec![(key, self.word(word))])
            }
            ast::AssignmentValue::Compound(array) => {
                (true, array.elements.iter().map(element).collect())
            }
        };
        let name = assignment.target.name.to_string();
        Assignment { name, append: assignment.append, is_array, values }
    }

    fn redirect(self, redirect: &ast::Redirect) -> Redirect {
        let target = match &redirect.target {
            ast::RedirectTarget::Word(word) => self.word(word),
            ast::RedirectTarget::Heredoc(heredoc) => self.heredoc(&heredoc.body),
        };
        let variable = redirect.fd_var.as_ref().map(ToString::to_string);
        Redirect { fd: redirect.fd, variable, kind: redirect.kind, target }
    }
}

pub(super) fn plain(command: Command, text: Arc<str>) -> Statement {
    Statement { command, redirects: Vec::new(), negated: false, background: false, text }
}

pub(super) fn quoted(text: &str) -> Word {
    vec![Part::Quoted(text.into())]
}

pub(super) fn variable(name: &str) -> Part {
    Part::Parameter(Box::new(Parameter {
        name: name.into(),
        subscript: None,
        is_indirect: false,
        modifier: Modifier::None,
        text: format!("${name}").into(),
    }))
}

pub(super) fn excerpt(text: &str) -> Arc<str> {
    let start = text.get(..text.floor_char_boundary(CAUSE_BYTES)).unwrap_or_default();
    let start = start.trim().trim_end_matches(';');
    if text.len() > CAUSE_BYTES { format!("{start}…").into() } else { start.into() }
}
