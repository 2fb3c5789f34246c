//! Words, parameters and arithmetic, from the parser's tree to ours.

use std::rc::Rc;

use shuck_ast as ast;

use super::parse::{Lowering, excerpt, plain, quoted, variable};
use super::syntax::*;

impl Lowering<'_> {
    pub fn word(self, word: &ast::Word) -> Word {
        self.parts(&word.parts, false)
    }

    fn parts(self, nodes: &[ast::WordPartNode], in_quotes: bool) -> Word {
        let mut word = Vec::new();
        for node in nodes {
            match &node.kind {
                ast::WordPart::Literal(ast::LiteralText::Owned(text)) if in_quotes => {
                    word.push(Part::Quoted(text.to_string()));
                }
                ast::WordPart::Literal(text) => {
                    unescape(self.literal(text, node.span), in_quotes, &mut word);
                }
                _ => word.extend(self.nested(None, || Some(self.part(node, in_quotes)))),
            }
        }
        word
    }

    /// A literal as it was written, backslashes and all.
    fn literal<'t>(&'t self, text: &'t ast::LiteralText, span: ast::Span) -> &'t str {
        if let ast::LiteralText::Owned(text) = text { text } else { self.slice(span) }
    }

    fn source_text<'t>(&'t self, text: &'t ast::SourceText) -> &'t str {
        if text.is_source_backed() { self.slice(text.span()) } else { text.slice(self.source) }
    }

    fn part(self, node: &ast::WordPartNode, in_quotes: bool) -> Part {
        use ast::WordPart as Ast;
        let span = node.span;
        let (reference, modifier) = match &node.kind {
            Ast::SingleQuoted { value, .. } => return Part::Quoted(self.source_text(value).into()),
            Ast::DoubleQuoted { parts, .. } => return Part::DoubleQuoted(self.parts(parts, true)),
            Ast::Variable(name) => return variable(name),
            Ast::CommandSubstitution { body, .. } => {
                return self.substitution(body, span, in_quotes);
            }
            Ast::ProcessSubstitution { body, is_input } => {
                return Part::Process(*is_input, Rc::new(self.body(body, self.slice(span), false)));
            }
            Ast::ArithmeticExpansion { expression, expression_ast, .. } => {
                let sum = self.arithmetic(expression_ast.as_deref(), self.source_text(expression));
                return Part::Arithmetic(Box::new(sum), self.text(span));
            }
            Ast::Parameter(parameter) => return self.parameter(parameter),
            Ast::ParameterExpansion {
                reference,
                operator,
                operand_word_ast,
                colon_variant,
                ..
            } => (reference, self.modifier(operator, operand_word_ast.as_deref(), *colon_variant)),
            Ast::ArrayAccess(reference) => (reference, Modifier::None),
            Ast::Length(reference) | Ast::ArrayLength(reference) => (reference, Modifier::Length),
            Ast::ArrayIndices(reference) => (reference, Modifier::Keys),
            _ => return self.unreadable(self.slice(span)),
        };
        self.reference(reference, modifier, false, span)
    }

    /// A part whose value is unknown. If it could hide a command, it counts as unparsed.
    fn unreadable(self, text: &str) -> Part {
        if may_run(text) {
            let unparsed = plain(Command::Unparsed(text.into()), excerpt(text));
            return Part::Substitution(vec![unparsed], excerpt(text));
        }
        Part::Arithmetic(Box::new(Expression::Other(Vec::new())), excerpt(text))
    }

    fn substitution(self, body: &ast::StmtSeq, span: ast::Span, in_quotes: bool) -> Part {
        Part::Substitution(self.body(body, self.slice(span), in_quotes), self.text(span))
    }

    /// The parser swallows errors in a substitution, and misreads escapes between backticks.
    fn body(self, body: &ast::StmtSeq, written: &str, in_quotes: bool) -> List {
        let between_ticks = written.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
        match between_ticks {
            Some(inner) if inner.contains('\\') || body.is_empty() => {
                let escapable = if in_quotes { "$`\\\"" } else { "$`\\" };
                self.script(&without_backslashes(inner, escapable))
            }
            None if body.is_empty() => {
                self.script(written.get(2..written.len().saturating_sub(1)).unwrap_or_default())
            }
            _ => self.list(body),
        }
    }

    fn parameter(self, parameter: &ast::ParameterExpansion) -> Part {
        use ast::BourneParameterExpansion as Ast;
        let (reference, modifier, is_indirect) = match parameter.bourne() {
            Some(Ast::Access { reference }) => (reference, Modifier::None, false),
            Some(Ast::Length { reference }) => (reference, Modifier::Length, false),
            Some(Ast::Indices { reference }) => (reference, Modifier::Keys, false),
            Some(Ast::Transformation { reference, .. }) => (reference, Modifier::Unknown, false),
            Some(Ast::Indirect {
                reference,
                operator,
                operand_word_ast: word,
                colon_variant,
                ..
            }) => {
                let modifier = |operator| self.modifier(operator, word.as_deref(), *colon_variant);
                (reference, operator.as_deref().map_or(Modifier::None, modifier), true)
            }
            Some(Ast::Operation {
                reference, operator, operand_word_ast, colon_variant, ..
            }) => {
                let modifier = self.modifier(operator, operand_word_ast.as_deref(), *colon_variant);
                (reference, modifier, false)
            }
            Some(Ast::Slice { reference, offset, offset_ast, length, length_ast, .. }) => {
                let offset = self.arithmetic(offset_ast.as_deref(), self.source_text(offset));
                let length = length
                    .as_ref()
                    .map(|length| self.arithmetic(length_ast.as_deref(), self.source_text(length)));
                (reference, Modifier::Slice(offset, length), false)
            }
            _ => return self.unreadable(self.slice(parameter.span)),
        };
        // Past eight levels the parser drops what is inside.
        let written = self.slice(parameter.span);
        if written.matches("${").count() > 7 && may_run(written) {
            return self.unreadable(written);
        }
        self.reference(reference, modifier, is_indirect, parameter.span)
    }

    fn reference(
        self,
        to: &ast::VarRef,
        modifier: Modifier,
        is_indirect: bool,
        span: ast::Span,
    ) -> Part {
        let subscript = to.subscript.as_ref().map(|subscript| self.subscript(subscript));
        let (name, text) = (to.name.to_string(), self.text(span));
        Part::Parameter(Box::new(Parameter { name, subscript, is_indirect, modifier, text }))
    }

    pub fn subscript(self, subscript: &ast::Subscript) -> Word {
        let text = self.source_text(&subscript.text);
        match (&subscript.word_ast, &subscript.arithmetic_ast) {
            _ if subscript.is_array_selector() => quoted(text),
            (Some(word), None) => self.word(word),
            (Some(word), _) if !text.contains('+') => self.word(word),
            (_, Some(sum)) => vec![Part::Arithmetic(Box::new(self.expression(sum)), excerpt(text))],
            _ => quoted(text),
        }
    }

    fn modifier(
        self,
        operator: &ast::ParameterOp,
        word: Option<&ast::Word>,
        colon: bool,
    ) -> Modifier {
        use ast::ParameterOp as Op;
        let fallback =
            |sign| Modifier::Fallback(sign, colon, word.map(|w| self.word(w)).unwrap_or_default());
        let trim = |suffix, longest, pattern| Modifier::Trim {
            suffix,
            longest,
            pattern: self.pattern(pattern),
        };
        match operator {
            Op::UseDefault => fallback('-'),
            Op::AssignDefault => fallback('='),
            Op::UseReplacement => fallback('+'),
            Op::Error => fallback('?'),
            Op::RemovePrefixShort { pattern } => trim(false, false, pattern),
            Op::RemovePrefixLong { pattern } => trim(false, true, pattern),
            Op::RemoveSuffixShort { pattern } => trim(true, false, pattern),
            Op::RemoveSuffixLong { pattern } => trim(true, true, pattern),
            Op::ReplaceFirst { pattern, replacement_word_ast: with, .. }
            | Op::ReplaceAll { pattern, replacement_word_ast: with, .. } => Modifier::Replace {
                all: matches!(operator, Op::ReplaceAll { .. }),
                pattern: self.pattern(pattern),
                with: self.word(with),
            },
            Op::UpperFirst => Modifier::Case { upper: true, all: false },
            Op::UpperAll => Modifier::Case { upper: true, all: true },
            Op::LowerFirst => Modifier::Case { upper: false, all: false },
            Op::LowerAll => Modifier::Case { upper: false, all: true },
        }
    }

    pub fn pattern(self, pattern: &ast::Pattern) -> Word {
        let mut word = Vec::new();
        for node in &pattern.parts {
            match &node.kind {
                ast::PatternPart::Word(inner) => word.extend(self.word(inner)),
                ast::PatternPart::Literal(text) => {
                    unescape(self.literal(text, node.span), false, &mut word);
                }
                ast::PatternPart::AnyString => word.push(Part::Bare("*".into())),
                ast::PatternPart::AnyChar => word.push(Part::Bare("?".into())),
                _ if may_run(self.slice(node.span)) => {
                    word.push(self.unreadable(self.slice(node.span)));
                }
                _ => word.push(Part::Bare(self.slice(node.span).into())),
            }
        }
        word
    }

    pub fn heredoc(self, body: &ast::HeredocBody) -> Word {
        use ast::HeredocBodyPart as Ast;
        let expands = body.mode == ast::HeredocBodyMode::Expanding;
        let part = |node: &ast::HeredocBodyPartNode| match &node.kind {
            // The parser keeps escaped newlines in text that it has otherwise unescaped.
            Ast::Literal(text)
                if expands && (text.is_source_backed() || joins_lines(self.slice(node.span))) =>
            {
                Part::Quoted(without_backslashes(self.slice(node.span), "$`\\"))
            }
            Ast::Literal(ast::LiteralText::Source) => Part::Quoted(self.slice(node.span).into()),
            Ast::Literal(text) => Part::Quoted(text.as_str(self.source, node.span).into()),
            Ast::Variable(name) => variable(name),
            Ast::CommandSubstitution { body, .. } => self.substitution(body, node.span, false),
            Ast::ArithmeticExpansion { expression, expression_ast, .. } => {
                let sum = self.arithmetic(expression_ast.as_deref(), self.source_text(expression));
                Part::Arithmetic(Box::new(sum), self.text(node.span))
            }
            Ast::Parameter(parameter) => self.parameter(parameter),
        };
        vec![Part::DoubleQuoted(body.parts.iter().map(part).collect())]
    }

    pub fn arithmetic(self, tree: Option<&ast::ArithmeticExprNode>, text: &str) -> Expression {
        tree.map_or_else(|| Expression::Word(vec![self.unreadable(text)]), |t| self.expression(t))
    }

    pub fn expression(self, node: &ast::ArithmeticExprNode) -> Expression {
        use ast::{
            ArithmeticAssignOp as Assign, ArithmeticExpr as Ast, ArithmeticUnaryOp as Unary,
        };
        let inner = |node| self.nested(Expression::Other(Vec::new()), || self.expression(node));
        let number = |text| Expression::Word(quoted(text));
        let binary = |op, left, right| Expression::Binary(op, Box::new(left), Box::new(right));
        let update = |name: &str, op, by| {
            let value = binary(op, Expression::Variable(name.into()), by);
            Expression::Assign(name.into(), Box::new(value))
        };
        let count = |target: &ast::ArithmeticExprNode, by| match &target.kind {
            Ast::Variable(name) => update(name, Operator::Add, number(by)),
            _ => Expression::Other(Vec::new()),
        };
        match &node.kind {
            Ast::Number(text) => Expression::Word(quoted(self.source_text(text))),
            Ast::Variable(name) => Expression::Variable(name.to_string()),
            Ast::ShellWord(word) => Expression::Word(self.word(word)),
            Ast::Indexed { index, .. } => Expression::Other(vec![inner(index)]),
            Ast::Parenthesized { expression } => inner(expression),
            Ast::Unary { op, expr } => match op {
                Unary::PreIncrement => count(expr, "1"),
                Unary::PreDecrement => count(expr, "-1"),
                Unary::Plus => inner(expr),
                Unary::Minus => binary(Operator::Subtract, number("0"), inner(expr)),
                Unary::LogicalNot => binary(Operator::Equal, number("0"), inner(expr)),
                Unary::BitwiseNot => binary(Operator::Subtract, number("-1"), inner(expr)),
            },
            Ast::Postfix { expr, op } => {
                let by = if *op == ast::ArithmeticPostfixOp::Increment { "1" } else { "-1" };
                binary(Operator::Subtract, count(expr, by), number(by))
            }
            Ast::Binary { left, op, right } => binary(*op, inner(left), inner(right)),
            Ast::Conditional { condition, then_expr, else_expr } => {
                Expression::Choice(Box::new([inner(condition), inner(then_expr), inner(else_expr)]))
            }
            Ast::Assignment { target: ast::ArithmeticLvalue::Variable(name), op, value } => {
                let assign = |value| Expression::Assign(name.to_string(), Box::new(value));
                match op {
                    Assign::Assign => assign(inner(value)),
                    Assign::AddAssign => update(name, Operator::Add, inner(value)),
                    Assign::SubAssign => update(name, Operator::Subtract, inner(value)),
                    _ => assign(Expression::Other(vec![inner(value)])),
                }
            }
            Ast::Assignment { value, .. } => Expression::Other(vec![inner(value)]),
        }
    }
}

