//! Rules that are valid, and would still not do what their author thinks.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use crate::condition::program::is_template;
use crate::effects::Operation;
use crate::glob::{self, Globs, Subject};
use crate::pattern::Pattern;
use crate::policy::file::{Kind, RuleSpec};
use crate::policy::load::is_policy_name;
use crate::policy::loaded::{Loaded, Written};
use crate::policy::source::Source;
use crate::policy::{Code, Diagnostic, Layer, Origin, POLICY_DIR, Purpose, rule};
use crate::repo::{self, Ignored, Repo, Worktree};
use crate::{Result, platform};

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
    found.extend(stray_files(repo, loaded, layer));
    found.extend(shadowed(loaded));
    for (written, spec) in &rules {
        found.extend(forbidden_append(layer, written, spec)?);
    }
    if layer.site.origin == Origin::Project {
        let root = layer.site.files_root();
        found.extend(tracked_markers(repo, &root, &rules));
        found.extend(near_misses(repo, &root, layer, &rules));
    }
    Ok(())
}

/// A policy that is in the wrong place altogether.
pub fn misplaced(repo: &dyn Repo, root: &Path) -> Vec<Diagnostic> {
    let looks_like_one = |path: &Path| {
        repo.read(path).is_ok_and(|bytes| crate::text::decode(&bytes).contains("[[rule]]"))
    };
    let wrong =
        ["policy.toml", ".policy.toml", ".policy", ".policies/policy.toml", ".Policy/policy.toml"]
            .map(|name| root.join(name));
    let is_lost = |path: &&std::path::PathBuf| {
        looks_like_one(path) && repo.list(&root.join(POLICY_DIR)).is_err()
    };
    let stray = |path: &std::path::PathBuf| {
        Source::unparsed(path.clone())
            .problem(Code::StrayFile, "this looks like a policy, but it is not loaded")
            .help("move it to .policy/policy.toml")
    };
    wrong.iter().filter(is_lost).map(stray).collect()
}

fn stray_files(repo: &dyn Repo, loaded: &Loaded, layer: &Layer) -> Vec<Diagnostic> {
    let (mut open, mut found) = (Vec::from_iter(layer.site.path.clone()), Vec::new());
    while let Some(dir) = open.pop() {
        for (name, kind) in repo.list(&dir).unwrap_or_default() {
            let (path, name) = (dir.join(&name), name.to_string_lossy().to_lowercase());
            let is_furniture = name.starts_with("readme")
                || [
                    ".gitignore",
                    ".gitattributes",
                    ".gitkeep",
                    ".ds_store",
                    "schema.json",
                    "codeowners",
                ]
                .contains(&&*name);
            if kind == repo::Kind::Dir {
                open.push(path);
            } else if !is_furniture && loaded.inputs.iter().all(|(input, _)| *input != path) {
                let help = if is_policy_name(name.as_ref()) {
                    "move it up into the policy directory, or name it in `extends`"
                } else {
                    "only files that end in .toml are loaded: rename it, or remove it"
                };
                found.push(
                    Source::unparsed(path)
                        .problem(Code::StrayFile, "this file is not loaded, so no rule in it holds")
                        .help(help),
                );
            }
        }
    }
    found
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
            let refuses = other.spec.verdict() == crate::Verdict::Block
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
    let warn = |(written, rule): (&&Written, &crate::policy::file::MarkerFreshness)| {
        let problem = written.at("/marker").problem(
            Code::TrackedMarker,
            "git tracks this marker, and a checkout renews its time, so it is never fresh",
        );
        problem.help(format!(
            "run `git rm --cached {}`, and add it to .gitignore",
            crate::text::shell_quote(&rule.marker)
        ))
    };
    markers
        .into_iter()
        .filter(|(_, rule)| rule.max_age.is_some() && is_tracked(&rule.marker))
        .map(warn)
        .collect()
}

/// Every name in the project that git does not ignore, with the paths that have it.
fn names(repo: &dyn Repo, root: &Path) -> BTreeMap<String, Vec<Subject>> {
    let (ignored, mut names, mut open) =
        (Ignored::new(root), BTreeMap::<_, Vec<_>>::new(), vec![root.to_owned()]);
    while let Some(dir) = open.pop() {
        for (name, kind) in repo
            .list(&dir)
            .unwrap_or_default()
            .into_iter()
            .filter(|(name, _)| name != ".git" && name != POLICY_DIR)
        {
            let (path, is_dir) = (dir.join(&name), kind == repo::Kind::Dir);
            let relative = platform::relative_text(&path, root);
            names.entry(name.to_string_lossy().into_owned()).or_default().push(Subject {
                is_dir,
                absolute: format!("/{relative}"),
                relative: Some(relative),
            });
            open.extend((is_dir && !ignored.names(repo, &path, true)).then_some(path));
        }
    }
    names
}

