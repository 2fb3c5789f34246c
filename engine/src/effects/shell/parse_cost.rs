//! Telling beforehand that a text would keep the parser busy for long, or exhaust its memory.
//!
//! For each open brace the parser scans to its partner or to the end of the word, so thousands of
//! them take quadratic time. It does not do so for plain text in a heredoc.

/// A text up to this long is never too costly.
const SHORT_BYTES: usize = 512;
/// Braces that nest no deeper than this cost nothing.
const FREE_DEPTH: usize = 8;
/// The bytes that the parser may scan again, which take about a second.
const RESCANNED_BYTES: usize = 100_000_000;
/// The parser recurses, without counting, for each `time` or `coproc` inside a pipeline.
const INNER_PREFIXES: usize = 100;
/// Each word, and each part of one, becomes a node of several hundred bytes.
const PIECES: usize = 300_000;
/// A command substitution starts a parser of its own, and counts as this many pieces.
const SUBSTITUTION_PIECES: usize = 20;

pub fn is_too_costly(source: &str) -> bool {
    if source.len() <= SHORT_BYTES {
        return false;
    }
    let (mut depth, mut rescanned, mut heredoc) = (0_usize, 0_usize, None);
    let (mut prefixes, mut pieces) = (Prefixes::default(), Pieces::default());
    for line in source.split_inclusive('\n') {
        match heredoc {
            Some((end, _)) if line.trim() == end => heredoc = None,
            Some((_, true)) => {}
            _ => {
                let mut previous = 0;
                for byte in line.bytes() {
                    match byte {
                        b'{' if heredoc.is_none() || previous == b'$' => depth += 1,
                        b'}' => depth = depth.saturating_sub(1),
                        _ => {}
                    }
                    rescanned = rescanned.saturating_add(depth.saturating_sub(FREE_DEPTH));
                    previous = byte;
                }
                if heredoc.is_none() || line.contains("$(") {
                    prefixes.count(line);
                }
                pieces.count(line, heredoc.is_some());
                heredoc = heredoc.or_else(|| opened_heredoc(line));
            }
        }
    }
    rescanned.saturating_add(pieces.copied) > RESCANNED_BYTES
        || prefixes.inner > INNER_PREFIXES
        || pieces.total > PIECES
}

#[derive(Default)]
struct Pieces {
    total: usize,
    /// The quote that is open.
    quote: Option<u8>,
    /// The substitutions in this word or heredoc. For each, the parser copies all the rest of it.
    substitutions: usize,
    copied: usize,
}

impl Pieces {
    fn count(&mut self, line: &str, in_heredoc: bool) {
        let (mut previous, mut is_escaped) = (b' ', false);
        for byte in line.bytes() {
            let is_bare = self.quote.is_none() && !in_heredoc;
            match byte {
                _ if is_escaped => {}
                _ if self.quote == Some(byte) && !in_heredoc => self.quote = None,
                _ if self.quote == Some(b'\'') && !in_heredoc => {}
                b'#' if is_bare && previous.is_ascii_whitespace() => return,
                b'\'' | b'"' if is_bare => (self.quote, self.total) = (Some(byte), self.total + 1),
                b'(' if b"$<>".contains(&previous) => {
                    self.total += SUBSTITUTION_PIECES;
                    self.substitutions += 1;
                }
                b'`' => self.total += SUBSTITUTION_PIECES / 2,
                b'$' => self.total += 1,
                _ if is_bare && previous.is_ascii_whitespace() => {
                    self.total += usize::from(!byte.is_ascii_whitespace());
                }
                _ => self.total += usize::from(is_bare && b";&|<>{".contains(&byte)),
            }
            if is_bare && byte.is_ascii_whitespace() {
                self.substitutions = 0;
            }
            self.copied = self.copied.saturating_add(self.substitutions);
            is_escaped = byte == b'\\' && !is_escaped && self.quote != Some(b'\'');
            previous = byte;
        }
    }
}

#[derive(Default)]
struct Prefixes {
    inner: usize,
    /// The next word goes on with a pipeline.
    is_inside: bool,
}

impl Prefixes {
    fn count(&mut self, line: &str) {
        let mut is_comment = false;
        for word in line.split_inclusive([' ', '\t', '|']) {
            let word = word.trim_matches([' ', '\t', '\n', '\\', '&']);
            let is_prefix = matches!(word, "time" | "coproc");
            is_comment |= word.starts_with('#');
            self.inner += usize::from(is_prefix && self.is_inside);
            self.is_inside &= is_comment || matches!(word, "" | "!" | "-p" | "--");
            self.is_inside |= is_prefix || word.ends_with('|');
        }
    }
}

/// The word that ends a heredoc which the line seems to open, and whether it is quoted.
fn opened_heredoc(line: &str) -> Option<(&str, bool)> {
    let written = line.split_once("<<")?.1.trim_start_matches(['-', ' ']);
    let bare = written.trim_start_matches(['\'', '"', '\\']);
    let end = bare.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    (!end.is_empty()).then_some((end, bare.len() != written.len()))
}
