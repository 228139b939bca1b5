//! Moves a whole store: into a snapshot, back from one, and from SQLite to PostgreSQL. A snapshot is a SQLite store,
//! whichever database it came from.
//!
//! These block on the disk, and are for commands that have nothing else to do.

use std::path::Path;

pub use crate::postgres::random_id;
use crate::postgres::{Whole, tables};
use crate::sqlite::file::{self, Retirement};
use crate::sqlite::open;
use crate::{FILE_NAME, StoreError};

/// Writes the store of `home`, as it is at one moment, to the new file `to`. It may be in use meanwhile.
pub async fn snapshot(home: &Path, url: Option<&str>, to: &Path) -> Result<(), StoreError> {
    let path = home.join(FILE_NAME);
    match url {
        Some(url) => Whole::snapshot(url).await?.download(to).await,
        None if path.exists() => file::snapshot(&path, to),
        None => open::for_writing(to).map(drop),
    }
}

/// Whether the store of `home` holds nothing. A file that cannot be read as a store may hold anything.
pub async fn is_empty(home: &Path, url: Option<&str>) -> Result<bool, StoreError> {
    let path = home.join(FILE_NAME);
    let ask = || Ok::<_, StoreError>(open::as_it_is(&path)?.0.query_row(&tables::is_empty(), [], |row| row.get(0))?);
    match url {
        Some(url) => Whole::snapshot(url).await?.is_empty().await,
        None => Ok(!path.exists() || ask().unwrap_or(false)),
    }
}

/// Beginning afresh at `url` would hide the runs that wait in the home's SQLite store.
pub(crate) async fn refuse_to_strand(home: &Path, url: &str) -> Result<(), StoreError> {
    if is_empty(home, None).await? || !is_empty(home, Some(url)).await? {
        return Ok(());
    }
    Err(StoreError::Refused(format!(
        "`store` names an empty database, and `{}` holds a store; move it there with `sayso store copy`, or take the \
         file away to begin afresh",
        home.join(FILE_NAME).display()
    )))
}

/// Fills the database at `url` from `snapshot`. It must be empty, unless `old` names a new file to save its content in.
/// [`is_loaded`] knows this load by `id`.
pub async fn load(snapshot: &Path, url: &str, old: Option<&Path>, id: i64) -> Result<(), StoreError> {
    let target = Whole::alone(url).await?;
    match old {
        Some(old) => target.download(old).await?,
        None => require_empty(&target).await?,
    }
    target.upload(&open::for_writing(snapshot)?).await?;
    target.commit(Some(id)).await
}

/// Whether the [`load`] with this id committed. One that is under way is waited for, since it keeps every reader out.
pub async fn is_loaded(url: &str, id: i64) -> Result<bool, StoreError> {
    Ok(Whole::snapshot(url).await?.copied_from().await? == Some(id))
}

/// Copies the SQLite store of `home`, whose lock the caller holds, to the empty database at `url`, and retires it.
/// Gives the database's place. Doing it again finishes a copy that was interrupted, and otherwise changes nothing.
///
/// The source is retired just before the copy commits, so there is no moment at which both can move a run.
pub async fn copy(home: &Path, url: &str) -> Result<String, StoreError> {
    let path = home.join(FILE_NAME);
    if !path.exists() {
        let path = path.display();
        return Err(StoreError::Refused(format!("there is no `{path}` to copy; for a new home, just set `store`")));
    }
    let (source, target) = (open::even_if_retired(&path)?, Whole::alone(url).await?);
    let retirement = match Retirement::of(&source)? {
        Some(earlier) if target.copied_from().await? == Some(earlier.id) => earlier,
        Some(earlier) if earlier.confirmed || earlier.place != target.place() => return Err(earlier.refusal(&path)),
        _ => {
            // If there was an earlier attempt, it never committed.
            Retirement::withdraw(&source)?;
            require_empty(&target).await?;
            target.upload(&source).await?;
            let retirement = Retirement { place: target.place().into(), id: random_id(), confirmed: false };
            retirement.record(&source)?;
            target.commit(Some(retirement.id)).await.map_err(|_| retirement.refusal(&path))?;
            retirement
        }
    };
    let retirement = Retirement { confirmed: true, ..retirement };
    retirement.record(&source)?;
    Ok(retirement.place)
}

async fn require_empty(target: &Whole) -> Result<(), StoreError> {
    if target.is_empty().await? { Ok(()) } else { Err(target.refuse("already holds a store; give an empty one")) }
}
