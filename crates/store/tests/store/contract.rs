//! What every store must do. Each case sees only `dyn Store`, and runs on the one that the parent module's `fresh`
//! gives: SQLite here, and PostgreSQL in `crates/e2e`.

use futures::future::join_all;
use sayso_machine::id::{ConversationId, PromptId, RunId};
use sayso_store::*;

use super::samples::*;

macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        mod cases {
            $(#[tokio::test]
            async fn $case() {
                let (_place, store) = super::super::fresh().await;
                super::$case(store.as_ref()).await;
            })*
        }
    };
}

cases![
    a_journal_reads_back_as_it_was_written,
    a_stale_sequence_or_epoch_is_a_conflict,
    a_conflict_undoes_its_own_commit_and_no_other,
    one_of_many_simultaneous_decisions_wins,
    a_commit_outlives_its_caller,
    every_run_filter_agrees_with_a_plain_scan,
    every_prompt_filter_agrees_with_a_plain_scan,
    wakes_come_earliest_first,
    each_conversation_counts_its_own_events,
    documents_check_their_versions,
    documents_list_by_key_and_by_due_time,
    the_audit_chain_verifies_across_pages,
    a_lease_lasts_until_the_next_append,
    any_text_is_stored_whole_and_sorts_by_its_bytes,
    conversations_list_the_latest_first,
    writes_to_one_document_in_one_commit_follow_each_other,
    what_is_forgotten_goes_and_its_numbers_are_not_reused,
];

async fn conflicts(store: &dyn Store, write: Write) -> bool {
    matches!(store.commit(vec![write]).await, Err(StoreError::Conflict(_)))
}

async fn a_journal_reads_back_as_it_was_written(store: &dyn Store) {
    let odd = "{\"n\":18446744073709551615,\"s\":\"é\\u0000你\"}";
    let writes = vec![start("r"), start("s"), append("r", 0, 0, &["1", odd]), append("s", 0, 0, &["other"])];
    assert_eq!(store.commit(writes).await.unwrap().receipts.len(), 2);
    let last = RecordRow { principal: "bo".into(), at: 8, step: None, body: "3".into() };
    let (run, records) = (RunId::new("r"), vec![last.clone()]);
    let write =
        Write::Append { run, expected_seq: 2, epoch: 0, records, status: "waiting", wake_at: Some(70), lease: None };
    store.commit(vec![write]).await.unwrap();

    let journal = store.journal(&RunId::new("r")).await.unwrap().unwrap();
    assert_eq!(journal.records, [record("1"), record(odd), last]);
    let RunRow { status, seq, epoch, wake_at, created_at, updated_at, .. } = journal.run;
    assert_eq!((status.as_str(), seq, epoch, wake_at, created_at, updated_at), ("waiting", 3, 0, Some(70), 1, 8));
    assert_eq!(store.journal(&RunId::new("none")).await, Ok(None));
}

async fn a_stale_sequence_or_epoch_is_a_conflict(store: &dyn Store) {
    let claim = |epoch| Write::Claim { run: RunId::new("r"), epoch };
    store.commit(vec![start("r"), append("r", 0, 0, &["1"]), claim(0)]).await.unwrap();
    let stale = [
        start("r"),
        claim(0),
        append("r", 1, 0, &["old lease"]),
        append("r", 0, 1, &["behind"]),
        append("r", u64::MAX, 1, &["ahead"]),
        append("none", 0, 0, &["no run"]),
    ];
    for write in stale {
        assert!(conflicts(store, write.clone()).await, "{write:?}");
    }
    store.commit(vec![append("r", 1, 1, &["2"])]).await.unwrap();
    assert_eq!(store.journal(&RunId::new("r")).await.unwrap().unwrap().records, [record("1"), record("2")]);
}

