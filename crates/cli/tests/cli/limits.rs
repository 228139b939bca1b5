//! Past a limit the refusal is clear, and harms nothing else. Below it, nothing is lost or altered.

use std::io::Read;
use std::path::Path;

use sayso_testkit::{McpServer, eventually};
use serde_json::{Value, json};

use crate::observing::metrics;
use crate::overload::connect;
use crate::rig::{ALLOW_SEND, Rig, assert_status, step};
use crate::scene::{Scene, assert_has, id};

const PAGE: &str = include_str!("../../../../docs/limits.md");
const WIDE: &str = "123456789012345678901234567890";

/// A figure on the page is a link whose title names its constant: `[64 KiB](../crates/FILE "NAME")`.
#[test]
fn the_figures_on_the_page_are_those_in_the_code() {
    let links = regex::Regex::new(r#"\[([0-9,]+) ?([A-Za-z]*)\]\(\.\./(\S+) "([A-Z_]+)"\)"#).unwrap();
    for link in links.captures_iter(PAGE) {
        let (whole, [figure, unit, file, name]) = link.extract();
        let source = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(file)).unwrap();
        let line = source.lines().find(|line| line.contains(&format!("const {name}:"))).expect(whole);
        let written =
            line.split_once(" = ").unwrap().1.replace("Duration::from_secs", "").replace(['_', '(', ')', ';'], "");
        let product = |it: &str| it.split('*').map(|factor| factor.trim().parse::<u64>().expect(line)).product::<u64>();
        let value = written.split_once("<<").map_or_else(|| product(&written), |(it, by)| product(it) << product(by));
        let scale = match unit {
            "KiB" => 1 << 10,
            "MiB" => 1 << 20,
            _ => 1,
        };
        assert_eq!(figure.replace(',', "").parse::<u64>().unwrap() * scale, value, "{whole}");
    }
    let rows = PAGE.lines().filter(|line| line.starts_with('|'));
    for limit in rows.filter_map(|row| row.split('|').nth(2)) {
        assert!(!links.replace_all(limit, "").contains(|c: char| c.is_ascii_digit()), "no constant holds {limit}");
    }
}

