//! grep, ripgrep and the search tool. A search of a tree reads only the files it would print from.

use std::path::{Path, PathBuf};

use super::regexes::{self, Dialect};
use super::tree_filter::TreeFilter;
use super::{Call, Effects, Program};
use crate::effects::Access;
use crate::effects::limits::ENTRIES_IN_FULL;
use crate::effects::walk::text::{self, UNKNOWN, from_path};
use crate::effects::walk::{Data, Links, Status, Walk};
use crate::repo::Kind;

/// With more files than this, they come from a wildcard or a list and are judged as a tree's are.
const NAMED_FILES: usize = 3;

#[derive(Clone)]
struct Search {
    call: Call,
    pattern: String,
    roots: Vec<String>,
    is_recursive: bool,
    regex: Option<Option<regex::Regex>>,
}

pub fn run(walk: &mut Walk, call: &Call) -> Status {
    let mut patterns = call.scripts(walk);
    let has_pattern = !patterns.is_empty() || call.has("--files");
    patterns.extend(call.operand(0).filter(|_| !has_pattern).map(Into::into));
    let roots = call.operands_from(usize::from(!has_pattern)).to_vec();
    let is_grep = call.name.ends_with("grep");
    let is_recursive =
        if is_grep { call.has_any("-r -R") } else { !roots.is_empty() || walk.stream(0).is_none() };
    let mut search = Search {
        call: call.clone(),
        pattern: combine(call, &patterns),
        roots,
        is_recursive,
        regex: None,
    };
    if search.roots.is_empty() && is_recursive {
        search.roots.push(String::new());
    }
    if call.effects() == Effects::Opaque {
        walk.opaque("the search runs another program");
    }
    let input = if search.roots.is_empty() { walk.input() } else { Data::EMPTY };
    if call.has("-q") {
        return search.status(walk).into();
    }
    if !call.has_any("-l -L -c --files --files-without-match")
        || !is_grep && call.has("-L") && !call.has_any("-l -c")
    {
        search.report_reads(walk);
    }
    walk.print_later(move |walk| search.output(walk, input));
    Status::Unknown
}

impl Walk<'_> {
    pub fn search_tool(&mut self, path: &str, pattern: &str, glob: Option<&str>) {
        let globs = glob.into_iter().flat_map(str::split_whitespace).flat_map(|glob| ["-g", glob]);
        let words = ["--hidden", "-e", pattern].into_iter().chain(globs).chain(["--", path]);
        let words: Vec<_> = words.map(String::from).collect();
        run(self, &Call::read("rg", Program::built_in("rg").unwrap_or_default(), &words, false));
    }
}

fn combine(call: &Call, patterns: &[String]) -> String {
    let dialect = match call.name.as_str() {
        name if name == "fgrep" || call.has("-F") => Dialect::Fixed,
        name if !name.ends_with("grep") || call.has("-P") => Dialect::Perl,
        name if name == "egrep" || call.has("-E") => Dialect::Extended,
        _ => Dialect::Basic,
    };
    let each = patterns
        .iter()
        .flat_map(|text| text.trim_end_matches('\n').split('\n'))
        .map(|p| regexes::translate(p, dialect));
    let any = each.collect::<Vec<_>>().join("|");
    match (call.has("-x"), call.has("-w")) {
        (true, _) => format!("^(?:{any})$"),
        (_, true) => format!(r"\b(?:{any})\b"),
        _ => any,
    }
}

