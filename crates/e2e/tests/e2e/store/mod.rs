//! The store on a real PostgreSQL.

#[path = "../../../../store/tests/store/contract.rs"]
mod contract;
mod faults;
mod moving;
mod opening;
#[path = "../../../../store/tests/store/samples.rs"]
mod samples;
mod scale;
mod sharing;

use std::sync::Arc;

use sayso_store::{PostgresStore, SharedStore};
use sayso_testkit::Postgres;

async fn open(url: &str) -> SharedStore {
    Arc::new(PostgresStore::open(url).await.unwrap())
}

/// A server, and the URL of an empty database on it.
fn database() -> (Postgres, String) {
    let postgres = Postgres::start();
    let url = postgres.new_database();
    (postgres, url)
}

async fn fresh() -> (Postgres, SharedStore) {
    let (postgres, url) = database();
    (postgres, open(&url).await)
}
