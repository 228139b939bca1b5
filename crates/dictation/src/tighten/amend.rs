//! Changes in words to a finished draft: `drop the part about the quiz`, `add that Bo is away`.

use std::sync::LazyLock;

use regex::Regex;
use sayso_models::prompting::menu::Menu;
use sayso_models::{Cx, Mark, Models, ToolCall};
use sayso_text::pattern::regex;
use serde_json::Value;

use super::facts::Facts;
use super::model::ROLE;
use super::punctuate;
use super::text::Text;

static MENU: LazyLock<Menu> = LazyLock::new(|| Menu::new(include_str!("amend.json")));
static DROPS: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?i)^(?:please )?(?:drop|remove|delete|cut|take out|leave out) the (?:(?<place>first|last) (?:sentence|line)|(?:part|bit|sentence|line|question) (?:about|on|with) (?<about>.+?))\.?$",
    )
});
static ADDS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?is)^(?:please )?(?:also )?(?:add|mention)(?: at the end)?(?::| that) (?<words>.+)$"));

/// `draft` with the change that `words` ask for, if they name exactly one sentence to drop, or give one to add.
pub fn amend(draft: &str, words: &str) -> Option<String> {
    if let Some(found) = ADDS.captures(words.trim()) {
        return Some(format!("{} {}", draft.trim_end(), sentence(found.name("words")?.as_str())));
    }
    let (found, mut text) = (DROPS.captures(words.trim())?, Text::read(draft));
    let sentences = Some(text.sentences()).filter(|all| all.len() > 1)?;
    let sentence = match (found.name("place"), found.name("about")) {
        (Some(place), _) if place.as_str().eq_ignore_ascii_case("first") => sentences.first()?,
        (Some(_), _) => sentences.last()?,
        (None, about) => {
            let about = Some(Facts::of(&Text::read(about?.as_str())).content).filter(|it| !it.is_empty())?;
            let mut named =
                sentences.iter().filter(|it| about.is_subset(&Facts::of(&text.part((*it).clone())).content));
            named.next().filter(|_| named.next().is_none())?
        }
    };
    text.cut(sentence.clone());
    Some(text.to_string())
}

fn sentence(words: &str) -> Text {
    let mut text = Text::read(words);
    text.words.last_mut().filter(|last| !last.ends_sentence()).into_iter().for_each(|last| last.punctuate(Mark::Stop));
    punctuate::capitalise(&mut text);
    text
}

/// `args` as a model changes the draft in `args[name]` by `words`, and what was done, for the person to read. The model
/// proposes operations, and each new word of meaning must be one of the person's.
pub async fn amend_by_model(
    models: &Models,
    args: &Value,
    name: &str,
    words: &str,
    cx: &Cx,
) -> Option<(Value, String)> {
    let draft = Text::read(args[name].as_str()?);
    let sentences: Vec<_> = draft.sentences().into_iter().map(|it| draft.part(it)).collect();
    let numbered: Vec<_> = sentences.iter().zip(1..).map(|(it, number)| format!("{number}. {it}")).collect();
    let calls = MENU.choose(models, ROLE, &format!("{}\nChange: {words}", numbered.join("\n")), cx).await.ok()?;
    let known = Facts::of(&Text::read(&format!("{draft} {words}")));
    let mut change = Change { sentences: (1..).zip(sentences).collect(), args: args.clone(), known, told: Vec::new() };
    calls.iter().try_for_each(|call| change.make(call))?;
    let mut text = Text::default();
    for (_, mut sentence) in change.sentences {
        sentence.words.last_mut().filter(|last| last.space.is_empty()).into_iter().for_each(|it| it.space = " ".into());
        text.words.append(&mut sentence.words);
    }
    punctuate::capitalise(&mut text);
    change.args[name] = text.to_string().into();
    (text.len() > 0 && !change.told.is_empty()).then(|| (change.args, change.told.join("\n")))
}

struct Change {
    sentences: Vec<(u64, Text)>,
    args: Value,
    /// Of the draft and the person's words.
    known: Facts,
    told: Vec<String>,
}

impl Change {
    fn make(&mut self, call: &ToolCall) -> Option<()> {
        let given = |name: &str| call.args[name].as_str().map(str::trim);
        let is_known = |words: &&str| {
            let new = Facts::of(&Text::read(words));
            new.content.is_subset(&self.known.content) && !self.known.lacks_a_value_of(&new)
        };
        match call.name.as_str() {
            "cut" => {
                for number in call.args["sentences"].as_array()? {
                    let cut = self.take(number)?.1;
                    self.told.push(format!("Cut: “{cut}”"));
                }
            }
            "add" => {
                let added = sentence(given("text").filter(is_known)?);
                self.told.push(format!("Added: “{added}”"));
                self.sentences.push((0, added));
            }
            "move" => {
                let (moved, to) = (self.take(&call.args["sentence"])?, given("to")?);
                self.told.push(format!("Moved to the {to}: “{}”", moved.1));
                self.sentences.insert(if to == "start" { 0 } else { self.sentences.len() }, moved);
            }
            "replace" => self.replace(given("old")?, given("new").filter(is_known)?)?,
            _ => return None,
        }
        Some(())
    }

    fn take(&mut self, number: &Value) -> Option<(u64, Text)> {
        let at = self.sentences.iter().position(|(own, _)| number == own)?;
        Some(self.sentences.remove(at))
    }

    /// In the draft, and in the other arguments, since a name may be the guest's.
    fn replace(&mut self, old: &str, new: &str) -> Option<()> {
        let keys: Vec<_> = Text::read(old).words.into_iter().map(|word| word.key).collect();
        let replaced = |text: &mut Text| {
            let has_it = |text: &Text, at: usize| (at..).zip(&keys).all(|(at, key)| text.has(at, |it| it.key == *key));
            let places: Vec<_> = (0..text.len()).filter(|at| !keys.is_empty() && has_it(text, *at)).collect();
            for &at in places.iter().rev() {
                match new {
                    "" => drop(text.cut(at..at + keys.len())),
                    new => drop(text.rewrite(at..at + keys.len(), new)),
                }
            }
            places.len()
        };
        let mut count: usize = self.sentences.iter_mut().map(|(_, sentence)| replaced(sentence)).sum();
        for value in self.args.as_object_mut()?.values_mut() {
            let mut text = Text::read(value.as_str().unwrap_or_default());
            if replaced(&mut text) > 0 {
                (*value, count) = (text.to_string().into(), count + 1);
            }
        }
        self.told.push(if new.is_empty() {
            format!("Cut: “{old}”")
        } else {
            format!("“{old}” is now “{new}”.")
        });
        (count > 0 && old != new).then_some(())
    }
}
