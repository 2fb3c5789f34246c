//! Programs that copy, move or link files to a destination.

use std::path::{Path, PathBuf};

use super::{Call, files};
use crate::effects::walk::text::{self, base_name, from_path, to_path};
use crate::effects::walk::{Act, Data, Links, Node, Status, Walk, is_device};
use crate::effects::{Access, limits};
use crate::glob;
use crate::repo::Kind;

/// How one file or tree is copied.
#[derive(Default)]
struct Copier<'a> {
    is_recursive: bool,
    /// A file at the destination is replaced, so a link there is not written through.
    replaces: bool,
    keeps_existing: bool,
    only_newer: bool,
    /// A file of the same size and time is taken to be the same.
    skips_same: bool,
    /// What the source lacks is removed from the destination.
    prunes: bool,
    removes_source: bool,
    backup_suffix: &'a str,
    /// Patterns, each of which includes (`true`) or excludes; the first that matches decides.
    filters: Vec<(bool, &'a str)>,
}

/// Each source with the path that it gets.
pub fn placements(walk: &mut Walk, call: &Call) -> Vec<(String, String)> {
    let (destination, sources) = match (call.value("-t"), call.operands.as_slice()) {
        (Some(dir), sources) => (dir, sources),
        (None, sources @ [_]) if call.name == "ln" => (".", sources),
        (None, [sources @ .., last]) => (last.as_str(), sources),
        (None, []) => return Vec::new(),
    };
    if !call.operands.iter().all(|word| text::is_known(word)) {
        walk.opaque("a name that it is given is not known");
    }
    let links = if call.name == "ln" && call.has("-n") { Links::Keep } else { Links::Follow };
    let is_dir = walk.locate(destination, links).is_some_and(|path| walk.is_dir(&path));
    let place = |source: &String| {
        let names_dir = destination.ends_with('/') && walk.kind_of(source) != Some(Kind::Dir);
        let is_into =
            !call.has("-T") && (is_dir || names_dir || sources.len() > 1 || call.has("-t"));
        let name =
            if call.has("--parents") { source.trim_start_matches('/') } else { base_name(source) };
        (source.clone(), if is_into { text::join(destination, name) } else { destination.into() })
    };
    sources.iter().map(place).collect()
}

/// `cp`, `install`, `mv` and `ln`.
pub fn transfer(walk: &mut Walk, call: &Call) -> Status {
    if call.name == "install" && call.has("-d") {
        return files::make_dir(walk, call);
    }
    if call.has("-v") {
        walk.print(Data::UNKNOWN);
    }
    let is_link = matches!(&*call.name, "ln" | "link");
    let backs_up = call.has_any("-b --backup -S");
    let copier = Copier {
        is_recursive: call.has_any("-r -a"),
        replaces: call.name != "cp" || call.has("--remove-destination") || backs_up,
        keeps_existing: if is_link {
            !call.has("-f") && !backs_up
        } else {
            call.has("-n") || call.value("--update") == Some("none")
        },
        only_newer: call.has_any("-u --update") && call.value("--update") != Some("all"),
        backup_suffix: call.value("-S").unwrap_or(if backs_up { "~" } else { "" }),
        ..Copier::default()
    };
    let keeps_links = call.name == "mv" || call.has_any("-r -a -P -d") && !call.has_any("-L -H");
    for (source, destination) in placements(walk, call) {
        let from = match call.name.as_str() {
            "mv" => walk.target(&source, Links::Keep),
            _ => walk.locate(&source, if keeps_links { Links::Keep } else { Links::Follow }),
        };
        let Some(to) = walk.target(&destination, Links::Keep) else {
            match from {
                Some(from) if call.name == "mv" => walk.remove(&from),
                _ if is_link => {}
                _ => {
                    let content = walk.read_word(&source);
                    walk.write_word(&destination, content, false);
                }
            }
            continue;
        };
        if call.has_any("-D --parents") {
            walk.make_dirs_above(&to);
        }
        match from.filter(|from| !is_device(from)) {
            from if !copier.makes_way(walk, from.as_deref(), &to) => {}
            _ if call.has("-s") && call.name != "install" => {
                let relative =
                    call.has("-r").then(|| walk.locate(&source, Links::Follow)).flatten();
                walk.put(&to, Node::Link(relative.unwrap_or(to_path(&source))));
            }
            Some(from) if call.name == "mv" => walk.rename(&from, &to),
            Some(from) if (is_link || call.has("-l")) && !walk.is_dir(&from) => {
                let content = walk.read(&from);
                walk.put(&to, Node::File(content));
                walk.files.twins.push((from, to));
            }
            Some(from) => {
                copier.copy(walk, &from, &to, "");
                let linked = if call.has("-l") {
                    walk.guarded_below(&from, Access::Write)
                } else {
                    Vec::new()
                };
                let twin = |(path, _): (PathBuf, Kind)| {
                    Some((to.join(path.strip_prefix(&from).ok()?), path))
                };
                walk.files.twins.extend(linked.into_iter().filter_map(twin));
            }
            None => {
                let content = walk.read_word(&source);
                copier.write(walk, &to, content);
            }
        }
    }
    Status::Likely
}

