//! Works out whether words are a reply, and to which prompt. Yes must be unmistakable, and No is easy.

use jiff::Timestamp;
use sayso_engine::Error;
use sayso_machine::card;
use sayso_machine::event::{Body, Lane, Submission};
use sayso_machine::id::PromptId;
use sayso_machine::prompt::{Approval, PromptStatus, QuestionKind};
use sayso_planner::plan;
use sayso_planner::plan::Proposal;
use sayso_route::{Choice, Reply, Sense, read_reply};
use sayso_text::{among, name_parts, schedule};

use crate::conversation_state::{About, Focus, Request};
use crate::offer::PlanChoice;
use crate::repeat;
use crate::turn::{ActiveTurn, Handling};
use crate::waiting::{Open, Waiting};

/// The label of the choice that every question has besides its options, shown or not.
const CANCEL: &str = "Cancel";

/// What words mean for one prompt.
pub(crate) enum Meaning {
    /// The choice at this index, which commits to something.
    Yes(usize),
    /// The choice at this index, which lets nothing out.
    Aside(usize),
    /// `more` holds the words when they go on after the No.
    No {
        more: Option<String>,
    },
    /// An answer in the person's own words.
    Words(String),
    /// Not a yes, but it may ask for the change in these words.
    Change(String),
    Unclear,
    Unrelated,
}

impl Open {
    fn choices(&self) -> Vec<(&str, Sense)> {
        fn options(labels: &[String]) -> Vec<(&str, Sense)> {
            let sense =
                |label: &str| match read_reply(label, &[Choice::new("-", Sense::Yes), Choice::new("-", Sense::No)]) {
                    _ if label.contains(|c: char| c.is_numeric()) => Sense::Neither,
                    Reply::Chosen(0) => Sense::Yes,
                    Reply::Chosen(_) => Sense::No,
                    _ => Sense::Neither,
                };
            labels.iter().map(|label| (label.as_str(), sense(label))).collect()
        }
        match self {
            Self::Approval(_) => approval_choices().collect(),
            Self::Plan(it) => {
                PlanChoice::of(&it.value).iter().map(|choice| (choice.label(&it.value), choice.sense())).collect()
            }
            Self::Question(it) => options(&it.options),
            Self::Asking(it) => options(&it.options),
        }
    }

    pub fn is_shortcut(&self, index: usize) -> bool {
        matches!(self, Self::Plan(it) if PlanChoice::of(&it.value).get(index) == Some(&PlanChoice::Shortcut))
    }

    fn takes_words(&self) -> bool {
        match self {
            Self::Approval(_) | Self::Plan(_) => false,
            Self::Question(it) => it.free_text,
            Self::Asking(it) => !matches!(it.about, About::Which(_) | About::ChangeOrPiece { .. }),
        }
    }

    /// By the words alone. A free answer is `Words` even if it might be a new request.
    pub fn read(&self, words: &str) -> Meaning {
        let offered = self.choices();
        let choices: Vec<_> = offered.iter().map(|(label, sense)| Choice::new(label, *sense)).collect();
        let is_card = matches!(self, Self::Approval(_) | Self::Plan(_));
        let reply = match read_reply(words, &choices) {
            _ if matches!(self, Self::Plan(_)) && words.eq_ignore_ascii_case("run") => Reply::Chosen(0),
            Reply::Qualified { rest } if self.is_restated_by(&rest) => {
                read_reply(words.strip_suffix(&rest).unwrap_or(words), &choices)
            }
            reply => reply,
        };
        match reply {
            Reply::Chosen(index) => match offered.get(index).map(|(_, sense)| *sense) {
                Some(Sense::No) if is_card => Meaning::No { more: None },
                Some(Sense::Neither) if is_card && !self.is_shortcut(index) => Meaning::Aside(index),
                _ if matches!(self, Self::Asking(_)) => Meaning::Aside(index),
                _ => Meaning::Yes(index),
            },
            Reply::Refused(_) if is_card => Meaning::No { more: Some(words.into()) },
            _ if !is_card && self.is_declined_by(words) => Meaning::No { more: None },
            _ if self.takes_words() => Meaning::Words(words.into()),
            Reply::Qualified { rest } if is_card && asks_for_a_change(words, &rest) => Meaning::Change(rest),
            Reply::Fragment | Reply::Unrelated
                if is_card && (plan::is_follow_up(words) || crate::dictated::is_an_edit(words, self)) =>
            {
                Meaning::Change(words.into())
            }
            Reply::Refused(_) | Reply::Qualified { .. } | Reply::Fragment => Meaning::Unclear,
            Reply::Unrelated => Meaning::Unrelated,
        }
    }

