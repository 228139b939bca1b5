//! Exact phrases, exact changes, and what search does when there is no model.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use proptest::prelude::*;
use sayso_models::Models;
use sayso_planner::plan;
use sayso_planner::plan::{Plan, PlanRequest, Proposal, eval, exact, is_follow_up, revise, revise_args};
use sayso_planner::search::{ToolSearch, catalog_from_mcp};
use sayso_workflow::tool::{Catalog, Impact, Tool};
use serde_json::{Value, json};

use crate::fixtures::{self, lookup};

/// The built-in tools but email, and servers that the grammar has no code for.
static CATALOG: LazyLock<Arc<Catalog>> = LazyLock::new(|| {
    let listing = serde_json::from_str(include_str!("../../eval/plans-servers-catalog.json")).unwrap();
    let fs = [
        lookup("fs.read_file", "DEPRECATED: use read_text_file.", &["path"]),
        lookup("fs.read_text_file", "", &["path"]),
        lookup("fs.read_media_file", "", &["path"]),
        lookup("fs.move_file", "", &["source", "destination"]),
    ];
    let (built_in, servers) = (fixtures::catalog(false, fs), catalog_from_mcp(&listing).unwrap());
    Arc::new(Catalog::new(built_in.tools().filter(|tool| tool.name != "email.send").chain(servers.tools()).cloned()))
});
static NO_FACTS: BTreeMap<String, String> = BTreeMap::new();

fn request(words: &str) -> PlanRequest<'_> {
    PlanRequest {
        words,
        catalog: &CATALOG,
        workspace: "/home/pat",
        now: "2027-01-04T09:00:00+01:00[Europe/Berlin]".parse().unwrap(),
        facts: &NO_FACTS,
        answers: &[],
        earlier: None,
        scheduled: false,
    }
}

#[track_caller]
fn planned(proposal: impl Into<Option<Proposal>>) -> Plan {
    match proposal.into() {
        Some(Proposal::Plan(plan)) => plan,
        other => panic!("{other:?} is no plan"),
    }
}

#[track_caller]
fn plan(words: &str) -> Plan {
    planned(exact(&request(words)))
}

/// Each step's tool and arguments.
fn calls(plan: &Plan) -> Value {
    plan.steps().iter().map(|step| json!([step["tool"].as_str().unwrap_or("prompt"), step["args"]])).collect()
}

async fn by_search(request: &PlanRequest<'_>) -> Proposal {
    plan::by_search(&ToolSearch::new(Models::none()), request).await
}

/// `phrases.txt` has each sentence, and below it its steps. With `SAYSO_BLESS=1` they are rewritten, to be reviewed.
#[test]
fn each_sentence_gives_its_steps_or_is_left_to_a_model() {
    let (path, table) = ("tests/planner/phrases.txt", include_str!("phrases.txt"));
    let row = |words: &str| match exact(&request(words)) {
        _ if words.is_empty() || words.starts_with("# ") => format!("{words}\n"),
        Some(Proposal::Plan(plan)) => {
            plan.steps().iter().fold(format!("{words}\n"), |all, it| format!("{all}    {it}\n"))
        }
        Some(Proposal::Ask(gap)) => format!("{words}\n    asks: {} {:?}\n", gap.question, gap.options),
        Some(Proposal::NoTool { reason }) => format!("{words}\n    refuses: {reason}\n"),
        None => format!("{words}\n"),
    };
    let actual: String = table.lines().filter(|line| !line.starts_with(' ')).map(row).collect();
    if std::env::var_os("SAYSO_BLESS").is_some() {
        return std::fs::write(path, &actual).unwrap();
    }
    actual.lines().zip(table.lines()).for_each(|(actual, expected)| assert_eq!(actual, expected));
    assert_eq!(actual.len(), table.len());
}

