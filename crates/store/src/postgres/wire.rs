//! How values and errors cross the connection.

use std::error::Error as _;

use bytes::BytesMut;
use deadpool_postgres::ClientWrapper;
use futures::future::try_join_all;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::StoreError;
use crate::sql::{FORMAT, Query, Row, Value};

/// What `commit_group` raises, with the store's format as the message.
const NEWER_FORMAT: &str = "SY001";

type Fault = Box<dyn std::error::Error + Sync + Send>;

/// PostgreSQL's text cannot hold NUL. These two codes keep the order of texts, and leave all others readable.
fn escape(text: &str) -> String {
    text.replace('\u{1}', "\u{1}\u{2}").replace('\0', "\u{1}\u{1}")
}

pub fn unescape(text: &str) -> String {
    if !text.contains('\u{1}') {
        return text.into();
    }
    let mut chars = text.chars();
    let next = || match chars.next()? {
        '\u{1}' => chars.next().map(|code| if code == '\u{1}' { '\0' } else { '\u{1}' }),
        plain => Some(plain),
    };
    std::iter::from_fn(next).collect()
}

impl ToSql for Value {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Fault> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Int(number) => number.to_sql_checked(kind, out),
            Self::Text(text) if text.bytes().any(|byte| byte <= 1) => escape(text).to_sql_checked(kind, out),
            Self::Text(text) => text.to_sql_checked(kind, out),
            Self::Bytes(bytes) => bytes.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Value {
    fn from_sql(kind: &Type, raw: &[u8]) -> Result<Self, Fault> {
        Ok(match *kind {
            Type::INT8 => Self::Int(i64::from_sql(kind, raw)?),
            Type::TEXT => Self::Text(unescape(std::str::from_utf8(raw)?)),
            _ => Self::Bytes(raw.into()),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Fault> {
        Ok(Self::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// SQL whose parameters are `$1`, `$2` and so on. They may be arrays.
pub struct Statement {
    pub sql: String,
    parameters: Vec<Box<dyn ToSql + Send + Sync>>,
}

impl Statement {
    pub fn plain(sql: &str) -> Self {
        Self { sql: sql.into(), parameters: Vec::new() }
    }

    /// Adds each of the `width` columns of `rows` as one array.
    pub fn add_columns(&mut self, width: usize, rows: Vec<Vec<Value>>) {
        let mut columns = vec![Vec::new(); width];
        for row in rows {
            columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        }
        self.parameters.extend(columns.into_iter().map(|it| Box::new(it) as _));
    }
}

/// Adds `rows`, whose columns have these `types`, to the parameters, and gives the SQL that reads them as a table.
pub fn unnest<'a>(to: &mut Statement, types: impl IntoIterator<Item = &'a str>, rows: Vec<Vec<Value>>) -> String {
    let arrays: Vec<_> = (to.parameters.len() + 1..).zip(types).map(|(n, kind)| format!("${n}::{kind}[]")).collect();
    to.add_columns(arrays.len(), rows);
    format!("unnest({})", arrays.join(", "))
}

impl From<Query> for Statement {
    fn from(Query { sql, values, .. }: Query) -> Self {
        Self { sql: sql.replace('?', "$"), parameters: values.into_iter().map(|it| Box::new(it) as _).collect() }
    }
}

/// Runs `statements` in order, in one round trip once they are prepared, and gives the rows of each.
pub async fn pipeline(client: &ClientWrapper, statements: &[Statement]) -> Result<Vec<Vec<Row>>, StoreError> {
    let mut prepared = Vec::new();
    for statement in statements {
        prepared.push((client.prepare_cached(&statement.sql).await?, &statement.parameters));
    }
    // A query is sent when it is first polled, and none is polled after one that could not be sent.
    let mut queries = Vec::new();
    for (statement, parameters) in &prepared {
        queries.push(query(client, statement, parameters));
    }
    try_join_all(queries).await
}

async fn query(
    client: &ClientWrapper,
    statement: &tokio_postgres::Statement,
    parameters: &[Box<dyn ToSql + Send + Sync>],
) -> Result<Vec<Row>, StoreError> {
    let parameters: Vec<&(dyn ToSql + Sync)> = parameters.iter().map(|it| it.as_ref() as _).collect();
    client.query(statement, &parameters).await?.iter().map(row).collect()
}

pub fn row(row: &tokio_postgres::Row) -> Result<Row, StoreError> {
    let values = (0..row.len()).map(|column| row.try_get(column)).collect::<Result<Vec<Value>, _>>()?;
    Ok(Row(values.into_iter()))
}

/// The server's message, without the detail, which may quote a row.
pub fn cause(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        let passing = [
            SqlState::QUERY_CANCELED,
            SqlState::LOCK_NOT_AVAILABLE,
            SqlState::T_R_DEADLOCK_DETECTED,
            SqlState::READ_ONLY_SQL_TRANSACTION,
            // A standby has no timeline of its own yet.
            SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE,
        ];
        match error.as_db_error() {
            Some(refusal) if *refusal.code() == SqlState::DISK_FULL => Self::Full,
            Some(refusal) if *refusal.code() == SqlState::UNIQUE_VIOLATION => Self::Conflict(cause(&error)),
            Some(refusal) if refusal.code().code() == NEWER_FORMAT => {
                Self::Newer { found: refusal.message().parse().unwrap_or(u32::MAX), supported: FORMAT }
            }
            Some(refusal)
                if refusal.parsed_severity() == Some(Severity::Error) && !passing.contains(refusal.code()) =>
            {
                Self::Failed(cause(&error))
            }
            _ => Self::Unavailable(cause(&error)),
        }
    }
}
