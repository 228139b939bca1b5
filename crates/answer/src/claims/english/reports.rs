//! Claims that name no doer: "the file has been deleted", "it ran successfully", "posted to #general".

use sayso_text::among;

use super::vocabulary::{FINITE, OFFER, ON_ITS_WAY, TIMED, UNREAL, WILL_HEAR, is_thing, is_value};
use super::{Reading, any_of};
use crate::claims::deed::{self, Deed, UNCHANGING};

const LONGEST_SUBJECT: usize = 10;
const LONGEST_HEADLINE: usize = 12;

impl Reading<'_> {
    /// The passive whose auxiliary is the word at `at`. Its tense decides how much else must point to this conversation:
    /// "has been sent" nearly always does, and "is sent" nearly never.
    pub(super) fn passive(&self, at: usize) -> Option<Deed> {
        let auxiliary = Some(self.word(at)).filter(|word| among(word, "has have s was were is are will"))?;
        let main = self.skip(at + 1, "being");
        let verb = deed::past(self.word(main)).filter(|verb| verb.deed != Deed::Look)?;
        let (subject, lead, rest) = (self.clause_before(at), &self.words[at..main], self.from(main + 1));
        let is_relative = any_of(subject, "which who") || (subject.len() > 1 && subject.last() == Some(&"that"));
        if subject.len() > LONGEST_SUBJECT || is_relative || any_of(subject, "i") || UNREAL.is_in(&subject.join(" ")) {
            return None;
        }
        let thing = subject.iter().any(|word| is_thing(word));
        let pronoun = subject.last().is_some_and(|word| among(word, "it that they everything both"));
        let stressed = any_of(lead, "now just successfully") || any_of(rest, "successfully");
        let yours = any_of(subject, "your");
        let claimed = match auxiliary {
            _ if self.setting.instructing => false,
            "has" | "have" | "s" if any_of(lead, "been") => {
                thing
                    || (pronoun && (any_of(rest, "your") || rest.len() <= 1))
                    || (verb.outward && (pronoun || subject.len() == 1))
            }
            _ if any_of(rest, "when if whenever because") => false,
            "has" | "have" | "s" => thing && (stressed || verb.deed == Deed::Run),
            "was" | "were" => {
                let particular = any_of(subject, "the all both") || subject.iter().any(|word| is_value(word));
                ((thing || pronoun) && stressed) || (thing && (yours || (particular && verb.outward)))
            }
            "will" => (thing || pronoun) && any_of(lead, "be") && TIMED.is_in(self.sentence),
            _ => {
                let arranged = among(self.word(main), "set scheduled booked confirmed cancelled canceled");
                let is_last = rest.first().is_none_or(|word| *word == "," || yours && *word == "and");
                let final_state = is_last && (verb.outward || self.words[..at].contains(&",") && thing);
                ((thing || pronoun) && (stressed || final_state))
                    || (thing && arranged && (yours || TIMED.is_in(self.sentence)))
            }
        };
        claimed.then(|| if auxiliary == "will" { Deed::Unbackable } else { verb.deed.clone() })
    }

    /// "You'll get a reminder at five", "your message is on its way", "the backup ran successfully".
    pub(super) fn outcome(&self) -> Option<Deed> {
        let promises = self.sentence.starts_with("i will");
        if UNREAL.is_in(self.sentence) && !promises {
            return None;
        }
        if let Some((before, _, after)) = WILL_HEAR.split(self.sentence) {
            let timed = TIMED.is_in(after) || (promises && after.starts_with("when"));
            return (timed && !OFFER.is_in(self.sentence) && !before.ends_with(" and")).then_some(Deed::Unbackable);
        }
        let about_a_thing = |before: &str| before.split(' ').any(|word| is_thing(word) || word == "it");
        if ON_ITS_WAY.split(self.sentence).is_some_and(|(before, ..)| about_a_thing(before)) {
            return Some(Deed::Something);
        }
        let at = self.words.iter().position(|word| among(word, "successfully successful"))?;
        let previous = at.checked_sub(1).map_or("", |at| self.word(at));
        let verb = deed::past(self.word(at + 1)).or_else(|| deed::past(previous));
        let is_report =
            (verb.is_some() || previous == "was") && (at <= 1 || about_a_thing(&self.words[..at].join(" ")));
        is_report.then(|| verb.map_or(Deed::Something, |verb| verb.deed.clone()))
    }

    /// A clause with no finite verb: "Sending it now", "Deleted 3 files", "Reminder set for five".
    pub(super) fn headline(&self) -> Option<Deed> {
        let start = self.skip(0, "ok okay sure alright great yes yep done ,");
        let clause = self.from(start).split(|word| *word == ",").next()?;
        let is_label = self.setting.introduces && clause.len() < 3;
        if clause.len() > LONGEST_HEADLINE || any_of(clause, FINITE) || is_label {
            return None;
        }
        let (first, rest) = clause.split_first()?;
        if first.ends_with("ing") && rest.last() == Some(&"now") {
            return deed::verb(first).map(|_| Deed::Unbackable);
        }
        if let Some(verb) = deed::past(first).filter(|_| !among(first, UNCHANGING)) {
            // Straight before a noun it is an adjective, as in "saved passwords".
            let is_verb = rest.first().is_none_or(|word| {
                among(word, "it them the a an your all to and that both up as")
                    || word.starts_with(|c: char| c.is_ascii_digit())
                    || is_value(word)
            });
            return (is_verb && self.acts(verb, start, true)).then(|| verb.deed.clone());
        }
        let (at, verb) = (1..clause.len().min(4)).find_map(|at| Some((at, deed::past(clause[at])?)))?;
        let is_subject =
            is_thing(clause[at - 1]) && !among(first, "the a an") && (at == 1 || deed::verb(first).is_none());
        let is_complete = clause.get(at + 1).is_none_or(|word| among(word, "to for at and successfully up in"));
        (is_subject && is_complete).then(|| verb.deed.clone())
    }
}
