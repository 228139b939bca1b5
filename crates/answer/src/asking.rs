//! Tells what kind of thing a question asks for.

use sayso_text::pattern::{FEW, plain};
use sayso_text::replace_quotations;
use sayso_text::{head, patterns};

const MOST_CHARS: usize = 1000;

patterns! {
    HOW_TO = "how (?:do|can|could|should|would|might) (?:i|we|you|one)|how to|(?:what|which) (?:command|function|library|flag)\
        |best (?:way|practices?)|should (?:i|we)|is it (?:possible|safe|ok|bad)|como (?:puedo|se|posso)|comment (?:faire|puis)|wie kann (?:ich|man)|как";
    CONCEPT = "how (?:does|do){FEW} work|what (?:is|are) (?:an? [^ ]+(?: [^ ]+)?|[a-z]+)$|what does{FEW} (?:mean|stand for)|difference between\
        |explain (?:what|how|why)|define|what (?:is|are){FEW} (?:used )?for$|in general|typically|usually|what (?:happens|causes)";
    WRITING = "^(?:(?:please|can you|could you|would you|now|help me|hi|hey|,) )*(?:write|compose|draft|translate|rewrite|rephrase\
        |reword|proofread|continue|pretend|imagine|role ?play|make up|(?:tell|give) me an?{FEW} (?:story|joke|poem|riddle|tale))\
        |how (?:do|would) (?:i|you) say|in the past tense";
    ACTS = "(?:and|then|,)(?: then)? (?:send|post|save|email|mail|run|put|schedule|publish|delete)|(?:to|into|in|as) (?:an? file|[^ ]+[.][a-z]+|#[^ ]+)\
        |^write{FEW} (?:script|program|file)";
    OUTCOME_TIMEOUT = "^(?:[^ ]+ , )?(?:who|whom|whose|what|when|where|which|why|how|is|are|was|were|did|does|do|has|in (?:what|which)|name|define\
        |explain|describe|quien|que|cual|cuando|donde|qui|quel|quelle|quand|wer|wann|wo|wie|chi|quem|qual|кто|что|когда|где)\
        |tell me (?:about|who|what|when|where|why|how|the)|remind me (?:of|who|what|when|where|which|how)|do you know|(?:capital|population|history) of";
    /// Asks for the model's part in the conversation, or about the person's own things.
    PERSONAL = "my|our|your|yourself|(?:are|do|did|have|were) you|(?:am|do|did|have) i|i (?:just )?(?:said|say|asked)";
    OWN = "my|our";
    POLITE = "do you (?:know|remember)";
    SUM = "[0-9.]+ (?:(?:plus|minus|times|x|divided by|percent of|of) )?[0-9.]+$";
}

/// A question in plain form, with a placeholder for the text that it quotes.
pub struct Asking(String);

impl Asking {
    pub fn new(words: &str) -> Self {
        Self(plain(&replace_quotations(head(words, MOST_CHARS), |_| Some(" _quoted text "))))
    }

    fn how_to(&self) -> bool {
        HOW_TO.is_in(&self.0)
    }

    /// About something of the person's own, which a model cannot know.
    pub fn about_their_own(&self) -> bool {
        self.is_a_question() && OWN.is_in(&self.0)
    }

    pub fn inquires(&self) -> bool {
        OUTCOME_TIMEOUT.is_in(&self.0)
    }

    /// For a particular fact, and not for advice or writing.
    pub fn is_a_question(&self) -> bool {
        OUTCOME_TIMEOUT.is_in(&self.0) && !self.in_general() && !WRITING.is_in(&self.0)
    }

    /// How something works or what it is, which no reading of this machine would tell.
    pub fn in_general(&self) -> bool {
        self.how_to() || CONCEPT.is_in(&self.0)
    }

    /// For a story, a draft or a translation, and for nothing to be done with it.
    pub fn for_writing(&self) -> bool {
        WRITING.is_in(&self.0) && !ACTS.is_in(&self.0)
    }

    /// For a fact about the world, such as an encyclopedia holds.
    fn for_a_fact(&self) -> bool {
        let personal = PERSONAL.is_in(POLITE.split(&self.0).map_or(&self.0, |(_, _, rest)| rest));
        OUTCOME_TIMEOUT.is_in(&self.0) && !personal && !self.how_to() && !WRITING.is_in(&self.0) && !SUM.is_in(&self.0)
    }

    /// For chat or invention, in which nothing is stated as a fact.
    pub fn for_talk(&self) -> bool {
        let remark =
            self.0.is_ascii() && !OUTCOME_TIMEOUT.is_in(&self.0) && (self.0.starts_with("i ") || !self.0.contains(' '));
        WRITING.is_in(&self.0) || remark || PERSONAL.is_in(&self.0) && !self.for_a_fact() && !self.how_to()
    }
}