async fn a_conflict_undoes_its_own_commit_and_no_other(store: &dyn Store) {
    let commit = |n: u64| {
        let id = format!("r{n}");
        store.commit(vec![start(&id), event("c", &id), audit(&id), append(&id, n % 2, 0, &["1"])])
    };
    for (n, outcome) in join_all((0..60).map(commit)).await.into_iter().enumerate() {
        assert_eq!(outcome.is_ok(), n % 2 == 0);
        assert_eq!(store.journal(&RunId::new(format!("r{n}"))).await.unwrap().is_some(), n % 2 == 0);
    }
    let events = store.events(&ConversationId::new("c"), EventRange::Last(100)).await.unwrap();
    assert_eq!(events.iter().map(|event| event.seq).collect::<Vec<_>>(), (1..=30).collect::<Vec<_>>());
    assert!(matches!(verify_audit(store).await, Ok(AuditCheck::Intact { entries: 30, .. })));
}

async fn one_of_many_simultaneous_decisions_wins(store: &dyn Store) {
    store.commit(vec![Write::OpenPrompt(prompt("p"))]).await.unwrap();
    let outcomes = join_all((0..20).map(|n| store.commit(vec![close("p", &n.to_string())]))).await;
    let winners: Vec<_> = (0..20).filter(|n| outcomes[*n].is_ok()).collect();
    assert_eq!(winners.len(), 1);
    let row = store.prompt(&PromptId::new("p")).await.unwrap().unwrap();
    let closed = Some((winners[0].to_string(), 9));
    assert_eq!(row, PromptRow { number: row.number, status: "approved".into(), closed, ..prompt("p") });
    assert!(conflicts(store, Write::OpenPrompt(prompt("p"))).await);
    assert!(conflicts(store, close("none", "ann")).await);
}

async fn a_commit_outlives_its_caller(store: &dyn Store) {
    let mut abandoned = store.commit(vec![start("r")]);
    let _ = futures::poll!(&mut abandoned);
    drop(abandoned);
    assert!(conflicts(store, start("r")).await);
}

async fn every_run_filter_agrees_with_a_plain_scan(store: &dyn Store) {
    let mut writes = Vec::new();
    for n in 0..210 {
        let id = format!("r{n}");
        writes.push(Write::NewRun(NewRun {
            workflow: format!("w{}", n % 2),
            requester: format!("p{}", n % 3),
            origin: ["direct", "lookup", "plan", "lookup", "schedule"][n % 5],
            trigger: (n % 11 < 4).then(|| "nightly".into()),
            // The clock steps back now and then.
            at: (n - n % 4 + 3 - n % 4) as i64,
            ..new_run(&id)
        }));
        writes.push(park(&id, ["waiting", "succeeded", "failed"][n % 7 % 3], None));
    }
    store.commit(writes).await.unwrap();
    let all = store.runs(RunFilter { limit: usize::MAX, ..RunFilter::default() }).await.unwrap();
    assert!(all.iter().map(|run| run.id.to_string()).eq((0..210).rev().map(|n| format!("r{n}"))));

    for choice in 0..256 {
        let on = |bit: u32| choice >> bit & 1 == 1;
        let filter = RunFilter {
            status: on(0).then_some("waiting"),
            requester: on(1).then(|| "p1".into()),
            workflow: on(2).then(|| "w0".into()),
            trigger: on(3).then(|| "nightly".into()),
            except_origin: on(4).then_some("lookup"),
            since: on(5).then_some(41),
            until: on(6).then_some(170),
            before: on(7).then_some(all[60].number),
            limit: 25,
        };
        let expected = all.iter().filter(|run| {
            (!on(0) || run.status == "waiting")
                && (!on(1) || run.requester == "p1")
                && (!on(2) || run.workflow == "w0")
                && (!on(3) || run.trigger.is_some())
                && (!on(4) || run.origin != "lookup")
                && (!on(5) || run.created_at >= 41)
                && (!on(6) || run.created_at < 170)
                && (!on(7) || run.number < all[60].number)
        });
        let expected: Vec<_> = expected.take(25).cloned().collect();
        assert_eq!(store.runs(filter.clone()).await.unwrap(), expected, "{filter:?}");
    }
    assert_eq!(store.runs(RunFilter { since: Some(999), limit: 5, ..RunFilter::default() }).await, Ok(vec![]));
}

