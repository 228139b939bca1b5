//! Makes a store that came back from a backup safe to use: what was due to go out may have gone out since, and access
//! that it holds may have been taken away.

use std::collections::BTreeMap;
use std::path::Path;

use futures::future::try_join_all;
use jiff::Timestamp;
use sayso_machine::id::RunId;
use sayso_machine::run::Input;
use sayso_machine::status::Status;
use sayso_policy::gate::{Grant, Policy};
use sayso_policy::principal::Principal;
use sayso_store::{Document, Expect, Forget, Write};
use serde::Serialize;
use serde_json::json;

use crate::identity::names::Departed;
use crate::identity::pairings::Offer;
use crate::identity::people::{Account, Link};
use crate::identity::sessions::Session;
use crate::runs::StartKey;
use crate::storage::documents;
use crate::{Batch, Error, Kind, Pairing, Pause, Stored, TokenInfo, Upkeep, ids, schedules};

/// How many runs share a commit.
const AT_ONCE: usize = 128;
/// The kinds that a later state of the store hands down whole: who has left, and the keys of runs and of chat's turns.
const HANDED_DOWN: [&str; 3] = [Departed::NAME, StartKey::NAME, "turn_key"];

/// What a store says about who may do what.
pub struct Access {
    /// The hash of its first audit entry, which each later state of a store shares. `None` if it cannot be read.
    origin: Option<String>,
    documents: BTreeMap<&'static str, BTreeMap<String, Document>>,
}

impl Access {
    /// That of the database at `url`, or else of the SQLite file in `home`.
    pub async fn read(home: &Path, url: Option<&str>) -> Result<Self, Error> {
        let (store, mut documents) = (sayso_store::open(home, url).await?, BTreeMap::new());
        let ways_in = [TokenInfo::NAME, Account::NAME, Link::NAME, Session::NAME, Offer::NAME, Pairing::NAME];
        for kind in ways_in.into_iter().chain([Grant::NAME, Pause::NAME, schedules::KIND]).chain(HANDED_DOWN) {
            let all = documents::all(store.as_ref(), kind).await?;
            documents.insert(kind, all.into_iter().map(|it| (it.key.clone(), it)).collect());
        }
        Ok(Self { origin: Some(store.audit(0, 1).await?.pop().map(|it| it.hash).unwrap_or_default()), documents })
    }

    /// For a store that cannot be read: anything may have been taken away in it.
    pub fn unknown() -> Self {
        Self { origin: None, documents: BTreeMap::new() }
    }

    /// Whether this may be another state of the same store as `other`.
    pub fn is_related_to(&self, other: &Self) -> bool {
        self.origin.is_none() || self.origin == other.origin
    }

    fn all(&self, kind: &str) -> impl Iterator<Item = &Document> {
        self.documents.get(kind).into_iter().flat_map(BTreeMap::values)
    }

    pub(crate) fn get(&self, kind: &str, key: &str) -> Option<&Document> {
        self.documents.get(kind)?.get(key)
    }

    /// Ends each `T` of this that `later` lacks or has otherwise, and gives them.
    fn end_unless_in<T: Kind>(&self, later: &Self, batch: &mut Batch) -> Result<Vec<T>, Error> {
        let ended = self.all(T::NAME).filter(|it| later.get(T::NAME, &it.key).is_none_or(|now| now.body != it.body));
        ended.inspect(|it| batch.delete::<T>(&it.key)).map(|it| Ok(Stored::read(it.clone())?.value)).collect()
    }
}

fn hand_down(kind: &'static str, it: &Document) -> Write {
    let Document { key, principal, due_at, body, .. } = it.clone();
    Write::Put { kind, key, expect: Expect::Any, principal, due_at, body }
}

#[derive(Clone, Debug, Serialize)]
pub struct Restored {
    /// The runs that were unfinished. None of them sends anything until a person says that it was not sent.
    pub unfinished_runs: usize,
    /// The schedules that fell due since the backup, and do not fire for those times.
    pub skipped_schedules: usize,
}

