//! Claims in which the model speaks of itself: "I've sent it", "I looked and deleted it", "I'll remind you".

use sayso_text::{among, stem};

use super::vocabulary::{IN_THE_REPLY, MENTAL, OFFER, TIMED, UNREAL, is_thing, is_wording};
use super::{Reading, any_of};
use crate::claims::deed::{self, Deed, UNCHANGING, Verb};

impl Reading<'_> {
    /// The claims whose subject is the word at `at`.
    pub(super) fn first_person(&self, at: usize) -> Vec<Deed> {
        // In instructions, "we" are the writer and the reader.
        let is_team = (self.word(at), self.word(at + 1)) == ("we", "have") && !self.setting.instructing;
        let is_team = is_team && self.from(at).iter().any(|word| is_thing(word));
        let is_subject = is_team || self.word(at) == "i" || (self.word(at), self.word(at + 1)) == ("let", "me");
        if !is_subject || UNREAL.is_in(&self.clause_before(at).join(" ").replace("no problem", "")) {
            return Vec::new();
        }
        let main = self.skip(at + 1, "have had will shall am did me");
        let lead = &self.words[at..main];
        if any_of(lead, "let will shall am") {
            self.promises(lead, main).then_some(Deed::Unbackable).into_iter().collect()
        } else {
            self.done(lead, main)
        }
    }

    /// `lead` runs from the subject up to the verb at `main`.
    fn promises(&self, lead: &[&str], main: usize) -> bool {
        // "I am set up to help" is a state, and "let me check" is a manner of speaking.
        let is_state = any_of(lead, "am") && !any_of(lead, "going") && !self.word(main).ends_with("ing");
        let acts = |verb: &Verb| self.acts(verb, main, true) && !(any_of(lead, "let") && verb.deed == Deed::Look);
        let is_state = is_state || self.word(main) == "running" && among(self.word(main + 1), "on in as locally with");
        !is_state && !OFFER.is_in(self.sentence) && deed::verb(self.word(main)).is_some_and(acts)
    }

    fn done(&self, lead: &[&str], main: usize) -> Vec<Deed> {
        let word = self.word(main);
        let is_habit = lead.len() == 1 && word == "run";
        if is_habit || among(word, "not never can could would do") || self.word(0) == "if" {
            return Vec::new();
        }
        let recent = any_of(lead, "have");
        let first = if any_of(lead, "did to been") { deed::verb(word) } else { deed::past(word) };
        let joined = (main + 1..self.words.len())
            .filter(|at| among(self.word(at - 1), "and then ,") && !among(self.word(*at), UNCHANGING))
            .filter_map(|at| Some((at, deed::past(self.word(at))?)));
        let verbs = first.map(|verb| (main, verb)).into_iter().chain(joined);
        let mut deeds: Vec<Deed> =
            verbs.filter(|(at, verb)| self.acts(verb, *at, recent)).map(|(_, verb)| verb.deed.clone()).collect();

        // No list holds every verb. Whatever "I have …ed" to a thing outside the reply took a tool.
        let is_unlisted = first.is_none() && recent && word.ends_with("ed") && !among(word, MENTAL);
        if is_unlisted && !any_of(lead, "been") && self.object(main).is_some_and(is_thing) && !self.shows_its_work() {
            deeds.push(Deed::Other(stem(word)));
        }
        deeds
    }

    /// Whether the verb at `at` reaches outside the reply. In the simple past, which stories use, even an outward verb
    /// needs an object that says so.
    pub(super) fn acts(&self, verb: &Verb, at: usize, recent: bool) -> bool {
        let rest = self.from(at + 1);
        let is_idiom = among(self.word(at + 1), "into across through nothing no sense sure forward");
        let is_speech = self.word(at + 1) == "you" && among(self.word(at + 2), "that how what why");
        if is_idiom || is_speech && !TIMED.is_in(self.sentence) {
            return false;
        }
        let shown = self.shows_its_work();
        match self.object(at) {
            Some(noun) if is_wording(noun) => {
                let leaves =
                    |words: &[&str]| among(words[0], "to in on from") && words[1..].iter().any(|w| is_thing(w));
                (verb.outward && verb.deed != Deed::Delete && (recent || !shown))
                    || (!shown && rest.windows(3).any(leaves))
            }
            // "I've created a script:" is followed by the script, and "I've removed these files:" by a claim.
            Some(_) => verb.outward || !shown || (verb.deed != Deed::Write && self.setting.introduces),
            None if verb.outward && recent => true,
            None if verb.deed == Deed::Look => self.word(at + 2) == "up",
            None => {
                let pronoun =
                    rest.first().is_none_or(|word| among(word, "it that them this those these everything both ,"));
                !shown && (pronoun || any_of(rest, "your") || (verb.outward && verb.deed != Deed::Run))
            }
        }
    }

    /// The first noun after the verb at `at` that is known to be inside the reply or outside it.
    fn object(&self, at: usize) -> Option<&str> {
        self.from(at + 1).iter().take(8).copied().find(|word| is_thing(word) || is_wording(word))
    }

    fn shows_its_work(&self) -> bool {
        self.setting.introduces || IN_THE_REPLY.is_in(self.sentence)
    }
}
