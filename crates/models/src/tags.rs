//! What the tagger makes of dictated words. The order of each enum is that of its scores, as `xtask/tagger` trains them.

use crate::ModelError;

/// What becomes of a word in the clean text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fate {
    #[default]
    Kept,
    Cut,
    /// It is cut, and the next words that are moved take its place.
    Replaced,
    Moved,
}

/// What follows a word in the clean text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mark {
    #[default]
    None,
    Comma,
    Stop,
    Question,
    Paragraph,
}

/// A word's part in saying that something is forgotten.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HolePart {
    #[default]
    None,
    /// It describes a thing that can be looked up.
    Public,
    /// It describes one that only the speaker knows.
    Private,
    /// "I forget the name."
    Hedge,
}

/// What a whole message is, in a conversation that takes dictation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Dictation,
    Question,
    Change,
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tag {
    pub fate: Fate,
    /// How likely it is, taken by itself, that the word is not meant.
    pub doubt: f32,
    pub mark: Mark,
    /// The logarithm of the odds of each [`Mark`], in their order.
    pub mark_scores: [f32; 5],
    pub has_capital: bool,
    pub hole: HolePart,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tags {
    pub words: Vec<Tag>,
    /// Each with its probability, the likeliest first.
    pub intents: Vec<(Intent, f32)>,
}

/// A word as it was written down, with its punctuation.
#[derive(Clone, Debug)]
pub struct Spoken {
    pub text: String,
    /// Added to the logarithm of the odds that it is kept.
    pub caution: f32,
}

impl Spoken {
    /// One for each run of characters between spaces.
    pub fn words(text: &str) -> Vec<Self> {
        text.split_whitespace().map(|word| Self { text: word.into(), caution: 0.0 }).collect()
    }
}

pub trait Tagger: Send + Sync {
    /// One tag for each word. Blocks.
    fn tag(&self, words: &[Spoken]) -> Result<Tags, ModelError>;
}
