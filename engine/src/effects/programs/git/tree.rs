//! Git commands that overwrite working files, judged by what they would do to them now.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Command, ask, index};
use crate::effects::Access;
use crate::effects::commit::{Staging, Step};
use crate::effects::pathspec::Pathspec;
use crate::effects::walk::text::{from_bytes, from_path, is_known, to_bytes};
use crate::effects::walk::{Data, Node, Walk};
use crate::repo::Kind;
use crate::repo::git::{Entry, LINK_MODE, SUBMODULE_MODE, blob_id};
use crate::{glob, platform};

/// Files by their absolute paths.
pub(super) type Tree = BTreeMap<PathBuf, Entry>;

/// The files of a revision, or of the index, that are selected and may matter.
pub(super) fn entries(
    walk: &mut Walk,
    git: &Command,
    revision: Option<&str>,
    files: &Pathspec,
) -> Option<Tree> {
    let mut roots = files.roots();
    if roots.is_empty() {
        roots.push(git.top().into());
    }
    let matters = |root: &PathBuf| walk.is_guarded(root) || walk.scope.reaches(root, Access::Write);
    let (roots, others): (Vec<_>, Vec<_>) = roots.into_iter().partition(matters);
    if !others.is_empty() {
        // Git is not asked about these, so a later read must not trust what they held.
        for path in others.iter().filter(|_| git.call.name != "git rm") {
            if walk.kind(path) == Some(Kind::File) {
                walk.write(path, Data::UNKNOWN);
            }
        }
    }
    if roots.is_empty() {
        return Some(Tree::new());
    }
    if !revision.is_none_or(is_known) {
        walk.opaque("the revision is not known");
        return None;
    }
    let under: Vec<_> = roots.iter().filter_map(|root| root.strip_prefix(git.top()).ok()).collect();
    let is_all = under.iter().any(|root| root.as_os_str().is_empty()) || under.len() > 100;
    let found = ask(walk, |ask| ask.files(git.top(), revision, if is_all { &[] } else { &under }))?;
    let placed = found.into_iter().map(|entry| (git.top().join(&entry.path), entry));
    let side = if git.call.has("--theirs") { 3 } else { 2 };
    let is_kept = |(path, entry): &(PathBuf, Entry)| {
        entry.mode != SUBMODULE_MODE
            && (entry.stage == 0 || entry.stage == side)
            && (walk.is_guarded(path) || roots.contains(path))
            && files.matches(path)
    };
    Some(placed.filter(is_kept).collect())
}

/// Whether the working file is what `entry` holds.
pub(super) fn is_same(walk: &mut Walk, path: &Path, entry: Option<&Entry>) -> bool {
    let text = match (walk.node(path), entry) {
        (Node::Absent, _) | (_, None) => return entry.is_none() && walk.kind(path).is_none(),
        (node, _) if node.kind() == Some(Kind::Link) => walk.link_target(path).map(from_path),
        _ => walk.file_text(path),
    };
    let has_id = |text: &str| entry.is_some_and(|entry| blob_id(&to_bytes(text)) == entry.id);
    text.is_some_and(|text| has_id(&text) || has_id(&text.replace("\r\n", "\n")))
}

/// The files that differ from `tree`, among its own and `others`.
pub(super) fn differing<'p>(
    walk: &mut Walk,
    git: &Command,
    tree: &'p Tree,
    index: &'p Tree,
) -> Vec<PathBuf> {
    let paths = tree.keys().chain(index.keys().filter(|path| !tree.contains_key(*path)));
    let mut paths: Vec<_> =
        paths.filter(|path| !is_same(walk, path, tree.get(*path))).cloned().collect();
    // Filters and other hashes make equal files look different; git knows better.
    let may_be_clean = |walk: &mut Walk, path: &PathBuf| {
        tree.get(path) == index.get(path)
            && matches!(walk.node(path), Node::Disk(own, _) if own == *path)
    };
    if paths.iter().any(|path| may_be_clean(walk, path))
        && let Some(unstaged) = ask(walk, |ask| ask.unstaged(git.top()))
    {
        let unstaged: BTreeSet<_> = unstaged.iter().map(|p| git.top().join(p)).collect();
        paths.retain(|path| unstaged.contains(path) || !may_be_clean(walk, path));
    }
    paths
}

