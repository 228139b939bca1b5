//! The MCP client, on rmcp, for both eras of the protocol.
//!
//! A [`Server`] keeps a `Connection` up, over `stdio` or `http`. Each call on it is a `PendingCall`, whose answer `answer`
//! reads. When a tool asks for input, `server_messages` finds the call that it belongs to and `input` makes the questions.
//! The [`Roster`] holds the servers in force, and each has a `Publisher` for its part of the catalog.
//! What a server writes goes through `splitter`, `reading` and `repair` before rmcp sees it, and `interceptor` takes the results.

mod answer;
mod connection;
mod http;
mod input;
mod intercepted_http;
mod interceptor;
mod offering;
mod pending_call;
mod process;
mod publisher;
mod reading;
mod repair;
mod response;
mod roster;
mod schema;
mod server;
mod server_messages;
mod splitter;
mod stdio;

use std::collections::BTreeMap;

pub use offering::{Inquiry, Offering, survey};
pub(crate) use roster::Roster;
use sayso_config::{fill, passed_on};
use server::Server;

/// The largest message that is read from a server, in bytes.
const MAX_MESSAGE: usize = 16 << 20;
/// How long the first listing of a server is waited for.
pub(crate) const READY_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30);

/// Fills each `${VAR}` in the values of `table` from Sayso's environment. `VAR = "${VAR:-}"` is left out while that is unset.
fn expand(table: &BTreeMap<String, String>) -> Result<BTreeMap<String, String>, String> {
    let filled = |(key, value): (&String, &String)| {
        let value = fill(value, |variable| {
            let unset = || format!("`{key}` needs the variable `{}`; set it, and start Sayso again", variable.name);
            variable.or_default(std::env::var(variable.name).ok()).ok_or_else(unset)
        });
        value.map(|value| (key.clone(), value))
    };
    let is_unset = |key: &String, value: &String| *value == passed_on(key) && std::env::var_os(key).is_none();
    table.iter().filter(|(key, value)| !is_unset(key, value)).map(filled).collect()
}
