//! The live feed, as server-sent events. The connection pulls it, so a slow one holds nothing up but itself.

use std::convert::Infallible;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::response::sse::Event;
use axum::response::{IntoResponse, Sse};
use futures::{StreamExt, stream};
use sayso_engine::{Changes, Feed};
use tokio::sync::watch;

use crate::extract::Caller;
use crate::guard::Credential;
use crate::problem::Result;
use crate::reply::EventStream;
use crate::{Api, Progress};

/// With nothing to tell, an empty message goes out this often, so that either side notices a dead connection.
const HEARTBEAT: Duration = Duration::from_secs(15);
/// Changes gather for this long after each message.
const BATCH_DELAY: Duration = Duration::from_millis(40);

struct Follower {
    api: Api,
    credential: Option<Credential>,
    feed: Feed,
    progress: watch::Receiver<sayso_models::Progress>,
}

impl Follower {
    /// `None` once the reader has been signed out.
    async fn next(&mut self) -> Option<Event> {
        tokio::time::sleep(BATCH_DELAY).await;
        let event = tokio::select! {
            changes = self.feed.next() => changed(&changes),
            Ok(()) = self.progress.changed() => {
                Event::default().event("progress").json_data(Progress::from(self.progress.borrow().clone())).ok()
            }
            () = tokio::time::sleep(HEARTBEAT) => changed(&Changes::default()),
        };
        match &self.credential {
            Some(credential) if !credential.still_holds(&self.api.engine).await => None,
            _ => event,
        }
    }
}

fn changed(changes: &Changes) -> Option<Event> {
    Event::default().event("changes").json_data(changes).ok()
}

/// The first message says that anything may have changed, so a page that reconnects reads everything again.
pub async fn follow(
    State(api): State<Api>,
    caller: Caller,
    credential: Option<Extension<Credential>>,
) -> Result<EventStream> {
    let (feed, progress) = (api.engine.storage.feed(&caller.principal)?, api.engine.models().progress());
    let closing = api.closing.clone().cancelled_owned();
    let follower = Follower { api, credential: credential.map(|it| it.0), feed, progress };
    let first = stream::iter(changed(&Changes { everything: true, ..Changes::default() }));
    let rest = stream::unfold(follower, |mut follower| async move { Some((follower.next().await?, follower)) });
    Ok(EventStream(
        ([("x-accel-buffering", "no")], Sse::new(first.chain(rest).take_until(closing).map(Ok::<_, Infallible>)))
            .into_response(),
    ))
}
