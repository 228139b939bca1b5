//! Turns names and sentences into the stems by which they are compared.

use std::collections::HashSet;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

const STOP_WORDS: &str = "a about am an and any are as at be been being but by can could d did do does for from had has \
    have he her here him his how i if in into is it its just kindly like ll m may me might my need of on or our please \
    re s shall she should so some t than that the their them then there these they this those to us ve want was we were \
    what when where which who why will with would you your";

static STOP: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());

/// The words of `text` in lower case, with `snake_case`, `camelCase` and `HTTPServer` taken apart.
pub fn name_parts(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let mut word = String::new();
        let mut previous = ' ';
        let mut chars = run.chars().peekable();
        while let Some(c) = chars.next() {
            let opens_word = chars.peek().is_some_and(|next| next.is_lowercase() && *next != 's');
            if c.is_uppercase() && (previous.is_lowercase() || (!word.is_empty() && opens_word)) {
                words.push(std::mem::take(&mut word));
            }
            word.extend(c.to_lowercase());
            previous = c;
        }
        words.push(word);
    }
    words
}

pub fn is_stop_word(word: &str) -> bool {
    STOP.contains(word)
}

pub fn stem(word: &str) -> String {
    match word {
        // Snowball would make these "new" and "ad".
        "news" => word.into(),
        "added" | "adding" => "add".into(),
        _ => Stemmer::create(Algorithm::English).stem(word).into_owned(),
    }
}

/// The stems of the words that carry meaning.
pub fn stems(text: &str) -> Vec<String> {
    let meaningful = |word: &&String| !is_stop_word(word) && !word.chars().all(|c| c.is_ascii_digit());
    name_parts(text).iter().filter(meaningful).map(|word| stem(word)).collect()
}
