//! The questions that we ask git, and the `git` program that answers them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use sha1::{Digest, Sha1};

use super::Bytes;
use crate::{Error, Result, platform, text};

/// Read-only questions about the checkout at `top`. Paths are relative to it.
pub trait Git: Send + Sync {
    /// The standard output of any git command. A repository in memory has none.
    fn run(&self, dir: &Path, args: &[&OsStr], input: &[u8]) -> Result<Vec<u8>>;

    /// The files of a revision, or of the index for `None`; only those `under` some paths, if any.
    fn files(&self, top: &Path, revision: Option<&str>, under: &[&Path]) -> Result<Vec<Entry>>;

    /// How the index differs from `HEAD`, or from `base`.
    fn staged(&self, top: &Path, base: Option<&str>) -> Result<Vec<Difference>>;

    /// Tracked files whose working copy differs from the index, deleted ones included.
    fn unstaged(&self, top: &Path) -> Result<Vec<PathBuf>>;

    /// Files that git does not track: the ignored ones, or the others.
    fn untracked(&self, top: &Path, ignored: bool) -> Result<Vec<PathBuf>>;

    /// The blobs with these names (an id, `REV:path` or `:path`), `None` for each that is missing.
    fn blobs(&self, top: &Path, names: &[Vec<u8>]) -> Result<Vec<Option<Bytes>>>;

    /// The id of the commit that `revision` names.
    fn commit_id(&self, top: &Path, revision: &str) -> Option<String>;

    /// The paths that are staged, changed or untracked.
    fn dirty(&self, top: &Path) -> Result<BTreeSet<PathBuf>> {
        let staged =
            self.staged(top, None)?.into_iter().flat_map(|both| [both.old, both.new]).flatten();
        Ok(staged
            .map(|entry| entry.path)
            .chain(self.unstaged(top)?)
            .chain(self.untracked(top, false)?)
            .collect())
    }

    /// [`Git::run`] for a one-line answer.
    fn text(&self, dir: &Path, args: &[&str]) -> Result<String> {
        let args: Vec<_> = args.iter().map(OsStr::new).collect();
        Ok(text::decode(&self.run(dir, &args, &[])?).trim_end().to_owned())
    }
}

/// A file in a tree or the index.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// Its path.
    pub path: PathBuf,
    /// Git's mode: `0o100644`, `0o100755`, [`LINK_MODE`] or [`SUBMODULE_MODE`].
    pub mode: u32,
    /// Its blob's id.
    pub id: String,
    /// 0, or in a conflict 1 for the base, 2 for ours and 3 for theirs.
    pub stage: u8,
}

/// The mode of a symbolic link.
pub const LINK_MODE: u32 = 0o120_000;
/// The mode of a submodule.
pub const SUBMODULE_MODE: u32 = 0o160_000;

/// One file on both sides of a diff. A rename has two paths.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    /// The file before, unless it is new.
    pub old: Option<Entry>,
    /// The file after, unless it is deleted.
    pub new: Option<Entry>,
}

/// The id that git gives these bytes in a SHA-1 repository.
pub fn blob_id(bytes: &[u8]) -> String {
    let header = format!("blob {}\0", bytes.len());
    hex::encode(Sha1::new().chain_update(header).chain_update(bytes).finalize())
}

/// The name of `path` in `revision`, for [`Git::blobs`]. The empty revision is the index.
pub fn blob_name(revision: &str, path: &Path) -> Vec<u8> {
    [revision.as_bytes(), b":", &platform::slashed(path)].concat()
}

/// Reads the output of `git diff --raw -z --no-abbrev`. Unmerged files are left out.
pub fn parse_differences(output: &[u8]) -> Vec<Difference> {
    let mut fields = output.split(|&byte| byte == 0);
    let mut differences = Vec::new();
    while let (Some(header), Some(old_path)) = (fields.next(), fields.next()) {
        let header = String::from_utf8_lossy(header);
        let words: Vec<_> = header.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = words.as_slice() else { break };
        let new_path = if status.starts_with(['R', 'C']) { fields.next() } else { Some(old_path) };
        let old = entry(old_path, old_mode, old_id, "0").filter(|_| !status.starts_with('C'));
        let new = new_path.and_then(|path| entry(path, new_mode, new_id, "0"));
        if *status != "U" {
            differences.push(Difference { old, new });
        }
    }
    differences
}

fn entry(path: &[u8], mode: &str, id: &str, stage: &str) -> Option<Entry> {
    let mode = u32::from_str_radix(mode, 8).ok().filter(|&mode| mode != 0)?;
    Some(Entry { path: platform::path_from(path), mode, id: id.into(), stage: stage.parse().ok()? })
}

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

/// The `git` on the `PATH`.
pub(super) struct GitProgram;

impl GitProgram {
    fn output(&self, dir: &Path, args: &[&str]) -> Result<Vec<u8>> {
        self.run(dir, &args.iter().map(OsStr::new).collect::<Vec<_>>(), &[])
    }

    fn paths(&self, top: &Path, args: &[&str]) -> Result<Vec<PathBuf>> {
        Ok(records(&self.output(top, args)?).map(platform::path_from).collect())
    }
}

