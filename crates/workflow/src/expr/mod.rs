//! CEL, the one expression language, over JSON values.
//!
//! An expression always ends, in bounded time and memory, and gives the same result for the same values.

mod clues;
mod convert;
mod fault;
mod meter;
mod narrow;
mod numbers;
mod parse;
mod patterns;
mod reads;
mod shape;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

pub use convert::Allowance;
pub use meter::work_done;
use parse::{Parsed, Program};
pub use parse::{closing, is_identifier, is_reserved};
pub use reads::Reads;
use sayso_text::{cited, listed};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The values that an expression can read.
pub trait Scope {
    /// A variable other than `steps`.
    fn variable(&self, name: &str) -> Option<&Value>;
    /// The output of a step.
    fn step(&self, id: &str) -> Option<&Value>;
}

/// An object is a scope whose keys are the variables.
impl Scope for Value {
    fn variable(&self, name: &str) -> Option<&Value> {
        self.get(name)
    }

    fn step(&self, id: &str) -> Option<&Value> {
        self.get("steps")?.get(id)
    }
}

/// An expression. It is stored as its source, and parsed on first use.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Expr {
    source: String,
    parsed: OnceLock<Result<Arc<Parsed>, String>>,
}

impl Expr {
    pub fn parse(source: &str) -> Result<Self, String> {
        let expr = Self::from(source.trim().to_owned());
        expr.parsed()?;
        Ok(expr)
    }

    /// Parses an expression in a place that takes nothing else, where `${{ }}` around it is optional.
    pub fn parse_bare(source: &str) -> Result<Self, String> {
        let Some(rest) = source.trim().strip_prefix("${{") else { return Self::parse(source) };
        match closing(rest) {
            Some((inner, "")) => Self::parse(inner),
            _ => Err(format!("{} is not one expression; put all of it inside `${{{{ }}}}`, or none", cited(source))),
        }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn reads(&self) -> Reads {
        self.parsed().map(|parsed| Reads::clone(&parsed.reads)).unwrap_or_default()
    }

    /// The quoted texts in it.
    pub fn texts(&self) -> &[String] {
        self.parsed().map_or(&[], |parsed| &parsed.texts)
    }

    /// Whether it can read the field `name` of `variable`.
    pub fn reads_field(&self, variable: &str, name: &str) -> bool {
        let mut fields = self.parsed().into_iter().flat_map(|parsed| &parsed.reads.fields);
        fields.any(|(it, field)| it == variable && field.as_ref().is_none_or(|it| it == name))
    }

    /// False only if the condition is surely false. `may_contain` says whether a field of `args` may hold a text, and
    /// must say so of a field that is no text.
    pub fn may_hold(&self, may_contain: impl Fn(&str, &str) -> bool) -> bool {
        let clues = self.parsed().ok().and_then(|parsed| parsed.clues.as_ref());
        clues.is_none_or(|clues| clues.iter().any(|(field, text)| may_contain(field, text)))
    }

    pub fn reads_variable(&self, variable: &str) -> bool {
        self.parsed().is_ok_and(|parsed| parsed.reads.variables.contains(variable))
    }

    /// What it stands for, such as "the result of read" or "the path of each item".
    pub fn in_words(&self) -> String {
        let Ok(parsed) = self.parsed() else { return "a value that is worked out later".into() };
        let name = |path: &[&str]| match path {
            ["steps", id] => format!("the result of {id}"),
            ["steps", id, .., field] => format!("the {field} from {id}"),
            ["inputs", .., field] => format!("the input {field}"),
            ["inputs"] => "the inputs".into(),
            [whole @ ("run" | "index" | "previous")] => format!("the {whole}"),
            [whole @ ("run" | "previous"), .., field] => format!("the {whole} {field}"),
            [item, .., field] => format!("the {field} of each {item}"),
            other => format!("each {}", other.concat()),
        };
        if let Some(Program::Path(path)) = parsed.ready() {
            return name(&path.iter().map(String::as_str).collect::<Vec<_>>());
        }
        let steps = parsed.reads.steps.iter().map(|id| name(&["steps", id]));
        let fields = parsed
            .reads
            .fields
            .iter()
            .map(|(it, field)| name(&[it.as_str()].into_iter().chain(field.as_deref()).collect::<Vec<_>>()));
        match listed(steps.chain(fields), "and") {
            nothing if nothing.is_empty() => self.source.clone(),
            read => format!("worked out from {read}"),
        }
    }

    /// The text, if the expression is only a quoted text.
    pub fn as_text(&self) -> Option<&str> {
        match self.parsed().ok()?.ready()? {
            Program::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn eval(&self, scope: &dyn Scope) -> Result<Value, String> {
        let parsed = self.parsed()?;
        let value = match parsed.program(&self.source)? {
            Program::Text(text) => Ok(text.as_str().into()),
            Program::Path(path) => follow(path, scope).cloned(),
            Program::Tree { whole, narrowed } => {
                let run = || {
                    narrowed
                        .as_ref()
                        .and_then(|it| it.run(scope))
                        .unwrap_or_else(|| meter::run(whole, &parsed.reads, scope))
                };
                catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| Err(fault::LIBRARY.into()))
            }
        };
        value.map_err(|why| format!("{} failed: {why}", cited(&self.source)))
    }

    /// Evaluates a condition. Anything but true or false is an error.
    pub fn holds(&self, scope: &dyn Scope) -> Result<bool, String> {
        let value = self.eval(scope)?;
        value.as_bool().ok_or_else(|| format!("{} is {}, not true or false", cited(&self.source), fault::kind(&value)))
    }

    /// Frees what evaluating it has built, for one that may not be evaluated again.
    pub fn release(&mut self) {
        patterns::release(self.texts());
        if let Some(parsed) = self.parsed.get_mut().and_then(|it| Arc::get_mut(it.as_mut().ok()?))
            && matches!(parsed.ready(), Some(Program::Tree { .. }))
        {
            parsed.program.take();
        }
    }

    fn parsed(&self) -> Result<&Parsed, String> {
        let parsed = self.parsed.get_or_init(|| parse::parse(&self.source).map(Arc::new));
        parsed.as_deref().map_err(Clone::clone)
    }
}

/// Reads `a.b.c` straight from the JSON, which copies only the result and keeps the order of its keys.
fn follow<'a>(path: &[String], scope: &'a dyn Scope) -> Result<&'a Value, String> {
    let (root, name, fields) = match path {
        [steps, id, fields @ ..] if steps == "steps" => (scope.step(id), id, fields),
        [name, fields @ ..] => (scope.variable(name), name, fields),
        [] => return Err("it is empty".into()),
    };
    let root = root.ok_or_else(|| format!("{} has no value here", cited(name)))?;
    fields.iter().try_fold(root, |value, field| value.get(field).ok_or_else(|| fault::no_field(value, field)))
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl From<String> for Expr {
    fn from(source: String) -> Self {
        Self { source, parsed: OnceLock::new() }
    }
}

impl From<Expr> for String {
    fn from(expr: Expr) -> Self {
        expr.source
    }
}
