//! Installs the git hook, or takes it out.

use std::path::Path;

use policy_engine::repo::{Disk, Repo};
use policy_engine::{Error, Result, text};

use super::plan::{self, Plan};
use crate::wiring::{Style, git_hook};

const WHAT: &str = "runs `policy check --staged`";

pub fn add(plan: &mut Plan, root: &Path, style: &Style) -> Result<()> {
    let dir = git_hook::dir(root)?;
    let hook = git_hook::in_dir(&dir);
    if Disk.stat(&hook).is_none() {
        plan.create_script(hook, git_hook::add("", style), WHAT);
        return Ok(());
    }
    // A link may lead to a script that serves other hooks too, and a file that git does not run
    // must not start running because of us.
    let takes_a_line = |script: &String| {
        git_hook::is_in(script)
            || git_hook::is_shell(script) && !hook.is_symlink() && git_hook::runs(&dir)
    };
    if let Some(script) = plan::read(&hook).ok().flatten().filter(takes_a_line) {
        return plan.write(hook, git_hook::add(&script, style), WHAT);
    }
    let chained = hook.with_file_name(git_hook::CHAINED);
    if Disk.stat(&chained).is_some() {
        let cause = "the existing hook would be moved here; remove this file and try again";
        return Err(Error::file(&chained, cause));
    }
    plan.rename(hook.clone(), chained, "your hook, which runs after ours");
    plan.create_script(hook, git_hook::add(&git_hook::chain(), style), WHAT);
    Ok(())
}

pub fn remove(plan: &mut Plan, root: &Path) -> Result<()> {
    let hook = git_hook::in_dir(&git_hook::dir(root)?);
    if !Disk.read(&hook).is_ok_and(|script| git_hook::is_in(&text::decode(&script))) {
        return Ok(());
    }
    let (chained, what) = (hook.with_file_name(git_hook::CHAINED), "`policy check` taken out");
    match git_hook::remove(&plan::read(&hook)?.unwrap_or_default()) {
        Some(rest) => plan.write(hook, rest, what)?,
        None if Disk.stat(&chained).is_some() => plan.rename(chained, hook, "your hook, put back"),
        None => plan.delete(hook, "#!/bin/sh\n", what)?,
    }
    Ok(())
}
