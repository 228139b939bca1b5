//! A PostgreSQL store of format 2, filled with the rows of the kept home of that format.

use std::fs;
use std::path::Path;
use std::process::Command;

use sayso_testkit::{McpServer, Postgres, Process};
use serde_json::{Value, json};

use super::{Replica, id};
use crate::outside::sayso;

const FORMAT_2: [&str; 4] = [
    "CREATE SCHEMA sayso; SET search_path = sayso;",
    include_str!("../../../../store/migrations/postgres/0001_journal.sql"),
    include_str!("../../../../store/migrations/postgres/0002_marks.sql"),
    "UPDATE store SET format = 2",
];
/// Prints each table's rows as JSON that PostgreSQL can read.
const DUMP: &str = r#"
import json, sqlite3
db = sqlite3.connect("file:sayso.db?immutable=1", uri=True)
db.row_factory = sqlite3.Row
tables = "runs records prompts events audit documents marks".split()
rows = {table: [dict(row) for row in db.execute(f"SELECT * FROM {table}")] for table in tables}
print(json.dumps(rows, default=lambda blob: "\\x" + blob.hex()))
"#;

#[test]
fn a_store_of_format_2_keeps_its_waiting_run_its_audit_chain_and_its_numbering() {
    let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("../cli/tests/homes/0.1.0-format-2");
    let (postgres, home, mail) = (Postgres::start(), sayso(), McpServer::start());
    let url = postgres.new_database();
    let sql = |statement: &str| postgres.sql(&url, statement);
    sql(&FORMAT_2.join("\n"));
    let old = Process::spawn(Command::new("python3").args(["-c", DUMP]).current_dir(&kept)).finish().json();
    for (table, rows) in old.as_object().unwrap() {
        let rows = format!("json_populate_recordset(NULL::sayso.{table}, $rows${rows}$rows$)");
        sql(&format!("INSERT INTO sayso.{table} SELECT * FROM {rows}"));
    }
    let old_chain = sql("SELECT seq, hash FROM sayso.audit ORDER BY seq");
    let last_old_run = sql("SELECT max(number) FROM sayso.runs");

    let read = |file: &str| fs::read_to_string(kept.join(file)).unwrap();
    home.config(&format!("store = '{url}'\n{}", read("sayso.toml"))).add_config(&mail.stdio_toml("mail"));
    home.workflow("approval", &read("workflows/approval.yaml"));
    home.run(&["audit", "verify"]).ok();
    assert_eq!(sql("SELECT format > 2 FROM sayso.store"), "t");

    let (server, outside) = (home.serve(), serde_json::from_str::<Value>(&read("outside.json")).unwrap());
    let at = Replica { api: server.client(outside["owner"].as_str().unwrap()), server, home };
    let waiting = at.read(&at.items("/v1/runs?workflow=approval")[0]);
    at.decide(&waiting["approvals"][0], "approve").ok();
    at.sees(&waiting, "succeeded");
    assert_eq!(mail.calls_to("send"), [json!({ "to": "approval@example.com", "body": "Hello" })]);

    let new = at.run("approval");
    assert_eq!(sql(&format!("SELECT number > {last_old_run} FROM sayso.runs WHERE id = '{}'", id(&new))), "t");
    assert_eq!(id(&at.items("/v1/runs?workflow=approval")[0]), id(&new));

    at.server.terminate().ok();
    at.home.run(&["audit", "verify"]).ok();
    assert!(sql("SELECT seq, hash FROM sayso.audit ORDER BY seq").starts_with(&format!("{old_chain}\n")));
    assert_eq!(sql(&format!("SELECT count(*) > 0 FROM sayso.audit WHERE run = '{}'", id(&new))), "t");
}
