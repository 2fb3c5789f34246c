//! Judges what an AI coding agent's tool call does to a repository against declarative rules.

mod decision;
pub mod effects;
mod engine;
mod error;
mod event;
pub mod platform;
pub mod repo;
pub mod text;
mod wiring;

pub use decision::{Decision, Finding, Gate, Verdict};
pub use engine::{Engine, LayerStatus, RuleStatus, Status, Waiver};
pub use error::{Error, Result};
pub use event::{Action, Call, Channels, Event, Moment, Outcome, Replacement};
pub use wiring::Wiring;