fn joins_lines(text: &str) -> bool {
    text.contains("\\\n") && !text.contains('\t')
}

fn may_run(text: &str) -> bool {
    text.contains('`') || text.contains("$(")
}

/// Adds literal text to a word, with what backslashes protect as quoted parts.
fn unescape(mut text: &str, in_quotes: bool, word: &mut Word) {
    if in_quotes {
        return word.push(Part::Quoted(without_backslashes(text, "$`\"\\")));
    }
    loop {
        let (bare, rest) = text.split_once('\\').unwrap_or((text, ""));
        match word.last_mut() {
            _ if bare.is_empty() => {}
            Some(Part::Bare(earlier)) => earlier.push_str(bare),
            _ => word.push(Part::Bare(bare.into())),
        }
        let mut chars = rest.chars();
        match chars.next() {
            Some('\n') => {}
            Some(escaped) => word.push(Part::Quoted(escaped.into())),
            None => return,
        }
        text = chars.as_str();
    }
}

/// Drops escaped newlines, and the backslash before each `escapable` character.
fn without_backslashes(mut text: &str, escapable: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    while let Some((before, rest)) = text.split_once('\\') {
        plain += before;
        let mut chars = rest.chars();
        match chars.next() {
            Some('\n') => {}
            Some(c) if escapable.contains(c) => plain.push(c),
            other => plain.extend(['\\'].into_iter().chain(other)),
        }
        text = chars.as_str();
    }
    plain + text
}
