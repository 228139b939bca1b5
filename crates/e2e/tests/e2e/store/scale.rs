//! What a large store costs, counted in the rows that the server reads.

use sayso_machine::id::{ConversationId, RunId};
use sayso_store::*;
use sayso_testkit::eventually;

use super::samples::*;
use super::{database, open};

/// One of every kind of read and write. The filters want the oldest rows, or none, where a scan would cost the most.
async fn work(store: &dyn Store, name: &str) {
    for choice in 0..128 {
        let on = |bit: u32| choice >> bit & 1 == 1;
        let filter = RunFilter {
            status: on(0).then_some("waiting"),
            requester: on(1).then(|| "rare".into()),
            workflow: on(2).then(|| "rare".into()),
            trigger: on(3).then(|| "rare".into()),
            except_origin: on(4).then_some("lookup"),
            since: on(5).then_some(100),
            until: on(5).then_some(150),
            before: on(6).then_some(50_000),
            limit: 5,
        };
        store.runs(filter).await.unwrap();
        let filter = PromptFilter {
            status: on(0).then_some("pending"),
            requester: on(1).then(|| "rare".into()),
            conversation: on(2).then(|| ConversationId::new("rare")),
            kind: on(3).then_some("question"),
            newest: on(4),
            after: if on(5) { 50 } else { 0 },
            limit: 5,
        };
        store.prompts(filter).await.unwrap();
    }
    store.commit(vec![start(name), Write::OpenPrompt(prompt(name)), put(name, Expect::Any, None, "")]).await.unwrap();
    let delete = Write::Delete { kind: "schedule", key: name.into(), expect: Expect::Any };
    store
        .commit(vec![append(name, 0, 0, &["1"]), close(name, "ann"), event("ann/c", ""), audit(""), delete])
        .await
        .unwrap();
    store.journal(&RunId::new(name)).await.unwrap().unwrap();
    store.conversations("ann", 5).await.unwrap();
    store.next_wakes(5).await.unwrap();
    store.commit(vec![Write::Forget(Forget::Run(RunId::new(name)))]).await.unwrap();
}

/// `SAYSO_RUNS` sets the size.
#[tokio::test(flavor = "multi_thread")]
async fn plans_made_for_an_empty_store_read_few_rows_of_a_large_one() {
    let size = std::env::var("SAYSO_RUNS").map_or(100_000, |it| it.parse().unwrap());
    let (postgres, url) = database();
    postgres.sql(&url, "ALTER SYSTEM SET autovacuum = off");
    postgres.restart();
    let store = open(&url).await;
    work(store.as_ref(), "first").await;
    let rows = format!(
        "FROM generate_series(2, {size}) AS n, LATERAL (SELECT CASE WHEN n < 20 THEN 'rare' ELSE 'usual' END AS name) AS it"
    );
    postgres.sql(&url, &format!("SET search_path = sayso;
        INSERT INTO runs SELECT n, 'r' || n, name, name, (ARRAY['direct', 'lookup'])[n % 2 + 1], name,
            CASE WHEN n % 1000 = 7 THEN 'waiting' ELSE 'succeeded' END, 1, 0, NULL, NULL, n, n {rows};
        INSERT INTO records SELECT (n::int8 << 32) + 1, name, n, NULL, NULL, '' {rows};
        INSERT INTO prompts SELECT n, 'r' || n || '-2', 'r' || n, 'approval', 'approved', name, name, n, name, n, '' {rows};
        INSERT INTO events SELECT 'ann/c', n, name, n, '' {rows};
        INSERT INTO documents SELECT 'schedule', 'k' || n, 1, name, NULL, '' {rows};
        SELECT resume_numbering()"));
    work(store.as_ref(), "unanalysed").await;
    postgres.sql(&url, "ANALYZE");
    work(store.as_ref(), "analysed").await;

    // A session reports its counts as it ends.
    drop(store);
    let sessions = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'sayso'";
    eventually("the sessions end", || (postgres.sql(&url, sessions) == "0").then_some(()));
    let sql = "SELECT indexrelname, idx_tup_read FROM pg_stat_user_indexes UNION ALL
               SELECT relname, seq_tup_read FROM pg_stat_user_tables";
    let read = postgres.sql(&url, sql);
    let total: u64 = read.lines().map(|line| line.split_once('|').unwrap().1.parse::<u64>().unwrap()).sum();
    println!("{total} rows were read");
    assert!((1000..40_000).contains(&total), "{read}");
}
