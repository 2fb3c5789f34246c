//! `echo`, `printf` and backslash escapes.

use std::iter::Peekable;
use std::str::Chars;

use crate::effects::limits;
use crate::effects::walk::text::{UNKNOWN, UNKNOWN_NAME, byte_char, is_known};
use crate::effects::walk::{Status, Walk};
use crate::text::shell_quote;

/// A wider field makes the output unknown.
const WIDTH: usize = 4096;

pub(super) fn echo(walk: &mut Walk, _: &str, words: &[String]) -> Status {
    let is_option = |word: &&String| {
        word.strip_prefix('-')
            .is_some_and(|rest| !rest.is_empty() && rest.chars().all(|c| "neE".contains(c)))
    };
    let (options, operands) = words.split_at(words.iter().take_while(is_option).count());
    let (options, mut text) = (options.concat(), operands.join(" "));
    if options.contains('e') {
        text = unescape(&text);
    }
    walk.print_text(text + if options.contains('n') { "" } else { "\n" });
    Status::Success
}

pub(super) fn printf(walk: &mut Walk, _: &str, words: &[String]) -> Status {
    let (variable, words) = match words {
        [option, name, rest @ ..] if option == "-v" => (Some(name), rest),
        [option, rest @ ..] if option == "--" => (None, rest),
        _ => (None, words),
    };
    let Some((pattern, values)) = words.split_first() else { return Status::Failure };
    let text = format(pattern, values).unwrap_or(UNKNOWN.into());
    walk.expand(text.len());
    match variable {
        Some(name) => walk.set_variable(name, text),
        None => walk.print_text(text),
    }
    Status::Success
}

/// The text with `\n`, `\0101`, `\x41` and the like turned into what they stand for.
pub fn unescape(text: &str) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        if c == '\\' { push_escape(&mut chars, &mut plain) } else { plain.push(c) }
    }
    plain
}

fn push_escape(chars: &mut Peekable<Chars>, text: &mut String) {
    fn number(chars: &mut Peekable<Chars>, radix: u32, most: usize, start: u32) -> u32 {
        let digits = std::iter::from_fn(|| chars.next_if(|c| c.is_digit(radix))?.to_digit(radix));
        digits.take(most).fold(start, |number, digit| number * radix + digit)
    }
    let byte = |number: u32| byte_char(u8::try_from(number & 0xff).unwrap_or_default());
    match chars.next() {
        Some('n') => text.push('\n'),
        Some('t') => text.push('\t'),
        Some('r') => text.push('\r'),
        Some('a') => text.push('\x07'),
        Some('b') => text.push('\x08'),
        Some('e') => text.push('\x1b'),
        Some('f') => text.push('\x0c'),
        Some('v') => text.push('\x0b'),
        Some('\\') => text.push('\\'),
        Some('x') => text.push(byte(number(chars, 16, 2, 0))),
        Some('u') => text.extend(char::from_u32(number(chars, 16, 4, 0))),
        Some('c') => text.push_str(UNKNOWN),
        Some(digit @ '0'..='7') => {
            text.push(byte(number(chars, 8, 2, digit.to_digit(8).unwrap_or_default())));
        }
        other => text.extend(['\\'].into_iter().chain(other)),
    }
}

fn format(pattern: &str, values: &[String]) -> Option<String> {
    let (mut text, mut values) = (String::new(), values.iter());
    loop {
        let (mut chars, left) = (pattern.chars().peekable(), values.len());
        while let Some(c) = chars.next() {
            match c {
                '\\' if chars.next_if_eq(&'"').is_some() => text.push('"'),
                '\\' => push_escape(&mut chars, &mut text),
                '%' if chars.next_if_eq(&'%').is_some() => text.push('%'),
                '%' => text += &convert(&mut chars, values.next().map_or("", String::as_str))?,
                _ => text.push(c),
            }
            if text.len() > limits::TEXT_BYTES {
                return None;
            }
        }
        if values.len() == 0 || values.len() == left {
            return Some(text);
        }
    }
}

/// One conversion, from after its `%`.
fn convert(chars: &mut Peekable<Chars>, value: &str) -> Option<String> {
    let flags: String =
        std::iter::from_fn(|| chars.next_if(|c| "-0123456789".contains(*c))).collect();
    let width = flags.trim_start_matches('-').parse().unwrap_or(0);
    let value = match chars.next().filter(|_| width <= WIDTH)? {
        's' => value.into(),
        'b' => unescape(value),
        'q' => shell_quote(value).into_owned(),
        'd' | 'i' if !is_known(value) => return Some(UNKNOWN_NAME.into()),
        'd' | 'i' if flags.starts_with('0') => format!("{:0width$}", value.parse::<i64>().ok()?),
        'd' | 'i' => value.parse::<i64>().ok()?.to_string(),
        _ => return None,
    };
    Some(if flags.starts_with('-') {
        format!("{value:<width$}")
    } else {
        format!("{value:>width$}")
    })
}
