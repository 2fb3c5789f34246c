//! What a layer's files say, before it is compiled.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::diagnostic::Diagnostic;
use super::example::Example;
use super::file::{ExtraLog, RuleSpec};
use super::source::Place;
use crate::condition::Lets;
use crate::effects::Program;
use crate::repo::Stat;

/// What one file gives all of its rules.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub when: Option<String>,
    #[serde(rename = "let")]
    pub lets: Arc<Lets>,
    pub failure_tag: Option<String>,
    pub log: Option<ExtraLog>,
}

/// One policy file that was read.
pub struct LoadedFile {
    pub top: Place,
    pub settings: Settings,
    pub tests: Vec<Example>,
    pub fixture: BTreeMap<String, String>,
    /// Built-in packs are checked by our tests, not each time that a layer is compiled.
    pub built_in: bool,
}

/// One rule as it is written, with overrides applied.
pub struct Written {
    /// With its pack's name in front, if it was extended.
    pub id: String,
    pub keys: Map<String, Value>,
    /// `None` if the keys make no rule.
    pub spec: Option<RuleSpec>,
    pub file: usize,
    pub(super) place: Place,
    pub(super) overridden: HashMap<String, Place>,
}

impl Written {
    /// Where the value at a JSON Pointer was written: in the rule, or in an override.
    pub fn at(&self, pointer: &str) -> Place {
        let key = pointer.split('/').nth(1).unwrap_or_default();
        self.overridden.get(key).unwrap_or(&self.place).at(pointer)
    }
}

/// Everything that one layer's files say.
#[derive(Default)]
pub struct Loaded {
    pub files: Vec<LoadedFile>,
    pub rules: Vec<Written>,
    pub programs: Vec<Program>,
    pub diagnostics: Vec<Diagnostic>,
    /// Every path that the result depends on, as it was before it was read.
    pub inputs: Vec<(PathBuf, Option<Stat>)>,
}
