//! Draws a plan: its steps in stages, with what the gate will say about each.

use std::collections::BTreeMap;

use sayso_engine::Error;
use sayso_machine::card;
use sayso_machine::event::{Body, Event, PlanCard, PlanStep};
use sayso_models::{ModelKind, ModelRole};
use sayso_policy::gate::{Gate, Ruling, Verdict, WITHHELD};
use sayso_policy::preview::{Preview, Sequence};
use sayso_policy::{gate, secrets};
use sayso_text::show;
use sayso_workflow::template::Template;
use sayso_workflow::tool::{Catalog, Tool};
use sayso_workflow::{Action, Block, Provenance, Step, Workflow};
use serde_json::{Value, json};

use crate::Chat;
use crate::conversation_state::Offer;
use crate::offer::PlanChoice;
use crate::turn::ActiveTurn;

/// Steps that can run together share a line while it stays this short.
const WIDEST_ROW: usize = 72;

struct Drawing<'a> {
    catalog: &'a Catalog,
    gate: Gate<'a>,
    /// The origin of what the requester gives.
    unmarked: Provenance,
    /// Whether the text goes to a chat service.
    is_exposed: bool,
    /// `None` for a plan that does not run now, whose files will have changed by then.
    sequence: Option<Sequence>,
    /// Without one, a step that could use a model only passes on what it is given.
    has_model: bool,
    steps: Vec<PlanStep>,
    warnings: Vec<String>,
    text: String,
}

impl Chat {
    /// A workflow's steps, as a plan's card would hold them.
    pub async fn outline(&self, caller: &str, workflow: &Workflow) -> Result<Vec<PlanStep>, Error> {
        let (policy, catalog) = (self.engine().rules.policy().await?, self.engine().settings.catalog_now());
        let workspace = self.engine().settings.default_workspace().to_string_lossy();
        let mut drawing = Drawing {
            catalog: &catalog,
            gate: policy.gate(caller, jiff::Timestamp::now()).within(&workspace),
            unmarked: Provenance::Words,
            is_exposed: false,
            sequence: None,
            has_model: self.engine().models().kind(ModelRole::Planner) != ModelKind::None,
            warnings: Vec::new(),
            steps: Vec::new(),
            text: String::new(),
        };
        drawing.block(&workflow.steps, "", "");
        Ok(drawing.steps)
    }
}

impl ActiveTurn {
    /// Whether this surface is kept from some of the plan's arguments.
    pub async fn hides_part_of(&self, offer: &Offer) -> Result<bool, Error> {
        let policy = self.engine().rules.policy().await?;
        let workspace = offer.request.workspace.to_string_lossy();
        let gate = policy.gate(&self.by.name, jiff::Timestamp::now()).within(&workspace);
        Ok(self.is_exposed() && has_private(&gate, &offer.workflow.steps))
    }

    /// The plan's calls in one line, if it has any. Any surface may show it, so it has no private arguments.
    pub async fn summary_of(&self, offer: &Offer) -> Result<Option<String>, Error> {
        let policy = self.engine().rules.policy().await?;
        let workspace = offer.request.workspace.to_string_lossy();
        let gate = policy.gate(&self.by.name, jiff::Timestamp::now()).within(&workspace);
        let calls = calls_in_words(&gate, &offer.workflow.steps);
        Ok((!calls.is_empty()).then(|| show::line(&show::clip(&calls.join("; "), 200))))
    }

    pub async fn plan_card(&self, offer: &Offer) -> Result<Event, Error> {
        let policy = self.engine().rules.policy().await?;
        let (catalog, request) = (self.engine().settings.catalog_soon().await, &offer.request);
        let text = format!("Plan: {}", show::line(&show::clip(&request.sentence, 200)));
        let workspace = request.workspace.to_string_lossy();
        let now = jiff::Timestamp::now();
        let gate = if offer.from_file { policy.gate(&self.by.name, now) } else { policy.gate_in_chat(&self.by, now) };
        let mut drawing = Drawing {
            catalog: &catalog,
            gate: gate.within(&workspace),
            unmarked: self.by.provenance(),
            is_exposed: self.is_exposed(),
            sequence: request.timing.is_none().then(Sequence::default),
            has_model: !offer.calls.is_empty() || self.engine().models().kind(ModelRole::Planner) != ModelKind::None,
            warnings: Vec::new(),
            steps: Vec::new(),
            text,
        };
        drawing.block(&offer.workflow.steps, "", "  ");
        let uses_workspace = drawing.steps.iter().filter_map(|step| step.tool.as_deref()).any(Tool::uses_workspace);
        let card = PlanCard {
            id: offer.id.clone(),
            sentence: request.sentence.clone(),
            steps: drawing.steps,
            workspace: uses_workspace.then(|| workspace.to_string()),
            assumptions: request.assumptions.iter().chain(&offer.plan.assumptions).cloned().collect(),
            left_out: offer.plan.left_out.clone(),
            warnings: drawing.warnings,
            schedule: match &offer.schedule_edit {
                Some(edit) => Some(edit.describe()),
                None => request.timing.as_ref().map(|timing| self.describe_timing(timing)),
            },
        };
        let mut text = drawing.text;
        let notes = [("Assumed", &card.assumptions), ("Left out", &card.left_out), ("Check", &card.warnings)];
        for (heading, note) in notes.into_iter().flat_map(|(heading, notes)| notes.iter().map(move |it| (heading, it)))
        {
            text += &format!("\n{heading}: {}", show::line(note));
        }
        text.extend(card.schedule.iter().map(|schedule| format!("\n{schedule}")));
        text.extend(offer.shortcut.iter().filter_map(|it| Some(format!("\n{}", it.explanation()?))));
        let choices: Vec<_> = PlanChoice::of(offer).into_iter().map(|choice| choice.label(offer)).collect();
        text.extend(card.workspace.iter().map(|folder| format!("\nIn {}.", show::line(folder))));
        text += &format!("\n{}", card::keys(&choices));
        Ok(Event::new(Body::Plan(card), text).offering(choices))
    }
}