impl Upkeep {
    /// Takes from this store, which has the `backup`, all that the `later` store that it replaces had lost, and keeps
    /// that one's pause. Says what that was.
    pub async fn keep_revocations(&self, backup: &Access, later: &Access) -> Result<Vec<String>, Error> {
        let (owner, mut batch, mut ended) = (Principal::local_owner().name, Batch::default(), Vec::new());
        if later.is_related_to(backup) {
            let tokens = backup.end_unless_in::<TokenInfo>(later, &mut batch)?;
            ended.extend(tokens.iter().map(|it| format!("a token of {}", it.name)));
            let pairings = backup.end_unless_in::<Pairing>(later, &mut batch)?;
            ended.extend(pairings.iter().map(|it| format!("the Telegram pairing of {}", it.name)));
            ended.extend(backup.end_unless_in::<Grant>(later, &mut batch)?.iter().map(|it| format!("grant {}", it.id)));
            backup.end_unless_in::<Link>(later, &mut batch)?;
            backup.end_unless_in::<Session>(later, &mut batch)?;
            backup.end_unless_in::<Offer>(later, &mut batch)?;
            for Document { key, .. } in backup.all(Account::NAME) {
                match later.get(Account::NAME, key) {
                    Some(now) => batch.writes.push(hand_down(Account::NAME, now)),
                    None => {
                        batch.delete::<Account>(key);
                        ended.push(format!("the account of {key}"));
                    }
                }
            }
            for kind in HANDED_DOWN {
                batch.writes.extend(later.all(kind).map(|it| hand_down(kind, it)));
            }
            ended.extend(self.schedules.stop_schedules_unless_in(later, &mut batch).await?);
            batch.audit(&owner, "revocations_kept", None, &json!({ "ended": ended }));
        }
        let pause = later.all(Pause::NAME).next().cloned().map(Stored::<Pause>::read).transpose()?.map(|it| it.value);
        if let Some(pause) = pause.or(later.origin.is_none().then(|| Pause { by: owner, at: ids::now() })) {
            batch.append(pause.batch()?);
        }
        self.storage.commit(batch).await.map(|_| ended)
    }

    /// Nothing may be driving the store yet. `is_shared` says whether it is bound for replicas.
    pub async fn after_restore(&self, taken_at: Timestamp, is_shared: bool) -> Result<Restored, Error> {
        // Buttons and cursors from after the backup name events by number. No conversation outruns the clock.
        let through = ids::now().as_millisecond().unsigned_abs();
        self.storage.store.commit(vec![Write::Forget(Forget::EventNumbers { through })]).await?;
        if !is_shared {
            self.cluster.write_out_workflows().await?;
        }
        let mut runs = Vec::new();
        for status in Status::OF_RUNS.into_iter().filter(|status| !status.is_final()) {
            runs.extend(self.storage.runs_with(status).await?.into_iter().map(|run| run.id));
        }
        for page in runs.chunks(AT_ONCE) {
            try_join_all(page.iter().map(|id| self.mark_restored(id))).await?;
        }
        let restored =
            Restored { unfinished_runs: runs.len(), skipped_schedules: self.schedules.skip_past_firings().await? };
        let mut batch = Batch::default();
        let payload = json!({ "taken_at": taken_at, "unfinished_runs": restored.unfinished_runs });
        batch.audit(&Principal::local_owner().name, "backup_restored", None, &payload);
        self.storage.commit(batch).await.map(|_| restored)
    }

    async fn mark_restored(&self, id: &RunId) -> Result<(), Error> {
        let (mut run, _, row) = match self.runs.load_to_move(id).await {
            // A journal that cannot be read can send nothing, and `doctor` names it.
            Err(Error::Internal(why)) if self.storage.store.journal(id).await.is_ok() => {
                tracing::warn!("{why}");
                return Ok(());
            }
            loaded => loaded?,
        };
        let transition = self.runs.in_env(&Policy::default(), |env| run.handle(Input::Restored, env));
        let mut batch = Batch::default();
        batch.record(&self.rules, &run, row.epoch, &transition.entries)?;
        self.storage.commit(batch).await.map(drop)
    }
}
