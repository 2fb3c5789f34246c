//! A rule in one line.

use crate::effects::Operation;
use crate::policy::file::{Kind, RuleSpec};
use crate::text;

/// "`a` or `b`".
pub fn alternatives(commands: &[String]) -> String {
    either(commands.iter().map(|command| format!("`{}`", text::printable(command))))
}

/// "a, b or c".
fn either(words: impl IntoIterator<Item = String>) -> String {
    let mut words: Vec<_> = words.into_iter().collect();
    let last = words.pop().unwrap_or_default();
    if words.is_empty() { last } else { format!("{} or {last}", words.join(", ")) }
}

fn some_of(words: &[String]) -> String {
    let words: Vec<_> = words
        .iter()
        .filter(|word| !word.starts_with('!'))
        .map(|word| text::excerpt(word, 80))
        .collect();
    text::some_of(&words, 5)
}

/// What the rule holds.
pub fn summary(spec: &RuleSpec) -> String {
    let paths = spec.kind.files().map(|files| some_of(&files.paths)).unwrap_or_default();
    let except = match spec.kind.writers() {
        [] => String::new(),
        [first, rest @ ..] if rest.len() > 2 => {
            format!(", except by `{}` and {} more", text::printable(first), rest.len())
        }
        writers => format!(", except by {}", alternatives(writers)),
    };
    match &spec.kind {
        Kind::ProtectedPath(rule) => {
            let named =
                |operations: &Vec<Operation>| either(operations.iter().map(ToString::to_string));
            format!(
                "do not {} {paths}{except}",
                rule.operations.as_ref().map_or_else(|| "change".into(), named)
            )
        }
        Kind::AppendOnly(rule) if rule.items.is_some() => {
            format!("remove no item from {paths}{except}")
        }
        Kind::AppendOnly(_) => format!("only append to {paths}{except}"),
        Kind::MarkerFreshness(rule) => {
            let what = if rule.commands.is_empty() {
                format!("changing {paths}")
            } else {
                alternatives(&rule.commands)
            };
            format!(
                "{what} {} the marker {}",
                if rule.covers.is_some() { "may need" } else { "needs" },
                text::printable(&rule.marker)
            )
        }
        Kind::Triage(rule) => format!(
            "label failures that match {} as {}",
            text::excerpt(&rule.pattern, 60),
            text::excerpt(&rule.label, 40)
        ),
        Kind::Command(rule) => format!("do not run {}", some_of(&rule.commands)),
        Kind::Document(_) => format!("keep {paths} valid"),
        Kind::Notice(_) => format!(
            "say: {}",
            text::excerpt(spec.common.message.as_deref().unwrap_or_default().trim(), 80)
        ),
    }
}
