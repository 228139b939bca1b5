//! The grammar: each row is a pattern for a whole clause, and what to add to the plan for it.

mod commands;
mod files;
mod machine;
mod messages;
mod named;
pub mod terms;
mod writing;

use std::sync::LazyLock;

pub use self::commands::operand;
pub use self::named::on_server;
use super::draft::{Draft, Piece, Source};
use super::pattern::{Match, Pattern, Words};

/// It gives `None` where the words fit the pattern and still leave a doubt.
type Action = fn(&mut Draft<'_>, &Match<'_>) -> Option<()>;
type Rows = &'static [(&'static str, Action)];

static GRAMMAR: LazyLock<Vec<(Pattern, Action)>> = LazyLock::new(|| {
    let rows = [named::ROWS, machine::ROWS, files::ROWS, writing::ROWS, messages::ROWS, commands::ROWS].concat();
    rows.into_iter().map(|(pattern, action)| (Pattern::new(pattern), action)).collect()
});

/// Adds the first row that fits all of `words`. If none does, `draft` stays as it was.
pub fn read(draft: &mut Draft<'_>, words: Words<'_>) -> Option<()> {
    *draft = GRAMMAR.iter().find_map(|(pattern, action)| {
        let (found, mut trial) = (pattern.matches(words)?, draft.clone());
        action(&mut trial, &found).map(|()| trial)
    })?;
    Some(())
}

/// What the captures of `MATERIAL` or `MESSAGE` stand for, after adding the look-ups that give it.
fn material(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<Vec<Piece>> {
    if let Some(text) = found.get("text") {
        draft.ends_in_message = found.has("said") && !matches!(text.tokens, [only] if only.is_quoted());
        // "Saying what the time is" describes a message, and is none.
        let is_described = draft.ends_in_message && text.part(0..1).has("what how why when where who which whether");
        return (!is_described).then(|| vec![Piece::said(text.value())]);
    }
    if found.has("cpu memory disk clock") {
        draft.is_spent = true;
        machine::look(draft, found)?;
    }
    // "The result" of a conversation may be any part of its last answer.
    let is_meant = |piece: &Piece| piece.source != Source::Earlier || !found.has("result");
    Some(draft.material.clone()).filter(|pieces| !pieces.is_empty() && pieces.iter().all(is_meant))
}
