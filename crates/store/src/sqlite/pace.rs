//! Decides whether a short operation is done on the calling thread or handed to another.
//!
//! On a fast disk, waking another thread and being woken by it take as long as the operation. On a slow one, the
//! calling thread has other requests to serve. So operations stay with their callers only while they are quick.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

const QUICK: Duration = Duration::from_millis(1);
/// How many in a row must have been quick.
const STREAK: u32 = 4;

#[derive(Default)]
pub struct Pace {
    streak: AtomicU32,
}

impl Pace {
    pub fn is_quick(&self) -> bool {
        self.streak.load(Ordering::Relaxed) >= STREAK
    }

    pub fn reset(&self) {
        self.streak.store(0, Ordering::Relaxed);
    }

    pub fn time<T>(&self, operation: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let outcome = operation();
        if began.elapsed() > QUICK {
            self.reset();
        } else if !self.is_quick() {
            self.streak.fetch_add(1, Ordering::Relaxed);
        }
        outcome
    }
}
