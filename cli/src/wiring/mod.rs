//! What makes hosts and git call us: finding it, writing it, and noticing when it is weakened.

mod command;
mod entry;
pub mod git_hook;
mod guard;
pub mod merge;
mod settings;

pub use command::{Style, calls_us, host_of};
pub use entry::{Entry, enables_plugin, is_ours, our_entries};
pub use guard::Guard;
pub use settings::Settings;
