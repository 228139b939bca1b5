//! Answers a query over tables, with SQLite in memory. Names that are nearly right are put right.

use std::path::Path;

use regex::{Captures, Regex};
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::types::{Value as Stored, ValueRef};
use rusqlite::{Connection, params_from_iter};
use serde_json::{Map, Value, json};
use unicode_normalization::UnicodeNormalization;

use super::table::{Table, distinct};
use crate::call::{MAX_RESULT, MAX_RESULT_TEXT};
use crate::figure::{EXACT, tidy};

const MAX_ROWS: usize = 50_000;
const SAMPLE: usize = 3;

/// With no `sql`, it describes the tables.
pub(super) fn answer(mut tables: Vec<Table>, sql: Option<&str>) -> Result<Value, String> {
    let names = distinct(tables.iter().map(|it| it.name.replace("sqlite_", "sqlite ")));
    tables.iter_mut().zip(names).for_each(|(table, name)| table.name = name);
    let mut notes: Vec<_> = tables.iter().flat_map(|it| it.notes.clone()).collect();
    let mut result = match (sql, &tables[..]) {
        (None, [only]) => describe(only),
        (None, all) => json!({ "tables": all.iter().map(describe).collect::<Value>() }),
        (Some(sql), _) => {
            let connection = load(&tables).map_err(|error| format!("the table cannot be loaded: {error}"))?;
            Database { connection, tables, has_guessed: false }.query(sql, &mut notes)?
        }
    };
    if !notes.is_empty() {
        result["note"] = notes.join("; ").into();
    }
    Ok(result)
}

fn describe(table: &Table) -> Value {
    json!({ "table": table.name, "columns": table.columns, "count": table.rows.len(), "rows": sample(table) })
}

fn sample(table: &Table) -> Vec<Value> {
    let short = |value: &Value| match value {
        Value::String(text) => sayso_text::show::clip(text, 200).into(),
        other => other.as_f64().filter(|_| other.is_f64()).map_or_else(|| other.clone(), tidy),
    };
    table.rows.iter().take(SAMPLE).map(|row| table.columns.iter().zip(row.iter().map(short)).collect()).collect()
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// `Unit Price` and `unit_price` have the same letters.
fn letters(name: &str) -> String {
    name.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "")
}

fn load(tables: &[Table]) -> rusqlite::Result<Connection> {
    let connection = Connection::open_in_memory()?;
    // Otherwise a misspelt "column" is read as text, and adds up to 0.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.create_collation("anycase", |a, b| match a.is_ascii() && b.is_ascii() {
        true => a.bytes().map(|it| it.to_ascii_lowercase()).cmp(b.bytes().map(|it| it.to_ascii_lowercase())),
        // An accent may be a character of its own.
        false => a.to_lowercase().nfd().cmp(b.to_lowercase().nfd()),
    })?;
    let is_true = |text: &str| text == "1" || text.eq_ignore_ascii_case("true");
    connection.create_collation("truth", move |a, b| is_true(a).cmp(&is_true(b)))?;
    super::functions::add(&connection)?;
    connection.execute_batch("PRAGMA temp_store = MEMORY; BEGIN")?;
    for table in tables {
        let columns =
            table.columns.iter().enumerate().map(|(at, name)| format!("{} {}", quoted(name), kind(table, at)));
        let (name, columns) = (quoted(&table.name), columns.collect::<Vec<_>>());
        connection.execute_batch(&format!("CREATE TABLE {name} ({})", columns.join(", ")))?;
        let mut insert =
            connection.prepare(&format!("INSERT INTO {name} VALUES ({})", vec!["?"; columns.len()].join(",")))?;
        let stored = |value: &Value| match value {
            Value::String(text) => Stored::Text(text.clone()),
            other => other.as_i64().map(Stored::Integer).or(other.as_f64().map(Stored::Real)).unwrap_or(Stored::Null),
        };
        table.rows.iter().try_for_each(|row| insert.execute(params_from_iter(row.iter().map(stored))).map(drop))?;
    }
    connection.execute_batch("COMMIT")?;
    Ok(connection)
}

