//! The life of a pairing link.

use jiff::{SignedDuration, Timestamp};
use sayso_config::Config;
use sayso_engine::{Batch, Engine, Error, Kind, Setup};
use sayso_policy::principal::Principal;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A link as it is stored, so that the test can make it older.
#[derive(Serialize, Deserialize)]
struct Link(Value);

impl Kind for Link {
    const NAME: &'static str = "pairing_code";
}

#[tokio::test]
async fn a_link_is_stored_hashed_and_lapses_after_ten_minutes() {
    let home = tempfile::tempdir().unwrap();
    let setup = Setup { home: home.path().into(), config: Config::default(), workspace: home.path().into() };
    let (engine, life) = (Engine::open(setup).await.unwrap(), SignedDuration::from_mins(10));
    for (age, works) in [(SignedDuration::from_mins(5), true), (life, false)] {
        let (made, _) = engine.identity.pairing_code(&Principal::local_owner(), "ann", None).await.unwrap();
        assert!(made.expires_at <= Timestamp::now() + life);
        let mut stored = engine.storage.documents::<Link>().await.unwrap().pop().unwrap();
        assert!(!format!("{}{}", stored.key, stored.value.0).contains(&made.code));
        assert_eq!(stored.value.0["lapses_at"], json!(made.expires_at));

        stored.value.0["lapses_at"] = json!(made.expires_at - age);
        let mut batch = Batch::default();
        batch.put(&stored.key, "owner", &stored.value).unwrap();
        engine.storage.commit(batch).await.unwrap();
        let refusal = Error::Unauthorized("that link is used up or out of date".into());
        assert_eq!(engine.identity.pair(&made.code, 1).await.err(), (!works).then_some(refusal));
    }
}
