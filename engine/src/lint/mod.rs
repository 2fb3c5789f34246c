//! Everything that is wrong with a policy, in one run: what makes it invalid, the tests that fail,
//! and the rules that would not do what their author thinks.

mod examples;
mod near_miss;
mod no_effect;
mod stray;
mod warnings;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::gates::guards::Guards;
use crate::policy::load::{is_policy_name, load};
use crate::policy::{Diagnostic, Layer, Origin, POLICY_DIR, Policies, Site};
use crate::repo::{Kind, resolve};
use crate::{Error, Result};

/// What lint found.
#[derive(Debug, Default)]
pub struct Lint {
    /// The top of the project.
    pub root: PathBuf,
    /// The problems, by file and position.
    pub diagnostics: Vec<Diagnostic>,
    /// How many policy files were read, apart from built-in packs.
    pub files: usize,
    /// How many rules they put in force.
    pub rules: usize,
    /// How many tests were run.
    pub tests: usize,
}

/// Lints the files and directories in `paths`, or else every layer of the project.
pub fn lint(guards: &Guards, paths: &[PathBuf]) -> Result<Lint> {
    let policies = guards.policies;
    let mut lint = Lint { root: policies.project().root.to_path_buf(), ..Lint::default() };
    let sites = if paths.is_empty() {
        project_sites(guards)
    } else {
        paths.iter().map(|path| named_sites(policies, path)).collect::<Result<Vec<_>>>()?.concat()
    };
    if paths.is_empty() {
        lint.diagnostics.extend(stray::misplaced(&*policies.repo, &policies.project().root));
    }
    for (site, only) in sites {
        let site = site.probe_case(&*policies.repo);
        let loaded = load(&*policies.repo, &site);
        let layer = Rc::new(Layer::compile(&loaded, site.clone())?);
        let mut found = loaded.diagnostics.clone();
        lint.tests += examples::run(&loaded, &layer, &mut found);
        warnings::check(&*policies.repo, &loaded, &layer, &mut found)?;
        // A file is loaded with its neighbours, which it may depend on, but they are not asked about.
        let is_neighbour = |path: &Path| {
            only.as_ref().is_some_and(|only| only != path && only.parent() == path.parent())
        };
        lint.diagnostics
            .extend(found.into_iter().filter(|diagnostic| !is_neighbour(&diagnostic.source.path)));
        lint.files += loaded
            .files
            .iter()
            .filter(|file| !file.built_in && !is_neighbour(&file.top.source.path))
            .count();
        lint.rules += loaded.rules.len();
    }
    let order = |d: &Diagnostic| (d.source.path.clone(), d.span.start, d.message.clone());
    lint.diagnostics.sort_by_cached_key(order);
    lint.diagnostics.dedup_by_key(|d| order(d));
    Ok(lint)
}

type Chosen = (Site, Option<PathBuf>);

fn project_sites(guards: &Guards) -> Vec<Chosen> {
    let policies = guards.policies;
    let inside = policies
        .cwd
        .ancestors()
        .take_while(|dir| dir.starts_with(&policies.project().root))
        .map(Path::to_owned);
    let roots: BTreeSet<_> = inside.chain(guards.find_lookouts()).collect();
    let own = roots.into_iter().map(|root| (Origin::Project, root.join(POLICY_DIR)));
    let dirs = policies
        .shared_dirs()
        .into_iter()
        .chain(own)
        .filter(|(_, dir)| policies.repo.list(dir).is_ok());
    dirs.map(|(origin, dir)| (Site::new(origin, Some(dir), policies.home()), None)).collect()
}

fn named_sites(policies: &Policies, path: &Path) -> Result<Vec<Chosen>> {
    let repo = &*policies.repo;
    let path = resolve(repo, &policies.cwd.join(path))?;
    let kind =
        repo.stat(&path).ok_or_else(|| Error::file(&path, "no such file or directory"))?.kind;
    let origin_of = |dir: &Path| {
        let shared = policies
            .shared_dirs()
            .into_iter()
            .find(|(_, shared)| resolve(repo, shared).is_ok_and(|shared| shared == dir));
        shared.map(|(origin, _)| origin).or(dir.ends_with(POLICY_DIR).then_some(Origin::Project))
    };
    let site = |origin, path: &Path| Site::new(origin, Some(path.into()), policies.home());
    let (inner, parent) = (path.join(POLICY_DIR), path.parent().unwrap_or(&path));
    Ok(vec![match (kind, origin_of(&path), origin_of(parent)) {
        (Kind::Dir, Some(origin), _) => (site(origin, &path), None),
        (Kind::Dir, ..) if repo.stat(&inner).is_some() => (site(Origin::Project, &inner), None),
        (Kind::Dir, ..) => {
            let files =
                repo.list(&path)?.into_iter().filter(|(name, _)| is_policy_name(name.as_ref()));
            let sites: Vec<_> =
                files.map(|(name, _)| (site(Origin::Named, &path.join(name)), None)).collect();
            return Some(sites)
                .filter(|sites| !sites.is_empty())
                .ok_or_else(|| Error::file(&path, "it holds no policy file"));
        }
        (_, _, Some(origin)) if is_policy_name(&path) => (site(origin, parent), Some(path.clone())),
        _ => (site(Origin::Named, &path), None),
    }])
}
