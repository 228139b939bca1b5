//! The note of a message that did not arrive, which the console and `sayso doctor` show for a day.

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use sayso_engine::Kind;
use sayso_workflow::schema::DateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const REPORT_LIFE: SignedDuration = SignedDuration::from_hours(24);

/// The latest message to someone that did not arrive.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Undelivered {
    pub to: String,
    pub why: String,
    pub retrying: bool,
    #[schemars(with = "DateTime")]
    pub at: Timestamp,
}

impl Kind for Undelivered {
    const NAME: &'static str = "telegram_undelivered";

    fn due_at(&self) -> Option<Timestamp> {
        Some(self.at + REPORT_LIFE)
    }
}

impl fmt::Display for Undelivered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = if self.retrying { "is still being tried" } else { "was not delivered" };
        write!(f, "a message to {} {state}: {}", self.to, self.why)
    }
}
