//! The fact check: names, numbers, dates, links, negations and questions must survive an edit, and none may be added.

use std::collections::{BTreeSet, HashSet};

use rust_stemmers::{Algorithm, Stemmer};
use sayso_text::among;

use super::lexicon::{AUXILIARIES, QUESTION_WORDS, SUBJECTS, is_content, is_negation};
use super::text::Text;
use super::values::{self, Kind, Value};

/// How many words of meaning stand for what a negation or a question is about.
const SCOPE: usize = 5;

#[derive(Default)]
pub struct Facts {
    stated: Vec<Stated>,
    /// The normal form of every word, number and amount, whether or not it looked like a fact.
    mentioned: HashSet<String>,
    negations: Vec<Clause>,
    questions: Vec<Clause>,
    /// Clauses that ask, but have no question mark.
    unmarked: Vec<Clause>,
    /// The stems of the words that carry meaning.
    pub content: BTreeSet<String>,
}

struct Stated {
    kind: &'static str,
    said: String,
    form: String,
}

#[derive(Clone)]
struct Clause {
    said: String,
    about: BTreeSet<String>,
    /// The names and other values among `about`.
    values: BTreeSet<String>,
}

impl Facts {
    pub fn of(text: &Text) -> Self {
        let mut facts = Self::default();
        for (at, word) in text.words.iter().enumerate() {
            let key = values::bare(&word.key);
            facts.mentioned.extend(key.split('-').chain([key]).map(String::from));
            facts.mentioned.extend(values::unit(key).map(|(_, name)| name.into()));
            facts.content.extend(stem(text, at));
            let is_answer = key == "no" && text.after_pause(at) && text.after_pause(at + 1);
            if is_negation(&word.key) && !is_answer {
                facts.negations.push(Clause::negated(text, at));
            }
            if among(key, "next last")
                && text.is(at + 1, "week month year weekend monday tuesday wednesday thursday friday saturday sunday")
            {
                let form = format!("{key} {}", text.key(at + 1));
                facts.state("the date", form.clone(), form);
            }
            if (text.starts_clause(at) && is_question(text, at)) || among(key, "wonder wondering whether question") {
                facts.unmarked.push(Clause::of(text, at, text.sentence(at).end, usize::MAX));
            }
        }
        values::within(text, 0, text.len()).into_iter().for_each(|value| facts.add(text, value));
        for sentence in
            text.sentences().into_iter().filter(|it| text.has(it.end - 1, |word| word.mark.contains(['?', '？'])))
        {
            facts.questions.push(Clause::of(text, sentence.start, sentence.end, usize::MAX));
        }
        facts
    }

    fn add(&mut self, text: &Text, value: Value) {
        let words = text.words.get(value.start..value.end).unwrap_or_default();
        let said = words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
        let kind = match value.kind {
            Kind::Number => "the number",
            Kind::Day | Kind::Month => "the date",
            Kind::Name => "the name",
            Kind::Link => "the link",
        };
        if value.kind != Kind::Number {
            // The path of an address tells capitals apart.
            let form = |word: &super::text::Word| {
                if word.key.contains("://") { word.text.clone() } else { values::bare(&word.key).into() }
            };
            return words.iter().for_each(|word| self.state(kind, said.clone(), form(word)));
        }
        let (numbers, unit) = (values::numbers(text, value), values::unit_of(text, value));
        if let (Some(number), Some((_, unit))) = (numbers.last(), unit) {
            self.mentioned.insert(unit.into());
            self.state("the amount", format!("{number} {unit}"), format!("{number} {unit}"));
        }
        for number in numbers {
            // `One` is as often an article or a pronoun.
            if said.eq_ignore_ascii_case("one") && unit.is_none() {
                self.mentioned.insert(number);
            } else {
                self.state(kind, said.clone(), number);
            }
        }
    }

    fn state(&mut self, kind: &'static str, said: String, form: String) {
        self.mentioned.insert(form.clone());
        self.stated.push(Stated { kind, said, form });
    }

