//! The log that a policy file asks for, in a format of its own.

use std::path::Path;

use serde_json::json;

use crate::condition::checkout::Checkout;
use crate::condition::value;
use crate::repo::{Kind, normalize, store};
use crate::rules::{Judge, Ruling};
use crate::text;

/// Appends a line for each ruling whose file has a `[log]`. A failure never changes a verdict.
pub fn write(judge: &Judge, rulings: &[Ruling]) {
    for Ruling { rule, finding, .. } in rulings.iter().take(super::MOST_RECORDS) {
        let Some((rule, log)) =
            rule.as_ref().and_then(|rule| Some((rule, rule.settings.log.as_ref()?)))
        else {
            continue;
        };
        // A link could lead the lines into a script or a setting, so the log must be the file it names.
        let path = Checkout::new(judge.before.clone(), &rule.root).confine(Path::new(&log.path));
        let Some(path) = path.filter(|path| *path == normalize(&rule.root.join(&log.path))) else {
            continue;
        };
        let said = [Some(&finding.reason), finding.message.as_ref()]
            .into_iter()
            .flatten()
            .flat_map(|text| text.lines());
        let facts = json!({
            "rule": finding.rule, "verdict": finding.verdict, "tag": finding.tag.clone().unwrap_or_default(),
            "path": finding.path.clone().unwrap_or_default(), "text": said.collect::<Vec<_>>().join(" "),
        });
        let scope = judge
            .root_scope(rule, &judge.before)
            .inner()
            .with("finding", move || Ok(value::from_json(facts)));
        let is_plain = judge
            .before
            .stat(&path)
            .is_none_or(|stat| stat.kind == Kind::File && stat.mode & 0o100 == 0);
        if let Some(line) = scope.render(&log.format, str::to_owned).ok().filter(|_| is_plain) {
            _ = store::append_to_project_file(
                &path,
                &format!("{}\n", text::printable(line.trim())),
            );
        }
    }
}
