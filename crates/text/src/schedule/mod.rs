//! When a schedule fires, and how that is read from words. The present is always an argument.

mod build;
mod change;
mod context;
mod cron;
mod find;

pub use find::{Found, find, find_change};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp};
use serde::{Deserialize, Serialize};

use crate::time::phrase::{DAY, Phrase};
use crate::time::{self, calendar};
use crate::{cited, duration, folded};

/// When a schedule fires. Its serialised form is a storage format: add to it, but never rename.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    #[serde(flatten)]
    rule: Rule,
    #[serde(with = "jiff::fmt::serde::tz::required")]
    zone: TimeZone,
    /// Nothing fires before this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    start: Option<Timestamp>,
    /// Nothing fires after this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    end: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Rule {
    /// Whenever any of them matches. "At 8:30 and 17:00" takes two, which differ only in their times.
    Cron {
        expressions: Vec<String>,
    },
    /// Whole days are counted on the calendar, so that the time of day holds when the clocks change.
    Interval {
        every: SignedDuration,
        first: Timestamp,
    },
    Once {
        at: Timestamp,
    },
}

impl Timing {
    /// Reads a cron expression, an ISO 8601 time, or a phrase such as `every weekday at 8` or `in 20 minutes`.
    pub fn parse(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Self, String> {
        Self::parse_noting(text, now, zone).map(|(timing, _)| timing)
    }

    /// Like [`Timing::parse`], with what it assumed.
    pub fn parse_noting(text: &str, now: Timestamp, zone: &TimeZone) -> Result<(Self, Vec<String>), String> {
        let (plain, mut assumptions) = (folded(text), Vec::new());
        let timing = if let Some(at) = time::exact(&plain, zone) {
            Self::new(Rule::Once { at }, zone, now, &mut assumptions).ahead_of(now)
        } else if let Some(phrase) = Phrase::whole(&plain).filter(|it| it.repeats() || it.names_a_moment()) {
            build::timing(&phrase, now, zone, &mut assumptions)
        } else if cron::resembles(&plain) {
            Self::from_cron(&plain, now, zone, &mut assumptions)
        } else {
            let examples =
                "write one such as `every weekday at 8`, `every 2 hours`, `tomorrow at 5pm` or `0 8 * * 1-5`";
            Err(format!("{} is not a schedule; {examples}", cited(text)))
        };
        Ok((timing?, assumptions))
    }

    /// Like [`Timing::parse`], but whatever `text` does not mention stays as it is.
    pub fn changed(&self, text: &str, now: Timestamp) -> Result<Self, String> {
        match Phrase::whole(&folded(text)) {
            Some(phrase) => change::timing(phrase, self, now, &mut Vec::new()),
            None => Self::parse(text, now, &self.zone),
        }
    }

    /// The first firing that is later than `after`.
    pub fn next_after(&self, after: Timestamp) -> Option<Timestamp> {
        let before_start = self.start.and_then(|start| start.checked_sub(SignedDuration::from_secs(1)).ok());
        let after = before_start.map_or(after, |it| it.max(after));
        let next = match &self.rule {
            Rule::Cron { expressions } => {
                expressions.iter().filter_map(|it| cron::next_after(it, after, &self.zone)).min()
            }
            Rule::Interval { every, first } => self.next_round(*every, *first, after),
            Rule::Once { at } => Some(*at).filter(|at| *at > after),
        };
        next.filter(|next| self.end.is_none_or(|end| *next <= end))
    }

    /// The firings that are later than `after`, in order.
    pub fn upcoming(&self, after: Timestamp) -> impl Iterator<Item = Timestamp> {
        std::iter::successors(self.next_after(after), |last| self.next_after(*last))
    }

    pub fn is_once(&self) -> bool {
        matches!(self.rule, Rule::Once { .. })
    }

    /// The zone whose clocks it follows.
    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// The same timing, with no firing later than `end`.
    pub fn until(self, end: Option<Timestamp>) -> Self {
        Self { end, ..self }
    }

    pub fn end(&self) -> Option<Timestamp> {
        self.end
    }

    /// `every weekday at 08:00 (Europe/Berlin)`
    pub fn describe(&self) -> String {
        let rule = match &self.rule {
            Rule::Cron { expressions } => cron::describe(expressions),
            Rule::Interval { every, first } => {
                let length = duration::describe(*every);
                let length = if length.split(' ').count() == 2 { length.trim_start_matches("1 ") } else { &length };
                format!("every {length}, first on {}", self.spell(*first))
            }
            Rule::Once { at } => format!("once, on {}", self.spell(*at)),
        };
        let start = self.start.map(|start| format!(", from {}", calendar::spell(self.zone.to_datetime(start).date())));
        let end = self.end.map(|end| format!(", until {}", self.spell(end).trim_end_matches(" at 23:59:59")));
        format!(
            "{rule}{}{} ({})",
            start.unwrap_or_default(),
            end.unwrap_or_default(),
            zone_name(&self.zone).unwrap_or_default()
        )
    }

    /// `Monday 1 March 2027 at 08:00`, on the clocks of this timing's zone.
    pub fn spell(&self, moment: Timestamp) -> String {
        let local = self.zone.to_datetime(moment);
        let time = local.strftime(if local.second() == 0 { "%H:%M" } else { "%H:%M:%S" });
        format!("{} at {time}", calendar::spell(local.date()))
    }

    fn new(rule: Rule, zone: &TimeZone, now: Timestamp, assumptions: &mut Vec<String>) -> Self {
        let mut zone = zone.clone();
        if zone.is_unknown() || zone_name(&zone).is_none() {
            zone = TimeZone::fixed(zone.to_offset(now));
            assumptions.push(
                "the system's time zone has no name, so its present offset is kept all year; set `timezone`".into(),
            );
        }
        Self { rule, zone, start: None, end: None }
    }

    fn from_cron(text: &str, now: Timestamp, zone: &TimeZone, assumptions: &mut Vec<String>) -> Result<Self, String> {
        let (expression, named) = cron::read(text)?;
        Self::new(Rule::Cron { expressions: vec![expression] }, named.as_ref().unwrap_or(zone), now, assumptions)
            .ahead_of(now)
    }

    /// Refuses a timing that would never fire.
    fn ahead_of(self, now: Timestamp) -> Result<Self, String> {
        match (self.next_after(now), &self.rule) {
            (Some(_), _) => Ok(self),
            (None, Rule::Once { at }) => Err(format!("{} has already passed", self.spell(*at))),
            (None, _) => Err(format!("this would never fire: {}", self.describe())),
        }
    }

    fn next_round(&self, every: SignedDuration, first: Timestamp, after: Timestamp) -> Option<Timestamp> {
        let seconds = Some(every.as_secs()).filter(|it| *it > 0)?;
        let passed = (after.duration_since(first).as_secs() / seconds).max(0);
        let round = |number: i64| {
            let offset = number.checked_mul(seconds)?;
            if seconds % DAY.as_secs() != 0 {
                return first.checked_add(SignedDuration::from_secs(offset)).ok();
            }
            let days = Span::new().try_days(offset / DAY.as_secs()).ok()?;
            first.to_zoned_datetime(self.zone.clone()).checked_add(days).ok().map(|it| it.timestamp())
        };
        (passed..passed + 3).filter_map(round).find(|it| *it > after)
    }
}

fn zone_name(zone: &TimeZone) -> Option<String> {
    let name = jiff::fmt::temporal::DateTimePrinter::new().time_zone_to_string(zone).ok()?;
    Some(if name.starts_with(['+', '-']) { format!("UTC{name}") } else { name })
}
