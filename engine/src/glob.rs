//! Path patterns with gitignore's habits.
//!
//! A pattern is normalised once, when its policy is compiled, and then matched straight from its
//! text. Compiling a matcher costs more than a whole hook call may, so `globset` is asked only
//! about names that hold `?` or a class, and only after their literal ends have matched.

use std::cell::RefCell;
use std::collections::HashMap;

use globset::{GlobBuilder, GlobMatcher};

const SPECIAL: [char; 5] = ['*', '?', '[', ']', '\\'];
const MAX_ALTERNATIVES: usize = 1024;
const MAX_LENGTH: usize = 4096;

/// Where a pattern that begins with `/` or `~/` starts.
#[derive(Debug, Clone, Copy, Default)]
pub struct Anchors<'a> {
    /// The user's home, where `~/` is allowed.
    pub home: Option<&'a str>,
    /// A leading `/` is the root of the file system as well as of the project.
    pub absolute: bool,
    /// The file system has no case, so patterns and paths are compared in lower case.
    pub fold_case: bool,
}

/// Why a pattern cannot be used.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GlobError {
    Invalid(String),
    LeavesRoot,
}

/// The patterns that `written` stands for: braces expanded, `**/` before one that floats, a
/// leading `/` only on an absolute one, and a trailing `/` on one for directories alone.
pub fn normalize(written: &str, anchors: Anchors) -> Result<Vec<String>, GlobError> {
    let written = written.trim();
    if written.len() > MAX_LENGTH {
        return Err(GlobError::Invalid(format!("it is over {MAX_LENGTH} bytes long")));
    }
    if written.contains(['[', '{', '}', '\\']) {
        builder(written).build().map_err(|error| GlobError::Invalid(error.kind().to_string()))?;
    }
    let mut patterns = Vec::new();
    for text in expand_braces(written)? {
        let slash = if text.ends_with('/') { "/" } else { "" };
        let parts: Vec<_> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if parts.contains(&"..") {
            return Err(GlobError::LeavesRoot);
        }
        let body = parts.join("/");
        if let Some(rest) = body.strip_prefix("~/").or((body == "~").then_some("**")) {
            let home = anchors.home.ok_or(GlobError::LeavesRoot)?.trim_matches('/');
            patterns.push(format!("/{}/{rest}{slash}", escape(home)).replace("//", "/"));
        } else if text.is_empty() {
            return Err(GlobError::Invalid("it is empty".into()));
        } else if body.is_empty() {
            patterns.push("**".into());
        } else if text.trim_end_matches('/').contains('/') || body == "**" {
            patterns.push(format!("{body}{slash}"));
            patterns.extend(
                (anchors.absolute && text.starts_with('/')).then(|| format!("/{body}{slash}")),
            );
        } else {
            patterns.push(format!("**/{body}{slash}"));
        }
    }
    if anchors.fold_case {
        patterns.iter_mut().for_each(|pattern| *pattern = pattern.to_lowercase());
    }
    Ok(patterns)
}

/// A pattern that matches exactly this path.
pub fn escape(path: &str) -> String {
    let escaped = |c: char| (SPECIAL.contains(&c) || matches!(c, '{' | '}')).then_some('\\');
    path.chars().flat_map(|c| escaped(c).into_iter().chain([c])).collect()
}

fn expand_braces(text: &str) -> Result<Vec<String>, GlobError> {
    let (mut open, mut done) = (vec![text.to_owned()], Vec::new());
    while let Some(text) = open.pop() {
        match first_group(&text) {
            Some((head, choices, tail)) => {
                open.extend(choices.iter().rev().map(|choice| format!("{head}{choice}{tail}")));
            }
            None => done.push(text),
        }
        if open.len() + done.len() > MAX_ALTERNATIVES {
            return Err(GlobError::Invalid(format!("it has over {MAX_ALTERNATIVES} alternatives")));
        }
    }
    Ok(done)
}

