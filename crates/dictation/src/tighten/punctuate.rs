//! Marks and capitals: the embedded model's for speech that came without them, and those that follow from grammar.

use std::ops::Range;

use sayso_machine::draft::matching;
use sayso_models::{Cx, Mark, Message, ModelError, Models, Request};
use sayso_text::among;

use super::cuts::Tagged;
use super::model::ROLE;
use super::text::Text;
use super::values;

const SYSTEM: &str = "Add punctuation, apostrophes and capital letters to dictated text. Copy every word, in order and \
    in its own language. Never add, drop or translate a word, and never answer.";
const EXAMPLES: [(&str, &str); 2] = [
    (
        "i want to do one on bread which is everywhere now our guest is ida moss from leeds shes a baker there so ask her \
         is sourdough really better i doubt it and call it half baked keep it to twenty minutes",
        "I want to do one on bread, which is everywhere now. Our guest is Ida Moss from Leeds. She's a baker there, so ask \
         her: is sourdough really better? I doubt it. And call it Half Baked. Keep it to twenty minutes.",
    ),
    (
        "quiero hablar de las abejas por qué mueren invitad a marta",
        "Quiero hablar de las abejas. ¿Por qué mueren? Invitad a Marta.",
    ),
];
/// In words: the tagger's marks will do up to the first, and the model is given about the second at a time.
const SHORT: usize = 15;
const PART: usize = 250;
/// Bounds the time that one text takes.
const MOST_PARTS: usize = 6;

/// Only the model's marks, capitals and apostrophes are taken, and none of its words.
pub async fn by_model(models: &Models, text: &mut Text, tagged: &Tagged, cx: &Cx) -> Result<(), ModelError> {
    let mut parts = Vec::new();
    for Range { mut start, end } in tagged.unpunctuated(text).into_iter().filter(|it| it.len() > SHORT) {
        while start < end {
            let next = text.sentence(start + PART).end.clamp(start + PART, start + PART * 5 / 4);
            parts.push(start..next.min(end));
            start = next;
        }
    }
    for part in parts.into_iter().take(MOST_PARTS) {
        let own = &mut text.words[part];
        let bare: Vec<_> = own
            .iter()
            .map(|it| if it.fixed { format!("{}{}{}", it.open, it.text, it.mark) } else { it.text.to_lowercase() })
            .collect();
        let mut request = Request::new(SYSTEM, bare.join(" ")).max_tokens(3 * own.len());
        request.messages.splice(0..0, EXAMPLES.iter().flat_map(|it| [Message::user(it.0), Message::assistant(it.1)]));
        let reply = Text::read(&models.generate(ROLE, request, cx).await?.text);
        let [ours, theirs] =
            [&own[..], &reply.words].map(|it| Vec::from_iter(it.iter().map(|word| word.key.replace('\'', ""))));
        let pairs = matching(&ours, &theirs);
        // A reply that is mostly other words is an answer, a summary or a translation.
        if 4 * pairs.len() < 3 * ours.len().max(theirs.len()) {
            continue;
        }
        for &(at, theirs) in &pairs {
            // The capital that starts its sentence says nothing of a name.
            own[at].respell(&reply.words[theirs], !reply.starts_sentence(theirs));
        }
        for (&(at, theirs), &(next, their_next)) in pairs.iter().zip(pairs.iter().skip(1)) {
            // Where it left out an "and" or a "so", that begins what follows.
            if their_next == theirs + 1 && next - at <= 3 && !own[at].space.contains('\n') {
                let mark = agreed(tagged.mark_scores(&own[at]), reply.words[theirs].mark());
                own[at].punctuate(mark);
                own[at + 1..next].iter_mut().for_each(|word| word.punctuate(Mark::None));
            }
        }
    }
    Ok(())
}

/// The mark that scores best once the model's is counted. The model ends a sentence where many would only pause.
fn agreed([none, comma, stop, question, paragraph]: [f32; 5], theirs: Mark) -> Mark {
    let votes = match theirs {
        Mark::None => [2.5, 0.5, 0.0, 0.0],
        Mark::Comma => [0.0, 2.0, 1.0, 0.5],
        Mark::Stop | Mark::Paragraph => [0.0, 1.5, 2.5, 0.5],
        Mark::Question => [0.0, 1.0, 1.0, 4.0],
    };
    let own = [(Mark::None, none), (Mark::Comma, comma), (Mark::Stop, stop.max(paragraph)), (Mark::Question, question)];
    own.into_iter().zip(votes).max_by(|a, b| (a.0.1 + a.1).total_cmp(&(b.0.1 + b.1))).map_or(theirs, |it| it.0.0)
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
