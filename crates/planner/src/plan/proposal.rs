//! What the planner is given, and what it gives back.

use std::collections::BTreeMap;
use std::sync::Arc;

use sayso_workflow::tool::Catalog;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A request for work, and what is known around it.
#[derive(Clone, Debug)]
pub struct PlanRequest<'a> {
    /// The person's own words, with any schedule phrase taken out.
    pub words: &'a str,
    pub catalog: &'a Arc<Catalog>,
    pub workspace: &'a str,
    pub now: jiff::ZonedDateTime,
    /// What is remembered about this person, such as `email`.
    pub facts: &'a BTreeMap<String, String>,
    /// Each [`Gap::key`] asked so far, with the person's answer. An answer may be "you decide".
    pub answers: &'a [(String, String)],
    /// The last answer or result in the conversation: material for "save that", and never a request.
    pub earlier: Option<&'a str>,
    /// Whether the plan is to fire later or repeatedly, when "today" will be another day.
    pub scheduled: bool,
}

/// What the planner makes of a request.
#[derive(Clone, Debug, PartialEq)]
pub enum Proposal {
    Plan(Plan),
    /// Only the person knows something that the plan needs. Plan again with the answer added.
    Ask(Gap),
    /// Nothing can be done. `reason` says why.
    NoTool {
        reason: String,
    },
}

/// A question for the person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    /// Names the hole, and is the same each time that the same words are planned.
    pub key: String,
    pub question: String,
    pub options: Vec<String>,
    /// The fact under which to remember the answer, so that it is asked only once.
    pub remember_as: Option<String>,
}

impl Gap {
    /// A question with no options, whose answer is not remembered.
    pub fn new(key: &str, question: &str) -> Self {
        Self { key: key.into(), question: question.into(), options: Vec::new(), remember_as: None }
    }
}

/// A workflow to show to the person.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub sentence: String,
    /// The workflow, in the shape of its YAML. It has passed the checker, and has at least one step.
    pub document: Value,
    pub assumptions: Vec<String>,
    /// The parts of the request that the plan leaves out, each with the reason.
    pub left_out: Vec<String>,
    /// The step id and the argument of each literal value that a model wrote.
    pub from_model: Vec<(String, String)>,
    /// The answers that the plan rests on, so that a revision does not ask again.
    pub answers: Vec<(String, String)>,
}

impl Plan {
    /// The steps of the document, as written.
    pub fn steps(&self) -> &[Value] {
        self.document["steps"].as_array().map_or(&[], Vec::as_slice)
    }
}
