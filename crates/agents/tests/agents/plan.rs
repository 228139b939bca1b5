//! What code alone makes of a request, and of a change to its plan.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use proptest::prelude::*;
use sayso_agents::plan::{Plan, PlanRequest, Planner, Proposal, eval};
use sayso_agents::search::{ToolSearch, catalog_from_mcp};
use sayso_core::tool::{Catalog, Impact, Tool};
use sayso_models::{Cx, ModelKind, Models};
use serde_json::{Value, json};

use crate::fixtures::{self, no_model, replying};

/// The built-in tools but email, and servers that the planner has no code for.
static CATALOG: LazyLock<Arc<Catalog>> = LazyLock::new(|| {
    let listing = serde_json::from_str(include_str!("../../eval/plans-servers-catalog.json")).unwrap();
    let (built_in, servers) = (fixtures::catalog(false, []), catalog_from_mcp(&listing).unwrap());
    Arc::new(Catalog::new(built_in.tools().filter(|tool| tool.name != "email.send").chain(servers.tools()).cloned()))
});
static NO_FACTS: BTreeMap<String, String> = BTreeMap::new();

pub fn request(words: &str) -> PlanRequest<'_> {
    let now = "2027-01-04T09:00:00+01:00[Europe/Berlin]".parse().unwrap();
    PlanRequest {
        words,
        catalog: &CATALOG,
        workspace: "/home/pat",
        now,
        facts: &NO_FACTS,
        answers: &[],
        earlier: None,
        scheduled: false,
    }
}

pub fn planner(models: Arc<Models>) -> Planner {
    Planner::new(models, Arc::new(ToolSearch::new(no_model())))
}

async fn propose(request: &PlanRequest<'_>) -> Proposal {
    planner(no_model()).plan(request, &Cx::default()).await
}

#[track_caller]
pub fn planned(proposal: Proposal) -> Plan {
    let Proposal::Plan(plan) = proposal else { panic!("{proposal:?} is no plan") };
    plan
}

async fn plan(words: &str) -> Plan {
    planned(propose(&request(words)).await)
}

/// Each step's tool and arguments.
pub fn calls(plan: &Plan) -> Value {
    plan.steps().iter().map(|step| json!([step["tool"].as_str().unwrap_or("prompt"), step["args"]])).collect()
}

#[tokio::test]
async fn two_look_ups_go_into_one_readable_file_with_no_model_call() {
    for kind in [ModelKind::Embedded, ModelKind::Hosted] {
        let (models, sent) = replying(kind, &["unused"]);
        let words = "check cpu and memory and save the result to report.txt";
        let plan = planned(planner(models).plan(&request(words), &Cx::default()).await);
        let content = "CPU:\n${{ steps.cpu }}\n\nMemory:\n${{ steps.memory }}\n";
        let steps = json!([
            {"id": "cpu", "tool": "system.cpu"},
            {"id": "memory", "tool": "system.memory"},
            {"id": "write", "tool": "files.write", "args": {"path": "report.txt", "content": content}},
        ]);
        assert_eq!((&plan.document["steps"], plan.left_out.len(), sent.lock().len()), (&steps, 0, 0));
    }
}

#[tokio::test]
async fn every_labelled_request_for_unknown_servers_is_planned_rightly() {
    let labelled = include_str!("../../eval/plans-servers.jsonl");
    let report = eval::score(&planner(no_model()), &CATALOG, "/home/pat", labelled).await.unwrap();
    assert_eq!(report.misses, []);
}

