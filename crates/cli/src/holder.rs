//! Holding a home: the engine and the socket that go with its lock, and the order in which they stop.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use sayso_engine::{Engine, Setup};
use sayso_server::Api;
use tokio::time::timeout;

use crate::commands;
use crate::home::{Home, Lock};
use crate::output::remark;
use crate::socket::SocketServer;

/// After a signal, how long the turns in progress get, then the calls with effects, then the last replies. Together
/// they stay under the 30 seconds that service managers commonly allow.
const TURN_GRACE: Duration = Duration::from_secs(4);
const CALL_GRACE: Duration = Duration::from_secs(22);
const REPLY_GRACE: Duration = Duration::from_secs(2);
/// A wait that outlasts this is explained.
pub const NOTICEABLE: Duration = Duration::from_secs(1);

/// What a command does with a home that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HolderMode {
    /// Reads or notes something, and leaves. It moves no run, and others simply wait for it.
    Brief,
    /// Moves its own runs, and serves the socket meanwhile.
    Drive,
    /// Also takes up the runs that a crash left.
    Recover,
    /// Also fires every run's timers, and stays until it is told to stop.
    Stay,
}

pub struct Held {
    pub engine: Engine,
    pub api: Api,
    pub routes: Router,
    socket: Option<SocketServer>,
    // Last, so that it is the last to go.
    _lock: Lock,
}

impl Held {
    pub async fn open(home: &Home, lock: Lock, mode: HolderMode, workspace: Option<PathBuf>) -> Result<Self> {
        // A restore may have been killed while this process waited for the lock.
        commands::recover(home).await?;
        commands::refuse_to_drive_a_replaced_store(home, mode)?;
        let workspace = workspace.unwrap_or_else(|| home.workspace());
        let engine = Engine::open(Setup { home: home.path().to_owned(), config: home.config()?, workspace }).await?;
        let api = Api::new(engine.clone());
        let routes = api.local();
        let socket =
            (mode != HolderMode::Brief).then(|| SocketServer::start(&home.socket(), routes.clone())).transpose()?;
        Ok(Self { engine, api, routes, socket, _lock: lock })
    }

    /// Takes no more requests, and finishes those that came, however long they take.
    pub async fn finish_requests(&self) {
        let socket = async {
            if let Some(socket) = &self.socket {
                socket.finish().await;
            }
        };
        tokio::join!(socket, self.api.close());
    }

    /// Stops within a bounded time. `replies` ends once every other listener has sent its last reply.
    pub async fn drain(&self, replies: impl Future<Output = ()>) {
        self.socket.iter().for_each(SocketServer::refuse_more);
        let _ = timeout(TURN_GRACE, self.api.close()).await;
        let why = "Waiting for the calls in flight. Ctrl-C stops at once, and leaves them uncertain.";
        explained(self.engine.shutdown(CALL_GRACE), || why.into()).await;
        let _ = timeout(REPLY_GRACE, async { tokio::join!(self.finish_requests(), replies) }).await;
    }
}

/// Awaits `work`, and says `why` on standard error if that takes a while.
pub async fn explained<T>(work: impl Future<Output = T>, why: impl FnOnce() -> String) -> T {
    let mut work = std::pin::pin!(work);
    match timeout(NOTICEABLE, &mut work).await {
        Ok(done) => done,
        Err(_) => {
            remark(&why());
            work.await
        }
    }
}
