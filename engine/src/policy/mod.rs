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
mod project;
mod purpose;
pub mod rule;
mod schema;
mod site;
pub mod source;
mod summary;
mod validate;

pub use compare::{Direction, PolicyChange, compare};
pub use diagnostic::{Code, Diagnostic};
pub use image::Key;
pub use layer::Layer;
pub use layers::{Cache, POLICY_DIR, Policies};
pub use packs::{Pack, packs};
pub use project::{Mounted, Project};
pub use purpose::Purpose;
pub use rule::{Bound, Rule};
pub use schema::schema;
pub use site::{Origin, Site};
pub use summary::{alternatives, summary};
