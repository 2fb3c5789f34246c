//! The real binary, end to end. One module per topic, in one test binary to keep linking short.

#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod doctor;
mod help;
mod init;
mod payloads;
mod replay;
mod replies;
mod wiring;
