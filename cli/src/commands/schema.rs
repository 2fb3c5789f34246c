//! `policy schema`.

use policy_engine::Result;

use super::Exit;
use crate::report::json;

/// Print the JSON Schema of policy files
#[derive(clap::Args)]
#[command(after_help = "Example:
  policy schema > .policy/schema.json")]
pub struct Args {}

pub(super) fn run(Args {}: Args) -> Result<Exit> {
    json(&policy_engine::schema()).map(|()| Exit::Clean)
}
