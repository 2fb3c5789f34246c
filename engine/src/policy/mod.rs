//! Policy files: their model, loading, layering and the match index.

mod checks;
mod compare;
mod diagnostic;
pub mod example;
pub mod file;
mod image;
mod layer;
mod layers;
pub mod load;
pub mod loaded;
mod packs;
pub mod rule;
mod schema;
pub mod source;
mod validate;

pub use compare::{Direction, PolicyChange, compare};
pub use diagnostic::{Code, Diagnostic};
pub use image::{Key, purpose};
pub use layer::{Layer, Origin, Site};
pub use layers::{Mounted, POLICY_DIR, Policies, Project};
pub use packs::{Pack, packs};
pub use rule::{Bound, Rule};
pub use schema::schema;
