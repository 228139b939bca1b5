//! The run machine, the permit for a call, and what a run shows to people. It has no I/O, clock or async.
//!
//! Internal to Sayso: this crate has no stable API.

pub mod card;
pub mod draft;
pub mod event;
pub mod id;
pub mod list;
pub mod permit;
pub mod prompt;
pub mod run;
pub mod status;
