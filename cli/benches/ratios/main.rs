//! Runs commands in turn, in fresh processes, and prints each median as a ratio to an empty static
//! program that runs in the same rounds.
//!
//! `cargo bench -- [GROUP…] [--peer 'COMMAND'] [--peer-setup 'COMMAND'] [--binary PATH]`

#![allow(
    clippy::unwrap_used,
    clippy::print_stdout,
    clippy::indexing_slicing,
    reason = "a broken fixture should stop the run"
)]

mod fixtures;
mod groups;
mod runner;
#[path = "../../tests/support/mod.rs"]
mod support;

use clap::Parser;

#[derive(Parser)]
pub struct Options {
    /// The groups to run; the default is all of them
    #[arg(value_parser = groups::ALL.map(|(name, _)| name))]
    groups: Vec<String>,

    /// Another Claude Code hook to put beside ours
    #[arg(long)]
    peer: Option<String>,

    /// A shell command that sets the peer up, in the scratch repository and home
    #[arg(long)]
    peer_setup: Option<String>,

    /// The binary to measure
    #[arg(long, default_value = support::BINARY)]
    binary: String,

    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let bench = runner::Bench::new(Options::parse());
    println!("{:<62} {:>9} {:>8} {:>7}", "", "median ms", "× floor", "MB");
    for (name, group) in groups::ALL {
        if bench.options.groups.is_empty()
            || bench.options.groups.iter().any(|wanted| wanted == name)
        {
            println!("\n{name}");
            group(&bench);
        }
    }
}
