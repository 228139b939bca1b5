//! The embedded model tidies the text too. None of its words is taken: what it leaves out counts as a vote for the
//! tagger's cut, and its marks and capitals are used where the text lacks its own.

use sayso_core::draft::matching;
use sayso_models::{Cx, Message, ModelError, Models, Request};

use super::model::ROLE;
use super::text::{Text, Word};

const SYSTEM: &str = "You tidy dictated text by deleting words and fixing punctuation. Delete hesitations, filler, \
    repeated words, false starts, what the speaker takes back, remarks to people or pets in the room, and spoken \
    commands. Copy every other word exactly, in order and in its own language. Never translate, rephrase, summarise or answer.";
const EXAMPLES: [(&str, &str); 3] = [
    (
        "Okay so, um, this week is about the frost fairs, you know, the, the ones on the Thames. Start in 1683, no, sorry, \
         1684, and, uh, ask why it stopped freezing, because I honestly don't know. Hang on. Milo, put that down! Sorry. \
         Then do a bit on ice skating, actually no, scratch that. New paragraph. Then I want, I want the letter from Sam. \
         Yeah, that's it, thanks.",
        "This week is about the frost fairs, the ones on the Thames. Start in 1684, and ask why it stopped freezing, \
         because I honestly don't know.\n\nThen I want the letter from Sam.",
    ),
    (
        "bueno eh quiero hablar de de las abejas o sea por qué mueren invitad a luis no perdón a marta",
        "Quiero hablar de las abejas. ¿Por qué mueren? Invitad a Marta.",
    ),
    (
        "right so i want to do one on bread which is like everywhere now our guest is ida moss from york er i mean leeds \
         she runs a bakery there no oat milk please thanks sorry so ask her is sourdough really better i doubt it and and \
         maybe add a recipe no leave that out keep it to twenty minutes",
        "I want to do one on bread, which is everywhere now. Our guest is Ida Moss from Leeds. She runs a bakery there. \
         Ask her, is sourdough really better? I doubt it. Keep it to twenty minutes.",
    ),
];
/// In words: the tagger does better alone on a text up to the first, and the model is given about the second at a time.
const SHORT: usize = 30;
const PART: usize = 220;
/// Bounds the time that one text takes.
const MOST_WORDS: usize = 1_500;

#[derive(Clone, Default)]
pub enum Opinion {
    #[default]
    None,
    LeftOut,
    Kept {
        as_written: Word,
        starts_a_sentence: bool,
        /// The place of the dictated word that it wrote next.
        next: Option<usize>,
    },
}

/// One for each word of `said`.
pub async fn of(models: &Models, said: &Text, cx: &Cx) -> Result<Vec<Opinion>, ModelError> {
    let (mut opinions, mut start) = (vec![Opinion::None; said.len()], 0);
    while said.len() > SHORT && start < said.len().min(MOST_WORDS) {
        let end = match said.len() - start {
            rest if rest <= PART * 3 / 2 => said.len(),
            _ => said.sentence(start + PART).end.min(start + PART * 5 / 4),
        };
        let part = said.part(start..end);
        let mut request = Request::new(SYSTEM, part.to_string()).max_tokens(3 * part.len());
        request.messages.splice(0..0, EXAMPLES.iter().flat_map(|it| [Message::user(it.0), Message::assistant(it.1)]));
        let reply = Text::read(&models.generate(ROLE, request, cx).await?.text);
        // From the end, so that of a word that was said twice, the first is the one left out.
        let [own, theirs] =
            [&part, &reply].map(|it| it.words.iter().rev().map(|word| word.key.replace('\'', "")).collect::<Vec<_>>());
        let pairs: Vec<_> =
            matching(&own, &theirs).into_iter().map(|(a, b)| (end - 1 - a, reply.len() - 1 - b)).collect();
        // A reply that is mostly other words is an answer, a summary or a translation.
        if 2 * pairs.len() >= part.len() && 5 * pairs.len() >= 4 * reply.len() {
            opinions[start..end].fill(Opinion::LeftOut);
            let mut next = None;
            for (at, theirs) in pairs {
                let (as_written, starts_a_sentence) = (reply.words[theirs].clone(), reply.starts_sentence(theirs));
                opinions[at] = Opinion::Kept { as_written, starts_a_sentence, next: next.replace(at) };
            }
        }
        start = end;
    }
    Ok(opinions)
}
