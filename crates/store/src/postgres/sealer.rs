//! Chains audit entries just after their commit, so that writers need not take turns.
//!
//! An entry gets its number when it is sealed. So one that commits late comes late, and a reader misses none.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;

use super::pool::Pool;
use super::wire::Statement;
use crate::StoreError;
use crate::audit::{GENESIS, Hash, Link};
use crate::sql::{Query, Row, values};

const PAGE: usize = 1000;
/// The entries of this long are sealed together.
const GATHERING: Duration = Duration::from_millis(100);
/// For what another replica left as it died.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// Entries that are not sealed yet.
pub struct Tail {
    /// The number of the last one that is.
    pub after: u64,
    /// The id of each, with the hash that it gets.
    pub links: Vec<(i64, Hash)>,
}

impl Tail {
    /// The chain's end is read first, so that it shows if any of these is sealed by someone else.
    pub fn queries(limit: usize) -> [Statement; 2] {
        let entries = "SELECT id, principal, at, action, run, payload_hash FROM unsealed ORDER BY id LIMIT ?1";
        let end = Statement::plain("SELECT seq, hash FROM audit ORDER BY seq DESC LIMIT 1");
        [end, Query::new(entries, values![limit]).into()]
    }

    pub fn of(mut found: Vec<Vec<Row>>) -> Result<Self, StoreError> {
        let hash =
            |bytes: Vec<u8>| Hash::try_from(bytes).map_err(|_| StoreError::Failed("an audit entry is damaged".into()));
        let entries = found.pop().unwrap_or_default();
        let (after, mut previous) = match found.pop().and_then(|mut rows| rows.pop()) {
            Some(mut last) => (last.take()?, hash(last.take()?)?),
            None => (0, GENESIS),
        };
        let mut links = Vec::new();
        for (seq, mut row) in (after + 1..).zip(entries) {
            let (id, principal, at) = (row.take()?, row.take::<String>()?, row.take()?);
            let (action, run, payload_hash) = (row.take::<String>()?, row.take::<Option<_>>()?, hash(row.take()?)?);
            let link = Link { seq, principal: &principal, at, action: &action, run: run.as_ref(), payload_hash };
            previous = link.hash(&previous);
            links.push((id, previous));
        }
        Ok(Self { after, links })
    }
}

/// Returns once every entry that had committed when it was called is in the chain.
pub async fn seal(pool: &Pool) -> Result<(), StoreError> {
    loop {
        let Tail { after, links } = Tail::of(pool.run(&Tail::queries(PAGE)).await?)?;
        if links.is_empty() {
            return Ok(());
        }
        let mut statement = Statement::from(Query::new("SELECT seal(?1, ?2, ?3)", values![after]));
        statement.add_columns(2, links.into_iter().map(|(id, hash)| values![id, hash].into()).collect());
        let sealed = pool.run(&[statement]).await?.into_iter().flatten().next().map_or(Ok(0), |mut row| row.take())?;
        if (1..PAGE).contains(&sealed) {
            return Ok(());
        }
    }
}

pub async fn seal_after_commits(pool: Pool, has_committed: Arc<Notify>) {
    loop {
        let _ = tokio::time::timeout(LONGEST_WAIT, has_committed.notified()).await;
        tokio::time::sleep(GATHERING).await;
        if let Err(error) = seal(&pool).await {
            tracing::debug!(%error, "the audit trail cannot be sealed yet");
        }
    }
}
