//! From a request to proposed calls: exact phrases, the loop with its checks, and tool search. It cannot call a tool.
//!
//! Internal to Sayso: this crate has no stable API.

pub mod agent;
pub mod missing;
pub mod plan;
pub mod search;
mod slot;
