//! Accepts connections from the network, up to a limit, and drops those that say nothing or read nothing.
//!
//! Past the limit a few more are accepted for one prompt request each. An urgent request is served on them, and any
//! other is told to come back. So no number of idle or slow clients keeps a person from deciding.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::Request;
use axum::response::Response;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use sayso_engine::Error;
use sayso_telemetry::Queue;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

use crate::Problem;
use crate::slow_readers::{Backlog, Watched};

/// How many connections past the limit are open at once. Later ones wait in the system's backlog.
const RESERVE: usize = 128;
/// How long a connection may idle, or take over a request's headers. Load balancers commonly keep theirs for a minute.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
const OVERFLOW_TIMEOUT: Duration = Duration::from_secs(2);
const LARGEST_HEAD: usize = 64 << 10;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

/// Marks a request that came on a connection past the limit.
#[derive(Clone)]
pub(crate) struct Overflow(Queue);

impl Overflow {
    pub fn refusal(&self) -> Problem {
        self.0.count_refusal();
        Error::busy(self.0.limit(), "connections are open", "connections").into()
    }
}

/// Serves `routes` until `stop`, and then until each request that has come is answered.
pub async fn serve(listener: TcpListener, routes: Router, most: usize, stop: CancellationToken) {
    let (open, reserve, tasks) =
        (Queue::new("connections", most), Arc::new(Semaphore::new(RESERVE)), TaskTracker::new());
    let accepting = async {
        while let Ok(spare) = reserve.clone().acquire_owned().await {
            let stream = match listener.accept().await {
                Ok((stream, _)) => stream,
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                    continue;
                }
            };
            let place = open.try_enter().ok_or(spare);
            let overflow = place.is_err().then(|| Overflow(open.clone()));
            // A token of its own, because every poll of a shared one takes the same lock.
            let (routes, stop) = (routes.clone(), stop.child_token());
            tasks.spawn(async move {
                converse(stream, routes, overflow, stop).await;
                drop(place);
            });
        }
    };
    stop.run_until_cancelled(accepting).await;
    drop(listener);
    tasks.close();
    tasks.wait().await;
}

async fn converse(stream: TcpStream, routes: Router, overflow: Option<Overflow>, stop: CancellationToken) {
    let _ = stream.set_nodelay(true);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).max_buf_size(LARGEST_HEAD).keep_alive(overflow.is_none());
    http.header_read_timeout(if overflow.is_some() { OVERFLOW_TIMEOUT } else { HEAD_TIMEOUT });
    let backlog = Backlog::default();
    let (stream, of_requests) = (Watched::new(stream, backlog.clone()), backlog.clone());
    let routes = routes.map_request(move |mut request: Request<Incoming>| {
        overflow.iter().for_each(|it| drop(request.extensions_mut().insert(it.clone())));
        request.extensions_mut().insert(of_requests.clone());
        request
    });
    let service =
        TowerToHyperService::new(routes.map_response(|response: Response| response.map(|it| backlog.metered(it))));
    let mut connection = std::pin::pin!(http.serve_connection(TokioIo::new(stream), service).with_upgrades());
    let ended = tokio::select! {
        biased;
        ended = &mut connection => ended,
        () = stop.cancelled() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = ended {
        tracing::debug!("a connection ended: {error}");
    }
}
