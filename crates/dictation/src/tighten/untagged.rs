//! Stands in where the tagger cannot be had. It finds hesitations, stutters, and a value that is at once corrected.

use sayso_models::{Fate, Mark, Tag};
use sayso_text::among;

use super::lexicon::{JOINERS, is_function_word, wants_more};
use super::text::{Text, Word};
use super::values;

/// With each run of one letter written once.
const HESITATIONS: &str = "uh uhm ehm äh ähm euh hm";
/// These are words in other languages.
const ENGLISH_HESITATIONS: &str = "um er erm";
const CUES: &str = "no|no wait|wait no|sorry|no sorry|i mean|or rather|actually|actually no|make that|scratch that";

pub fn tags(text: &Text) -> Vec<Tag> {
    let plain = |at: usize| Tag {
        mark: text.words[at].mark(),
        has_capital: text.has(at, Word::is_capitalised) && !is_function_word(text.key(at)),
        ..Tag::default()
    };
    let (mut tags, is_english): (Vec<_>, _) = ((0..text.len()).map(plain).collect(), text.is_english());
    for at in 0..text.len() {
        let mut letters: Vec<char> = text.key(at).chars().collect();
        letters.dedup();
        let sound = String::from_iter(letters);
        let is_name = text.has(at, |it| it.text.chars().skip(1).any(char::is_uppercase));
        let hesitates = !is_name && (among(&sound, HESITATIONS) || is_english && among(&sound, ENGLISH_HESITATIONS));
        let leads_in = text.is(at, "so okay") && at > 0 && tags[..at].iter().all(|it| it.fate == Fate::Cut);
        let stutters = wants_more(text.key(at)) && text.key(at) == text.key(at + 1);
        let mut cut = (hesitates || leads_in || stutters).then_some(at..at + 1);
        if let Some(end) = text.phrase(at, CUES).filter(|_| at > 0 && text.after_pause(at)) {
            let (start, new) = (text.sentence(at - 1).start, values::at(text, end));
            // A name after a cue may begin a clause of its own: "Ask Ann, sorry, Bo can't come".
            let new = new.filter(|it| it.kind != values::Kind::Name);
            let old = values::within(text, start, at).pop().filter(|old| new.is_some_and(|new| new.kind == old.kind));
            // What follows the two values must be the same: "ten minutes, no, fifteen minutes".
            let repeats = |old: &values::Value| {
                (old.end..at).zip(new.map_or(0, |it| it.end)..).all(|(a, b)| text.key(a) == text.key(b))
            };
            cut = old
                .filter(repeats)
                .filter(|_| text.after_pause(end) && !text.starts_sentence(at))
                .map(|old| old.start..end);
            tags[cut.clone().unwrap_or(start..end)].iter_mut().for_each(|tag| tag.doubt = 1.0);
        }
        let Some(cut) = cut else { continue };
        tags[cut.clone()].iter_mut().for_each(|tag| tag.fate = Fate::Cut);
        let last = tags[cut.end - 1].mark;
        match tags[..cut.start].iter_mut().rfind(|tag| tag.fate == Fate::Kept) {
            Some(before) if matches!(last, Mark::Stop | Mark::Question) => before.mark = last,
            Some(before) if before.mark == Mark::Comma && hesitates && !text.is(cut.end, JOINERS) => {
                before.mark = Mark::None
            }
            _ => {}
        }
    }
    tags
}
