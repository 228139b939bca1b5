//! Sorts a sentence into social, answer or work, and reads replies to a prompt.
//!
//! Everything here is deterministic and does no I/O: the model's weights are compiled in.
//!
//! ```
//! use sayso_route::{Lane, route, social_reply};
//!
//! let text = "good morning!";
//! let reply = match route(text).lane {
//!     Lane::Social => social_reply(text),
//!     Lane::Answer => "(ask a language model)",
//!     Lane::Work => "(make a plan)",
//! };
//! assert_eq!(reply, "Hello! What can I do for you?");
//! ```
//!
//! [`explain`] says why a sentence took its lane, and [`read_reply`] reads what is typed while a prompt is open.

#![warn(missing_docs)]

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

mod features;
mod lane;
mod lexicon;
mod model;
mod phrases;
mod reply;
mod router;
mod rules;
mod sentence;
mod shape;
mod social;
mod token;

pub use lane::{Lane, ParseLaneError};
pub use reply::{Choice, Reply, Sense, read_reply};
pub use router::{Explanation, Route, explain, route};
pub use social::social_reply;

/// What the trainer shares with the router. It may change in any release.
#[doc(hidden)]
pub mod training {
    pub use crate::features::Feature;
    use crate::lexicon::{Class, ENGLISH};
    pub use crate::model::{Model, softmax};
    use crate::sentence::Sentence;

    fn opens_in_english(text: &str, wanted: impl Fn(Class) -> bool) -> bool {
        let sentence = Sentence::new(text);
        sentence.language == ENGLISH && matches!(sentence.terms.as_slice(), [first, _, _, ..] if wanted(first.class))
    }

    /// Whether `text` is English that opens with a verb, as an order does.
    pub fn is_order(text: &str) -> bool {
        opens_in_english(text, Class::is_order)
    }

    /// Whether `text` is English that opens with a question word.
    pub fn is_question(text: &str) -> bool {
        opens_in_english(text, |class| matches!(class, Class::Wh | Class::HowTo))
    }

    /// The features that the router sees in `text`.
    pub fn features(text: &str) -> Vec<Feature> {
        crate::features::of(&Sentence::new(text))
    }
}
