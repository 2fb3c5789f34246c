//! What can be done to a file. Each operation changes the walk's files and is recorded.

use std::path::{Path, PathBuf};

use super::record::Act;
use super::text::{self, from_path};
use super::{Data, Links, Node, Walk};
use crate::effects::{Access, Doubt};
use crate::repo::Kind;

/// Whether a path is a device. `/dev/shm` holds ordinary files.
pub fn is_device(path: &Path) -> bool {
    path.starts_with("/dev") && !path.starts_with("/dev/shm")
}

impl Walk<'_> {
    /// The path that a word in a write position names. What is unknown about it is opaque.
    pub fn target(&mut self, word: &str, links: Links) -> Option<PathBuf> {
        let path = self.locate(word, links);
        if !word.is_empty() && !path.as_ref().is_some_and(|path| text::is_known(&from_path(path))) {
            self.opaque("the name of a file that it writes is not known");
        }
        path.filter(|path| !is_device(path))
    }

    /// Puts a new file, link or directory in the place of whatever is at `path`.
    pub fn put(&mut self, path: &Path, node: Node) {
        self.files.twins.retain(|(a, b)| a != path && b != path);
        self.files.set(path, node);
        self.note(path, Act::Write);
    }

    /// Replaces a file's content, which its hard links share.
    pub fn write(&mut self, path: &Path, data: Data) {
        if matches!(self.kind(path), Some(Kind::Dir | Kind::Special)) {
            return;
        }
        let twin = |(a, b): &(PathBuf, PathBuf)| {
            (a == path).then(|| b.clone()).or_else(|| (b == path).then(|| a.clone()))
        };
        let twins: Vec<_> = self.files.twins.iter().filter_map(twin).collect();
        for path in twins.iter().map(PathBuf::as_path).chain([path]) {
            self.files.set(path, Node::File(data));
            self.note(path, Act::Write);
        }
    }

    pub fn write_text(&mut self, path: &Path, text: String) {
        let data = self.data(text);
        self.write(path, data);
    }

    pub fn append(&mut self, path: &Path, data: Data) {
        let old = if self.kind(path).is_some() { self.content(path) } else { Data::EMPTY };
        let data = if self.record.is_repeating { self.joined(data, Data::UNKNOWN) } else { data };
        let new = self.joined(old, data);
        self.write(path, new);
    }

    /// Rewrites a file that the program expects to exist.
    pub fn edit(&mut self, path: &Path, data: Data) {
        match self.kind(path) {
            None => self.note(path, Act::Touch),
            Some(_) => self.write(path, data),
        }
    }

    /// Changes a file's time, and creates it if it is missing.
    pub fn touch(&mut self, path: &Path) {
        match self.kind(path) {
            None => self.write(path, Data::EMPTY),
            Some(_) => self.note(path, Act::Touch),
        }
    }

    /// Records `act` on `path` and on what is guarded below it.
    pub fn note_tree(&mut self, path: &Path, act: &Act) {
        self.note(path, act.clone());
        if self.is_dir(path) {
            for (below, _) in self.guarded_below(path, act.access()) {
                self.note(&below, act.below(below.strip_prefix(path).unwrap_or(&below)));
            }
        }
    }

    /// Removes a file or a tree. A missing one is still reported.
    pub fn remove(&mut self, path: &Path) {
        self.note_tree(path, &Act::Remove);
        self.files.twins.retain(|(a, b)| a != path && b != path);
        self.files.set(path, Node::Absent);
    }

    /// Removes what a program does not mind to be missing.
    pub fn remove_if_present(&mut self, path: &Path) {
        if self.kind(path).is_some() || !text::is_known(&from_path(path)) {
            self.remove(path);
        }
    }

    /// What a copy of `path` would be, without reading anything below it.
    pub fn snapshot(&mut self, path: &Path) -> Node {
        match self.node(path) {
            Node::Absent => Node::File(Data::UNKNOWN),
            node if node.kind() == Some(Kind::Dir) => {
                Node::Dir(Some((path.into(), self.files.now())))
            }
            node => node,
        }
    }

    pub fn rename(&mut self, from: &Path, to: &Path) {
        if to.starts_with(from) {
            return;
        }
        let node = self.snapshot(from);
        self.note_tree(from, &Act::Leave(to.into()));
        self.files.set(from, Node::Absent);
        self.files.set(to, node);
        self.note_tree(to, &Act::Arrive(from.into()));
    }

    /// Creates a directory and the missing ones above it.
    pub fn make_dirs(&mut self, dir: &Path) {
        let missing: Vec<_> = dir.ancestors().take_while(|dir| self.kind(dir).is_none()).collect();
        missing.into_iter().rev().for_each(|dir| self.put(dir, Node::Dir(None)));
    }

    /// Creates the directories that `path` needs.
    pub fn make_dirs_above(&mut self, path: &Path) {
        if let Some(dir) = path.parent() {
            self.make_dirs(dir);
        }
    }

    /// Writes a file as archivers and patch tools do, with the directories that it needs.
    pub fn put_with_dirs(&mut self, path: &Path, node: Node) {
        self.make_dirs_above(path);
        self.put(path, node);
    }

    /// A file's content, reported as read.
    pub fn read(&mut self, path: &Path) -> Data {
        match self.node(path) {
            node if node.kind() == Some(Kind::Dir) => return Data::EMPTY,
            Node::Disk(source, _) if source != path => self.note(&source, Act::Read),
            _ => self.note(path, Act::Read),
        }
        self.content(path)
    }

    /// Reports a file, or all that is guarded in a tree, as read.
    pub fn read_tree(&mut self, path: &Path) {
        if self.is_dir(path) {
            for (below, kind) in self.guarded_below(path, Access::Read) {
                if kind == Kind::File {
                    self.note(&below, Act::Read);
                }
            }
        } else {
            self.read(path);
        }
    }

    /// Raises a doubt about what a word names, if that is guarded.
    pub fn doubt(&mut self, word: &str, access: Access, doubt: Doubt) {
        let is_name = !word.contains('\n') && text::is_known(word);
        let Some(path) = is_name.then(|| self.locate(word, Links::Follow)).flatten() else {
            return;
        };
        if self.scope.guards(&path, access) && (access == Access::Write || !self.is_dir(&path)) {
            self.note(&path, Act::Doubt(access, doubt));
        }
    }
}
