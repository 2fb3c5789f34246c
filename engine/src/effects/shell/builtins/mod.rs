//! The commands that are part of the shell.

mod declare;
mod directory;
mod input;
pub mod printf;

use std::rc::Rc;

use super::Jump;
use crate::effects::limits;
use crate::effects::walk::{Status, Walk};

type Builtin = fn(&mut Walk, &str, &[String]) -> Status;

pub(super) fn find(name: &str) -> Option<Builtin> {
    Some(match name {
        ":" | "true" => |_, _, _| Status::Success,
        "false" => |_, _, _| Status::Failure,
        "echo" => printf::echo,
        "printf" => printf::printf,
        "test" => |walk, _, words| walk.test_words(words).into(),
        "[" => |walk, _, words| walk.test_words(words.split_last().map_or(words, |w| w.1)).into(),
        "cd" | "pushd" | "popd" => directory::change_dir,
        "pwd" => directory::print_dir,
        "break" | "continue" | "return" | "exit" => jump,
        "set" => set,
        "shopt" => shopt,
        "shift" => shift,
        "unset" => unset,
        "read" => input::read,
        "mapfile" | "readarray" => input::read_array,
        "let" => |walk, _, words| walk.evaluate_script(&format!("(({}))", words.join(","))),
        "getopts" => input::getopts,
        "alias" => alias,
        "eval" => eval,
        // The parser takes a second `!` for a command.
        "!" => |walk, _, words| walk.deeper(|walk| walk.run_named(words)).opposite(),
        "source" | "." => source,
        "trap" => trap,
        "exec" | "command" | "builtin" => run_directly,
        _ => return None,
    })
}

/// The option letters, the values of those in `valued`, and the operands.
fn options<'w>(mut words: &'w [String], valued: &str) -> (Vec<(char, &'w str)>, &'w [String]) {
    let mut found = Vec::new();
    while let Some((word, rest)) = words.split_first()
        && let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty())
    {
        words = rest;
        if letters == "-" {
            break;
        }
        for (index, letter) in letters.char_indices() {
            let attached = letters.get(index + letter.len_utf8()..).unwrap_or_default();
            if !valued.contains(letter) {
                found.push((letter, ""));
                continue;
            }
            let next = words.split_first().filter(|_| attached.is_empty());
            found.push((letter, next.map_or(attached, |next| next.0)));
            words = next.map_or(words, |next| next.1);
            break;
        }
    }
    (found, words)
}

fn value<'w>(options: &[(char, &'w str)], letter: char) -> Option<&'w str> {
    options.iter().find(|option| option.0 == letter).map(|option| option.1)
}

fn jump(walk: &mut Walk, name: &str, words: &[String]) -> Status {
    let number = words.first().map(|word| word.parse::<usize>().ok());
    let levels = number.flatten().unwrap_or(1);
    walk.shell.jump = match name {
        "exit" => Some(Jump::Exit),
        // Where there is nothing to leave, bash complains and goes on.
        "return" => (!walk.shell.hidden.is_empty()).then_some(Jump::Return),
        _ if walk.shell.loops == 0 => None,
        "break" => Some(Jump::Break(levels.min(walk.shell.loops))),
        _ => Some(Jump::Continue(levels.min(walk.shell.loops))),
    };
    number.map_or(walk.shell.status, |number| number.map(|code| code == 0).into())
}

fn set(walk: &mut Walk, _: &str, mut words: &[String]) -> Status {
    let mut sets_arguments = false;
    while !sets_arguments && let Some((word, rest)) = words.split_first() {
        sets_arguments = word == "--" || !word.starts_with(['-', '+']);
        if word == "--" || !sets_arguments {
            words = rest;
        }
        for letter in word.chars().filter(|_| !sets_arguments) {
            let name = match (letter, words.split_first()) {
                ('f', _) => "noglob",
                ('a', _) => "allexport",
                ('C', _) => "noclobber",
                ('o', Some((name, rest))) => {
                    words = rest;
                    name
                }
                _ => continue,
            };
            walk.shell.set_option(name, word.starts_with('-'));
        }
    }
    if sets_arguments {
        let arguments = Rc::make_mut(&mut walk.shell.arguments);
        arguments.resize(1, "bash".into());
        arguments.extend_from_slice(words);
        walk.shell.version += 1;
    }
    Status::Success
}

