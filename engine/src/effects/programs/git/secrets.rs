//! The read-protected files that a diff or a search would print although it does not name them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::output::SAFE_OPTIONS;
use super::{Command, printed, questioner};
use crate::effects::Access;
use crate::effects::walk::text::is_known;
use crate::effects::walk::{Act, Walk};
use crate::platform;
use crate::repo::{Ignored, Kind};

/// Besides [`SAFE_OPTIONS`]: counts of commits, and what only changes how lines are printed.
const HARMLESS_OPTIONS: &str =
    "-0 -2 -3 -4 -5 -6 -7 -8 -9 -v -P -h -H --oneline --color --patch --line-number";

/// Asks git which files the subcommand `name` would show, but only if a guarded one may be tracked.
pub(super) fn report_shown(walk: &mut Walk, git: &Command, name: &str) {
    let call = git.call;
    if !call.words.iter().all(|word| is_known(word)) {
        return;
    }
    let secrets = if name == "grep" { tracked(walk, git) } else { nearby(walk, git) };
    if secrets.is_empty() {
        return;
    }
    let only_names: &[&str] = match name {
        "grep" => &["-l", "-z", "--full-name"],
        "diff" => &["--name-only", "-z", "--no-ext-diff", "--no-textconv"],
        _ => &[
            "--name-only",
            "-z",
            "--no-ext-diff",
            "--no-textconv",
            "--no-show-signature",
            "--format=",
        ],
    };
    let mut words = [&[name], only_names].concat();
    if call.has_only(&format!("{SAFE_OPTIONS} {HARMLESS_OPTIONS}"))
        && !call.has_any("--format --pretty")
    {
        words.extend(call.words.iter().map(String::as_str).filter(|word| *word != "--oneline"));
    } else {
        // Without its other options, the command shows no fewer files.
        let (before, after) =
            call.operands.split_at(call.before_dashes.unwrap_or(call.operands.len()));
        let staged = call.has_any("--cached --staged").then_some("--cached");
        let dashes = call.before_dashes.map(|_| "--");
        let kept = staged.into_iter().chain(before.iter().map(String::as_str)).chain(dashes);
        words.extend(kept.chain(after.iter().map(String::as_str)));
    }
    let answer = printed(walk, &git.dir, &words).unwrap_or_default();
    for shown in answer.split(|byte| *byte == 0) {
        // A search of a revision puts that in front of each name.
        let after_revision = shown.splitn(2, |byte| *byte == b':').last().unwrap_or(shown);
        let paths = [shown, after_revision]
            .map(|name| git.top().join(platform::path_from(name.trim_ascii_start())));
        if let Some(secret) = paths.iter().find(|path| secrets.contains(*path)) {
            walk.note(secret, Act::Read);
        }
    }
}

/// The read-protected files in the index.
fn tracked(walk: &mut Walk, git: &Command) -> HashSet<PathBuf> {
    let scope = walk.scope;
    let ask = scope.reaches(git.top(), Access::Read).then(|| questioner(walk)).flatten();
    let entries = ask.and_then(|ask| ask.files(git.top(), None, &[]).ok()).unwrap_or_default();
    let paths = entries.into_iter().map(|entry| git.top().join(entry.path));
    paths.filter(|path| scope.guards(path, Access::Read)).collect()
}

/// The read-protected files that git does not ignore. A diff is too common to start git or list
/// the whole tree for, so it looks only at the top, where a glob leads, and below its operands.
fn nearby(walk: &mut Walk, git: &Command) -> HashSet<PathBuf> {
    let (scope, repo, ignored) = (walk.scope, walk.repo, Ignored::new(git.top()));
    let named: Vec<_> = git.call.operands.iter().map(|word| git.dir.join(word)).collect();
    let is_named =
        |dir: &Path| named.iter().any(|place| place.starts_with(dir) || dir.starts_with(place));
    let enter = |dir: &Path| {
        let is_wanted = || dir == git.top() || is_named(dir) || scope.names(dir, Access::Read);
        is_wanted() && scope.reaches(dir, Access::Read) && !ignored.names(repo, dir, true)
    };
    let is_secret = |(path, kind): &(PathBuf, Kind)| {
        *kind == Kind::File && scope.guards(path, Access::Read) && !ignored.names(repo, path, false)
    };
    walk.below(git.top(), &enter).into_iter().filter(is_secret).map(|(path, _)| path).collect()
}
