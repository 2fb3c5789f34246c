//! One program that a call would run.

use std::path::PathBuf;
use std::sync::Arc;

use super::programs::{common_name, is_interpreter};
use super::walk::text::base_name;
use super::{Doubt, PendingCommit};
use crate::repo::Head;

/// One program that a call would run, with wrappers, aliases and global options seen through.
#[derive(Debug, Clone, Default)]
pub struct Invocation {
    /// The program's name without its directory; empty for a bare assignment.
    pub program: String,
    /// The resolved file that runs: a program given by path, or an interpreter's script.
    pub script: Option<PathBuf>,
    /// The arguments after expansion. A part that is not known stands as it was written.
    pub args: Vec<String>,
    /// The options, unclustered, without values, in each spelling that means the same:
    /// `git push -uf` has `-u`, `--set-upstream`, `-f` and `--force`.
    pub flags: Vec<String>,
    /// The arguments that are no option and no option's value, a subcommand first.
    pub operands: Vec<String>,
    /// The options that have values, in each spelling.
    pub values: Vec<(String, String)>,
    /// How many operands at the start may be values of options that we do not know, and so stand
    /// before the subcommand. `None` for a program that is known to have no subcommands.
    pub before_subcommand: Option<usize>,
    /// How many operands at the start are known to be subcommands.
    pub subcommands: usize,
    /// Every spelling of its first operand, where that is a subcommand with several.
    pub synonyms: Vec<String>,
    /// It is a dry run, or only prints its help.
    pub is_rehearsal: bool,
    /// The variables that it sets or exports, with their values.
    pub env: Vec<(String, String)>,
    /// The resolved directory that it works in, after `cd` and `git -C`.
    pub dir: PathBuf,
    /// The wrapper, shell or script that starts it, as an index into the same list.
    pub parent: Option<usize>,
    /// Its text in the command.
    pub cause: Arc<str>,
    /// It is known to change nothing, here or elsewhere.
    pub read_only: bool,
    /// Set when it is only a guess from the text of a command that does not parse.
    pub doubt: Option<Doubt>,
    /// What `git` would find and do.
    pub git: Option<GitCall>,
}

impl Invocation {
    /// The names under which [`super::CommandPattern::key`] can find this.
    #[doc(hidden)]
    pub fn keys(&self) -> Vec<String> {
        let variables = self.env.iter().map(|(name, _)| format!("{name}="));
        let mut keys: Vec<_> = self.names().map(Into::into).chain(variables).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// Whether it has this option, in any of its spellings.
    pub fn has_flag(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given == flag)
    }

    /// Whether it is this subcommand of the `policy` program.
    pub fn is_ours(&self, subcommand: &str) -> bool {
        self.program == "policy" && self.operands.first().is_some_and(|first| first == subcommand)
    }

    /// What it would commit, if it is `git commit`.
    pub(crate) fn commit(&self) -> Option<&PendingCommit> {
        self.git.as_ref()?.commit.as_ref()
    }

    /// The program's name and its script's, as written and as resolved.
    fn names(&self) -> impl Iterator<Item = &str> {
        let resolved = self.script.as_ref().and_then(|script| script.file_name()?.to_str());
        let written = self.script_operand().map(base_name);
        [Some(self.program.as_str()), resolved, written].into_iter().flatten().map(common_name)
    }

    /// The operand that names the script, when an interpreter runs one.
    pub(super) fn script_operand(&self) -> Option<&str> {
        let has_one = self.script.is_some() && is_interpreter(common_name(&self.program));
        self.operands.first().filter(|_| has_one).map(String::as_str)
    }

    /// Whether the program or its script has a name that `fits`.
    pub(super) fn is_named(&self, fits: impl Fn(&str) -> bool) -> bool {
        self.names().any(fits)
    }
}

/// A git command, in the repository as earlier parts of the line leave it.
#[derive(Debug, Clone, Default)]
pub struct GitCall {
    /// What is checked out.
    #[doc(hidden)]
    pub head: Option<Head>,
    /// The `-c` settings.
    pub config: Vec<(String, String)>,
    /// For `git commit`, what it would contain.
    #[doc(hidden)]
    pub commit: Option<PendingCommit>,
    /// For `git push`, the branches that it would update.
    pub pushes: Vec<Push>,
}

/// One branch that `git push` would update.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Push {
    /// The remote branch's short name; `*` for `--all`, `--mirror` and wildcards.
    pub branch: String,
    /// By a force option or a `+` refspec.
    pub force: bool,
    /// The branch is deleted.
    pub delete: bool,
}
