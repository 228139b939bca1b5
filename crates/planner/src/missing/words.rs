//! A request as a row of words, each with what its spelling and its neighbours show. It knows no tool.

use std::collections::HashSet;
use std::sync::LazyLock;

use sayso_text::pattern::DETERMINERS;
use sayso_text::{Kind, among, head, tokenise};

/// Arguments are looked for in this much of a request. What follows is material.
const LONGEST: usize = 4000;
const MEASURES: &str = "dollar|dollars|bucks|euro|euros|pounds|cents|usd|eur|gbp|percent|%|kg|kilos|lbs|cm|km|miles|\
    degrees|pixels|people|items|results|minutes|hours|days|weeks|months|years";
const LANGUAGES: &str =
    "english|spanish|french|german|italian|portuguese|dutch|russian|chinese|japanese|korean|hindi|arabic";
const STREETS: &str = "street|st|avenue|ave|road|rd|boulevard|blvd|lane|drive";

static COMMON: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let lines = include_str!("common.txt").lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(str::split_whitespace).map(sayso_text::stem).collect()
});

#[derive(Clone, Debug, Default)]
pub(super) struct Word {
    pub text: String,
    /// In lower case, without a possessive ending. Empty for a quotation.
    pub plain: String,
    pub stems: Vec<String>,
    pub kind: Option<Kind>,
    pub is_quoted: bool,
    pub is_possessive: bool,
    pub opens_sentence: bool,
    /// Has a capital that its place in the sentence does not explain.
    pub is_capital: bool,
    pub has_digit: bool,
    pub is_number: bool,
}

impl Word {
    pub fn is(&self, words: &str) -> bool {
        !self.plain.is_empty() && among(&self.plain, words)
    }

    pub fn is_kind(&self, kind: Kind) -> bool {
        self.kind == Some(kind)
    }

    pub fn is_mark(&self) -> bool {
        self.is_kind(Kind::Mark)
    }

    pub fn is_upper(&self) -> bool {
        self.text.len() > 1 && self.text.contains(char::is_uppercase) && !self.text.contains(char::is_lowercase)
    }

    /// Whether it shows by its spelling alone that it is a particular value.
    pub fn is_value(&self) -> bool {
        self.is_quoted || self.is_capital || self.has_digit
    }

    pub fn is_spelt_number(&self) -> bool {
        is_spelt_number(self.plain.split('-').next().unwrap_or_default())
    }

    pub fn is_spelt_ordinal(&self) -> bool {
        !self.has_digit && sayso_text::ordinal(&self.plain).is_some()
    }

    pub fn has_stem_in(&self, stems: &[String]) -> bool {
        self.stems.iter().any(|stem| stems.contains(stem))
    }
}

fn is_spelt_number(word: &str) -> bool {
    let is_scale = sayso_text::scale(word).is_some() && word != "grand";
    sayso_text::cardinal(word).is_some() || is_scale || among(word, "half quarter")
}

pub(super) fn is_common(stem: &str) -> bool {
    stem.len() < 2 || COMMON.contains(stem)
}

pub(super) struct Words(Vec<Word>);

impl Words {
    pub fn read(text: &str) -> Self {
        let mut words: Vec<Word> = Vec::new();
        for token in tokenise(head(text, LONGEST)) {
            let opens_sentence = words.last().is_none_or(|last| last.is(".|!|?|\n"));
            let is_quoted = token.is_quoted() || token.kind == Kind::Json;
            let lower = if is_quoted { String::new() } else { token.text.to_lowercase().replace('’', "'") };
            let mut word = Word {
                plain: lower.strip_suffix("'s").unwrap_or(&lower).into(),
                stems: sayso_text::stems(&token.text),
                kind: Some(token.kind),
                is_quoted,
                is_possessive: lower.ends_with("'s"),
                opens_sentence,
                has_digit: token.text.contains(|c: char| c.is_ascii_digit()),
                text: token.text,
                ..Word::default()
            };
            let has_capital = word.text.chars().skip(usize::from(opens_sentence)).any(char::is_uppercase);
            word.is_capital = !is_quoted && has_capital && (!word.stems.is_empty() || word.is_upper());
            let figure = word.text.trim_start_matches(['-', '+', '$', '€', '£', '#', '[', '.']);
            word.is_number = match is_quoted {
                true => figure.parse::<f64>().is_ok() || is_spelt_number(figure),
                false => figure.starts_with(|c: char| c.is_ascii_digit()) || word.is_spelt_number(),
            };
            words.push(word);
        }
        let mut words = Self(words);
        words.drop_false_signs();
        words
    }

