//! Wildcards: in one name, and in paths with gitignore's habits.
//!
//! Patterns are matched straight from their text, since compiling a matcher costs more than a
//! whole hook call may. `globset` only says what is wrong with one.

mod ignore_file;
mod list;
pub mod wildcard;
mod written;

use std::path::PathBuf;

pub use ignore_file::IgnoreFile;
pub use list::{Globs, Subject, is_within};
use wildcard::Wildcard;
pub use written::{Anchors, GlobError, expand_braces, normalize, split_negation};

use crate::platform;

const SPECIAL: [char; 5] = ['*', '?', '[', ']', '\\'];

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

/// Whether a pattern matches `path` itself, part by part; `**` stands for any number of parts.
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
pub fn literal_start(pattern: &str) -> PathBuf {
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
    platform::rooted(&text)
}

/// The text before a name pattern's first wildcard and after its last; `None` without one.
pub fn literal_ends(part: &str) -> Option<(&str, &str)> {
    let (first, last) = (part.find(SPECIAL)?, part.rfind(SPECIAL)?);
    Some((part.get(..first)?, part.get(last + 1..)?))
}

/// Whether `name` matches as in `fnmatch`, where `*` stands for any text, slashes too.
pub fn name_matches(pattern: &str, name: &str) -> bool {
    let Some((prefix, suffix)) = literal_ends(pattern) else { return pattern == name };
    if !name.starts_with(prefix) || !name.ends_with(suffix) {
        return false;
    }
    if pattern.contains(['?', '[', '\\']) {
        Wildcard::without_groups(pattern).matches(name)
    } else {
        stars_match(pattern, name)
    }
}

/// Whether `text` is `pattern`, in which only `*` is special.
pub fn stars_match(pattern: &str, text: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(prefix).and_then(|text| text.strip_suffix(suffix));
    between.is_some_and(|text| {
        middle.split('*').try_fold(text, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
    })
}

/// A pattern that matches exactly this text.
pub fn escape(text: &str) -> String {
    let backslash = |c: char| (SPECIAL.contains(&c) || "{}()|".contains(c)).then_some('\\');
    text.chars().flat_map(|c| backslash(c).into_iter().chain([c])).collect()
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
            ("?(1).txt", "a(1).txt", true),
            ("[[:digit:]]-?.sql", "0-ä.sql", true),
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
