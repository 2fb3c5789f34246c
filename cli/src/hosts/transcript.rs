//! What a host's transcript remembers of a conversation.

use std::path::PathBuf;

use policy_engine::Call;

use super::input::{UNKNOWN, directory};
use super::{Host, Json};

/// What one line of a transcript says.
#[derive(Debug, Default)]
pub struct Line {
    /// The directory that the conversation is in from here on.
    pub cwd: Option<PathBuf>,
    /// The type of the subagent that makes the calls.
    pub agent_type: Option<String>,
    /// The calls, each with the directory that it asks to run in.
    pub calls: Vec<(Call, Option<PathBuf>)>,
}

/// A recorded call. One whose input cannot be read was rejected by the host, or did unknown things.
pub fn call(host: &dyn Host, id: Json, tool: Json, input: Json) -> (Call, Option<PathBuf>) {
    let tool = tool.text().unwrap_or_default();
    let action = host.action(&tool, input).unwrap_or(UNKNOWN);
    let dir = directory(&action, input);
    (Call { id: id.text(), tool, action }, dir)
}
