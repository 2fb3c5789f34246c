//! Programs that change or show a file's mode, owner, size or line ends.

use super::{Call, sed};
use crate::effects::Access;
use crate::effects::walk::{Act, Links, Status, Walk};
use crate::repo::Kind;

pub fn set(walk: &mut Walk, call: &Call) -> Status {
    // A mode such as `-x` reads as an option, and then every operand is a file.
    let has_no_mode = call.has_any("--reference -r -w -x -i -a") || call.name == "setfacl";
    let mode = call.operand(0).filter(|_| call.name == "chmod" && !has_no_mode);
    for word in call.operands_from(usize::from(!has_no_mode)) {
        let Some(path) = walk.target(word, Links::Follow) else { continue };
        let below =
            if call.has("-R") { walk.guarded_below(&path, Access::Write) } else { Vec::new() };
        let below = below.into_iter().filter(|entry| entry.1 != Kind::Link).map(|entry| entry.0);
        for path in std::iter::once(path).chain(below) {
            let is_as_wanted = mode.zip(walk.stat(&path)).is_some_and(|(mode, stat)| {
                new_mode(mode, stat.mode, stat.kind == Kind::Dir) == Some(stat.mode)
            });
            if !is_as_wanted {
                walk.note(&path, Act::Touch);
            }
        }
    }
    Status::Likely
}

/// The permission bits after `chmod`, under the usual umask.
pub fn new_mode(mode: &str, old: u32, is_dir: bool) -> Option<u32> {
    let clause = |bits: u32, clause: &str| {
        let (who, rest) = clause.split_at(clause.find(['+', '-', '='])?);
        let class = |c| {
            [('u', 0o700), ('g', 0o70), ('o', 0o7), ('a', 0o777)]
                .iter()
                .find(|known| known.0 == c)
                .map(|known| known.1)
        };
        let who = if who.is_empty() {
            0o755
        } else {
            who.chars().try_fold(0, |all, c| Some(all | class(c)?))?
        };
        let permission = |all, c| match c {
            'r' => Some(all | 0o444),
            'w' => Some(all | 0o222),
            'X' if !is_dir && old & 0o111 == 0 => Some(all),
            'x' | 'X' => Some(all | 0o111),
            _ => None,
        };
        let (sign, letters) = rest.split_at(1);
        let given = who & letters.chars().try_fold(0, permission)?;
        Some(match sign {
            "+" => bits | given,
            "-" => bits & !given,
            _ => bits & !who | given,
        })
    };
    u32::from_str_radix(mode, 8).ok().or_else(|| mode.split(',').try_fold(old, clause))
}

/// `dos2unix`, which leaves a file without carriage returns as it is.
pub fn to_unix_lines(walk: &mut Walk, call: &Call) -> Status {
    if call.has("-n") {
        return super::regular::run(walk, call);
    }
    for word in &call.operands {
        let path = walk.locate(word, Links::Follow).filter(|path| walk.is_guarded(path));
        if path.and_then(|path| walk.file_text(&path)).is_none_or(|text| text.contains("\r\n")) {
            sed::in_place(walk, word, Links::Keep, "", |walk, old| {
                walk.filtered(old, |text| Some(text.replace("\r\n", "\n")))
            });
        }
    }
    Status::Likely
}

/// `stat`, whose output is known when it is one file's size.
pub fn stat(walk: &mut Walk, call: &Call) -> Status {
    let ([word], Some("%s")) = (call.operands.as_slice(), call.value("-c")) else {
        return super::regular::run(walk, call);
    };
    let word = word.clone();
    walk.print_later(move |walk| {
        let path = walk.locate(&word, Links::Keep)?;
        walk.stat(&path)
            .filter(|stat| stat.kind == Kind::File)
            .map(|stat| format!("{}\n", stat.size))
    });
    Status::Likely
}
