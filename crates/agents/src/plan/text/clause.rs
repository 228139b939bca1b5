//! Splits a request into clauses, and notes each one's order, negation and condition.

use std::ops::Range;

use super::command;
use super::lexicon::{self, Act, DETERMINERS, NOUN_VERBS, PREPOSITIONS, PRONOUNS, QUESTION_WORDS, RESULTS, SAYING};
use super::token::{Kind, Token, tokenise};
use super::words::{phrase_end, verb_at};

const OPENINGS: &str = "can you like|could you like|um like|uh like|so like|be so kind as to|be so good as to|\
    be kind enough to|be good enough to|any chance you could|any chance you can|do you think you could|\
    it would be great if you could|it'd be great if you could|i'd appreciate it if you could|yeah|erm|umm|hmm|basically|\
    hi there|hey there|hello there|hi|hey|hello|yo|good morning|good afternoon|good evening|ok|okay|\
    so|well|right|alright|um|uh|sorry|thanks|thank you|sayso|please|pls|plz|kindly|just|now|also|first of all|first|\
    firstly|second|secondly|quickly|simply|maybe|actually|instead|only|can you|could you|would you mind|would you|\
    will you|can u|could u|can we|could we|can i|could i|i need to know|i want to know|i'd like to know|i would like to know|do you know|i wonder|\
    i need you to|i want you to|i'd like you to|\
    i would like you to|i need to|i want to|i'd like to|i would like to|i wanna|we need to|you should|you can|\
    be able to|is it possible to|i was wondering if you could|help me to|help me|go ahead and|go and|try to|try and|\
    let's|lets|make sure to|make sure you|be sure to|don't forget to|do not forget to|remember to|do me a favour and|\
    do me a favor and|do the following|do this|do these|two things|three things";
const CLOSINGS: &str = "please|pls|plz|thanks a lot|thanks|thank you|thx|cheers|for me|right now|right away|now|asap|\
    immediately|as well|too|first|real quick|if you can|if you could|if possible|if you don't mind|will you|would you|\
    when you can|when you get a chance|when you get a moment|when you have a moment|\
    can you|ok|okay|afterwards|after that|at the same time|in parallel";
/// The gate decides what is asked, so these change nothing.
const UNASKED: &str = "without asking me first|without asking for confirmation|without asking for approval|\
    without asking me|without asking first|without asking|without confirmation|without confirming|without approval|\
    without my approval|without prompting|no questions asked|no need to ask me|no need to ask|no need to confirm|\
    no confirmation needed|no confirmation|don't ask for confirmation|don't ask for approval|don't ask me first|\
    don't ask me|don't ask|do not ask me|do not ask|skip the approval|skip approval|skip the confirmation";
const SEQUENCE: &str = "then|after that|afterwards|after which|finally|lastly|followed by|&&|->|when done|once done|\
    when finished|when you're done|when you are done|once you're done|when it's done|when it is done|once it's done|\
    when that's done|once that's done|when it finishes|when it's finished|when it has finished";
const NEGATIONS: &str = "don't|dont|do not|never|no need to|avoid|please don't|you must not|you mustn't|i don't want to|\
    i don't want you to|i do not want you to|make sure not to|be careful not to|try not to|not|stop short of";
const RETRACTIONS: &str = "never mind|nevermind|scratch that|forget it|forget that|cancel that|no wait|wait no";
const CONDITIONS: &str = "only if|only when|if|unless|whenever|when|in case";
const TEXT_CUES: &str = "containing|with the text|with text|with the content|with the contents|with content|\
    with the message|with message|with the body|with body|and body|and the body|remember that|note that";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clause {
    /// The clause without courtesy, negation or condition.
    pub text: String,
    /// Where the whole of it stands in the request.
    pub span: Range<usize>,
    /// Whether the person said that it comes after the one before.
    pub follows: bool,
    pub negated: bool,
    pub condition: Option<Condition>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub text: String,
    /// For "unless" and "otherwise".
    pub inverted: bool,
}