fn shopt(walk: &mut Walk, _: &str, words: &[String]) -> Status {
    let (options, names) = options(words, "");
    for (letter, _) in options.iter().filter(|option| matches!(option.0, 's' | 'u')) {
        names.iter().for_each(|name| walk.shell.set_option(name, *letter == 's'));
    }
    Status::Likely
}

fn shift(walk: &mut Walk, _: &str, words: &[String]) -> Status {
    let count = words.first().and_then(|word| word.parse().ok()).unwrap_or(1);
    let is_possible = count < walk.shell.arguments.len();
    if is_possible {
        Rc::make_mut(&mut walk.shell.arguments).drain(1..=count);
        walk.shell.version += 1;
    }
    is_possible.into()
}

fn unset(walk: &mut Walk, _: &str, words: &[String]) -> Status {
    let (options, names) = options(words, "");
    for name in names {
        match name.strip_suffix(']').and_then(|name| name.split_once('[')) {
            _ if value(&options, 'f').is_some() => {
                Rc::make_mut(&mut walk.shell.functions).remove(name);
            }
            Some((name, key)) => walk.variable_mut(name).items.retain(|item| item.0 != key),
            None => walk.variable_mut(name).items.clear(),
        }
    }
    Status::Success
}

fn alias(walk: &mut Walk, _: &str, words: &[String]) -> Status {
    for (name, text) in words.iter().filter_map(|word| word.split_once('=')) {
        Rc::make_mut(&mut walk.shell.aliases).insert(name.into(), text.into());
    }
    Status::Likely
}

fn eval(walk: &mut Walk, _: &str, words: &[String]) -> Status {
    // Each word is held once more, as syntax.
    walk.expand(words.len() * 2 * limits::WORD_BYTES);
    walk.evaluate_script(&words.join(" "))
}

fn source(walk: &mut Walk, _: &str, words: &[String]) -> Status {
    let Some((word, arguments)) = words.split_first() else { return Status::Failure };
    let saved = vec![walk.saved("BASH_SOURCE")];
    walk.set_variable("BASH_SOURCE", word);
    let inherited: Vec<_> = walk.shell.arguments.iter().skip(1).cloned().collect();
    let arguments = if arguments.is_empty() { &inherited } else { arguments };
    Rc::make_mut(&mut walk.shell.hidden).push(Default::default());
    let status = walk.with_script(word, |walk, script, _| {
        walk.with_arguments(arguments, |walk| walk.evaluate_script(script))
    });
    Rc::make_mut(&mut walk.shell.hidden).pop();
    walk.restore_variables(saved);
    status
}

fn trap(walk: &mut Walk, _: &str, words: &[String]) -> Status {
    let Some((action, signals)) = options(words, "").1.split_first() else {
        return Status::Success;
    };
    let action = Some(action.as_str()).filter(|action| *action != "-");
    let is_for = |names: &[&str]| {
        signals.iter().any(|signal| names.iter().any(|name| signal.eq_ignore_ascii_case(name)))
    };
    if is_for(&["0", "exit"]) {
        walk.shell.on_exit = action.map(Into::into);
    } else if let Some(action) = action.filter(|_| is_for(&["err", "debug", "return"])) {
        walk.aside(|walk| walk.evaluate_script(action));
    } else if !signals.is_empty() {
        walk.shell.on_signal = action.map(Into::into);
        walk.opaque("a signal may run the trap");
    }
    Status::Success
}

fn run_directly(walk: &mut Walk, _: &str, words: &[String]) -> Status {
    let (options, command) = options(words, "a");
    if value(&options, 'v').or(value(&options, 'V')).is_some() {
        return walk.print_places(command);
    }
    walk.deeper(|walk| walk.run_builtin_or_program(command))
}
