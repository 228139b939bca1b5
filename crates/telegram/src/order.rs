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
