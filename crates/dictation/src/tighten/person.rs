//! Turns words about someone into words to them: `the host opens with his riddle` to `you open with your riddle`.

use std::ops::Range;

use sayso_text::among;

use super::lexicon::{
    ADVERBS, AUXILIARIES, DETERMINERS, PREPOSITIONS, QUESTION_WORDS, VERBS, is_content, is_finite, plain_verb,
};
use super::text::Text;
use super::values::{self, Kind};

const AGREEMENT: [(&str, &str); 9] = [
    ("is", "are"),
    ("was", "were"),
    ("has", "have"),
    ("does", "do"),
    ("goes", "go"),
    ("isn't", "aren't"),
    ("wasn't", "weren't"),
    ("hasn't", "haven't"),
    ("doesn't", "don't"),
];
/// Nouns that make a compound with the word before them: `the host city`.
const COMPOUNDS: &str = "of city country nation family name mic microphone chair track computer machine server \
    system club school organisation organization team role";
/// Whom a `he` or a `she` may also mean.
const PEOPLE: &str = "guest caller listener producer author expert friend man woman guy lady boy girl person someone \
    somebody wife husband mother father mum mom dad son daughter brother sister colleague co-host cohost king queen";
const REPORTING: &str = "think thought guess hope sure suggest say said know maybe perhaps before after until as end \
    first next finally now how what why time week today";

/// `who` is a phrase in lower case. Returns why some of the text may still be about them, if it may.
pub fn address(text: &mut Text, who: &str) -> Option<String> {
    let forms = match who.strip_prefix("the ") {
        Some(role) => format!("the {role}|our {role}|my {role}"),
        None => who.into(),
    };
    let owning = forms.replace('|', "'s|") + "'s";
    // Whether they are the last person who was spoken of, and whether anyone else has been.
    let (mut latest, mut others, mut doubt) = (false, false, None);
    let mut at = 0;
    while at < text.len() {
        if let Some(end) = text.phrase(at, &owning) {
            let word = match text.key(end) {
                "been" | "got" => "you've",
                next if among(next, "going gonna not a an the on in doing away") => "you're",
                _ if text.after_pause(end) => "yours",
                _ => "your",
            };
            text.rewrite(at..end, word);
            latest = true;
        } else if let Some(end) = text.phrase(at, &forms) {
            if !text.after_pause(end) && text.is(end, COMPOUNDS) {
                doubt = Some(format!(
                    "“{}” was left as it is",
                    text.part(at..end + 1).to_string().trim_end_matches(['.', ','])
                ));
                at = end;
                continue;
            }
            // `Tell the host to slow down` is, to the host, `slow down`.
            if text.follows(at, "tell ask get")
                && text.starts_clause(at - 1)
                && text.is(end, "to")
                && !text.after_pause(end)
            {
                text.withdraw(at - 1..end + 1);
                (at, latest) = (at - 1, true);
                continue;
            }
            // `The host, he should …` names its subject twice.
            let twice = text.starts_clause(at) && !text.starts_sentence(end) && text.is(end, "he she");
            text.rewrite(at..end + usize::from(twice), "you");
            agree(text, at..at + 1);
            latest = true;
        } else if let Some(word) = pronoun(text, at).filter(|_| latest) {
            if others {
                doubt = Some(format!("“{}” may or may not mean {who}, and was left as it is", text.key(at)));
            } else {
                text.spell(at, word);
                if word == "you" {
                    agree(text, at..at + 1);
                }
            }
        } else if is_person(text, at) {
            (latest, others) = (false, true);
        }
        at += 1;
    }
    doubt
}

fn pronoun(text: &Text, at: usize) -> Option<&'static str> {
    let has_noun = !text.after_pause(at + 1) && is_content(text.key(at + 1));
    Some(match text.key(at) {
        "he" | "she" | "him" => "you",
        "his" | "her" if has_noun => "your",
        "his" | "hers" => "yours",
        "her" => "you",
        "he's" | "she's" if text.is(at + 1, "been got had") => "you've",
        "he's" | "she's" => "you're",
        "he'll" | "she'll" => "you'll",
        "he'd" | "she'd" => "you'd",
        "himself" | "herself" => "yourself",
        _ => return None,
    })
}

fn is_person(text: &Text, at: usize) -> bool {
    let key = values::bare(text.key(at));
    let is_thing = |at: usize| text.follows(at, "the in at");
    let starts_name = |at: usize| values::at(text, at).is_some_and(|value| value.kind == Kind::Name);
    let first = (0..=at).rev().take_while(|it| starts_name(*it)).last();
    let has_trade = ["ist", "ian"].iter().any(|end| key.len() > 6 && key.ends_with(end));
    among(key, PEOPLE) || has_trade || first.is_some_and(|first| !is_thing(first))
}

/// Makes the verbs of `subject` agree with it, now that it is `you` or a plural.
pub fn agree(text: &mut Text, subject: Range<usize>) {
    let at = subject.start - usize::from(text.follows(subject.start, "the our your"));
    let asks = at > 0
        && (text.starts_clause(at - 1)
            || text.follows(at - 1, QUESTION_WORDS)
            || text.follows(at.saturating_sub(2), "how what which"));
    if asks && !text.after_pause(at) && text.is(at - 1, AUXILIARIES) {
        return conjugate(text, at - 1);
    }
    let skip = |from: usize| {
        let is_adverb =
            |it: &usize| text.is(*it, ADVERBS) || (text.key(*it).ends_with("ly") && !text.after_pause(it + 1));
        (from..text.len()).find(|it| !is_adverb(it)).unwrap_or(from)
    };
    let verb = skip(subject.end);
    let is_subject = text.starts_clause(at) || text.follows(at, REPORTING);
    let is_object = text.follows(at, PREPOSITIONS) || text.follows(at, VERBS);
    if text.after_pause(subject.end) || !(is_subject || (!is_object && is_finite(text.key(verb)))) {
        return;
    }
    let mut verbs = vec![verb];
    for next in verb + 1..text.sentence(at).end {
        if !(text.after_pause(next) || text.follows(next, "and but then or")) || text.is(next, "and but then or") {
            continue;
        }
        let verb = skip(next);
        let has_object = text.is(verb + 1, DETERMINERS) && !text.is(verb + 1, "that") && !text.after_pause(verb + 1);
        // In `reads the news and reviews`, the last word is no verb.
        if (is_finite(text.key(verb))
            && (text.after_pause(next) || !text.after_pause(verb + 1))
            && !text.is(verb + 1, AUXILIARIES)
            || has_object)
            && !text.is(verb + 1, "it there he she")
        {
            verbs.push(verb);
        } else if (verb + 1..text.next_pause(verb)).take(3).any(|it| is_finite(text.key(it))) {
            break;
        }
    }
    verbs.into_iter().for_each(|verb| conjugate(text, verb));
}

fn conjugate(text: &mut Text, at: usize) {
    let key = text.key(at);
    let irregular = AGREEMENT.iter().find(|(third, _)| *third == key).map(|(_, second)| (*second).to_owned());
    let is_verb = is_content(key) && values::at(text, at).is_none() && !among(key, "perhaps sometimes afterwards");
    if let Some(verb) = irregular.or_else(|| plain_verb(key).filter(|_| is_verb)) {
        text.spell(at, &verb);
    }
}
