//! What each kind of tool call does.

use std::path::Path;

use super::walk::text::{from_bytes, from_path};
use super::walk::{Act, Data, Links, Walk};
use crate::repo::MAX_FILE_BYTES;
use crate::{Action, Replacement};

impl Walk<'_> {
    pub(super) fn perform(&mut self, action: &Action) {
        match action {
            Action::Shell { command, background } => {
                self.found.background = *background;
                self.subshell(|walk| walk.evaluate_script(command));
            }
            Action::Write { path, content } => self.on_file(path, Links::Follow, |walk, path| {
                let data = walk.data(from_bytes(content.as_bytes()));
                walk.write(path, data);
            }),
            Action::Edit { path, replacements } => {
                self.on_file(path, Links::Follow, |walk, path| walk.replace_in(path, replacements));
            }
            Action::Rewrite { path } => {
                self.on_file(path, Links::Follow, |walk, path| walk.write(path, Data::UNKNOWN));
            }
            Action::Patch { text } => _ = self.apply_envelope(text),
            Action::Delete { path } => self.on_file(path, Links::Keep, Self::remove),
            Action::Read { paths } => {
                for path in paths {
                    self.on_file(path, Links::Follow, |walk, path| _ = walk.read(path));
                }
            }
            Action::Search { path, pattern, glob } => {
                self.search_tool(&from_path(path), pattern, glob.as_deref());
            }
            Action::Inert => {}
            Action::Unknown { background } => {
                self.found.background = *background;
                self.opaque("the tool is not known");
            }
        }
    }

    fn on_file(&mut self, path: &Path, links: Links, work: impl FnOnce(&mut Self, &Path)) {
        let home = path.strip_prefix("~").ok().and_then(|rest| Some(self.repo.home()?.join(rest)));
        let absolute =
            self.shell.dir.clone().unwrap_or_default().join(home.as_deref().unwrap_or(path));
        if let Some(path) = self.locate(&from_path(absolute), links) {
            work(self, &path);
        }
    }

    fn replace_in(&mut self, path: &Path, replacements: &[Replacement]) {
        let exists = self.kind(path).is_some();
        if exists && !self.is_guarded(path) {
            return self.write(path, Data::UNKNOWN);
        }
        let old = if exists { self.repo.read(path).ok() } else { Some(Default::default()) };
        let Some(old) = old else { return self.write(path, Data::UNKNOWN) };
        let mut text = Some(from_bytes(&old));
        for replacement in replacements {
            text = text.and_then(|text| replace(&text, replacement));
            self.expand(text.as_ref().map_or(0, String::len) / 16);
        }
        match text {
            Some(text) => self.write_text(path, text),
            None => self.note(path, Act::Touch),
        }
    }
}

/// The text after one replacement, or `None` if the host would refuse it.
fn replace(text: &str, replacement: &Replacement) -> Option<String> {
    let (mut old, mut new) = (replacement.old.clone(), from_bytes(replacement.new.as_bytes()));
    if old.is_empty() {
        return text.trim().is_empty().then_some(new);
    }
    // Hosts show a CRLF file with plain newlines, and put its own back.
    if text.contains("\r\n") && !old.contains('\r') && !(old.contains('\n') && text.contains(&old))
    {
        old = old.replace('\n', "\r\n");
        new = new.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    let count = text.matches(&old).count();
    if count.saturating_mul(new.len()) > MAX_FILE_BYTES as usize {
        return Some(super::walk::text::UNKNOWN.into());
    }
    match count {
        0 => loosely(text, &old, &new),
        1 => Some(text.replacen(&old, &new, 1)),
        _ => replacement.all.then(|| text.replace(&old, &new)),
    }
}

/// Hosts also accept text that differs in the kind of its quotes or in the space around lines.
fn loosely(text: &str, old: &str, new: &str) -> Option<String> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let wanted: Vec<_> = old.lines().collect();
    let start = super::envelope::find_lines(&lines, &wanted, 0)?;
    let end = if old.ends_with('\n') || new.ends_with('\n') { "" } else { "\n" };
    let (before, after) =
        (lines.get(..start)?.concat(), lines.get(start + wanted.len()..)?.concat());
    Some([&before, new, end, &after].concat())
}
