//! `/use NAME`: a conversation linked to a workflow, whose input is whatever is dictated there.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use sayso_engine::{Error, Kind, Start};
use sayso_machine::draft::Op;
use sayso_machine::event::{Lane, Submission};
use sayso_machine::id::RunId;
use sayso_machine::run::{Change, Record};
use sayso_machine::status::{RunView, Status};
use sayso_models::ModelError;
use sayso_workflow::Workflow;
use sayso_workflow::tool::Impact;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::conversation_state::About;
use crate::dictated::Dictated;
use crate::turn::{ActiveTurn, Handling};
use crate::waiting::Waiting;

/// A piece that comes later than this after the one before is a new brief, and the earlier draft stays parked.
const JOINS_WITHIN: SignedDuration = SignedDuration::from_mins(15);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LinkedWorkflow {
    pub workflow: String,
    /// The run that the latest dictation started.
    run: Option<RunId>,
}

impl Kind for LinkedWorkflow {
    const NAME: &'static str = "tie";
}

impl ActiveTurn {
    pub async fn use_workflow(&mut self, name: &str) -> Result<String, Error> {
        let link = self.kept::<LinkedWorkflow>().await?;
        match (name, link) {
            ("", Some(link)) => Ok(format!("What you dictate here goes to `{}`. `/use off` ends that.", link.workflow)),
            ("", None) => {
                Ok("Use `/use NAME`, and what you dictate here goes to that workflow. `/workflows` lists them.".into())
            }
            ("off", _) => {
                self.discard::<LinkedWorkflow>();
                Ok("This conversation is linked to no workflow.".into())
            }
            (typed, _) => {
                let name = &crate::words::workflow_called(self.engine(), typed);
                text_input(self.engine().workflows.get(name).await?.workflow())?;
                self.keep(&LinkedWorkflow { workflow: name.into(), run: None })?;
                // This starts its download, or else loads it while the person dictates.
                let models = self.engine().models();
                let is_coming =
                    matches!(models.tagger(Duration::from_millis(50)).await, Err(ModelError::NotYet { .. }));
                let download =
                    if is_coming && !models.has_tagger() { " The first waits for a download of 1.1 GB." } else { "" };
                Ok(format!(
                    "What you dictate here now goes to `{name}`, in one piece or several.{download} Greetings and \
                     questions are still answered. `/use off` ends that."
                ))
            }
        }
    }

    pub async fn dictate(&mut self, submission: &Submission, waiting: &Waiting) -> Result<Handling, Error> {
        let words = submission.message.as_str();
        let is_directed = submission.reply_to.is_some() || submission.skip_plan || submission.force_plan;
        let Some(link) = self.kept::<LinkedWorkflow>().await?.filter(|_| !is_directed) else {
            return Ok(Handling::NotMine);
        };
        match self.read_dictated(words, waiting).await {
            Dictated::Piece => return self.take_piece(words).await,
            Dictated::Question => {
                return self.answer_fact(&link, submission, waiting).await.map(|()| Handling::Handled(Lane::Answer));
            }
            Dictated::Change(approval) => self.change_draft(approval, words).await?,
            Dictated::ChangeOrPiece(approval) => {
                let about = About::ChangeOrPiece { approval: approval.id.clone(), words: words.into() };
                self.ask(
                    "Is that a change to the draft, or more dictation?",
                    vec!["A change".into(), "More dictation".into()],
                    about,
                )?;
            }
            Dictated::Other => return Ok(Handling::NotMine),
        }
        Ok(Handling::Handled(Lane::Reply))
    }

