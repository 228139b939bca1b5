//! One step: which kind it is, the keys that all kinds share, and the kinds that hold no other steps.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use sayso_text::suggest::{nearest, suggest};
use sayso_text::{cited, listed, time};
use serde_json::{Value, json};

use super::Checker;
use crate::document::{Entry, Expected, Fields, Node, Place};
use crate::syntax::{COMMON_KEYS, KINDS, Kind, MOST_ATTEMPTS, MOST_OPTIONS, RETRY_KEYS, VERDICT_KEYS};
use crate::template::Template;
use crate::tool::Tool;
use crate::{Action, Job, OnError, Retry, Step};

const USUAL_BACKOFF: SignedDuration = SignedDuration::from_secs(1);

impl Checker<'_> {
    /// The step, with its waits still to be filled in.
    pub(super) fn step(&mut self, node: &Node) -> Option<Step> {
        let fields = Fields { place: node.place, entries: self.report.map(node, "a step")? };
        let id = self.report.required(fields, "id", "this step", "add `id:` with a short name");
        let id = id.and_then(|it| self.report.text(it));
        fields.get("description").and_then(|it| self.report.text(it));
        for (needed, place) in fields.get("needs").map(|it| self.ids(it)).unwrap_or_default() {
            self.name_step(needed, place);
        }
        let mut condition = fields.get("if").map(|it| self.expr(it));
        let (kind, body) = self.kind(fields)?;
        let entry = fields.get(kind.key)?;
        let mut step = match (kind.key, body) {
            ("for_each", Some(body)) => self.for_each_inline(entry, fields, body.key)?,
            ("then", _) => {
                let action = self.branch(entry, fields, condition.take());
                self.settings(fields, action)?
            }
            _ => self.leaf(entry, fields)?,
        };
        (step.id, step.condition) = (id?.into(), condition.flatten());
        Some(step)
    }

    /// The kind of the step and, for a `for_each` with no `steps`, the kind of its body.
    fn kind(&mut self, fields: Fields) -> Option<(&'static Kind, Option<&'static Kind>)> {
        let given: Vec<&Kind> = KINDS.iter().filter(|kind| fields.get(kind.key).is_some()).collect();
        let relevant = |kind: &&Kind| given.is_empty() || fields.get(kind.key).is_some();
        let keys: Vec<&str> =
            COMMON_KEYS.into_iter().chain(KINDS.iter().filter(relevant).flat_map(Kind::keys)).collect();
        let mut misspelt = false;
        for entry in fields.entries.iter().filter(|entry| !keys.contains(&entry.key.as_str())) {
            let owners = KINDS.iter().filter(|kind| kind.options.contains(&entry.key.as_str()));
            let help = match listed(owners.map(|kind| cited(kind.key)), "or") {
                owners if owners.is_empty() => suggest(&entry.key, keys.iter().copied()),
                owners => Some(format!("it goes only with {owners}")),
            };
            misspelt |= nearest(&entry.key, KINDS.iter().map(|kind| kind.key)).is_some();
            self.report.add(entry.place, format!("unknown key {} in this step", cited(&entry.key)), help);
        }
        let names = |kinds: &mut dyn Iterator<Item = &Kind>, last| listed(kinds.map(|kind| cited(kind.key)), last);
        match given[..] {
            [] if misspelt => None,
            [] => self.report.fail(
                fields.place,
                "this step does nothing",
                &format!("add {}", names(&mut KINDS.iter(), "or")),
            ),
            [kind] => Some((kind, None)),
            [kind, body] if kind.key == "for_each" && body.inline && fields.get("steps").is_none() => {
                Some((kind, Some(body)))
            }
            _ => {
                let message = format!("a step does one thing, but this has {}", names(&mut given.into_iter(), "and"));
                self.report.fail(fields.place, message, "split it into steps; a loop's steps go under its `steps`")
            }
        }
    }

    /// The step that the key of `entry` makes, with no id or condition yet.
    pub(super) fn leaf(&mut self, entry: &Entry, fields: Fields) -> Option<Step> {
        let action = match entry.key.as_str() {
            "tool" => self.tool(entry, fields),
            "prompt" => self.prompt(entry, fields),
            "agent" => self.agent(entry, fields),
            "set" => self.template(&entry.value, &Expected::default()).map(Action::Set),
            "clarify" => self.clarify(entry, fields),
            "tighten" => self.tighten(entry, fields),
            "check" => self.check(entry, fields),
            "wait" => self.wait(entry),
            "ask" => self.ask(entry, fields),
            "join" => self.join(entry, fields),
            "for_each" => self.for_each(entry, fields),
            "repeat" => self.repeat(entry, fields),
            _ => self.sub_workflow(entry, fields),
        };
        self.settings(fields, action)
    }

    fn settings(&mut self, fields: Fields, action: Option<Action>) -> Option<Step> {
        let ways = [("fail", OnError::Fail), ("continue", OnError::Continue)];
        Some(Step {
            id: String::new(),
            condition: None,
            waits: Vec::new(),
            timeout: fields.get("timeout").and_then(|it| self.report.duration(it)),
            retry: fields.get("retry").and_then(|it| self.retry(it)),
            on_error: fields.get("on_error").and_then(|it| self.report.choice(it, &ways)).unwrap_or_default(),
            action: action?,
        })
    }

    fn retry(&mut self, entry: &Entry) -> Option<Retry> {
        if !entry.value.is_map() {
            return Some(Retry { attempts: self.report.number(entry, 1..=MOST_ATTEMPTS)?, backoff: USUAL_BACKOFF });
        }
        let fields = self.report.fields(&entry.value, "`retry`", &RETRY_KEYS)?;
        let backoff = fields.get("backoff").and_then(|it| self.report.parsed(it, sayso_text::duration::parse));
        let attempts = self.report.required(fields, "attempts", "`retry`", "give the number, counting the first")?;
        Some(Retry {
            attempts: self.report.number(attempts, 1..=MOST_ATTEMPTS)?,
            backoff: backoff.unwrap_or(USUAL_BACKOFF),
        })
    }

    /// One step id, or a list of them.
    pub(super) fn ids<'e>(&mut self, entry: &'e Entry) -> Vec<(&'e str, Place)> {
        entry.value.as_text().map_or_else(|| self.report.texts(entry), |id| vec![(id, entry.value.place)])
    }

    fn tool(&mut self, entry: &Entry, fields: Fields) -> Option<Action> {
        let context = fields.get("context").and_then(|it| self.words(it));
        let tool = self.literal_name(entry).and_then(|name| self.known_tool(name, entry.value.place));
        let args = self.tool_args(tool.as_deref(), entry, fields.get("args"));
        if let Some(Template::Text(parts)) = args.as_ref().and_then(|it| it.field("command"))
            && tool.as_ref().is_some_and(|tool| tool.name == "shell.run")
        {
            let kind = |source: &str| self.inputs.get(source.strip_prefix("inputs.")?)?["type"].as_str();
            let is_number = |source: &str| source == "index" || matches!(kind(source), Some("integer" | "number"));
            let place = fields.get("args").unwrap_or(entry).value.at("/command").place;
            self.report.ok(place, crate::shell::check(parts, is_number));
        }
        Some(Action::Tool { tool: tool?.name.clone(), args: args?, sources: BTreeMap::new(), context })
    }

    pub(super) fn known_tool(&mut self, name: &str, place: Place) -> Option<Arc<Tool>> {
        let catalog = self.env.catalog;
        let found = catalog.get(name).filter(|_| !Tool::is_a_coding_agents(name));
        let is_down = catalog.down().any(|(server, _)| name.split('.').next() == Some(server));
        if found.is_none() {
            let known = catalog.tools().map(|tool| tool.name.as_str()).filter(|_| !is_down);
            self.report.unknown(place, catalog.explain_missing(name), name, known);
        }
        found.cloned()
    }

    pub(super) fn literal_name<'e>(&mut self, entry: &'e Entry) -> Option<&'e str> {
        let name = self.report.text(entry)?.trim();
        if name.contains("${{") {
            let message = format!("`{}` must be a literal name, not an expression", entry.key);
            return self.report.fail(entry.value.place, message, "choose between steps with `if`");
        }
        Some(name)
    }

    fn prompt(&mut self, entry: &Entry, fields: Fields) -> Option<Action> {
        let over = self.material(fields);
        let schema = fields.get("schema").and_then(|it| Some(("schema".into(), Template::Literal(self.schema(it)?))));
        let parts = [("prompt".into(), self.words(entry)?)].into_iter().chain(over).chain(schema);
        Some(Action::Think { job: Job::Prompt, input: Template::object(parts.collect()) })
    }

    fn tighten(&mut self, entry: &Entry, fields: Fields) -> Option<Action> {
        let optional = ["instructions", "dictated"].into_iter().filter_map(|key| Some((key, fields.get(key)?)));
        let mut parts = Vec::new();
        for (key, entry) in [("text", entry)].into_iter().chain(optional) {
            self.warn_of_bare_path(&entry.value);
            parts.push(self.words(entry).map(|words| (key.into(), words)));
        }
        match fields.get("fills") {
            Some(tool) => parts.push(self.fills(tool, fields).map(|call| ("fills".into(), call))),
            None => ["into", "args"].iter().filter_map(|key| fields.get(key)).for_each(|stray| {
                self.report.add(stray.place, format!("`{}` has no effect here", stray.key), Some("add `fills`".into()));
            }),
        }
        Some(Action::Think { job: Job::Tighten, input: Template::object(parts.into_iter().collect::<Option<_>>()?) })
    }

    /// The call whose arguments a `tighten` step fills.
    fn fills(&mut self, entry: &Entry, fields: Fields) -> Option<Template> {
        let tool = self.literal_name(entry).and_then(|name| self.known_tool(name, entry.value.place))?;
        let texts = tool.text_arguments();
        let named = fields.get("into");
        let into = match named {
            Some(into) => self.report.text(into).filter(|name| texts.contains(name)),
            None => tool.argument_for_a_draft(),
        };
        let Some(into) = into else {
            let help =
                format!("give `into` one of its text arguments: {}", listed(texts.iter().map(|it| cited(it)), "or"));
            return self.report.fail(
                named.unwrap_or(entry).place,
                "it is not clear which argument takes the draft",
                &help,
            );
        };
        let args = match fields.get("args") {
            Some(args) if args.value.is_map() => self.template(&args.value, &Expected::by(&tool.input_schema))?,
            Some(args) => return self.report.wrong(args, "names with values"),
            None => Template::Literal(json!({})),
        };
        let known = [("tool", json!(tool.name)), ("schema", tool.input_schema.clone()), ("into", json!(into))];
        let known = known.map(|(key, value)| (key.to_owned(), Template::Literal(value)));
        Some(Template::object(known.into_iter().chain([("args".into(), args)]).collect()))
    }

    fn material(&mut self, fields: Fields) -> Option<(String, Template)> {
        let over = &fields.get("over")?.value;
        self.warn_of_bare_path(over);
        Some(("over".into(), self.template(over, &Expected::default())?))
    }

    /// A model that got the words `steps.page` in place of the page would answer all the same.
    pub(super) fn warn_of_bare_path(&mut self, node: &Node) {
        let is_path = |text: &&str| {
            text.split('.').all(crate::expr::is_identifier)
                && (text.starts_with("steps.") || text.starts_with("inputs."))
        };
        if let Some(path) = node.as_text().filter(is_path) {
            let help = format!("write `\"${{{{ {path} }}}}\"`");
            self.report.add(node.place, format!("{} is only text here", cited(path)), Some(help));
        }
    }

    fn check(&mut self, entry: &Entry, fields: Fields) -> Option<Action> {
        let (strays, help): (&[&str], _) = match entry.value.is_map() {
            true => (&["message"], "it goes with a check that is an expression"),
            false => (&["timeout", "retry"], "it goes with a check that asks a model"),
        };
        for stray in strays.iter().filter_map(|key| fields.get(key)) {
            self.report.add(stray.place, format!("`{}` has no effect on this check", stray.key), Some(help.into()));
        }
        if !entry.value.is_map() {
            let message = fields.get("message").and_then(|it| self.words(it));
            return Some(Action::Check { that: self.expr(entry)?, message });
        }
        let inner = self.report.fields(&entry.value, "`check`", &VERDICT_KEYS)?;
        let question = self.report.required(inner, "ask", "this check", "give the question for the model");
        let question = question.and_then(|it| self.words(it));
        self.report.required(inner, "over", "this check", "give what the model should judge")?;
        let over = self.material(inner)?;
        Some(Action::Think { job: Job::Verdict, input: Template::object(vec![("question".into(), question?), over]) })
    }

    fn wait(&mut self, entry: &Entry) -> Option<Action> {
        let until = self.words(entry)?;
        if let Some(text) = until.as_literal().and_then(Value::as_str) {
            self.report.ok(entry.value.place, time::moment(text, Timestamp::UNIX_EPOCH, &TimeZone::UTC))?;
        }
        Some(Action::Wait(until))
    }

    fn ask(&mut self, entry: &Entry, fields: Fields) -> Option<Action> {
        let options = fields.get("options").and_then(|it| self.options(it));
        let open = fields.get("options").is_none();
        let free_text = fields.get("free_text").and_then(|it| self.report.flag(it)).unwrap_or(open);
        if open && !free_text {
            self.report.add(
                entry.place,
                "this question cannot be answered",
                Some("add `options`, or allow `free_text`".into()),
            );
        }
        Some(Action::Ask { question: self.words(entry)?, options, free_text })
    }

    fn options(&mut self, entry: &Entry) -> Option<Template> {
        if entry.value.as_text().is_some() {
            return self.expr(entry).map(Template::Expr);
        }
        if !(1..=MOST_OPTIONS).contains(&self.report.list(entry)?.len()) {
            return self.report.fail(
                entry.place,
                format!("a question has 1 to {MOST_OPTIONS} options"),
                "for more, allow `free_text`",
            );
        }
        let mut seen = BTreeSet::new();
        for (label, place) in self.report.texts(entry) {
            if label.trim().is_empty() || !seen.insert(label.trim().to_lowercase()) {
                self.report.add(place, "this option is empty or given twice", Some("give each its own label".into()));
            }
        }
        self.template(&entry.value, &Expected::by(&json!({ "items": { "type": "string" } })))
    }
}