/// A server whose address space ends at 3 GiB, so that a missing bound fails the test and not the machine.
fn capped(settings: &str) -> Rig {
    let mut rig = Rig::idle(McpServer::start(), settings);
    rig.sayso.cap_memory(3 << 30);
    rig.serve();
    rig
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn a_request_past_a_limit_is_refused_and_leaves_nothing() {
    let rig = capped("");
    rig.workflow("w", "inputs: { v: {} }\nsteps: [{ id: a, ask: Go on? }]");
    let start = |value: &str| format!(r#"{{"workflow": "w", "input": {{"v": {value}}}}}"#);
    let check = |set: &str| json!({ "source": format!("name: w\nsteps:\n- id: a\n  set: {set}") }).to_string();
    let aliases: String =
        (1..12).map(|n| format!("\n  - &a{n} [{}]", vec![format!("*a{}", n - 1); 9].join(", "))).collect();
    for (route, body, status, words) in [
        ("/v1/chat", json!({ "message": "x".repeat(65 << 10) }).to_string(), 422, "over 64 KiB"),
        ("/v1/runs", start(&json!("x".repeat(2 << 20)).to_string()), 413, "larger than 2 MiB"),
        ("/v1/runs", start(&nested(125)), 422, "100 levels"),
        ("/v1/runs", start(&nested(500_000)), 422, "100 levels"),
        ("/v1/runs", r#"{"workflow": "w", "conversation": ""}"#.into(), 422, "1 to 128"),
        ("/v1/schedules", r#"{"workflow": "w", "when": "daily at 8", "conversation": ""}"#.into(), 422, "1 to 128"),
        ("/v1/runs", start(WIDE), 422, "more than 64 bits"),
        ("/v1/runs", start("-9223372036854775809"), 422, "more than 64 bits"),
        ("/v1/check", check(&format!("\n  - &a0 [x]{aliases}")), 422, "aliases expand"),
        ("/v1/check", check(&nested(500_000)), 422, "nested too deep"),
        ("/v1/check", check(&format!("${{{{ {} }}}}", nested(3000))), 422, "nested too deeply"),
    ] {
        let refused = rig.api().send("POST", route, Some(body));
        assert_eq!(refused.status, status, "{words}: {}", refused.body);
        assert_has(refused.body["detail"].as_str().unwrap(), words);
    }
    let huge_head = rig.api().with_header("x-padding", &"x".repeat(200 << 10)).try_send("GET", "/v1/runs", None);
    assert!(huge_head.is_err() || huge_head.is_ok_and(|it| it.status == 431));
    assert_eq!(rig.items("/v1/runs"), [] as [Value; 0]);

    let deepest = rig.api().send("POST", "/v1/runs", Some(start(&nested(98)))).ok();
    assert_status(&rig.get(&deepest), "waiting");
}

#[test]
fn a_call_has_the_number_that_was_given_or_is_not_made() {
    let rig = capped("[[rules]]\ntool = 'mail.pay'\nverdict = 'allow'");
    let amount = json!({ "type": "object", "properties": { "amount": { "type": "number" } }, "required": ["amount"] });
    rig.mail.define(json!({ "name": "pay", "description": "Pay an amount", "inputSchema": amount }));
    eventually("the tool is listed", || rig.items("/v1/tools").iter().any(|it| it["name"] == "mail.pay").then_some(()));
    rig.workflow("w", "inputs: { n: {} }\nsteps: [{ id: a, tool: mail.pay, args: { amount: '${{ inputs.n }}' } }]");
    let exact = [json!(u64::MAX), json!(i64::MIN), json!(9_007_199_254_740_993_u64), json!(6.022e23)];
    for n in &exact {
        assert_status(&rig.post("/v1/runs", json!({ "workflow": "w", "input": { "n": n } })), "succeeded");
    }

    assert_has(&rig.say(&format!(r#"/run w {{"n": {WIDE}}}"#)), "more than 64 bits");
    assert_has(&rig.sayso.run(&["run", "w", "--input", &format!(r#"{{"n": {WIDE}}}"#)]).stderr, "more than 64 bits");
    let plan = rig.say(&format!("/workflow pay the amount {WIDE}"));
    assert!(!plan.contains("e+29") && !plan.contains("e29"), "{plan}");
    let call = format!(
        r#"{{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{{"name":"pay","arguments":{{"amount":{WIDE}}}}}}}"#
    );
    let refused = rig.api().send("POST", "/mcp/mail", Some(call)).body;
    assert_eq!(refused["id"], 7);
    assert_has(refused["error"]["message"].as_str().unwrap(), WIDE);
    assert_eq!(rig.mail.calls_to("pay"), exact.map(|n| json!({ "amount": n })));
}

#[test]
fn a_result_past_a_limit_harms_only_its_own_call() {
    let rig = capped(&format!("{ALLOW_SEND}[[rules]]\ntool = 'mail.misbehave'\nverdict = 'allow'"));
    let misbehave = |how: &str| {
        let beside = "{ id: b, needs: [], tool: mail.lookup, args: { key: k } }";
        rig.get(&rig.run(&format!("steps: [{{ id: a, tool: mail.misbehave, args: {{ how: {how} }} }}, {beside}]")))
    };
    for (how, words) in [("deep", "100 levels"), ("dense", "a million values")] {
        let run = misbehave(how);
        assert_status(step(&run, "a"), "uncertain");
        assert_has(&run.to_string(), words);
        assert_status(step(&run, "b"), "succeeded");
    }
    assert_eq!(step(&misbehave("wide"), "a")["output"], json!({ "id": WIDE, "note": format!("\" {WIDE}") }));
    assert_eq!(rig.mail.children().len(), 1);
}

#[test]
fn a_run_that_would_fill_the_memory_is_stopped() {
    let rig = capped("");
    let body: Vec<_> = (0..600).map(|n| format!("{{ id: s{n}, set: 1 }}")).collect();
    let wide = |steps: &str| format!("for_each: lists.range(1000), concurrency: 1000, steps: [{steps}]");
    let fan = format!("steps: [{{ id: a, {} }}]", wide(&format!("{{ id: b, {} }}", wide(&body.join(", ")))));
    let joins: String = (1..70).map(|n| format!(", {{ id: j{n}, join: [j{}] }}", n - 1)).collect();
    for (workflow, words) in
        [(fan, "holds more than 256 MiB"), (format!("steps: [{{ id: j0, set: 1 }}{joins}]"), "100 levels")]
    {
        rig.workflow("w", &workflow);
        assert_has(&rig.say("/run w"), words);
    }
}

#[test]
fn a_costly_expression_fails_and_a_loop_of_them_can_be_cancelled() {
    let rig = capped("");
    for costly in [
        "lists.range(3000).map(a, lists.range(3000).map(b, b))",
        "[lists.range(30000)].all(l, l.all(i, i in l))",
        r#"lists.range(5000).all(i, !"a".matches("\\w{100}" + string(i)))"#,
        r#""a".matches("(a{1000}){1000}")"#,
    ] {
        let run = rig.run(&format!("steps: [{{ id: a, set: '${{{{ {costly} }}}}' }}]"));
        assert_has(step(&run, "a")["error"].as_str().unwrap(), "too much work");
    }
    let same = rig.run(r#"steps: [{ id: a, set: '${{ lists.range(5000).all(i, string(i).matches("^\\w+$")) }}' }]"#);
    assert_eq!(step(&same, "a")["output"], true);

    let rounds = |count: u32| {
        format!(
            "steps: [{{ id: a, repeat: {count}, steps: [{{ id: b, set: '${{{{ size(lists.range(300000)) }}}}' }}] }}]"
        )
    };
    assert_eq!(step(&rig.run(&rounds(4)), "a")["output"], 300_000);
    rig.workflow("w", &rounds(10_000));
    let endless = rig.api().post("/v1/runs", json!({ "workflow": "w" })).ok();
    assert_status(&endless, "running");
    assert_status(&rig.act(&endless, "cancel", json!({})), "cancelled");
}

/// Copying the list for each item would be work enough for the run to take breaks, which its journal would show.
#[test]
fn a_loop_does_not_copy_its_whole_input_for_each_item() {
    let rig = capped("");
    let item = "${{ inputs.list[index] + inputs.add + size(inputs.list) }}";
    rig.workflow(
        "w",
        &format!("inputs: {{ list: array, add: integer }}\nsteps: [{{ id: a, for_each: inputs.list, set: '{item}' }}]"),
    );
    let run = rig.post("/v1/runs", json!({ "workflow": "w", "input": { "list": Vec::from_iter(0..2000), "add": 1 } }));
    assert_eq!(step(&run, "a")["output"], json!(Vec::from_iter(2001..4001)));
    assert!(!rig.items(&format!("/v1/runs/{}/journal", id(&run))).iter().any(|entry| entry["record"] == "paused"));
}

#[test]
fn ten_times_the_usual_size_works_and_stores_ten_times_as_much() {
    let rig = capped("");
    let fan_out = |n| {
        format!(
            "steps: [{{ id: a, for_each: lists.range({n}), concurrency: 1000, tool: mail.lookup, args: {{ key: k }} }}]"
        )
    };
    let chain = |n| {
        (1..n).fold("steps:\n- { id: s0, set: 1 }".to_owned(), |all, n| {
            all + &format!("\n- {{ id: s{n}, set: '${{{{ steps.s{} }}}}' }}", n - 1)
        })
    };
    let result = |n| format!("steps: [{{ id: a, tool: mail.lookup, args: {{ key: {} }} }}]", "x".repeat(n * 1000));
    for workflow in [fan_out, chain, result] as [fn(usize) -> String; 3] {
        let [usual, large] = [100, 1000].map(|size| {
            let run = rig.run(&workflow(size));
            rig.until(&run, "succeeded");
            json!(rig.items(&format!("/v1/runs/{}/journal", id(&run)))).to_string().len()
        });
        assert!((9 * usual..11 * usual).contains(&large), "{usual} and {large} bytes");
    }
}

#[test]
fn slow_uploads_without_a_token_are_bounded_and_keep_out_nobody_with_one() {
    let scene = Scene::new();
    let (server, client, _) = scene.serve();
    let part = format!("POST /v1/hooks/any HTTP/1.1\r\ncontent-length: 200000\r\n\r\n{}", " ".repeat(70_000));
    let _slow: Vec<_> = (0..64).map(|_| connect(&server, &part)).collect();
    let arriving = || metrics(&client).get(r#"sayso_queue_length{queue="open_uploads"}"#).copied();
    eventually("all are arriving", || (arriving() == Some(64.0)).then_some(()));
    let mut status = [0; 12];
    connect(&server, &part).read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 503");
    client.send("POST", "/v1/chat", Some(format!(r#"{{"message": "hello"{}}}"#, " ".repeat(200_000)))).ok();
}

#[test]
fn a_value_stays_text_in_a_shell_command() {
    let rig = capped("[[rules]]\ntool = 'shell.run'\nverdict = 'allow'");
    let text = "it's \"a\" $(touch x) `touch x` $HOME * \\ ; touch x\n# é";
    let run = |command: &str, value: &str| {
        let args = json!({ "command": command.replace('V', "${{ inputs.v }}") });
        rig.workflow("w", &format!("inputs: {{ v: string }}\nsteps: [{{ id: a, tool: shell.run, args: {args} }}]"));
        step(&rig.post("/v1/runs", json!({ "workflow": "w", "input": { "v": value } })), "a").clone()
    };
    for command in [
        "printf %s V",
        "printf %s 'V'",
        r#"printf %s "V""#,
        r#"printf %s "$(printf %s V)""#,
        r#"printf %s "$(true)${NONE}V""#,
        r#"N=; printf %s "$NV""#,
        "(true) # it's a comment\n: V; printf %s V",
    ] {
        assert_eq!(run(command, text)["output"]["stdout"], text, "{command}");
    }
    assert_eq!(run("N=1; printf %s $NV", "abc")["output"]["stdout"], "1abc");
    assert_eq!(rig.sayso.read("x"), None);
}

#[test]
fn a_value_stays_text_in_headers_terminal_output_and_exports() {
    let rig =
        capped(&format!("{ALLOW_SEND}[[rules]]\ntool = 'http.get'\nverdict = 'allow'\n[http]\nallow_private = true"));
    let text = "a\r\nx-more: 1\u{1b}[2J\u{9b}2J\u{202e}\u{e0041}";
    let send = "{ id: a, tool: mail.send, args: { to: '${{ inputs.v }}', body: '${{ inputs.v }}' } }";
    let get = format!(
        "{{ id: b, tool: http.get, args: {{ url: '{}', headers: {{ x-note: '${{{{ inputs.v }}}}' }} }} }}",
        rig.mail.url()
    );
    rig.workflow("w", &format!("inputs: {{ v: string }}\nsteps: [{send}, {get}]"));
    let run = rig.post("/v1/runs", json!({ "workflow": "w", "input": { "v": text } }));
    assert_has(step(&run, "b")["error"].as_str().unwrap(), "x-note");

    let commands: [&[&str]; 3] = [&["runs", id(&run)], &["runs", id(&run), "--json"], &["audit", "export"]];
    let printed = commands.map(|args| rig.sayso.run(args).stdout);
    for output in &printed {
        assert_has(output, "x-more");
        assert!(!output.contains(['\r', '\u{1b}', '\u{9b}', '\u{202e}', '\u{e0041}']), "{output:?}");
    }
    assert_eq!(step(&serde_json::from_str(&printed[1]).unwrap(), "a")["args"]["body"], text);
}

#[test]
fn a_value_stays_text_in_a_web_address() {
    let rig = capped("");
    let url = "${{ inputs.base }}/a/${{ inputs.v }}?q=${{ inputs.v }}&safe=1";
    let step = json!({ "id": "a", "tool": "http.post", "args": { "url": url } });
    rig.workflow("w", &format!("inputs: {{ base: string, v: string }}\nsteps: [{step}]"));
    let input = json!({ "base": "https://example.com/v1", "v": "R&D/é #1?+" });
    assert_eq!(
        rig.post("/v1/runs", json!({ "workflow": "w", "input": input }))["approvals"][0]["args"]["url"],
        "https://example.com/v1/a/R%26D%2F%C3%A9%20%231%3F%2B?q=R%26D%2F%C3%A9%20%231%3F%2B&safe=1"
    );
}

#[test]
fn a_loop_that_cannot_end_within_the_limit_makes_no_call() {
    let rig = capped(ALLOW_SEND);
    let send = "{ id: send, tool: mail.send, args: { to: ann, body: Hi } }";
    let run =
        rig.run(&format!("limits: {{ steps: 3 }}\nsteps: [{{ id: a, for_each: [1, 2, 3, 4], steps: [{send}] }}]"));
    assert_has(step(&run, "a")["error"].as_str().unwrap(), "4 items would take the run past its limit of 3 steps");
    assert_eq!(rig.sent().len(), 0);
}

#[test]
fn a_server_that_never_starts_does_not_keep_other_work_from_being_planned() {
    let sayso = crate::scene::sayso();
    sayso.config("model.provider = 'none'\n[servers.mute]\ncommand = 'sleep'\nargs = ['600']");
    let told = sayso.chat(&["check the disk", "which tools do you have?"]);
    assert_has(&told, "system.disk");
    // Had the turns waited for the server to give up, that would be the reason.
    assert_has(&told, "has not connected yet");
}

#[test]
#[cfg(target_os = "linux")]
fn an_idle_server_gives_back_the_memory_that_a_large_request_took() {
    let sayso = crate::scene::sayso();
    let (token, server) = (sayso.token("bot", "agent"), sayso.serve());
    let kib = |field: &str| -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.pid())).unwrap();
        status.split_once(field).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    };
    let (before, peak_before) = (kib("RssAnon:"), kib("VmHWM:"));
    let body = json!({ "x": vec![json!({ "a": [1] }); 120_000] });
    assert_eq!(server.client(&token).post("/mcp", body).status, 400);
    assert!(kib("VmHWM:") > peak_before + 50_000, "the request took too little to tell");
    eventually("the memory is given back", || (kib("RssAnon:") < before + 20_000).then_some(()));
}
