//! Finds the places where a text itself says that something is missing: hedges and placeholders.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use sayso_text::among;
use sayso_text::pattern::{DETERMINERS, regex};
use serde::{Deserialize, Serialize};

/// What people say that they have forgotten.
const THING: &str = r"(?:exact |full |real |actual |precise |first |last |code ?)?(?:name|surname|title|author|year|date|number|address|word|term)s?";
const FORGET: &str = r"(?:forget|forgot|forgotten|keep forgetting|(?:can'?t|cannot|can not|couldn'?t|don'?t|do not|can never)(?: \w+ly| quite| for the life of me)? (?:remember|recall|think of|know)|(?:blanking|blanked|drawing a blank|not sure|unsure) (?:on|of|about)|not sure|no idea)";
const CALLED: &str = r"(?:it|he|she|they|that|this|the \w+)(?:'s|'re| is| was| are| were) (?:called|named)";

static HEDGE: LazyLock<Regex> = LazyLock::new(|| {
    let me = r"(?:\bi(?:'m|'ve| am| have)?(?: \w+ly| just| always)? |(?:^|[,.;:(—–]|\s-) ?)";
    let what = format!(
        r"(?:(?:the|its|his|her|their) {THING}(?: of (?:it|him|her|them|the thing))?|what {CALLED}|what (?:the|its|his|her|their) {THING} (?:is|was)|which(?: one| \w+)?(?: it (?:is|was))?|(?:who|when|where)(?: (?:it|that) (?:is|was))?)"
    );
    let forms = [
        format!(r"{me}{FORGET} {what}"),
        format!(r"\bwhose {THING} (?:i(?:'ve| have)? {FORGET}|escapes me)"),
        format!(
            r"\b(?:(?:the|its|his|her|their) )?{THING}(?:'s| is| has)? (?:escapes me|escaping me|slipped my mind|slips my mind|on the tip of my tongue)"
        ),
        format!(r"\bwhatever (?:{CALLED}|(?:its|his|her|their) {THING} (?:is|was))"),
        r"(?:[,(—–]|\s-) ?what(?:'s| is| was| were) (?:(?:it|he|she|they|that) called|(?:the|its|his|her|their) name)"
            .to_owned(),
    ];
    let pattern =
        format!(r"(?i)(?:{})\b(?: (?:right now|now|again|exactly|offhand|though|any ?more|sorry)\b)*", forms.join("|"));
    regex(&pattern.replace('\'', "['’]"))
});

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let words = r"what'?s-?(?:his|her|their|its)-?(?:name|face)|whatchamacallit|whatsit|thingamajig|thingamabob|thingummy|so-and-so|such-and-such|something-or-other";
    let blank = r"(?:insert [\w ]{1,30}|(?:\w+ )?(?:name|date|time|title|place|city|link|url|number|amount|year|guest|person|event|address|topic)(?: here)?)";
    regex(&format!(r"(?i:\b(?:{words})\b|\[{blank}\])|\b(?:TBD|TBC|XXX+)\b").replace('\'', "['’]"))
});

/// The speaker finds the word after all: "I forget the name, oh yes, Orion".
static RECALLED: LazyLock<Regex> = LazyLock::new(|| {
    let cue = r"(?i:oh|ah|wait|yes|yeah|right|no|got it|hang on|that['’]s it|it was|it['’]s called)";
    regex(&format!(
        r"^[\s,.…?!—–-]*(?:(?:{cue}[\s,.…!:—–-]+)+(?:the )?(?:\p{{Lu}}\p{{L}}|\d)|\p{{Lu}}[\w ]{{1,30}}[,.!] (?i:that['’]s (?:it|the one)))"
    ))
});
static SENTENCE_END: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:\w{3}|\W)([.!?])(?:\s|$)|(\n)"));
static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"[\w'’-]+"));

/// The words after which a determiner opens a description, and not a relative clause.
const LEADS: &str = "about on of to with for from in at into like and also then or but plus is there's was were mention mentioning cover \
    covering include including discuss invite interview add explain ask email call tell up see read watch play find compare";
