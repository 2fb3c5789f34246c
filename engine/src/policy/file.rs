//! A policy file as it is written. The JSON Schema is generated from these types, so their doc
//! comments are what editors show and what the rule reference says.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::example::Example;
use crate::document::Format;
use crate::effects::{Operation, Program};
use crate::{Gate, Verdict};

/// The format version that this release reads.
pub const VERSION: i64 = 1;

/// Rules that hold while AI coding agents work in a repository.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "policy file")]
pub struct PolicyFile {
    /// The version of this file's format.
    #[schemars(extend("const" = 1))]
    pub version: i64,
    /// The oldest release of `policy` that may read this file, as in "0.1.0".
    pub min_version: Option<String>,
    /// Built-in packs, as in "recommended@1", or `.toml` files by relative path.
    pub extends: Vec<String>,
    /// A CEL condition that every rule of this file needs, judged on the state before the call.
    pub when: Option<String>,
    /// Named CEL expressions that this file's conditions and messages can use.
    #[serde(rename = "let")]
    pub lets: BTreeMap<String, String>,
    /// The tag of a finding that one of this file's rules gives because it could not be judged.
    pub failure_tag: Option<String>,
    /// An extra log of this file's findings, in a format of its own.
    pub log: Option<ExtraLog>,
    /// The rules.
    pub rule: Vec<Value>,
    /// Changes to extended rules, by "pack/id". Each key replaces the rule's own.
    #[serde(rename = "override")]
    pub overrides: BTreeMap<String, Value>,
    /// Programs and wrappers of your own, for shell prediction.
    pub program: Vec<Program>,
    /// Committed files that every test in this file starts with, and their content.
    pub fixture: BTreeMap<String, String>,
    /// Examples that `policy lint` judges against all of the rules together.
    pub tests: Vec<Example>,
}

/// A log in a format of the policy's own.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ExtraLog {
    /// The file that lines are appended to. Its directory is never created.
    pub path: String,
    /// A template for one line. It sees `finding`.
    pub format: String,
}

/// One rule.
#[derive(Debug, Deserialize)]
pub struct RuleSpec {
    #[serde(flatten)]
    pub common: Common,
    #[serde(flatten)]
    pub kind: Kind,
}

/// The keys that every rule can have.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Common {
    /// The rule's name, unique in its `.policy` directory. Refusals, waivers and the log use it.
    #[schemars(regex(pattern = "^[A-Za-z0-9][A-Za-z0-9._-]*$"))]
    pub id: String,
    /// Why the rule exists. It can hold `{{ CEL expressions }}`.
    pub message: Option<String>,
    /// The way forward, in words that a model can act on. It can hold `{{ CEL expressions }}`.
    pub instead: Option<String>,
    /// What the rule asks for. The default is `remind` for triage and notices, otherwise `block`.
    pub verdict: Option<Verdict>,
    /// A short code of your own that is shown with each finding.
    pub tag: Option<String>,
    /// A CEL condition that the rule needs, judged on the state before the call.
    pub when: Option<String>,
    /// A CEL list. The rule is judged once for each item, which is named `it`.
    pub each: Option<String>,
    /// The agents that the rule binds: "main" or a subagent's type, with `*` as a wildcard and `!` to exempt one. An agent that the host does not name is always bound.
    #[schemars(length(min = 1))]
    pub agents: Option<Vec<String>>,
    /// Where the rule is judged. The default depends on its kind.
    #[schemars(length(min = 1))]
    pub gates: Option<Vec<Gate>>,
    /// Examples that `policy lint` judges against this rule.
    #[serde(default)]
    pub tests: Vec<Example>,
}

/// A rule's kind and the keys that come with it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Kind {
    /// Files are not created, changed, moved, deleted or read, except by their writers.
    ProtectedPath(ProtectedPath),
    /// A file's old content stays a prefix of its new content.
    AppendOnly(AppendOnly),
    /// A command or a write needs a marker that is young enough and approves what it brings.
    MarkerFreshness(MarkerFreshness),
    /// A failed command's output gets the label of the first pattern that matches.
    Triage(Triage),
    /// A command is not run.
    Command(Command),
    /// A file, parsed, meets limits, a JSON Schema or a condition.
    Document(Document),
    /// A message is given at some points of a conversation.
    Notice(Notice),
}

