//! The files as the call leaves them at each step: the disk, under a history of changes.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::ops::Bound;
use std::path::{Component, Path, PathBuf};

use super::text::{self, to_path};
use super::{Data, Walk};
use crate::effects::{Access, limits};
use crate::repo::{self, Kind, Stat};

/// The number of changes made so far. 0 is before the call.
pub type Time = usize;

/// What is at a path.
#[derive(Debug, Clone, PartialEq)]
pub enum Node {
    Absent,
    /// What the disk has at this path, which is another one after a move.
    Disk(PathBuf, Kind),
    File(Data),
    /// A new directory: empty, or holding what another held at some time.
    Dir(Option<(PathBuf, Time)>),
    Link(PathBuf),
}

impl Node {
    pub fn kind(&self) -> Option<Kind> {
        match self {
            Self::Absent => None,
            Self::Disk(_, kind) => Some(*kind),
            Self::File(_) => Some(Kind::File),
            Self::Dir(_) => Some(Kind::Dir),
            Self::Link(_) => Some(Kind::Link),
        }
    }
}

#[derive(Default)]
pub struct Files {
    history: BTreeMap<PathBuf, Vec<(Time, Node)>>,
    latest: Time,
    /// An earlier time that is being looked at.
    viewing: Option<Time>,
    stats: BTreeMap<OsString, Option<Stat>>,
    /// Pairs of hard links that the call makes.
    pub twins: Vec<(PathBuf, PathBuf)>,
}

impl Files {
    pub fn now(&self) -> Time {
        self.viewing.unwrap_or(self.latest)
    }

    pub fn set(&mut self, path: &Path, node: Node) {
        self.latest += 1;
        self.history.entry(path.into()).or_default().push((self.latest, node));
    }

    /// The newest change at `time` to `path` or a directory above it.
    fn newest<'p>(&self, path: &'p Path, time: Time) -> Option<(&'p Path, &Node)> {
        let version = |place: &'p Path| {
            let versions = self.history.get(place)?;
            let count = versions.partition_point(|(made, _)| *made <= time);
            versions.get(count.checked_sub(1)?).map(|(made, node)| (*made, place, node))
        };
        let places = path.ancestors().take_while(|_| time > 0);
        places.filter_map(version).max_by_key(|found| found.0).map(|found| (found.1, found.2))
    }

    fn changed_names(&self, dir: &Path) -> impl Iterator<Item = OsString> {
        let after = self.history.range::<Path, _>((Bound::Excluded(dir), Bound::Unbounded));
        let below = after.map_while(move |(path, _)| path.strip_prefix(dir).ok());
        below.filter_map(|rest| rest.iter().next().map(Into::into))
    }
}

/// Whether a final link is followed, or is itself the thing named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Links {
    Follow,
    Keep,
}

