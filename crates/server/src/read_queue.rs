//! Has reads take turns. A small request can ask for a large run, so a crowd of them would otherwise take all the memory
//! and all the processors at once.
//!
//! One caller's identical reads queue among themselves first, so that they hold up no other read.

use std::collections::HashMap;
use std::convert::Infallible;
use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, LazyLock, Weak};
use std::time::{Duration, Instant};

use axum::body::HttpBody;
use axum::extract::{FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::extract::Caller;
use crate::observe::is_urgent;
use crate::problem::{Problem, Result};
use crate::slow_readers::wait_for_room;

const MOST_READS: usize = 4;
const MOST_IDENTICAL_READS: usize = 2;
/// These can take many seconds, so others go ahead of them.
const SLOW_ROUTES: [&str; 3] = ["/v1/doctor", "/v1/tools", "/v1/audit/verify"];

static READS: Semaphore = Semaphore::const_new(MOST_READS);
static URGENT_READS: Semaphore = Semaphore::const_new(MOST_READS);
static IDENTICAL_READS: LazyLock<Mutex<HashMap<u64, Weak<Semaphore>>>> = LazyLock::new(Mutex::default);

/// A read's turn. The default is that of a request which took none, as on the owner's socket.
#[derive(Clone, Default)]
pub struct ReadTurn(Option<Arc<Held>>);

struct Held {
    asked_at: Instant,
    queue: &'static Semaphore,
    permit: Mutex<Option<SemaphorePermit<'static>>>,
    _among_identical: Option<OwnedSemaphorePermit>,
}

impl ReadTurn {
    /// Reads with the same `key` are identical.
    pub async fn take(key: impl Hash, is_urgent: bool) -> Self {
        let (asked_at, queue) = (Instant::now(), if is_urgent { &URGENT_READS } else { &READS });
        let _among_identical = identical(key).acquire_owned().await.ok();
        Self(Some(Arc::new(Held { asked_at, queue, permit: Mutex::new(queue.acquire().await.ok()), _among_identical })))
    }

    /// Lets other reads go ahead during `wait`.
    pub async fn yielding<T>(&self, wait: impl Future<Output = T>) -> T {
        let Some(held) = &self.0 else { return wait.await };
        *held.permit.lock() = None;
        let outcome = wait.await;
        let permit = held.queue.acquire().await.ok();
        *held.permit.lock() = permit;
        outcome
    }

    /// What is left of `wait`, counted from when the read was asked for.
    pub fn left_of(&self, wait: Duration) -> Duration {
        self.0.as_ref().map_or(wait, |held| wait.saturating_sub(held.asked_at.elapsed()))
    }
}

fn identical(key: impl Hash) -> Arc<Semaphore> {
    let mut all = IDENTICAL_READS.lock();
    if all.len() == all.capacity() {
        all.retain(|_, queue| queue.strong_count() > 0);
    }
    let key = all.hasher().hash_one(key);
    all.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
        let queue = Arc::new(Semaphore::new(MOST_IDENTICAL_READS));
        all.insert(key, Arc::downgrade(&queue));
        queue
    })
}

impl<S: Sync> FromRequestParts<S> for ReadTurn {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(parts.extensions.get().cloned().unwrap_or_default())
    }
}

pub async fn in_turn(caller: Caller, mut request: Request, next: Next) -> Result<Response> {
    if !request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    let is_urgent = is_urgent(&request) || request.uri().path() == "/metrics";
    let turn = ReadTurn::take((caller.principal.name, request.uri().clone()), is_urgent).await;
    request.extensions_mut().insert(turn.clone());
    let is_slow = SLOW_ROUTES.contains(&request.uri().path());
    let response = if is_slow { turn.yielding(next.run(request)).await } else { next.run(request).await };
    let size = usize::try_from(response.body().size_hint().lower()).unwrap_or(usize::MAX);
    let why = "Sayso is busy: other clients are still reading large replies; try again shortly";
    if wait_for_room(size).await { Ok(response) } else { Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, why)) }
}