async fn every_prompt_filter_agrees_with_a_plain_scan(store: &dyn Store) {
    let mut writes = Vec::new();
    for n in 0..105 {
        let id = format!("p{n}");
        writes.push(Write::OpenPrompt(PromptRow {
            kind: ["approval", "question"][n % 2].into(),
            requester: format!("p{}", n % 3),
            conversation: (n % 5 < 3).then(|| ConversationId::new("c")),
            ..prompt(&id)
        }));
        writes.extend((n % 7 < 3).then(|| close(&id, "ann")));
    }
    store.commit(writes).await.unwrap();
    let all = store.prompts(PromptFilter { limit: 999, ..PromptFilter::default() }).await.unwrap();
    assert!(all.iter().map(|prompt| prompt.id.to_string()).eq((0..105).map(|n| format!("p{n}"))));
    let pending = all.iter().filter(|it| it.kind == "approval" && it.status == "pending").count();
    assert_eq!(store.count_pending("approval").await.unwrap(), pending as u64);

    for choice in 0..64 {
        let on = |bit: u32| choice >> bit & 1 == 1;
        let filter = PromptFilter {
            newest: on(5),
            kind: on(0).then_some("approval"),
            status: on(1).then_some("pending"),
            requester: on(2).then(|| "p1".into()),
            conversation: on(3).then(|| ConversationId::new("c")),
            after: if on(4) { all[40].number } else { 0 },
            limit: 12,
        };
        let expected = all.iter().filter(|prompt| {
            (!on(0) || prompt.kind == "approval")
                && (!on(1) || prompt.status == "pending")
                && (!on(2) || prompt.requester == "p1")
                && (!on(3) || prompt.conversation.is_some())
                && prompt.number > filter.after
        });
        let mut expected: Vec<_> = expected.cloned().collect();
        if filter.newest {
            expected.reverse();
        }
        expected.truncate(12);
        assert_eq!(store.prompts(filter.clone()).await.unwrap(), expected, "{filter:?}");
    }
}

async fn wakes_come_earliest_first(store: &dyn Store) {
    for (id, wake_at) in [("a", Some(30)), ("b", None), ("c", Some(10)), ("d", Some(20)), ("e", Some(40))] {
        store.commit(vec![start(id), park(id, "waiting", wake_at)]).await.unwrap();
    }
    store.commit(vec![park("d", "succeeded", None)]).await.unwrap();
    assert_eq!(store.next_wakes(2).await.unwrap(), [(RunId::new("c"), 10), (RunId::new("a"), 30)]);
}

async fn each_conversation_counts_its_own_events(store: &dyn Store) {
    let writes = vec![event("a", "1"), event("b", "x"), event("a", "2"), event("a", "3")];
    assert_eq!(store.commit(writes).await.unwrap().event_seqs, [1, 1, 2, 3]);
    let bodies = async |range| {
        let events = store.events(&ConversationId::new("a"), range).await.unwrap();
        events.into_iter().map(|event| event.body).collect::<String>()
    };
    assert_eq!(bodies(EventRange::Last(2)).await, "23");
    assert_eq!(bodies(EventRange::After { seq: 1, limit: 1 }).await, "2");
    assert_eq!(bodies(EventRange::After { seq: u64::MAX, limit: 9 }).await, "");
}

async fn documents_check_their_versions(store: &dyn Store) {
    let delete = |expect| Write::Delete { kind: "schedule", key: "k".into(), expect };
    assert!(conflicts(store, put("k", Expect::Version(1), None, "early")).await);
    store.commit(vec![put("k", Expect::Absent, Some(5), "1"), put("k", Expect::Any, Some(6), "2")]).await.unwrap();
    for stale in
        [put("k", Expect::Absent, None, ""), put("k", Expect::Version(1), None, ""), delete(Expect::Version(1))]
    {
        assert!(conflicts(store, stale).await);
    }
    store.commit(vec![put("k", Expect::Version(2), None, "3")]).await.unwrap();
    let expected = Document { key: "k".into(), version: 3, principal: "ann".into(), due_at: None, body: "3".into() };
    assert_eq!(store.document("schedule", "k").await, Ok(Some(expected)));
    assert_eq!(store.document("token", "k").await, Ok(None));
    store.commit(vec![delete(Expect::Version(3)), delete(Expect::Any)]).await.unwrap();
    assert_eq!(store.document("schedule", "k").await, Ok(None));
}

