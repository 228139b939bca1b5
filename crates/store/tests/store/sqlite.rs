//! What only the SQLite store has: a file, with a format, a mode and a size.

use std::fs;
use std::path::PathBuf;

use futures::future::join_all;
use rusqlite::Connection;
use sayso_machine::id::RunId;
use sayso_store::{AuditCheck, SqliteStore, Store, StoreError, verify_audit};
use tempfile::TempDir;

use crate::samples::*;

fn place() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a store?.db");
    (folder, path)
}

#[tokio::test]
async fn closing_finishes_the_queued_commits() {
    let (_folder, path) = place();
    let store = SqliteStore::open(&path).unwrap();
    let _ = futures::poll!(store.commit(vec![start("r"), append("r", 0, 0, &["kept"])]));
    drop(store);
    let journal = SqliteStore::open(&path).unwrap().journal(&RunId::new("r")).await.unwrap().unwrap();
    assert_eq!(journal.records, [record("kept")]);
}

#[test]
fn a_newer_store_is_refused_untouched() {
    let (_folder, path) = place();
    drop(SqliteStore::open(&path).unwrap());
    Connection::open(&path).unwrap().execute_batch("PRAGMA user_version = 999").unwrap();
    let before = fs::read(&path).unwrap();
    assert!(matches!(SqliteStore::open(&path), Err(StoreError::Newer { found: 999, .. })));
    assert_eq!(fs::read(&path).unwrap(), before);
}

#[test]
fn other_files_are_refused_untouched() {
    let (folder, text) = place();
    fs::write(&text, "my notes\n".repeat(100)).unwrap();
    let database = folder.path().join("recipes.db");
    Connection::open(&database).unwrap().execute_batch("CREATE TABLE recipes (name)").unwrap();
    for path in [text, database] {
        let before = fs::read(&path).unwrap();
        let error = SqliteStore::open(&path).err().unwrap().to_string();
        assert!(error.contains(&format!("`{}` is not a Sayso store", path.display())), "{error}");
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn its_files_are_private() {
    use std::os::unix::fs::PermissionsExt;

    let (folder, path) = place();
    let store = SqliteStore::open(&path).unwrap();
    store.commit(vec![start("r")]).await.unwrap();
    let files = fs::read_dir(&folder).unwrap();
    let modes: Vec<_> = files.map(|file| file.unwrap().metadata().unwrap().permissions().mode() & 0o777).collect();
    assert_eq!(modes, [0o600; 3]);
}

#[tokio::test]
async fn a_full_disk_loses_nothing_acknowledged_and_recovers() {
    let (_folder, path) = place();
    let store = SqliteStore::open(&path).unwrap();
    store.cap_size(Some(400_000));
    let body = "x".repeat(9000);
    let commit = |n: usize| {
        let id = format!("r{n}");
        store.commit(vec![start(&id), audit(&id), append(&id, 0, 0, &[&body])])
    };
    let mut outcomes = Vec::new();
    for batch in 0..20 {
        outcomes.extend(join_all((batch * 5..batch * 5 + 5).map(commit)).await);
    }
    let kept = outcomes.iter().filter(|outcome| outcome.is_ok()).count() as u64;
    assert!((1..100).contains(&kept), "{kept}");
    assert!(outcomes.iter().all(|outcome| matches!(outcome, Ok(_) | Err(StoreError::Full))));

    store.cap_size(None);
    commit(100).await.unwrap();
    drop(store);
    let store = SqliteStore::open(&path).unwrap();
    for (n, outcome) in outcomes.iter().enumerate() {
        let journal = store.journal(&RunId::new(format!("r{n}"))).await.unwrap();
        assert_eq!(journal.map(|journal| journal.records.len()), outcome.is_ok().then_some(1));
    }
    assert!(matches!(verify_audit(&store).await, Ok(AuditCheck::Intact { entries, .. }) if entries == kept + 1));
}

#[tokio::test]
async fn a_thousand_steps_of_a_kibibyte_take_under_two_megabytes() {
    let (_folder, path) = place();
    let store = SqliteStore::open(&path).unwrap();
    let output = "x".repeat(1100);
    let steps = (0..1000).map(|step| append("r", step * 2, 0, &["{\"type\":\"started\"}", &output]));
    store.commit(std::iter::once(start("r")).chain(steps).collect()).await.unwrap();
    drop(store);
    let size = fs::metadata(&path).unwrap().len();
    assert!(size < 2_000_000, "{size}");
}

#[tokio::test]
async fn the_audit_survives_redaction_and_shows_any_other_change() {
    let broken = |fault| Some((2, fault));
    let changes = [
        ("UPDATE audit SET payload = NULL", None),
        ("UPDATE audit SET payload = 'other'", broken("the entry's payload was changed")),
        ("UPDATE audit SET payload = NULL, payload_hash = zeroblob(32)", broken("the entry was changed")),
        ("UPDATE audit SET principal = 'bo'", broken("the entry was changed")),
        ("UPDATE audit SET principal = 'anna', action = 'pprove'", broken("the entry was changed")),
        ("UPDATE audit SET at = 5", broken("the entry was changed")),
        ("UPDATE audit SET run = NULL", broken("the entry was changed")),
        ("DELETE FROM audit", broken("the entry is missing")),
    ];
    for (change, expected) in changes {
        let (_folder, path) = place();
        let store = SqliteStore::open(&path).unwrap();
        store.commit(vec![audit("1"), audit("2"), audit("3")]).await.unwrap();
        Connection::open(&path).unwrap().execute_batch(&format!("{change} WHERE seq = 2")).unwrap();
        match verify_audit(&store).await.unwrap() {
            AuditCheck::Intact { entries, redacted, .. } => assert_eq!((entries, redacted, expected), (3, 1, None)),
            AuditCheck::Broken { seq, fault } => assert_eq!(Some((seq, fault)), expected, "{change}"),
        }
    }
}
