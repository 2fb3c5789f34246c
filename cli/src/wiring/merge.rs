//! Adds our entries to a settings file or takes them out, and leaves every other byte as it is.

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::Style;
use super::command::is_only_ours;
use crate::hosts::{Host, Layout};
use crate::settings::{AS_TYPED, entry};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// `text` with an entry for each of `host`'s events. The error says what is wrong with `text`.
pub fn add(text: &str, host: &dyn Host, style: &Style) -> Result<String, String> {
    let (setup, style) = (host.setup(), style.after(text));
    edit(text, |settings| {
        if setup.layout == Layout::Flat && settings.get("version").is_none() {
            settings.append("version", 1.into());
        }
        let hooks = settings.object_value_or_create("hooks").ok_or("`hooks` is not an object")?;
        for (event, stage) in host.events() {
            let list = hooks.array_value_or_create(event);
            let list = list.ok_or_else(|| format!("`hooks.{event}` is not a list"))?;
            let wanted = (setup.entry)(&style.hook(host, event, *stage));
            if !renew(&list, &wanted) {
                list.append(input(match setup.layout {
                    Layout::Grouped => json!({"hooks": [wanted]}),
                    Layout::Flat => wanted,
                }));
            }
        }
        Ok(())
    })
}

/// `text` without our entries; `None` when it held nothing else.
pub fn remove(text: &str) -> Result<Option<String>, String> {
    let rest = edit(text, |settings| {
        let Some(hooks) = settings.get("hooks") else { return Ok(()) };
        let events = || hooks.object_value().map(|it| it.properties()).unwrap_or_default();
        let had_events = !events().is_empty();
        for event in events() {
            let Some(list) = event.array_value() else { continue };
            let found = ours(&list);
            let had_ours = !found.is_empty();
            found.into_iter().for_each(Found::remove);
            if had_ours && list.elements().is_empty() {
                event.remove();
            }
        }
        if had_events && events().is_empty() {
            hooks.remove();
        }
        Ok(())
    })?;
    let skeleton: String = rest.split_whitespace().collect();
    Ok((rest == text || !matches!(&*skeleton, "{}" | r#"{"version":1}"#)).then_some(rest))
}

fn edit(text: &str, change: impl Fn(&CstObject) -> Result<(), String>) -> Result<String, String> {
    let (mark, json) =
        text.strip_prefix(BYTE_ORDER_MARK).map_or(("", text), |json| (BYTE_ORDER_MARK, json));
    let root = CstRootNode::parse(json, &AS_TYPED).map_err(|cause| cause.to_string())?;
    let settings = root.object_value_or_create().ok_or("it is not a JSON object")?;
    // A host reads the last of two such keys, and an edit would go to the first.
    let names = settings.properties().into_iter().filter_map(|property| property.decoded_name());
    if names.filter(|name| name == "hooks").count() > 1 {
        return Err("it has the key `hooks` twice".into());
    }
    change(&settings)?;
    Ok(format!("{mark}{root}"))
}

/// One of our entries in the file.
struct Found {
    node: CstObject,
    value: Value,
    /// The list item that holds it: its group, or itself.
    item: CstNode,
    is_limited: bool,
    is_alone: bool,
}

impl Found {
    fn remove(self) {
        if self.is_alone { self.item.remove() } else { self.node.remove() }
    }
}

fn ours(list: &CstArray) -> Vec<Found> {
    let in_item = |item: CstNode| {
        let group = item.as_object().and_then(|item| item.array_value("hooks"));
        let nodes = group.map_or_else(|| vec![item.clone()], |group| group.elements());
        let is_limited = item.to_serde_value().is_some_and(|item| entry::matcher(&item).is_some());
        let is_alone = nodes.len() == 1;
        nodes.into_iter().filter_map(move |node| {
            let value = node.to_serde_value().filter(entry::is_ours)?;
            Some(Found { node: node.as_object()?, value, item: item.clone(), is_limited, is_alone })
        })
    };
    list.elements().into_iter().flat_map(in_item).collect()
}

/// Brings our entries in `list` up to date, and says whether one is left that covers every tool.
fn renew(list: &CstArray, wanted: &Value) -> bool {
    let mut covered = false;
    for found in ours(list) {
        if !is_only_ours(&entry::command(&found.value)) {
            covered |= !found.is_limited;
        } else if covered || found.is_limited {
            found.remove();
        } else {
            covered = true;
            if found.value != *wanted {
                found.node.replace_with(input(wanted.clone()));
            }
        }
    }
    covered
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => value.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.into_iter().map(|(key, value)| (key, input(value))).collect(),
        ),
    }
}
