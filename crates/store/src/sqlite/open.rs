//! Opens connections, refuses files that this version must not touch, and applies migrations.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::StoreError;
use crate::sql::FORMAT;

const MIGRATIONS: [&str; FORMAT as usize] = [
    include_str!("../../migrations/sqlite/0001_journal.sql"),
    include_str!("../../migrations/sqlite/0002_marks.sql"),
    include_str!("../../migrations/sqlite/0003_coordination.sql"),
];

/// Marks the file's header as Sayso's.
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"Says");

pub fn for_writing(path: &Path) -> Result<Connection, StoreError> {
    let db = even_if_retired(path)?;
    super::file::refuse_if_retired(&db, path).map(|()| db)
}

/// A connection to a store that exists, and the store's format.
pub fn as_it_is(path: &Path) -> Result<(Connection, u32), StoreError> {
    let db = connect(path).map_err(|error| unreadable(path, error))?;
    // Closing a connection folds the log into the file, and a file that is refused has to stay as it was.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    format_of(&db, path).map(|format| (db, format))
}

pub fn even_if_retired(path: &Path) -> Result<Connection, StoreError> {
    create_private(path)?;
    let (mut db, format) = as_it_is(path)?;
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;

    // A commit changes a few rows on each of a dozen pages, and whole pages go to the disk. This affects only a new file.
    db.execute_batch("PRAGMA page_size = 1024")?;
    let mode: String = db.query_row("PRAGMA journal_mode = WAL", [], |row| row.get(0))?;
    if mode != "wal" {
        let path = path.display();
        return Err(StoreError::Failed(format!("`{path}` cannot have a write-ahead log; keep it on a local disk")));
    }
    db.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;
         PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 16777216",
    )?;
    if format < FORMAT {
        migrate(&mut db, path)?;
    }
    Ok(db)
}

pub fn for_reading(path: &Path) -> rusqlite::Result<Connection> {
    let db = connect(path)?;
    // Every commit empties a reader's cache, so a large one only takes memory.
    db.execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -512")?;
    Ok(db)
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(Duration::from_secs(10))?;
    db.set_prepared_statement_cache_capacity(64);
    // Without this, a statement is planned again whenever a value bound to it might change the plan.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(db)
}

/// Creates the file for its owner alone. SQLite gives its log the same mode.
fn create_private(path: &Path) -> Result<(), StoreError> {
    match sayso_unix::private_file().write(true).create_new(true).open(path) {
        Ok(_) => Ok(()),
        Err(error) => match error.kind() {
            ErrorKind::AlreadyExists => Ok(()),
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Err(StoreError::Full),
            _ => Err(StoreError::Failed(format!("cannot create `{}`: {error}", path.display()))),
        },
    }
}

/// The store's format, which is 0 for an empty file.
fn format_of(db: &Connection, path: &Path) -> Result<u32, StoreError> {
    let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    let header = db.query_row(sql, [], |row| <(i32, i32, i64)>::try_from(row));
    match header.map_err(|error| unreadable(path, error))? {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, format @ 1.., _) => match format.cast_unsigned() {
            found if found > FORMAT => Err(StoreError::Newer { found, supported: FORMAT }),
            found => Ok(found),
        },
        _ => Err(foreign(path)),
    }
}

fn migrate(db: &mut Connection, path: &Path) -> Result<(), StoreError> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Read again under the write lock, in case another process has just done this.
    for migration in MIGRATIONS.iter().skip(format_of(&transaction, path)? as usize) {
        transaction.execute_batch(migration)?;
    }
    transaction.execute_batch(&format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}"))?;
    Ok(transaction.commit()?)
}

fn foreign(path: &Path) -> StoreError {
    StoreError::Failed(format!("`{}` is not a Sayso store; move it away, or use another home", path.display()))
}

fn unreadable(path: &Path, error: rusqlite::Error) -> StoreError {
    match (error.sqlite_error_code(), StoreError::from(error)) {
        (Some(ErrorCode::NotADatabase), _) => foreign(path),
        (Some(ErrorCode::DatabaseCorrupt), _) => {
            StoreError::Failed(format!("`{}` is damaged; restore it from a backup", path.display()))
        }
        (_, StoreError::Failed(cause)) => StoreError::Failed(format!("cannot open `{}`: {cause}", path.display())),
        (_, other) => other,
    }
}
