//! Programs that run other programs, where a row cannot say how.

use super::{Call, Role, regular};
use crate::effects::shell::printf::unescape;
use crate::effects::walk::text::{self, UNKNOWN, base_name, is_known};
use crate::effects::walk::{Data, Links, Status, Walk};
use crate::effects::{Access, Effects, Program};
use crate::text::shell_quote;

pub fn env(walk: &mut Walk, call: &Call) -> Status {
    match call.value("-S") {
        Some(line) => walk.run_line(&command_line(line, &call.operands)),
        None if call.operand(0) == Some("-") => {
            regular::run(walk, &Call { operands: call.operands_from(1).into(), ..call.clone() })
        }
        None => regular::run(walk, call),
    }
}

/// `start`, then each word quoted.
pub fn command_line(start: &str, words: &[String]) -> String {
    words.iter().fold(start.into(), |line: String, word| line + " " + &shell_quote(word))
}

pub fn detach(walk: &mut Walk, call: &Call) -> Status {
    walk.found.background = true;
    regular::run(walk, call)
}

pub fn time(walk: &mut Walk, call: &Call) -> Status {
    if let Some(report) = call.value("-o") {
        walk.write_word(report, Data::UNKNOWN, call.has("-a"));
    }
    regular::run(walk, call)
}

pub fn flock(walk: &mut Walk, call: &Call) -> Status {
    if call.operands.len() > 1 || call.has("-c") {
        let lock = call.operand(0).and_then(|word| walk.target(word, Links::Follow));
        if let Some(lock) = lock.filter(|lock| walk.kind(lock).is_none()) {
            walk.touch(&lock);
        }
    }
    regular::run(walk, call)
}

/// `kill`, which may set off the shell's own trap.
pub fn kill(walk: &mut Walk, call: &Call) -> Status {
    if let Some(trap) = walk.shell.on_signal.take() {
        walk.aside(|walk| walk.evaluate_script(&trap));
    }
    regular::run(walk, call)
}

pub fn watch(walk: &mut Walk, call: &Call) -> Status {
    walk.repeatedly(|walk| _ = walk.run_line(&call.operands.join(" ")));
    Status::Unknown
}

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

pub fn xargs(walk: &mut Walk, call: &Call) -> Status {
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
            filled if filled == line => command_line(line, &[item.into()]),
            filled => filled,
        });
        true
    });
}

/// `curl` and `wget`: the files that they send, and those that they name after the address.
pub fn download(walk: &mut Walk, call: &Call) -> Status {
    let is_curl = call.name == "curl";
    let sent = ["-d", "-F"].iter().flat_map(|option| call.values(option)).filter(|_| is_curl);
    for file in sent.filter_map(|value| value.strip_prefix('@').or(value.split("=@").nth(1))) {
        walk.read_word(file);
    }
    let (named, dir) = if is_curl { ("-o", "--output-dir") } else { ("-O", "-P") };
    let dir = call.value(dir).unwrap_or_default();
    let mut names = call.values(named);
    for address in call.operands.iter().map(String::as_str).chain(call.values("--url")) {
        if let Some(place) = address.strip_prefix("file://").filter(|_| is_curl && call.has("-T")) {
            let name = call.value("-T").filter(|_| place.ends_with('/')).map_or("", base_name);
            walk.write_word(&[place, name].concat(), Data::UNKNOWN, call.has_any("-a --append"));
            continue;
        }
        let content =
            address.strip_prefix("file://").map_or(Data::UNKNOWN, |path| walk.read_word(path));
        let remote_name = base_name(address.split(['?', '#']).next().unwrap_or(address));
        let word = match names.next() {
            Some(name) if name == "-" || name.starts_with('/') || !is_curl => name.into(),
            Some(name) => text::join(dir, name),
            None if call.has(if is_curl { "-O" } else { "--spider" }) == is_curl => {
                text::join(dir, remote_name)
            }
            None => "-".into(),
        };
        walk.write_word(&word, content, false);
    }
    names.for_each(|name| walk.write_word(name, Data::UNKNOWN, false));
    let only_fetches = call.value("-X").is_none_or(|method| matches!(method, "GET" | "HEAD"));
    if let Some(invocation) = walk.current() {
        invocation.read_only &= only_fetches;
    }
    if call.effects() == Effects::Opaque {
        walk.opaque("it names its own files");
    }
    Status::Unknown
}

pub fn apply_patch(walk: &mut Walk, call: &Call) -> Status {
    let patch = call.words.first().cloned().unwrap_or_else(|| {
        let input = walk.input();
        walk.text(input)
    });
    if !is_known(&patch) {
        walk.opaque("part of the patch is not known");
    }
    walk.apply_envelope(&patch)
}
