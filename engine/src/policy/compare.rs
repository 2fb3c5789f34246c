//! How a change loosens or tightens a policy, in plain words.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::file::RuleSpec;
use super::load::load;
use super::loaded::{Loaded, Written};
use super::rule::operations;
use super::{Origin, Site, summary};
use crate::condition::reads;
use crate::repo::Repo;
use crate::{Verdict, text};

/// Which way a change to a policy goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// Something that was refused may now pass.
    Loosens,
    /// It could go either way, so it needs reading.
    Changes,
    /// Something that passed may now be refused.
    Tightens,
}

/// One difference between two versions of a policy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct PolicyChange {
    /// Which way it goes.
    pub direction: Direction,
    /// The policy directory, from the top of the checkout.
    pub policy: String,
    /// The rule, if it is about one.
    pub rule: Option<String>,
    /// What changed.
    pub what: String,
}

/// The differences between the layer `dir` in two views of a repository, loosenings first.
pub fn compare(old: &dyn Repo, new: &dyn Repo, dir: &Path, top: &Path) -> Vec<PolicyChange> {
    let site = Site::new(Origin::Project, Some(dir.into()), None);
    let [old, new] = [old, new]
        .map(|repo| if repo.stat(dir).is_some() { load(repo, &site) } else { Loaded::default() });
    let policy =
        text::printable(&dir.strip_prefix(top).unwrap_or(dir).to_string_lossy()).into_owned();
    let mut changes = Vec::new();
    let mut note = |rule: Option<&str>, (direction, what): (Direction, String)| {
        changes.push(PolicyChange {
            direction,
            policy: policy.clone(),
            rule: rule.map(Into::into),
            what: text::excerpt(&what, 400),
        });
    };
    if let Some(problem) = new.diagnostics.first() {
        note(
            None,
            (
                Direction::Changes,
                format!("the new policy is invalid ({}); run `policy lint`", problem.message),
            ),
        );
        return changes;
    }
    let find = |loaded: &Loaded, id: &str| loaded.rules.iter().position(|rule| rule.id == id);
    let described = |rule: &Written| rule.spec.as_ref().map(summary).unwrap_or_default();
    for rule in &old.rules {
        match find(&new, &rule.id).and_then(|at| new.rules.get(at)) {
            None => note(
                Some(&rule.id),
                (Direction::Loosens, format!("is removed (it said: {})", described(rule))),
            ),
            Some(now) => differences(&effective(&old, rule), &effective(&new, now))
                .into_iter()
                .for_each(|found| note(Some(&rule.id), found)),
        }
    }
    for rule in new.rules.iter().filter(|rule| find(&old, &rule.id).is_none()) {
        note(Some(&rule.id), (Direction::Tightens, format!("is new: {}", described(rule))));
    }
    if json!(old.programs) != json!(new.programs) {
        note(
            None,
            (
                Direction::Changes,
                "its `[[program]]` rows change what commands are taken to do".into(),
            ),
        );
    }
    changes.sort_by_key(|change| change.direction);
    changes
}

/// A rule's keys with its defaults spelled out, and without those that only inform.
fn effective(loaded: &Loaded, rule: &Written) -> Value {
    let mut keys = rule.keys.clone();
    keys.retain(|key, _| !matches!(key.as_str(), "message" | "instead" | "tag" | "tests" | "id"));
    if let (Some(spec), Some(file)) = (rule.spec.as_ref(), loaded.files.get(rule.file)) {
        let spec: &RuleSpec = spec;
        let settings = &file.settings;
        let text = json!([keys, settings.when]).to_string();
        let used: BTreeSet<_> = settings
            .lets
            .keys()
            .filter(|name| text.contains(*name))
            .flat_map(|name| reads::free_variables(name, &settings.lets))
            .collect();
        let lets: Value = settings
            .lets
            .iter()
            .filter(|(name, _)| used.contains(*name))
            .map(|(name, source)| (name.clone(), source.as_str()))
            .collect();
        let defaults = [
            ("verdict", json!(spec.verdict())),
            ("gates", json!(spec.gates())),
            ("operations", json!(operations(spec, settings))),
            ("file's when", json!(settings.when)),
            ("let", lets),
        ];
        keys.extend(defaults.map(|(key, value)| (key.to_owned(), value)));
    }
    keys.into()
}

fn differences(old: &Value, new: &Value) -> Vec<(Direction, String)> {
    use Direction::{Changes, Loosens, Tightens};
    let keys: BTreeSet<_> =
        [old, new].into_iter().filter_map(Value::as_object).flat_map(|keys| keys.keys()).collect();
    let stricter = |stricter: bool| if stricter { Tightens } else { Loosens };
    let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let mut found = Vec::new();
    for key in keys {
        let [was, is] = [old, new].map(|keys| keys.get(key).unwrap_or(&Value::Null));
        let widens = matches!(
            key.as_str(),
            "paths" | "commands" | "operations" | "gates" | "headings" | "events"
        );
        if widens || matches!(key.as_str(), "exclude" | "writers") {
            let [was, is] = [was, is].map(|list| list.as_array().cloned().unwrap_or_default());
            let binds = |item: &Value| widens != shown(item).starts_with('!');
            found.extend(
                was.iter()
                    .filter(|item| !is.contains(item))
                    .map(|item| (stricter(!binds(item)), format!("`{key}` loses {}", shown(item)))),
            );
            found.extend(
                is.iter()
                    .filter(|item| !was.contains(item))
                    .map(|item| (stricter(binds(item)), format!("`{key}` gains {}", shown(item)))),
            );
            continue;
        }
        let rank = |value: &Value| match key.as_str() {
            "verdict" => serde_json::from_value::<Verdict>(value.clone())
                .ok()
                .map(|verdict| -(verdict as i64)),
            "max_age" => i64::try_from(text::parse_duration(value.as_str()?).ok()?.as_secs()).ok(),
            "max_lines" | "max_bytes" => value.as_i64(),
            "protect" => Some(i64::from(*value == false)),
            _ => None,
        };
        let narrows =
            matches!(key.as_str(), "when" | "file's when" | "agents" | "covers" | "items");
        match (rank(was).zip(rank(is)), was, is) {
            (Some((before, after)), ..) if before == after => {}
            _ if was == is => {}
            (Some((before, after)), ..) => found.push((
                stricter(after < before),
                format!("`{key}` goes from {} to {}", shown(was), shown(is)),
            )),
            (_, Value::Null, _) => {
                found.push((stricter(!narrows), format!("gains `{key}`: {}", shown(is))));
            }
            (_, _, Value::Null) => {
                found.push((stricter(narrows), format!("loses `{key}`: {}", shown(was))));
            }
            _ => {
                found.push((Changes, format!("`{key}` goes from {} to {}", shown(was), shown(is))));
            }
        }
    }
    found
}
