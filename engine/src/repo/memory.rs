//! A repository in memory, which answers the same on every machine.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::git::{Difference, Entry, blob_id};
use super::{Bytes, Git, Kind, Repo, Stat, Stream, nanos, resolve, resolve_parent};
use crate::{Error, Result, platform};

type Tree = BTreeMap<PathBuf, Bytes>;

/// A git checkout at [`Memory::ROOT`] with one commit, which every revision names, and a clock
/// that stands at noon UTC on 15 January 2027.
#[derive(Debug, Clone)]
pub struct Memory {
    nodes: BTreeMap<PathBuf, Node>,
    head: Tree,
    index: Tree,
    env: BTreeMap<String, String>,
}

#[derive(Debug, Clone)]
enum Node {
    Dir,
    File { content: Bytes, age: Duration },
    Link(PathBuf),
}

impl Default for Memory {
    fn default() -> Self {
        Self::new()
    }
}

impl Memory {
    /// The top of the checkout. The methods that fill it take paths relative to this.
    pub const ROOT: &str = "/repo";
    /// The time, in seconds since 1970.
    pub const NOW: u64 = 1_800_014_400;

    /// An empty checkout on the branch `work`.
    pub fn new() -> Self {
        let (head, index) = Default::default();
        let mut repo = Self { nodes: BTreeMap::new(), head, index, env: BTreeMap::new() };
        repo.set_env(platform::HOME_VARIABLE, "/home/user");
        repo.switch("work");
        repo
    }

    /// Writes a file in the working tree.
    pub fn write(&mut self, path: impl AsRef<Path>, content: impl Into<Vec<u8>>) -> Bytes {
        let content = Arc::new(content.into());
        self.insert(path.as_ref(), Node::File { content: content.clone(), age: Duration::ZERO });
        content
    }

    /// Writes a file and adds it to the index.
    pub fn stage(&mut self, path: impl AsRef<Path>, content: impl Into<Vec<u8>>) -> Bytes {
        let content = self.write(&path, content);
        self.index.insert(path.as_ref().into(), content.clone());
        content
    }

    /// Writes a file and adds it to the index and the commit.
    pub fn commit(&mut self, path: impl AsRef<Path>, content: impl Into<Vec<u8>>) {
        let content = self.stage(&path, content);
        self.head.insert(path.as_ref().into(), content);
    }

    /// Makes a symbolic link.
    pub fn link(&mut self, path: impl AsRef<Path>, target: impl Into<PathBuf>) {
        self.insert(path.as_ref(), Node::Link(target.into()));
    }

    /// Says how long ago a file was written.
    pub fn set_age(&mut self, path: impl AsRef<Path>, new_age: Duration) {
        if let Some(Node::File { age, .. }) = self.nodes.get_mut(&Path::new(Self::ROOT).join(path))
        {
            *age = new_age;
        }
    }

    /// Sets an environment variable.
    pub fn set_env(&mut self, name: &str, value: &str) {
        self.env.insert(name.into(), value.into());
    }

    /// Names the branch that is checked out.
    pub fn switch(&mut self, branch: &str) {
        self.write(".git/HEAD", format!("ref: refs/heads/{branch}\n"));
    }

    fn insert(&mut self, path: &Path, node: Node) {
        let path = super::normalize(&Path::new(Self::ROOT).join(path));
        for dir in path.ancestors().skip(1) {
            self.nodes.insert(dir.into(), Node::Dir);
        }
        self.nodes.insert(path, node);
    }

    fn node(&self, path: &Path) -> Option<&Node> {
        self.nodes.get(path).or_else(|| self.nodes.get(&resolve_parent(self, path).ok()?))
    }
}

impl Node {
    fn kind(&self) -> Kind {
        match self {
            Self::Dir => Kind::Dir,
            Self::File { .. } => Kind::File,
            Self::Link(_) => Kind::Link,
        }
    }
}

impl Repo for Memory {
    fn stat(&self, path: &Path) -> Option<Stat> {
        let node = self.node(path)?;
        let (size, age) = match node {
            Node::File { content, age } => (content.len() as u64, *age),
            _ => (0, Duration::ZERO),
        };
        let time = self.now().checked_sub(age).map_or(0, nanos);
        let is_data = matches!(node, Node::File { content, .. } if !content.starts_with(b"#!"));
        let mode = if is_data { 0o644 } else { 0o755 };
        Some(Stat { kind: node.kind(), size, mode, inode: 0, modified: time, changed: time })
    }

