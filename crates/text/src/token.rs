//! Cuts a text into words, marks and typed values: quotations, paths, addresses, channels, numbers and times.

use std::ops::Range;

use jiff::civil::Time;

use crate::{among, is_emoji};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// Punctuation, a line break or a run of emoji.
    Mark,
    /// In quotation marks.
    Quote,
    /// In backticks.
    Code,
    /// A JSON object or list.
    Json,
    Path,
    /// A path with `*`.
    Glob,
    Url,
    Email,
    /// `#ops`
    Channel,
    /// `@ann`
    Handle,
    Phone,
    /// In figures, perhaps with a currency or percent sign.
    Number,
    Clock,
    /// In ISO 8601.
    Date,
    /// `Europe/Berlin`
    Zone,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub kind: Kind,
    /// As typed, without its quotation marks.
    pub text: String,
    /// For a word or a mark, the form to compare: in lower case, with plain apostrophes. Empty for a value.
    pub word: String,
    /// Where it stands in the text, quotation marks included.
    pub span: Range<usize>,
}

const QUOTES: [(char, char); 8] =
    [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('«', '»'), ('„', '“'), ('「', '」'), ('`', '`')];
const BARE_FILES: &str = "README LICENSE CHANGELOG Makefile Dockerfile Gemfile Justfile Procfile";
const DOMAINS: &str = "com org net io dev app edu gov info ai co de uk fr eu";
/// These are spelt like paths.
const NO_PATHS: &str = "and/or e.g i.e a.m p.m u.s u.k w/ w/o n/a";

impl Token {
    /// Whether this is a word or a mark in `list`, which has a space or a bar between each two.
    pub fn is(&self, list: &str) -> bool {
        !self.word.is_empty() && among(&self.word, list)
    }

    pub fn is_quoted(&self) -> bool {
        matches!(self.kind, Kind::Quote | Kind::Code)
    }

    /// Whether this is a value of `kind`, bare or in quotation marks.
    pub fn holds(&self, kind: Kind) -> bool {
        if !self.is_quoted() {
            return self.kind == kind;
        }
        // A quoted file name may have a few spaces in it; a quoted sentence that ends in one is not a path.
        let parts: Vec<_> = self.text.split(' ').collect();
        let most = if kind == Kind::Path { 3 } else { 1 };
        self.kind == kind || parts.len() <= most && parts.last().is_some_and(|last| Kind::of(last) == kind)
    }

    /// Whether this says where something is or goes.
    pub fn is_address(&self) -> bool {
        self.kind.is_address()
    }

    /// Whether this names a file rather than a folder, as far as its spelling shows.
    pub fn is_file(&self) -> bool {
        let name = self.text.rsplit('/').next().unwrap_or_default();
        self.holds(Kind::Path)
            && (name.split('.').skip(1).any(|part| part.contains(char::is_alphabetic)) || among(name, BARE_FILES))
    }
}

pub fn tokenise(text: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut at = 0;
    // A mark that nothing closes is not closed further on either, and searching again for each would be quadratic.
    let mut unclosed = Vec::new();
    while let Some((before, rest)) = text.split_at_checked(at)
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
        if kind == Kind::Mark && text == "." && before.ends_with(' ') {
            kind = Kind::Path;
        }
        let word = match kind {
            Kind::Mark if text == "…" => ".".into(),
            Kind::Word | Kind::Mark => text.to_lowercase().replace('’', "'"),
            _ => String::new(),
        };
        let token = Token { kind, text: text.to_owned(), word, span: at..at + length };
        at += length;
        match tokens.last_mut() {
            Some(hour)
                if token.is("am pm") && !hour.is_quoted() && clock(&format!("{}{text}", hour.text)).is_some() =>
            {
                hour.kind = Kind::Clock;
                hour.text.push_str(text);
                hour.span.end = at;
            }
            _ => tokens.push(token),
        }
    }
    tokens
}

/// What stands in quotation marks or backticks, without them.
pub fn quotations(text: &str) -> Vec<&str> {
    let inner = |token: Token| {
        let whole = text.get(token.span)?;
        whole.get(whole.rfind(&token.text)?..)?.get(..token.text.len())
    };
    tokenise(text).into_iter().filter(|token| token.is_quoted() && !token.text.is_empty()).filter_map(inner).collect()
}

