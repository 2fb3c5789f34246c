//! Programs that run a command for each of a list of items.

use super::{Call, Role, regular};
use crate::effects::shell::unescape;
use crate::effects::walk::text::{self, UNKNOWN, base_name};
use crate::effects::walk::{Data, Status, Walk};
use crate::effects::{Access, Effects, Program};
use crate::text::{command_line, shell_quote};

/// Whether what `command` is given can matter, so that its input is worth computing.
pub fn arguments_matter(walk: &Walk, command: &[String]) -> bool {
    let name = super::common_name(base_name(command.first().map_or("echo", String::as_str)));
    let row = || Program::built_in(name).filter(|_| walk.scope.program(name).is_none());
    match name {
        "echo" | "printf" | "basename" | "dirname" | "realpath" => {
            walk.shell.streams.contains_key(&1)
        }
        "cat" | "head" | "tail" | "grep" | "rg" => {
            walk.shell.streams.contains_key(&1) || walk.scope.reaches(&walk.start, Access::Read)
        }
        "wc" | "ls" => false,
        _ if !std::ptr::fn_addr_eq(super::handler(name), regular::run as super::Handler) => true,
        _ => row().is_none_or(|row| {
            row.subcommands
                || !row.when.is_empty()
                || row.last.is_some()
                || row.effects == Effects::Opaque
                || row.operands.iter().any(|role| *role != Role::Text)
        }),
    }
}

/// The items that `xargs` and `parallel` read.
fn items(walk: &mut Walk, call: &Call, command: &[String], by_line: bool) -> Vec<String> {
    let input = walk.read_word(call.value("-a").unwrap_or("-"));
    let text =
        if arguments_matter(walk, command) { walk.text_for_words(input) } else { UNKNOWN.into() };
    let separator = call.value("-d").map(unescape).or(call.has("-0").then(|| "\0".into()));
    match separator {
        Some(separator) => text.split_terminator(&separator).map(Into::into).collect(),
        None => split_quoted(&text, |c| c == '\n' || !by_line && c.is_whitespace()),
    }
}

fn split_quoted(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<String> {
    let (mut items, mut item, mut quote, mut chars) =
        (Vec::new(), String::new(), None, text.chars());
    while let Some(c) = chars.next() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (None, '"' | '\'') => quote = Some(c),
            (None, '\\') => item.extend(chars.next()),
            (None, _) if is_separator(c) => items.push(std::mem::take(&mut item)),
            (None, ' ' | '\t') if item.is_empty() => {}
            _ => item.push(c),
        }
    }
    items.into_iter().chain([item]).filter(|item| !item.is_empty()).collect()
}

pub fn run(walk: &mut Walk, call: &Call) -> Status {
    let echo = ["echo".to_owned()];
    let command = if call.operands.is_empty() { &echo } else { call.operands.as_slice() };
    let usual = call.has("-i").then(|| call.value("-i").unwrap_or("{}"));
    let placeholder = call.value("-I").or(call.value("-J")).or(usual);
    let items = items(walk, call, command, placeholder.is_some());
    let most = call.value("-n").or(call.value("-L")).and_then(|count| count.parse().ok());
    walk.feeding(Data::EMPTY, |walk| match (placeholder, most) {
        (Some(placeholder), _) => walk.for_each_item(&items, |walk, item| {
            let words: Vec<_> =
                command.iter().map(|word| walk.filled_in(word, placeholder, item)).collect();
            walk.run_program(&words);
            true
        }),
        (None, Some(1)) => walk.for_each_item(&items, |walk, item| {
            walk.run_program(&[command, &[item.into()]].concat());
            true
        }),
        (None, _) if items.is_empty() && !call.has("-r") => _ = walk.run_program(command),
        (None, most) => {
            for batch in items.chunks(most.filter(|most| *most > 0).unwrap_or(usize::MAX)) {
                walk.run_program(&[command, batch].concat());
            }
        }
    });
    Status::Unknown
}

pub fn parallel(walk: &mut Walk, call: &Call) -> Status {
    let mut parts = call.operands.split(|word| word == ":::" || word == "--");
    let command = parts.next().unwrap_or_default();
    let items = parts.next().map_or_else(|| items(walk, call, command, true), Into::into);
    if parts.next().is_some() {
        walk.opaque("it combines several lists");
    }
    run_for_each(walk, &command.join(" "), &items);
    Status::Unknown
}

/// Runs a command line for each item, which fills its `{}` and like forms or else is added.
pub fn run_for_each(walk: &mut Walk, line: &str, items: &[String]) {
    walk.for_each_item(items, |walk, item| {
        let stem = |path: &'_ str| path.rsplit_once('.').map_or(path, |split| split.0).to_owned();
        let forms = [
            ("{}", item.into()),
            ("{.}", stem(item)),
            ("{/}", base_name(item).into()),
            ("{//}", text::dir_name(item).into()),
            ("{/.}", stem(base_name(item))),
        ];
        let filled = forms.iter().fold(line.to_owned(), |line, (form, value)| {
            walk.filled_in(&line, form, &shell_quote(value))
        });
        walk.run_line(&match filled {
            _ if line.is_empty() => item.into(),
            filled if filled == line => command_line(line, &[item]),
            filled => filled,
        });
        true
    });
}
