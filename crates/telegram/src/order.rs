//! Keeps each sender's messages in order, and joins those that are one: a long text that the app split, or an album.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::update::Message;

/// How long a message waits for the turn before it. A slow turn must not keep `/cancel` out.
const ORDER_WAIT: Duration = Duration::from_secs(5);
/// How long it waits for a file that came with no words, which it is about.
const FILE_WAIT: Duration = Duration::from_secs(150);
/// How long the next part is waited for.
const PART_WAIT: Duration = Duration::from_secs(2);

/// A message, with the key of its stored update.
type Part = (String, Message);

/// The latest message of each sender in each chat, until it is dealt with.
#[derive(Default)]
pub struct Order(Mutex<HashMap<(i64, i64), Latest>>);

struct Latest {
    /// Its last part.
    message: Message,
    more: Option<UnboundedSender<Part>>,
    done: CancellationToken,
}

/// A message that is not the rest of another.
pub struct Queued {
    first: Part,
    more: UnboundedReceiver<Part>,
    before: Option<(CancellationToken, Duration)>,
    done: CancellationToken,
}

impl Order {
    /// `None` if it has joined the message before it.
    pub fn add(&self, key: String, message: Message) -> Option<Queued> {
        let (mut all, sender) = (self.0.lock(), (message.chat.id, message.from.id));
        all.retain(|_, latest| !latest.done.is_cancelled());
        if let Some(latest) = all.get_mut(&sender).filter(|latest| message.continues(&latest.message))
            && let Some(more) = latest.more.take().filter(|more| more.send((key.clone(), message.clone())).is_ok())
        {
            (latest.more, latest.message) = (message.may_go_on().then_some(more), message);
            return None;
        }
        let ((more, parts), done) = (mpsc::unbounded_channel(), CancellationToken::new());
        let latest = Latest { more: message.may_go_on().then_some(more), message: message.clone(), done: done.clone() };
        let before = all.insert(sender, latest).map(|Latest { message: earlier, done, .. }| {
            let is_about_a_file = earlier.attachment().is_some() && earlier.text.is_empty() && !message.is_command();
            (done, if is_about_a_file { FILE_WAIT } else { ORDER_WAIT })
        });
        Some(Queued { first: (key, message), more: parts, before, done })
    }
}

impl Queued {
    /// The keys of its parts and the whole message, once it is its turn. The next one's comes when the guard is dropped.
    pub async fn whole(mut self) -> (Vec<String>, Message, DropGuard) {
        let (mut keys, mut message) = (vec![self.first.0], self.first.1);
        loop {
            match timeout(PART_WAIT, self.more.recv()).await {
                Ok(Some((key, part))) => {
                    keys.push(key);
                    message.append(part);
                }
                Ok(None) => break,
                // A part that came just now is still received.
                Err(_) => self.more.close(),
            }
        }
        if let Some((before, wait)) = self.before {
            let _ = timeout(wait, before.cancelled()).await;
        }
        (keys, message, self.done.drop_guard())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use tokio::time::Instant;

    use super::*;

    fn add(order: &Order, key: &str, fields: Value) -> Option<Queued> {
        order.add(key.into(), serde_json::from_value(fields).unwrap())
    }

    async fn seconds_waited(queued: Queued) -> u64 {
        let began = Instant::now();
        let _whole = queued.whole().await;
        began.elapsed().as_secs()
    }

    #[tokio::test(start_paused = true)]
    async fn an_album_is_one_message_and_a_part_that_comes_too_late_is_not_lost() {
        let order = Order::default();
        let file = |caption: &str| json!({ "document": {}, "media_group_id": "g", "caption": caption });
        let first = add(&order, "1", file("")).unwrap();
        assert!(add(&order, "2", file("compare these")).is_none());

        let (keys, album, _turn) = first.whole().await;
        assert_eq!(keys, ["1", "2"]);
        assert_eq!((album.text.as_str(), album.attachments().len()), ("compare these", 2));
        assert!(add(&order, "3", file("")).is_some());
    }

    #[tokio::test(start_paused = true)]
    async fn a_message_waits_a_while_for_its_senders_last_and_longer_for_a_bare_file() {
        let (words, file) = (json!({ "text": "hello" }), json!({ "document": {} }));
        for (earlier, next, wait) in [
            (&words, json!({ "text": "yes" }), ORDER_WAIT),
            (&words, json!({ "text": "yes", "from": { "id": 2 } }), Duration::ZERO),
            (&file, json!({ "text": "what does it say?" }), FILE_WAIT),
            (&file, json!({ "text": "/cancel" }), ORDER_WAIT),
        ] {
            let order = Order::default();
            let _unfinished = add(&order, "1", earlier.clone()).unwrap().whole().await;
            assert_eq!(seconds_waited(add(&order, "2", next.clone()).unwrap()).await, wait.as_secs(), "{next}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn the_end_of_a_turn_lets_the_next_message_in_at_once() {
        let order = Order::default();
        let (_, _, turn) = add(&order, "1", json!({ "text": "/run send" })).unwrap().whole().await;
        let next = add(&order, "2", json!({ "text": "yes" })).unwrap();
        drop(turn);
        assert_eq!(seconds_waited(next).await, 0);
    }
}