    fn open(&self, path: &Path) -> Result<Box<dyn Stream>> {
        Ok(Box::new(Cursor::new(self.read(path)?.to_vec())))
    }

    fn read(&self, path: &Path) -> Result<Bytes> {
        match self.nodes.get(&resolve(self, path)?) {
            Some(Node::File { content, .. }) => Ok(content.clone()),
            _ => Err(Error::file(path, "no such file")),
        }
    }

    fn read_link(&self, path: &Path) -> Option<PathBuf> {
        match self.nodes.get(path)? {
            Node::Link(target) => Some(target.clone()),
            _ => None,
        }
    }

    fn list(&self, dir: &Path) -> Result<Vec<(OsString, Kind)>> {
        let dir = resolve(self, dir)?;
        if !matches!(self.nodes.get(&dir), Some(Node::Dir)) {
            return Err(Error::file(&dir, "no such directory"));
        }
        let below = self.nodes.range(dir.clone()..).take_while(|(path, _)| path.starts_with(&dir));
        let children = below.filter(|(path, _)| path.parent() == Some(&dir));
        Ok(children
            .filter_map(|(path, node)| Some((path.file_name()?.into(), node.kind())))
            .collect())
    }

    fn now(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(Self::NOW)
    }

    fn env(&self, name: &str) -> Option<String> {
        self.env.get(name).cloned()
    }

    fn git(&self) -> &dyn Git {
        self
    }
}

fn entry((path, content): (&PathBuf, &Bytes)) -> Entry {
    Entry { path: path.clone(), mode: 0o100_644, id: blob_id(content), stage: 0 }
}

impl Git for Memory {
    fn run(&self, _: &Path, _: &[&OsStr], _: &[u8]) -> Result<Vec<u8>> {
        Err(Error::Git("not available in a repository in memory".into()))
    }

    fn files(&self, _: &Path, revision: Option<&str>, under: &[&Path]) -> Result<Vec<Entry>> {
        let tree = if revision.is_some() { &self.head } else { &self.index };
        let wanted =
            |path: &Path| under.is_empty() || under.iter().any(|dir| path.starts_with(dir));
        Ok(tree.iter().filter(|(path, _)| wanted(path)).map(entry).collect())
    }

    fn staged(&self, _: &Path, _: Option<&str>) -> Result<Vec<Difference>> {
        let paths: BTreeSet<_> = self.head.keys().chain(self.index.keys()).collect();
        let differences = paths.into_iter().map(|path| Difference {
            old: self.head.get_key_value(path).map(entry),
            new: self.index.get_key_value(path).map(entry),
        });
        Ok(differences.filter(|difference| difference.old != difference.new).collect())
    }

    fn unstaged(&self, top: &Path) -> Result<Vec<PathBuf>> {
        let differs = |(path, staged): &(&PathBuf, &Bytes)| {
            self.read(&top.join(path)).ok().as_ref() != Some(staged)
        };
        Ok(self.index.iter().filter(differs).map(|(path, _)| path.clone()).collect())
    }

    fn untracked(&self, top: &Path, ignored: bool) -> Result<Vec<PathBuf>> {
        let files = self.nodes.iter().filter(|(_, node)| !ignored && node.kind() != Kind::Dir);
        let paths = files.filter_map(|(path, _)| path.strip_prefix(top).ok());
        let untracked = |path: &&Path| !path.starts_with(".git") && !self.index.contains_key(*path);
        Ok(paths.filter(untracked).map(Path::to_owned).collect())
    }

    fn blobs(&self, _: &Path, names: &[Vec<u8>]) -> Result<Vec<Option<Bytes>>> {
        let find = |name: &Vec<u8>| match String::from_utf8_lossy(name).split_once(':') {
            Some(("", path)) => self.index.get(Path::new(path)),
            Some((_, path)) => self.head.get(Path::new(path)),
            None => self
                .head
                .values()
                .chain(self.index.values())
                .find(|b| blob_id(b).as_bytes() == name),
        };
        Ok(names.iter().map(|name| find(name).cloned()).collect())
    }

    fn commit_id(&self, _: &Path, _: &str) -> Option<String> {
        Some("1".repeat(40))
    }
}
