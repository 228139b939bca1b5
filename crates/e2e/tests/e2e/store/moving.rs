//! `sayso store copy`, and backups of PostgreSQL.

use sayso_testkit::{McpServer, Postgres, Sayso};
use serde_json::Value;

use super::database;
use crate::outside::sayso;

/// A home with one finished run and one that waits for approval, which it gives.
fn busy_home(settings: &str, mail: &McpServer) -> (Sayso, Value) {
    let sayso = sayso();
    sayso.config(&format!("{settings}\n# Mine.\n{}", mail.stdio_toml("mail")));
    sayso.workflow("send", "name: send\nsteps: [{ id: send, tool: mail.send, args: { to: ann, body: Hi } }]");
    sayso.chat(&["hello", "/run send", "yes"]);
    let waiting = sayso.run(&["run", "send", "--json"]).json();
    (sayso, waiting)
}

fn content(sayso: &Sayso) -> [String; 3] {
    [&["runs", "--json"][..], &["audit", "export"], &["audit", "verify"]].map(|command| sayso.run(command).ok())
}

fn approve(sayso: &Sayso, run: &Value) -> Value {
    sayso.run(&["approve", run["approvals"][0]["id"].as_str().unwrap(), "--json"]).json()
}

#[track_caller]
fn assert_refused(sayso: &Sayso, command: &[&str], why: &str) {
    let output = sayso.run(command);
    assert!(output.code == Some(1) && output.stderr.contains(why), "{command:?}: {output:?}");
    assert!(!output.stderr.contains(Postgres::PASSWORD));
}

#[test]
fn a_copy_takes_the_waiting_runs_and_retires_the_source() {
    let ((postgres, url), mail) = (database(), McpServer::start());
    let (home, waiting) = busy_home("", &mail);
    let settings = std::fs::read_to_string(home.home().join("sayso.toml")).unwrap();
    let server = home.serve();
    assert_refused(&home, &["store", "copy", &url], "held by `sayso serve`");
    server.kill();
    let (taken, other) = (postgres.new_database(), sayso());
    other.config(&format!("store = '{taken}'")).token("bo", "owner");
    assert_refused(&home, &["store", "copy", &taken], "already holds a store");
    let before = content(&home);
    home.config(&format!("store = '{url}'\n{settings}"));
    assert_refused(&home, &["runs"], "move it there with `sayso store copy`");

    home.run(&["store", "copy", &url]).ok();
    assert_eq!(content(&home), before);
    assert_eq!(approve(&home, &waiting)["status"], "succeeded");
    assert!(home.chat(&["/run send"]).contains("Approve"));
    // Again, as after an interruption that came too late to matter.
    home.run(&["store", "copy"]).ok();
    assert_eq!(postgres.sql(&url, "SELECT count(*) FROM sayso.runs"), "3");

    home.config(&settings);
    for command in
        [&["serve", "--listen", "0"][..], &["runs"], &["backup", "b.tar"], &["store", "copy", &postgres.new_database()]]
    {
        assert_refused(&home, command, "is retired");
    }
    assert_eq!(mail.calls_to("send").len(), 2);
}

#[test]
fn a_copy_that_fails_at_any_point_can_be_run_again() {
    let ((postgres, url), mail) = (database(), McpServer::start());
    let (home, waiting) = busy_home("", &mail);
    sayso().config(&format!("store = '{url}'")).run(&["runs"]).ok();
    let fail_on = |table: &str| {
        postgres.sql(
            &url,
            "CREATE OR REPLACE FUNCTION public.die() RETURNS trigger LANGUAGE plpgsql AS
             'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NULL; END'",
        );
        postgres.sql(
            &url,
            &format!("CREATE TRIGGER die AFTER INSERT OR UPDATE ON sayso.{table} EXECUTE FUNCTION public.die()"),
        );
        assert_eq!(home.run(&["store", "copy", &url]).code, Some(1));
        postgres.sql(&url, &format!("DROP TRIGGER die ON sayso.{table}"));
    };
    let before = content(&home);
    fail_on("audit");
    assert_eq!(content(&home), before);
    fail_on("store");
    assert_refused(&home, &["runs"], "was interrupted; run `sayso store copy`");
    assert_refused(&home, &["store", "copy", &postgres.new_database()], "was interrupted");
    home.run(&["store", "copy", &url]).ok();
    assert_eq!(content(&home), before);
    assert_eq!(approve(&home, &waiting)["status"], "succeeded");
}

