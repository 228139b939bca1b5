//! The workflow language.

mod check;
mod editor;
mod inputs;
mod mermaid;
mod model;
mod order;
mod sources;
mod syntax;

pub use check::{Env, check, check_value, name_of};
pub use editor::json_schema;
pub use mermaid::mermaid;
pub use model::{Action, Block, Job, Limits, OnError, Provenance, Retry, Step, Workflow};
pub(crate) use syntax::MOST_OPTIONS;

pub use crate::document::to_yaml;
