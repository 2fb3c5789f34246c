//! A compiled layer in one flat block, which is used where it lies: in memory, or mapped from the
//! cache. A call reads only the few globs and rules that its keys lead to.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use rkyv::{Archive, Serialize};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Site;
use super::file::{Kind, Occasion, RuleSpec};
use super::loaded::{Loaded, Settings, Written};
use super::rule::{self, Stored};
use crate::condition::check;
use crate::effects::{CommandPattern, Operation};
use crate::glob::{self, Anchors, Globs, Subject};
use crate::repo::Stat;
use crate::{Gate, platform};

/// Differs whenever an image that another build wrote could mean something else.
pub const FORMAT: u64 = include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// Why a glob is in the index.
pub mod purpose {
    pub const READ: u32 = 1;
    pub const WRITE: u32 = 2;
    /// The `after` gate keeps a baseline of it.
    pub const WATCH: u32 = 4;
    /// It is a marker, whose time matters as much as its bytes.
    pub const MARKER: u32 = 8;
    /// The policy is made from it.
    pub const POLICY: u32 = 16;
    /// A rule speaks after it has changed.
    pub const NOTICE: u32 = 32;
}

/// What an entry of the index is found by.
#[derive(Debug, Clone, Copy)]
pub enum Key<'a> {
    Name(&'a [u8]),
    Prefix(&'a [u8]),
    Suffix(&'a [u8]),
    AnyPath,
    Command(&'a str),
    AnyCommand,
    /// A rule's writer, by its name if it has one.
    Writer(Option<&'a str>),
    Triage,
    Marker,
    Occasion(Occasion),
    Program(&'a str),
}

impl Key<'_> {
    fn hash(self) -> u32 {
        let (seed, bytes): (u64, &[u8]) = match self {
            Self::Name(name) => (0, name),
            Self::Prefix(prefix) => (1, prefix),
            Self::Suffix(suffix) => (2, suffix),
            Self::AnyPath => (3, &[]),
            Self::Command(name) => (4, name.as_bytes()),
            Self::AnyCommand => (5, &[]),
            Self::Triage => (6, &[]),
            Self::Marker => (7, &[]),
            Self::Program(name) => (8, name.as_bytes()),
            Self::Writer(name) => (9, name.unwrap_or_default().as_bytes()),
            Self::Occasion(occasion) => (10 + occasion as u64, &[]),
        };
        // The low bits tell the table that the entry points into, so a collision only costs time.
        let table = match self {
            Self::Name(_) | Self::Prefix(_) | Self::Suffix(_) | Self::AnyPath => 0,
            Self::Program(_) => 1,
            _ => 2,
        };
        ((xxh3_64_with_seed(bytes, seed) >> 32) as u32) & !3 | table
    }
}

/// The longest prefix or suffix that a glob is found by.
const AFFIX: usize = 12;
/// The owner of a glob that belongs to no rule.
pub const NO_RULE: u32 = u32::MAX;

/// A stretch of [`Image::heap`].
#[derive(Archive, Serialize, Clone, Copy)]
pub struct Span(u32, u32);

#[derive(Archive, Serialize)]
pub struct Glob {
    text: Span,
    pub rule: u32,
    pub purpose: u32,
}

#[derive(Archive, Serialize, Default)]
pub struct Image {
    /// The files that it was made from, as they were then.
    pub inputs: Vec<(Vec<u8>, Option<Stat>)>,
    /// Why the policy is invalid, if it is.
    pub problem: Option<String>,
    pub fold_case: bool,
    /// The purposes of all globs, and of those that match at any depth.
    pub purposes: u32,
    pub floating: u32,
    /// Bit `n` is set if some glob is found by a prefix or suffix of `n` bytes.
    affixes: u32,
    /// Sorted pairs of a key's hash and a place in `globs`, `rules` or `programs`.
    index: Vec<[u32; 2]>,
    /// Sorted by their text.
    globs: Vec<Glob>,
    rules: Vec<Span>,
    settings: Vec<Span>,
    programs: Vec<Span>,
    heap: Vec<u8>,
}

fn place(at: usize) -> u32 {
    u32::try_from(at).unwrap_or(NO_RULE)
}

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
            .filter(|(_, stat)| stat.is_some_and(|stat| stat.kind != crate::repo::Kind::Dir))
        {
            let absolute = glob::escape(&rule::subject(None, path, false, site.fold_case).absolute);
            globs.push((absolute, NO_RULE, purpose::POLICY | purpose::WATCH));
        }
        if let Some((first, rest)) = loaded.diagnostics.split_first() {
            let more = if rest.is_empty() {
                String::new()
            } else {
                format!(", and {} more", crate::text::count(rest.len(), "problem"))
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

    fn add_globs(&mut self, mut globs: Vec<(String, u32, u32)>) {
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
            self.purposes |= purpose;
            self.floating |= if pattern.starts_with("**") { *purpose } else { 0 };
            let text = self.keep(pattern.as_bytes());
            self.globs.push(Glob { text, rule: *rule, purpose: *purpose });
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

fn rule_globs(spec: &RuleSpec, settings: &Settings, anchors: Anchors) -> Vec<(Globs, u32)> {
    let flag = |set: bool, purpose: u32| if set { purpose } else { 0 };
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
    let purposes = flag(writes, purpose::WRITE)
        | flag(watched, purpose::WATCH)
        | flag(operations.contains(&Operation::Read), purpose::READ)
        | flag(spec.kind.occasions().contains(&Occasion::AfterChange), purpose::NOTICE);
    let paths = rule::path_globs(spec, anchors);
    let mut globs = Vec::new();
    if watched && !paths.is_empty() {
        // A condition is judged on the state before the call, so the files that it names are kept too.
        let conditions = settings.when.iter().chain(&spec.common.when);
        let named: BTreeSet<_> =
            conditions.flat_map(|source| check::named_files(source, &settings.lets)).collect();
        globs.push((
            Globs::new(&Vec::from_iter(named), &[], Anchors { absolute: false, ..anchors }),
            purpose::WATCH,
        ));
    }
    if let Kind::MarkerFreshness(marker) = &spec.kind {
        let protected = flag(marker.protect != Some(false), purpose::WRITE | purpose::WATCH);
        globs.push((rule::marker_glob(marker, anchors), purpose::MARKER | protected));
    }
    globs.push((paths, purposes));
    globs
}

/// For each part of a pattern, a key that every path it covers must have.
fn glob_keys(pattern: &str) -> impl Iterator<Item = Key<'_>> {
    pattern.rsplit('/').filter(|part| !part.is_empty()).filter_map(|part| match glob::literal_ends(
        part,
    ) {
        None => Some(Key::Name(part.as_bytes())),
        Some(("", "")) => None,
        Some((prefix, suffix)) if prefix.len() > suffix.len() => {
            prefix.as_bytes().chunks(AFFIX).next().map(Key::Prefix)
        }
        Some((_, suffix)) => suffix.as_bytes().rchunks(AFFIX).next().map(Key::Suffix),
    })
}

impl ArchivedImage {
    fn bytes(&self, span: &ArchivedSpan) -> &[u8] {
        let range: Range<usize> = span.0.to_native() as usize..span.1.to_native() as usize;
        self.heap.get(range).unwrap_or_default()
    }

    /// The places that `key` leads to, in order.
    pub fn find(&self, key: Key) -> impl Iterator<Item = u32> + use<'_> {
        let hash = key.hash();
        let entries = self
            .index
            .get(self.index.partition_point(|[key, _]| *key < hash)..)
            .unwrap_or_default();
        entries.iter().take_while(move |[key, _]| *key == hash).map(|[_, at]| at.to_native())
    }

    pub fn rule_count(&self) -> u32 {
        place(self.rules.len())
    }

    pub fn rule(&self, at: u32) -> &[u8] {
        self.rules.get(at as usize).map_or(&[], |span| self.bytes(span))
    }

    pub fn settings(&self, file: usize) -> &[u8] {
        self.settings.get(file).map_or(&[], |span| self.bytes(span))
    }

    pub fn program(&self, at: u32) -> &[u8] {
        self.programs.get(at as usize).map_or(&[], |span| self.bytes(span))
    }

    pub fn pattern(&self, glob: &ArchivedGlob) -> &str {
        std::str::from_utf8(self.bytes(&glob.text)).unwrap_or_default()
    }

    /// The globs with one of these purposes that cover `subject`.
    pub fn globs_covering(&self, subject: &Subject, purposes: u32) -> Vec<&ArchivedGlob> {
        if self.purposes & purposes == 0 {
            return Vec::new();
        }
        let lengths = (1..=AFFIX).filter(|length| self.affixes.to_native() & (1 << length) != 0);
        let keys = subject.absolute.as_bytes().split(|byte| *byte == b'/').flat_map(|name| {
            let affixes = lengths.clone().filter_map(|n| {
                Some([Key::Prefix(name.get(..n)?), Key::Suffix(name.get(name.len() - n..)?)])
            });
            affixes.flatten().chain([Key::Name(name)])
        });
        let globs = keys
            .chain([Key::AnyPath])
            .flat_map(|key| self.find(key))
            .filter_map(|at| self.globs.get(at as usize));
        globs
            .filter(|glob| {
                glob.purpose & purposes != 0 && subject.is_covered_by(self.pattern(glob))
            })
            .collect()
    }

    /// How far the globs with one of these purposes bear on what lies below the directory.
    pub fn reach(&self, dir: &Subject, purposes: u32) -> glob::Reach {
        let floating = dir.relative.is_some() && self.floating & purposes != 0;
        let mut reach = if floating { glob::Reach::Anywhere } else { glob::Reach::No };
        if self.purposes & purposes == 0 {
            return reach;
        }
        // Floating globs stand together in the sorted list, and are not worth a visit each.
        let floats = |glob: &ArchivedGlob| self.bytes(&glob.text).starts_with(b"**");
        let (before, rest) = self
            .globs
            .split_at(self.globs.partition_point(|glob| self.bytes(&glob.text) < &b"**"[..]));
        let after = rest.get(rest.partition_point(floats)..).unwrap_or_default();
        for glob in before.iter().chain(after).filter(|glob| glob.purpose & purposes != 0) {
            let pattern = self.pattern(glob);
            reach = reach
                .max(dir.form(pattern).map_or(glob::Reach::No, |dir| {
                    glob::reach(pattern, dir.trim_end_matches('/'))
                }));
            if reach == glob::Reach::Named {
                break;
            }
        }
        reach
    }

    /// The patterns that begin with `start`, each with its purposes.
    pub fn patterns_from<'a>(&'a self, start: &'a str) -> impl Iterator<Item = (&'a str, u32)> {
        let from = self.globs.partition_point(|glob| self.bytes(&glob.text) < start.as_bytes());
        let patterns =
            self.globs.iter().skip(from).map(|glob| (self.pattern(glob), glob.purpose.to_native()));
        patterns.take_while(move |(pattern, _)| pattern.starts_with(start))
    }

    /// Whether every file that it was made from is as it was.
    pub fn is_current(&self, repo: &dyn crate::repo::Repo) -> bool {
        self.inputs.iter().all(|input| {
            input.1.as_ref().map(Stat::from) == repo.stat(&platform::path_from(&input.0))
        })
    }
}
