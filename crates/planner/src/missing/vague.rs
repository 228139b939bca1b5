//! Wording that points at a value and does not give it: "a certain level", "that much", "lower than,".

use super::needs::Argument;
use super::words::{Word, Words};

/// Whether the request leaves something open in so many words.
pub(super) fn is_vague(words: &Words) -> bool {
    words
        .places()
        .any(|at| is_unnamed(words, at) || is_shrugged(words, at) || is_unmeasured(words, at) || breaks_off(words, at))
}

fn names(word: &Word) -> bool {
    word.is_value() || word.is("named|called|namely")
}

/// "A specific company", unless the sentence goes on to name it or a later one returns to it with a value.
fn is_unnamed(words: &Words, at: usize) -> bool {
    if !words.at(at).is("specific|particular|certain|special") || !words.before(at, 1).is("a|one|some") {
        return false;
    }
    let noun = words.after(at, 1);
    let returns =
        |later| words.at(later).has_stem_in(&noun.stems) && (1..4).any(|by| words.after(later, by).is_value());
    let rest = words.iter().skip(at + 2).take_while(|word| !word.is(".|?|!"));
    !rest.enumerate().any(|(by, word)| names(word) && (by < 5 || !word.is_number))
        && !words.places().skip(at + 2).any(returns)
}

/// "In some folder", "at some price".
fn is_shrugged(words: &Words, at: usize) -> bool {
    words.at(at).is("some")
        && words
            .after(at, 1)
            .is("folder|directory|file|price|amount|number|date|city|place|address|company|person|name")
        && !(2..5).any(|by| names(words.after(at, by)))
}

/// "That much", with no amount before it.
fn is_unmeasured(words: &Words, at: usize) -> bool {
    words.at(at).is("that|this")
        && words.after(at, 1).is("much|many|amount")
        && !words.iter().take(at).any(|word| word.is_number)
}

/// "Send it to". A question may end that way: "who did I write to?"
fn breaks_off(words: &Words, at: usize) -> bool {
    let next = words.after(at, 1);
    words.at(at).is("than|to|from|named|called|saying|with")
        && (next.kind.is_none() || next.is(",|.|…"))
        && !words.before(at, 1).is("like|want|need|able|listen|talk|go|work|have|going")
        && !words.iter().take(at).any(|word| word.is("what|who|which|where|whom|that"))
}

/// Whether the request has the argument's own noun, and nothing beside it that says which: "the stock I was looking
/// at", "a word I came across", "the package on my laptop".
pub(super) fn is_unspecified(words: &Words, argument: &Argument) -> bool {
    let nouns = if argument.slot.key() == "name" { &argument.described } else { &argument.stems };
    let is_noun = |word: &Word| {
        !word.is("name|id|type|title") && word.stems.len() == 1 && word.has_stem_in(nouns)
            || word.is(synonyms(argument))
    };
    let is_bare = |at| {
        let next = words.after(at, 1);
        words.before_all(at, "new|fresh").is("a|an|the|that|these|those|my|our|some")
            && (next.kind.is_none()
                || next.is("i|we|i've|i'm|on|.|?")
                || next.is("for") && words.after(at, 2).is("me|us"))
    };
    let mut mentions = words.places().filter(|at| is_noun(words.at(*at))).peekable();
    mentions.peek().is_some() && mentions.all(is_bare)
}

/// What else people call the thing that `argument` names.
fn synonyms(argument: &Argument) -> &'static str {
    match () {
        () if argument.slot.is("dir|folder|directory") => "folder|directory",
        () if argument.slot.is("file") => "document",
        () if argument.slot.is("symbol|ticker") => "stock|company",
        () => "",
    }
}

/// Whether the request speaks of "a file" or "some folder", where that is what `argument` wants named.
pub(super) fn is_indefinite(words: &Words, argument: &Argument) -> bool {
    words.iter().enumerate().any(|(at, word)| {
        let is_noun = word.is(synonyms(argument))
            || word.stems.len() == 1 && word.has_stem_in(&argument.stems) && !word.is("name|id");
        is_noun && words.before_all(at, "new|fresh").is("a|an|some") && !(1..4).any(|by| names(words.after(at, by)))
    })
}
