//! Listing and answering the approvals and questions of runs.

use jiff::Timestamp;
use sayso_machine::id::{ConversationId, PromptId, RunId};
use sayso_machine::list;
use sayso_machine::prompt::{Answer, Decision, Prompt, PromptStatus};
use sayso_machine::run::{Change, Input, Record};
use sayso_machine::status::RunView;
use sayso_policy::principal::Principal;
use sayso_store::{PromptFilter, PromptRow};
use sayso_workflow::schema::DateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Page, Runs, ids, page};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PromptKind {
    Approval,
    Question,
}

impl PromptKind {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Approval => "approval",
            Self::Question => "question",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct PromptQuery {
    pub kind: Option<PromptKind>,
    pub status: Option<PromptStatus>,
    pub conversation: Option<ConversationId>,
    pub cursor: Option<String>,
    pub limit: Option<usize>,
}

impl PromptQuery {
    /// The prompts that still wait, in the largest pages.
    pub fn pending() -> Self {
        Self { status: Some(PromptStatus::Pending), limit: Some(page::LARGEST), ..Self::default() }
    }
}

/// An approval or a question, and where it stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Prompt")]
pub struct PromptView {
    #[serde(flatten)]
    pub prompt: Prompt,
    pub status: PromptStatus,
    #[schemars(with = "DateTime")]
    pub created_at: Timestamp,
    pub decided_by: Option<String>,
    #[schemars(with = "Option<DateTime>")]
    pub decided_at: Option<Timestamp>,
    /// For a list that was approved in part, the steps whose calls were not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
}

impl PromptView {
    pub(crate) fn read(row: PromptRow) -> Result<Self, Error> {
        let prompt: Prompt = serde_json::from_str(&row.body)?;
        // With no process to fire its timer, a prompt can be past its time and not yet closed.
        let status = match serde_json::from_value(row.status.into())? {
            PromptStatus::Pending if prompt.expires_at().is_some_and(|at| at <= ids::now()) => PromptStatus::Expired,
            status => status,
        };
        let (decided_by, decided_at) = row.closed.map(|(by, at)| (by, ids::from_millis(at))).unzip();
        Ok(Self {
            prompt,
            status,
            created_at: ids::from_millis(row.created_at),
            decided_by,
            decided_at,
            left_out: Vec::new(),
        })
    }
}

impl Runs {
    /// Oldest first.
    pub async fn prompts(&self, by: &Principal, query: PromptQuery) -> Result<Page<PromptView>, Error> {
        let (wanted, mut page) = (query.status, self.stored_prompts(by, query).await?);
        self.notice_edits(&page.items).await;
        for view in &mut page.items {
            self.complete(view).await?;
        }
        page.items.retain(|item| wanted.is_none_or(|status| status == item.status));
        Ok(page)
    }

    /// Takes in an edit to the settings if it could withdraw one of `prompts`. Nobody else has to wait for that.
    async fn notice_edits(&self, prompts: &[PromptView]) {
        if prompts.iter().any(|it| it.status == PromptStatus::Pending && matches!(it.prompt, Prompt::Approval(_))) {
            self.settings.reload().await;
            self.rules.audit_settings().await;
        }
    }

    /// Adds what a prompt's row does not have.
    async fn complete(&self, view: &mut PromptView) -> Result<(), Error> {
        let Prompt::Approval(it) = &view.prompt else { return Ok(()) };
        match view.status {
            // As with an expiry, there may have been no process to close it.
            PromptStatus::Pending if it.retired_server(&self.settings.file.generations()).is_some() => {
                view.status = PromptStatus::Cancelled;
            }
            PromptStatus::Approved if it.is_list() => {
                let journal = self.journal(&Principal::local_owner(), &it.run).await?;
                let approved = journal.into_iter().find_map(|entry| match entry.record {
                    Record::Step { change: Change::Resolved { prompt, value, .. }, .. } if prompt == it.id => value,
                    _ => None,
                });
                view.left_out = list::left_out(&it.steps(), &approved.unwrap_or_default());
            }
            _ => {}
        }
        Ok(())
    }

    pub(crate) async fn stored_prompts(&self, by: &Principal, query: PromptQuery) -> Result<Page<PromptView>, Error> {
        let size = page::size(query.limit);
        let filter = PromptFilter {
            kind: query.kind.map(PromptKind::as_str),
            status: query.status.map(PromptStatus::as_str),
            requester: by.person().is_none().then(|| by.name.clone()),
            conversation: query.conversation,
            after: page::position(query.cursor.as_deref())?.unwrap_or(0),
            limit: size + 1,
            newest: false,
        };
        let rows = Page::of(self.storage.store.prompts(filter).await?, size, |row| row.number);
        let mut items: Vec<_> = rows.items.into_iter().map(PromptView::read).collect::<Result<_, _>>()?;
        items.retain(|item| query.status.is_none_or(|status| status == item.status));
        Ok(Page { items, next: rows.next })
    }

    pub async fn prompt(&self, by: &Principal, id: &PromptId) -> Result<PromptView, Error> {
        let row = self.storage.store.prompt(id).await?.filter(|row| by.sees(&row.requester));
        let mut view = PromptView::read(row.ok_or_else(|| no_such_prompt(id))?)?;
        self.notice_edits(std::slice::from_ref(&view)).await;
        self.complete(&mut view).await.map(|()| view)
    }

    /// Returns once the decision is committed, and with an approval the intent too.
    pub async fn decide(
        &self,
        by: &Principal,
        approval: &PromptId,
        digest: &str,
        decision: Decision,
        note: Option<String>,
    ) -> Result<RunView, Error> {
        let by = Error::unless_person(by, "decide an approval")?;
        let note = note.filter(|note| !note.trim().is_empty());
        self.tell(approval, Input::Decide { by, approval: approval.clone(), digest: digest.into(), decision, note })
            .await
    }

    pub async fn answer(&self, by: &Principal, question: &PromptId, answer: Answer) -> Result<RunView, Error> {
        let by = Error::unless_person(by, "answer a run's question")?;
        self.tell(question, Input::Answer { by, question: question.clone(), answer }).await
    }

    async fn tell(&self, prompt: &PromptId, input: Input) -> Result<RunView, Error> {
        let run: RunId = prompt.run().ok_or_else(|| no_such_prompt(prompt))?;
        self.ask(&run, input).await.map_err(|error| match error {
            Error::NotFound(_) if error == crate::runs::no_such_run(&run) => no_such_prompt(prompt),
            error => error,
        })
    }
}

fn no_such_prompt(id: &PromptId) -> Error {
    Error::NotFound(format!("there is no approval or question `{id}`"))
}
