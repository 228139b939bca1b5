//! Looks in a request for evidence of each required argument of one tool. A value serves one argument only.
//!
//! It is enough that the person has said one, in any form.

mod labels;

use sayso_text::{Kind, show, synonyms};

use super::needs::{Argument, Form, Need};
use super::role::Side;
use super::times::{HALVES, LONG_UNITS, SHORT_UNITS};
use super::vague;
use super::words::{Word, Words, is_common};

/// Words that settle an amount without being one.
const AMOUNTS: &str = "double|twice|triple|single|pair|couple|full|fully|completely|maximum|max|minimum|mute|all|entire|\
    decade|century|annually|annual|monthly|quarterly|daily|weekly|rest|solo|alone";
/// Relations that pick out a person, or a known group.
const KIN: &str = "mom|mum|mother|mommy|dad|father|daddy|parents|wife|husband|spouse|partner|boyfriend|girlfriend|brother|\
    sister|son|daughter|kids|children|baby|family|grandma|grandmother|grandpa|grandfather|granny|aunt|uncle|cousin|niece|\
    nieces|nephew|nephews|boss|bosses|manager|supervisor|assistant|secretary|doctor|dentist|teacher|landlord|team|\
    colleagues|coworkers|friends|roommate|neighbor|neighbour|everyone|everybody|myself";
const ADDRESSING: &str = "to|with|from|cc|tell|ask|call|phone|ring|dial|contact|text|email|mail|message|invite|pay";

/// Words before the means by which something is done: "with DHL".
const MEANS: &str = "with|via|using|through";
const PREPOSITIONS: &str =
    "to|in|into|on|onto|at|from|of|for|with|as|by|about|under|inside|within|via|using|against|between|near|over";
const FOLDERS: &str = "folder|directory|dir";

/// The required arguments of `form` for which `words` give nothing.
pub(super) fn missing<'a>(words: &Words, form: &'a Form) -> Vec<&'a Argument> {
    let mut search = Search::new(words, form);
    let labelled: Vec<bool> = form.arguments.iter().map(|it| search.take_labelled(it)).collect();
    let open = form.arguments.iter().zip(labelled).filter(|(it, labelled)| it.slot.required && !labelled);
    open.map(|(it, _)| it).filter(|it| !search.finds(it)).collect()
}

struct Search<'a> {
    words: &'a Words,
    form: &'a Form,
    /// For each word, whether it is neither common nor one of the tool's own.
    novel: Vec<bool>,
    /// For each word, whether it is surely a name or another particular value.
    named: Vec<bool>,
    used: Vec<bool>,
}

impl<'a> Search<'a> {
    fn new(words: &'a Words, form: &'a Form) -> Self {
        let is_novel = |at| {
            let word: &Word = words.at(at);
            let is_other = word.is_number || word.is_spelt_ordinal() || words.is_temporal(at);
            !is_other && word.stems.iter().any(|stem| !is_common(stem) && !form.says(stem))
        };
        let is_named = |at| {
            let (word, is_temporal): (&Word, _) = (words.at(at), words.is_temporal(at));
            let is_own = !word.is_upper() && word.stems.iter().all(|stem| form.says(stem));
            let kinds = [Kind::Path, Kind::Glob, Kind::Url, Kind::Email, Kind::Channel, Kind::Handle, Kind::Zone];
            word.is_quoted
                || !is_temporal && kinds.iter().any(|kind| word.is_kind(*kind))
                || !is_temporal && word.has_digit && !word.is_number
                || !is_temporal && word.is_capital && !is_own && !word.is("id|uuid|url")
                || is_novel(at)
                    && (word.is_possessive && !words.before(at, 1).is("my|our|the|your") || word.text.contains('_'))
                || words.before(at, 1).is("named|called|titled|entitled|labeled|labelled|namely")
                    && !word.stems.is_empty()
        };
        // Who is speaking is not who is meant, unless the tool wants names.
        let introduces =
            |at| words.before(at, 1).is("i'm") || words.before(at, 1).is("am") && words.before(at, 2).is("i");
        let is_speaker = |at| words.at(at).is_capital && introduces(at) && form.requires(Need::Name) == 0;
        let each = |test: &dyn Fn(usize) -> bool| words.places().map(test).collect();
        Self { words, form, novel: each(&is_novel), named: each(&is_named), used: each(&is_speaker) }
    }

