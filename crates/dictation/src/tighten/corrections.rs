//! The fact check on the tagger: a number or a date goes from a sentence only for another of its kind.

use std::ops::Range;

use sayso_models::{Fate, Tag};

use super::lexicon::is_content;
use super::text::Text;
use super::untagged;
use super::values::{self, Kind};

/// In words: how soon the new value must follow, and the longest cut that is taken for a correction and not an aside.
const SOON: usize = 5;
const LONGEST: usize = 8;
/// In a longer sentence, only the correction itself is undone.
const LONGEST_UNDONE: usize = 20;

/// A sentence whose correction does not add up loses only its plainest slips, and is pointed out.
pub fn undo_unsound(said: &Text, tags: &mut [Tag]) {
    let places = |fates: &[Fate]| Vec::from_iter((0..tags.len()).filter(|at| fates.contains(&tags[*at].fate)));
    let kinds = |span: Range<usize>| {
        let kinds = values::within(said, span.start, span.end).into_iter().map(|it| it.kind);
        Vec::from_iter(kinds.filter(|kind| *kind != Kind::Name))
    };
    let mut unsound = Vec::new();
    for run in places(&[Fate::Cut, Fate::Replaced]).chunk_by(|a, b| a + 1 == *b && tags[*a].fate == tags[*b].fate) {
        let (start, end) = (run[0], run[0] + run.len());
        let own_end = said.sentence(start).end;
        // A long cut is an aside, unless it takes a value from the sentence that it breaks into.
        let own = if own_end < end { start..own_end } else { start..start + 1 };
        let takes_a_value = !said.starts_sentence(start) && !kinds(own).is_empty();
        let new = match tags[start].fate {
            Fate::Replaced => {
                let first = (end..tags.len()).find(|at| tags[*at].fate == Fate::Moved).unwrap_or(end);
                first..(first..tags.len()).find(|at| tags[*at].fate != Fate::Moved).unwrap_or(tags.len())
            }
            _ if run.len() > LONGEST && !takes_a_value
                || said.starts_sentence(start) && said.words[end - 1].ends_sentence() =>
            {
                continue;
            }
            _ => end..tags.len().min(end + SOON),
        };
        let (old_kinds, new_kinds) = (kinds(start..end), kinds(new.clone()));
        let is_astray = tags[start].fate == Fate::Replaced
            && (said.sentence(own_end).end < new.start
                || own_end + LONGEST <= new.start
                || !new_kinds.iter().all(|it| old_kinds.contains(it)));
        if is_astray || !old_kinds.iter().all(|it| new_kinds.contains(it)) {
            let last = if tags[start].fate == Fate::Replaced { new.end } else { end };
            unsound.push(start..last);
        }
    }
    let plain = if unsound.is_empty() { Vec::new() } else { untagged::tags(said) };
    for Range { mut start, mut end } in unsound {
        // A move goes back whole, with its cue.
        if tags.get(end).is_some_and(|it| it.fate == Fate::Moved) {
            start = (0..start).rfind(|at| tags[*at].fate == Fate::Replaced).unwrap_or(start);
        }
        let whole = said.sentence(start).start..said.sentence(end - 1).end;
        if whole.len() <= LONGEST_UNDONE {
            Range { start, end } = whole;
        }
        start = (0..start).rfind(|at| tags[*at].fate == Fate::Kept).map_or(0, |it| it + 1);
        end = (end..tags.len()).find(|at| tags[*at].fate == Fate::Kept).unwrap_or(tags.len());
        for at in start..end {
            tags[at] = Tag { doubt: 1.0, ..plain[at] };
        }
    }
}

/// "Ten minutes, sorry, fifteen" keeps its minutes.
pub fn keep_units(said: &Text, tags: &mut [Tag]) {
    let number = |at: usize| values::at(said, at).filter(|it| it.kind == Kind::Number);
    for start in 0..tags.len() {
        let Some(old) = number(start).filter(|_| tags[start].fate == Fate::Cut) else { continue };
        let is_unit = said.has(old.end, |it| it.pauses() && is_content(&it.key)) && !said.words[old.end - 1].pauses();
        let end = (start..tags.len())
            .find(|at| tags[*at].fate != Fate::Cut)
            .filter(|end| old.end + 1 < *end && end - start <= LONGEST);
        let new =
            end.and_then(number).filter(|it| tags[it.start].fate == Fate::Kept && said.words[it.end - 1].pauses());
        if let Some(new) = new.filter(|_| is_unit && start > 0 && tags[start - 1].fate == Fate::Kept) {
            tags[start..old.end].iter_mut().for_each(|tag| tag.fate = Fate::Replaced);
            tags[old.end] = Tag { mark: said.words[new.end - 1].mark(), ..Tag::default() };
            tags[new.start..new.end].fill(Tag { fate: Fate::Moved, ..Tag::default() });
        }
    }
}

/// "Three point four million" goes whole or not at all, unless it is begun again.
pub fn keep_numbers_whole(said: &Text, tags: &mut [Tag]) {
    for number in values::within(said, 0, tags.len()).into_iter().filter(|it| it.kind == Kind::Number) {
        let (cut, kept): (Vec<_>, Vec<_>) = (number.start..number.end).partition(|at| tags[*at].fate == Fate::Cut);
        if !kept.is_empty() && cut.iter().any(|at| kept.iter().all(|other| said.key(*other) != said.key(*at))) {
            cut.into_iter().for_each(|at| tags[at] = Tag { doubt: 1.0, ..Tag::default() });
        }
    }
}
