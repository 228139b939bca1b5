//! What is open in a conversation, and which of it the person was last shown.

use std::collections::HashMap;

use jiff::Timestamp;
use parking_lot::Mutex;
use sayso_engine::{Error, Posted, PromptQuery, Stored, new_id};
use sayso_machine::card;
use sayso_machine::event::{Body, Event};
use sayso_machine::id::{ConversationId, PromptId};
use sayso_machine::prompt::{Approval, Prompt, PromptStatus, Question, QuestionKind};
use sayso_machine::status::Status;

use crate::conversation_state::{About, Asking, Focus, Offer};
use crate::turn::ActiveTurn;

/// As many as a question can offer.
const MOST_OPTIONS: usize = 10;

/// The arrival times of the turns that are moving a run, by conversation.
///
/// What such a turn brings up counts as shown only once the turn is over. That is what keeps a doubled yes from
/// passing the gate that the first yes led to.
#[derive(Default)]
pub(crate) struct Acting(Mutex<HashMap<ConversationId, Vec<Timestamp>>>);

impl Acting {
    pub fn horizon(&self, conversation: &ConversationId, now: Timestamp) -> Timestamp {
        self.0.lock().get(conversation).into_iter().flatten().copied().fold(now, Timestamp::min)
    }

    pub fn enter(&self, conversation: &ConversationId, since: Timestamp) {
        self.0.lock().entry(conversation.clone()).or_default().push(since);
    }

    pub fn leave(&self, conversation: &ConversationId, since: Timestamp) {
        let mut all = self.0.lock();
        let Some(turns) = all.get_mut(conversation) else { return };
        if let Some(at) = turns.iter().position(|it| *it == since) {
            turns.swap_remove(at);
        }
        if turns.is_empty() {
            all.remove(conversation);
        }
    }
}

/// A prompt that can be answered.
#[derive(Clone)]
pub(crate) enum Open {
    Approval(Approval),
    Question(Question),
    Plan(Box<Stored<Offer>>),
    Asking(Asking),
}

impl Open {
    pub fn id(&self) -> &PromptId {
        match self {
            Self::Approval(it) => &it.id,
            Self::Question(it) => &it.id,
            Self::Plan(it) => &it.value.id,
            Self::Asking(it) => &it.id,
        }
    }
}

impl From<Prompt> for Open {
    fn from(prompt: Prompt) -> Self {
        match prompt {
            Prompt::Approval(it) => Self::Approval(it),
            Prompt::Question(it) => Self::Question(it),
        }
    }
}

pub(crate) struct Waiting {
    /// Oldest first.
    pub open: Vec<Open>,
    /// The last event that the person had been shown when their words arrived.
    pub last: Option<Event>,
    /// The latest plan, open or not.
    pub offer: Option<Stored<Offer>>,
}

impl Waiting {
    pub fn find(&self, id: &PromptId) -> Option<&Open> {
        self.open.iter().find(|open| open.id() == id)
    }

    /// The prompt that was the last thing shown, if it is still open.
    pub fn shown(&self) -> Option<&Open> {
        self.find(self.last.as_ref()?.prompt()?)
    }
}

impl ActiveTurn {
    pub async fn waiting(&self) -> Result<Waiting, Error> {
        let engine = self.engine();
        let (status, conversation) = (Some(PromptStatus::Pending), Some(self.conversation.clone()));
        let (prompts, events, offer, asking) = tokio::try_join!(
            engine.runs.prompts(&self.by, PromptQuery { status, conversation, ..PromptQuery::default() }),
            engine.storage.last_events(&self.conversation, 16),
            engine.storage.document::<Offer>(self.conversation.as_str()),
            self.kept::<Asking>(),
        )?;
        let displaces = |event: &Event| !matches!(event.body, Body::Said | Body::Run { status: Status::Waiting, .. });
        let was_shown = |it: &Posted| it.at <= self.horizon && self.seen.is_none_or(|seen| it.seq <= seen);
        let carded: Vec<_> =
            events.iter().filter_map(|it| it.event.prompt()).filter(|id| id.run().is_some()).cloned().collect();
        let last = events.into_iter().rfind(|it| was_shown(it) && displaces(&it.event)).map(|it| it.event);
        let mut waiting = Waiting { open: prompts.items.into_iter().map(|it| it.prompt.into()).collect(), last, offer };
        // It may have been run already.
        waiting.offer.iter_mut().for_each(|it| it.value.open &= !it.failed_over);
        waiting.open.extend(waiting.offer.clone().filter(|it| it.value.open).map(|it| Open::Plan(Box::new(it))));
        let shown = waiting.last.as_ref().and_then(Event::prompt).cloned();
        // Only a gap waits; a side question such as "which one?" lapses once something else has been said.
        let waits = |it: &Asking| matches!(it.about, About::Gap { .. }) || Some(&it.id) == shown.as_ref();
        waiting.open.extend(asking.filter(waits).map(Open::Asking));
        // A card from another conversation counts once it has been put in this one.
        for id in carded {
            if waiting.find(&id).is_none() {
                waiting.open.extend(self.pending(&id).await?);
            }
        }
        Ok(waiting)
    }

