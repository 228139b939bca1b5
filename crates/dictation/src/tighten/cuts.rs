//! Asks the tagger which words are meant, and leaves out the others. Nothing here can add a word.

use std::ops::Range;

use sayso_models::{Fate, Mark, ModelError, Models, Spoken, Tag};

use super::lexicon::{is_function_word, is_negation};
use super::text::{Text, Word};
use super::{corrections, seams, untagged, values};

/// How much surer the tagger must be to cut a word, a fact, a quoted word and a negation, in the logarithm of the odds.
/// A word that is left in does less harm than one that is lost.
const CAUTION: f32 = 0.15;
const CAUTION_WITH_FACTS: f32 = 0.5;
const CAUTION_WITH_QUOTES: f32 = 1.0;
const CAUTION_WITH_NEGATIONS: f32 = 2.0;
const NEVER: f32 = 1e4;
/// A correction is seldom longer.
const LONG_CUT: usize = 8;
const LONGEST_BRACKET: usize = 12;
/// A sentence with more words than this runs on.
const LONGEST_SENTENCE: usize = 45;
/// One with a comma for each so many words was punctuated all the same.
const SPARSE: usize = 20;
/// A kept fact with more doubt than this is pointed out, and a hosted model may drop one with a little.
const DOUBTFUL: f32 = 0.5;
const SLIGHTLY_DOUBTFUL: f32 = 0.05;

/// A dictation, with a tag for each word.
pub struct Tagged {
    pub said: Text,
    tags: Vec<Tag>,
    bracketed: Vec<usize>,
    /// Why only the plainest slips were looked for.
    pub without_tagger: Option<ModelError>,
}

impl Tagged {
    pub async fn read(models: &Models, said: Text) -> Self {
        let bracketed = bracketed(&said);
        let spoken = |(at, word): (usize, &Word)| Spoken {
            text: format!("{}{}{}", word.open, word.text, word.mark),
            caution: match () {
                () if word.bullet || word.is_unspaced() || bracketed.contains(&at) => NEVER,
                // "Something like 30" is not "30".
                () if word.key == "like"
                    && !word.pauses()
                    && values::at(&said, at + 1).is_some_and(|it| it.kind == values::Kind::Number) =>
                {
                    NEVER
                }
                () if word.fixed => CAUTION_WITH_QUOTES,
                () if is_negation(&word.key) && word.key != "no" => CAUTION_WITH_NEGATIONS,
                () if is_fact(&said, at) => CAUTION_WITH_FACTS,
                () => CAUTION,
            },
        };
        let (mut tags, without_tagger) = match models.tag(said.words.iter().enumerate().map(spoken).collect()).await {
            Ok(tags) => (tags.words, None),
            Err(error) => (untagged::tags(&said), Some(error)),
        };
        tags.resize(said.len(), Tag::default());
        corrections::undo_unsound(&said, &mut tags);
        corrections::keep_numbers_whole(&said, &mut tags);
        corrections::keep_units(&said, &mut tags);
        seams::mend(&said, &mut tags);
        // A quotation goes whole or not at all.
        for quotation in runs(said.len(), |at| said.words[at].fixed) {
            if tags[quotation.clone()].iter().any(|tag| tag.fate == Fate::Kept) {
                tags[quotation].iter_mut().filter(|tag| tag.fate == Fate::Cut).for_each(|tag| tag.fate = Fate::Kept);
            }
        }
        Self { said, tags, bracketed, without_tagger }
    }

    /// The cuts, each within one sentence, that are long and hold a number or a date, or that end their sentence and hold a name.
    pub fn cuts_with_values(&self) -> Vec<Range<usize>> {
        let cuts = runs(self.tags.len(), |at| self.tags[at].fate == Fate::Cut);
        let pieces = cuts.into_iter().flat_map(|cut| {
            let within = move |it: &Range<usize>| it.start.max(cut.start)..it.end.min(cut.end);
            Vec::from_iter(self.said.sentences().iter().map(within))
        });
        let holds_one = |cut: &Range<usize>| {
            values::within(&self.said, cut.start, cut.end).iter().any(|it| match it.kind {
                values::Kind::Name => self.said.has(cut.end - 1, Word::ends_sentence),
                _ => cut.len() > LONG_CUT,
            })
        };
        pieces.filter(holds_one).collect()
    }

    /// Takes back all but the plainest slips of a cut.
    pub fn restore(&mut self, cut: Range<usize>) {
        let plain = untagged::tags(&self.said);
        self.tags[cut.clone()].clone_from_slice(&plain[cut]);
    }

