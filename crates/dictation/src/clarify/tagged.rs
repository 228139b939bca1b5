//! The holes that the tagger notices, by meaning and in any language that it reads.

use std::ops::Range;

use sayso_models::{Fate, HolePart, Mark, Models, Spoken, Tag};
use sayso_text::{among, cardinal};

use super::holes::{Hole, Knower, is_thin, wanted};
use crate::tighten::wants_more;

/// In words: how far a description may be from its hedge, and how much of its sentence is read on each side.
const FURTHEST: usize = 6;
const SHORT_CLAUSE: usize = 7;
const AROUND: usize = 14;
const BESIDE: usize = 40;
const MARKS: [char; 9] = [',', '.', '?', '!', ';', ':', '…', '—', '–'];

struct Word<'a> {
    start: usize,
    /// Without its mark.
    text: &'a str,
    mark: &'a str,
    tag: Tag,
}

/// The holes, and whether the text describes anything as one does. `None` where there is no tagger.
pub(super) async fn holes(models: &Models, text: &str) -> Option<(Vec<Hole>, bool)> {
    let tags = models.tag(Spoken::words(text)).await.ok()?.words;
    let read = |(chunk, tag): (&'_ str, Tag)| {
        let (start, length) = (chunk.as_ptr().addr() - text.as_ptr().addr(), chunk.trim_end_matches(MARKS).len());
        Word { start, text: &text[start..start + length], mark: &text[start + length..start + chunk.len()], tag }
    };
    let mut words: Vec<_> = text.split_whitespace().zip(tags).map(read).collect();
    words.split_inclusive_mut(|word| !word.mark.is_empty()).for_each(hedge_whole_or_not_at_all);
    let hedges = runs(&words, |part| part == HolePart::Hedge);
    let descriptions = runs(&words, |part| matches!(part, HolePart::Public | HolePart::Private));
    let gap = |a: &Range<usize>, b: &Range<usize>| a.start.max(b.start).saturating_sub(a.end.min(b.end));
    let mut found: Vec<(Range<usize>, Vec<usize>)> = Vec::new();
    let is_a_hedge = |run: &Range<usize>| {
        let is_a_stray = run.len() == 1 && !words[run.start].text.contains('-');
        !is_a_stray && words[run.clone()].iter().any(|word| word.tag.fate == Fate::Kept)
    };
    for hedge in hedges.into_iter().filter(is_a_hedge) {
        let mut near: Vec<_> = descriptions.iter().filter(|it| gap(it, &hedge) <= FURTHEST).collect();
        if near.is_empty() {
            near.extend(descriptions.iter().rfind(|it| it.end <= hedge.start && gap(it, &hedge) <= AROUND));
        }
        let near = near.into_iter().flat_map(Clone::clone);
        let described: Vec<_> = near.filter(|at| words[*at].tag.fate != Fate::Cut).collect();
        match found.last_mut() {
            // "I forget the name, it starts with a K" is one hole.
            Some((earlier, _))
                if gap(earlier, &hedge) <= 2
                    && !descriptions.iter().any(|it| (earlier.end..hedge.start).contains(&it.start)) =>
            {
                earlier.end = hedge.end
            }
            Some((_, earlier)) if described.iter().any(|it| earlier.contains(it)) => {}
            _ => found.push((hedge, described)),
        }
    }
    let holes = found.into_iter().filter_map(|(hedge, described)| hole(&words, hedge, &described));
    Some((holes.collect(), !descriptions.is_empty()))
}

/// A hedge is taken out of the text, and so must neither leave half of a short clause behind nor take a fact with it.
fn hedge_whole_or_not_at_all(clause: &mut [Word]) {
    let count = |part| clause.iter().filter(|word| word.tag.hole == part).count();
    let (hedging, plain) = (count(HolePart::Hedge), count(HolePart::None));
    if hedging + plain == clause.len() && clause.len() <= SHORT_CLAUSE {
        let part = if hedging > plain { HolePart::Hedge } else { HolePart::None };
        clause.iter_mut().for_each(|word| word.tag.hole = part);
    }
    let is_a_fact = |(at, word): (usize, &Word)| {
        let is_a_name = at > 0
            && word.text.starts_with(char::is_uppercase)
            && word.text.len() > 3
            && !word.text.contains(['\'', '’']);
        let is_a_number =
            word.text.contains(|c: char| c.is_ascii_digit()) || cardinal(word.text).is_some_and(|it| it > 1);
        word.tag.hole == HolePart::Hedge && (is_a_name || is_a_number)
    };
    if clause.iter().enumerate().any(is_a_fact) && clause.len() <= AROUND {
        clause
            .iter_mut()
            .filter(|word| word.tag.hole == HolePart::Hedge)
            .for_each(|word| word.tag.hole = HolePart::Public);
    }
}

