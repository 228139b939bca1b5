//! The policy that an engine keeps in memory, as grants are given and the rules are edited.

use std::path::Path;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use sayso_config::Config;
use sayso_engine::{Engine, NewGrant, PromptQuery, Setup};
use sayso_policy::gate::{Policy, Verdict};
use sayso_policy::principal::Principal;
use serde_json::json;

async fn open(home: &Path) -> Engine {
    Engine::open(Setup { home: home.into(), config: Config::default(), workspace: home.into() }).await.unwrap()
}

fn edit_rules(home: &Path, verdicts: &[&str]) {
    let rules: Vec<_> =
        verdicts.iter().map(|it| format!("[[rules]]\ntool = 'files.write'\nverdict = '{it}'")).collect();
    std::fs::write(home.join("sayso.toml"), rules.join("\n")).unwrap();
}

fn verdict_on_a_write(engine: &Engine, policy: &Policy) -> Verdict {
    let (owner, workspace) = (Principal::local_owner(), engine.settings.default_workspace().to_string_lossy());
    let gate = policy.gate(&owner.name, Timestamp::now()).within(&workspace);
    gate.judge(policy.catalog.get("files.write").unwrap(), &json!({ "path": "a.txt", "content": "hi" })).verdict
}

#[tokio::test]
async fn a_grant_changes_the_policy_in_place_unless_someone_holds_it() {
    let (home, owner) = (tempfile::tempdir().unwrap(), Principal::local_owner());
    let engine = open(home.path()).await;
    let new = NewGrant {
        tool: Some("files.write".into()),
        args: json!({ "path": "a.txt" }).as_object().unwrap().clone(),
        free: ["content".to_owned()].into(),
        lasts: SignedDuration::from_hours(1),
        ..NewGrant::default()
    };
    let id = engine.grants.give(&owner, new.clone()).await.unwrap().grant.id;
    let place = Arc::as_ptr(&engine.rules.policy().await.unwrap());
    assert_eq!(engine.grants.give(&owner, new).await.unwrap().grant.id, id);
    let held = engine.rules.policy().await.unwrap();
    assert_eq!(Arc::as_ptr(&held), place);

    engine.grants.revoke(&owner, &id).await.unwrap();
    assert_eq!(verdict_on_a_write(&engine, &held), Verdict::Allow);
    assert_eq!(verdict_on_a_write(&engine, &engine.rules.policy().await.unwrap()), Verdict::Ask);
}

#[tokio::test]
async fn an_edit_is_read_for_the_gate_and_its_warnings_but_not_for_an_empty_list_of_prompts() {
    let home = tempfile::tempdir().unwrap();
    let engine = open(home.path()).await;
    edit_rules(home.path(), &["allow"]);
    engine.runs.prompts(&Principal::local_owner(), PromptQuery::pending()).await.unwrap();
    assert!(engine.settings.config().rules.is_empty());
    assert_eq!(verdict_on_a_write(&engine, &engine.rules.policy().await.unwrap()), Verdict::Allow);
    assert_eq!(engine.rules.warnings().await.unwrap(), [""; 0]);

    edit_rules(home.path(), &["allow", "deny"]);
    assert_eq!(verdict_on_a_write(&engine, &engine.rules.policy().await.unwrap()), Verdict::Deny);
    assert!(engine.rules.warnings().await.unwrap().concat().contains("is hidden by rule 2"));
}