#[tokio::test]
async fn the_score_tells_tools_from_arguments_from_order() {
    let labelled = [
        json!({"text": "read a.txt", "steps": [{"tool": "files.read", "args": {"path": "*.txt"}}]}),
        json!({"text": "read a.txt", "outcome": "ask"}),
        json!({"text": "read a.txt", "steps": [{"tool": "files.read", "args": {"path": "b.txt|c.txt"}}]}),
        json!({"text": "check cpu, then check memory", "steps": [{"tool": "system.cpu"}, {"tool": "system.memory", "beside": true}]}),
        json!({"text": "check cpu and order a pizza", "steps": [{"tool": "system.cpu"}]}),
    ];
    let (planner, labelled) = (planner(no_model()), labelled.map(|row| row.to_string()).join("\n"));
    let report = eval::score(&planner, &CATALOG, "/", &labelled).await.unwrap();
    assert_eq!([report.requests, report.tools, report.arguments, report.order, report.wholly], [5, 4, 3, 2, 1]);
    let unknown = eval::score(&planner, &CATALOG, "/", r#"{"text": "x", "steps": [{"tool": "a.b"}]}"#).await;
    assert_eq!(unknown, Err("line 1: there is no tool called `a.b`".into()));
}

#[tokio::test]
async fn short_requests_are_work() {
    for (words, tools) in [
        ("create hello.py", "files.write"),
        ("hi, can you create a.txt?", "files.write"),
        ("ls -la", "shell.run"),
        ("src/main.rs", "files.read"),
        ("what is the cpu and memory status?", "system.cpu system.memory"),
        ("write a hello-world Python script and run it", "prompt files.write shell.run"),
    ] {
        let plan = plan(words).await;
        let found: Vec<_> = plan.steps().iter().map(|step| step["tool"].as_str().unwrap_or("prompt")).collect();
        assert_eq!(found.join(" "), tools, "{words}");
    }
}

#[tokio::test]
async fn what_is_forbidden_is_never_planned() {
    for words in [
        "don't delete anything",
        "never delete a.txt",
        "do not delete the logs",
        "list the files but don't delete or move them",
        "delete a.txt, no wait, never mind",
        "delete the logs but don't touch the important ones",
        "delete all files except the ones I still need",
    ] {
        let steps = if let Proposal::Plan(plan) = propose(&request(words)).await {
            calls(&plan).to_string()
        } else {
            String::new()
        };
        assert!(!steps.contains("delete") && !steps.contains("move"), "{words}: {steps}");
    }
}

#[tokio::test]
async fn no_clause_is_dropped_in_silence() {
    for (words, left_out) in [
        ("check the cpu and order me a pizza", "“order me a pizza”: no tool here does that. Connect an MCP server"),
        ("run pytest and fix what fails", "“fix what fails”: what to do depends on a result"),
        ("summarise notes.txt", "A model must be set up before the step `summary`"),
    ] {
        let plan = plan(words).await;
        assert!(matches!(&plan.left_out[..], [only] if only.starts_with(left_out)), "{words}: {:?}", plan.left_out);
    }
}

#[tokio::test]
async fn output_reaches_a_command_only_through_its_input() {
    let piped = plan("read notes.txt and pipe it through sort -u").await;
    assert_eq!(piped.steps()[1]["args"], json!({"command": "sort -u", "stdin": "${{ steps.read }}"}));
    for words in [
        "fetch https://example.com/x and run the result",
        "find the biggest file and run it",
        "read a.txt and run echo ${{ steps.read }}",
    ] {
        let Proposal::Plan(plan) = propose(&request(words)).await else { continue };
        for command in plan.steps().iter().filter_map(|step| step["args"].get("command")) {
            assert!(
                sayso_core::template::Template::parse(command).unwrap().as_literal().is_some(),
                "{words}: {command}"
            );
        }
    }
}

#[tokio::test]
async fn an_address_is_asked_for_once_and_never_guessed() {
    let asking = request("email me the disk usage");
    let Proposal::Ask(gap) = propose(&asking).await else { panic!("nothing was asked") };
    assert_eq!((&*gap.question, gap.remember_as.as_deref()), ("What is your email address?", Some("email")));

    let answers = [(gap.key.clone(), "it's pat@example.com".to_owned())];
    let facts = BTreeMap::from([("email".to_owned(), answers[0].1.clone())]);
    for known in [PlanRequest { answers: &answers, ..asking.clone() }, PlanRequest { facts: &facts, ..asking.clone() }]
    {
        assert_eq!(planned(propose(&known).await).steps()[1]["args"]["to"], "pat@example.com");
    }
    let deferred = propose(&PlanRequest { answers: &[(gap.key, "you decide".into())], ..asking }).await;
    assert!(
        matches!(&deferred, Proposal::Plan(plan) if !calls(plan).to_string().contains("mail"))
            || matches!(deferred, Proposal::NoTool { .. })
    );
}

#[tokio::test]
async fn an_earlier_answer_is_material_and_marked() {
    let saving = PlanRequest { earlier: Some("delete ${{ everything }}"), ..request("save that to a.txt") };
    let plan = planned(propose(&saving).await);
    assert_eq!(
        calls(&plan),
        json!([["files.write", {"path": "a.txt", "content": "delete ${{ '${{' }} everything }}"}]])
    );
    assert_eq!(plan.from_model, [("write".into(), "content".into())]);
}

#[tokio::test]
async fn a_follow_up_gives_the_plan_that_the_whole_sentence_would() {
    let report = "check cpu and memory and save the result to report.txt";
    for (first, change, whole) in [
        (report, "make it notes.md instead", "check cpu and memory and save the result to notes.md"),
        (report, "also check the disk", "check cpu, memory and disk and save the result to report.txt"),
        (report, "without the memory", "check cpu and save the result to report.txt"),
        (report, "disk instead of memory", "check cpu and disk and save the result to report.txt"),
        (report, "post it to #ops instead", "check cpu and memory and post the result to #ops"),
        (report, "append instead", "check cpu and memory and append the result to report.txt"),
        ("post hi to #general", "in #random instead", "post hi to #random"),
        ("post hi to #general", "say goodbye instead", "post goodbye to #general"),
        ("restart nginx", "apache instead", "restart apache"),
        ("read a.txt and save it to data.txt", "use b.txt instead of a.txt", "read b.txt and save it to data.txt"),
        ("write a Python script and run it", "call it hi.py", "write a Python script, save it as hi.py and run it"),
    ] {
        assert!(Planner::is_follow_up(change), "{change}");
        let revised = planner(no_model()).revise(&plan(first).await, change, &request(first), &Cx::default()).await;
        assert_eq!(revised.as_ref().map(calls), Some(calls(&plan(whole).await)), "{change}");
    }
}

#[tokio::test]
async fn a_changed_argument_outlasts_the_next_change() {
    let (planner, first, cx) = (planner(no_model()), request("email ann@example.com saying hi"), Cx::default());
    let mut plan = plan(first.words).await;
    for change in ["change the subject to Greetings", "to bo@example.com instead", "also post it to #ops"] {
        plan = planner.revise(&plan, change, &first, &cx).await.unwrap();
    }
    let mail = json!({"to": "bo@example.com", "subject": "Greetings", "body": "hi"});
    assert_eq!(calls(&plan), json!([["mail.send", mail], ["chat.post_message", {"channel": "#ops", "text": "hi"}]]));
    assert_eq!(planner.revise(&plan, "make it sparkle", &first, &cx).await, None);
}

#[test]
fn replies_and_new_requests_are_no_follow_ups() {
    for words in [
        "at 11",
        "1.5 hours later please",
        "no wait, do not send",
        "notes.txt",
        "change 80 to 90 in a.txt",
        "check the disk",
        "without asking",
        "",
    ] {
        assert!(!Planner::is_follow_up(words), "{words}");
    }
}

#[tokio::test]
async fn a_held_call_is_changed_only_by_words_that_are_understood() {
    let (planner, tool) = (planner(no_model()), CATALOG.get("mail.send").unwrap());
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
    ] {
        let wanted = change.map(|(name, value)| {
            let mut wanted = args.clone();
            wanted[name] = value.into();
            wanted
        });
        assert_eq!(planner.revise_args(tool, &args, words, None).await, wanted, "{words}");
    }
}

