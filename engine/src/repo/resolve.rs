//! From a path as it is written to the file that it names.

use std::path::{Component, Path, PathBuf};

use super::Repo;
use crate::{Error, Result};

/// As many links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// Resolves `..` and every link in an absolute path, whose end need not exist.
pub fn resolve(repo: &dyn Repo, path: &Path) -> Result<PathBuf> {
    resolve_with(path, &|path| repo.read_link(path))
}

/// Like [`resolve`], but a final link is the thing named, as it is for `rm` and `mv`.
pub fn resolve_parent(repo: &dyn Repo, path: &Path) -> Result<PathBuf> {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => Ok(resolve(repo, parent)?.join(name)),
        _ => resolve(repo, path),
    }
}

/// Removes `.` and `..` without looking at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    resolve_with(path, &|_| None).unwrap_or_else(|_| path.to_owned())
}

/// [`resolve`] over any source of links.
pub fn resolve_with(path: &Path, read_link: &dyn Fn(&Path) -> Option<PathBuf>) -> Result<PathBuf> {
    let mut resolved = PathBuf::with_capacity(path.as_os_str().len());
    let mut links_left = MAX_LINKS;
    follow(&mut resolved, path, read_link, &mut links_left).ok_or_else(|| {
        Error::Limit(format!("{} goes through more than {MAX_LINKS} links", path.display()))
    })?;
    Ok(resolved)
}

fn follow(
    resolved: &mut PathBuf,
    path: &Path,
    read_link: &dyn Fn(&Path) -> Option<PathBuf>,
    links_left: &mut usize,
) -> Option<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            Component::Prefix(_) | Component::RootDir => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                if let Some(target) = read_link(resolved) {
                    *links_left = links_left.checked_sub(1)?;
                    resolved.pop();
                    follow(resolved, &target, read_link, links_left)?;
                }
            }
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::repo::Memory;

    #[test]
    fn dot_dot_applies_after_a_link_is_followed() {
        let mut repo = Memory::new();
        repo.link("docs/adr", "../state/decisions");
        let found = resolve(&repo, Path::new("/repo/docs/adr/../log")).unwrap();
        assert_eq!(found, Path::new("/repo/state/log"));
        let link = resolve_parent(&repo, Path::new("/repo/docs/adr")).unwrap();
        assert_eq!(link, Path::new("/repo/docs/adr"));
    }

    #[test]
    fn a_loop_is_a_limit() {
        let mut repo = Memory::new();
        repo.link("a", "b");
        repo.link("b", "a");
        assert!(matches!(resolve(&repo, Path::new("/repo/a")), Err(Error::Limit(_))));
    }
}
