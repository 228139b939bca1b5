//! The `clarify` step finds what a dictation leaves unnamed, and `tighten` edits it. Neither can call a tool.
//!
//! Internal to Sayso: this crate has no stable API.

mod asking;
pub mod clarify;
pub mod tighten;
