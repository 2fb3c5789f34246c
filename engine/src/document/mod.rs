//! A file as data.

pub mod fields;
pub mod markdown;

use std::collections::HashMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Result};

/// The largest text that is parsed as data.
const MAX_PARSED_BYTES: usize = 16 << 20;

/// A parsed value takes far more memory than its text.
const MAX_VALUES: usize = 1_000_000;

/// How a file is read as data.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// One JSON value.
    Json,
    /// A list with one JSON value for each line that is not blank.
    JsonLines,
    /// A TOML table.
    Toml,
    /// One YAML document.
    Yaml,
    /// The YAML frontmatter of a Markdown file; empty if it has none.
    Markdown,
    /// Frontmatter read as `key: value` lines, not as YAML: every value is text.
    FlatFrontmatter,
    /// The text itself.
    Text,
}

/// Why a file does not parse.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Flaw {
    pub cause: String,
    pub line: Option<usize>,
}

impl Flaw {
    fn new(cause: impl ToString, line: Option<usize>) -> Self {
        Self { cause: cause.to_string(), line }
    }
}

impl Format {
    pub fn of(path: &Path) -> Self {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "json" | "ipynb" => Self::Json,
            "jsonl" | "ndjson" => Self::JsonLines,
            "toml" => Self::Toml,
            "yaml" | "yml" => Self::Yaml,
            "md" | "markdown" | "mdx" | "mdc" => Self::Markdown,
            _ => Self::Text,
        }
    }

    pub fn parse(self, text: &str) -> Result<Value, Flaw> {
        if text.len() > MAX_PARSED_BYTES {
            return Err(Flaw::new(
                format!("it is over the {} MiB limit", MAX_PARSED_BYTES >> 20),
                None,
            ));
        }
        if self != Self::Text
            && memchr::memchr2_iter(b',', b'\n', text.as_bytes()).count() > MAX_VALUES
        {
            return Err(Flaw::new(format!("it has over {MAX_VALUES} values and lines"), None));
        }
        let front = || markdown::frontmatter(text).map(|(front, _)| front);
        match self {
            Self::Json => {
                serde_json::from_str(text).map_err(|error| Flaw::new(&error, Some(error.line())))
            }
            Self::JsonLines => {
                let rows = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
                rows.map(|(row, at)| {
                    serde_json::from_str::<Value>(row).map_err(|e| Flaw::new(e, Some(at)))
                })
                .collect()
            }
            Self::Toml => toml::from_str(text).map(from_toml).map_err(|error| {
                Flaw::new(error.message(), error.span().map(|span| line_at(text, span.start)))
            }),
            Self::Yaml => yaml(text),
            Self::Markdown => {
                // The opening `---` is put back as a blank line, so that line numbers are the file's.
                let data = yaml(&format!("\n{}", front()?))?;
                Ok(if data.is_null() { Value::Object(Default::default()) } else { data })
            }
            Self::FlatFrontmatter => fields::flat(front()?),
            Self::Text => Ok(text.into()),
        }
    }
}

fn yaml(text: &str) -> Result<Value, Flaw> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        Flaw::new(&error, error.location().and_then(|at| usize::try_from(at.line()).ok()))
    })
}

fn from_toml(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(truth) => truth.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(from_toml).collect(),
        toml::Value::Table(table) => {
            table.into_iter().map(|(key, item)| (key, from_toml(item))).collect()
        }
    }
}

/// The validator for a rule's schema. It fetches nothing, and checks `format`.
pub fn validator(schema: &serde_json::Map<String, Value>) -> Result<jsonschema::Validator> {
    let built =
        jsonschema::options().should_validate_formats(true).build(&Value::Object(schema.clone()));
    built.map_err(|error| Error::Request(error.to_string()))
}

/// The line, from 1, that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes().get(..offset).unwrap_or(text.as_bytes())).count() + 1
}

/// The lines of `new`, with their numbers, that `old` does not have as often. A moved line is
/// not added.
pub fn added_lines<'a>(old: &str, new: &'a str) -> Vec<(usize, &'a str)> {
    let mut spare: HashMap<&str, usize> = HashMap::new();
    old.lines().for_each(|line| *spare.entry(line).or_default() += 1);
    let mut is_old =
        |line: &str| spare.get_mut(line).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
    (1..).zip(new.lines()).filter(|(_, line)| !is_old(line)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_format_gives_the_same_data() {
        for (format, text) in [
            (Format::Json, r#"{"on": "2027-01-02", "n": 1}"#),
            (Format::Toml, "on = 2027-01-02\r\nn = 1\r\n"),
            (Format::Yaml, "on: 2027-01-02\nn: 1\n"),
            (Format::Markdown, "--- \r\non: 2027-01-02\r\nn: 1\r\n---\r\n# Title"),
        ] {
            assert_eq!(format.parse(text), Ok(json!({"on": "2027-01-02", "n": 1})), "{format:?}");
        }
    }

    #[test]
    fn a_flaw_has_its_line() {
        assert_eq!(Format::JsonLines.parse("1\n\n{").unwrap_err().line, Some(3));
        assert_eq!(Format::Markdown.parse("---\na: 1\na: 2\n---\n").unwrap_err().line, Some(3));
        assert!(Format::Markdown.parse("---\na: 1\n").unwrap_err().cause.contains("never closed"));
    }

    #[test]
    fn an_alias_bomb_is_refused() {
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
        let bomb = format!("a0: &a0 [x]\n{}", (1..12).map(level).collect::<String>());
        assert!(Format::Yaml.parse(&bomb).is_err());
    }

    #[test]
    fn a_moved_line_is_not_added_but_a_copy_is() {
        assert_eq!(added_lines("a\nb\n", "b\r\na\na\nc"), [(3, "a"), (4, "c")]);
    }
}
