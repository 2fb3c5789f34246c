//! From the files of one layer to its rules.

mod extends;
mod version;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::document::Format;
use crate::effects::Program;
use crate::policy::diagnostic::{Code, Diagnostic};
use crate::policy::example::Example;
use crate::policy::file::{RuleSpec, VERSION};
use crate::policy::loaded::{Loaded, LoadedFile, Settings, Written};
use crate::policy::source::{Place, Source};
use crate::policy::validate::validate;
use crate::policy::{Origin, Site, checks, packs};
use crate::repo::{Kind, Repo, Worktree, resolve};
use crate::{Error, platform, text};

const MAX_POLICY_BYTES: usize = 8 << 20;

/// Reads and checks one layer. `lint` and `hook` both come through here.
pub fn load(repo: &dyn Repo, site: &Site) -> Loaded {
    let mut loader = Loader {
        repo,
        site,
        loaded: Loaded::default(),
        open: Vec::new(),
        seen: HashMap::new(),
        neighbours: Vec::new(),
    };
    let mut overrides = Vec::new();
    if site.origin == Origin::BuiltIn {
        let fallback = packs().first().map_or("", |pack| pack.name);
        loader.extend(fallback, &Source::unparsed(fallback.into()));
    }
    let own = loader.own_files();
    // A file that is here anyway is not loaded again because its neighbour extends it.
    loader.seen.extend(own.iter().map(|path| (path.clone(), Vec::new())));
    for path in own {
        overrides.extend(
            loader
                .read_policy(&path, None, &Source::unparsed(path.clone()))
                .map(|(_, found)| found),
        );
    }
    let everything: Vec<_> = (0..loader.loaded.files.len()).collect();
    overrides.into_iter().for_each(|found| loader.apply(found, &everything));
    loader.finish()
}

/// Whether a name in a policy directory is loaded.
pub fn is_policy_name(name: &Path) -> bool {
    // Editors' lock files and macOS's resource forks are hidden names that end in .toml too.
    let hidden = name.as_os_str().as_encoded_bytes().starts_with(b".#")
        || name.as_os_str().as_encoded_bytes().starts_with(b"._");
    !hidden && name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

/// Whether a policy could be made from the file: it may be extended, or hold a schema.
pub fn may_be_input(path: &Path) -> bool {
    matches!(Format::of(path), Format::Toml | Format::Json | Format::Yaml)
}

type Overrides = (Place, Map<String, Value>);

struct Loader<'a> {
    repo: &'a dyn Repo,
    site: &'a Site,
    loaded: Loaded,
    /// The chain of files that are being extended.
    open: Vec<PathBuf>,
    /// For each file, itself and all that it extends.
    seen: HashMap<PathBuf, Vec<usize>>,
    /// Which of the layer's own files extends which other one, and where it says so.
    neighbours: Vec<(PathBuf, PathBuf, Place)>,
}

