//! Whether a time phrase says when to do the request, or belongs to what the request is about.
//!
//! "Tell Bo at 5 that we meet" has a schedule. "Tell Bo that we meet at 5", "book a table tomorrow" and "send the
//! daily report" do not.

use std::ops::Range;

use crate::time::calendar::Day;
use crate::time::phrase::{Period, Phrase};
use crate::time::words::{QUOTATION, Word, among};

/// What may stand before a request without being part of it.
const COURTESY: &str =
    "please pls hi hello hey ok okay so now and also then can could would will you kindly sayso , . ! - :";
const VERBS: &str = "add alert append archive back backup build call check clean clear close commit compare compress copy \
    count create delete deploy download dm email empty export fetch find generate get give grab let list look mail make \
    message monitor move notify open ping post print pull push put read refresh remind remove rename restart run save \
    say scan search send show start stop summarise summarize sync take tell test text turn update upload wake write";
const SPEECH: &str = "tell message text email mail write post reply answer notify remind ask know note send announce say inform warn dm ping alert";
const REMINDING: &str = "remind notify alert ping wake";
const CONTENT_OPENERS: &str = "saying says reading containing titled subject :";
/// Words that make what follows a speech verb a statement of its own.
const CLAUSE_WORDS: &str = "i i'm i'll i've i'd we we're we'll we've he he's she she's they they're they'll you're it's is \
    are am will won't starts begins ends opens closes let's see meet";
const QUESTION_WORDS: &str =
    "what what's whats when when's why how who who's where which is are was were did does has am should";
const DETERMINERS: &str = "the a an my our your his her their its last called named titled";
/// After one of these, a time is the thing acted on.
const PREPOSITIONS: &str = "for of from since by before after to than per about as into between until due";
/// A one-off time near one of these is the time of that thing.
const EVENTS: &str = "meeting meetings event events appointment appointments calendar agenda weather forecast flight flights \
    train trains table reservation booking book reserve invite reschedule postpone lunch dinner party standup deadline due \
    expire expires expiring alarm timer happening free available availability busy shift shifts";
const PAST: &str = "was were did had yesterday ago last made sent written took got came went ran happened since";
/// After one of these, "at 5" is a level or a place.
const LEVELS: &str =
    "set look looking cap keep stop start starting begin cut split truncate hold leave line page price sell buy";
const LINKS: &str = ", . ; : ! ? ) - and then to that please pls if unless with about saying so for in on via using into from \
    but or thanks thank too instead until when whether";
const PIECES_OF_WORK: &str = "workflow automation job task schedule routine reminder";
/// These have times and repeats of their own, which another tool keeps.
const BOOKINGS: &str = "meeting meetings event events appointment appointments calendar alarm book reserve schedule invite \
    transfer payment task order reservation reservations";

/// How far back the words of a clause are read.
const CLAUSE_WORDS_READ: usize = 60;

/// Whether the `phrase` at `place` can only say when to act: it belongs to a reminder, it opens a command, or it
/// repeats and closes one.
pub(super) fn is_sure(words: &[Word], place: &Range<usize>, phrase: &Phrase) -> bool {
    let telling = |words: &'_ [Word]| -> Vec<String> {
        words.iter().map(|it| it.text.clone()).filter(|it| !among(it, COURTESY) && !among(it, "? thanks")).collect()
    };
    let (before, after) = (telling(&words[..place.start]), telling(&words[place.end..]));
    let all: Vec<&str> = before.iter().chain(&after).map(String::as_str).chain(["", ""]).collect();
    let is_reminder = all.windows(3).take(8).any(|it| match it {
        ["remind" | "nudge", "me" | "us", next] => !among(next, QUESTION_WORDS),
        [verb, "a", "reminder"] => among(verb, "set up create make add me"),
        _ => false,
    });
    let is_to_me = among(all[1], "me us");
    let has = |list: &str| before.iter().any(|word| among(word, list));
    match &before[..] {
        _ if is_reminder => true,
        [] => {
            let opens = |list: &str| all.iter().take(4).any(|word| among(word, list));
            let is_statement = among(all[0], CLAUSE_WORDS) || among(all[0], DETERMINERS);
            !is_statement && (is_to_me || !opens(BOOKINGS)) && (phrase.repeats() || is_to_me || !opens(QUESTION_WORDS))
        }
        [verb, _] | [verb, _, _] if is_to_me && among(verb, REMINDING) => true,
        [verb, .., last] | [verb @ last] => {
            let is_adverb = among(verb, VERBS) && !last.ends_with("ed") && !has(CLAUSE_WORDS);
            let closes = after.is_empty() || words.get(place.end).is_some_and(|it| among(&it.text, "and then"));
            phrase.repeats() && is_adverb && (is_to_me || closes && !has(BOOKINGS))
        }
    }
}

/// The words around a phrase.
pub(super) struct Context<'a> {
    /// Those of its own clause that stand before it.
    before: Vec<&'a str>,
    next: &'a str,
}

