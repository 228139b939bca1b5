//! A list of calls in words: a summary of one that is too long to read, and which of its calls were approved.

use std::collections::{BTreeMap, HashMap, HashSet};

use sayso_policy::preview::Preview;
use sayso_policy::secrets;
use sayso_text::show;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::card;
use crate::prompt::Approval;

/// A card shows each call of a list up to this long. A longer one gets a [`summary`].
pub const MOST_SHOWN: usize = 200;
/// How many values of one argument, or numbers of calls, are named.
const MOST_NAMED: usize = 10;
/// In characters.
const LONGEST_VALUE: usize = 120;

impl Approval {
    fn listed_calls(&self) -> &[Value] {
        self.args["calls"].as_array().filter(|_| self.is_list()).map_or(&[], Vec::as_slice)
    }

    /// For a list, the step of each call, in the card's order.
    pub fn steps(&self) -> Vec<String> {
        self.listed_calls().iter().map(|call| call["step"].as_str().unwrap_or_default().into()).collect()
    }
}

/// The card's text for a long list: for each tool, how many calls there are and what each argument holds.
pub fn summary(approval: &Approval) -> Option<String> {
    let calls = Some(approval.listed_calls()).filter(|calls| calls.len() > MOST_SHOWN)?;
    let mut by_tool = BTreeMap::<_, Vec<_>>::new();
    calls.iter().for_each(|call| by_tool.entry(call["tool"].as_str().unwrap_or_default()).or_default().push(call));
    let mut text = format!("Approve these {} calls?", calls.len());
    for (tool, calls) in by_tool {
        text += &format!("\n  {} to {}", calls.len(), show::line(tool));
        let (mut values, mut sources) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for call in &calls {
            for (name, value) in call["args"].as_object().into_iter().flatten() {
                values.entry(name).or_default().push(value);
            }
            sources.append(&mut serde_json::from_value(call["sources"].clone()).unwrap_or_default());
        }
        for (name, values) in values {
            let is_common = values.len() == calls.len() && values.iter().all(|it| *it == values[0]);
            let shown = if is_common { values[0].clone() } else { tally(&values, calls.len()).into() };
            text += &card::arguments(&json!({ name: shown }), &sources, "      ");
        }
        let effects: Vec<_> = calls.iter().filter_map(|call| call["preview"].get("summary")).collect();
        if !effects.is_empty() {
            text += &card::arguments(&json!({ "what they do": tally(&effects, calls.len()) }), &sources, "      ");
        }
    }
    text.extend(approval.args.get("next").map(|_| "\nMore items follow, which ask after these."));
    Some(text + &format!("\nThe console, and `sayso approvals {}`, show every call.", approval.id))
}

/// The values of one argument, with how often each comes. The rarest go first, since the odd one out matters most.
fn tally(values: &[&Value], calls: usize) -> String {
    let mut counts = HashMap::<_, (usize, usize)>::new();
    for (at, value) in values.iter().enumerate() {
        counts.entry(value.to_string()).or_insert((0, at)).0 += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, order)| *order);
    let line = |(value, (count, _)): &(String, (usize, usize))| {
        let times = if *count == 1 { String::new() } else { format!(" ({count} times)") };
        format!("\n{}{times}", show::line(&show::clip(value, LONGEST_VALUE)))
    };
    let mut text = format!("{} different, in {} of the {calls} calls:", counts.len(), values.len());
    match counts.as_slice() {
        [first @ .., last] if first.len() > MOST_NAMED => {
            text.extend(first.iter().take(MOST_NAMED - 1).map(line));
            text + &format!("\n… {} more", counts.len() - MOST_NAMED) + &line(last)
        }
        all => text + &all.iter().map(line).collect::<String>(),
    }
}

/// The calls whose steps are `chosen`, each whole and under its number.
pub fn calls(approval: &Approval, chosen: impl Fn(&str) -> bool) -> String {
    let call = |(number, call): (usize, &Value)| {
        let (tool, sources) = (call["tool"].as_str()?, serde_json::from_value(call["sources"].clone()));
        chosen(call["step"].as_str()?).then(|| {
            let mut args = card::arguments(&call["args"], &sources.unwrap_or_default(), "      ");
            args.extend(Preview::deserialize(&call["preview"]).ok().map(|it| it.text("      ")));
            let quoted = |it| format!("\n      Beside it, and not sent:{}", show::quote(&show::lines(it), "        "));
            format!(
                "\n  ({number}) {}{args}{}",
                show::line(tool),
                call["context"].as_str().map(quoted).unwrap_or_default()
            )
        })
    };
    (1..).zip(approval.listed_calls()).filter_map(call).collect()
}

/// Those of a list's `steps` that are not among the `approved`, as a journal has them.
pub fn left_out(steps: &[String], approved: &Value) -> Vec<String> {
    let approved: HashSet<_> = approved.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    steps.iter().filter(|step| !approved.contains(step.as_str())).cloned().collect()
}

/// Such as "11 of the 12 calls, without (3)". It has no arguments, so it may be said anywhere.
pub fn share(steps: &[String], left_out: &[String]) -> String {
    let left_out: HashSet<_> = left_out.iter().collect();
    let numbers = (1..).zip(steps).filter(|(_, step)| left_out.contains(step)).map(|(number, _)| format!("({number})"));
    let mut named: Vec<_> = numbers.take(MOST_NAMED).collect();
    named.extend((left_out.len() > MOST_NAMED).then(|| format!("and {} more", left_out.len() - MOST_NAMED)));
    match steps.len() {
        all if named.is_empty() => format!("all {all} calls"),
        all => format!("{} of the {all} calls, without {}", all.saturating_sub(left_out.len()), named.join(", ")),
    }
}

/// Enough of a call's arguments to tell it from the others of its list, on one line and with secrets masked.
pub(crate) fn in_brief(args: &Value) -> String {
    let mut args = args.clone();
    secrets::mask_value(&mut args);
    let argument =
        |(name, value): (&String, &Value)| format!("{name} = {}", show::clip(&value.to_string(), LONGEST_VALUE));
    show::line(&args.as_object().into_iter().flatten().map(argument).collect::<Vec<_>>().join(", "))
}
