//! A rule, ready to judge.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::file::{Kind, MarkerFreshness, Occasion, RuleSpec};
use super::loaded::Settings;
use crate::condition::reads;
use crate::effects::Operation;
use crate::glob::{self, Anchors, Globs, Subject};
use crate::{Gate, platform};

/// A rule as a layer's image holds it.
#[derive(Serialize, Deserialize)]
pub struct Stored<Keys> {
    pub id: String,
    pub file: usize,
    /// The file and line that define it.
    pub source: (PathBuf, usize),
    pub keys: Keys,
}

/// A rule with its globs normalised.
#[derive(Debug)]
pub struct Rule {
    pub id: String,
    pub spec: RuleSpec,
    pub settings: Rc<Settings>,
    pub source: (PathBuf, usize),
    pub paths: Globs,
    /// The files that its marker can cover.
    pub covered: Globs,
    pub fold_case: bool,
}

/// The globs of a rule's `paths`.
pub fn path_globs(spec: &RuleSpec, anchors: Anchors) -> Globs {
    let Some(files) = spec.kind.files() else { return Globs::default() };
    let anywhere = files.paths.is_empty() && spec.kind.occasions().contains(&Occasion::AfterChange);
    let everything = ["**".to_owned()];
    Globs::new(if anywhere { &everything } else { &files.paths }, &files.exclude, anchors)
}

/// The operations that a rule speaks of.
pub fn operations<'a>(spec: &'a RuleSpec, settings: &Settings) -> &'a [Operation] {
    use Operation::{Change, Create, Delete, Move};
    let (written, default): (_, &[_]) = match &spec.kind {
        Kind::ProtectedPath(rule) => (rule.operations.as_deref(), &[Create, Change, Move, Delete]),
        Kind::Document(rule) if rule.operations.is_some() => (rule.operations.as_deref(), &[]),
        Kind::Document(rule) => {
            let reads = rule
                .require
                .as_ref()
                .map(|source| reads::free_variables(source, &settings.lets))
                .unwrap_or_default();
            (
                None,
                if reads.contains("old") || reads.contains("new.exists") {
                    &[Create, Change, Move, Delete]
                } else {
                    &[Create, Change]
                },
            )
        }
        _ => (None, &[Create, Change, Move, Delete]),
    };
    written.unwrap_or(default)
}

/// The pattern for exactly a rule's marker.
pub fn marker_glob(rule: &MarkerFreshness, anchors: Anchors) -> Globs {
    Globs::new(
        &[format!("/{}", glob::escape(&rule.marker))],
        &[],
        Anchors { absolute: false, ..anchors },
    )
}

impl Rule {
    pub fn new(stored: Stored<RuleSpec>, settings: Rc<Settings>, anchors: Anchors) -> Self {
        let Stored { id, source, keys: spec, .. } = stored;
        let everything = ["**".to_owned()];
        let covered = match &spec.kind {
            Kind::MarkerFreshness(MarkerFreshness { covers: Some(covers), .. }) => Globs::new(
                if covers.files.is_empty() { &everything } else { &covers.files },
                &covers.exclude,
                anchors,
            ),
            _ => Globs::default(),
        };
        Self {
            id,
            paths: path_globs(&spec, anchors),
            spec,
            settings,
            source,
            covered,
            fold_case: anchors.fold_case,
        }
    }

    /// Whether judging it may evaluate CEL, and so look at any file.
    pub fn has_conditions(&self) -> bool {
        let common = &self.spec.common;
        let is_document = matches!(self.spec.kind, Kind::Document(_));
        let mut texts = [&common.message, &common.instead, &common.tag].into_iter().flatten();
        is_document
            || [&self.settings.when, &common.when, &common.each]
                .iter()
                .any(|source| source.is_some())
            || texts.any(|text| text.contains("{{"))
    }

    /// Whether `name` is this rule's id, with or without its pack.
    pub fn is_named(&self, name: &str) -> bool {
        self.id == name || self.spec.common.id == name
    }
}

/// A rule, and the directory that its paths start from.
#[derive(Debug, Clone)]
pub struct Bound {
    pub rule: Rc<Rule>,
    pub root: Rc<Path>,
}

impl std::ops::Deref for Bound {
    type Target = Rule;

    fn deref(&self) -> &Rule {
        &self.rule
    }
}

impl Bound {
    pub fn subject(&self, path: &Path, is_dir: bool) -> Subject {
        subject(Some(&self.root), path, is_dir, self.fold_case)
    }

    pub fn holds_at(&self, gate: Gate) -> bool {
        self.spec.gates().contains(&gate)
    }

    pub fn marker(&self) -> Option<&MarkerFreshness> {
        if let Kind::MarkerFreshness(rule) = &self.spec.kind { Some(rule) } else { None }
    }

    pub fn is_marker(&self, subject: &Subject) -> bool {
        let anchors = Anchors { fold_case: self.fold_case, ..Anchors::default() };
        self.marker().is_some_and(|rule| marker_glob(rule, anchors).contains(subject))
    }
}

/// `path` as the globs of a layer at `root` see it.
pub fn subject(root: Option<&Path>, path: &Path, is_dir: bool, fold_case: bool) -> Subject {
    let text = |path: &Path| {
        let text = platform::slashed_text(path);
        if fold_case { text.to_lowercase() } else { text }
    };
    let mut absolute = text(path);
    let below = |root: &Path| {
        let rest = absolute.strip_prefix(text(root).trim_end_matches('/'))?;
        rest.strip_prefix('/').or(rest.is_empty().then_some(rest)).map(str::to_owned)
    };
    let relative = root.and_then(below);
    if !absolute.starts_with('/') {
        absolute.insert(0, '/');
    }
    Subject { relative, absolute, is_dir }
}