const OWN: &str = "i i'm i've me my mine we we're we've us our you your file folder spreadsheet attachment colleague \
    coworker neighbour neighbor client customer yesterday";
/// In words.
const LONGEST_DESCRIPTION: usize = 24;
const LONGEST_QUOTE: usize = 12;

/// Who can fill a [`Hole`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Knower {
    /// It is public knowledge, and can be looked up.
    Fact,
    /// Only the person knows.
    Personal,
}

/// A place in a text where a value belongs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hole {
    /// The person's own words for what is missing.
    pub about: String,
    pub kind: Knower,
    /// What is wanted of it: `name`, `year`, `date`.
    pub wanted: String,
    /// The words to search for.
    pub query: String,
    /// The bytes that the value replaces.
    pub span: Range<usize>,
    /// Whether the value goes in brackets beside a description, and not in a placeholder's stead.
    pub aside: bool,
    /// The mark that follows the value, in place of a hedge's own question mark.
    #[serde(default)]
    pub closing: String,
    /// The sentences that describe it, without the hedge.
    #[serde(default)]
    pub context: String,
    /// What a model would search for, beside `query`.
    #[serde(default)]
    pub searches: Vec<String>,
}

impl Hole {
    /// A hole whose value goes beside its description.
    pub(super) fn beside(about: &str, wanted: &str, span: Range<usize>) -> Self {
        let about = about.trim_matches(|c: char| c.is_whitespace() || ",.;:(—–-".contains(c));
        let words: Vec<_> = WORD.find_iter(about).map(|word| word.as_str()).collect();
        let telling: Vec<_> = words.iter().copied().filter(|word| is_telling(word)).collect();
        let is_own = words.iter().any(|word| *word != "US" && among(&lower(word), OWN));
        let kind = if is_own || telling.len() < 2 { Knower::Personal } else { Knower::Fact };
        let (query, closing, searches) = (telling.join(" "), String::new(), Vec::new());
        Self {
            about: about.into(),
            kind,
            wanted: wanted.into(),
            query,
            span,
            aside: true,
            closing,
            context: String::new(),
            searches,
        }
    }

    /// All that is said of it.
    pub fn described(&self) -> &str {
        if self.context.is_empty() { &self.about } else { &self.context }
    }

    pub fn question(&self) -> String {
        let cut = self.about.match_indices(' ').nth(LONGEST_QUOTE - 1).filter(|_| self.aside);
        let about =
            sayso_text::show::clip(&cut.map_or(self.about.clone(), |(at, _)| format!("{}…", &self.about[..at])), 120);
        match self.wanted.as_str() {
            _ if !self.aside => format!("What belongs in “{about}”?"),
            "name" => format!("What is the name of “{about}”?"),
            wanted => format!("Which {wanted} do you mean in “{about}”?"),
        }
    }
}

/// `text` with each value in its hole, and every other byte as it was. The holes are in order, and do not overlap.
pub fn fill<'a>(text: &str, values: impl IntoIterator<Item = (&'a Hole, &'a str)>) -> String {
    let (mut filled, mut at) = (String::new(), 0);
    for (hole, value) in values {
        let (Some(before), Some(_)) = (text.get(at..hole.span.start), text.get(hole.span.clone())) else { continue };
        filled += before;
        filled += &if hole.aside { format!(" ({value})") } else { value.to_owned() };
        filled += &hole.closing;
        at = hole.span.end;
    }
    filled + text.get(at..).unwrap_or_default()
}

/// Whether a description has too few telling words to pick out one thing.
pub(super) fn is_thin(about: &str) -> bool {
    WORD.find_iter(about).filter(|word| is_telling(word.as_str())).count() < 6
}

/// The holes of `text`, in order. Quoted words are somebody else's, and have none.
pub fn find(text: &str) -> Vec<Hole> {
    let quoted: Vec<_> = sayso_text::tokenise(text).into_iter().filter(|it| it.is_quoted()).map(|it| it.span).collect();
    let is_own = |span: &Range<usize>| {
        let next = quoted.partition_point(|quote| quote.end <= span.start);
        quoted.get(next).is_none_or(|quote| quote.start > span.start)
    };
    let spans = |pattern: &'static Regex| pattern.find_iter(text).map(|it| it.range()).filter(is_own).take(100);
    let hedges = spans(&HEDGE).filter_map(|span| hedge(text, span));
    in_order(hedges.chain(spans(&PLACEHOLDER).filter_map(|span| placeholder(text, span))).collect())
}