/// `text` with what `replacement` gives in place of each quotation. With `None`, a quotation stays.
pub fn replace_quotations<'a>(text: &str, replacement: impl Fn(&Token) -> Option<&'a str>) -> String {
    let (mut replaced, mut at) = (String::new(), 0);
    for token in tokenise(text).iter().filter(|token| token.is_quoted()) {
        if let Some(new) = replacement(token) {
            replaced.extend([text.get(at..token.span.start).unwrap_or_default(), new]);
            at = token.span.end;
        }
    }
    replaced + text.get(at..).unwrap_or_default()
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
    let kind = if open == '`' { Kind::Code } else { Kind::Quote };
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
    /// No address is longer, and reading on to the end of a run at each mark in it would be quadratic.
    const LONGEST: usize = 2048;
    let mark = (Kind::Mark, rest.get(..first.len_utf8()).unwrap_or_default(), first.len_utf8());
    if "(<,;=—–•\n".contains(first) {
        return mark;
    }
    let end = rest.char_indices().find(|(at, c)| c.is_whitespace() || *at >= LONGEST);
    let run = rest.split_at(end.map_or(rest.len(), |(at, _)| at)).0;
    if matches!(run, "&&" | "->" | "..") {
        return (if run == ".." { Kind::Path } else { Kind::Mark }, run, run.len());
    }
    let mut text = run.trim_end_matches(|c| ",;:.!?)>。，…？".contains(c) || is_emoji(c));
    // A file's name may begin with an emoji, and a word may not.
    if is_emoji(first) && Kind::of(text) == Kind::Word {
        let emoji = run.split_at(run.find(|c| !is_emoji(c)).unwrap_or(run.len())).0;
        return (Kind::Mark, emoji, emoji.len());
    }
    if text.is_empty() || first == '&' || run == "-" {
        return mark;
    }
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphabetic() || c == '_');
    if let Some((name, _)) = text.split_once('=').filter(|(name, _)| is_name(name)) {
        text = name;
    } else if let Some((head, _)) = text.split_once(',').filter(|_| !matches!(Kind::of(text), Kind::Url | Kind::Number))
    {
        text = head;
    }
    (Kind::of(text), text, text.len())
}

impl Kind {
    pub fn is_address(self) -> bool {
        matches!(self, Self::Path | Self::Glob | Self::Url | Self::Email | Self::Channel | Self::Handle | Self::Phone)
    }

    /// What one word, with no punctuation around it, shows itself to be.
    pub fn of(text: &str) -> Self {
        let named = |sign| text.strip_prefix(sign).is_some_and(|name: &str| name.starts_with(char::is_alphabetic));
        let host = text.split(['/', ':']).next().unwrap_or_default();
        let is_domain = host.rsplit_once('.').is_some_and(|(name, last)| !name.is_empty() && among(last, DOMAINS));
        let is_phone = text.strip_prefix('+').is_some_and(|it| it.chars().all(|c| c.is_numeric() || c == '-'));
        let figures = text.trim_start_matches(['#', '$', '€', '£']).trim_end_matches('%').replace(',', "");
        if text.contains("://") {
            Self::Url
        } else if text.split_once('@').is_some_and(|(name, host)| !name.is_empty() && host.contains('.')) {
            Self::Email
        } else if is_domain || text.starts_with("www.") {
            Self::Url
        } else if named('#') {
            Self::Channel
        } else if named('@') {
            Self::Handle
        } else if is_phone && text.len() > 7 {
            Self::Phone
        } else if figures.parse::<serde_json::Number>().is_ok() {
            Self::Number
        } else if text.starts_with(|c: char| c.is_ascii_digit()) && text.parse::<jiff::civil::Date>().is_ok() {
            Self::Date
        } else if clock(text).is_some() {
            Self::Clock
        } else if text.contains('/') && !text.contains('.') && jiff::tz::TimeZone::get(text).is_ok() {
            Self::Zone
        } else if text.contains('*') {
            Self::Glob
        } else if is_path(text) {
            Self::Path
        } else {
            Self::Word
        }
    }
}

fn is_path(text: &str) -> bool {
    let is_extension = |last: &str| {
        last.len() <= 12 && last.starts_with(char::is_alphabetic) && last.chars().all(char::is_alphanumeric)
    };
    !among(&text.to_lowercase(), NO_PATHS)
        && (among(text, BARE_FILES)
            || text.contains('/') && (text.contains(char::is_alphabetic) || text.ends_with('/'))
            || text == "~"
            || text.rsplit_once('.').is_some_and(|(_, last)| is_extension(last)))
}

/// The times of day that `text` writes in figures, such as `13:30` and `1:30pm`.
pub fn times(text: &str) -> Vec<Time> {
    tokenise(text).iter().filter(|token| token.kind == Kind::Clock).filter_map(|token| clock(&token.text)).collect()
}

fn clock(text: &str) -> Option<Time> {
    let text = text.to_lowercase();
    let in_halves = text.strip_suffix("am").or(text.strip_suffix("pm"));
    let time = in_halves.unwrap_or(&text);
    let (hour, minute) = time.split_once(':').or(in_halves.map(|_| (time, "00"))).filter(|(_, it)| it.len() == 2)?;
    let hour = match (hour.parse().ok()?, in_halves) {
        (hour, None) => hour,
        (hour @ 1..=12, Some(_)) => hour % 12 + if text.ends_with("pm") { 12 } else { 0 },
        _ => return None,
    };
    Time::new(hour, minute.parse().ok()?, 0, 0).ok()
}
