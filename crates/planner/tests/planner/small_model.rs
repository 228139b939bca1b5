//! What code does for the embedded model, whose replies here are those that the real one has given.

use async_trait::async_trait;
use jiff::tz::TimeZone;
use sayso_models::{CallConfidence, Confidence, Cx, ModelKind, Models, Reply, ToolCall};
use sayso_planner::agent::{Agent, Surroundings};
use sayso_planner::search::ToolSearch;
use sayso_policy::gate::{Ruling, Verdict};
use sayso_workflow::agent::{Call, CallResult, Effects, Entry, Move, Task};
use sayso_workflow::tool::{Impact, Tool};
use serde_json::{Value, json};

use crate::fixtures::catalog;

const SETTINGS: &str = "[server]\nport = 80\n\n[log]\nlevel = info\n";

struct OneFile;

#[async_trait]
impl Surroundings for OneFile {
    fn workspace(&self) -> &str {
        "/srv/notes"
    }

    async fn outline(&self) -> Vec<String> {
        vec!["app.ini".into()]
    }

    async fn rehearse(&self, _: &str, _: &Value) -> Result<(), String> {
        Ok(())
    }

    fn ruling(&self, _: &Tool, _: Option<&Call>) -> Ruling {
        Ruling { verdict: Verdict::Allow, reason: String::new(), rule: None }
    }
}

fn calling(name: &str, args: Value) -> Reply {
    let call = ToolCall { name: name.into(), args, ..ToolCall::default() };
    Reply { calls: vec![call], ..Reply::default() }
}

fn made(tool: &str, args: Value, output: Value) -> Entry {
    Entry::Calls(vec![(Call { tool: tool.into(), args, ..Call::default() }, CallResult::Output(output))])
}

/// The next move, with a model that always gives `reply`.
async fn next(request: &str, so_far: Vec<Entry>, reply: Reply) -> Result<Move, String> {
    next_in(Effects::Proposed, request, so_far, reply).await
}

async fn next_in(effects: Effects, request: &str, so_far: Vec<Entry>, reply: Reply) -> Result<Move, String> {
    let text = json!({"type": "string"});
    let properties =
        json!({"to": {"type": "string", "description": "The recipient's address"}, "path": text, "period": text});
    let schema = json!({"type": "object", "properties": properties, "required": ["to"]});
    let catalog = &catalog(false, [Tool::new("mail.send", "Send an email", schema, Impact::Effect)]);
    let models = &Models::scripted_replies(ModelKind::Embedded, move |_, _| Ok(reply.clone()));
    let agent = Agent {
        models,
        search: &ToolSearch::new(models.clone()),
        catalog,
        zone: &TimeZone::UTC,
        surroundings: &OneFile,
    };
    let task = Task { request: request.into(), effects, so_far, ..Task::default() };
    agent.next_move(&task, &Cx::default()).await
}