    /// The words that are meant, with the punctuation mended where others were taken from between them.
    /// A sentence that had none gets it.
    pub fn clean(&self) -> Text {
        let (mut order, mut place) = (Vec::new(), 0);
        for (at, tag) in self.tags.iter().enumerate() {
            match tag.fate {
                Fate::Kept => order.push(at),
                Fate::Cut => {}
                Fate::Replaced => place = order.len(),
                Fate::Moved => {
                    order.insert(place, at);
                    place += 1;
                }
            }
        }
        let (mut text, loose) = (Text::default(), loose(&self.said));
        let opens_a_sentence = |at: usize| self.said.starts_sentence(at) && self.tags[at].has_capital;
        for (index, &at) in order.iter().enumerate() {
            let (mut word, tag, next) = (self.said.words[at].clone(), &self.tags[at], order.get(index + 1).copied());
            let is_at_a_seam = next.unwrap_or(self.said.len()) != at + 1;
            let follows_a_seam = index.checked_sub(1).map_or(0, |it| order[it] + 1) != at;
            let (mark, is_name) = (tag.mark, tag.has_capital && !is_function_word(&word.key));
            if loose[at] && is_name {
                word.capitalise();
            }
            if follows_a_seam && self.said.starts_sentence(at) && !is_name {
                word.decapitalise();
            }
            if is_at_a_seam {
                let spaces =
                    self.said.words.get(at..next.unwrap_or(at)).into_iter().flatten().map(|it| it.space.as_str());
                word.space = spaces.filter(|it| it.contains('\n')).max_by_key(|it| it.len()).unwrap_or(" ").into();
            }
            match mark {
                Mark::None | Mark::Comma if next.is_none() && (is_at_a_seam || loose[at]) => word.punctuate(Mark::Stop),
                // The cut took the end of the sentence with it.
                Mark::Comma if is_at_a_seam && word.pauses() && next.is_some_and(opens_a_sentence) => {
                    word.punctuate(Mark::Stop)
                }
                _ if is_at_a_seam => word.punctuate(mark),
                Mark::Paragraph if loose[at] => word.punctuate(Mark::Stop),
                Mark::Comma | Mark::Stop | Mark::Question if loose[at] => word.punctuate(mark),
                _ => {}
            }
            text.words.push(word);
        }
        text
    }

    /// A name that was looked up belongs to the words before it, so a mark that was added between them goes after it.
    pub fn attach_brackets(&self, clean: &mut Text) {
        for bracket in runs(clean.len(), |at| self.bracketed.contains(&clean.words[at].id)) {
            let Some(before) = bracket.start.checked_sub(1).and_then(|at| clean.words.get_mut(at)) else { continue };
            if self.said.has(before.id, |it| it.mark.is_empty()) {
                let mark = before.mark();
                before.punctuate(Mark::None);
                clean.words.get_mut(bracket.end - 1).filter(|_| mark != Mark::None).into_iter().for_each(|last| {
                    last.mark = last.mark.trim_end_matches(',').into();
                    last.punctuate(mark);
                });
            }
        }
    }

    /// How well each mark would follow `word`.
    pub fn mark_scores(&self, word: &Word) -> [f32; 5] {
        self.tags.get(word.id).map(|tag| tag.mark_scores).unwrap_or_default()
    }

    /// The stretches of `clean` that were dictated with no marks to speak of.
    pub fn unpunctuated(&self, clean: &Text) -> Vec<Range<usize>> {
        let loose = loose(&self.said);
        let has_commas = |run: &Range<usize>| {
            let said =
                &self.said.words[clean.words[run.start].id..clean.words[run.end - 1].id.max(clean.words[run.start].id)];
            said.iter().filter(|it| it.pauses()).count() * SPARSE > said.len()
        };
        runs(clean.len(), |at| loose[clean.words[at].id]).into_iter().filter(|run| !has_commas(run)).collect()
    }

    /// The words that are meant beyond doubt.
    pub fn certain(&self) -> Text {
        let is_doubtful = |(_, tag): &(usize, &Tag)| tag.doubt > SLIGHTLY_DOUBTFUL;
        self.clean().without(&self.tags.iter().enumerate().filter(is_doubtful).map(|(at, _)| at).collect())
    }

    /// The places where a fact was kept that may have been taken back.
    pub fn doubts(&self) -> Vec<Text> {
        let runs = runs(self.tags.len(), |at| self.tags[at].fate == Fate::Kept && self.tags[at].doubt > DOUBTFUL);
        let with_facts = runs.into_iter().filter(|run| run.len() > 2 || run.clone().any(|at| is_fact(&self.said, at)));
        with_facts.map(|run| self.said.part(run.start..self.said.len().min(run.end + 3))).collect()
    }
}

/// For each word, whether its sentence runs on or has no end.
fn loose(said: &Text) -> Vec<bool> {
    let is_loose = |sentence: &Range<usize>| {
        let is_item = sentence.start > 0 && said.words[sentence.start - 1].bullet;
        let is_open = said.has(sentence.end - 1, |it| it.mark.trim_matches(',').is_empty() && !it.fixed);
        !is_item && (sentence.len() > LONGEST_SENTENCE || is_open && sentence.len() > 2)
    };
    said.sentences().iter().flat_map(|it| std::iter::repeat_n(is_loose(it), it.len())).collect()
}

/// Nobody says brackets, so what they hold was typed or looked up.
fn bracketed(said: &Text) -> Vec<usize> {
    let opens = (0..said.len()).filter(|at| said.words[*at].open.contains(['(', '[']));
    let closes = |at: &usize| said.words[*at].mark.contains([')', ']']);
    opens.filter_map(|start| Some(start..=(start..said.len()).take(LONGEST_BRACKET).find(closes)?)).flatten().collect()
}

fn is_fact(text: &Text, at: usize) -> bool {
    values::at(text, at).is_some() || is_negation(text.key(at)) && text.key(at) != "no"
}

fn runs(length: usize, belongs: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
    let places: Vec<_> = (0..length).filter(|at| belongs(*at)).collect();
    places.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()).collect()
}
