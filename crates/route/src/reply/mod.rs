//! Reads what a person typed at an open prompt. Yes must be unmistakable, and No is easy.

mod aside;
mod units;

use self::units::{Meaning, Unit};
use crate::token;

/// No plain choice is longer than this, and how a longer reply begins is all that matters.
const READ_BYTES: usize = 2048;

/// Which plain word, if any, picks a choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sense {
    /// A plain yes picks it.
    Yes,
    /// A plain no picks it.
    No,
    /// Only its key or its label picks it.
    Neither,
}

/// One of the choices that a prompt offers. Its key is its position, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    label: String,
    sense: Sense,
}

impl Choice {
    /// A choice with the label that the person sees.
    pub fn new(label: &str, sense: Sense) -> Self {
        Self { label: label.to_owned(), sense }
    }
}

/// What typed words mean for an open prompt. An index counts from 0 in the choices that were given.
///
/// The list is closed on purpose: a caller should have to decide what each kind of reply does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// A key, a label or a plain yes or no, with at most punctuation or courtesy.
    Chosen(usize),
    /// The No choice's key or label, or a no, and then more words.
    Refused(usize),
    /// A yes, a key or a number that goes on or is in doubt, or a key that is out of range. It is never a yes.
    Qualified {
        /// The words after the yes or the key, as typed, and possibly none. Any other number is part of them.
        rest: String,
    },
    /// A fragment, a remark about the call, or a yes or no that none of the choices stands for.
    Fragment,
    /// A greeting, a self-contained question or a new request.
    Unrelated,
}

/// Reads `text` as a reply to a prompt that offers `choices`.
///
/// ```
/// use sayso_route::{Choice, Reply, Sense, read_reply};
///
/// let choices = [Choice::new("Approve", Sense::Yes), Choice::new("Deny", Sense::No)];
/// assert_eq!(read_reply("ok thanks", &choices), Reply::Chosen(0));
/// assert_eq!(read_reply("2 no add it to #testing", &choices), Reply::Refused(1));
/// assert_eq!(read_reply("yes but to Bo", &choices), Reply::Qualified { rest: "but to Bo".into() });
/// assert_eq!(read_reply("at 11", &choices), Reply::Fragment);
/// assert_eq!(read_reply("why do you want to delete the logs?", &choices), Reply::Unrelated);
/// ```
pub fn read_reply(text: &str, choices: &[Choice]) -> Reply {
    let text = text.trim();
    let read = token::head(text, READ_BYTES);
    let mut units = units::split(read, choices);
    if read.len() < text.len() {
        units.push(Unit { meaning: Meaning::Other, span: read.len()..text.len() });
    }
    units.retain(|unit| unit.meaning != Meaning::Courtesy);

    let only = |sense| {
        let mut matching = (0..).zip(choices).filter(|(_, choice)| choice.sense == sense);
        matching.next().filter(|_| matching.next().is_none()).map(|(index, _)| index)
    };
    let (yes, no) = (only(Sense::Yes), only(Sense::No));
    let pick = |unit: &Unit| match unit.meaning {
        Meaning::Key(index) | Meaning::Label(index) => Some(index),
        Meaning::Yes => yes,
        Meaning::No => no,
        _ => None,
    };

    // "hmm, no" is a no, where "hmm, yes" is not a yes.
    let mut decided = units.iter().skip_while(|unit| matches!(unit.meaning, Meaning::Hesitation | Meaning::Doubt));
    if let Some(index) = decided.next().and_then(pick).filter(|&index| Some(index) == no) {
        let plain = decided.all(|unit| pick(unit) == no || unit.meaning == Meaning::Doubt);
        return if plain { Reply::Chosen(index) } else { Reply::Refused(index) };
    }
    if let Some(index) = units.iter().find_map(pick) {
        let agrees =
            |unit: &Unit| pick(unit) == Some(index) || (unit.meaning == Meaning::WeakYes && Some(index) == yes);
        if units.iter().all(agrees) {
            return Reply::Chosen(index);
        }
    }

    let qualified = |from: usize| {
        let rest = text.get(from..).unwrap_or_default();
        let rest = rest.trim_start_matches(|c: char| c.is_whitespace() || ",;:!，、。！".contains(c));
        let rest = [". ", "- ", ") "].iter().find_map(|mark| rest.strip_prefix(mark)).unwrap_or(rest);
        Reply::Qualified { rest: rest.to_owned() }
    };
    let mut said = units.iter().filter(|unit| unit.meaning != Meaning::Doubt);
    let Some(first) = said.next() else { return aside::read(text) };
    let second = said.next();
    match (first.meaning, second) {
        (Meaning::No, _) | (Meaning::WeakYes, None) => Reply::Fragment,
        (Meaning::Yes, None) if yes.is_none() => Reply::Fragment,
        (Meaning::Yes | Meaning::Key(_), None) => qualified(text.len()),
        (Meaning::Yes | Meaning::Key(_), Some(_)) => qualified(first.span.end),
        (Meaning::Number, _) => qualified(first.span.start),
        (Meaning::Label(index), _) if Some(index) == yes => match (second, aside::read(text)) {
            (None, _) => qualified(text.len()),
            // "run the tests" is a new request, where "run, but later" is about this one.
            (Some(_), Reply::Unrelated) if aside::has_object(text) && !units::is_a_yes(text, first) => Reply::Unrelated,
            (Some(_), _) => qualified(first.span.end),
        },
        (Meaning::Label(_), None) => Reply::Fragment,
        (Meaning::WeakYes, Some(_)) => match aside::read(text) {
            Reply::Unrelated => Reply::Unrelated,
            _ => qualified(first.span.end),
        },
        _ => aside::read(text),
    }
}
