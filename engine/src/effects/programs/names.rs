//! Programs that print names, from which later words are made.

use std::cmp::Reverse;

use super::Call;
use crate::effects::walk::text::{self, UNKNOWN, UNKNOWN_NAME, from_path, is_known};
use crate::effects::walk::{Links, Status, Walk};
use crate::repo::Kind;

/// The numbers of `seq` that are known one by one.
const NUMBERS: usize = 1000;

/// `basename`, `dirname`, `realpath` and `readlink`.
pub fn path_part(walk: &mut Walk, call: &Call) -> Status {
    let takes_suffix = call.name == "basename" && !call.has_any("-a -s");
    let suffix = call.value("-s").or(call.operand(1).filter(|_| takes_suffix)).unwrap_or_default();
    for word in call.operands.iter().take(if takes_suffix { 1 } else { usize::MAX }) {
        let part = match call.name.as_str() {
            "basename" if !is_known(text::base_name(word)) => Some(UNKNOWN_NAME.into()),
            "basename" => {
                let name = text::base_name(word);
                Some(
                    name.strip_suffix(suffix)
                        .filter(|stem| !stem.is_empty())
                        .unwrap_or(name)
                        .into(),
                )
            }
            "dirname" => is_known(text::base_name(word)).then(|| text::dir_name(word).into()),
            "readlink" if call.options.is_empty() => walk
                .locate(word, Links::Keep)
                .and_then(|path| walk.link_target(&path))
                .map(from_path),
            _ => walk
                .locate(word, Links::Follow)
                .filter(|_| call.has_only("-f -e -m -q"))
                .map(from_path),
        };
        walk.print_text(part.unwrap_or(UNKNOWN.into()) + "\n");
    }
    Status::Likely
}

/// Programs whose output is not known, but is no path.
pub fn name_part(walk: &mut Walk, _: &Call) -> Status {
    walk.print_text(format!("{UNKNOWN_NAME}\n"));
    Status::Likely
}

pub fn seq(walk: &mut Walk, call: &Call) -> Status {
    let bounds: Option<Vec<i64>> = call.words.iter().map(|word| word.parse().ok()).collect();
    let (first, step, last) = match bounds.as_deref() {
        Some(&[last]) => (1, 1, last),
        Some(&[first, last]) => (first, 1, last),
        Some(&[first, step, last]) if step > 0 => (first, step, last),
        _ => return name_part(walk, call),
    };
    walk.print_later(move |_| {
        let numbers = (first..=last).step_by(step.try_into().ok()?).take(NUMBERS + 1).enumerate();
        let shown = |(index, n): (usize, i64)| {
            if index < NUMBERS { n.to_string() } else { UNKNOWN_NAME.into() }
        };
        Some(text::lines(numbers.map(shown), "\n"))
    });
    Status::Success
}

pub fn list(walk: &mut Walk, call: &Call) -> Status {
    let call = call.clone();
    walk.print_later(move |walk| {
        call.has_only("-1 -a -A -d -t -S -v -r --color").then_some(())?;
        let mut found = Vec::new();
        let here = [".".to_owned()];
        for word in if call.operands.is_empty() { &here } else { call.operands.as_slice() } {
            let path = walk.locate(word, Links::Follow)?;
            match walk.kind(&path) {
                Some(Kind::Dir) if !call.has("-d") => {
                    (call.operands.len() <= 1).then_some(())?;
                    let entries = walk
                        .list(&path)
                        .into_iter()
                        .map(|(name, _)| (from_path(&name), path.join(name)));
                    found.extend(
                        entries.filter(|(name, _)| call.has_any("-a -A") || !name.starts_with('.')),
                    );
                }
                Some(_) => found.push((word.clone(), path)),
                None => {}
            }
        }
        found.sort();
        if call.has("-S") {
            found.sort_by_cached_key(|(_, path)| Reverse(walk.stat(path).map(|s| s.size)));
        }
        if call.has("-t") {
            found.sort_by_cached_key(|(_, path)| {
                Reverse(walk.stat(path).map_or(i64::MAX, |s| s.modified))
            });
        }
        if call.has("-r") {
            found.reverse();
        }
        Some(text::lines(found.into_iter().map(|(name, _)| name), "\n"))
    });
    Status::Unknown
}

/// `which`. Where a program lies does not matter, as long as it is among the system's.
pub fn which(walk: &mut Walk, call: &Call) -> Status {
    walk.print_places(&call.operands)
}

impl Walk<'_> {
    pub fn print_places(&mut self, programs: &[String]) -> Status {
        self.print_text(text::lines(programs.iter().map(|name| format!("/usr/bin/{name}")), "\n"));
        Status::Unknown
    }
}