fn first_group(text: &str) -> Option<(&str, Vec<&str>, &str)> {
    let (mut depth, mut start, mut from, mut choices) = (0_usize, 0, 0, Vec::new());
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match (c, depth) {
            ('\\', _) => drop(chars.next()),
            ('[', _) => drop(chars.find(|(_, c)| *c == ']')),
            ('{', 0) => (depth, start, from) = (1, at, at + 1),
            ('{', _) => depth += 1,
            (',' | '}', 1) => {
                choices.push(text.get(from..at)?.trim());
                from = at + 1;
                if c == '}' {
                    return Some((text.get(..start)?, choices, text.get(from..)?));
                }
            }
            ('}', 2..) => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Whether a normalised pattern matches `path` or a directory above it.
pub fn covers(pattern: &str, path: &str, is_dir: bool) -> bool {
    // `x/` and `x/**` both need one more part, but a directory itself also meets `x/`.
    let (stem, below) = match (pattern.strip_suffix('/'), pattern.strip_suffix("/**")) {
        (Some(stem), _) => (stem, !is_dir),
        (_, Some(stem)) => (stem, true),
        _ => (pattern, false),
    };
    let tail = below.then_some("*").into_iter().chain(["**"]);
    parts_match(stem.split('/').chain(tail), path.split('/'))
}

/// Whether a normalised pattern matches `path` itself.
pub fn matches(pattern: &str, path: &str) -> bool {
    parts_match(pattern.trim_end_matches('/').split('/'), path.split('/'))
}

fn parts_match<'a>(
    mut pattern: impl Iterator<Item = &'a str> + Clone,
    mut path: std::str::Split<'_, char>,
) -> bool {
    let mut retry = None;
    loop {
        let part = pattern.next();
        if part == Some("**") {
            retry = Some((pattern.clone(), path.clone()));
            continue;
        }
        match (part, path.next(), &mut retry) {
            (None, None, _) => return true,
            (Some(part), Some(name), _) if name_matches(part, name) => {}
            (_, Some(_), Some((after_stars, skipped))) => {
                skipped.next();
                (pattern, path) = (after_stars.clone(), skipped.clone());
            }
            _ => return false,
        }
    }
}

/// How a pattern bears on what lies below a directory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Nothing below can match.
    No,
    /// Something below can match, as it could in any directory.
    Anywhere,
    /// The pattern names this directory, one above it or one below it.
    Named,
}

/// Whether a normalised pattern can cover anything below `dir`; the root is the empty path.
pub fn reach(pattern: &str, dir: &str) -> Reach {
    let mut names = dir.split('/').filter(|_| !dir.is_empty());
    let mut parts = pattern.trim_end_matches('/').split('/').peekable();
    while let Some(part) = parts.next() {
        if part == "**" && (parts.peek().is_some() || pattern == "**") {
            let inside = pattern != "**" && covers(pattern, &format!("{dir}/\0"), false);
            return if inside { Reach::Named } else { Reach::Anywhere };
        }
        match names.next() {
            Some(name) if !name_matches(part, name) => return Reach::No,
            Some(_) => {}
            None => break,
        }
    }
    Reach::Named
}

/// A path that a normalised pattern matches, with `_` for each wildcard, which few others name.
pub fn sample(pattern: &str) -> Subject {
    let path = pattern.replace("**", "_/_").replace(['*', '?'], "_");
    let (is_dir, path) = (path.ends_with('/'), path.trim_end_matches('/'));
    let absolute = format!("/{}", path.trim_start_matches('/'));
    Subject { relative: (!path.starts_with('/')).then(|| path.into()), absolute, is_dir }
}

/// The path that an absolute pattern names before its first wildcard.
pub fn literal_start(pattern: &str) -> std::path::PathBuf {
    let unescape = |part: &str| {
        let mut chars = part.chars();
        std::iter::from_fn(|| {
            chars
                .next()
                .map(|c| if c == '\\' { chars.next() } else { (!"*?[".contains(c)).then_some(c) })
        })
        .collect::<Option<String>>()
    };
    let text = pattern.split('/').map_while(unescape).collect::<Vec<_>>().join("/");
    text.strip_prefix('/').filter(|_| cfg!(windows)).unwrap_or(&text).into()
}

/// The text before a name pattern's first wildcard and after its last; `None` without one.
pub fn literal_ends(part: &str) -> Option<(&str, &str)> {
    let (first, last) = (part.find(SPECIAL)?, part.rfind(SPECIAL)?);
    Some((part.get(..first)?, part.get(last + 1..)?))
}

