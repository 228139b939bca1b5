//! What keeps one run from taking a whole process: a bound on what it holds, and breaks in its work.

use sayso_workflow::bounds::weight;
use sayso_workflow::expr;

use super::input::Effect;
use super::machine::Machine;
use super::record::{Change, Record};
use super::state::{ROOT, Run};
use crate::status::Status;

const MOST_WEIGHT: usize = 256 << 20;
/// What one instance of a step weighs by itself.
const STEP_WEIGHT: usize = 512;
/// How much work expressions may do in one transition before no further step begins in it.
const WORK_AT_ONCE: usize = 16 << 20;

impl Change {
    /// The weight of the values that it brings into a run.
    pub(super) fn weight(&self) -> usize {
        match self {
            Self::Opened(value) | Self::Thinking(value) | Self::Late(value) | Self::Suspected(value) => weight(value),
            Self::Called { args: value, .. } | Self::Resolved { value, .. } => value.as_ref().map_or(0, weight),
            Self::Held { approval, .. } => weight(&approval.args) + approval.context.as_ref().map_or(0, String::len),
            Self::Asked(question) => question.question.len() + question.options.iter().map(String::len).sum::<usize>(),
            Self::Planned { calls, .. } => weight(&serde_json::json!(calls)),
            Self::Interrupted(round) => weight(&round.state),
            Self::Finished(ending) => {
                let texts = [&ending.error, &ending.notice].into_iter().flatten().map(String::len).sum::<usize>();
                texts + weight(&ending.output) + ending.withheld.as_ref().map_or(0, |(_, args)| weight(args))
            }
            Self::Entered
            | Self::Spent { .. }
            | Self::Sleeping { .. }
            | Self::Parked { .. }
            | Self::BackedOff { .. } => 0,
        }
    }
}

impl Run {
    /// Roughly how many bytes it holds.
    pub fn weight(&self) -> usize {
        let inherited = self.spec.inherited.iter().flat_map(|it| it.kept.values().map(|kept| &kept.output));
        self.weight + self.nodes.len() * STEP_WEIGHT + inherited.chain([&self.spec.input]).map(weight).sum::<usize>()
    }
}

impl Machine<'_> {
    /// Stops a run that has more to do, and already holds too much.
    pub fn stop_if_too_heavy(&mut self) {
        let run = &self.run;
        let is_going = run.stopped.is_none() && run.frames[ROOT].unfinished > 0;
        if is_going && run.weight + run.nodes.len() * STEP_WEIGHT > MOST_WEIGHT {
            let cure = "keep large values in files, or split the work over several runs";
            self.stop(Status::Failed, format!("the run holds more than {} MiB; {cure}", MOST_WEIGHT >> 20));
        }
    }

    pub fn needs_a_break(&self) -> bool {
        self.run.resting || expr::work_done().wrapping_sub(self.work_before) > WORK_AT_ONCE
    }

    /// Leaves the steps that are ready to a later transition, so that a cancel and other runs can come between.
    pub fn rest(&mut self) {
        if !self.run.paused {
            self.write(Record::Paused);
        }
        if !std::mem::replace(&mut self.run.resting, true) {
            self.out.effects.push(Effect::Rest);
        }
    }
}