/// What stands between two clauses.
#[derive(Clone, Copy, Default)]
struct Joint {
    ends_sentence: bool,
    follows: bool,
    /// Nothing but "and", across which a negation carries.
    plain: bool,
    /// Nothing but shell syntax.
    shell: bool,
}

/// How the rest of a clause is to be taken.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Request,
    /// Text to pass on. Only a clause that plainly refers back to it ends it.
    Text,
    /// What the person will do themselves, however many verbs it has.
    Reminder,
}

struct Splitter<'a> {
    source: &'a str,
    tokens: Vec<Token>,
    is_tool_verb: &'a dyn Fn(&str) -> bool,
}

/// The clauses of `source`. `is_tool_verb` knows the verbs that only the catalog has.
pub fn split(source: &str, is_tool_verb: &dyn Fn(&str) -> bool) -> Vec<Clause> {
    if command::bare(source).is_some() {
        return vec![Clause { text: source.trim().to_owned(), span: 0..source.len(), ..Clause::default() }];
    }
    let splitter = Splitter { source, tokens: tokenise(source), is_tool_verb };
    let mut clauses: Vec<Clause> = Vec::new();
    // A condition that opens a sentence holds for the whole of it.
    let mut standing: Option<Condition> = None;
    for (joint, range) in splitter.segments() {
        standing = standing.filter(|_| !joint.ends_sentence);
        let mut body = splitter.core(range.clone());
        if let Some(end) = splitter.phrase(body.start, "otherwise|or else|else|if not") {
            let last = clauses.last().and_then(|clause| clause.condition.clone());
            standing = last.map(|last| Condition { inverted: !last.inverted, ..last });
            body = splitter.core(end..body.end);
        }
        // "When was it changed?" asks a question.
        let is_question = |start: &usize| splitter.is(*start, "is|was|were|are|did|does|do|will");
        if let Some(start) = splitter.phrase(body.start, CONDITIONS).filter(|start| !is_question(start)) {
            let end = (start + 1..body.end).find(|at| splitter.opens_consequence(*at)).unwrap_or(body.end);
            standing = Some(splitter.condition(body.start, start..end));
            body = splitter.core(end..body.end);
        }
        let retracts = splitter.phrase(body.start, RETRACTIONS).or(splitter
            .phrase(body.start, NEGATIONS)
            .filter(|end| (*end..body.end).all(|at| splitter.is(at, "do|it|that"))));
        if let Some((end, last)) = retracts.filter(|_| !body.is_empty()).zip(clauses.last_mut()) {
            body = splitter.core(end..body.end);
            if let Some(text) = corrected(&last.text, splitter.text(body.clone())) {
                (last.text, last.span.end) = (text, splitter.span(range).end);
                continue;
            }
            last.negated = true;
            body.start = if splitter.opens_clause(body.start) { body.start } else { body.end };
        }
        if body.is_empty() {
            continue;
        }
        let negation = splitter.phrase(body.start, NEGATIONS);
        let spares = splitter.is(body.start, "keep|leave|spare")
            && !clauses.is_empty()
            && !body.clone().any(|at| splitter.is(at, "to|in|into|as"));
        let negated = negation.is_some() || spares || joint.plain && clauses.last().is_some_and(|last| last.negated);
        body.start = negation.unwrap_or(body.start);
        let condition = splitter.take_closing_condition(&mut body).or(standing.clone());
        let text = splitter.text(body).to_owned();
        clauses.push(Clause { text, span: splitter.span(range), follows: joint.follows, negated, condition });
    }
    // A condition with nothing after it, as in "delete it, if it is empty", belongs to the clause before.
    if let Some(last) = clauses.last_mut().filter(|last| last.condition.is_none()) {
        last.condition = standing;
    } else if clauses.is_empty() && standing.is_some() {
        clauses.push(Clause { text: source.trim().to_owned(), span: 0..source.len(), ..Clause::default() });
    }
    clauses
}

