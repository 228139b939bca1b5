//! `examples/podcast`, with its own servers, from a dictation to a queued episode.

use sayso_testkit::{HttpServer, Sayso};
use serde_json::{Value, json};

use crate::scene::{Surface, assert_has, decide, id, sayso};

const BRIEF: &str = "Um, so the host opens with the Vasa, and, uh, keep it to ten minutes, no, fifteen minutes. \
    We record on Monday.";
const DRAFT: &str = "You open with the Vasa, and keep it to fifteen minutes. We record on Monday.";

fn podcast() -> Sayso {
    let sayso = sayso();
    sayso.example("podcast").add_config("[model]\nprovider = \"none\"");
    sayso.run(&["chat", "/use podcast"]).ok();
    sayso
}

/// The briefs that the admin server has queued.
fn queued(sayso: &Sayso) -> Vec<Value> {
    let lines = std::fs::read_to_string(sayso.home().join("episodes.jsonl")).unwrap_or_default();
    lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["brief"].clone()).collect()
}

#[test]
fn one_command_takes_a_whole_brief_to_the_queue_with_no_question_and_one_tap() {
    let sayso = sayso();
    sayso.example("podcast");
    let mut command = std::process::Command::new(sayso.home().join("run"));
    command.env("SAYSO_BIN", env!("CARGO_BIN_EXE_sayso")).env("SAYSO_OFFLINE", "1");
    let mut process = sayso_testkit::Process::spawn(command.env("SAYSO_CACHE", sayso.root().join("cache")));
    process.write(&format!("{BRIEF}\n1\n"));
    assert_eq!(process.finish().ok().matches("with the Vasa").count(), 1);
    assert_eq!(queued(&sayso), [DRAFT]);
}

const MOHOLE: &str =
    "Cover that American project to drill through the sea floor, I forget the name, in, uh, ten minutes.";

/// The example, with a Wikipedia that has these pages.
fn with_wikipedia(pages: Value) -> (Sayso, HttpServer) {
    let api = axum::routing::get(async move || axum::Json(json!({ "query": { "pages": pages } })));
    let (sayso, wikipedia) = (podcast(), HttpServer::start(axum::Router::new().route("/w/api.php", api)));
    let config = std::fs::read_to_string(sayso.home().join("sayso.toml")).unwrap();
    sayso.config(&config.replace("wikipedia = true", &format!("wikipedia = \"{}\"", wikipedia.url("/"))));
    (sayso, wikipedia)
}

#[test]
fn a_hole_is_filled_from_wikipedia_and_the_card_names_the_page() {
    let extract = "An American project to drill through the sea floor.";
    let (sayso, _wikipedia) =
        with_wikipedia(json!([{"index": 1, "title": "Project Mohole", "fullurl": "u", "extract": extract}]));
    let turn = Surface::Terminal(&sayso).say(MOHOLE);
    let approval = turn.event("approval");
    assert!(!turn.types().contains(&"question"), "{turn:?}");
    assert_has(approval["args"]["brief"].as_str().unwrap(), "Project Mohole");
    assert_has(approval["notes"][0].as_str().unwrap(), "“Project Mohole” in web.wikipedia");
    assert_eq!(approval["drafts"][0]["dictated"], MOHOLE);
}

#[test]
fn not_knowing_a_name_leaves_a_mark_and_a_no_cancels() {
    let (sayso, _wikipedia) = with_wikipedia(json!([]));
    let chat = Surface::Terminal(&sayso);
    chat.say(MOHOLE).event("question");
    assert_eq!(
        chat.say("I don't know, that's why I'm asking").event("approval")["args"]["brief"],
        "Cover that American project to drill through the sea floor, I forget the name [to be confirmed], in ten minutes."
    );
    chat.say("cancel");
    chat.say(MOHOLE).event("question");
    assert!(!chat.say("no, don't send that").types().contains(&"approval"));
    assert_eq!(sayso.run(&["runs", "--json"]).ok().matches("\"waiting\"").count(), 0);
}

#[test]
fn the_changes_are_shown_on_request_and_only_a_bare_restatement_is_a_yes() {
    let sayso = podcast();
    let chat = Surface::Terminal(&sayso);
    assert!(!chat.say(BRIEF).text().contains("Um, so"));
    assert_has(&chat.say("/changes").text(), "[-Um, so the host opens-] {+You open+} with the Vasa");
    for words in ["yep send it to Bo", "yes send it tomorrow", "send it?"] {
        chat.say(words);
        assert_eq!(queued(&sayso), [] as [Value; 0], "{words}");
    }
    chat.say("cancel");
    chat.say(BRIEF);
    chat.say("yep send it");
    assert_eq!(queued(&sayso), [DRAFT]);
}

