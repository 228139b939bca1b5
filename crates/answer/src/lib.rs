//! Replies in words: questions that the record answers, the filter on a model's claims, and a run's `prompt` and `check`
//! steps. Nothing here can call a tool.
//!
//! Internal to Sayso: this crate has no stable API.

mod asking;
pub mod claims;
pub mod record;
pub mod steps;

pub use self::asking::Asking;

/// Whether `words` are a question of any kind.
pub fn asks_something(words: &str) -> bool {
    words.trim_end().ends_with(['?', '？', '؟']) || Asking::new(words).inquires()
}
