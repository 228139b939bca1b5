//! A plain form of a sentence, and patterns over it. Claims, look-ups and questions about the record share both.

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use crate::among;

/// Declares [`Pattern`]s. Their text may name `&str` constants in braces.
#[macro_export]
macro_rules! patterns {
    ($($(#[$doc:meta])* $vis:vis $name:ident = $source:literal;)+) => {$(
        $(#[$doc])*
        $vis static $name: std::sync::LazyLock<$crate::pattern::Pattern> =
            std::sync::LazyLock::new(|| $crate::pattern::Pattern::new(&format!($source)));
    )+};
}

/// Up to three words, within one clause.
pub const FEW: &str = "(?: [^ ,]+){0,3}";
/// Any number of words.
pub const ANY: &str = "(?: [^ ]+)*";

/// A regular expression that matches whole words of a [`plain`] sentence.
pub struct Pattern(Regex);

impl Pattern {
    pub fn new(source: &str) -> Self {
        Self(regex(&format!("(?:^| )({source})(?: |$)")))
    }

    pub fn is_in(&self, plain: &str) -> bool {
        self.0.is_match(plain)
    }

    /// What stands before the first match, the match, and what follows.
    pub fn split<'a>(&self, plain: &'a str) -> Option<(&'a str, &'a str, &'a str)> {
        let found = self.0.captures(plain)?.get(1)?;
        Some((plain[..found.start()].trim_end(), found.as_str(), plain[found.end()..].trim_start()))
    }

    /// The group called `name` in the first match.
    pub fn group<'a>(&self, plain: &'a str, name: &str) -> Option<&'a str> {
        Some(self.0.captures(plain)?.name(name)?.as_str())
    }
}

/// Compiles an expression that is written in this crate.
#[expect(clippy::expect_used, reason = "the expressions are constants, and the tests use each one")]
pub fn regex(source: &str) -> Regex {
    Regex::new(source).expect("a valid expression")
}

/// `text` in lower case, without Latin accents and with contractions spelt out. Words have one space between them, a
/// pause is the word `,`, and paths, addresses and channels stay whole.
pub fn plain(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    let mut chars = text.nfkc().flat_map(char::to_lowercase).peekable();
    while let Some(c) = chars.next() {
        let joins = chars.peek().is_some_and(|next| next.is_ascii_alphanumeric() || *next == '/');
        match c {
            '\'' | '’' => spaced.push('\''),
            '.' | '/' | ':' | '#' | '@' | '_' | '~' if joins => spaced.push(c),
            '-' if joins || spaced.ends_with(char::is_alphanumeric) => spaced.push(' '),
            ',' | ';' | ':' | '.' | '!' | '?' | '-' | '–' | '—' | '(' | ')' | '\n' | '。' | '、' | '।' | '،' | '؟' =>
            {
                spaced.push_str(" , ");
            }
            'à'..='ž' if c.is_alphabetic() => spaced.extend(c.nfd().take(1)),
            '\u{900}'..='\u{963}' => spaced.push(c),
            '\u{307}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{ad}' => {}
            _ if c.is_alphanumeric() => spaced.push(c),
            _ => spaced.push(' '),
        }
    }
    let mut words: Vec<&str> = Vec::new();
    for word in spaced.split_whitespace().flat_map(|word| spell_out(word.trim_matches('\''))) {
        if !word.is_empty() && (word != "," || words.last().is_some_and(|last| *last != ",")) {
            words.push(word);
        }
    }
    words.pop_if(|last| *last == ",");
    words.join(" ")
}

fn spell_out(word: &str) -> [&str; 2] {
    match word {
        "won't" | "wont" => return ["will", "not"],
        "can't" | "cant" | "cannot" => return ["can", "not"],
        "dont" => return ["do", "not"],
        "didnt" => return ["did", "not"],
        "whats" => return ["what", "is"],
        "ive" => return ["i", "have"],
        _ => {}
    }
    if let Some(verb) = word.strip_suffix("n't") {
        return [verb, "not"];
    }
    match word.rsplit_once('\'') {
        Some((head, "ve")) => [head, "have"],
        Some((head, "ll")) => [head, "will"],
        Some((head, "re")) => [head, "are"],
        Some((head, "m")) => [head, "am"],
        Some((head, "d")) => [head, "would"],
        Some((head, "s")) if among(head, "it that what there here who how where when why everything") => [head, "is"],
        Some((head, "s")) => [head, "s"],
        Some((head, tail)) => [head, tail],
        None => [word, ""],
    }
}

pub const DETERMINERS: &str = "the|a|an|my|our|your|this|that|these|those|some|his|her|their|its|new";
