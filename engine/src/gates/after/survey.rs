//! Bringing a baseline up to date: `stat` first, and bytes only where that differs.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::Result;
use crate::gates::guards::Guards;
use crate::glob::Reach;
use crate::policy::{POLICY_DIR, Purpose};
use crate::repo::git::blob_id;
use crate::repo::{Disk, Kind, Repo, Worktree, resolve};
use crate::state::State;
use crate::state::baseline::{Baseline, Node};
use crate::state::kept::{Place, Version, digest};

/// With more files than this, listing all of `HEAD` is cheaper than naming them.
const MOST_NAMED_FILES: usize = 100;

/// One guarded path that is not what it was.
#[derive(Debug, Clone)]
pub struct Difference {
    pub path: PathBuf,
    pub old: Option<Version>,
    pub new: Option<Version>,
    /// The new content begins with all of the old.
    pub extends: bool,
    /// It is a marker, which a touch renews.
    pub timed: bool,
}

pub struct Survey<'a> {
    guards: &'a Guards<'a>,
    pub baseline: Baseline,
    pub differences: Vec<Difference>,
    /// The paths that are watched even while nothing is there.
    starts: BTreeSet<PathBuf>,
    /// The directories in which our own files can appear.
    own_dirs: Vec<PathBuf>,
    /// Taken before any file is looked at, so that a write during the survey leaves it unsettled.
    began: SystemTime,
    pub changed_baseline: bool,
}

impl<'a> Survey<'a> {
    pub fn new(guards: &'a Guards<'a>, baseline: Baseline) -> Result<Self> {
        let (policies, root) = (guards.policies, &guards.policies.project().root);
        let lookouts = baseline.coverage.lookouts();
        let roots: Vec<_> =
            [root.to_path_buf()].into_iter().chain(guards.with_policy(&lookouts)).collect();
        let mut own_dirs: Vec<_> =
            roots.iter().chain(&lookouts).map(|dir| dir.join(POLICY_DIR)).collect();
        own_dirs.extend(policies.shared_dirs().into_iter().map(|(_, dir)| dir));
        let mut starts = BTreeSet::new();
        for file in guards.wiring_files(root).iter() {
            match file.parent().filter(|_| file.to_string_lossy().contains('*')) {
                Some(dir) => own_dirs.extend(resolve(&Disk, dir)),
                None => starts.extend(resolve(&Disk, file).into_iter().chain([file.clone()])),
            }
        }
        for root in &roots {
            policies
                .native_layers(root)?
                .iter()
                .for_each(|mounted| starts.extend(mounted.layer.absolute_starts(Purpose::WATCH)));
        }
        starts.retain(|start| start.parent().is_some());
        starts.extend(own_dirs.iter().cloned().chain(roots));
        Ok(Self {
            guards,
            baseline,
            differences: Vec::new(),
            starts,
            own_dirs,
            began: Disk.now(),
            changed_baseline: false,
        })
    }

    /// Looks again at known paths, and at whatever is new in those that are directories.
    pub fn revisit(&mut self, stale: Vec<PathBuf>) -> Result<()> {
        let mut open = stale;
        while let Some(path) = open.pop() {
            if self.look(&path)? {
                open.extend(self.children(&path, |child| self.baseline.get(child).is_none())?);
            }
        }
        Ok(())
    }

    /// Looks at these paths alone. Their directories are left for the next comparison.
    pub fn adopt(&mut self, paths: &[PathBuf]) -> Result<()> {
        for path in paths {
            if self.baseline.get(path).is_some()
                || self.guards.own(path).is_some()
                || self.is_wanted(path, Kind::File)?
            {
                self.look(path)?;
            }
        }
        Ok(())
    }

    /// Finds everything that is guarded now, keeping what is known of files that are unchanged.
    pub fn rescan(&mut self) -> Result<()> {
        let known = std::mem::take(&mut self.baseline.nodes);
        let mut open: Vec<_> = self.starts.iter().cloned().collect();
        while let Some(path) = open.pop() {
            if self.baseline.get(&path).is_some() {
                continue;
            }
            let is_copy = |node: &&Node| node.version.as_ref().and_then(Version::copy).is_some();
            // A file that has become read-protected gives up its copy.
            let reusable = known.get(path.as_os_str()).filter(|node| {
                node.stat.is_some_and(|stat| stat.kind != Kind::Dir)
                    && !(is_copy(node) && self.guards.policies.is_secret(&path))
            });
            self.baseline.nodes.extend(reusable.map(|node| (path.clone().into(), node.clone())));
            if reusable.is_none_or(|node| !node.settled || node.stat != Disk.stat(&path))
                && self.look(&path)?
            {
                open.extend(self.children(&path, |_| true)?);
            }
        }
        self.changed_baseline = true;
        Ok(())
    }