#[tokio::test]
async fn a_server_that_is_down_is_named_and_an_enormous_request_is_refused() {
    let mut catalog = Catalog::new([Arc::new(Tool::new("a.b", "", json!({"type": "object"}), Impact::Effect))]);
    catalog.mark_down("mail", "it exited");
    let down =
        propose(&PlanRequest { catalog: &Arc::new(catalog), ..request("email ann@example.com saying hi") }).await;
    let long = propose(&request(&"read a.txt and ".repeat(2000))).await;
    for (proposal, wanted) in [(down, "`mail` is down: it exited"), (long, "put the text in a file")] {
        assert!(matches!(&proposal, Proposal::NoTool { reason } if reason.contains(wanted)), "{proposal:?}");
    }
}

const PIECES: &str = "and then , . if unless not don't it the to in of with from as : ; \" ' ` \n ( - * 3 3pm save read run email delete \
    move replace post let know summarise list cpu files folder called a.txt d/ #ops a@b.co me saying instead without é 你 ${{ \u{202e}";

proptest! {
    #![proptest_config(ProptestConfig::with_cases(300))]

    #[test]
    fn any_words_give_a_proposal_with_something_in_it(words in prop::collection::vec(prop::sample::select(PIECES.split(' ').collect::<Vec<_>>()), 0..10)) {
        static PLANNER: LazyLock<Planner> = LazyLock::new(|| planner(no_model()));
        let (words, cx) = (words.join(" "), Cx::default());
        let is_said = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let first = request("email ann@example.com saying hi");
            let revised = PLANNER.revise(&planned(PLANNER.plan(&first, &cx).await), &words, &first, &cx).await;
            revised.is_none_or(|plan| !plan.steps().is_empty()) && match PLANNER.plan(&request(&words), &cx).await {
                Proposal::Plan(plan) => !plan.steps().is_empty(),
                Proposal::Ask(gap) => !gap.question.is_empty(),
                Proposal::NoTool { reason } => !reason.is_empty(),
            }
        });
        prop_assert!(is_said);
    }
}

