//! The workflow language: documents, expressions, templates, tools and the checker. It has no I/O, clock or async.
//!
//! Internal to Sayso: this crate has no stable API.

pub mod address;
pub mod agent;
pub mod bounds;
mod check;
pub mod diagnostic;
pub mod digest;
pub mod document;
mod editor;
pub mod expr;
pub mod glob;
mod inputs;
pub mod json;
mod mermaid;
mod model;
mod naming;
mod order;
pub mod schema;
pub mod shell;
mod sources;
mod syntax;
pub mod template;
pub mod tool;

pub use check::{Env, check, check_value, name_of, valid_name};
pub use editor::json_schema;
pub use mermaid::mermaid;
pub use model::{Action, Block, Job, Limits, OnError, Provenance, Retry, Step, Workflow};
pub use naming::{renamed, runs_workflow};
pub use syntax::MOST_OPTIONS;

pub use crate::document::to_yaml;
