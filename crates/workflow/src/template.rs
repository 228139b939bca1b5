//! JSON values with `${{ }}` expressions in their strings.

use sayso_text::{cited, show};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::expr::{self, Allowance, Expr, Scope};
use crate::{address, shell};

/// The expression that stands for the characters `${{` themselves.
const QUOTED_OPENER: &str = " '${{' ";

/// A value that is worked out once, when its step starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Template {
    Literal(Value),
    /// A string that is a single `${{ }}`. It keeps the type of its value.
    Expr(Expr),
    /// A string with expressions among its words; the parts are literals and expressions.
    Text(Vec<Template>),
    List(Vec<Template>),
    Object(Vec<(String, Template)>),
}

impl Template {
    pub fn parse(value: &Value) -> Result<Self, String> {
        Ok(match value {
            Value::String(text) => return Self::parse_text(text),
            Value::Array(items) => Self::list(items.iter().map(Self::parse).collect::<Result<_, _>>()?),
            Value::Object(fields) => {
                let fields = fields.iter().map(|(key, value)| Ok((key.clone(), Self::parse(value)?)));
                Self::object(fields.collect::<Result<_, String>>()?)
            }
            other => Self::Literal(other.clone()),
        })
    }

    pub fn parse_text(mut text: &str) -> Result<Self, String> {
        let (mut parts, mut words) = (Vec::new(), String::new());
        while let Some((before, rest)) = text.split_once("${{") {
            let (source, after) = expr::closing(rest).ok_or("`${{` is never closed; check its `}}` and its quotes")?;
            words.push_str(before);
            text = after;
            if source == QUOTED_OPENER {
                words.push_str("${{");
                continue;
            }
            let expr = Expr::parse(source)?;
            if let Some(quoted) = expr.as_text() {
                words.push_str(quoted);
                continue;
            }
            if !words.is_empty() {
                parts.push(Self::Literal(std::mem::take(&mut words).into()));
            }
            parts.push(Self::Expr(expr));
        }
        words.push_str(text);
        if !words.is_empty() || parts.is_empty() {
            parts.push(Self::Literal(words.into()));
        }
        Ok(match <[Self; 1]>::try_from(parts) {
            Ok([only]) => only,
            Err(parts) => Self::Text(parts),
        })
    }

    /// A list, which is a literal if all its items are.
    pub fn list(items: Vec<Self>) -> Self {
        let literal: Option<Value> = items.iter().map(|item| item.as_literal().cloned()).collect();
        literal.map_or(Self::List(items), Self::Literal)
    }

    /// An object, which is a literal if all its fields are.
    pub fn object(fields: Vec<(String, Self)>) -> Self {
        let literal: Option<Value> = fields.iter().map(|(key, it)| Some((key, it.as_literal()?.clone()))).collect();
        literal.map_or(Self::Object(fields), Self::Literal)
    }

    pub fn as_literal(&self) -> Option<&Value> {
        match self {
            Self::Literal(value) => Some(value),
            _ => None,
        }
    }

    /// Writes `text` so that it parses back as exactly that text, whatever it holds.
    pub fn quote(text: &str) -> String {
        text.replace("${{", &["${{", QUOTED_OPENER, "}}"].concat())
    }

    /// The value as it would be written in a workflow.
    pub fn source(&self) -> Value {
        match self {
            Self::Literal(value) => quoted(value),
            Self::Expr(expr) => format!("${{{{ {} }}}}", expr.source()).into(),
            Self::Text(parts) => parts.iter().map(|part| show::readable(&part.source())).collect::<String>().into(),
            Self::List(items) => items.iter().map(Self::source).collect(),
            Self::Object(fields) => {
                Value::Object(fields.iter().map(|(k, value)| (k.clone(), value.source())).collect())
            }
        }
    }

    /// Every expression in the value.
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Expr(expr) => vec![expr],
            Self::Text(items) | Self::List(items) => items.iter().flat_map(Self::exprs).collect(),
            Self::Object(fields) => fields.iter().flat_map(|(_, value)| value.exprs()).collect(),
        }
    }

    pub fn eval(&self, scope: &dyn Scope) -> Result<Value, String> {
        self.eval_within(scope, &mut Allowance::default(), 0)
    }

    /// Evaluates the arguments of a call to `tool`. In a `command` or a `url` that mixes words and expressions, each
    /// value stays text. One that is a single expression is code by its writer's choice, and stays as it is.
    pub fn eval_args(&self, tool: &str, scope: &dyn Scope) -> Result<Value, String> {
        let mut args = self.eval(scope)?;
        let name = match tool {
            "shell.run" => "command",
            "http.get" | "http.post" => "url",
            _ => return Ok(args),
        };
        if let Some(Self::Text(parts)) = self.field(name) {
            let values: Vec<_> = parts.iter().map(|part| part.text(scope)).collect::<Result<_, _>>()?;
            args[name] =
                if name == "url" { address::splice(parts, &values) } else { shell::splice(parts, &values) }?.into();
        }
        Ok(args)
    }

    /// A field of an object that has expressions.
    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Object(fields) = self else { return None };
        fields.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// The value as a card shows it before it is known, with each expression said in words.
    pub fn in_words(&self) -> Value {
        match self {
            Self::Literal(value) => value.clone(),
            Self::Expr(expr) => format!("‹{}›", expr.in_words()).into(),
            Self::Text(parts) => parts.iter().map(|part| show::readable(&part.in_words())).collect::<String>().into(),
            Self::List(items) => items.iter().map(Self::in_words).collect(),
            Self::Object(fields) => fields.iter().map(|(key, value)| (key, value.in_words())).collect(),
        }
    }

    /// Evaluates to text. A null is an error, so that nothing goes out with a hole in it.
    pub fn text(&self, scope: &dyn Scope) -> Result<String, String> {
        self.text_within(scope, &mut Allowance::default())
    }

    fn eval_within(&self, scope: &dyn Scope, allowance: &mut Allowance, depth: usize) -> Result<Value, String> {
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::Expr(expr) => {
                let value = expr.eval(scope)?;
                allowance.take(&value, depth).map_err(|why| format!("{} failed: {why}", cited(expr.source())))?;
                Ok(value)
            }
            Self::Text(parts) => parts
                .iter()
                .map(|part| part.text_within(scope, allowance))
                .collect::<Result<String, _>>()
                .map(Into::into),
            Self::List(items) => items.iter().map(|item| item.eval_within(scope, allowance, depth + 1)).collect(),
            Self::Object(fields) => {
                fields.iter().map(|(key, it)| Ok((key, it.eval_within(scope, allowance, depth + 1)?))).collect()
            }
        }
    }

    fn text_within(&self, scope: &dyn Scope, allowance: &mut Allowance) -> Result<String, String> {
        match self.eval_within(scope, allowance, 0)? {
            Value::Null => {
                Err(format!("{} is null, and cannot be put into text", cited(&show::readable(&self.source()))))
            }
            Value::String(text) => Ok(text),
            other => Ok(show::readable(&other)),
        }
    }
}

/// `value` with each text in it [quoted](Template::quote), so that it parses back as a literal.
pub fn quoted(value: &Value) -> Value {
    match value {
        Value::String(text) => Template::quote(text).into(),
        Value::Array(items) => items.iter().map(quoted).collect(),
        Value::Object(fields) => fields.iter().map(|(key, item)| (key, quoted(item))).collect(),
        other => other.clone(),
    }
}
