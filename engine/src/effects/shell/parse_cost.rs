//! Telling beforehand that a text would keep the parser busy for long.
//!
//! For each open brace the parser scans to its partner or to the end of the word, so thousands of
//! them take quadratic time. It does not do so for plain text in a heredoc.

/// A text up to this long is never too costly.
const SHORT_BYTES: usize = 4096;
/// Braces that nest no deeper than this cost nothing.
const FREE_DEPTH: usize = 8;
/// The bytes that the parser may scan again, which take about a second.
const RESCANNED_BYTES: usize = 100_000_000;

pub fn is_too_costly(source: &str) -> bool {
    if source.len() <= SHORT_BYTES {
        return false;
    }
    let (mut depth, mut rescanned, mut heredoc) = (0_usize, 0_usize, None);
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
                heredoc = heredoc.or_else(|| opened_heredoc(line));
            }
        }
    }
    rescanned > RESCANNED_BYTES
}

/// The word that ends a heredoc which the line seems to open, and whether it is quoted.
fn opened_heredoc(line: &str) -> Option<(&str, bool)> {
    let written = line.split_once("<<")?.1.trim_start_matches(['-', ' ']);
    let bare = written.trim_start_matches(['\'', '"', '\\']);
    let end = bare.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    (!end.is_empty()).then_some((end, bare.len() != written.len()))
}
