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
    let kinds = describe::<Kind>(&mut generator);
    let mut names = Vec::new();
    for kind in kinds.get("oneOf").and_then(Value::as_array).into_iter().flatten() {
        let name =
            kind.pointer("/properties/kind/const").and_then(Value::as_str).unwrap_or_default();
        overridable.extend(properties(kind));
        let mut definition = kind.clone();
        let required = kind.get("required").and_then(Value::as_array).into_iter().flatten();
        set(&mut definition, "/required", required.cloned().chain(["id".into()]).collect());
        set(
            &mut definition,
            "/properties",
            properties(kind).into_iter().chain(common.clone()).collect(),
        );
        let word = json!({"const": name, "description": kind.get("description")});
        set(&mut definition, "/properties/kind", word.clone());
        definitions.insert(name.into(), definition);
        names.push(word);
    }
    let rule = rule(&definitions.keys().skip(1).map(String::as_str).collect::<Vec<_>>());
    let mut kind = json!({"description": "What the rule holds.", "oneOf": names});
    tidy(&mut kind);
    let keys: Value = [("kind".to_owned(), kind)].into_iter().chain(common).collect();
    let any_kind = json!({"description": "The keys that a rule of any kind can have.", "type": "object", "required": ["id", "kind"], "properties": keys, "additionalProperties": true});
    definitions.insert("any-kind".into(), any_kind);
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

/// With if/then, a wrong rule gets the error of its own kind and not seven failed alternatives.
/// The `anyOf` always holds; it is there because editors complete keys from that alone. Tombi also
/// takes a table to be closed unless it says otherwise.
fn rule(kinds: &[&str]) -> Value {
    let definition = |name: &&str| json!({"$ref": format!("#/definitions/{name}")});
    let kind_is = |names: &[&str]| json!({"properties": {"kind": {"enum": names}}, "required": ["kind"], "additionalProperties": true});
    let branches =
        kinds.iter().map(|name| json!({"if": kind_is(&[name]), "then": definition(name)}));
    let unknown = json!({"if": kind_is(kinds), "else": definition(&"any-kind")});
    let offered = kinds.iter().map(definition).chain([json!({"additionalProperties": true})]);
    json!({
        "description": "One rule.", "type": "object", "additionalProperties": true,
        "allOf": branches.chain([unknown]).collect::<Value>(), "anyOf": offered.collect::<Value>(),
    })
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
            let silent = fields.filter(|(_, field)| field.get("description").is_none());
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
