//! What the metrics and the traces are told about runs.

use sayso_machine::id::RunId;
use sayso_machine::prompt::QuestionKind;
use sayso_machine::run::{Change, Ending, Entry, Record, RunSpec};
use sayso_machine::status::Status;
use sayso_policy::gate::Verdict;
use sayso_telemetry::metrics::{DECISIONS, RUNS_ENDED, RUNS_STARTED, UNCERTAIN, VERDICTS};
use sayso_telemetry::trace::{Kind, Span};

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
