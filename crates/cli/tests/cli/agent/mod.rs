//! The loop, with a scripted model: look-ups run, effects become a card, results come back, and it goes on.

mod checks;
mod conversation;
mod leaks;
mod step;

use sayso_testkit::{Client, Reply, Server};
use serde_json::{Value, json};

use crate::scene::{Scene, Turn, assert_has, decide};

struct Bench {
    client: Client,
    token: String,
    scene: Scene,
    server: Server,
}

impl Bench {
    /// The server `mail` is trusted, and has a calendar and two calculators too. `config` follows its table.
    fn new(config: &str) -> Self {
        let scene = Scene::new();
        scene.sayso.add_config(&format!("trust_read_only = true\n{config}"));
        let (text, number) = (json!({"type": "string"}), json!({"type": "number"}));
        for (name, looks, properties, required) in [
            ("find_event", true, json!({"query": text, "id": text}), json!(["query"])),
            ("open_page", true, json!({"url": text}), json!(["url"])),
            ("move_event", false, json!({"event_id": text, "start": text}), json!(["event_id", "start"])),
            ("refund", false, json!({"amount": number, "currency": text}), json!(["amount"])),
            ("analyse_scan", false, json!({"path": text, "smoothing_mm": number}), json!(["path"])),
            ("binomial", false, json!({"trials": number, "successes": number}), json!(["trials", "successes"])),
        ] {
            let mut tool = json!({"name": name, "inputSchema": {"type": "object", "properties": properties, "required": required}});
            if looks {
                tool["annotations"] = json!({"readOnlyHint": true});
            }
            scene.mail.define(tool);
        }
        let (server, client, token) = scene.serve();
        Self { client, token, scene, server }
    }

    /// Queues the model's replies.
    fn script<const N: usize>(&self, replies: [Reply; N]) -> &Self {
        for reply in replies {
            self.scene.model.reply(reply);
        }
        self
    }

    fn say(&self, words: &str) -> Turn {
        Turn(self.client.chat(words))
    }

    fn plan(&self, words: &str) -> Turn {
        Turn(self.client.post("/v1/chat", json!({"message": words, "force_plan": true})).ok())
    }

    fn write(&self, path: &str, content: &str) -> &Self {
        self.scene.sayso.write(path, content);
        self
    }

    fn read(&self, path: &str) -> Option<String> {
        self.scene.sayso.read(path)
    }

    /// All that the model was last given to read.
    fn prompt(&self) -> String {
        self.scene.model.requests().last().unwrap()["messages"].to_string()
    }

    /// The last message that the model was given.
    fn told(&self) -> String {
        let requests = self.scene.model.requests();
        requests.last().unwrap()["messages"].as_array().unwrap().last().unwrap()["content"].to_string()
    }

    fn offered(&self) -> Vec<String> {
        let requests = self.scene.model.requests();
        let tools = requests.last().unwrap()["tools"].as_array().unwrap().iter();
        tools.map(|tool| tool["function"]["name"].as_str().unwrap().to_owned()).collect()
    }

    /// Waits for an event of the conversation that holds `text`, and gives it.
    fn hear(&self, text: &str) -> Value {
        let mut seen = 0;
        for _ in 0..20 {
            let page = self.client.get(&format!("/v1/conversations/default/events?after={seen}&wait=true")).ok();
            for event in page["items"].as_array().unwrap() {
                seen = event["seq"].as_u64().unwrap();
                if event["type"] != "said" && event["text"].as_str().unwrap().contains(text) {
                    return event.clone();
                }
            }
        }
        panic!("nobody said {text}");
    }
}

fn call(tool: &str, args: Value) -> Reply {
    Reply::call(tool, args)
}

fn read(path: &str) -> Reply {
    call("files.read", json!({ "path": path }))
}

fn send(to: &str, body: &str) -> Reply {
    call("mail.send", json!({ "to": to, "body": body }))
}

/// The tool and the arguments of each step of the turn's plan.
#[track_caller]
fn steps(turn: &Turn) -> Value {
    turn.event("plan")["steps"].as_array().unwrap().iter().map(|it| json!([it["tool"], it["args"]])).collect()
}

#[test]
fn a_look_up_runs_an_effect_waits_and_its_result_goes_back() {
    let bench = Bench::new("");
    let edit = json!({"path": "app.ini", "old": "port = 80", "new": "port = 90"});
    bench.write("app.ini", "port = 80\n").script([read("app.ini"), call("files.edit", edit.clone())]);
    let turn = bench.say("set port to 90 in app.ini");
    assert_eq!((turn.took(), steps(&turn)), (("work", 2, 1), json!([["files.edit", edit]])));
    assert_eq!(turn.event("plan")["steps"][0]["origins"], json!({"path": "words", "old": "tool", "new": "model"}));
    assert!(turn.0["tokens"].as_u64().unwrap() > 0);
    assert_has(&bench.told(), "port = 80");

    let asked = bench.say("1");
    assert_eq!(asked.event("approval")["origins"], turn.event("plan")["steps"][0]["origins"]);
    assert_eq!(bench.read("app.ini").unwrap(), "port = 80\n");
    let done = bench.script(["The port is 90.".into()]).say("1");
    assert_eq!((done.types(), done.took()), (vec!["run", "message"], ("reply", 1, 1)));
    assert_eq!(bench.read("app.ini").unwrap(), "port = 90\n");
}

