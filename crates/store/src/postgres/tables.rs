//! The tables that hold a store's content, and how many rows go into one in a single statement.

use super::wire::{Statement, unnest};
use crate::sql::Value;
use crate::{SETTINGS_ACTIONS, SETTINGS_KIND};

pub struct Table {
    pub name: &'static str,
    /// The name of each column, with its type in PostgreSQL where that is not text.
    columns: &'static str,
}

const RUNS: Table = Table {
    name: "runs",
    columns: "number:int8 id workflow requester origin triggered_by status seq:int8 epoch:int8 lease_owner wake_at:int8
              created_at:int8 updated_at:int8",
};
const RECORDS: Table = Table { name: "records", columns: "key:int8 principal at:int8 step attempt:int8 body" };
const PROMPTS: Table = Table {
    name: "prompts",
    columns: "number:int8 id run kind status requester conversation created_at:int8 closed_by closed_at:int8 body",
};
const EVENTS: Table = Table { name: "events", columns: "conversation seq:int8 principal at:int8 body" };
const AUDIT: Table =
    Table { name: "audit", columns: "seq:int8 principal at:int8 action run payload_hash:bytea hash:bytea payload" };
const DOCUMENTS: Table = Table { name: "documents", columns: "kind key version:int8 principal due_at:int8 body" };

const MARKS: Table = Table { name: "marks", columns: "name number:int8" };

/// What a copy of the store holds. Shelves follow from the rest.
pub const ALL: [&Table; 7] = [&RUNS, &RECORDS, &PROMPTS, &EVENTS, &AUDIT, &DOCUMENTS, &MARKS];

/// A query for either database. The note of a home's settings does not count, since any command leaves one.
pub fn is_empty() -> String {
    let lacks = |table: &Table| {
        let only = match table.name {
            "documents" => format!("WHERE kind <> '{SETTINGS_KIND}'"),
            "audit" => format!("WHERE action NOT IN ('{}')", SETTINGS_ACTIONS.join("', '")),
            _ => String::new(),
        };
        format!("NOT EXISTS (SELECT 1 FROM {} {only})", table.name)
    };
    format!("SELECT {}", ALL.map(lacks).join(" AND "))
}

impl Table {
    fn columns(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.columns.split_whitespace().map(|column| column.split_once(':').unwrap_or((column, "text")))
    }

    pub fn names(&self) -> String {
        self.columns().map(|(name, _)| name).collect::<Vec<_>>().join(", ")
    }

    pub fn insert(&self, rows: Vec<Vec<Value>>) -> Statement {
        let mut statement = Statement::plain("");
        let rows = unnest(&mut statement, self.columns().map(|(_, kind)| kind), rows);
        statement.sql = format!("INSERT INTO {} ({}) SELECT * FROM {rows}", self.name, self.names());
        statement
    }
}
