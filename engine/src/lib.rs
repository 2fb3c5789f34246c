//! Judges what an AI coding agent's tool call does to a repository against declarative rules.
//!
//! Give an [`Event`] to an [`Engine`], and it answers with a [`Decision`]. The engine knows no
//! host, no terminal and no pack by name. What is hidden from this documentation is shared with the
//! `policy` program and the fuzz targets, and may change in any release.

#![warn(missing_docs)]

mod condition;
mod decision;
#[doc(hidden)]
pub mod document;
#[doc(hidden)]
pub mod effects;
mod engine;
mod error;
mod event;
mod gates;
mod glob;
mod lint;
mod pattern;
#[doc(hidden)]
pub mod platform;
mod policy;
#[doc(hidden)]
pub mod repo;
mod rules;
mod state;
#[doc(hidden)]
pub mod text;
mod triage;
mod wiring;

pub use decision::{Decision, Finding, Gate, Verdict};
#[doc(inline)]
pub use effects::{
    Change, Content, Doubt, GitCall, Invocation, Opaque, Operation, Prediction, Push,
};
pub use engine::{
    Attested, Basis, Check, Engine, Explanation, LayerStatus, Narrowness, RuleStatus, Status,
    WaiverRequest,
};
#[doc(hidden)]
pub use error::caught;
pub use error::{Error, Result};
pub use event::{Action, Call, Channels, Event, Moment, Outcome, Replacement};
pub use gates::after::Restored;
pub use lint::Lint;
pub use policy::source::Source;
pub use policy::{Code, Diagnostic, Direction, Pack, PolicyChange, packs, schema};
#[doc(hidden)]
pub use policy::{
    example::{Example, Expect},
    load::is_policy_name,
};
pub use rules::marker::Covered;
pub use state::audit::{Happening, Record};
pub use state::waivers::{Grantor, Waiver};
pub use triage::Log;
pub use wiring::Wiring;
