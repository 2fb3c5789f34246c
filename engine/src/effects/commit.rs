//! What a `git commit` would contain, after what earlier parts of the line stage and write.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::Content;
use super::pathspec::Pathspec;
use crate::repo::git::{Difference, SUBMODULE_MODE, blob_name};
use crate::repo::{Bytes, Kind, Repo};
use crate::{Result, platform};

/// What a `git commit` would contain. Git is asked only by [`PendingCommit::files`].
#[derive(Debug, Clone, Default)]
pub struct PendingCommit {
    pub(super) top: PathBuf,
    /// All that the line does, shared by its commits.
    pub(super) steps: Arc<Vec<Step>>,
    /// How many of the steps come before this commit.
    pub(super) earlier: usize,
    /// The commit is limited to these files.
    pub(super) only: Pathspec,
    /// What is staged now, which several rules may ask about.
    pub(super) staged: Arc<OnceLock<Result<Vec<Difference>>>>,
}

/// One file in a commit.
#[derive(Debug, Clone, PartialEq)]
pub struct CommittedFile {
    /// Its absolute path.
    pub path: PathBuf,
    /// What `HEAD` holds for it, under its old name if it is renamed.
    pub old: Option<Bytes>,
    /// What the commit would hold: `Known`, `Gone`, or `Unknown` when an earlier part of the line
    /// writes something that cannot be told.
    pub new: Content,
}

/// Something that bears on a later commit.
#[derive(Debug, Clone)]
pub(super) enum Step {
    /// The line leaves this in a working file, which may have come from another name.
    Write(PathBuf, Content, Option<PathBuf>),
    Stage(Pathspec, Staging),
    /// The index goes back to what a revision has.
    Unstage(Pathspec, String),
    Untrack(Pathspec),
    Commit(Pathspec),
}

/// Which files `git add` takes.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Staging {
    Tracked,
    Untracked,
    Ignored,
}

#[derive(Clone, PartialEq)]
enum Source {
    Blob(String),
    /// The working file, with what the line has done to it.
    Working(Content),
}

impl PendingCommit {
    /// A commit of the index of the checkout at `top` as it stands.
    pub fn staged(top: &Path) -> Self {
        Self { top: top.into(), ..Self::default() }
    }

    /// The commit that `git add --all && git commit` would make.
    pub fn everything(top: &Path) -> Self {
        let steps = Arc::new(vec![Step::Stage(Pathspec::default(), Staging::Untracked)]);
        Self { steps, earlier: 1, ..Self::staged(top) }
    }

    /// The files that the commit would add, change or delete, among the `wanted` absolute paths.
    ///
    /// # Errors
    /// When git is missing or fails, or a file cannot be read.
    pub fn files(
        &self,
        repo: &dyn Repo,
        wanted: &dyn Fn(&Path) -> bool,
    ) -> Result<Vec<CommittedFile>> {
        let staged = self.staged.get_or_init(|| repo.git().staged(&self.top, None)).clone()?;
        let mut index = Index::new(repo, &self.top, staged);
        for step in self.steps.iter().take(self.earlier) {
            index.apply(step)?;
        }
        let is_included = |(path, source): &(&PathBuf, &Source)| {
            self.only.matches(path) && index.committed.get(*path) != Some(source) && wanted(path)
        };
        let included: Vec<_> = index.staged.iter().filter(is_included).collect();
        let mut names = Vec::new();
        for (path, source) in &included {
            let old_path = index.old_names.get(*path).unwrap_or(path);
            names.push(blob_name("HEAD", old_path.strip_prefix(&self.top).unwrap_or(old_path)));
            if let Source::Blob(id) = source {
                names.push(id.clone().into_bytes());
            }
        }
        let mut blobs = repo.git().blobs(&self.top, &names)?.into_iter();
        let mut files = Vec::new();
        for (path, source) in included {
            let old = blobs.next().flatten();
            let new = match source {
                Source::Blob(_) => blobs.next().flatten().map_or(Content::Unknown, Content::Known),
                Source::Working(content) => working_content(repo, path, content)?,
            };
            let is_unchanged = new == old.clone().map_or(Content::Gone, Content::Known);
            if !is_unchanged || index.old_names.contains_key(path) {
                files.push(CommittedFile { path: path.clone(), old, new });
            }
        }
        Ok(files)
    }
}

fn working_content(repo: &dyn Repo, path: &Path, content: &Content) -> Result<Content> {
    let added: &[u8] = match content {
        Content::Same => &[],
        Content::Appended(Some(added)) => added,
        Content::Appended(None) => return Ok(Content::Unknown),
        other => return Ok(other.clone()),
    };
    let bytes = match repo.stat(path).map(|stat| stat.kind) {
        Some(Kind::File) => [repo.read(path)?.as_slice(), added].concat(),
        Some(Kind::Link) => platform::slashed(&repo.read_link(path).unwrap_or_default()).into(),
        _ => return Ok(Content::Gone),
    };
    Ok(Content::Known(Arc::new(bytes)))
}

