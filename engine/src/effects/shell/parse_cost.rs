//! Telling beforehand that a text would keep the parser busy for long, or exhaust its stack.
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

pub fn is_too_costly(source: &str) -> bool {
    if source.len() <= SHORT_BYTES {
        return false;
    }
    let (mut depth, mut rescanned, mut heredoc) = (0_usize, 0_usize, None);
    let mut prefixes = Prefixes::default();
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
                heredoc = heredoc.or_else(|| opened_heredoc(line));
            }
        }
    }
    rescanned > RESCANNED_BYTES || prefixes.inner > INNER_PREFIXES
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
