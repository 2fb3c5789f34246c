//! Rules that are valid, and would still not do what their author thinks.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use super::{near_miss, no_effect, stray};
use crate::condition::program::is_template;
use crate::effects::Operation;
use crate::glob::{self};
use crate::pattern::Pattern;
use crate::policy::file::{Kind, MarkerFreshness, RuleSpec};
use crate::policy::loaded::{Loaded, Written};
use crate::policy::{Code, Diagnostic, Layer, Origin, Purpose, rule};
use crate::repo::{self, Repo, Worktree};
use crate::{Result, Verdict, text};

pub fn check(
    repo: &dyn Repo,
    loaded: &Loaded,
    layer: &Rc<Layer>,
    found: &mut Vec<Diagnostic>,
) -> Result<()> {
    let own =
        |written: &&Written| loaded.files.get(written.file).is_some_and(|file| !file.built_in);
    let rules: Vec<_> = loaded
        .rules
        .iter()
        .filter(own)
        .filter_map(|written| Some((written, written.spec.as_ref()?)))
        .collect();
    found.extend(stray::unloaded(repo, loaded, layer));
    found.extend(shadowed(loaded));
    found.extend(no_effect::logs_without_rules(loaded));
    for (written, spec) in &rules {
        found.extend(forbidden_append(layer, written, spec)?);
        found.extend(no_effect::in_rule(written, spec));
    }
    if layer.site.origin == Origin::Project {
        let root = layer.site.files_root();
        found.extend(tracked_markers(repo, &root, &rules));
        found.extend(near_miss::check(repo, &root, layer, &rules));
    }
    Ok(())
}

fn shadowed(loaded: &Loaded) -> Vec<Diagnostic> {
    let (mut earlier, mut found): (Vec<(&Written, Arc<Pattern>)>, _) = (Vec::new(), Vec::new());
    for (written, spec) in
        loaded.rules.iter().filter_map(|written| Some((written, written.spec.as_ref()?)))
    {
        let Kind::Triage(rule) = &spec.kind else { continue };
        let pattern = Pattern::get(&rule.pattern);
        // One that matches any line is an error by itself.
        if is_template(&rule.pattern)
            || pattern.outline().is_some_and(|outline| {
                outline.needle.is_empty() && pattern.is_match("") == Ok(true)
            })
        {
            continue;
        }
        if let Some((first, _)) = earlier.iter().find(|(_, first)| first.shadows(&pattern)) {
            let message =
                format!("`{}` matches every line that this does, and comes first", first.id);
            found.push(
                written
                    .at("/pattern")
                    .problem(Code::ShadowedTriage, message)
                    .help("move the narrower rule above it"),
            );
        }
        if spec.common.when.is_none() && spec.common.agents.is_none() && spec.common.each.is_none()
        {
            earlier.push((written, pattern));
        }
    }
    found
}

fn forbidden_append(
    layer: &Layer,
    written: &Written,
    spec: &RuleSpec,
) -> Result<Option<Diagnostic>> {
    if !matches!(spec.kind, Kind::AppendOnly(_)) {
        return Ok(None);
    }
    let paths = rule::path_globs(spec, layer.site.rule_anchors());
    for subject in paths.included().map(glob::sample).filter(|subject| paths.contains(subject)) {
        let forbids = |other: &&Rc<rule::Rule>| {
            let is_plain = matches!(other.spec.kind, Kind::ProtectedPath(_))
                && other.spec.common.when.is_none()
                && other.spec.common.agents.is_none();
            let refuses = other.spec.verdict() == Verdict::Block
                && rule::operations(&other.spec, &other.settings).contains(&Operation::Change);
            is_plain
                && refuses
                && other.spec.kind.writers().is_empty()
                && other.paths.contains(&subject)
        };
        if let Some(other) = layer.rules_near(&subject, Purpose::WRITE)?.iter().find(forbids) {
            let problem = written.at("/paths").problem(
                Code::AppendForbidden,
                format!(
                    "`{}` protects these files too, so nothing can be appended to them",
                    other.id
                ),
            );
            return Ok(Some(
                problem.help(format!("exclude them from `{}`, or give it `writers`", other.id)),
            ));
        }
    }
    Ok(None)
}

fn tracked_markers(
    repo: &dyn Repo,
    root: &Path,
    rules: &[(&Written, &RuleSpec)],
) -> Vec<Diagnostic> {
    let markers: Vec<_> = rules
        .iter()
        .filter_map(|(written, spec)| {
            if let Kind::MarkerFreshness(rule) = &spec.kind { Some((written, rule)) } else { None }
        })
        .collect();
    let existing: Vec<_> = markers
        .iter()
        .map(|(_, rule)| Path::new(&rule.marker))
        .filter(|path| repo.stat(&root.join(path)).is_some())
        .collect();
    let is_checkout = !existing.is_empty() && Worktree::find(repo, root).is_some();
    let tracked = if is_checkout {
        repo.git().files(root, None, &existing).unwrap_or_default()
    } else {
        Vec::new()
    };
    let is_tracked = |marker: &str| {
        tracked.iter().any(|entry| root.join(&entry.path) == repo::normalize(&root.join(marker)))
    };
    let warn = |(written, rule): (&&Written, &MarkerFreshness)| {
        let problem = written.at("/marker").problem(
            Code::TrackedMarker,
            "git tracks this marker, and a checkout renews its time, so it is never fresh",
        );
        problem.help(format!(
            "run `git rm --cached {}`, and add it to .gitignore",
            text::shell_quote(&rule.marker)
        ))
    };
    markers
        .into_iter()
        .filter(|(_, rule)| rule.max_age.is_some() && is_tracked(&rule.marker))
        .map(warn)
        .collect()
}
