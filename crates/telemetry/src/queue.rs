//! A count of the work of one kind that is in progress, with a bound.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use prometheus::IntGauge;

use crate::metrics::{QUEUE_LENGTH, QUEUE_LIMIT, REFUSALS};

/// Clones share the count.
#[derive(Clone)]
pub struct Queue(Arc<Count>);

struct Count {
    name: &'static str,
    limit: usize,
    length: AtomicUsize,
    gauge: Option<IntGauge>,
}

/// Counted until it is dropped.
pub struct Place(Arc<Count>);

impl Queue {
    pub fn new(name: &'static str, limit: usize) -> Self {
        QUEUE_LIMIT.set([name], limit as u64);
        REFUSALS.add([name], 0);
        Self(Arc::new(Count { name, limit, length: AtomicUsize::new(0), gauge: QUEUE_LENGTH.of([name]) }))
    }

    pub fn limit(&self) -> usize {
        self.0.limit
    }

    /// A place, or `None` and one more refusal on record.
    pub fn enter(&self) -> Option<Place> {
        self.try_enter().or_else(|| {
            self.count_refusal();
            None
        })
    }

    /// A place if one is free. For a caller that may serve the work in another way.
    pub fn try_enter(&self) -> Option<Place> {
        let one_more = |length| (length < self.0.limit).then_some(length + 1);
        self.0.length.try_update(Ordering::Relaxed, Ordering::Relaxed, one_more).ok().map(|_| self.place())
    }

    /// A place even past the limit, for what must not be refused.
    pub fn insist(&self) -> Place {
        self.0.length.fetch_add(1, Ordering::Relaxed);
        self.place()
    }

    pub fn is_full(&self) -> bool {
        self.0.length.load(Ordering::Relaxed) >= self.0.limit
    }

    pub fn count_refusal(&self) {
        REFUSALS.count([self.0.name]);
    }

    fn place(&self) -> Place {
        self.0.gauge.iter().for_each(IntGauge::inc);
        Place(self.0.clone())
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.length.fetch_sub(1, Ordering::Relaxed);
        self.0.gauge.iter().for_each(IntGauge::dec);
    }
}
