//! What kind of evidence each of a tool's arguments needs, and the words in which the tool speaks of itself.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use sayso_text::pattern::regex;
use sayso_text::{among, synonyms};
use sayso_workflow::tool::Tool;

use super::role::{Role, Side};
use crate::slot::{Slot, slots};

/// Where a description stops saying what a thing is, and starts on examples.
static EXAMPLES: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?i)such as|e\.g|for example|for instance|\blike\b|\bincluding\b|[:(]|\s['"]"#));

/// In the order in which they take their evidence: the surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    /// It has a default, or follows from the request as a whole.
    Nothing,
    Choice,
    Clock,
    /// A date, or a time.
    When,
    Duration,
    Url,
    /// How many people, or who.
    Party,
    Id,
    Number,
    Person,
    Path,
    Place,
    /// A proper name.
    Name,
    /// Any thing that the tool's own words do not name.
    Thing,
    Content,
    Query,
}

pub(super) struct Argument {
    pub slot: Slot,
    pub need: Need,
    pub role: Role,
    pub side: Option<Side>,
    /// Of its name.
    pub stems: Vec<String>,
    /// Of its description, without the examples.
    pub described: Vec<String>,
}

/// A tool as the detector sees it.
pub(super) struct Form {
    pub arguments: Vec<Argument>,
    pub name: Vec<String>,
    pub description: Vec<String>,
    /// The stems of the tool's and the arguments' names and descriptions, without their examples.
    pub vocabulary: HashSet<String>,
}

impl Form {
    pub fn of(tool: &Tool) -> Self {
        let about = sayso_text::name_parts(&format!("{} {}", tool.name, tool.description));
        let slots = slots(tool);
        // A lone piece of text is the content, whatever it is called; beside a body, a summary is a title.
        let has_texts = slots.iter().filter(|slot| slot.role(&about) == Role::Content).count() > 1;
        let role = |slot: &Slot| if has_texts && slot.is("summary") { Role::Title } else { slot.role(&about) };
        let argument = |slot: Slot| Argument {
            need: need(&slot, role(&slot), &about),
            role: role(&slot),
            side: slot.side(),
            stems: sayso_text::stems(slot.key()),
            described: sayso_text::stems(gist(&slot.description)),
            slot,
        };
        let mut arguments: Vec<_> = slots.into_iter().map(argument).collect();
        arguments.sort_by_key(|it| it.need);
        let name = sayso_text::stems(&tool.name);
        let own = arguments.iter().flat_map(|it| it.stems.iter().chain(&it.described)).chain(&name).cloned();
        let vocabulary = own.chain(sayso_text::stems(gist(&tool.description))).collect();
        Self { arguments, name, description: sayso_text::stems(&tool.description), vocabulary }
    }

    pub fn required(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|it| it.slot.required)
    }

    pub fn requires(&self, need: Need) -> usize {
        self.required().filter(|it| it.need == need).count()
    }

    /// Whether `stem` is one of the tool's own words, or means the same as one in its name.
    pub fn says(&self, stem: &str) -> bool {
        self.vocabulary.contains(stem) || synonyms::related(stem).iter().any(|it| self.name.contains(it))
    }
}

impl Argument {
    /// The name of the top-level argument.
    pub fn name(&self) -> String {
        let name = self.slot.name();
        if name == self.slot.key() { name } else { name.split('.').next().unwrap_or_default().into() }
    }

    /// The values that its description gives in quotation marks, each as its stems.
    pub fn examples(&self) -> impl Iterator<Item = Vec<String>> {
        let quoted = self.slot.description.split(" '").skip(1).filter_map(|rest| Some(rest.split_once('\'')?.0));
        quoted.map(sayso_text::stems).filter(|stems| !stems.is_empty())
    }

    /// Whether its description says one of `words` before it starts on examples.
    pub fn is_said_to_be(&self, words: &str) -> bool {
        says(&self.slot, words)
    }
}

fn gist(description: &str) -> &str {
    EXAMPLES.split(description).next().unwrap_or_default()
}

