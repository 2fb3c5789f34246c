//! Turning bytes into text, and users' text into text that is safe to show.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

/// Decodes UTF-8, or what a byte-order mark names, and drops the mark.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// [`decode`] for a stream. Bytes that are not UTF-8 pass through for the reader to judge.
pub fn decoding(source: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source)
}

const MAX_LINE_BYTES: u64 = 1 << 20;

/// The lines of a log that are not blank, in memory that does not grow with it.
pub fn log_lines(source: impl Read) -> impl Iterator<Item = String> {
    let mut reader = BufReader::new(decoding(source));
    let next = move || {
        let mut line = Vec::new();
        reader
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .ok()
            .filter(|read| *read > 0)?;
        Some(decode(&line).split('\r').map(|line| line.trim().to_owned()).collect::<Vec<_>>())
    };
    std::iter::from_fn(next).flatten().filter(|line| !line.is_empty())
}

/// Escapes control and direction characters, so that the text cannot forge a line or an escape.
pub fn printable(text: &str) -> Cow<'_, str> {
    let hidden =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(hidden) {
        return Cow::Borrowed(text);
    }
    let escape = |c: char| if hidden(c) { c.escape_default().to_string() } else { c.to_string() };
    Cow::Owned(text.chars().map(escape).collect())
}

/// [`printable`] for text of several lines.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// The start of `text` as one printable line of at most `most` characters.
pub fn excerpt(text: &str, most: usize) -> String {
    match text.char_indices().nth(most).and_then(|(end, _)| text.get(..end)) {
        Some(start) => format!("{}…", printable(start)),
        None => printable(text).into_owned(),
    }
}

/// `word` as one shell word.
pub fn shell_quote(word: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_alphanumeric() || "_-./:@+=,".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        Cow::Borrowed(word)
    } else {
        Cow::Owned(format!("'{}'", word.replace('\'', r"'\''")))
    }
}

/// `start`, then each of `words` as one shell word.
pub fn command_line(start: &str, words: &[impl AsRef<str>]) -> String {
    words.iter().fold(start.into(), |line: String, word| line + " " + &shell_quote(word.as_ref()))
}

/// "1 rule", "2 rules".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first `most` items with commas between them, and how many more there are.
pub fn some_of(items: &[String], most: usize) -> String {
    let (shown, rest) = items.split_at(items.len().min(most));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    shown.join(", ") + &more
}

/// Reads a duration such as "90s", "30m" or "2 hours".
///
/// # Errors
/// What is wrong with it.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    // To the library a capital M is a month, which nobody who writes 30M means.
    if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
        return Err("`M` could be minutes or months".into());
    }
    humantime::parse_duration(&text.to_lowercase()).map_err(|error| error.to_string())
}

/// A duration in its largest unit or two, as in "1h 30m".
pub fn duration(duration: Duration) -> String {
    let whole = humantime::format_duration(Duration::from_secs(duration.as_secs())).to_string();
    whole.split(' ').take(2).collect::<Vec<_>>().join(" ")
}

/// The candidate that `word` is most likely a misspelling of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let likeness =
        |other: &str| strsim::normalized_damerau_levenshtein(&word, &other.to_lowercase());
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored.filter(|(score, _)| *score >= 0.5).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

/// Advice for an unknown `word`: the candidate that it is closest to, or a short list of them.
pub fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let known: Vec<_> = known.into_iter().collect();
    match closest(word, known.iter().copied()) {
        Some(near) => Some(format!("did you mean `{near}`?")),
        None => {
            (!known.is_empty()).then(|| format!("use one of: {}", excerpt(&known.join(", "), 400)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hostile_text_stays_text() {
        assert_eq!(printable("a\n\x1b[2J\u{202e}"), r"a\n\u{1b}[2J\u{202e}");
        assert_eq!(shell_quote("it's $(x)"), r"'it'\''s $(x)'");
        assert_eq!(excerpt("äöü", 2), "äö…");
    }

    #[test]
    fn byte_order_marks_are_dropped() {
        assert_eq!(decode(b"\xef\xbb\xbfa"), "a");
        assert_eq!(decode(b"\xff\xfea\0"), "a");
    }
}