    /// Whether `words` say only what the card's one call does: "send it", "create the episode".
    fn is_restated_by(&self, words: &str) -> bool {
        let (tool, sends_a_draft) = match self {
            Self::Approval(it) if !it.is_list() => (it.tool.clone(), !it.drafts.is_empty()),
            Self::Plan(it) if let Some([call]) = it.value.final_calls().as_deref() => (call.tool.clone(), false),
            _ => return false,
        };
        let (said, named) = (name_parts(words), name_parts(tool.split_once('.').map_or(&tool, |(_, own)| own)));
        let is_own = |word: &String| named.contains(word) || sends_a_draft && among(word, "send dispatch submit ship");
        let is_plain =
            words.trim_end_matches(['.', '!']).chars().all(|c| c.is_ascii_alphabetic() || c == ' ' || c == ',');
        is_plain
            && said.first().is_some_and(is_own)
            && said.iter().all(|it| is_own(it) || among(it, "it that the out off please thanks"))
    }

    /// A bare "no" may well be the answer to a workflow's free question, so there it takes the word `cancel`.
    fn is_declined_by(&self, words: &str) -> bool {
        let sense = match self {
            Self::Question(it) if it.kind == QuestionKind::Uncertain => return false,
            Self::Question(it) if it.free_text && negates_a_yes(words) => return true,
            Self::Question(it) if it.free_text => Sense::Neither,
            _ => Sense::No,
        };
        !words.contains(|c: char| c.is_numeric())
            && read_reply(words, &[Choice::new(CANCEL, sense)]) == Reply::Chosen(0)
    }
}

/// Whether `words` end by refusing the deed itself, as "no, don't send that" does, and "no, I don't know" does not.
pub(crate) fn negates_a_yes(words: &str) -> bool {
    let choices = [Choice::new("send", Sense::Yes), Choice::new(CANCEL, Sense::No)];
    let last = words.trim_end_matches(['.', '!']).rsplit([',', '.']).next().unwrap_or_default().trim().to_lowercase();
    let denied = ["don't ", "don’t ", "dont ", "do not "].iter().find_map(|not| last.split_once(not)).map(|it| it.1);
    let is_a_deed = |deed: &str| {
        [deed, deed.trim_end_matches(" that").trim_end_matches(" this")]
            .iter()
            .any(|it| read_reply(it, &choices) == Reply::Chosen(0))
    };
    denied.is_some_and(is_a_deed)
        || last != words.to_lowercase() && last.split(' ').count() <= 2 && last.starts_with("cancel")
}

fn approval_choices<'a>() -> impl Iterator<Item = (&'a str, Sense)> {
    Approval::CHOICES.into_iter().zip([Sense::Yes, Sense::No, Sense::Neither])
}

/// "yes but to Bo" and "3 to Bo" do; "1 no wait" does not.
fn asks_for_a_change(words: &str, rest: &str) -> bool {
    let first = |text: &str| text.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default().to_lowercase();
    first(rest) == "but" || plan::is_follow_up(rest) || (words.starts_with("3 ") && !rest.is_empty())
}

impl ActiveTurn {
    pub async fn reply(&mut self, submission: &Submission, waiting: &Waiting) -> Result<Handling, Error> {
        let words = submission.message.as_str();
        // *Just answer it* and *Plan it* resend a sentence, which is no reply whatever it begins with.
        let resent = waiting.offer.as_ref().is_some_and(|it| it.value.request.sentence == words);
        if (resent && submission.skip_plan) || self.named_workflow(words).is_some() {
            return Ok(Handling::NotMine);
        }
        if let Some(id) = &submission.reply_to {
            return self.reply_to(id, words, waiting).await;
        }
        if let Handling::Handled(lane) = self.button(words, waiting).await? {
            return Ok(Handling::Handled(lane));
        }
        match waiting.shown() {
            Some(shown) => self.reply_to_shown(shown, words, waiting).await,
            None => self.reply_to_unshown(words, waiting).await,
        }
    }

    async fn reply_to(&mut self, id: &PromptId, words: &str, waiting: &Waiting) -> Result<Handling, Error> {
        let open = match waiting.find(id) {
            Some(open) => Some(open.clone()),
            None => self.pending(id).await?,
        };
        match open {
            Some(open) => self.act(&open, open.read(words), waiting).await,
            None => self.tell_closed(id).await.map(|()| Handling::Handled(Lane::Reply)),
        }
    }

    async fn reply_to_shown(&mut self, shown: &Open, words: &str, waiting: &Waiting) -> Result<Handling, Error> {
        let meaning = shown.read(words);
        match &meaning {
            Meaning::Yes(_) => {
                let rival = |other: &Open| other.id() != shown.id() && matches!(other.read(words), Meaning::Yes(_));
                let picked = self.kept::<Focus>().await?.is_some_and(|focus| focus.0 == *shown.id());
                if !picked && waiting.open.iter().any(rival) {
                    self.tell("Nothing was decided, because that could mean more than one thing.")?;
                    self.show_any(&waiting.open).await?;
                    return Ok(Handling::Handled(Lane::Reply));
                }
            }
            Meaning::Words(_) if self.stands_alone(shown, words).await? => return Ok(Handling::NotMine),
            _ => {}
        }
        self.act(shown, meaning, waiting).await
    }