    /// A house number and the "one" of "that one" count nothing, and in shouting no capital means a name.
    fn drop_false_signs(&mut self) {
        let is_shouted = self.count() > 3 && self.0.iter().filter(|it| it.is_upper()).count() * 10 > self.count() * 6;
        let counts_nothing = |at| {
            let is_house = self.after(at, 1).is_capital && (2..=3).any(|by| self.after(at, by).is(STREETS));
            let is_pronoun = self.before(at, 1).is("the|this|that|which|new|any|other|from")
                || self.after(at, 1).is("way|particular|time")
                || self.after(at, 1).is("of") && !self.after(at, 2).is_number;
            self.at(at).is_number && is_house
                || self.at(at).is("one") && is_pronoun
                || self.at(at).is("one-time|one-way")
        };
        let idle: Vec<bool> = self.places().map(counts_nothing).collect();
        for (word, idle) in self.0.iter_mut().zip(idle) {
            word.is_number &= !idle;
            word.has_digit &= !idle;
            word.is_capital &= !is_shouted;
        }
    }

    pub fn places(&self) -> std::ops::Range<usize> {
        0..self.0.len()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Word> {
        self.0.iter()
    }

    /// How many are words, and no marks.
    pub fn count(&self) -> usize {
        self.iter().filter(|word| !word.is_mark()).count()
    }

    /// The word at `at`, or an empty one beyond either end.
    pub fn at(&self, at: usize) -> &Word {
        static NONE: LazyLock<Word> = LazyLock::new(Word::default);
        self.0.get(at).unwrap_or(&NONE)
    }

    pub fn after(&self, at: usize, by: usize) -> &Word {
        self.at(at.saturating_add(by))
    }

    pub fn before(&self, at: usize, by: usize) -> &Word {
        self.at(at.checked_sub(by).unwrap_or(usize::MAX))
    }

    /// The nearest word before `at` that is not one of `skipped`.
    pub fn before_all(&self, at: usize, skipped: &str) -> &Word {
        self.at((0..at).rfind(|at| !self.at(*at).is(skipped)).unwrap_or(usize::MAX))
    }

    /// The word that governs the one at `at`: the "to" of "to the new office".
    pub fn lead(&self, at: usize) -> &Word {
        self.before_all(at, DETERMINERS)
    }

    /// The word after the numbers that start at `at`.
    pub fn unit(&self, at: usize) -> &Word {
        self.at((at..self.0.len()).find(|at| !self.at(*at).is_number).unwrap_or(usize::MAX))
    }

    /// Whether the word at `at` is a number with a unit or a currency sign, and so identifies nothing.
    pub fn is_measure(&self, at: usize) -> bool {
        let word = self.at(at);
        word.is_number && (self.after(at, 1).is(MEASURES) || word.text.contains(['$', '€', '£', '%']))
    }

    /// Whether the word at `at` says in which language something is wanted.
    pub fn is_language(&self, at: usize) -> bool {
        self.at(at).is(LANGUAGES) && self.before(at, 1).is("in|into|to")
    }

    /// Whether the word at `at` only says what sort of thing is meant: "my Ubuntu laptop", "these GitHub projects".
    pub fn is_sort(&self, at: usize) -> bool {
        let noun = self.after(at, 1);
        self.at(at).is_capital && self.before(at, 1).is("my|these|those") && !noun.stems.is_empty() && !noun.is_value()
    }

    /// Whether the writer uses capitals, so that a word without one is probably no name.
    pub fn is_careful(&self) -> bool {
        self.at(0).text.starts_with(char::is_uppercase) && self.count() > 9
    }

    /// Whether most of it is in a script that these word lists say nothing about.
    pub fn is_foreign(&self) -> bool {
        let letters =
            || self.iter().filter(|it| !it.is_quoted).flat_map(|it| it.text.chars()).filter(|c| c.is_alphabetic());
        letters().filter(|c| *c > '\u{2ff}').count() * 4 > letters().count()
    }
}
