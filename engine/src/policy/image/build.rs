//! Compiling a loaded layer into its image.

use std::collections::{BTreeSet, HashMap};

use super::key::glob_keys;
use super::{Glob, Image, Key, NO_RULE, Span, place};
use crate::condition::reads;
use crate::effects::{CommandPattern, Operation};
use crate::glob::{self, Anchors, Globs};
use crate::policy::file::{Kind, Occasion, RuleSpec};
use crate::policy::loaded::{Loaded, Settings, Written};
use crate::policy::rule::{self, Stored};
use crate::policy::{Purpose, Site};
use crate::{Gate, repo, text};

impl Image {
    pub fn build(loaded: &Loaded, site: &Site) -> Self {
        let inputs = loaded
            .inputs
            .iter()
            .map(|(path, stat)| (path.as_os_str().as_encoded_bytes().to_vec(), *stat));
        let mut image =
            Self { inputs: inputs.collect(), fold_case: site.fold_case, ..Self::default() };
        let mut globs = Vec::new();
        let anchors = site.rule_anchors();
        for (path, _) in loaded
            .inputs
            .iter()
            .filter(|(_, stat)| stat.is_some_and(|stat| stat.kind != repo::Kind::Dir))
        {
            let absolute = glob::escape(&rule::subject(None, path, false, site.fold_case).absolute);
            globs.push((absolute, NO_RULE, Purpose::POLICY | Purpose::WATCH));
        }
        if let Some((first, rest)) = loaded.diagnostics.split_first() {
            let more = if rest.is_empty() {
                String::new()
            } else {
                format!(", and {} more", text::count(rest.len(), "problem"))
            };
            image.problem = Some(format!("{first}{more}"));
        }
        for file in &loaded.files {
            let span = image.keep_json(&file.settings);
            image.settings.push(span);
        }
        for program in &loaded.programs {
            image.index.extend(
                program
                    .names
                    .iter()
                    .map(|name| [Key::Program(name).hash(), place(image.programs.len())]),
            );
            let span = image.keep_json(program);
            image.programs.push(span);
        }
        let mut lines = LineCounter::default();
        for written in &loaded.rules {
            let (Some(spec), Some(file)) = (&written.spec, loaded.files.get(written.file)) else {
                continue;
            };
            let at = place(image.rules.len());
            image.index.extend(rule_keys(spec).into_iter().map(|hash| [hash, at]));
            for (found, purpose) in rule_globs(spec, &file.settings, anchors) {
                globs.extend(found.included().map(|pattern| (pattern.to_owned(), at, purpose)));
            }
            let mut keys = written.keys.clone();
            keys.shift_remove("tests");
            let source =
                (file.top.source.path.to_string_lossy().into_owned().into(), lines.of(written));
            let span = image.keep_json(&Stored {
                id: written.id.clone(),
                file: written.file,
                source,
                keys,
            });
            image.rules.push(span);
        }
        image.add_globs(globs);
        image.index.sort_unstable();
        image.index.dedup();
        image
    }

    fn keep(&mut self, bytes: &[u8]) -> Span {
        self.heap.extend(bytes);
        Span(place(self.heap.len() - bytes.len()), place(self.heap.len()))
    }

    fn keep_json(&mut self, value: &impl serde::Serialize) -> Span {
        self.keep(&serde_json::to_vec(value).unwrap_or_default())
    }

    fn add_globs(&mut self, mut globs: Vec<(String, u32, Purpose)>) {
        globs.sort();
        let mut load: HashMap<u32, usize> = HashMap::new();
        globs
            .iter()
            .flat_map(|(pattern, ..)| glob_keys(pattern))
            .for_each(|key| *load.entry(key.hash()).or_default() += 1);
        for (pattern, rule, purpose) in &globs {
            // The rarest of its keys leads the fewest paths to it for nothing.
            let key =
                glob_keys(pattern).min_by_key(|key| load.get(&key.hash())).unwrap_or(Key::AnyPath);
            if let Key::Prefix(affix) | Key::Suffix(affix) = key {
                self.affixes |= 1 << affix.len();
            }
            self.index.push([key.hash(), place(self.globs.len())]);
            self.purposes |= purpose.bits();
            self.floating |= purpose.when(pattern.starts_with("**")).bits();
            let text = self.keep(pattern.as_bytes());
            self.globs.push(Glob { text, rule: *rule, purpose: purpose.bits() });
        }
    }
}

/// Counts lines onward from the last rule, so that a long file is read once.
#[derive(Default)]
struct LineCounter {
    file: usize,
    offset: usize,
    lines: usize,
}

impl LineCounter {
    fn of(&mut self, rule: &Written) -> usize {
        let place = rule.at("");
        if self.file != rule.file || place.offset() < self.offset {
            *self = Self { file: rule.file, ..Self::default() };
        }
        self.lines += place
            .source
            .text
            .get(self.offset..place.offset())
            .map_or(0, |gap| gap.matches('\n').count());
        self.offset = place.offset();
        self.lines + 1
    }
}

fn rule_keys(spec: &RuleSpec) -> Vec<u32> {
    let patterns = spec.kind.commands().iter().flat_map(|text| CommandPattern::parse(text));
    let commands = patterns.map(|pattern| {
        pattern.key().map_or(Key::AnyCommand.hash(), |name| Key::Command(&name).hash())
    });
    let occasions = spec.kind.occasions().iter().map(|occasion| Key::Occasion(*occasion).hash());
    let kind = match spec.kind {
        Kind::Triage(_) => Some(Key::Triage),
        Kind::MarkerFreshness(_) => Some(Key::Marker),
        _ => None,
    };
    let writers = spec.kind.writers().iter().flat_map(|text| CommandPattern::parse(text));
    let writers = writers.map(|pattern| Key::Writer(pattern.key().as_deref()).hash());
    commands.chain(writers).chain(occasions).chain(kind.map(Key::hash)).collect()
}

fn rule_globs(spec: &RuleSpec, settings: &Settings, anchors: Anchors) -> Vec<(Globs, Purpose)> {
    let operations = if let Kind::ProtectedPath(_) = spec.kind {
        rule::operations(spec, settings)
    } else {
        &[Operation::Change]
    };
    let is_notice = matches!(spec.kind, Kind::Notice(_));
    let writes = !is_notice
        && !spec.gates().is_empty()
        && operations.iter().any(|operation| *operation != Operation::Read);
    let watched = writes && spec.gates().contains(&Gate::After);
    let purposes = Purpose::WRITE.when(writes)
        | Purpose::WATCH.when(watched)
        | Purpose::READ.when(operations.contains(&Operation::Read))
        | Purpose::NOTICE.when(spec.kind.occasions().contains(&Occasion::AfterChange));
    let paths = rule::path_globs(spec, anchors);
    let mut globs = Vec::new();
    if watched && !paths.is_empty() {
        // A condition is judged on the state before the call, so the files that it names are kept too.
        let conditions = settings.when.iter().chain(&spec.common.when);
        let named: BTreeSet<_> =
            conditions.flat_map(|source| reads::named_files(source, &settings.lets)).collect();
        globs.push((
            Globs::new(&Vec::from_iter(named), &[], Anchors { absolute: false, ..anchors }),
            Purpose::WATCH,
        ));
    }
    if let Kind::MarkerFreshness(marker) = &spec.kind {
        let protected = (Purpose::WRITE | Purpose::WATCH).when(marker.protect != Some(false));
        globs.push((rule::marker_glob(marker, anchors), Purpose::MARKER | protected));
    }
    globs.push((paths, purposes));
    globs
}
