//! fd, which finds by a pattern on the name and skips what ripgrep skips.

use crate::effects::programs::regexes::{self, Dialect};
use crate::effects::programs::tree_filter::TreeFilter;
use crate::effects::programs::{Call, xargs};
use crate::effects::walk::text::{self, UNKNOWN, base_name, from_path};
use crate::effects::walk::{Links, Status, Walk};
use crate::glob;
use crate::text::command_line;

pub fn run(walk: &mut Walk, call: &Call) -> Status {
    let is_exec = |word: &String| matches!(word.as_str(), "-x" | "--exec" | "-X" | "--exec-batch");
    let mut parts = call.words.splitn(2, is_exec);
    let search = Call::read(&call.name, call.row.clone(), parts.next().unwrap_or_default(), false);
    let Some(command) = parts.next() else {
        walk.print_later(move |walk| {
            Some(text::lines(found(walk, &search)?, if search.has("-0") { "\0" } else { "\n" }))
        });
        return Status::Likely;
    };
    let command = command.strip_suffix(&[";".into()]).unwrap_or(command);
    let names = xargs::arguments_matter(walk, command).then(|| found(walk, &search)).flatten();
    let line = command_line("", command).replace("'{}'", "{}");
    xargs::run_for_each(walk, &line, &names.unwrap_or(vec![UNKNOWN.into()]));
    Status::Likely
}

/// The files that are found. Directories are not listed, and so stand as one unknown name.
fn found(walk: &mut Walk, call: &Call) -> Option<Vec<String>> {
    call.has_only("-e -t -g -F -i -0 --hidden --no-ignore --unrestricted --exclude")
        .then_some(())?;
    let pattern = call.operand(0).unwrap_or_default();
    let dialect = if call.has("-F") { Dialect::Fixed } else { Dialect::Perl };
    let any_case = call.has("-i") || !pattern.contains(char::is_uppercase);
    let regex = regexes::compile(walk, &regexes::translate(pattern, dialect), any_case);
    let fits = |name: &str| {
        let has_extension = call.values("-e").any(|end| name.ends_with(&format!(".{end}")));
        let is_named = if call.has("-g") {
            glob::name_matches(pattern, name)
        } else {
            regex.as_ref()?.is_match(name)
        };
        Some(is_named && (has_extension || !call.has("-e")))
    };
    let only_files = call.value("-t").map(|kind| kind.starts_with('f'));
    let mut names = Vec::from_iter((only_files != Some(true)).then(|| UNKNOWN.into()));
    let here = [".".to_owned()];
    for root in if call.operands.len() > 1 { call.operands_from(1) } else { &here } {
        let dir = walk.locate(root, Links::Follow).filter(|_| only_files != Some(false))?;
        let mut filter = TreeFilter::new(call, &dir);
        for path in filter.files(walk, &|walk, dir| walk.is_worth_listing(dir), &|_| true) {
            let name = text::join(root, &from_path(path.strip_prefix(&dir).ok()?));
            names.extend(fits(base_name(&name))?.then_some(name));
        }
        names.extend(filter.has_skipped.then(|| UNKNOWN.into()));
    }
    Some(names)
}
