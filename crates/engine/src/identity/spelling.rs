//! Which names may be given, and which of them a reader would take for one another.
//!
//! A name is part of conversation ids, of rules' globs and of a file's name, so it never has `/`, `#` or a wildcard.

use sayso_text::show;

const MOST_CHARACTERS: usize = 64;
/// Leaves room for a prefix in a file's name.
const MOST_BYTES: usize = 192;

/// Cyrillic and Greek letters in lower case, above the Latin letters that they or their capitals pass for.
const FOREIGN: &str = "авекмнорстухіјѕһԁԛԝӏαβεζηικμνορτυχ";
const LATIN: &str = "abekmhopctyxijshdqwlabezhikmnoptyx";

/// The tone marks and vowel killers that South and Southeast Asian names need, and that do not count as letters.
/// Latin's combining accents stay out, so that `é` has one spelling.
fn is_mark(c: char) -> bool {
    matches!(c,
        '\u{93c}' | '\u{94d}' | '\u{9bc}' | '\u{9cd}' | '\u{a3c}' | '\u{a4d}' | '\u{abc}' | '\u{acd}' | '\u{b3c}'
        | '\u{b4d}' | '\u{bcd}' | '\u{c4d}' | '\u{cbc}' | '\u{ccd}' | '\u{d4d}' | '\u{dca}' | '\u{e47}'..='\u{e4e}'
        | '\u{ec8}'..='\u{ecc}' | '\u{1037}' | '\u{1039}' | '\u{103a}' | '\u{17c9}'..='\u{17d2}')
}

/// Raised, circled, wide and mathematical forms of ordinary letters, and ligatures.
fn is_styled(c: char) -> bool {
    matches!(c,
        '\u{1d00}'..='\u{1dbf}' | '\u{2070}'..='\u{218f}' | '\u{2460}'..='\u{24ff}' | '\u{fb00}'..='\u{fb06}'
        | '\u{ff01}'..='\u{ff5e}' | '\u{1d400}'..='\u{1d7ff}' | '\u{1f100}'..='\u{1f1ff}')
}

fn mixes_alphabets(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_alphabetic()) && word.contains(|c| matches!(c, '\u{370}'..='\u{52f}'))
}

/// Why nobody may be given `name`, as advice.
pub(super) fn fault(name: &str) -> Option<&'static str> {
    let allowed = |c: char| c.is_alphanumeric() || is_mark(c) || "-_.@+' ".contains(c);
    // A mark that is typed twice is drawn once.
    let repeats = name.chars().zip(name.chars().skip(1)).any(|(a, b)| a == b && (a == ' ' || is_mark(a)));
    if !name.starts_with(char::is_alphanumeric)
        || name.ends_with(' ')
        || name.chars().count() > MOST_CHARACTERS
        || name.len() > MOST_BYTES
        || !name.chars().all(allowed)
        || repeats
    {
        Some("use up to 64 letters, digits, single spaces and `-_.@+'`, beginning with a letter or a digit")
    } else if show::line(name) != name || name.contains(is_styled) {
        Some("it has an invisible or styled letter, so type it again in ordinary letters")
    } else if name.split(|c: char| !c.is_alphabetic()).any(mixes_alphabets) {
        Some("it mixes Latin with Greek or Cyrillic letters, so write each word in one alphabet")
    } else {
        None
    }
}

/// `name` without what a phone's keyboard changes unasked: capitals, and the curl of an apostrophe.
pub(super) fn typed(name: &str) -> String {
    name.to_lowercase().replace(['\u{2019}', '\u{2bc}'], "'")
}

pub(super) fn look_alike(one: &str, other: &str) -> bool {
    let latin = |c| FOREIGN.chars().zip(LATIN.chars()).find(|pair| pair.0 == c).map_or(c, |pair| pair.1);
    typed(one).chars().map(latin).eq(typed(other).chars().map(latin))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn people_keep_their_own_names() {
        for name in ["Sean O'Brien", "a+b@example.com", "สมศักดิ์ ใจดี", "लक्ष्मी", "Zoë", "Иван", "山田 太郎"]
        {
            assert_eq!(fault(name), None, "{name}");
        }
    }

    #[test]
    fn a_name_holds_nothing_unseen_and_nothing_that_ids_or_rules_read() {
        for name in ["", "a/b", "a#b", "a*", "@sayso", "a  b", "a ", "a\u{200b}", "a\u{3164}", "\u{ff41}", "\u{430}nn"]
        {
            assert!(fault(name).is_some(), "{name:?}");
        }
    }

    #[test]
    fn names_look_alike_across_case_and_alphabets() {
        assert_eq!(FOREIGN.chars().count(), LATIN.chars().count());
        assert!(look_alike("Ann", "ann") && look_alike("\u{412}\u{43e}", "Bo"));
        assert!(!look_alike("Ann", "Anna"));
    }
}
