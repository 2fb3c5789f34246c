//! Our line in git's pre-commit hook.

use std::path::{Path, PathBuf};

use policy_engine::repo::{Disk, Repo, Worktree, normalize};
use policy_engine::{Invocation, Result, effects, platform, text};

use super::Style;

/// Ends each line that `init` writes, so that it can find them again.
const MARK: &str = " # added by policy init";
const SHEBANG: &str = "#!/bin/sh";
/// Where a hook that cannot take a line of shell is moved to, to be run after ours.
pub const CHAINED: &str = "pre-commit.chained";
const CHAIN: &str = r#"[ ! -x "$0.chained" ] || exec "$0.chained" "$@""#;

/// The directory that git takes hooks from, by git's own account.
pub fn dir(root: &Path) -> Result<PathBuf> {
    Ok(normalize(&root.join(Disk.git().text(root, &["rev-parse", "--git-path", "hooks"])?)))
}

/// Whether git would run the hook in `dir`. Husky hands hooks to `sh`, executable or not.
pub fn runs(dir: &Path) -> bool {
    !platform::HAS_EXECUTE_BITS || is_husky(dir) || which::which(in_dir(dir)).is_ok()
}

/// The hook that git runs from `dir`. Husky regenerates that one, and has it run the one above.
pub fn in_dir(dir: &Path) -> PathBuf {
    dir.parent().filter(|_| is_husky(dir)).unwrap_or(dir).join("pre-commit")
}

fn is_husky(dir: &Path) -> bool {
    dir.ends_with(".husky/_")
}

/// Whether `script` has our line.
pub fn is_in(script: &str) -> bool {
    script.lines().any(is_check)
}

/// Whether a line of shell can be put into `script`. Git gives one with no `#!` to the shell.
pub fn is_shell(script: &str) -> bool {
    let Some(interpreter) = script.lines().next().and_then(|line| line.strip_prefix("#!")) else {
        return !script.contains('\0');
    };
    interpreter.split(['/', ' ']).any(effects::is_shell)
}

/// `script` with our line first, where no `exit` or `exec` of its own can come before it.
pub fn add(script: &str, style: &Style) -> String {
    let line = format!("{}{MARK}\n", style.after(script).pre_commit());
    let mut lines: Vec<_> = script.split_inclusive('\n').filter(|line| !is_check(line)).collect();
    let first = match lines.first() {
        None => format!("{SHEBANG}\n"),
        Some(first) if first.starts_with("#!") => {
            lines.remove(0).trim_end_matches('\n').to_owned() + "\n"
        }
        Some(_) => String::new(),
    };
    first + &line + &lines.concat()
}

/// A script that runs only the hook that was moved aside.
pub fn chain() -> String {
    format!("{SHEBANG}\n{CHAIN}{MARK}\n")
}

/// `script` without our lines; `None` when nothing else is in it.
pub fn remove(script: &str) -> Option<String> {
    let rest: String = script.split_inclusive('\n').filter(|line| !is_marked(line)).collect();
    (!matches!(rest.trim(), "" | SHEBANG)).then_some(rest)
}

/// The hook and the file that can point git away from it.
pub fn files(checkout: &Worktree) -> Vec<PathBuf> {
    vec![current(checkout), checkout.common_dir.join("config")]
}

/// How a change to a script stops our line from running.
pub fn weakened(old: Option<&[u8]>, new: Option<&[u8]>) -> Option<String> {
    let (old, new) = (text::decode(old?), text::decode(new.unwrap_or_default()));
    let ours = old.lines().find(|line| is_check(line))?;
    if !new.lines().any(|line| line == ours) {
        return Some("removes `policy check` from the pre-commit hook".into());
    }
    let ends = |line: &&str| {
        let mut words = line.split(|c: char| !c.is_alphanumeric());
        !line.trim_start().starts_with('#') && words.any(|word| matches!(word, "exit" | "exec"))
    };
    let exits_above =
        |script: &str| script.lines().take_while(|it| *it != ours).filter(ends).count();
    (exits_above(&new) > exits_above(&old) || !is_shell(&new))
        .then(|| "ends the pre-commit hook before `policy check` runs".into())
}