/// How the index differs from `HEAD`, as the steps are applied. Paths are absolute.
struct Index<'a> {
    repo: &'a dyn Repo,
    top: &'a Path,
    staged: BTreeMap<PathBuf, Source>,
    /// What earlier commits of the line took.
    committed: BTreeMap<PathBuf, Source>,
    old_names: BTreeMap<PathBuf, PathBuf>,
    written: BTreeMap<PathBuf, Content>,
    /// Git's answers, each asked for once.
    lists: BTreeMap<List, BTreeSet<PathBuf>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum List {
    Tracked,
    Unstaged,
    Untracked,
    Ignored,
}

impl<'a> Index<'a> {
    fn new(repo: &'a dyn Repo, top: &'a Path, differences: Vec<Difference>) -> Self {
        let (mut staged, mut old_names) = (BTreeMap::new(), BTreeMap::new());
        for difference in differences {
            let old = difference.old.map(|old| top.join(old.path));
            if let Some(old) = &old {
                staged.entry(old.clone()).or_insert(Source::Working(Content::Gone));
            }
            if let Some(new) = difference.new.filter(|new| new.mode != SUBMODULE_MODE) {
                let path = top.join(new.path);
                old_names.extend(old.filter(|old| *old != path).map(|old| (path.clone(), old)));
                staged.insert(path, Source::Blob(new.id));
            }
        }
        let (committed, written, lists) = Default::default();
        Self { repo, top, staged, committed, old_names, written, lists }
    }

    fn list(&mut self, list: List) -> Result<&BTreeSet<PathBuf>> {
        if !self.lists.contains_key(&list) {
            let (git, top) = (self.repo.git(), self.top);
            let paths = match list {
                List::Tracked => git.files(top, None, &[])?.into_iter().map(|e| e.path).collect(),
                List::Unstaged => git.unstaged(top)?,
                List::Untracked | List::Ignored => git.untracked(top, list == List::Ignored)?,
            };
            self.lists.insert(list, paths.iter().map(|path| top.join(path)).collect());
        }
        Ok(self.lists.entry(list).or_default())
    }

    fn apply(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Write(path, content, from) if path.starts_with(self.top) => {
                self.written.insert(path.clone(), content.clone());
                self.old_names.extend(from.iter().map(|from| (path.clone(), from.clone())));
            }
            Step::Write(..) => {}
            Step::Stage(files, staging) => self.stage(files, *staging)?,
            Step::Unstage(files, _) => {
                for (path, _) in self.staged.extract_if(.., |path, _| files.matches(path)) {
                    self.written.entry(path).or_insert(Content::Same);
                }
            }
            Step::Untrack(files) => {
                let tracked = self.list(List::Tracked)?.iter().filter(|path| files.matches(path));
                let gone: Vec<_> =
                    tracked.map(|p| (p.clone(), Source::Working(Content::Gone))).collect();
                self.staged.extend(gone);
            }
            Step::Commit(files) => {
                let taken = self.staged.iter().filter(|(path, _)| files.matches(path));
                self.committed.extend(taken.map(|(path, source)| (path.clone(), source.clone())));
            }
        }
        Ok(())
    }

    fn stage(&mut self, files: &Pathspec, staging: Staging) -> Result<()> {
        let mut paths: Vec<_> = self.written.keys().filter(|p| files.matches(p)).cloned().collect();
        if !paths.is_empty() && staging < Staging::Ignored {
            let ignored = self.ignored_among(&paths);
            let staged: BTreeSet<_> = self.staged.keys().cloned().collect();
            let tracked = self.list(List::Tracked)?;
            let is_new_and_taken = |path| staging == Staging::Untracked && !ignored.contains(path);
            paths = paths
                .iter()
                .filter(|p| tracked.contains(*p) || staged.contains(*p) || is_new_and_taken(*p))
                .cloned()
                .collect();
        }
        for (list, needs) in [
            (List::Unstaged, Staging::Tracked),
            (List::Untracked, Staging::Untracked),
            (List::Ignored, Staging::Ignored),
        ] {
            if staging >= needs {
                paths.extend(self.list(list)?.iter().filter(|path| files.matches(path)).cloned());
            }
        }
        for path in paths {
            let content = self.written.get(&path).cloned().unwrap_or(Content::Same);
            self.staged.insert(path, Source::Working(content));
        }
        Ok(())
    }

    /// Git fails when none is ignored, and then none is.
    fn ignored_among(&self, paths: &[PathBuf]) -> BTreeSet<PathBuf> {
        let input: Vec<_> =
            paths.iter().flat_map(|p| [&platform::slashed(p), &b"\0"[..]].concat()).collect();
        let question = ["check-ignore", "-z", "--stdin"].map(OsStr::new);
        let answer = self.repo.git().run(self.top, &question, &input).unwrap_or_default();
        answer.split(|byte| *byte == 0).map(platform::path_from).collect()
    }
}