/// The runs of words that have such a part. A word that is cut, or a single other one, does not end a run.
fn runs(words: &[Word], is_part: impl Fn(HolePart) -> bool) -> Vec<Range<usize>> {
    let places: Vec<_> = (0..words.len()).filter(|at| is_part(words[*at].tag.hole)).collect();
    let is_joined = |a: &usize, b: &usize| {
        let between = || words[a + 1..*b].iter().filter(|it| it.tag.fate != Fate::Cut);
        between().count() <= 1 && between().all(|it| it.tag.hole == HolePart::None)
    };
    places.chunk_by(is_joined).map(|run| run[0]..run[run.len() - 1] + 1).collect()
}

fn hole(words: &[Word], mut hedge: Range<usize>, described: &[usize]) -> Option<Hole> {
    // "And I forget the name" goes whole.
    let is_joined = hedge.start > 1 && among(&words[hedge.start - 1].text.to_lowercase(), "and but");
    hedge.start -= usize::from(is_joined && described.iter().all(|it| *it < hedge.start));
    let described = &described.iter().copied().filter(|it| !hedge.contains(it)).collect::<Vec<_>>()[..];
    let spoken = |span: Range<usize>| {
        let own = span.filter(|at| !hedge.contains(at) && words[*at].tag.fate != Fate::Cut);
        let text = own.map(|at| format!("{}{}", words[at].text, words[at].mark)).collect::<Vec<_>>().join(" ");
        text.trim_end_matches(MARKS).to_owned()
    };
    let end_of = |at: usize| words[at].start + words[at].text.len();
    let said = words[hedge.clone()].iter().map(|it| it.text).collect::<Vec<_>>().join(" ");
    let span = match described {
        // A word or two may look like a hedge by chance, as "or something" does.
        _ if hedge.len() < 3 && !said.contains('-') => return None,
        [] if hedge.len() < 4 => return None,
        [] => hedge.start.saturating_sub(1)..hedge.start,
        [first, ..] => *first..described[described.len() - 1] + 1,
    };
    let ends = |at: &usize| {
        words[*at].mark.contains(['.', '?', '!']) || matches!(words[*at].tag.mark, Mark::Stop | Mark::Question)
    };
    // Where no description was noticed, it is somewhere in what went before.
    let (far, near) = if described.len() < 4 { (2 * AROUND, FURTHEST) } else { (AROUND, 0) };
    let earlier = span.start.saturating_sub(far)..span.start.saturating_sub(near);
    let start = earlier.clone().rfind(ends).map_or(earlier.start, |it| it + 1);
    let most = words.len().min(span.end + AROUND);
    let end = (span.end.max(1) - 1..most).find(ends).map_or(most, |it| it + 1);
    let (context, about) = (spoken(start..end), spoken(if described.len() < 4 { start..end } else { span }));
    let (last, follows) = (&words[hedge.end - 1], described.first().is_none_or(|first| *first < hedge.start));
    let hole = Hole::beside(&context, wanted(&said), words[hedge.start].start..end_of(hedge.end - 1));
    // What tells it apart is then in the sentence before or after. The plain search keeps to the narrow one.
    let context = if is_thin(&about) {
        let (earliest, latest) = (start.saturating_sub(BESIDE), words.len().min(end + BESIDE));
        let start = (earliest..start.saturating_sub(FURTHEST)).rfind(ends).map_or(earliest, |it| it + 1);
        spoken(start..(end + FURTHEST..latest).find(ends).map_or(latest, |it| it + 1))
    } else {
        context
    };
    let mut hole = Hole { about, context, ..hole };
    match hedge.start.checked_sub(1).filter(|_| follows) {
        // The value takes the hedge's place, and that of the mark that set it off.
        // "That was in I forget which year".
        Some(before) if words[before].mark.is_empty() && wants_more(words[before].text) => hole.aside = false,
        Some(before) => {
            hole.span.start = end_of(before);
            if last.mark.contains('?') {
                hole.span.end += last.mark.len();
                let goes_on = words.get(hedge.end).is_some_and(|next| next.text.starts_with(char::is_lowercase));
                hole.closing = if goes_on { "," } else { "." }.into();
            }
        }
        // "What's-his-name, the physicist".
        None if hedge.len() <= 3 && !last.mark.is_empty() => hole.aside = false,
        None => hole.span = described.last().map(|last| end_of(*last)..end_of(*last))?,
    }
    let private = described.iter().filter(|at| words[**at].tag.hole == HolePart::Private).count();
    hole.kind = if 2 * private > described.len() || described.is_empty() && hole.kind == Knower::Personal {
        Knower::Personal
    } else {
        Knower::Fact
    };
    Some(hole)
}
