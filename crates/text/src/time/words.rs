//! A sentence as words, and a cursor that the readers of time phrases share.

use std::ops::Range;

use jiff::SignedDuration;

use super::calendar::weekday;
pub(crate) use crate::among;
use crate::{duration, is_emoji, is_invisible, plain};

/// Stands for a whole quotation, whose words are never read.
pub(crate) const QUOTATION: &str = "\"";

/// A word or a punctuation mark, in lower case and plain characters.
#[derive(Clone, Debug)]
pub(crate) struct Word {
    pub text: String,
    /// Where it stands in the sentence, in bytes.
    pub span: Range<usize>,
}

pub(crate) fn split(sentence: &str) -> Vec<Word> {
    let plain = |c| if is_emoji(c) || is_invisible(c) { ' ' } else { plain(c) };
    let (offsets, chars): (Vec<usize>, Vec<char>) = sentence.char_indices().map(|(at, c)| (at, plain(c))).unzip();
    let (mut words, mut at, mut unclosed) = (Vec::new(), 0, Vec::new());
    let mut push = |text: String, part: Range<usize>| {
        let offset = |at: usize| offsets.get(at).copied().unwrap_or(sentence.len());
        words.push(Word { text, span: offset(part.start)..offset(part.end) });
    };
    while let Some(&first) = chars.get(at) {
        let rest = &chars[at..];
        if "\"'`".contains(first) && !unclosed.contains(&first) {
            let closes = |end: &usize| {
                rest[*end] == first && (first != '\'' || !rest.get(end + 1).is_some_and(|c| c.is_alphanumeric()))
            };
            if let Some(end) = (1..rest.len()).find(closes) {
                push(QUOTATION.into(), at..at + end + 1);
                at += end + 1;
                continue;
            }
            unclosed.push(first);
        }
        if first.is_whitespace()
            || ",;:.!?()".contains(first) && rest.get(1).is_none_or(|c| first != '.' || !c.is_alphanumeric())
        {
            if first != ' ' {
                push(if first == '\n' { ";".into() } else { first.into() }, at..at + 1);
            }
            at += 1;
            continue;
        }
        let chunk =
            &rest[..rest.iter().skip(1).position(|c| c.is_whitespace() || *c == '"').map_or(rest.len(), |end| end + 1)];
        let text: String = chunk.iter().map(char::to_ascii_lowercase).collect();
        let bare = text.trim_end_matches([',', ';', ':', '.', '!', '?', ')']);
        let bare = if ["a.m.", "p.m."].iter().any(|it| text.trim_end_matches(',').ends_with(it)) {
            text.trim_end_matches(',')
        } else {
            bare
        };
        for piece in pieces(bare) {
            let length = piece.chars().count().max(1);
            push(
                if piece.ends_with(['m', '.']) && among(piece, "a.m a.m. p.m p.m.") {
                    piece.replace('.', "")
                } else {
                    piece.into()
                },
                at..at + length,
            );
            at += length;
        }
    }
    words
}

/// Takes apart `5pm`, `9am-5pm` and `mon-fri`, and leaves paths and other words whole.
fn pieces(word: &str) -> Vec<&str> {
    if word.len() > 60 {
        return vec![word];
    }
    let is_clock = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_digit())
            && part.chars().all(|c| c.is_ascii_digit() || ":.apm".contains(c))
    };
    let parts: Vec<&str> = word.split(['-', '/', ',']).collect();
    let is_range = parts.len() == 2 && !word.contains('/') && parts.iter().all(|it| is_clock(it));
    if parts.len() > 1 && (is_range || parts.iter().all(|it| weekday(it).is_some())) {
        let halves =
            word.split_inclusive(['-', '/', ',']).map(|it| it.split_at(it.trim_end_matches(['-', '/', ',']).len()));
        return halves
            .flat_map(|(part, mark)| pieces(part).into_iter().chain([mark]))
            .filter(|it| !it.is_empty())
            .collect();
    }
    match word.find(['a', 'p']).map(|at| word.split_at(at)) {
        Some((number, half)) if is_clock(number) && among(half, "am pm a.m a.m. p.m p.m.") => vec![number, half],
        _ => vec![word],
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub words: &'a [Word],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    /// The next word, or nothing at the end.
    pub fn peek(&self) -> &'a str {
        self.words.get(self.at).map_or("", |word| &word.text)
    }

    /// Takes the next word if `read` understands it.
    pub fn word<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let value = read(&self.words.get(self.at)?.text)?;
        self.at += 1;
        Some(value)
    }

    /// Takes the next word if it is in `list`.
    pub fn take(&mut self, list: &str) -> Option<&'a str> {
        self.word(|word| among(word, list).then_some(word))
    }

    pub fn skip(&mut self, list: &str) -> bool {
        self.take(list).is_some()
    }

    /// Takes one word from each list in turn, or none at all.
    pub fn run(&mut self, lists: &[&str]) -> bool {
        self.attempt(|it| lists.iter().try_for_each(|list| it.take(list).map(drop))).is_some()
    }

    /// Moves on only if `read` succeeds.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut trial = *self;
        let value = read(&mut trial)?;
        *self = trial;
        Some(value)
    }

    /// One or more of what `read` takes, with commas or `and` between them.
    pub fn list<T>(&mut self, read: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![self.attempt(&read)?];
        while let Some(item) = self.attempt(|it| (it.skip(", /") | it.skip("and &")).then(|| read(it))?) {
            items.push(item);
        }
        Some(items)
    }

    pub fn number(&mut self) -> Option<u32> {
        self.word(|word| {
            let digits = word.parse().ok().filter(|_| !word.starts_with('+'));
            digits.or_else(|| crate::cardinal(word).map(u32::from))
        })
    }

    /// `20 minutes`, `an hour and a half`, `half an hour`, `1h30m`.
    pub fn length(&mut self) -> Option<SignedDuration> {
        let mut total = self.attempt(Self::single_length)?;
        while let Some(more) = self.attempt(|it| (it.skip("and"), it.single_length()).1) {
            total = total.saturating_add(more);
        }
        Some(total)
    }

    fn single_length(&mut self) -> Option<SignedDuration> {
        if self.run(&["half", "an a", "hour"]) || self.run(&["half", "hour"]) || self.skip("half-hour") {
            return Some(SignedDuration::from_mins(30));
        }
        if self.run(&["quarter", "hour"]) || self.run(&["a", "quarter", "of", "an", "hour"]) {
            return Some(SignedDuration::from_mins(15));
        }
        if let Some(joined) =
            self.word(|word| duration::in_figures(word).ok().filter(|_| word.ends_with(char::is_alphabetic)))
        {
            return Some(joined);
        }
        let decimal = |word: &str| word.parse::<f64>().ok().filter(|n| (0.0..1e9).contains(n));
        let mut count =
            if self.skip("a an") { 1.0 } else { self.number().map(f64::from).or_else(|| self.word(decimal))? };
        let half = |it: &mut Self| if it.run(&["and", "a", "half"]) { 0.5 } else { 0.0 };
        count += half(self);
        let unit = self.word(duration::unit)?;
        SignedDuration::try_from_secs_f64(unit.as_secs_f64() * (count + half(self))).ok()
    }
}
