//! The hook entries in a settings file, in either layout.

use std::path::Path;

use serde_json::Value;

/// The fields that together say what an entry runs.
const COMMAND_FIELDS: [&str; 4] = ["command", "bash", "exec", "args"];

/// One entry of one event.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Entry<'a> {
    pub event: &'a str,
    /// The tools that it is limited to; `None` for all.
    pub matcher: Option<&'a Value>,
    pub value: &'a Value,
}

impl Entry<'_> {
    /// What it runs.
    pub fn command(&self) -> String {
        command(self.value)
    }

    /// Whether the host runs it for every tool and waits for its answer.
    pub fn is_unconditional(&self) -> bool {
        self.matcher.is_none() && self.value["if"].is_null() && self.value["async"] != true
    }
}

/// Every entry in `settings`.
pub fn entries(settings: &Value) -> impl Iterator<Item = Entry<'_>> {
    let events = settings["hooks"].as_object().into_iter().flatten();
    events.flat_map(|(event, list)| {
        list.as_array().into_iter().flatten().flat_map(move |item| {
            let group = item["hooks"].as_array().map_or(std::slice::from_ref(item), Vec::as_slice);
            group.iter().map(move |value| Entry { event, matcher: matcher(item), value })
        })
    })
}

/// The entries in `settings` that call us.
pub fn our_entries(settings: &Value) -> impl Iterator<Item = Entry<'_>> {
    entries(settings).filter(|entry| is_ours(entry.value))
}

/// Whether this entry calls us.
pub fn is_ours(entry: &Value) -> bool {
    calls_us(&command(entry))
}

/// What an entry runs, as one line.
pub fn command(entry: &Value) -> String {
    let parts = COMMAND_FIELDS.iter().map(|field| &entry[field]);
    let words =
        parts.flat_map(|part| part.as_array().map_or(std::slice::from_ref(part), Vec::as_slice));
    words.filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
}

/// The matcher of a group or an entry, unless it matches every tool.
pub fn matcher(item: &Value) -> Option<&Value> {
    item.get("matcher").filter(|matcher| !matches!(matcher.as_str(), Some("" | "*" | ".*")))
}

/// Whether Claude Code's `settings` turn our plugin on or off; `None` if they do not name it.
pub fn enables_plugin(settings: &Value) -> Option<bool> {
    let mut plugins = settings["enabledPlugins"].as_object()?.iter();
    plugins.find(|(name, _)| name.starts_with("policy@")).map(|(_, enabled)| enabled == true)
}

/// Whether `command` runs `policy hook`, by whatever path.
pub fn calls_us(command: &str) -> bool {
    let words: Vec<_> = words(command).collect();
    words.windows(2).any(|pair| matches!(pair, [program, "hook"] if is_our_program(program)))
}

/// The words of a command, roughly.
pub fn words(command: &str) -> impl Iterator<Item = &str> {
    command.split([' ', '\t', '\n', ';', '=', '"', '\'']).filter(|word| !word.is_empty())
}

fn is_our_program(word: &str) -> bool {
    Path::new(word).file_name().is_some_and(|name| name == "policy" || name == "policy.exe")
}
