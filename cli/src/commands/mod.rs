//! The subcommands, one file each, and the one mapping to exit codes.

mod attest;
mod check;
mod completions;
mod doctor;
mod explain;
mod hook;
mod init;
mod lint;
mod log;
mod man;
mod replay;
mod restore;
mod rules;
mod schema;
mod triage;
mod waive;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use policy_engine::{Error, Result};

use crate::report;

/// Rules that hold while AI coding agents work in a repository
#[derive(Parser)]
#[command(
    name = "policy",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  policy init                        Write a starter policy and wire your agents
  policy explain 'git push --force'  See what the rules say to a command

Exit status: 0 when clean, 1 on findings, 2 when the command could not run."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Lint(lint::Args),
    Explain(explain::Args),
    Check(check::Args),
    Attest(attest::Args),
    Triage(triage::Args),
    Waive(waive::Args),
    Restore(restore::Args),
    Log(log::Args),
    Rules(rules::Args),
    Schema(schema::Args),
    Doctor(doctor::Args),
    Replay(replay::Args),
    Hook(hook::Args),
    Completions(completions::Args),
    Man(man::Args),
}

impl Command {
    fn run(self) -> Result<Exit> {
        match self {
            Self::Init(args) => init::run(args),
            Self::Lint(args) => lint::run(args),
            Self::Explain(args) => explain::run(args),
            Self::Check(args) => check::run(args),
            Self::Attest(args) => attest::run(args),
            Self::Triage(args) => triage::run(args),
            Self::Waive(args) => waive::run(args),
            Self::Restore(args) => restore::run(args),
            Self::Log(args) => log::run(args),
            Self::Rules(args) => rules::run(args),
            Self::Schema(args) => schema::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Replay(args) => replay::run(args),
            Self::Hook(args) => hook::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Man(args) => man::run(args),
        }
    }
}

/// How a command that could run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Exit {
    Clean,
    Findings,
}

impl Exit {
    fn findings_if(found: bool) -> Self {
        if found { Self::Findings } else { Self::Clean }
    }
}

/// Runs the subcommand that `args` names.
pub fn run(args: Vec<OsString>) -> ExitCode {
    let exit = Cli::parse_from(args).command.run();
    match report::finish().and(exit) {
        Ok(Exit::Clean) => ExitCode::SUCCESS,
        Ok(Exit::Findings) => ExitCode::from(1),
        Err(error) => {
            report::error(&error);
            ExitCode::from(2)
        }
    }
}

/// The directory that the command was started in.
fn current_dir() -> Result<PathBuf> {
    std::env::current_dir().map_err(|cause| Error::file(Path::new("."), cause))
}
