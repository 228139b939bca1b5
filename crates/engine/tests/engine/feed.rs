//! The feed that live pages follow.

use sayso_config::Config;
use sayso_engine::{Batch, Changes, Engine, Setup};
use sayso_machine::event::Event;
use sayso_machine::id::ConversationId;
use sayso_policy::principal::{Principal, Role};

#[tokio::test]
async fn a_reader_who_falls_behind_stalls_nobody_and_is_told_to_read_everything() {
    let home = tempfile::tempdir().unwrap();
    let setup = Setup { home: home.path().into(), config: Config::default(), workspace: home.path().into() };
    let (engine, owner) = (Engine::open(setup).await.unwrap(), Principal::local_owner());
    let other = Principal::new("other", Role::Approver);
    let (mut quick, mut slow) = (engine.storage.feed(&owner).unwrap(), engine.storage.feed(&owner).unwrap());
    for _ in 0..10 {
        let mut batch = Batch::default();
        for (whose, name) in [(&other, "theirs"), (&owner, "own")].into_iter().cycle().take(200) {
            batch.post(&ConversationId::of(whose, name), &whose.name, Event::record("news")).unwrap();
        }
        engine.storage.commit(batch).await.unwrap();
        assert_eq!(quick.next().await, Changes { conversations: ["own".into()].into(), ..Changes::default() });
    }
    assert!(slow.next().await.everything);
}
