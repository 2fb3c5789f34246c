//! The `policy` program: agent hosts on one side, people on the other, the engine between them.

mod commands;
mod hook;
pub mod hosts;
mod report;
mod settings;
mod wiring;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use policy_engine::Engine;

/// Runs the program with these arguments, its own name first.
pub fn run(args: Vec<OsString>) -> ExitCode {
    let asks_for_help = |arg: &OsString| arg == "--help" || arg == "-h";
    match args.as_slice() {
        // Building the argument parser costs more than a whole hook call may, and its exit code
        // for a wrong flag would lock the agent out.
        [_, command, flags @ ..] if command == "hook" && !flags.iter().any(asks_for_help) => {
            hook::run(flags);
            ExitCode::SUCCESS
        }
        _ => commands::run(args),
    }
}

/// The engine on the real disk, guarding every host's wiring.
fn engine() -> Engine {
    Engine::new().guarding(Arc::new(wiring::Guard))
}
