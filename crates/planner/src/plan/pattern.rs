//! The notation of the grammar. A pattern matches a whole row of tokens, or nothing.
//!
//! `a b | c` is either; `( )` groups; `[ ]` may be absent; `{ }` repeats, or is absent. `name=X` captures what X matches.
//! A name in capitals is one of the [`terms`](super::phrases::terms), and any other word stands for itself.

use std::ops::Range;

use sayso_text::Token;

use super::phrases::terms;

pub enum Pattern {
    Word(&'static str),
    Class(fn(&Token) -> bool),
    Sequence(Vec<Pattern>),
    Either(Vec<Pattern>),
    Repeated(Box<Pattern>),
    Captured(&'static str, Box<Pattern>),
}

type Captures = Vec<(&'static str, Range<usize>)>;
/// Matches whatever is to follow from the given place.
type Then<'a> = &'a mut dyn FnMut(usize, &mut Captures) -> bool;

/// Some tokens, and the text that their spans point into.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    pub source: &'a str,
    pub tokens: &'a [Token],
}

pub struct Match<'a> {
    words: Words<'a>,
    captures: Captures,
}

impl Pattern {
    pub fn new(source: &'static str) -> Self {
        let is_sign = |c: char| "()[]{}|".contains(c);
        let words = source.split_whitespace().flat_map(|word| word.split_inclusive(is_sign));
        let pieces = words.flat_map(|it| <[_; 2]>::from(it.split_at(it.trim_end_matches(is_sign).len())));
        Self::either(&mut pieces.filter(|it| !it.is_empty()))
    }

    /// Reads up to the bracket that closes it, or the end.
    fn either(pieces: &mut impl Iterator<Item = &'static str>) -> Self {
        let (mut branches, mut items) = (Vec::new(), Vec::new());
        while let Some(piece) = pieces.next().filter(|piece| !")]}".contains(piece)) {
            match piece {
                "|" => branches.push(Self::Sequence(std::mem::take(&mut items))),
                _ => items.push(Self::item(piece, pieces)),
            }
        }
        branches.push(Self::Sequence(items));
        Self::Either(branches)
    }

    fn item(piece: &'static str, pieces: &mut impl Iterator<Item = &'static str>) -> Self {
        match (piece, piece.split_once('=').filter(|(name, _)| !name.is_empty())) {
            ("(", _) => Self::either(pieces),
            ("[", _) => Self::Either(vec![Self::either(pieces), Self::Sequence(Vec::new())]),
            ("{", _) => Self::Repeated(Box::new(Self::either(pieces))),
            (_, Some((name, inner))) => {
                let inner = if inner.is_empty() { pieces.next().unwrap_or_default() } else { inner };
                Self::Captured(name, Box::new(Self::item(inner, pieces)))
            }
            _ if piece.starts_with(char::is_uppercase) => terms::named(piece),
            _ => Self::Word(piece),
        }
    }

    pub fn matches<'a>(&self, words: Words<'a>) -> Option<Match<'a>> {
        let mut captures = Vec::new();
        let is_match = self.step(words.tokens, 0, &mut captures, &mut |end, _| end == words.tokens.len());
        is_match.then_some(Match { words, captures })
    }

    /// How many tokens it matches at the start of `tokens`, as many as it can.
    pub fn opening(&self, tokens: &[Token]) -> usize {
        let mut longest = 0;
        self.step(tokens, 0, &mut Vec::new(), &mut |end, _| {
            longest = end;
            true
        });
        longest
    }

    fn step(&self, tokens: &[Token], at: usize, captures: &mut Captures, then: Then) -> bool {
        match self {
            Self::Word(word) => tokens.get(at).is_some_and(|token| token.word == *word) && then(at + 1, captures),
            Self::Class(is) => tokens.get(at).is_some_and(is) && then(at + 1, captures),
            Self::Sequence(items) => Self::in_turn(items, tokens, at, captures, then),
            Self::Either(branches) => branches.iter().any(|it| it.step(tokens, at, captures, then)),
            Self::Repeated(inner) => {
                let again = &mut |end, captures: &mut Captures| end > at && self.step(tokens, end, captures, then);
                inner.step(tokens, at, captures, again) || then(at, captures)
            }
            Self::Captured(name, inner) => inner.step(tokens, at, captures, &mut |end, captures| {
                captures.push((name, at..end));
                then(end, captures) || captures.pop().is_none()
            }),
        }
    }

    fn in_turn(items: &[Self], tokens: &[Token], at: usize, captures: &mut Captures, then: Then) -> bool {
        let Some((first, rest)) = items.split_first() else { return then(at, captures) };
        first.step(tokens, at, captures, &mut |end, captures| Self::in_turn(rest, tokens, end, captures, then))
    }
}

impl<'a> Words<'a> {
    pub fn part(self, range: Range<usize>) -> Self {
        Self { tokens: self.tokens.get(range).unwrap_or_default(), ..self }
    }

    /// As they were typed.
    pub fn typed(self) -> &'a str {
        let ends = self.tokens.first().zip(self.tokens.last());
        ends.and_then(|(first, last)| self.source.get(first.span.start..last.span.end)).unwrap_or_default()
    }

    /// What is inside a lone quotation, or else the words as typed.
    pub fn value(self) -> &'a str {
        match self.tokens {
            [only] if only.is_quoted() => &only.text,
            _ => self.typed(),
        }
    }

    pub fn has(self, list: &str) -> bool {
        self.tokens.iter().any(|token| token.is(list))
    }
}

impl<'a> Match<'a> {
    /// Each capture whose name is in `names`, in order, with that name.
    pub fn each(&self, names: &str) -> impl Iterator<Item = (&'static str, Words<'a>)> {
        let named = self.captures.iter().filter(move |(name, _)| sayso_text::among(name, names));
        named.map(|(name, range)| (*name, self.words.part(range.clone())))
    }

    pub fn get(&self, name: &str) -> Option<Words<'a>> {
        self.each(name).next().map(|(_, words)| words)
    }

    pub fn has(&self, names: &str) -> bool {
        self.get(names).is_some()
    }

    pub fn value(&self, name: &str) -> Option<&'a str> {
        self.get(name).map(Words::value)
    }

    pub fn token(&self, name: &str) -> Option<&'a Token> {
        self.get(name)?.tokens.first()
    }
}
