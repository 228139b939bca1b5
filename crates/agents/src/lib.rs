//! The planner, clarifier, answerer, editor and tool search. They return proposals, and cannot call a tool.
//!
//! Internal to Sayso: this crate has no stable API.

pub mod agent;
pub mod answer;
pub mod claims;
pub mod clarify;
pub mod edit;
pub mod plan;
mod scoring;
pub mod search;
mod slot;
pub mod think;