fn says(slot: &Slot, words: &str) -> bool {
    let sentence = slot.description.split(". ").next().unwrap_or_default();
    let lead = sentence.split("such as").next().and_then(|it| it.split("e.g").next()).unwrap_or_default();
    sayso_text::name_parts(lead).iter().take(14).any(|word| among(word, words))
}

fn need(slot: &Slot, role: Role, about: &[String]) -> Need {
    let (is, says) = (|words| slot.is(words), |words| says(slot, words));
    let ends = |words| slot.words.last().is_some_and(|word| among(word, words));
    let tool_says = |words| about.iter().any(|word| among(word, words));
    let opens = |words| {
        sayso_text::name_parts(&slot.description)
            .iter()
            .find(|it| !sayso_text::is_stop_word(it))
            .is_some_and(|it| among(it, words))
    };
    let has_default =
        slot.schema.get("default").is_some() || sayso_text::stems(&slot.description).iter().any(|it| it == "default");
    let is_time = matches!(role, Role::Clock | Role::Date | Role::Moment)
        || ends("when|deadline|at")
        || is("date")
        || ends("start|end|in|out|from|until|departure|arrival") && says("date|time")
        || opens("date|time|when");
    let is_day = role == Role::Date || is("date|day|datetime|when") || says("date|day|recurrence|when");
    match role {
        Role::Flag | Role::Opaque | Role::Root => Need::Nothing,
        _ if ends("command|cmd|expression")
            || slot.schema.get("type").is_none() && slot.choices.is_empty() && !slot.description.is_empty() =>
        {
            Need::Nothing
        }
        _ if has_default || slot.choices.len() == 1 => Need::Nothing,
        Role::Choice => Need::Choice,
        _ if ends("id|ids|uuid|identifier|token|sku|isbn") => Need::Id,
        _ if ends("serial|hash|password|secret|version|apikey") || is("api|access|license") && ends("key") => Need::Id,
        _ if is("party|guests|people|attendees|passengers") && (role == Role::Number || says("number|many")) => {
            Need::Party
        }
        Role::Number => Need::Number,
        Role::Zone => Need::Place,
        _ if ends("duration") => Need::Duration,
        _ if is_time && (is_day || slot.description.to_uppercase().contains("YY")) => Need::When,
        _ if is_time => Need::Clock,
        Role::Url => Need::Url,
        _ if ends("hostname|ip") || ends("host|domain") && says("hostname|ip|server|dns") => Need::Url,
        Role::Email | Role::Phone | Role::Person => Need::Person,
        _ if ends("number|no") => Need::Id,
        _ if ends("person|contact|who") || opens("who|recipient") => Need::Person,
        Role::Path => Need::Path,
        _ if is("dir|folder|directory") && ends("name") => Need::Path,
        _ if is("location|city|place|loc|address|country|destination|origin|airport|region|state|county|where") => {
            Need::Place
        }
        _ if says("city|airport") || is("station") && tool_says("train|bus|rail|metro") => Need::Place,
        Role::Query => Need::Query,
        _ if ends("question|prompt|topic") => Need::Query,
        Role::Content => Need::Content,
        _ if ends("subject|desc") => Need::Content,
        _ if ends("amount|quantity|count|rating|price|age|year") || opens("number|amount") => Need::Number,
        Role::Channel => Need::Name,
        _ if ends("name|title|symbol|ticker|username|user|namespace") => Need::Name,
        _ if ends("customer|client|vendor|company|restaurant|hotel|airline|artist|author|director|team|player") => {
            Need::Name
        }
        // "The docket number", but not "the number of seats".
        _ if gist(&slot.description)
            .split(". ")
            .next()
            .is_some_and(|it| it.trim_end_matches(['.', ' ', ',']).ends_with(" number")) =>
        {
            Need::Id
        }
        _ if says("name|title|symbol|ticker|identifier") && !says("or") && !ends("item|items|category|type") => {
            Need::Name
        }
        _ => Need::Thing,
    }
}