/// The files that a rule is about.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Paths {
    /// Globs with gitignore's habits, relative to the directory that holds `.policy`. One without a slash matches at any depth.
    #[schemars(length(min = 1))]
    pub paths: Vec<String>,
    /// Globs that are taken out of `paths`.
    pub exclude: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("required" = ["paths"]))]
pub struct ProtectedPath {
    #[serde(flatten)]
    pub files: Paths,
    /// What is refused. The default is all but `read`.
    #[schemars(length(min = 1))]
    pub operations: Option<Vec<Operation>>,
    /// Commands that may do it all the same. Their redirections and neighbours may not.
    #[serde(default)]
    pub writers: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("required" = ["paths"]))]
pub struct AppendOnly {
    #[serde(flatten)]
    pub files: Paths,
    /// A regular expression. With it the text may change freely, but the set of matches (of the first group, if there is one) only grows.
    pub items: Option<String>,
    /// Commands that may rewrite or rotate the files.
    #[serde(default)]
    pub writers: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct MarkerFreshness {
    /// The commands that need the marker, as in "git commit".
    #[serde(default)]
    #[schemars(length(min = 1))]
    pub commands: Vec<String>,
    #[serde(flatten)]
    pub files: Paths,
    /// The marker file. Keep it out of git: a tracked marker is never fresh.
    pub marker: String,
    /// How long a marker stays fresh, as in "30m". Without it, a marker never expires.
    pub max_age: Option<String>,
    /// What a commit brings that the marker must hold the SHA-256 of. A commit that brings none of it needs no marker.
    pub covers: Option<Covers>,
    /// Commands that may write the marker. Without "policy attest ID" here, an agent's attest needs a person's yes.
    #[serde(default)]
    pub writers: Vec<String>,
    /// Whether the marker is a protected path by itself. The default is true.
    pub protect: Option<bool>,
    /// Look for the marker in the main checkout, also from a linked worktree.
    #[serde(default)]
    pub in_main_checkout: bool,
}

/// What a marker approves.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Covers {
    /// A regular expression: each added line that matches needs approval. It can hold `{{ CEL expressions }}`.
    pub added_lines: Option<String>,
    /// Globs: each such file's content needs approval or, with `added_lines`, is searched.
    #[serde(default)]
    #[schemars(length(min = 1))]
    pub files: Vec<String>,
    /// Globs of files that never need approval.
    #[serde(default)]
    pub exclude: Vec<String>,
    /// A CEL condition on `path` that a file must meet to need approval.
    pub when: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Triage {
    /// A regular expression, matched against each line once colours are stripped. It can hold `{{ CEL expressions }}`.
    pub pattern: String,
    /// What kind of failure this is, as in "OPS". It can hold `{{ CEL expressions }}`.
    pub label: String,
    /// Replace the checkouts' paths by `<root>` and the temporary directory by `<tmp>` before matching.
    #[serde(default)]
    pub placeholders: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Command {
    /// Commands, as in "git push --force". They are parsed, so other spellings and wrappers match too.
    #[schemars(length(min = 1))]
    pub commands: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("required" = ["paths"]))]
pub struct Document {
    #[serde(flatten)]
    pub files: Paths,
    /// How the files are parsed. The default follows the file's extension. When it is given, a file that does not parse is a problem.
    pub format: Option<Format>,
    /// A JSON Schema for the data (of Markdown, the frontmatter): a table, or the path of a JSON, YAML or TOML file from the project's root.
    pub schema: Option<SchemaSource>,
    /// The most lines that a file may have: a number, or a CEL expression. A file over it may still shrink.
    pub max_lines: Option<Limit>,
    /// The most bytes that a file may have: a number, or a CEL expression. A file over it may still shrink.
    pub max_bytes: Option<Limit>,
    /// Markdown headings that must be there, in any order, as in "## Symptom".
    #[serde(default)]
    #[schemars(length(min = 1))]
    pub headings: Vec<String>,
    /// A regular expression that the whole file name must match.
    pub name: Option<String>,
    /// A regular expression that every line that is not blank must match.
    pub line_pattern: Option<String>,
    /// A regular expression whose matches (of the first group, if there is one) must all differ.
    pub unique: Option<String>,
    /// A JSON Schema for the `key: value` lines under some Markdown headings.
    pub sections: Option<Sections>,
    /// A CEL condition over `old` and `new` that must hold.
    pub require: Option<String>,
    /// What is judged. The default is `create` and `change`, and also `delete` and `move` if `require` speaks of `old` or `new.exists`.
    #[schemars(length(min = 1))]
    pub operations: Option<Vec<Operation>>,
    /// For a rule that spans files: judge them all as they stand at these moments, and not at each write.
    #[serde(default)]
    #[schemars(length(min = 1))]
    pub events: Vec<Occasion>,
}

/// A JSON Schema, or where to find one.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum SchemaSource {
    Path(#[expect(dead_code, reason = "the loader puts the file's content in its place")] String),
    Inline(Map<String, Value>),
}

/// A number, or a CEL expression that gives one.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Limit {
    Number(usize),
    Expression(String),
}

