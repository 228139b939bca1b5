//! A plan under way: its steps so far, and what a later clause can refer to.

use sayso_workflow::template::Template;
use sayso_workflow::tool::{Impact, Tool};
use serde_json::{Value, json};

use super::{Gap, Plan, PlanRequest, Proposal, check, document};

/// Something that can be saved, sent or worked on.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub label: String,
    pub template: String,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Person,
    /// The last answer or result in the conversation, which may be a model's words.
    Earlier,
    /// A step that gives text.
    Text,
    /// A step that gives a list or an object.
    Data,
}

#[derive(Clone)]
pub struct Draft<'a> {
    pub request: &'a PlanRequest<'a>,
    pub plan: Plan,
    pub steps: Vec<Value>,
    /// How many of the steps have effects.
    pub effects: usize,
    /// What "the result" means.
    pub material: Vec<Piece>,
    /// Whether the material has gone somewhere, so that the next result starts afresh.
    pub is_spent: bool,
    /// The files that "it" or "them" means.
    pub files: Vec<String>,
    /// The name for a script that is written, and not yet saved.
    pub unsaved: Option<String>,
    /// The server that the person named.
    pub server: Option<String>,
    /// The `if` of each later step.
    pub condition: Option<String>,
    /// The first question or refusal. Reading goes on after it, since it stands only if every word is exact.
    pub obstacle: Option<Proposal>,
    pub forbids_effects: bool,
    /// Whether the last clause ended in a message that has no quotation marks.
    pub ends_in_message: bool,
    /// The steps that the current clause was said to come after.
    after: Vec<Value>,
}

impl Piece {
    pub fn said(text: &str) -> Self {
        Self { label: "Text".into(), template: Template::quote(text), source: Source::Person }
    }

    pub fn output(label: &str, expr: &str, source: Source) -> Self {
        Self { label: label.into(), template: splice(expr), source }
    }
}

/// A template that reads `expr`.
pub fn splice(expr: &str) -> String {
    format!("${{{{ {expr} }}}}")
}

/// A template that gives `pieces` as text, each under its label unless it is one text alone.
pub fn as_text(pieces: &[Piece]) -> String {
    let labelled = |piece: &Piece| format!("{}:\n{}\n", Template::quote(&piece.label), piece.template);
    match pieces {
        [only] if only.source != Source::Data => only.template.clone(),
        _ => pieces.iter().map(labelled).collect::<Vec<_>>().join("\n"),
    }
}

impl<'a> Draft<'a> {
    pub fn new(request: &'a PlanRequest<'a>) -> Self {
        let earlier = |text| Piece { source: Source::Earlier, ..Piece::said(text) };
        Self {
            request,
            plan: Plan { sentence: request.words.into(), answers: request.answers.to_vec(), ..Plan::default() },
            steps: Vec::new(),
            effects: 0,
            material: request.earlier.filter(|it| !it.trim().is_empty()).map(earlier).into_iter().collect(),
            is_spent: true,
            files: Vec::new(),
            unsaved: None,
            server: None,
            condition: None,
            obstacle: None,
            forbids_effects: false,
            ends_in_message: false,
            after: Vec::new(),
        }
    }

    pub fn begin_clause(&mut self, follows: bool) {
        self.after = self.steps.iter().filter(|_| follows).map(|step| step["id"].clone()).collect();
        self.ends_in_message = false;
    }

    /// Adds a call to a built-in tool, or to its like on the server that was named, and gives the step's id.
    pub fn call(&mut self, id: &str, tool: &str, args: Value) -> Option<String> {
        let (tool, args) = match &self.server {
            Some(server) => super::phrases::on_server(self.request.catalog, server, tool, &args)?,
            None => (self.request.catalog.get(tool)?, args),
        };
        Some(self.call_tool(id, tool, args))
    }

    pub fn call_tool(&mut self, id: &str, tool: &Tool, args: Value) -> String {
        let body =
            if args == json!({}) { json!({ "tool": tool.name }) } else { json!({ "tool": tool.name, "args": args }) };
        self.push(id, body, tool.impact == Impact::Lookup)
    }

    /// Adds a step under `id`, or a numbered form of it, which it gives.
    pub fn push(&mut self, id: &str, body: Value, only_looks: bool) -> String {
        let mut numbered = (1..).map(|n| if n == 1 { id.to_owned() } else { format!("{id}_{n}") });
        let id = numbered.find(|id| self.steps.iter().all(|step| step["id"] != *id)).unwrap_or_default();
        let mut step = serde_json::Map::from_iter([("id".into(), id.as_str().into())]);
        step.extend(self.condition.as_deref().map(|it| ("if".into(), it.into())));
        // Effects keep their written order by themselves.
        step.extend((only_looks && !self.after.is_empty()).then(|| ("needs".into(), self.after.clone().into())));
        step.extend(body.as_object().cloned().unwrap_or_default());
        self.steps.push(step.into());
        self.effects += usize::from(!only_looks);
        id
    }

    /// Makes `piece` part of "the result".
    pub fn produce(&mut self, piece: Piece) {
        if std::mem::take(&mut self.is_spent) {
            self.material.clear();
        }
        self.material.push(piece);
        self.files.clear();
    }

    /// Notes that `pieces` went into `argument` of `step`. They stay what "it" means.
    pub fn spend(&mut self, pieces: Vec<Piece>, step: String, argument: &str) {
        if pieces.iter().any(|piece| piece.source == Source::Earlier) {
            self.plan.from_model.push((step, argument.into()));
        }
        (self.material, self.is_spent) = (pieces, true);
    }

    pub fn assume(&mut self, assumption: impl Into<String>) {
        self.plan.assumptions.push(assumption.into());
    }

    /// The person's answer to the question of `gap`, as `read` takes it. With none, the plan is held up.
    pub fn ask<T>(&mut self, gap: Gap, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let answer = self.request.answers.iter().rfind(|(key, _)| *key == gap.key).map(|(_, answer)| answer.trim());
        let given = answer.filter(|it| {
            matches!(sayso_dictation::clarify::Reply::read(it), sayso_dictation::clarify::Reply::Value(_))
        });
        let value = given
            .or(answer.filter(|it| gap.options.iter().any(|option| option.eq_ignore_ascii_case(it))))
            .and_then(read);
        match answer {
            _ if value.is_some() => {}
            Some(answer) => self.refuse(format!(
                "“{}” does not answer “{}”, and nothing is guessed. Ask again when you have it",
                sayso_text::show::clip(answer, 80),
                gap.question
            )),
            None => drop(self.obstacle.get_or_insert(Proposal::Ask(gap))),
        }
        value
    }

    pub fn refuse(&mut self, reason: String) {
        self.obstacle.get_or_insert(Proposal::NoTool { reason });
    }

    /// `None` if the clauses do not make a sound plan together.
    pub fn finish(self) -> Option<Proposal> {
        if self.unsaved.is_some() || self.forbids_effects && self.effects > 0 {
            return None;
        }
        let nothing = self.steps.is_empty().then(|| Proposal::NoTool { reason: "There is nothing to do.".into() });
        self.obstacle.or(nothing).or_else(|| {
            let document = document(self.request.words, self.steps.into());
            check(&document, self.request.catalog).ok().map(|_| Proposal::Plan(Plan { document, ..self.plan }))
        })
    }
}
