//! The clarifier's turns in a `clarify` step. Between them the run makes the look-ups and asks the questions.

mod candidates;
pub mod holes;
mod hosted;
mod reply;
mod research;
mod tagged;
mod weigh;

use sayso_models::{Cx, ModelKind, ModelRole, Models};
use sayso_text::show;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::holes::{Hole, Knower};
pub use self::reply::{LEAVE, Reply};
pub use self::research::odds_of_a_question;
use self::weigh::{Found, Weighed};

/// Bounds the work of the model for one text.
const MOST_SEARCHED: usize = 8;
/// In bytes: how much of the text before a hedge shows whether it is one.
const PASSAGE: usize = 160;
/// Follows a hedge that nothing has filled.
const STILL_OPEN: &str = " [to be confirmed]";
const PERSON: &str = "person";
/// No request is asked about more often than this.
pub const MOST_QUESTIONS: usize = 3;
const MODEL: &str = "model";

#[derive(Deserialize)]
#[serde(tag = "stage", rename_all = "lowercase")]
enum Stage {
    Find {
        text: String,
    },
    Weigh {
        holes: Vec<Hole>,
        found: Vec<Found>,
        guess: bool,
    },
    /// The same for the second round of searches.
    Retry {
        weighed: Weighed,
        found: Vec<Found>,
        guess: bool,
    },
    /// Says what was found, for a question.
    Tell {
        weighed: Weighed,
    },
    /// An answer is null where a dry run did not ask.
    Fill {
        text: String,
        weighed: Weighed,
        answers: Vec<Option<String>>,
    },
}

/// A value for a hole.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Fact {
    about: String,
    value: String,
    /// A tool's name, `person` or `model`.
    source: String,
    verified: bool,
    /// Which of the tool's results gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    entry: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    url: Option<String>,
}

impl Fact {
    fn origin(&self) -> String {
        let url = self.url.as_ref().map(|url| format!(" ({})", show::clip(url, 200))).unwrap_or_default();
        self.entry.as_ref().map_or(self.source.clone(), |entry| format!("“{entry}” in {}{url}", self.source))
    }
}

pub async fn run(models: &Models, input: &Value, cx: &Cx) -> Result<Value, String> {
    Ok(match Stage::deserialize(input).map_err(|error| format!("the clarifier cannot read its input: {error}"))? {
        Stage::Find { text } => searches(find(models, &text, cx).await),
        Stage::Weigh { holes, found, guess } => json!(Weighed::of(holes).weigh(models, &found, false, guess, cx).await),
        Stage::Retry { weighed, found, guess } => json!(weighed.weigh(models, &found, true, guess, cx).await),
        Stage::Tell { weighed } => tell(&weighed).into(),
        Stage::Fill { text, weighed, answers } => fill(models, &text, &weighed, &answers, cx).await,
    })
}

async fn find(models: &Models, text: &str, cx: &Cx) -> Vec<Hole> {
    let (mut holes, describes) = tagged::holes(models, text).await.unwrap_or((Vec::new(), true));
    if models.kind(ModelRole::Clarifier) == ModelKind::Embedded {
        for (place, hole) in std::mem::take(&mut holes).into_iter().enumerate() {
            let start = text.floor_char_boundary(hole.span.start.saturating_sub(PASSAGE));
            let passage = &text[start..text.floor_char_boundary(hole.span.end + PASSAGE / 2)];
            let hedge = text.get(hole.span.clone()).unwrap_or_default().trim_matches([',', '.', ' ']);
            if hedge.is_empty() || place >= MOST_SEARCHED || research::may_lack_a_word(models, passage, hedge, cx).await
            {
                holes.push(hole);
            }
        }
    }
    let is_near =
        |a: &Hole, b: &Hole| a.span.start <= b.span.end + a.about.len() && b.span.start <= a.span.end + a.about.len();
    // "I forget his name, and it doesn't matter" has the words of a hedge, and asks for nothing.
    let is_missed = |it: &Hole| (describes || !it.aside) && holes.iter().all(|own| !is_near(own, it));
    let plain: Vec<_> = holes::find(text).into_iter().filter(is_missed).collect();
    holes.extend(plain);
    let more = hosted::holes(models, text, &holes, cx).await;
    holes.extend(more);
    let mut holes = holes::in_order(holes);
    let has_model = models.kind(ModelRole::Clarifier) != ModelKind::None;
    for hole in holes.iter_mut().filter(|hole| has_model && hole.kind == Knower::Fact).take(MOST_SEARCHED) {
        let hedge = text.get(hole.span.clone()).unwrap_or_default().trim_start_matches([',', '.', ' ']);
        if let Some(search) = research::search(models, &format!("{}, {hedge}", hole.described()), cx).await {
            search.add_to(hole);
        }
    }
    holes
}

/// The output of the first stage.
fn searches(holes: Vec<Hole>) -> Value {
    json!({ "holes": holes, "queries": Weighed::of(holes.clone()).queries })
}

