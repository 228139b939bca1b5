//! Schedules in chat: making one from a plan, describing them, and the `/schedule` command.

use jiff::Timestamp;
use sayso_engine::{
    Batch, Error, Missed, NewSchedule, Overlap, ScheduleChange, ScheduleStatus, ScheduleView, Target, Version,
};
use sayso_machine::card;
use sayso_text::schedule::Timing;
use sayso_text::show;

use crate::conversation_state::Offer;
use crate::offer::already_used;
use crate::turn::ActiveTurn;
use crate::words::{first_word, inputs, unquoted, workflow_called};

const NO_SERVER: &str = "No server is running to fire it: start `sayso serve`, and keep it running.";
const USAGE: &str = "\
To make a schedule, say what and when: `every weekday at 8 check the disk and notify me`. Or use one of these:
  /schedule add NAME WHEN [JSON]
  /schedule change ID WHEN | missed once|skip | overlap skip|allow
  /schedule pause|resume|run|remove ID";

impl ActiveTurn {
    /// For a plan's card: the zone, the next firings, and whether anything will fire them.
    pub fn describe_timing(&self, timing: &Timing) -> String {
        let next: Vec<_> =
            timing.upcoming(Timestamp::now()).take(3).map(|at| card::moment(at, timing.zone())).collect();
        let warning = if self.engine().schedules.fires_schedules() { String::new() } else { format!("\n{NO_SERVER}") };
        format!("When: {}\nNext: {}{warning}", timing.describe(), next.join(", "))
    }

    pub async fn schedule_plan(
        &mut self,
        offer: &Offer,
        version: Version,
        timing: Timing,
        grants: Vec<sayso_policy::gate::Grant>,
        with: Batch,
    ) -> Result<(), Error> {
        let target = if offer.from_file { Target::Named(offer.workflow.name.clone()) } else { Target::Fixed(version) };
        let when = timing.describe();
        let new = NewSchedule {
            grants,
            title: Some(offer.description().into()),
            workspace: Some(offer.request.workspace.clone()),
            with,
            ..NewSchedule::new(target, timing)
        };
        let made = self.make_schedule(new).await.map_err(already_used);
        let Some((id, text)) = self.unless_refused(made)? else { return Ok(()) };
        let args = serde_json::json!({ "request": offer.request.words, "when": when });
        self.note_schedule(&offer.request, sayso_workflow::agent::SCHEDULE, args, &id).await?;
        self.keep(&Offer { open: false, schedule: Some(id), ..offer.clone() })?;
        self.tell(text)
    }

    /// Gives its id, and what to tell.
    async fn make_schedule(&self, new: NewSchedule) -> Result<(String, String), Error> {
        let asks = if new.grants.is_empty() {
            "held calls still ask"
        } else {
            "`sayso grant list` shows what it may do unasked"
        };
        let new = NewSchedule { conversation: Some(self.conversation.name().into()), ..new };
        let made = self.engine().schedules.create(&self.by, new).await?;
        let warning = if made.served { String::new() } else { format!("\n{NO_SERVER}") };
        let text =
            format!("Scheduled. Its results come here, and {asks}.\n{}{warning}", self.schedule_line(&made).await);
        Ok((made.id, text))
    }

    /// `rest` is when to fire, and then any inputs as JSON.
    async fn add_schedule(&self, workflow: &str, rest: &str) -> Result<String, Error> {
        let (when, input) = rest.split_at(rest.find(['{', '｛']).unwrap_or(rest.len()));
        let timing = Timing::parse(&unquoted(when.trim()), Timestamp::now(), self.zone()).map_err(Error::Invalid)?;
        let new = NewSchedule::new(Target::Named(workflow_called(self.engine(), workflow)), timing);
        self.make_schedule(NewSchedule {
            input: inputs(input)?.unwrap_or_default(),
            workspace: Some(self.workspace()),
            ..new
        })
        .await
        .map(|(_, text)| text)
    }

