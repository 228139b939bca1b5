//! What ran, and what came of it.

use jiff::Timestamp;
use sayso_answer::record::{Period, addresses_sayso, mentions};
use sayso_engine::{Error, RunQuery};
use sayso_machine::card;
use sayso_machine::id::RunId;
use sayso_machine::prompt::PromptStatus;
use sayso_machine::run::{Change, Entry, Record};
use sayso_machine::status::{Origin, RunView, Status, StepView};
use sayso_models::{ModelKind, ModelRole};
use sayso_policy::gate::{Gate, WITHHELD};
use sayso_policy::secrets;
use sayso_text::show;

use crate::exposure::PRIVATE_TITLE;
use crate::turn::ActiveTurn;
use crate::words::first_word;

/// How many runs are searched for a question's words.
const MOST_SEARCHED: usize = 200;
const MOST_LISTED: usize = 10;
/// Up to this many runs are told step by step.
const MOST_DETAILED: usize = 3;
const MOST_STEPS: usize = 30;

impl ActiveTurn {
    pub async fn list_runs(&self) -> Result<String, Error> {
        let runs = self
            .engine()
            .runs
            .list(&self.by, RunQuery { limit: Some(MOST_LISTED), ..RunQuery::default() })
            .await?
            .items;
        if runs.is_empty() {
            return Ok("Nothing has run yet.".into());
        }
        let mut text = "The latest runs:".to_owned();
        for run in &runs {
            text += &format!("\n  {}", self.run_line(run).await?);
        }
        Ok(text)
    }

    pub async fn last_run(&self) -> Result<Option<String>, Error> {
        let runs = self.engine().runs.list(&self.by, RunQuery { limit: Some(1), ..RunQuery::default() }).await?.items;
        let Some(run) = runs.first() else { return Ok(None) };
        self.run_story(run).await.map(Some)
    }

    /// `words` are a run's id, and perhaps the step at which to show it.
    pub async fn describe_run(&self, words: &str) -> Result<String, Error> {
        let run = match first_word(words) {
            (id, "") => self.engine().runs.get(&self.by, &RunId::new(id)).await?,
            (id, step) => self.engine().runs.run_at(&self.by, &RunId::new(id), step).await?,
        };
        // A run as it was at a step had not seen the later decisions.
        if words.contains(' ') { self.run_story(&run).await } else { self.with_decisions(&run).await }
    }

    /// Whether a question such as "did the backup fail?" names no run, but something in the workspace to look at.
    pub(super) async fn is_about_their_files(&self, words: &str, about: &[String]) -> Result<bool, Error> {
        let engine = self.engine();
        if about.is_empty() || addresses_sayso(words) || engine.models().kind(ModelRole::Answerer) == ModelKind::None {
            return Ok(false);
        }
        let runs =
            engine.runs.list(&self.by, RunQuery { limit: Some(MOST_SEARCHED), ..RunQuery::default() }).await?.items;
        Ok(runs.iter().all(|run| mentions(about, &searchable(run)) == 0)
            && mentions(
                about,
                &engine.planning.outline(&self.by, &self.workspace().to_string_lossy()).await?.join(" "),
            ) > 0)
    }

    pub async fn recall_runs(
        &self,
        period: Option<&Period>,
        status: Option<Status>,
        (last_only, every): (bool, bool),
        about: &[String],
    ) -> Result<String, Error> {
        let (since, until) = period.map(|it| (it.since, it.until)).unzip();
        let query = RunQuery { status, since, until, limit: Some(MOST_SEARCHED), ..RunQuery::default() };
        let page = self.engine().runs.list(&self.by, query).await?;
        let kind = status.map(|status| format!("{status} ")).unwrap_or_default();
        let when = period.map(|it| format!(" {}", it.label)).unwrap_or_default();
        let scores: Vec<_> = page.items.iter().map(|run| mentions(about, &searchable(run))).collect();
        let Some(best) = scores.iter().copied().max() else {
            let last = self.last_run().await?.map(|last| format!("\nThe last run: {last}")).unwrap_or_default();
            return Ok(format!("Sayso's record of its own work has no {kind}run{when}.{last}"));
        };
        let fitting = page
            .items
            .iter()
            .zip(scores)
            .filter(|(_, score)| *score == best || every && !last_only && *score > 0)
            .map(|(run, _)| run);
        let runs: Vec<_> = fitting.take(if last_only { 1 } else { usize::MAX }).collect();
        let mut text = match runs.len() {
            _ if best == 0 && !about.is_empty() => {
                format!("No {kind}run{when} mentions “{}”. What the record has:", about.join(" "))
            }
            _ if best < about.len() && !every => {
                format!("Of the {kind}runs{when}, the closest to “{}”:", about.join(" "))
            }
            _ if last_only && about.is_empty() => format!("The last {kind}run:"),
            _ if last_only => "The last such run:".into(),
            1 => format!("One {kind}run{when}:"),
            count => {
                format!("{count}{} {kind}runs{when}, newest first:", if page.next.is_some() { " or more" } else { "" })
            }
        };
        for run in runs.iter().take(MOST_LISTED) {
            let told =
                if runs.len() <= MOST_DETAILED { self.with_decisions(run).await? } else { self.run_line(run).await? };
            text += &format!("\n{told}");
            if runs.len() > MOST_DETAILED && (every || !about.is_empty()) {
                text += &self.effects_of(run).await?;
            }
        }
        text.extend((runs.len() > MOST_LISTED).then(|| format!("\n… and {} more", runs.len() - MOST_LISTED)));
        Ok(text)
    }