    fn is_novel(&self, at: usize) -> bool {
        self.novel.get(at) == Some(&true)
    }

    fn is_named(&self, at: usize) -> bool {
        self.named.get(at) == Some(&true)
    }

    fn any(&self, test: impl Fn(usize, &Word) -> bool) -> bool {
        self.words.iter().enumerate().any(|(at, word)| test(at, word))
    }

    /// Uses up the first free word that passes `test`, with the rest of its name or number.
    fn take(&mut self, test: impl Fn(&Self, usize, &Word) -> bool) -> bool {
        let words = self.words;
        let Some(first) = words.places().find(|&at| self.used.get(at) == Some(&false) && test(self, at, words.at(at)))
        else {
            return false;
        };
        let goes_on = |at: &usize| {
            let (previous, word) = (words.before(*at, 1), words.at(*at));
            previous.is_capital && word.is_capital || previous.is_spelt_number() && word.is_spelt_number()
        };
        let length = 1 + (first + 1..words.places().end).take_while(goes_on).count();
        self.used.iter_mut().skip(first).take(length).for_each(|used| *used = true);
        true
    }

    fn take_named(&mut self) -> bool {
        self.take(|it, at, _| it.is_named(at))
    }

    fn take_novel(&mut self) -> bool {
        // An unknown word that opens a longer request is its verb.
        self.take(|it, at, word| it.is_novel(at) && (!word.opens_sentence || it.words.count() < 4))
    }

    fn finds(&mut self, argument: &Argument) -> bool {
        let words = self.words;
        let is_timed = self.any(|at, _| words.is_clock(at) || words.is_day(at));
        match argument.need {
            Need::Nothing => true,
            Need::Choice => self.choice(argument),
            Need::Clock => self.any(|at, _| words.is_clock(at)) || self.bare_hour(),
            Need::When if argument.side == Some(Side::Target) && self.form.requires(Need::When) > 1 => self.has_range(),
            Need::When => {
                is_timed || self.any(|_, word| word.text.parse().is_ok_and(|year: u16| (1900..2100).contains(&year)))
            }
            Need::Duration => self.any(|_, word| word.has_digit || word.is(SHORT_UNITS) || word.is(LONG_UNITS)),
            Need::Url => self.take(|_, _, word| {
                let is_host = word.is("localhost") || word.text.trim_matches('.').contains('.') && word.text.len() > 6;
                word.is_quoted || word.is_kind(Kind::Url) || word.is_kind(Kind::Path) || is_host
            }),
            Need::Party => self.party(),
            Need::Number => self.number(argument),
            Need::Person => self.person(),
            Need::Path => self.path(argument),
            Need::Content => {
                self.take(|_, _, word| word.is_quoted)
                    || self.take_novel()
                    || self.take_named()
                    || self.any(|at, word| word.is("saying|say|that") && !words.after(at, 1).stems.is_empty())
            }
            Need::Query => self
                .any(|at, word| (self.is_novel(at) || self.is_named(at) || word.has_digit) && !words.is_language(at)),
            _ if self.has_example(argument) => true,
            Need::Id => self.id(argument),
            Need::Place => self.place(argument),
            Need::Name | Need::Thing if is_timed && argument.is_said_to_be("date|time") => true,
            Need::Name | Need::Thing => self.name(argument),
        }
    }

