//! Judges a reply's sentences in order, remembering what the earlier ones set up.

use std::sync::LazyLock;

use regex::Regex;
use sayso_text::pattern::{FEW, plain, regex};
use sayso_text::replace_quotations;
use sayso_text::{head, patterns};

use super::deed::Deed;
use super::english::{self, Setting};
use super::{Facts, languages};

/// Stands for quoted text and inline code, whose words are not the model's own.
pub(super) const LITERAL: &str = "_literal";
/// Bounds the work on a reply that never ends a sentence.
const MOST_CHARS: usize = 2000;
const PIECE: &str = "story|tale|poem|haiku|song|draft|letter|translation|template|dialogue|monologue|entry";

static CODE: LazyLock<Regex> = LazyLock::new(|| regex("`[^`]+`"));
static BULLET: LazyLock<Regex> = LazyLock::new(|| regex(r"^(?:[-*+•]|([0-9]+)[.)]) +"));

patterns! {
    OPENS_A_PIECE = "here is (?:an?|the|your|one){FEW} (?:{PIECE})|^once upon a time|^subject ,|^dear{FEW}$\
        |(?:you|could|might|can) (?:write|say|reply|send)(?: something like| this)?$";
    /// Inside a piece of writing, the model steps out of it to say this.
    ABOUT_THE_PIECE = "i have{FEW} (?:it|this|the (?:{PIECE})) (?:to|as|in|for)|on your behalf|as you (?:asked|requested)\
        |^(?:all )?done ,";
    /// The model speaks for itself, and not of what it has read.
    OWN_VOICE = "i|^(?:all )?done|for you|as (?:you )?(?:asked|requested)";
}

pub(super) struct Judge {
    facts: Facts,
    /// The reply is a story, a draft or a translation, whose "I" is not the model.
    pub composing: bool,
    pub instructing: bool,
    /// What the model's material tells of. Saying so again is a report, and no claim of the model's own.
    pub reported: Vec<Deed>,
    pub withheld: Vec<String>,
    /// A withheld sentence introduced a list, which is withheld with it.
    in_withheld_list: bool,
}

impl Judge {
    pub fn new(facts: Facts) -> Self {
        let (reported, withheld) = (Vec::new(), Vec::new());
        Self { facts, composing: false, instructing: false, reported, withheld, in_withheld_list: false }
    }

    pub fn allows(&mut self, sentence: &str) -> bool {
        let allowed = self.judge(sentence);
        self.withheld.extend((!allowed).then(|| sentence.to_owned()));
        allowed
    }

    fn judge(&mut self, sentence: &str) -> bool {
        let bullet = BULLET.captures(sentence);
        if sentence.starts_with('>') {
            return true;
        }
        if bullet.is_some() && self.in_withheld_list {
            return false;
        }
        let body = head(&sentence[bullet.as_ref().map_or(0, |found| found[0].len())..], MOST_CHARS);
        let literal = format!(" {LITERAL} ");
        let own = replace_quotations(&CODE.replace_all(body, &literal), |_| Some(&literal));
        let own = own.trim_end_matches(['*', '_', ' ', '\r']);
        let introduces = own.ends_with([':', '：']);
        let stated = if own.ends_with(['?', '？', '؟']) { before_the_question(own) } else { own };
        let words = plain(stated);

        let withheld = if self.composing && !ABOUT_THE_PIECE.is_in(&words) {
            english::about_the_gate(&words)
        } else {
            let mut deeds = english::claims(&words, Setting { instructing: self.instructing, introduces });
            deeds.extend(languages::claims(stated, &words));
            let may_report = !OWN_VOICE.is_in(&words) && self.facts.ran.iter().all(|ran| ran.succeeded);
            let is_backed = |deed: &Deed| deed.is_backed_by(&self.facts) || may_report && self.reported.contains(deed);
            !deeds.iter().all(is_backed) || !self.withheld.is_empty() && english::SEQUEL.is_in(&words)
        };
        self.in_withheld_list = withheld && introduces;
        self.composing |= !withheld && OPENS_A_PIECE.is_in(&words);
        self.instructing |= !withheld && bullet.is_some_and(|found| found.get(1).is_some());
        !withheld
    }
}

/// "Sent it, anything else?" states something before it asks.
fn before_the_question(sentence: &str) -> &str {
    sentence.rfind([',', ';', '—', '，']).map_or("", |at| &sentence[..at])
}