    /// Records what is at `path`, and says whether it is a directory.
    fn look(&mut self, path: &Path) -> Result<bool> {
        let known = self.baseline.get(path).cloned();
        let behind_link =
            || path.parent().is_some_and(|dir| resolve(&Disk, dir).is_ok_and(|real| real != dir));
        let stat = Disk.stat(path).filter(|stat| {
            known.as_ref().is_none_or(|known| known.stat.is_some_and(|was| was.inode == stat.inode))
                || self.starts.contains(path)
                || !behind_link()
        });
        let is_dir = stat.is_some_and(|stat| stat.kind == Kind::Dir);
        let purposes =
            self.guards.policies.purposes_of(path, is_dir, Purpose::WATCH | Purpose::MARKER)?;
        let old = known.as_ref().and_then(|node| node.version.clone());
        let kept_for_itself = !is_dir
            || (purposes.contains(Purpose::WATCH) && *path != *self.guards.policies.project().root);
        let (new, extends) = stat
            .filter(|_| kept_for_itself)
            .map(|stat| Version::observe(path, stat, old.as_ref()))
            .unzip();
        let timed = purposes.contains(Purpose::MARKER);
        let version = if Version::same(old.as_ref(), new.as_ref(), timed) {
            old
        } else {
            self.differences.push(Difference {
                path: path.into(),
                old,
                new: new.clone(),
                extends: extends == Some(true),
                timed,
            });
            new
        };
        let node =
            Node { stat, settled: stat.is_none_or(|stat| stat.is_settled(self.began)), version };
        let node = Some(node).filter(|node| node.stat.is_some() || self.starts.contains(path));
        self.changed_baseline |= node != known;
        match node {
            Some(node) => self.baseline.nodes.insert(path.into(), node),
            None => self.baseline.nodes.remove(path.as_os_str()),
        };
        Ok(is_dir)
    }

    /// The entries of `dir` that are guarded, or that lead to what is.
    fn children(&self, dir: &Path, is_new: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
        let holds_ours =
            dir.ends_with(POLICY_DIR) || self.own_dirs.iter().any(|own| dir.starts_with(own));
        let mut wanted = Vec::new();
        for (name, kind) in
            Disk.list(dir).unwrap_or_default().into_iter().filter(|(name, _)| name != ".git")
        {
            let path = dir.join(name);
            if is_new(&path)
                && ((holds_ours && self.guards.own(&path).is_some())
                    || self.is_wanted(&path, kind)?)
            {
                wanted.push(path);
            }
        }
        Ok(wanted)
    }

    fn is_wanted(&self, path: &Path, kind: Kind) -> Result<bool> {
        let policies = self.guards.policies;
        let watched = |path: &Path, is_dir| policies.concerns(path, is_dir, Purpose::WATCH);
        if kind != Kind::Dir {
            return watched(path, false);
        }
        let parent_reach = policies
            .layers_for(path)?
            .iter()
            .map(|mounted| mounted.reach(path, Purpose::WATCH))
            .max();
        Ok(match parent_reach.unwrap_or(Reach::No) {
            Reach::No => false,
            // Another checkout has a baseline of its own.
            _ if Worktree::at(&Disk, path).is_some_and(|worktree| worktree.is_linked()) => false,
            Reach::Anywhere if self.guards.ignored().covers(&Disk, path, true) => {
                // An ignored directory is watched if a glob names it, but not for `**` alone.
                watched(path, true)? && !watched(&policies.project().root.join("\u{1}"), true)?
            }
            Reach::Anywhere | Reach::Named => true,
        })
    }

    /// Keeps the bytes of the new versions. One that cannot be kept is still compared by its digest.
    pub fn keep(&mut self, state: &State) {
        let mut differences = std::mem::take(&mut self.differences);
        let mut files: Vec<_> = differences
            .iter_mut()
            .filter(|d| {
                d.new.as_ref().is_some_and(|new| new.kind() == Kind::File)
                    && !self.guards.policies.is_secret(&d.path)
            })
            .collect();
        files.retain_mut(|difference| {
            let earlier = difference.old.as_ref().filter(|_| difference.extends);
            let extended = earlier
                .zip(difference.new.as_ref())
                .and_then(|(old, new)| state.extend(old, &difference.path, new));
            extended.map(|version| difference.new = Some(version)).is_none()
        });
        let committed = self.committed(files.iter().map(|difference| &*difference.path).collect());
        for Difference { path, new, .. } in files {
            let Some(version) = new else { continue };
            let is_clean = |id: &&String| {
                Disk.read(path)
                    .is_ok_and(|bytes| blob_id(&bytes) == **id && digest(&bytes) == version.digest)
            };
            if let Some(id) = committed.get(path).filter(is_clean) {
                version.place = Place::Blob(id.clone());
            } else if let Ok(copy) =
                Disk.open(path).and_then(|mut file| state.keep(&mut file, version))
            {
                *version = copy;
            }
        }
        for difference in &differences {
            if let Some(node) = self.baseline.nodes.get_mut(difference.path.as_os_str()) {
                node.version.clone_from(&difference.new);
            }
        }
        self.differences = differences;
    }

    /// The ids that `HEAD` has for these files.
    fn committed(&self, paths: Vec<&Path>) -> HashMap<PathBuf, String> {
        let Some(Worktree { top, .. }) = &self.guards.policies.project().worktree else {
            return HashMap::new();
        };
        let relative: Vec<_> = paths
            .iter()
            .filter_map(|path| path.strip_prefix(top).ok())
            .filter(|path| !path.starts_with(".git"))
            .collect();
        let under = if relative.len() > MOST_NAMED_FILES { &[] } else { &relative[..] };
        let entries = if relative.is_empty() {
            Vec::new()
        } else {
            Disk.git().files(top, Some("HEAD"), under).unwrap_or_default()
        };
        entries.into_iter().map(|entry| (top.join(entry.path), entry.id)).collect()
    }
}
