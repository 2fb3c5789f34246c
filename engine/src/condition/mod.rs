//! Conditions and message templates, in CEL.
//!
//! Nothing of the interpreter is set up until an expression is really evaluated, and no variable
//! is worked out until an expression reads it.

pub mod check;
pub mod checkout;
pub mod facts;
pub mod file;
mod functions;
mod interpreter;
mod meter;
pub mod program;
pub mod reads;
mod scope;
pub mod value;
pub mod variables;

use std::collections::BTreeMap;

pub use scope::Scope;

/// A policy file's `[let]` table.
pub type Lets = BTreeMap<String, String>;