fn kind(table: &Table, at: usize) -> &'static str {
    let is_truth = |text: &str| text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false");
    match table.column(at).filter_map(Value::as_f64).map(f64::abs).reduce(f64::max) {
        // As whole numbers, 7 / 2 would be 3.
        Some(largest) if largest < EXACT => "REAL COLLATE anycase",
        Some(_) => "NUMERIC COLLATE anycase",
        None if table.column(at).filter_map(Value::as_str).all(is_truth) => "TEXT COLLATE truth",
        None => "TEXT COLLATE anycase",
    }
}

struct Database {
    connection: Connection,
    tables: Vec<Table>,
    /// Whether an unknown name has been taken to mean the table.
    has_guessed: bool,
}

impl Database {
    fn query(mut self, sql: &str, notes: &mut Vec<String>) -> Result<Value, String> {
        let mut sql = sql.to_owned();
        let (rows, is_whole) = loop {
            let error = match self.select(&sql) {
                Ok(found) => break found,
                Err(rusqlite::Error::SqlInputError { msg, .. }) => msg,
                Err(error) => error.to_string(),
            };
            if self.mend(&mut sql, &error).is_none() {
                let is_refused = error.contains("authoriz");
                return Err(format!(
                    "{}; {}",
                    if is_refused { "only SELECT is allowed" } else { &error },
                    self.outline()
                ));
            }
        };
        let is_nothing = |row: &Map<String, Value>| row.values().all(|it| it.is_null() || *it == 0);
        let is_empty = rows.len() < 2 && rows.iter().all(is_nothing);
        let mut result = json!({ "rows": rows });
        if !is_whole {
            result["incomplete"] =
                format!("a result has at most {MAX_ROWS} rows and {MAX_RESULT_TEXT}; add WHERE or LIMIT").into();
        } else if is_empty {
            let named = self.tables.iter().find(|it| letters(&sql).contains(&letters(&it.name)));
            result["sample"] = named.or(main_table(self.tables.iter())).map(sample).into();
            notes.push("nothing may have matched; `sample` shows how the file's rows are written".into());
        }
        if self.tables.windows(2).any(|pair| pair[0].path == pair[1].path) {
            let names: Vec<_> = self.tables.iter().map(|it| it.name.as_str()).collect();
            let main = main_table(self.tables.iter()).map_or("", |it| &it.name);
            notes.push(format!("the tables are {}, and `data` is {main}", names.join(", ")));
        }
        Ok(result)
    }

    /// The rows, and whether they are all.
    fn select(&mut self, sql: &str) -> rusqlite::Result<(Vec<Map<String, Value>>, bool)> {
        self.connection.authorizer(Some(|asked: AuthContext| match asked.action {
            AuthAction::Function { function_name: "load_extension" | "fts3_tokenizer" } => Authorization::Deny,
            AuthAction::Select | AuthAction::Read { .. } | AuthAction::Function { .. } | AuthAction::Recursive => {
                Authorization::Allow
            }
            _ => Authorization::Deny,
        }))?;
        let mut statement = self.connection.prepare(sql)?;
        // The authorizer is not asked about VACUUM until it runs.
        if !statement.readonly() || statement.column_count() == 0 {
            return Err(rusqlite::Error::ToSqlConversionFailure("not authorized".into()));
        }
        let names = distinct(statement.column_names().map(String::from));
        let (mut found, mut rows, mut size) = (statement.query([])?, Vec::new(), 0);
        while let Some(row) = found.next()? {
            let cell = |(at, name): (usize, &String)| Ok((name.clone(), value(row.get_ref(at)?)));
            let row = names.iter().enumerate().map(cell).collect::<rusqlite::Result<Map<_, _>>>()?;
            size += serde_json::to_vec(&row).map_or(0, |it| it.len() + 1);
            if rows.len() == MAX_ROWS || size > MAX_RESULT {
                return Ok((rows, false));
            }
            rows.push(row);
        }
        Ok((rows, true))
    }

