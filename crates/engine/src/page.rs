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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_has_a_cursor_only_if_something_is_left() {
        let page = |items: &[u64]| Page::of(items.to_vec(), 2, |item| *item);
        assert_eq!(page(&[9, 7, 4]), Page { items: vec![9, 7], next: Some("7".into()) });
        assert_eq!(page(&[9, 7]), Page { items: vec![9, 7], next: None });
        assert_eq!(page(&[]), Page { items: Vec::new(), next: None });
    }

    #[test]
    fn a_limit_is_clamped_and_a_wrong_cursor_is_refused() {
        assert_eq!([None, Some(0), Some(7), Some(501)].map(size), [50, 1, 7, 500]);
        assert_eq!([None, Some(""), Some("7")].map(position), [Ok(None), Ok(None), Ok(Some(7))]);
        for cursor in ["next", "-1", "1.5", "18446744073709551616"] {
            assert_eq!(position(Some(cursor)), Err(Error::Invalid(format!("`{cursor}` is not a cursor of this list"))));
        }
    }
}
