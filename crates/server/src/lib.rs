//! The HTTP surface: wire formats only. It translates, and never decides.
//!
//! Internal to Sayso: this crate has no stable API.

mod api;
mod connections;
mod console;
mod extract;
mod gateway;
mod guard;
mod observe;
mod openapi;
mod problem;
mod rates;
mod read_queue;
mod reply;
mod routes;
mod slow_readers;

pub use api::Api;
pub use connections::serve;
pub use console::SignInLink;
pub use gateway::{BRIDGE_HEADER, SESSION_HEADER};
pub use problem::Problem;
pub use routes::{GateInfo, LINES, Line, ModelInfo, Progress, ToolInfo, Tools, client_document_url};