    /// A run's prompt, from any conversation, if it is pending and theirs to see.
    pub async fn pending(&self, id: &PromptId) -> Result<Option<Open>, Error> {
        match self.engine().runs.prompt(&self.by, id).await {
            Ok(view) => Ok((view.status == PromptStatus::Pending).then(|| view.prompt.into())),
            Err(Error::NotFound(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub async fn card(&self, open: &Open) -> Result<Event, Error> {
        let draw = if self.by.person().is_some() { card::of_prompt } else { card::for_agent };
        Ok(match open {
            Open::Approval(it) => draw(&Prompt::Approval(it.clone()), self.zone()),
            Open::Question(it) => draw(&Prompt::Question(it.clone()), self.zone()),
            Open::Plan(it) => self.plan_card(&it.value).await?,
            Open::Asking(it) => card::of_question(&it.as_question()),
        })
    }

    /// Shows `open` as the one that the next reply is about.
    pub async fn show(&mut self, open: &Open) -> Result<(), Error> {
        self.keep(&Focus(open.id().clone()))?;
        let card = self.card(open).await?;
        self.say(card)
    }

    /// Shows the only prompt, or asks which of several is meant.
    pub async fn show_any(&mut self, open: &[Open]) -> Result<(), Error> {
        match open {
            [] => Ok(()),
            [only] => self.show(only).await,
            several => {
                let newest = several.iter().skip(several.len().saturating_sub(MOST_OPTIONS));
                let (mut ids, mut labels) = (Vec::new(), Vec::new());
                for open in newest {
                    ids.push(open.id().clone());
                    labels.push(self.label(open).await?);
                }
                let question = format!("{} things wait. Which one do you want to see?", several.len());
                self.ask(question, labels, About::Which(ids))
            }
        }
    }

    pub fn ask(&mut self, question: impl Into<String>, options: Vec<String>, about: About) -> Result<(), Error> {
        let asking = Asking { id: PromptId::new(new_id('q')), question: question.into(), options, about };
        self.keep(&asking)?;
        self.say(card::of_question(&asking.as_question()))
    }

    /// One line, for a turn that went its own way past open prompts.
    pub async fn remind(&mut self, open: &[&Open]) -> Result<(), Error> {
        let mut lasting = open.to_vec();
        lasting.retain(|open| !matches!(open, Open::Asking(it) if !matches!(it.about, About::Gap { .. })));
        match lasting.as_slice() {
            [] => Ok(()),
            [only] => self.tell(format!("Still waiting: {}. `/approvals` shows it again.", self.label(only).await?)),
            several => self.tell(format!("Still waiting: {} prompts. `/approvals` shows them.", several.len())),
        }
    }

    /// For someone who comes back: whatever is open, shown again.
    pub async fn welcome_back(&mut self) -> Result<(), Error> {
        let waiting = self.waiting().await?;
        let lasting = |open: &Open| !matches!(open, Open::Asking(Asking { about: About::Which(_), .. }));
        self.show_any(&waiting.open.into_iter().filter(lasting).collect::<Vec<_>>()).await
    }
}

impl Asking {
    fn as_question(&self) -> Question {
        Question {
            private: false,
            id: self.id.clone(),
            kind: QuestionKind::Clarify,
            question: self.question.clone(),
            options: self.options.clone(),
            free_text: !matches!(self.about, About::Which(_)),
            run: None,
            step: None,
            expires_at: None,
        }
    }
}
