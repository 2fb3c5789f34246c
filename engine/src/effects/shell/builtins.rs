//! The commands that are part of the shell.

use std::rc::Rc;

use super::syntax::Assignment;
use super::variables::split_assignment;
use super::{Jump, printf};
use crate::effects::limits;
use crate::effects::walk::text::{self, UNKNOWN, from_path, is_known, to_path};
use crate::effects::walk::{Data, Links, Status, Walk};
use crate::repo;

type Builtin = fn(&mut Walk, &str, &[String]) -> Status;

pub(super) fn find(name: &str) -> Option<Builtin> {
    Some(match name {
        ":" | "true" => |_, _, _| Status::Success,
        "false" => |_, _, _| Status::Failure,
        "echo" => printf::echo,
        "printf" => printf::printf,
        "test" => |walk, _, words| walk.test_words(words).into(),
        "[" => |walk, _, words| walk.test_words(words.split_last().map_or(words, |w| w.1)).into(),
        "cd" | "pushd" | "popd" => change_dir,
        "pwd" => print_dir,
        "break" | "continue" | "return" | "exit" => jump,
        "set" => set,
        "shopt" => shopt,
        "shift" => shift,
        "unset" => unset,
        "read" => read,
        "mapfile" | "readarray" => read_array,
        "let" => |walk, _, words| walk.evaluate_script(&format!("(({}))", words.join(","))),
        "getopts" => getopts,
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

fn change_dir(walk: &mut Walk, name: &str, words: &[String]) -> Status {
    let (options, operands) = options(words, "");
    let here = walk.variable("PWD").unwrap_or(UNKNOWN.into());
    let word = match (name, operands.first().map(String::as_str)) {
        ("cd", None) => walk.variable("HOME"),
        (_, None) => Rc::make_mut(&mut walk.shell.pushed_dirs).pop(),
        (_, Some("-")) => walk.variable("OLDPWD"),
        (_, Some(word)) => Some(word.into()),
    };
    let word = word.unwrap_or(UNKNOWN.into());
    let search =
        walk.variable("CDPATH").filter(|_| !word.starts_with(['/', '.'])).unwrap_or_default();
    let mut elsewhere = search.split_terminator(':').map(|dir| text::join(dir, &word));
    let word = elsewhere.find(|place| walk.kind_of(place).is_some()).unwrap_or(word.clone());
    if name == "pushd" {
        Rc::make_mut(&mut walk.shell.pushed_dirs).push(here.clone());
    }
    let is_placed = !walk.starts_anywhere(&word);
    let logical = Some(to_path(&here).join(to_path(&word))).filter(|p| is_placed && p.has_root());
    let logical =
        logical.map(|path| repo::normalize(&path)).filter(|_| value(&options, 'P').is_none());
    let by_name = logical.as_ref().and_then(|path| walk.resolve(path, Links::Follow));
    let (dir, logical) = match by_name.filter(|dir| walk.is_dir(dir)) {
        Some(dir) => (Some(dir), logical),
        None => (walk.locate(&word, Links::Follow), None),
    };
    let exists = dir.as_ref().is_some_and(|dir| walk.is_dir(dir));
    let is_missing = !exists && is_known(&word) && !walk.has_lost_track();
    let old = std::mem::replace(&mut walk.shell.dir, dir);
    if is_missing && walk.shell.dir_on_failure.is_none() {
        walk.shell.dir_on_failure = old;
    }
    walk.shell.logical_dir = logical;
    walk.set_variable("OLDPWD", here);
    if exists { Status::Success } else { Status::Likely }
}

fn print_dir(walk: &mut Walk, _: &str, words: &[String]) -> Status {
    let dir = if words.is_empty() {
        walk.variable("PWD")
    } else {
        walk.shell.dir.as_ref().map(from_path)
    };
    walk.print_text(dir.unwrap_or(UNKNOWN.into()) + "\n");
    Status::Success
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

/// The descriptor and the end of a line for `read` and `mapfile`.
fn line_source(options: &[(char, &str)]) -> (i32, char) {
    let fd = value(options, 'u').and_then(|fd| fd.parse().ok()).unwrap_or(0);
    (fd, value(options, 'd').map_or('\n', |end| end.chars().next().unwrap_or('\0')))
}

fn read(walk: &mut Walk, _: &str, words: &[String]) -> Status {
    let (options, names) = options(words, "adinNptu");
    let (fd, end) = line_source(&options);
    let line = walk.input_until(fd, end);
    walk.spent.lines += usize::from(line.as_ref().is_some_and(|line| !line.is_empty()));
    let line = line.filter(|_| value(&options, 'n').is_none()).unwrap_or(UNKNOWN.into());
    let separators = walk.variable("IFS").unwrap_or_default();
    let is_separator = |c: char| separators.contains(c);
    let is_blank = |c: char| c.is_whitespace() && is_separator(c);
    let mut rest = line.trim_end_matches(end).trim_matches(is_blank);
    if let Some(array) = value(&options, 'a') {
        let items = rest.split(is_separator).filter(|item| !item.is_empty());
        walk.set_array(array, items.map(Into::into).collect());
    } else if names.is_empty() {
        walk.set_variable("REPLY", rest);
    }
    let missing = if is_known(rest) { "" } else { UNKNOWN };
    for (index, name) in names.iter().enumerate() {
        let split = rest.split_once(is_separator).filter(|_| index + 1 < names.len());
        let (field, after) = split.unwrap_or((rest, missing));
        walk.set_variable(name, field);
        rest = after.trim_start_matches(is_blank);
    }
    (line.ends_with(end) || is_known(&line)).then(|| line.ends_with(end)).into()
}

fn read_array(walk: &mut Walk, _: &str, words: &[String]) -> Status {
    let (options, names) = options(words, "dnOsuCc");
    let (fd, end) = line_source(&options);
    let input = walk.read_word(&format!("/dev/fd/{fd}"));
    let lines = walk.text_for_words(input).split_terminator(end).map(Into::into).collect();
    walk.set_array(names.first().map_or("MAPFILE", String::as_str), lines);
    Status::Success
}

fn getopts(walk: &mut Walk, _: &str, words: &[String]) -> Status {
    let [letters, name, ..] = words else { return Status::Failure };
    let position = walk.number("OPTIND").and_then(|n| usize::try_from(n).ok()).unwrap_or(1).max(1);
    let arguments = walk.shell.arguments.clone();
    let word = arguments.get(position).map_or("", String::as_str);
    let letter = word.strip_prefix('-').filter(|letter| !matches!(*letter, "" | "-"));
    if words.len() > 2 || !is_known(word) || letter.is_some_and(|letter| letter.len() > 1) {
        [name, "OPTARG", "OPTIND"].iter().for_each(|name| walk.set_variable(name, UNKNOWN));
        return Status::Unknown;
    }
    let takes_value = letter.is_some_and(|letter| letters.contains(&format!("{letter}:")));
    let taken = usize::from(letter.is_some() || word == "--") + usize::from(takes_value);
    walk.set_variable("OPTIND", position.saturating_add(taken).to_string());
    walk.set_variable(
        "OPTARG",
        arguments.get(position.saturating_add(1)).cloned().unwrap_or_default(),
    );
    walk.set_variable(name, letter.unwrap_or("?"));
    letter.is_some().into()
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

impl Walk<'_> {
    /// `export`, `declare`, `local` and their kin.
    pub(super) fn declare(
        &mut self,
        builtin: &str,
        words: &[String],
        declared: &[Assignment],
    ) -> Status {
        let (options, operands) = options(words, "");
        let has = |letter| value(&options, letter).is_some();
        let is_local = !matches!(builtin, "export" | "readonly") && !has('g');
        let given =
            operands.iter().map(|word| split_assignment(word).map_or(word.as_str(), |p| p.0));
        let names: Vec<_> = given.chain(declared.iter().map(|one| one.name.as_str())).collect();
        for name in names.iter().filter(|_| !has('f') && !has('p')) {
            let saved = self.saved(name);
            if is_local && let Some((_, hidden)) = Rc::make_mut(&mut self.shell.hidden).last_mut() {
                hidden.push(saved);
            }
            if has('n') {
                Rc::make_mut(&mut self.shell.variables).remove(*name);
            }
            if has('A') {
                self.variable_mut(name).is_associative = true;
            }
        }
        let mut values: Vec<_> =
            declared.iter().map(|one| (&*one.name, self.assign(one))).collect();
        for word in operands {
            match split_assignment(word) {
                Some((name, value)) => {
                    self.set_variable(name, value);
                    values.push((name, value.into()));
                }
                None if builtin == "export" => {
                    let value = self.variable(word).unwrap_or(UNKNOWN.into());
                    self.set_variable(word, value.clone());
                    values.push((word, value));
                }
                None => {}
            }
        }
        self.as_process(builtin, words, |walk| {
            for (name, value) in &values {
                walk.variable_mut(name).is_exported |= builtin == "export" || has('x');
                walk.report_variable(name, value);
                if has('n') && is_known(value) {
                    walk.variable_mut(name).refers_to = Some(value.clone());
                } else if has('n') || has('i') {
                    walk.set_variable(name, UNKNOWN);
                }
            }
            if names.is_empty() || has('p') {
                walk.print(Data::UNKNOWN);
            }
            Status::Success
        })
    }
}
