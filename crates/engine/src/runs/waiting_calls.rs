//! The requests of outside agents that wait for a run. None of it is needed after a restart.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use sayso_machine::run::Run;
use sayso_machine::status::Origin;
use sayso_tools::Relay;
use tokio::sync::watch;

#[derive(Default)]
pub(crate) struct WaitingCalls {
    lines: Mutex<HashMap<String, Weak<WaitingCall>>>,
}

/// Connects a call's run with the requests that wait for it, for as long as there are any.
#[derive(Default)]
pub(crate) struct WaitingCall {
    pub moved: watch::Sender<()>,
    /// That of the request that last set the call going.
    pub relay: Mutex<Relay>,
}

impl WaitingCalls {
    pub(crate) fn line(&self, call: &str) -> Arc<WaitingCall> {
        let mut lines = self.lines.lock();
        lines.get(call).and_then(Weak::upgrade).unwrap_or_else(|| {
            // Only before the map would grow, which keeps the cost of each new line constant.
            if lines.len() == lines.capacity() {
                lines.retain(|_, line| line.strong_count() > 0);
            }
            let line = Arc::default();
            lines.insert(call.into(), Arc::downgrade(&line));
            line
        })
    }

    /// `None` for a run that is not the gateway's, and an unconnected line if no one waits for it.
    fn line_of(&self, run: &Run) -> Option<Arc<WaitingCall>> {
        let Origin::Gateway { call, .. } = &run.spec().origin else { return None };
        Some(self.lines.lock().get(call).and_then(Weak::upgrade).unwrap_or_default())
    }

    pub fn relay_for(&self, run: &Run) -> Option<Relay> {
        self.line_of(run).map(|line| line.relay.lock().clone())
    }

    /// Has the next call of `run` use `relay`, if it is made before the result of this is dropped.
    pub fn lend_relay(&self, run: &Run, relay: Relay) -> Option<impl Send + use<>> {
        let Origin::Gateway { call, .. } = &run.spec().origin else { return None };
        let line = self.line(call);
        *line.relay.lock() = relay;
        Some(line)
    }

    /// Wakes the requests that wait for `run`, after a commit.
    pub fn moved(&self, run: &Run) {
        if let Some(line) = self.line_of(run) {
            line.moved.send_replace(());
        }
    }
}
