//! Lifts the words that say when out of a request.

use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::context::{self, Context};
use super::{Timing, build, change, cron};
use crate::time::phrase::{Period, Phrase};
use crate::time::words::{self, Cursor, QUOTATION, Word, among};
use crate::{folded, is_emoji};

/// The schedule in a request.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    /// An error if the words are about when to act but cannot be followed, as with a time that has passed.
    pub timing: Result<Timing, String>,
    /// The request without those words.
    pub rest: String,
    /// What the words left open, and how it was filled in.
    pub assumptions: Vec<String>,
    /// Whether the words can only say when to act. If not, they may as well belong to what is asked, as in "move the
    /// call on Friday", and are a schedule only if the rest is wholly understood.
    pub sure: bool,
}

struct Candidate {
    phrase: Phrase,
    /// By index among the words.
    place: Range<usize>,
}

/// Finds when a request is to be carried out. `None` means now.
pub fn find(sentence: &str, now: Timestamp, zone: &TimeZone) -> Option<Found> {
    lift(sentence, None, now, zone)
}

/// Finds a change to `old` in a request. Whatever the words do not mention stays as it is.
pub fn find_change(sentence: &str, old: &Timing, now: Timestamp) -> Option<Found> {
    lift(sentence, Some(old), now, old.zone())
}

fn lift(sentence: &str, old: Option<&Timing>, now: Timestamp, zone: &TimeZone) -> Option<Found> {
    let words = words::split(sentence);
    let mut assumptions = Vec::new();
    if let Some((expression, place)) = cron_in(sentence, &words) {
        let timing = Timing::from_cron(&expression, now, zone, &mut assumptions);
        return Some(Found { timing, rest: without(sentence, &words, &[place]), assumptions, sure: true });
    }
    let mut candidates = candidates(&words);
    let repeating = candidates.iter().position(|it| it.phrase.repeats());
    let main = repeating.or_else(|| candidates.iter().position(|it| it.phrase.names_a_moment()));
    // A start or an end alone is no schedule, but it changes one.
    let main = main.or((old.is_some() && !candidates.is_empty()).then_some(0))?;
    let Candidate { mut phrase, place } = candidates.remove(main);
    let sure = context::is_sure(&words, &place, &phrase);
    let mut places = vec![place];
    for other in candidates {
        let stands_alone = words.get(other.place.start).is_some_and(|word| among(&word.text, "every each"));
        if absorb(&mut phrase, other.phrase, stands_alone) {
            places.push(other.place);
        }
    }
    places.sort_by_key(|place| place.start);
    let timing = match old {
        Some(old) => change::timing(phrase, old, now, &mut assumptions),
        None => build::timing(&phrase, now, zone, &mut assumptions),
    };
    Some(Found { timing, rest: without(sentence, &words, &places), assumptions, sure })
}

fn candidates(words: &[Word]) -> Vec<Candidate> {
    let (mut cursor, mut found) = (Cursor { words, at: 0 }, Vec::new());
    while let Some(first) = words.get(cursor.at) {
        let start = cursor.at;
        let Some(phrase) = Phrase::read(&mut cursor) else {
            cursor.at = start + 1;
            continue;
        };
        // The "for" of "a reminder for 5pm" is part of the time.
        let is_for = matches!(&words[..start], [.., a, noun, link] if a.text == "a" && noun.text == "reminder" && link.text == "for");
        let place = start - usize::from(is_for)..cursor.at;
        let context = Context::of(words, &place);
        let is_bound = !phrase.repeats() && !phrase.names_a_moment();
        if context.schedules(&phrase, if is_bound || is_for { "on" } else { &first.text }, place.len()) {
            found.push(Candidate { phrase, place });
            if context.precedes_content() {
                break;
            }
        }
    }
    found
}

/// Adds a phrase from elsewhere in the sentence, as in "every day check the disk at 8", if it only adds detail.
fn absorb(main: &mut Phrase, other: Phrase, stands_alone: bool) -> bool {
    if other.repeats() {
        let narrows = main.weekdays.is_empty() && other.period == Some(Period::Days) && !other.weekdays.is_empty();
        if narrows && !stands_alone && (main.clocks.is_empty() || other.clocks.is_empty()) {
            main.weekdays.clone_from(&other.weekdays);
        } else {
            main.fault = Some("there are two schedules here; ask for one at a time".into());
            return true;
        }
    } else if other.names_a_day() || (other.names_a_time() && !main.clocks.is_empty()) || main.delay.is_some() {
        return false;
    }
    if !main.repeats() && !other.names_a_time() {
        return false;
    }
    main.clocks.extend(other.clocks);
    main.parts.extend(other.parts);
    main.zone = main.zone.take().or(other.zone);
    main.fault = main.fault.take().or(other.fault);
    (main.start, main.end) = (main.start.or(other.start), main.end.or(other.end));
    true
}

/// A cron expression that starts the sentence or follows the word "cron" or "schedule", and where it stands.
fn cron_in(sentence: &str, words: &[Word]) -> Option<(String, Range<usize>)> {
    let labels = words.iter().enumerate().filter(|(_, word)| among(&word.text, "cron schedule")).take(8);
    let starts = labels.map(|(at, _)| at).map(|at| {
        let mut cursor = Cursor { words, at: at + 1 };
        while cursor.skip("schedule expression :") {}
        let lead_in = words[..at].iter().rev().take_while(|word| among(&word.text, "on with using the a")).count();
        (at - lead_in, cursor.at)
    });
    [(0, 0)].into_iter().chain(starts).find_map(|(label, start)| {
        let first = words.get(start)?;
        let (text, end) = if first.text == QUOTATION {
            (folded(sentence.get(first.span.clone())?).trim_matches(['"', '\'', '`']).to_owned(), start + 1)
        } else {
            let fields: Vec<&str> = sentence.get(first.span.start..)?.split_whitespace().take(5).collect();
            let last = fields.get(4)?;
            let end = last.as_ptr().addr() - sentence.as_ptr().addr() + last.len();
            (
                folded(&fields.join(" ")).trim_end_matches([',', ':', '.']).to_owned(),
                words.partition_point(|word| word.span.start < end),
            )
        };
        (cron::resembles(&text) && text.contains('*')).then_some((text, label..end))
    })
}

/// The sentence without the words at `places`, nor the punctuation that only set them off.
fn without(sentence: &str, words: &[Word], places: &[Range<usize>]) -> String {
    let is_filler = |c: char| c.is_whitespace() || ",:;，–—".contains(c);
    let (mut pieces, mut from) = (Vec::new(), 0);
    for (first, last) in places.iter().filter_map(|it| Some((words.get(it.start)?, words.get(it.end - 1)?))) {
        pieces.push(sentence.get(from..first.span.start).unwrap_or_default());
        from = last.span.end;
    }
    pieces.push(sentence.get(from..).unwrap_or_default());
    let mut rest = String::new();
    for piece in pieces {
        // An emoji that touches the time, or opens the sentence, decorates it.
        let piece = piece.trim_start_matches(is_emoji);
        rest.truncate(rest.trim_end_matches(is_filler).len());
        let piece = match rest.is_empty() {
            true => piece.trim_start_matches(is_filler).trim_start_matches("- ").trim_start_matches(". "),
            false => piece.trim_start_matches(|c: char| c.is_whitespace() || c == ','),
        };
        if !rest.is_empty() && !piece.starts_with(['.', '!', '?', ':', ';']) {
            rest.push(' ');
        }
        rest.push_str(piece);
    }
    rest.trim().to_owned()
}
