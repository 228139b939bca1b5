//! Schedules that come back from a backup. A firing that was due since then may have happened, so it is not made up.

use sayso_machine::card;
use sayso_machine::event::Event;
use sayso_policy::principal::{Principal, given_name};
use sayso_text::show;
use serde_json::json;

use super::Schedule;
use crate::identity::names::Departed;
use crate::{Access, Batch, Error, Kind, Schedules, Stored, ids};

impl Schedules {
    /// Pauses each schedule that `later` had removed or paused, or removes it if its maker has left, and names them.
    pub(crate) async fn stop_schedules_unless_in(
        &self,
        later: &Access,
        batch: &mut Batch,
    ) -> Result<Vec<String>, Error> {
        let mut stopped = Vec::new();
        for it in self.storage.documents::<Schedule>().await? {
            let now = later.get(Schedule::NAME, &it.key).cloned().map(Stored::<Schedule>::read).transpose()?;
            let (given, holder) = given_name(&it.value.requester.name);
            let left = later.get(Departed::NAME, given).cloned().map(Stored::<Departed>::read).transpose()?;
            if left.is_some_and(|left| holder <= left.value.0) {
                batch.unschedule(Principal::SYSTEM, &it);
                stopped.push(format!("schedule {}", it.key));
            } else if it.value.due_at().is_some() && now.is_none_or(|now| now.value.paused) {
                stopped.push(format!("schedule {}, which is paused", it.key));
                batch.put(&it.key, Principal::SYSTEM, &Schedule { paused: true, ..it.value })?;
            }
        }
        Ok(stopped)
    }

    /// Moves each schedule that is overdue on to its next time, tells its conversation, and says how many there were.
    pub(crate) async fn skip_past_firings(&self) -> Result<usize, Error> {
        let (now, mut batch, mut count) = (ids::now(), Batch::default(), 0);
        for Stored { key, value: mut schedule, .. } in self.storage.documents::<Schedule>().await? {
            let Some(due) = schedule.next_at.filter(|due| *due <= now) else { continue };
            schedule.next_at = schedule.timing.next_after(now);
            batch.put(&key, Principal::SYSTEM, &schedule)?;
            let (title, at) = (&schedule.title, card::moment(due, schedule.timing.zone()));
            let text = format!(
                "Schedule {key} ({title}) fell due at {at}, after the backup that was just restored. It may have run \
                 then, so it does not run for that time. `sayso schedule run {key}` runs it now."
            );
            batch.post(&schedule.conversation, Principal::SYSTEM, Event::record(show::lines(&text)))?;
            let payload = json!({ "schedule": key, "due": due, "why": "it may have run after the backup" });
            batch.audit(Principal::SYSTEM, "schedule_skipped", None, &payload);
            count += 1;
        }
        self.storage.commit(batch).await.map(|_| count)
    }
}
