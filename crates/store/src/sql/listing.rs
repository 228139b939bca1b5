//! Filtered pages of runs and prompts, at a cost that follows the page's size and not the table's.
//!
//! Every listing index ends in a status and a class (a run's origin, a prompt's kind). The rows that share both are a
//! shelf, and lie in number order. A page is the merge of the first few numbers of each shelf that the filter wants.
//! It is one statement, so a row that changes shelf meanwhile is seen exactly once.

use super::read::{PROMPTS, RUNS};
use super::{Dialect, Query, Value};
use crate::{Millis, PromptFilter, RunFilter};

pub fn runs(dialect: Dialect, filter: &RunFilter) -> Query {
    let mut search = Search::new(dialect, "runs", "origin");
    search.key("trigger", "triggered_by", filter.trigger.as_ref());
    search.key("workflow", "workflow", filter.workflow.as_ref());
    search.key("requester", "requester", filter.requester.as_ref());
    search.shelf("status =", filter.status);
    search.shelf("class <>", filter.except_origin);

    let (number, before) = (search.number(), search.bind(filter.before.unwrap_or(u64::MAX)));
    if filter.since.is_none() && filter.until.is_none() {
        search.conditions += &format!(" AND {number} < {before}");
        return search.page(RUNS, "DESC", filter.limit);
    }
    // Clocks can step back, so numbers only bound the period; the times are still compared.
    let since = search.bind(filter.since.unwrap_or(Millis::MIN));
    let until = search.bind(filter.until.unwrap_or(Millis::MAX));
    let within = format!("created_at >= {since} AND created_at < {until}");
    let period = format!(
        "SELECT min({number}) AS lowest, max({number}) AS highest FROM {} WHERE {within} AND {number} < {before}",
        search.indexed_by("creation")
    );
    search.conditions += &format!(
        " AND {number} >= (SELECT lowest FROM period) AND {number} <= (SELECT highest FROM period) AND {within}"
    );
    search.page(&format!("WITH period AS MATERIALIZED ({period}) {RUNS}"), "DESC", filter.limit)
}

pub fn prompts(dialect: Dialect, filter: &PromptFilter) -> Query {
    let mut search = Search::new(dialect, "prompts", "kind");
    search.key("conversation", "conversation", filter.conversation.as_ref());
    search.key("requester", "requester", filter.requester.as_ref());
    search.shelf("status =", filter.status);
    search.shelf("class =", filter.kind);
    let (number, after) = (search.number(), search.bind(filter.after));
    search.conditions += &format!(" AND {number} > {after}");
    search.page(PROMPTS, if filter.newest { "DESC" } else { "ASC" }, filter.limit)
}

struct Search {
    dialect: Dialect,
    table: &'static str,
    index: Option<&'static str>,
    /// Which shelves are wanted.
    shelves: String,
    /// Which rows of a shelf are wanted.
    conditions: String,
    values: Vec<Value>,
}

impl Search {
    fn new(dialect: Dialect, table: &'static str, class: &str) -> Self {
        let shelves = format!("listing = '{table}'");
        let conditions = format!("status = shelves.status AND {class} = shelves.class");
        Self { dialect, table, index: None, shelves, conditions, values: Vec::new() }
    }

    fn bind(&mut self, value: impl Into<Value>) -> String {
        self.values.push(value.into());
        format!("?{}", self.values.len())
    }

    /// A column that has an index. The first one given a value picks the index, so the narrowest comes first.
    fn key(&mut self, index: &'static str, column: &str, value: Option<impl Into<Value>>) {
        if let Some(value) = value.map(|it| self.bind(it)) {
            self.index.get_or_insert(index);
            self.conditions += &format!(" AND {column} = {value}");
        }
    }

    fn shelf(&mut self, test: &str, value: Option<&str>) {
        if let Some(value) = value.map(|it| self.bind(it)) {
            self.shelves += &format!(" AND {test} {value}");
        }
    }

    /// PostgreSQL takes no `INDEXED BY`. Its listing indexes end in this expression, which the primary key cannot
    /// serve, or else its planner would walk the whole table in number order in the hope of an early match.
    fn number(&self) -> &'static str {
        match self.dialect {
            Dialect::Sqlite => "number",
            Dialect::Postgres => "number + 0",
        }
    }

    fn indexed_by(&self, index: &str) -> String {
        match self.dialect {
            Dialect::Sqlite => format!("{0} INDEXED BY {0}_by_{index}", self.table),
            Dialect::Postgres => self.table.into(),
        }
    }

    fn page(mut self, select: &str, direction: &str, limit: usize) -> Query {
        let (limit, number, from) = (self.bind(limit), self.number(), self.indexed_by(self.index.unwrap_or("status")));
        let Self { shelves, conditions, .. } = &self;
        let shelf = format!(
            "SELECT number AS value FROM {from} WHERE {conditions} ORDER BY {number} {direction} LIMIT {limit}"
        );
        let (among, each, end) = match self.dialect {
            // SQLite has no lateral joins, but a table-valued function may read the tables before it.
            Dialect::Sqlite => ("IN (", format!("json_each((SELECT json_group_array(value) FROM ({shelf})))"), ")"),
            Dialect::Postgres => ("= ANY (ARRAY (", format!("LATERAL ({shelf}) AS shelf"), "))"),
        };
        let numbers =
            format!("SELECT value FROM shelves, {each} WHERE {shelves} ORDER BY value {direction} LIMIT {limit}");
        Query::new(format!("{select} WHERE number {among}{numbers}{end} ORDER BY number {direction}"), self.values)
    }
}
