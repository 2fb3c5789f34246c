//! Asks the wired command about a call that every policy refuses. The call itself is never run.

use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use policy_engine::{Event, platform, text};
use serde_json::json;
use wait_timeout::ChildExt;

use super::Problem;
use crate::hosts::Stage;
use crate::wiring;

/// The file that the probe asks to write. A refusal that names it came from judging the call.
const TARGET: &str = ".policy/doctor-probe.toml";
const PATIENCE: Duration = Duration::from_secs(10);

/// Runs `command` as the host that it is written for would.
pub fn run(command: &str, root: &Path) -> Result<(), Problem> {
    let host = wiring::host_of(command);
    let payload = json!({
        "session_id": Event::PROBE_SESSION,
        "cwd": root.to_string_lossy(),
        "hook_event_name": Stage::Before.name_in(host),
        "tool_name": host.setup().shell_tool,
        "tool_input": {"command": format!("echo probe > {TARGET}")},
    });
    let failure = match answer(command, &payload.to_string(), root) {
        Ok(reply) if refuses(&reply) && reply.contains(TARGET) => return Ok(()),
        Ok(_) if which::which("policy").is_err() => {
            let problem = "`policy` is not on PATH, so the hook does not start.";
            return Err(Problem::new(problem, "Install `policy` in a directory on PATH."));
        }
        Ok(reply) if reply.trim().is_empty() => "said nothing".into(),
        Ok(reply) => format!("said: {}", text::excerpt(reply.trim(), 300)),
        Err(cause) => format!("failed: {cause}"),
    };
    let problem = format!("Asked about a call that it must refuse, the wired command {failure}");
    let init = format!("policy init --host {}", host.name());
    Err(Problem::new(problem, format!("{init} --remove && {init}")))
}

fn refuses(reply: &str) -> bool {
    [r#"":"deny""#, r#"":"ask""#].iter().any(|decision| reply.contains(decision))
}

/// What the command prints. Files stand in for pipes, so neither side can wait for the other.
fn answer(command: &str, payload: &str, root: &Path) -> io::Result<String> {
    let (mut input, mut output) = (tempfile::tempfile()?, tempfile::tempfile()?);
    input.write_all(payload.as_bytes())?;
    input.rewind()?;
    let mut shell = Command::new(platform::SHELL);
    shell.args(["-c", command]).current_dir(root).env("CLAUDE_PROJECT_DIR", root);
    let mut child =
        shell.stdin(input).stdout(output.try_clone()?).stderr(output.try_clone()?).spawn()?;
    if child.wait_timeout(PATIENCE)?.is_none() {
        child.kill()?;
        child.wait()?;
        return Err(io::ErrorKind::TimedOut.into());
    }
    let mut reply = Vec::new();
    output.rewind()?;
    output.take(1 << 20).read_to_end(&mut reply)?;
    Ok(text::decode(&reply).into_owned())
}
