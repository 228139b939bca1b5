//! Calls tools: the built-in ones, and those of MCP servers. [`Toolbox::call`] is the only way in.
//!
//! Nothing here sends a call with effects twice. `NotSent` is said only of a call that provably never left, `Failed` of one that
//! was answered with an error, and `Lost` whenever there is doubt.
//!
//! Internal to Sayso: this crate has no stable API.

mod builtin;
mod call;
mod documents;
mod figure;
mod lease;
mod listing;
mod mcp;
mod net;
mod oauth;
mod toolbox;
pub mod trash;

pub use builtin::PushEndpoint;
pub use builtin::{MAIL_PASSWORD_FILE, MAIL_PASSWORD_VARIABLE, try_mail};
pub use call::{CallContext, Called, Relay};
pub use documents::delimited::rows_as_csv;
pub use documents::read_document;
pub use documents::worker::{use_worker, work_if_asked};
pub use lease::{Deadline, Lease};
pub use listing::{Change, List};
pub use mcp::{Inquiry, Offering, survey};
pub use net::is_public_address;
pub use oauth::{Attempt, Login, LoginOptions};
pub use tokio_util::sync::CancellationToken;
pub use toolbox::Toolbox;
