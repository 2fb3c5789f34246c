//! A policy file's text, its data, and where in the text each part of the data stands.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::diagnostic::{Code, Diagnostic};

/// A policy file.
#[derive(Debug)]
pub struct Source {
    /// Where it is; a pack's name for a built-in one.
    pub path: PathBuf,
    /// Its text.
    pub text: String,
    spans: Spans,
}

#[derive(Debug, Default)]
struct Spans {
    key: Range<usize>,
    value: Range<usize>,
    items: Vec<Spans>,
    fields: Vec<(String, Spans)>,
}

impl Source {
    /// A file that is not parsed, for a diagnostic about it as a whole.
    pub(crate) fn unparsed(path: PathBuf) -> Place {
        Place {
            source: Arc::new(Self { path, text: String::new(), spans: Spans::default() }),
            pointer: String::new(),
        }
    }

    /// The file's data and its top, or its syntax errors.
    pub(super) fn parse(path: PathBuf, text: String) -> Result<(Value, Place), Vec<Diagnostic>> {
        let (table, errors) = DeTable::parse_recoverable(&text);
        let (data, spans) = convert(Spanned::new(0..0, DeValue::Table(table.into_inner())));
        let source = Arc::new(Self { path, text, spans });
        if errors.is_empty() {
            return Ok((data, Place { source, pointer: String::new() }));
        }
        let mut diagnostics: Vec<_> =
            errors.iter().take(50).map(|error| syntax_error(&source, error)).collect();
        diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
        // One slip makes the parser complain again and again about the rest of its line.
        diagnostics.dedup_by_key(|diagnostic| diagnostic.position(diagnostic.span.start).0);
        Err(diagnostics)
    }
}

fn syntax_error(source: &Arc<Source>, error: &toml::de::Error) -> Diagnostic {
    let span = error.span().unwrap_or_default();
    let rest =
        source.text.get(span.start..).and_then(|rest| rest.lines().next()).unwrap_or_default();
    let help = if error.message().contains("escape") {
        "put regular expressions in single quotes, where a backslash is a backslash"
    } else if rest.contains(['“', '”', '‘', '’']) {
        "use straight quotes"
    } else if rest.contains('\u{a0}') {
        "there is a no-break space here; use an ordinary one"
    } else if rest.starts_with("```") {
        "remove the Markdown fence around the policy"
    } else if source.text.contains('\r') && !source.text.contains('\n') {
        "save the file with LF or CRLF line ends"
    } else {
        "this must be valid TOML before anything else can be checked"
    };
    Diagnostic {
        code: Code::TomlSyntax,
        message: error.message().into(),
        help: Some(help.into()),
        source: source.clone(),
        span,
    }
}

fn convert(value: Spanned<DeValue>) -> (Value, Spans) {
    let mut spans = Spans { key: value.span(), value: value.span(), ..Spans::default() };
    let data = match value.into_inner() {
        DeValue::String(text) => text.into(),
        DeValue::Integer(number) => {
            i64::from_str_radix(number.as_str(), number.radix()).ok().into()
        }
        DeValue::Float(number) => number.as_str().parse::<f64>().ok().into(),
        DeValue::Boolean(truth) => truth.into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(items) => {
            let data: Vec<_>;
            (data, spans.items) = items.into_iter().map(convert).unzip();
            data.into()
        }
        DeValue::Table(table) => {
            let entries = table.into_iter().map(|(key, item)| {
                let (data, inner) = convert(item);
                spans.fields.push((key.get_ref().to_string(), Spans { key: key.span(), ..inner }));
                (key.into_inner(), data)
            });
            entries.collect()
        }
    };
    (data, spans)
}

/// The step of a JSON Pointer that leads to `key`.
pub fn step(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// One value in a policy file.
#[derive(Debug, Clone)]
pub struct Place {
    pub source: Arc<Source>,
    /// A JSON Pointer into the file's data.
    pointer: String,
}

impl Place {
    /// The place of one key or index.
    pub fn key(&self, key: impl ToString) -> Self {
        self.at(&step(&key.to_string()))
    }

    /// The place that a JSON Pointer leads to.
    pub fn at(&self, pointer: &str) -> Self {
        Self { source: self.source.clone(), pointer: format!("{}{pointer}", self.pointer) }
    }

    /// The spans of this place, or of the nearest one above it that exists.
    fn spans(&self) -> &Spans {
        let steps =
            self.pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"));
        steps
            .into_iter()
            .try_fold(&self.source.spans, |spans, step| {
                let field =
                    || spans.fields.iter().find(|(key, _)| *key == step).map(|(_, inner)| inner);
                step.parse()
                    .ok()
                    .and_then(|index: usize| spans.items.get(index))
                    .or_else(field)
                    .ok_or(spans)
            })
            .unwrap_or_else(|nearest| nearest)
    }

    pub fn offset(&self) -> usize {
        self.spans().value.start
    }

    /// A problem with the value.
    pub fn problem(&self, code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            code,
            message: message.into(),
            help: None,
            source: self.source.clone(),
            span: self.spans().value.clone(),
        }
    }

    /// A problem with the key.
    pub fn key_problem(&self, code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic { span: self.spans().key.clone(), ..self.problem(code, message) }
    }

    /// A problem with one word in the value's text.
    pub fn word_problem(&self, word: &str, code: Code, message: impl Into<String>) -> Diagnostic {
        let mut diagnostic = self.problem(code, message);
        let text = self.source.text.get(diagnostic.span.clone()).unwrap_or_default();
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        let stands_alone = |(at, _): &(usize, &str)| {
            let (before, after) = (
                text.get(..*at).unwrap_or_default(),
                text.get(at + word.len()..).unwrap_or_default(),
            );
            !word.is_empty() && !before.ends_with(in_word) && !after.starts_with(in_word)
        };
        if let Some((at, _)) = text.match_indices(word).find(stands_alone) {
            diagnostic.span = diagnostic.span.start + at..diagnostic.span.start + at + word.len();
        }
        diagnostic
    }
}
