//! The JSON Schema of a policy file, generated from its types.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::example::Example;
use super::file::{Common, Kind, PolicyFile};

/// The JSON Schema that policy files are validated against.
pub fn schema() -> Value {
    let mut generator = SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .into_generator();
    let mut root = describe::<PolicyFile>(&mut generator);
    let mut common = describe::<Common>(&mut generator);
    let tests = json!({"$ref": "#/definitions/test"});
    for owner in [&mut root, &mut common] {
        set(owner, "/properties/tests/items", tests.clone());
    }
    let common = properties(&common);
    let mut definitions =
        Map::from_iter([("test".to_owned(), describe::<Example>(&mut generator))]);
    let mut overridable = common.clone();
    let (mut names, mut branches) = (Vec::new(), Vec::new());
    let kinds = describe::<Kind>(&mut generator);
    for kind in kinds.get("oneOf").and_then(Value::as_array).into_iter().flatten() {
        let name =
            kind.pointer("/properties/kind/const").and_then(Value::as_str).unwrap_or_default();
        let own = properties(kind);
        overridable.extend(own.clone());
        // The common keys are checked once, by the rule itself, so that no error comes twice.
        let allowed = common
            .keys()
            .map(String::as_str)
            .chain(["kind"])
            .map(|key| (key.to_owned(), json!({})));
        let mut definition = kind.clone();
        set(&mut definition, "/properties", own.into_iter().chain(allowed).collect());
        definitions.insert(name.into(), definition);
        names.push(json!({"const": name, "description": kind.get("description")}));
        // With if/then a wrong rule gets the error of its own kind, not seven failed alternatives.
        branches.push(json!({
            "if": {"properties": {"kind": {"const": name}}, "required": ["kind"], "additionalProperties": true},
            "then": {"$ref": format!("#/definitions/{name}")},
        }));
    }
    // Tombi takes a table to be closed unless it says otherwise; each kind closes it for itself.
    let mut kind = json!({"description": "What the rule holds.", "oneOf": names});
    tidy(&mut kind);
    let keys: Value = [("kind".to_owned(), kind)].into_iter().chain(common).collect();
    let rule = json!({"description": "One rule.", "type": "object", "required": ["id", "kind"], "properties": keys, "additionalProperties": true, "allOf": branches});
    overridable.retain(|key, _| key != "id" && key != "kind");
    overridable.insert(
        "enabled".into(),
        json!({"description": "Set this to false to switch the rule off.", "type": "boolean"}),
    );
    let change =
        json!({"type": "object", "properties": overridable, "additionalProperties": false});
    definitions.extend([("rule".into(), rule), ("override".into(), change)]);
    set(&mut root, "/properties/rule/items", json!({"$ref": "#/definitions/rule"}));
    set(
        &mut root,
        "/properties/override/additionalProperties",
        json!({"$ref": "#/definitions/override"}),
    );
    let head = [
        ("$schema", json!("http://json-schema.org/draft-07/schema#")),
        ("required", json!(["version"])),
    ];
    let head = head.into_iter().map(|(key, value)| (key.to_owned(), value));
    head.chain(root.as_object().cloned().unwrap_or_default())
        .chain([("definitions".into(), definitions.into())])
        .collect()
}

fn describe<T: JsonSchema>(generator: &mut SchemaGenerator) -> Value {
    let mut schema = T::json_schema(generator).to_value();
    tidy(&mut schema);
    schema
}

fn properties(schema: &Value) -> Map<String, Value> {
    schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default()
}

fn set(schema: &mut Value, pointer: &str, value: Value) {
    if let Some(slot) = schema.pointer_mut(pointer) {
        *slot = value;
    }
}

/// Fits a derived schema to TOML, which has no null, and to good errors: unknown keys are
/// refused, and a choice among words is an `enum`.
fn tidy(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.shift_remove("default");
    keywords.shift_remove("format");
    if let Some(Value::Array(choices)) = keywords.get_mut("anyOf") {
        choices.retain(|choice| choice.get("type").is_none_or(|name| name != "null"));
        if let [Value::Object(only)] = choices.as_slice() {
            let only = only.clone();
            keywords.shift_remove("anyOf");
            only.into_iter().for_each(|(key, value)| _ = keywords.entry(key).or_insert(value));
        }
    }
    if let Some(types) = keywords.get_mut("type").filter(|types| types.is_array()) {
        *types = types.get(0).cloned().unwrap_or_default();
    }
    let choices = keywords.get("oneOf").and_then(Value::as_array);
    let word =
        |choice: &Value| Some((choice.get("const")?.clone(), choice.get("description")?.clone()));
    if let Some((words, meanings)) =
        choices.and_then(|all| all.iter().map(word).collect::<Option<(Vec<_>, Vec<_>)>>())
    {
        keywords.shift_remove("oneOf");
        keywords.insert("enum".into(), words.into());
        keywords.insert("x-taplo".into(), json!({"docs": {"enumValues": meanings}}));
    }
    if keywords.contains_key("properties") {
        keywords.insert("additionalProperties".into(), false.into());
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(tidy),
            ("oneOf" | "anyOf", Value::Array(choices)) => choices.iter_mut().for_each(tidy),
            ("items" | "additionalProperties", inner) => tidy(inner),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn undescribed(schema: &Value, found: &mut Vec<String>) {
        for (keyword, value) in
            schema.as_object().into_iter().flatten().filter(|(keyword, _)| *keyword != "allOf")
        {
            let fields =
                value.as_object().filter(|_| keyword == "properties").into_iter().flatten();
            let silent = fields
                .filter(|(_, field)| field.get("description").is_none() && **field != json!({}));
            found.extend(silent.map(|(name, _)| name.clone()));
            undescribed(value, found);
        }
    }

    #[test]
    fn every_key_is_described() {
        let mut found = Vec::new();
        undescribed(&schema(), &mut found);
        assert_eq!(found, [""; 0]);
    }
}
