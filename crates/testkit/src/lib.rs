//! What tests of Sayso stand on: a recording MCP server, a scripted model server and a harness around the binary.
//!
//! Everything blocks, so that a test reads as a script; the servers run on threads of their own, on loopback. A wait
//! that does not end within [`TIMEOUT`] panics, and says what it waited for.
//!
//! Internal to Sayso: this crate has no stable API.

#![allow(clippy::expect_used, clippy::panic, reason = "a broken fixture must fail the test that uses it")]

mod background;
mod client;
mod gguf;
mod live;
mod mcp;
mod model;
mod network;
mod postgres;
mod process;
mod sayso;
pub mod table;
mod telegram;

pub use background::{HttpServer, TIMEOUT, eventually};
pub use client::{Client, Response};
pub use gguf::TinyGguf;
pub use live::WebSocket;
pub use mcp::{Call, Child, Era, McpOptions, McpServer, Probe};
pub use model::{ModelServer, Reply};
pub use network::Host;
pub use postgres::{Pooler, Postgres, Replication};
pub use process::{Output, Process};
pub use sayso::{Sayso, Server};
pub use telegram::{BOT_NAME, BOT_TOKEN, BotApi, BotMessage};