fn calls_in_words(gate: &Gate<'_>, block: &Block) -> Vec<String> {
    let mut calls = Vec::new();
    for step in block.iter() {
        if let Action::Tool { tool, .. } = &step.action {
            let args = if is_private(gate, step) { Value::Null } else { details(step, Template::in_words) };
            let shown = |(name, value): (&String, &Value)| {
                format!("{name}: {}", show::clip(&value.as_str().map_or_else(|| value.to_string(), str::to_owned), 40))
            };
            let args: Vec<_> = args.as_object().into_iter().flatten().map(shown).collect();
            calls.push(if args.is_empty() { tool.clone() } else { format!("{tool} ({})", args.join(", ")) });
        }
        for inner in step.action.blocks() {
            calls.extend(calls_in_words(gate, inner));
        }
    }
    calls
}

impl Drawing<'_> {
    fn block(&mut self, block: &Block, prefix: &str, indent: &str) {
        let inner = format!("{indent}       ");
        for (number, stage) in stages(block).into_values().enumerate() {
            let lead = if number == 0 { "first" } else { "then " };
            let heads: Vec<_> = stage.iter().map(|step| self.head(step)).collect();
            let row = heads.join("  ‖  ");
            let bare = |step: &&Step| {
                details(step, Template::in_words).as_object().is_none_or(|it| it.is_empty())
                    && step.action.blocks().is_empty()
            };
            let side_by_side = row.chars().count() <= WIDEST_ROW && stage.iter().all(bare);
            if side_by_side {
                self.text += &format!("\n{indent}{lead}  {row}");
            }
            for (at, (step, head)) in stage.into_iter().zip(heads).enumerate() {
                let mut card = self.step(step, block, prefix);
                let preview = self.preview(step);
                let is_hidden = self.is_exposed && is_private(&self.gate, step);
                if !side_by_side {
                    self.text += &format!("\n{indent}{}  {head}", if at == 0 { lead } else { "  ‖  " });
                    let (given, indent) = (details(step, Template::in_words), format!("{inner}  "));
                    self.text += &match is_hidden {
                        true => format!("\n{indent}{WITHHELD}"),
                        false if self.is_exposed => card::arguments(&secrets::masked(&given), &card.sources, &indent),
                        false => card::arguments(&given, &card.sources, &indent),
                    };
                    self.text.extend(preview.iter().flatten().filter(|_| !is_hidden).map(|it| it.text(&indent)));
                }
                if let (Action::Tool { args: Template::Literal(args), sources, .. }, false) = (&step.action, is_hidden)
                {
                    self.warnings.extend(card::recipient_warnings(args, sources));
                    self.warnings
                        .extend(preview.clone().and_then(Result::err).map(|why| format!("As things stand, {why}.")));
                }
                card.preview = preview.and_then(Result::ok);
                let path = format!("{}.", card.id);
                self.steps.push(card);
                for (at, nested) in step.action.blocks().into_iter().enumerate().filter(|(_, it)| !it.is_empty()) {
                    self.text.extend((at > 0).then(|| format!("\n{inner}otherwise")));
                    self.block(nested, &path, &inner);
                }
            }
        }
    }

    fn preview(&mut self, step: &Step) -> Option<Result<Preview, String>> {
        let Action::Tool { tool, args, sources, .. } = &step.action else { return None };
        let gate = self.gate.with_origins(sources, self.unmarked);
        match args.as_literal() {
            _ if self.ruling(step)?.verdict == Verdict::Deny => None,
            _ if tool == "shell.run" => gate.preview(tool, &args.source(), gate::is_owners_code(args)),
            final_args => self.sequence.as_mut()?.preview(&gate, tool, final_args?, false),
        }
    }

    fn head(&self, step: &Step) -> String {
        let name = match &step.action {
            Action::Tool { tool, .. } => show::line(tool),
            Action::Think { .. } if self.has_model => format!("{} (a model)", step.id),
            action => format!("{} ({})", step.id, action.kind()),
        };
        match self.ruling(step) {
            Some(Ruling { verdict: Verdict::Ask, .. }) => format!("{name}  [needs approval]"),
            Some(Ruling { verdict: Verdict::Deny, reason, .. }) => {
                format!("{name}  [the rules deny it: {}]", show::line(&reason))
            }
            _ => name,
        }
    }

    fn ruling(&self, step: &Step) -> Option<Ruling> {
        let Action::Tool { tool, args, sources, .. } = &step.action else { return None };
        let tool = self.catalog.get(tool)?;
        let judge = if args.exprs().is_empty() { Gate::judge } else { Gate::foresee };
        Some(judge(&self.gate.with_origins(sources, self.unmarked), tool, &args.source()))
    }

    fn step(&self, step: &Step, block: &Block, prefix: &str) -> PlanStep {
        let (tool, args, mut sources) = match &step.action {
            Action::Tool { tool, args, sources, .. } => (Some(tool.clone()), args.source(), sources.clone()),
            _ => (None, details(step, Template::source), BTreeMap::new()),
        };
        let origins = tool.as_ref().map(|_| Provenance::of_each(&args, &sources, self.unmarked)).unwrap_or_default();
        sources.retain(|_, source| self.has_model || *source != Provenance::Model);
        let in_words = match &step.action {
            Action::Tool { args, .. } => args.in_words(),
            _ => details(step, Template::in_words),
        };
        PlanStep {
            id: format!("{prefix}{}", step.id),
            kind: step.action.kind().into(),
            // A tool that is out of reach now has no ruling, and must not look as if it were allowed.
            gated: self.ruling(step).map_or(tool.is_some(), |ruling| ruling.verdict != Verdict::Allow),
            denied: self.ruling(step).filter(|ruling| ruling.verdict == Verdict::Deny).map(|ruling| ruling.reason),
            needs: step.waits.iter().filter_map(|&wait| Some(format!("{prefix}{}", block.get(wait)?.id))).collect(),
            origins,
            args_in_words: Some(in_words).filter(|it| *it != args && it.is_object()),
            preview: None,
            tool,
            args,
            sources,
        }
    }
}