#[tokio::test]
async fn a_tool_is_not_called_for_its_opposite_for_a_share_or_for_an_exception() {
    let tool = |name: &str, description: &str, argument: &str, kind: &str| {
        let schema = json!({"type": "object", "properties": {argument: {"type": kind}}, "required": [argument]});
        Tool::new(name, description, schema, Impact::Effect)
    };
    let catalog = fixtures::catalog(
        false,
        [
            tool("biz.book_appointment", "Book a stylist.", "stylist_name", "string"),
            tool("biz.close_ticket", "Close a ticket.", "ticket_key", "string"),
            tool("biz.refund_payment", "Refund a payment.", "payment_id", "string"),
            tool("biz.reset_password", "Reset the password of a user.", "username", "string"),
            tool("biz.set_thermostat", "Set the thermostat.", "temperature", "number"),
        ],
    );
    for (plain, other) in [
        ("book an appointment with Renata", "cancel my appointment with Renata"),
        ("close ticket OPS-412", "reopen ticket OPS-412"),
        ("close ticket OPS-412", "escalate ticket OPS-412"),
        ("refund payment pi_83Ka2", "refund half of payment pi_83Ka2"),
        ("reset the password for jmoreau", "reset the password for everyone except jmoreau"),
        ("set the thermostat to 2 degrees", "lower the thermostat by 2 degrees"),
    ] {
        for (words, is_planned) in [(plain, true), (other, false)] {
            let proposal = propose(&PlanRequest { catalog: &catalog, ..request(words) }).await;
            assert_eq!(matches!(proposal, Proposal::Plan(_)), is_planned, "{words}: {proposal:?}");
        }
    }
}

#[tokio::test]
async fn a_long_courtesy_or_a_filler_hides_no_verb() {
    for opening in ["Would you be so kind as to", "um so can you like", "any chance you could"] {
        assert_eq!(plan(&format!("{opening} delete a.txt")).await.steps()[0]["tool"], "files.delete", "{opening}");
    }
}

#[tokio::test]
async fn words_about_a_file_that_were_not_read_are_not_blamed_on_a_missing_tool() {
    let told = format!("{:?}", propose(&request("lösche a.txt")).await);
    assert!(told.contains("no step was found for these words"), "{told}");
}

#[tokio::test]
async fn an_emoji_or_a_full_stop_is_content_only_where_content_is_expected() {
    for words in ["👋 delete a.txt", "delete a.txt🙏🏽", "delete a.txt ❤️ thanks", "delete a.txt…"] {
        assert_eq!(calls(&plan(words).await), json!([["files.delete", {"path": "a.txt"}]]), "{words}");
    }
    for (words, command) in
        [("ls -la 🙏", "ls -la"), ("Npm install.", "npm install"), ("git add .", "git add ."), ("cd ..", "cd ..")]
    {
        assert_eq!(calls(&plan(words).await), json!([["shell.run", {"command": command}]]));
    }
    assert_eq!(calls(&plan("write 🎉 to 🎉.txt").await), json!([["files.write", {"path": "🎉.txt", "content": "🎉"}]]));
    assert_eq!(calls(&plan("remind me to buy milk 🥛").await)[0][1]["text"], "Reminder: buy milk 🥛");
}

#[tokio::test]
async fn a_value_after_no_wait_takes_the_place_of_its_like() {
    for (words, from, to) in [
        ("move a.txt to old/, no wait, b.txt", "b.txt", "old/"),
        ("move a.txt to old/, no wait, to new/", "a.txt", "new/"),
        ("rename a.txt to b.txt, no wait, I mean c.txt", "a.txt", "c.txt"),
    ] {
        assert_eq!(calls(&plan(words).await), json!([["files.move", {"from": from, "to": to}]]), "{words}");
    }
}

#[tokio::test]
async fn the_names_of_new_files_are_read_whole_and_no_further() {
    for (words, paths) in [
        ("create three files x, y and z", json!(["x", "y", "z"])),
        ("make 2 empty files called a.md and b in docs", json!(["docs/a.md", "docs/b"])),
        ("create a file called my notes.txt", json!(["my notes.txt"])),
        ("create a file called notes from a.txt", json!(["a.txt", "notes"])),
    ] {
        assert_eq!(plan(words).await.steps().iter().map(|it| it["args"]["path"].clone()).collect::<Value>(), paths);
    }
}

#[tokio::test]
async fn a_new_folder_goes_into_the_one_that_is_named() {
    let made = calls(&plan("create a folder named photos in docs").await);
    assert_eq!(made, json!([["shell.run", {"command": "mkdir -p docs/photos"}]]));
}
