//! Buttons. One names a stored event and a choice of it, so it needs no memory and outlives any restart.

use std::sync::Arc;

use sayso_engine::Error;
use sayso_machine::event::{Body, Event, Submission};
use sayso_policy::principal::Principal;
use serde_json::{Value, json};

use crate::copies;
use crate::session::Session;
use crate::thread::Thread;
use crate::update::Press;

const STALE: &str = "That button no longer works, so nothing was changed.";

pub fn keyboard(thread: &str, seq: u64, labels: &[String]) -> Value {
    let button = |(index, label)| json!({ "text": label, "callback_data": format!("{thread}:{seq}:{index}") });
    let buttons: Vec<_> = labels.iter().enumerate().map(button).collect();
    let across = if labels.iter().all(|label| label.chars().count() <= 14) { 3 } else { 1 };
    json!(buttons.chunks(across).collect::<Vec<_>>())
}

pub fn read(data: &str) -> Option<(&str, u64, usize)> {
    let mut fields = data.split(':');
    Some((fields.next()?, fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
}

/// The turn that a press stands for, or why it stands for none.
type Meant = Result<(Principal, Arc<Thread>, Submission), String>;

impl Session {
    pub async fn press(self: &Arc<Self>, key: &str, press: Press) -> Result<(), Error> {
        let meant = self.meant_by(&press).await?;
        let mut answer = json!({ "callback_query_id": press.id });
        if let Err(why) = &meant {
            (answer["text"], answer["show_alert"]) = (why.as_str().into(), true.into());
        }
        // The spinner stops before the turn begins. A press too old to be answered still counts.
        let session = Arc::clone(self);
        self.spawn(async move { drop(session.bot.call("answerCallbackQuery", &answer).await) });
        match meant {
            Ok((by, thread, submission)) => {
                self.typing(&thread, self.take_turn(key, &by, &thread, submission, None)).await.map(drop)
            }
            Err(_) => Ok(()),
        }
    }

    async fn meant_by(self: &Arc<Self>, press: &Press) -> Result<Meant, Error> {
        let engine = self.engine();
        let Some(by) = engine.identity.paired(press.from.id).await? else {
            return Ok(Err("You are not paired with this bot, so nothing was changed.".into()));
        };
        let Some((key, seq, index)) = read(&press.data) else { return Ok(Err(STALE.into())) };
        let Some(sent_in) = self.threads().await.into_iter().find(|it| it.key == key) else {
            return Ok(Err(STALE.into()));
        };
        let conversation = sent_in.conversation_of(&Principal::new(&sent_in.name, by.role))?;
        let events = engine.storage.events_after(&conversation, seq.saturating_sub(1), 500).await?;
        let Some((posted, later)) = events.split_first().filter(|(it, _)| it.seq == seq) else {
            return Ok(Err(STALE.into()));
        };
        let Event { body, choices, .. } = &posted.event;
        let (Some(label), prompt) = (choices.get(index), posted.event.prompt()) else { return Ok(Err(STALE.into())) };
        let of_a_run = prompt.filter(|id| id.run().is_some());
        // In a group, anyone who may decide a run's prompt can press its button. Plans and answers are personal.
        if sent_in.name != by.name && (sent_in.is_private() || of_a_run.is_none()) {
            return Ok(Err("That button is someone else's, so nothing was changed.".into()));
        }
        if let Some(id) = of_a_run
            && let Some(verdict) = copies::verdict(engine, &by, id).await.ok().flatten()
        {
            // An alert holds 200 characters.
            return Ok(Err(format!("{}\nThis press changed nothing.", sayso_text::show::clip(&verdict, 160))));
        }
        let message = match body {
            Body::Run { id, .. } => format!("/again {id}"),
            // Its words would be about the newer answer.
            _ if prompt.is_none() && later.iter().any(|it| it.event.choices.contains(label)) => {
                return Ok(Err(STALE.into()));
            }
            _ => label.clone(),
        };
        let thread = self.thread(&by, press.from.id, sent_in.place());
        let thread = thread.await?;
        Ok(Ok((by, thread, Submission { message, reply_to: prompt.cloned(), ..Submission::default() })))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{keyboard, read};

    #[test]
    fn short_labels_go_three_across_and_one_long_label_gives_each_a_row() {
        let button = |text: &str, index: usize| json!({ "text": text, "callback_data": format!("t1:7:{index}") });
        assert_eq!(
            keyboard("t1", 7, &["Run", "Just answer it", "Cancel", "Edit"].map(String::from)),
            json!([[button("Run", 0), button("Just answer it", 1), button("Cancel", 2)], [button("Edit", 3)]])
        );
        assert_eq!(
            keyboard("t1", 7, &["Run", "Run and approve"].map(String::from)),
            json!([[button("Run", 0)], [button("Run and approve", 1)]])
        );
    }

    #[test]
    fn a_buttons_data_fits_telegrams_64_bytes_and_reads_back() {
        let thread = sayso_engine::new_id('t');
        let rows = keyboard(&thread, u64::MAX, &["Approve", "Deny"].map(String::from));
        let data = rows[0][1]["callback_data"].as_str().unwrap();
        assert!(data.len() <= 64, "{data}");
        assert_eq!(read(data), Some((thread.as_str(), u64::MAX, 1)));
        for broken in ["", "t1:7", "t1:x:0", "t1:7:-1"] {
            assert_eq!(read(broken), None, "{broken}");
        }
    }
}