impl Search {
    fn line_end(&self) -> &'static str {
        if self.call.has("-z") && self.call.name == "grep" { "\0" } else { "\n" }
    }

    /// The lines that are selected, if that can be told.
    fn selected<'t>(&mut self, walk: &mut Walk, text: &'t str) -> Option<Vec<&'t str>> {
        let end = self.line_end();
        let is_lower = self.call.has("-S") && !self.pattern.contains(char::is_uppercase);
        let any_case = self.call.has("-i") || is_lower;
        let regex = self
            .regex
            .get_or_insert_with(|| regexes::compile(walk, &self.pattern, any_case))
            .as_ref()?;
        let inverts = self.call.has("-v");
        Some(text.split_terminator(end).filter(|line| regex.is_match(line) != inverts).collect())
    }

    fn finds_in(&mut self, walk: &mut Walk, path: &Path) -> Option<bool> {
        let text = walk.file_text(path)?;
        Some(!self.selected(walk, &text)?.is_empty())
    }

    /// Whether `grep -q` succeeds. It is worked out only for one guarded file, which a later
    /// command may be about to change.
    fn status(&mut self, walk: &mut Walk) -> Option<bool> {
        let [word] = self.roots.as_slice() else { return None };
        let path = walk.locate(word, Links::Follow).filter(|path| walk.is_guarded(path))?;
        if walk.has_lost_track() && walk.shell.loops == 0 {
            None
        } else {
            self.finds_in(walk, &path)
        }
    }

    /// The directory that a root names, if it is searched as a tree.
    fn tree(&self, walk: &mut Walk, word: &str) -> Option<PathBuf> {
        let dir = self
            .is_recursive
            .then(|| walk.locate(if word.is_empty() { "." } else { word }, Links::Follow))??;
        walk.is_dir(&dir).then_some(dir)
    }

    fn report_reads(&mut self, walk: &mut Walk) {
        let scope = walk.scope;
        for word in self.roots.clone() {
            let files = match self.tree(walk, &word) {
                Some(dir) if scope.reaches(&dir, Access::Read) => {
                    let mut filter = TreeFilter::new(&self.call, &dir);
                    filter.files(
                        walk,
                        &|_, dir| {
                            scope.reaches(dir, Access::Read) && !dir.ends_with(".git/objects")
                        },
                        &|path| scope.guards(path, Access::Read),
                    )
                }
                Some(_) => continue,
                None if self.roots.len() <= NAMED_FILES => {
                    walk.read_word(&word);
                    continue;
                }
                None => walk
                    .locate(&word, Links::Follow)
                    .filter(|path| scope.guards(path, Access::Read))
                    .into_iter()
                    .collect(),
            };
            for path in files {
                if self.finds_in(walk, &path) != Some(false) {
                    walk.read(&path);
                }
            }
        }
    }

    fn output(&mut self, walk: &mut Walk, input: Data) -> Option<String> {
        let is_grep = self.call.name.ends_with("grep");
        let inverts = self.call.has(if is_grep { "-L" } else { "--files-without-match" });
        if !inverts && !self.call.has_any("-l --files") {
            self.call.has_only("-e -f -v -i -E -F -P -w -x -s -h -o -z").then_some(())?;
            let text = match self.roots.as_slice() {
                [] => walk.known(input)?,
                [word] => {
                    walk.locate(word, Links::Follow).and_then(|path| walk.file_text(&path))?
                }
                _ => return None,
            };
            let mut lines = self.selected(walk, &text)?;
            if self.call.has("-o") {
                let regex = self.regex.as_ref()?.as_ref()?;
                lines = lines
                    .iter()
                    .flat_map(|line| regex.find_iter(line))
                    .map(|found| found.as_str())
                    .collect();
            }
            return Some(text::lines(lines, self.line_end()));
        }
        let mut names = Vec::new();
        for word in self.roots.clone() {
            let files: Vec<_> = match self.tree(walk, &word) {
                Some(dir) => {
                    let mut filter = TreeFilter::new(&self.call, &dir);
                    let files =
                        filter.files(walk, &|walk, dir| walk.is_worth_listing(dir), &|_| true);
                    names.extend(filter.has_skipped.then(|| UNKNOWN.into()));
                    let name = |path: &Path| {
                        text::join(&word, &from_path(path.strip_prefix(&dir).unwrap_or(path)))
                    };
                    files.into_iter().map(|path| (name(&path), path)).collect()
                }
                None => vec![(word.clone(), walk.locate(&word, Links::Follow)?)],
            };
            let is_long = files.len() > ENTRIES_IN_FULL;
            names.extend(is_long.then(|| UNKNOWN.into()));
            for (name, path) in files {
                if is_long && !walk.is_guarded(&path) || walk.kind(&path) != Some(Kind::File) {
                    continue;
                }
                match self
                    .call
                    .has("--files")
                    .then_some(true)
                    .or_else(|| self.finds_in(walk, &path))
                {
                    Some(found) => names.extend((found != inverts).then_some(name)),
                    None => names.push(UNKNOWN.into()),
                }
            }
        }
        Some(text::lines(names, if self.call.has("--null") { "\0" } else { "\n" }))
    }
}