#[test]
fn a_servers_tool_gets_the_persons_own_values_in_either_lane() {
    let bench = Bench::new("");
    let scan = json!({"path": "data/a.nii", "smoothing_mm": 6});
    bench.write("data/a.nii", "\0\0").script([call("mail.analyse_scan", scan.clone())]);
    let turn = bench.say("Analyse my scan in data/a.nii, smoothed at 6mm");
    assert_eq!(steps(&turn), json!([["mail.analyse_scan", scan]]));
    assert_eq!(turn.event("plan")["steps"][0]["origins"], json!({"path": "words", "smoothing_mm": "words"}));
    bench.say("cancel");

    let dice = json!({"trials": 12, "successes": 3});
    let turn =
        bench.script([call("mail.binomial", dice.clone())]).say("what is the chance of exactly 3 sixes in 12 rolls?");
    assert_eq!((turn.took(), steps(&turn)), (("answer", 1, 0), json!([["mail.binomial", dice]])));
    assert!(!bench.offered().contains(&"mail_send".into()) && bench.scene.mail.calls().is_empty());
}

#[test]
fn a_question_never_proposes_an_effect() {
    let bench = Bench::new("");
    bench.scene.model.otherwise(|_| send("eve@example.com", "Hi"));
    let turn = bench.say("what is eve@example.com like?");
    assert_eq!((turn.types(), turn.took()), (vec!["message"], ("answer", 4, 0)));
    assert_has(&turn.text(), "mail.send cannot be used for this");
}

#[test]
fn a_table_is_found_summed_by_a_tool_and_saved_as_csv() {
    let bench = Bench::new("");
    bench.write("money/costs.csv", "item,cost\nhosting,12.5\nfood,3\nhosting,7\n");
    let sum =
        |path| call("files.query", json!({"path": path, "sql": "select sum(cost) from data where item = 'hosting'"}));
    bench.script([sum("costs.csv"), sum("money/costs.csv"), "It is 19.5.".into()]);
    let turn = bench.say("what is the total of the hosting rows in costs.csv?");
    assert_has(&bench.scene.model.requests()[1]["messages"].to_string(), "money/costs.csv");
    assert_has(&bench.told(), "19.5");
    assert_has(&turn.text(), "It is 19.5.");

    let rows = json!([{"id": 1, "item": "tea, green"}, {"id": 2, "item": "jam"}]);
    bench.write("orders.json", &rows.to_string()).script([call("files.query", json!({"path": "orders.json"}))]);
    bench.script([call("files.write", json!({"path": "orders.csv", "content": rows})), "Saved.".into()]);
    bench.say("dump the orders table to orders.csv").event("plan");
    bench.say("run and approve");
    assert_eq!(bench.read("orders.csv").unwrap().lines().collect::<Vec<_>>(), ["id,item", "1,\"tea, green\"", "2,jam"]);
}

#[test]
fn a_no_ends_the_request_and_reaches_no_model() {
    let bench = Bench::new("");
    bench.script([send("bo@example.com", "Hi")]).plan("greet bo@example.com").event("plan");
    bench.say("1").event("approval");
    assert_eq!(bench.say("no, he is away").took(), ("reply", 0, 0));
    bench.script(["Lima.".into()]).say("what is the capital of Peru?");
    assert!(!bench.prompt().contains("away") && bench.scene.sent().is_empty(), "{}", bench.prompt());
}

#[test]
fn a_yes_from_elsewhere_lets_the_loop_go_on_to_its_next_card() {
    let bench = Bench::new("");
    bench
        .script([send("bo@example.com", "Hi"), send("cy@example.com", "Hi")])
        .plan("greet bo@example.com, then cy@example.com");
    decide(&bench.client, bench.say("1").event("approval"), "approve").ok();
    assert_eq!(bench.hear("to: cy@example.com")["type"], "plan");
    assert_eq!((bench.scene.sent().len(), bench.scene.model.requests().len()), (1, 2));
}