async fn documents_list_by_key_and_by_due_time(store: &dyn Store) {
    let writes = [("c", Some(1)), ("a", Some(3)), ("d", Some(2)), ("b", None)];
    store.commit(writes.map(|(key, due_at)| put(key, Expect::Any, due_at, "")).into()).await.unwrap();
    let keys = |documents: Vec<Document>| documents.into_iter().map(|document| document.key).collect::<String>();
    assert_eq!(keys(store.documents("schedule", "a", 2).await.unwrap()), "bc");
    assert_eq!(keys(store.next_due("schedule", 9).await.unwrap()), "cda");
    assert_eq!(keys(store.documents("token", "", 9).await.unwrap()), "");
}

async fn the_audit_chain_verifies_across_pages(store: &dyn Store) {
    assert!(matches!(verify_audit(store).await, Ok(AuditCheck::Intact { entries: 0, .. })));
    store.commit((0..1500).map(|n| audit(&n.to_string())).collect()).await.unwrap();
    let last = store.audit(1499, 9).await.unwrap().remove(0);
    assert_eq!(last.payload_hash, sayso_workflow::digest::of_bytes(b"1499"));
    assert_eq!(verify_audit(store).await, Ok(AuditCheck::Intact { entries: 1500, redacted: 0, head: last.hash }));
}

async fn a_lease_lasts_until_the_next_append(store: &dyn Store) {
    let state = async || {
        let run = store.journal(&RunId::new("r")).await.unwrap().unwrap().run;
        (run.lease_owner, run.epoch, run.wake_at, run.status)
    };
    let (run, lease) = (RunId::new("r"), Some("one".to_owned()));
    let leased =
        Write::Append { run, expected_seq: 0, epoch: 0, records: vec![], status: "waiting", wake_at: Some(7), lease };
    store.commit(vec![start("r"), leased, Write::Hint("said".into())]).await.unwrap();
    store.commit(vec![Write::Claim { run: RunId::new("r"), epoch: 0 }]).await.unwrap();
    assert_eq!(state().await, (Some("one".into()), 1, Some(7), "waiting".into()));
    store.commit(vec![append("r", 0, 1, &["1"])]).await.unwrap();
    assert_eq!(state().await, (None, 1, None, "running".into()));
    assert!(matches!(store.commit(vec![Write::Hint("x".repeat(LONGEST_HINT + 1))]).await, Err(StoreError::Failed(_))));
}

async fn any_text_is_stored_whole_and_sorts_by_its_bytes(store: &dyn Store) {
    let texts = [
        "B",
        "a",
        "a\0",
        "a\0\0z",
        "a\u{1}",
        "a\u{1}\u{1}",
        "a\u{1}\u{2}",
        "a\u{2}",
        "a b",
        "a'?1$1\\",
        "a-c",
        "ab",
        "é",
        "🙂",
    ];
    let writes =
        texts.iter().rev().flat_map(|text| [put(text, Expect::Absent, None, text), audit(text), event(text, text)]);
    store.commit(writes.collect()).await.unwrap();
    let documents = store.documents("schedule", "", 99).await.unwrap();
    assert_eq!(documents.iter().map(|it| it.key.as_str()).collect::<Vec<_>>(), texts);
    assert!(documents.iter().all(|it| it.body == it.key));
    assert_eq!(store.events(&ConversationId::new("a\0"), EventRange::Last(9)).await.unwrap()[0].body, "a\0");
    assert!(matches!(verify_audit(store).await, Ok(AuditCheck::Intact { entries: 14, .. })));
}