    async fn change_schedule(&self, id: &str, words: &str) -> Result<String, Error> {
        let mut change = ScheduleChange::default();
        match first_word(&words.to_lowercase()) {
            ("missed", "once") => change.missed = Some(Missed::Once),
            ("missed", "skip") => change.missed = Some(Missed::Skip),
            ("overlap", "skip") => change.overlap = Some(Overlap::Skip),
            ("overlap", "allow") => change.overlap = Some(Overlap::Allow),
            ("missed" | "overlap" | "", _) => return Ok(USAGE.into()),
            _ => change.when = Some(unquoted(words)),
        }
        Ok(self.schedule_line(&self.engine().schedules.change(&self.by, id, change).await?).await)
    }

    pub async fn schedule_line(&self, schedule: &ScheduleView) -> String {
        let state = match (schedule.status, schedule.next.first()) {
            (ScheduleStatus::Active, Some(next)) => format!("next {}", card::moment(*next, self.zone())),
            (ScheduleStatus::Paused, _) => "paused".into(),
            _ => "ended".into(),
        };
        let missed = if schedule.missed == Missed::Skip { "; missed firings are skipped" } else { "" };
        let overlap = if schedule.overlap == Overlap::Allow { "; runs may overlap" } else { "" };
        let title = self.schedule_title(schedule).await;
        format!("{}  {title}: {}{missed}{overlap}; {state}", schedule.id, schedule.when)
    }

    pub async fn schedule_lines(&self, schedules: &[ScheduleView]) -> String {
        let mut lines = String::new();
        for schedule in schedules {
            lines += &format!("\n  {}", self.schedule_line(schedule).await);
        }
        lines
    }

    pub async fn list_schedules(&self) -> Result<String, Error> {
        let mut schedules = self.engine().schedules.list(&self.by).await?;
        schedules.retain(|it| it.status != ScheduleStatus::Ended);
        if schedules.is_empty() {
            return Ok("There are no schedules or reminders.".into());
        }
        let lines = self.schedule_lines(&schedules).await;
        let unserved = schedules.iter().any(|it| !it.served && it.status == ScheduleStatus::Active);
        let warning = if unserved { "\nNo server is running to fire them: start `sayso serve`." } else { "" };
        Ok(format!("Schedules:{lines}{warning}"))
    }

    pub async fn schedule_command(&mut self, rest: &str) -> Result<(), Error> {
        let (engine, by) = (self.engine().clone(), self.by.clone());
        let timed = sayso_text::schedule::find(rest, Timestamp::now(), self.zone());
        // Only words that are a time and nothing else are about the last plan; `add NAME WHEN` is not.
        if let Some(found) = timed.filter(|found| !found.rest.contains(char::is_alphanumeric) && by.person().is_some())
            && let Some(offer) = self.kept::<Offer>().await?.filter(|offer| offer.schedule_edit.is_none())
        {
            return self.retime(&Offer { schedule: None, ..offer }, rest, found).await;
        }
        let (verb, rest) = first_word(rest);
        let (id, more) = first_word(rest);
        let said = match (verb.to_lowercase().as_str(), more) {
            ("" | "list", _) => self.list_schedules().await,
            _ if id.is_empty() => Ok(USAGE.into()),
            ("add", _) if !more.is_empty() => self.add_schedule(id, more).await,
            ("change", _) => self.change_schedule(id, more).await,
            (verb @ ("pause" | "resume"), "") => {
                async { Ok(self.schedule_line(&engine.schedules.pause(&by, id, verb == "pause").await?).await) }.await
            }
            ("remove" | "delete", "") => engine.schedules.remove(&by, id).await.map(|gone| {
                format!("Schedule {id} is removed: {}, {}.", show::line(&show::clip(&gone.title, 80)), gone.when)
            }),
            ("run", "") => {
                let run = self.drive(None, engine.schedules.run_now(&by, id)).await?;
                return self.after(run).await;
            }
            _ => Ok(USAGE.into()),
        };
        self.unless_refused(said)?.map_or(Ok(()), |text| self.tell(text))
    }
}
