//! What the metrics and the traces are told about runs, and whether this process is fit for more.

use std::time::Duration;

use sayso_machine::id::RunId;
use sayso_machine::prompt::QuestionKind;
use sayso_machine::run::{Change, Ending, Entry, Record, RunSpec};
use sayso_machine::status::{Origin, Status};
use sayso_policy::gate::Verdict;
use sayso_telemetry::Place;
use sayso_telemetry::metrics::{
    self, DECISIONS, RUNS_ENDED, RUNS_STARTED, UNCERTAIN, UNCERTAIN_RUNS, VERDICTS, WAITING,
};
use sayso_telemetry::trace::{Kind, Span};

use crate::{Engine, Error, PromptKind};

const STORE_PATIENCE: Duration = Duration::from_secs(3);

/// Something to count once it is committed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Occurrence {
    Started(&'static str),
    Ended(&'static str),
    Verdict(Verdict),
    Decided(&'static str),
    Doubted,
}

impl Occurrence {
    /// `approved` is how many of the calls among `entries` went on a person's yes, and so were counted when they asked.
    pub fn among(entries: &[Entry], mut approved: usize) -> impl Iterator<Item = Self> {
        entries.iter().filter_map(move |entry| match &entry.record {
            Record::Started(spec) => Some(Self::Started(spec.origin.kind())),
            Record::Closed { status, .. } => Some(Self::Ended(status.as_str())),
            Record::Step { change, .. } => match change {
                Change::Called { .. } if approved > 0 => {
                    approved -= 1;
                    None
                }
                Change::Called { .. } => Some(Self::Verdict(Verdict::Allow)),
                Change::Held { approval, .. } if approval.covers.is_empty() => Some(Self::Verdict(Verdict::Ask)),
                Change::Finished(Ending { withheld: Some((Verdict::Deny, _)), .. }) => {
                    Some(Self::Verdict(Verdict::Deny))
                }
                Change::Asked(question) if question.kind == QuestionKind::Uncertain => Some(Self::Doubted),
                Change::Resolved { status, .. } => Some(Self::Decided(status.as_str())),
                _ => None,
            },
            Record::Paused | Record::Resumed | Record::Restored | Record::Stopped { .. } => None,
        })
    }

    pub fn count(self) {
        match self {
            Self::Started(origin) => RUNS_STARTED.count([origin]),
            Self::Ended(status) => RUNS_ENDED.count([status]),
            Self::Verdict(verdict) => VERDICTS.count([verdict.as_str()]),
            Self::Decided(status) => DECISIONS.count([status]),
            Self::Doubted => UNCERTAIN.count([]),
        }
    }
}

/// The span of one stretch of a run, from when something moves it until it waits or ends. Each stretch after the first
/// is a child of the first, with a link to whatever moved the run again.
pub(crate) fn stretch(id: &RunId, spec: &RunSpec) -> Span {
    let span = Span::under(spec.trace.as_deref(), Kind::Internal, &["run"]);
    span.set("sayso.run.id", id.as_str());
    span.set("sayso.run.origin", spec.origin.kind());
    span
}

pub(crate) fn end_stretch(span: Span, status: Status) {
    span.set("sayso.run.status", status.as_str());
    if matches!(status, Status::Failed | Status::Uncertain) {
        span.fail();
    }
}

impl Engine {
    /// A place among the moving runs, for a new one. A schedule has no one to try again, so it always gets one.
    pub(crate) fn admit_run(&self, origin: &Origin) -> Result<Place, Error> {
        if let Origin::Schedule { .. } = origin {
            return Ok(self.moving.insist());
        }
        self.moving.enter().ok_or_else(|| Error::busy(self.moving.limit(), "runs are moving", "moving_runs"))
    }

    /// Fails if the store does not answer or has no room, if this replica can start nothing, or if this process is stopping.
    pub async fn check_ready(&self) -> Result<(), Error> {
        let tried = async { self.store.last_audit_seq().await.map_err(Error::from).and(self.check_room().await) };
        let why = match tokio::time::timeout(STORE_PATIENCE, tried).await {
            _ if self.draining.is_cancelled() => return Err(Error::stopping()),
            Ok(Ok(())) if self.in_step().is_err() => {
                return Err(Error::Unavailable("this replica differs from the others; the log says how".into()));
            }
            Ok(Ok(())) if self.has_lease() => return Ok(()),
            Ok(Ok(())) => "this replica's lease cannot be renewed".into(),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer in {STORE_PATIENCE:?}"),
        };
        // Anyone may ask, so the cause is only logged.
        tracing::warn!("not ready: {why}");
        Err(Error::Unavailable("the store does not answer, or is full; the log says which".into()))
    }

    /// The metrics of this process, in Prometheus's text format. They name no person and no run, so any role may read
    /// them.
    pub async fn metrics(&self) -> String {
        // A failing store is when the rest is needed most.
        let _ = tokio::time::timeout(STORE_PATIENCE, self.count_waiting()).await;
        UNCERTAIN.add([], 0);
        metrics::render()
    }

    async fn count_waiting(&self) -> Result<(), Error> {
        for kind in [PromptKind::Approval, PromptKind::Question].map(PromptKind::as_str) {
            WAITING.set([kind], self.store.count_pending(kind).await?);
        }
        UNCERTAIN_RUNS.set([], self.runs_with(Status::Uncertain).await?.len() as u64);
        Ok(())
    }
}
