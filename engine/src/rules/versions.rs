//! A file on both sides of a change.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use super::Judge;
use crate::Gate;
use crate::condition::file::{File, Source};
use crate::condition::value::{self, Computed, Record};
use crate::document::{Format, added_lines};
use crate::effects::{Change, Content};
use crate::policy::Bound;

/// Nothing is read until it is asked for.
pub(super) struct Versions {
    pub path: PathBuf,
    pub old: Record,
    pub new: Lazy<Record>,
    pub operation: String,
    pub destination: String,
    /// The text that the call added, where the old content is no longer at hand.
    pub added: Option<String>,
}

type Lazy<T> = LazyLock<T, Box<dyn FnOnce() -> T + Send>>;

/// Why a condition cannot read `new` before a call.
pub(super) const NOT_KNOWN_YET: &str = "its new content cannot be known beforehand";

impl Versions {
    pub fn files(&self) -> Option<(&File, &File)> {
        Record::cast(&self.old).zip(Record::cast(&*self.new))
    }

    pub fn added(&self) -> Computed {
        let Some((old, new)) = self.files().filter(|_| self.added.is_none()) else {
            return Ok(value::texts(self.added.iter().flat_map(|text| text.lines())));
        };
        let lines = old
            .text()
            .and_then(|old| Ok(added_lines(old, new.text()?)))
            .map_err(|error| error.to_string())?;
        Ok(value::texts(lines.into_iter().map(|(_, line)| line)))
    }
}

impl Judge<'_> {
    pub(super) fn versions(
        &self,
        rule: &Bound,
        change: &Change,
        format: Option<Format>,
    ) -> Versions {
        let (before, after) = (self.checkout(rule, &self.before), self.checkout(rule, &self.after));
        let old = Record::new(File::new(&before, &change.path, Source::Trusted, format));
        let destination = change
            .other_end
            .as_ref()
            .filter(|_| change.new == Content::Gone)
            .map(|end| before.relative(end));
        let (path, content, was, seen) =
            (change.path.clone(), change.new.clone(), old.clone(), self.gate != Gate::Before);
        let new = move || {
            let old = || Record::cast::<File>(&was).and_then(|file| file.bytes().ok());
            let source = match content {
                Content::Gone => Source::Given(None),
                Content::Known(bytes) => Source::Given(Some(bytes)),
                Content::Same => return was,
                _ if seen => Source::Trusted,
                Content::Appended(Some(tail)) if let Some(old) = old() => {
                    Source::Given(Some(Arc::new([old.map_or(&[][..], |old| old), &tail].concat())))
                }
                Content::Appended(_) | Content::Unknown => Source::Unknown(NOT_KNOWN_YET),
            };
            Record::new(File::new(&after, &path, source, format))
        };
        let (operation, destination) =
            (change.operation.to_string(), destination.unwrap_or_default());
        Versions {
            path: change.path.clone(),
            old,
            new: LazyLock::new(Box::new(new)),
            operation,
            destination,
            added: None,
        }
    }
}
