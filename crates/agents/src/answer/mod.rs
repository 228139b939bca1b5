//! What a question asks for: something that the record can tell, a piece of writing, or a fact.

mod asking;
pub mod record;

pub(crate) use self::asking::Asking;
