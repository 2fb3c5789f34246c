//! What makes hosts and git call us: writing it, and noticing when it is weakened.

mod command;
pub mod git_hook;
mod guard;
pub mod merge;

pub use command::{Style, host_of};
pub use guard::Guard;