pub fn rsync(walk: &mut Walk, call: &Call) -> Status {
    walk.print(Data::UNKNOWN);
    let Some((destination, sources)) = call.operands.split_last() else { return Status::Failure };
    if call.has_any("--files-from --filter --exclude-from --include-from --backup-dir --existing") {
        walk.opaque("it chooses files in a way that is not followed");
    }
    let filters =
        call.options.iter().filter(|option| option.is("--include") || option.is("--exclude"));
    let copier = Copier {
        is_recursive: call.has_any("-r -a"),
        replaces: !call.has("--inplace"),
        keeps_existing: call.has("--ignore-existing"),
        only_newer: call.has("-u"),
        skips_same: !call.has_any("-I -c"),
        prunes: call.has("--delete"),
        removes_source: call.has("--remove-source-files"),
        backup_suffix: if call.has("-b") { call.value("--suffix").unwrap_or("~") } else { "" },
        filters: filters.filter_map(|o| Some((o.is("--include"), o.value.as_deref()?))).collect(),
    };
    let is_remote = |word: &str| word.split('/').next().is_some_and(|start| start.contains(':'));
    for source in sources {
        let links = if call.has_any("-a -l") { Links::Keep } else { Links::Follow };
        let from = walk.locate(source, links).filter(|_| !is_remote(source));
        if from.is_none() || is_remote(destination) {
            walk.opaque("what is on the other side is not known");
            if let Some(from) = &from {
                walk.read_tree(from);
            }
        }
        let is_tree = from.as_ref().is_some_and(|from| walk.is_dir(from));
        let is_into = is_tree
            || sources.len() > 1
            || destination.ends_with('/')
            || walk.kind_of(destination) == Some(Kind::Dir);
        let name = match source.ends_with('/') || source.ends_with('.') {
            _ if call.has("-R") => source.rsplit("/./").next().unwrap_or(source).trim_matches('/'),
            true => "",
            false => base_name(source),
        };
        let word = if is_into { text::join(destination, name) } else { destination.clone() };
        let Some(to) = walk.target(&word, Links::Keep).filter(|_| !is_remote(destination)) else {
            continue;
        };
        match from {
            _ if !name.is_empty() && !copier.includes(name, is_tree) => {}
            Some(from) if copier.makes_way(walk, Some(&from), &to) => {
                copier.copy(walk, &from, &to, name);
            }
            Some(_) => {}
            None => walk.write(&to, Data::UNKNOWN),
        }
    }
    Status::Likely
}

