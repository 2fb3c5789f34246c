//! The regular expressions of grep, sed and their kin, compiled only when they are applied.

use regex::{Regex, RegexBuilder};

use crate::effects::walk::Walk;
use crate::effects::walk::text::is_known;

/// The most memory that one expression may take. Compiling counts as computing part of it.
const COMPILED_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Fixed,
    Basic,
    Extended,
    Perl,
}

/// `None` when the pattern is unknown, uses what cannot be translated, or is one too many.
pub fn compile(walk: &mut Walk, pattern: &str, any_case: bool) -> Option<Regex> {
    let may_be_large = pattern.len() > 200 || pattern.contains(['{', '\\']);
    walk.compute(COMPILED_BYTES / if may_be_large { 2 } else { 32 })
        .filter(|()| is_known(pattern))?;
    RegexBuilder::new(pattern).case_insensitive(any_case).size_limit(COMPILED_BYTES).build().ok()
}

/// The pattern in the syntax of the `regex` crate.
pub fn translate(pattern: &str, dialect: Dialect) -> String {
    match dialect {
        Dialect::Fixed => return regex::escape(pattern),
        Dialect::Perl => return pattern.into(),
        Dialect::Basic | Dialect::Extended => {}
    }
    let is_basic = dialect == Dialect::Basic;
    let (mut result, mut chars) = (String::new(), pattern.chars().peekable());
    while let Some(c) = chars.next() {
        let is_at_start = result.is_empty() || result.ends_with(['(', '|']);
        match c {
            '\\' => match chars.next() {
                Some(c @ ('(' | ')' | '{' | '}' | '+' | '?' | '|')) if is_basic => result.push(c),
                other => result.extend(['\\', other.unwrap_or('\\')]),
            },
            '(' | ')' | '{' | '}' | '+' | '?' | '|' if is_basic => result.extend(['\\', c]),
            '*' if is_at_start || result == "^" => result += r"\*",
            '^' if is_basic && !is_at_start => result += r"\^",
            '$' if is_basic && chars.peek().is_some_and(|next| *next != '\\') => result += r"\$",
            '[' => push_class(&mut chars, &mut result),
            _ => result.push(c),
        }
    }
    result
}

/// A bracket expression, in which a backslash and `[` stand for themselves.
fn push_class(chars: &mut std::iter::Peekable<std::str::Chars>, result: &mut String) {
    result.push('[');
    result.extend(chars.next_if_eq(&'^'));
    if chars.next_if_eq(&']').is_some() {
        *result += r"\]";
    }
    while let Some(c) = chars.next() {
        match c {
            ']' => break,
            '[' if chars.peek() == Some(&':') => {
                result.push('[');
                result.extend(chars.by_ref().take_while(|c| *c != ']').chain([']']));
            }
            '\\' if matches!(chars.peek(), Some('n' | 't')) => result.push(c),
            '\\' | '[' | '&' | '~' => result.extend(['\\', c]),
            _ => result.push(c),
        }
    }
    result.push(']');
}
