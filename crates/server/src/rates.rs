//! How many requests a minute each token may make. Tokens with one name share their allowance.

use std::num::NonZeroU32;

use axum::http::StatusCode;
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use sayso_config::Limits;
use sayso_policy::principal::{Principal, Role};
use sayso_telemetry::metrics::REFUSALS;

use crate::problem::{Problem, Result};

pub struct Rates {
    agents: Option<Rate>,
    people: Option<Rate>,
}

struct Rate {
    setting: &'static str,
    usual: DefaultKeyedRateLimiter<String>,
    /// The same allowance again, so that a client that has used up the first can still decide and cancel.
    urgent: DefaultKeyedRateLimiter<String>,
}

impl Rates {
    pub fn new(limits: &Limits) -> Self {
        let rate = |setting, a_minute: Option<u32>| {
            let quota = Quota::per_minute(NonZeroU32::new(a_minute?)?);
            Some(Rate { setting, usual: RateLimiter::keyed(quota), urgent: RateLimiter::keyed(quota) })
        };
        REFUSALS.add(["rate"], 0);
        Self {
            agents: rate("agent_requests_per_minute", Some(limits.agent_requests_per_minute)),
            people: rate("person_requests_per_minute", limits.person_requests_per_minute),
        }
    }

    /// Counts one request, and refuses it if it is one too many. `is_urgent` is asked only then.
    pub fn count(&self, by: &Principal, is_urgent: impl FnOnce() -> bool) -> Result<()> {
        let Some(rate) = (if by.role <= Role::Agent { &self.agents } else { &self.people }) else { return Ok(()) };
        let Err(later) = rate.usual.check_key(&by.name) else { return Ok(()) };
        if is_urgent() && rate.urgent.check_key(&by.name).is_ok() {
            return Ok(());
        }
        REFUSALS.count(["rate"]);
        let seconds = later.wait_time_from(rate.usual.clock().now()).as_secs() + 1;
        let why = format!("this token is over `{}`; try again in {seconds} s", rate.setting);
        Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, why).retry_after(seconds))
    }
}
