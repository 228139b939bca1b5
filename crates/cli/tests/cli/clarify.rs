//! The clarifier through the binary: its commands, the `clarify` step, and its place in a chat turn.

use sayso_testkit::{McpServer, ModelServer, Sayso};
use serde_json::{Value, json};

use crate::scene::{Surface, assert_has, sayso};

const BRIEF: &str = "Cover that American project that answered the Tsar Bomba, I forget the name.";
const WORKFLOW: &str = r#"
name: brief
inputs: { brief: string }
steps:
  - { id: clear, clarify: "${{ inputs.brief }}", lookups: mail.lookup }
  - { id: send, tool: mail.send, args: { to: ann@example.com, body: "${{ steps.clear.text }}" } }
"#;

fn home(model: &str, trust: &str) -> (Sayso, McpServer) {
    let (sayso, mail) = (sayso(), McpServer::start());
    sayso.config(model).add_config(&mail.stdio_toml("mail")).add_config(trust);
    sayso.workflow("brief", WORKFLOW);
    (sayso, mail)
}

fn without_model(trust: &str) -> (Sayso, McpServer) {
    home("[model]\nprovider = \"none\"\n", trust)
}

const TRUSTED: &str = "read_only = [\"lookup\"]\n";

fn run(brief: &str) -> String {
    format!("/run brief {}", json!({ "brief": brief }))
}

fn row(text: &str, ask: bool) -> Value {
    let schema = json!({ "type": "object", "properties": { "time": { "type": "string" } }, "required": ["time"] });
    json!({ "text": text, "ask": ask, "tools": [{ "name": "set_alarm", "inputSchema": schema }] })
}

#[test]
fn each_line_gets_one_line_even_a_bad_one() {
    let input = format!("{}\nnonsense\n{}\n", row("set an alarm", true), row("wake me at 7", false));
    let output = sayso().run_with_input(&["clarify", "--jsonl"], &input).ok();
    let lines: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        (&lines[0], &lines[2]),
        (&json!({ "ask": true, "missing": ["time"] }), &json!({ "ask": false, "missing": [] }))
    );
    assert_has(lines[1]["error"].as_str().unwrap(), "line 2");
}

#[test]
fn models_are_scored_side_by_side() {
    let (sayso, model) = (sayso(), ModelServer::start());
    model.otherwise(|_| r#"{"ask": true, "missing": []}"#.into());
    sayso.config(&model.toml());
    let file = sayso.write("rows.jsonl", &format!("{}\n{}\n", row("set an alarm", true), row("wake me at 7", false)));
    let reports = sayso.run(&["eval", "clarify", file.to_str().unwrap(), "--all", "--json"]).json();
    let figures = |at: usize| json!([reports[at]["asked"], reports[at]["needless"], reports[at]["failures"]]);
    assert_eq!((figures(0), figures(1)), (json!([1, 0, 0]), json!([2, 1, 0])));
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn a_whole_brief_goes_straight_to_its_approval() {
    let (sayso, mail) = without_model(TRUSTED);
    let turn = Surface::Terminal(&sayso).say(&run("Cover  the tides."));
    assert_eq!(turn.event("approval")["args"]["body"], "Cover  the tides.");
    assert!(mail.calls().is_empty());
}

#[test]
fn a_look_up_waits_at_the_gate_and_a_question_outlives_its_process() {
    let (sayso, mail) = without_model("");
    let chat = Surface::Terminal(&sayso);
    assert_eq!(chat.say(&run(BRIEF)).event("approval")["tool"], "mail.lookup");
    assert!(mail.calls().is_empty());

    assert_has(&chat.say("yes").text(), "What is the name of “that American project that answered the Tsar Bomba”?");
    assert_eq!(mail.calls_to("lookup"), [json!({ "key": "American project answered Tsar Bomba" })]);
    let turn = chat.say("Project Ripple");
    assert_eq!(turn.event("approval")["args"]["body"], BRIEF.replace(", I forget the name", " (Project Ripple)"));
    assert_eq!(mail.calls().len(), 1);
}

#[test]
fn a_look_up_that_the_rules_deny_is_not_made_and_the_person_is_asked() {
    let (sayso, mail) = without_model("[[rules]]\ntool = \"mail.lookup\"\nverdict = \"deny\"\n");
    let chat = Surface::Terminal(&sayso);
    chat.say(&run(BRIEF)).event("question");
    assert_has(&chat.say("1").text(), "still open");
    assert!(mail.calls().is_empty());
}

#[test]
fn a_fact_that_no_tool_confirmed_is_marked_on_the_card() {
    let model = ModelServer::start();
    model.otherwise(|_| r#"{"ask": false, "sure": true, "value": "Ripple"}"#.into());
    let (sayso, _mail) = home(&model.toml(), TRUSTED);
    let turn = Surface::Terminal(&sayso).say(&run(BRIEF));
    assert_has(turn.event("approval")["text"].as_str().unwrap(), "Unverified: “Ripple”");
}

#[test]
fn a_tool_that_takes_more_than_search_words_is_no_look_up() {
    let (sayso, _mail) = without_model("");
    let file = sayso.workflow("bad", &WORKFLOW.replace("mail.lookup", "files.move"));
    let output = sayso.run(&["check", file.to_str().unwrap()]);
    assert_has(&(output.stdout + &output.stderr), "`files.move` cannot be used as a look-up");
}

#[test]
fn a_chat_turn_asks_once_about_a_placeholder() {
    let (sayso, _mail) = without_model("");
    let chat = Surface::Terminal(&sayso);
    for (answer, content) in [("Friday", "we open on Friday"), ("you decide", "we open on [date]")] {
        assert_has(&chat.say("save this to notes.txt: we open on [date]").text(), "What belongs in");
        assert_eq!(chat.say(answer).event("plan")["steps"][0]["args"]["content"].as_str().unwrap().trim(), content);
    }
}

#[test]
fn in_a_chat_turn_the_answer_takes_the_place_of_what_was_forgotten() {
    let (sayso, _mail) = without_model("");
    let chat = Surface::Terminal(&sayso);
    assert_has(&chat.say("delete that old report, I forget the name").text(), "What is the name of “that old report”?");
    assert_has(&chat.say("q2.txt").text(), "There is no `q2.txt`");
    sayso.write("q3.txt", "old");
    assert_eq!(chat.say("q3.txt").event("plan")["steps"][0]["args"]["path"], "q3.txt");
    chat.say("cancel");
    assert_eq!(chat.say("notify me saying I forget the name").types(), ["plan"]);
}
