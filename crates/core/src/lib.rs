//! Sayso's types and rules, with no I/O, clock or async: the workflow language, the gate and the run machine.
//!
//! Internal to Sayso: this crate has no stable API.

pub mod address;
pub mod agent;
pub mod bounds;
pub mod card;
pub mod config;
pub mod diagnostic;
pub mod digest;
mod document;
pub mod draft;
pub mod duration;
pub mod event;
pub mod expr;
pub mod gate;
pub mod id;
pub mod json;
pub mod list;
pub mod loopback;
pub mod permit;
pub mod preview;
pub mod principal;
pub mod prompt;
pub mod run;
pub mod schedule;
pub mod schema;
pub mod secrets;
pub mod shell;
pub mod show;
pub mod status;
pub mod template;
pub mod text;
pub mod time;
pub mod tool;
pub mod workflow;
