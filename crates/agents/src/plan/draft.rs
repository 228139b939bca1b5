//! A plan under way: its steps so far, and what later clauses can refer to.

use std::collections::{BTreeMap, BTreeSet};

use sayso_core::template::Template;
use serde_json::{Map, Value, json};

use super::profile::Profiles;
use super::slots::{Open, Recent};
use super::text::words::Words;
use super::{Gap, PlanRequest};
use crate::search::Hit;

const DEFERRALS: &str = "you decide|you choose|you pick|up to you|your call|your choice|whatever|any|anything|either|\
    default|don't care|i don't care|don't know|i don't know|no idea|dunno|doesn't matter|it doesn't matter|not sure|skip";

/// Why a clause did not become steps.
#[derive(Clone, Debug)]
pub enum Miss {
    /// This reader does not know the clause; another may.
    NotMine,
    /// With the blank that a model could fill instead of the person, if there is one.
    Ask(Gap, Option<Box<Blank>>),
    Cannot(String),
}

pub type Reading<T = ()> = Result<T, Miss>;

/// An argument that code could not find in a clause that may well hold it.
#[derive(Clone, Debug)]
pub struct Blank {
    pub clause: String,
    pub open: Open,
    /// The words that no other argument took.
    pub unread: Vec<String>,
}

/// What tool search and the embedded model gave for the places where an earlier pass was unsure.
#[derive(Debug, Default)]
pub struct Hints {
    /// By the text of the clause.
    pub hits: BTreeMap<String, Vec<Hit>>,
    /// By [`Gap::key`]. `None` where the model found nothing.
    pub values: BTreeMap<String, Option<Value>>,
}

/// Something that can be saved, sent or worked on.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub label: String,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// The person's own text.
    Said(String),
    /// From earlier in the conversation, and so perhaps a model's.
    Earlier(String),
    /// `expr` reads the output of `step`, and gives text if `is_text`.
    Output { step: String, expr: String, is_text: bool },
}

/// The files that "it" or "them" would mean.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Files {
    #[default]
    None,
    Named(Vec<String>),
    /// Those that the `files.list` step gives, or only the first of them.
    Listed {
        step: String,
        first: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Step {
    pub id: String,
    pub fields: Map<String, Value>,
    pub looks: bool,
}

#[derive(Clone)]
pub struct Draft<'a> {
    pub request: &'a PlanRequest<'a>,
    pub profiles: &'a Profiles,
    pub hints: &'a Hints,
    pub steps: Vec<Step>,
    pub assumptions: Vec<String>,
    pub from_model: Vec<(String, String)>,
    /// The words of the current clause that were not understood.
    pub unread: Vec<String>,
    /// What "the result" would mean.
    pub material: Vec<Piece>,
    /// Whether the material has gone somewhere, so that the next result starts afresh.
    pub is_spent: bool,
    pub files: Files,
    /// The folder that was last made, which "there" would mean.
    pub folder: Option<String>,
    /// Whether no clause follows the current one.
    pub is_last: bool,
    /// The last thing that was given a name.
    pub name: Option<String>,
    /// The file for a script that has been written and not yet saved.
    pub unsaved: Option<String>,
    /// The server that the person named. It has the first chance at later clauses too.
    pub server: Option<String>,
    /// What the person said to leave alone: paths, or an empty text for something that has no path.
    pub spared: Vec<String>,
    /// The `if` for the steps of the current clause, and the words that it came from.
    pub condition: Option<(String, String)>,
    /// The look-ups that the current clause was said to come after.
    pub after: Vec<String>,
    /// The text of the clause before this one.
    pub previous: Option<String>,
    /// How many readings are open around this one.
    pub depth: usize,
}

impl Piece {
    pub fn said(text: impl Into<String>) -> Self {
        Self { label: "Text".into(), content: Content::Said(text.into()) }
    }

