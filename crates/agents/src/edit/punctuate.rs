//! The capitals that follow from a text's punctuation.

use super::text::Text;
use super::values;
use crate::search::words::among;

pub fn capitalise(text: &mut Text) {
    let is_english = text.is_english();
    for at in 0..text.len() {
        let key = text.key(at);
        let always = is_english && (among(key, "i i'm i've i'll i'd") || values::is_calendar_name(key));
        let goes_on =
            at > 0 && text.has(at - 1, |word| word.bullet || (word.mark.is_empty() || word.mark == ",") && !word.fixed);
        if always || text.starts_sentence(at) && !goes_on {
            text.words[at].capitalise();
        }
    }
}

pub fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
