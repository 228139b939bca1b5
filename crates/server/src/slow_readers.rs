//! Bounds the memory that replies take while their clients do not read them.
//!
//! Each large reply is charged to its connection until it has been written. A connection that takes nothing for a while
//! drops itself: soon if the memory is wanted, and otherwise after [`SEND_TIMEOUT`].

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use futures::{TryStreamExt, stream};
use sayso_telemetry::metrics::REFUSALS;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::{Instant, Sleep, sleep, timeout};

const SMALL_REPLY: usize = 16 << 10;
const PIECE: usize = 64 << 10;
/// Past this, a large reply that can wait does, and its wait ends the connections that have stalled for `GRACE`.
const USUAL_UNREAD: usize = 24 << 20;
/// Replies that cannot wait, such as a call's result, end any stalled connection past this.
const MOST_UNREAD: usize = 64 << 20;
const SEND_TIMEOUT: Duration = Duration::from_secs(30);
const GRACE: Duration = Duration::from_millis(500);
const CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// The bytes charged to all connections. Its receivers are the replies that wait for room.
static UNREAD: LazyLock<watch::Sender<usize>> = LazyLock::new(watch::Sender::default);

/// Whether there is room for a reply of `size` bytes, now or before long.
pub async fn wait_for_room(size: usize) -> bool {
    size <= SMALL_REPLY || timeout(SEND_TIMEOUT, UNREAD.subscribe().wait_for(|it| *it < USUAL_UNREAD)).await.is_ok()
}

/// The bytes that one connection has yet to write.
#[derive(Clone, Default)]
pub struct Backlog(Arc<AtomicUsize>);

/// Counts until it is dropped.
pub struct Charge(Backlog, usize);

impl Backlog {
    pub fn charge(&self, size: usize) -> Option<Charge> {
        (size > SMALL_REPLY).then(|| {
            self.0.fetch_add(size, Ordering::Relaxed);
            UNREAD.send_modify(|all| *all += size);
            Charge(self.clone(), size)
        })
    }

    /// `body`, charged for as long as it is in memory. It is copied into small pieces, because the buffer that it was
    /// written in may be twice its size, and could not be freed until the end.
    pub fn metered(self, body: Body) -> Body {
        if body.size_hint().upper().is_some_and(|size| size <= SMALL_REPLY as u64) {
            return body;
        }
        let pieces = body.into_data_stream().map_ok(move |bytes| {
            let charged = |piece: &[u8]| Charged { _charge: self.charge(piece.len()), bytes: piece.into() };
            let pieces = bytes.chunks(PIECE).map(charged).map(Bytes::from_owner).map(Ok::<_, axum::Error>);
            stream::iter(pieces.collect::<Vec<_>>())
        });
        Body::from_stream(pieces.try_flatten())
    }

    fn must_go(&self, stalled: Duration) -> bool {
        let own = self.0.load(Ordering::Relaxed);
        let is_wanted = stalled >= GRACE && UNREAD.receiver_count() > 0;
        stalled >= SEND_TIMEOUT || own > 0 && (is_wanted || UNREAD.borrow().saturating_sub(own) > MOST_UNREAD)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.0.0.fetch_sub(self.1, Ordering::Relaxed);
        UNREAD.send_modify(|all| *all -= self.1);
    }
}

struct Charged {
    bytes: Box<[u8]>,
    _charge: Option<Charge>,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// A connection whose writes fail once its client has stalled for too long.
pub struct Watched {
    stream: TcpStream,
    backlog: Backlog,
    /// Since when a write has waited, and when to look at that again.
    stall: Option<(Instant, Pin<Box<Sleep>>)>,
}

impl Watched {
    pub fn new(stream: TcpStream, backlog: Backlog) -> Self {
        Self { stream, backlog, stall: None }
    }
}

impl AsyncWrite for Watched {
    fn poll_write_vectored(mut self: Pin<&mut Self>, cx: &mut Context, parts: &[IoSlice]) -> Poll<io::Result<usize>> {
        let Self { stream, backlog, stall } = &mut *self;
        if let Poll::Ready(written) = Pin::new(&mut *stream).poll_write_vectored(cx, parts) {
            *stall = None;
            return Poll::Ready(written);
        }
        let (since, check) = stall.get_or_insert_with(|| (Instant::now(), Box::pin(sleep(CHECK_INTERVAL))));
        while check.as_mut().poll(cx).is_ready() {
            if backlog.must_go(since.elapsed()) {
                REFUSALS.count(["slow_readers"]);
                // Or the system would go on holding what it has been given.
                let _ = stream.set_zero_linger();
                return Poll::Ready(Err(io::Error::new(io::ErrorKind::TimedOut, "the client does not read")));
            }
            check.as_mut().reset(Instant::now() + CHECK_INTERVAL);
        }
        Poll::Pending
    }

    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    /// Without it, hyper would copy each reply, and the copy would not be charged.
    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

impl AsyncRead for Watched {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}
