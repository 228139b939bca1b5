//! What becomes of a required argument that the words do not give: a default, or a question.

use serde_json::{Value, json};

use super::typed::date_at;
use super::{Filling, Form, Known, Role, Slot};
use crate::plan::text::lexicon::Act;
use crate::plan::text::token::{Kind, Token};
use crate::plan::text::words::{Words, capitalised};
use crate::plan::text::zone;

const TITLE_WORDS: usize = 8;

/// A required argument with no value.
#[derive(Clone, Debug, PartialEq)]
pub struct Open {
    /// Its name, with dots if it is nested.
    pub argument: String,
    pub question: String,
    pub options: Vec<String>,
    /// The fact that the answer is, if it will hold for later requests too.
    pub remember_as: Option<String>,
    pub(in crate::plan) slot: Slot,
}

impl Open {
    /// Whether this is a recipient, a path or another place, which only the person may give.
    pub fn is_address(&self) -> bool {
        self.slot.role.is_address()
    }
}

impl Form<'_> {
    pub(super) fn close(mut self) -> Filling {
        self.take_talk();
        for slot in self.empty(|slot| slot.required) {
            let fact = self.fact_for(slot);
            let remembered = fact.as_ref().and_then(|fact| from_answer(slot, self.known.facts.get(fact)?, self.known));
            match remembered.or_else(|| self.default_for(slot)) {
                Some(value) => {
                    self.note(slot, &value);
                    self.set(slot, value);
                }
                None => {
                    let options = slot.choices.iter().take(10).map(sayso_core::show::readable).collect();
                    let (argument, question) = (slot.name(), self.question(slot));
                    self.filling.open.push(Open { argument, question, options, remember_as: fact, slot: slot.clone() });
                }
            }
        }
        self.filling.unread = self.words.unread();
        self.filling
    }

    fn note(&mut self, slot: &Slot, value: &Value) {
        let shown = sayso_core::show::readable(value);
        self.filling.assumptions.extend(match (slot.role, self.addressee.as_deref()) {
            _ if value.is_array() => None,
            (Role::Root, _) => Some(format!("`{}` is the workspace, {shown}.", slot.key())),
            (role, Some(who)) if role.is_recipient() => Some(format!("“{who}” is {shown}, as you said before.")),
            _ => Some(format!("`{}` is “{shown}”, since you gave none.", slot.key())),
        });
    }

    /// The name under which the addressee's address is remembered.
    fn fact_for(&self, slot: &Slot) -> Option<String> {
        let kind = match slot.role {
            Role::Email => "email",
            Role::Phone => "phone",
            Role::Person | Role::Channel => &self.profile.server,
            _ => return None,
        };
        Some(match self.addressee.as_deref()? {
            "me" => kind.to_owned(),
            name => format!("{kind}:{}", name.to_lowercase()),
        })
    }

    /// A value that is safe to assume, because the card shows it and it sends nothing anywhere new.
    fn default_for(&self, slot: &Slot) -> Option<Value> {
        let text =
            self.slots.iter().filter(|slot| slot.role == Role::Content).find_map(|slot| slot.get(&self.filling.args));
        let is_new = self.profile.act == Some(Act::Create);
        match slot.role {
            _ if slot.schema.get("default").is_some() && !slot.role.is_address() => slot.schema.get("default").cloned(),
            Role::Root => Some(self.known.workspace.into()),
            Role::Path if self.profile.reads && self.profile.is_about_folders() => Some(".".into()),
            Role::Zone => Some(self.known.now.time_zone().iana_name().unwrap_or("UTC").into()),
            Role::Title => text.and_then(Value::as_str).map(|text| title_from(text).into()),
            Role::Flag => Some(false.into()),
            Role::Choice if self.profile.reads || slot.choices.len() == 1 => slot.choices.first().cloned(),
            Role::Content if slot.is_list() && is_new => Some(json!([])),
            Role::Name
                if slot.is("type|kind")
                    && is_new
                    && slot.side.is_none()
                    && self.slots.iter().all(|slot| slot.side.is_none()) =>
            {
                Some("thing".into())
            }
            _ => None,
        }
    }

    fn question(&self, slot: &Slot) -> String {
        let (name, tool) = (slot.words.join(" "), &self.profile.tool.name);
        let whose = match self.addressee.as_deref() {
            Some("me") => "your".to_owned(),
            Some(name) => format!("{name}'s"),
            None => String::new(),
        };
        match slot.role {
            Role::Email if !whose.is_empty() => format!("What is {whose} email address?"),
            Role::Phone if !whose.is_empty() => format!("What is {whose} phone number?"),
            Role::Person | Role::Channel if !whose.is_empty() => {
                format!("What is {whose} name in `{}`?", self.profile.server)
            }
            Role::Email => "Which email address should it go to?".into(),
            Role::Phone => "Which phone number should it go to?".into(),
            Role::Channel => "Which channel?".into(),
            Role::Person => "Who should it go to?".into(),
            Role::Content => {
                format!("What should the {} say?", if slot.is("body|text|content|contents") { "text" } else { &name })
            }
            _ => match slot.description.split(". ").next().filter(|first| !first.is_empty()) {
                Some(first) => {
                    format!("What should `{}` be for {tool}? ({})", slot.key(), sayso_core::show::clip(first, 160))
                }
                None => format!("Which {name} should {tool} use?"),
            },
        }
    }
}

