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

/// The output of the two commonest kinds of program: copying all lines, and printing one field.
fn output(walk: &mut Walk, call: &Call, program: &str, input: Data) -> Data {
    let program: String = program.split_whitespace().collect();
    let after_copy =
        ["1", "{print}", "{print$0}"].iter().find_map(|start| program.strip_prefix(start));
    match after_copy.map(|rest| rest.trim_start_matches(';')) {
        Some("") => return input,
        Some(rest) if rest.starts_with("END") || rest.starts_with("ENDFILE") => {
            return walk.joined(input, Data::UNKNOWN);
        }
        _ => {}
    }
    let field =
        program.strip_prefix("{print$").and_then(|rest| rest.strip_suffix('}')).map(String::from);
    let separator = call.value("-F").map(String::from);
    walk.filtered(input, move |text| {
        let pick = |line: &'_ str| {
            let fields: Vec<_> = match separator.as_deref() {
                None => line.split_whitespace().collect(),
                Some(separator) => line.split(separator.parse::<char>().ok()?).collect(),
            };
            let number = if field.as_deref()? == "NF" {
                fields.len()
            } else {
                field.as_ref()?.parse().ok()?
            };
            Some(
                fields
                    .get(number.checked_sub(1)?)
                    .map_or_else(String::new, |field| (*field).into()),
            )
        };
        Some(text::lines(text.lines().map(pick).collect::<Option<Vec<_>>>()?, "\n"))
    })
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