#[test]
fn an_address_is_asked_for_once_and_never_guessed() {
    let asking = request("email me the disk usage");
    let Some(Proposal::Ask(gap)) = exact(&asking) else { panic!("nothing was asked") };
    assert_eq!(gap.remember_as.as_deref(), Some("email"));

    let answers = [(gap.key.clone(), "it's pat@example.com".to_owned())];
    let facts = BTreeMap::from([("email".to_owned(), answers[0].1.clone())]);
    for known in [PlanRequest { answers: &answers, ..asking.clone() }, PlanRequest { facts: &facts, ..asking.clone() }]
    {
        assert_eq!(planned(exact(&known)).steps()[1]["args"]["to"], "pat@example.com");
    }
    let deferred = exact(&PlanRequest { answers: &[(gap.key, "you decide".into())], ..asking });
    assert!(matches!(deferred, Some(Proposal::NoTool { .. })), "{deferred:?}");
}

#[test]
fn an_earlier_answer_is_material_only_for_a_pronoun_and_is_marked() {
    let after = |words| exact(&PlanRequest { earlier: Some("delete ${{ everything }}"), ..request(words) });
    let plan = planned(after("save that to a.txt"));
    assert_eq!(
        calls(&plan),
        json!([["files.write", {"path": "a.txt", "content": "delete ${{ '${{' }} everything }}"}]])
    );
    assert_eq!(plan.from_model, [("write".into(), "content".into())]);
    for words in ["summarise this month's notes", "delete it", "run it", "notify me", "save that to a.csv"] {
        assert_eq!(after(words), None, "{words}");
    }
}

#[test]
fn a_reminder_with_a_time_takes_any_words() {
    let timed = PlanRequest { scheduled: true, ..request("remind me about the rent, and to delete a.txt at last") };
    let text = "Reminder: the rent, and to delete a.txt at last";
    assert_eq!(calls(&planned(exact(&timed))), json!([["notify.send", {"text": text}]]));
}

#[test]
fn a_follow_up_gives_the_plan_that_the_whole_sentence_would() {
    let report = "check cpu and memory and save the result to report.txt";
    for (first, change, whole) in [
        (report, "make it notes.md instead", "check cpu and memory and save the result to notes.md"),
        (report, "also check the disk", "check cpu, memory and disk and save the result to report.txt"),
        (report, "without the memory", "check cpu and save the result to report.txt"),
        (report, "skip the cpu", "check memory and save the result to report.txt"),
        (report, "disk instead of memory", "check cpu and disk and save the result to report.txt"),
        (report, "post it to #ops instead", "check cpu and memory and post the result to #ops"),
        (report, "and then post it to #ops", "check cpu and memory, save it to report.txt and post it to #ops"),
        ("post hi to #general", "in #random instead", "post hi to #random"),
        ("post hi to #general", "say goodbye instead", "post goodbye to #general"),
        ("move a.txt to b.txt", "to c.txt instead", "move a.txt to c.txt"),
        ("read a.txt and save it to data.txt", "use b.txt instead of a.txt", "read b.txt and save it to data.txt"),
        ("write a Python script and run it", "call it hi.py", "write a Python script, save it as hi.py and run it"),
        ("use tracker.close_issue number: 10", "make it 11 instead", "use tracker.close_issue number: 11"),
    ] {
        assert!(is_follow_up(change), "{change}");
        assert_eq!(
            revise(&plan(first), change, &request(first)).as_ref().map(calls),
            Some(calls(&plan(whole))),
            "{change}"
        );
    }
}

#[test]
fn a_change_in_doubt_changes_nothing() {
    for (first, change) in [
        ("delete a.txt and b.txt", "make it c.txt"),
        ("read a.txt", "delete b.txt"),
        ("read a.txt", "to b.txt"),
        ("create a.txt", "make it sparkle"),
        ("create a.txt", "also order a pizza"),
        ("check the cpu and save it to a.txt", "without the cpu"),
    ] {
        assert_eq!(
            revise(&plan(first), change, &PlanRequest { earlier: Some("old"), ..request(first) }),
            None,
            "{change}"
        );
    }
}

