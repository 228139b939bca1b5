//! Cuts a sentence into words and typed values: quotations, paths, addresses, channels, numbers and times.

use std::ops::Range;

use sayso_core::text::is_emoji;

use super::lexicon::{self, listed};
use super::zone;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Mark,
    Quoted,
    /// In backticks.
    Code,
    /// A JSON object or list.
    Json,
    Path,
    /// A path with `*`.
    Glob,
    Url,
    Email,
    Channel,
    Handle,
    Phone,
    Number,
    Clock,
    Date,
    Zone,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub kind: Kind,
    /// As typed, without its quotation marks.
    pub text: String,
    /// For a word or a mark, the form to compare: lowercase, with plain apostrophes. Empty for a value.
    pub word: String,
    /// Where it stands in the sentence, quotation marks included.
    pub span: Range<usize>,
}

const QUOTES: [(char, char); 7] =
    [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('«', '»'), ('„', '“'), ('`', '`')];
const BARE_FILES: &str = "README|LICENSE|CHANGELOG|Makefile|Dockerfile|Gemfile|Justfile|Procfile";
const DOMAINS: &str = "com|org|net|io|dev|edu|gov|info|ai|co|de|uk|fr|eu";
/// After one of these an emoji is what is to be written or sent. Anywhere else it is a flourish.
const BEFORE_CONTENT: &str = "with|to|as|a|an|the|emoji|say|says|saying|containing|write|append|add|put|send|post|print|\
    echo|replace|for|react|reply|:|=";
const NUMBER_WORDS: [&str; 13] =
    ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];

impl Token {
    /// Whether this is one of the `|`-separated words.
    pub fn is(&self, words: &str) -> bool {
        !self.word.is_empty() && listed(words, &self.word)
    }

    pub fn is_quoted(&self) -> bool {
        matches!(self.kind, Kind::Quoted | Kind::Code)
    }

    /// Whether this is a value of `kind`, bare or in quotation marks.
    pub fn holds(&self, kind: Kind) -> bool {
        if !self.is_quoted() {
            return self.kind == kind;
        }
        // A quoted file name may have a few spaces in it; a quoted sentence that ends in one is not a path.
        let parts: Vec<_> = self.text.split(' ').collect();
        let most = if kind == Kind::Path { 3 } else { 1 };
        self.kind == kind || parts.len() <= most && parts.last().is_some_and(|last| classify(last) == kind)
    }

    /// Whether this says where something is or goes, which is never guessed and never ignored.
    pub fn is_address(&self) -> bool {
        use Kind::{Channel, Email, Glob, Handle, Path, Phone, Url};
        matches!(self.kind, Path | Glob | Url | Email | Channel | Handle | Phone)
    }

    /// Whether this is a word that carries no meaning of its own, or a mark.
    pub fn is_filler(&self) -> bool {
        self.kind == Kind::Mark || lexicon::is_filler(&self.word)
    }

    pub fn is_flourish(&self) -> bool {
        self.kind == Kind::Mark && self.text.starts_with(is_emoji)
    }

    /// Whether this names a file rather than a folder, as far as its spelling shows.
    pub fn is_file(&self) -> bool {
        let name = self.text.rsplit('/').next().unwrap_or_default();
        self.holds(Kind::Path)
            && (name.split('.').skip(1).any(|part| part.contains(char::is_alphabetic)) || listed(BARE_FILES, name))
    }

    /// Whether this is a name that no dictionary has: `parse_config`, `A-1042`, `2.3.1`.
    pub fn is_identifier(&self) -> bool {
        self.kind == Kind::Word && self.text.contains(|c: char| c == '_' || c.is_ascii_digit())
    }

    pub fn is_capitalised(&self) -> bool {
        self.kind == Kind::Word && self.text.starts_with(char::is_uppercase) && !self.is("i|i'm|i'd|i'll|i've")
    }

    pub fn number(&self) -> Option<serde_json::Number> {
        match self.kind {
            Kind::Number => digits(&self.text).parse().ok(),
            _ => NUMBER_WORDS.iter().position(|word| *word == self.word).map(Into::into),
        }
    }

    /// The time of day, as `HH:MM`.
    pub fn clock(&self) -> Option<String> {
        if self.is("noon|midday") {
            return Some("12:00".into());
        }
        if self.is("midnight") {
            return Some("00:00".into());
        }
        clock(&self.text).filter(|_| self.kind == Kind::Clock)
    }

