//! What the commonest awk programs print: one rule that picks lines and prints fields and strings.

use regex::Regex;

use crate::effects::programs::Call;
use crate::effects::programs::code::{Language, Token, tokenize};
use crate::effects::programs::regexes::{self, Dialect};
use crate::effects::walk::{Data, Walk, text};

/// A longer program is not one of the simple ones.
const PROGRAM_BYTES: usize = 1000;

pub fn output(walk: &mut Walk, call: &Call, program: &str, input: Data) -> Data {
    let packed: String = program.split_whitespace().collect();
    let after_copy =
        ["1", "{print}", "{print$0}"].iter().find_map(|start| packed.strip_prefix(start));
    match after_copy.map(|rest| rest.trim_start_matches(';')) {
        Some("") => return input,
        Some(rest) if rest.starts_with("END") => return walk.joined(input, Data::UNKNOWN),
        _ if program.len() > PROGRAM_BYTES => return Data::UNKNOWN,
        _ => {}
    }
    let (program, separator) = (program.trim().to_owned(), call.value("-F").map(String::from));
    walk.later(move |walk| {
        let rule = program.strip_suffix('}').and_then(|rule| rule.rsplit_once('{'));
        let (pattern, action) = rule.unwrap_or((&program, "print"));
        let action = tokenize(action.trim_end_matches([';', ' ']), Language::Awk);
        let items = action.split_first().filter(|split| split.0.is("print"))?.1;
        let (pattern, text) = match pattern.trim() {
            "BEGIN" => ("", "\n".into()),
            pattern => (pattern, walk.known(input)?),
        };
        walk.compute(text.len().saturating_mul(program.len()))?;
        let terms = pattern.split_terminator("&&").map(|term| Test::read(walk, term.trim()));
        let tests: Vec<_> = terms.collect::<Option<_>>()?;
        let mut printed = Vec::new();
        for (number, line) in (1..).zip(text.lines()) {
            let record = Record::split(line, number, separator.as_deref())?;
            if tests.iter().try_fold(true, |all, test| Some(all && test.holds(&record)?))? {
                printed.push(record.value(items)?);
            }
        }
        Some(text::lines(printed, "\n"))
    })
}

struct Record<'a> {
    line: &'a str,
    number: usize,
    fields: Vec<&'a str>,
}

impl<'a> Record<'a> {
    fn split(line: &'a str, number: usize, separator: Option<&str>) -> Option<Self> {
        let fields = match separator {
            None => line.split_whitespace().collect(),
            Some(separator) => line.split(separator.parse::<char>().ok()?).collect(),
        };
        Some(Self { line, number, fields })
    }

    /// Items that stand side by side, joined. None at all stand for the line.
    fn value(&self, items: &[Token]) -> Option<String> {
        if items.is_empty() {
            return Some(self.line.into());
        }
        items.iter().map(|item| self.item(item)).collect()
    }

    fn item(&self, token: &Token) -> Option<String> {
        let name = match token {
            Token::Text(text) => return Some(text.clone()),
            Token::Name(name) => name.as_str(),
            _ => return token.is(",").then(|| " ".into()),
        };
        let field = match name {
            "NR" => return Some(self.number.to_string()),
            "NF" => return Some(self.fields.len().to_string()),
            _ if name.parse::<u64>().is_ok() => Some(&name),
            "$0" => Some(&self.line),
            "$NF" => self.fields.last(),
            _ => self.fields.get(name.strip_prefix('$')?.parse::<usize>().ok()?.checked_sub(1)?),
        };
        Some(field.copied().unwrap_or_default().into())
    }
}

/// One term of a pattern.
enum Test {
    Matches { subject: Vec<Token>, regex: Regex, is_negated: bool },
    Compares(Vec<Token>),
}

impl Test {
    fn read(walk: &mut Walk, term: &str) -> Option<Self> {
        let Some((start, regex)) = term.strip_suffix('/').and_then(|rest| rest.split_once('/'))
        else {
            return Some(Self::Compares(tokenize(term, Language::Awk)));
        };
        if regex.replace("\\/", "").contains('/') {
            return None;
        }
        Some(Self::Matches {
            subject: tokenize(start.trim_end_matches(['!', '~', ' ']), Language::Awk),
            regex: regexes::compile(walk, &regexes::translate(regex, Dialect::Extended), false)?,
            is_negated: start.contains('!'),
        })
    }

    fn holds(&self, record: &Record) -> Option<bool> {
        let (left, sign, right) = match self {
            Self::Matches { subject, regex, is_negated } => {
                return Some(regex.is_match(&record.value(subject)?) != *is_negated);
            }
            Self::Compares(tokens) => match tokens.as_slice() {
                [left, Token::Sign(sign), right] => (record.item(left)?, sign, record.item(right)?),
                _ => return None,
            },
        };
        let numbers = left.trim().parse::<i64>().ok().zip(right.trim().parse().ok());
        let order = numbers.map_or_else(|| left.cmp(&right), |(left, right)| left.cmp(&right));
        match sign.as_str() {
            "==" => Some(order.is_eq()),
            "!=" => Some(order.is_ne()),
            "<" => Some(order.is_lt()),
            "<=" => Some(order.is_le()),
            ">" => Some(order.is_gt()),
            ">=" => Some(order.is_ge()),
            _ => None,
        }
    }
}
