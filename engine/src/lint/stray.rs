//! Files that look like policy and are not loaded.

use std::path::{Path, PathBuf};

use crate::policy::load::is_policy_name;
use crate::policy::loaded::Loaded;
use crate::policy::source::Source;
use crate::policy::{Code, Diagnostic, Layer, POLICY_DIR};
use crate::repo::{self, Repo, below};
use crate::text;

/// What may stand in a policy directory without being a policy.
const FURNITURE: [&str; 6] =
    [".gitignore", ".gitattributes", ".gitkeep", ".ds_store", "schema.json", "codeowners"];

/// A policy that is in the wrong place altogether.
pub fn misplaced(repo: &dyn Repo, root: &Path) -> Vec<Diagnostic> {
    let looks_like_one =
        |path: &Path| repo.read(path).is_ok_and(|bytes| text::decode(&bytes).contains("[[rule]]"));
    let wrong =
        ["policy.toml", ".policy.toml", ".policy", ".policies/policy.toml", ".Policy/policy.toml"]
            .map(|name| root.join(name));
    let is_lost =
        |path: &&PathBuf| looks_like_one(path) && repo.list(&root.join(POLICY_DIR)).is_err();
    let stray = |path: &PathBuf| {
        Source::unparsed(path.clone())
            .problem(Code::StrayFile, "this looks like a policy, but it is not loaded")
            .help("move it to .policy/policy.toml")
    };
    wrong.iter().filter(is_lost).map(stray).collect()
}

/// The files in a policy directory that nothing loads.
pub fn unloaded(repo: &dyn Repo, loaded: &Loaded, layer: &Layer) -> Vec<Diagnostic> {
    let stray = |(path, kind): (PathBuf, repo::Kind)| {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let is_furniture = name.starts_with("readme") || FURNITURE.contains(&&*name);
        if kind == repo::Kind::Dir
            || is_furniture
            || loaded.inputs.iter().any(|(input, _)| *input == path)
        {
            return None;
        }
        let help = if is_policy_name(name.as_ref()) {
            "move it up into the policy directory, or name it in `extends`"
        } else {
            "only files that end in .toml are loaded: rename it, or remove it"
        };
        let problem = Source::unparsed(path)
            .problem(Code::StrayFile, "this file is not loaded, so no rule in it holds");
        Some(problem.help(help))
    };
    layer.site.path.iter().flat_map(|dir| below(repo, dir, |_| true)).filter_map(stray).collect()
}
