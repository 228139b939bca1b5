//! A list of steps: their ids, and what each one waits for.

use sayso_text::cited;

use super::Checker;
use super::names::Frame;
use crate::document::{Entry, Node, Place};
use crate::expr::is_identifier;
use crate::order::Ties;
use crate::tool::Impact;
use crate::{Action, Block, Job, order};

const MOST_STEPS: usize = 100_000;
const MOST_WAITS: usize = 2_000_000;
const MOST_DEPTH: usize = 10;

impl Checker<'_> {
    /// Checks the steps under `entry`, and then runs `after` while they and `variables` are still in scope.
    pub(super) fn block<T>(
        &mut self,
        entry: &Entry,
        variables: &[&str],
        after: impl FnOnce(&mut Self) -> T,
    ) -> Option<(Block, T)> {
        let nodes = if entry.value.is_null() { &[] } else { self.report.list(entry)? };
        if nodes.is_empty() && entry.key == "steps" {
            return self.report.fail(
                entry.place,
                "`steps` is empty",
                "add a step, such as `- { id: now, tool: time.now }`",
            );
        }
        self.within(entry.place, nodes.len(), variables, |checker| {
            nodes.iter().enumerate().for_each(|(index, node)| checker.declare(index, node));
            let steps = checker.steps(entry.place, nodes);
            let after = after(checker);
            Some((steps?, after))
        })
    }

    /// Runs `work` in a new block of `steps` steps.
    pub(super) fn within<T>(
        &mut self,
        place: Place,
        steps: usize,
        variables: &[&str],
        work: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        self.shared.steps += steps;
        if self.shared.steps > MOST_STEPS {
            let message = format!("there are more than {MOST_STEPS} steps, counting those of sub-workflows");
            return self.report.fail(place, message, "use `for_each` for steps that repeat");
        }
        if self.shared.depth == MOST_DEPTH {
            let message = format!("branches, loops and sub-workflows are nested more than {MOST_DEPTH} deep");
            return self.report.fail(place, message, "flatten them");
        }
        self.shared.depth += 1;
        self.frames.push(Frame { variables: variables.iter().map(|&it| it.into()).collect(), ..Frame::default() });
        let result = work(self);
        self.shared.depth -= 1;
        if let (Some(left), Some(outer)) = (self.frames.pop(), self.frames.last()) {
            self.enclosed.extend(left.ids.into_keys().map(|id| (id, outer.current.clone())));
        }
        result
    }

    fn declare(&mut self, index: usize, node: &Node) {
        let Some((id, place)) = node.get("id").and_then(|it| Some((it.as_text()?, it.place))) else { return };
        if !is_identifier(id) || id.len() > 100 {
            let mended = id.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let help = match is_identifier(&mended) && mended != id {
                true => format!("use letters, digits and `_`, as in {}", cited(&mended)),
                false => {
                    "use up to 100 letters, digits and `_`, a letter first, but not `in`, `true` or `false`".into()
                }
            };
            self.report.add(place, format!("{} cannot be a step's id", cited(id)), Some(help));
        }
        if self.frame_of(id).is_some() {
            self.report.add(
                place,
                format!("the id {} is used twice", cited(id)),
                Some("rename one of the steps".into()),
            );
        } else if let Some(frame) = self.frames.last_mut() {
            frame.ids.insert(id.into(), index);
        }
    }

    fn steps(&mut self, place: Place, nodes: &[Node]) -> Option<Block> {
        let id = |index: usize| nodes.get(index).and_then(|node| node.get("id")?.as_text()).unwrap_or_default();
        let (mut steps, mut ties) = (Vec::new(), Vec::new());
        for (index, node) in nodes.iter().enumerate() {
            self.frames.last_mut()?.current = id(index).into();
            let step = self.step(node);
            let action = step.as_ref().map(|step| &step.action);
            ties.push(Ties {
                named: std::mem::take(&mut self.frames.last_mut()?.named).into_iter().collect(),
                in_written_order: node.get("needs").is_none(),
                has_effects: action.is_some_and(|action| self.has_effects(action)),
                members: if let Some(Action::Join { of, .. }) = action { of.clone() } else { Vec::new() },
            });
            steps.push(step);
        }
        self.frames.last_mut()?.current.clear();
        let Some(waits) = order::resolve(&ties, MOST_WAITS.saturating_sub(self.shared.waits)) else {
            let help = "put a `join` between the large groups of steps, or use `for_each`";
            return self.report.fail(place, "too many steps each wait for too many others", help);
        };
        self.shared.waits += waits.iter().map(Vec::len).sum::<usize>();
        for cycle in order::cycles(&waits) {
            let first = cycle.first().copied().unwrap_or_default();
            let ring: Vec<_> = cycle.iter().chain([&first]).map(|step| cited(id(*step))).collect();
            let message = format!("steps wait for each other: {}", sayso_text::show::clip(&ring.join(" → "), 300));
            let help = "move the step that is waited for above the others; steps with effects keep their written order";
            self.report.add(nodes.get(first).map_or(place, |node| node.place), message, Some(help.into()));
        }
        steps.into_iter().zip(waits).map(|(step, waits)| Some(crate::Step { waits, ..step? })).collect()
    }

    /// Whether a step with this action keeps its written order.
    fn has_effects(&self, action: &Action) -> bool {
        match action {
            Action::Tool { tool, .. } => self.env.catalog.get(tool).is_none_or(|tool| tool.impact != Impact::Lookup),
            Action::Wait(_) | Action::Ask { .. } | Action::Check { .. } | Action::Join { .. } => true,
            Action::Think { job, .. } => matches!(job, Job::Verdict | Job::Agent),
            _ => action.blocks().into_iter().flat_map(|block| block.iter()).any(|step| self.has_effects(&step.action)),
        }
    }
}
