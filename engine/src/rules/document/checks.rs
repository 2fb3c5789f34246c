//! What is wrong with one version of a document.

use std::collections::HashSet;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

use crate::condition::Scope;
use crate::condition::file::File;
use crate::condition::value::{self, Computed};
use crate::document::{fields, validator};
use crate::pattern::Pattern;
use crate::policy::file::{Document, Limit, SchemaSource, Sections};
use crate::rules::Problem;
use crate::rules::wording::failed;
use crate::{Result, text};

const MOST_PROBLEMS: usize = 5_000;

pub(super) struct Checks<'a> {
    pub file: &'a File,
    pub name: String,
    pub scope: &'a Scope,
}

impl Checks<'_> {
    fn problem(&self, what: impl std::fmt::Display) -> Problem {
        Problem::new(format!("{} {what}.", self.name))
    }

    pub(super) fn name(&self, spec: &Document) -> Result<Option<Problem>> {
        let Some(pattern) = &spec.name else { return Ok(None) };
        let fits = Pattern::get(&format!("^(?:{pattern})$"))
            .is_match(&self.file.path.file_name().unwrap_or_default().to_string_lossy())?;
        Ok((!fits).then(|| {
            self.problem(format_args!(
                "has a name that does not match `{}`",
                text::printable(pattern)
            ))
        }))
    }

    pub(super) fn limits(&self, spec: &Document) -> Computed<Vec<Problem>> {
        let mut found = Vec::new();
        for (limit, unit) in [(&spec.max_lines, "lines"), (&spec.max_bytes, "bytes")] {
            let most = match limit {
                None => continue,
                Some(Limit::Number(most)) => *most,
                Some(Limit::Expression(source)) => {
                    let number = value::as_number(
                        self.scope
                            .evaluate(source)
                            .map_err(|cause| failed("a limit", &cause))?
                            .as_ref(),
                    );
                    number
                        .and_then(|most| usize::try_from(most).ok())
                        .ok_or("a limit is no whole number")?
                }
            };
            let bytes = || self.file.bytes().map(|bytes| bytes.map_or(0, |bytes| bytes.len()));
            let size = if unit == "lines" {
                self.file.text().map(|text| text.lines().count())
            } else {
                bytes()
            };
            let size = size.map_err(|error| error.to_string())?;
            let over = || Problem {
                identity: unit.into(),
                size,
                ..self.problem(format_args!("has {size} {unit}, and the limit is {most}"))
            };
            found.extend((size > most).then(over));
        }
        Ok(found)
    }

    pub(super) fn content(&self, spec: &Document) -> Result<Vec<Problem>> {
        let mut found = Vec::new();
        for heading in &spec.headings {
            if self.file.markdown()?.section(heading).is_none() {
                found.push(
                    self.problem(format_args!("lacks the heading `{}`", text::printable(heading))),
                );
            }
        }
        if let Some(pattern) = spec.line_pattern.as_deref().map(Pattern::get) {
            let mut wrong = Vec::new();
            for (line, number) in
                self.file.text()?.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty())
            {
                wrong.extend((!pattern.is_match(line)?).then_some((line, number)));
            }
            found.extend(self.listed(wrong.into_iter(), |(line, number)| {
                let problem = self.problem(format_args!(
                    "has a line of the wrong form: {}",
                    text::excerpt(line, 120)
                ));
                Problem { line: Some(number), identity: line.into(), ..problem }
            }));
        }
        if let Some(pattern) = &spec.unique {
            let mut seen = HashSet::new();
            let items =
                Pattern::get(&format!("(?m){pattern}")).find_all(self.file.searchable()?)?;
            let repeats = items.into_iter().filter(|item| !seen.insert(*item));
            found.extend(self.listed(repeats, |item| {
                self.problem(format_args!("has {} more than once", text::excerpt(item, 120)))
            }));
        }
        if let Some(sections) = &spec.sections {
            found.extend(self.sections(sections)?);
        }
        if spec.format.is_some() || spec.schema.is_some() {
            found.extend(self.data(spec)?);
        }
        Ok(found)
    }

    /// The first flaws one by one, and the rest as a number that may not grow.
    fn listed<T>(
        &self,
        mut flaws: impl Iterator<Item = T>,
        describe: impl Fn(T) -> Problem,
    ) -> Vec<Problem> {
        let mut found: Vec<_> = flaws.by_ref().take(MOST_PROBLEMS).map(describe).collect();
        let size = flaws.count();
        found.extend((size > 0).then(|| Problem {
            identity: "more".into(),
            size,
            ..self.problem(format_args!("has {size} more such problems"))
        }));
        found
    }

    fn data(&self, spec: &Document) -> Result<Vec<Problem>> {
        Ok(match (self.file.data()?, &spec.schema) {
            (Err(flaw), _) => {
                let problem = self
                    .problem(format_args!("does not parse: {}", text::excerpt(&flaw.cause, 200)));
                vec![Problem { line: flaw.line, identity: "syntax".into(), ..problem }]
            }
            (Ok(data), Some(SchemaSource::Inline(schema))) => {
                let validator = validator(schema)?;

                self.listed(validator.iter_errors(data), |error| self.breach("", &error))
            }
            _ => Vec::new(),
        })
    }

    fn sections(&self, wanted: &Sections) -> Result<Vec<Problem>> {
        let (markdown, title, validator) =
            (self.file.markdown()?, Pattern::get(&wanted.title), validator(&wanted.schema)?);
        let mut found = Vec::new();
        for section in &markdown.sections {
            if title.is_match(&section.title)? {
                let (data, place) = (
                    Value::from(fields::keyed(markdown.text_of(section))),
                    format!(" under `{}`", text::excerpt(&section.title, 80)),
                );
                found.extend(validator.iter_errors(&data).map(|error| Problem {
                    line: Some(section.line),
                    ..self.breach(&place, &error)
                }));
            }
        }
        Ok(found)
    }

    /// A schema's error. Its identity leaves out list positions, which shift as a file is edited.
    fn breach(&self, place: &str, error: &ValidationError) -> Problem {
        let is_small = !error.instance().is_object() && !error.instance().is_array();
        let said = match error.kind() {
            ValidationErrorKind::FalseSchema => "this key is not allowed here".into(),
            _ if is_small => error.to_string(),
            _ => error.masked_with("it").to_string(),
        };
        let pointer = error.instance_path().as_str();
        let at = if pointer.is_empty() {
            String::new()
        } else {
            format!(" at {}", text::excerpt(pointer, 120))
        };
        let identity = format!("{place}{}{said}", error.schema_path());
        Problem {
            identity,
            ..self.problem(format_args!("is invalid{place}{at}: {}", text::excerpt(&said, 300)))
        }
    }
}