/// How a change to the git configuration at `path` points git away from our hook.
pub fn redirected(path: &Path, old: Option<&[u8]>, new: Option<&[u8]>) -> Option<String> {
    let checkout = Worktree::find(&Disk, path.parent()?)?;
    let [old, new] = [old, new].map(|config| configured(&checkout, config.and_then(hooks_path)));
    (has_our_line(&old) && !has_our_line(&new)).then(|| REDIRECTS.into())
}

const REDIRECTS: &str = "changes `core.hooksPath`, so git no longer runs `policy check`";

/// How `command` gets a commit past our hook, if that is installed.
pub fn bypassed_by(command: &Invocation) -> Option<String> {
    let checkout = || Worktree::find(&Disk, &command.dir);

    let is_key = |word: &String| word.eq_ignore_ascii_case("core.hooksPath");
    let how = match (command.program.as_str(), command.operands.split_first()?) {
        ("git", (subcommand, _)) if subcommand == "commit" => {
            let mut settings = command.git.iter().flat_map(|git| &git.config);
            (command.has_flag("--no-verify") || settings.any(|(key, _)| is_key(key)))
                .then_some("skips the pre-commit hook that runs `policy check`")?
        }
        ("git", (subcommand, rest)) if subcommand == "config" => {
            let mut from_key = rest.iter().skip_while(|word| !is_key(word));
            from_key.next()?;
            let unsets =
                command.args.iter().any(|arg| arg.trim_start_matches('-').starts_with("unset"));
            let value = from_key.next().filter(|_| !unsets && !command.read_only).cloned();
            let changes = unsets || value.is_some();
            (changes && !has_our_line(&configured(&checkout()?, value))).then_some(REDIRECTS)?
        }
        ("chmod", _) => {
            let hook = current(&checkout()?);
            let names_it = |arg: &String| hook.starts_with(normalize(&command.dir.join(arg)));
            let names_hooks = |arg: &String| arg.contains("hooks") || arg.contains("pre-commit");
            let takes_execute = |mode: &String| {
                effects::new_mode(mode, 0o755, false).is_some_and(|bits| bits & 0o100 == 0)
            };
            let disarms = command.args.iter().any(takes_execute);
            (disarms && command.args.iter().any(|arg| names_hooks(arg) && names_it(arg)))
                .then_some("stops git from running the pre-commit hook")?
        }
        _ => return None,
    };
    has_our_line(&current(&checkout()?)).then(|| how.into())
}

fn is_marked(line: &str) -> bool {
    line.trim_end().ends_with(MARK)
}

fn is_check(line: &str) -> bool {
    is_marked(line) && line.contains("policy check --staged") && !line.trim_start().starts_with('#')
}

fn has_our_line(hook: &Path) -> bool {
    Disk.read(hook).is_ok_and(|script| is_in(&text::decode(&script)))
}

/// The hook, found without starting git, which every writing call would have to pay for.
fn current(checkout: &Worktree) -> PathBuf {
    configured(checkout, hooks_path_in(&checkout.common_dir.join("config")))
}

/// The hook when the repository's own `core.hooksPath` is `local`.
fn configured(checkout: &Worktree, local: Option<String>) -> PathBuf {
    let global = || hooks_path_in(&Disk.home()?.join(".gitconfig"));
    let dir = local.or_else(global).map(|dir| match (dir.strip_prefix("~/"), Disk.home()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => normalize(&checkout.top.join(dir)),
    });
    in_dir(&dir.unwrap_or_else(|| checkout.common_dir.join("hooks")))
}

fn hooks_path_in(config: &Path) -> Option<String> {
    hooks_path(&Disk.read(config).ok()?)
}

/// The last `hooksPath` in a configuration file; only the `core` section has a key of that name.
fn hooks_path(config: &[u8]) -> Option<String> {
    text::decode(config).lines().rev().find_map(|line| {
        let (key, value) = line.split_once('=')?;
        key.trim().eq_ignore_ascii_case("hooksPath").then(|| value.trim().trim_matches('"').into())
    })
}
