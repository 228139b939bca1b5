//! Which replica is making each of a run's calls. It is kept in the run's row, and committed with the intents.
//!
//! A call belongs to the replica that committed its intent, so any replica can take a decision about a run while
//! others are making its other calls.

use std::collections::BTreeMap;

use sayso_machine::status::Status;
use sayso_store::{FAILED_OVER, RunRow};
use serde::{Deserialize, Serialize};

use super::SharedRuns;
use crate::Error;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Workers {
    /// By the step's path.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub calls: BTreeMap<String, String>,
    /// The same for calls that wait, on one replica's connection, for the answer to a server's question.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parked: BTreeMap<String, String>,
    /// The last replica to move the run would start no more calls, so another should.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub handed_over: bool,
    /// The database may have lost commits, so the run may have gone further than its journal says.
    #[serde(skip)]
    pub failed_over: bool,
}

impl Workers {
    /// A run that came from SQLite has none.
    pub fn read(lease: Option<&str>) -> Result<Self, Error> {
        Ok(match lease {
            Some(FAILED_OVER) => Self { failed_over: true, ..Self::default() },
            _ => lease.map(serde_json::from_str).transpose()?.unwrap_or_default(),
        })
    }

    pub fn write(&self) -> Result<Option<String>, Error> {
        Ok((*self != Self::default()).then(|| serde_json::to_string(self)).transpose()?)
    }

    /// For a run that is `running`.
    pub fn wants_a_worker(&self) -> bool {
        self.handed_over || self.calls.is_empty()
    }
}

impl SharedRuns {
    /// Whether a run that is `running` has something to do that no replica is doing.
    pub async fn is_orphan(&self, row: &RunRow) -> Result<bool, Error> {
        let (workers, own) = (Workers::read(row.lease_owner.as_deref())?, self.all.members.own());
        for worker in workers.calls.values() {
            let is_there = match &own {
                Some(own) if own.id == *worker => self.runs.drivers.drives(&row.id),
                Some(_) => self.is_alive(worker).await?,
                // A process with no lease ends nobody's, but it can see that one has run out.
                None => {
                    self.is_alive(worker).await? && !self.all.members.roster().get(worker).is_some_and(|it| it.overdue)
                }
            };
            if !is_there {
                return Ok(true);
            }
        }
        Ok(row.status == Status::Running.as_str() && workers.wants_a_worker())
    }

    /// The runs to take up. It also stops this replica's calls for runs that were stopped elsewhere.
    pub async fn orphans(&self) -> Result<Vec<RunRow>, Error> {
        let (runs, mut orphans) = (&self.runs, Vec::new());
        self.term().await?;
        let driven = runs.drivers.all();
        let running = runs.storage.runs_with(Status::Running).await?;
        for run in driven.iter().filter(|run| running.iter().all(|row| row.id != **run)) {
            self.refresh_run(run);
        }
        for row in running {
            if runs.storage.in_step().is_ok() && self.is_orphan(&row).await? {
                orphans.push(row);
            }
        }
        Ok(orphans)
    }
}
