//! The `*** Begin Patch` format.

use super::walk::{Act, Data, Links, Status, Walk};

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

impl Walk<'_> {
    pub(super) fn apply_envelope(&mut self, patch: &str) -> Status {
        let lines: Vec<_> = patch.lines().filter(|line| line.trim() != "*** End Patch").collect();
        let mut status = Status::Failure;
        for section in lines.chunk_by(|_, next| header(next).is_none()) {
            let Some(((verb, name), body)) =
                section.split_first().and_then(|(h, b)| Some((header(h)?, b)))
            else {
                continue;
            };
            status = Status::Likely;
            let links = if verb == "Delete" { Links::Keep } else { Links::Follow };
            let Some(path) = self.target(name, links) else { continue };
            match verb {
                "Delete" => self.remove(&path),
                "Add" => {
                    let added = body.iter().filter_map(|line| line.strip_prefix('+'));
                    self.write_text(&path, super::walk::text::lines(added, "\n"));
                }
                _ => self.update(name, &path, body),
            }
        }
        if status == Status::Failure {
            self.opaque("the patch names no file in a way that is known");
        }
        status
    }

    fn update(&mut self, name: &str, path: &std::path::Path, body: &[&str]) {
        let destination = body.first().and_then(|line| line.trim().strip_prefix("*** Move to:"));
        let mut path = path.to_owned();
        if let Some(to) = destination.and_then(|to| self.target(to.trim(), Links::Follow))
            && let Some(from) = self.locate(name, Links::Keep)
        {
            self.rename(&from, &to);
            path = to;
        }
        let body = body.get(usize::from(destination.is_some())..).unwrap_or_default();
        let old = self.is_guarded(&path).then(|| self.file_text(&path)).flatten();
        match old.map(|old| updated(&old, &chunks(body))) {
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
    Some(super::walk::text::lines(result, "\n"))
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
