//! `policy completions`

use clap::CommandFactory;
use policy_engine::{Result, text};

use super::{Cli, Exit};
use crate::report;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  policy completions bash > ~/.local/share/bash-completion/completions/policy
  policy completions fish > ~/.config/fish/completions/policy.fish")]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub(super) fn run(args: Args) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "policy", &mut script);
    report::write(format_args!("{}", text::decode(&script)));
    Ok(Exit::Clean)
}
