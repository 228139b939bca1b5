//! The allocator.

use std::ffi::c_long;
use std::thread;
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PAUSE: Duration = Duration::from_secs(10);
/// In KiB. A freed block of this size goes back at once, or the copies of a large result would pile up. The language
/// model's buffers, which it frees and takes again for each layer, are smaller.
const LARGE_BLOCK: c_long = 3 << 10;

/// mimalloc gives freed memory back only in the course of later work, so an idle process would keep all that an
/// unloaded model or a large result had taken.
pub fn keep_giving_back() {
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, LARGE_BLOCK);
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

/// Until this is dropped, all freed memory goes back at once. That suits a start, whose garbage is never needed again, and
/// would cost steady work half as much CPU again.
pub struct Thrift(c_long);

impl Thrift {
    pub fn begin() -> Self {
        let usual = mimalloc::option_get(mimalloc::sys::mi_option_purge_delay);
        mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
        Self(usual)
    }
}

impl Drop for Thrift {
    fn drop(&mut self) {
        mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, self.0);
    }
}