/// `holes` by position, without those that overlap an earlier one.
pub(super) fn in_order(mut holes: Vec<Hole>) -> Vec<Hole> {
    holes.sort_by_key(|hole| hole.span.start);
    holes.dedup_by(|later, earlier| later.span.start < earlier.span.end || later.span == earlier.span);
    holes
}

/// What a hedge in English says is wanted.
pub(super) fn wanted(hedge: &str) -> &'static str {
    let words = sayso_text::name_parts(hedge);
    let kinds = [
        ("when", "date"),
        ("where", "place"),
        ("year", "year"),
        ("date", "date"),
        ("number", "number"),
        ("address", "address"),
        ("author", "author"),
    ];
    words.iter().find_map(|word| kinds.iter().find(|kind| kind.0 == word)).map_or("name", |kind| kind.1)
}

fn hedge(text: &str, span: Range<usize>) -> Option<Hole> {
    let (before, said, after) = (text.get(..span.start)?, text.get(span.clone())?, text.get(span.end..)?);
    if after.starts_with(char::is_alphanumeric) || RECALLED.is_match(after) {
        return None;
    }
    let words = sayso_text::name_parts(said);
    let (wanted, rest) = (wanted(said), first_sentence(after));
    if let Some(about) = rest.strip_prefix(" of ") {
        let about = about.split([',', ';']).next()?.trim_end();
        let end = span.end + " of ".len() + about.len();
        // "The name of people I meet" is a habit, and no one thing.
        let is_one = about.starts_with(char::is_uppercase) || among(about.split(' ').next()?, DETERMINERS);
        return is_one.then(|| Hole::beside(about, wanted, end..end));
    }
    let next = WORD.find(rest).map(|word| lower(word.as_str())).unwrap_or_default();
    // "I don't know which is better" and "I forget when we last met" go on, and so are no asides.
    let goes_on = rest.trim_start().starts_with(char::is_alphanumeric) && !among(&next, "but and so that then");
    if goes_on && words.iter().any(|word| among(word, "which who when where")) && !said.contains("whose") {
        return None;
    }
    let opening = said.len() - said.trim_start_matches('.').len();
    let lead = text.get(..span.start + opening)?.trim_end_matches([' ', ',', '(', '—', '–', '-']);
    let (head, description) = description(lead.trim_end_matches(['.', '!', '?', '…']), wanted);
    let further = rest.trim_start_matches([' ', ',', ')', '—', '–', '-']);
    let describes =
        among(&next, "that who which where") || ["the one", "it was"].iter().any(|it| further.starts_with(it));
    let about = if describes {
        format!("{description} {}", further.split([',', ';']).next()?.split(" and ").next()?)
    } else {
        description.into()
    };
    // The value takes the hedge's place, and with it the marks that only set the hedge off.
    let opened =
        |mark| before.get(lead.len()..).is_some_and(|gap| gap.contains(mark)) || said.trim_start().starts_with(mark);
    let closing = [('(', ")"), ('—', "—"), ('—', " —"), ('–', " –"), ('-', " -")];
    let closed = closing.iter().find(|(open, close)| opened(*open) && after.starts_with(close) && *close != "—");
    let end = span.end + closed.map_or(0, |(_, close)| close.len());
    let start = lead.trim_end_matches(['.', '!', '?', '…']).len();
    let mut hole = Hole::beside(&about, wanted, start..end);
    if hole.about.is_empty() {
        return Some(Hole { about: said.trim().into(), aside: false, span, ..hole });
    }
    add_context(&mut hole, head);
    Some(hole)
}

