//! Validation against the JSON Schema, with its errors put in a policy author's words.

use std::sync::LazyLock;

use jsonschema::error::ValidationErrorKind as Flaw;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use super::diagnostic::{Code, Diagnostic};
use super::schema::schema;
use super::source::{Place, step};
use crate::text;

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let mut schema = schema();
    // What is there for editors always holds, and is not worth compiling.
    schema
        .pointer_mut("/definitions/rule")
        .and_then(Value::as_object_mut)
        .map(|rule| rule.shift_remove("anyOf"));
    schema
});
static VALIDATOR: LazyLock<Result<Validator, String>> =
    LazyLock::new(|| jsonschema::validator_for(&SCHEMA).map_err(|error| error.to_string()));

/// Every way in which `data` breaks the schema. `locate` turns a JSON Pointer into a place.
pub fn validate(data: &Value, locate: &dyn Fn(&str) -> Place) -> Vec<Diagnostic> {
    match &*VALIDATOR {
        Ok(validator) if validator.is_valid(data) => Vec::new(),
        Ok(validator) => {
            let mut found: Vec<_> =
                validator.iter_errors(data).flat_map(|error| explain(&error, locate)).collect();
            // A misspelt key is one mistake, not also a missing key.
            let meant: Vec<_> = found
                .iter()
                .filter_map(|(pointer, d)| Some((pointer.clone(), d.help.clone()?)))
                .collect();
            let misspelt = |pointer: &str, message: &str| {
                let key = message.split('`').nth(1).unwrap_or_default();
                meant
                    .iter()
                    .any(|(at, help)| at == pointer && *help == format!("did you mean `{key}`?"))
            };
            found.retain(|(pointer, d)| {
                d.code != Code::MissingKey || !misspelt(pointer, &d.message)
            });
            found.into_iter().map(|(_, diagnostic)| diagnostic).collect()
        }
        Err(cause) => vec![locate("").problem(Code::BadSchema, cause.clone())],
    }
}

fn explain(error: &ValidationError, locate: &dyn Fn(&str) -> Place) -> Vec<(String, Diagnostic)> {
    let pointer = error.instance_path().as_str();
    let place = locate(pointer);
    let name = pointer.rsplit('/').find(|step| step.parse::<usize>().is_err()).unwrap_or_default();
    let subschema = error
        .schema_path()
        .as_str()
        .rsplit_once('/')
        .and_then(|(parent, _)| SCHEMA.pointer(parent));
    let describe = |schema: Option<&Value>| schema?.get("description")?.as_str().map(str::to_owned);
    let word = error.instance().as_str().unwrap_or_default();
    let one = match error.kind() {
        Flaw::AdditionalProperties { unexpected } => {
            let known = subschema.and_then(|schema| schema.get("properties")?.as_object());
            let kind = error.instance().get("kind").and_then(Value::as_str);
            let context = kind.map(|kind| format!(" in a rule of kind {kind}")).unwrap_or_default();
            let unknown = |key: &String| {
                let place = locate(&format!("{pointer}{}", step(key)));
                let diagnostic =
                    place.key_problem(Code::UnknownKey, format!("unknown key `{key}`{context}"));
                (
                    pointer.to_owned(),
                    diagnostic.suggest(
                        key,
                        known.into_iter().flat_map(|keys| keys.keys()).map(String::as_str),
                    ),
                )
            };
            return unexpected.iter().map(unknown).collect();
        }
        Flaw::Required { property } => {
            let key = property.as_str().unwrap_or_default();
            let help = if key == "version" {
                "begin the file with `version = 1`".into()
            } else {
                format!("add `{key} = …`")
            };
            place.problem(Code::MissingKey, format!("`{key}` is missing")).help(help)
        }
        Flaw::Enum { options } => {
            let code = if name == "kind" { Code::UnknownKind } else { Code::InvalidValue };
            let options = options.as_array().into_iter().flatten().filter_map(Value::as_str);
            let problem = place.problem(code, format!("{} is no valid `{name}`", shown(error)));
            if name == "operations" && matches!(word, "write" | "edit" | "modify" | "update") {
                problem
                    .help("write \"change\" for a file that exists, and \"create\" for a new one")
            } else {
                problem.suggest(word, options)
            }
        }
        Flaw::MinItems { .. } => place
            .problem(Code::EmptyList, format!("`{name}` is empty, so it would never match"))
            .help("add an entry, or remove the key"),
        Flaw::Type { .. } => {
            let expected =
                subschema.and_then(|schema| schema.get("type")?.as_str()).unwrap_or_default();
            let (wanted, help) = match (expected, error.instance().is_object()) {
                ("array", true) => {
                    ("a list", Some(format!("write `[[{name}]]`, with two brackets")))
                }
                ("array", false) => {
                    ("a list", Some(format!("write `{name} = [{}]`", shown(error))))
                }
                ("string", _) => ("text in quotes", describe(subschema)),
                ("object", _) => ("a table", describe(subschema)),
                ("boolean", _) => ("true or false", Some("write it without quotes".into())),
                _ => ("a whole number", Some("write it without quotes".into())),
            };
            Diagnostic {
                help,
                ..place.problem(Code::InvalidValue, format!("`{name}` must be {wanted}"))
            }
        }
        Flaw::Pattern { .. } if name == "id" => place
            .problem(Code::InvalidValue, format!("{} is no valid `id`", shown(error)))
            .help("use letters, digits, `-`, `_` and `.`"),
        _ => Diagnostic {
            help: describe(subschema),
            ..place.problem(Code::InvalidValue, format!("{} is no valid `{name}`", shown(error)))
        },
    };
    vec![(pointer.into(), one)]
}

fn shown(error: &ValidationError) -> String {
    text::excerpt(&error.instance().to_string(), 60)
}
