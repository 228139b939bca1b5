//! How values and errors come out of SQLite, and go in.

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, Result, ToSql, ffi, params_from_iter};

use crate::StoreError;
use crate::sql::{Query, Row, Value};

pub fn rows(db: &Connection, query: &Query) -> Result<Vec<Row>> {
    db.prepare_cached(&query.sql)?.query_map(params_from_iter(&query.values), row)?.collect()
}

pub fn row(row: &rusqlite::Row) -> Result<Row> {
    let count = row.as_ref().column_count();
    let mut values = Vec::with_capacity(count);
    for column in 0..count {
        values.push(match row.get_ref(column)? {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => Value::Int(number),
            ValueRef::Blob(bytes) => Value::Bytes(bytes.into()),
            text => text.as_str()?.into(),
        });
    }
    Ok(Row(values.into_iter()))
}

impl ToSql for Value {
    fn to_sql(&self, to: Assign) -> Result<()> {
        match self {
            Self::Null => to.assign_null(),
            Self::Int(number) => number.to_sql(to),
            Self::Text(text) => text.to_sql(to),
            Self::Bytes(bytes) => bytes.to_sql(to),
        }
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        // A log index that cannot grow is reported as an I/O error, though its cause is the same.
        let full = error.sqlite_error_code() == Some(ErrorCode::DiskFull)
            || error.sqlite_extended_error_code() == Some(ffi::SQLITE_IOERR_SHMSIZE);
        if full { Self::Full } else { Self::Failed(error.to_string()) }
    }
}
