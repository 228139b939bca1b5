//! Hands a request to the loop, and turns the loop's last move into an answer, a question or a card.

use jiff::Timestamp;
use sayso_engine::{Error, ScheduleStatus, Start, Version};
use sayso_machine::status::{Origin, RunView, Status};
use sayso_planner::agent::{as_plan, role};
use sayso_planner::plan;
use sayso_planner::plan::{Gap, Plan};
use sayso_text::schedule::Timing;
use sayso_text::show;
use sayso_workflow::agent::{
    CANCEL_SCHEDULE, CHANGE_SCHEDULE, Call, Effects, Entry, HISTORY, Move, REMIND, SCHEDULE, Task,
};
use sayso_workflow::template::{Template, quoted};
use sayso_workflow::{Action, Job, Limits, Step, Workflow};
use serde_json::{Value, json};

use crate::conversation_state::{About, Request};
use crate::history::History;
use crate::turn::ActiveTurn;
use crate::waiting::Open;

/// The id of the loop's one step.
const STEP: &str = "agent";
/// The key of a question that the loop asked.
pub(crate) const QUESTION: &str = "loop";
const MOST_SCHEDULES: usize = 20;
/// The longest that the loop goes on for one run, its waits for a download or for a person included.
const LONGEST_RUN: jiff::SignedDuration = jiff::SignedDuration::from_hours(12);
const MOST_TOKENS: u64 = 2_000_000;

/// The workflow behind every turn that goes to the loop.
fn workflow() -> Result<Version, Error> {
    let input = Template::parse_text("${{ inputs.task }}").map_err(Error::Internal)?;
    Version::new(Workflow {
        name: "lookup".into(),
        description: None,
        inputs: [("task".to_owned(), json!({ "type": "object" }))].into_iter().collect(),
        steps: [Step::new(STEP, Action::Think { job: Job::Agent, input })].into(),
        outputs: None,
        limits: Limits { steps: None, time: Some(LONGEST_RUN), tokens: Some(MOST_TOKENS) },
    })
}

/// A plan that gives `request` to the loop whenever it runs.
pub(crate) fn plan_of_one_agent(request: &Request) -> Plan {
    let answers = request.so_far.windows(2).filter_map(|pair| match pair {
        [Entry::Asked(question), Entry::Said(answer)] => Some(format!("\n{question} {answer}")),
        [_, Entry::Said(change)] => Some(format!("; {change}")),
        _ => None,
    });
    let words = request.words.clone() + &answers.collect::<String>();
    let document = plan::document(&words, json!([{ "id": STEP, "agent": quoted(&words.as_str().into()) }]));
    Plan { sentence: words, document, ..Plan::default() }
}

impl ActiveTurn {
    /// Starts the loop on `request`, or on what is left of it, and follows it. `task` holds what is special about it.
    pub async fn run_loop(&mut self, request: Request, task: Task) -> Result<(), Error> {
        let used_up = std::mem::take(&mut self.used_up);
        let (engine, by) = (self.engine().clone(), self.by.clone());
        let effects = request.effects.unwrap_or(Effects::Never);
        let workspace = request.workspace.to_string_lossy();
        let history = self.history().await?;
        let mut earlier = history.entries();
        earlier.extend(task.earlier.iter().cloned());
        let task = if task.look_only {
            Task { request: request.words.clone(), effects, ..task }
        } else {
            Task {
                request: request.words.clone(),
                effects,
                now: Timestamp::now().to_string(),
                files: Some(match request.files.clone() {
                    Some(files) => files,
                    None => engine.planning.outline(&by, &workspace).await?,
                }),
                quoted: request.quoted.clone(),
                facts: self.facts().await?.0,
                schedules: self.own_schedules(effects).await?,
                precedent: self.precedent(&request, &history).await?,
                earlier,
                so_far: request.so_far.clone(),
                ..task
            }
        };
        if let Some(download) = engine.models().pending_download(role(effects)).filter(|_| !task.look_only) {
            self.tell(format!(
                "This needs the model {}, so it waits for a download of {}, which happens once. Exact phrases work \
                 meanwhile. To use an API key or Ollama instead, set `provider` under `[model]` in sayso.toml, or run \
                 `sayso init`.",
                download.name,
                download.size()
            ))?;
        }
        self.flush().await?;
        let (watcher, activity) = tokio::sync::mpsc::unbounded_channel();
        let request = Request { files: task.files.clone(), ..request };
        let mut start = Start {
            origin: Origin::Lookup { question: request.sentence.clone() },
            workspace: Some(request.workspace.clone()),
            conversation: Some(self.conversation.clone()),
            watcher: Some(watcher),
            with: used_up,
            ..Start::new(workflow()?, json!({ "task": task }))
        };
        let _following = self.continue_after(&mut start, &request, &[])?;
        let mut listener = engine.storage.listen(&self.conversation).await?;
        let started = engine.runs.start(&by, start).await;
        if let Err(conflict @ Error::Conflict(_)) = started {
            return Err(conflict);
        }
        let Some(started) = self.unless_refused(started)? else { return Ok(()) };
        let mut run = self.follow(started, &mut listener, Some(activity)).await?;
        if self.cx.cancel.is_cancelled() && run.status == Status::Running {
            run = match engine.runs.cancel(&by, &run.id).await {
                Ok(run) => run,
                Err(_) => engine.runs.get(&by, &run.id).await?,
            };
        }
        self.count(None, &run);
        Box::pin(self.after(Some(run))).await
    }

