//! Turns Claude Code's `permissions.deny` entries into rules. An entry binds one tool of one host;
//! a rule holds for every route to the same effect, on every host.

use std::io::{self, IsTerminal};
use std::path::Path;

use policy_engine::repo::{Disk, Repo};
use policy_engine::{Result, text};
use serde_json::Value;

use super::plan::Plan;
use super::starter::HEADER;
use crate::settings::Settings;
use crate::{hosts, report};

const FILE: &str = ".policy/permissions.toml";

/// The rule that an entry belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Denied {
    Command,
    Edit,
    Read,
}

impl Denied {
    /// The rule, up to the list of what it denies.
    fn opening(self) -> &'static str {
        match self {
            Self::Command => "id = \"denied-commands\"\nkind = \"command\"\ncommands",
            Self::Edit => "id = \"denied-edits\"\nkind = \"protected-path\"\npaths",
            Self::Read => {
                "id = \"denied-reads\"\nkind = \"protected-path\"\noperations = [\"read\"]\npaths"
            }
        }
    }
}

/// Plans the rules if they are wanted, and returns what is left for a person to know.
pub fn plan(plan: &mut Plan, root: &Path, asked: bool) -> Result<Vec<String>> {
    let source = hosts::DEFAULT.setup().project_file;
    let settings = Settings::read(&root.join(source)).unwrap_or_default();
    let entries = settings.data.pointer("/permissions/deny").and_then(Value::as_array);
    let entries: Vec<_> = entries.into_iter().flatten().filter_map(Value::as_str).collect();
    let rules: Vec<_> = entries.iter().filter_map(|entry| convert(entry)).collect();
    let obstacle = match (Disk.stat(&root.join(FILE)), rules.is_empty()) {
        (Some(_), _) => Some(format!("{FILE} exists. Delete it to import the permissions again.")),
        (None, true) => Some(format!("{source} denies nothing that can become a rule.")),
        (None, false) => None,
    };
    if obstacle.is_some() {
        return Ok(obstacle.filter(|_| asked).into_iter().collect());
    }
    let found = format!(
        "{} in `permissions.deny` can become rules for every host",
        text::count(rules.len(), "item")
    );
    if !asked && !confirm(&format!("{found}. Import?")) {
        return Ok(vec![format!("{found}: policy init --import-permissions")]);
    }
    plan.write(root.join(FILE), policy(source, &rules), "rules from `permissions.deny`")?;
    let skipped = entries.iter().filter(|entry| convert(entry).is_none());
    let note =
        |entry| format!("No rule says `{}`; only Claude Code enforces it.", text::printable(entry));
    Ok(skipped.map(|entry| note(entry)).collect())
}

fn confirm(question: &str) -> bool {
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return false;
    }
    report::aside(format_args!("{question} [y/N] "));
    let answer = io::stdin().lines().next().and_then(io::Result::ok).unwrap_or_default();
    matches!(answer.trim(), "y" | "Y" | "yes")
}

fn policy(source: &str, rules: &[(Denied, String)]) -> String {
    let mut policy = format!("{HEADER}\n# From `permissions.deny` in {source}.\n");
    for kind in [Denied::Command, Denied::Edit, Denied::Read] {
        let mut values: Vec<_> = rules.iter().filter(|it| it.0 == kind).map(|it| &*it.1).collect();
        values.sort_unstable();
        values.dedup();
        if !values.is_empty() {
            let lines =
                values.into_iter().map(|value| format!("  {},\n", toml::Value::from(value)));
            policy +=
                &format!("\n[[rule]]\n{} = [\n{}]\n", kind.opening(), lines.collect::<String>());
        }
    }
    policy
}

fn convert(entry: &str) -> Option<(Denied, String)> {
    let (tool, specifier) = entry.trim().strip_suffix(')')?.split_once('(')?;
    match tool {
        "Bash" => Some((Denied::Command, command(specifier)?)),
        "Edit" | "MultiEdit" | "NotebookEdit" | "Write" => Some((Denied::Edit, path(specifier)?)),
        "Read" => Some((Denied::Read, path(specifier)?)),
        _ => None,
    }
}

/// The words that a command must have. A pattern over its text has no such form, and a rule for a
/// bare `git push` would also refuse the longer commands that the entry allows.
fn command(specifier: &str) -> Option<String> {
    let prefix = specifier.strip_suffix('*').map(|it| it.strip_suffix(':').unwrap_or(it).trim());
    let words = prefix.or(Some(specifier).filter(|exact| exact.contains(" -")))?;
    let plain = |c: char| c.is_alphanumeric() || " _-./@+=,:".contains(c);
    let starts_with_program =
        words.split(' ').next().is_some_and(|it| !it.is_empty() && !it.contains('='));
    (starts_with_program && words.chars().all(plain)).then(|| words.into())
}

/// A glob within the project. `//` is the file system's root, and `~` the home.
fn path(specifier: &str) -> Option<String> {
    let outside = specifier.starts_with("//") || specifier.starts_with('~');
    if outside || specifier.is_empty() || specifier.split('/').any(|part| part == "..") {
        return None;
    }
    Some(specifier.strip_prefix("./").map_or_else(|| specifier.into(), |rest| format!("/{rest}")))
}

#[cfg(test)]
mod tests {
    use super::{Denied, convert};

    #[test]
    fn entries_become_rules_only_where_the_meaning_carries_over() {
        for (entry, kind, value) in [
            ("Bash(git push --force:*)", Denied::Command, "git push --force"),
            ("Bash(curl *)", Denied::Command, "curl"),
            ("Bash(git reset --hard)", Denied::Command, "git reset --hard"),
            ("Read(./.env)", Denied::Read, "/.env"),
            ("Edit(docs/**)", Denied::Edit, "docs/**"),
        ] {
            assert_eq!(convert(entry), Some((kind, value.into())));
        }
        for entry in
            ["WebFetch", "Bash(*)", "Bash(git * main)", "Bash(git push)", "Read(~/.ssh/**)"]
        {
            assert_eq!(convert(entry), None, "{entry}");
        }
    }
}
