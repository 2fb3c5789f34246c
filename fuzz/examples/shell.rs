//! Any text as a shell command.
#![no_main]

libfuzzer_sys::fuzz_target!(|command: &str| policy_fuzz::walk(&policy_engine::Action::shell(
    command
)));