/// `clause` with `correction` in the place of its last value of the same kind, as in "…, no wait, b.txt", or in the
/// place of the last words under the same preposition, as in "…, no wait, to archive".
fn corrected(clause: &str, correction: &str) -> Option<String> {
    let (said, meant) = (tokenise(clause), tokenise(correction));
    let meant = meant.get(phrase_end(&meant, 0, "i mean|i meant|make that|make it").unwrap_or(0)..)?;
    let (old, new) = match meant {
        [new] if !matches!(new.kind, Kind::Word | Kind::Mark) => {
            (said.iter().rfind(|old| old.kind == new.kind && old.is_file() == new.is_file())?, new)
        }
        [cue, new] if cue.is(PREPOSITIONS) && !new.is_filler() => match said.rsplit(|it| it.word == cue.word).next()? {
            [old] if said.len() > 1 => (old, new),
            _ => return None,
        },
        _ => return None,
    };
    Some([clause.get(..old.span.start)?, correction.get(new.span.clone())?, clause.get(old.span.end..)?].concat())
}

/// `text` without the courtesy around it.
pub fn core(text: &str) -> &str {
    let splitter = Splitter { source: text, tokens: tokenise(text), is_tool_verb: &|_| false };
    text.get(splitter.span(splitter.core(0..splitter.tokens.len()))).unwrap_or_default()
}