/// Whether `name` matches as in `fnmatch`, where `*` stands for any text.
pub fn name_matches(pattern: &str, name: &str) -> bool {
    let Some((prefix, suffix)) = literal_ends(pattern) else { return pattern == name };
    let Some(mut rest) = name.strip_prefix(prefix).and_then(|n| n.strip_suffix(suffix)) else {
        return false;
    };
    if pattern.contains(['?', '[', ']', '\\']) {
        return compiled_matches(pattern, name);
    }
    let middle = pattern.get(prefix.len()..pattern.len() - suffix.len()).unwrap_or_default();
    middle.split('*').all(|piece| rest.split_once(piece).map(|(_, after)| rest = after).is_some())
}

fn builder(pattern: &str) -> GlobBuilder<'_> {
    let mut builder = GlobBuilder::new(pattern);
    builder.backslash_escape(true).empty_alternates(true);
    builder
}

fn compiled_matches(pattern: &str, name: &str) -> bool {
    thread_local!(static COMPILED: RefCell<HashMap<String, Option<GlobMatcher>>> = RefCell::default());
    let compile = || builder(pattern).build().ok().map(|glob| glob.compile_matcher());
    COMPILED.with_borrow_mut(|compiled| {
        let matcher = compiled.entry(pattern.into()).or_insert_with(compile);
        matcher.as_ref().is_some_and(|matcher| matcher.is_match(name))
    })
}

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

/// Whether a list entry begins with `!`, and the rest of it.
pub fn split_negation(written: &str) -> (bool, &str) {
    written.trim().strip_prefix('!').map_or((false, written.trim()), |rest| (true, rest))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn meets(written: &str, path: &str) -> bool {
        Globs::new(&[written.into()], &[], Anchors::default()).contains(&Subject::relative(path))
    }

    #[test]
    fn patterns_have_gitignores_habits() {
        for (written, path, expected) in [
            ("TASKS.md", "docs/TASKS.md", true),
            ("/TASKS.md", "docs/TASKS.md", false),
            ("./TASKS.md", "TASKS.md", true),
            ("audit/*.log", "x/audit/a.log", false),
            ("audit/*.log", "audit/x/a.log", false),
            ("docs", "docs/a/b", true),
            ("docs/", "docs", false),
            ("docs/**", "docs", false),
            ("a/**/b", "a/b", true),
            ("{a,b/{c, d}}/*.[ch]", "b/d/x.h", true),
            ("a*a", "a", false),
            (r"app/\[id\]/x", "app/[id]/x", true),
        ] {
            assert_eq!(meets(written, path), expected, "{written} on {path}");
        }
    }

    #[test]
    fn case_is_folded_where_the_file_system_has_none() {
        let anchors = Anchors { fold_case: true, ..Anchors::default() };
        assert_eq!(normalize("Docs/Ä.MD", anchors).unwrap(), ["docs/ä.md"]);
    }

    #[test]
    fn only_a_user_may_leave_the_root() {
        assert_eq!(normalize("../x", Anchors::default()), Err(GlobError::LeavesRoot));
        assert_eq!(normalize("~/x", Anchors::default()), Err(GlobError::LeavesRoot));
        let anchors = Anchors { home: Some("C:/Users/a"), ..Anchors::default() };
        assert_eq!(normalize("~/.ssh/", anchors).unwrap(), ["/C:/Users/a/.ssh/"]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Config::default() })]

        #[test]
        fn matching_agrees_with_the_ignore_crate(
            written in r"/?((a|b|\*|a\*|\*b|\?|\*\*)/){0,3}(a|b|ab|\*|a\*b|\[ab\])(/|/\*\*)?",
            path in "((a|b|ab)/){0,3}(a|b|ab|aab)",
        ) {
            let mut reference = ignore::gitignore::GitignoreBuilder::new("");
            reference.add_line(None, &written).unwrap();
            let reference = reference.build().unwrap();
            let mut dirs = path.match_indices('/').map(|(end, _)| &path[..end]);
            let expected = reference.matched(&path, false).is_ignore() || dirs.any(|dir| reference.matched(dir, true).is_ignore());
            prop_assert_eq!(meets(&written, &path), expected);
            for (end, _) in path.match_indices('/').filter(|_| expected) {
                let patterns = normalize(&written, Anchors::default()).unwrap();
                prop_assert!(reach(&patterns[0], &path[..end]) > Reach::No);
            }
        }
    }
}
