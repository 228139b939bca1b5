//! What the handlers share, and the two doors to them: the network's, and the owner's own.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};

use axum::middleware::{from_fn, from_fn_with_state};
use axum::{Extension, Router};
use sayso_chat::Chat;
use sayso_engine::Engine;
use sayso_policy::principal::Principal;
use sayso_telegram::Telegram;
use sayso_telemetry::Queue;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::console::{self, Attempts};
use crate::extract::Caller;
use crate::guard::{self, Guard};
use crate::{gateway, read_queue, routes};

/// Clones share everything.
#[derive(Clone)]
pub struct Api {
    pub(crate) engine: Engine,
    pub(crate) chat: Chat,
    pub telegram: Telegram,
    pub(crate) closing: CancellationToken,
    /// Turns run apart from their requests, so that none is left half done by a client that goes away.
    pub(crate) turns: TaskTracker,
    /// Where the network's door is, once there is one.
    pub(crate) address: Arc<OnceLock<SocketAddr>>,
    pub(crate) attempts: Arc<Attempts>,
    /// The open WebSockets, which are no longer counted as connections.
    pub(crate) sockets: Queue,
}

impl Api {
    pub fn new(engine: Engine) -> Self {
        let chat = Chat::new(engine.clone());
        Self {
            telegram: Telegram::new(chat.clone()),
            sockets: Queue::new("websockets", engine.config().limits.connections.div_ceil(4)),
            chat,
            engine,
            closing: CancellationToken::new(),
            turns: TaskTracker::new(),
            address: Arc::default(),
            attempts: Arc::default(),
        }
    }

    /// The routes for a listener at `address`. They ask for a token or a session.
    pub fn network(&self, address: SocketAddr) -> Router {
        let guard = Guard::new(self.engine.clone(), *self.address.get_or_init(|| address));
        let private = routes::private().merge(gateway::routes(self)).layer(from_fn(read_queue::in_turn));
        routes::open()
            .merge(console::open(guard.clone()))
            .merge(private.layer(from_fn_with_state(guard.clone(), guard::sign_in)))
            .layer(from_fn_with_state(guard, crate::observe::observe))
            .with_state(self.clone())
    }

    /// The same routes, where every caller is the owner. They must never be reachable by anyone else.
    pub fn local(&self) -> Router {
        let owner = Caller { principal: Principal::local_owner(), local: true };
        routes::open().merge(routes::private()).layer(Extension(owner)).with_state(self.clone())
    }

    /// Makes this process the one that moves every run, and that goes on with the requests behind them.
    pub fn drive(&self) {
        self.engine.upkeep.drive();
        self.chat.watch_continuations();
    }

    /// Answers the requests that only wait for news, and waits for the turns in progress.
    pub async fn close(&self) {
        self.closing.cancel();
        self.turns.close();
        self.turns.wait().await;
    }
}
