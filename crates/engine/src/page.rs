//! Lists that are read a page at a time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Error;

pub(crate) const LARGEST: usize = 500;

/// Part of a list, with the cursor for the rest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PageOf{T}")]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next: Option<String>,
}

impl<T> Page<T> {
    /// `items` were asked for with one more than `size`, which tells whether any are left.
    pub(crate) fn of(mut items: Vec<T>, size: usize, position: impl Fn(&T) -> u64) -> Self {
        let more = items.len() > size;
        items.truncate(size);
        Self { next: items.last().filter(|_| more).map(|last| position(last).to_string()), items }
    }
}

pub(crate) fn size(limit: Option<usize>) -> usize {
    limit.unwrap_or(50).clamp(1, LARGEST)
}

pub(crate) fn position(cursor: Option<&str>) -> Result<Option<u64>, Error> {
    let read =
        |cursor: &str| cursor.parse().map_err(|_| Error::Invalid(format!("`{cursor}` is not a cursor of this list")));
    cursor.filter(|cursor| !cursor.is_empty()).map(read).transpose()
}
