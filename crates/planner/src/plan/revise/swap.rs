//! Puts one value in the place of another, wherever a plan or a call has it.

use sayso_text::{Kind, among};
use sayso_workflow::template::Template;
use serde_json::Value;

use crate::plan::Plan;
use crate::plan::pattern::Match;
use crate::plan::phrases::{operand, terms};

struct Swap {
    old: String,
    new: String,
}

impl Swap {
    /// With no old value named, it is the only one of the new one's kind: among the `calls`' targets, or else anywhere.
    fn read(found: &Match<'_>, calls: &[&Value]) -> Option<Self> {
        let (new, kind) = (found.value("new")?, terms::address_kind(found.token("new")?));
        let new = if kind == Some(Kind::Url) { terms::url(new) } else { new.into() };
        if let Some(old) = found.value("old").filter(|it| !it.is_empty()) {
            return Some(Self { old: old.into(), new });
        }
        let fields = |args: &&'_ Value| args.as_object().cloned().unwrap_or_default();
        let mut values: Vec<(bool, String)> = Vec::new();
        for args in calls.iter().map(fields) {
            for (name, value) in &args {
                let is_target = among(name, "to destination") || name == "path" && args.contains_key("content");
                let texts = value
                    .as_array()
                    .map_or(std::slice::from_ref(value), Vec::as_slice)
                    .iter()
                    .filter_map(Value::as_str);
                let is_like = |text: &&str| {
                    !text.contains(['\n', '$'])
                        && !among(name, "content body text command")
                        && Some(Kind::of(text)) == kind
                };
                values.extend(texts.filter(is_like).map(|text| (is_target, text.into())));
            }
        }
        let has_target = values.iter().any(|(is_target, _)| *is_target);
        // "Save it to b.txt" is not about the file that is read.
        (has_target || kind != Some(Kind::Path) || !found.has("to")).then_some(())?;
        let mut olds = values.into_iter().filter(|(is_target, _)| *is_target == has_target).map(|(_, text)| text);
        let old = olds.next()?;
        olds.all(|other| other == old).then_some(Self { old, new })
    }

    /// `text` with `new` wherever the old value stands by itself, and not as a piece of a longer name.
    fn replaced(&self, text: &str, new: &str) -> String {
        let joins = |c: char| c.is_alphanumeric() || "_-".contains(c);
        let mut replaced = text.to_owned();
        for (at, old) in text.rmatch_indices(&self.old) {
            let (before, after) = (text.split_at(at).0, text.split_at(at + old.len()).1);
            let is_in_expression = before.rfind("${{") > before.rfind("}}");
            if !before.strip_suffix(['.', '@']).unwrap_or(before).ends_with(joins)
                && !after.strip_prefix(['.', '@']).unwrap_or(after).starts_with(joins)
                && !is_in_expression
            {
                replaced.replace_range(at..at + old.len(), new);
            }
        }
        replaced
    }

    /// Gives the names of the arguments that changed.
    fn apply(&self, args: &mut Value, quote: fn(&str) -> String) -> Vec<String> {
        let fields = args.as_object_mut().into_iter().flatten();
        let changed = fields.filter_map(|(name, value)| {
            let (before, is_path) = (value.clone(), Kind::of(&self.old) == Kind::Path);
            self.replace_in(
                value,
                &quote(&if name == "command" && is_path { operand(&self.new) } else { self.new.clone() }),
            );
            (*value != before).then(|| name.clone())
        });
        changed.collect()
    }

    fn replace_in(&self, value: &mut Value, new: &str) {
        match value {
            Value::String(text) => *text = self.replaced(text, new),
            Value::Number(number) if number.to_string() == self.old => {
                *value = new.parse().map_or(value.clone(), Value::Number)
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.replace_in(item, new)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.replace_in(field, new)),
            _ => {}
        }
    }
}

pub fn in_arguments(args: &mut Value, found: &Match<'_>) -> Option<()> {
    Swap::read(found, &[args]).map(|swap| drop(swap.apply(args, str::to_owned)))
}

/// Swaps a path, an address or a channel in every step, and in the sentence.
pub fn in_plan(plan: &Plan, found: &Match<'_>) -> Option<Plan> {
    let [new] = found.get("new")?.tokens else { return None };
    terms::address_kind(new)?;
    let swap = Swap::read(found, &plan.steps().iter().map(|step| &step["args"]).collect::<Vec<_>>())?;
    let mut plan = plan.clone();
    for step in plan.document.get_mut("steps")?.as_array_mut()? {
        let changed = step.get_mut("args").map(|args| swap.apply(args, Template::quote)).unwrap_or_default();
        let is_now_said = |name: &String| changed.contains(name) && step["args"][name] == swap.new;
        plan.from_model.retain(|(id, name)| step["id"] != *id || !is_now_said(name));
    }
    let is_said = swap.replaced(&plan.sentence, "") != plan.sentence;
    let spelt = if swap.new.contains(' ') { format!("\"{}\"", swap.new) } else { swap.new.clone() };
    plan.sentence = swap.replaced(&plan.sentence, &spelt);
    plan.answers.iter_mut().for_each(|(_, answer)| *answer = swap.replaced(answer, &swap.new));
    // What was assumed about a value that the person never gave no longer holds.
    plan.assumptions.retain(|assumption| is_said || !assumption.contains(&swap.old));
    plan.assumptions.iter_mut().for_each(|assumption| *assumption = swap.replaced(assumption, &swap.new));
    Some(plan)
}
