//! Text that may have unknown parts and bytes that are not UTF-8.
//!
//! Both are single characters of the last private-use plane, so that such text can be split,
//! joined and used as a path like any other. An unknown part is called a hole.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Data, Walk};
use crate::platform;

const FIRST_HOLE: u32 = 0x10_0000;
const FIRST_BYTE: u32 = 0x10_FF00;
/// Every character of the plane starts with this byte.
const PLANE_BYTE: u8 = 0xF4;

/// A hole that may be anything.
pub const UNKNOWN: &str = "\u{100000}";
/// A hole that is part of one name, as a date or a number is.
pub const UNKNOWN_NAME: &str = "\u{100001}";
const RESERVED_HOLES: u32 = 2;

/// What is known about one hole.
pub struct Hole {
    /// Its text in the command; empty if it comes from code, where no newline is trimmed.
    written: Arc<str>,
    is_name: bool,
    /// How to compute it, should it ever matter.
    value: Option<Data>,
}

pub fn is_hole(c: char) -> bool {
    (FIRST_HOLE..FIRST_BYTE).contains(&u32::from(c))
}

pub fn is_known(text: &str) -> bool {
    is_plain(text.as_bytes()) || !text.contains(is_hole)
}

fn is_plain(bytes: &[u8]) -> bool {
    !bytes.contains(&PLANE_BYTE)
}

/// The character that stands for a byte.
pub fn byte_char(byte: u8) -> char {
    let stand_in = char::from_u32(FIRST_BYTE + u32::from(byte)).filter(|_| !byte.is_ascii());
    stand_in.unwrap_or(char::from(byte))
}

/// Bytes as text that [`to_bytes`] turns back.
pub fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        if is_plain(chunk.valid().as_bytes()) {
            text.push_str(chunk.valid());
        } else {
            for c in chunk.valid().chars() {
                if u32::from(c) < FIRST_HOLE {
                    text.push(c);
                } else {
                    text.extend(c.to_string().bytes().map(byte_char));
                }
            }
        }
        text.extend(chunk.invalid().iter().copied().map(byte_char));
    }
    text
}

pub fn to_bytes(text: &str) -> Cow<'_, [u8]> {
    if is_plain(text.as_bytes()) {
        return Cow::Borrowed(text.as_bytes());
    }
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match u32::from(c).checked_sub(FIRST_BYTE).and_then(|byte| u8::try_from(byte).ok()) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    Cow::Owned(bytes)
}

pub fn to_path(text: &str) -> PathBuf {
    platform::path_from(&to_bytes(text))
}

/// A path as text. Its holes stay holes.
pub fn from_path(path: impl AsRef<Path>) -> String {
    let bytes = platform::slashed(path.as_ref());
    std::str::from_utf8(&bytes).map_or_else(|_| from_bytes(&bytes), Into::into)
}

/// The last part of a path as it is written.
pub fn base_name(path: &str) -> &str {
    let trimmed = path.trim_end_matches('/');
    if trimmed.is_empty() { path } else { trimmed.rsplit('/').next().unwrap_or(trimmed) }
}

/// All but the last part of a path as it is written.
pub fn dir_name(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/",
        Some((dir, _)) => dir,
        None => ".",
    }
}

/// `name` in `dir`, as programs print it.
pub fn join(dir: &str, name: &str) -> String {
    let slash = if dir.is_empty() || dir.ends_with('/') { "" } else { "/" };
    [dir, slash, name].concat()
}

/// Each item on a line of its own.
pub fn lines<T: AsRef<str>>(items: impl IntoIterator<Item = T>, end: &str) -> String {
    items.into_iter().fold(String::new(), |text, item| text + item.as_ref() + end)
}

/// Whether `word` is in a list that spaces separate.
pub fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

impl Walk<'_> {
    /// A new hole that is shown as `written`.
    pub fn hole(&mut self, written: &Arc<str>, is_name: bool, value: Option<Data>) -> String {
        let code = u32::try_from(self.holes.len()).map(|n| FIRST_HOLE + RESERVED_HOLES + n);
        let Some(hole) = code.ok().and_then(char::from_u32).filter(|c| is_hole(*c)) else {
            return UNKNOWN.into();
        };
        self.holes.push(Hole { written: written.clone(), is_name, value });
        hole.into()
    }

    /// A hole for data that is put off, and will stand there byte for byte.
    pub fn exact_hole(&mut self, data: Data) -> String {
        self.hole(&Arc::default(), false, Some(data))
    }

    fn hole_of(&self, c: char) -> Option<&Hole> {
        self.holes.get(u32::from(c).checked_sub(FIRST_HOLE + RESERVED_HOLES)? as usize)
    }

    /// Whether the text starts with something that could be any directory.
    pub fn starts_anywhere(&self, text: &str) -> bool {
        let is_name = |c| UNKNOWN_NAME.contains(c) || self.hole_of(c).is_some_and(|h| h.is_name);
        text.starts_with(|c| is_hole(c) && !is_name(c))
    }

    /// Computes the holes that were put off.
    pub fn settle(&mut self, text: String) -> String {
        if is_known(&text) {
            return text;
        }
        let mut settled = String::new();
        for c in text.chars() {
            match self.hole_of(c).and_then(|hole| Some((hole.value?, hole.written.clone()))) {
                Some((data, written)) if written.is_empty() => settled += &self.text(data),
                Some((data, written)) => settled += &self.substituted(data, &written),
                None => settled.push(c),
            }
        }
        settled
    }

    /// What `$(…)` gives for this output.
    pub fn substituted(&mut self, output: Data, written: &Arc<str>) -> String {
        let mut text = self.text_for_words(output);
        text.truncate(text.trim_end_matches('\n').len());
        for (anonymous, is_name) in [(UNKNOWN, false), (UNKNOWN_NAME, true)] {
            if !is_known(&text) && text.contains(anonymous) {
                text = text.replace(anonymous, &self.hole(written, is_name, None));
            }
        }
        text
    }

    /// `text` with `value` for each `mark`, counted as an expansion.
    pub fn filled_in(&mut self, text: &str, mark: &str, value: &str) -> String {
        let added = text.matches(mark).count().saturating_mul(value.len());
        if self.expand(added) { text.replace(mark, value) } else { UNKNOWN.into() }
    }

    /// The text for people, with each hole as it was written.
    pub fn shown(&self, text: &str) -> String {
        String::from_utf8_lossy(&to_bytes(&self.filled(text, "/"))).into_owned()
    }

    /// The path with each hole as it was written, kept within one name.
    pub fn shown_path(&self, path: &Path) -> PathBuf {
        to_path(&self.filled(&from_path(path), "_"))
    }

    fn filled<'t>(&self, text: &'t str, slash: &str) -> Cow<'t, str> {
        if is_known(text) {
            return Cow::Borrowed(text);
        }
        let mut filled = String::new();
        for c in text.chars() {
            match self.hole_of(c) {
                Some(hole) => filled += &hole.written.replace('/', slash),
                None => filled.push(if is_hole(c) { '…' } else { c }),
            }
        }
        Cow::Owned(filled)
    }
}
