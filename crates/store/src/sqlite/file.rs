//! The SQLite store as a whole: its snapshots, and its retirement once it has been copied elsewhere.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension, params};

use super::open;
use crate::StoreError;

/// That the store was copied to PostgreSQL.
pub struct Retirement {
    pub place: String,
    /// What the copy knows this store by.
    pub id: i64,
    /// Whether the copy is known to have committed.
    pub confirmed: bool,
}

impl Retirement {
    pub fn of(db: &Connection) -> Result<Option<Self>, StoreError> {
        let read = |row: &rusqlite::Row| Ok(Self { place: row.get(0)?, id: row.get(1)?, confirmed: row.get(2)? });
        Ok(db.query_row("SELECT place, id, confirmed FROM retirement", [], read).optional()?)
    }

    pub fn record(&self, db: &Connection) -> Result<(), StoreError> {
        let sql = "INSERT OR REPLACE INTO retirement (rowid, place, id, confirmed) VALUES (1, ?, ?, ?)";
        Ok(db.execute(sql, params![self.place, self.id, self.confirmed]).map(drop)?)
    }

    pub fn withdraw(db: &Connection) -> Result<(), StoreError> {
        Ok(db.execute_batch("DELETE FROM retirement")?)
    }

    pub fn refusal(&self, path: &Path) -> StoreError {
        let (path, place) = (path.display(), &self.place);
        StoreError::Refused(if self.confirmed {
            format!(
                "`{path}` was copied to PostgreSQL at {place} and is retired, so that no call is sent from both; set \
                 `store` in sayso.toml to that database's URL"
            )
        } else {
            format!("the copy of `{path}` to PostgreSQL at {place} was interrupted; run `sayso store copy` to it again")
        })
    }
}

pub fn refuse_if_retired(db: &Connection, path: &Path) -> Result<(), StoreError> {
    Retirement::of(db)?.map_or(Ok(()), |retirement| Err(retirement.refusal(path)))
}

/// Writes the store at `path`, as it is at one moment, to the new file `to`. Another process may be using it, so it is
/// not migrated.
pub fn snapshot(path: &Path, to: &Path) -> Result<(), StoreError> {
    let (db, _) = open::as_it_is(path)?;
    if db.table_exists(None::<&str>, "retirement")? {
        refuse_if_retired(&db, path)?;
    }
    let to = to.to_str().ok_or_else(|| StoreError::Failed(format!("`{}` is not named in UTF-8", to.display())))?;
    Ok(db.execute("VACUUM INTO ?", [to]).map(drop)?)
}
