//! Text filters whose output can be computed, should a guarded file or a name depend on it.

use super::Call;
use crate::effects::shell::unescape;
use crate::effects::walk::text::{self, UNKNOWN_NAME, from_bytes, to_bytes};
use crate::effects::walk::{Data, Status, Walk};
use crate::glob::wildcard::named_class;

pub fn run(walk: &mut Walk, call: &Call) -> Status {
    let (files, output) = match call.name.as_str() {
        "tr" => (&[][..], None),
        "uniq" => (call.operands.get(..1).unwrap_or_default(), call.operand(1)),
        "sort" | "base64" => (call.operands.as_slice(), call.value("-o")),
        "wc" if !call.operands.is_empty() => return super::regular::run(walk, call),
        _ => (call.operands.as_slice(), None),
    };
    let input = walk.read_words(files);
    let own = call.clone();
    let data = match call.name.as_str() {
        "cat" if call.has_only("-u") => input,
        "wc" if !call.has_any("-l -c") => walk.data(format!("{UNKNOWN_NAME}\n")),
        "head" | "tail" | "tac" if files.len() > 1 => Data::UNKNOWN,
        _ => walk.filtered(input, move |text| filter(&own, text)),
    };
    walk.write_word(output.unwrap_or("-"), data, false);
    let all_exist = call.name == "cat"
        && walk.shell.streams.contains_key(&1)
        && files.iter().all(|word| walk.kind_of(word).is_some());
    if all_exist { Status::Success } else { Status::Likely }
}

fn filter(call: &Call, text: &str) -> Option<String> {
    let mut lines: Vec<_> = text.split_terminator('\n').collect();
    match call.name.as_str() {
        "head" | "tail" if call.has("-c") => {
            Some(from_bytes(end_part(call, call.value("-c")?, &to_bytes(text))?))
        }
        "head" | "tail" => {
            let bare = call
                .words
                .iter()
                .find_map(|word| word.strip_prefix('-').filter(|n| n.parse::<usize>().is_ok()));
            let lines: Vec<_> = text.split_inclusive('\n').collect();
            let is_plain = !call.has_any("-f -F -z -v -r");
            Some(
                end_part(call, call.value("-n").or(bare).unwrap_or("10"), &lines)
                    .filter(|_| is_plain)?
                    .concat(),
            )
        }
        "tac" if call.options.is_empty() => Some(text.split_inclusive('\n').rev().collect()),
        "sort" if call.has_only("-r -u -o -n -V") => {
            let number = |line: &str| {
                line.trim_start().split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok()
            };
            lines.sort_by_key(|line| (number(line).filter(|_| call.has_any("-n -V")), *line));
            if call.has("-u") {
                lines.dedup();
            }
            if call.has("-r") {
                lines.reverse();
            }
            Some(text::lines(lines, "\n"))
        }
        "uniq" if call.options.is_empty() => {
            lines.dedup();
            Some(text::lines(lines, "\n"))
        }
        "cut" if call.has_only("-d -f -c") => Some(text::lines(
            lines.iter().map(|line| cut(call, line)).collect::<Option<Vec<_>>>()?,
            "\n",
        )),
        "tr" if call.has_only("-d") => translate(call, text),
        "wc" if call.has_only("-l") => Some(format!("{}\n", text.matches('\n').count())),
        "wc" if call.has_only("-c") => Some(format!("{}\n", to_bytes(text).len())),
        "base64" if call.has("-d") => {
            use base64::Engine;
            let packed: String = text.split_whitespace().collect();
            Some(from_bytes(&base64::engine::general_purpose::STANDARD.decode(packed).ok()?))
        }
        _ => None,
    }
}

/// The lines or bytes that `head` or `tail` keeps.
fn end_part<'t, T>(call: &Call, amount: &str, items: &'t [T]) -> Option<&'t [T]> {
    let count: usize = amount.trim_start_matches(['+', '-']).parse().ok()?;
    let (count, others) = (count.min(items.len() + 1), items.len().saturating_sub(count));
    match (call.name.as_str(), amount.chars().next()?) {
        ("head", '-') => items.get(..others),
        ("head", _) => items.get(..count.min(items.len())),
        (_, '+') => items.get(count.saturating_sub(1)..),
        _ => items.get(others..),
    }
}

fn cut(call: &Call, line: &str) -> Option<String> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let bound =
            |text: &str, usual| if text.is_empty() { Some(usual) } else { text.parse().ok() };
        Some(bound(first, 1)?..=bound(last, usize::MAX)?)
    };
    let ranges: Vec<_> = call
        .value("-f")
        .or(call.value("-c"))?
        .split(',')
        .take(64)
        .map(range)
        .collect::<Option<_>>()?;
    let is_kept = |position: &usize| ranges.iter().any(|range| range.contains(position));
    if call.has("-c") {
        return Some(
            (1..).zip(line.chars()).filter(|item| is_kept(&item.0)).map(|item| item.1).collect(),
        );
    }
    let separator = call.value("-d").unwrap_or("\t");
    let is_whole = !line.contains(separator);
    let fields = (1..).zip(line.split(separator)).filter(|item| is_whole || is_kept(&item.0));
    Some(fields.map(|item| item.1).collect::<Vec<_>>().join(separator))
}

fn translate(call: &Call, text: &str) -> Option<String> {
    let set = |index| -> Option<Vec<char>> {
        let word = call.operand(index).filter(|word| word.len() < 256 && word.is_ascii())?;
        if let Some(class) = word.strip_prefix("[:").and_then(|rest| rest.strip_suffix(":]")) {
            return Some(named_class(class).iter().flat_map(|&(low, high)| low..=high).collect());
        }
        let chars: Vec<_> = unescape(word).chars().collect();
        let (mut set, mut rest) = (Vec::new(), chars.as_slice());
        while let [low, '-', high, after @ ..] | [low @ high, after @ ..] = rest {
            set.extend((*low..=*high).take(256));
            rest = after;
        }
        Some(set)
    };
    let (from, to) = (set(0)?, if call.has("-d") { Vec::new() } else { set(1)? });
    let translated = |c| match from.iter().position(|other| *other == c) {
        Some(index) => to.get(index).or(to.last()).copied(),
        None => Some(c),
    };
    Some(text.chars().filter_map(translated).collect())
}

/// `jq`, whose output is known for a plain path such as `-r .a.b`.
pub fn jq(walk: &mut Walk, call: &Call) -> Status {
    let is_path = |text: &&str| text.chars().all(|c| c.is_alphanumeric() || "._".contains(c));
    let Some(path) =
        call.operand(0).filter(is_path).filter(|_| call.has("-r") && call.has_only("-r"))
    else {
        return super::regular::run(walk, call);
    };
    let (pointer, input) = (path.replace('.', "/"), walk.read_words(call.operands_from(1)));
    let output = walk.filtered(input, move |text| {
        let document: serde_json::Value = serde_json::from_str(text).ok()?;
        Some(format!("{}\n", document.pointer(&pointer)?.as_str()?))
    });
    walk.print(output);
    Status::Likely
}
