//! Git commands that print: what they read, and their output should anything depend on it.

use super::{Command, branch, printed, questioner, secrets};
use crate::effects::Access;
use crate::effects::programs::regular;
use crate::effects::walk::text::{self, from_bytes, from_path, is_known};
use crate::effects::walk::{Act, Data, Links, Status, Walk};
use crate::repo::git::blob_name;

/// The options with which git is asked for a command's output. None of them writes or runs anything.
pub(super) const SAFE_OPTIONS: &str = "-z -m -o -d -c -s -l -L -r -R -p -u -i -w -E -F -e -n -I -1 --modified --others \
    --deleted --cached --staged --exclude-standard --ignored --name-only --diff-filter --porcelain --short \
    --full-name --no-commit-id --binary --no-color --relative --files-with-matches --stdout --format --pretty";
/// With any of these, a diff shows no content.
const SUMMARIES: &str =
    "--stat --name-only --name-status --numstat --shortstat --summary --quiet -s --raw --check";

pub(super) fn run(walk: &mut Walk, git: &Command, name: &str) -> Status {
    let call = git.call;
    let words: Vec<_> = call.words.iter().map(String::as_str).collect();
    let answer = match (name, words.as_slice()) {
        ("rev-parse", ["--show-toplevel"]) => Some(from_path(git.top())),
        ("rev-parse", ["--git-dir" | "--absolute-git-dir"]) => {
            Some(from_path(&git.checkout.git_dir))
        }
        ("rev-parse", ["--git-common-dir"]) => Some(from_path(&git.checkout.common_dir)),
        ("rev-parse", ["--abbrev-ref", "HEAD"]) | ("symbolic-ref", ["--short", "HEAD"]) => {
            branch::current(walk, &git.checkout)
        }
        ("rev-parse", ["HEAD"] | ["--short", "HEAD"]) => Some(text::UNKNOWN_NAME.into()),
        _ => None,
    };
    if let Some(answer) = answer {
        walk.report_read_only();
        walk.print_text(answer + "\n");
        return Status::Success;
    }
    let shows_content = match name {
        "diff" | "show" | "blame" | "annotate" | "cat-file" => {
            !call.has_any(SUMMARIES) && !call.has_any("-e -t")
        }
        "log" => call.has("-p"),
        "grep" => !call.has_any("-l -L -c -q"),
        _ => false,
    };
    let mut blob = None;
    let files = call.operands_from(usize::from(name == "grep" && !call.has("-e")));
    let excludes =
        |word: &str| [":!", ":^", ":(exclude"].iter().any(|magic| word.starts_with(magic));
    for word in files.iter().filter(|word| shows_content && !excludes(word)) {
        let (revision, path) = match word.rsplit_once(':') {
            Some((revision, path)) if path.starts_with("./") => {
                (Some(revision), walk.locate(path, Links::Keep))
            }
            Some((revision, path)) => (Some(revision), Some(git.top().join(text::to_path(path)))),
            None => (None, walk.locate(word, Links::Keep)),
        };
        let Some(path) = path else { continue };
        if walk.scope.guards(&path, Access::Read) {
            walk.note(&path, Act::Read);
        }
        let relative = path.strip_prefix(git.top()).ok().filter(|_| is_known(word));
        blob = revision.zip(relative).map(|(revision, path)| blob_name(revision, path));
    }
    // A colon may also be a pathspec's, and a blob may stand beside a commit.
    let shows_only_blobs = name == "show"
        && blob.is_some()
        && files.iter().all(|word| word.contains(':'))
        && call.before_dashes.is_none();
    if shows_content && !shows_only_blobs && matches!(name, "diff" | "show" | "log" | "grep") {
        secrets::report_shown(walk, git, name);
    }
    let top = git.top().to_owned();
    let output = match blob.filter(|_| matches!(name, "show" | "cat-file")) {
        Some(blob) => walk.later(move |walk| {
            Some(from_bytes(&questioner(walk)?.blobs(&top, &[blob]).ok()?.pop()??))
        }),
        None => asked_later(walk, git, name),
    };
    if output == Data::UNKNOWN {
        return regular::run(walk, call);
    }
    walk.print(output);
    Status::Unknown
}

/// The output of a listing or a diff, which git itself gives if it is needed.
fn asked_later(walk: &mut Walk, git: &Command, name: &str) -> Data {
    let call = git.call;
    let guards: &[&str] = match name {
        "ls-files" | "ls-tree" | "status" | "grep" => &[],
        "diff" | "show" | "diff-tree" | "stash show" => &["--no-ext-diff", "--no-textconv"],
        "format-patch" if call.has("--stdout") => &["--no-ext-diff", "--no-textconv"],
        "archive" if call.options.is_empty() || call.value("--format") == Some("tar") => &[],
        _ => return Data::UNKNOWN,
    };
    let checks_signature = call.words.iter().any(|word| word.contains("%G"));
    if !call.has_only(SAFE_OPTIONS)
        || checks_signature
        || !call.words.iter().all(|word| is_known(word))
    {
        return Data::UNKNOWN;
    }
    let start = name.split(' ').chain(guards.iter().copied()).map(String::from);
    let words: Vec<_> = start.chain(call.words.iter().cloned()).collect();
    let (dir, is_stale) = (git.dir.clone(), walk.record.writes > 0 || !walk.git.index.is_empty());
    walk.later(move |walk| {
        if is_stale {
            walk.guessed();
        }
        Some(from_bytes(&printed(walk, &dir, &words)?))
    })
}
