//! Globs that match nothing, and would if a name in them were spelled a little differently.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use crate::glob::{self, Anchors, Globs, Subject};
use crate::platform;
use crate::policy::file::RuleSpec;
use crate::policy::loaded::Written;
use crate::policy::{Code, Diagnostic, Layer, POLICY_DIR};
use crate::repo::{self, Ignored, Repo, below};

pub fn check(
    repo: &dyn Repo,
    root: &Path,
    layer: &Layer,
    rules: &[(&Written, &RuleSpec)],
) -> Vec<Diagnostic> {
    if layer.site.fold_case {
        return Vec::new();
    }
    let paths = paths_by_name(repo, root);
    let matched: HashSet<_> =
        paths.values().flatten().flat_map(|path| layer.patterns_covering(path)).collect();
    let names = Names::new(&paths, layer.site.rule_anchors());
    let mut found = Vec::new();
    for (written, spec) in rules {
        for (at, text) in spec.kind.files().iter().flat_map(|files| files.paths.iter().enumerate())
        {
            let globs = names.globs(text);
            let misses = !globs.is_empty()
                && !text.starts_with('!')
                && !globs.included().any(|pattern| matched.contains(pattern));
            if !misses {
                continue;
            }
            let near = || names.respelt(text).or_else(|| names.with_other_extension(text));
            if let Some(help) =
                other_syntax(text, root).or_else(|| Some(format!("did you mean `{}`?", near()?)))
            {
                let problem = written
                    .at(&format!("/paths/{at}"))
                    .problem(Code::NearMiss, format!("`{text}` matches nothing, but nearly does"));
                found.push(problem.help(help));
            }
        }
    }
    found
}

/// Advice for text that is written as something else than one glob from the root.
fn other_syntax(text: &str, root: &Path) -> Option<String> {
    if let Ok(inner) = Path::new(text).strip_prefix(root) {
        Some(format!("a leading `/` is the policy's root, so write `/{}`", inner.display()))
    } else if text.contains(", ") {
        Some("give each glob its own quotes, and put no space in `{a,b}`".into())
    } else if text.starts_with('^') || text.ends_with('$') || text.contains('|') {
        Some("this is a glob, not a regular expression: write `src/**/*.{js,ts}`".into())
    } else {
        None
    }
}

type PathsByName = BTreeMap<String, Vec<Subject>>;

/// Every name in the project that git does not ignore, with the paths that have it.
fn paths_by_name(repo: &dyn Repo, root: &Path) -> PathsByName {
    let (ignored, mut paths) = (Ignored::new(root), PathsByName::new());
    let enter = |dir: &Path| !dir.ends_with(POLICY_DIR) && !ignored.names(repo, dir, true);
    for (path, kind) in below(repo, root, enter).filter(|(path, _)| !path.ends_with(POLICY_DIR)) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let relative = platform::relative_text(&path, root);
        let subject = Subject {
            is_dir: kind == repo::Kind::Dir,
            absolute: format!("/{relative}"),
            relative: Some(relative),
        };
        paths.entry(name).or_default().push(subject);
    }
    paths
}

/// The project's names, arranged so that the near ones are found quickly.
struct Names<'a> {
    paths: &'a PathsByName,
    anchors: Anchors<'a>,
    /// Each name with its lower-case form.
    by_length: BTreeMap<usize, Vec<(&'a str, String)>>,
    by_extension: BTreeMap<&'a str, Vec<&'a str>>,
}

impl<'a> Names<'a> {
    fn new(paths: &'a PathsByName, anchors: Anchors<'a>) -> Self {
        let mut names =
            Self { paths, anchors, by_length: BTreeMap::new(), by_extension: BTreeMap::new() };
        for name in paths.keys() {
            names.by_length.entry(name.len()).or_default().push((name, name.to_lowercase()));
            if let Some((_, extension)) = name.rsplit_once('.') {
                names.by_extension.entry(extension).or_default().push(name);
            }
        }
        names
    }

    fn globs(&self, text: &str) -> Globs {
        Globs::new(&[text.into()], &[], self.anchors)
    }

    /// Whether the glob matches a path with this name, or something below one.
    fn hits(&self, text: &str, name: &str) -> bool {
        let globs = self.globs(text);
        let is_covered =
            |path: &Subject| globs.included().any(|pattern| path.is_covered_by(pattern));
        let holds_one = |dir: &Subject| {
            self.paths
                .values()
                .flatten()
                .any(|path| path.absolute.starts_with(&dir.absolute) && is_covered(path))
        };
        self.paths
            .get(name)
            .into_iter()
            .flatten()
            .any(|path| is_covered(path) || (path.is_dir && holds_one(path)))
    }

    /// The glob with one literal part replaced by a near name, if it then matches.
    fn respelt(&self, text: &str) -> Option<String> {
        let mut literal =
            text.split('/').filter(|part| part.len() > 2 && glob::literal_ends(part).is_none());
        literal.find_map(|part| {
            let lower = part.to_lowercase();
            let similar =
                self.by_length.range(part.len() - 1..=part.len() + 1).flat_map(|(_, names)| names);
            similar.filter(|(name, other)| *name != part && is_slip(&lower, other)).find_map(
                |(name, _)| {
                    let parts: Vec<_> =
                        text.split('/').map(|own| if own == part { name } else { own }).collect();
                    Some(parts.join("/")).filter(|near| self.hits(near, name))
                },
            )
        })
    }

    fn with_other_extension(&self, text: &str) -> Option<String> {
        let (stem, extension) = text.rsplit_once("*.")?;
        let is_near = |other: &str| {
            other != extension && is_slip(&extension.to_lowercase(), &other.to_lowercase())
        };
        self.by_extension.iter().filter(|(other, _)| is_near(other)).find_map(|(other, names)| {
            Some(format!("{stem}*.{other}"))
                .filter(|near| names.iter().any(|name| self.hits(near, name)))
        })
    }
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
