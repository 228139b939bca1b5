//! Puts one server's tools in the catalog, as the owner trusts them now.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sayso_config::ServerConfig;

use super::offering::{self, Listed};
use crate::listing::Listing;

/// What a server listed, or why it is down.
type Heard = Result<Vec<Listed>, String>;

pub(super) struct Publisher {
    server: String,
    listing: Arc<Listing>,
    state: Mutex<State>,
}

struct State {
    config: ServerConfig,
    heard: Heard,
    /// Set once the server is replaced or removed. Its name in the catalog is then no longer its own.
    silent: bool,
}

impl Publisher {
    /// The tools of the server that this one replaces stay listed until it has answered, so that calls wait for it.
    pub fn new(server: &str, config: &ServerConfig, listing: Arc<Listing>, replaced: Option<&Self>) -> Self {
        let heard = replaced.and_then(Self::fall_silent);
        let heard = heard.ok_or_else(|| "it has not connected yet; try again in a moment".into());
        let state = Mutex::new(State { config: config.clone(), heard, silent: false });
        let publisher = Self { server: server.into(), listing, state };
        publisher.publish(&publisher.state.lock());
        publisher
    }

    pub fn hear(&self, heard: Heard) {
        let mut state = self.state.lock();
        state.heard = heard;
        self.publish(&state);
    }

    pub fn configure(&self, config: &ServerConfig) {
        let mut state = self.state.lock();
        if state.config != *config {
            state.config = config.clone();
            self.publish(&state);
        }
    }

    /// Publishes nothing more, and gives the tools that were last listed.
    pub fn fall_silent(&self) -> Option<Vec<Listed>> {
        let mut state = self.state.lock();
        state.silent = true;
        state.heard.clone().ok()
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.state.lock().config.timeout
    }

    fn publish(&self, state: &State) {
        if !state.silent {
            let define = |listed| offering::define(&self.server, &state.config, listed);
            self.listing.publish(&self.server, state.heard.clone().map(define));
        }
    }
}
