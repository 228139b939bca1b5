//! Adds a part to a plan, drops one or replaces one. A plan that is its sentence's exact reading is planned afresh
//! from a changed sentence, so that "the result" follows. Any other plan gains or loses whole steps.

use sayso_text::{stems, tokenise};

use super::with_earlier_changes;
use crate::plan::draft::Draft;
use crate::plan::pattern::Match;
use crate::plan::sentence::{self, Clause};
use crate::plan::{Plan, PlanRequest, Proposal, exact};

pub fn change(plan: &Plan, found: &Match<'_>, request: &PlanRequest<'_>) -> Option<Plan> {
    // Where a part is gone, "it" must not fall back on an answer from before the plan.
    let request = &PlanRequest { earlier: request.earlier.filter(|_| !plan.from_model.is_empty()), ..request.clone() };
    let planned = |words: &str| match exact(&PlanRequest { words, ..request.clone() })? {
        Proposal::Plan(plan) => Some(with_earlier_changes(plan)),
        Proposal::Ask(_) | Proposal::NoTool { .. } => None,
    };
    match sentence::read(&mut Draft::new(request)) {
        Some(clauses) if planned(&plan.sentence).is_some_and(|it| it.steps() == plan.steps()) => {
            sentences(&plan.sentence, &clauses, found, request).iter().find_map(|it| planned(it))
        }
        _ => by_steps(plan, found, request),
    }
}

/// The sentences that the change may turn `old` into, the likeliest first.
fn sentences(old: &str, clauses: &[Clause], found: &Match<'_>, request: &PlanRequest<'_>) -> Vec<String> {
    let parts: Vec<_> = clauses.iter().map(|it| (it.follows, old.get(it.span.clone()).unwrap_or_default())).collect();
    // The sentence with `new` in the place of the clauses from `start` to `end`.
    let with = |start: usize, end: usize, new: Option<(bool, &str)>| {
        let all = parts.iter().copied().take(start).chain(new).chain(parts.iter().copied().skip(end));
        let joined = all.enumerate().map(|(at, (follows, text))| {
            [[" and ", ", then "][usize::from(follows)], text][usize::from(at == 0)..].concat()
        });
        joined.collect::<String>()
    };
    let (count, looks) = (parts.len(), clauses.iter().take_while(|it| it.only_looks).count());
    let only_looks = |words: &str| {
        let request = PlanRequest { words, earlier: None, ..request.clone() };
        sentence::read(&mut Draft::new(&request)).is_some_and(|clauses| clauses.iter().all(|it| it.only_looks))
    };
    if let Some(new) = found.get("also").map(|it| it.typed()) {
        // A further look-up belongs with the others, so that "the result" takes it in.
        let look = [new.to_owned(), format!("check {new}")].into_iter().find(|it| only_looks(it));
        let beside = look.map(|look| with(looks, looks, Some((false, &look))));
        beside.into_iter().chain([with(count, count, Some((true, new)))]).collect()
    } else if let Some(new) = found.get("then") {
        vec![with(count, count, Some((true, new.typed())))]
    } else if let Some(new) = found.get("other").map(|it| it.typed()) {
        let (start, end) = if only_looks(new) { (0, looks) } else { (count.saturating_sub(1).max(looks), count) };
        (start < end).then(|| with(start, end, Some((false, new)))).into_iter().collect()
    } else if let Some((word, new)) = found.value("old").zip(found.value("new")) {
        (old.matches(word).count() == 1)
            .then(|| old.replace(word, new.trim_start_matches("the ")))
            .into_iter()
            .collect()
    } else {
        let (wanted, tokens) = (stems(found.value("drop").unwrap_or_default()), tokenise(old));
        let Some(at) = tokens.iter().rposition(|it| !wanted.is_empty() && stems(&it.word) == wanted) else {
            return Vec::new();
        };
        let cut = |from: usize, to: usize| {
            let (first, last) = (tokens.get(from)?, tokens.get(to)?);
            Some([old.get(..first.span.start)?.trim_end(), old.get(last.span.end..)?].concat())
        };
        // One item of a list goes with its "and", and anything else with its clause.
        let start = at - usize::from(at > 0 && tokens[at - 1].is("the"));
        let after_and = start.checked_sub(1).filter(|at| tokens[*at].is("and ,")).and_then(|from| cut(from, at));
        let before_and = tokens.get(at + 1).filter(|it| it.is("and ,")).and_then(|_| cut(at, at + 1));
        let clause = clauses.iter().position(|it| it.span.contains(&tokens[at].span.start));
        [after_and, before_and, clause.map(|at| with(at, at + 1, None))].into_iter().flatten().collect()
    }
}

fn by_steps(plan: &Plan, found: &Match<'_>, request: &PlanRequest<'_>) -> Option<Plan> {
    let mut revised = plan.clone();
    if let Some(words) = found.get("also then").map(|it| it.typed()) {
        let request = PlanRequest { words, earlier: None, ..request.clone() };
        let mut draft = Draft::new(&request);
        draft.steps = plan.steps().to_vec();
        sentence::read(&mut draft)?;
        let Proposal::Plan(added) = draft.finish()? else { return None };
        *revised.document.get_mut("steps")? = added.steps().into();
        revised.assumptions.extend(added.assumptions);
        revised.sentence = format!("{}, and {words}", plan.sentence.trim_end_matches(['.', '!', '?']));
    } else {
        let wanted = stems(found.value("drop")?).pop()?;
        let is_meant = |step: &serde_json::Value| stems(step["tool"].as_str().unwrap_or_default()).contains(&wanted);
        let steps = revised.document.get_mut("steps")?.as_array_mut()?;
        steps.retain(|step| !is_meant(step));
        (steps.len() + 1 == plan.steps().len() && !steps.is_empty()).then_some(())?;
    }
    Some(revised)
}