    fn choice(&mut self, argument: &Argument) -> bool {
        let choices: Vec<_> = argument.slot.choices.iter().map(show::readable).collect();
        let stems: Vec<_> =
            choices.iter().flat_map(|it| sayso_text::name_parts(it)).map(|it| sayso_text::stem(&it)).collect();
        let alike = |a: &String, b: &String| {
            a == b
                || a.len().min(b.len()) > 3 && (a.starts_with(b) || b.starts_with(a))
                || synonyms::related(a).contains(b)
        };
        let is_said = |word: &Word| stems.iter().any(|a| word.stems.iter().chain([&word.plain]).any(|b| alike(a, b)));
        // A code stands for a name, and a plain word can be said in many ways. Only a proper name must be said as it is.
        let are_codes = choices.iter().all(|it| it.len() <= 3);
        let are_names = choices.iter().any(|it| it.starts_with(char::is_uppercase));
        self.take(|_, _, word| is_said(word))
            || self.any(|_, word| is_said(word))
            || are_codes && self.take_named()
            || !are_names && self.any(|at, _| self.is_novel(at))
    }

    /// Whether an end is given beside a start: a second date, or a length of time.
    fn has_range(&self) -> bool {
        let words = self.words;
        let is_dated = |at| words.is_day(at) || words.is_clock(at) || words.at(at).is_number;
        let first = words.places().find(|at| is_dated(*at)).unwrap_or(usize::MAX);
        let joins = |at, word: &Word| {
            word.is("to|until|till|through|and|ending|returning|back|out|end|-|–") && (1..5).any(|by| is_dated(at + by))
        };
        self.any(|at, word| {
            word.is(LONG_UNITS)
                || word.is(SHORT_UNITS)
                || word.is("weekend|today|yesterday")
                || word.has_digit && word.text.contains('-')
                || at > first && joins(at, word)
        }) || words.iter().filter(|word| word.is_number).count() > 2
    }

    /// "an alarm for seven", where no other argument wants the number.
    fn bare_hour(&self) -> bool {
        let words = self.words;
        let is_date = |at| words.is_day(at) || words.is_day(at + 1) && !words.after(at, 1).is("today|tonight|tomorrow");
        let follows_month = |at: usize| at.checked_sub(1).is_some_and(|at| words.is_day(at));
        self.form.requires(Need::Number) + self.form.requires(Need::Party) == 0
            && self.any(|at, word| {
                word.is_number && !is_date(at) && !follows_month(at) && !words.unit(at).is_spelt_ordinal()
            })
    }

    fn party(&mut self) -> bool {
        let words = self.words;
        let is_count = |_: &Self, at: usize, word: &Word| {
            let (previous, unit) = (words.before(at, 1), words.unit(at));
            let is_measure =
                [SHORT_UNITS, LONG_UNITS, HALVES, "star|stars"].iter().any(|it| unit.is(it)) || unit.is_spelt_ordinal();
            let is_date =
                at.checked_sub(1).is_some_and(|at| words.is_day(at)) && !previous.is("now|today|tonight|tomorrow");
            let is_time = words.is_temporal(at) || is_measure || is_date || previous.is_number;
            let is_small = word.is_spelt_number() || word.text.len() < 4;
            word.is_number && (previous.is("of") && words.before(at, 2).is("party|group|table") || is_small && !is_time)
        };
        let joins_people = |at: usize| {
            let is_new_clause = at > 3 && words.after(at, 2).is("want|need|would");
            let is_pair = self.is_novel(at + 1) && at.checked_sub(1).is_some_and(|at| self.is_novel(at));
            words.after(at, 1).is("i|me") && !is_new_clause || words.before(at, 1).is("me|i") || is_pair
        };
        let is_listed = self.any(|at, word| {
            word.is(KIN) && !word.is_possessive
                || word.is("friend|alone|couple")
                || word.is("and") && joins_people(at)
                || word.is("for") && words.after(at, 1).is("me|us")
        });
        self.take(is_count) || is_listed
    }

