//! Short ways to write the values that the tests commit.

use sayso_machine::id::{ConversationId, PromptId, RunId};
use sayso_store::{Expect, NewRun, PromptRow, RecordRow, Write};

pub fn new_run(id: &str) -> NewRun {
    NewRun {
        id: RunId::new(id),
        workflow: "health".into(),
        requester: "ann".into(),
        origin: "direct",
        trigger: None,
        at: 1,
    }
}

pub fn start(id: &str) -> Write {
    Write::NewRun(new_run(id))
}

pub fn record(body: &str) -> RecordRow {
    RecordRow { principal: "ann".into(), at: 5, step: Some(("each[2].send".into(), 1)), body: body.into() }
}

pub fn append(run: &str, expected_seq: u64, epoch: u64, bodies: &[&str]) -> Write {
    let records = bodies.iter().map(|body| record(body)).collect();
    Write::Append { run: RunId::new(run), expected_seq, epoch, records, status: "running", wake_at: None, lease: None }
}

pub fn park(run: &str, status: &'static str, wake_at: Option<i64>) -> Write {
    Write::Append { run: RunId::new(run), expected_seq: 0, epoch: 0, records: Vec::new(), status, wake_at, lease: None }
}

pub fn prompt(id: &str) -> PromptRow {
    PromptRow {
        number: 0,
        id: PromptId::new(id),
        run: RunId::new("r"),
        kind: "approval".into(),
        status: "pending".into(),
        requester: "ann".into(),
        conversation: None,
        created_at: 3,
        closed: None,
        body: "{}".into(),
    }
}

pub fn close(id: &str, by: &str) -> Write {
    Write::ClosePrompt { id: PromptId::new(id), status: "approved", by: by.into(), at: 9 }
}

pub fn event(conversation: &str, body: &str) -> Write {
    event_at(conversation, 2, body)
}

pub fn event_at(conversation: &str, at: i64, body: &str) -> Write {
    Write::Event { conversation: ConversationId::new(conversation), principal: "ann".into(), at, body: body.into() }
}

pub fn audit(payload: &str) -> Write {
    Write::Audit {
        principal: "ann".into(),
        at: 4,
        action: "approve",
        run: Some(RunId::new("r")),
        payload: payload.into(),
    }
}

pub fn put(key: &str, expect: Expect, due_at: Option<i64>, body: &str) -> Write {
    Write::Put { kind: "schedule", key: key.into(), expect, principal: "ann".into(), due_at, body: body.into() }
}