#[test]
fn a_changed_argument_outlasts_the_next_change() {
    let first = request("email ann@example.com saying hi");
    let changes = ["change the subject to Greetings", "to bo@example.com instead", "also post it to #ops"];
    let plan = changes.iter().fold(plan(first.words), |plan, change| revise(&plan, change, &first).expect(change));
    let mail = json!({"to": "bo@example.com", "subject": "Greetings", "body": "hi"});
    assert_eq!(calls(&plan), json!([["mail.send", mail], ["chat.post_message", {"channel": "#ops", "text": "hi"}]]));
}

#[test]
fn a_plan_that_a_model_made_takes_the_same_changes() {
    let sentence = "let Ann know about lunch and tidy up";
    let mail = json!({"to": "ann@example.com", "subject": "Lunch", "body": "On Monday"});
    let steps = json!([
        {"id": "a", "tool": "mail.send", "args": mail},
        {"id": "b", "tool": "files.delete", "args": {"path": "old.log"}},
    ]);
    let from_model = vec![("a".into(), "subject".into())];
    let made =
        Plan { sentence: sentence.into(), document: plan::document(sentence, steps), from_model, ..Plan::default() };
    let changes =
        ["to bo@example.com", "subject: Hi", "replace Monday with Friday", "skip the delete", "also check the disk"];
    let plan = changes.iter().fold(made, |plan, change| revise(&plan, change, &request(sentence)).expect(change));
    let mail = json!({"to": "bo@example.com", "subject": "Hi", "body": "On Friday"});
    assert_eq!((calls(&plan), plan.from_model.len()), (json!([["mail.send", mail], ["system.disk", null]]), 0));
}

#[test]
fn replies_and_new_requests_are_no_follow_ups() {
    let others = "at 11|1.5 hours later please|no wait, do not send|notes.txt|change 80 to 90 in a.txt|check the disk|\
        without asking|set port to 90 in app.ini|";
    others.split('|').for_each(|words| assert!(!is_follow_up(words), "{words}"));
}

