//! Putting breached files back. Whatever is replaced is kept first.

use std::cmp::Reverse;
use std::io::{Read, SeekFrom};
use std::path::{Component, Path, PathBuf};

use serde::Serialize;

use super::Watch;
use crate::policy::Purpose;
use crate::repo::{Blobs, Disk, Kind, Repo, resolve, store};
use crate::state::audit::{Happening, Record};
use crate::state::calls::Phase;
use crate::state::kept::{Place, Version};
use crate::state::ledger::Breach;
use crate::{Error, Result, platform};

/// What a restore did to one file.
#[derive(Debug, Clone, Serialize)]
pub struct Restored {
    /// The file, from the top of the project.
    pub path: String,
    /// It should not have been created, and is gone.
    pub removed: bool,
    /// The bytes that were appended to a log since the breach, and are still at its end.
    pub appended_bytes: u64,
    /// Where what stood there is kept.
    pub replaced: Option<String>,
    /// Why it could not be restored, if it could not.
    pub error: Option<String>,
}

impl Watch<'_> {
    /// Restores the open breaches at or below `wanted`, or all of them.
    pub fn restore(&self, wanted: &[PathBuf]) -> Result<Vec<Restored>> {
        if self.state.calls(Phase::Foreground).iter().any(|call| call.ended) {
            self.compare_open_calls()?;
        }
        let _lock = self.state.has_breaches().then(|| self.state.lock()).transpose()?;
        let mut ledger = self.ledger()?;
        self.close_mended(&mut ledger);
        let is_wanted = |breach: &Breach| {
            breach.is_certain()
                && (wanted.is_empty()
                    || wanted.iter().any(|path| breach.file(&self.root).starts_with(path)))
        };
        if let Some(path) = wanted.iter().find(|path| {
            !ledger
                .iter()
                .any(|breach| is_wanted(breach) && breach.file(&self.root).starts_with(path))
        }) {
            return Err(Error::file(
                path,
                "it has no open breach; `policy doctor` lists those that are open",
            ));
        }
        let mut chosen: Vec<_> = ledger.extract_if(.., |breach| is_wanted(breach)).collect();
        // What should not be there goes first, from the deepest up, to make room for what should.
        chosen.sort_by_key(|breach| {
            (
                breach.old.is_some(),
                breach.old.is_none().then(|| Reverse(breach.path.to_path())),
                breach.path.to_path(),
            )
        });
        let (blobs, keep_in) = (self.blobs(), self.state.new_replaced_dir());
        for id in chosen.iter().filter_map(|breach| breach.old.as_ref()?.blob()) {
            blobs.expect(id);
        }
        let (mut results, mut records, mut written) = (Vec::new(), Vec::new(), Vec::new());
        for breach in chosen {
            let name = platform::slashed_text(&breach.path.to_path());
            let mut result = Restored {
                path: name.clone(),
                removed: breach.old.is_none(),
                appended_bytes: 0,
                replaced: None,
                error: None,
            };
            match self.put_back(&breach, &blobs, &keep_in, &mut result) {
                Ok(()) => {
                    records.extend(breach.findings.first().map(|finding| Record {
                        path: Some(name),
                        ..Record::new(Happening::Restored, &finding.rule)
                    }));
                    written.push(breach.file(&self.root));
                }
                Err(error) => {
                    result.error = Some(error.to_string());
                    ledger.push(breach);
                }
            }
            results.push(result);
        }
        if self.state.has_breaches() {
            _ = self.state.log(&records);
            self.state.keep_breaches(&ledger)?;
            self.accept(&written)?;
        }
        results.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(results)
    }

    fn put_back(
        &self,
        breach: &Breach,
        blobs: &Blobs,
        keep_in: &Path,
        result: &mut Restored,
    ) -> Result<()> {
        let path = breach.file(&self.root);
        let dir = path.parent().unwrap_or(&path);
        if resolve(&Disk, dir)? != dir {
            return Err(Error::file(dir, "it now leads somewhere else; remove that link first"));
        }
        // The old bytes must be at hand before anything is touched.
        let old = breach.old.as_ref().filter(|old| old.kind() != Kind::Dir);
        let content = old.map(|old| self.state.bytes_of(old, blobs)).transpose()?;
        let now = Disk.stat(&path);
        let kept = keep_in.join(
            breach
                .path
                .to_path()
                .components()
                .filter(|part| matches!(part, Component::Normal(_)))
                .collect::<PathBuf>(),
        );
        if let Some(now) = now {
            // What is read-protected is never copied, so it is moved.
            if self.guards.policies.is_secret(&path) && !breach.grows {
                store::rename(&path, &kept)?;
            } else {
                store::keep_aside(&path, &kept, now.kind)?;
            }
            result.replaced = Some(kept.to_string_lossy().into_owned());
        }
        match (&breach.old, content) {
            (None, _) => {
                store::remove(&path)?;
                self.remove_emptied_dirs(dir);
                Ok(())
            }
            (Some(Version { place: Place::Link(target), .. }), _) => {
                store::remove(&path).and_then(|()| store::make_dirs(dir))?;
                platform::symlink(&platform::path_from(target), &path)
                    .map_err(|cause| Error::file(&path, cause))
            }
            (Some(_), None) => store::remove(&path).and_then(|()| store::make_dirs(&path)),
            (Some(old), Some(mut content)) => {
                let grown = now.filter(|now| breach.grows && now.kind == Kind::File);
                let honest = grown.filter(|now| {
                    breach.broken.is_none()
                        || Version::observe(&path, *now, breach.broken.as_ref()).1
                });
                if let Some(now) = honest {
                    let (mut tail, from) =
                        (Disk.open(&kept)?, breach.broken.as_ref().map_or(0, |broken| broken.size));
                    tail.seek(SeekFrom::Start(from)).map_err(|cause| Error::file(&kept, cause))?;
                    (content, result.appended_bytes) =
                        (Box::new(content.chain(tail)), now.size.saturating_sub(from));
                }
                store::place(&path, &mut content, old.mode, breach.timed.then_some(old.modified))
            }
        }
    }

    /// A guarded directory that held only what should not have been created goes with it.
    fn remove_emptied_dirs(&self, dir: &Path) {
        let is_guarded_below =
            |dir: &Path| self.guards.policies.concerns(dir, true, Purpose::WATCH) == Ok(true);
        let emptied =
            dir.ancestors().take_while(|dir| **dir != *self.root && is_guarded_below(dir));
        _ = emptied
            .take_while(|dir| Disk.list(dir).is_ok_and(|entries| entries.is_empty()))
            .try_for_each(store::remove);
    }
}
