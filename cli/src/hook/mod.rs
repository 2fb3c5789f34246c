//! `policy hook`: one event in, one reply out. Whatever goes wrong becomes a reply too, because
//! hosts disagree about what an exit code means.

mod flags;
mod twin;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::panic;

pub use flags::Flags;
use policy_engine::{Decision, Error, Result, caught};

use crate::hosts::{MAX_PAYLOAD_BYTES, Request};

/// Answers the event on standard input, with the flags as they were written.
pub fn run(args: &[OsString]) {
    answer(&Flags::parse(args));
}

/// Answers the event on standard input.
pub fn answer(flags: &Flags) {
    // The reply carries a panic's message. Some hosts would show standard error as well.
    panic::set_hook(Box::new(|_| {}));
    let event = flags.event.as_deref();
    let request = caught(|| read_payload().map(|bytes| Request::parse(flags.host, event, &bytes)))
        .unwrap_or_else(|cause| Request::unreadable(flags.host, event, cause));
    if let Some(reply) = request.reply(&decide(flags, &request)) {
        // A host that has stopped listening cannot be told so.
        let _ = io::stdout().write_all((reply + "\n").as_bytes());
    }
}

fn decide(flags: &Flags, request: &Request) -> Decision {
    let engine = crate::engine();
    let judged = match flags.problem.as_ref().or(request.problem.as_ref()) {
        Some(problem) => Err(problem.clone()),
        None => caught(|| Ok(twin::once(flags.host, request, || engine.hook(&request.event)))),
    };
    let decision = judged.unwrap_or_else(|cause| engine.fail(&request.event, &cause));
    // The process is about to end, and freeing would only delay the host.
    std::mem::forget(engine);
    decision
}

/// Standard input, up to one byte past the limit.
fn read_payload() -> Result<Vec<u8>> {
    let limit = MAX_PAYLOAD_BYTES as u64;
    let failed = |cause| Error::Request(format!("the hook's input cannot be read: {cause}"));
    let mut payload = Vec::with_capacity(16 << 10);
    io::stdin().take(limit + 1).read_to_end(&mut payload).map_err(failed)?;
    if payload.len() > MAX_PAYLOAD_BYTES {
        // A host whose write fails may take the hook for broken and ignore the refusal.
        io::copy(&mut io::stdin().take(16 * limit), &mut io::sink()).map_err(failed)?;
    }
    Ok(payload)
}