impl Walk<'_> {
    /// Runs `look` on the files as they were at `time`.
    pub fn as_of<T>(&mut self, time: Time, look: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.files.viewing.replace(time);
        let result = look(self);
        self.files.viewing = outer;
        result
    }

    pub fn disk_stat(&mut self, path: &Path) -> Option<Stat> {
        if let Some(stat) = self.files.stats.get(path.as_os_str()) {
            return *stat;
        }
        let stat = self.repo.stat(path);
        self.files.stats.insert(path.into(), stat);
        stat
    }

    /// What is at a resolved path.
    pub fn node(&mut self, path: &Path) -> Node {
        let (mut path, mut time) = (path.to_owned(), self.files.now());
        if time > 0 && !self.count_lookup(path.components().count()) {
            return Node::Absent;
        }
        while let Some((place, node)) = self.files.newest(&path, time) {
            self.spent.entries += path.components().count();
            (path, time) = match (path.strip_prefix(place), node) {
                _ if place == path => return node.clone(),
                (Ok(rest), Node::Dir(Some((source, then)))) => (source.join(rest), *then),
                (Ok(rest), Node::Disk(source, Kind::Dir)) => (source.join(rest), 0),
                _ => return Node::Absent,
            };
        }
        self.disk_stat(&path).map_or(Node::Absent, |stat| Node::Disk(path, stat.kind))
    }

    pub fn kind(&mut self, path: &Path) -> Option<Kind> {
        self.node(path).kind()
    }

    pub fn is_dir(&mut self, path: &Path) -> bool {
        self.kind(path) == Some(Kind::Dir)
    }

    /// The kind of what a word names, through links.
    pub fn kind_of(&mut self, word: &str) -> Option<Kind> {
        self.locate(word, Links::Follow).and_then(|path| self.kind(&path))
    }

    /// A file's metadata, unless the call has written it.
    pub fn stat(&mut self, path: &Path) -> Option<Stat> {
        let Node::Disk(source, _) = self.node(path) else { return None };
        self.disk_stat(&source)
    }

    /// What a file holds. This is not reported as a read.
    pub fn content(&mut self, path: &Path) -> Data {
        match self.node(path) {
            Node::File(data) => data,
            Node::Disk(source, Kind::File) => self.disk_data(source),
            _ => Data::UNKNOWN,
        }
    }

    pub fn file_text(&mut self, path: &Path) -> Option<String> {
        let data = self.content(path);
        self.known(data)
    }

    pub fn link_target(&mut self, path: &Path) -> Option<PathBuf> {
        match self.node(path) {
            Node::Link(target) => Some(target),
            Node::Disk(source, Kind::Link) => self.repo.read_link(&source),
            _ => None,
        }
    }

    /// Resolves `..` and links in an absolute path. `None` where the system would refuse it.
    pub fn resolve(&mut self, path: &Path, links: Links) -> Option<PathBuf> {
        if path.as_os_str().len() > limits::PATH_BYTES {
            return None;
        }
        if let (Links::Keep, Some(parent), Some(name)) = (links, path.parent(), path.file_name()) {
            return Some(self.resolve(parent, Links::Follow)?.join(name));
        }
        let walk = RefCell::new(&mut *self);
        let read_link = |path: &Path| {
            let mut walk = walk.borrow_mut();
            // The starting directory is resolved already, which saves a call for each part.
            let target = if walk.start.starts_with(path) { None } else { walk.link_target(path) };
            target.filter(|_| walk.count_lookup(limits::LINK_AS_DEPTH))
        };
        let resolved = repo::resolve_with(path, &read_link);
        resolved.map_err(|error| self.fail(error)).ok()
    }

    /// The path that a word names, or `None` if it could be anywhere.
    pub fn locate(&mut self, word: &str, links: Links) -> Option<PathBuf> {
        if word.is_empty() || self.starts_anywhere(word) {
            return None;
        }
        let written = to_path(word);
        let path = match &self.shell.dir {
            _ if written.has_root() => written,
            dir => dir.as_ref()?.join(written),
        };
        let names_dir = word.ends_with('/') || word.ends_with("/.");
        let resolved = self.resolve(&path, if names_dir { Links::Follow } else { links })?;
        if resolved != path && !path.components().any(|part| part == Component::ParentDir) {
            self.record.aliases.insert((resolved.clone(), repo::normalize(&path)));
        }
        Some(resolved)
    }

    /// A directory's entries, sorted by name.
    pub fn list(&mut self, dir: &Path) -> Vec<(OsString, Kind)> {
        if self.spent.entries > limits::ENTRIES {
            self.opaque("the tree is too large to look through");
            return Vec::new();
        }
        let (mut changed, mut entries) = (BTreeSet::new(), Vec::new());
        let mut source = Some((dir.to_owned(), self.files.now()));
        while let Some((place, time)) = source.take() {
            for name in self.files.changed_names(&place) {
                self.spent.entries += 1;
                changed.insert(name);
            }
            source = match self.files.newest(&place, time) {
                Some((top, Node::Dir(Some((from, then))))) => {
                    place.strip_prefix(top).ok().map(|rest| (from.join(rest), *then))
                }
                Some((top, Node::Disk(from, _))) => {
                    place.strip_prefix(top).ok().map(|rest| (from.join(rest), 0))
                }
                Some(_) => None,
                None => {
                    entries = self.repo.list(&place).unwrap_or_default();
                    None
                }
            };
        }
        self.spent.entries += 1 + entries.len() + changed.len();
        if !changed.is_empty() {
            entries.retain(|(name, _)| !changed.contains(name));
            let present = |name: OsString| self.kind(&dir.join(&name)).map(|kind| (name, kind));
            entries.extend(changed.into_iter().filter_map(present));
            entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        }
        entries
    }

    /// Everything below `dir`, in the directories that `enter` accepts. Links are not followed.
    pub fn below(&mut self, dir: &Path, enter: &dyn Fn(&Path) -> bool) -> Vec<(PathBuf, Kind)> {
        let (mut found, mut waiting) = (Vec::new(), vec![dir.to_owned()]);
        while let Some(dir) = waiting.pop() {
            if dir.as_os_str().len() < limits::PATH_BYTES && enter(&dir) {
                for (name, kind) in self.list(&dir) {
                    waiting.extend((kind == Kind::Dir).then(|| dir.join(&name)));
                    found.push((dir.join(name), kind));
                }
            }
        }
        found
    }

    /// What the scope guards below `dir`.
    pub fn guarded_below(&mut self, dir: &Path, access: Access) -> Vec<(PathBuf, Kind)> {
        let scope = self.scope;
        let mut found = self.below(dir, &|dir| scope.reaches(dir, access));
        found.retain(|(path, _)| scope.guards(path, access));
        found
    }

    /// Whether a search should look into `dir`: always at first, later only where it may matter.
    pub fn is_worth_listing(&self, dir: &Path) -> bool {
        self.spent.entries < limits::ENTRIES_IN_FULL
            || self.scope.reaches(dir, Access::Write)
            || self.scope.reaches(dir, Access::Read)
    }

    /// Whether a word names something that is guarded against `access`, or holds such a thing.
    pub fn names_guarded(&mut self, word: &str, access: Access) -> bool {
        let Some(path) = self.locate(word, Links::Follow) else { return !text::is_known(word) };
        self.scope.guards(&path, access) || self.is_dir(&path) && self.scope.reaches(&path, access)
    }

    /// Whether a short text, such as a command line or a setting, has a guarded name in it.
    pub fn mentions_guarded(&mut self, text: &str) -> bool {
        let words = text.split(|c: char| c.is_whitespace() || "=,;'\"()<>|".contains(c));
        text.len() < limits::PATH_BYTES
            && words
                .filter(|word| word.contains(['/', '.']) && text::is_known(word))
                .any(|word| self.names_guarded(word, Access::Write))
    }
}
