//! The kinds of step that hold or join other steps.

use std::sync::Arc;

use sayso_text::cited;

use super::{Checker, check_within};
use crate::document::{Entry, Expected, Fields, Kind};
use crate::expr::{Expr, is_identifier, is_reserved};
use crate::syntax::{MOST_CONCURRENCY, MOST_ROUNDS};
use crate::template::Template;
use crate::{Action, Block, Step, Workflow};

const USUAL_CONCURRENCY: usize = 4;

impl Checker<'_> {
    /// `when` is `None` if the step has no `if`, and holds `None` if that is at fault.
    pub(super) fn branch(&mut self, entry: &Entry, fields: Fields, when: Option<Option<Expr>>) -> Option<Action> {
        let then = self.block(entry, &[], |_| ());
        let otherwise = fields.get("else").map_or(Some((Block::from([]), ())), |it| self.block(it, &[], |_| ()));
        let when = when.or_else(|| self.report.fail(entry.place, "`then` has no `if`", "add the condition"))??;
        Some(Action::Branch { when, then: then?.0, otherwise: otherwise?.0 })
    }

    pub(super) fn join(&mut self, entry: &Entry, fields: Fields) -> Option<Action> {
        let members = self.ids(entry);
        if members.is_empty() {
            return self.report.fail(entry.place, "`join` names no steps", "list them, as in `join: [a, b]`");
        }
        let (mut of, mut seen) = (Vec::new(), std::collections::HashSet::new());
        for &(id, place) in &members {
            let frame = self.frames.last()?;
            match frame.ids.get(id).filter(|&index| Some(index) < frame.ids.get(&frame.current)) {
                Some(&index) if seen.insert(index) => of.push(index),
                Some(_) => self.report.add(place, format!("{} is joined twice", cited(id)), Some("keep one".into())),
                None if self.frame_of(id).is_some() => {
                    let help = "a join names steps above it, in the same list".into();
                    self.report.add(place, format!("{} cannot be joined here", cited(id)), Some(help));
                }
                None => self.unknown_step(id, place),
            }
        }
        let all = members.len();
        let need = fields.get("need").map_or(Some(all), |it| self.report.number(it, 1..=all as u64))?;
        Some(Action::Join { of, need })
    }

    pub(super) fn for_each(&mut self, entry: &Entry, fields: Fields) -> Option<Action> {
        self.each(entry, fields, |checker, variables| {
            let help = "list them under `steps`, or add `tool`, `prompt`, `set` or `workflow` to this step";
            let steps = checker.report.required(fields, "steps", "this loop", help)?;
            Some(checker.block(steps, variables, |_| ())?.0)
        })
    }

    /// A loop whose one action is written in the same step. `timeout`, `retry` and `on_error` are for each item.
    pub(super) fn for_each_inline(&mut self, entry: &Entry, fields: Fields, body: &str) -> Option<Step> {
        // The inner step takes the loop's id, which is the only one that can hide no other step from it.
        let id = self.frames.last()?.current.clone();
        let action = self.each(entry, fields, |checker, variables| {
            let step = checker.within(entry.place, 1, variables, |checker| checker.leaf(fields.get(body)?, fields))?;
            Some(Block::from([Step { id: id.clone(), ..step }]))
        })?;
        Some(Step::new(id, action))
    }

    fn each(
        &mut self,
        entry: &Entry,
        fields: Fields,
        body: impl FnOnce(&mut Self, &[&str]) -> Option<Block>,
    ) -> Option<Action> {
        let items = match entry.value.kind {
            Kind::List(_) => self.template(&entry.value, &Expected::default()),
            _ if entry.value.as_text().is_some() => self.expr(entry).map(Template::Expr),
            _ => self.report.wrong(entry, "a list, or an expression that gives one"),
        };
        let variable =
            fields.get("as").and_then(|it| self.report.parsed(it, loop_variable)).unwrap_or_else(|| "item".into());
        let concurrency = fields.get("concurrency").and_then(|it| self.report.number(it, 1..=MOST_CONCURRENCY));
        let body = body(self, &[&variable, "index"])?;
        Some(Action::ForEach { items: items?, variable, concurrency: concurrency.unwrap_or(USUAL_CONCURRENCY), body })
    }

    pub(super) fn repeat(&mut self, entry: &Entry, fields: Fields) -> Option<Action> {
        let most = self.report.number(entry, 1..=MOST_ROUNDS);
        let steps = self.report.required(fields, "steps", "this loop", "list them under `steps`")?;
        let (body, until) = self.block(steps, &["index", "previous"], |checker| checker.expr(fields.get("until")?))?;
        Some(Action::Repeat { most: most?, until, body })
    }

    pub(super) fn sub_workflow(&mut self, entry: &Entry, fields: Fields) -> Option<Action> {
        let workflow = self.inline(entry);
        let input = self.workflow_input(workflow.as_ref(), entry, fields.get("input"));
        Some(Action::Workflow { workflow: Arc::new(workflow?), input: input? })
    }

    fn inline(&mut self, entry: &Entry) -> Option<Workflow> {
        let (name, place) = (self.literal_name(entry)?, entry.value.place);
        self.report.ok(place, super::valid_name(name))?;
        if self.shared.callers.iter().any(|caller| caller == name) {
            return self.report.fail(
                place,
                format!("the workflow {} runs itself", cited(name)),
                "use `repeat` for a loop",
            );
        }
        let Some(source) = (self.env.workflows)(name) else {
            let message = format!("there is no workflow called {}", cited(name));
            return self.report.fail(place, message, "use the name of a file in the home's `workflows` folder");
        };
        // Even a small one has a cost, which bounds the work when they fail before their steps are counted.
        let Some(left) = self.shared.bytes.checked_sub(source.len().max(256)) else {
            return self.report.fail(
                place,
                "the sub-workflows add up to more than 16 MiB",
                "run fewer, or use `for_each`",
            );
        };
        self.shared.bytes = left;
        self.shared.callers.push(name.into());
        let checked = check_within(&source, self.env, self.shared);
        self.shared.callers.pop();
        for fault in checked.as_ref().err().into_iter().flat_map(|faults| faults.iter().take(3)) {
            let message = format!("in the workflow {}, line {}: {}", cited(name), fault.line, fault.message);
            self.report.add(place, message, fault.help.clone());
        }
        checked.ok()
    }
}

fn loop_variable(name: &str) -> Result<String, String> {
    if is_identifier(name) && !is_reserved(name) && !["inputs", "steps", "run", "index", "previous"].contains(&name) {
        Ok(name.into())
    } else {
        Err(format!("{} cannot name a loop's item; use a word that has no other meaning, such as `entry`", cited(name)))
    }
}
