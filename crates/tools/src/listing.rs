//! Keeps the catalog current as servers come, go and change their tools.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use sayso_workflow::tool::{Catalog, Outcome, Tool};
use tokio::sync::broadcast;

/// A server's tools, or why it is down.
pub(crate) type Offer = Result<Vec<Arc<Tool>>, String>;

/// One of a server's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Tools,
    Prompts,
    Resources,
}

/// Notice that a server's list is no longer what it was.
#[derive(Clone, Debug)]
pub struct Change {
    pub server: String,
    pub list: List,
}

pub(crate) struct Listing {
    pub changes: broadcast::Sender<Change>,
    builtins: Mutex<Vec<Arc<Tool>>>,
    offers: Mutex<BTreeMap<String, Offer>>,
    catalog: Mutex<Arc<Catalog>>,
}

impl Listing {
    pub fn new(builtins: Vec<Arc<Tool>>) -> Self {
        let catalog = Mutex::new(Arc::new(Catalog::new(builtins.clone())));
        Self { changes: broadcast::Sender::new(256), builtins: Mutex::new(builtins), offers: Mutex::default(), catalog }
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.lock().clone()
    }

    pub fn publish(&self, server: &str, offer: Offer) {
        self.replace(server, Some(offer));
    }

    pub fn withdraw(&self, server: &str) {
        self.replace(server, None);
    }

    fn replace(&self, server: &str, offer: Option<Offer>) {
        let mut offers = self.offers.lock();
        let now = offer.iter().flatten().flatten().map(|tool| &tool.listed);
        let changed = !offers.get(server).into_iter().flatten().flatten().map(|tool| &tool.listed).eq(now);
        match offer {
            Some(offer) => offers.insert(server.into(), offer),
            None => offers.remove(server),
        };
        self.rebuild(&offers);
        if changed {
            self.announce(server, List::Tools);
        }
    }

    pub fn set_builtins(&self, builtins: Vec<Arc<Tool>>) {
        *self.builtins.lock() = builtins;
        self.rebuild(&self.offers.lock());
    }

    fn rebuild(&self, offers: &BTreeMap<String, Offer>) {
        let builtins = self.builtins.lock().clone();
        let mut catalog = Catalog::new(offers.values().flatten().flatten().cloned().chain(builtins));
        for (server, offer) in offers {
            if let Err(reason) = offer {
                catalog.mark_down(server, reason);
            }
        }
        *self.catalog.lock() = Arc::new(catalog);
    }

    pub fn announce(&self, server: &str, list: List) {
        let _ = self.changes.send(Change { server: server.into(), list });
    }

    pub fn offer(&self, server: &str) -> Offer {
        self.offers.lock().get(server).cloned().unwrap_or_else(|| Ok(Vec::new()))
    }

    /// Fails unless `tool` is still defined as it was when its call was judged.
    pub fn confirm(&self, tool: &Tool) -> Result<(), Outcome> {
        let catalog = self.catalog();
        match catalog.get(&tool.name) {
            Some(current) if current.hash() == tool.hash() => Ok(()),
            Some(_) => Err(Outcome::NotSent(format!(
                "the definition of `{}` changed after the call was allowed; run the step again",
                tool.name
            ))),
            None => Err(Outcome::NotSent(catalog.explain_missing(&tool.name))),
        }
    }
}
