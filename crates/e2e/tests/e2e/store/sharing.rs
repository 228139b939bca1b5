//! Several stores on one database, as replicas have.

use futures::future::join_all;
use sayso_machine::id::ConversationId;
use sayso_store::*;

use super::samples::*;
use super::{database, fresh, open};

#[tokio::test(flavor = "multi_thread")]
async fn replicas_that_start_together_share_one_chain_and_one_numbering() {
    let (_postgres, url) = database();
    let stores = join_all([(); 3].map(|()| open(&url))).await;
    stores[0].commit((0..40).map(|n| Write::OpenPrompt(prompt(&format!("p{n}")))).collect()).await.unwrap();
    let decide = async |store: &SharedStore| {
        let mut won = 0;
        for n in 0..40 {
            let writes = vec![close(&format!("p{n}"), "ann"), start(&format!("r{n}")), event("c", "won"), audit("won")];
            won += u64::from(store.commit(writes).await.is_ok());
        }
        won
    };
    let follow = async {
        let mut seen = 0;
        while seen < 40 {
            let range = EventRange::After { seq: seen, limit: 99 };
            for event in stores[2].events(&ConversationId::new("c"), range).await.unwrap() {
                seen += 1;
                assert_eq!(event.seq, seen);
            }
        }
    };
    let (won, ()) = tokio::join!(join_all(stores.iter().map(decide)), follow);
    assert_eq!(won.iter().sum::<u64>(), 40);
    let runs = stores[1].runs(RunFilter { limit: 99, ..RunFilter::default() }).await.unwrap();
    assert!(runs.iter().map(|run| run.number).eq((1..=40).rev()));
    assert!(matches!(verify_audit(stores[1].as_ref()).await, Ok(AuditCheck::Intact { entries: 40, .. })));
}

#[tokio::test]
async fn a_hint_reaches_every_replica_only_if_its_commit_goes_ahead() {
    let (postgres, url) = database();
    let (one, other) = (open(&url).await, open(&url).await);
    let mut listeners = [one.hints(), other.hints()];
    for round in ["first", "after\0a restart"] {
        for hints in &mut listeners {
            assert_eq!(hints.recv().await, Ok(Hint::Missed));
        }
        one.commit(vec![Write::Hint("undone".into()), close("none", "ann")]).await.unwrap_err();
        one.commit(vec![Write::Hint(round.into())]).await.unwrap();
        for hints in &mut listeners {
            assert_eq!(hints.recv().await, Ok(Hint::Said(round.into())));
        }
        postgres.restart();
    }
}

#[tokio::test]
async fn a_commit_that_the_server_rejects_takes_no_other_with_it() {
    let (_postgres, store) = fresh().await;
    let too_long_to_index: String = (0..200).map(|n: u8| sayso_workflow::digest::of_bytes(&[n])).collect();
    let keys = ["before", &too_long_to_index, "after"];
    let outcomes = join_all(keys.map(|key| store.commit(vec![audit(key), put(key, Expect::Any, None, "")]))).await;
    assert!(matches!(outcomes[..], [Ok(_), Err(StoreError::Failed(_)), Ok(_)]), "{outcomes:?}");
    assert!(matches!(verify_audit(store.as_ref()).await, Ok(AuditCheck::Intact { entries: 2, .. })));
}
