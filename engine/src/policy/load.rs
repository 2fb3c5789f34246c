//! From the files of one layer to its rules: reading, `extends` and overrides.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::diagnostic::{Code, Diagnostic};
use super::example::Example;
use super::file::{RuleSpec, VERSION};
use super::loaded::{Loaded, LoadedFile, Settings, Written};
use super::source::{Place, Source};
use super::validate::validate;
use super::{Origin, Site, checks, packs};
use crate::document::Format;
use crate::effects::Program;
use crate::repo::{Kind, Repo, Worktree, resolve};
use crate::text;

const MAX_POLICY_BYTES: usize = 8 << 20;
const MAX_EXTENDS_DEPTH: usize = 32;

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

    /// A file's text. A repository's policy reads nothing outside that repository.
    fn read(&mut self, path: &Path, asker: &Place) -> Option<String> {
        let real = self.depend_on(path);
        let top = Worktree::find(self.repo, &self.site.files_root())
            .map_or_else(|| self.site.files_root(), |worktree| worktree.top);
        let read = if self.site.origin == Origin::Project && !real.starts_with(&top) {
            let message = format!("{} is outside the repository", path.display());
            Err(asker.problem(Code::PathLeavesRoot, message).help(
                "copy the file into the repository, or put it in the user's or the machine's layer",
            ))
        } else {
            let bytes = self
                .repo
                .read(&real)
                .map_err(|error| match error {
                    crate::Error::File { cause, .. } => format!(
                        "{} cannot be read: {cause}",
                        path.strip_prefix(&top).unwrap_or(path).display()
                    ),
                    other => other.to_string(),
                })
                .and_then(|bytes| {
                    let too_large = || {
                        format!(
                            "{} is over the {} MiB limit",
                            path.display(),
                            MAX_POLICY_BYTES >> 20
                        )
                    };
                    Some(bytes)
                        .filter(|bytes| bytes.len() <= MAX_POLICY_BYTES)
                        .ok_or_else(too_large)
                });
            bytes.map_err(|cause| asker.problem(Code::UnreadableFile, cause).help("check the path"))
        };
        read.map(|bytes| text::decode(&bytes).into_owned())
            .map_err(|diagnostic| self.report(diagnostic))
            .ok()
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
        if let Some(newer) = too_new(&data, &top) {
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
                self.report(top.key("program").key(at).problem(Code::InvalidValue, flaw))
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

    fn extend(&mut self, name: &str, place: &Place) -> Vec<usize> {
        let pack = packs().iter().find(|pack| pack.name == name);
        if pack.is_none() && !name.contains('/') && !is_policy_name(name.as_ref()) {
            let known = packs().iter().map(|pack| pack.name);
            self.report(
                place
                    .problem(Code::UnknownPack, format!("unknown pack `{name}`"))
                    .suggest(name, known),
            );
            return Vec::new();
        }
        let beside = || {
            crate::repo::normalize(&place.source.path.parent().unwrap_or(Path::new("")).join(name))
        };
        let path = pack.map_or_else(beside, |pack| pack.name.into());
        if self.open.contains(&path) || self.open.len() > MAX_EXTENDS_DEPTH {
            self.report(cycle(place));
            return Vec::new();
        }
        if let Some(reach) = self.seen.get(&path) {
            if let Some(own) = self.open.first().filter(|_| reach.is_empty()) {
                self.neighbours.push((own.clone(), path, place.clone()));
            }
            return reach.clone();
        }
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let prefix = stem.split('@').next();
        let parsed = match pack {
            Some(pack) => self.parse(&path, pack.text.into(), prefix, true),
            None => self.read_policy(&path, prefix, place),
        };
        let reach = parsed
            .map(|(reach, overrides)| (self.apply(overrides, &reach), reach).1)
            .unwrap_or_default();
        self.seen.insert(path, reach.clone());
        reach
    }

    /// Applies overrides to the extended rules of the files in `reach`.
    fn apply(&mut self, (place, overrides): Overrides, reach: &[usize]) {
        let open_to = |rule: &Written| rule.id.contains('/') && reach.contains(&rule.file);
        for (id, change) in overrides {
            let place = place.key(&id);
            let Some(rule) =
                self.loaded.rules.iter_mut().find(|rule| rule.id == id && open_to(rule))
            else {
                let known = self
                    .loaded
                    .rules
                    .iter()
                    .filter(|rule| open_to(rule))
                    .map(|rule| rule.id.as_str());
                let unknown = place.key_problem(
                    Code::UnknownOverride,
                    format!("`{id}` is no rule that this file extends"),
                );
                self.report(
                    unknown
                        .help(
                            "add its pack to `extends`; another layer's rules cannot be overridden",
                        )
                        .suggest(&id, known),
                );
                continue;
            };
            for (key, value) in Map::deserialize(change).unwrap_or_default() {
                rule.overridden.insert(key.clone(), place.clone());
                rule.keys.insert(key, value);
            }
        }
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
                    self.report(rule.at("").problem(Code::InvalidValue, error.to_string()))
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

    /// Neighbours are loaded side by side, so a cycle among them does not show in `open`.
    fn report_cycles_among_own_files(&mut self) {
        let edges = std::mem::take(&mut self.neighbours);
        for (from, to, place) in &edges {
            let (mut reached, mut next) = (vec![to], 0);
            while let Some(file) = reached.get(next).copied() {
                let onward: Vec<_> = edges
                    .iter()
                    .filter(|edge| edge.0 == *file && !reached.contains(&&edge.1))
                    .collect();
                reached.extend(onward.into_iter().map(|edge| &edge.1));
                next += 1;
            }
            if reached.contains(&from) {
                self.report(cycle(place));
            }
        }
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
        match Format::of(&path).parse(&text) {
            Ok(schema @ Value::Object(_)) => drop(rule.keys.insert("schema".into(), schema)),
            other => {
                let cause = other.map_or_else(|flaw| flaw.cause, |_| "it is no object".into());
                self.report(
                    place.problem(Code::BadSchema, format!("{name} is no JSON Schema: {cause}")),
                );
            }
        }
    }
}

fn cycle(place: &Place) -> Diagnostic {
    place
        .problem(
            Code::CyclicExtends,
            "this is a cycle: that file extends this one, directly or through others",
        )
        .help("remove one `extends` of the cycle")
}

/// Read before all else, as a newer file may use keys that this release does not know.
fn too_new(data: &Value, top: &Place) -> Option<Diagnostic> {
    let ours = env!("CARGO_PKG_VERSION");
    let upgrade = |key, what| {
        top.key(key)
            .problem(
                Code::NewerVersion,
                format!("this file needs {what}, but this is policy {ours}"),
            )
            .help("upgrade policy")
    };
    if let Some(wanted) = data.get("min_version").and_then(Value::as_str) {
        match (
            semver::VersionReq::parse(&format!(">={}", wanted.trim().trim_start_matches('v'))),
            semver::Version::parse(ours),
        ) {
            (Ok(requirement), Ok(ours)) if requirement.matches(&ours) => {}
            (Ok(_), _) => return Some(upgrade("min_version", format!("policy {wanted} or later"))),
            (Err(_), _) => {
                return Some(
                    top.key("min_version")
                        .problem(Code::InvalidValue, format!("`{wanted}` is no version"))
                        .help(format!("write it like \"{ours}\"")),
                );
            }
        }
    }
    let version = data.get("version")?.as_i64().filter(|version| *version > VERSION)?;
    Some(upgrade("version", format!("a newer release that reads format version {version}")))
}
