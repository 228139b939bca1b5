//! Standing instructions: reads the ones that code can follow, and applies them.

use std::sync::LazyLock;

use regex::Regex;
use sayso_text::among;
use sayso_text::pattern::regex;

use super::lexicon::{ADVERBS, plain_verb};
use super::person;
use super::punctuate::capitalised;
use super::text::{Text, Word};
use super::values::{self, Kind};

/// One sentence of the instructions.
#[derive(Clone, Debug)]
pub struct Rule {
    pub said: String,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Address(String),
    Replace {
        old: String,
        new: String,
    },
    Ban(Vec<String>),
    Digits,
    NoExclamations,
    Bullets,
    MostWords(usize),
    StartWith(String),
    EndWith(String),
    /// What the editor does anyway.
    Usual,
    Unknown,
}

type Reader = fn(&str, &str) -> Action;

/// Each pattern matches a whole instruction, so that none is followed by half. `<a>` and `<b>` are quoted or a few
/// bare words; `"a"` and `"b"` must be quoted.
const FORMS: [(&str, Reader); 19] = [
    (
        r#"(?:address|refer to|speak to|talk to|write to|call) <a>(?: directly)?,? (?:directly|in (?:the )?(?:second|2nd)[ -]person|as "?you"?|"you")(?:,? \(?(?:as |using |with )?"?you"?\)?|,? in the second person)?(?:,? (?:not|never|rather than|instead of) (?:as )?(?:"[^"]+"|(?:in )?the third(?: person)?))?"#,
        address,
    ),
    (
        r#"(?:use|write in) (?:the )?second[ -]person(?: \("?you"?\))? (?:for|when addressing|to address|to) <a>"#,
        address,
    ),
    (r#"<a> (?:is|should be|must be) (?:always )?(?:addressed (?:in the second person|as "?you"?)|"you")"#, address),
    (
        r#"(?:say|write|use|prefer|it's|it is) "b",? (?:instead of|rather than|not|never|and not|in place of|for|over) "a""#,
        replace,
    ),
    (r"say <b>,? (?:instead of|rather than|not|never) <a>", replace),
    (r#"(?:replace|change|swap) "a" (?:with|by|to|for) <b>"#, replace),
    (r"replace (?<a>\w+) with (?P<B>\w+)", replace),
    (r#"(?:refer to|write|spell|call) <a> (?:as )?"b""#, replace),
    (r#"(?:never|don't|do not) (?:say|write|use) "a"[,;:] (?:say|write|use) "b"(?: instead)?"#, replace),
    (r#"instead of "a",? (?:say|write|use) "b""#, replace),
    (r"<a> ?(?:->|=>|→) ?<b>", replace),
    (
        r#"(?:(?:never|don't|do not) (?:say|write|use)|avoid|remove|drop|cut)(?: the (?:words?|phrases?))? (?<a>"[^"]+"(?:,? (?:or |and )?"[^"]+")*)"#,
        |words, _| Action::Ban(words.split('"').skip(1).step_by(2).map(str::to_lowercase).collect()),
    ),
    (
        r"(?:(?:write|give|put) (?:all )?numbers (?:as|in) (?:digits|numerals|figures)|use (?:digits|numerals|figures)(?: for (?:all )?numbers)?)",
        |_, _| Action::Digits,
    ),
    (r"(?:no|avoid|remove|(?:never|don't|do not) use) exclamation (?:marks|points)", |_, _| Action::NoExclamations),
    (
        r"(?:use bullets?(?: points)?|(?:write|format) (?:it|the \w+) as (?:bullet points|bullets|a (?:bullet(?:ed)? )?list))",
        |_, _| Action::Bullets,
    ),
    (
        r"(?:(?:keep (?:it|the \w+|\w+s) |stay |use )?(?:to |under |below |within )?(?:at most |no more than )?)(?<a>\d+) words(?: at most| or (?:fewer|less))?",
        |most, _| most.parse().map_or(Action::Unknown, Action::MostWords),
    ),
    (
        r"(?:remove|cut|drop|no|take out|avoid)(?:,? (?:and|or|all|any|the|fillers?|words|repetitions?|repeats|stutters|ums|false starts))+",
        |_, _| Action::Usual,
    ),
    (
        r"(?:keep|preserve)(?:,? (?:and|all|every|the|names?|numbers?|dates?|links?|facts?|questions?|meaning|details?))+(?: exactly)?(?: as (?:they are|dictated))?",
        |_, _| Action::Usual,
    ),
    (
        r"(?:be (?:brief|concise)|keep it (?:short|brief|tight|concise)|(?:never|don't|do not) (?:add|invent) (?:anything|facts)|add nothing)",
        |_, _| Action::Usual,
    ),
];

static READERS: LazyLock<Vec<(Regex, Reader)>> = LazyLock::new(|| {
    let compile = |form: &str| {
        let source = ["a", "b"].iter().fold(form.replace("(?<a>", "(?P<A>"), |source, name| {
            let group = name.to_uppercase();
            let either = format!(r#"(?P<{group}>"[^"]+"|[^ ",]+(?: [^ ",]+){{0,2}}?)"#);
            source
                .replace(&format!("<{name}>"), &either)
                .replace(&format!("\"{name}\""), &format!(r#"(?P<{group}>"[^"]+")"#))
        });
        regex(&format!("(?i)^(?:please |always )*(?:{source})$"))
    };
    FORMS.iter().map(|(form, reader)| (compile(form), *reader)).collect()
});
static SINGLE_QUOTED: LazyLock<Regex> = LazyLock::new(|| regex(r"(^|[ (])'([^']+)'"));

fn unquoted(phrase: &str) -> &str {
    phrase.trim_matches('"').trim_end_matches([',', '.'])
}

pub fn address(who: &str, _: &str) -> Action {
    Action::Address(unquoted(who).to_lowercase())
}

pub fn replace(old: &str, new: &str) -> Action {
    match unquoted(new) {
        new if new.eq_ignore_ascii_case("you") => address(old, ""),
        new => Action::Replace { old: unquoted(old).to_lowercase(), new: new.into() },
    }
}

/// A rule for each sentence of `instructions`. Markdown headings are not rules.
pub fn read(instructions: &str) -> Vec<Rule> {
    let lines: Vec<&str> = instructions.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
    let text = Text::read(&lines.join("\n"));
    let sentences = text.sentences().into_iter().filter(|it| !text.has(it.start, |word| word.bullet));
    sentences.map(|it| text.part(it).to_string()).filter(|said| !said.ends_with(':')).map(Rule::read).collect()
}

impl Rule {
    fn read(said: String) -> Self {
        let plain = said.replace(['“', '”', '`'], "\"").replace(['‘', '’'], "'").replace(".\"", "\"");
        let plain = SINGLE_QUOTED.replace_all(plain.trim_end_matches(['.', '!']), "$1\"$2\"");
        let action = READERS.iter().find_map(|(form, reader)| {
            let found = form.captures(&plain)?;
            let group = |name| found.name(name).map_or("", |it| it.as_str());
            Some(reader(group("A"), group("B")))
        });
        Self { said, action: action.unwrap_or(Action::Unknown) }
    }

    pub fn is_understood(&self) -> bool {
        self.action != Action::Unknown
    }

    /// The words that it may bring into a text.
    pub fn brings(&self) -> &str {
        if let Action::Replace { new, .. } = &self.action { new } else { "" }
    }

    /// Changes the words of `text`. Returns why the rule does not hold throughout, if it does not.
    pub fn apply(&self, text: &mut Text) -> Option<String> {
        match &self.action {
            Action::Address(who) => return person::address(text, who),
            Action::Replace { old, new } => replace_all(text, old, new),
            Action::Ban(phrases) => return ban(text, phrases),
            Action::Digits => digits(text),
            Action::NoExclamations => {
                for word in text.words.iter_mut().filter(|word| !word.fixed && word.mark.contains('!')) {
                    word.mark = if word.mark.contains('?') { "?" } else { "." }.into();
                }
            }
            _ => {}
        }
        None
    }

    /// Like [`Self::apply`], for the rules that are about the finished text as a whole.
    pub fn lay_out(&self, draft: &mut String) -> Option<String> {
        match &self.action {
            Action::StartWith(words) if !draft.to_lowercase().starts_with(&words.to_lowercase()) => {
                *draft = format!("{words} {draft}");
                None
            }
            Action::EndWith(words) if !draft.to_lowercase().ends_with(&words.to_lowercase()) => {
                *draft = format!("{draft} {words}");
                None
            }
            Action::Bullets => {
                let text = Text::read(draft);
                if !text.words.iter().any(|word| word.bullet) {
                    let lines: Vec<_> = text.sentences().into_iter().map(|it| format!("- {}", text.part(it))).collect();
                    *draft = lines.join("\n");
                }
                None
            }
            Action::MostWords(most) => {
                let count = draft.split_whitespace().count();
                (count > *most).then(|| format!("the draft has {count} words, and cutting more would lose meaning"))
            }
            _ => None,
        }
    }
}

fn replace_all(text: &mut Text, old: &str, new: &str) {
    let mut at = 0;
    while at < text.len() {
        let plural = || text.phrase(at, &format!("{old}s")).filter(|_| !new.ends_with(['s', 'y', 'x', 'h']));
        let forms = [("", text.phrase(at, old)), ("'s", text.phrase(at, &format!("{old}'s"))), ("s", plural())];
        // With `Bea` to `Bea Lindgren`, a name that is already whole stays so.
        let whole = text.phrase(at, &new.to_lowercase()).filter(|_| new.len() > old.len());
        at = match (whole, forms.into_iter().find_map(|(ending, end)| Some((ending, end?)))) {
            (Some(end), _) => end,
            (None, Some((ending, end))) => {
                if text.follows(at, "a an") {
                    let article = if new.to_lowercase().starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" };
                    let capital = text.has(at - 1, Word::is_capitalised);
                    text.spell(at - 1, &if capital { capitalised(article) } else { article.into() });
                }
                let after = text.rewrite(at..end, &format!("{new}{ending}"));
                if ending.is_empty()
                    && plain_verb(&new.to_lowercase()).is_some()
                    && !old.ends_with('s')
                    && !new.contains(char::is_uppercase)
                {
                    person::agree(text, at..after);
                }
                after.max(at + 1)
            }
            (None, None) => at + 1,
        };
    }
}

/// Only an adverb can go without leaving a hole in its sentence.
fn ban(text: &mut Text, phrases: &[String]) -> Option<String> {
    let mut left = None;
    for phrase in phrases.iter().map(|phrase| unquoted(phrase)) {
        let can_go = (among(phrase, ADVERBS) || phrase.ends_with("ly")) && !among(phrase, "not never only");
        for at in (0..text.len()).rev() {
            match text.phrase(at, phrase) {
                Some(end) if can_go => drop(text.cut(at..end)),
                Some(_) => left = Some(format!("“{phrase}” cannot go without a word to take its place")),
                None => {}
            }
        }
    }
    left
}

fn digits(text: &mut Text) {
    for value in values::within(text, 0, text.len()).into_iter().rev().filter(|value| value.kind == Kind::Number) {
        let is_word = |at: usize| text.is(at, "and point") || text.key(at).split('-').all(values::is_number);
        let counts = sayso_text::ordinal(text.key(value.end - 1)).is_none()
            && (value.end - value.start > 1 || !text.is(value.start, "one") || values::unit_of(text, value).is_some());
        if let ([number], true) = (&values::numbers(text, value)[..], counts && (value.start..value.end).all(is_word)) {
            let article = usize::from(text.follows(value.start, "a") && values::is_scale(text.key(value.start)));
            text.rewrite(value.start - article..value.end, number);
        }
    }
}
