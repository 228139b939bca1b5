//! Gives a text its capitals and full stops, and parts a sentence that runs on.

use super::filler::is_question;
use super::lexicon::{SUBJECTS, SUBORDINATORS};
use super::text::Text;
use super::values;
use crate::search::words::among;

/// A sentence with more words than this is parted, where it can be.
const LONG: usize = 22;
const SHORTEST_PART: usize = 5;

pub fn part_run_ons(text: &mut Text) {
    let (mut at, mut sentence) = (0, 0..0);
    while at < text.len() {
        if text.starts_sentence(at) {
            sentence = text.sentence(at);
        }
        let next = at + 1 + usize::from(text.is(at + 1, "then also"));
        let new_clause = text.is(next, SUBJECTS) || text.is(next, "don't please if") || is_question(text, next);
        if !(text.is(at, "and but so also") && new_clause)
            || at < sentence.start + SHORTEST_PART
            || text.follows(at, "and but so")
        {
            at += 1;
            continue;
        }
        // A condition or a report may reach across the `and`, and a full stop would end it early.
        let reaches = (sentence.start..at).any(|it| {
            text.is(it, SUBORDINATORS) && !text.is(it, "that")
                || (text.is(it, "said says tell told think") && !is_question(text, next))
        });
        let asked = text.has(sentence.end - 1, |word| word.mark.contains('?'));
        let opens_question = is_question(text, sentence.start);
        // A quotation or a bracket takes no new mark, so a sentence cannot be ended after one.
        if text.is(at, "and also")
            && text.has(at - 1, |word| !word.fixed)
            && sentence.len() > LONG
            && sentence.end - at > SHORTEST_PART
            && !reaches
            && !(asked && opens_question)
        {
            text.set_mark(at - 1, if opens_question { "?" } else { "." });
            if text.is(at, "and") {
                text.cut(at..at + 1);
            }
            continue;
        }
        if !text.after_pause(at) && (text.is(at, "but so also") || sentence.len() > LONG) {
            text.set_mark(at - 1, ",");
        }
        at += 1;
    }
}

/// Ends the last sentence, unless the text is a list or too short to be one.
pub fn close(text: &mut Text) {
    let Some(last) = text.len().checked_sub(1) else { return };
    let sentence = text.sentence(last);
    let is_item = sentence.start > 0 && text.has(sentence.start - 1, |word| word.bullet);
    let is_open = text.has(last, |word| {
        (word.mark.is_empty() || word.mark == ",") && !word.text.ends_with('.') && !values::is_link(&word.key)
    });
    if is_open && !is_item && sentence.len() > 2 {
        text.set_mark(last, if is_question(text, sentence.start) { "?" } else { "." });
    }
}

pub fn capitalise(text: &mut Text, english: bool) {
    for at in 0..text.len() {
        let key = text.key(at);
        let always = english && (among(key, "i i'm i've i'll i'd") || values::is_calendar_name(key));
        let is_word =
            !key.is_empty() && !values::is_link(key) && !key.contains(|c: char| c.is_ascii_digit() || c == '/');
        let after_bullet =
            at > 0 && text.has(at - 1, |word| word.bullet || (word.mark.is_empty() || word.mark == ",") && !word.fixed);
        if is_word && (always || (text.starts_sentence(at) && !after_bullet)) {
            // A word with a capital inside, such as iPhone, is spelt as it should be.
            let spelt = text.words.get(at).map(|word| word.text.clone()).filter(|it| !it.contains(char::is_uppercase));
            spelt.into_iter().for_each(|spelt| text.spell(at, &capitalised(&spelt)));
        }
    }
}

pub fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