    fn id(&mut self, argument: &Argument) -> bool {
        let words = self.words;
        let stands_alone = |at| !words.before(at, 1).is_capital && !words.after(at, 1).is_capital;
        // A person's name leads to their id, and so does a name that the description lists with its number.
        let takes_names = argument.slot.is("user|receiver|recipient|person|employee|contact")
            || [" for ", ": ", " - "].iter().any(|link| {
                argument.slot.description.split(link).any(|part| part.ends_with(|c: char| c.is_ascii_digit()))
            });
        self.take(|_, at, word| word.has_digit && !words.is_temporal(at) && !words.is_measure(at))
            || argument.slot.is("version")
                && self.take(|_, _, word| word.is("latest|newest") || word.has_digit && word.text.contains('.'))
            || self.take(|it, at, word| {
                let is_code = it.is_named(at)
                    && word.is_upper()
                    && word.text.len() > 2
                    && stands_alone(at)
                    && !word.is("api|usd|eur|gbp");
                let is_labelled = words.before_all(at, "is|:|=|of").is("id|uuid|identifier|number");
                word.is_quoted
                    || word.is_kind(Kind::Email)
                    || is_code
                    || is_labelled && (it.is_novel(at) || word.is_number)
            })
            || takes_names && self.take_named()
    }

    fn number(&mut self, argument: &Argument) -> bool {
        let words = self.words;
        // "The two numbers" says how many there are, and not which.
        let counts_them = |at| {
            argument.slot.is_list() && words.at(at).is_spelt_number() && words.unit(at).has_stem_in(&argument.stems)
        };
        let is_period = |at, word: &Word| {
            (word.is(SHORT_UNITS) || word.is(LONG_UNITS)) && words.before(at, 1).is("a|an|next|last|this|past")
        };
        let has_figure = self.any(|at, word| (word.has_digit || word.is_number) && !counts_them(at));
        // One figure can hold several numbers ("3x4", "[1,2]"), and among many arguments some go without saying.
        let is_compound = |word: &Word| {
            word.has_digit
                && word
                    .text
                    .split(|c: char| !c.is_ascii_digit() && !".,".contains(c))
                    .filter(|it| !it.is_empty())
                    .count()
                    > 1
        };
        let is_shared = self.any(|_, word| is_compound(word) || word.is_kind(Kind::Json))
            || self.form.requires(Need::Number) > 2
                && !argument.slot.is("rate|price|amount|cost|principal")
                && !self.any(|_, word| word.has_stem_in(&argument.stems));
        let is_age = |at| {
            words.after(at, 2).is("old")
                && !argument.slot.is("age|year|years|day|days|month|months")
                && !argument.is_said_to_be("age|old")
        };
        let is_dated = argument.slot.is("month|day|year|timespan|period") && self.any(|at, _| words.is_day(at));
        // "At the market price" leaves the figure to a look-up.
        let is_going = argument.slot.is("price|rate")
            && self.any(|at, word| word.is("price|rate") && words.before(at, 1).is("market|current|going|prevailing"));
        let is_implied = |it: &Self, word: &Word| {
            (word.is(AMOUNTS) || word.is_spelt_ordinal()) && !word.has_stem_in(&it.form.description)
        };
        is_going
            || self.take(|_, at, word| word.is_number && !counts_them(at) && !is_age(at))
            || is_dated
            || self.take(|it, at, word| word.has_digit && !is_age(at) || is_implied(it, word) || is_period(at, word))
            || has_figure && (is_shared || argument.slot.is_list())
    }

    fn person(&mut self) -> bool {
        let words = self.words;
        let is_addressed = |at| {
            words.lead(at).is(ADDRESSING) || words.after(at, 1).is("a|an|the|that|know") && !words.at(at).opens_sentence
        };
        let is_code = |word: &Word| word.has_digit && word.is_upper() && word.text.contains('-');
        self.take(|_, _, word| {
            word.is_kind(Kind::Email)
                || word.is(KIN)
                || word.is("dot")
                || word.has_digit && word.text.len() > 6 && !is_code(word)
        }) || self.take(|it, at, word| {
            it.is_named(at) && !is_code(word) && !(word.is_quoted && word.text.split(' ').count() > 2)
        }) || self.take(|it, at, _| it.is_novel(at) && is_addressed(at))
            || self.any(|at, word| word.is("me") && words.before(at, 1).is("to|email|text|call|message"))
    }