/// Whether the line has committed the file as it is now.
pub(super) fn is_committed(walk: &mut Walk, path: &Path) -> bool {
    let commits = |step: &Step| matches!(step, Step::Commit(files) if files.matches(path));
    let mut before = walk.git.index.iter().rev().skip_while(|entry| !commits(&entry.0));
    let staged =
        before.find(|entry| matches!(&entry.0, Step::Stage(files, _) if files.matches(path)));
    staged
        .map(|entry| entry.1)
        .is_some_and(|time| walk.node(path) == walk.as_of(time, |walk| walk.node(path)))
}

/// Gives each of `paths` what `tree` has for it, or removes it.
pub(super) fn put_back(walk: &mut Walk, git: &Command, paths: &[PathBuf], tree: &Tree) {
    let ids: Vec<_> =
        paths.iter().filter_map(|path| Some(tree.get(path)?.id.clone().into_bytes())).collect();
    let mut blobs = ask(walk, |ask| ask.blobs(git.top(), &ids)).unwrap_or_default().into_iter();
    for path in paths {
        let Some(entry) = tree.get(path) else {
            walk.remove_if_present(path);
            continue;
        };
        let node = match blobs.next().flatten() {
            Some(target) if entry.mode == LINK_MODE => Node::Link(platform::path_from(&target)),
            Some(bytes) => Node::File(walk.data(from_bytes(&bytes))),
            None => Node::File(Data::UNKNOWN),
        };
        walk.put_with_dirs(path, node);
    }
}

/// Makes the selected working files what a revision or the index has. With `prunes`, tracked
/// files that the revision lacks are removed.
fn overwrite(
    walk: &mut Walk,
    git: &Command,
    revision: Option<&str>,
    files: &Pathspec,
    prunes: bool,
) -> Option<()> {
    let mut index = entries(walk, git, None, files)?;
    let mut source = match revision {
        Some(_) => entries(walk, git, revision, files)?,
        None => index.clone(),
    };
    if revision.is_none() && !source.is_empty() {
        follow_index(walk, git, files, &mut source);
    }
    if !prunes || revision.is_none() {
        index.retain(|path, _| source.contains_key(path));
    }
    let mut paths = differing(walk, git, &source, &index);
    paths.retain(|path| revision != Some("HEAD") || !is_committed(walk, path));
    put_back(walk, git, &paths, &source);
    Some(())
}

/// Brings `index` up to what earlier commands of the line have staged and unstaged.
fn follow_index(walk: &mut Walk, git: &Command, files: &Pathspec, index: &mut Tree) {
    for (step, time, _) in walk.git.index.clone() {
        match step {
            Step::Stage(staged, _) => index.retain(|path, _| {
                !staged.matches(path) || walk.node(path) != walk.as_of(time, |walk| walk.node(path))
            }),
            Step::Unstage(unstaged, revision) => {
                let tree = entries(walk, git, Some(&revision), files).unwrap_or_default();
                index.retain(|path, _| !unstaged.matches(path));
                index.extend(tree.into_iter().filter(|(path, _)| unstaged.matches(path)));
            }
            _ => {}
        }
    }
}

pub(super) fn check_out_paths(
    walk: &mut Walk,
    git: &Command,
    revision: Option<&str>,
    paths: &[String],
) {
    let files = git.pathspec(walk, paths);
    if git.call.has_any("-m -p") {
        return walk.opaque("git chooses what the files get");
    }
    overwrite(walk, git, revision, &files, git.call.has("--no-overlay"));
    if revision.is_some() {
        index::log(walk, Step::Stage(files, Staging::Untracked));
    }
}

pub(super) fn restore(walk: &mut Walk, git: &Command) {
    let call = git.call;
    if call.operands.is_empty() && !call.has("--pathspec-from-file") || call.has_any("-m -p") {
        return walk.opaque("git chooses what the files get");
    }
    let files = git.pathspec(walk, &call.operands);
    let revision = call.value("-s").or(call.has("-S").then_some("HEAD"));
    if call.has("-W") || !call.has("-S") {
        overwrite(walk, git, revision, &files, !call.has("--overlay"));
    }
    if call.has("-S") {
        index::log(walk, Step::Unstage(files, revision.unwrap_or("HEAD").into()));
    }
}

