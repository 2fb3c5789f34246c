//! What is measured. The cases of one table run in the same rounds.

mod calls;
mod commands;

use serde_json::Value;

use crate::runner::{Bench, Case};
use crate::support::Project;

type Group = fn(&Bench);

pub const ALL: [(&str, Group); 10] = [
    ("common", calls::common),
    ("events", calls::events),
    ("hosts", calls::hosts),
    ("opaque", calls::opaque),
    ("large", calls::large),
    ("packs", calls::packs),
    ("triage", commands::triage),
    ("check", commands::check),
    ("commands", commands::commands),
    ("growth", commands::growth),
];

const GUARDED: &str = "[[rule]]\nid = 'guarded'\nkind = 'protected-path'\npaths = ['guarded/**']\n";

fn hook<'a>(
    bench: &Bench,
    name: impl Into<String>,
    project: &'a Project,
    payload: &Value,
) -> Case<'a> {
    bench.policy(name, project, &["hook"]).input(payload).says("")
}

/// The two hook calls around one tool call, each timed with the other one in its place.
fn pair<'a>(
    bench: &'a Bench,
    name: &str,
    project: &'a Project,
    [before, after]: [Value; 2],
) -> [Case<'a>; 2] {
    let (first, second) = (
        hook(bench, format!("{name}, before"), project, &before),
        hook(bench, format!("{name}, after"), project, &after),
    );
    [
        first.after(move || bench.send(project, &after)),
        second.after(move || bench.send(project, &before)),
    ]
}
