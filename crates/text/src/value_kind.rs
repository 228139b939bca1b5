//! Recognises the words of a sentence that are values: addresses, channels, paths and quoted text.

use std::sync::LazyLock;

use regex::Regex;

use super::among;
use super::pattern::regex;

const SITE_ENDINGS: &str = "com org net io dev ai co edu gov app de uk fr";
/// Names that look like files, and are not.
const PRODUCTS: &str = "node.js vue.js next.js nuxt.js react.js express.js three.js d3.js chart.js asp.net e.g i.e";

/// Text between quotation marks. A single mark counts only at the edge of a word, where it is no apostrophe.
pub static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#""[^"]*"|“[^”]*”|„[^“”]*[“”]|«[^»]*»|「[^」]*」|(?-u:\B)['‘](?:[^'‘’]|['’][a-z])+?['’](?-u:\B)"#)
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Url,
    Email,
    Channel,
    File,
    Folder,
}

impl Kind {
    pub fn of(word: &str) -> Option<Self> {
        let lower = word.to_lowercase();
        let name = lower.rsplit('/').next().unwrap_or_default();
        let ending = name.rsplit_once('.').map(|(_, ending)| ending).filter(|ending| {
            ending.len() <= 10
                && ending.starts_with(|c: char| c.is_ascii_alphabetic())
                && ending.chars().all(|c| c.is_ascii_alphanumeric())
        });
        let initials = name.split('.').all(|part| part.len() == 1) && !name.ends_with(['c', 'h']);
        if lower.contains("://") || lower.starts_with("www.") {
            Some(Self::Url)
        } else if lower.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.')) {
            Some(Self::Email)
        } else if lower.strip_prefix('#').is_some_and(|name| name.starts_with(char::is_alphabetic)) {
            Some(Self::Channel)
        } else if ending.is_some_and(|ending| among(ending, SITE_ENDINGS)) {
            Some(Self::Url)
        } else if ending.is_some() && !initials && !among(&lower, PRODUCTS) {
            Some(Self::File)
        } else if lower.starts_with('/')
            || lower.ends_with('/')
            || ["./", "../", "~/"].iter().any(|s| lower.starts_with(s))
        {
            Some(Self::Folder)
        } else {
            None
        }
    }

    /// What a tool's description would call such a value.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Url => "url",
            Self::Email => "email address",
            Self::Channel => "slack channel",
            Self::File => "file",
            Self::Folder => "directory",
        }
    }
}

/// `word` without the punctuation around it.
pub fn bare(word: &str) -> &str {
    word.trim_start_matches(['"', '\'', '`', '“', '‘', '(', '[', '<', '¿'])
        .trim_end_matches(['"', '\'', '`', '”', '’', ')', ']', '>', ',', ';', ':', '.', '!', '?', '？'])
}