/// A glob that matches nothing, and would if one of its names were spelled a little differently.
fn near_misses(
    repo: &dyn Repo,
    root: &Path,
    layer: &Layer,
    rules: &[(&Written, &RuleSpec)],
) -> Vec<Diagnostic> {
    let names = names(repo, root);
    let matched: std::collections::HashSet<_> =
        names.values().flatten().flat_map(|subject| layer.patterns_covering(subject)).collect();
    let anchors = layer.site.rule_anchors();
    let mut by_length: BTreeMap<usize, Vec<(&String, String)>> = BTreeMap::new();
    names.keys().for_each(|name| {
        by_length.entry(name.len()).or_default().push((name, name.to_lowercase()))
    });
    let mut by_extension: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for (name, (_, extension)) in
        names.keys().filter_map(|name| Some((name, name.rsplit_once('.')?)))
    {
        by_extension.entry(extension).or_default().push(name);
    }
    let mut found = Vec::new();
    for (written, spec) in rules.iter().filter(|_| !layer.site.fold_case) {
        for (at, text) in spec.kind.files().iter().flat_map(|files| files.paths.iter().enumerate())
        {
            let globs = |text: &str| Globs::new(&[text.into()], &[], anchors);
            if globs(text).is_empty()
                || text.starts_with('!')
                || globs(text).included().any(|pattern| matched.contains(pattern))
            {
                continue;
            }
            let hits = |text: &str, name: &String| {
                names.get(name).into_iter().flatten().any(|subject| {
                    globs(text).included().any(|pattern| {
                        subject.is_covered_by(pattern)
                            || (subject.is_dir
                                && names.values().flatten().any(|below| {
                                    below.absolute.starts_with(&subject.absolute)
                                        && below.is_covered_by(pattern)
                                }))
                    })
                })
            };
            let respelt = text
                .split('/')
                .filter(|part| part.len() > 2 && glob::literal_ends(part).is_none())
                .find_map(|part| {
                    let lower = part.to_lowercase();
                    let near = by_length
                        .range(part.len() - 1..=part.len() + 1)
                        .flat_map(|(_, names)| names)
                        .filter(|(name, other)| *name != part && is_slip(&lower, other));
                    near.map(|(name, _)| {
                        (
                            *name,
                            text.split('/')
                                .map(|own| if own == part { name } else { own })
                                .collect::<Vec<_>>()
                                .join("/"),
                        )
                    })
                    .find(|(name, text)| hits(text, name))
                    .map(|(_, text)| text)
                });
            let other_extension = || {
                let (stem, extension) = text.rsplit_once("*.")?;
                let near = by_extension.iter().filter(|(other, _)| {
                    **other != extension
                        && is_slip(&extension.to_lowercase(), &other.to_lowercase())
                });
                let others =
                    near.flat_map(|(other, names)| names.iter().map(move |name| (*name, other)));
                others
                    .map(|(name, other)| (name, format!("{stem}*.{other}")))
                    .find(|(name, text)| hits(text, name))
                    .map(|(_, text)| text)
            };
            if let Some(near) = respelt.or_else(other_extension) {
                let problem = written
                    .at(&format!("/paths/{at}"))
                    .problem(Code::NearMiss, format!("`{text}` matches nothing, but nearly does"));
                found.push(problem.help(format!("did you mean `{near}`?")));
            }
        }
    }
    found
}

/// Whether two names differ by no more than a slip of the finger. Other digits make another name.
fn is_slip(one: &str, other: &str) -> bool {
    let digits = |name: &str| name.chars().filter(char::is_ascii_digit).collect::<String>();
    let shares_an_end =
        one.chars().next() == other.chars().next() || one.chars().last() == other.chars().last();
    one == other
        || (shares_an_end
            && one.len().max(other.len()) > 3
            && digits(one) == digits(other)
            && strsim::osa_distance(one, other) == 1)
}
