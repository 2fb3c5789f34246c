//! ed, ex and vim, driven by commands.

use super::Call;
use crate::effects::walk::text::{UNKNOWN, is_hole, is_known, lines};
use crate::effects::walk::{Data, Links, Status, Walk};

/// What has been done to the buffer, from least to most.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Buffer {
    Unchanged,
    Extended,
    Rewritten,
}

pub fn run(walk: &mut Walk, call: &Call) -> Status {
    let is_ed = matches!(&*call.name, "ed" | "red");
    let (given, files): (Vec<_>, Vec<_>) =
        call.operands.iter().filter(|w| *w != "-").cloned().partition(|w| w.starts_with('+'));
    let given = given.iter().map(|word| word.trim_start_matches('+')).chain(call.values("-c"));
    let mut script = lines(given, "\n");
    if is_ed || walk.stream(0).is_some() {
        let input = walk.input();
        script += &walk.text(input);
    }
    if !is_ed || !is_known(&script) {
        walk.opaque("an editor may write any file");
    }
    let is_viewer = call.name == "view" || call.has("-R");
    let is_unknown =
        script.trim().chars().all(is_hole) || call.has("-S") || script.contains('\x1b');
    if is_unknown && !is_viewer {
        files.iter().for_each(|file| save(walk, file, file, Buffer::Rewritten));
    }
    let mut editor =
        Editor { files, buffer: Buffer::Unchanged, is_at_end: is_ed || call.name == "ex", is_ed };
    let mut lines = script.lines();
    while let Some(line) = lines.next() {
        for command in line.split(|c| c == '|' && !is_ed) {
            if editor.command(walk, command.trim_start_matches([':', ' '])) {
                lines.find(|line| *line == ".");
            }
        }
    }
    if editor.buffer == Buffer::Unchanged {
        editor.files.iter().for_each(|file| _ = walk.read_word(file));
    }
    walk.print_unknown();
    Status::Unknown
}

struct Editor {
    files: Vec<String>,
    buffer: Buffer,
    /// The current line is the last.
    is_at_end: bool,
    is_ed: bool,
}

impl Editor {
    /// Follows one command, and says whether lines of text come after it.
    fn command(&mut self, walk: &mut Walk, command: &str) -> bool {
        let (address, rest) = split_address(command);
        let (name, argument) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(rest.len()));
        let is_at_end = address == "$" || address.is_empty() && self.is_at_end;
        let added = if is_at_end { Buffer::Extended } else { Buffer::Rewritten };
        let done = match name {
            "" if argument.starts_with('!') && address.is_empty() => {
                walk.run_line(argument.trim_start_matches('!'));
                Buffer::Unchanged
            }
            "" if argument.starts_with(['!', '>', '<']) => Buffer::Rewritten,
            "" | "p" | "n" | "l" | "q" | "Q" | "qa" | "quit" | "H" | "P" | "print" | "set"
            | "nu" => Buffer::Unchanged,
            "g" | "v" if argument.ends_with("/p") || argument.ends_with("/n") => Buffer::Unchanged,
            "w" | "W" | "wq" | "wqa" | "wa" | "x" | "xa" | "write" | "update" | "saveas" => {
                self.write(walk, name, address, argument.trim_start_matches('!').trim());
                return false;
            }
            "a" | "append" | "put" | "pu" => added,
            "r" | "read" if self.is_ed && address.is_empty() => Buffer::Extended,
            "r" | "read" => added,
            "normal" | "norm" => match argument.trim_start_matches(['!', ' ']) {
                keys if keys.starts_with("Go") => Buffer::Extended,
                keys if keys.starts_with('o') => added,
                _ => Buffer::Rewritten,
            },
            "call" if argument.trim().starts_with("append(") && argument.contains('$') => {
                Buffer::Extended
            }
            "call" if argument.trim().starts_with("writefile(") => {
                let after_lines = argument.rsplit_once(']').map_or("", |split| split.1);
                let mut strings = after_lines.split(['"', '\'']).skip(1).step_by(2);
                let file = strings.next().unwrap_or(UNKNOWN);
                walk.write_word(file, Data::UNKNOWN, strings.any(|flags| flags.contains('a')));
                Buffer::Unchanged
            }
            "e" | "E" | "f" | "edit" => {
                let other = Some(argument.trim_start_matches('!').trim()).filter(|f| !f.is_empty());
                if let Some(other) = other {
                    walk.read_word(other);
                    self.files = vec![other.into()];
                }
                self.buffer = if name == "f" { Buffer::Rewritten } else { Buffer::Unchanged };
                self.is_at_end = self.is_ed;
                return false;
            }
            _ => Buffer::Rewritten,
        };
        if done > self.buffer {
            self.buffer = done;
        }
        self.is_at_end = is_at_end;
        matches!(name, "a" | "i" | "c" | "append" | "insert" | "change")
    }

    fn write(&self, walk: &mut Walk, name: &str, address: &str, argument: &str) {
        let buffer =
            if matches!(address, "" | "%" | "," | "1,$") { self.buffer } else { Buffer::Rewritten };
        for file in self
            .files
            .iter()
            .map(std::string::String::as_str)
            .chain(self.files.is_empty().then_some(""))
        {
            match argument.strip_prefix(">>").or((name == "W").then_some(argument)).map(str::trim) {
                Some(other) => walk.write_word(
                    if other.is_empty() { file } else { other },
                    Data::UNKNOWN,
                    true,
                ),
                None => save(walk, file, if argument.is_empty() { file } else { argument }, buffer),
            }
        }
    }
}

fn save(walk: &mut Walk, opened: &str, word: &str, buffer: Buffer) {
    let source = walk.locate(opened, Links::Follow).filter(|_| buffer != Buffer::Rewritten);
    let kept = source.map_or(Data::UNKNOWN, |path| walk.content(&path));
    let content = if buffer == Buffer::Extended { walk.joined(kept, Data::UNKNOWN) } else { kept };
    walk.write_word(word, content, false);
}

/// The line address at the start of a command, and the rest.
fn split_address(command: &str) -> (&str, &str) {
    let mut in_pattern = false;
    let ends = |c: char| {
        in_pattern ^= c == '/';
        !in_pattern && !c.is_ascii_digit() && !"/$.,;%+- ".contains(c)
    };
    let (address, rest) = command.split_at(command.find(ends).unwrap_or(command.len()));
    (address.trim(), rest)
}
