//! What surfaces call: a submission in, events out.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use sayso_engine::{Engine, Error, Posted};
use sayso_machine::event::{Lane, Submission, Turn};
use sayso_machine::id::{ConversationId, PromptId};
use sayso_policy::principal::Principal;
use sayso_telemetry::Queue;
use sayso_telemetry::metrics::TURNS;
use sayso_telemetry::trace::{Kind, Span};
use tokio_util::sync::CancellationToken;

use crate::continuation::Continuations;
use crate::idempotency::KeyLocks;
use crate::turn::ActiveTurn;
use crate::waiting::Acting;

/// Room for an hour of dictation.
const LONGEST_MESSAGE: usize = 64 * 1024;
const LONGEST_NAME: usize = 128;

/// Something that a turn produced, as it happens. Each event is in the finished turn too.
#[derive(Clone, Debug, PartialEq)]
pub enum Live {
    /// The next piece of a model's message. The message's event follows, with all of its text.
    Text(String),
    Event(Box<Posted>),
    /// A look-up with the tool of this name has begun.
    LookingUp(String),
}

#[derive(Clone, Default)]
pub struct TurnOptions {
    /// Where the turn's plans work. By default, the engine's workspace.
    pub workspace: Option<PathBuf>,
    pub live: Option<Arc<dyn Fn(Live) + Send + Sync>>,
    /// Stops a model's work and its look-ups, and the wait for any other run. It undoes nothing.
    pub cancel: CancellationToken,
    /// A second turn with the same key gives the first one's result.
    pub idempotency_key: Option<String>,
    /// The transcript that the message is the right wording of.
    pub corrects: Option<String>,
}

/// Clones share everything.
#[derive(Clone)]
pub struct Chat(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    pub engine: Engine,
    pub continuations: Continuations,
    pub acting: Acting,
    pub keys: KeyLocks,
    /// By conversation, for the pieces of a dictation.
    pub pieces: KeyLocks,
    /// The turns that are answering or planning.
    pub turns: Queue,
    pub model_calls: Queue,
}

impl Chat {
    pub fn new(engine: Engine) -> Self {
        let limits = engine.config().limits.clone();
        Self(Arc::new(Parts {
            turns: Queue::new("turns", limits.turns),
            model_calls: engine.models().queue(limits.model_calls),
            engine,
            continuations: Continuations::default(),
            acting: Acting::default(),
            keys: KeyLocks::default(),
            pieces: KeyLocks::default(),
        }))
    }

    pub fn engine(&self) -> &Engine {
        &self.0.engine
    }

    /// Takes one turn, and returns once any run that it moved has parked or ended. A caller who goes away does not
    /// stop it; only [`TurnOptions::cancel`] does.
    pub async fn turn(&self, by: &Principal, submission: Submission, options: TurnOptions) -> Result<Turn, Error> {
        let size = submission.message.len() + submission.quoted.as_ref().map_or(0, String::len);
        if size > LONGEST_MESSAGE {
            let most = LONGEST_MESSAGE / 1024;
            return Err(Error::Invalid(format!(
                "the message is over {most} KiB; put the text in a file, and name the file"
            )));
        }
        if submission.skip_plan && submission.force_plan {
            return Err(Error::Invalid("`skip_plan` and `force_plan` cannot both be set".into()));
        }
        let conversation = Self::conversation(by, submission.conversation.as_deref())?;
        // What a typed yes may bind to is fixed now, on arrival.
        let horizon = self.0.acting.horizon(&conversation, Timestamp::now());
        let key = options.idempotency_key.clone();
        let turn = ActiveTurn::new(self.clone(), by.clone(), conversation, horizon, options);
        let (began, span) = (Instant::now(), Span::start(Kind::Internal, &["turn"]));
        let turn = tokio::spawn(span.over(async move {
            match key {
                Some(key) => turn.once(&key, submission).await,
                None => turn.take(submission).await,
            }
        }));
        let turn = turn.await.unwrap_or_else(|error| Err(Error::Internal(format!("the turn broke down: {error}"))));
        let lane = turn.as_ref().inspect_err(|_| span.fail()).map_or("none", |turn| turn.lane.as_str());
        TURNS.since([lane], began);
        span.set("sayso.lane", lane);
        turn
    }

    /// Shows what waits in a conversation again, for someone who comes back to it. With nothing open, no events.
    pub async fn resume(
        &self,
        by: &Principal,
        conversation: Option<&str>,
        options: TurnOptions,
    ) -> Result<Turn, Error> {
        let conversation = Self::conversation(by, conversation)?;
        let mut turn = ActiveTurn::new(self.clone(), by.clone(), conversation, Timestamp::now(), options);
        turn.load_zone().await?;
        turn.welcome_back().await?;
        turn.end(Lane::Command).await
    }

    /// The cards of a conversation whose buttons still work.
    pub async fn open_prompts(&self, by: &Principal, conversation: &str) -> Result<Vec<PromptId>, Error> {
        let conversation = Self::conversation(by, Some(conversation))?;
        let turn = ActiveTurn::new(self.clone(), by.clone(), conversation, Timestamp::now(), TurnOptions::default());
        Ok(turn.waiting().await?.open.iter().map(|open| open.id().clone()).collect())
    }

    /// The conversation that `by` calls `name`, or their default one.
    pub fn conversation(by: &Principal, name: Option<&str>) -> Result<ConversationId, Error> {
        let name = name.unwrap_or(ConversationId::DEFAULT);
        if name.is_empty() || name.chars().count() > LONGEST_NAME || name.contains(char::is_control) {
            return Err(Error::Invalid(format!("a conversation's name has 1 to {LONGEST_NAME} printable characters")));
        }
        Ok(ConversationId::of(by, name))
    }
}
