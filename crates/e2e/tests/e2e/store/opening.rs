//! URLs, TLS, and databases that must be left alone.

use std::fs;
use std::process::Command;

use sayso_store::{PostgresStore, StoreError};
use sayso_testkit::Postgres;

use super::samples::*;
use super::{database, open};
use crate::outside::sayso;

async fn refusal(url: &str) -> String {
    PostgresStore::open(url).await.err().unwrap_or_else(|| panic!("{url} was opened")).to_string()
}

#[tokio::test]
async fn a_newer_store_is_refused_untouched_even_by_a_replica_that_had_it_open() {
    let (postgres, url) = database();
    let store = open(&url).await;
    postgres.sql(&url, "UPDATE sayso.store SET format = 999");
    assert!(matches!(PostgresStore::open(&url).await, Err(StoreError::Newer { found: 999, .. })));
    assert!(matches!(store.commit(vec![start("r")]).await, Err(StoreError::Newer { found: 999, .. })));
    assert_eq!(postgres.sql(&url, "SELECT format, (SELECT count(*) FROM sayso.runs) FROM sayso.store"), "999|0");
}

#[tokio::test]
async fn other_tables_are_left_alone() {
    let (postgres, url) = database();
    postgres.sql(&url, "CREATE TABLE runs (miles int); CREATE SCHEMA sayso; CREATE TABLE sayso.recipes (name text)");
    assert!(refusal(&url).await.contains("is not a Sayso store"));
    postgres.sql(&url, "DROP TABLE sayso.recipes");
    open(&url).await.commit(vec![start("r")]).await.unwrap();
    assert_eq!(postgres.sql(&url, "SELECT count(*) FROM public.runs"), "0");
}

#[test]
fn every_mistake_in_the_url_is_named_without_the_password() {
    let (postgres, url) = database();
    let mut sayso = sayso();
    sayso.env("SAYSO_LOG", "trace");
    let cases = [
        (url.replace("-log", "-log-wrong"), "password authentication failed"),
        (url.replace("-log", "-log@for-any/x"), "`%40`"),
        (postgres.url("missing"), "does not exist; create it first"),
        (format!("{url}?sslmode=require"), "does not support TLS"),
        (format!("{}?hostaddr=127.0.0.1", url.replace("127.0.0.1", "db.sayso.test")), "must prove who it is"),
        (format!("{url}?sslmode=sometimes"), "`sslmode`"),
        (format!("{url}?sslrootcert=nowhere.pem"), "`nowhere.pem` cannot be read"),
        (url.replace("postgres://", "mysql://"), "`store` is not the URL of a PostgreSQL database"),
        ("${DATABASE_URL}".into(), "`DATABASE_URL`, which is not set"),
    ];
    for (url, expected) in cases {
        let output = sayso.config(&format!("store = '{url}'")).run(&["runs"]);
        assert!(output.stderr.contains(expected) && !output.stderr.contains("for-any"), "{url}: {}", output.stderr);
    }
    sayso
        .env("DATABASE_URL", &url.replace(&format!(":{}", Postgres::PASSWORD), ""))
        .env("PGPASSWORD", Postgres::PASSWORD);
    sayso.token("ann", "owner");
    assert_eq!(postgres.sql(&url, "SELECT count(*) FROM sayso.documents WHERE kind = 'token'"), "1");
    assert!(!sayso.home().join("sayso.db").exists());
}

#[tokio::test]
async fn tls_follows_sslmode() {
    let ((postgres, url), folder) = (database(), tempfile::tempdir().unwrap());
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    let authority = "-subj /CN=authority -keyout ca.key -out ca.pem";
    let server = "-subj /CN=server -keyout key.pem -out server.pem -CA ca.pem -CAkey ca.key \
                  -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1,DNS:db.sayso.test";
    for arguments in [authority, server] {
        let arguments = request.split(' ').chain(arguments.split_whitespace());
        let made = Command::new("openssl").current_dir(&folder).args(arguments).output().unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    }
    let read = |name| fs::read(folder.path().join(name)).unwrap();
    postgres.use_tls(&read("server.pem"), &read("key.pem"));

    let authority = folder.path().join("ca.pem").display().to_string();
    let verified = format!("sslmode=verify-full&sslrootcert={authority}");
    for (n, (options, encrypted)) in
        [("", "t"), ("sslmode=disable", "f"), ("sslmode=require", "t"), (&verified, "t")].into_iter().enumerate()
    {
        let _store = open(&format!("{url}?application_name=case{n}&{options}")).await;
        let sql =
            format!("SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'case{n}'");
        assert_eq!(postgres.sql(&url, &sql), encrypted, "{options}");
    }
    assert!(refusal(&format!("{url}?sslmode=verify-full")).await.contains("certificate"));
    assert!(
        refusal(&format!("{}?{verified}", url.replace("127.0.0.1", "localhost"))).await.contains("not valid for name")
    );

    // The name makes it remote, and the address keeps the connection on this machine.
    let remote = format!("{}?hostaddr=127.0.0.1", url.replace("127.0.0.1", "db.sayso.test"));
    let refused = refusal(&remote).await;
    assert!(refused.contains("certificate") && refused.contains("`sslrootcert=FILE`"), "{refused}");
    for options in [format!("sslrootcert={authority}"), "sslmode=require".into(), "sslmode=prefer".into()] {
        open(&format!("{remote}&{options}")).await;
    }

    let mut sayso = sayso();
    sayso.env("SSL_CERT_FILE", &authority).config(&format!("store = '{url}?sslmode=verify-full'")).run(&["runs"]).ok();
}