    /// The part of `step`'s output at `field`, which is empty or starts with a dot.
    pub fn output(label: impl Into<String>, step: &str, field: &str, is_text: bool) -> Self {
        let content = Content::Output { step: step.to_owned(), expr: format!("steps.{step}{field}"), is_text };
        Self { label: label.into(), content }
    }

    pub fn step(&self) -> Option<&str> {
        match &self.content {
            Content::Output { step, .. } => Some(step),
            Content::Said(_) | Content::Earlier(_) => None,
        }
    }

    fn template(&self) -> String {
        match &self.content {
            Content::Said(text) | Content::Earlier(text) => Template::quote(text),
            Content::Output { expr, .. } => splice(expr),
        }
    }
}

/// A template that reads `expr`.
pub fn splice(expr: &str) -> String {
    format!("${{{{ {expr} }}}}")
}

/// A template that gives `pieces` as text, each under its label unless it is one text alone.
pub fn as_text(pieces: &[Piece]) -> String {
    match pieces {
        [only] if !matches!(only.content, Content::Output { is_text: false, .. }) => only.template(),
        _ => {
            let labelled =
                pieces.iter().map(|piece| format!("{}:\n{}\n", Template::quote(&piece.label), piece.template()));
            labelled.collect::<Vec<_>>().join("\n")
        }
    }
}

/// `text` as a CEL literal that can stand inside `${{ }}`.
pub fn cel_text(text: &str) -> String {
    Value::from(text).to_string().replace('}', "\\u007d")
}

pub fn is_deferral(answer: &str) -> bool {
    let mut words = Words::plain(answer);
    words.take(DEFERRALS) && words.free().all(|(_, token)| token.is_filler())
}

impl<'a> Draft<'a> {
    pub fn new(request: &'a PlanRequest<'a>, profiles: &'a Profiles, hints: &'a Hints) -> Self {
        Self {
            request,
            profiles,
            hints,
            steps: Vec::new(),
            assumptions: Vec::new(),
            from_model: Vec::new(),
            unread: Vec::new(),
            material: Vec::new(),
            is_spent: false,
            files: Files::None,
            folder: None,
            is_last: false,
            name: None,
            unsaved: None,
            server: None,
            spared: Vec::new(),
            condition: None,
            after: Vec::new(),
            previous: None,
            depth: 0,
        }
    }

    /// Adds a call, and gives its step's id. A look-up that was just made is not made again.
    pub fn call(&mut self, id: &str, tool: &str, args: Value) -> Reading<String> {
        let profile = self.profiles.get(tool).ok_or(Miss::NotMine)?;
        let mut fields = json!({ "tool": tool });
        if args.as_object().is_some_and(|args| !args.is_empty()) {
            fields["args"] = args;
        }
        let mut since_effect = self.steps.iter().rev().take_while(|step| step.looks);
        let is_same = |step: &&Step| ["tool", "args", "if"].iter().all(|key| step.fields.get(*key) == fields.get(key));
        match since_effect.find(is_same).filter(|_| profile.reads) {
            Some(step) => Ok(step.id.clone()),
            None => Ok(self.push(id, fields, profile.reads)),
        }
    }

    /// Adds a step under `id`, or a numbered form of it, which it gives.
    pub fn push(&mut self, id: &str, body: Value, looks: bool) -> String {
        let numbered = (1..).map(|n| if n == 1 { id.to_owned() } else { format!("{id}_{n}") });
        let id = numbered.into_iter().find(|id| self.step(id).is_none()).unwrap_or_default();
        let mut fields = Map::from_iter([("id".to_owned(), Value::from(id.as_str()))]);

        // A skipped step reads as null, so whatever reads it is skipped with it.
        let read = steps_read(&body);
        let inherited = read.iter().filter_map(|id| self.step(id)?.fields.get("if")?.as_str());
        let own = body["if"].as_str().into_iter().chain(self.condition.as_ref().map(|(expr, _)| expr.as_str()));
        let mut conditions: Vec<&str> = Vec::new();
        for condition in inherited.chain(own) {
            if !conditions.iter().any(|known| known.contains(condition)) {
                conditions.push(condition);
            }
        }
        match conditions.as_slice() {
            [] => {}
            [only] => drop(fields.insert("if".into(), (*only).into())),
            all => drop(fields.insert("if".into(), format!("({})", all.join(") && (")).into())),
        }
        // Effects keep their written order by themselves.
        if looks && !self.after.is_empty() && self.after.iter().any(|id| !read.contains(id)) {
            fields.insert("needs".into(), self.after.clone().into());
        }
        for (key, value) in body.as_object().into_iter().flatten() {
            fields.entry(key.clone()).or_insert_with(|| value.clone());
        }
        self.steps.push(Step { id: id.clone(), fields, looks });
        id
    }

