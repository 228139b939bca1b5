//! Exact changes to a plan or to a held call. Words that are not wholly understood change nothing.

mod call;
mod parts;
mod swap;

use std::sync::LazyLock;

use sayso_workflow::template::{Template, quoted};
use serde_json::Value;

pub use self::call::revise_args;
use super::pattern::{Match, Pattern, Words};
use super::{Plan, PlanRequest, check, sentence};

/// Opens the key of an answer that records a changed argument, which goes on as `STEP.ARGUMENT`.
const CHANGED: &str = "changed ";

/// The forms of a change, each after the words that only say that it is one.
static CHANGE: LazyLock<Pattern> = LazyLock::new(|| {
    Pattern::new(
        "{ no | but | actually | sorry | , } ( \
          (replace | swap | change) loose=(old=TEXT (with | for) new=TEXT) \
        | [use | MAKE] [to=to] new=TEXT ([,] instead of | rather than | [,] not) [the] old=TEXT \
        | (change | set | make) [the] name=WORD to value=REST | [the] name=WORD should be value=REST \
        | (MAKE | use | to=(to | in | into | as)) new=(ADDRESS | NUMBER) [instead] \
        | other=SEND instead | then=SEND \
        | new=ADDRESS instead \
        | (say | MAKE say) said=REST \
        | (without | skip | leave out | no need (for | to)) [the] drop=WORD [step | part] \
        | (and then | then | after that | afterwards) then=REST \
        | (and also | also | and | plus) also=REST | also=TEXT (too | as well) \
        | other=REST instead )",
    )
});

/// What `read` makes of the change in `words`, if they have the form of one.
fn with_change<T>(words: &str, read: impl FnOnce(&Match<'_>) -> Option<T>) -> Option<T> {
    let source = &sayso_text::sentence(words);
    let tokens = sentence::tokens(source)?;
    let [_, core] = sentence::trimmed(Words { source, tokens: &tokens });
    read(&CHANGE.matches(core)?)
}

/// Whether `words` read as a change to a plan, rather than as a request of their own.
pub fn is_follow_up(words: &str) -> bool {
    static OPENS: LazyLock<Pattern> = LazyLock::new(|| Pattern::new("[actually] [,] MAKE REST | FIELD (: | =) REST"));
    let tokens = sentence::tokens(words).unwrap_or_default();
    let is_change = |found: &Match<'_>| {
        let is_foreign = found.has("loose")
            || found.get("said").is_some_and(|it| !it.has("instead"))
            || found.get("drop").is_some_and(|it| it.has("asking approval confirmation"));
        let is_time = found.has("to") && found.token("new").is_some_and(|it| it.kind == sayso_text::Kind::Number);
        let is_field = found.token("name").is_none_or(|it| it.is(super::phrases::terms::FIELDS));
        // "So after that we left" tells a story.
        let is_story = found.has("then") && tokens.first().is_some_and(|it| it.is("so ok okay"));
        Some(!is_foreign && !is_story && !is_time && is_field)
    };
    with_change(words, is_change).unwrap_or(false) || OPENS.matches(Words { source: words, tokens: &tokens }).is_some()
}

/// `plan` with the change that `words` ask for, or `None` if they ask for none that can be made exactly.
pub fn revise(plan: &Plan, words: &str, request: &PlanRequest<'_>) -> Option<Plan> {
    let request = &PlanRequest { words: &plan.sentence, answers: &plan.answers, ..request.clone() };
    let is_sound = |new: &Plan| new.steps() != plan.steps() && check(&new.document, request.catalog).is_ok();
    let swapped = with_change(words, |found| swap::in_plan(plan, found)).filter(is_sound);
    swapped
        .or_else(|| in_one_step(plan, words, request).filter(is_sound))
        .or_else(|| with_change(words, |found| parts::change(plan, found, request)).filter(is_sound))
}

/// Changes the arguments of the one step that the words fit. A step with effects goes before a look-up.
fn in_one_step(plan: &Plan, words: &str, request: &PlanRequest<'_>) -> Option<Plan> {
    let changed = plan.steps().iter().filter_map(|step| {
        let tool = request.catalog.get(step["tool"].as_str()?)?;
        let literal =
            |(name, value): (&String, &Value)| Some((name.clone(), Template::parse(value).ok()?.as_literal()?.clone()));
        let old = Value::Object(step["args"].as_object().into_iter().flatten().filter_map(literal).collect());
        let new = revise_args(tool, &old, words)?;
        Some((tool.impact != sayso_workflow::tool::Impact::Lookup, step["id"].as_str()?, old, new))
    });
    let (effects, lookups): (Vec<_>, Vec<_>) = changed.partition(|it| it.0);
    let [(_, id, old, new)] = &(if effects.is_empty() { lookups } else { effects })[..] else { return None };
    let mut revised = plan.clone();
    for name in new.as_object()?.keys().chain(old.as_object()?.keys()).filter(|name| old[name] != new[name]) {
        revised.answers.push((format!("{CHANGED}{id}.{name}"), new[name].to_string()));
    }
    Some(with_earlier_changes(revised))
}

/// `plan` with the arguments that the person has changed by name, which its sentence does not hold.
fn with_earlier_changes(mut plan: Plan) -> Plan {
    for (key, value) in &plan.answers {
        let Some((id, name)) = key.strip_prefix(CHANGED).and_then(|key| key.split_once('.')) else { continue };
        let mut steps = plan.document.get_mut("steps").and_then(Value::as_array_mut).into_iter().flatten();
        if let Some((step, value)) = steps.find(|step| step["id"] == id).zip(sayso_workflow::bounds::read(value).ok()) {
            let mut args = step["args"].as_object().cloned().unwrap_or_default();
            args.insert(name.into(), quoted(&value));
            args.retain(|it, _| it != name || !value.is_null());
            step["args"] = args.into();
            let is_outdated = |it: &String| {
                it.starts_with(&format!("`{name}` is ")) || name == "content" && it.contains("will be empty")
            };
            plan.assumptions.retain(|it| !is_outdated(it));
            plan.from_model.retain(|(step, argument)| step != id || argument != name);
        }
    }
    plan
}
