//! The `*** Begin Patch` format.

use std::path::PathBuf;

use super::walk::{Act, Data, Links, Status, Walk, text};

/// The line comparisons that finding one chunk may take.
const COMPARISONS: usize = 20_000_000;

/// One `@@` part of an update.
#[derive(Default)]
struct Chunk<'a> {
    /// A line that stands somewhere above it.
    heading: Option<&'a str>,
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    at_end: bool,
}

fn header(line: &str) -> Option<(&str, &str)> {
    let (verb, name) = line.trim().strip_prefix("*** ")?.split_once(" File:")?;
    matches!(verb, "Add" | "Delete" | "Update").then_some((verb, name.trim()))
}

/// One file's part of a patch.
struct Section<'a> {
    verb: &'a str,
    name: &'a str,
    destination: Option<&'a str>,
    body: Vec<&'a str>,
}

impl Section<'_> {
    fn added(&self) -> String {
        text::lines(self.body.iter().filter_map(|line| line.strip_prefix('+')), "\n")
    }
}

fn sections(patch: &str) -> Vec<Section<'_>> {
    let mut sections: Vec<Section> = Vec::new();
    for line in patch.lines().filter(|line| line.trim() != "*** End Patch") {
        if let Some((verb, name)) = header(line) {
            sections.push(Section { verb, name, destination: None, body: Vec::new() });
        } else if let Some(section) = sections.last_mut() {
            match line.trim().strip_prefix("*** Move to:").filter(|_| section.body.is_empty()) {
                Some(destination) => section.destination = Some(destination.trim()),
                None => section.body.push(line),
            }
        }
    }
    sections
}

/// The files that a patch has written, each with the lines that it added. A patch that has been
/// applied cannot be applied again, so it is only read.
pub fn patched_files(patch: &str) -> Vec<(PathBuf, String)> {
    let file =
        |section: &Section| (section.destination.unwrap_or(section.name).into(), section.added());
    sections(patch).iter().map(file).collect()
}

impl Walk<'_> {
    pub(super) fn apply_envelope(&mut self, patch: &str) -> Status {
        let sections = sections(patch);
        for section in &sections {
            let links = if section.verb == "Delete" { Links::Keep } else { Links::Follow };
            let Some(path) = self.target(section.name, links) else { continue };
            match section.verb {
                "Delete" => self.remove(&path),
                "Add" => self.write_text(&path, section.added()),
                _ => self.update(section, path),
            }
        }
        if sections.is_empty() {
            self.opaque("the patch names no file in a way that is known");
            return Status::Failure;
        }
        Status::Likely
    }

    fn update(&mut self, section: &Section, mut path: PathBuf) {
        if let Some(to) = section.destination.and_then(|to| self.target(to, Links::Follow))
            && let Some(from) = self.locate(section.name, Links::Keep)
        {
            self.rename(&from, &to);
            path = to;
        }

        let old = self.is_guarded(&path).then(|| self.file_text(&path)).flatten();
        match old.map(|old| updated(&old, &chunks(&section.body))) {
            Some(Some(new)) => self.write_text(&path, new),
            Some(None) => self.note(&path, Act::Touch),
            None => self.edit(&path, Data::UNKNOWN),
        }
    }
}

fn chunks<'a>(body: &[&'a str]) -> Vec<Chunk<'a>> {
    let (mut chunks, mut chunk) = (Vec::new(), Chunk::default());
    for &line in body {
        match line.split_at_checked(1).unwrap_or((" ", line)) {
            ("@", rest) if rest.starts_with('@') => {
                let heading = line.strip_prefix("@@ ").filter(|heading| !heading.is_empty());
                chunks.push(std::mem::replace(&mut chunk, Chunk { heading, ..Chunk::default() }));
            }
            ("+", rest) => chunk.new.push(rest),
            ("-", rest) => chunk.old.push(rest),
            (" ", rest) => {
                chunk.old.push(rest);
                chunk.new.push(rest);
            }
            _ => chunk.at_end |= line.trim() == "*** End of File",
        }
    }
    chunks.push(chunk);
    chunks
}

/// The text after the chunks, or `None` if one of them does not apply.
fn updated(old: &str, chunks: &[Chunk]) -> Option<String> {
    let lines: Vec<_> = old.split_terminator('\n').collect();
    let (mut result, mut appended) = (Vec::<&str>::new(), Vec::<&str>::new());
    let (mut copied, mut position) = (0, 0);
    for chunk in chunks {
        if let Some(heading) = chunk.heading {
            position = find_lines(&lines, &[heading], position)? + 1;
        }
        if chunk.old.is_empty() {
            appended.extend(&chunk.new);
            continue;
        }
        let find = |wanted: &[&str]| {
            let last = lines.len().saturating_sub(wanted.len()).max(position);
            find_lines(&lines, wanted, if chunk.at_end { last } else { position })
        };
        let (mut wanted, mut new) = (chunk.old.as_slice(), chunk.new.as_slice());
        // A last empty line may only stand for the file's final newline.
        let start = find(wanted).or_else(|| {
            wanted = wanted.strip_suffix(&[""])?;
            new = new.strip_suffix(&[""]).unwrap_or(new);
            find(wanted)
        })?;
        result.extend(lines.get(copied..start)?.iter().chain(new));
        copied = start + wanted.len();
        position = copied;
    }
    result.extend(lines.get(copied..)?.iter().chain(&appended));
    Some(text::lines(result, "\n"))
}

/// Where `wanted` stands in `lines`: exactly if it can, then ignoring more and more.
pub(super) fn find_lines(lines: &[&str], wanted: &[&str], from: usize) -> Option<usize> {
    fn plain(line: &str) -> impl Iterator<Item = char> {
        line.trim().chars().map(|c| match c {
            '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
            '\u{2018}'..='\u{201b}' => '\'',
            '\u{201c}'..='\u{201f}' => '"',
            _ if c.is_whitespace() => ' ',
            _ => c,
        })
    }
    let comparisons: [fn(&str, &str) -> bool; 4] = [
        |a, b| a == b,
        |a, b| a.trim_end() == b.trim_end(),
        |a, b| a.trim() == b.trim(),
        |a, b| plain(a).eq(plain(b)),
    ];
    let (lines, mut left) = (lines.get(from..).filter(|_| !wanted.is_empty())?, COMPARISONS);
    comparisons.iter().find_map(|same| {
        let fits = |window: &[&str]| {
            window.iter().zip(wanted).all(|(a, b)| {
                left = left.saturating_sub(1);
                left > 0 && same(a, b)
            })
        };
        lines.windows(wanted.len()).position(fits).map(|index| from + index)
    })
}