impl Loader<'_> {
    fn own_files(&mut self) -> Vec<PathBuf> {
        let Some(path) = self.site.path.as_deref() else { return Vec::new() };
        let real = self.depend_on(path);
        if self.repo.stat(&real).is_none_or(|stat| stat.kind != Kind::Dir) {
            return vec![path.into()];
        }
        let entries = self.repo.list(&real).unwrap_or_else(|error| {
            self.report(
                Source::unparsed(path.into()).problem(Code::UnreadableFile, error.to_string()),
            );
            Vec::new()
        });
        entries
            .into_iter()
            .filter(|(name, _)| is_policy_name(name.as_ref()))
            .map(|(name, _)| path.join(name))
            .collect()
    }

    /// Records `path`, and where it leads, as inputs.
    fn depend_on(&mut self, path: &Path) -> PathBuf {
        self.loaded.inputs.push((path.into(), self.repo.stat(path)));
        let real = resolve(self.repo, path).unwrap_or_else(|_| path.into());
        if real != path {
            self.loaded.inputs.push((real.clone(), self.repo.stat(&real)));
        }
        real
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.loaded.diagnostics.push(diagnostic);
    }

    /// A file's text, or else a report at the place that asks for it.
    fn read(&mut self, path: &Path, asker: &Place) -> Option<String> {
        let real = self.depend_on(path);
        self.text_at(path, &real, asker).map_err(|diagnostic| self.report(diagnostic)).ok()
    }

    /// A repository's policy reads nothing outside that repository.
    fn text_at(&self, path: &Path, real: &Path, asker: &Place) -> Result<String, Diagnostic> {
        let root = self.site.files_root();
        let top = Worktree::find(self.repo, &root).map_or(root, |worktree| worktree.top);
        if self.site.origin == Origin::Project && !real.starts_with(&top) {
            let message = format!("{} is outside the repository", path.display());
            let help =
                "copy the file into the repository, or put it in the user's or the machine's layer";
            return Err(asker.problem(Code::PathLeavesRoot, message).help(help));
        }
        let cause = match self.repo.read(real) {
            Ok(bytes) if bytes.len() <= MAX_POLICY_BYTES => {
                return Ok(text::decode(&bytes).into_owned());
            }
            Ok(_) => format!("{} is over the {} MiB limit", path.display(), MAX_POLICY_BYTES >> 20),
            Err(Error::File { cause, .. }) => {
                format!("{} cannot be read: {cause}", platform::relative_text(path, &top))
            }
            Err(other) => other.to_string(),
        };
        Err(asker.problem(Code::UnreadableFile, cause).help("check the path"))
    }

    fn read_policy(
        &mut self,
        path: &Path,
        prefix: Option<&str>,
        asker: &Place,
    ) -> Option<(Vec<usize>, Overrides)> {
        let text = self.read(path, asker)?;
        self.parse(path, text, prefix, false)
    }

    /// Takes in one file. Gives it and all that it extends, and its overrides.
    fn parse(
        &mut self,
        path: &Path,
        text: String,
        prefix: Option<&str>,
        built_in: bool,
    ) -> Option<(Vec<usize>, Overrides)> {
        let (mut data, top) = Source::parse(path.into(), text)
            .map_err(|found| self.loaded.diagnostics.extend(found))
            .ok()?;
        if let Some(newer) = version::too_new(&data, &top) {
            self.report(newer);
            return None;
        }
        if !built_in {
            self.loaded.diagnostics.extend(validate(&data, &|pointer| top.at(pointer)));
        }
        let mut take = |key: &str| data.get_mut(key).map(Value::take).unwrap_or_default();
        let fixture = BTreeMap::deserialize(take("fixture")).unwrap_or_default();
        let [rules, extends, programs, tests] =
            ["rule", "extends", "program", "tests"].map(|key| match take(key) {
                Value::Array(items) => items,
                _ => Vec::new(),
            });
        let overrides = Map::deserialize(take("override")).unwrap_or_default();
        let file = self.loaded.files.len();
        let settings = Settings::deserialize(&data).unwrap_or_default();
        let tests = tests.iter().map_while(|test| Example::deserialize(test).ok()).collect();
        self.loaded.files.push(LoadedFile { top: top.clone(), settings, tests, fixture, built_in });
        for (at, program) in programs
            .iter()
            .enumerate()
            .filter_map(|(at, row)| Some((at, Program::deserialize(row).ok()?)))
        {
            program.problems().into_iter().for_each(|flaw| {
                self.report(top.key("program").key(at).problem(Code::InvalidValue, flaw));
            });
            self.loaded.programs.push(program);
        }
        // A file's own rules come first, so that its triage patterns win over a pack's.
        for (at, keys) in rules.into_iter().enumerate() {
            let Value::Object(keys) = keys else { continue };
            let own = keys.get("id").and_then(Value::as_str).unwrap_or_default();
            let id = prefix.map_or_else(|| own.into(), |prefix| format!("{prefix}/{own}"));
            let place = top.key("rule").key(at);
            self.loaded.rules.push(Written {
                id,
                keys,
                spec: None,
                file,
                place,
                overridden: HashMap::new(),
            });
        }
        self.open.push(path.into());
        let mut reach = vec![file];
        for (at, name) in
            extends.iter().enumerate().filter_map(|(at, name)| Some((at, name.as_str()?)))
        {
            reach.extend(self.extend(name.trim(), &top.key("extends").key(at)));
        }
        self.open.pop();
        reach.sort_unstable();
        reach.dedup();
        Some((reach, (top.key("override"), overrides)))
    }

    fn finish(mut self) -> Loaded {
        self.report_cycles_among_own_files();
        let mut rules = std::mem::take(&mut self.loaded.rules);
        rules.retain_mut(|rule| {
            rule.overridden.remove("enabled").is_none()
                || rule.keys.shift_remove("enabled") != Some(false.into())
        });
        for rule in &mut rules {
            if !rule.overridden.is_empty() {
                let alone = json!({"version": VERSION, "rule": [rule.keys]});
                let found = validate(&alone, &|pointer| {
                    rule.at(pointer.strip_prefix("/rule/0").unwrap_or(pointer))
                });
                self.loaded.diagnostics.extend(found);
            }
            self.inline_schema(rule);
            match RuleSpec::deserialize(&rule.keys) {
                Ok(spec) => rule.spec = Some(spec),
                // A rule that cannot be read must never be dropped in silence.
                Err(error) if self.loaded.diagnostics.is_empty() => {
                    self.report(rule.at("").problem(Code::InvalidValue, error.to_string()));
                }
                Err(_) => {}
            }
        }
        self.loaded.rules = rules;
        let unchecked = |rule: &Written| {
            !rule.overridden.is_empty()
                || self.loaded.files.get(rule.file).is_some_and(|file| !file.built_in)
        };
        let found = checks::check(&self.loaded, &unchecked, self.site.anchors());
        self.loaded.diagnostics.extend(found);
        let order = |d: &Diagnostic| (d.source.path.clone(), d.span.start, d.code.to_string());
        self.loaded.diagnostics.sort_by_cached_key(order);
        self.loaded
            .diagnostics
            .dedup_by_key(|d| (order(d), (d.code != Code::UnknownKey).then(|| d.message.clone())));
        self.loaded
    }

    /// Puts a schema that stands in a file of its own into the rule.
    fn inline_schema(&mut self, rule: &mut Written) {
        let Some(name) = rule.keys.get("schema").and_then(Value::as_str) else { return };
        let place = rule.at("/schema");
        let beside = place.source.path.with_file_name(name);
        let path = if self.repo.stat(&beside).is_some() {
            beside
        } else {
            self.site.files_root().join(name)
        };
        let Some(text) = self.read(&path, &place) else { return };
        let format = if may_be_input(&path) { Format::of(&path) } else { Format::Text };
        match format.parse(&text) {
            Ok(schema @ Value::Object(_)) => drop(rule.keys.insert("schema".into(), schema)),
            other => {
                let cause = other.map_or_else(
                    |flaw| flaw.cause,
                    |_| "it is no object in a .json, .yaml or .toml file".into(),
                );
                self.report(
                    place.problem(Code::BadSchema, format!("{name} is no JSON Schema: {cause}")),
                );
            }
        }
    }
}