impl Git for GitProgram {
    fn run(&self, dir: &Path, args: &[&OsStr], input: &[u8]) -> Result<Vec<u8>> {
        let failed = |cause| Error::Git(format!("could not run it: {cause}"));
        // A question must not take the index lock, or start a monitor that the config names.
        let mut child = Command::new("git")
            .arg("-C")
            .arg(dir)
            .args(["--no-optional-locks", "-c", "core.fsmonitor=false"])
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(failed)?;
        let stdin = child.stdin.take();
        let feed = move || stdin.map(|mut stdin| stdin.write_all(input));
        let output = std::thread::scope(|scope| {
            // Input that fits the pipe cannot deadlock with the output, and needs no thread.
            if input.len() <= 4096 {
                feed();
            } else {
                scope.spawn(feed);
            }
            child.wait_with_output()
        });
        let output = output.map_err(failed)?;
        if !output.status.success() {
            let said =
                text::decode(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
            return Err(Error::Git(text::excerpt(&said, 300)));
        }
        Ok(output.stdout)
    }

    fn files(&self, top: &Path, revision: Option<&str>, under: &[&Path]) -> Result<Vec<Entry>> {
        let command = match revision {
            Some(revision) => vec!["ls-tree", "-r", "-z", "--end-of-options", revision],
            None => vec!["ls-files", "--stage", "-z", "--"],
        };
        let command = ["--literal-pathspecs"].into_iter().chain(command).map(OsStr::new);
        let args: Vec<_> = command.chain(under.iter().map(|path| path.as_os_str())).collect();
        let parse = |record: &[u8]| {
            let (header, path) = record.split_at_checked(memchr::memchr(b'\t', record)?)?;
            let mut words = std::str::from_utf8(header).ok()?.split(' ');
            let (mode, second, third, path) =
                (words.next()?, words.next()?, words.next()?, path.get(1..)?);
            if revision.is_some() {
                entry(path, mode, third, "0")
            } else {
                entry(path, mode, second, third)
            }
        };
        Ok(records(&self.run(top, &args, &[])?).filter_map(parse).collect())
    }

    fn staged(&self, top: &Path, base: Option<&str>) -> Result<Vec<Difference>> {
        let mut args = vec!["diff", "--cached", "--raw", "-z", "--no-abbrev", "--find-renames"];
        args.extend(["--ignore-submodules=dirty", "--end-of-options"].into_iter().chain(base));
        Ok(parse_differences(&self.output(top, &args)?))
    }

    fn unstaged(&self, top: &Path) -> Result<Vec<PathBuf>> {
        let mut paths = self.paths(top, &["ls-files", "--modified", "-z"])?;
        paths.dedup();
        Ok(paths)
    }

    fn untracked(&self, top: &Path, ignored: bool) -> Result<Vec<PathBuf>> {
        let mut args = vec!["ls-files", "--others", "--exclude-standard", "-z"];
        args.extend(ignored.then_some("--ignored"));
        self.paths(top, &args)
    }

    fn blobs(&self, top: &Path, names: &[Vec<u8>]) -> Result<Vec<Option<Bytes>>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let input: Vec<u8> =
            names.iter().flat_map(|name| name.iter().chain(&[0])).copied().collect();
        let output = self.run(top, &["cat-file", "--batch", "-z"].map(OsStr::new), &input)?;
        let mut rest = output.as_slice();
        let blobs = names.iter().map(|name| next_blob(&mut rest, name)).collect::<Option<_>>();
        blobs.ok_or_else(|| Error::Git("cat-file's answer ended early".into()))
    }

    fn commit_id(&self, top: &Path, revision: &str) -> Option<String> {
        let commit = format!("{revision}^{{commit}}");
        self.text(top, &["rev-parse", "--quiet", "--verify", "--end-of-options", &commit]).ok()
    }
}

/// Takes one answer off the front of `cat-file --batch`'s output.
fn next_blob(rest: &mut &[u8], name: &[u8]) -> Option<Option<Bytes>> {
    // The name is echoed when it is missing, and may itself hold a newline.
    if let Some(after) = rest.strip_prefix(name).and_then(|r| r.strip_prefix(b" missing\n")) {
        *rest = after;
        return Some(None);
    }
    let (header, body) = rest.split_at_checked(memchr::memchr(b'\n', rest)? + 1)?;
    let mut words = std::str::from_utf8(header).ok()?.split_whitespace().rev();
    let Ok(size) = words.next()?.parse::<usize>() else {
        *rest = body;
        return Some(None);
    };
    *rest = body.get(size + 1..)?;
    Some(body.get(..size).filter(|_| words.next() == Some("blob")).map(|b| Arc::new(b.to_vec())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blob_ids_are_gits() {
        assert_eq!(blob_id(b"hello\n"), "ce013625030ba8dba906f756967f9e9ca394464a");
    }

    #[test]
    fn a_missing_name_may_hold_a_newline() {
        let mut rest: &[u8] = b"HEAD:a\nb missing\nabc blob 2\nhi\n";
        assert_eq!(next_blob(&mut rest, b"HEAD:a\nb"), Some(None));
        assert_eq!(next_blob(&mut rest, b"HEAD:c"), Some(Some(Arc::new(b"hi".to_vec()))));
    }
}
