//! Moves or cancels a schedule that the conversation has picked out.

use sayso_engine::{Batch, Error, ScheduleChange, Stored};
use sayso_planner::plan::Plan;
use sayso_text::schedule::Timing;
use sayso_workflow::agent::{CANCEL_SCHEDULE, CHANGE_SCHEDULE, Call, CallResult, Entry};
use sayso_workflow::{Limits, Workflow};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::conversation_state::{Offer, Request};
use crate::offer::already_used;
use crate::turn::ActiveTurn;

/// What a model has proposed to do to a schedule. It is stored with its card.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ScheduleEdit {
    pub id: String,
    /// The new time in words. With none, the schedule is removed.
    pub when: Option<String>,
    /// The schedule as the card shows it.
    pub line: String,
}

impl ScheduleEdit {
    pub fn describe(&self) -> String {
        match &self.when {
            Some(when) => format!("Move this schedule to “{}”:\n  {}", sayso_text::show::line(when), self.line),
            None => format!("Remove this schedule:\n  {}", self.line),
        }
    }
}

impl ActiveTurn {
    pub async fn offer_schedule_edit(&mut self, request: Request, id: &str, when: Option<&str>) -> Result<(), Error> {
        let schedule = self.engine().schedules.get(&self.by, id).await;
        let Some(schedule) = self.unless_refused(schedule)? else { return Ok(()) };
        let edit =
            ScheduleEdit { id: id.into(), when: when.map(Into::into), line: self.schedule_line(&schedule).await };
        let (name, inputs, steps) = (schedule.workflow, Default::default(), [].into());
        let nothing = Workflow { name, description: None, inputs, steps, outputs: None, limits: Limits::default() };
        self.put_up(Offer { schedule_edit: Some(edit), ..Offer::new(request, Plan::default(), nothing) }).await
    }

    pub async fn edit_schedule(
        &mut self,
        stored: &Stored<Offer>,
        edit: &ScheduleEdit,
        used_up: Batch,
    ) -> Result<(), Error> {
        let used = self.engine().storage.commit(used_up).await.map_err(already_used);
        if self.unless_refused(used)?.is_none() {
            return Ok(());
        }
        let command = match &edit.when {
            Some(when) => format!("change {} {when}", edit.id),
            None => format!("remove {}", edit.id),
        };
        self.schedule_command(&command).await?;
        let (tool, args) = match &edit.when {
            Some(when) => (CHANGE_SCHEDULE, json!({ "id": edit.id, "when": when })),
            None => (CANCEL_SCHEDULE, json!({ "id": edit.id })),
        };
        self.note_schedule(&stored.value.request, tool, args, &edit.id).await
    }

    /// "Make it 11 instead", said of the schedule that was just made from `offer`.
    pub async fn move_schedule(&mut self, offer: &Offer, id: &str, timing: Timing) -> Result<(), Error> {
        let change = ScheduleChange { timing: Some(timing.clone()), ..ScheduleChange::default() };
        let moved = self.engine().schedules.change(&self.by, id, change).await;
        let Some(moved) = self.unless_refused(moved)? else { return Ok(()) };
        self.keep(&Offer { request: Request { timing: Some(timing), ..offer.request.clone() }, ..offer.clone() })?;
        self.tell(format!("Moved.\n{}", self.schedule_line(&moved).await))
    }

    /// Lets later turns know what "it" is.
    pub async fn note_schedule(&mut self, request: &Request, tool: &str, args: Value, id: &str) -> Result<(), Error> {
        let mut history = self.history().await?;
        let call = Call { tool: tool.into(), args, ..Call::default() };
        history.add(&request.sentence, [Entry::Calls(vec![(call, CallResult::Output(json!({ "id": id })))])]);
        history.was_work = true;
        self.keep(&history)
    }
}
