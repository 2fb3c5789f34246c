//! From a pattern as people write it to the normalised ones that are matched.

use globset::GlobBuilder;

use super::escape;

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
        GlobBuilder::new(written)
            .backslash_escape(true)
            .empty_alternates(true)
            .build()
            .map_err(|error| GlobError::Invalid(error.kind().to_string()))?;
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
        } else {
            patterns.push(anchored(&text, &body));
            patterns.extend(
                (anchors.absolute && text.starts_with('/')).then(|| format!("/{body}{slash}")),
            );
        }
    }
    if anchors.fold_case {
        patterns.iter_mut().for_each(|pattern| *pattern = pattern.to_lowercase());
    }
    Ok(patterns)
}

/// The pattern for `body`, which is `written` without its outer slashes. As in gitignore, it floats
/// unless a slash stands before its end.
pub(super) fn anchored(written: &str, body: &str) -> String {
    let floats = !written.trim_end_matches('/').contains('/') && body != "**";
    [if floats { "**/" } else { "" }, body, if written.ends_with('/') { "/" } else { "" }].concat()
}

/// The patterns that `{a,b}` groups stand for.
pub fn expand_braces(text: &str) -> Result<Vec<String>, GlobError> {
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

/// Whether a list entry begins with `!`, and the rest of it.
pub fn split_negation(written: &str) -> (bool, &str) {
    written.trim().strip_prefix('!').map_or((false, written.trim()), |rest| (true, rest))
}
