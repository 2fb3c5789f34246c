//! Programs that run other programs, where a row cannot say how.

use super::{Call, regular};
use crate::effects::walk::{Data, Links, Status, Walk};
use crate::text::command_line;

pub fn env(walk: &mut Walk, call: &Call) -> Status {
    match call.value("-S") {
        Some(line) => walk.run_line(&command_line(line, &call.operands)),
        None if call.operand(0) == Some("-") => {
            regular::run(walk, &Call { operands: call.operands_from(1).into(), ..call.clone() })
        }
        None => regular::run(walk, call),
    }
}

pub fn detach(walk: &mut Walk, call: &Call) -> Status {
    walk.found.background = true;
    regular::run(walk, call)
}

pub fn time(walk: &mut Walk, call: &Call) -> Status {
    if let Some(report) = call.value("-o") {
        walk.write_word(report, Data::UNKNOWN, call.has("-a"));
    }
    regular::run(walk, call)
}

pub fn flock(walk: &mut Walk, call: &Call) -> Status {
    if call.operands.len() > 1 || call.has("-c") {
        let lock = call.operand(0).and_then(|word| walk.target(word, Links::Follow));
        if let Some(lock) = lock.filter(|lock| walk.kind(lock).is_none()) {
            walk.touch(&lock);
        }
    }
    regular::run(walk, call)
}

/// `kill`, which may set off the shell's own trap.
pub fn kill(walk: &mut Walk, call: &Call) -> Status {
    if let Some(trap) = walk.shell.on_signal.take() {
        walk.aside(|walk| walk.evaluate_script(&trap));
    }
    regular::run(walk, call)
}

pub fn watch(walk: &mut Walk, call: &Call) -> Status {
    walk.repeatedly(|walk| _ = walk.run_line(&call.operands.join(" ")));
    Status::Unknown
}
