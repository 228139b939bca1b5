//! The journal and its indexed views, behind one narrow trait.
//!
//! Internal to Sayso: this crate has no stable API.

mod api;
mod audit;
mod conflict;
mod postgres;
mod sql;
mod sqlite;
pub mod transfer;

use std::path::Path;
use std::sync::Arc;

pub use api::*;
pub use audit::{AuditCheck, verify_audit};
pub use postgres::{Coordinator, FAILED_OVER, PostgresStore, ReplicaRow, Turn};
pub use sqlite::SqliteStore;

/// The name of the SQLite store in a home.
pub const FILE_NAME: &str = "sayso.db";

/// The kind of document, and the audit actions, that note a home's settings. A store with nothing else is empty.
pub const SETTINGS_KIND: &str = "settings";
pub const SETTINGS_ACTIONS: [&str; 4] = ["rules_changed", "server_added", "server_changed", "server_removed"];

/// Opens the PostgreSQL database at `url`, or else the SQLite file in `home`.
pub async fn open(home: &Path, url: Option<&str>) -> Result<SharedStore, StoreError> {
    Ok(match url {
        Some(url) => {
            transfer::refuse_to_strand(home, url).await?;
            Arc::new(PostgresStore::open(url).await?)
        }
        None => Arc::new(SqliteStore::open(home.join(FILE_NAME))?),
    })
}
