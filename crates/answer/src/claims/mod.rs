//! Withholds the sentences in which a model claims what the record does not back.
//!
//! This is a best effort on top of the guarantee that every turn says what it really ran. How-to text, quotations, code,
//! history and fiction are not claims.

pub mod deed;
mod english;
pub mod eval;
mod languages;
pub mod run;
mod sentence;
mod stream;

use serde::{Deserialize, Serialize};

pub use self::stream::Filter;

/// What the record backs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    pub ran: Vec<Ran>,
}

/// One call that was made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ran {
    pub tool: String,
    pub succeeded: bool,
}

/// `text` without its unbacked claims, and whether it had any.
pub fn filter(text: &str, facts: &Facts) -> (String, bool) {
    let mut filter = Filter::new(facts.clone());
    filter.push(text);
    filter.finish();
    (filter.text().to_owned(), filter.corrected())
}