    /// What is wrong with this draft, which must hold all of `required` and nothing that none of `allowed` has.
    pub fn faults(&self, required: &Self, allowed: &[&Self]) -> Vec<String> {
        let known = |form: &str| allowed.iter().any(|facts| facts.mentioned.contains(form));
        let pool = |pick: fn(&Self) -> Vec<&Clause>| allowed.iter().flat_map(|facts| pick(facts)).collect::<Vec<_>>();
        let lost = required.stated.iter().filter(|it| !self.mentioned.contains(&it.form)).map(|it| ("loses", it));
        let added = self.stated.iter().filter(|it| !it.form.split(' ').all(known)).map(|it| ("adds", it));
        let mut faults: Vec<String> = Vec::new();
        let mut report = |verb: &str, kind: &str, said: &str| {
            let fault = format!("{verb} {kind} “{}”", sayso_text::show::clip(said, 80));
            if !faults.contains(&fault) {
                faults.push(fault);
            }
        };
        lost.chain(added).for_each(|(verb, it)| report(verb, it.kind, &it.said));
        let clauses = [
            ("loses", "the negation", &required.negations, self.denying()),
            ("adds", "the negation", &self.negations, pool(Self::denying)),
            ("loses", "the question", &required.questions, self.asking()),
            ("adds", "the question", &self.questions, pool(Self::asking)),
        ];
        for (verb, kind, wanted, present) in clauses {
            wanted.iter().filter(|it| !it.is_among(&present)).for_each(|it| report(verb, kind, &it.said));
        }
        faults
    }

    pub fn lacks_a_value_of(&self, other: &Self) -> bool {
        other.stated.iter().any(|it| !self.mentioned.contains(&it.form))
    }

    /// For instructions: a draft may use their words, but their `never` is no licence for one of its own.
    pub fn words_only(&self) -> Self {
        Self { mentioned: self.mentioned.clone(), ..Self::default() }
    }

    fn denying(&self) -> Vec<&Clause> {
        self.negations.iter().collect()
    }

    fn asking(&self) -> Vec<&Clause> {
        self.questions.iter().chain(&self.unmarked).collect()
    }
}

impl Clause {
    fn of(text: &Text, start: usize, end: usize, most: usize) -> Self {
        let stems: Vec<_> = (start..end).filter_map(|at| Some((at, stem(text, at)?))).take(most).collect();
        let is_value = |at: usize| values::at(text, at).is_some_and(|value| value.kind != Kind::Number);
        Self {
            said: text.part(start..end).to_string().trim_end_matches([',', '.']).into(),
            values: stems.iter().filter(|(at, _)| is_value(*at)).map(|(_, stem)| stem.clone()).collect(),
            about: stems.into_iter().map(|(_, stem)| stem).collect(),
        }
    }

    /// What the negation at `at` is about: the rest of its clause.
    fn negated(text: &Text, at: usize) -> Self {
        let ends = |it: &usize| text.is(*it, "and but so because if unless until") || text.is(*it, SUBJECTS);
        // Filler may stand between the negation and its first word, with pauses around it.
        let first = (at + 1..text.sentence(at).end).take_while(|it| !ends(it)).find(|it| stem(text, *it).is_some());
        let pause = text.next_pause(first.unwrap_or(at));
        Self::of(text, at, (at + 1..pause).find(ends).unwrap_or(pause), SCOPE)
    }

    fn is_among(&self, others: &[&Self]) -> bool {
        let alike = |other: &&&Self| {
            let least = self.about.len().min(other.about.len());
            self.about.is_empty() || (least > 0 && 2 * self.about.intersection(&other.about).count() >= least)
        };
        let matches: Vec<_> = others.iter().filter(alike).collect();
        // `Don't book Ann` is not kept by `don't book Bo`.
        let names_others = |other: &&&Self| !other.values.is_empty() && other.values.is_disjoint(&self.values);
        !matches.is_empty() && (self.values.is_empty() || !matches.iter().all(names_others))
    }
}

/// The stem of a word that carries meaning. Numbers have none, since they are spelt in many ways.
fn stem(text: &Text, at: usize) -> Option<String> {
    let key = values::bare(&text.words.get(at)?.key);
    let counts = key.starts_with(char::is_alphabetic) && !key.split('-').next().is_some_and(values::is_number);
    (counts && is_content(key) && !is_negation(key)).then(|| Stemmer::create(Algorithm::English).stem(key).into_owned())
}

fn is_question(text: &Text, at: usize) -> bool {
    text.is(at, QUESTION_WORDS) || text.is(at, AUXILIARIES) && !is_content(text.key(at + 1))
}
