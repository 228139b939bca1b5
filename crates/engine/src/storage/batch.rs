//! Everything that goes into one commit, and what is told to whom once it is on disk.

use std::time::Instant;

use sayso_answer::claims::run::{may_quote_a_model, vet};
use sayso_machine::event::Event;
use sayso_machine::id::{ConversationId, RunId};
use sayso_machine::permit::Receipt;
use sayso_machine::prompt::{Prompt, PromptStatus};
use sayso_machine::run::{Entry, PromptChange, Record, Run};
use sayso_store::{PromptRow, RecordRow, StoreError, Write};
use sayso_telemetry::metrics::COMMITS;
use serde_json::Value;

use crate::observe::Occurrence;
use crate::storage::conversations::{Posted, StoredEvent};
use crate::storage::feed::Notice;
use crate::{Error, PromptKind, Rules, Storage, ids};

/// Writes that happen together or not at all.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub(crate) writes: Vec<Write>,
    /// One for each event among the writes; they get their sequence numbers from the commit.
    posts: Vec<Posted>,
    occurrences: Vec<Occurrence>,
}

impl Batch {
    /// Adds an event to a conversation.
    pub fn post(&mut self, conversation: &ConversationId, by: &str, event: Event) -> Result<(), Error> {
        self.post_stored(conversation.clone(), by, StoredEvent { cause: None, scheduled: false, event })
    }

    pub(crate) fn post_stored(&mut self, to: ConversationId, by: &str, kept: StoredEvent) -> Result<(), Error> {
        let (at, body) = (ids::now(), serde_json::to_string(&kept)?);
        self.writes.push(Write::Event {
            conversation: to.clone(),
            principal: by.into(),
            at: at.as_millisecond(),
            body,
        });
        self.posts.push(kept.posted(to, 0, at));
        Ok(())
    }

    pub(crate) fn audit(&mut self, by: &str, action: &'static str, run: Option<RunId>, payload: &Value) {
        self.audit_owned(by, action, run, payload.clone());
    }

    fn audit_owned(&mut self, by: &str, action: &'static str, run: Option<RunId>, mut payload: Value) {
        let at = ids::now().as_millisecond();
        sayso_policy::secrets::mask_value(&mut payload);
        self.writes.push(Write::Audit { principal: by.into(), at, action, run, payload: payload.to_string() });
    }

    pub fn append(&mut self, mut other: Self) {
        self.writes.append(&mut other.writes);
        self.posts.append(&mut other.posts);
        self.occurrences.append(&mut other.occurrences);
    }

    /// Adds `entries`, the last ones applied to `run`, with their prompts, events and audit entries.
    pub(crate) fn record(&mut self, rules: &Rules, run: &Run, epoch: u64, entries: &[Entry]) -> Result<(), Error> {
        let Some(last) = entries.last() else { return Ok(()) };
        let (at, spec, first) = (last.at.as_millisecond(), run.spec(), self.writes.len());
        let report = run.report(entries, rules.settings.zone());
        self.occurrences.extend(Occurrence::among(entries, report.approved_calls.len()));
        for change in report.prompts {
            self.writes.push(match change {
                PromptChange::Closed { id, status, by } => Write::ClosePrompt { id, status: status.as_str(), by, at },
                PromptChange::Opened(prompt) => Write::OpenPrompt(PromptRow {
                    number: 0,
                    id: prompt.id().clone(),
                    run: run.id().clone(),
                    kind: kind_of(&prompt).as_str().into(),
                    status: PromptStatus::Pending.as_str().into(),
                    requester: spec.requester.name.clone(),
                    conversation: spec.conversation.clone(),
                    created_at: at,
                    closed: None,
                    body: serde_json::to_string(&prompt)?,
                }),
            });
        }
        for (tool, args) in report.approved_calls {
            rules.policy_cache.note_call(&spec.requester.name, &tool, &args, self)?;
        }
        for entry in report.audit {
            self.audit_owned(&entry.by, entry.action, Some(run.id().clone()), entry.payload);
        }
        let quotes_a_model = run.has_used_a_model() && report.events.iter().any(|(_, it)| may_quote_a_model(it));
        let view = quotes_a_model.then(|| run.view());
        for (to, event) in report.events {
            let events = match view.as_ref().filter(|_| may_quote_a_model(&event)) {
                Some(view) => vet(view, event),
                None => vec![event],
            };
            let kept = |event| StoredEvent { cause: Some(run.id().clone()), scheduled: spec.is_scheduled(), event };
            events.into_iter().try_for_each(|event| self.post_stored(to.clone(), &last.by, kept(event)))?;
        }
        // Written out last, once the report's copies of large arguments are gone.
        let append = Write::Append {
            run: run.id().clone(),
            expected_seq: run.seq() - entries.len() as u64,
            epoch,
            records: entries.iter().map(row).collect::<Result<_, _>>()?,
            status: run.status().as_str(),
            wake_at: run.wake_at().map(ids::due_millis),
            lease: None,
        };
        self.writes.insert(first, append);
        Ok(())
    }
}

fn kind_of(prompt: &Prompt) -> PromptKind {
    match prompt {
        Prompt::Approval(_) => PromptKind::Approval,
        Prompt::Question(_) => PromptKind::Question,
    }
}

fn row(entry: &Entry) -> Result<RecordRow, Error> {
    let step = match &entry.record {
        Record::Step { path, attempt, .. } => Some((path.clone(), *attempt)),
        _ => None,
    };
    Ok(RecordRow {
        principal: entry.by.clone(),
        at: entry.at.as_millisecond(),
        step,
        body: serde_json::to_string(&entry.record)?,
    })
}

pub(crate) fn entry(row: RecordRow) -> Result<Entry, Error> {
    Ok(Entry { at: ids::from_millis(row.at), by: row.principal, record: serde_json::from_str(&row.body)? })
}

impl Storage {
    /// Commits `batch`, and returns its events with their sequence numbers.
    pub async fn commit(&self, batch: Batch) -> Result<Vec<Posted>, Error> {
        Ok(self.commit_for_receipts(batch).await?.0)
    }

    pub(crate) async fn commit_for_receipts(&self, mut batch: Batch) -> Result<(Vec<Posted>, Vec<Receipt>), Error> {
        if batch.writes.is_empty() {
            return Ok((Vec::new(), Vec::new()));
        }
        let news = self.replicas.as_ref().map(|all| all.announce(&mut batch).map(Box::new)).transpose()?;
        let notices = batch.writes.iter().filter_map(Notice::of).collect();
        let began = Instant::now();
        let committed = self.store.commit(batch.writes).await;
        let outcome = match committed {
            Ok(_) => "done",
            Err(StoreError::Conflict(_)) => "conflict",
            Err(_) => "failed",
        };
        COMMITS.since([outcome], began);
        let committed = committed.inspect_err(|error| self.disk_space.note(error))?;
        batch.occurrences.into_iter().for_each(Occurrence::count);
        self.notices.tell(notices);
        if let Some((all, news)) = self.replicas.as_ref().zip(news) {
            all.committed(&news);
        }
        let posts: Vec<_> =
            batch.posts.into_iter().zip(committed.event_seqs).map(|(it, seq)| Posted { seq, ..it }).collect();
        posts.iter().for_each(|posted| self.listeners.tell(posted));
        Ok((posts, committed.receipts))
    }
}