    /// Something else was shown since, so nothing here can be a yes.
    async fn reply_to_unshown(&mut self, words: &str, waiting: &Waiting) -> Result<Handling, Error> {
        let is_a_reply = |meaning: &Meaning| match meaning {
            Meaning::Yes(_) | Meaning::Aside(_) | Meaning::No { .. } | Meaning::Change(_) => true,
            Meaning::Unclear => begins_as_a_reply(words),
            Meaning::Words(_) | Meaning::Unrelated => false,
        };
        let read = waiting.open.iter().map(|open| (open, open.read(words)));
        let mut meant: Vec<_> = read.filter(|(_, meaning)| is_a_reply(meaning)).collect();
        let closed = waiting.last.as_ref().and_then(|event| event.prompt()).filter(|_| begins_as_a_reply(words));
        if let Some(id) = closed {
            self.tell_closed(id).await?;
        } else if let [(_, Meaning::No { .. } | Meaning::Aside(_) | Meaning::Change(_))] = meant.as_slice()
            && let Some((open, meaning)) = meant.pop()
        {
            return self.act(open, meaning, waiting).await;
        } else if meant.is_empty() {
            return Ok(Handling::NotMine);
        } else {
            self.tell("Nothing was decided, because other things were said since. Please look at it again.")?;
        }
        self.show_any(&meant.into_iter().map(|(open, _)| open.clone()).collect::<Vec<_>>()).await?;
        Ok(Handling::Handled(Lane::Reply))
    }

    /// The buttons that belong to no prompt: *Plan it* under an answer, and *Ask again* under an expired run.
    async fn button(&mut self, words: &str, waiting: &Waiting) -> Result<Handling, Error> {
        let says = |label: &str| {
            !words.contains(|c: char| c.is_numeric())
                && read_reply(words, &[Choice::new(label, Sense::Neither)]) == Reply::Chosen(0)
        };
        if says(crate::answer::PLAN_IT) {
            return self.plan_last_answer(waiting).await;
        }
        if waiting.open.is_empty() && repeat::AGAIN.into_iter().any(says) {
            return self.repeat_last_request(waiting).await;
        }
        if waiting.open.is_empty() && repeat::UNDO.into_iter().any(says) {
            return self.undo_last_request(words).await;
        }
        if !says(card::ASK_AGAIN) {
            return Ok(Handling::NotMine);
        }
        let events = self.engine().storage.last_events(&self.conversation, 200).await?;
        let expired = events.into_iter().rev().find_map(|it| match it.event.body {
            Body::Run { id, .. } if it.event.choices.iter().any(|choice| choice == card::ASK_AGAIN) => Some(id),
            _ => None,
        });
        let Some(run) = expired else { return Ok(Handling::NotMine) };
        let (engine, by) = (self.engine().clone(), self.by.clone());
        self.drive(None, engine.runs.ask_again(&by, &run)).await?;
        Ok(Handling::Handled(Lane::Reply))
    }

    /// Whether words typed at a free question are a greeting, a question or a request of their own.
    async fn stands_alone(&self, open: &Open, words: &str) -> Result<bool, Error> {
        let is_an_edit =
            matches!(open, Open::Asking(it) if matches!(it.about, About::CallEdit(_) | About::PlanEdit(_)));
        // `body: Goodbye` is the form that an edit asks for, whatever the new value sounds like.
        if (is_an_edit && words.contains(": ")) || read_reply(words, &[]) != Reply::Unrelated {
            return Ok(false);
        }
        Ok(match sayso_route::route(words).lane {
            sayso_route::Lane::Social => true,
            sayso_route::Lane::Work if !is_an_edit && words.split_whitespace().count() > 2 => {
                let timed = schedule::find(words, Timestamp::now(), self.engine().zone());
                let words = timed.map_or_else(|| words.into(), |found| found.rest);
                let request = Request { words, workspace: self.workspace(), ..Request::default() };
                matches!(self.exact(&request).await?, Some(Proposal::Plan(_)))
            }
            _ => words.ends_with(['?', '？']),
        })
    }

    async fn tell_closed(&mut self, id: &PromptId) -> Result<(), Error> {
        let how = match self.engine().runs.prompt(&self.by, id).await {
            Ok(view) => match (view.status, view.decided_by) {
                (PromptStatus::Expired, _) => "That has expired; `/again` offers it once more".into(),
                (status, Some(by)) if !by.starts_with('@') => format!("That was already {} by {by}", status.as_str()),
                (status, _) => format!("That was already {}", status.as_str()),
            },
            Err(Error::NotFound(_)) => "That is no longer open".into(),
            Err(error) => return Err(error),
        };
        self.tell(format!("{how}, so this reply changed nothing."))
    }
}

/// Whether words begin with a yes, a no or a key, and are not a sentence of their own after it.
pub(crate) fn begins_as_a_reply(words: &str) -> bool {
    let choices: Vec<_> = approval_choices().map(|(label, sense)| Choice::new(label, sense)).collect();
    match read_reply(words, &choices) {
        Reply::Chosen(_) | Reply::Refused(_) => true,
        Reply::Qualified { rest } => rest.is_empty() || read_reply(&rest, &choices) != Reply::Unrelated,
        Reply::Fragment | Reply::Unrelated => false,
    }
}
