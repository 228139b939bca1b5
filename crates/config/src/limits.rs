//! `[limits]`: how much work one process takes on.

use sayso_workflow::document::Entry;

use super::read::Reader;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// For each agent.
    pub agent_requests_per_minute: u32,
    /// For the tokens of each owner or approver. `None` is no limit.
    pub person_requests_per_minute: Option<u32>,
    pub connections: usize,
    /// Turns that are answering or planning.
    pub turns: usize,
    pub moving_runs: usize,
    /// Calls that a model has not answered yet. `None` leaves it to the kind of model.
    pub model_calls: Option<usize>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            agent_requests_per_minute: 600,
            person_requests_per_minute: None,
            connections: 4096,
            turns: 256,
            moving_runs: 4096,
            model_calls: None,
        }
    }
}

impl Reader<'_> {
    pub fn limits(&mut self, entry: &Entry) -> Option<Limits> {
        let keys = [
            "agent_requests_per_minute",
            "person_requests_per_minute",
            "connections",
            "turns",
            "moving_runs",
            "model_calls",
        ];
        let fields = self.report.fields(&entry.value, "`[limits]`", &keys)?;
        let [agent, person, connections, turns, moving_runs, model_calls] =
            keys.map(|key| -> Option<u32> { self.report.number(fields.get(key)?, 1..=u32::MAX.into()) });
        let (usual, count) = (Limits::default(), |it: u32| it as usize);
        Some(Limits {
            agent_requests_per_minute: agent.unwrap_or(usual.agent_requests_per_minute),
            person_requests_per_minute: person,
            connections: connections.map_or(usual.connections, count),
            turns: turns.map_or(usual.turns, count),
            moving_runs: moving_runs.map_or(usual.moving_runs, count),
            model_calls: model_calls.map(count),
        })
    }
}
