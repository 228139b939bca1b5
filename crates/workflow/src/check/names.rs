//! Expressions and templates, and whether the names that they read exist where they stand.

use std::collections::{BTreeSet, HashMap};

use sayso_text::cited;
use serde_json::Value;

use super::Checker;
use crate::document::{Entry, Expected, Kind, Node, Place};
use crate::expr::Expr;
use crate::template::Template;

const RUN_FIELDS: [&str; 3] = ["id", "today", "now"];
/// Keeps a stored workflow well within what its JSON parser reads back.
const MOST_VALUE_DEPTH: usize = 20;

/// The names that one block brings into scope.
#[derive(Default)]
pub(super) struct Frame {
    /// Each step's index.
    pub ids: HashMap<String, usize>,
    pub variables: Vec<String>,
    /// The id of the step being checked.
    pub current: String,
    /// The steps of this block that the current one names, itself or anywhere inside it.
    pub named: BTreeSet<usize>,
}

impl Checker<'_> {
    /// A CEL expression, bare or in `${{ }}`.
    pub(super) fn expr(&mut self, entry: &Entry) -> Option<Expr> {
        let expr = self.report.parsed(entry, Expr::parse_bare)?;
        self.check_reads(&expr, entry.value.place);
        Some(expr)
    }

    /// A template that gives text, even where it is a single expression.
    pub(super) fn words(&mut self, entry: &Entry) -> Option<Template> {
        let text = self.report.text(entry)?;
        Some(match self.interpolated(text, entry.value.place)? {
            single @ Template::Expr(_) => Template::Text(vec![single]),
            other => other,
        })
    }

    pub(super) fn template(&mut self, node: &Node, expected: &Expected) -> Option<Template> {
        if node.depth() > MOST_VALUE_DEPTH {
            let message = format!("this value is nested more than {MOST_VALUE_DEPTH} levels deep");
            return self.report.fail(node.place, message, "flatten it");
        }
        match &node.kind {
            Kind::List(items) => {
                let items: Vec<_> =
                    items.iter().enumerate().map(|(i, it)| self.template(it, &expected.item(i))).collect();
                items.into_iter().collect::<Option<_>>().map(Template::list)
            }
            Kind::Map(entries) => {
                let field = |it: &Entry| Some((it.key.clone(), self.template(&it.value, &expected.field(&it.key))?));
                let fields: Vec<_> = entries.iter().map(field).collect();
                fields.into_iter().collect::<Option<_>>().map(Template::object)
            }
            _ => match node.to_value(expected) {
                Value::String(text) => self.interpolated(&text, node.place),
                other => Some(Template::Literal(other)),
            },
        }
    }

    fn interpolated(&mut self, text: &str, place: Place) -> Option<Template> {
        let template = self.report.ok(place, Template::parse_text(text))?;
        template.exprs().into_iter().for_each(|expr| self.check_reads(expr, place));
        Some(template)
    }

    fn check_reads(&mut self, expr: &Expr, place: Place) {
        let reads = expr.reads();
        for id in &reads.steps {
            if expr.source().contains(&format!("steps.{id}-")) && self.frame_of(id).is_none() {
                self.report.add(place, "a step id cannot hold `-`", Some("use `_` in the id and here".into()));
            } else {
                self.name_step(id, place);
            }
        }
        for (variable, field) in &reads.fields {
            match (variable.as_str(), field) {
                ("inputs", Some(name)) if self.inputs.is_empty() => {
                    self.report.add(
                        place,
                        format!("there is no input called {}", cited(name)),
                        Some("declare it under `inputs:`".into()),
                    );
                }
                ("inputs", Some(name)) if !self.inputs.contains_key(name) => {
                    let message = format!("there is no input called {}", cited(name));
                    self.report.unknown(place, message, name, self.inputs.keys().map(String::as_str));
                }
                ("run", Some(name)) if !RUN_FIELDS.contains(&name.as_str()) => {
                    self.report.unknown(place, format!("`run` has no field {}", cited(name)), name, RUN_FIELDS);
                }
                ("inputs" | "run", _) => {}
                _ => self.check_variable(variable, place),
            }
        }
    }

    fn check_variable(&mut self, name: &str, place: Place) {
        if self.frames.iter().any(|frame| frame.variables.iter().any(|it| it == name)) {
            return;
        }
        let message = format!("there is no variable called {} here", cited(name));
        let help = match name {
            _ if self.frame_of(name).is_some() => format!("did you mean `steps.{name}`?"),
            _ if self.inputs.contains_key(name) => format!("did you mean `inputs.{name}`?"),
            "item" | "index" | "previous" if self.frames.iter().all(|frame| frame.variables.is_empty()) => {
                "it exists only inside a loop; to test each item, put the `if` on a step under the loop's `steps`"
                    .into()
            }
            _ => {
                let inner = self.frames.iter().flat_map(|frame| &frame.variables).map(String::as_str);
                return self.report.unknown(place, message, name, ["inputs", "steps", "run"].into_iter().chain(inner));
            }
        };
        self.report.add(place, message, Some(help));
    }

    /// Notes that the step being checked, and so every step around it, waits for the step `id`.
    pub(super) fn name_step(&mut self, id: &str, place: Place) {
        let Some(frame) = self.frames.iter_mut().rev().find(|frame| frame.ids.contains_key(id)) else {
            return self.unknown_step(id, place);
        };
        if frame.current == id {
            let help = "name another step; in a `repeat`, the last round's result is `previous`".into();
            return self.report.add(place, format!("the step {} waits for itself", cited(id)), Some(help));
        }
        frame.named.extend(frame.ids.get(id));
    }

    pub(super) fn unknown_step(&mut self, id: &str, place: Place) {
        if let Some(holder) = self.enclosed.get(id) {
            let message = format!("the step {} is inside `{holder}`, and cannot be named from here", cited(id));
            let help = format!("`steps.{holder}` gives the result of the last step inside it");
            self.report.add(place, message, Some(help));
        } else if !self.report.is_full() {
            let others = self.frames.iter().flat_map(|frame| frame.ids.keys().filter(|it| **it != frame.current));
            let known: BTreeSet<&str> = others.map(String::as_str).collect();
            self.report.unknown(place, format!("there is no step called {}", cited(id)), id, known);
        }
    }

    pub(super) fn frame_of(&self, id: &str) -> Option<&Frame> {
        self.frames.iter().find(|frame| frame.ids.contains_key(id))
    }
}
