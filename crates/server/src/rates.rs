//! How many requests a minute each token may make. Tokens with one name share their allowance.

use std::num::NonZeroU32;

use axum::http::StatusCode;
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use sayso_config::Limits;
use sayso_policy::principal::{Principal, Role};
use sayso_telemetry::metrics::REFUSALS;

use crate::problem::{Problem, Result};

/// A coding agent's hook speaks up twice for every file that is read, so it has this many times an agent's allowance.
const HOOK_FACTOR: u32 = 20;

pub struct Rates {
    agents: Option<Rate>,
    people: Option<Rate>,
    hooks: Option<Rate>,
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
            hooks: rate(
                "agent_requests_per_minute",
                Some(limits.agent_requests_per_minute.saturating_mul(HOOK_FACTOR)),
            ),
            people: rate("person_requests_per_minute", limits.person_requests_per_minute),
        }
    }

    /// Counts one request, and refuses it if it is one too many. `is_urgent` is asked only then.
    pub fn count(&self, by: &Principal, is_urgent: impl FnOnce() -> bool) -> Result<()> {
        Self::spend(if by.role <= Role::Agent { &self.agents } else { &self.people }, by, is_urgent)
    }

    pub fn count_a_hooks(&self, by: &Principal) -> Result<()> {
        Self::spend(&self.hooks, by, || false)
    }

    fn spend(rate: &Option<Rate>, by: &Principal, is_urgent: impl FnOnce() -> bool) -> Result<()> {
        let Some(rate) = rate else { return Ok(()) };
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

#[cfg(test)]
mod tests {
    use axum::response::IntoResponse;

    use super::*;

    /// How many of five requests are let through.
    fn admitted(rates: &Rates, name: &str, role: Role, is_urgent: bool) -> usize {
        (0..5).filter(|_| rates.count(&Principal::new(name, role), || is_urgent).is_ok()).count()
    }

    #[test]
    fn each_name_has_the_allowance_of_its_role() {
        for (person_requests_per_minute, for_people) in [(None, 5), (Some(2), 2)] {
            let rates =
                Rates::new(&Limits { agent_requests_per_minute: 1, person_requests_per_minute, ..Limits::default() });
            for (name, role, allowed) in [
                ("bot", Role::Agent, 1),
                ("other", Role::Agent, 1),
                ("scraper", Role::Metrics, 1),
                ("bo", Role::Approver, for_people),
                ("ann", Role::Owner, for_people),
            ] {
                assert_eq!(admitted(&rates, name, role, false), allowed, "{name}");
            }
        }
    }

    #[test]
    fn a_token_over_its_rate_is_told_how_long_to_wait_and_has_as_many_urgent_requests_again() {
        let rates = Rates::new(&Limits { agent_requests_per_minute: 1, ..Limits::default() });
        assert_eq!([false, true].map(|is_urgent| admitted(&rates, "bot", Role::Agent, is_urgent)), [1, 1]);

        let refusal = rates.count(&Principal::new("bot", Role::Agent), || false).unwrap_err();
        let response = refusal.clone().into_response();
        let seconds: u64 = response.headers()["retry-after"].to_str().unwrap().parse().unwrap();
        assert!((30..=61).contains(&seconds), "{seconds}");
        let why = format!("this token is over `agent_requests_per_minute`; try again in {seconds} s");
        assert_eq!((refusal.status, refusal.detail), (429, why));
    }
}