async fn conversations_list_the_latest_first(store: &dyn Store) {
    let said = [("ann/a", 1), ("ann/B", 2), ("anna/c", 3), ("ann-x/d", 4), ("ann/e", 5), ("ann/a", 6)];
    store.commit(said.map(|(id, at)| event_at(id, at, &at.to_string())).into()).await.unwrap();
    let row =
        |id: &str, last_at, first: &str| ConversationRow { id: ConversationId::new(id), last_at, first: first.into() };
    assert_eq!(
        store.conversations("ann", 9).await.unwrap(),
        [row("ann/a", 6, "1"), row("ann/e", 5, "5"), row("ann/B", 2, "2")]
    );
    assert_eq!(store.conversations("ann", 1).await.unwrap().len(), 1);
}

async fn writes_to_one_document_in_one_commit_follow_each_other(store: &dyn Store) {
    let (put, delete) =
        (|expect| put("k", expect, None, ""), Write::Delete { kind: "schedule", key: "k".into(), expect: Expect::Any });
    let steps = [
        (vec![put(Expect::Any), put(Expect::Absent)], None),
        (vec![put(Expect::Any), put(Expect::Version(1))], Some(2)),
        (vec![put(Expect::Any), put(Expect::Version(2))], Some(2)),
        (vec![put(Expect::Any), put(Expect::Version(3)), put(Expect::Any)], Some(5)),
        (vec![delete.clone(), put(Expect::Version(5))], Some(5)),
        (vec![put(Expect::Any), delete, put(Expect::Absent)], Some(1)),
    ];
    for (writes, version) in steps {
        let outcome = store.commit(writes.clone()).await;
        assert_eq!(
            store.document("schedule", "k").await.unwrap().map(|it| it.version),
            version,
            "{writes:?}: {outcome:?}"
        );
    }
}

async fn what_is_forgotten_goes_and_its_numbers_are_not_reused(store: &dyn Store) {
    let work = |id: &str| {
        let asked =
            [2, 10].map(|seq| Write::OpenPrompt(PromptRow { run: RunId::new(id), ..prompt(&format!("{id}-{seq}")) }));
        [start(id), append(id, 0, 0, &[id]), event("a", id), audit(id)].into_iter().chain(asked).collect()
    };
    for id in ["r1", "r0", "r"] {
        store.commit(work(id)).await.unwrap();
    }
    store.commit(vec![event_at("b", 7, ""), event("c", "")]).await.unwrap();
    let first = |id: &str, at| (ConversationId::new(id), at);
    assert_eq!(store.conversations_after(&ConversationId::new(""), 2).await.unwrap(), [first("a", 2), first("b", 7)]);
    assert_eq!(store.last_audit_seq().await, Ok(3));
    let events = Forget::Events { conversation: ConversationId::new("a"), through: 3 };
    let forget = [Forget::Run(RunId::new("r")), Forget::Run(RunId::new("r0")), events, Forget::Payload(3)];
    for _twice in 0..2 {
        store.commit(forget.clone().map(Write::Forget).into()).await.unwrap();
    }
    assert_eq!(store.conversations_after(&ConversationId::new(""), 9).await.unwrap(), [first("b", 7), first("c", 2)]);
    assert_eq!(store.journal(&RunId::new("r")).await, Ok(None));
    assert_eq!(store.journal(&RunId::new("r1")).await.unwrap().unwrap().records, [record("r1")]);

    assert_eq!(store.commit(work("s")).await.unwrap().event_seqs, [4]);
    assert!(store.runs_after(0, 9).await.unwrap().iter().map(|run| run.number).eq([1, 4]));
    let prompts = store.prompts(PromptFilter { limit: 9, ..PromptFilter::default() }).await.unwrap();
    assert!(prompts.iter().map(|prompt| prompt.number).eq([1, 2, 7, 8]));
    assert!(matches!(verify_audit(store).await, Ok(AuditCheck::Intact { entries: 4, redacted: 1, .. })));

    store.commit(vec![Write::Forget(Forget::EventNumbers { through: 1 << 40 })]).await.unwrap();
    let later = store.commit(vec![event("a", ""), event("new", ""), event("a", "")]).await.unwrap();
    assert_eq!(later.event_seqs, [1, 1, 2].map(|seq| (1 << 40) + seq));
}