#[test]
fn a_backup_of_postgres_restores_to_either_database_without_resending() {
    let ((postgres, url), mail) = (database(), McpServer::start());
    let (home, waiting) = busy_home(&format!("store = '{url}'"), &mail);
    let (server, file) = (home.serve(), home.root().join("backup.tar").display().to_string());
    home.run(&["backup", &file]).ok();
    approve(&home, &waiting);
    let status = |home: &Sayso, more: &[&str]| {
        home.run(&[&["audit", "verify"], more].concat()).ok();
        let run = home.run(&[&["runs", waiting["id"].as_str().unwrap(), "--json"], more].concat());
        serde_json::from_str::<Value>(&run.stdout).unwrap()["status"].clone()
    };

    let [plain, empty, replica] = [(); 3].map(|()| sayso());
    empty.config(&format!("store = '{}'", postgres.new_database()));
    for target in [&plain, &empty] {
        target.run(&["restore", &file]).ok();
        assert_eq!(status(target, &[]), "uncertain");
    }
    assert_eq!([&plain, &empty].map(|it| it.home().join("sayso.db").exists()), [true, false]);
    replica.config(&format!("store = '{url}'"));
    assert_refused(&replica, &["restore", &file], "`--replace`");
    assert_refused(&replica, &["restore", &file, "--replace"], "stop every replica first");
    assert_eq!(status(&home, &[]), "succeeded");

    server.kill();
    home.run(&["pause"]).ok();
    let restored = home.run(&["restore", &file, "--replace", "--json"]).json();
    assert_eq!(restored["paused"], true);
    assert_eq!(status(&home, &[]), "uncertain");
    let old = std::path::Path::new(restored["replaced"].as_str().unwrap());
    std::fs::remove_file(old.join("sayso.toml")).unwrap();
    assert_eq!(status(&home, &["--home", old.to_str().unwrap()]), "succeeded");
    assert_eq!(mail.calls_to("send").len(), 2);
}

#[test]
fn the_tables_that_a_copy_moves_are_all_that_there_are() {
    let (postgres, url) = database();
    sayso().config(&format!("store = '{url}'")).run(&["runs"]).ok();
    let sql = "SELECT count(DISTINCT table_name), count(*) FROM information_schema.columns WHERE table_schema = 'sayso'
               AND table_name NOT IN ('store', 'writers', 'shelves', 'unsealed', 'replicas', 'locks', 'turns', 'letters')";
    assert_eq!(postgres.sql(&url, sql), "7|51", "list new tables and columns in the store's `tables.rs`, then here");
}

#[test]
fn a_restore_that_is_killed_before_the_database_commits_changes_nothing() {
    let ((postgres, url), mail) = (database(), McpServer::start());
    let (home, waiting) = busy_home(&format!("store = '{url}'"), &mail);
    let file = home.root().join("backup.tar").display().to_string();
    home.run(&["backup", &file]).ok();
    approve(&home, &waiting);
    let (before, later) = (content(&home), home.workflow("later", "name: later\nsteps: [{ id: a, set: 1 }]"));
    let stall = "CREATE FUNCTION public.stall() RETURNS trigger LANGUAGE plpgsql AS
                 'BEGIN PERFORM pg_sleep(2); RETURN NULL; END';
                 CREATE TRIGGER stall AFTER INSERT ON sayso.audit EXECUTE FUNCTION public.stall()";
    postgres.sql(&url, stall);
    let restore = home.spawn(&["restore", &file, "--replace"]);
    let asleep = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    sayso_testkit::eventually("the load is under way", || (postgres.sql(&url, asleep) == "1").then_some(()));
    restore.kill();
    assert_eq!(content(&home), before);
    assert!(later.exists() && !home.home().join(".sayso-restoring").exists());
}