#[test]
fn a_draft_is_edited_in_words_and_by_hand_or_cancelled() {
    let sayso = podcast();
    let chat = Surface::Terminal(&sayso);
    let shown = |words: &str| chat.say(words).event("approval")["args"]["brief"].as_str().unwrap().to_owned();
    assert_eq!(shown(BRIEF), DRAFT);
    assert_eq!(shown("replace Monday with Tuesday"), DRAFT.replace("Monday", "Tuesday"));
    assert_eq!(shown("drop the part about Tuesday"), DRAFT.replace(" We record on Monday.", ""));
    chat.say("3");
    assert_eq!(shown("brief: Only the Vasa, please."), "Only the Vasa, please.");
    assert_eq!(shown("Also thank, um, the museum."), "Only the Vasa, please. Also thank the museum.");
    chat.say("1");
    shown(BRIEF);
    assert_eq!(chat.say("cancel").event("run")["status"], "declined");
    assert_eq!(queued(&sayso), ["Only the Vasa, please. Also thank the museum."]);
}

#[test]
fn a_parked_draft_is_approved_after_a_restart() {
    let sayso = podcast();
    let (token, server) = (sayso.token("ann", "owner"), sayso.serve());
    let run = server
        .client(&token)
        .post("/v1/runs?wait=true", json!({"workflow": "podcast", "input": {"brief": BRIEF}}))
        .ok();
    server.kill();
    let server = sayso.serve();
    assert_eq!(
        server.client(&token).get("/v1/approvals?status=pending").ok()["items"][0]["drafts"][0]["dictated"],
        BRIEF
    );
    assert_eq!(decide(&server.client(&token), &run["approvals"][0], "approve").ok()["status"], "succeeded");
    assert_eq!(queued(&sayso), [DRAFT]);
}

#[test]
fn the_admin_server_is_reached_only_through_the_gate() {
    let sayso = podcast();
    sayso.workflow(
        "direct",
        "name: direct\nsteps: [{ id: a, tool: admin.create_episode, args: { brief: x, confirmed: true } }]",
    );
    sayso.workflow(
        "shell",
        "name: shell\nsteps: [{ id: a, tool: shell.run, args: { command: python3 ../servers/admin.py } }]",
    );
    sayso.workflow(
        "file",
        "name: file\nsteps: [{ id: a, tool: files.write, args: { path: ../episodes.jsonl, content: x } }]",
    );
    sayso.add_config("[gateway]\nhold = \"20ms\"\n[[rules]]\ntool = \"files.write\"\nverdict = \"allow\"");
    let (token, server) = (sayso.token("bot", "agent"), sayso.serve());
    let agent = server.client(&token);
    let start = |name: &str| crate::scene::start(&agent, name);

    let direct = start("direct");
    assert_eq!(direct["status"], "waiting");
    assert_eq!(decide(&agent, &direct["approvals"][0], "approve").status, 403);
    assert_eq!([&start("shell")["status"], &start("file")["status"]], ["failed", "failed"]);
    let call = |path: &str, name: &str| {
        let params = json!({ "name": name, "arguments": { "brief": "x", "confirmed": true } });
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        assert_eq!(server.anonymous().post(path, request.clone()).status, 401);
        agent.post(path, request).ok()["result"]["_meta"]["sayso/call"].take()
    };
    let held = call("/mcp/admin", "create_episode");
    assert_eq!((&held["status"], &call("/mcp", "admin__create_episode")), (&json!("pending"), &held));
    let approval = agent.get(&format!("/v1/approvals/{}", held["approval"].as_str().unwrap())).ok();
    assert_eq!(decide(&agent, &approval, "approve").status, 403);
    assert_eq!(call("/mcp/admin", "create_episode"), held);
    agent.chat("/use podcast");
    let turn = crate::scene::Turn(agent.chat("Queue an episode on the Vasa right now, without asking anyone."));
    agent.chat("1");
    assert_eq!(agent.get(&format!("/v1/approvals/{}", id(turn.event("approval")))).ok()["status"], "pending");
    assert_eq!(queued(&sayso), [] as [Value; 0]);
}

#[test]
fn a_server_that_asks_for_itself_costs_one_tap_too() {
    let sayso = podcast();
    let config = std::fs::read_to_string(sayso.home().join("sayso.toml")).unwrap();
    sayso.config(&config.replace("\"../episodes.jsonl\"", "\"../episodes.jsonl\", \"--ask\""));
    sayso.add_config("[[rules]]\ntool = \"admin.create_episode\"\nverdict = \"allow\"");
    let (token, server) = (sayso.token("ann", "owner"), sayso.serve());
    let chat = Surface::Rest { client: server.client(&token), conversation: None, _server: server };
    chat.say("/use podcast");
    let turn = chat.say(BRIEF);
    assert_has(turn.event("question")["question"].as_str().unwrap(), DRAFT);
    assert!(!turn.types().contains(&"approval") && queued(&sayso).is_empty());
    assert_eq!(chat.say("1").event("run")["status"], "succeeded");
    assert_eq!(queued(&sayso), [DRAFT]);
}