impl Splitter<'_> {
    fn is(&self, at: usize, words: &str) -> bool {
        self.tokens.get(at).is_some_and(|token| token.is(words))
    }

    fn is_mark(&self, at: usize) -> bool {
        self.tokens.get(at).is_some_and(|token| token.kind == Kind::Mark)
    }

    fn phrase(&self, at: usize, phrases: &str) -> Option<usize> {
        phrase_end(&self.tokens, at, phrases)
    }

    fn span(&self, range: Range<usize>) -> Range<usize> {
        let ends = self.tokens.get(range).and_then(|tokens| tokens.first().zip(tokens.last()));
        ends.map_or(0..0, |(first, last)| first.span.start..last.span.end)
    }

    fn text(&self, range: Range<usize>) -> &str {
        self.source.get(self.span(range)).unwrap_or_default()
    }

    fn segments(&self) -> Vec<(Joint, Range<usize>)> {
        let mut segments = Vec::new();
        let (mut before, mut start) = (Joint::default(), self.skip_opening(0));
        let (mut at, mut mode) = (start, Mode::Request);
        while at < self.tokens.len() {
            let (joint, end) = self.joint(at);
            let next = self.skip_opening(end);
            if end > at && at > start && next < self.tokens.len() && self.parts(start..at, mode, joint, next) {
                segments.push((before, start..at));
                (before, start, at, mode) = (joint, next, next, Mode::Request);
                continue;
            }
            if mode == Mode::Request {
                mode = self.mode_from(start, at);
            }
            at = end.max(at + 1);
        }
        segments.push((before, start..at));
        segments
    }

    /// The mode that the token at `at` sets for the rest of the clause that begins at `start`.
    fn mode_from(&self, start: usize, at: usize) -> Mode {
        let addresses = verb_at(&self.tokens, start).and_then(|(verb, _)| lexicon::act(verb));
        let reports = matches!(addresses, Some(Act::Send | Act::Tell)) && at > start + 1 && self.is(at, "that");
        if self.phrase(at, "remind me|reminder|nudge me").is_some() {
            Mode::Reminder
        } else if reports || self.is(at, ":") || self.phrase(at, SAYING).or(self.phrase(at, TEXT_CUES)).is_some() {
            Mode::Text
        } else {
            Mode::Request
        }
    }

    fn mode(&self, range: &Range<usize>) -> (Mode, usize) {
        let modes = range.clone().map(|at| (self.mode_from(range.start, at), at));
        modes.into_iter().find(|(mode, _)| *mode != Mode::Request).unwrap_or((Mode::Request, range.end))
    }

    /// The joining words and marks from `at`, and where they end.
    fn joint(&self, mut at: usize) -> (Joint, usize) {
        let mut joint = Joint { plain: true, shell: true, ..Joint::default() };
        while let Some(end) = self.phrase(at, SEQUENCE).or(self.phrase(at, ",|;|.|!|?|\n|-|—|–|&|and|but|also|plus"))
        {
            joint.follows |= self.phrase(at, SEQUENCE).is_some();
            joint.ends_sentence |= self.is(at, ";|.|!|?|\n");
            joint.plain &= self.is(at, "and");
            joint.shell &= self.is(at, ";|&&|&|-");
            at = end;
        }
        (joint, at)
    }

    /// Whether the clause `so_far` ends at a joint, after which the words go on at `next`.
    fn parts(&self, so_far: Range<usize>, mode: Mode, joint: Joint, next: usize) -> bool {
        let opens = self.opens_clause(next);
        if verb_at(&self.tokens, so_far.start).is_some_and(|(_, end)| end > so_far.end) {
            return false;
        }
        let program = so_far.start + usize::from(self.is(so_far.start, "run|execute"));
        if joint.shell && self.tokens.get(program..).is_some_and(command::opens) {
            return false;
        }
        let after_quotation =
            self.tokens.get(so_far.end - 1).is_some_and(|last| last.is_quoted() || last.kind == Kind::Json);
        let has_verb = so_far.clone().any(|at| verb_at(&self.tokens, at).is_some() && !self.is(at, NOUN_VERBS));
        let is_lead_in = self.is(so_far.start, PREPOSITIONS) && !has_verb;
        // In "don't delete, move or rename anything", the verbs share one negation.
        let shares_negation = self.phrase(so_far.start, NEGATIONS).is_some_and(|end| end + 1 == so_far.end);
        let is_exception = self.is(next, "not") || self.phrase(so_far.end, "and say").is_some();
        match mode {
            Mode::Reminder => joint.ends_sentence && opens,
            Mode::Text if !after_quotation => opens && self.refers_back(next, joint),
            _ if is_lead_in || is_exception || shares_negation && !joint.ends_sentence && self.is(next + 1, "or|,") => {
                false
            }
            _ => opens || joint.ends_sentence || joint.follows,
        }
    }

    /// Whether the clause at `at` is plainly about the request, and so no part of a text before it.
    fn refers_back(&self, at: usize, joint: Joint) -> bool {
        let Some((verb, end)) = verb_at(&self.tokens, at) else { return false };
        let near = || self.tokens.iter().skip(end).take(5).take_while(|token| token.kind != Kind::Mark);
        let on_it = self.is(end, PRONOUNS) || self.is(end + 1, RESULTS);
        let is_ours = !matches!(lexicon::act(verb), Some(Act::Other) | None);
        is_ours && (near().any(Token::is_address) || on_it && !joint.ends_sentence)
            || verb == "notify" && !joint.ends_sentence && self.is(at, "notify")
    }

    fn opens_clause(&self, at: usize) -> bool {
        let Some(token) = self.tokens.get(at) else { return false };
        if token.is(NOUN_VERBS) && self.phrase(at, "new").is_none() {
            let is_object = |next: &Token| {
                next.is(DETERMINERS)
                    || next.is(PRONOUNS)
                    || next.is("me|back")
                    || next.is_address()
                    || next.is_capitalised()
            };
            return self.tokens.get(at + 1).is_some_and(is_object);
        }
        let phrases =
            [NEGATIONS, CONDITIONS, RETRACTIONS, "otherwise|or else|else|back it up|back them up|let|leave|with|using"];
        let pins = token.is("with|using")
            && !(at + 2..at + 5).any(|at| verb_at(&self.tokens, at).is_some() && !self.is(at, NOUN_VERBS));
        phrases.iter().any(|phrases| self.phrase(at, phrases).is_some()) && !pins
            || verb_at(&self.tokens, at).is_some() && !token.is("new") && !self.is(at + 1, ":|=")
            || token.is(QUESTION_WORDS)
            || token.kind == Kind::Word && (self.is_tool_verb)(&token.word)
            || self.tokens.get(at..).is_some_and(command::opens) && !token.is("date|free|id|history|tree")
    }

    /// Whether what to do starts at `at`, in a condition with no comma after it.
    fn opens_consequence(&self, at: usize) -> bool {
        let acts = verb_at(&self.tokens, at).and_then(|(verb, _)| lexicon::act(verb)).is_some();
        let is_own_verb = self.is(at - 1, DETERMINERS) || self.is(at - 1, "is|are|not|doesn't|don't|to|they|i|you|we");
        acts && !is_own_verb && self.opens_clause(at)
    }

    fn condition(&self, cue: usize, range: Range<usize>) -> Condition {
        Condition { text: self.text(self.core(range)).to_owned(), inverted: self.is(cue, "unless") }
    }

    fn take_closing_condition(&self, body: &mut Range<usize>) -> Option<Condition> {
        let (verb, object) = verb_at(&self.tokens, body.start)?;
        let (mode, text_start) = self.mode(body);
        // "check if it is up" asks a question; it sets no condition.
        if lexicon::act(verb).is_some_and(|act| act.only_looks() || act == Act::Think) {
            return None;
        }
        let end = if mode == Mode::Request || self.tokens.get(text_start + 1).is_some_and(Token::is_quoted) {
            body.end
        } else {
            text_start
        };
        let (cue, start) = (object..end).find_map(|at| Some((at, self.phrase(at, CONDITIONS)?)))?;
        let condition = self.condition(cue, start..body.end);
        body.end = cue - usize::from(self.is(cue - 1, "but|,"));
        Some(condition)
    }

    fn skip_opening(&self, mut at: usize) -> usize {
        loop {
            let is_list_number = self.tokens.get(at).is_some_and(|t| t.kind == Kind::Number) && self.is(at + 1, ".|)");
            let counts = self.is(at, "first")
                && self.tokens.get(at + 1).is_some_and(|next| next.number().is_some() || next.is("few|line"));
            let is_content = counts || self.phrase(at, "only if|only when|please don't").is_some();
            let phrase = [UNASKED, OPENINGS, SEQUENCE, "and|but"].iter().find_map(|phrases| self.phrase(at, phrases));
            match phrase.filter(|_| !is_content) {
                Some(end) => at = end,
                None if self.is_mark(at) || is_list_number => at += 1,
                None => return at,
            }
        }
    }

    /// `range` without the courtesy at either end. Text to pass on keeps its last words and its punctuation.
    fn core(&self, range: Range<usize>) -> Range<usize> {
        let mut range = self.skip_opening(range.start).min(range.end)..range.end;
        let ends_in_quotation = |end: usize| self.tokens.iter().take(end).rev().take(6).any(Token::is_quoted);
        let (mode, _) = self.mode(&range);
        let is_text = mode == Mode::Text && !ends_in_quotation(range.end);
        while !range.is_empty() {
            let closes = |at: &usize| {
                let ends = |phrases| self.phrase(*at, phrases) == Some(range.end);
                ends(UNASKED) || !is_text && (ends(CLOSINGS) || ends(SEQUENCE) || ends("and|but"))
            };
            let is_in_reminder =
                mode == Mode::Reminder && self.tokens.get(range.end - 1).is_some_and(Token::is_flourish);
            let is_idle_mark = self.is_mark(range.end - 1)
                && !is_in_reminder
                && !self.is(range.end - 1, ")")
                && (!is_text || self.is(range.end - 1, ",|\n"));
            match (range.end.saturating_sub(6).max(range.start + 1)..range.end).find(closes) {
                Some(at) => range.end = at,
                None if is_idle_mark => range.end -= 1,
                None => break,
            }
        }
        range
    }
}
