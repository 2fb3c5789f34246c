//! A compiled layer in one flat block, which is used where it lies: in memory, or mapped from the
//! cache. A call reads only the few globs and rules that its keys lead to.

mod build;
mod key;

use std::ops::Range;

use key::AFFIX;
pub use key::Key;
use rkyv::{Archive, Serialize};

use crate::glob::{self, Subject};
use crate::platform;
use crate::policy::Purpose;
use crate::repo::{Repo, Stat};

/// Differs whenever an image that another build wrote could mean something else.
pub const FORMAT: u64 = include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// The owner of a glob that belongs to no rule.
pub const NO_RULE: u32 = u32::MAX;

/// A stretch of [`Image::heap`].
#[derive(Archive, Serialize, Clone, Copy)]
pub struct Span(u32, u32);

#[derive(Archive, Serialize)]
pub struct Glob {
    text: Span,
    pub rule: u32,
    pub purpose: u32,
}

#[derive(Archive, Serialize, Default)]
pub struct Image {
    /// The files that it was made from, as they were then.
    pub inputs: Vec<(Vec<u8>, Option<Stat>)>,
    /// Why the policy is invalid, if it is.
    pub problem: Option<String>,
    pub fold_case: bool,
    /// The purposes of all globs, and of those that match at any depth.
    pub purposes: u32,
    pub floating: u32,
    /// Bit `n` is set if some glob is found by a prefix or suffix of `n` bytes.
    affixes: u32,
    /// Sorted pairs of a key's hash and a place in `globs`, `rules` or `programs`.
    index: Vec<[u32; 2]>,
    /// Sorted by their text.
    globs: Vec<Glob>,
    rules: Vec<Span>,
    settings: Vec<Span>,
    programs: Vec<Span>,
    heap: Vec<u8>,
}

fn place(at: usize) -> u32 {
    u32::try_from(at).unwrap_or(NO_RULE)
}

impl ArchivedImage {
    fn bytes(&self, span: &ArchivedSpan) -> &[u8] {
        let range: Range<usize> = span.0.to_native() as usize..span.1.to_native() as usize;
        self.heap.get(range).unwrap_or_default()
    }

    /// The places that `key` leads to, in order.
    pub fn find(&self, key: Key) -> impl Iterator<Item = u32> + use<'_> {
        let hash = key.hash();
        let entries = self
            .index
            .get(self.index.partition_point(|[key, _]| *key < hash)..)
            .unwrap_or_default();
        entries.iter().take_while(move |[key, _]| *key == hash).map(|[_, at]| at.to_native())
    }

    pub fn rule_count(&self) -> u32 {
        place(self.rules.len())
    }

    pub fn rule(&self, at: u32) -> &[u8] {
        self.rules.get(at as usize).map_or(&[], |span| self.bytes(span))
    }

    pub fn settings(&self, file: usize) -> &[u8] {
        self.settings.get(file).map_or(&[], |span| self.bytes(span))
    }

    pub fn program(&self, at: u32) -> &[u8] {
        self.programs.get(at as usize).map_or(&[], |span| self.bytes(span))
    }

    pub fn pattern(&self, glob: &ArchivedGlob) -> &str {
        std::str::from_utf8(self.bytes(&glob.text)).unwrap_or_default()
    }

    /// The globs with one of these purposes that cover `subject`.
    pub fn globs_covering(&self, subject: &Subject, purposes: Purpose) -> Vec<&ArchivedGlob> {
        if !purposes.meets(self.purposes) {
            return Vec::new();
        }
        let lengths = (1..=AFFIX).filter(|length| self.affixes.to_native() & (1 << length) != 0);
        let keys = subject.absolute.as_bytes().split(|byte| *byte == b'/').flat_map(|name| {
            let affixes = lengths.clone().filter_map(|n| {
                Some([Key::Prefix(name.get(..n)?), Key::Suffix(name.get(name.len() - n..)?)])
            });
            affixes.flatten().chain([Key::Name(name)])
        });
        let globs = keys
            .chain([Key::AnyPath])
            .flat_map(|key| self.find(key))
            .filter_map(|at| self.globs.get(at as usize));
        globs
            .filter(|glob| {
                purposes.meets(glob.purpose) && subject.is_covered_by(self.pattern(glob))
            })
            .collect()
    }

    /// How far the globs with one of these purposes bear on what lies below the directory.
    pub fn reach(&self, dir: &Subject, purposes: Purpose) -> glob::Reach {
        let floating = dir.relative.is_some() && purposes.meets(self.floating);
        let mut reach = if floating { glob::Reach::Anywhere } else { glob::Reach::No };
        if !purposes.meets(self.purposes) {
            return reach;
        }
        // Floating globs stand together in the sorted list, and are not worth a visit each.
        let floats = |glob: &ArchivedGlob| self.bytes(&glob.text).starts_with(b"**");
        let (before, rest) = self
            .globs
            .split_at(self.globs.partition_point(|glob| self.bytes(&glob.text) < &b"**"[..]));
        let after = rest.get(rest.partition_point(floats)..).unwrap_or_default();
        for glob in before.iter().chain(after).filter(|glob| purposes.meets(glob.purpose)) {
            let pattern = self.pattern(glob);
            reach = reach
                .max(dir.form(pattern).map_or(glob::Reach::No, |dir| {
                    glob::reach(pattern, dir.trim_end_matches('/'))
                }));
            if reach == glob::Reach::Named {
                break;
            }
        }
        reach
    }

    /// The patterns with one of these purposes that begin with `start`.
    pub fn patterns_from<'a>(
        &'a self,
        start: &'a str,
        purposes: Purpose,
    ) -> impl Iterator<Item = &'a str> {
        let from = self.globs.partition_point(|glob| self.bytes(&glob.text) < start.as_bytes());
        let globs = self
            .globs
            .iter()
            .skip(from)
            .take_while(move |glob| self.pattern(glob).starts_with(start));
        globs.filter(move |glob| purposes.meets(glob.purpose)).map(|glob| self.pattern(glob))
    }

    /// Whether every file that it was made from is as it was.
    pub fn is_current(&self, repo: &dyn Repo) -> bool {
        self.inputs.iter().all(|input| {
            input.1.as_ref().map(Stat::from) == repo.stat(&platform::path_from(&input.0))
        })
    }
}
