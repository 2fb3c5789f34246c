//! awk: the files and commands that its program names.

use std::collections::BTreeMap;

use super::code::{Language, Token, tokenize};
use super::{Call, sed};
use crate::effects::walk::text::{self, UNKNOWN, is_known};
use crate::effects::walk::{Data, Links, Status, Walk};

pub fn run(walk: &mut Walk, call: &Call) -> Status {
    let mut parts: Vec<String> = call.values("-e").map(Into::into).collect();
    for file in call.values("-f") {
        let content = walk.read_word(file);
        parts.push(walk.text(content));
    }
    let operands = call.operands_from(usize::from(parts.is_empty()));
    let program = if parts.is_empty() {
        call.operand(0).unwrap_or_default().into()
    } else {
        parts.join("\n")
    };
    let is_setting =
        |word: &&String| word.split_once('=').is_some_and(|(name, _)| !name.contains(['/', '.']));
    let files: Vec<_> = operands.iter().filter(|word| !is_setting(word)).cloned().collect();
    let settings = call.values("-v").chain(operands.iter().filter(is_setting).map(String::as_str));
    let mut variables: BTreeMap<_, _> = settings
        .filter_map(|text| text.split_once('='))
        .map(|(a, b)| (a.to_owned(), b.to_owned()))
        .collect();
    variables.extend(files.first().map(|file| ("FILENAME".into(), file.clone())));
    if !is_known(&program) {
        walk.opaque("part of the awk program is not known");
    }
    if program.contains(['>', '|', '<']) || program.contains("system") {
        scan(walk, &tokenize(&program, Language::Awk), &mut variables);
    }
    if call.values("-i").any(|library| library.starts_with("inplace")) {
        for file in &files {
            sed::in_place(walk, file, Links::Keep, "", |walk, old| {
                output(walk, call, &program, old)
            });
        }
    } else {
        let input = walk.read_words(&files);
        let output = output(walk, call, &program, input);
        walk.print(output);
    }
    Status::Unknown
}

/// The output of the commonest programs: copying all lines, and printing fields and strings.
fn output(walk: &mut Walk, call: &Call, program: &str, input: Data) -> Data {
    let packed: String = program.split_whitespace().collect();
    let after_copy =
        ["1", "{print}", "{print$0}"].iter().find_map(|start| packed.strip_prefix(start));
    match after_copy.map(|rest| rest.trim_start_matches(';')) {
        Some("") => return input,
        Some(rest) if rest.starts_with("END") => return walk.joined(input, Data::UNKNOWN),
        _ => {}
    }
    let (program, separator) = (program.to_owned(), call.value("-F").map(String::from));
    walk.later(move |walk| {
        let tokens = tokenize(&program, Language::Awk);
        let [Token::Group('{', action)] = tokens.as_slice() else { return None };
        let items = action.split_first().filter(|split| split.0.is("print"))?.1;
        let text = walk.known(input)?;
        walk.compute(text.len().saturating_mul(program.len()))?;
        let lines = text.lines().map(|line| printed(items, line, separator.as_deref()));
        Some(text::lines(lines.collect::<Option<Vec<_>>>()?, "\n"))
    })
}

fn printed(items: &[Token], line: &str, separator: Option<&str>) -> Option<String> {
    let fields: Vec<_> = match separator {
        None => line.split_whitespace().collect(),
        Some(separator) => line.split(separator.parse::<char>().ok()?).collect(),
    };
    let item = |token: &Token| -> Option<String> {
        let field = match token {
            Token::Text(text) => return Some(text.clone()),
            Token::Name(name) if name == "$0" => Some(&line),
            Token::Name(name) if name == "$NF" => fields.last(),
            Token::Name(name) => {
                fields.get(name.strip_prefix('$')?.parse::<usize>().ok()?.checked_sub(1)?)
            }
            _ => return token.is(",").then(|| " ".into()),
        };
        Some(field.copied().unwrap_or_default().into())
    };
    items.iter().map(item).collect()
}

fn scan(walk: &mut Walk, tokens: &[Token], variables: &mut BTreeMap<String, String>) {
    for statement in tokens.split(Token::ends_statement) {
        let mut is_printing = false;
        for (index, token) in statement.iter().enumerate() {
            let (before, after) = statement.split_at(index);
            let after = after.get(1..).unwrap_or_default();
            match (token, after.first()) {
                (Token::Group(_, inner), _) => scan(walk, inner, variables),
                _ if token.is("print") || token.is("printf") => is_printing = true,
                (Token::Name(name), Some(sign)) if sign.is("=") => {
                    variables
                        .insert(name.clone(), value(after.get(1..).unwrap_or_default(), variables));
                }
                (_, Some(Token::Group(_, line))) if token.is("system") => {
                    run_line(walk, &value(line, variables))
                }
                _ if is_printing && (token.is(">") || token.is(">>")) => {
                    walk.write_word(&value(after, variables), Data::UNKNOWN, token.is(">>"));
                }
                _ if token.is("|") => {
                    run_line(walk, &value(if is_printing { after } else { before }, variables))
                }
                _ if token.is("<")
                    && before.iter().rev().take(2).any(|token| token.is("getline")) =>
                {
                    walk.read_word(&value(after, variables));
                }
                _ => {}
            }
        }
    }
}

fn run_line(walk: &mut Walk, line: &str) {
    walk.opaque("awk runs a command");
    walk.feeding(Data::UNKNOWN, |walk| walk.run_line(line));
}

/// Strings and variables that stand side by side, joined.
fn value(tokens: &[Token], variables: &BTreeMap<String, String>) -> String {
    let part = |token: &Token| match token {
        Token::Text(text) => text.clone(),
        Token::Name(name) => {
            variables.get(name).filter(|v| v.len() < 4096).map_or(UNKNOWN, String::as_str).into()
        }
        Token::Group('(', inner) => value(inner, variables),
        _ => UNKNOWN.into(),
    };
    tokens.iter().take(32).map(part).collect()
}
