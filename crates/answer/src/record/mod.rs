//! Recognises questions about Sayso itself and its record, which are answered from the store and never by a model.

mod english;
mod languages;
mod period;
mod setup;

use jiff::ZonedDateTime;
use sayso_machine::id::RunId;
use sayso_machine::status::Status;
use sayso_text::pattern::plain;
use sayso_text::{among, head, patterns};

pub use self::period::Period;
pub use self::setup::Setup;
use crate::claims::deed;

/// In a longer message, a phrase that looks like such a question is more likely part of something else.
const MOST_WORDS: usize = 60;
const SHORTEST_RUN_ID: usize = 14;

/// Words that make the question, and say nothing of which run or rule it is about.
const FRAME: &str = "run runs ran running automation automations workflow workflows job jobs task tasks routine flow step \
    schedule schedules scheduled recurring reminder reminders remind alarm alarms timer timers rule rules gate approval \
    approvals approve approved permission confirmation allowed ask asked asking told require requires required needs \
    without before first still already actually really ever yet now right currently current moment far lately recently \
    recent earlier last latest previous past next most today yesterday tomorrow tonight night overnight morning afternoon \
    evening week weekend month hour hours minute minutes day days ago since while away done doing happen happened go goes \
    going gone went out off up through over work worked working fail failed failure failures error errors wrong succeed \
    succeeded successful successfully finish finished complete completed fire fired trigger triggered cancelled declined \
    denied expired uncertain stuck anything something everything thing things one all many much often time not no set \
    show list tell give see check know wonder whether status result output outcome history get got made created built \
    enabled disabled active turned place force tools tool calls sayso hi hey hello thanks ok else exactly supposed due \
    monday tuesday wednesday thursday friday saturday sunday two three few again manage idea come news seems seem take took long";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RecordQuestion {
    Runs {
        period: Option<Period>,
        /// Set when the question asks for the runs that have it ("what failed?"), not whether one has ("did it fail?").
        status: Option<Status>,
        /// The question is about one run: the latest that fits.
        last_only: bool,
        /// It asks which things were done, so every run that fits at all is part of the answer.
        every: bool,
        /// Words to look for in a run's name, sentence, tools and arguments. See [`mentions`].
        about: Vec<String>,
    },
    Run(RunId),
    Waiting,
    Schedules {
        about: Vec<String>,
    },
    Rules {
        about: Vec<String>,
    },
    Tools,
    Workflows,
    Model,
    Abilities,
    Setup(Setup),
}

#[derive(Clone, Copy)]
enum Topic {
    Runs,
    Waiting,
    Schedules,
    Rules,
    Tools,
    Workflows,
    Model,
    Abilities,
}

patterns! {
    ASKS_WHICH = "what|which|any|anything|something|how many|show|list|why|runs";
    FAILED = "fail|failed|failures?|errors?|wrong|broke|crash|crashed";
    LATEST = "(?:last|latest|most recent|previous) (?:run|job|workflow|automation|one|thing)|last run|just|it|that";
    ABOUT_THE_CALL = "^(?:(?:wait|hang on|hold on|but|and|so|hm+|sorry|ok|,) )*(?:why(?: not)?$|what for$|how come$\
        |why (?:(?:do|would|are|did|should|must) (?:you|i|we)|(?:is|does|would) (?:it|this|that)) (?:want|need|have to|ask|asking|trying|going|being|held|waiting|approve|do|doing)\
        |why (?:this|that|these|delete|send|run|write)|what (?:exactly )?(?:will|would|does) (?:it|this|that)(?: call| step| command)? (?:do|send|delete|change|write|run)$\
        |what is (?:it|this|that)(?: call| step)?(?: for| about)?$|what am i approving|what happens if i (?:do not )?(?:approve|deny|say yes|say no|do nothing)\
        |who (?:asked for|requested|started) (?:it|this|that)|where did (?:it|this|that) come from)";
}

/// What `words` ask about the record, if they do.
pub fn read(words: &str, now: &ZonedDateTime) -> Option<RecordQuestion> {
    let question = plain(head(words, 2000));
    if question.split(' ').count() > MOST_WORDS {
        return None;
    }
    if let Some(id) = question.split(' ').find(|word| is_run_id(word)) {
        return Some(RecordQuestion::Run(RunId::new(id)));
    }
    if let Some(setup) = setup::read(&question) {
        return Some(RecordQuestion::Setup(setup));
    }
    // Only English words can be told from the frame of the question.
    let (topic, about) = match english::topic(&question) {
        Some(topic) => (topic, about(&question)),
        None => (languages::topic(&question)?, Vec::new()),
    };
    Some(match topic {
        Topic::Runs => {
            let period = period::read(&question, now);
            let last_only = period.is_none() && LATEST.is_in(&question);
            RecordQuestion::Runs {
                period,
                status: status(&question),
                last_only,
                every: ASKS_WHICH.is_in(&question),
                about,
            }
        }
        Topic::Waiting => RecordQuestion::Waiting,
        Topic::Schedules => RecordQuestion::Schedules { about },
        Topic::Rules => RecordQuestion::Rules { about },
        Topic::Tools => RecordQuestion::Tools,
        Topic::Workflows => RecordQuestion::Workflows,
        Topic::Model => RecordQuestion::Model,
        Topic::Abilities => RecordQuestion::Abilities,
    })
}

/// Whether `words`, said while an approval is open, ask why its call is wanted or what it is.
pub fn asks_about_the_call(words: &str) -> bool {
    ABOUT_THE_CALL.is_in(&plain(head(words, 500)))
}

/// Whether `words` ask what Sayso did, and not only what happened.
pub fn addresses_sayso(words: &str) -> bool {
    plain(head(words, 500)).split(' ').any(|word| among(word, "you it sayso"))
}

/// How many of the words in `about` occur in `text`, in any form or as a synonym: "mail" is in `email.send`.
pub fn mentions(about: &[String], text: &str) -> usize {
    let stems = sayso_text::stems(text);
    let occurs = |stem: &String| {
        stems.contains(stem) || sayso_text::synonyms::related(stem).iter().any(|other| stems.contains(other))
    };
    about.iter().filter(|word| sayso_text::stems(word).iter().all(occurs)).count()
}

/// The digit tells an id from "responsibilities".
fn is_run_id(word: &str) -> bool {
    word.len() >= SHORTEST_RUN_ID
        && word.starts_with('r')
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && word.bytes().any(|byte| byte.is_ascii_digit())
}

fn about(question: &str) -> Vec<String> {
    let mut about: Vec<String> = Vec::new();
    for word in question.split(' ').filter(|word| !among(word, FRAME) && !sayso_text::stems(word).is_empty()) {
        let word = deed::irregular(word).unwrap_or(word);
        if !about.iter().any(|known| known == word) {
            about.push(word.into());
        }
    }
    about
}

fn status(question: &str) -> Option<Status> {
    if !ASKS_WHICH.is_in(question) {
        return None;
    }
    if FAILED.is_in(question) {
        return Some(Status::Failed);
    }
    question.split(' ').find_map(|word| match word {
        "running" => Some(Status::Running),
        "uncertain" => Some(Status::Uncertain),
        "cancelled" | "canceled" => Some(Status::Cancelled),
        "expired" => Some(Status::Expired),
        "declined" | "decline" | "denied" | "deny" => Some(Status::Declined),
        "succeeded" | "successful" => Some(Status::Succeeded),
        _ => None,
    })
}
