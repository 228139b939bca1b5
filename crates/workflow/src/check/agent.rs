//! The `agent` step, whose keys become the fields of a [`Task`](crate::agent::Task).

use sayso_text::cited;
use serde_json::Value;

use super::Checker;
use crate::document::{Entry, Fields, Place};
use crate::glob::Pattern;
use crate::syntax::MOST_AGENT_CALLS;
use crate::template::Template;
use crate::{Action, Job};

impl Checker<'_> {
    pub(super) fn agent(&mut self, entry: &Entry, fields: Fields) -> Option<Action> {
        self.warn_of_bare_path(&entry.value);
        let request = self.words(entry);
        if request
            .as_ref()
            .and_then(Template::as_literal)
            .and_then(Value::as_str)
            .is_some_and(|it| it.trim().is_empty())
        {
            self.report.add(entry.place, "the request is empty", Some("say what the agent is to do".into()));
        }
        let tools = fields.get("tools").map(|entry| {
            let globs = self.ids(entry);
            if globs.is_empty() {
                self.report.add(entry.place, "`tools` is empty", Some("for no tools, use a `prompt` step".into()));
            }
            globs.into_iter().filter_map(|(glob, place)| self.tool_glob(glob.trim(), place)).collect()
        });
        let calls = fields.get("calls").and_then(|it| self.report.number::<u64>(it, 1..=MOST_AGENT_CALLS));
        let schema = fields.get("schema").and_then(|it| self.schema(it));
        let options = [("tools", tools), ("calls", calls.map(Value::from)), ("schema", schema)];
        let options = options.into_iter().filter_map(|(key, value)| Some((key.into(), Template::Literal(value?))));
        // As text, whatever the type of an expression in it.
        let request = request.map(|it| if let Template::Expr(_) = it { Template::Text(vec![it]) } else { it })?;
        let input = Template::object([("request".into(), request)].into_iter().chain(options).collect());
        Some(Action::Think { job: Job::Agent, input })
    }

    /// `glob`, if it names a tool or may name one of a server that is down.
    fn tool_glob(&mut self, glob: &str, place: Place) -> Option<Value> {
        let (pattern, catalog) = (self.report.ok(place, Pattern::new(glob))?, self.env.catalog);
        let is_down = catalog.down().any(|(server, _)| glob.split('.').next() == Some(server));
        if !is_down && !catalog.tools().any(|tool| pattern.matches(&tool.name)) {
            let known = catalog.tools().map(|tool| tool.name.as_str());
            self.report.unknown(place, format!("no tool matches {}", cited(glob)), glob, known);
        }
        Some(glob.into())
    }
}
