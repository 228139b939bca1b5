//! The stored workflows, which retention removes only an hour after their runs.

use jiff::{SignedDuration, Timestamp};
use sayso_config::Config;
use sayso_engine::{Engine, Setup, Start};
use sayso_policy::principal::Principal;
use sayso_workflow::Workflow;
use serde_json::Value;

#[tokio::test]
async fn a_workflow_version_goes_with_its_last_run() {
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir(home.path().join("workflows")).unwrap();
    let setup = Setup { home: home.path().into(), config: Config::default(), workspace: home.path().into() };
    let (engine, owner) = (Engine::open(setup).await.unwrap(), Principal::local_owner());
    let mut runs = Vec::new();
    for (name, step) in [("ends", "set: 1"), ("waits", "wait: 9 days")] {
        let yaml = format!("name: {name}\nsteps: [{{ id: it, {step} }}]");
        std::fs::write(home.path().join(format!("workflows/{name}.yaml")), yaml).unwrap();
        runs.push(
            engine
                .runs
                .start(&owner, Start::new(engine.workflows.get(name).await.unwrap(), Value::Null))
                .await
                .unwrap(),
        );
    }
    let left_after = async |hours| {
        engine.upkeep.forget_before(Timestamp::now() + SignedDuration::from_hours(hours)).await.unwrap();
        engine.storage.documents::<Workflow>().await.unwrap().into_iter().map(|it| it.value.name).collect::<Vec<_>>()
    };
    assert_eq!(left_after(-1).await.len(), 2);
    assert_eq!(left_after(2).await, ["waits"]);
    engine.runs.cancel(&owner, &runs[1].id).await.unwrap();
    assert_eq!(left_after(4).await, [""; 0]);
}
