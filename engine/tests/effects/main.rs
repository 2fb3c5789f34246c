//! What calls are predicted to do.
#![cfg(test)]

#[cfg(unix)]
mod against_bash;
mod commits;
mod limits;
mod patterns;
mod reads;
mod shell;
mod support;
mod tools;