/// Whether the step is a call whose arguments stay out of chat services, or may once they are known, or a loop whose
/// items go into such a call.
fn is_private(gate: &Gate<'_>, step: &Step) -> bool {
    match &step.action {
        Action::Tool { tool, args, .. } => gate.is_link_only(tool, args.as_literal()),
        Action::ForEach { .. } => step.action.blocks().into_iter().any(|it| has_private(gate, it)),
        _ => false,
    }
}

pub(crate) fn has_private(gate: &Gate<'_>, block: &Block) -> bool {
    block.iter().any(|step| is_private(gate, step) || step.action.blocks().into_iter().any(|it| has_private(gate, it)))
}

/// What a step is given, as an object, with each value as `shown` has it.
fn details(step: &Step, shown: fn(&Template) -> Value) -> Value {
    let mut details = match &step.action {
        Action::Tool { args, .. } | Action::Think { input: args, .. } | Action::Workflow { input: args, .. } => {
            shown(args)
        }
        Action::Set(value) => json!({ "value": shown(value) }),
        Action::Check { that, .. } => json!({ "that": that.source() }),
        Action::Wait(time) => json!({ "time": shown(time) }),
        Action::Ask { question, options, .. } => {
            json!({ "question": shown(question), "options": options.as_ref().map(shown) })
        }
        Action::Branch { when, .. } => json!({ "if": when.source() }),
        Action::Join { need, .. } => json!({ "need": need }),
        Action::ForEach { items, .. } => json!({ "items": shown(items) }),
        Action::Repeat { most, until, .. } => json!({ "rounds": most, "until": until.as_ref().map(|it| it.source()) }),
    };
    if !details.is_object() {
        details = json!({ "arguments": details });
    }
    if let Some(fields) = details.as_object_mut() {
        fields.retain(|_, value| !value.is_null() || matches!(step.action, Action::Tool { .. }));
        fields.extend(step.condition.iter().map(|condition| ("only if".into(), condition.source().into())));
    }
    details
}

/// The steps by how many others must come before them.
fn stages(block: &Block) -> BTreeMap<usize, Vec<&Step>> {
    let mut depths = vec![0; block.len()];
    // A step may wait for one below it, so this repeats until nothing changes; there are no cycles.
    for _ in 0..block.len() {
        let mut changed = false;
        for (index, step) in block.iter().enumerate() {
            let depth =
                step.waits.iter().filter_map(|&wait| depths.get(wait)).map(|depth| depth + 1).max().unwrap_or(0);
            changed |= std::mem::replace(&mut depths[index], depth) != depth;
        }
        if !changed {
            break;
        }
    }
    let mut stages = BTreeMap::<_, Vec<_>>::new();
    depths.into_iter().zip(block.iter()).for_each(|(depth, step)| stages.entry(depth).or_default().push(step));
    stages
}
