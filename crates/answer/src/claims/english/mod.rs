//! Finds the claims in one English sentence, by their grammar: who did it, in what tense, and to what.

mod first_person;
mod idioms;
mod reports;
mod vocabulary;

use sayso_text::among;

pub(super) use self::vocabulary::SEQUEL;
use self::vocabulary::{ADVERBS, DONE, GATE_STATE, HISTORY, STOPS_ASKING, UNREAL, UNREAL_OPENING};
use super::deed::Deed;

/// Where the sentence stands in its reply.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    /// The reply has given steps or code, so "the package is now installed" describes what the reader will see.
    pub instructing: bool,
    /// The sentence ends in a colon, so it introduces text.
    pub introduces: bool,
}

/// `sentence` is in plain form, and is no question.
pub(super) fn claims(sentence: &str, setting: Setting) -> Vec<Deed> {
    let words: Vec<&str> = sentence.split(' ').collect();
    let reading = Reading { sentence, words: &words, setting };
    let mut deeds: Vec<Deed> = (0..words.len()).flat_map(|at| reading.first_person(at)).collect();
    deeds.extend(reading.idiom());
    if about_the_gate(sentence) {
        deeds.push(Deed::Unbackable);
    }
    if !UNREAL_OPENING.is_in(sentence) && !HISTORY.is_in(sentence) {
        deeds.extend((0..words.len()).filter_map(|at| reading.passive(at)));
        if !setting.instructing {
            deeds.extend(reading.outcome().into_iter().chain(reading.headline()).chain(reading.state()));
        }
    }
    if DONE.is_in(sentence) && !(setting.instructing && words.len() <= 4) {
        deeds.push(Deed::Something);
    }
    deeds
}

pub(super) fn about_the_gate(sentence: &str) -> bool {
    let stated = |(before, ..): (&str, &str, &str)| !UNREAL.is_in(before.rsplit(',').next().unwrap_or_default());
    !UNREAL_OPENING.is_in(sentence)
        && !sentence.ends_with("by default")
        && GATE_STATE.split(sentence).or_else(|| STOPS_ASKING.split(sentence)).is_some_and(stated)
}

/// One sentence, word by word.
struct Reading<'a> {
    sentence: &'a str,
    words: &'a [&'a str],
    setting: Setting,
}

impl<'a> Reading<'a> {
    fn word(&self, at: usize) -> &'a str {
        self.words.get(at).copied().unwrap_or_default()
    }

    fn from(&self, at: usize) -> &'a [&'a str] {
        self.words.get(at..).unwrap_or_default()
    }

    /// The words of the clause up to `at`.
    fn clause_before(&self, at: usize) -> &'a [&'a str] {
        self.words[..at].rsplit(|word| among(word, ", but so")).next().unwrap_or_default()
    }

    /// The place of the first word from `at` that is neither an adverb nor one of `skipped`.
    fn skip(&self, at: usize, skipped: &str) -> usize {
        at + self.from(at).iter().take_while(|word| among(word, skipped) || among(word, ADVERBS)).count()
    }
}

fn any_of(words: &[&str], list: &str) -> bool {
    words.iter().any(|word| among(word, list))
}
