//! The changes that `init` will make. All are worked out first, so a bad file stops it before any.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use policy_engine::repo::{Disk, Repo, place, resolve};
use policy_engine::{Error, Result, platform};

use crate::report::{FAINT, GOOD, say, shown};

pub struct Plan {
    root: PathBuf,
    steps: Vec<Step>,
}

struct Step {
    path: PathBuf,
    change: Change,
    what: String,
}

enum Change {
    Keep,
    Create { text: String, executable: bool },
    Update(String),
    Delete,
    MoveFrom(PathBuf),
}

/// A text file, if there is one. Writing back any other encoding would damage it.
pub fn read(path: &Path) -> Result<Option<String>> {
    if Disk.stat(path).is_none() {
        return Ok(None);
    }
    let text = String::from_utf8(Disk.read(path)?.to_vec());
    text.map(Some).map_err(|_| Error::file(path, "it is not UTF-8 text; nothing was changed"))
}

impl Plan {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), steps: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Gives a file this text. A link to it, and its mode, stay as they are.
    pub fn write(&mut self, path: PathBuf, text: String, what: impl Into<String>) -> Result<()> {
        let change = match read(&path)? {
            None => Change::Create { text, executable: false },
            Some(old) if old == text => Change::Keep,
            Some(_) => Change::Update(text),
        };
        self.push(path, change, what);
        Ok(())
    }

    /// Writes a new script where there is none, or where one has been moved away.
    pub fn create_script(&mut self, path: PathBuf, text: String, what: &str) {
        self.push(path, Change::Create { text, executable: true }, what);
    }

    /// Deletes a file. A link belongs to someone's own arrangement, so its target is left `blank`.
    pub fn delete(&mut self, path: PathBuf, blank: &str, what: impl Into<String>) -> Result<()> {
        if path.is_symlink() {
            return self.write(path, blank.into(), what);
        }
        self.push(path, Change::Delete, what);
        Ok(())
    }

    pub fn rename(&mut self, from: PathBuf, to: PathBuf, what: &str) {
        self.push(to, Change::MoveFrom(from), what);
    }

    /// Mentions a file that stays as it is.
    pub fn keep(&mut self, path: PathBuf, what: &str) {
        self.push(path, Change::Keep, what);
    }

    /// Makes the changes, and says what each was.
    pub fn apply(self) -> Result<()> {
        let names: Vec<_> = self.steps.iter().map(|step| shown(&step.path, &self.root)).collect();
        let width = names.iter().map(|name| name.chars().count()).max().unwrap_or_default();
        for (Step { path, change, what }, name) in self.steps.iter().zip(names) {
            let at_path = |done: io::Result<()>| done.map_err(|cause| Error::file(path, cause));
            let (verb, done) = match change {
                Change::Keep => ("kept", Ok(())),
                Change::Create { text, executable } => {
                    ("created", at_path(create(path, text, *executable)))
                }
                Change::Update(text) => ("updated", update(path, text)),
                Change::Delete => ("removed", at_path(delete(path))),
                Change::MoveFrom(from) => ("moved", at_path(fs::rename(from, path))),
            };
            done?;
            let style = if matches!(change, Change::Keep) { FAINT } else { GOOD };
            say!("{style}{verb:7}{style:#}  {name:width$}  {what}");
        }
        Ok(())
    }

    fn push(&mut self, path: PathBuf, change: Change, what: impl Into<String>) {
        if !self.steps.iter().any(|step| step.path == path) {
            self.steps.push(Step { path, change, what: what.into() });
        }
    }
}

fn create(path: &Path, text: &str, executable: bool) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::File::create_new(path)?.write_all(text.as_bytes())?;
    if executable { platform::set_mode(path, 0o755) } else { Ok(()) }
}

/// Replaces the file in one step: a running host may reload it at any moment.
fn update(path: &Path, text: &str) -> Result<()> {
    let path = resolve(&Disk, path)?;
    let mode = Disk.stat(&path).map_or(0o644, |stat| stat.mode);
    place(&path, &mut text.as_bytes(), mode, None)
}

fn delete(path: &Path) -> io::Result<()> {
    fs::remove_file(path)?;
    // An empty directory would pass for a sign that the host is in use. Any other stays.
    let _ = path.parent().filter(|dir| !dir.ends_with(".git/hooks")).map(fs::remove_dir);
    Ok(())
}
