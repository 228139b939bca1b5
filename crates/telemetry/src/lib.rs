//! What an operator sees of a process: its metrics, its traces, and how full its queues are.
//!
//! Nothing that a person, a model or a tool wrote may become a label or an attribute. Log entries, which can quote
//! them, are never attached to spans.
//!
//! Internal to Sayso: this crate has no stable API.

mod export;
pub mod metrics;
mod queue;
pub mod trace;

pub use export::Exporter;
pub use queue::{Place, Queue};
