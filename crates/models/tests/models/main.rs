//! Tests of `sayso-models`.
#![cfg(test)]

mod calls;
mod downloads;
#[cfg(feature = "embedded")]
mod embedded;
#[cfg(feature = "embedded")]
mod embedded_calls;
mod fallback;
#[cfg(feature = "embedded")]
mod first_use;
#[cfg(feature = "embedded")]
mod gguf;
mod harness;
mod hosted;
mod protocols;
mod quirks;
mod roles;
mod server;
#[cfg(feature = "embedded")]
mod sharing;
#[cfg(feature = "embedded")]
mod toy;
