//! Every metric. Each is made on its first use, and counting costs a hash look-up and an atomic addition.
//!
//! A label's value comes from a fixed list, or is the name of a server in the settings.

use std::sync::OnceLock;
use std::time::Instant;

use prometheus::core::Collector;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, Opts, TextEncoder};

/// The media type of [`render`]'s text.
pub const MEDIA_TYPE: &str = prometheus::TEXT_FORMAT;
const BUCKETS: [f64; 14] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 60.0, 300.0];

pub static TURNS: Timer<1> = Metric::new("sayso_turn_duration_seconds", "Turns, by lane.", ["lane"]);
pub static RUNS_STARTED: Counter<1> = Metric::new("sayso_runs_started_total", "Runs that started.", ["origin"]);
pub static RUNS_ENDED: Counter<1> = Metric::new("sayso_runs_ended_total", "Runs that ended.", ["status"]);
pub static CALLS: Timer<2> = Metric::new("sayso_call_duration_seconds", "Tool calls.", ["server", "outcome"]);
pub static VERDICTS: Counter<1> = Metric::new("sayso_verdicts_total", "What the gate said to calls.", ["verdict"]);
pub static DECISIONS: Counter<1> =
    Metric::new("sayso_decisions_total", "Approvals and questions that were closed.", ["status"]);
pub static UNCERTAIN: Counter<0> =
    Metric::new("sayso_uncertain_calls_total", "Calls that a person was asked to settle.", []);
pub static UNCERTAIN_RUNS: Gauge<0> =
    Metric::new("sayso_runs_uncertain", "Runs with a call that a person must settle, in the whole store.", []);
pub static WAITING: Gauge<1> =
    Metric::new("sayso_prompts_waiting", "Approvals and questions that wait, in the whole store.", ["kind"]);
pub static COMMITS: Timer<1> = Metric::new("sayso_commit_duration_seconds", "Commits to the store.", ["outcome"]);
pub static REQUESTS: Timer<3> = Metric::new(
    "sayso_http_request_duration_seconds",
    "Requests from the network, until the reply begins.",
    ["method", "route", "status"],
);
pub static MODEL_CALLS: Timer<2> =
    Metric::new("sayso_model_call_duration_seconds", "Calls to a language model.", ["role", "outcome"]);
pub static MODEL_TOKENS: Counter<1> = Metric::new("sayso_model_tokens_total", "Tokens that models used.", ["role"]);
pub static REFUSALS: Counter<1> = Metric::new("sayso_refusals_total", "Work that a limit turned away.", ["limit"]);
pub(crate) static QUEUE_LENGTH: Gauge<1> = Metric::new("sayso_queue_length", "What is in progress.", ["queue"]);
pub(crate) static QUEUE_LIMIT: Gauge<1> = Metric::new("sayso_queue_limit", "How much may be in progress.", ["queue"]);

pub type Counter<const LABELS: usize> = Metric<IntCounterVec, LABELS>;
pub type Gauge<const LABELS: usize> = Metric<IntGaugeVec, LABELS>;
pub type Timer<const LABELS: usize> = Metric<HistogramVec, LABELS>;

pub struct Metric<F, const LABELS: usize> {
    name: &'static str,
    help: &'static str,
    labels: [&'static str; LABELS],
    family: OnceLock<Option<F>>,
}

impl<F: Collector + Clone + 'static, const LABELS: usize> Metric<F, LABELS> {
    const fn new(name: &'static str, help: &'static str, labels: [&'static str; LABELS]) -> Self {
        Self { name, help, labels, family: OnceLock::new() }
    }

    fn family(&self, make: impl FnOnce(Opts, &[&str]) -> prometheus::Result<F>) -> Option<&F> {
        let register = || {
            let family = make(Opts::new(self.name, self.help), &self.labels).ok()?;
            prometheus::register(Box::new(family.clone())).ok().map(|()| family)
        };
        self.family.get_or_init(register).as_ref()
    }
}

impl<const LABELS: usize> Counter<LABELS> {
    pub fn add(&self, labels: [&str; LABELS], amount: u64) {
        if let Some(family) = self.family(IntCounterVec::new) {
            family.with_label_values(&labels).inc_by(amount);
        }
    }

    pub fn count(&self, labels: [&str; LABELS]) {
        self.add(labels, 1);
    }
}

impl<const LABELS: usize> Gauge<LABELS> {
    pub(crate) fn of(&self, labels: [&str; LABELS]) -> Option<IntGauge> {
        Some(self.family(IntGaugeVec::new)?.with_label_values(&labels))
    }

    pub fn set(&self, labels: [&str; LABELS], value: u64) {
        self.of(labels).inspect(|gauge| gauge.set(value.try_into().unwrap_or(i64::MAX)));
    }
}

impl<const LABELS: usize> Timer<LABELS> {
    /// Counts something that started at `began` and has just ended.
    pub fn since(&self, labels: [&str; LABELS], began: Instant) {
        let make = |opts, names: &[&str]| HistogramVec::new(HistogramOpts::from(opts).buckets(BUCKETS.into()), names);
        if let Some(family) = self.family(make) {
            family.with_label_values(&labels).observe(began.elapsed().as_secs_f64());
        }
    }
}

/// Everything so far, in Prometheus's text format.
pub fn render() -> String {
    TextEncoder::new().encode_to_string(&prometheus::gather()).unwrap_or_default()
}
