//! Git commands that set changes aside or bring them in, and leave `HEAD` where it is.

use super::tree::{self, Tree};
use super::{Command, index, questioner};
use crate::effects::commit::Step;
use crate::effects::walk::text::is_known;
use crate::effects::walk::{Data, Walk};

pub(super) fn run(walk: &mut Walk, git: &Command, name: &str) {
    match name {
        "stash" | "stash push" | "stash save" => _ = push(walk, git),
        "stash pop" | "stash apply" => bring_back(walk, git),
        "stash drop" => _ = walk.git.stashes.pop(),
        "stash clear" => walk.git.stashes.clear(),
        _ => {}
    }
}

fn push(walk: &mut Walk, git: &Command) -> Option<()> {
    let call = git.call;
    let has_paths = !call.operands.is_empty() && call.name != "git stash save";
    let files = if has_paths { git.pathspec(walk, &call.operands) } else { git.everything() };
    if call.has_any("-p -S") {
        walk.git.stashes.push(Vec::new());
        walk.opaque("git chooses what is set aside");
        return None;
    }
    let index = tree::entries(walk, git, None, &files)?;
    let kept = if call.has("-k") {
        index.clone()
    } else {
        tree::entries(walk, git, Some("HEAD"), &files)?
    };
    let mut paths = tree::differing(walk, git, &kept, &index);
    for (options, ignored) in [("-u -a", false), ("-a", true)] {
        if call.has_any(options) {
            paths.extend(
                tree::untracked(walk, git, ignored).into_iter().filter(|p| files.matches(p)),
            );
        }
    }
    paths.retain(|path| !tree::is_committed(walk, path));
    let saved = paths.iter().map(|path| (path.clone(), walk.node(path))).collect();
    walk.git.stashes.push(saved);
    tree::put_back(walk, git, &paths, &kept);
    if !call.has("-k") {
        index::log(walk, Step::Unstage(files, "HEAD".into()));
    }
    Some(())
}

fn bring_back(walk: &mut Walk, git: &Command) {
    walk.opaque("the stash is merged into the working files");
    let word = git.call.operand(0).unwrap_or("0");
    let number = word.trim_start_matches("stash@{").trim_end_matches('}').parse::<usize>().ok();
    let own = walk.git.stashes.len();
    let stash = match number {
        Some(number) if number < own => {
            for (path, node) in walk.git.stashes.get(own - 1 - number).cloned().unwrap_or_default()
            {
                walk.put(&path, node);
            }
            if git.call.name == "git stash pop" {
                walk.git.stashes.remove(own - 1 - number);
            }
            return;
        }
        Some(number) => format!("stash@{{{}}}", number - own),
        None => word.into(),
    };
    apply_difference(walk, git, &format!("{stash}^1"), &stash);
    let untracked = tree::entries(walk, git, Some(&format!("{stash}^3")), &git.everything());
    apply_trees(walk, git, &Tree::new(), &untracked.unwrap_or_default());
}

/// `cherry-pick`, `revert` and `merge`, when they stop before committing.
pub(super) fn merge(walk: &mut Walk, git: &Command) {
    let call = git.call;
    let is_merge = call.name == "git merge";
    if !call.has_any("--no-commit --squash") || is_merge && !call.has_any("--squash --no-ff") {
        return;
    }
    for revision in call.operands.iter().filter(|revision| is_known(revision)) {
        let (older, newer) = match revision.split_once("..") {
            _ if is_merge => {
                let question = ["merge-base", "--end-of-options", "HEAD", revision];
                let base = questioner(walk).and_then(|ask| ask.text(git.top(), &question).ok());
                (base.unwrap_or("HEAD".into()), revision.as_str())
            }
            Some((older, newer)) => (older.into(), if newer.is_empty() { "HEAD" } else { newer }),
            None => (format!("{revision}^"), revision.as_str()),
        };
        match call.name.as_str() {
            "git revert" => apply_difference(walk, git, newer, &older),
            _ => apply_difference(walk, git, &older, newer),
        }
    }
}

fn apply_difference(walk: &mut Walk, git: &Command, from: &str, to: &str) {
    let mut tree = |revision| tree::entries(walk, git, Some(revision), &git.everything());
    if let Some((from, to)) = tree(from).zip(tree(to)) {
        apply_trees(walk, git, &from, &to);
    }
}

/// Applies the difference to working files that are as in `from`. Git refuses or merges others.
fn apply_trees(walk: &mut Walk, git: &Command, from: &Tree, to: &Tree) {
    let paths = to.keys().chain(from.keys().filter(|path| !to.contains_key(*path)));
    let changed = paths.filter(|path| from.get(*path) != to.get(*path));
    let changed: Vec<_> =
        changed.filter(|path| !tree::is_same(walk, path, to.get(*path))).collect();
    let (clean, merged): (Vec<_>, Vec<_>) =
        changed.into_iter().cloned().partition(|path| tree::is_same(walk, path, from.get(path)));
    tree::put_back(walk, git, &clean, to);
    // A merge may well keep all that the file has; the files are checked afterwards.
    merged.iter().for_each(|path| walk.append(path, Data::UNKNOWN));
}
