//! `policy waive`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use policy_engine::text::{self, count, printable};
use policy_engine::{Grantor, Result, Waiver, WaiverRequest};

use super::{Exit, current_dir};
use crate::report::{self, Format, GOOD, STRONG, say};

/// What the hosts set in the commands that their agents run.
const AGENT_VARIABLES: [&str; 6] =
    ["CLAUDECODE", "CODEX_THREAD_ID", "CODEX_SANDBOX", "GEMINI_CLI", "COPILOT_CLI", "CURSOR_AGENT"];

/// Let one rule be broken for a while, or list or revoke waivers
///
/// A waiver is logged with your git identity. An agent that runs this needs a person's yes, and a
/// waiver that a script grants during an agent's call is revoked.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  policy waive task-board --path TASKS.md --for 15m --reason \"fix a typo\"
  policy waive --list
  policy waive --revoke task-board")]
pub struct Args {
    /// The rule's id
    #[arg(requires_all = ["duration", "reason"], conflicts_with_all = ["list", "revoke"])]
    rule: Option<String>,

    /// Only for this file, directory or glob
    #[arg(long, requires = "rule")]
    path: Option<PathBuf>,

    /// For how long, as in 15m, 2h or 7d
    #[arg(long = "for", requires = "rule", value_name = "DURATION", value_parser = text::parse_duration)]
    duration: Option<Duration>,

    /// Why, for the audit log
    #[arg(long, requires = "rule", allow_hyphen_values = true)]
    reason: Option<String>,

    /// List the waivers in force, which is also the default
    #[arg(long, conflicts_with = "revoke")]
    list: bool,

    /// End the waiver with this id, or all of this rule's
    #[arg(long, value_name = "ID_OR_RULE")]
    revoke: Option<String>,

    /// How to report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn grantor() -> Grantor {
    if AGENT_VARIABLES.iter().any(|name| std::env::var_os(name).is_some()) {
        Grantor::Agent
    } else if std::io::stdin().is_terminal() {
        Grantor::Terminal
    } else {
        Grantor::Script
    }
}

pub(super) fn run(args: Args) -> Result<Exit> {
    let (engine, dir) = (crate::engine(), current_dir()?);
    let (verb, waivers, closed) = match (args.rule.zip(args.duration).zip(args.reason), args.revoke)
    {
        (Some(((rule, duration), reason)), _) => {
            let (waiver, closed) = engine.waive(
                &dir,
                WaiverRequest { rule, path: args.path, duration, reason, from: grantor() },
            )?;
            ("Waived ", vec![waiver], closed)
        }
        (None, Some(name)) => ("Revoked ", engine.revoke(&dir, &name)?, 0),
        (None, None) => ("", engine.waivers(&dir)?, 0),
    };
    if args.format == Format::Json {
        return report::json(&waivers).map(|()| Exit::Clean);
    }
    if waivers.is_empty() {
        say!("No waiver is in force.");
    }
    for Waiver { id, rule, path, expires, identity, reason, .. } in &waivers {
        let (path, until) = (
            path.as_deref().map_or("everywhere".into(), |path| format!("for {}", printable(path))),
            report::local_time(*expires),
        );
        say!(
            "{GOOD}{verb}{GOOD:#}{STRONG}{}{STRONG:#} {path} until {until} ({})\n  by {}: {}",
            printable(rule),
            printable(id),
            printable(identity),
            printable(reason)
        );
    }
    if closed > 0 {
        say!("That closes {}.", count(closed, "open finding"));
    }
    Ok(Exit::Clean)
}
