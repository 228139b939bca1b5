//! The readers of what people and models say.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use sayso_answer::claims::{Facts, Filter, filter};
use sayso_answer::record;
use sayso_dictation::tighten;
use sayso_models::{Cx, ModelKind, Models, Shape};
use sayso_planner::plan::{Plan, PlanRequest, Proposal};
use sayso_planner::search::ToolSearch;
use sayso_planner::{missing, plan};
use sayso_route::{Choice, Reply, Sense, read_reply};
use sayso_workflow::check_value;
use serde_json::{Value, json};

use crate::block_on;
use crate::files::{CATALOG, env};
use crate::times::now;

static NO_MODEL: LazyLock<Arc<Models>> = LazyLock::new(|| Models::scripted(ModelKind::None, |_, _| panic!()));
static SEARCH: LazyLock<Arc<ToolSearch>> = LazyLock::new(|| Arc::new(ToolSearch::new(NO_MODEL.clone())));

fn request<'a>(words: &'a str, answers: &'a [(String, String)]) -> PlanRequest<'a> {
    static FACTS: BTreeMap<String, String> = BTreeMap::new();
    let (catalog, facts) = (&*CATALOG, &FACTS);
    PlanRequest { words, catalog, workspace: "/work", now: now(), facts, answers, earlier: None, scheduled: false }
}

fn propose(request: &PlanRequest<'_>) -> Proposal {
    let proposal = plan::exact(request).unwrap_or_else(|| block_on(plan::by_search(&SEARCH, request)));
    match &proposal {
        Proposal::Plan(plan) => assert_sound(plan),
        Proposal::Ask(gap) => assert!(!gap.question.is_empty()),
        Proposal::NoTool { reason } => assert!(!reason.is_empty()),
    }
    proposal
}

fn assert_sound(plan: &Plan) {
    assert!(!check_value(&plan.document, &env()).unwrap().steps.is_empty());
}

/// The kind of space changes neither the lane nor a reply, and nothing that ends in a No approves.
pub fn route(words: &str) {
    let choices = [("Approve", Sense::Yes), ("Deny", Sense::No)].map(|(label, sense)| Choice::new(label, sense));
    let approves = |words: &str| read_reply(words, &choices) == Reply::Chosen(0);
    // Only the start of a long message is read, and a no-break space is longer.
    let words = words.split_at(words.floor_char_boundary(120)).0;
    let pasted = words.replace(' ', "\u{a0}");
    assert_eq!(sayso_route::route(&pasted).lane, sayso_route::route(words).lane);
    assert_eq!(approves(&pasted), approves(words));
    assert!(!approves(&format!("{words}. no, do not")));
}

/// A request gives a plan that the checker passes, a question or a reason. What follows a tab answers the question.
pub fn plan(input: &str) {
    let input = sayso_text::sentence(input);
    let (words, answer) = input.split_once('\t').unwrap_or((&input, "a.txt"));
    if let Proposal::Ask(gap) = propose(&request(words, &[])) {
        propose(&request(words, &[(gap.key, answer.into())]));
    }
}

/// Tokens lie in order within the text, and letter case changes no number or date.
pub fn tokens(text: &str) {
    let spans: Vec<_> = sayso_text::tokenise(text).into_iter().map(|it| it.span).collect();
    assert!(spans.iter().all(|it| text.get(it.clone()).is_some()) && spans.is_sorted_by(|a, b| a.end <= b.start));
    let read = |text: &str| (sayso_text::numbers(text), sayso_text::dates(text, now().date()));
    assert_eq!(read(&text.to_ascii_uppercase()), read(text));
}

/// A change gives another sound plan or none, and other arguments or none.
pub fn revise(words: &str) {
    let first = request("notify me saying hi on Monday, then move a.txt to old/", &[]);
    static PLAN: std::sync::OnceLock<Proposal> = std::sync::OnceLock::new();
    let Proposal::Plan(plan) = PLAN.get_or_init(|| propose(&first)) else { panic!("there is no plan") };
    plan::revise(plan, words, &first).iter().for_each(assert_sound);
    let args = json!({ "to": "ann@example.com", "body": "See you on Monday. Bring the keys." });
    let revised = plan::revise_args(CATALOG.get("mail.send").unwrap(), &args, words);
    assert!(revised.is_none_or(|it| it.is_object() && it != args));
}

/// The clarifier names what is missing only when it asks, search ranks best first, and case changes no question.
pub fn question(words: &str) {
    let tools: Vec<_> = CATALOG.tools().step_by(9).cloned().collect();
    let found = missing::by_code(words, &tools);
    assert!(found.ask || found.missing.is_empty());
    if let Some(gap) = missing::question_on_words(words, &[]) {
        assert!(missing::with_answer(words, &gap.key, "Zed").is_none_or(|it| it.contains("Zed")));
    }
    assert!(block_on(SEARCH.rank(&CATALOG, words, 5)).hits.is_sorted_by(|a, b| a.score >= b.score));
    assert_eq!(record::read(&words.to_ascii_lowercase(), &now()).is_some(), record::read(words, &now()).is_some());
}

/// A dictation gives a draft or stays as it is. What follows a tab is the instructions, and an amendment.
pub fn dictation(input: &str) {
    let (source, instructions) = input.split_once('\t').unwrap_or((input, ""));
    let done = block_on(tighten::tighten(&NO_MODEL, source, instructions, &Cx::default()));
    assert!(if done.tightened {
        source.trim().is_empty() || !done.text.trim().is_empty()
    } else {
        done.text == source
    });
    assert!(tighten::amend(source, instructions).is_none_or(|it| it.len() < 64 * (input.len() + 1)));
}

/// What is streamed is the filtered whole, however the reply is cut.
pub fn claims(reply: &str) {
    let (mut streaming, mut streamed) = (Filter::new(Facts::default()), String::new());
    for piece in reply.chars().collect::<Vec<_>>().chunks(1 + reply.len() % 7) {
        streamed.push_str(streaming.push(&String::from_iter(piece)));
    }
    streamed.push_str(streaming.finish());
    assert_eq!((streamed, streaming.corrected()), filter(reply, &Facts::default()));
}

/// Whatever a model replies, what is taken from it has the shape that was asked for.
pub fn model_reply(reply: &str) {
    let extract = |shape| sayso_models::parsers::extract(&shape, reply).ok();
    assert!(extract(Shape::Json(json!({}))).is_none_or(|it| serde_json::from_str::<Value>(&it).is_ok()));
    let of = "Mail İpek the RÉSUMÉ, then the plan";
    assert!(extract(Shape::Span { of: of.into() }).is_none_or(|it| of.contains(&it)));
    let said = reply.to_owned();
    let models = Models::scripted(ModelKind::Hosted, move |_, _| Ok(said.clone()));
    let input = json!({ "prompt": "Count them", "schema": { "type": "array" } });
    assert!(block_on(sayso_answer::steps::prompt(&models, &input, &Cx::default())).ok().is_none_or(|it| it.is_array()));
}
