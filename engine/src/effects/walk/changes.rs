//! The changes that the recorded steps come to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::record::{Act, Step};
use super::text::{self, to_bytes};
use super::{Data, Node, Walk};
use crate::effects::{Access, Change, Content, Operation};
use crate::repo::Kind;

impl Walk<'_> {
    /// The net changes, in order. Steps on one file count as one, unless only some may happen.
    pub(super) fn changes(&mut self) -> Vec<Change> {
        let steps = std::mem::take(&mut self.record.steps);
        let mut writes: BTreeMap<&Path, Vec<(usize, &Step)>> = BTreeMap::new();
        let (mut changes, mut seen) = (Vec::new(), BTreeSet::new());
        for (order, step) in steps.iter().enumerate() {
            let (operation, new) = match step.act {
                Act::Read | Act::Doubt(Access::Read, _) => (Operation::Read, Content::Same),
                Act::Doubt(..) if self.disk_stat(&step.path).is_none() => {
                    (Operation::Create, Content::Unknown)
                }
                Act::Doubt(..) => (Operation::Change, Content::Unknown),
                _ => {
                    writes.entry(&step.path).or_default().push((order, step));
                    continue;
                }
            };
            if seen.insert((&step.path, step.actor.process, operation == Operation::Read)) {
                changes.push((order, step.change(operation, new, false)));
            }
        }
        // A link that is itself replaced or removed no longer stands for its target.
        self.record.aliases.retain(|(_, name)| !writes.contains_key(name.as_path()));
        for (path, steps) in writes {
            let mut runs = steps.chunk_by(|a, b| a.1.branch == b.1.branch).peekable();
            while let Some(run) = runs.next() {
                let node = match runs.peek().and_then(|_| run.last()) {
                    Some((_, last)) if matches!(last.act, Act::Remove | Act::Leave(_)) => {
                        Node::Absent
                    }
                    Some((_, last)) => self.as_of(last.time, |walk| walk.node(path)),
                    None => self.node(path),
                };
                changes.extend(self.net_changes(path, &node, run));
            }
        }
        changes.sort_by_key(|(order, _)| *order);
        changes.into_iter().flat_map(|(_, change)| self.under_each_name(change)).collect()
    }

    /// One change for each process that has a part in leaving `node` at `path`.
    fn net_changes(
        &mut self,
        path: &Path,
        node: &Node,
        run: &[(usize, &Step)],
    ) -> Vec<(usize, Change)> {
        let (before, after) = (self.disk_stat(path).map(|stat| stat.kind), node.kind());
        let is_dir = after.or(before) == Some(Kind::Dir);
        let is_as_before = match node {
            Node::Disk(source, _) => source == path,
            _ => before == after && after != Some(Kind::File) && after != Some(Kind::Link),
        };
        let new = if is_as_before {
            Content::Same
        } else {
            self.new_content(path, node, self.is_guarded(path))
        };
        let mut seen = BTreeSet::new();
        let change = |&(order, step): &(usize, &Step)| {
            let (operation, new) = match (&step.act, after) {
                (Act::Touch, None) if is_as_before => (Operation::Change, Content::Unknown),
                (Act::Touch, _) if is_as_before => (Operation::Change, Content::Same),
                _ if is_as_before && !(step.in_vain && after.is_none()) => return None,
                (Act::Leave(_), None) => (Operation::Move, Content::Gone),
                (Act::Remove, None) => (Operation::Delete, Content::Gone),
                (_, None) => return None,
                _ if before.is_none() => (Operation::Create, new.clone()),
                _ => (Operation::Change, new.clone()),
            };
            seen.insert(step.actor.process).then(|| (order, step.change(operation, new, is_dir)))
        };
        run.iter().filter_map(change).collect()
    }

    /// What `node` holds, as the new content of `path`. Nothing is computed unless it is `wanted`.
    pub fn new_content(&mut self, path: &Path, node: &Node, wanted: bool) -> Content {
        let data = match node {
            Node::Absent => return Content::Gone,
            Node::File(data) => *data,
            Node::Disk(source, Kind::File) => self.disk_data(source.clone()),
            _ => return Content::Unknown,
        };
        self.describe(path, data, wanted)
    }

    /// Whether a change to `path` may matter, under any name that has reached it.
    pub fn is_guarded(&self, path: &Path) -> bool {
        self.scope.guards(path, Access::Write)
            || self.aliases_of(path).any(|name| self.scope.guards(name, Access::Write))
    }

    fn describe(&mut self, path: &Path, data: Data, wanted: bool) -> Content {
        let bytes = |text: &str| Arc::new(to_bytes(text).into_owned());
        match self.after_content_of(data, path) {
            Some(Data::EMPTY) => Content::Same,
            Some(_) if !wanted => Content::Appended(None),
            Some(added) => Content::Appended(self.known(added).map(|text| bytes(&text))),
            None if !wanted => Content::Unknown,
            None => {
                let text = self.text(data);
                if text::is_known(&text) {
                    return Content::Known(bytes(&text));
                }
                let start = to_bytes(text.split(text::is_hole).next().unwrap_or_default());
                let fits = self.disk_stat(path).is_some_and(|s| s.size <= start.len() as u64);
                let keeps_old =
                    fits && self.repo.read(path).is_ok_and(|old| start.starts_with(&old));
                if keeps_old { Content::Appended(None) } else { Content::Unknown }
            }
        }
    }

    fn aliases_of(&self, path: &Path) -> impl Iterator<Item = &PathBuf> {
        let from = self.record.aliases.range((path.to_owned(), PathBuf::new())..);
        from.take_while(move |(resolved, _)| resolved == path).map(|(_, name)| name)
    }

    /// The change, and a copy for each guarded name that reached the file through a link.
    fn under_each_name(&self, mut change: Change) -> Vec<Change> {
        change.other_end = change.other_end.map(|other| self.shown_path(&other));
        let access = change.operation.access();
        let aliases = self.aliases_of(&change.path).filter(|name| self.scope.guards(name, access));
        let names = std::iter::once(&change.path).chain(aliases);
        names.map(|name| Change { path: self.shown_path(name), ..change.clone() }).collect()
    }
}

impl Step {
    fn change(&self, operation: Operation, new: Content, is_dir: bool) -> Change {
        let other_end = match &self.act {
            Act::Leave(other) | Act::Arrive(other) => Some(other.clone()),
            _ => None,
        };
        let doubt = if let Act::Doubt(_, doubt) = self.act { Some(doubt) } else { None };
        let (path, by, cause) = (self.path.clone(), self.actor.process, self.actor.cause.clone());
        Change { path, operation, is_dir, new, other_end, by, cause, doubt }
    }
}