impl<'a> Context<'a> {
    pub fn of(words: &'a [Word], phrase: &Range<usize>) -> Self {
        let text = |at: usize| words.get(at).map_or("", |word| word.text.as_str());
        let starts_clause =
            |at: &usize| among(text(at - 1), "; . ! ?") || (among(text(at - 1), "and then") && among(text(*at), VERBS));
        let earliest = phrase.start.saturating_sub(CLAUSE_WORDS_READ);
        let start = (earliest + 1..=phrase.start).rev().find(starts_clause).unwrap_or(earliest);
        Self {
            before: (start..phrase.start).map(text).skip_while(|word| among(word, COURTESY)).collect(),
            next: text(phrase.end),
        }
    }

    /// Whether `phrase`, whose first word is `first` and which is `length` words long, says when to act.
    pub fn schedules(&self, phrase: &Phrase, first: &str, length: usize) -> bool {
        let previous = self.before.last().copied().unwrap_or_default();
        let ends_well =
            self.next.is_empty() || self.next == QUOTATION || among(self.next, LINKS) || among(self.next, VERBS);
        let opens_well = among(first, "every each at @ on in after once twice next this");
        if among(self.next, "is was are were has of ago")
            || among(previous, DETERMINERS)
            || among(previous, PREPOSITIONS)
        {
            return false;
        }
        // "Today" says nothing that "now" does not.
        if phrase.day == Some(Day::After(0)) && !phrase.names_a_time() {
            return false;
        }
        if self.before.is_empty() {
            let is_bare = phrase.clocks.iter().any(|clock| clock.bare) && length == 2;
            let is_sure =
                opens_well && length > 1 && !is_bare && !(length == 2 && phrase.period.is_some_and(is_second));
            return ends_well || is_sure || among(self.next, "i you can could would");
        }
        // "I arrive on Sunday" asks for nothing.
        let is_statement = among(self.before[0], CLAUSE_WORDS) && !self.has("you remind reminder reminded notified");
        if among(self.before[0], QUESTION_WORDS) || is_statement || self.is_content(phrase) || self.describes_a_thing()
        {
            return false;
        }
        // A reminder's own words can be anything, so they need not begin with a link.
        let is_firm = opens_well && length > 2;
        let reminds = match self.before[..] {
            [.., verb, "me" | "us"] if among(verb, REMINDING) => {
                opens_well || matches!(phrase.day, Some(Day::After(_)))
            }
            [.., "a", "reminder"] => opens_well,
            ["remind", "me" | "us", "to", ..] => is_firm && phrase.names_a_time(),
            _ => false,
        };
        if reminds {
            return true;
        }
        if phrase.repeats() {
            return ends_well || (among(first, "every each") && among(self.next, "a an the my what how"));
        }
        let is_reminder = self.has("remind reminder wake");
        let is_level = phrase.clocks.iter().any(|clock| clock.bare) && length == 2 && self.has(LEVELS) && !is_reminder;
        let is_past = self.has(PAST) || (previous.len() > 4 && previous.ends_with("ed") && !previous.ends_with("eed"));
        let is_of_event = self.has(EVENTS) || (self.before[0] == "schedule" && self.has("call chat sync interview"));
        let is_dated = opens_well
            || matches!(phrase.day, Some(Day::After(_)))
            || phrase.delay.is_some()
            || among(previous, "me us it");
        let ends_well = ends_well || (among(previous, "me us") && among(self.next, "a an the my what how"));
        ends_well && is_dated && !is_level && (is_reminder || !(is_past || is_of_event))
    }

    /// Whether the phrase stands right after the person addressed, so that all that follows is the message.
    pub fn precedes_content(&self) -> bool {
        among(self.next, "to that about saying :") && self.has(SPEECH)
    }

    fn has(&self, list: &str) -> bool {
        self.before.iter().any(|word| among(word, list))
    }

    /// Whether the phrase is inside the words of a message.
    fn is_content(&self, phrase: &Phrase) -> bool {
        let Some(verb) = self.before.iter().position(|word| among(word, SPEECH) || among(word, CONTENT_OPENERS)) else {
            return false;
        };
        let said = &self.before[verb..];
        let has = |list: &str| said.iter().any(|word| among(word, list));
        let to_self = said.iter().take(3).any(|word| among(word, "me myself")) || (said[0] == "know" && self.has("me"));
        let opens_statement = said.iter().rev().skip(1).any(|word| *word == "that")
            && among(said[0], "tell say know remind inform warn announce reply text message email notify post");
        let is_statement = opens_statement || has(CLAUSE_WORDS);
        let is_errand = among(said[0], "tell ask remind") && has("to if whether") && !to_self;
        let is_quoted = said.last() == Some(&QUOTATION);
        match phrase.repeats() {
            _ if is_quoted => false,
            true => !to_self && (is_statement || (is_errand && said[0] != "remind")),
            false if to_self && said[0] == "remind" && said.get(2) == Some(&"to") => false,
            false => {
                is_statement || has(CONTENT_OPENERS) || (is_errand && said[0] != "remind") || (has("about") && !to_self)
            }
        }
    }

    /// "the jobs that run every hour", but not "a job that runs every hour".
    fn describes_a_thing(&self) -> bool {
        match self.before[..] {
            [.., "a" | "an" | "new", thing, "that" | "which", _] if among(thing, PIECES_OF_WORK) => false,
            [.., "that" | "which" | "who", verb] => !among(verb, "file folder report one script command"),
            _ => false,
        }
    }
}

/// "every second file" is not about time.
fn is_second(period: Period) -> bool {
    period == Period::Length(jiff::SignedDuration::from_secs(1))
}
