//! Git's pathspecs.

use std::path::{Path, PathBuf};

use super::walk::text::{from_path, to_path};
use crate::glob;
use crate::repo::normalize;

/// The files that a git command is limited to. With no words, that is all of them.
#[derive(Debug, Clone, Default)]
pub struct Pathspec(Vec<Item>);

#[derive(Debug, Clone)]
struct Item {
    /// An absolute path or pattern.
    pattern: String,
    excludes: bool,
    /// `*` stops at a slash.
    is_glob: bool,
    any_case: bool,
}

impl Pathspec {
    /// The words of a command that runs in `dir`, in the checkout at `top`.
    pub fn new(words: &[String], dir: &Path, top: &Path) -> Self {
        let item = |word: &String| {
            let long = word.strip_prefix(":(").and_then(|rest| rest.split_once(')'));
            let short = word.strip_prefix(':').map(|rest| {
                rest.split_at(rest.len() - rest.trim_start_matches(['/', '!', '^', ':']).len())
            });
            let (magic, path) = long.or(short).unwrap_or(("", word));
            let base = if magic.contains('/') || magic.contains("top") { top } else { dir };
            Item {
                pattern: from_path(normalize(&base.join(to_path(path)))),
                excludes: magic.contains(['!', '^']) || magic.contains("exclude"),
                is_glob: magic.contains("glob"),
                any_case: magic.contains("icase"),
            }
        };
        Self(words.iter().map(item).collect())
    }

    pub fn matches(&self, path: &Path) -> bool {
        let text = from_path(path);
        let fits = |item: &Item| {
            if item.any_case {
                item.fits(&item.pattern.to_lowercase(), &text.to_lowercase())
            } else {
                item.fits(&item.pattern, &text)
            }
        };
        let mut included = self.0.iter().filter(|item| !item.excludes).peekable();
        (included.peek().is_none() || included.any(fits))
            && !self.0.iter().any(|item| item.excludes && fits(item))
    }

    /// The files and directories outside which nothing matches; none if that is everything.
    pub fn roots(&self) -> Vec<PathBuf> {
        let root = |item: &Item| {
            let plain = |part: &&str| !part.contains(['*', '?', '[']);
            let parts: Vec<_> = item.pattern.split('/').take_while(plain).collect();
            (!item.any_case).then(|| to_path(&parts.join("/")))
        };
        let included = self.0.iter().filter(|item| !item.excludes);
        included.map(root).collect::<Option<_>>().unwrap_or_default()
    }
}

impl Item {
    fn fits(&self, pattern: &str, path: &str) -> bool {
        let is_inside =
            path.strip_prefix(pattern).is_some_and(|r| r.is_empty() || r.starts_with('/'));
        if self.is_glob {
            is_inside || glob::matches(pattern, path)
        } else {
            is_inside || glob::name_matches(pattern, path)
        }
    }
}
