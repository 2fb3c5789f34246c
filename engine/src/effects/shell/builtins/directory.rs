//! The builtins that change and show the working directory.

use std::rc::Rc;

use super::{options, value};
use crate::effects::walk::text::{self, UNKNOWN, from_path, is_known, to_path};
use crate::effects::walk::{Links, Status, Walk};
use crate::repo;

pub(super) fn change_dir(walk: &mut Walk, name: &str, words: &[String]) -> Status {
    let (options, operands) = options(words, "");
    let here = walk.variable("PWD").unwrap_or(UNKNOWN.into());
    let word = match (name, operands.first().map(String::as_str)) {
        ("cd", None) => walk.variable("HOME"),
        (_, None) => Rc::make_mut(&mut walk.shell.pushed_dirs).pop(),
        (_, Some("-")) => walk.variable("OLDPWD"),
        (_, Some(word)) => Some(word.into()),
    };
    let word = word.unwrap_or(UNKNOWN.into());
    let search =
        walk.variable("CDPATH").filter(|_| !word.starts_with(['/', '.'])).unwrap_or_default();
    let mut elsewhere = search.split_terminator(':').map(|dir| text::join(dir, &word));
    let word = elsewhere.find(|place| walk.kind_of(place).is_some()).unwrap_or(word.clone());
    if name == "pushd" {
        Rc::make_mut(&mut walk.shell.pushed_dirs).push(here.clone());
    }
    let is_placed = !walk.starts_anywhere(&word);
    let logical = Some(to_path(&here).join(to_path(&word))).filter(|p| is_placed && p.has_root());
    let logical =
        logical.map(|path| repo::normalize(&path)).filter(|_| value(&options, 'P').is_none());
    let by_name = logical.as_ref().and_then(|path| walk.resolve(path, Links::Follow));
    let (dir, logical) = match by_name.filter(|dir| walk.is_dir(dir)) {
        Some(dir) => (Some(dir), logical),
        None => (walk.locate(&word, Links::Follow), None),
    };
    let exists = dir.as_ref().is_some_and(|dir| walk.is_dir(dir));
    let is_missing = !exists && is_known(&word) && !walk.has_lost_track();
    let old = std::mem::replace(&mut walk.shell.dir, dir);
    if is_missing && walk.shell.dir_on_failure.is_none() {
        walk.shell.dir_on_failure = old;
    }
    walk.shell.logical_dir = logical;
    walk.set_variable("OLDPWD", here);
    if exists { Status::Success } else { Status::Likely }
}

pub(super) fn print_dir(walk: &mut Walk, _: &str, words: &[String]) -> Status {
    let dir = if words.is_empty() {
        walk.variable("PWD")
    } else {
        walk.shell.dir.as_ref().map(from_path)
    };
    walk.print_text(dir.unwrap_or(UNKNOWN.into()) + "\n");
    Status::Success
}
