//! The runs that an engine keeps in memory, when another moves them.

use std::path::Path;

use sayso_config::Config;
use sayso_engine::{Engine, Error, Setup, Start};
use sayso_machine::prompt::Answer;
use sayso_machine::status::{RunView, Status};
use sayso_policy::principal::Principal;
use sayso_store::{Forget, NewRun, Write};
use serde_json::Value;

async fn open(home: &Path) -> Engine {
    Engine::open(Setup { home: home.into(), config: Config::default(), workspace: home.into() }).await.unwrap()
}

/// Starts a run that does `step` fifty times.
async fn start(home: &Path, step: &str) -> (Engine, RunView) {
    std::fs::create_dir(home.join("workflows")).unwrap();
    let yaml = format!("name: long\nsteps: [{{ id: all, repeat: 50, steps: [{{ id: it, {step} }}] }}]");
    std::fs::write(home.join("workflows/long.yaml"), yaml).unwrap();
    let engine = open(home).await;
    let start = Start::new(engine.workflows.get("long").await.unwrap(), Value::Null);
    let run = engine.runs.start(&Principal::local_owner(), start).await.unwrap();
    (engine, run)
}

#[tokio::test]
async fn a_kept_run_follows_its_journal_as_that_grows_goes_back_and_is_removed() {
    let (home, owner) = (tempfile::tempdir().unwrap(), Principal::local_owner());
    let (mover, first) = start(home.path(), "ask: Again?").await;
    let (reader, id, mut run) = (open(home.path()).await, first.id.clone(), first.clone());
    for _ in 0..40 {
        run = mover.runs.answer(&owner, &run.questions[0].id, Answer::Text("yes".into())).await.unwrap();
        assert_eq!(reader.runs.get(&owner, &id).await.unwrap(), run);
    }

    let store = sayso_store::open(home.path(), None).await.unwrap();
    let mut records = store.journal(&id).await.unwrap().unwrap().records;
    records.truncate(first.seq as usize);
    let (workflow, requester) = (first.workflow.clone(), owner.name.clone());
    let forget = || vec![Write::Forget(Forget::Run(id.clone()))];
    let earlier = vec![
        Write::NewRun(NewRun { id: id.clone(), workflow, requester, origin: "direct", trigger: None, at: 0 }),
        Write::Append {
            run: id.clone(),
            expected_seq: 0,
            epoch: 0,
            records,
            status: "waiting",
            wake_at: None,
            lease: None,
        },
    ];
    store.commit(forget()).await.unwrap();
    store.commit(earlier).await.unwrap();
    assert_eq!(reader.runs.get(&owner, &id).await.unwrap(), first);

    store.commit(forget()).await.unwrap();
    assert!(matches!(mover.runs.get(&owner, &id).await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn following_a_run_sits_through_all_its_short_waits() {
    let home = tempfile::tempdir().unwrap();
    let (engine, run) = start(home.path(), "wait: 1ms").await;
    let run = engine.runs.follow(run).await.unwrap();
    assert_eq!((run.status, run.steps.len()), (Status::Succeeded, 51));
    assert_eq!(open(home.path()).await.runs.get(&Principal::local_owner(), &run.id).await.unwrap(), run);
}