    /// The web address, with a scheme.
    pub fn url(&self) -> String {
        if self.text.contains("://") { self.text.clone() } else { format!("https://{}", self.text) }
    }
}

pub fn tokenise(source: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut at = 0;
    // A mark that nothing closes is not closed further on either, and searching again for each would be quadratic.
    let mut unclosed = Vec::new();
    while let Some(rest) = source.get(at..)
        && let Some(first) = rest.chars().next()
    {
        if first.is_whitespace() && first != '\n' {
            at += first.len_utf8();
            continue;
        }
        let may_quote = QUOTES.iter().any(|(open, _)| *open == first) && !unclosed.contains(&first);
        let quoted = may_quote.then(|| quotation(rest, first)).flatten();
        unclosed.extend((may_quote && quoted.is_none()).then_some(first));
        let (mut kind, text, length) = quoted.or_else(|| json(rest)).unwrap_or_else(|| bare(rest, first));
        if kind == Kind::Mark && text == "." && source.get(..at).is_some_and(|before| before.ends_with(' ')) {
            kind = Kind::Path;
        }
        if is_emoji(first) && tokens.last().map_or(rest == text, |last| last.is(BEFORE_CONTENT)) {
            kind = if kind == Kind::Mark { Kind::Word } else { kind };
        }
        let word = match kind {
            Kind::Mark if text == "…" => ".".into(),
            // In the middle of a sentence, a capital A is a name and no article.
            Kind::Word
                if text == "A" && tokens.last().map_or(rest == text, |last| last.text != last.text.to_uppercase()) =>
            {
                text.to_owned()
            }
            Kind::Word | Kind::Mark => lexicon::respell(text.to_lowercase().replace('’', "'")),
            _ => String::new(),
        };
        let token = Token { kind, text: text.to_owned(), word, span: at..at + length };
        at += length;
        match tokens.last_mut() {
            Some(hour) if token.is("am|pm") && clock(&format!("{}{text}", hour.text)).is_some() => {
                hour.kind = Kind::Clock;
                hour.text.push_str(text);
                hour.span.end = at;
            }
            Some(hour) if token.is("am|pm") && hour.kind == Kind::Word && hour.number().is_some() => {
                let time = hour.number().map(|number| format!("{number}{text}")).unwrap_or_default();
                (hour.kind, hour.text, hour.word, hour.span.end) = (Kind::Clock, time, String::new(), at);
            }
            _ => tokens.push(token),
        }
    }
    tokens
}

/// A token's kind, its text, and its length in the source.
type Cut<'a> = (Kind, &'a str, usize);

fn quotation(rest: &str, first: char) -> Option<Cut<'_>> {
    if let Some((inner, _)) = rest.strip_prefix("```").and_then(|fenced| fenced.split_once("```")) {
        let code = inner.split_once('\n').filter(|(tag, _)| !tag.contains(' ')).map_or(inner, |(_, code)| code);
        return Some((Kind::Code, code, inner.len() + 6));
    }
    let (open, close) = QUOTES.into_iter().find(|(open, _)| *open == first)?;
    let inner = rest.strip_prefix(open)?;
    // An apostrophe inside a word does not close a quotation.
    let closes = |end: &usize| {
        !inner.get(end + close.len_utf8()..).is_some_and(|after| after.starts_with(char::is_alphanumeric))
    };
    let end = inner.match_indices(close).map(|(end, _)| end).find(closes)?;
    let kind = if open == '`' { Kind::Code } else { Kind::Quoted };
    Some((kind, inner.get(..end)?, open.len_utf8() + end + close.len_utf8()))
}

fn json(rest: &str) -> Option<Cut<'_>> {
    if !rest.starts_with(['{', '[']) {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<serde_json::Value>();
    values.next()?.ok()?;
    Some((Kind::Json, rest.get(..values.byte_offset())?, values.byte_offset()))
}

