//! Staging and committing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Command, tree};
use crate::effects::commit::{Staging, Step};
use crate::effects::pathspec::Pathspec;
use crate::effects::programs::copy;
use crate::effects::walk::text::{from_path, is_known};
use crate::effects::walk::{Act, Links, Walk};
use crate::effects::{Access, PendingCommit};
use crate::repo::Kind;

pub(super) fn log(walk: &mut Walk, step: Step) {
    walk.git.index.push((step, walk.files.now(), walk.record.steps.len()));
}

/// The files that are staged or committed. Where a word is not known, that may be all.
fn selection(walk: &mut Walk, git: &Command) -> Pathspec {
    let words = &git.call.operands;
    let is_all = words.is_empty() && !git.call.has("--pathspec-from-file");
    if is_all || !words.iter().all(|word| is_known(word)) {
        git.everything()
    } else {
        git.pathspec(walk, words)
    }
}

pub(super) fn add(walk: &mut Walk, git: &Command) {
    let call = git.call;
    if !call.operands.is_empty() || call.has_any("-A -u -p -i --pathspec-from-file") {
        let staging = match () {
            () if call.has_any("-u -p") => Staging::Tracked,
            () if call.has("-f") => Staging::Ignored,
            () => Staging::Untracked,
        };
        let files = selection(walk, git);
        log(walk, Step::Stage(files, staging));
    }
}

pub(super) fn commit(walk: &mut Walk, git: &Command) {
    let call = git.call;
    let files = selection(walk, git);
    if !call.operands.is_empty() || call.has_any("-a -p --pathspec-from-file") {
        log(walk, Step::Stage(files.clone(), Staging::Tracked));
    }
    let only = if call.has("-i") { git.everything() } else { files };
    let earlier = walk.git.index.len();
    log(walk, Step::Commit(only.clone()));
    if let Some(reported) = walk.current().and_then(|invocation| invocation.git.as_mut()) {
        reported.commit = Some(PendingCommit { only, earlier, ..PendingCommit::staged(git.top()) });
    }
}

pub(super) fn remove(walk: &mut Walk, git: &Command) {
    let files = git.pathspec(walk, &git.call.operands);
    if git.call.operands.is_empty() && !git.call.has("--pathspec-from-file") {
        return;
    }
    if !git.call.has("--cached") {
        let roots = files.roots();
        let are_files = !roots.is_empty() && roots.iter().all(|root| !walk.is_dir(root));
        let paths = if are_files {
            roots
        } else {
            tree::entries(walk, git, None, &files).unwrap_or_default().into_keys().collect()
        };
        paths.iter().filter(|path| files.matches(path)).for_each(|path| walk.remove(path));
    }
    log(walk, Step::Untrack(files));
}

pub(super) fn rename(walk: &mut Walk, git: &Command) {
    for (from, to) in copy::placements(walk, git.call) {
        let ends = walk.target(&from, Links::Keep).zip(walk.target(&to, Links::Keep));
        let Some((from, to)) = ends else { continue };
        if walk.kind(&to).is_some() && !git.call.has("-f") {
            continue;
        }
        walk.rename(&from, &to);
        let spec = |path| Pathspec::new(&[from_path(path)], &git.dir, git.top());
        log(walk, Step::Untrack(spec(&from)));
        log(walk, Step::Stage(spec(&to), Staging::Untracked));
    }
}

impl Walk<'_> {
    /// Tells each commit what the line has written and staged before it.
    pub fn describe_commits(&mut self) {
        let is_commit = |entry: &(Step, _, _)| matches!(entry.0, Step::Commit(_));
        let Some(last) = self.git.index.iter().rposition(is_commit) else { return };
        let (mut steps, mut positions, mut described) = (Vec::new(), Vec::new(), 0);
        for (step, time, recorded) in std::mem::take(&mut self.git.index).into_iter().take(last + 1)
        {
            if matches!(step, Step::Stage(..)) {
                self.as_of(time, |walk| walk.describe_writes(described..recorded, &mut steps));
                described = recorded;
            }
            positions.push(steps.len());
            steps.push(step);
        }
        let steps = Arc::new(steps);
        let calls = self.found.commands.iter_mut().filter_map(|command| command.git.as_mut());
        for commit in calls.filter_map(|call| call.commit.as_mut()) {
            commit.earlier = positions.get(commit.earlier).copied().unwrap_or_default();
            commit.steps = steps.clone();
        }
    }

    fn describe_writes(&mut self, recorded: std::ops::Range<usize>, steps: &mut Vec<Step>) {
        let mut written = BTreeMap::new();
        for step in self.record.steps.get(recorded).unwrap_or_default() {
            let from = if let Act::Arrive(from) = &step.act { Some(from.clone()) } else { None };
            if step.act.access() == Access::Write {
                let known: &mut Option<_> = written.entry(step.path.clone()).or_default();
                *known = from.or(known.take());
            }
        }
        // The record holds only the guarded files of a tree, and a commit takes them all.
        for (dir, from) in written.clone() {
            let mut below = self.as_of(0, |walk| walk.files_below(&dir));
            below.extend(self.files_below(&dir));
            for path in below {
                let old = from.as_ref().zip(path.strip_prefix(&dir).ok()).map(|(a, b)| a.join(b));
                written.entry(path).or_insert(old);
            }
        }
        for (path, from) in written {
            let node = self.node(&path);
            if node.kind() != Some(Kind::Dir) {
                let content = self.new_content(&path, &node, true);
                steps.push(Step::Write(self.shown_path(&path), content, from));
            }
        }
    }

    fn files_below(&mut self, dir: &Path) -> Vec<PathBuf> {
        let below = if self.is_dir(dir) { self.below(dir, &|_| true) } else { Vec::new() };
        below.into_iter().filter(|entry| entry.1 != Kind::Dir).map(|entry| entry.0).collect()
    }
}
