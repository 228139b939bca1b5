//! The `clarify` step, which is spelt out here as a small workflow of its own. Its look-ups are therefore ordinary
//! gated calls, and its questions ordinary prompts: the clarifier itself can neither call nor ask.

use std::collections::BTreeMap;
use std::sync::Arc;

use sayso_text::cited;
use serde_json::{Value, json};

use super::Checker;
use crate::document::{Entry, Fields, Place};
use crate::template::Template;
use crate::tool::Tool;
use crate::{Action, Block, Job, Limits, OnError, Step, Workflow};

const MOST_LOOKUPS: usize = 10;

/// A tool, and its argument that takes the search words.
struct Lookup {
    tool: String,
    argument: String,
}

impl Checker<'_> {
    pub(super) fn clarify(&mut self, entry: &Entry, fields: Fields) -> Option<Action> {
        self.warn_of_bare_path(&entry.value);
        let text = self.words(entry);
        let guess = fields.get("guess").and_then(|it| self.report.flag(it)).unwrap_or(true);
        let named = fields.get("lookups").map(|it| self.ids(it)).unwrap_or_default();
        if let Some(&(_, place)) = named.get(MOST_LOOKUPS) {
            return self.report.fail(
                place,
                format!("a step has at most {MOST_LOOKUPS} look-ups"),
                "keep the best ones",
            );
        }
        let lookups: Vec<_> = named.into_iter().map(|(name, place)| self.lookup(name, place)).collect();
        let lookups = lookups.into_iter().collect::<Option<Vec<_>>>()?;
        let workflow = self.report.ok(entry.place, spell_out(&lookups, guess))?;
        Some(Action::Workflow { workflow: Arc::new(workflow), input: Template::object(vec![("text".into(), text?)]) })
    }

    fn lookup(&mut self, name: &str, place: Place) -> Option<Lookup> {
        let tool = self.known_tool(name.trim(), place)?;
        let Some(argument) = search_argument(&tool) else {
            let help = "a look-up has one required argument, a string, which gets the search words";
            return self.report.fail(place, format!("{} cannot be used as a look-up", cited(name)), help);
        };
        Some(Lookup { tool: tool.name.clone(), argument: argument.into() })
    }
}

/// The only required argument, or with none required, the only string.
fn search_argument(tool: &Tool) -> Option<&str> {
    let properties = tool.input_schema["properties"].as_object()?;
    let is_text = |name: &&str| properties.get(*name).is_some_and(|it| it["type"] == "string");
    let required = tool.input_schema["required"].as_array().into_iter().flatten();
    let mut names: Vec<&str> = required.filter_map(Value::as_str).collect();
    if names.is_empty() {
        names = properties.keys().map(String::as_str).filter(is_text).collect();
    }
    <[&str; 1]>::try_from(names).ok().map(|[name]| name).filter(is_text)
}

fn spell_out(lookups: &[Lookup], guess: bool) -> Result<Workflow, String> {
    let think = |input: Value| Ok::<_, String>(Action::Think { job: Job::Clarify, input: Template::parse(&input)? });
    let mut steps = vec![step("find", think(json!({ "stage": "find", "text": "${{ inputs.text }}" }))?, [])];
    let mut before = 0;
    for (look, stage, earlier, given) in [("look", "weigh", "find", "holes"), ("again", "retry", "weigh", "weighed")] {
        let mut found = Vec::new();
        for (number, Lookup { tool, argument }) in (1..).zip(lookups) {
            let id = format!("{look}_{number}");
            let args = Template::Object(vec![(argument.clone(), Template::parse_text("${{ item }}")?)]);
            let call = Action::Tool { tool: tool.clone(), args, sources: BTreeMap::new(), context: None };
            // A look-up that fails has found nothing, and the person is asked instead.
            let call = Step { on_error: OnError::Continue, ..step(&id, call, []) };
            steps.push(step(&id, each(&format!("${{{{ steps.{earlier}.queries }}}}"), 4, call)?, [before]));
            found.push(json!({ "tool": Template::quote(tool), "outputs": format!("${{{{ steps.{id} }}}}") }));
        }
        let so_far = if before == 0 { "${{ steps.find.holes }}" } else { "${{ steps.weigh }}" };
        let input = json!({ "stage": stage, given: so_far, "found": found, "guess": guess });
        steps.push(step(stage, think(input)?, before..steps.len()));
        before = steps.len() - 1;
    }
    let ask = Action::Ask {
        question: Template::parse_text("${{ item.question }}")?,
        options: Some(Template::parse_text("${{ item.options }}")?),
        free_text: true,
    };
    steps.push(step("ask", each("${{ steps.retry.questions }}", 1, step("ask", ask, []))?, [before]));
    let input = json!({
        "stage": "fill",
        "text": "${{ inputs.text }}",
        "weighed": "${{ steps.retry }}",
        "answers": "${{ steps.ask }}",
    });
    steps.push(step("fill", think(input)?, [before, before + 1]));
    Ok(Workflow {
        name: "clarify".into(),
        description: None,
        inputs: [("text".to_owned(), json!({ "type": "string" }))].into_iter().collect(),
        steps: steps.into(),
        outputs: None,
        limits: Limits::default(),
    })
}

impl Workflow {
    /// The searches of its first `clarify` step that has look-ups, as a workflow that asks nobody. `found` stands for
    /// the first stage's output, and the last step says in words what came of it.
    pub fn fact_finder(&self, found: Value) -> Option<Self> {
        let own = self.steps.iter().find_map(|step| match &step.action {
            Action::Workflow { workflow, .. } if step.action.is_clarify() => {
                Some(workflow).filter(|it| it.steps.iter().any(|it| it.id == "again_1"))
            }
            _ => None,
        })?;
        let mut steps: Vec<_> = own.steps.iter().take_while(|step| step.id != "ask").cloned().collect();
        steps.first_mut()?.action = Action::Set(Template::Literal(found));
        let input = Template::parse(&json!({ "stage": "tell", "weighed": "${{ steps.retry }}" })).ok()?;
        steps.push(step("tell", Action::Think { job: Job::Clarify, input }, [steps.len() - 1]));
        Some(Self { name: "lookup".into(), inputs: Default::default(), steps: steps.into(), ..Self::clone(own) })
    }
}

fn each(items: &str, concurrency: usize, body: Step) -> Result<Action, String> {
    Ok(Action::ForEach {
        items: Template::parse_text(items)?,
        variable: "item".into(),
        concurrency,
        body: Block::from([body]),
    })
}

fn step(id: &str, action: Action, waits: impl IntoIterator<Item = usize>) -> Step {
    Step { waits: waits.into_iter().collect(), ..Step::new(id, action) }
}