impl Copier<'_> {
    /// Says whether `to` is to be written, and backs it up if so.
    fn makes_way(&self, walk: &mut Walk, from: Option<&Path>, to: &Path) -> bool {
        if matches!(walk.kind(to), None | Some(Kind::Dir)) {
            return true;
        }
        let times = from.and_then(|from| walk.stat(from)).zip(walk.stat(to));
        let is_current = times.is_some_and(|(new, old)| {
            self.only_newer && new.modified <= old.modified
                || self.skips_same
                    && !self.removes_source
                    && (new.size, new.modified) == (old.size, old.modified)
        });
        let goes_ahead = !self.keeps_existing && !is_current && from != Some(to);
        if goes_ahead {
            files::back_up(walk, to, self.backup_suffix);
        }
        goes_ahead
    }

    fn write(&self, walk: &mut Walk, to: &Path, content: Data) {
        if self.replaces {
            walk.put(to, Node::File(content));
        } else if let Some(to) = walk.locate(&from_path(to), Links::Follow) {
            walk.write(&to, content);
        }
    }

    fn includes(&self, name: &str, is_dir: bool) -> bool {
        let fits = |pattern: &str| {
            let trimmed = pattern.strip_suffix("/***").unwrap_or(pattern).trim_end_matches('/');
            let anchored = trimmed.strip_prefix('/').map_or(format!("**/{trimmed}"), Into::into);
            let anchored = if pattern.ends_with("***") { anchored + "/**" } else { anchored };
            (is_dir || !pattern.ends_with('/')) && glob::matches(&anchored, name)
        };
        self.filters.iter().find(|(_, pattern)| fits(pattern)).is_none_or(|(includes, _)| *includes)
    }

    /// Copies `from`, which the filters know as `name`.
    fn copy(&self, walk: &mut Walk, from: &Path, to: &Path, name: &str) {
        let before = walk.files.now();
        let mut waiting = vec![(from.to_owned(), to.to_owned(), name.to_owned())];
        while let Some((from, to, name)) = waiting.pop().filter(|_| !walk.has_failed()) {
            match walk.kind(&from) {
                Some(Kind::Dir) if self.is_recursive => {
                    self.copy_dir(walk, before, (&from, &to, &name), &mut waiting);
                }
                Some(Kind::Dir) => continue,
                Some(Kind::Link) => {
                    let target = walk.link_target(&from).unwrap_or_default();
                    if walk.link_target(&to).as_ref() != Some(&target) {
                        walk.put(&to, Node::Link(target));
                    }
                }
                _ => {
                    let content = walk.read(&from);
                    self.write(walk, &to, content);
                }
            }
            if self.removes_source && !walk.is_dir(&from) {
                walk.remove(&from);
            }
        }
    }

    fn copy_dir(
        &self,
        walk: &mut Walk,
        before: usize,
        (from, to, name): (&Path, &Path, &str),
        waiting: &mut Vec<(PathBuf, PathBuf, String)>,
    ) {
        let Some(to) = &walk.resolve(to, Links::Follow) else { return };
        if walk.kind(to).is_none() && self.filters.is_empty() && !self.removes_source {
            walk.read_tree(from);
            walk.make_dirs_above(to);
            walk.files.set(to, Node::Dir(Some((from.into(), before))));
            return walk.note_tree(to, &Act::Write);
        }
        let matters = walk.scope.reaches(to, Access::Write) || walk.is_worth_listing(from);
        if !matters || walk.record.steps.len() > limits::COMMANDS {
            return walk.opaque("the tree is too large to copy file by file");
        }
        let entries = walk.as_of(before, |walk| walk.list(from));
        walk.make_dirs(to);
        let included = |entry, kind| {
            Some(text::join(name, &from_path(entry)))
                .filter(|n| self.includes(n, kind == Kind::Dir))
        };
        for (entry, kind) in if self.prunes { walk.list(to) } else { Vec::new() } {
            let is_extra = entries.binary_search_by(|other| other.0.cmp(&entry)).is_err();
            if is_extra && included(entry.clone(), kind).is_some() {
                walk.remove(&to.join(entry));
            }
        }
        for (entry, kind) in entries {
            let (from, to) = (from.join(&entry), to.join(&entry));
            if let Some(name) =
                included(entry, kind).filter(|_| self.makes_way(walk, Some(&from), &to))
            {
                waiting.push((from, to, name));
            }
        }
    }
}