fn only_call(next: Result<Move, String>) -> (String, Value) {
    match next {
        Ok(Move::Look(calls) | Move::Plan { calls, .. }) if calls.len() == 1 => {
            (calls[0].tool.clone(), calls[0].args.clone())
        }
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn a_file_is_read_first_and_never_replaced_by_one_of_its_lines() {
    let (request, path) = ("set the port to 3000 in app.ini", json!({"path": "app.ini"}));
    let write = |content: &str| calling("files.write", json!({"path": "/srv/notes/app.ini", "content": content}));
    assert_eq!(only_call(next(request, Vec::new(), write("port = 3000")).await), ("files.read".into(), path.clone()));

    let read = vec![made("files.read", path.clone(), SETTINGS.into())];
    assert!(next(request, read.clone(), write("port = 3000")).await.unwrap_err().contains("replace the whole file"));
    let whole = SETTINGS.replace("80", "3000");
    assert_eq!(only_call(next(request, read.clone(), write(&whole)).await).1["content"], whole);

    let edited = [read, vec![made("files.edit", path.clone(), path)]].concat();
    assert!(next(request, edited, write(&whole)).await.unwrap_err().contains("already made"));
}

#[tokio::test]
async fn an_option_stays_only_if_the_words_give_it_in_some_notation() {
    let args = json!({"to": "bo@example.com", "path": "/srv/notes/out/a.pdf", "period": "2023-10-01 to 2023-10-07"});
    let send = async |request| only_call(next(request, Vec::new(), calling("mail.send", args.clone())).await).1;
    assert_eq!(send("email bo@example.com").await, json!({"to": "bo@example.com"}));
    assert_eq!(
        send("email bo@example.com out/a.pdf for 2023.10.1 until 2023.10.7").await,
        json!({"to": "bo@example.com", "path": "out/a.pdf", "period": "2023-10-01 to 2023-10-07"})
    );
}

#[tokio::test]
async fn a_tool_that_was_picked_at_random_becomes_a_search() {
    let request = "which day does Paperworks deliver?";
    for (name, tool) in [(0.1, "files.find"), (0.9, "system.disk")] {
        let calls = vec![CallConfidence { name, ..CallConfidence::default() }];
        let reply = Reply {
            confidence: Some(Confidence { calling: 0.5, calls, ..Confidence::default() }),
            ..calling("system.disk", json!({}))
        };
        assert_eq!(only_call(next(request, Vec::new(), reply).await).0, tool);
    }
}

#[tokio::test]
async fn a_look_up_that_leads_to_an_effect_is_made_even_if_the_effect_was_likelier() {
    let calls = [0.4, 0.99].map(|name| CallConfidence { name, ..CallConfidence::default() }).into();
    let mut reply = Reply {
        confidence: Some(Confidence { calls, ..Confidence::default() }),
        ..calling("files.find", json!({"query": "Ines"}))
    };
    reply.calls.extend(calling("mail.send", json!({"to": "ines@example.com"})).calls);
    assert_eq!(only_call(next("find Ines and email her", Vec::new(), reply).await).0, "files.find");
}

#[tokio::test]
async fn a_bare_address_is_something_found() {
    let found = vec![made("files.find", json!({"query": "Tomas Berg"}), "tb@example.net".into())];
    let reply = calling("mail.send", json!({"to": "tb@example.net"}));
    assert_eq!(only_call(next("find Tomas Berg and email him", found, reply).await).0, "mail.send");
}

#[tokio::test]
async fn words_in_place_of_a_call_become_a_question_about_what_is_missing() {
    let reply = Reply { text: "I need more details.".into(), ..Reply::default() };
    let question = "What should “to” be (The recipient's address)? mail.send needs it.";
    assert_eq!(next("send an email", Vec::new(), reply).await, Ok(Move::Ask(question.into())));
}

#[tokio::test]
async fn a_search_that_found_nothing_is_tried_again_with_single_words() {
    let empty = vec![made("files.find", json!({"query": "day Paperworks delivers"}), json!({"files": []}))];
    let next = next("which day Paperworks delivers", empty, Reply::default()).await;
    assert_eq!(only_call(next), ("files.find".into(), json!({"query": "Paperworks"})));
}

#[tokio::test]
async fn a_time_of_day_is_the_one_that_was_said() {
    for (period, mended) in [("13:00", "13:30"), ("13:30", "13:30")] {
        let reply = calling("mail.send", json!({"to": "bo@example.com", "period": period}));
        let next = next("email bo@example.com for the period 1:30pm", Vec::new(), reply).await;
        assert_eq!(only_call(next).1["period"], mended);
    }
}

#[tokio::test]
async fn only_files_of_the_kind_that_was_named_are_deleted_and_a_glob_is_listed_first() {
    let deleting = |paths: &[&str]| {
        let calls = paths.iter().flat_map(|path| calling("files.delete", json!({"path": path})).calls);
        Reply { calls: calls.collect(), ..Reply::default() }
    };
    let request = "delete the .log files, but not today.log";
    let all = next(request, Vec::new(), deleting(&["logs/keep.txt", "logs/old.log", "logs/today.log"])).await;
    assert_eq!(only_call(all).1, json!({"path": "logs/old.log"}));
    assert_eq!(only_call(next(request, Vec::new(), deleting(&["logs/*.log"])).await).0, "files.list");
}

#[tokio::test]
async fn a_new_line_for_a_list_is_added_to_it() {
    let read =
        Call { tool: "files.read".into(), args: json!({"path": "a.md"}), precedes_change: true, ..Call::default() };
    let read = vec![Entry::Calls(vec![(read, CallResult::Output("# Shop\n- tea\n- milk\n".into()))])];
    for reply in [
        calling("files.write", json!({"path": "a.md", "content": "- bananas"})),
        calling("files.edit", json!({"path": "a.md", "old": "bananas", "new": "bananas"})),
    ] {
        let added = only_call(next("put bananas on the list in a.md", read.clone(), reply).await);
        assert_eq!(added, ("files.write".into(), json!({"path": "a.md", "content": "- bananas\n", "append": true})));
    }
}

#[tokio::test]
async fn a_regular_expression_becomes_a_glob_and_figures_are_read_before_they_are_written() {
    for (given, glob) in [(".*", "*"), (r".*\.ini$", "*.ini"), (".ini", "*.ini"), ("app.*", "app.*")] {
        let list = calling("files.list", json!({"pattern": given}));
        assert_eq!(only_call(next("which files are there", Vec::new(), list).await).1["pattern"], glob);
    }
    let list = calling("files.list", json!({"path": "workspace"}));
    assert_eq!(only_call(next("which files are there", Vec::new(), list).await).1, json!({}));
    let write = calling("files.write", json!({"path": "port.txt", "content": "8080"}));
    let first = only_call(next("put the app's port in port.txt", Vec::new(), write).await);
    assert_eq!(first, ("files.read".into(), json!({"path": "app.ini"})));
}

#[tokio::test]
async fn a_question_is_not_answered_from_a_files_name_or_one_of_its_lines() {
    let (pattern, read) = (json!({"pattern": "app*"}), ("files.read", json!({"path": "app.ini"})));
    let entry = json!({"path": "app.ini", "kind": "file", "size": 40, "text": "[server]"});
    for (found, (tool, args)) in [
        (made("files.find", json!({"query": "server"}), json!({"files": [entry]})), read.clone()),
        (made("files.list", pattern.clone(), json!({"entries": [entry]})), read),
        (made("files.list", pattern, json!({"entries": []})), ("files.list", json!({"pattern": "**/app*"}))),
    ] {
        let next = next_in(Effects::LookupsProposed, "which port has the server?", vec![found], Reply::default()).await;
        assert_eq!(only_call(next), (tool.into(), args));
    }
}

#[tokio::test]
async fn no_other_place_stands_in_for_one_that_the_clock_does_not_know() {
    let call = Call { tool: "time.now".into(), args: json!({"timezone": "Atlantis"}), ..Call::default() };
    let failed = vec![Entry::Calls(vec![(call, CallResult::Error("`Atlantis` is no time zone".into()))])];
    let paris = calling("time.now", json!({"timezone": "Paris"}));
    let next = next_in(Effects::LookupsProposed, "what time is it in Atlantis?", failed, paris).await;
    assert_eq!(next, Ok(Move::Answer(Default::default())));
}

#[tokio::test]
async fn a_file_is_read_before_a_command_edits_it_blind() {
    let sed = calling("shell.run", json!({"command": "sed -i 's/log_level = info/log_level = debug/' app.ini"}));
    let look = only_call(next("turn the log level in the ini file to debug", Vec::new(), sed).await);
    assert_eq!(look, ("files.read".into(), json!({"path": "app.ini"})));
    let print = calling("shell.run", json!({"command": "sed -n 1,2p app.ini"}));
    let other = next("print the top of app.ini with a command", Vec::new(), print).await;
    assert!(!matches!(&other, Ok(Move::Look(calls)) if calls[0].precedes_change), "{other:?}");
}