    pub fn step(&self, id: &str) -> Option<&Step> {
        self.steps.iter().find(|step| step.id == id)
    }

    /// The tool whose output `piece` is.
    pub fn tool_of(&self, piece: &Piece) -> Option<&str> {
        self.step(piece.step()?)?.fields.get("tool")?.as_str()
    }

    /// Makes `piece` part of "the result".
    pub fn produce(&mut self, piece: Piece) {
        if std::mem::take(&mut self.is_spent) {
            self.material.clear();
        }
        if !self.material.contains(&piece) {
            self.material.push(piece);
        }
    }

    /// Notes that `pieces` went into `argument` of `step`. They stay what "it" means.
    pub fn spend(&mut self, pieces: Vec<Piece>, step: &str, argument: &str) {
        if pieces.iter().any(|piece| matches!(piece.content, Content::Earlier(_))) {
            self.from_model.push((step.to_owned(), argument.to_owned()));
        }
        (self.material, self.is_spent) = (pieces, true);
    }

    pub fn assume(&mut self, assumption: impl Into<String>) {
        let assumption = assumption.into();
        if !self.assumptions.contains(&assumption) {
            self.assumptions.push(assumption);
        }
    }

    pub fn recent(&self) -> Recent {
        let paths = if let Files::Named(paths) = &self.files { paths.clone() } else { Vec::new() };
        Recent { paths, name: self.name.clone() }
    }

    /// The key of the question about `argument` of the next call to `tool`.
    pub fn key(&self, tool: &str, argument: &str) -> String {
        match self.steps.iter().filter(|step| step.fields.get("tool").is_some_and(|name| name == tool)).count() {
            0 => format!("{tool}.{argument}"),
            earlier => format!("{tool}.{argument}.{}", earlier + 1),
        }
    }

    pub fn answer(&self, key: &str) -> Option<&'a str> {
        self.request.answers.iter().rev().find(|(asked, _)| asked == key).map(|(_, answer)| answer.trim())
    }

    /// The person's answer about `argument` of `tool`, or `None` if they left it to the planner.
    pub fn ask(&self, tool: &str, argument: &str, question: impl Into<String>) -> Reading<Option<&'a str>> {
        let key = self.key(tool, argument);
        match self.answer(&key) {
            Some(answer) => Ok(Some(answer).filter(|answer| !is_deferral(answer) && !answer.is_empty())),
            None => {
                Err(Miss::Ask(Gap { key, question: question.into(), options: Vec::new(), remember_as: None }, None))
            }
        }
    }

    /// Like [`Self::ask`], for a value that has no default.
    pub fn insist(&self, tool: &str, argument: &str, question: impl Into<String>) -> Reading<&'a str> {
        self.ask(tool, argument, question)?.ok_or_else(|| not_guessed(tool, argument))
    }
}

pub fn not_guessed(tool: &str, argument: &str) -> Miss {
    Miss::Cannot(format!("{tool} needs `{argument}`, which only you can give: ask again with it"))
}

/// The steps that the templates in `value` read.
pub fn steps_read(value: &Value) -> BTreeSet<String> {
    let template = Template::parse(value).ok();
    template.iter().flat_map(Template::exprs).flat_map(|expr| expr.reads().steps).collect()
}
