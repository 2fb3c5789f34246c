//! Wildcards against the files as the command has left them.

use crate::effects::limits;
use crate::effects::walk::text::{self, UNKNOWN, from_path};
use crate::effects::walk::{Links, Walk};
use crate::glob::wildcard::Wildcard;
use crate::repo::Kind;

/// What `*` and `**` take in.
#[derive(Clone, Copy)]
struct Reach {
    hidden: bool,
    recursive: bool,
    any_case: bool,
}

impl Walk<'_> {
    /// The names that a shell pattern matches, sorted; `None` if it has no wildcard.
    pub(super) fn shell_glob(&mut self, pattern: &str) -> Option<Vec<String>> {
        let on = |option| self.shell.has_option(option);
        let reach =
            Reach { hidden: on("dotglob"), recursive: on("globstar"), any_case: on("nocaseglob") };
        self.matching(pattern, reach)
    }

    /// The names that a program's own pattern matches, where `**` crosses directories.
    pub fn glob(&mut self, pattern: &str, hidden: bool) -> Vec<String> {
        let reach = Reach { hidden, recursive: true, any_case: false };
        self.matching(pattern, reach).unwrap_or_else(|| vec![pattern.into()])
    }

    fn matching(&mut self, pattern: &str, reach: Reach) -> Option<Vec<String>> {
        if pattern.len() > limits::PATH_BYTES || !text::is_known(pattern) {
            return None;
        }
        let segments: Vec<_> = pattern.split('/').map(|text| (text, Wildcard::new(text))).collect();
        if segments.iter().all(|(_, wildcard)| wildcard.literal().is_some()) {
            return None;
        }
        let mut found = vec![String::new()];
        for (index, (text, wildcard)) in segments.iter().enumerate() {
            let is_last = index + 1 == segments.len();
            let slash = if is_last { "" } else { "/" };
            let mut next = Vec::new();
            for dir in &found {
                match wildcard.literal() {
                    Some(name) => next.push([dir, &name, slash].concat()),
                    None if *text == "**" && reach.recursive => {
                        self.descend(dir, is_last, reach, &mut next);
                    }
                    None => {
                        let lowered = reach.any_case.then(|| Wildcard::new(&text.to_lowercase()));
                        let fits = |name: &str| match &lowered {
                            Some(lowered) => lowered.matches(&name.to_lowercase()),
                            None => wildcard.matches(name),
                        };
                        let entries = self.entries(dir, reach.hidden || text.starts_with('.'));
                        let kept = |(name, kind): &(String, Kind)| {
                            (is_last || *kind != Kind::File) && fits(name)
                        };
                        let names = entries.into_iter().filter(kept);
                        next.extend(names.map(|(name, _)| [dir, &name, slash].concat()));
                    }
                }
            }
            if !self.expand(next.iter().map(|name| name.len() + size_of::<String>()).sum()) {
                return None;
            }
            found = next;
        }
        if segments.last().is_some_and(|(_, wildcard)| wildcard.literal().is_some()) {
            found.retain(|name| {
                let kind = self.locate(name, Links::Keep).and_then(|path| self.kind(&path));
                !text::is_known(name)
                    || kind.is_some_and(|k| k == Kind::Dir || !name.ends_with('/'))
            });
        }
        found.retain(|name| !name.is_empty());
        found.sort_unstable();
        found.dedup();
        Some(found)
    }

    fn entries(&mut self, dir: &str, hidden: bool) -> Vec<(String, Kind)> {
        let path = self.locate(if dir.is_empty() { "." } else { dir }, Links::Follow);
        let entries = path.map(|path| self.list(&path)).unwrap_or_default();
        let named = entries.into_iter().map(|(name, kind)| (from_path(name), kind));
        named.filter(|(name, _)| hidden || !name.starts_with('.')).collect()
    }

    /// Adds `top` and the directories below it, and with `files_too` all else.
    fn descend(&mut self, top: &str, files_too: bool, reach: Reach, found: &mut Vec<String>) {
        let mut waiting = vec![top.to_owned()];
        found.push(top.into());
        while let Some(dir) = waiting.pop() {
            let path = self.locate(&format!("{dir}."), Links::Follow);
            if !path.is_some_and(|path| self.is_worth_listing(&path)) {
                found.push(UNKNOWN.into());
                continue;
            }
            for (name, kind) in self.entries(&dir, reach.hidden) {
                let name = [dir.as_str(), &name].concat();
                if kind == Kind::Dir {
                    waiting.push(format!("{name}/"));
                }
                match kind {
                    _ if files_too => found.push(name),
                    Kind::Dir => found.push(name + "/"),
                    _ => {}
                }
            }
        }
    }
}
