//! Tests of `sayso-store`.
#![cfg(test)]

mod contract;
mod samples;
mod sqlite;

async fn fresh() -> (tempfile::TempDir, sayso_store::SharedStore) {
    let home = tempfile::tempdir().unwrap();
    let store = sayso_store::open(home.path(), None).await.unwrap();
    (home, store)
}
