//! Which files of a tree a search looks at: by globs, types, ignore files and hidden names.

use std::path::{Path, PathBuf};

use ignore::types::TypesBuilder;

use super::Call;
use crate::effects::limits;
use crate::effects::walk::Walk;
use crate::effects::walk::text::{base_name, from_path};
use crate::glob::{self, IgnoreFile};
use crate::repo::Kind;

pub struct TreeFilter<'a> {
    call: &'a Call,
    root: &'a Path,
    /// Patterns that take a file in (`true`) or leave it out; the last that matches decides.
    globs: Vec<(bool, String)>,
    /// The ignore files that have been read, each with its directory.
    ignores: Vec<(PathBuf, IgnoreFile)>,
    skips_hidden: bool,
    skips_ignored: bool,
    /// Some directory was not entered because nothing in it can matter.
    pub has_skipped: bool,
}

impl<'a> TreeFilter<'a> {
    pub fn new(call: &'a Call, root: &'a Path) -> Self {
        let mut globs = Vec::new();
        for option in &call.options {
            let Some(value) = &option.value else { continue };
            if option.is("--include") || option.is("--exclude") {
                globs.push((option.is("--include"), value.clone()));
            } else if option.is("--exclude-dir") {
                globs.push((false, format!("{}/", value.trim_end_matches('/'))));
            } else if option.is("--iglob") {
                let pattern = value.trim_start_matches('!');
                let choices = glob::expand_braces(pattern).unwrap_or_default();
                globs.extend(choices.into_iter().map(|choice| (pattern == value, choice)));
            }
        }
        let is_plain = call.name.ends_with("grep");
        let unrestricted = call.options.iter().filter(|option| option.is("--unrestricted")).count();
        Self {
            call,
            root,
            globs,
            ignores: Vec::new(),
            skips_hidden: !is_plain && !call.has("--hidden") && unrestricted < 2,
            skips_ignored: !is_plain && !call.has("--no-ignore") && unrestricted < 1,
            has_skipped: false,
        }
    }

    /// The `wanted` files that the search takes, in the directories that `enter` accepts.
    pub fn files(
        &mut self,
        walk: &mut Walk,
        enter: &dyn Fn(&Walk, &Path) -> bool,
        wanted: &dyn Fn(&Path) -> bool,
    ) -> Vec<PathBuf> {
        let root = self.root;
        let above: Vec<_> =
            root.ancestors().skip(1).take_while(|dir| dir.starts_with(&walk.start)).collect();
        above.into_iter().rev().for_each(|dir| self.read_ignores(walk, dir));
        let (mut found, mut waiting) = (Vec::new(), vec![root.to_owned()]);
        while let Some(dir) = waiting.pop() {
            if dir.as_os_str().len() > limits::PATH_BYTES || !enter(walk, &dir) {
                self.has_skipped = true;
                continue;
            }
            self.ignores.retain(|(place, _)| dir.starts_with(place));
            let entries = walk.list(&dir);
            if entries.iter().any(|(name, _)| name == ".gitignore" || name == ".ignore") {
                self.read_ignores(walk, &dir);
            }
            for (name, kind) in entries {
                let path = dir.join(name);
                match kind {
                    Kind::Dir if self.takes(&path, true) => waiting.push(path),
                    Kind::File if wanted(&path) && self.takes(&path, false) => found.push(path),
                    _ => {}
                }
            }
        }
        self.of_wanted_types(found)
    }

    fn read_ignores(&mut self, walk: &mut Walk, dir: &Path) {
        if self.skips_ignored {
            let mut file = IgnoreFile::default();
            for name in [".gitignore", ".ignore"] {
                file.add(&walk.file_text(&dir.join(name)).unwrap_or_default());
            }
            self.ignores.push((dir.into(), file));
        }
    }

    fn takes(&self, path: &Path, is_dir: bool) -> bool {
        let name = from_path(path.strip_prefix(self.root).unwrap_or(path));
        let fits = |pattern: &str| {
            let plain = pattern.trim_end_matches('/');
            let anywhere = format!("**/{}", plain.trim_start_matches("./").trim_start_matches('/'));
            (is_dir || plain == pattern) && glob::matches(&anywhere, &name)
        };
        if let Some((takes, _)) = self.globs.iter().rev().find(|(_, pattern)| fits(pattern)) {
            return *takes;
        }
        let verdict = |(dir, file): &(PathBuf, IgnoreFile)| {
            file.ignores(&from_path(path.strip_prefix(dir).ok()?), is_dir)
        };
        let is_ignored = self.ignores.iter().rev().find_map(verdict) == Some(true);
        let is_hidden = base_name(&name).starts_with('.');
        let is_unlisted = !is_dir && self.globs.iter().any(|(takes, _)| *takes);
        !(is_ignored || is_unlisted || is_hidden && self.skips_hidden)
    }

    fn of_wanted_types(&self, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
        if self.call.name == "rg" && self.call.has_any("-t -T") && !files.is_empty() {
            let mut builder = TypesBuilder::new();
            builder.add_defaults();
            self.call.values("-t").for_each(|name| _ = builder.select(name));
            self.call.values("-T").for_each(|name| _ = builder.negate(name));
            if let Ok(types) = builder.build() {
                files.retain(|path| !types.matched(path, false).is_ignore());
            }
        }
        files
    }
}