/// What the first stage would give for `question` as one hole, if it asks for a fact that can be looked up.
pub async fn search_for_an_answer(models: &Models, question: &str, cx: &Cx) -> Option<Value> {
    let search = research::search(models, question, cx).await.filter(|it| it.wanted != "none")?;
    let mut hole = Hole { kind: Knower::Fact, ..Hole::beside(question, "name", 0..0) };
    search.add_to(&mut hole);
    Some(searches(vec![hole]))
}

fn tell(weighed: &Weighed) -> String {
    let closest = weighed.gaps.iter().flat_map(|gap| &gap.candidates).map(|it| format!("“{}”", it.value));
    let told = match (
        weighed.gaps.iter().find_map(|gap| gap.fact.as_ref().filter(|it| it.verified)),
        closest.collect::<Vec<_>>(),
    ) {
        (Some(fact), _) => return format!("{}. From {}.", fact.value, fact.origin()),
        (None, closest) if closest.is_empty() => "I could not confirm it.".into(),
        (None, closest) => format!("I could not confirm it. The closest that I found: {}.", closest.join(", ")),
    };
    weighed.notes.first().map_or(told.clone(), |note| format!("{told} {note}"))
}

/// What the person's `answer` comes to. Only a value can become content, and a model says whether words give one.
async fn understood(models: &Models, gap: &weigh::Gap, answer: &str, cx: &Cx) -> Reply {
    let is_plain = |value: &str| value.split(' ').all(|it| !it.starts_with(char::is_lowercase));
    match Reply::read(answer) {
        _ if gap.candidates.iter().any(|it| it.value == answer) => Reply::Value(answer.into()),
        Reply::Value(value) if !is_plain(&value) && gap.hole.aside && models.is_ready(ModelRole::Clarifier) => {
            let what = format!("{} of “{}”", gap.hole.wanted, gap.hole.about);
            research::copied(models, &what, &value, cx).await.map_or(Reply::Leave, Reply::Value)
        }
        reply => reply,
    }
}

async fn fill(models: &Models, text: &str, weighed: &Weighed, answers: &[Option<String>], cx: &Cx) -> Value {
    let (mut filled, mut notes) = (Vec::new(), weighed.notes.clone());
    notes.dedup();
    for gap in &weighed.gaps {
        let about = show::clip(&gap.hole.about, 120);
        let asked = weighed.questions.iter().position(|it| it.question == gap.hole.question());
        let reply = match asked.and_then(|at| answers.get(at)?.as_deref()) {
            Some(answer) => Some(understood(models, gap, answer, cx).await),
            None => None,
        };
        // A word from a source that the speaker has said anyway is not the one that was forgotten.
        let is_said =
            |it: &&Fact| it.entry.as_ref().is_some_and(|entry| !entry.contains(&it.value)) && text.contains(&it.value);
        let (fact, note) = match (gap.fact.as_ref().filter(|it| !is_said(it)), reply, gap.candidates.first()) {
            (Some(fact), ..) if fact.verified => {
                (Some(fact.clone()), format!("Filled in “{}” for “{about}”, from {}.", fact.value, fact.origin()))
            }
            (Some(fact), ..) => {
                let note = format!(
                    "Unverified: “{}” for “{about}” came from the model, and no tool confirmed it.",
                    fact.value
                );
                (Some(fact.clone()), note)
            }
            (None, Some(Reply::Value(value)), _) => {
                let note = format!("Filled in “{value}” for “{about}”, as you said.");
                (
                    Some(Fact {
                        about: gap.hole.about.clone(),
                        value,
                        source: PERSON.into(),
                        verified: true,
                        ..Fact::default()
                    }),
                    note,
                )
            }
            (None, Some(Reply::Defer), Some(first)) => {
                let note = format!(
                    "Unverified: assumed “{}” for “{about}”, the closest that {} gave.",
                    first.value, first.source
                );
                (Some(first.clone()), note)
            }
            _ => (None, format!("“{about}” is still open, and is marked in the text.")),
        };
        filled.push((&gap.hole, fact));
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    let facts = || filled.iter().filter_map(|(_, fact)| fact.as_ref());
    let gaps: Vec<_> =
        weighed.gaps.iter().map(|gap| json!({ "about": gap.hole.about, "kind": gap.hole.kind })).collect();
    let values = filled.iter().map(|(hole, fact)| match fact {
        Some(fact) => ((*hole).clone(), fact.value.as_str()),
        None => {
            let end = hole.span.end - usize::from(text.get(..hole.span.end).is_some_and(|it| it.ends_with('?')));
            (Hole { span: end..end, aside: false, closing: String::new(), ..(*hole).clone() }, STILL_OPEN)
        }
    });
    let values: Vec<_> = values.collect();
    json!({
        "text": holes::fill(text, values.iter().map(|(hole, value)| (hole, *value))),
        "unclear": !gaps.is_empty(),
        "gaps": gaps,
        "facts": facts().collect::<Vec<_>>(),
        "unverified": facts().filter(|fact| !fact.verified).map(|fact| &fact.value).collect::<Vec<_>>(),
        "asked": answers.iter().flatten().count(),
        "notes": notes,
    })
}