    /// Starts the workflow on `words`, joined to the piece before them if that still waits.
    pub async fn take_piece(&mut self, words: &str) -> Result<Handling, Error> {
        // Pieces may come faster than they are drafted, and each must find the run of the one before.
        let _turn = self.parts().pieces.of(self.conversation.as_str()).lock_owned().await;
        let Some(link) = self.kept::<LinkedWorkflow>().await? else { return Ok(Handling::NotMine) };
        // Only a conversation that has a link pays for a lock among replicas, and then reads the link again.
        let held = self.engine().cluster.hold(&format!("dictation {}", self.conversation)).await?;
        let link = if held.is_some() { self.kept::<LinkedWorkflow>().await? } else { Some(link) };
        let Some(link) = link else { return Ok(Handling::NotMine) };
        let earlier = self.open_draft(&link).await?;
        if earlier.is_none() && words.split_whitespace().count() < crate::dictated::SHORTEST_BRIEF && words.is_ascii() {
            return Ok(Handling::NotMine);
        }
        let (engine, by) = (self.engine().clone(), self.by.clone());
        let found = engine.workflows.get(&link.workflow).await.and_then(|it| Ok((text_input(it.workflow())?, it)));
        let Some((input, version)) = self.unless_refused(found)? else { return Ok(Handling::Handled(Lane::Work)) };
        let mut text = words.to_owned();
        if let Some(earlier) = earlier {
            let dictated = earlier.input[&input].as_str().unwrap_or_default();
            let (joined, how) = match self.options.corrects.as_ref().and_then(|wrong| dictated.rsplit_once(wrong)) {
                Some((before, after)) => (format!("{before}{words}{after}"), "Put in place of what was heard"),
                None => (format!("{} {words}", brief(&earlier, &input)), "Joined to what you sent before"),
            };
            let fits = version.workflow().bind_inputs(&json!({ &input: joined })).is_ok();
            // It may have been approved just now, from elsewhere, so its journal is read again once it has stopped.
            if fits && engine.runs.cancel(&by, &earlier.id).await.is_ok() && !self.has_acted(&earlier.id).await? {
                self.tell(format!("{how}. The earlier draft is withdrawn."))?;
                text = joined;
            }
        }
        let (workspace, conversation) = (Some(self.workspace()), Some(self.conversation.clone()));
        let start = Start { workspace, conversation, ..Start::new(version, json!({ input: text })) };
        let run = self.drive(None, engine.runs.start(&by, start)).await?;
        if let Some(run) = &run {
            self.keep(&LinkedWorkflow { run: Some(run.id.clone()), ..link })?;
        }
        self.after(run).await?;
        self.flush().await?;
        Ok(Handling::Handled(Lane::Work))
    }

    /// The run of the latest dictation, if a new piece still belongs to it.
    async fn open_draft(&self, link: &LinkedWorkflow) -> Result<Option<RunView>, Error> {
        let Some(id) = &link.run else { return Ok(None) };
        let run = match self.engine().runs.get(&self.by, id).await {
            Err(Error::NotFound(_)) => return Ok(None),
            run => run?,
        };
        let is_open = matches!(run.status, Status::Waiting | Status::Running)
            && Timestamp::now().duration_since(run.started_at) < JOINS_WITHIN;
        Ok((is_open && !self.has_acted(id).await?).then_some(run))
    }

    /// Whether a run has started a call with effects, which a run of the joined text would make again.
    async fn has_acted(&self, run: &RunId) -> Result<bool, Error> {
        Ok(self.engine().runs.journal(&self.by, run).await?.iter().any(|entry| {
            matches!(entry.record, Record::Step { change: Change::Called { impact, .. }, .. } if impact != Impact::Lookup)
        }))
    }
}

/// What `run` was given; or its draft, if a person has edited that, so that the edit is not lost.
fn brief(run: &RunView, input: &str) -> String {
    let draft = run.approvals.iter().flat_map(|approval| &approval.drafts).next();
    let shown =
        draft.map(|it| it.changes.iter().filter(|it| it.op != Op::Cut).map(|it| it.text.as_str()).collect::<String>());
    let mut written =
        run.steps.iter().filter(|step| step.kind == "tighten").filter_map(|step| step.output["text"].as_str());
    let edited = shown.filter(|shown| !written.any(|text| shown == text));
    edited.unwrap_or_else(|| run.input[input].as_str().unwrap_or_default().into())
}

/// The input that dictation goes to: the only required one, or else the first that is text.
fn text_input(workflow: &Workflow) -> Result<String, Error> {
    let is_text = |schema: &serde_json::Value| schema.get("type").is_none_or(|kind| kind == "string");
    let required: Vec<_> = workflow.inputs.iter().filter(|(_, schema)| schema.get("default").is_none()).collect();
    let found = match required.as_slice() {
        [] => workflow.inputs.iter().find(|(_, schema)| is_text(schema)),
        [only] => Some(*only).filter(|(_, schema)| is_text(schema)),
        _ => None,
    };
    found.map(|(name, _)| name.clone()).ok_or_else(|| {
        Error::Invalid(format!(
            "`{}` cannot take dictation: it needs one input of type string, and a default for each of the others",
            workflow.name
        ))
    })
}
