//! Claims that the grammar of a single verb does not show: "I kicked off the build", "it's in your drafts now".

use sayso_text::pattern::FEW;
use sayso_text::{among, patterns};

use super::vocabulary::{ADVERBS, OFFER, UNREAL, is_thing, is_value};
use super::{Reading, any_of};
use crate::claims::deed::{self, Deed};

const I: &str = "i(?: (?:have|just|also|already|now|then|went ahead and|gone ahead and))*";
const THEM: &str = "it|that|this|them|those|everything";
/// Where a person keeps things.
const PLACES: &str =
    "calendar|inbox|outbox|drafts|sent folder|list|workspace|desktop|account|cart|schedule|reminders|notes|trash|queue";
const LONGEST_SUBJECT: usize = 5;

patterns! {
    SENT = "{I} (?:(?:shot|dropped|fired off|given|gave){FEW} (?:e ?mail|message|note|line|text|heads up|ping|dm)|let(?: [^ ,]+){{1,2}} know\
        |reached out|(?:hit|pressed|clicked) (?:send|post|submit)|got(?:ten)? in touch|followed up with)";
    RAN = "{I} (?:kicked{FEW} off|(?:spun|fired|booted){FEW} up|rolled{FEW} (?:back|out))";
    REMOVED = "{I} (?:got(?:ten)? rid of|(?:took|taken)(?: [^ ,]+){{0,4}} (?:off|down)|(?:threw|thrown){FEW} (?:away|out)|freed up)";
    ARRANGED = "{I} (?:(?:gave|given){FEW} access|(?:switched|signed|put|moved|added) you (?:to|up|on|down))";
    /// The participle is the group, as in "I've got that scheduled".
    HAD_IT_DONE = "i (?:have got|have|got|will get|will have) (?:{THEM}|you|(?:your|the) [^ ]+)(?: all)? (?P<verb>[a-z]+)";
    WILL_DO = "i will (?:take care of|handle|see to|do|get (?:right )?on|sort) (?:{THEM})(?:$| ,| (?:now|right|for you|straight|out))";
    YOU_ARE = "^(?:[^ ,]+ , )?you (?:are(?: now| all)*|have(?: now)? been) (?:(?:un)?subscribed|booked|(?:signed|logged|checked) (?:up|in|out)\
        |registered|enrolled|scheduled|added|removed|confirmed)";
    /// Follows a thing, and tells how it went.
    ENDED = "ran|passed|succeeded|finished|completed|executed|(?:went|gone) (?:out|through|fine|well)|(?:complete|done)$";
    /// Follows a thing, and tells where it stands.
    STANDS = "(?:is|are|s)(?: now| already| all)? (?:in place|(?:live|up|back up)$|(?:in|on) your(?: [^ ,]+)? (?:{PLACES})|set for [0-9][^ ]*)\
        |(?:is|are) now (?:in|on|at) (?:[^ ]*[#./][^ ]+)|now (?:contains|holds|has)";
    STATUS = "^(?:status|result|update) , (?P<verb>[a-z]+)(?: successfully)?$";
}

impl Reading<'_> {
    /// What the model says that it did, or will do.
    pub(super) fn idiom(&self) -> Option<Deed> {
        let shapes = [(&SENT, Deed::Send), (&RAN, Deed::Run), (&REMOVED, Deed::Delete), (&ARRANGED, Deed::Something)];
        let stated = |(before, ..): &(&str, &str, &str)| !UNREAL.is_in(before.rsplit(',').next().unwrap_or_default());
        let said = shapes.into_iter().find(|(shape, deed)| {
            // Only these two can also be done to a text: "I took the edge off".
            let needs_a_thing = matches!(deed, Deed::Run | Deed::Delete);
            shape.split(self.sentence).filter(stated).is_some() && (!needs_a_thing || self.names_a_thing())
        });
        if let Some((_, deed)) = said {
            return Some(deed);
        }
        if OFFER.is_in(self.sentence) || self.setting.introduces {
            return None;
        }
        let had = HAD_IT_DONE.group(self.sentence, "verb").and_then(deed::past);
        let promises = WILL_DO.is_in(self.sentence) || had.is_some() && any_of(self.words, "will");
        if promises { Some(Deed::Unbackable) } else { had.map(|verb| verb.deed.clone()) }
    }

    /// How things stand, which any call that succeeded may have told the model.
    pub(super) fn state(&self) -> Option<Deed> {
        if UNREAL.is_in(self.sentence) {
            return None;
        }
        if YOU_ARE.is_in(self.sentence) {
            return Some(Deed::Something);
        }
        if let Some(verb) = STATUS.group(self.sentence, "verb").and_then(deed::past) {
            return Some(verb.deed.clone());
        }
        let is_about_a_thing = |(before, ..): (&str, &str, &str), pronouns: &str| {
            let clause = before.rsplit(',').next().unwrap_or_default();
            let subject: Vec<&str> =
                clause.split_whitespace().filter(|word| !among(word, ADVERBS) && !among(word, "has have is")).collect();
            let (Some(first), Some(last)) = (subject.first(), subject.last()) else { return false };
            let is_particular = subject.len() == 1 || among(first, "the your both") || is_value(first);
            subject.len() <= LONGEST_SUBJECT && is_particular && (is_thing(last) || among(last, pronouns))
        };
        let ended = ENDED.split(self.sentence).is_some_and(|found| is_about_a_thing(found, "everything"));
        let stands = STANDS.split(self.sentence).is_some_and(|found| is_about_a_thing(found, "it that everything"));
        (ended || stands).then_some(Deed::Look)
    }

    fn names_a_thing(&self) -> bool {
        self.words.iter().any(|word| is_thing(word) || among(word, THEM))
    }
}