    /// Only a person has schedules, and only a request for work changes them.
    async fn own_schedules(&self, effects: Effects) -> Result<Option<Vec<(String, String)>>, Error> {
        if self.by.person().is_none() {
            return Ok(None);
        }
        let all = self.engine().schedules.list(&self.by).await?.into_iter();
        let mut own = Vec::new();
        for it in all.filter(|it| it.requester == self.by.name && it.status != ScheduleStatus::Ended) {
            own.push((it.id.clone(), format!("{}, {}", self.schedule_title(&it).await, it.when)));
        }
        own.drain(..own.len().saturating_sub(MOST_SCHEDULES));
        Ok(Some(own).filter(|own| effects == Effects::Proposed || !own.is_empty()))
    }

    /// Tells what the loop came to in `run`, which has ended.
    pub async fn after_loop(&mut self, run: &RunView, mut request: Request, history: History) -> Result<(), Error> {
        let known = request.so_far.len();
        request.so_far =
            self.engine().runs.task(&self.by, &run.id, STEP).await?.map_or(request.so_far, |task| task.so_far);
        let step = run.steps.first();
        let last = step.and_then(|step| serde_json::from_value(step.output.clone()).ok());
        let streamed = std::mem::take(&mut self.streamed);
        let is_start_of = |answer: &Value| answer.as_str().is_some_and(|it| it.starts_with(streamed.trim()));
        if !matches!(&last, Some(Move::Answer(answer)) if is_start_of(&answer.value)) {
            self.say_streamed(&streamed)?;
        }
        let waiting = self.waiting().await?;
        let others: Vec<_> =
            waiting.open.iter().filter(|it| matches!(it, Open::Approval(_) | Open::Question(_))).collect();
        match (last, run.status) {
            (Some(Move::Plan { calls, .. }), _) if calls.iter().any(|call| call.tool == HISTORY) => {
                let told = self.recall_runs(None, None, (false, true), &[]).await?;
                self.tell_from_record(&request.sentence, &told).await?;
            }
            // A card is the last thing in its turn, and takes the place of the plan or the question before it.
            (Some(Move::Plan { calls, left_out, notes }), _) => {
                notes.iter().try_for_each(|note| self.tell(note))?;
                self.remind(&others).await?;
                return self.offer_calls(request, calls, left_out).await;
            }
            (Some(Move::Ask(question)), _) => {
                self.remind(&others).await?;
                waiting.offer.iter().try_for_each(|offer| self.close_plan(offer))?;
                request.so_far.push(Entry::Asked(question.clone()));
                let gap = Gap::new(QUESTION, &question);
                return self.ask(question, Vec::new(), About::Gap { gap, request: Box::new(request) });
            }
            (Some(Move::Answer(answer)), _) => {
                self.keep_precedent(&request, &history).await?;
                self.tell_answer(request, known, Ok(answer), history).await?;
            }
            (_, Status::Declined) => {}
            (_, Status::Cancelled) => self.tell("Stopped.")?,
            (_, Status::Expired) => {
                self.tell(format!("A look-up for “{}” was not approved in time.", show::clip(&request.sentence, 80)))?
            }
            _ => {
                let error =
                    run.error.clone().or_else(|| step?.error.clone()).unwrap_or_else(|| "the work failed".into());
                self.tell_answer(request, known, Err(error), history).await?;
            }
        }
        self.remind(&Vec::from_iter(&waiting.open)).await
    }

    async fn offer_calls(
        &mut self,
        mut request: Request,
        calls: Vec<Call>,
        left_out: Vec<String>,
    ) -> Result<(), Error> {
        let (tool, args) = calls.first().map_or(("", &Value::Null), |call| (call.tool.as_str(), &call.args));
        let text = |name: &str| args[name].as_str().unwrap_or_default().to_owned();
        if matches!(tool, CHANGE_SCHEDULE | CANCEL_SCHEDULE) {
            return self.offer_schedule_edit(request, &text("id"), args["when"].as_str()).await;
        }
        if matches!(tool, REMIND | SCHEDULE) {
            let timing = Timing::parse_noting(&text("when"), Timestamp::now(), self.zone());
            let Some((timing, assumptions)) = self.unless_refused(timing.map_err(Error::Invalid))? else {
                return Ok(());
            };
            let words = if tool == REMIND { format!("remind me: {}", text("text")) } else { text("request") };
            request =
                Request { words, timing: Some(timing), assumptions, so_far: Vec::new(), effects: None, ..request };
            let notice = Call {
                tool: "notify.send".into(),
                args: json!({ "text": format!("Reminder: {}", text("text")) }),
                ..Call::default()
            };
            let plan = if tool == REMIND { as_plan(&request.words, &[notice]) } else { plan_of_one_agent(&request) };
            return self.offer(plan, request, Vec::new()).await;
        }
        let plan = Plan { left_out, ..as_plan(&request.words, &calls) };
        self.offer(plan, request, calls).await
    }
}