    fn path(&mut self, argument: &Argument) -> bool {
        let words = self.words;
        let (wants_file, wants_folder) = (argument.slot.is("file|filename"), argument.slot.is(FOLDERS));
        let fits = |at| {
            let is = |nouns| words.after(at, 1).is(nouns) || words.before_all(at, "named|called").is(nouns);
            let has_extension =
                words.at(at).text.rsplit_once('.').is_some_and(|(name, end)| !name.is_empty() && !end.contains('/'));
            if has_extension { !wants_folder } else { !(wants_file && is(FOLDERS) || wants_folder && is("file")) }
        };
        let is_kind_named = |at| words.after(at, 1).is(FOLDERS) || words.after(at, 1).is("file");
        let is_vague = vague::is_indefinite(words, argument);
        self.take(|it, at, _| it.is_named(at) && fits(at))
            || self.take(|it, at, word| {
                (it.is_novel(at) || word.is("document|documents|current|this")) && is_kind_named(at) && fits(at)
            })
            || self.any(|at, word| {
                word.is("first|last|newest|latest|oldest|largest") && words.after(at, 1).is("file|document|one")
            })
            || !is_vague && (self.any(|_, word| word.is("all|every|here")) || !words.is_careful() && self.take_novel())
    }

    fn place(&mut self, argument: &Argument) -> bool {
        let words = self.words;
        let is_led = |at| words.lead(at).is("to|in|from|at|near|around|for|of|between|and|city|town");
        // A city gives its country.
        let is_implied = argument.slot.is("country|state") && self.has_used_a_name();
        let may_be_place = |it: &Self, at| it.is_named(at) && !words.lead(at).is(MEANS) && !words.is_sort(at);
        self.take(|it, at, _| may_be_place(it, at) && (words.lead(at).is(PREPOSITIONS) || words.before(at, 1).is(",")))
            || self.take(|it, at, word| {
                word.is("home|here")
                    || is_led(at) && (word.is("work|airport|office|station") || it.is_novel(at) && !words.is_careful())
            })
            || self.take(|it, at, _| may_be_place(it, at) && !words.before(at, 1).is("a|an"))
            || words.count() <= 4 && self.take_novel()
            || is_implied
    }

    fn has_used_a_name(&self) -> bool {
        self.any(|at, word| word.is_capital && self.used.get(at) == Some(&true))
    }

    fn name(&mut self, argument: &Argument) -> bool {
        let words = self.words;
        if vague::is_unspecified(words, argument) {
            return self.take(|it, at, word| {
                it.is_named(at)
                    && !words.is_sort(at)
                    && (!word.is_capital || !words.lead(at).is(MEANS) && !words.lead(at).is("on"))
            });
        }
        let is_code = argument.slot.is("currency|code") || argument.is_said_to_be("code|iso");
        let is_strict = argument.need == Need::Name || is_code || vague::is_indefinite(words, argument);
        // An argument that is only called `name` says in its description what it names.
        let nouns = if argument.slot.key() == "name" { &argument.described } else { &argument.stems };
        let is_beside_noun = |at| {
            words.after(at, 1).has_stem_in(nouns) || words.before_all(at, "is|:|=|of|as").has_stem_in(&argument.stems)
        };
        let is_unit = |at| is_code && (words.before(at, 1).is_number || words.before(at, 1).is("to|into|in|from"));
        // One full name fills both its parts, and "Rosewood Finish" holds the finish.
        let is_part = argument.slot.is("first|last") && self.has_used_a_name()
            || self
                .any(|at, word| word.is_capital && word.has_stem_in(&argument.stems) && words.before(at, 1).is_capital);
        // "My Spotify playlist" may name a playlist, but "these GitHub repositories" names none.
        let is_sort = |at| words.is_sort(at) && !(words.before(at, 1).is("my") && is_beside_noun(at));
        let is_left_open = self.any(|at, _| is_sort(at)) && is_strict;
        self.take(|it, at, _| it.is_named(at) && !(is_sort(at) && is_strict))
            || self.take(|it, at, _| it.is_novel(at) && !is_sort(at) && (is_beside_noun(at) || is_unit(at)))
            || !(is_strict && words.is_careful() || is_left_open) && self.take_novel()
            || self.take(|_, at, word| {
                word.is_number
                    && !is_code
                    && (!is_strict || !words.is_careful() && word.has_digit || is_beside_noun(at))
            })
            || is_part
    }
}