/// Throws away uncommitted changes while moving to `revision`. A clean file that follows `HEAD`
/// is not reported.
pub(super) fn discard_changes(walk: &mut Walk, git: &Command, revision: &str) -> Option<()> {
    let files = git.everything();
    let (head, index) =
        (entries(walk, git, Some("HEAD"), &files)?, entries(walk, git, None, &files)?);
    let mut dirty = differing(walk, git, &head, &index);
    // What the line has staged is tracked by now.
    for (step, ..) in walk.git.index.clone() {
        if let Step::Stage(staged, Staging::Untracked) = step {
            let added = untracked(walk, git, false).into_iter();
            dirty.extend(added.filter(|path| staged.matches(path)));
        }
    }
    dirty.retain(|path| revision != "HEAD" || !is_committed(walk, path));
    let moves = revision != "HEAD" && !dirty.is_empty();
    let target =
        if moves { entries(walk, git, Some(revision), &files) } else { None }.unwrap_or(head);
    dirty.retain(|path| !is_same(walk, path, target.get(path)));
    put_back(walk, git, &dirty, &target);
    Some(())
}

pub(super) fn reset(walk: &mut Walk, git: &Command) {
    let call = git.call;
    let (revision, paths) = git.revision_and_paths(walk);
    let revision = revision.unwrap_or("HEAD");
    if call.has("--hard") {
        discard_changes(walk, git, revision);
    }
    if paths.is_empty() && (revision != "HEAD" || call.has_any("--hard --merge --keep")) {
        walk.opaque("git reset moves HEAD or changes files");
    }
    if !call.has("--soft") {
        let files = if paths.is_empty() { git.everything() } else { git.pathspec(walk, paths) };
        index::log(walk, Step::Unstage(files, revision.into()));
    }
}

/// `git checkout-index` and `git read-tree`.
pub(super) fn plumbing(walk: &mut Walk, git: &Command) {
    let call = git.call;
    if call.name == "git read-tree" {
        let revision = call.operands.last().filter(|_| call.has("-u") && call.has("--reset"));
        revision.and_then(|revision| overwrite(walk, git, Some(revision), &git.everything(), true));
    } else if call.has("-f")
        && !call.has("--prefix")
        && (call.has("-a") || !call.operands.is_empty())
    {
        let files = git.pathspec(walk, &call.operands);
        overwrite(walk, git, None, &files, false);
    }
}

/// The guarded files that git does not track: the ignored ones, or the others.
pub(super) fn untracked(walk: &mut Walk, git: &Command, ignored: bool) -> Vec<PathBuf> {
    let matters = walk.scope.reaches(git.top(), Access::Write);
    let found = matters.then(|| ask(walk, |ask| ask.untracked(git.top(), ignored))).flatten();
    let paths = found.into_iter().flatten().map(|path| git.top().join(path));
    paths.filter(|path| walk.is_guarded(path)).collect()
}

pub(super) fn clean(walk: &mut Walk, git: &Command) {
    let call = git.call;
    let here = [".".to_owned()];
    let files = git.pathspec(walk, if call.operands.is_empty() { &here } else { &call.operands });
    let mut paths = if call.has("-X") { Vec::new() } else { untracked(walk, git, false) };
    if call.has_any("-x -X") {
        paths.extend(untracked(walk, git, true));
    }
    let is_staged = |path: &Path| {
        walk.git.index.iter().any(|entry| matches!(&entry.0, Step::Stage(staged, Staging::Untracked) if staged.matches(path)))
    };
    let is_spared = |path: &Path| {
        let name = from_path(path.strip_prefix(git.top()).unwrap_or(path));
        let fits =
            |pattern: &str| glob::matches(&format!("**/{}/**", pattern.trim_matches('/')), &name);
        !call.has("-X") && call.values("-e").any(fits)
    };
    paths.retain(|path| {
        files.matches(path) && !is_spared(path) && (call.has("-x") || !is_staged(path))
    });
    if !paths.is_empty() && !call.has("-d") && call.operands.is_empty() {
        // Without -d, git stays out of directories in which it tracks nothing.
        let tracked = ask(walk, |ask| ask.files(git.top(), None, &[])).unwrap_or_default();
        let dirs: BTreeSet<_> = tracked.iter().flat_map(|e| e.path.ancestors().skip(1)).collect();
        paths.retain(|path| {
            let dir = path.parent().and_then(|dir| dir.strip_prefix(git.top()).ok());
            dir.is_none_or(|dir| dir.as_os_str().is_empty() || dirs.contains(dir))
        });
    }
    paths.iter().for_each(|path| walk.remove_if_present(path));
}