    /// A line for each call with effects that `run` made.
    async fn effects_of(&self, run: &RunView) -> Result<String, Error> {
        let policy = self.engine().rules.policy().await?;
        let exposed = self.is_exposed().then(|| policy.gate(&run.requester, Timestamp::now()).within(&run.workspace));
        let has_effects = |tool: &String| policy.catalog.get(tool).is_none_or(|tool| tool.has_effects());
        let made = run.steps.iter().filter(|step| step.attempts > 0 && step.tool.as_ref().is_some_and(has_effects));
        Ok(made.take(MOST_STEPS).map(|step| step_line(step, exposed, false)).collect())
    }

    /// A run's story, and who decided its calls.
    async fn with_decisions(&self, run: &RunView) -> Result<String, Error> {
        let decision = |entry: &Entry| match &entry.record {
            Record::Step { path, change: Change::Resolved { status, .. }, .. }
                if matches!(status, PromptStatus::Approved | PromptStatus::Denied) =>
            {
                let tool = run.steps.iter().find(|step| step.id == *path)?.tool.as_ref()?;
                let at = card::moment(entry.at, self.zone());
                Some(format!("\n  {} {} the call to {} on {at}", entry.by, status.as_str(), show::line(tool)))
            }
            _ => None,
        };
        let journal = self.engine().runs.journal(&self.by, &run.id).await?;
        Ok(self.run_story(run).await? + &journal.iter().filter_map(decision).take(MOST_STEPS).collect::<String>())
    }

    async fn run_line(&self, run: &RunView) -> Result<String, Error> {
        let (at, dry) = (card::moment(run.started_at, self.zone()), if run.dry { " (a dry run)" } else { "" });
        let title = if self.hides_run(run).await? { PRIVATE_TITLE } else { title(run) };
        Ok(format!("{}  {at}  {}{dry}  {}", run.id, run.status, show::line(&show::clip(title, 80))))
    }

    async fn run_story(&self, run: &RunView) -> Result<String, Error> {
        let policy = self.engine().rules.policy().await?;
        let exposed = self.is_exposed().then(|| policy.gate(&run.requester, Timestamp::now()).within(&run.workspace));
        let mut text = self.run_line(run).await?;
        let with_results = !self.hides_run(run).await?;
        text.extend(run.error.iter().filter(|_| with_results).map(|error| format!("\n  {}", show::line(error))));
        text.extend(run.steps.iter().take(MOST_STEPS).map(|step| step_line(step, exposed, with_results)));
        text.extend(
            (run.steps.len() > MOST_STEPS).then(|| format!("\n  … and {} more steps", run.steps.len() - MOST_STEPS)),
        );
        Ok(text)
    }
}

fn title(run: &RunView) -> &str {
    match &run.origin {
        Origin::Plan { sentence: words } | Origin::Lookup { question: words } => words,
        _ => &run.workflow,
    }
}

fn searchable(run: &RunView) -> String {
    let call = |step: &StepView| Some(format!(" {} {}", step.tool.as_ref()?, brief(step.args.as_ref()?)));
    format!("{}{}", title(run), run.steps.iter().take(MOST_STEPS).filter_map(call).collect::<String>())
}

/// `exposed` is the run's gate, if the line goes to a chat service.
fn step_line(step: &StepView, exposed: Option<Gate<'_>>, with_result: bool) -> String {
    let args = step.args.as_ref().filter(|args| args.as_object().is_none_or(|it| !it.is_empty()));
    let call = match (&step.tool, args) {
        (Some(tool), Some(_)) if exposed.is_some_and(|gate| step.is_private(&gate)) => {
            format!("{tool} with {WITHHELD}")
        }
        (Some(tool), Some(args)) => {
            let mut args = args.clone();
            exposed.iter().for_each(|_| secrets::mask_value(&mut args));
            format!("{tool} {}", brief(&args))
        }
        (Some(tool), None) => tool.clone(),
        (None, _) => format!("{} ({})", step.id, step.kind),
    };
    // What a model wrote is not quoted, since this message is the record's.
    let output = (step.tool.is_some() && !step.output.is_null()).then(|| brief(&step.output));
    let why = step.error.clone().or(step.note.clone()).or(output).filter(|_| with_result);
    let why = why.map(|why| format!(": {why}")).unwrap_or_default();
    format!("\n  {}", show::line(&format!("{call}  {}{}", step.status, show::clip(&why, 300))))
}

fn brief(value: &serde_json::Value) -> String {
    show::clip(&value.to_string(), 160)
}
