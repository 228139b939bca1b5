//! Mends what the tagger's cuts leave behind: both copies of a repeat, or neither, and the stump of a sentence.

use sayso_models::{Fate, Mark, Tag};

use super::lexicon::is_function_word;
use super::text::Text;
use super::values;

/// In words.
const LONGEST_REPEAT: usize = 6;
const LONGEST_STUMP: usize = 2;
const SHORTEST_FALSE_START: usize = 4;
/// One word that is said twice with nothing between may be meant ("had had"), and is unless there is this much doubt.
const SOME_DOUBT: f32 = 0.1;

pub fn mend(said: &Text, tags: &mut [Tag]) {
    let cuts: Vec<_> = (0..tags.len()).filter(|at| tags[*at].fate == Fate::Cut).collect();
    for cut in cuts.chunk_by(|a, b| a + 1 == *b) {
        let (start, end) = (cut[0], cut[0] + cut.len());
        let head = said.sentence(start).start..start;
        let is_a_stump = head.len() <= LONGEST_STUMP && head.clone().all(|at| is_function_word(said.key(at)));
        if is_a_stump && cut.len() >= SHORTEST_FALSE_START && said.words[end - 1].ends_sentence() {
            tags[head].iter_mut().for_each(|tag| tag.fate = Fate::Cut);
        }
        if start > 0 && said.key(end - 1) == "paragraph" {
            tags[start - 1].mark = Mark::Paragraph;
        }
    }
    keep_one_copy(said, tags);
    let kept: Vec<_> = (0..tags.len()).filter(|at| tags[*at].fate == Fate::Kept).collect();
    for length in (1..=LONGEST_REPEAT).rev() {
        for (first, second) in kept.windows(2 * length).map(|it| it.split_at(length)) {
            // A correction that starts over, and was cut from its middle.
            let starts_over = length > 1 && first[length - 1] + 1 < second[0];
            let is_plain = |at: &usize| {
                !said.words[*at].fixed
                    && !said.words[*at].ends_sentence()
                    && (starts_over || values::at(said, *at).is_none())
            };
            let is_same =
                first.iter().zip(second).all(|(a, b)| said.key(*a) == said.key(*b) && tags[*b].fate == Fate::Kept);
            let is_a_slip = length > 1 || first[0] + 1 < second[0] || tags[first[0]].doubt > SOME_DOUBT;
            if is_same
                && is_a_slip
                && first.iter().all(is_plain)
                && (starts_over || !(first[0]..second[0]).any(|at| said.words[at].ends_sentence()))
            {
                first.iter().for_each(|at| tags[*at].fate = Fate::Cut);
            }
        }
    }
}

/// "The third step, sorry, the fifth" may lose either "the", and the tagger, torn between them, sometimes takes both.
fn keep_one_copy(said: &Text, tags: &mut [Tag]) {
    let cuts: Vec<_> = (0..tags.len()).filter(|at| tags[*at].fate == Fate::Cut).collect();
    for cut in cuts.chunk_by(|a, b| b - a <= 1 + LONGEST_STUMP) {
        let (start, end) = (cut[0], cut[cut.len() - 1] + 1);
        let is_a_copy = |length: &usize| {
            (0..*length).all(|at| said.key(start + at) == said.key(end - length + at) && !said.after_pause(end - at))
                && (start + length..end).all(|at| tags[at].fate == Fate::Cut)
        };
        // Another copy may already be kept, just before the cut or just after it.
        let is_lost =
            |length: &usize| said.key(end) != said.key(start) && said.before(start) != said.key(start + length - 1);
        if let Some(length) = (1..=LONGEST_REPEAT.min((end - start) / 2)).rev().find(is_a_copy).filter(is_lost) {
            (start..end).for_each(|at| tags[at].fate = if at < end - length { Fate::Cut } else { Fate::Kept });
        }
    }
}
