//! awk: the files and commands that its program names.

mod output;

use std::collections::BTreeMap;

use output::output;

use super::code::{Language, Token, tokenize};
use super::{Call, sed};
use crate::effects::walk::text::{UNKNOWN, is_known};
use crate::effects::walk::{Data, Links, Status, Walk};

pub fn run(walk: &mut Walk, call: &Call) -> Status {
    let parts = call.scripts(walk);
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
                    run_line(walk, &value(line, variables));
                }
                _ if is_printing && (token.is(">") || token.is(">>")) => {
                    walk.write_word(&value(after, variables), Data::UNKNOWN, token.is(">>"));
                }
                _ if token.is("|") => {
                    run_line(walk, &value(if is_printing { after } else { before }, variables));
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
