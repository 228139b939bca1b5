//! Checks arguments against a schema as far as they are known. What an expression gives is checked when it runs.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Fault;
use sayso_text::suggest::{nearest, suggest};
use sayso_text::{cited, show};
use serde_json::{Map, Value, json};

use super::Checker;
use crate::Workflow;
use crate::document::{Entry, Expected, Node};
use crate::schema::Schema;
use crate::template::Template;
use crate::tool::Tool;

/// The keywords by which a schema can take names that its `properties` do not list.
const WIDENING: [&str; 8] =
    ["patternProperties", "allOf", "anyOf", "oneOf", "$ref", "if", "dependentSchemas", "unevaluatedProperties"];

/// What takes the arguments.
struct Callee<'a> {
    name: &'a str,
    /// What it calls one of them.
    noun: &'a str,
    schema: &'a Value,
    /// `None` if the schema is not valid, which the call itself reports.
    compiled: Option<&'a Schema>,
}

impl Checker<'_> {
    pub(super) fn tool_args(&mut self, tool: Option<&Tool>, named: &Entry, args: Option<&Entry>) -> Option<Template> {
        let callee = tool.map(|it| Callee {
            name: &it.name,
            noun: "argument",
            schema: &it.input_schema,
            compiled: it.schema().ok(),
        });
        self.arguments(callee, named, args)
    }

    pub(super) fn workflow_input(
        &mut self,
        workflow: Option<&Workflow>,
        named: &Entry,
        input: Option<&Entry>,
    ) -> Option<Template> {
        let schema = workflow.map(Workflow::input_schema).unwrap_or_default();
        let compiled = Schema::compile(&schema).ok();
        let callee =
            workflow.map(|it| Callee { name: &it.name, noun: "input", schema: &schema, compiled: compiled.as_ref() });
        self.arguments(callee, named, input)
    }

    fn arguments(&mut self, callee: Option<Callee>, named: &Entry, given: Option<&Entry>) -> Option<Template> {
        let expected = callee.as_ref().map(|it| Expected::by(it.schema)).unwrap_or_default();
        let given = given.filter(|it| !it.value.is_null());
        let template = match given {
            None => Template::Literal(json!({})),
            Some(entry) => match self.template(&entry.value, &expected)? {
                whole @ Template::Expr(_) => return Some(whole),
                template if entry.value.is_map() => template,
                _ => return self.report.wrong(entry, "names with values"),
            },
        };
        let (callee, node) = (callee?, &given.unwrap_or(named).value);
        let meant = self.unknown_names(&callee, node);
        let sample = template.as_literal().cloned().unwrap_or_else(|| template.source());
        for fault in callee.compiled.into_iter().flat_map(|it| it.validator().iter_errors(&sample).take(20)) {
            let pointer = fault.instance_path().as_str();
            let repeats = match fault.kind() {
                Fault::AdditionalProperties { .. } => pointer.is_empty() && listed_names(callee.schema).is_some(),
                Fault::Required { property } => pointer.is_empty() && meant.iter().any(|name| property == name),
                _ => false,
            };
            if !repeats && is_certain(&fault, &template) {
                self.report_fault(&callee, &fault, node.at(pointer));
            }
        }
        Some(template)
    }

    /// Reports the names that the callee does not take, and returns those that were probably meant.
    fn unknown_names<'s>(&mut self, callee: &Callee<'s>, node: &Node) -> Vec<&'s str> {
        let Some(known) = listed_names(callee.schema) else { return Vec::new() };
        let mut meant = Vec::new();
        for entry in node.entries().iter().filter(|entry| !known.contains_key(&entry.key)) {
            let unused = || known.keys().map(String::as_str).filter(|name| node.get(name).is_none());
            let message = format!("{} has no {} called {}", cited(callee.name), callee.noun, cited(&entry.key));
            self.report.add(entry.place, message, suggest(&entry.key, unused()).or_else(|| Some("remove it".into())));
            meant.extend(nearest(&entry.key, unused()));
        }
        meant
    }

    fn report_fault(&mut self, callee: &Callee, fault: &ValidationError, node: &Node) {
        let (name, noun) = (cited(callee.name), callee.noun);
        let path = fault.instance_path().as_str().trim_start_matches('/').replace('/', ".");
        let detail = show::line(&show::clip(&fault.to_string(), 200));
        let message = match fault.kind() {
            Fault::Required { property: Value::String(key) } if path.is_empty() => {
                format!("{name} needs the {noun} {}", cited(key))
            }
            _ if path.is_empty() => format!("the {noun}s do not fit {name}: {detail}"),
            _ => format!("the {noun} {} does not fit {name}: {detail}", cited(&path)),
        };
        let help = match (fault.kind(), fault.instance().as_ref()) {
            (Fault::Required { .. }, _) => {
                Some(format!("add it under `{}`", if noun == "input" { noun } else { "args" }))
            }
            (Fault::Enum { options }, Value::String(wrong)) => {
                suggest(wrong, options.as_array().into_iter().flatten().filter_map(Value::as_str))
            }
            (_, Value::Null) => Some("give it a value; one that starts with `#` needs quotes".into()),
            _ => None,
        };
        self.report.add(node.place, message, help);
    }
}

/// The only names that the schema takes. JSON Schema allows others unless told not to, but a tool that lists its
/// arguments ignores the rest, and a misspelt `dry_run` must not pass in silence.
fn listed_names(schema: &Value) -> Option<&Map<String, Value>> {
    let listed = schema["properties"].as_object()?;
    let closed = schema.get("additionalProperties").map_or(!listed.is_empty(), |others| *others == false);
    (closed && WIDENING.iter().all(|key| schema.get(key).is_none())).then_some(listed)
}

/// Whether the fault stands whatever the expressions give.
fn is_certain(fault: &ValidationError, whole: &Template) -> bool {
    let conditional = ["/then/", "/else/"].iter().any(|it| fault.evaluation_path().as_str().contains(it));
    if conditional && whole.as_literal().is_none() {
        return false;
    }
    let mut part = whole;
    for key in fault.instance_path().as_str().split('/').skip(1) {
        let key = key.replace("~1", "/").replace("~0", "~");
        let inner = match part {
            Template::Object(fields) => fields.iter().find(|(name, _)| *name == key).map(|(_, it)| it),
            Template::List(items) => key.parse().ok().and_then(|index: usize| items.get(index)),
            _ => None,
        };
        part = inner.unwrap_or(part);
    }
    match part {
        Template::Literal(_) => true,
        Template::Expr(_) => false,
        _ => matches!(
            fault.kind(),
            Fault::Type { .. }
                | Fault::Required { .. }
                | Fault::AdditionalProperties { .. }
                | Fault::MinItems { .. }
                | Fault::MaxItems { .. }
        ),
    }
}
