//! `patch` and `git apply`, from the content of the patch, and the `diff` that makes one.

use std::path::Path;

use diffy::patch_set::{FileOperation, FilePatch, ParseOptions, PatchSet};

use super::{Call, files, regular};
use crate::effects::walk::text::{self, base_name, from_path};
use crate::effects::walk::{Data, Links, Node, Status, Walk};
use crate::glob;
use crate::repo::Kind;

/// Comparing texts and placing hunks take quadratic time, so larger files give unknown results.
const COMPARED_BYTES: usize = 1 << 20;

pub fn patch(walk: &mut Walk, call: &Call) -> Status {
    let source = walk.read_word(call.value("-i").or(call.operand(1)).unwrap_or("-"));
    walk.print_unknown();
    if !apply(walk, call, source, None)
        && let Some(word) = call.value("-o").or(call.operand(0))
    {
        walk.write_word(word, Data::UNKNOWN, false);
    }
    Status::Likely
}

/// `git apply` in the checkout at `top`.
pub fn git_apply(walk: &mut Walk, call: &Call, top: &Path) {
    if !call.has_any("--check --stat --numstat --summary --cached") || call.has("--apply") {
        let source = walk.read_words(&call.operands);
        apply(walk, call, source, Some(top));
    }
}

/// Says whether the patch could be read.
fn apply(walk: &mut Walk, call: &Call, source: Data, top: Option<&Path>) -> bool {
    let text = walk.text(source);
    let is_git = text.starts_with("diff --git ") || text.contains("\ndiff --git ");
    let options = if is_git { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
    let patches: Vec<_> = PatchSet::parse(&text, options).collect();
    let is_read = patches.iter().all(Result::is_ok) && (!patches.is_empty() || text.is_empty());
    if !is_read || !text::is_known(&text) {
        walk.opaque("the patch is not known in full");
    }
    let base = top.filter(|_| is_git).map(from_path).unwrap_or_default();
    patches.iter().flatten().for_each(|patch| _ = apply_file(walk, call, patch, &base));
    is_read
}

fn apply_file(walk: &mut Walk, call: &Call, patch: &FilePatch<str>, base: &str) -> Option<()> {
    let is_git = call.name != "patch";
    let strip = call.value("-p").and_then(|count| count.parse().ok()).or(is_git.then_some(1));
    let stripped = |name: &str| match strip {
        Some(count) => {
            name.splitn(usize::saturating_add(count, 1), '/').last().unwrap_or(name).to_owned()
        }
        None => base_name(name).into(),
    };
    let (mut old, mut new, keeps_old) = match patch.operation() {
        FileOperation::Create(name) => (None, Some(stripped(name)), false),
        FileOperation::Delete(name) => (Some(stripped(name)), None, false),
        FileOperation::Rename { from, to } => (Some(from.to_string()), Some(to.to_string()), false),
        FileOperation::Copy { from, to } => (Some(from.to_string()), Some(to.to_string()), true),
        FileOperation::Modify { original, modified } => {
            let (original, modified) = (stripped(original), stripped(modified));
            let is_new_name = walk.kind_of(&text::join(base, &modified)).is_some()
                || walk.kind_of(&original).is_none();
            let name = if is_new_name { modified } else { original };
            (Some(name.clone()), Some(name), false)
        }
    };
    if call.has("-R") {
        std::mem::swap(&mut old, &mut new);
    }
    let name = new.as_ref().or(old.as_ref())?;
    let is_named = |option| call.values(option).any(|pattern| glob::name_matches(pattern, name));
    if is_named("--exclude") || call.has("--include") && !is_named("--include") {
        return None;
    }
    let place = |name: String| match call.operand(0).filter(|_| !is_git) {
        Some(given) => given.into(),
        None => text::join(
            base,
            &text::join(call.value("--directory").filter(|_| is_git).unwrap_or_default(), &name),
        ),
    };
    let old = old.and_then(|name| walk.target(&place(name), Links::Follow));
    let before = old.as_ref().map_or(Data::EMPTY, |path| walk.content(path));
    let after = patched(walk, patch, call.has("-R"), before);
    if let Some(output) = call.value("-o") {
        walk.write_word(output, after, false);
        return None;
    }
    match (old, new.and_then(|name| walk.target(&place(name), Links::Follow))) {
        (Some(old), None) => walk.remove(&old),
        (Some(old), Some(new)) if !keeps_old => {
            files::back_up(walk, &old, if call.has("-b") { ".orig" } else { "" });
            walk.rename(&old, &new);
            walk.edit(&new, after);
        }
        (_, new) => walk.put_with_dirs(&new?, Node::File(after)),
    }
    Some(())
}

fn patched(walk: &mut Walk, patch: &FilePatch<str>, is_reversed: bool, before: Data) -> Data {
    let Some(hunks) = patch.patch().as_text() else { return Data::UNKNOWN };
    let hunks = if is_reversed { hunks.reverse() } else { hunks.clone() };
    let text = hunks.to_string();
    walk.later(move |walk| {
        let before = walk.known(before)?;
        let hunks = diffy::Patch::from_str(&text).ok()?;
        walk.compute(before.len().saturating_mul(hunks.hunks().len()))?;
        // diffy tries each line number from the one that a hunk claims.
        let is_near = |hunk: &diffy::Hunk<str>| hunk.new_range().end() <= before.len() + text.len();
        hunks.hunks().iter().all(is_near).then(|| diffy::apply(&before, &hunks).ok())?
    })
}

pub fn diff(walk: &mut Walk, call: &Call) -> Status {
    let [old, new] = call.operands.as_slice() else { return regular::run(walk, call) };
    if call.has_any("-q -s") && call.has_only("-q -s") {
        return are_same(walk, old, new).into();
    }
    if !call.has("-u") || !call.has_only("-u") || walk.kind_of(new) == Some(Kind::Dir) {
        return regular::run(walk, call);
    }
    let (before, after) = (walk.read_word(old), walk.read_word(new));
    let (old, new) = (old.clone(), new.clone());
    walk.print_later(move |walk| {
        let (before, after) = (walk.known(before)?, walk.known(after)?);
        (before.len() + after.len() <= COMPARED_BYTES).then_some(())?;
        walk.compute(before.lines().count().saturating_mul(after.lines().count()))?;
        let mut options = diffy::DiffOptions::new();
        options.set_original_filename(old).set_modified_filename(new);
        Some(if before == after {
            String::new()
        } else {
            options.create_patch(&before, &after).to_string()
        })
    });
    Status::Unknown
}

/// Worked out only for a guarded file, which a later command may be about to change.
fn are_same(walk: &mut Walk, first: &str, second: &str) -> Option<bool> {
    let (first, second) = (walk.locate(first, Links::Follow)?, walk.locate(second, Links::Follow)?);
    (!walk.has_lost_track() && (walk.is_guarded(&first) || walk.is_guarded(&second)))
        .then_some(())?;
    Some(walk.file_text(&first)? == walk.file_text(&second)?)
}

/// The tool for the `*** Begin Patch` format, run as a program.
pub fn apply_patch(walk: &mut Walk, call: &Call) -> Status {
    let patch = call.words.first().cloned().unwrap_or_else(|| {
        let input = walk.input();
        walk.text(input)
    });
    if !text::is_known(&patch) {
        walk.opaque("part of the patch is not known");
    }
    walk.apply_envelope(&patch)
}
