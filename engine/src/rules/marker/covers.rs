//! What a commit brings that a marker must approve, and its digests.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::condition::program;
use crate::condition::value::Computed;
use crate::document::added_lines;
use crate::effects::{Change, CommittedFile, Content, Operation, PendingCommit};
use crate::pattern::Pattern;
use crate::policy::Bound;
use crate::policy::file::Covers;
use crate::rules::Judge;
use crate::rules::judge::About;
use crate::rules::wording::failed;
use crate::text;

/// One line or file that needs approval.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Covered {
    /// The file, from the top of the project.
    pub path: String,
    /// The line, unless the whole file is meant.
    pub line: Option<usize>,
    /// Its SHA-256; `None` if its content cannot be known beforehand.
    pub digest: Option<String>,
    #[serde(skip)]
    pub(super) text: String,
}

impl std::fmt::Display for Covered {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&text::printable(&self.path))?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}

/// The digests in a marker.
pub fn digests(bytes: &[u8]) -> BTreeSet<String> {
    text::decode(bytes).split_whitespace().map(str::to_lowercase).collect()
}

/// What `commit` brings that needs approval.
pub fn covered(
    judge: &Judge,
    rule: &Bound,
    covers: &Covers,
    commit: &PendingCommit,
) -> Computed<Vec<Covered>> {
    let failure = OnceCell::new();
    let meets_condition = |path: &Path| {
        let holds = |when: &String| {
            let versions = judge.versions(
                rule,
                &Change::new(path.into(), Operation::Change, Content::Same),
                None,
            );
            let scope = judge.scope(rule, &judge.before, &About::file(versions));
            scope
                .holds(when)
                .inspect_err(|cause| _ = failure.set(failed("`covers.when`", cause)))
                .unwrap_or(false)
        };
        covers.when.as_ref().is_none_or(holds)
    };
    let wanted =
        |path: &Path| rule.covered.contains(&rule.subject(path, false)) && meets_condition(path);
    let files = commit.files(&*judge.before, &wanted).map_err(|error| error.to_string())?;
    failure.into_inner().map_or(Ok(()), Err)?;
    let fill = |source: &String| {
        if program::is_template(source) {
            judge.root_scope(rule, &judge.before).render(source, str::to_owned)
        } else {
            Ok(source.clone())
        }
    };
    let source = covers.added_lines.as_ref().filter(|_| !files.is_empty()).map(fill).transpose()?;
    let pattern = source.map(|source| Pattern::get(&source));
    let mut covered = Vec::new();
    for CommittedFile { path, old, new } in files {
        let item = |line, digest, text: &str| Covered {
            path: judge.relative(&path),
            line,
            digest,
            text: text.into(),
        };
        match (new, &pattern) {
            (Content::Gone, _) => {}
            (Content::Known(new), None) => {
                covered.push(item(None, Some(content_digest(&new)), &judge.relative(&path)));
            }
            (Content::Known(new), Some(pattern)) => {
                let (old, new) =
                    (text::decode(old.as_deref().map_or(&[], |old| old)), text::decode(&new));
                // As for git, a file with a NUL near its start has no lines.
                let is_binary = new.bytes().take(8_000).any(|byte| byte == 0);
                for (number, line) in added_lines(&old, &new).into_iter().filter(|_| !is_binary) {
                    if pattern.is_match(line).map_err(|error| error.to_string())? {
                        covered.push(item(
                            Some(number),
                            Some(sha256(line.trim_end().as_bytes())),
                            line,
                        ));
                    }
                }
            }
            _ => covered.push(item(None, None, "")),
        }
    }
    Ok(covered)
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The digest of the lines without trailing white space, joined by LF, with none at the end.
fn content_digest(bytes: &[u8]) -> String {
    let lines = bytes.split_inclusive(|byte| *byte == b'\n');
    let trimmed = lines.map(|line| {
        std::str::from_utf8(line).map_or(line.trim_ascii_end(), |line| line.trim_end().as_bytes())
    });
    sha256(&trimmed.collect::<Vec<_>>().join(&b'\n'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_files_digest_ignores_trailing_white_space() {
        let digest = super::content_digest(b"CREATE TABLE t (id int);  \r\nDROP TABLE u;\r\n");
        assert_eq!(digest, "85983bd9f48cad918ecd4a49934b9dca494e234aebda0c8da0f8a8883c46ec62");
    }
}
