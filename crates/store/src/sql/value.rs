//! Statements and rows, in the form that both databases take and give.

use sayso_machine::id::{ConversationId, PromptId, RunId};

use crate::StoreError;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Value {
    Null,
    Int(i64),
    Text(String),
    Bytes(Vec<u8>),
}

/// The PostgreSQL client logs parameters at its debug level, and they hold what people wrote.
impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("_")
    }
}

/// SQL whose parameters are `?1`, `?2` and so on, with their values.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Query {
    pub sql: String,
    pub values: Vec<Value>,
    /// Whether it reads one thing by its key, and so is quick.
    pub by_key: bool,
}

impl Query {
    pub fn new(sql: impl Into<String>, values: impl Into<Vec<Value>>) -> Self {
        Self { sql: sql.into(), values: values.into(), by_key: false }
    }

    pub fn by_key(sql: impl Into<String>, values: impl Into<Vec<Value>>) -> Self {
        Self { by_key: true, ..Self::new(sql, values) }
    }
}

/// A list of [`Value`]s from expressions of mixed types.
macro_rules! values {
    ($($value:expr),* $(,)?) => { [$($crate::sql::Value::from($value)),*] };
}
pub(crate) use values;

/// The columns of one row that are still to be taken, in order.
#[derive(Clone)]
pub struct Row(pub std::vec::IntoIter<Value>);

impl Row {
    pub fn take<T: Cell>(&mut self) -> Result<T, StoreError> {
        self.0.next().and_then(T::of).ok_or_else(|| StoreError::Failed("a row has a value of the wrong type".into()))
    }
}

/// What a column can be read as.
pub trait Cell: Sized {
    fn of(value: Value) -> Option<Self>;
}

impl<T: Cell> Cell for Option<T> {
    fn of(value: Value) -> Option<Self> {
        if let Value::Null = value { Some(None) } else { T::of(value).map(Some) }
    }
}

impl Cell for Vec<u8> {
    fn of(value: Value) -> Option<Self> {
        if let Value::Bytes(bytes) = value { Some(bytes) } else { None }
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<[u8; 32]> for Value {
    fn from(hash: [u8; 32]) -> Self {
        Self::Bytes(hash.into())
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Value {
            fn from(number: $number) -> Self {
                Self::Int(int(number))
            }
        }

        impl Cell for $number {
            fn of(value: Value) -> Option<Self> {
                if let Value::Int(number) = value { i128::from(number).try_into().ok() } else { None }
            }
        }
    )*};
}
numbers!(i64, u64, u32, usize);

macro_rules! texts {
    ($($text:ty: $new:path),*) => {$(
        impl From<&$text> for Value {
            fn from(text: &$text) -> Self {
                text.as_str().into()
            }
        }

        impl Cell for $text {
            fn of(value: Value) -> Option<Self> {
                if let Value::Text(text) = value { Some($new(text)) } else { None }
            }
        }
    )*};
}
texts!(String: std::convert::identity, RunId: RunId::new, PromptId: PromptId::new, ConversationId: ConversationId::new);

/// The databases' integers are signed. A cursor or limit beyond them means the same as the largest.
pub fn int(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// The key of record `seq` of the run numbered `run`.
pub fn record_key(run: i64, seq: u32) -> i64 {
    run << 32 | i64::from(seq)
}
