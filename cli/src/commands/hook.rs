//! `policy hook`, as help, completions and the manual show it. [`crate::hook`] does the work.

use policy_engine::Result;

use super::Exit;
use crate::hook::{Flags, answer};
use crate::hosts::{self, Host};

/// Answer one hook event from an agent host
///
/// Reads the host's JSON on standard input, prints that host's reply or nothing, and always
/// exits 0. `policy init` makes the hosts call it.
#[derive(clap::Args)]
#[command(after_help = r#"Example:
  echo '{"hook_event_name": "PreToolUse", "tool_name": "Bash",
         "tool_input": {"command": "git push --force"}}' | policy hook"#)]
pub struct Args {
    /// The host that calls
    #[arg(long, value_parser = hosts::parser(), default_value = hosts::DEFAULT.name())]
    host: &'static dyn Host,

    /// The event, for a host whose payload names none
    #[arg(long)]
    event: Option<String>,
}

pub(super) fn run(Args { host, event }: Args) -> Result<Exit> {
    answer(&Flags { host, event, problem: None });
    Ok(Exit::Clean)
}