/// A subject line for `text`: its first few words.
pub fn title_from(text: &str) -> String {
    let words: Vec<_> =
        text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default().split_whitespace().collect();
    let title = words.iter().take(TITLE_WORDS).copied().collect::<Vec<_>>().join(" ");
    capitalised(&title) + if words.len() > TITLE_WORDS { "…" } else { "" }
}

/// The value for `slot` when the person says "you decide". It is never a place.
pub fn fallback(slot: &Slot) -> Option<Value> {
    slot.choices.first().or(slot.schema.get("minimum")).cloned()
}

/// `answer` as a value for `slot`, if it is one.
pub fn from_answer(slot: &Slot, answer: &str, known: Known<'_>) -> Option<Value> {
    let answer = answer.trim();
    let words = Words::plain(answer);
    let first = |wanted: &dyn Fn(&Token) -> bool| words.free().map(|(_, token)| token).find(|token| wanted(token));
    let all = |kind| words.free().filter(move |(_, token)| token.holds(kind)).map(|(_, token)| token.text.as_str());
    let whole = || words.clone().take_value(0..words.len());
    let short = || {
        let name =
            words.trim(0..words.len(), |token| token.is_filler() && words.len() > 1 || token.is("channel|folder|file"));
        (name.len() == 1 || name.len() == 2 && slot.role == Role::Person).then(|| words.clone().take_value(name))
    };
    let several = |values: Vec<&str>| match values.as_slice() {
        [] => None,
        _ if slot.is_list() => Some(Value::from(values)),
        _ => Some(values.join(", ").into()),
    };
    match slot.role {
        _ if answer.is_empty() => None,
        Role::Email => several(all(Kind::Email).collect()),
        Role::Phone => (answer.chars().filter(char::is_ascii_digit).count() > 5)
            .then(|| answer.trim_matches(|c: char| !c.is_ascii_digit() && c != '+').into()),
        Role::Url => first(&|token| token.holds(Kind::Url)).map(|token| token.url().into()),
        Role::Path if slot.is_list() => several(all(Kind::Path).collect()).or(short().map(Into::into)),
        Role::Channel | Role::Person | Role::Path | Role::Root => {
            first(&Token::is_address).map(|token| token.text.clone()).or_else(short).map(Into::into)
        }
        Role::Zone => zone::find_all(&words).into_iter().next().map(|(_, zone)| zone.into()),
        Role::Number => first(&|token| token.number().is_some()).and_then(Token::number).map(Into::into),
        Role::Flag => first(&|token| token.is("yes|true|on|no|false|off")).map(|token| token.is("yes|true|on").into()),
        Role::Choice => {
            let is_said = |choice: &&Value| {
                let choice = sayso_core::show::readable(choice).to_lowercase();
                whole().to_lowercase() == choice || words.has(&choice)
            };
            slot.choices.iter().find(is_said).cloned()
        }
        Role::Clock => {
            Some(first(&|token| token.clock().is_some()).and_then(Token::clock).unwrap_or_else(whole).into())
        }
        Role::Date => {
            Some(date_at(&words, 0, known.now.date()).map_or_else(whole, |(date, _)| date.to_string()).into())
        }
        Role::Opaque => sayso_core::bounds::read(answer).ok(),
        Role::Name if slot.is_list() => {
            several(answer.split([',', ';']).flat_map(|part| part.split(" and ")).map(str::trim).collect())
        }
        Role::Name | Role::Title | Role::Query | Role::Content | Role::Moment => Some(whole().into()),
    }
}
