//! A real PgBouncer between Sayso and the database.

use sayso_testkit::{McpServer, Pooler, Postgres};

use super::{Fleet, LONG_LEASE, assert_says};
use crate::outside::sayso;

/// Also gives the URL of the database `postgres` through it.
fn pooled(postgres: &Postgres, mode: &str) -> (Pooler, String) {
    let pooler = postgres.pooler(mode);
    let url = format!("postgres://sayso:{}@127.0.0.1:{}/postgres", Postgres::PASSWORD, pooler.port);
    (pooler, url)
}

#[test]
fn transaction_mode_is_refused_by_name_before_anything_is_written() {
    let (postgres, home) = (Postgres::start(), sayso());
    let (_pooler, url) = pooled(&postgres, "transaction");
    home.config(&format!("store = '{url}'\n[model]\nprovider = 'none'"));
    let commands =
        ["serve --listen 0", "runs", "chat hello", "token create bo --role owner", "backup b.tar", "doctor --listen 0"];
    for command in commands {
        let refused = home.run(&command.split(' ').collect::<Vec<_>>());
        assert_eq!(refused.code, Some(1), "{command}: {refused:?}");
        assert_says(refused.stdout + &refused.stderr, "PgBouncer");
    }
    assert_eq!(postgres.sql(&postgres.url("postgres"), "SELECT to_regnamespace('sayso') IS NULL"), "t");
}

#[test]
fn in_session_mode_a_run_is_approved_and_sent() {
    let postgres = Postgres::start();
    let ((_pooler, store), url) = (pooled(&postgres, "session"), postgres.url("postgres"));
    let fleet = Fleet::on(postgres, McpServer::start(), &store, url, LONG_LEASE);
    let [a, b] = fleet.replicas();
    let run = a.run("send");
    b.decide(&run["approvals"][0], "approve").ok();
    a.sees(&run, "succeeded");
    assert_eq!(fleet.mail.calls_to("send").len(), 1);
}
