//! Cuts a reply into keys, labels, yeses, noes, courtesies and everything else.

use std::ops::Range;
use std::sync::LazyLock;

use super::Choice;
use crate::phrases::{Phrases, entries};
use crate::token::{self, Kind, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    Key(usize),
    Label(usize),
    /// A number that is not a key: `1.5`, `2pm`, or one past the last choice.
    Number,
    Yes,
    /// A yes in one language or mood and something else in another. It agrees with a yes, and is not one.
    WeakYes,
    No,
    /// Politeness and punctuation, which change nothing.
    Courtesy,
    Hesitation,
    /// A question mark.
    Doubt,
    /// "it", which is a courtesy beside a label ("skip it") or before a key ("option 1"), and a word like any other elsewhere.
    Object,
    Other,
}

pub(super) struct Unit {
    pub meaning: Meaning,
    /// Where it stands in the reply, in bytes.
    pub span: Range<usize>,
}

/// Accents are kept here, unlike in the router: without them Vietnamese "right" and "don't" are one word.
static WORDS: LazyLock<Phrases<Meaning>> = LazyLock::new(|| {
    let mut words = Phrases::new();
    for (heading, phrase) in entries(include_str!("../../words/replies.txt")) {
        let meaning = match heading.split(' ').next() {
            Some("Yes") => Meaning::Yes,
            Some("WeakYes") => Meaning::WeakYes,
            Some("No") => Meaning::No,
            Some("Courtesy") => Meaning::Courtesy,
            Some("Hesitation") => Meaning::Hesitation,
            Some("Object") => Meaning::Object,
            _ => Meaning::Other,
        };
        words.insert(&token::split(phrase), meaning);
    }
    words
});

pub(super) fn split(text: &str, choices: &[Choice]) -> Vec<Unit> {
    let tokens = token::split(text);
    let mut labels = Phrases::new();
    for (index, choice) in choices.iter().enumerate() {
        labels.insert(&token::split(choice.label.trim_end_matches(['.', '!', '…'])), index);
    }

    let mut units: Vec<Unit> = Vec::new();
    let mut rest = tokens.as_slice();
    while let Some(first) = rest.first() {
        let opening = units.iter().all(|unit| unit.meaning == Meaning::Courtesy);
        let label = labels.starting(rest).last().map(|(len, indexes)| match indexes {
            [index] => (len, Meaning::Label(*index)),
            _ => (len, Meaning::Other),
        });
        let (len, meaning) = match (label, unlabelled(rest, opening, choices.len())) {
            // A key is always that key, so that every choice can be picked whatever the labels are.
            (Some((1, _)), key @ (1, Meaning::Key(_))) => key,
            (Some(label), (len, _)) if label.0 >= len => label,
            (_, other) => other,
        };
        let (taken, later) = rest.split_at(len);
        units.push(Unit { meaning, span: first.span.start..taken.last().map_or(first.span.end, |last| last.span.end) });
        rest = later;
    }

    let is_label = |unit: Option<&Unit>| unit.is_some_and(|unit| matches!(unit.meaning, Meaning::Label(_)));
    for at in 0..units.len() {
        if units[at].meaning == Meaning::Object {
            let beside_label = is_label(units.get(at + 1)) || is_label(at.checked_sub(1).and_then(|at| units.get(at)));
            let before_key = units.get(at + 1).is_some_and(|unit| matches!(unit.meaning, Meaning::Key(_)));
            units[at].meaning = if beside_label || before_key { Meaning::Courtesy } else { Meaning::Other };
        }
    }
    units
}

/// Whether a label is also a plain yes, as "approve" is and "run" is not.
pub(super) fn is_a_yes(text: &str, label: &Unit) -> bool {
    unlabelled(&token::split(text.get(label.span.clone()).unwrap_or_default()), true, 0).1 == Meaning::Yes
}

/// The length and meaning of what `tokens` begins with, labels aside. `opening` is whether nothing was said yet.
fn unlabelled(tokens: &[Token], opening: bool, keys: usize) -> (usize, Meaning) {
    if let Some((len, [meaning, ..])) = WORDS.starting(tokens).last()
        && !is_part_of_word(tokens, len)
    {
        return (len, *meaning);
    }
    match tokens {
        [number, mark, next, ..] if number.is_number() && joins(mark, next) => (3, Meaning::Number),
        [number, next, ..] if number.is_number() && next.kind == Kind::Glyph && !next.spaced => (1, Meaning::Number),
        [number, ..] if number.is_number() => match number.text.parse::<usize>() {
            Ok(key) if key <= keys && !number.text.starts_with('0') => (1, Meaning::Key(key - 1)),
            _ => (1, Meaning::Number),
        },
        [mark, ..] if mark.is_mark_in("?") => (1, Meaning::Doubt),
        [mark, next, ..] if mark.is_mark_in("-.,!") && mark.spaced && next.is_number() && !next.spaced => {
            (2, Meaning::Number)
        }
        [mark, next, ..] if mark.is_mark_in("#") && next.is_number() => (1, Meaning::Courtesy),
        [mark, ..] if mark.is_mark_in(".,!\"'`*_()[]") || (!opening && mark.is_mark_in(":;-~")) => {
            (1, Meaning::Courtesy)
        }
        _ => (1, Meaning::Other),
    }
}

/// Whether a mark ties what follows to the token before it, as in `1.5`, `2:30` and `no-reply`.
fn joins(mark: &Token, next: &Token) -> bool {
    let tight = !mark.spaced && !next.spaced && next.kind == Kind::Word;
    tight && (mark.is_mark_in("-_/@") || (mark.is_mark_in(".,:") && next.is_number()))
}

/// Whether the first `len` tokens only begin a longer word, as "no" does `no-reply` and 好 does 好像.
fn is_part_of_word(tokens: &[Token], len: usize) -> bool {
    match (tokens.first(), tokens.get(len..).unwrap_or_default()) {
        (Some(first), after @ [next, ..]) if first.kind == Kind::Glyph => {
            len == 1 && next.kind == Kind::Glyph && !next.spaced && WORDS.starting(after).next().is_none()
        }
        (_, [mark, next, ..]) => joins(mark, next) && !mark.is_mark_in(".,:"),
        _ => false,
    }
}
