//! Programs that create, empty or remove the files that they are given.

use std::path::{Path, PathBuf};

use super::Call;
use crate::effects::walk::text::{self, UNKNOWN_NAME, from_path, to_path};
use crate::effects::walk::{Data, Links, Node, Status, Walk};
use crate::repo::Kind;

fn each_target(
    walk: &mut Walk,
    words: &[String],
    links: Links,
    work: impl Fn(&mut Walk, PathBuf),
) -> Status {
    for word in words {
        if let Some(path) = walk.target(word, links) {
            work(walk, path);
        }
    }
    Status::Likely
}

pub fn remove(walk: &mut Walk, call: &Call) -> Status {
    if call.has("-v") {
        walk.print(Data::UNKNOWN);
    }
    let is_refused = |word: &&String| matches!(text::base_name(word), "." | "..");
    let words: Vec<_> = call.operands.iter().filter(|word| !is_refused(word)).cloned().collect();
    each_target(walk, &words, Links::Keep, |walk, path| match walk.kind(&path) {
        Some(Kind::Dir) if call.has("-r") => walk.remove(&path),
        Some(Kind::Dir) if call.name == "rmdir" || call.has("-d") => {
            let dirs = path.ancestors().take(if call.has("-p") { usize::MAX } else { 1 });
            for dir in dirs {
                if !walk.list(dir).is_empty() {
                    break;
                }
                walk.remove(dir);
            }
        }
        Some(Kind::Dir) => {}
        Some(_) if call.name == "rmdir" => {}
        _ if call.has("-f") => walk.remove_if_present(&path),
        _ => walk.remove(&path),
    })
}

pub fn make_dir(walk: &mut Walk, call: &Call) -> Status {
    each_target(walk, &call.operands, Links::Follow, |walk, path| walk.make_dirs(&path))
}

pub fn touch(walk: &mut Walk, call: &Call) -> Status {
    let links = if call.has("-h") { Links::Keep } else { Links::Follow };
    each_target(walk, &call.operands, links, |walk, path| {
        if !call.has("-c") || walk.kind(&path).is_some() {
            walk.touch(&path);
        }
    })
}

pub fn truncate(walk: &mut Walk, call: &Call) -> Status {
    let size = call.value("-s").unwrap_or_default();
    each_target(walk, &call.operands, Links::Follow, |walk, path| {
        let now = walk.stat(&path).map(|stat| stat.size);
        match size.parse::<u64>().ok() {
            _ if call.has("-c") && walk.kind(&path).is_none() => {}
            _ if size.starts_with(['+', '>', '%']) => walk.append(&path, Data::UNKNOWN),
            Some(0) => walk.write(&path, Data::EMPTY),
            Some(size) if now.is_some_and(|now| now <= size) => walk.append(&path, Data::UNKNOWN),
            _ => walk.write(&path, Data::UNKNOWN),
        }
    })
}

pub fn shred(walk: &mut Walk, call: &Call) -> Status {
    each_target(walk, &call.operands, Links::Follow, |walk, path| walk.edit(&path, Data::UNKNOWN));
    let removed = if call.has_any("-u --remove") { call.operands.as_slice() } else { &[] };
    each_target(walk, removed, Links::Keep, |walk, path| walk.remove(&path))
}

pub fn make_temporary(walk: &mut Walk, call: &Call) -> Status {
    let template = call.operand(0).unwrap_or("tmp.XXXXXXXXXX");
    // The name is unique, and nothing else about it can matter.
    let unique = format!("XXX{}", walk.files.now());
    let name = match template.rsplit_once("XXX") {
        Some((start, end)) => [start, &unique, end].concat(),
        None => format!("{template}.{unique}"),
    };
    let is_in_temporary = call.operands.is_empty() || call.has_any("-t --tmpdir");
    let usual = is_in_temporary.then(|| walk.variable("TMPDIR").unwrap_or("/tmp".into()));
    let dir = call.value("-p").or(call.value("--tmpdir")).or(usual.as_deref()).unwrap_or_default();
    let word = text::join(dir, &name) + call.value("--suffix").unwrap_or_default();
    if let Some(path) = walk.target(&word, Links::Follow).filter(|_| !call.has("-u")) {
        walk.put(&path, if call.has("-d") { Node::Dir(None) } else { Node::File(Data::EMPTY) });
    }
    walk.print_text(word + "\n");
    Status::Success
}

pub fn tee(walk: &mut Walk, call: &Call) -> Status {
    let input = walk.input();
    for word in &call.operands {
        walk.write_word(word, input, call.has("-a"));
    }
    if call.name == "tee" || call.operands.is_empty() {
        walk.print(input);
    }
    Status::Likely
}

pub fn dd(walk: &mut Walk, call: &Call) -> Status {
    let setting = |name: &str| {
        call.operands.iter().rev().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    };
    let lists = |name, item| setting(name).is_some_and(|list| list.split(',').any(|i| i == item));
    let input = walk.read_word(setting("if").unwrap_or("-"));
    let converts = setting("conv").is_some_and(|list| !matches!(list, "notrunc" | "fsync"));
    let is_whole = setting("count").or(setting("skip")).is_none() && !converts;
    let data = if is_whole { input } else { Data::UNKNOWN };
    let output = setting("of").unwrap_or("-");
    let number = |name, usual| setting(name).map_or(Some(usual), |n: &str| n.parse::<u64>().ok());
    let offset =
        number("seek", 0).zip(number("bs", 512)).map(|(seek, size)| seek.saturating_mul(size));
    let path = setting("of").and_then(|word| walk.locate(word, Links::Follow));
    let size = path.and_then(|path| walk.stat(&path)).map(|stat| stat.size);
    match (lists("conv", "notrunc"), offset) {
        (true, _) if lists("oflag", "append") => walk.write_word(output, data, true),
        (_, Some(offset)) if size.is_some_and(|size| size == offset) => {
            walk.write_word(output, data, true);
        }
        (false, Some(0)) => walk.write_word(output, data, false),
        _ => walk.write_word(output, Data::UNKNOWN, offset > size && size.is_some()),
    }
    Status::Likely
}

pub fn split(walk: &mut Walk, call: &Call) -> Status {
    walk.read_word(call.operand(0).unwrap_or("-"));
    let prefix = match call.name.as_str() {
        "split" => call.operand(1).unwrap_or("x"),
        _ => call.value("-f").unwrap_or("xx"),
    };
    let suffix = call.value("--additional-suffix").unwrap_or_default();
    walk.write_word(&[prefix, UNKNOWN_NAME, suffix].concat(), Data::UNKNOWN, false);
    walk.print(Data::UNKNOWN);
    Status::Likely
}

/// Keeps what is at `path` under its name with `suffix`, as `sed -i.bak` and `cp -b` do.
pub fn back_up(walk: &mut Walk, path: &Path, suffix: &str) {
    if suffix.is_empty() || walk.kind(path).is_none() {
        return;
    }
    let name = from_path(path);
    let backup = if suffix.contains('*') {
        text::join(text::dir_name(&name), &walk.filled_in(suffix, "*", text::base_name(&name)))
    } else {
        name + suffix
    };
    let content = walk.content(path);
    walk.put(&to_path(&backup), Node::File(content));
}
