//! What git did during a call. Moving a clean file to another commit's version is no breach.

use std::io::{Read, SeekFrom};
use std::path::{Path, PathBuf};

use super::survey::Difference;
use crate::repo::git::blob_name;
use crate::repo::{Bytes, Disk, Repo, Worktree};
use crate::state::calls::OpenCall;
use crate::text;

/// The moves of `HEAD` that are looked at; a long rebase makes more.
const MOST_MOVES: usize = 8;

struct Move {
    from: String,
    to: String,
    /// It records the working tree, and brings nothing into it.
    is_commit: bool,
}

pub struct History<'a> {
    worktree: &'a Worktree,
    moves: Vec<Move>,
    /// There is no reflog to tell whether `HEAD` moved.
    blind: bool,
    was_merging: bool,
    is_merging: bool,
}

fn reflog(worktree: &Worktree) -> PathBuf {
    worktree.git_dir.join("logs/HEAD")
}

pub fn reflog_size(worktree: Option<&Worktree>) -> u64 {
    worktree.and_then(|worktree| Disk.stat(&reflog(worktree))).map_or(0, |stat| stat.size)
}

impl<'a> History<'a> {
    pub fn since(worktree: &'a Worktree, call: &OpenCall) -> Self {
        let mut tail = Vec::new();
        let read = Disk.open(&reflog(worktree)).ok().and_then(|mut file| {
            file.seek(SeekFrom::Start(call.reflog)).and_then(|_| file.read_to_end(&mut tail)).ok()
        });
        let parse = |line: &str| {
            let (ids, message) = line.split_once('\t').unwrap_or((line, ""));
            let mut ids = ids.split(' ').map(str::to_owned);
            let is_commit = message.starts_with("commit")
                && !message.starts_with("commit (merge)")
                && !message.starts_with("commit (cherry-pick)");
            // `git stash` and `git reset --hard` note a move that goes nowhere.
            Some(Move { from: ids.next()?, to: ids.next()?, is_commit })
                .filter(|step| step.from != step.to)
        };
        let mut moves: Vec<_> = text::decode(&tail).lines().filter_map(parse).collect();
        moves.drain(
            moves.len().min(1)..moves.len().saturating_sub(MOST_MOVES).max(moves.len().min(1)),
        );
        Self {
            worktree,
            moves,
            blind: read.is_none(),
            was_merging: call.merging,
            is_merging: worktree.is_merging(&Disk),
        }
    }

    /// Whether git may have brought other commits' content into the working tree.
    pub fn merged(&self) -> bool {
        self.was_merging || self.is_merging || self.moves.iter().any(|step| !step.is_commit)
    }

    /// Those of `differences` that are git's doing. `before` has the old bytes.
    pub fn explains(&self, differences: &[&Difference], before: &dyn Repo) -> Vec<PathBuf> {
        let top = &self.worktree.top;
        let inside: Vec<_> =
            differences.iter().filter_map(|d| Some((*d, d.path.strip_prefix(top).ok()?))).collect();
        if inside.is_empty() || !(self.merged() || self.blind) {
            return Vec::new();
        }
        // The empty revision is the index, and stages 1 to 3 exist only while a file is unmerged.
        let fixed = ["HEAD", "", ":2", ":3"];
        let revisions: Vec<_> = fixed
            .into_iter()
            .chain(self.moves.iter().flat_map(|step| [&*step.from, &*step.to]))
            .collect();
        let names: Vec<_> = inside
            .iter()
            .flat_map(|(_, path)| revisions.iter().map(|revision| blob_name(revision, path)))
            .collect();
        let blobs = Disk.git().blobs(top, &names).unwrap_or_default();
        let explained = inside.iter().zip(blobs.chunks(revisions.len())).filter(|((difference, _), blobs)| {
            let [head, index, ours, theirs, steps @ ..] = *blobs else { return false };
            let (old, new) = (content(before, &difference.path), content(&Disk, &difference.path));
            let was_blob = difference.old.as_ref().is_none_or(|old| old.blob().is_some());
            let was_clean = self.was_merging || (self.blind && was_blob) || alike(&old, head) || steps.iter().any(|blob| alike(&old, blob));
            let commits_a_change = |(step, ends): (&Move, &[Option<Bytes>])| matches!(ends, [from, to] if step.is_commit && from != to && !alike(&old, to));
            let is_gits = alike(&new, head) || (self.is_merging && alike(&new, index));
            let content_moved = !alike(&old, &new) || self.moves.iter().any(|step| !step.is_commit);
            ours.is_some() || theirs.is_some() || (was_clean && is_gits && content_moved && !self.moves.iter().zip(steps.chunks(2)).any(commits_a_change))
        });
        explained.map(|((difference, _), _)| difference.path.clone()).collect()
    }
}

/// What git would store for `path`.
fn content(repo: &dyn Repo, path: &Path) -> Option<Bytes> {
    let target =
        repo.read_link(path).map(|target| target.into_os_string().into_encoded_bytes().into());
    target.or_else(|| repo.read(path).ok())
}

/// Equal but for the line ends that a checkout may convert.
fn alike(one: &Option<Bytes>, other: &Option<Bytes>) -> bool {
    let plain =
        |bytes: &Bytes| bytes.iter().copied().filter(|byte| *byte != b'\r').collect::<Vec<_>>();
    one == other || one.as_ref().map(plain) == other.as_ref().map(plain)
}
