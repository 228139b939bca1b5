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
    let mut listeners = [&one, &other].map(|store| store.coordinator().unwrap().hints());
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

#[tokio::test(flavor = "multi_thread")]
async fn a_commit_that_lands_late_holds_up_no_other_and_is_not_missed() {
    let (postgres, url) = database();
    let (slow, quick) = (open(&url).await, open(&url).await);
    quick.commit(vec![start("first")]).await.unwrap();
    // The slow commit has its entry's id by the time that it waits here.
    let stall = "CREATE TABLE public.go (); CREATE FUNCTION public.stall() RETURNS trigger LANGUAGE plpgsql AS
                 'BEGIN WHILE NOT EXISTS (SELECT FROM public.go) LOOP PERFORM pg_sleep(0.01); END LOOP; RETURN NULL; END';
                 CREATE TRIGGER stall AFTER INSERT ON sayso.unsealed FOR EACH ROW WHEN (NEW.payload = 'slow')
                 EXECUTE FUNCTION public.stall()";
    postgres.sql(&url, stall);
    let late = tokio::spawn(async move { slow.commit(vec![start("slow"), event("a", ""), audit("slow")]).await });
    let asleep = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    sayso_testkit::eventually("the slow commit is under way", || (postgres.sql(&url, asleep) == "1").then_some(()));

    quick.commit(vec![start("quick"), event("b", ""), audit("quick")]).await.unwrap();
    let after = async |seq| Vec::from_iter(quick.audit(seq, 9).await.unwrap().into_iter().flat_map(|it| it.payload));
    assert_eq!(after(0).await, ["quick"]);
    postgres.sql(&url, "INSERT INTO public.go DEFAULT VALUES");
    late.await.unwrap().unwrap();
    assert_eq!(after(1).await, ["slow"]);
    assert!(matches!(verify_audit(quick.as_ref()).await, Ok(AuditCheck::Intact { entries: 2, .. })));
}

#[tokio::test(flavor = "multi_thread")]
async fn one_of_the_replicas_that_make_a_document_at_once_wins() {
    let (_postgres, url) = database();
    let stores = join_all([(); 3].map(|()| open(&url))).await;
    for key in (0..50).map(|n| n.to_string()) {
        let outcomes = join_all(stores.iter().map(|it| it.commit(vec![put(&key, Expect::Absent, None, "")]))).await;
        let lost = outcomes.iter().filter(|it| matches!(it, Err(StoreError::Conflict(_)))).count();
        assert_eq!((outcomes.iter().flatten().count(), lost), (1, 2), "{outcomes:?}");
    }
}

#[tokio::test]
async fn a_due_run_is_claimed_once_until_the_claim_runs_out() {
    let (_postgres, store) = fresh().await;
    store.commit(vec![start("r"), park("r", "waiting", Some(10))]).await.unwrap();
    for (now, claimed) in [(9, 0), (10, 1), (29, 0), (30, 1)] {
        assert_eq!(store.coordinator().unwrap().claim_due(now, now + 20, 9).await.unwrap().len(), claimed, "{now}");
    }
}

#[tokio::test]
async fn a_snapshot_chains_the_entries_that_are_not_sealed_yet() {
    let ((_postgres, url), folder) = (database(), tempfile::tempdir().unwrap());
    let store = open(&url).await;
    store.commit(vec![audit("1")]).await.unwrap();
    assert_eq!(store.last_audit_seq().await, Ok(1));
    store.commit(vec![audit("2"), audit("3")]).await.unwrap();
    drop(store);
    let file = folder.path().join("copy.db");
    transfer::snapshot(folder.path(), Some(&url), &file).await.unwrap();
    let copied = verify_audit(&SqliteStore::open(file).unwrap()).await;
    assert!(matches!(copied, Ok(AuditCheck::Intact { entries: 3, .. })));
    assert_eq!(copied, verify_audit(open(&url).await.as_ref()).await);
}
