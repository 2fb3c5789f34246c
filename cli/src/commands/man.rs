//! `policy man`

use std::path::PathBuf;

use clap::CommandFactory;
use policy_engine::{Error, Result, text};

use super::{Cli, Exit};
use crate::report::say;

/// Write the manual pages, one for each command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  policy man ~/.local/share/man/man1")]
pub struct Args {
    /// The directory to write them to
    dir: PathBuf,
}

pub(super) fn run(Args { dir }: Args) -> Result<Exit> {
    std::fs::create_dir_all(&dir)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), &dir))
        .map_err(|cause| Error::file(&dir, cause))?;
    say!("Wrote the manual to {}.", text::printable(&dir.to_string_lossy()));
    Ok(Exit::Clean)
}
