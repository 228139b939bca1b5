//! Who may do what: principals, rules, grants and verdicts. It has no I/O, clock or async.
//!
//! Internal to Sayso: this crate has no stable API.

pub mod gate;
pub mod preview;
pub mod principal;
pub mod secrets;
