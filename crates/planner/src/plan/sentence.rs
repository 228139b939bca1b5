//! Takes the courtesy off a sentence, and reads it as one exact phrase after another.

use std::ops::Range;
use std::sync::LazyLock;

use sayso_text::{Token, tokenise};

use super::draft::Draft;
use super::pattern::{Pattern, Words};
use super::phrases;

/// No exact phrase is longer. A quotation is one token.
const MOST_TOKENS: usize = 200;
const MOST_BYTES: usize = 20_000;

static OPENING: LazyLock<Pattern> = LazyLock::new(|| {
    Pattern::new(
        "{ hi | hello | hey | ok | okay | so | um | uh | sayso | please | pls | plz | kindly | just | now | first | , | ! \
        | (can | could | would | will) you [be so kind as to] | any chance you could | go ahead and | let's | EMOJI \
        | (i want | i need | i'd like | i would like) you to }",
    )
});
static JOINT: LazyLock<Pattern> =
    LazyLock::new(|| Pattern::new("{ JOINT | also | after that | afterwards | finally | next }"));
/// What is no part even of a message that ends the sentence.
static STOP: LazyLock<Pattern> = LazyLock::new(|| Pattern::new("[[,] (please | pls) | (, | .) THANKS] [.]"));
static CLOSING: LazyLock<Pattern> =
    LazyLock::new(|| Pattern::new("{ please | pls | plz | THANKS | for me | [right] now | , | . | ! | ? | EMOJI }"));

/// One phrase of a sentence.
pub struct Clause {
    /// In bytes.
    pub span: Range<usize>,
    /// Whether it was said to come after the one before.
    pub follows: bool,
    pub only_looks: bool,
}

/// The tokens of `text`, unless it is too long to be exact.
pub fn tokens(text: &str) -> Option<Vec<Token>> {
    (text.len() <= MOST_BYTES).then(|| tokenise(text.trim_end())).filter(|it| it.len() <= MOST_TOKENS)
}

/// The words after the opening courtesy: up to the full stop, and up to the closing courtesy.
pub fn trimmed(words: Words<'_>) -> [Words<'_>; 2] {
    let start = OPENING.opening(words.tokens);
    let is_asked = words.part(0..start).has("can could would will");
    let end = words.tokens.len() - usize::from(is_asked && words.tokens.last().is_some_and(|it| it.is("?")));
    [&STOP, &CLOSING].map(|ending| {
        let is_ending = |at: &usize| ending.matches(words.part(*at..end)).is_some();
        words.part(start..(end.saturating_sub(8).max(start + 1)..end).find(is_ending).unwrap_or(end))
    })
}

/// `text` without its courtesy.
pub fn core(text: &str) -> &str {
    let tokens = tokens(text).unwrap_or_default();
    let [_, core] = trimmed(Words { source: text, tokens: &tokens });
    let ends = core.tokens.first().zip(core.tokens.last());
    ends.and_then(|(first, last)| text.get(first.span.start..last.span.end)).unwrap_or(text)
}

/// Adds all of the request to `draft`, or gives `None`. Each clause is the longest phrase that fits.
pub fn read(draft: &mut Draft<'_>) -> Option<Vec<Clause>> {
    let source = draft.request.words;
    let tokens = tokens(source)?;
    let (mut rest, mut clauses, mut follows) = (Words { source, tokens: &tokens }, Vec::new(), false);
    loop {
        let [whole, core] = trimmed(rest);
        let joints = (1..core.tokens.len()).rev().filter(|at| phrases::terms::is_joint(&core.tokens[*at]));
        let mut phrases = [whole, core].into_iter().chain(joints.map(|end| core.part(0..end)));
        let effects = draft.effects;
        draft.begin_clause(follows);
        let phrase = phrases.find(|phrase| phrases::read(draft, *phrase).is_some())?;
        let span = phrase.tokens.first()?.span.start..phrase.tokens.last()?.span.end;
        clauses.push(Clause { span: span.clone(), follows, only_looks: draft.effects == effects });
        if phrase.tokens.len() >= core.tokens.len() {
            return Some(clauses);
        }
        let after = rest.part(rest.tokens.partition_point(|it| it.span.start < span.end)..rest.tokens.len());
        let joint = JOINT.opening(after.tokens);
        follows = after.part(0..joint).has("then after afterwards next finally");
        // In "email Ann saying stop and delete a.txt", the deleting may be Ann's to do.
        if draft.ends_in_message && !follows {
            return None;
        }
        rest = after.part(joint..after.tokens.len());
    }
}
