//! Which branch is checked out, and which ones a push updates.

use super::{Command, questioner, tree};
use crate::effects::Push;
use crate::effects::walk::Walk;
use crate::effects::walk::text::{UNKNOWN, is_known};
use crate::repo::{Head, Worktree};

pub(super) fn head(walk: &mut Walk, checkout: &Worktree) -> Option<Head> {
    let repo = walk.repo;
    let heads = walk.git.heads.entry(checkout.top.clone());
    heads.or_insert_with(|| checkout.head(repo).into_iter().collect()).last().cloned()
}

pub(super) fn current(walk: &mut Walk, checkout: &Worktree) -> Option<String> {
    if let Head::Branch(name) = head(walk, checkout)? { Some(name) } else { None }
}

fn move_head(walk: &mut Walk, git: &Command, head: Head) {
    walk.git.heads.entry(git.top().into()).or_default().push(head);
}

/// `git checkout` and `git switch`.
pub(super) fn checkout(walk: &mut Walk, git: &Command) {
    let call = git.call;
    let created = call.value("-b").or(call.value("--orphan"));
    let (revision, paths) = match call.name.as_str() {
        "git checkout" if created.is_none() => git.revision_and_paths(walk),
        _ => (call.operand(0), &[][..]),
    };
    if !paths.is_empty() || call.has("--pathspec-from-file") {
        return tree::check_out_paths(walk, git, revision, paths);
    }
    if call.has("-f") {
        tree::discard_changes(walk, git, revision.unwrap_or("HEAD"));
    }
    walk.opaque("switching branches changes files and runs hooks");
    let head = match (created, revision) {
        (Some(name), _) => Some(Head::Branch(walk.shown(name))),
        (None, revision) if call.has("--detach") => {
            Some(Head::Detached(walk.shown(revision.unwrap_or("HEAD"))))
        }
        (None, Some("-" | "@{-1}")) => previous(walk, git),
        (None, Some(name)) if call.has("-t") => {
            name.split_once('/').map(|name| Head::Branch(name.1.into()))
        }
        (None, Some(name)) if is_commit(walk, git, name) => Some(Head::Detached(walk.shown(name))),
        (None, name) => {
            name.filter(|name| *name != "HEAD").map(|name| Head::Branch(walk.shown(name)))
        }
    };
    if let Some(head) = head {
        move_head(walk, git, head);
    }
}

fn is_commit(walk: &Walk, git: &Command, name: &str) -> bool {
    let has = |kind| git.checkout.has_ref(walk.repo, kind, name);
    name.contains(['~', '^', '@'])
        || name.len() >= 7 && name.chars().all(|c| c.is_ascii_hexdigit())
        || !has("heads") && (name.starts_with("origin/") || has("remotes") || has("tags"))
}

fn previous(walk: &mut Walk, git: &Command) -> Option<Head> {
    walk.git.heads.get(git.top()).and_then(|heads| heads.iter().rev().nth(1).cloned()).or_else(
        || {
            let name =
                questioner(walk)?.text(git.top(), &["rev-parse", "--abbrev-ref", "@{-1}"]).ok()?;
            Some(if name.is_empty() { Head::Detached("@{-1}".into()) } else { Head::Branch(name) })
        },
    )
}

/// `git branch` and `git tag`, which list names unless they are given one.
pub(super) fn name(walk: &mut Walk, git: &Command) {
    let call = git.call;
    let current = current(walk, &git.checkout);
    let lists = call.has_any("-l --contains --merged --no-merged --points-at");
    if lists || call.operands.is_empty() && !call.has_any("-u --unset-upstream") {
        walk.report_read_only();
    }
    if call.name != "git branch" {
        return;
    }
    // `-D` is short for `--delete --force`.
    if let Some(invocation) =
        walk.current().filter(|_| call.has("-D") || call.has("-d") && call.has("-f"))
    {
        invocation.flags.extend(["-D", "-d", "--delete", "-f", "--force"].map(String::from));
    }
    let shown = current.clone().filter(|_| call.has("--show-current"));
    walk.print_text(shown.unwrap_or(UNKNOWN.into()) + "\n");
    match call.operands.as_slice() {
        [new] if call.has("-m") => move_head(walk, git, Head::Branch(new.clone())),
        [old, new] if call.has("-m") && current.as_ref() == Some(old) => {
            move_head(walk, git, Head::Branch(new.clone()));
        }
        _ => {}
    }
}

pub(super) fn push(walk: &mut Walk, git: &Command) {
    let call = git.call;
    let current = current(walk, &git.checkout);
    let force = call.has_any("-f --force-with-lease --force-if-includes --mirror");
    let refspecs = call.operands_from(usize::from(!call.has("--repo")));
    let update = |refspec: &str| {
        let plain = refspec.trim_start_matches('+');
        let (source, destination) = plain.split_once(':').unwrap_or((plain, plain));
        let branch = match destination.trim_start_matches("refs/").trim_start_matches("heads/") {
            name if name.starts_with("tags/") => return None,
            "HEAD" | "@" => current.clone()?,
            name if name.is_empty() || name.contains('*') => "*".into(),
            name if is_known(name) => name.into(),
            name => walk.shown(name),
        };
        let delete = call.has("-d") || source.is_empty() && !destination.is_empty();
        Some(Push { branch, force: force || refspec.starts_with('+'), delete })
    };
    let pushes = match refspecs {
        _ if call.has_any("--all --mirror") => update("*").into_iter().collect(),
        [] if call.has("--tags") => Vec::new(),
        [] => update("HEAD").into_iter().collect(),
        [tag, _] if tag == "tag" => Vec::new(),
        _ => refspecs.iter().filter_map(|refspec| update(refspec)).collect(),
    };
    let Some(invocation) = walk.current() else { return };
    for (implied, spellings) in [('+', ["-f", "--force"]), (':', ["-d", "--delete"])] {
        if refspecs.iter().any(|refspec| refspec.starts_with(implied)) {
            invocation.flags.extend(spellings.map(String::from));
        }
    }
    invocation.git.get_or_insert_default().pushes = pushes;
}
