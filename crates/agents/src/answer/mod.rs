//! What a question asks for: something that the record can tell, a piece of writing, or a fact.

mod asking;
pub mod record;

pub(crate) use self::asking::Asking;

/// Whether `words` are a question of any kind.
pub fn asks_something(words: &str) -> bool {
    words.trim_end().ends_with(['?', '？', '؟']) || Asking::new(words).inquires()
}