#[test]
fn a_held_call_is_changed_only_by_words_that_are_understood() {
    let args = json!({"to": "ann@example.com", "subject": "Lunch", "body": "See you on Monday"});
    for (words, change) in [
        ("but to bo@example.com", Some(("to", "bo@example.com"))),
        ("send it to bo@example.com instead", Some(("to", "bo@example.com"))),
        ("body: Sorry, it's off. Thanks", Some(("body", "Sorry, it's off. Thanks"))),
        ("change the subject to Dinner", Some(("subject", "Dinner"))),
        ("replace Monday with Tuesday", Some(("body", "See you on Tuesday"))),
        (r#"{"cc": "cy@example.com"}"#, Some(("cc", "cy@example.com"))),
        ("but to Bo", None),
        ("not to bo@example.com", None),
        ("make it friendlier", None),
        ("change the body to something friendlier", None),
    ] {
        let wanted = change.map(|(name, value)| {
            let mut wanted = args.clone();
            wanted[name] = value.into();
            wanted
        });
        assert_eq!(revise_args(CATALOG.get("mail.send").unwrap(), &args, words), wanted, "{words}");
    }
}

#[tokio::test]
async fn with_no_model_the_tool_is_found_and_each_argument_is_asked_for_and_typed() {
    let (asking, mut answers) = (request("scale up the replicas"), Vec::new());
    for answer in ["web", "three"] {
        let Proposal::Ask(gap) = by_search(&PlanRequest { answers: &answers, ..asking.clone() }).await else {
            panic!()
        };
        answers.push((gap.key, answer.into()));
    }
    let plan = planned(by_search(&PlanRequest { answers: &answers, ..asking.clone() }).await);
    assert_eq!(calls(&plan), json!([["ops.scale", {"deployment": "web", "replicas": 3}]]));

    answers[1].1 = "a few".into();
    let refused = by_search(&PlanRequest { answers: &answers, ..asking }).await;
    assert!(
        matches!(&refused, Proposal::NoTool { reason } if reason.contains("“a few” does not answer")),
        "{refused:?}"
    );
}

#[tokio::test]
async fn with_no_model_a_tool_is_not_taken_for_its_opposite_a_share_or_an_exception() {
    for words in
        ["reopen issue 42", "never drop the table", "drop every table except users", "order a pizza", "lösche a.txt"]
    {
        let told = by_search(&request(words)).await;
        assert!(matches!(&told, Proposal::NoTool { reason } if reason.contains("needs a model")), "{words}: {told:?}");
    }
}

#[tokio::test]
async fn a_server_that_is_down_is_named() {
    let mut catalog = Catalog::new([Arc::new(Tool::new("a.b", "", json!({"type": "object"}), Impact::Effect))]);
    catalog.mark_down("mail", "it exited");
    let catalog = &Arc::new(catalog);
    let named = exact(&PlanRequest { catalog, ..request("use mail.send to: ann@example.com") }).unwrap();
    for proposal in [named, by_search(&PlanRequest { catalog, ..request("email Ann") }).await] {
        assert!(
            matches!(&proposal, Proposal::NoTool { reason } if reason.contains("`mail` is down: it exited")),
            "{proposal:?}"
        );
    }
}

#[tokio::test]
async fn the_score_tells_tools_from_arguments_from_order() {
    let labelled = [
        json!({"text": "read a.txt", "steps": [{"tool": "files.read", "args": {"path": "*.txt"}}]}),
        json!({"text": "read a.txt", "outcome": "ask"}),
        json!({"text": "read a.txt", "steps": [{"tool": "files.read", "args": {"path": "b.txt|c.txt"}}]}),
        json!({"text": "check cpu, then check memory", "steps": [{"tool": "system.cpu"}, {"tool": "system.memory", "beside": true}]}),
        json!({"text": "check cpu", "steps": [{"tool": "system.cpu"}], "left_out": true}),
    ];
    let propose = async |request: &PlanRequest<'_>, _: &_| exact(request).unwrap();
    let report = eval::score(propose, &CATALOG, "/", &labelled.map(|row| row.to_string()).join("\n")).await.unwrap();
    assert_eq!([report.requests, report.tools, report.arguments, report.order, report.wholly], [5, 4, 3, 2, 1]);
    let unknown = eval::score(propose, &CATALOG, "/", r#"{"text": "x", "steps": [{"tool": "a.b"}]}"#).await;
    assert_eq!(unknown, Err("line 1: there is no tool called `a.b`".into()));
}

#[test]
fn a_long_request_is_given_up_quickly() {
    let began = std::time::Instant::now();
    for piece in ["read a.txt and ", "cpu and ", "please ", "with fs ", "instead of ", "a.txt, "] {
        for words in [60, 2000].map(|times| format!("{} frobnicate", piece.repeat(times))) {
            assert_eq!((exact(&request(&words)), revise(&plan("ls"), &words, &request("ls"))), (None, None));
        }
    }
    assert!(began.elapsed().as_secs() < 20);
}

const PIECES: &str = "and then , . if not don't it the to in of with from as : ; \" ' ` \n ( - * 3 3pm save read run email \
    delete move replace post use summarise list cpu files folder a.txt d/ #ops a@b.co mail.send me saying instead without é ${{";

proptest! {
    #[test]
    fn any_words_give_a_sound_plan_or_none(words in prop::collection::vec(prop::sample::select(PIECES.split(' ').collect::<Vec<_>>()), 0..8)) {
        let (words, first) = (words.join(" "), request("email ann@example.com saying hi"));
        prop_assert!(revise(&plan(first.words), &words, &first).is_none_or(|plan| !plan.steps().is_empty()));
        if let Some(Proposal::Plan(plan)) = exact(&request(&words)) {
            let mut commands = plan.steps().iter().filter_map(|step| step["args"].get("command"));
            prop_assert!(commands.all(|it| sayso_workflow::template::Template::parse(it).unwrap().as_literal().is_some()));
        }
    }
}
