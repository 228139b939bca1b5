//! Web Push: tells a signed-in browser that its inbox has something new. A message has no content.

mod sender;
mod vapid;

use sayso_store::Millis;
use sayso_tools::PushEndpoint;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::vapid::Signer;
use crate::{Batch, Error, Identity, Kind, Runs, Service, Settings, SignedIn, Storage, Tasks, ids};

/// Keeps the browsers' subscriptions, and sends to them.
pub type Push = Service<PushParts>;

pub struct PushParts {
    pub(crate) storage: Storage,
    pub(crate) tasks: Tasks,
    pub(crate) settings: Settings,
    pub(crate) runs: Runs,
    pub(crate) identity: Identity,
}

/// Stored under its session's id, and used only while that session lasts.
#[derive(Serialize, Deserialize)]
struct Subscription {
    endpoint: String,
    /// Nothing that happened up to this time causes another message.
    told_until: Millis,
}

impl Kind for Subscription {
    const NAME: &'static str = "push_subscription";
}

#[derive(Serialize, JsonSchema)]
pub struct PushStatus {
    /// The `applicationServerKey` to subscribe with, in base64url.
    pub key: String,
    pub subscribed: bool,
}

impl Push {
    pub async fn status(&self, who: &SignedIn) -> Result<PushStatus, Error> {
        Error::unless_person(&who.principal, "get notifications")?;
        let subscribed = self.storage.document::<Subscription>(&who.session).await?.is_some();
        Ok(PushStatus { key: Signer::of(&self.storage).await?.public_key(), subscribed })
    }

    /// Replaces the session's subscription, and any that an earlier session of the same browser left.
    pub async fn subscribe(&self, who: &SignedIn, endpoint: String) -> Result<(), Error> {
        Error::unless_person(&who.principal, "get notifications")?;
        let service = self.endpoint(&endpoint)?.origin();
        let mut batch = Batch::default();
        for earlier in self.storage.documents::<Subscription>().await? {
            if earlier.value.endpoint == endpoint && earlier.key != who.session {
                batch.delete::<Subscription>(&earlier.key);
            }
        }
        let name = &who.principal.name;
        batch.put(&who.session, name, &Subscription { endpoint, told_until: ids::now().as_millisecond() })?;
        batch.audit(name, "push_subscribed", None, &json!({ "session": who.session, "service": service }));
        self.storage.commit(batch).await.map(drop)
    }

    pub async fn unsubscribe(&self, who: &SignedIn) -> Result<(), Error> {
        let mut batch = Batch::default();
        if self.storage.document::<Subscription>(&who.session).await?.is_some() {
            batch.delete::<Subscription>(&who.session);
            batch.audit(&who.principal.name, "push_unsubscribed", None, &json!({ "session": who.session }));
        }
        self.storage.commit(batch).await.map(drop)
    }

    fn endpoint(&self, text: &str) -> Result<PushEndpoint, Error> {
        PushEndpoint::parse(text, self.settings.config().http.allow_private).map_err(Error::Invalid)
    }
}
