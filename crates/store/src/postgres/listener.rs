//! Hears the hints of every process, on a connection of its own.

use std::sync::OnceLock;
use std::time::Duration;

use tokio::sync::broadcast::{Receiver, Sender};
use tokio::task::AbortHandle;
use tokio_postgres::AsyncMessage;

use super::server::{Server, in_time};
use super::wire::unescape;
use crate::{Hint, StoreError};

const PAUSE: Duration = Duration::from_millis(250);
/// A connection that only listens would not notice that the server is gone.
const PING: Duration = Duration::from_secs(10);
const BACKLOG: usize = 4096;

pub struct Listener {
    server: Server,
    hints: Sender<Hint>,
    /// Started when someone first wants hints.
    task: OnceLock<AbortHandle>,
}

impl Listener {
    pub fn new(server: Server) -> Self {
        Self { server, hints: Sender::new(BACKLOG), task: OnceLock::new() }
    }

    pub fn subscribe(&self) -> Receiver<Hint> {
        let hints = self.hints.subscribe();
        self.task.get_or_init(|| tokio::spawn(listen(self.server.clone(), self.hints.clone())).abort_handle());
        hints
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.task.get().into_iter().for_each(AbortHandle::abort);
    }
}

async fn listen(server: Server, hints: Sender<Hint>) {
    loop {
        if let Err(error) = hear(&server, &hints).await {
            tracing::debug!(%error, "hints are not being heard");
        }
        tokio::time::sleep(PAUSE).await;
    }
}

async fn hear(server: &Server, hints: &Sender<Hint>) -> Result<(), StoreError> {
    let (client, mut connection) = in_time(async { Ok(server.config.connect(server.tls.clone()).await?) }).await?;
    let messages = async {
        while let Some(message) = std::future::poll_fn(|cx| connection.poll_message(cx)).await {
            if let AsyncMessage::Notification(notification) = message? {
                let _ = hints.send(Hint::Said(unescape(notification.payload())));
            }
        }
        Ok(())
    };
    let upkeep = async {
        in_time(async { Ok(client.batch_execute("LISTEN sayso").await?) }).await?;
        let _ = hints.send(Hint::Missed);
        loop {
            tokio::time::sleep(PING).await;
            in_time(async { Ok(client.check_connection().await?) }).await?;
        }
    };
    tokio::select! {
        ended = messages => ended,
        ended = upkeep => ended,
    }
}
