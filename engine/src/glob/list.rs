//! A rule's list of patterns, and the paths that it is asked about.

use super::{Anchors, covers, escape, normalize, split_negation};

/// A path in the two forms that patterns are written against.
#[derive(Debug, Clone, Default)]
pub struct Subject {
    /// Relative to the policy's root, if it lies below it.
    pub relative: Option<String>,
    /// From the root of the file system, with a leading `/`.
    pub absolute: String,
    pub is_dir: bool,
}

impl Subject {
    pub fn relative(path: &str) -> Self {
        Self { relative: Some(path.into()), ..Self::default() }
    }

    /// The form that `pattern` is written against.
    pub fn form(&self, pattern: &str) -> Option<&str> {
        if pattern.starts_with('/') { Some(&self.absolute) } else { self.relative.as_deref() }
    }

    pub fn is_covered_by(&self, pattern: &str) -> bool {
        self.form(pattern)
            .is_some_and(|path| !path.is_empty() && covers(pattern, path, self.is_dir))
    }
}

/// A list of normalised patterns in which the last match decides, and `!` takes a path out.
#[derive(Debug, Clone, Default)]
pub struct Globs(Vec<(bool, String)>);

impl Globs {
    /// `paths` less `exclude`. Patterns that lint refuses are left out.
    pub fn new(paths: &[String], exclude: &[String], anchors: Anchors) -> Self {
        let signed =
            paths.iter().map(|path| (true, path)).chain(exclude.iter().map(|path| (false, path)));
        let normalized = signed.flat_map(|(wanted, written)| {
            let (negated, text) = split_negation(written);
            let patterns = normalize(text, anchors).unwrap_or_default();
            patterns.into_iter().map(move |pattern| (wanted != negated, pattern))
        });
        Self(normalized.collect())
    }

    pub fn contains(&self, subject: &Subject) -> bool {
        self.0
            .iter()
            .rfind(|(_, pattern)| subject.is_covered_by(pattern))
            .is_some_and(|last| last.0)
    }

    /// The patterns that bring paths in.
    pub fn included(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(wanted, _)| *wanted).map(|(_, pattern)| pattern.as_str())
    }

    /// Whether this very pattern is taken out again.
    pub fn excludes_pattern(&self, pattern: &str) -> bool {
        self.0.iter().any(|(wanted, other)| !wanted && other == pattern)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Whether `path` is at or below what a person typed from the top of the project. That is taken
/// as a glob and also literally, since a real name may hold `[` or `*`.
pub fn is_within(path: &str, typed: &str) -> bool {
    let globs =
        Globs::new(&[format!("/{typed}"), format!("/{}", escape(typed))], &[], Anchors::default());
    globs.contains(&Subject::relative(path.trim_start_matches('/')))
}