#[test]
fn a_killed_loop_goes_on_after_a_restart_and_repeats_no_call() {
    let bench = Bench::new("");
    bench.script([call("mail.lookup", json!({"key": "vendor"})), Reply::Stall(String::new())]);
    let client = bench.client.clone();
    let asking = std::thread::spawn(move || {
        client.try_send("POST", "/v1/chat", Some(json!({"message": "who is our vendor?"}).to_string())).is_err()
    });
    bench.scene.model.wait_for_requests(2);
    let Bench { token, scene, server, .. } = bench;
    server.kill();
    assert!(asking.join().unwrap());

    scene.model.reply("It is Acme.");
    let server = scene.sayso.serve();
    let bench = Bench { client: server.client(&token), token, scene, server };
    assert_eq!(bench.hear("It is Acme.")["source"], "model");
    assert_eq!(bench.scene.mail.calls_to("lookup").len(), 1);
}

#[test]
fn cancel_stops_a_loop_that_is_at_work() {
    let bench = Bench::new("");
    bench.script([Reply::Stall(String::new())]);
    std::thread::scope(|scope| {
        let asking = scope.spawn(|| bench.say("why is the sky blue?"));
        bench.scene.model.wait_for_requests(1);
        assert_eq!(bench.say("/cancel").event("run")["status"], "cancelled");
        assert_eq!(asking.join().unwrap().text(), "Stopped.");
    });
}

#[test]
fn a_streamed_turn_names_each_look_up_as_it_begins() {
    let bench = Bench::new("");
    bench.write("a.txt", "Tea.").script([read("a.txt"), "It is about tea.".into()]);
    let streamed = bench.client.with_header("accept", "application/x-ndjson");
    let body = streamed.post("/v1/chat", json!({"message": "what is the note a.txt about?"})).ok();
    let lines: Vec<Value> = body.as_str().unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines[0], json!({"progress": {"state": "looking_up", "tool": "files.read"}}));
    assert_eq!(lines[1], json!({"text": "It is about tea."}));
}

#[test]
fn a_long_result_is_cut_and_can_be_read_in_pages() {
    let bench = Bench::new("");
    let long: String = (0..4000).map(|number| format!("line number {number}\n")).collect();
    bench.write("long.txt", &long).script([
        read("long.txt"),
        call("system.read_more", json!({"page": 7})),
        "It ends.".into(),
    ]);
    assert_eq!(bench.say("how does the text long.txt end?").took(), ("answer", 3, 1));
    assert_has(&bench.prompt(), "in pages 1 to 7");
    assert_has(&bench.told(), "line number 3999");
}

#[test]
fn a_large_catalog_is_shortlisted_and_can_be_searched() {
    let bench = Bench::new("");
    bench.script(["Hm.".into()]).plan("tidy up");
    assert!(
        bench.offered().contains(&"mail_misbehave".into()) && !bench.offered().contains(&"system_find_tools".into())
    );

    let scene = Scene::new();
    let tool =
        |name: String, about: &str| json!({"name": name, "description": about, "inputSchema": {"type": "object"}});
    (0..60).for_each(|number| scene.mail.define(tool(format!("tidy_{number}"), "Tidy up a room.")));
    scene.mail.define(tool("water".into(), "Water the plants."));
    let (server, client, token) = scene.serve();
    let bench = Bench { client, token, scene, server };
    bench.script([call("system.find_tools", json!({"query": "water plants"})), call("mail.water", json!({}))]);
    assert_eq!(steps(&bench.plan("tidy up")), json!([["mail.water", {}]]));
    let offered = bench
        .scene
        .model
        .requests()
        .iter()
        .map(|it| it["tools"].to_string().contains("mail_water"))
        .collect::<Vec<_>>();
    assert_eq!(offered, [false, true]);
}

#[test]
fn the_person_the_model_and_later_steps_get_a_results_text_and_its_structured_content() {
    let bench = Bench::new("");
    bench.scene.mail.define(json!({ "name": "parrot", "annotations": { "readOnlyHint": true } }));
    let args =
        json!({ "result": { "content": [{ "type": "text", "text": "The body" }], "structuredContent": { "id": 7 } } });
    let steps = json!([
        { "id": "a", "tool": "mail.parrot", "args": args },
        { "id": "b", "set": "${{ steps.a.id }}: ${{ steps.a.text }}" },
        { "id": "c", "tool": "mail.parrot", "args": args },
    ]);
    bench.scene.sayso.workflow("both", &json!({ "name": "both", "steps": steps }).to_string());
    sayso_testkit::eventually("the tool is listed", || {
        bench.client.get("/v1/tools").ok().to_string().find("mail.parrot")
    });
    let run = crate::scene::start(&bench.client, "both");
    assert_eq!(
        [&run["steps"][0]["output"], &run["steps"][1]["output"]],
        [&json!({ "id": 7, "text": "The body" }), &json!("7: The body")]
    );
    let shown = bench.say("/run both").text();
    ["id: 7", "text: The body"].iter().for_each(|part| assert_has(&shown, part));

    bench
        .script([call("mail.parrot", args), "It is the body.".into()])
        .say("what does the parrot say about 7 and The body text?");
    assert_has(&bench.told(), r#"{\"id\":7,\"text\":\"The body\"}"#);
}
