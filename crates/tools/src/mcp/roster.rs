//! The servers in force, and those that an edit has replaced but that still have calls to finish.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use sayso_config::ServerConfig;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::Server;
use crate::listing::Listing;
use crate::oauth::Login;

pub(crate) struct Roster {
    home: PathBuf,
    listing: Arc<Listing>,
    closing: CancellationToken,
    state: Mutex<State>,
    leaving: TaskTracker,
}

#[derive(Default)]
struct State {
    servers: BTreeMap<String, Arc<Server>>,
    /// Whether a new server should start without being asked.
    connected: bool,
}

impl Roster {
    pub fn new(home: &Path, listing: Arc<Listing>, closing: CancellationToken) -> Self {
        Self { home: home.into(), listing, closing, state: Mutex::default(), leaving: TaskTracker::new() }
    }

    /// Only a server that is reached in another way than before is started anew.
    pub fn arrange(&self, wanted: &BTreeMap<String, ServerConfig>) {
        let mut state = self.state.lock();
        let mut before = std::mem::take(&mut state.servers);
        for (name, config) in wanted {
            let server = match before.remove(name) {
                Some(server) if server.transport == config.transport => {
                    server.tools.configure(config);
                    server
                }
                old => {
                    let (login, closing) = (Login::of(&self.home, name, &config.transport), self.closing.child_token());
                    let server = Server::new(name, config, login, self.listing.clone(), closing, old.as_deref());
                    if let Some(old) = old {
                        self.leaving.spawn(async move { old.leave(true).await });
                    }
                    server
                }
            };
            if state.connected {
                server.start();
            }
            state.servers.insert(name.clone(), server);
        }
        for (name, old) in before {
            old.tools.fall_silent();
            self.listing.withdraw(&name);
            self.leaving.spawn(async move { old.leave(false).await });
        }
    }

    pub fn connect(&self) {
        let mut state = self.state.lock();
        state.connected = true;
        state.servers.values().for_each(Server::start);
    }

    pub fn all(&self) -> Vec<Arc<Server>> {
        self.state.lock().servers.values().cloned().collect()
    }

    /// The server `name`, which no edit stops while the token lives.
    pub fn engage(&self, name: &str) -> Option<(Arc<Server>, TaskTrackerToken)> {
        self.state.lock().servers.get(name).map(|server| (server.clone(), server.engagements.token()))
    }

    /// Waits until every server has closed, once `closing` is cancelled.
    pub async fn stopped(&self) {
        futures::future::join_all(self.all().iter().map(|server| server.stopped())).await;
        self.leaving.close();
        self.leaving.wait().await;
    }
}
