//! Tells a client that a server's lists have changed.

use futures::{Stream, StreamExt, stream};
use sayso_engine::gateway::List;
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;

use super::Endpoint;
use super::exchange::Exchange;
use super::stream::{Answer, notification};

/// Each list, with its name in notifications.
const LISTS: [(List, &str); 3] = [(List::Tools, "tools"), (List::Prompts, "prompts"), (List::Resources, "resources")];

/// A notification for each later change to the `wanted` lists, until the server closes or the token is revoked.
pub fn of_changes(endpoint: &Endpoint, wanted: impl Fn(&str) -> bool) -> impl Stream<Item = Value> + Send + 'static {
    let lists: Vec<_> = LISTS.into_iter().filter(|(_, name)| wanted(name)).collect();
    let server = endpoint.server.clone();
    // A listener that fell behind gets `None`, and is told that everything changed.
    let changes = stream::unfold(endpoint.engine().gateway.list_changes(), |mut changes| async {
        match changes.recv().await {
            Err(RecvError::Closed) => None,
            change => Some((change.ok(), changes)),
        }
    });
    let (engine, credential) = (endpoint.engine().clone(), endpoint.credential.clone());
    let changes = changes.take_while(move |_| {
        let (engine, credential) = (engine.clone(), credential.clone());
        async move {
            let Some(credential) = credential else { return true };
            credential.still_holds(&engine).await
        }
    });
    let notices = changes.flat_map(move |change| {
        let is_ours = |named: &String| server.as_ref().is_none_or(|server| server == named);
        let changed =
            lists.iter().filter(|(list, _)| change.as_ref().is_none_or(|it| it.list == *list && is_ours(&it.server)));
        let notices = changed.map(|(_, name)| notification(&format!("notifications/{name}/list_changed"), json!({})));
        stream::iter(notices.collect::<Vec<_>>())
    });
    notices.take_until(endpoint.gateway.closing.clone().cancelled_owned())
}

impl Exchange {
    /// `subscriptions/listen`
    pub async fn subscribe(&self) -> Answer {
        let asked = &self.request.params["notifications"];
        let key = |list: &str| format!("{list}ListChanged");
        let wanted = |list: &str| asked[key(list)] == true;
        let granted: Value = LISTS.iter().filter(|(_, it)| wanted(it)).map(|(_, it)| (key(it), true)).collect();
        let meta = json!({ "io.modelcontextprotocol/subscriptionId": self.request.id });
        let mut notices = Box::pin(of_changes(&self.endpoint, wanted).take_until(self.visit.cancel.cancelled()));
        let params = json!({ "notifications": granted, "_meta": meta });
        self.say(notification("notifications/subscriptions/acknowledged", params)).await;
        while let Some(mut notice) = notices.next().await {
            notice["params"]["_meta"] = meta.clone();
            self.say(notice).await;
        }
        Ok(json!({ "_meta": meta }))
    }
}
