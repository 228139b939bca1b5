//! Figures, letters and signs, taken apart. Numbers and dates are read from these, because they also stand inside
//! tokens: `6mm`, `A-1042`, `"due 3/4"`.

use std::ops::Range;

use crate::{among, is_invisible, plain};

pub(crate) struct Piece {
    /// In lower case. Figures keep the points and commas between them.
    pub text: String,
    pub span: Range<usize>,
}

pub(crate) struct Pieces(pub Vec<Piece>);

impl Pieces {
    pub fn of(text: &str) -> Self {
        let mut pieces: Vec<Piece> = Vec::new();
        let mut chars = text.char_indices().filter(|(_, c)| !is_invisible(*c)).peekable();
        while let Some((at, typed)) = chars.next() {
            let (c, end) = (plain(typed), at + typed.len_utf8());
            let precedes_digit = chars.peek().is_some_and(|(_, next)| plain(*next).is_ascii_digit());
            let continues = |last: &&mut Piece| {
                last.span.end == at
                    && match last.text.starts_with(|c: char| c.is_ascii_digit()) {
                        true => c.is_ascii_digit() || ".,".contains(c) && precedes_digit,
                        false => c.is_alphabetic() && last.text.starts_with(char::is_alphabetic),
                    }
            };
            if let Some(last) = pieces.last_mut().filter(continues) {
                last.text.extend(c.to_lowercase());
                last.span.end = end;
            } else if c != ' ' {
                pieces.push(Piece { text: c.to_lowercase().collect(), span: at..end });
            }
        }
        Self(pieces)
    }

    /// Empty beyond either end, so a place before the start may wrap.
    pub fn text(&self, at: usize) -> &str {
        self.0.get(at).map_or("", |piece| &piece.text)
    }

    pub fn is(&self, at: usize, list: &str) -> bool {
        among(self.text(at), list)
    }

    pub fn follows(&self, at: usize, list: &str) -> bool {
        self.is(at.wrapping_sub(1), list)
    }

    pub fn is_figure(&self, at: usize) -> bool {
        self.text(at).starts_with(|c: char| c.is_ascii_digit())
    }

    /// Whether no space stands before the piece at `at`.
    pub fn is_joined(&self, at: usize) -> bool {
        self.0.get(at.wrapping_sub(1)).zip(self.0.get(at)).is_some_and(|(last, it)| last.span.end == it.span.start)
    }

    /// The place after `at` if it holds one of `list`, or else `at`.
    pub fn skip(&self, at: usize, list: &str) -> usize {
        at + usize::from(self.is(at, list))
    }
}
