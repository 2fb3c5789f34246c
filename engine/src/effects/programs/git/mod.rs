//! git: what it does to working files, to the index and to the branch.

mod branch;
mod index;
mod output;
mod secrets;
mod stash;
mod tree;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Call, Effects, regular};
use crate::Result;
use crate::effects::commit::Step;
use crate::effects::pathspec::Pathspec;
use crate::effects::walk::text::{from_path, is_known, to_path};
use crate::effects::walk::{Links, Node, Status, Time, Walk};
use crate::effects::{GitCall, limits};
use crate::repo::{Git, Head, Worktree};
use crate::text::command_line;

/// What earlier git commands of the line have done.
#[derive(Default)]
pub struct GitState {
    /// The checkout of each directory that has been asked about.
    checkouts: BTreeMap<PathBuf, Option<Worktree>>,
    /// For each checkout's top, what has been checked out in turn.
    heads: BTreeMap<PathBuf, Vec<Head>>,
    /// Each change to an index, with the walk's time and its number of steps.
    index: Vec<(Step, Time, usize)>,
    /// The stashes that the line has made, with the guarded files in each.
    stashes: Vec<Vec<(PathBuf, Node)>>,
    /// What the line has set with `git config`.
    config: Vec<(String, String)>,
}

/// A git command with the checkout that it works on.
struct Command<'a> {
    call: &'a Call,
    checkout: Worktree,
    dir: PathBuf,
}

pub fn run(walk: &mut Walk, call: &Call) -> Status {
    let options = if call.name == "git" { &call.options } else { &call.outer_options };
    let settings =
        options.iter().filter(|option| option.is("-c")).filter_map(|o| o.value.as_deref());
    let setting = |text: &str| {
        let (key, value) = text.split_once('=').unwrap_or((text, "true"));
        (walk.shown(key), walk.shown(value))
    };
    let config: Vec<_> = settings.map(setting).collect();
    let is_elsewhere =
        options.iter().any(|option| option.is("--git-dir") || option.is("--work-tree"))
            || ["GIT_DIR", "GIT_WORK_TREE"].iter().any(|name| walk.variable(name).is_some());
    let dir = walk.shell.dir.clone();
    let checkout = dir.as_ref().and_then(|dir| checkout_of(walk, dir));
    let head = checkout.as_ref().and_then(|checkout| branch::head(walk, checkout));
    if let Some(invocation) = walk.current() {
        // The settings stand before the subcommand, and a pattern may still name them.
        invocation.flags.extend(config.first().map(|_| "-c".into()));
        let named = |(key, value): &(String, String)| ("-c".into(), format!("{key}={value}"));
        invocation.values.extend(config.iter().map(named));
        invocation.git = Some(GitCall { head, config: config.clone(), ..GitCall::default() });
    }
    let Some(name) = call.name.strip_prefix("git ") else { return run_alias(walk, call, &config) };
    if is_elsewhere && call.effects() != Effects::None {
        walk.opaque("git is pointed at another directory");
    }
    let (Some(checkout), Some(dir)) = (checkout, dir) else {
        if call.effects() != Effects::None {
            walk.opaque("the checkout that git works on is not known");
        }
        return regular::run(walk, call);
    };
    let git = Command { call, checkout, dir };
    match name {
        "add" | "stage" => index::add(walk, &git),
        "commit" => index::commit(walk, &git),
        "rm" => index::remove(walk, &git),
        "mv" => index::rename(walk, &git),
        "push" => branch::push(walk, &git),
        "checkout" | "switch" => branch::checkout(walk, &git),
        "branch" | "tag" => branch::name(walk, &git),
        "config" => configure(walk, call),
        "restore" => tree::restore(walk, &git),
        "reset" => tree::reset(walk, &git),
        "checkout-index" | "read-tree" => tree::plumbing(walk, &git),
        "clean" => tree::clean(walk, &git),
        "cherry-pick" | "revert" | "merge" => stash::merge(walk, &git),
        "stash list" | "stash show" => return output::run(walk, &git, name),
        _ if name.starts_with("stash") => stash::run(walk, &git, name),
        "apply" => super::patch::git_apply(walk, call, git.top()),
        _ => return output::run(walk, &git, name),
    }
    if call.effects() == Effects::Opaque {
        walk.opaque(format!("{} may move HEAD or run hooks", call.name));
    }
    if name != "branch" {
        walk.print_unknown();
    }
    Status::Likely
}

fn checkout_of(walk: &mut Walk, dir: &Path) -> Option<Worktree> {
    let repo = walk.repo;
    walk.git.checkouts.entry(dir.into()).or_insert_with(|| Worktree::find(repo, dir)).clone()
}

