//! The threads that the servers run on, and waiting for what they see.

use std::net::SocketAddr;
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

/// How long any wait lasts before it fails the test. It is long, because a busy machine is no fault.
pub const TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build().expect("a runtime starts"));

/// Unlike `Runtime::block_on`, this may be called from inside another runtime.
pub(crate) fn block_on<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, receiver) = mpsc::channel();
    RUNTIME.spawn(async move { sender.send(work.await).is_ok() });
    receiver.recv().expect("the background task ends without a panic")
}

/// Waits until `holds` is true of the watched state, and says whether it came to that.
pub(crate) fn wait_until<T: Send + Sync + 'static>(
    state: &watch::Sender<T>,
    holds: impl Fn(&T) -> bool + Send + 'static,
) -> bool {
    let mut state = state.subscribe();
    block_on(async move { tokio::time::timeout(TIMEOUT, state.wait_for(holds)).await.is_ok() })
}

/// Asks `probe` again and again until it gives a value. For what has no event to wait on.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub(crate) fn listen() -> (TcpListener, SocketAddr) {
    let listener = block_on(TcpListener::bind("127.0.0.1:0")).expect("a loopback port is free");
    let address = listener.local_addr().expect("a listener has an address");
    (listener, address)
}

/// Serves any router on a loopback port, until it is dropped.
pub struct HttpServer {
    address: SocketAddr,
    _stop: DropGuard,
}

impl HttpServer {
    pub fn start(router: Router) -> Self {
        let (listener, address) = listen();
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let stop = CancellationToken::new();
        let serving = axum::serve(listener, router.layer(DefaultBodyLimit::disable()));
        RUNTIME.spawn(serving.with_graceful_shutdown(stop.clone().cancelled_owned()).into_future());
        Self { address, _stop: stop.drop_guard() }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// `path` starts with a slash, or is empty.
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }
}
