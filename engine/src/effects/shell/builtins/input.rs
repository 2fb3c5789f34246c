//! The builtins that put input or arguments into variables.

use super::{options, value};
use crate::effects::walk::text::{UNKNOWN, is_known};
use crate::effects::walk::{Status, Walk};

/// The descriptor and the end of a line for `read` and `mapfile`.
fn line_source(options: &[(char, &str)]) -> (i32, char) {
    let fd = value(options, 'u').and_then(|fd| fd.parse().ok()).unwrap_or(0);
    (fd, value(options, 'd').map_or('\n', |end| end.chars().next().unwrap_or('\0')))
}

pub(super) fn read(walk: &mut Walk, _: &str, words: &[String]) -> Status {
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

pub(super) fn read_array(walk: &mut Walk, _: &str, words: &[String]) -> Status {
    let (options, names) = options(words, "dnOsuCc");
    let (fd, end) = line_source(&options);
    let input = walk.read_word(&format!("/dev/fd/{fd}"));
    let lines = walk.text_for_words(input).split_terminator(end).map(Into::into).collect();
    walk.set_array(names.first().map_or("MAPFILE", String::as_str), lines);
    Status::Success
}

pub(super) fn getopts(walk: &mut Walk, _: &str, words: &[String]) -> Status {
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
