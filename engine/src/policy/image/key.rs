//! The keys that lead a path, a command or a moment to its few rules.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::glob::{self};
use crate::policy::file::Occasion;

/// What an entry of the index is found by.
#[derive(Debug, Clone, Copy)]
pub enum Key<'a> {
    Name(&'a [u8]),
    Prefix(&'a [u8]),
    Suffix(&'a [u8]),
    AnyPath,
    Command(&'a str),
    AnyCommand,
    /// A rule's writer, by its name if it has one.
    Writer(Option<&'a str>),
    Triage,
    Marker,
    Occasion(Occasion),
    Program(&'a str),
}

impl Key<'_> {
    pub(super) fn hash(self) -> u32 {
        let (seed, bytes): (u64, &[u8]) = match self {
            Self::Name(name) => (0, name),
            Self::Prefix(prefix) => (1, prefix),
            Self::Suffix(suffix) => (2, suffix),
            Self::AnyPath => (3, &[]),
            Self::Command(name) => (4, name.as_bytes()),
            Self::AnyCommand => (5, &[]),
            Self::Triage => (6, &[]),
            Self::Marker => (7, &[]),
            Self::Program(name) => (8, name.as_bytes()),
            Self::Writer(name) => (9, name.unwrap_or_default().as_bytes()),
            Self::Occasion(occasion) => (10 + occasion as u64, &[]),
        };
        // The low bits tell the table that the entry points into, so a collision only costs time.
        let table = match self {
            Self::Name(_) | Self::Prefix(_) | Self::Suffix(_) | Self::AnyPath => 0,
            Self::Program(_) => 1,
            _ => 2,
        };
        ((xxh3_64_with_seed(bytes, seed) >> 32) as u32) & !3 | table
    }
}

/// The longest prefix or suffix that a glob is found by.
pub(super) const AFFIX: usize = 12;

/// For each part of a pattern, a key that every path it covers must have.
pub(super) fn glob_keys(pattern: &str) -> impl Iterator<Item = Key<'_>> {
    pattern.rsplit('/').filter(|part| !part.is_empty()).filter_map(|part| match glob::literal_ends(
        part,
    ) {
        None => Some(Key::Name(part.as_bytes())),
        Some(("", "")) => None,
        Some((prefix, suffix)) if prefix.len() > suffix.len() => {
            prefix.as_bytes().chunks(AFFIX).next().map(Key::Prefix)
        }
        Some((_, suffix)) => suffix.as_bytes().rchunks(AFFIX).next().map(Key::Suffix),
    })
}
