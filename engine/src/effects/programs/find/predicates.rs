//! find's tests on one entry. `None` means that the answer is not known.

use std::cmp::Ordering;

use super::Entry;
use crate::effects::walk::text::{base_name, is_known};
use crate::effects::walk::{Links, Walk};
use crate::glob;
use crate::repo::{Kind, nanos};

const MINUTE: i64 = 60_000_000_000;
const DAY: i64 = 24 * 60 * MINUTE;

pub fn holds(walk: &mut Walk, entry: &Entry, test: &str, value: &str) -> Option<bool> {
    if test == "-user"
        && (!is_known(value) || walk.repo.env("USER").is_some_and(|own| own == value))
    {
        // The files of a checkout belong to whoever works in it.
        return Some(true);
    }
    let value = Some(value).filter(|value| is_known(value))?;
    let fits = |text: &str| {
        if test.starts_with("-i") {
            glob::name_matches(&value.to_lowercase(), &text.to_lowercase())
        } else {
            glob::name_matches(value, text)
        }
    };
    let now = nanos(walk.repo.now());
    let modified = |walk: &mut Walk, path| walk.stat(path).map_or(now, |stat| stat.modified);
    match test {
        "-name" | "-iname" => Some(fits(base_name(&entry.name))),
        "-path" | "-ipath" | "-wholename" | "-iwholename" => Some(fits(&entry.name)),
        "-type" => Some(value.contains(match entry.kind {
            Kind::File => 'f',
            Kind::Dir => 'd',
            Kind::Link => 'l',
            Kind::Special => 'p',
        })),
        "-empty" if entry.kind == Kind::Dir => Some(walk.list(&entry.path).is_empty()),
        "-empty" => Some(entry.kind == Kind::File && walk.stat(&entry.path)?.size == 0),
        "-mtime" => compare(value, now.saturating_sub(modified(walk, &entry.path)) / DAY),
        "-mmin" => compare(value, now.saturating_sub(modified(walk, &entry.path)) / MINUTE + 1),
        "-ctime" => compare(value, now.saturating_sub(walk.stat(&entry.path)?.changed) / DAY),
        "-newer" => {
            let other =
                walk.locate(value, Links::Follow).filter(|path| walk.kind(path).is_some())?;
            let other = walk.stat(&other).map_or(now, |stat| stat.modified);
            Some(modified(walk, &entry.path) > other)
        }
        "-size" => {
            let amount = value.trim_end_matches(char::is_alphabetic);
            let units = [("c", 1), ("k", 1 << 10), ("M", 1 << 20), ("G", 1 << 30)];
            let unit = units.iter().find(|unit| value.ends_with(unit.0)).map_or(512, |unit| unit.1);
            compare(amount, walk.stat(&entry.path)?.size.div_ceil(unit).try_into().ok()?)
        }
        "-perm" => {
            let bits = u32::from_str_radix(value.trim_start_matches(['-', '/']), 8).ok()?;
            let mode = walk.stat(&entry.path)?.mode;
            Some(match value.chars().next()? {
                '-' => mode & bits == bits,
                '/' => mode & bits != 0,
                _ => mode == bits,
            })
        }
        "-executable" => Some(walk.stat(&entry.path)?.mode & 0o100 != 0),
        "-false" => Some(false),
        "-true" | "-readable" | "-writable" | "-maxdepth" | "-mindepth" | "-depth" | "-xdev"
        | "-mount" | "-regextype" | "-noleaf" | "-daystart" | "-follow" => Some(true),
        _ => None,
    }
}

/// Compares with `+n` (more), `-n` (less) or `n`.
fn compare(wanted: &str, actual: i64) -> Option<bool> {
    let order = match wanted.chars().next()? {
        '+' => Ordering::Greater,
        '-' => Ordering::Less,
        _ => Ordering::Equal,
    };
    Some(actual.cmp(&wanted.trim_start_matches(['+', '-']).parse().ok()?) == order)
}
