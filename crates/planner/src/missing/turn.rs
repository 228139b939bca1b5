//! The clarifier's place in a chat turn: it asks about holes in the words, before anything is planned.

use sayso_dictation::clarify::holes::{Hole, Knower};
use sayso_dictation::clarify::{LEAVE, MOST_QUESTIONS, Reply, holes};
use sayso_text::{Token, among, tokenise};

use crate::plan::Gap;

const HOLE: &str = "unclear:";
/// Words after which the rest is text to pass on.
const SAYING: &str = "saying|that says|which says|that reads|to say|and say|telling them|telling him|telling her|\
    letting them know|letting him know|letting her know";

/// The question to ask before planning, if `words` themselves say that something is missing.
pub fn question_on_words(words: &str, answers: &[(String, String)]) -> Option<Gap> {
    let hole = own_holes(words).into_iter().find(|hole| may_ask(answers, &hole_key(hole)))?;
    Some(Gap { key: hole_key(&hole), question: hole.question(), options: vec![LEAVE.into()], remember_as: None })
}

fn may_ask(answers: &[(String, String)], key: &str) -> bool {
    answers.len() < MOST_QUESTIONS && answers.iter().all(|(asked, _)| asked != key)
}

/// `words` as they are to be planned after an answer to one of this module's questions. `None` if they stay the same.
pub fn with_answer(words: &str, key: &str, answer: &str) -> Option<String> {
    let value = if let Reply::Value(value) = Reply::read(answer) { Some(value) } else { None };
    let mut hole = own_holes(words).into_iter().find(|hole| hole_key(hole) == key)?;
    let Some(value) = value else {
        // The planner would take the hedge for a clause of the request.
        return hole.aside.then(|| holes::fill(words, [(&Hole { aside: false, ..hole }, "")]));
    };
    // "That old report" is no use to a tool beside the name of the file, so the name takes its place.
    let before = words.get(..hole.span.start)?.strip_suffix(&hole.about).filter(|it| !it.is_empty() && hole.aside);
    if let Some(before) =
        before.filter(|_| hole.kind == Knower::Personal || tokenise(&value).iter().any(Token::is_address))
    {
        (hole.span.start, hole.aside) = (before.len(), false);
    }
    Some(holes::fill(words, [(&hole, value.as_str())]))
}

fn hole_key(hole: &Hole) -> String {
    format!("{HOLE}{}", hole.about)
}

/// The holes of the request itself. In a message to pass on, "I forget the name" is the message, and a search is
/// itself the way to find a name.
pub(super) fn own_holes(words: &str) -> Vec<Hole> {
    let lower = words.to_ascii_lowercase();
    let searches = lower.split_whitespace().any(|word| among(word, "find search locate grep lookup query scan google"));
    let message =
        SAYING.split('|').filter_map(|phrase| lower.find(&format!(" {phrase} "))).min().unwrap_or(words.len());
    holes::find(words).into_iter().filter(|hole| hole.span.start < message && !(searches && hole.aside)).collect()
}