fn placeholder(text: &str, span: Range<usize>) -> Option<Hole> {
    let (before, after) = (text.get(..span.start)?, text.get(span.end..)?);
    if after.starts_with(['(', '[']) || RECALLED.is_match(after) {
        return None;
    }
    let near = last_words(last_sentence(before), 6);
    let about = format!("{near}{}{}", text.get(span.clone())?, sayso_text::head(first_sentence(after), 100));
    // "what's-his-name, the physicist who led the project" says enough to be looked up.
    let described = first_sentence(after).trim_start_matches([',', ' ']);
    let is_described = ["the ", "who ", "that "].iter().any(|opening| described.starts_with(opening));
    let description = if is_described { described.split([',', ';']).next()? } else { "" };
    Some(Hole { about: about.trim().into(), aside: false, ..Hole::beside(description, "name", span) })
}

/// What stands before the description with which `lead` ends, and the description.
fn description<'a>(lead: &'a str, wanted: &str) -> (&'a str, &'a str) {
    let sentence = last_words(last_sentence(lead), LONGEST_DESCRIPTION);
    let words: Vec<_> = WORD.find_iter(sentence).collect();
    // A request opens with its verb, which may follow a courtesy or another clause.
    let is_verb = |at: &usize, word: &str| {
        let before = at.checked_sub(2).and_then(|at| words.get(at));
        !sayso_text::is_stop_word(word) && before.is_none_or(|it| among(&lower(it.as_str()), "please you to and then"))
    };
    let opens = |determiners: &str, at: &usize| {
        let previous = at.checked_sub(1).and_then(|at| words.get(at));
        words.get(*at).is_some_and(|word| among(&lower(word.as_str()), determiners))
            && previous.is_none_or(|word| {
                let lower = lower(word.as_str());
                among(&lower, LEADS)
                    || is_verb(at, &lower)
                    || sentence.get(word.end()..).is_some_and(|it| it.starts_with(','))
            })
    };
    let pointed = (0..words.len()).rfind(|at| opens("that this those some my our", at));
    let start = pointed.or_else(|| (0..words.len()).find(|at| opens("the a an", at))).filter(|_| wanted == "name");
    let start = lead.len() - sentence.len() + start.and_then(|at| words.get(at)).map_or(0, regex::Match::start);
    lead.split_at_checked(start).unwrap_or(("", lead))
}

/// "That American project" says too little alone, so the names just before it join the search.
fn add_context(hole: &mut Hole, head: &str) {
    if hole.query.split(' ').count() > 3 {
        return;
    }
    let head = last_words(head, 40);
    let is_name = |word: &regex::Match| {
        let opens_sentence = head.get(..word.start()).is_some_and(|it| last_sentence(it).trim().is_empty());
        word.as_str().starts_with(char::is_uppercase) && is_telling(word.as_str()) && !opens_sentence
    };
    let names: Vec<_> = WORD.find_iter(head).filter(is_name).collect();
    for name in names.iter().skip(names.len().saturating_sub(3)) {
        hole.query += &format!(" {}", name.as_str());
    }
}

fn is_telling(word: &str) -> bool {
    word == "US"
        || sayso_text::name_parts(word)
            .iter()
            .any(|part| !sayso_text::is_stop_word(part) && !among(part, "um uh er one thing know"))
}

fn lower(word: &str) -> String {
    word.to_lowercase().replace('’', "'")
}

fn sentence_ends(text: &str) -> impl Iterator<Item = Range<usize>> {
    SENTENCE_END.captures_iter(text).filter_map(|found| Some(found.get(1).or(found.get(2))?.range()))
}

fn first_sentence(text: &str) -> &str {
    let text = sayso_text::head(text, 400);
    let end = if text.starts_with(['.', '!', '?']) { Some(0) } else { sentence_ends(text).next().map(|end| end.start) };
    end.and_then(|end| text.get(..end)).unwrap_or(text)
}

fn last_sentence(text: &str) -> &str {
    let text = last_words(text, 100);
    sentence_ends(text).last().and_then(|end| text.get(end.end..)).unwrap_or(text).trim_start()
}

fn last_words(text: &str, most: usize) -> &str {
    text.rmatch_indices(' ').nth(most).and_then(|(at, _)| text.get(at + 1..)).unwrap_or(text)
}
