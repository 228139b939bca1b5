//! The allocator.

use std::thread;
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PAUSE: Duration = Duration::from_secs(10);

/// mimalloc gives freed memory back only in the course of later work, so an idle process would keep all that an
/// unloaded model or a large result had taken.
pub fn keep_giving_back() {
    let giver = thread::Builder::new().name("memory".into()).spawn(|| {
        loop {
            thread::sleep(PAUSE);
            mimalloc::collect(true);
        }
    });
    if let Err(error) = giver {
        tracing::warn!("freed memory will be kept, because {error}");
    }
}