/// A subcommand with no row: an alias, or something that is not known.
fn run_alias(walk: &mut Walk, call: &Call, config: &[(String, String)]) -> Status {
    let Some((name, arguments)) = call.operands.split_first() else {
        return regular::run(walk, call);
    };
    let key = format!("alias.{name}");
    let set =
        config.iter().rev().chain(walk.git.config.iter().rev()).find(|setting| setting.0 == key);
    let alias = set.map(|setting| setting.1.clone()).or_else(|| {
        let dir = walk.shell.dir.clone().filter(|_| is_known(name))?;
        questioner(walk)?.text(&dir, &["config", "--get", &key]).ok()
    });
    let Some(alias) = alias else { return regular::run_unknown(walk, call) };
    let kept = config.iter().filter(|setting| setting.0 != key);
    let kept: Vec<_> =
        kept.flat_map(|(key, value)| ["-c".into(), format!("{key}={value}")]).collect();
    walk.as_found_on_disk(|walk| match alias.strip_prefix('!') {
        Some(line) => walk.subshell(|walk| {
            let dir = walk.shell.dir.clone();
            let checkout = dir.and_then(|dir| checkout_of(walk, &dir));
            walk.shell.enter(checkout.map(|checkout| checkout.top));
            let line = if arguments.is_empty() { line.into() } else { format!("{line} \"$@\"") };
            walk.run_shell(&line, call.operands.clone())
        }),
        None => {
            let start = format!("{} {alias}", command_line("git", &kept));
            walk.run_line(&command_line(&start, arguments))
        }
    })
}

fn configure(walk: &mut Walk, call: &Call) {
    let operands = call.operands_from(usize::from(call.operand(0) == Some("set")));
    let only_asks = call.has_any("--get --get-all --get-regexp -l")
        || matches!(call.operand(0), Some("get" | "list"))
        || operands.len() < 2 && !call.has_any("--unset --unset-all --remove-section -e");
    if only_asks {
        return walk.report_read_only();
    }
    if let Some(file) = call.value("-f") {
        regular::apply(walk, file, super::Role::Write);
    } else if let [key, value] = operands {
        walk.git.config.push((key.clone(), value.clone()));
    }
}

/// Git, unless it has been asked too often.
fn questioner<'a>(walk: &mut Walk<'a>) -> Option<&'a dyn Git> {
    walk.spent.git_questions += 1;
    (walk.spent.git_questions <= limits::GIT_QUESTIONS).then(|| walk.repo.git())
}

/// What git prints for `words` in `dir`.
fn printed(walk: &mut Walk, dir: &Path, words: &[impl AsRef<str>]) -> Option<Vec<u8>> {
    let words: Vec<_> = words.iter().map(|word| to_path(word.as_ref())).collect();
    let words: Vec<_> = words.iter().map(|word| word.as_os_str()).collect();
    questioner(walk)?.run(dir, &words, &[]).ok()
}

/// Git's answer. Without one, the command is opaque.
fn ask<T>(walk: &mut Walk, question: impl FnOnce(&dyn Git) -> Result<T>) -> Option<T> {
    let answer = questioner(walk).and_then(|git| question(git).ok());
    if answer.is_none() {
        walk.opaque("git could not tell what this changes");
    }
    answer
}

impl Command<'_> {
    fn top(&self) -> &Path {
        &self.checkout.top
    }

    /// The files that `words` select. An unknown word may select any.
    fn pathspec(&self, walk: &mut Walk, words: &[String]) -> Pathspec {
        let mut words = words.to_vec();
        if let Some(list) = self.call.value("--pathspec-from-file") {
            let content = walk.read_word(list);
            words.extend(walk.text(content).split_terminator(['\n', '\0']).map(Into::into));
        }
        if !words.iter().all(|word| is_known(word)) {
            walk.opaque("the files that git is given are not known");
        }
        for word in words.iter_mut().filter(|word| word.starts_with('/')) {
            if let Some(path) = walk.locate(word, Links::Keep) {
                *word = from_path(path);
            }
        }
        Pathspec::new(&words, &self.dir, self.top())
    }

    /// The whole checkout.
    fn everything(&self) -> Pathspec {
        Pathspec::new(&[":/".into()], &self.dir, self.top())
    }

    /// The revision that comes first, if there is one, and the paths after it.
    fn revision_and_paths(&self, walk: &mut Walk) -> (Option<&str>, &[String]) {
        let count = self.call.before_dashes.unwrap_or_else(|| {
            let is_path = |word: &str| {
                word.contains(['*', '?', ':', '['])
                    || walk.locate(word, Links::Keep).is_some_and(|path| {
                        (walk.kind(&path).is_some() || walk.is_guarded(&path) && word.contains('.'))
                            && !self.checkout.has_ref(walk.repo, "heads", word)
                    })
            };
            usize::from(!self.call.operand(0).is_none_or(is_path))
        });
        (self.call.operand(0).filter(|_| count > 0), self.call.operands_from(count))
    }
}
