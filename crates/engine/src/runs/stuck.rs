//! Finds runs that are neither moving nor waiting for something.

use sayso_machine::id::RunId;
use sayso_machine::status::Status;
use sayso_policy::principal::Principal;

use crate::{Error, Runs, ids};

/// A timer that is this late has no process to fire it.
const OVERDUE_MILLIS: i64 = 60_000;

pub(crate) struct StuckRun {
    pub id: RunId,
    /// What is wrong, and the cure.
    pub why: String,
}

impl Runs {
    /// Changes nothing.
    pub(crate) async fn stuck_runs(&self, by: &Principal) -> Result<Vec<StuckRun>, Error> {
        Error::unless_person(by, "inspect every run")?;
        let mut stuck = Vec::new();
        for status in [Status::Running, Status::Uncertain, Status::Waiting] {
            for row in self.storage.runs_with(status).await? {
                let overdue = row.wake_at.is_some_and(|at| at + OVERDUE_MILLIS < ids::now().as_millisecond());
                let driven = match self.replica() {
                    Some(replica) => status == Status::Running && !replica.is_orphan(&row).await?,
                    None => self.drivers.drives(&row.id),
                };
                let why = match self.replay(&row.id, None).await {
                    Err(error) => error.to_string(),
                    Ok(_) if driven => continue,
                    Ok((run, ..)) if run.is_stuck() => "nothing can move it; cancel it".into(),
                    // Another replica may have moved it on since it was listed.
                    Ok((run, ..)) if self.storage.has_replicas() && run.seq() != row.seq => continue,
                    Ok((run, ..)) if run.status() == Status::Running && !self.drivers.drives(&row.id) => {
                        "its worker is gone; `sayso serve` or `sayso chat` takes it up".into()
                    }
                    Ok(_) if overdue => "its timer is overdue; `sayso serve` or `sayso chat` fires it".into(),
                    Ok(_) => continue,
                };
                stuck.push(StuckRun { id: row.id, why });
            }
        }
        Ok(stuck)
    }
}
