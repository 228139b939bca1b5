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
#[cfg_attr(test, derive(Debug, PartialEq))]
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
            Self::Approval(it) => approval_choices(it.choices()).collect(),
            Self::Plan(it) => {
                PlanChoice::of(&it.value).iter().map(|choice| (choice.label(&it.value), choice.sense())).collect()
            }
            Self::Question(it) => options(&it.options),
            Self::Asking(it) => options(&it.options),
        }
    }

    /// Whether this choice commits to more than a plain yes does.
    pub fn is_shortcut(&self, index: usize) -> bool {
        match self {
            Self::Plan(it) => PlanChoice::of(&it.value).get(index) == Some(&PlanChoice::Shortcut),
            Self::Approval(_) => index == Approval::FOR_THE_SESSION,
            Self::Question(_) | Self::Asking(_) => false,
        }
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

fn approval_choices<'a>(labels: &[&'a str]) -> impl Iterator<Item = (&'a str, Sense)> {
    labels.iter().copied().zip([Sense::Yes, Sense::No, Sense::Neither, Sense::Neither])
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
                let timed = schedule::find(words, Timestamp::now(), self.zone());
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
    let choices: Vec<_> = approval_choices(&Approval::CHOICES[..Approval::FOR_THE_SESSION])
        .map(|(label, sense)| Choice::new(label, sense))
        .collect();
    match read_reply(words, &choices) {
        Reply::Chosen(_) | Reply::Refused(_) => true,
        Reply::Qualified { rest } => rest.is_empty() || read_reply(&rest, &choices) != Reply::Unrelated,
        Reply::Fragment | Reply::Unrelated => false,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use sayso_engine::Stored;
    use sayso_machine::draft::Draft;
    use sayso_machine::prompt::{Question, Settlement};
    use serde_json::json;

    use super::*;
    use crate::conversation_state::{Asking, Offer};
    use crate::shortcut::Shortcut;

    const NO: Meaning = Meaning::No { more: None };

    fn call(tool: &str) -> Approval {
        let fields = json!({
            "id": "r1-2", "run": "r1", "step": "a", "tool": tool, "args": { "body": "Hello" },
            "digest": "", "reason": "", "requester": "ann",
        });
        serde_json::from_value(fields).unwrap()
    }

    fn plan_card(shortcut: Option<Shortcut>, for_agent: bool) -> Open {
        let workflow = serde_json::from_value(json!({ "name": "plan", "steps": [] })).unwrap();
        let value = Offer { shortcut, for_agent, ..Offer::new(Request::default(), plan::Plan::default(), workflow) };
        Open::Plan(Box::new(Stored { key: "ann/default".into(), version: 1, value, failed_over: false }))
    }

    fn question(kind: QuestionKind, options: &[&str]) -> Open {
        let fields = json!({
            "id": "r1-2", "kind": kind, "question": "Which?", "options": options, "free_text": options.is_empty(),
        });
        Open::Question(serde_json::from_value::<Question>(fields).unwrap())
    }

    #[track_caller]
    fn assert_read(open: &Open, expected: Meaning, replies: &[&str]) {
        for words in replies {
            assert_eq!(open.read(words), expected, "{words}");
        }
    }

    #[test]
    fn a_plain_reply_decides_an_approval_and_a_sentence_of_its_own_does_not() {
        let card = Open::Approval(call("mail.send"));
        assert_read(&card, Meaning::Yes(0), &["1", "Yes!", "ok thanks", "👍"]);
        assert_read(&card, NO, &["2", "no", "cancel"]);
        assert_read(&card, Meaning::Aside(2), &["3", "edit"]);
        assert_read(&card, Meaning::Unrelated, &["hello", "what is the capital of Peru", "create hello.py"]);
    }

    #[test]
    fn a_no_with_more_words_is_still_a_no() {
        for words in
            ["2 no add it to #alpha-testing", "2 no but also send it to the other channel", "cancel my 3pm meeting"]
        {
            assert_read(&Open::Approval(call("mail.send")), Meaning::No { more: Some(words.into()) }, &[words]);
        }
    }

    #[test]
    fn a_yes_with_more_words_is_unclear_or_asks_for_a_change() {
        let card = Open::Approval(call("mail.send"));
        let unclear = ["1 no wait", "1.5 hours later please", "at 11", "yes, in an hour", "ok?", "wrong channel"];
        assert_read(&card, Meaning::Unclear, &unclear);
        for (words, change) in
            [("yes but to Bo", "but to Bo"), ("3 to Bo", "to Bo"), ("make it notes.md", "make it notes.md")]
        {
            assert_read(&card, Meaning::Change(change.into()), &[words]);
        }
    }

    #[test]
    fn a_yes_may_restate_the_one_call_and_say_nothing_else() {
        let (send, create) = (call("mail.send"), call("admin.create_episode"));
        let draft = Draft { arg: "body".into(), dictated: "Um, hello".into(), changes: Vec::new() };
        let drafted = Approval { drafts: vec![draft], ..create.clone() };
        let list = Approval { covers: BTreeMap::from([("a".into(), "digest".into())]), ..send.clone() };
        for (approval, words, approves) in [
            (&send, "yep send it", true),
            (&send, "yep send it to Bo", false),
            (&send, "yes send it tomorrow", false),
            (&send, "yes send it?", false),
            (&send, "yes delete it", false),
            (&create, "yes, create the episode", true),
            (&create, "yep send it", false),
            (&drafted, "yep send it", true),
            (&list, "yep send it", false),
        ] {
            let meaning = Open::Approval(approval.clone()).read(words);
            assert_eq!(meaning == Meaning::Yes(0), approves, "{}: {words}: {meaning:?}", approval.tool);
        }
    }

    #[test]
    fn a_plain_yes_runs_a_plan_and_never_takes_its_shortcut() {
        let shortcut = || Some(Shortcut::Approve(BTreeMap::new()));
        let card = plan_card(shortcut(), false);
        assert_read(&card, Meaning::Yes(0), &["1", "yes", "Run", "approve"]);
        assert_read(&card, Meaning::Aside(1), &["2", "just answer it"]);
        assert_read(&card, NO, &["3", "no", "cancel"]);
        assert_read(&card, Meaning::Aside(4), &["5", "save"]);
        assert_read(&card, Meaning::Yes(5), &["6", "run and approve"]);
        assert_read(&plan_card(None, false), Meaning::Unclear, &["6"]);
        // An agent's card has no *Save*, so the keys after it move up.
        assert_read(&plan_card(shortcut(), true), Meaning::Yes(4), &["5"]);
    }

    #[test]
    fn a_plain_yes_or_no_picks_only_an_option_that_means_it() {
        let (colours, gate) =
            (question(QuestionKind::Ask, &["Red", "Blue"]), question(QuestionKind::Ask, &["Stop", "Go ahead"]));
        assert_read(&colours, Meaning::Yes(1), &["2", "blue"]);
        assert_read(&colours, Meaning::Unclear, &["yes", "3"]);
        assert_read(&colours, NO, &["no", "cancel"]);
        assert_read(&gate, Meaning::Yes(0), &["no"]);
        assert_read(&gate, Meaning::Yes(1), &["yes"]);
        assert_read(&question(QuestionKind::Ask, &["1", "2"]), Meaning::Unclear, &["yes"]);
    }

    #[test]
    fn a_free_question_takes_a_bare_no_as_its_answer() {
        let free = question(QuestionKind::Ask, &[]);
        for words in ["no", "no, I don't know", "1", "Friday"] {
            assert_read(&free, Meaning::Words(words.into()), &[words]);
        }
        assert_read(&free, NO, &["cancel", "no, don't send that", "No. Cancel that."]);
    }

    #[test]
    fn an_uncertain_call_is_settled_only_by_naming_an_outcome() {
        let doubt = question(QuestionKind::Uncertain, &Settlement::CHOICES);
        assert_read(&doubt, Meaning::Yes(0), &["1", "it happened"]);
        assert_read(&doubt, Meaning::Yes(1), &["retry"]);
        assert_read(&doubt, Meaning::Unclear, &["yes", "no", "cancel"]);
    }

    #[test]
    fn picking_one_of_several_prompts_commits_to_nothing() {
        let options = vec!["mail.send".into(), "files.write".into()];
        let about = About::Which(Vec::new());
        let which = Open::Asking(Asking { id: PromptId::new("q1"), question: "Which?".into(), options, about });
        assert_read(&which, Meaning::Aside(1), &["2"]);
        assert_read(&which, Meaning::Unclear, &["the other one"]);
        assert_read(&which, NO, &["no"]);
    }

    #[test]
    fn a_yes_before_a_sentence_of_its_own_is_no_late_reply() {
        for words in ["yes", "2", "ok?", "no, tomorrow", "yes but to Bo"] {
            assert!(begins_as_a_reply(words), "{words}");
        }
        for words in ["hello", "at 11", "yes, what is the capital of Peru"] {
            assert!(!begins_as_a_reply(words), "{words}");
        }
    }
}
