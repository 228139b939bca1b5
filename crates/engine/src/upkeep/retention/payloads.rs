//! Takes the payloads out of old audit entries. The chain covers only their hashes, so it still verifies.

use std::collections::HashSet;

use sayso_machine::id::RunId;
use sayso_policy::principal::Principal;
use sayso_store::{Forget, Millis, Write};
use serde::{Deserialize, Serialize};

use super::PAGE;
use crate::{Batch, Error, Kind, Stored, Upkeep};

const PROGRESS: &str = "audit";

/// The last entry that was looked at.
#[derive(Serialize, Deserialize)]
struct Progress(u64);

impl Kind for Progress {
    const NAME: &'static str = "retention";
}

/// An entry that was passed over because its run stays.
#[derive(Serialize, Deserialize)]
struct Spared {
    seq: u64,
    run: RunId,
}

impl Kind for Spared {
    const NAME: &'static str = "spared_payload";
}

impl Upkeep {
    pub(super) async fn forget_payloads(&self, before: Millis, kept: &HashSet<RunId>) -> Result<(), Error> {
        let mut spared = self.storage.documents::<Spared>().await?;
        spared.retain(|it| !kept.contains(&it.value.run));
        for page in spared.chunks(PAGE) {
            let mut batch = Batch::default();
            for Stored { key, value, .. } in page {
                batch.writes.push(Write::Forget(Forget::Payload(value.seq)));
                batch.delete::<Spared>(key);
            }
            self.remove(batch.writes).await?;
        }

        let mut last = self.storage.document::<Progress>(PROGRESS).await?.map_or(0, |it| it.value.0);
        loop {
            let mut batch = Batch::default();
            for entry in self.storage.store.audit(last, PAGE).await?.into_iter().take_while(|entry| entry.at < before) {
                last = entry.seq;
                match entry.run.filter(|run| kept.contains(run)) {
                    Some(run) => batch.put(&last.to_string(), Principal::SYSTEM, &Spared { seq: last, run })?,
                    None => batch.writes.push(Write::Forget(Forget::Payload(last))),
                }
            }
            if batch.writes.is_empty() {
                return Ok(());
            }
            batch.put(PROGRESS, Principal::SYSTEM, &Progress(last))?;
            self.remove(batch.writes).await?;
        }
    }
}