    /// Changes the query or the database so that `error` goes away, if it is clear what was meant.
    fn mend(&mut self, sql: &mut String, error: &str) -> Option<()> {
        self.connection.authorizer(None::<fn(AuthContext) -> Authorization>).ok()?;
        if let Some(name) = error.strip_prefix("no such column: ") {
            let name = name.split(" - should this").next()?.trim_matches('"');
            let column = name.rsplit('.').next()?;
            let mut columns = self.tables.iter().flat_map(|it| &it.columns);
            return match columns.find(|it| letters(it) == letters(column)).map(|it| quoted(it)) {
                Some(meant) if sql.contains(&meant) => None,
                Some(meant) => rewrite(sql, &format!(r#""{0}"|\b{0}\b"#, regex::escape(column)), |_| meant.clone()),
                // Text in the quotes that SQL keeps for names.
                None => rewrite(sql, &format!(r#"([=<>]|\blike)\s*"{}""#, regex::escape(name)), |found| {
                    format!("{} '{}'", &found[1], name.replace('\'', "''"))
                }),
            };
        }
        let unknown = error.strip_prefix("no such table: ");
        // A file's name, which SQL takes only in quotes.
        let bare_file = r"\b(from|join)\s+([\w./-]*\w[./-][\w./-]+|\d+[a-z_]\w*)";
        let quote = |found: &Captures| format!("{} {}", &found[1], quoted(&found[2]));
        let may_be_bare = unknown.is_none_or(|name| name.contains('.'));
        may_be_bare.then(|| rewrite(sql, bare_file, quote)).flatten().or_else(|| self.alias(unknown?))
    }

    fn alias(&mut self, name: &str) -> Option<()> {
        let stem = |path: &str| letters(&Path::new(path).file_stem().unwrap_or_default().to_string_lossy());
        let meant = (self.tables.iter().find(|it| letters(&it.name) == letters(name) || it.path == name))
            .or_else(|| main_table(self.tables.iter().filter(|it| stem(&it.path) == stem(name))));
        let may_guess = name.eq_ignore_ascii_case("data") || (self.tables.len() == 1 && !self.has_guessed);
        self.has_guessed |= meant.is_none();
        let table = meant.or(main_table(self.tables.iter()).filter(|_| may_guess))?;
        self.connection
            .execute_batch(&format!("CREATE VIEW {} AS SELECT * FROM {}", quoted(name), quoted(&table.name)))
            .ok()
    }

    fn outline(&self) -> String {
        let is_plain = |name: &str| {
            name.chars().all(|it| it.is_alphanumeric() || it == '_') && name.starts_with(char::is_alphabetic)
        };
        let shown = |name: &String| if is_plain(name) { name.clone() } else { quoted(name) };
        let one = |it: &Table| {
            format!(
                "table {} has the columns {}",
                shown(&it.name),
                it.columns.iter().map(shown).collect::<Vec<_>>().join(", ")
            )
        };
        self.tables.iter().map(one).collect::<Vec<_>>().join("; ")
    }
}

/// Replaces `pattern`, in any case, but not in the query's own texts. `None` if that changes nothing.
fn rewrite(sql: &mut String, pattern: &str, with: impl Fn(&Captures) -> String) -> Option<()> {
    let unless_text = |found: &Captures| if found[0].starts_with('\'') { found[0].into() } else { with(found) };
    let rewritten = Regex::new(&format!("(?i)'[^']*'|{pattern}")).ok()?.replace_all(sql, unless_text).into_owned();
    (rewritten != *sql).then(|| *sql = rewritten)
}

/// The table that stands for the first file in `tables`: its longest, since a first sheet may be only a cover.
fn main_table<'a>(tables: impl Iterator<Item = &'a Table>) -> Option<&'a Table> {
    tables.reduce(|best, next| if next.path == best.path && next.rows.len() > best.rows.len() { next } else { best })
}

fn value(stored: ValueRef) -> Value {
    match stored {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => tidy(number),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
    }
}