fn bare(rest: &str, first: char) -> Cut<'_> {
    let run = rest.split(char::is_whitespace).next().unwrap_or_default();
    if matches!(run, "&&" | "->" | "..") {
        return (if run == ".." { Kind::Path } else { Kind::Mark }, run, run.len());
    }
    let mut text = run.trim_end_matches(|c| ",;:.!?)>。，…".contains(c) || is_emoji(c));
    // A file's name may begin with an emoji, and a verb may not.
    if is_emoji(first) && classify(text) == Kind::Word {
        let emoji = run.split_at(run.find(|c| !is_emoji(c)).unwrap_or(run.len())).0;
        return (Kind::Mark, emoji, emoji.len());
    }
    if text.is_empty() || "(<,;=&—–•".contains(first) || run == "-" {
        return (Kind::Mark, rest.get(..first.len_utf8()).unwrap_or_default(), first.len_utf8());
    }
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphabetic() || c == '_');
    if let Some((name, _)) = text.split_once('=').filter(|(name, _)| is_name(name)) {
        text = name;
    } else if let Some((head, _)) = text.split_once(',').filter(|_| !matches!(classify(text), Kind::Url | Kind::Number))
    {
        text = head;
    }
    (classify(text), text, text.len())
}

fn classify(text: &str) -> Kind {
    let named = |sign| text.strip_prefix(sign).is_some_and(|name: &str| name.starts_with(char::is_alphabetic));
    let host = text.split(['/', ':']).next().unwrap_or_default();
    let is_domain = host.rsplit_once('.').is_some_and(|(name, last)| !name.is_empty() && listed(DOMAINS, last));
    if text.contains("://") {
        Kind::Url
    } else if text.split_once('@').is_some_and(|(name, host)| !name.is_empty() && host.contains('.')) {
        Kind::Email
    } else if is_domain || text.starts_with("www.") {
        Kind::Url
    } else if named('#') {
        Kind::Channel
    } else if named('@') {
        Kind::Handle
    } else if text.len() > 7 && text.strip_prefix('+').is_some_and(|n| n.chars().all(|c| c.is_numeric() || c == '-')) {
        Kind::Phone
    } else if text.starts_with(|c: char| c.is_ascii_digit()) && text.parse::<jiff::civil::Date>().is_ok() {
        if text.contains('-') { Kind::Date } else { Kind::Number }
    } else if clock(text).is_some() {
        Kind::Clock
    } else if digits(text).parse::<serde_json::Number>().is_ok() && !sayso_core::bounds::is_wide(&digits(text)) {
        Kind::Number
    } else if text.contains('/') && zone::named(text).is_some() {
        Kind::Zone
    } else if text.contains('*') {
        Kind::Glob
    } else if is_path(text) {
        Kind::Path
    } else {
        Kind::Word
    }
}

fn digits(text: &str) -> String {
    text.trim_start_matches(['#', '$', '€', '£']).trim_end_matches('%').replace(',', "")
}

fn is_path(text: &str) -> bool {
    if listed("and/or|e.g|i.e|a.m|p.m|w/|w/o|n/a", &text.to_lowercase()) {
        return false;
    }
    let is_extension = |last: &str| {
        last.len() <= 12 && last.starts_with(char::is_alphabetic) && last.chars().all(char::is_alphanumeric)
    };
    listed(BARE_FILES, text)
        || text.contains('/') && text.contains(char::is_alphabetic)
        || matches!(text, "/" | "~" | "./" | "../")
        || text.rsplit_once('.').is_some_and(|(_, last)| is_extension(last))
}

fn clock(text: &str) -> Option<String> {
    let text = text.to_lowercase();
    let (time, half) = match (text.strip_suffix("am"), text.strip_suffix("pm")) {
        (Some(time), _) => (time, Some(0)),
        (_, Some(time)) => (time, Some(12)),
        _ => (text.as_str(), None),
    };
    let (hour, minute) = time.split_once(':').or(half.map(|_| (time, "00"))).filter(|(_, minute)| minute.len() == 2)?;
    let (hour, minute) = (hour.parse::<u8>().ok()?, minute.parse::<u8>().ok()?);
    let hour = match half {
        Some(half) => (1..=12).contains(&hour).then(|| hour % 12 + half)?,
        None => hour,
    };
    (hour < 24 && minute < 60).then(|| format!("{hour:02}:{minute:02}"))
}

/// Whether the part of `text` at `range` is a name of its own, rather than a piece of a longer one.
pub fn stands_alone(text: &str, range: Range<usize>) -> bool {
    let joins = |c: char| c.is_alphanumeric() || "_-".contains(c);
    let (before, after) = (text.get(..range.start).unwrap_or_default(), text.get(range.end..).unwrap_or_default());
    !before.strip_suffix('.').unwrap_or(before).ends_with(joins)
        && !after.strip_prefix(['.', '@']).unwrap_or(after).starts_with(joins)
}