/// Keyed sections of a Markdown file.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Sections {
    /// A regular expression for the headings' text.
    pub title: String,
    /// A JSON Schema for each section's fields. Keys are in snake_case and values are text.
    pub schema: Map<String, Value>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("required" = ["events", "message"]))]
pub struct Notice {
    /// When the message is given.
    #[schemars(length(min = 1))]
    pub events: Vec<Occasion>,
    #[serde(flatten)]
    pub files: Paths,
    /// How many times in a row a notice that blocks may hold a stop. The default is 3.
    #[schemars(range(min = 1, max = 100))]
    pub max_repeats: Option<u32>,
}

/// A point in a conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Occasion {
    /// A conversation starts, resumes or was compacted.
    Start,
    /// A prompt is submitted.
    Prompt,
    /// A call has changed one of the rule's `paths`, or any file if it has none.
    AfterChange,
    /// The agent wants to end its turn.
    Stop,
}

impl Kind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::ProtectedPath(_) => "protected-path",
            Self::AppendOnly(_) => "append-only",
            Self::MarkerFreshness(_) => "marker-freshness",
            Self::Triage(_) => "triage",
            Self::Command(_) => "command",
            Self::Document(_) => "document",
            Self::Notice(_) => "notice",
        }
    }

    pub fn files(&self) -> Option<&Paths> {
        match self {
            Self::ProtectedPath(ProtectedPath { files, .. })
            | Self::AppendOnly(AppendOnly { files, .. })
            | Self::MarkerFreshness(MarkerFreshness { files, .. })
            | Self::Document(Document { files, .. })
            | Self::Notice(Notice { files, .. }) => Some(files),
            Self::Triage(_) | Self::Command(_) => None,
        }
    }

    pub fn commands(&self) -> &[String] {
        match self {
            Self::Command(Command { commands })
            | Self::MarkerFreshness(MarkerFreshness { commands, .. }) => commands,
            _ => &[],
        }
    }

    pub fn writers(&self) -> &[String] {
        match self {
            Self::ProtectedPath(ProtectedPath { writers, .. })
            | Self::AppendOnly(AppendOnly { writers, .. })
            | Self::MarkerFreshness(MarkerFreshness { writers, .. }) => writers,
            _ => &[],
        }
    }

    pub fn occasions(&self) -> &[Occasion] {
        match self {
            Self::Document(Document { events, .. }) | Self::Notice(Notice { events, .. }) => events,
            _ => &[],
        }
    }

    /// The gates at which a rule of this kind can be judged at all.
    pub fn possible_gates(&self) -> &'static [Gate] {
        match self {
            Self::Command(_) => &[Gate::Before],
            Self::Triage(_) | Self::Notice(_) => &[Gate::After],
            _ => &[Gate::Before, Gate::After, Gate::Diff],
        }
    }
}

impl RuleSpec {
    pub fn verdict(&self) -> Verdict {
        let informs = matches!(self.kind, Kind::Triage(_) | Kind::Notice(_));
        self.common.verdict.unwrap_or(if informs { Verdict::Remind } else { Verdict::Block })
    }

    pub fn gates(&self) -> &[Gate] {
        let default = match &self.kind {
            Kind::MarkerFreshness(rule) if !rule.commands.is_empty() => &[Gate::Before, Gate::Diff],
            Kind::ProtectedPath(_) | Kind::MarkerFreshness(_) => &[Gate::Before, Gate::After],
            Kind::Document(rule) if !rule.events.is_empty() => &[][..],
            other => other.possible_gates(),
        };
        self.common.gates.as_deref().unwrap_or(default)
    }
}
