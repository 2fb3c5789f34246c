//! The real binary, end to end. One module per topic, in one test binary to keep linking short.

#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

mod after;
mod architecture;
mod check;
mod conformance;
mod docs;
mod doctor;
mod faults;
mod help;
mod init;
mod layers;
mod lint;
mod monorepo;
mod packs;
mod payloads;
mod replay;
mod replies;
mod secrets;
mod waivers;
mod wiring;
