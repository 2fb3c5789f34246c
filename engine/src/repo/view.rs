//! The repository as it was, as it would be, or as a git revision holds it.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use super::git::{Entry, LINK_MODE, SUBMODULE_MODE};
use super::{Bytes, Git, Kind, Repo, Stat, Stream, resolve};
use crate::{Error, Result, platform};

/// Fetches a file's bytes when they are first wanted.
pub type Fetch = Box<dyn Fn() -> Result<Bytes> + Send + Sync>;

/// Another repository with some files replaced, added or taken away.
pub struct View {
    base: Arc<dyn Repo>,
    files: BTreeMap<PathBuf, Option<(Stat, Fetch)>>,
    /// Directories in which nothing of the base shows through.
    covered: Vec<PathBuf>,
}

impl View {
    /// A view that shows all of `base`.
    pub fn over(base: Arc<dyn Repo>) -> Self {
        Self { base, files: BTreeMap::new(), covered: Vec::new() }
    }

    /// The checkout of `blobs` with exactly these files. Their blobs are fetched on demand.
    pub fn of_entries(blobs: &Arc<Blobs>, entries: Vec<Entry>) -> Self {
        let mut view = Self::over(blobs.repo.clone());
        view.cover(&blobs.top);
        entries.into_iter().for_each(|entry| view.put_blob(blobs, entry));
        view
    }

    /// Hides what the base has below `dir`, apart from `.git`.
    pub fn cover(&mut self, dir: &Path) {
        self.covered.push(dir.into());
    }

    /// Shows a file, or a link whose bytes are its target.
    pub fn put(&mut self, path: PathBuf, stat: Stat, fetch: Fetch) {
        self.files.insert(path, Some((stat, fetch)));
    }

    /// Shows a regular file that is written now.
    pub fn put_bytes(&mut self, path: PathBuf, bytes: Bytes) {
        let stat = Stat { size: bytes.len() as u64, ..self.fresh(Kind::File) };
        self.put(path, stat, Box::new(move || Ok(bytes.clone())));
    }

    /// Shows a file of a git tree. Its size is not known until it is read.
    pub fn put_blob(&mut self, blobs: &Arc<Blobs>, entry: Entry) {
        let kind = match entry.mode {
            LINK_MODE => Kind::Link,
            SUBMODULE_MODE => Kind::Special,
            _ => Kind::File,
        };
        let (path, blobs) = (blobs.top.join(&entry.path), blobs.clone());
        self.put(path, self.fresh(kind), Box::new(move || blobs.get(&entry.id)));
    }

    /// Hides one file.
    pub fn remove(&mut self, path: PathBuf) {
        self.files.insert(path, None);
    }

    fn fresh(&self, kind: Kind) -> Stat {
        let time = super::nanos(self.now());
        Stat { kind, size: 0, mode: 0o644, inode: 0, modified: time, changed: time }
    }

    fn is_covered(&self, path: &Path) -> bool {
        let mut below = self.covered.iter().filter_map(|dir| path.strip_prefix(dir).ok());
        below.any(|rest| rest.iter().next().is_some_and(|first| first != ".git"))
    }

    fn below<'a>(&'a self, dir: &'a Path) -> impl Iterator<Item = (&'a Path, Option<Kind>)> {
        let files = self.files.range(dir.to_owned()..);
        files.map_while(move |(path, file)| {
            Some((path.strip_prefix(dir).ok()?, file.as_ref().map(|f| f.0.kind)))
        })
    }
}

impl Repo for View {
    fn stat(&self, path: &Path) -> Option<Stat> {
        if let Some(file) = self.files.get(path) {
            return file.as_ref().map(|(stat, _)| *stat);
        }
        let real = if self.is_covered(path) { None } else { self.base.stat(path) };
        let implied =
            || self.below(path).any(|(_, kind)| kind.is_some()).then(|| self.fresh(Kind::Dir));
        real.filter(|stat| stat.kind == Kind::Dir).or_else(implied).or(real)
    }

    fn open(&self, path: &Path) -> Result<Box<dyn Stream>> {
        let path = resolve(self, path)?;
        if self.files.contains_key(&path) || self.is_covered(&path) {
            return Ok(Box::new(Cursor::new(self.read(&path)?.to_vec())));
        }
        self.base.open(&path)
    }

    fn read(&self, path: &Path) -> Result<Bytes> {
        let path = resolve(self, path)?;
        match self.files.get(&path) {
            Some(Some((_, fetch))) => fetch(),
            None if !self.is_covered(&path) => self.base.read(&path),
            _ => Err(Error::file(&path, "no such file")),
        }
    }

    fn read_link(&self, path: &Path) -> Option<PathBuf> {
        match self.files.get(path) {
            Some(Some((stat, fetch))) if stat.kind == Kind::Link => {
                Some(platform::path_from(&fetch().ok()?))
            }
            None if !self.is_covered(path) && self.below(path).next().is_none() => {
                self.base.read_link(path)
            }
            _ => None,
        }
    }

    fn list(&self, dir: &Path) -> Result<Vec<(OsString, Kind)>> {
        let real = self.base.list(dir);
        let shown = real.iter().flatten().filter(|(name, _)| !self.is_covered(&dir.join(name)));
        let mut entries: BTreeMap<_, _> = shown.cloned().collect();
        for (rest, kind) in self.below(dir) {
            let mut names = rest.iter();
            match (names.next(), names.next(), kind) {
                (Some(name), None, None) => entries.remove(name),
                (Some(name), None, Some(kind)) => entries.insert(name.into(), kind),
                (Some(name), Some(_), Some(_)) => entries.insert(name.into(), Kind::Dir),
                _ => None,
            };
        }
        if entries.is_empty() {
            real?;
        }
        Ok(entries.into_iter().collect())
    }

    fn now(&self) -> SystemTime {
        self.base.now()
    }

    fn env(&self, name: &str) -> Option<String> {
        self.base.env(name)
    }

    fn git(&self) -> &dyn Git {
        self.base.git()
    }
}

/// A checkout's blobs by id, fetched together where the caller can say which it will want.
pub struct Blobs {
    repo: Arc<dyn Repo>,
    top: PathBuf,
    state: Mutex<(Vec<String>, HashMap<String, Bytes>)>,
}

impl Blobs {
    /// None is fetched yet.
    pub fn new(repo: Arc<dyn Repo>, top: &Path) -> Arc<Self> {
        Arc::new(Self { repo, top: top.into(), state: Mutex::default() })
    }

    /// Has this blob fetched along with the next one that is asked for.
    pub fn expect(&self, id: &str) {
        self.state.lock().unwrap_or_else(PoisonError::into_inner).0.push(id.into());
    }

    /// One blob.
    pub fn get(&self, id: &str) -> Result<Bytes> {
        let (expected, fetched) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if !fetched.contains_key(id) {
            expected.push(id.into());
            expected.sort_unstable();
            expected.dedup();
            let names: Vec<_> = expected.iter().map(|id| id.clone().into_bytes()).collect();
            let blobs = self.repo.git().blobs(&self.top, &names)?;
            fetched
                .extend(expected.drain(..).zip(blobs).filter_map(|(id, blob)| Some((id, blob?))));
        }
        fetched.get(id).cloned().ok_or_else(|| Error::Git(format!("the blob {id} is missing")))
    }
}
