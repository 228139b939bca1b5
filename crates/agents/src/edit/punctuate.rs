//! Capitals and punctuation. The embedded model may propose them, and nothing else of its reply is taken.

use std::ops::Range;

use sayso_core::draft::matching;
use sayso_models::{Cx, Mark, Message, ModelError, Models, Request};

use super::model::ROLE;
use super::text::Text;
use super::values;
use crate::search::words::among;

const SYSTEM: &str = "Add punctuation and capital letters to the transcript, in its own language. Keep the sentences \
    short. Do not add, drop or change any word, and do not answer it.";
const EXAMPLE: (&str, &str) = (
    "this week is about the london frost fairs why did the thames stop freezing ask dr anna reyes she wrote the book \
     if there's time read the letter from sam in leeds",
    "This week is about the London frost fairs. Why did the Thames stop freezing? Ask Dr Anna Reyes. She wrote the \
     book. If there's time, read the letter from Sam in Leeds.",
);
/// In words: the tagger's marks will do for a stretch up to the first, and a model is given up to about the second.
const SHORT: usize = 20;
const LONGEST_PART: usize = 250;
/// Bounds the time that one text takes.
const MOST_WORDS: usize = 2_000;

/// Gives the words in `stretch` the marks and capitals that the model gives them.
pub async fn by_model(models: &Models, text: &mut Text, stretch: Range<usize>, cx: &Cx) -> Result<(), ModelError> {
    let mut start = stretch.start;
    while stretch.len() > SHORT && start < stretch.end.min(MOST_WORDS) {
        let end = stretch.end.min(text.sentence(start + LONGEST_PART).end).min(start + 2 * LONGEST_PART);
        let bare: Vec<_> = text.words[start..end].iter().map(|word| word.key.as_str()).collect();
        let mut request = Request::new(SYSTEM, bare.join(" ")).max_tokens(4 * bare.len());
        request.messages.splice(0..0, [Message::user(EXAMPLE.0), Message::assistant(EXAMPLE.1)]);
        let reply = Text::read(&models.generate(ROLE, request, cx).await?.text);
        let theirs: Vec<_> = reply.words.iter().map(|word| word.key.as_str()).collect();
        let pairs = matching(&bare, &theirs);
        // A reply that is mostly other words is an answer, or a translation.
        for (own, theirs) in pairs.iter().filter(|_| 4 * pairs.len() >= 3 * (end - start)) {
            let (word, theirs) = (&mut text.words[start + own], &reply.words[*theirs]);
            word.adopt(theirs, start + own + 1 == end && theirs.mark() == Mark::None);
        }
        start = end;
    }
    Ok(())
}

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
