//! What a conversation keeps between turns. These are stored documents: add fields, but never rename one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use sayso_engine::{Batch, Engine, Error, Kind, new_id};
use sayso_machine::id::PromptId;
use sayso_planner::plan::{Gap, Plan};
use sayso_policy::principal::Principal;
use sayso_text::schedule::Timing;
use sayso_workflow::agent::{Call, Effects, Entry};
use sayso_workflow::{Workflow, to_yaml};
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};

use crate::schedule_edit::ScheduleEdit;
use crate::turn::ActiveTurn;

/// A request for work, as far as it is understood.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Request {
    /// As the person said it.
    pub sentence: String,
    /// Without the schedule phrase.
    pub words: String,
    pub timing: Option<Timing>,
    /// What was assumed about the timing.
    pub assumptions: Vec<String>,
    pub answers: Vec<(String, String)>,
    pub workspace: PathBuf,
    /// What the loop may do about it. `None` unless it has gone to the loop.
    #[serde(default)]
    pub effects: Option<Effects>,
    #[serde(default)]
    pub quoted: Option<String>,
    /// The outline of the workspace that the loop was first given.
    #[serde(default)]
    pub files: Option<Vec<String>>,
    /// What the loop has made of it.
    #[serde(default)]
    pub so_far: Vec<Entry>,
    /// Whether its plan was changed, so that `words` no longer say what that does.
    #[serde(default)]
    pub edited: bool,
}

/// The conversation's latest plan. It outlives its card, so that it can still be changed or saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Offer {
    pub id: PromptId,
    pub open: bool,
    pub request: Request,
    pub plan: Plan,
    /// Exactly what the card shows, and what runs.
    pub workflow: Workflow,
    /// Whether it is the workflow file of that name, which a schedule then follows.
    pub from_file: bool,
    /// The workflow as the person wrote it, if they edited it by hand. The plan is then empty.
    pub written: Option<String>,
    #[serde(default)]
    pub shortcut: Option<crate::shortcut::Shortcut>,
    /// An agent may not save it.
    #[serde(default)]
    pub for_agent: bool,
    /// Its calls, if it is the loop that proposed them and waits for their results.
    #[serde(default)]
    pub calls: Vec<Call>,
    /// The schedule that was made from it.
    #[serde(default)]
    pub schedule: Option<String>,
    /// Set if it changes a schedule, and has no steps.
    #[serde(default)]
    pub schedule_edit: Option<ScheduleEdit>,
    /// Its calls in one line, once it has been edited.
    #[serde(default)]
    pub summary: Option<String>,
}

impl Offer {
    pub fn new(request: Request, plan: Plan, workflow: Workflow) -> Self {
        Self {
            id: PromptId::new(new_id('p')),
            open: true,
            request,
            plan,
            workflow,
            from_file: false,
            written: None,
            shortcut: None,
            for_agent: false,
            calls: Vec::new(),
            schedule: None,
            schedule_edit: None,
            summary: None,
        }
    }

    /// The same plan under a new card, so that the buttons of the old one are stale.
    pub fn again(&self) -> Self {
        Self { id: PromptId::new(new_id('p')), open: true, schedule: None, ..self.clone() }
    }

    /// The plan to keep for another day, if it is not the one shown: what was looked up or worked out now will be stale.
    pub fn afresh(&self) -> Option<Plan> {
        let Request { words, so_far, .. } = &self.request;
        let has_days =
            !sayso_text::dates(words, jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).date())
                .is_empty();
        let is_stale = !so_far.is_empty() || has_days || self.calls.iter().any(|call| !call.sources.is_empty());
        (!self.calls.is_empty() && is_stale).then(|| crate::agent::plan_of_one_agent(&self.request))
    }

    /// What a workflow or a schedule that is made from it says that it does.
    pub fn description(&self) -> &str {
        let own = self.written.as_ref().and(self.workflow.description.as_ref());
        own.or(self.summary.as_ref()).unwrap_or(&self.request.words)
    }

    /// The plan as a workflow file called `name`.
    pub fn yaml(&self, name: &str) -> String {
        let heading = to_yaml(&json!({ "name": name }));
        let description = to_yaml(&json!({ "description": self.description() }));
        if let Some(written) = &self.written {
            return heading + &description + &without_keys(written, &["name:", "description:"]);
        }
        let mut document = Map::from_iter([("description".to_owned(), self.description().into())]);
        let is_kept = |key: &str| key != "name" && (key != "description" || self.summary.is_none());
        document.extend(self.plan.document.as_object().cloned().into_iter().flatten().filter(|(key, _)| is_kept(key)));
        heading + &to_yaml(&document.into())
    }
}

/// `yaml` without the top-level entries that begin with one of `keys`.
fn without_keys(yaml: &str, keys: &[&str]) -> String {
    let mut is_dropped = false;
    let kept = yaml.lines().filter(|line| {
        if line.starts_with(|c: char| !c.is_whitespace()) {
            is_dropped = keys.iter().any(|key| line.starts_with(key));
        }
        !is_dropped
    });
    kept.flat_map(|line| [line, "\n"]).collect()
}

impl Kind for Offer {
    const NAME: &'static str = "offer";
}

/// Closes the plans that were open in a store that came back from a backup, since they may have been run after it.
pub async fn after_restore(engine: &Engine) -> Result<(), Error> {
    let mut batch = Batch::default();
    for stored in engine.storage.documents::<Offer>().await?.into_iter().filter(|it| it.value.open) {
        batch.put(&stored.key, Principal::SYSTEM, &Offer { open: false, ..stored.value })?;
    }
    engine.storage.commit(batch).await.map(drop)
}

/// A question that the conversation itself has asked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Asking {
    pub id: PromptId,
    pub question: String,
    pub options: Vec<String>,
    pub about: About,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum About {
    Gap {
        gap: Gap,
        request: Box<Request>,
    },
    /// What to change in the plan with this id.
    PlanEdit(PromptId),
    /// What to call the plan with this id.
    PlanName(PromptId),
    /// What to change in the call of this approval.
    CallEdit(PromptId),
    /// Whether these words change the draft in this approval, or go on with its dictation.
    ChangeOrPiece {
        approval: PromptId,
        words: String,
    },
    /// Which of these prompts is meant.
    Which(Vec<PromptId>),
}

impl Kind for Asking {
    const NAME: &'static str = "asking";
}

/// The prompt that the person picked out from several.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Focus(pub PromptId);

impl Kind for Focus {
    const NAME: &'static str = "focus";
}

/// What a person was asked once, such as their address. It is theirs, not one conversation's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Facts(pub BTreeMap<String, String>);

impl Kind for Facts {
    const NAME: &'static str = "facts";
}

impl ActiveTurn {
    pub async fn kept<T: Kind>(&self) -> Result<Option<T>, Error> {
        Ok(self.engine().storage.document(self.conversation.as_str()).await?.map(|stored| stored.value))
    }

    pub fn keep<T: Kind>(&mut self, value: &T) -> Result<(), Error> {
        self.batch.put(self.conversation.as_str(), &self.by.name, value)
    }

    pub fn discard<T: Kind>(&mut self) {
        self.batch.delete::<T>(self.conversation.as_str());
    }

    pub async fn facts(&self) -> Result<Facts, Error> {
        Ok(self.engine().storage.document(&self.by.name).await?.map(|stored| stored.value).unwrap_or_default())
    }
}
