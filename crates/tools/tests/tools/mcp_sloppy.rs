//! The ways in which real servers go wrong. Each row changes one reply of a sound server with the one tool `t`.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::response::{Redirect, Response};
use axum::routing::post;
use axum::{Json, Router};
use futures::{StreamExt, stream};
use sayso_config::{ServerConfig, Transport};
use sayso_testkit::HttpServer;
use sayso_workflow::tool::{Impact, Outcome};
use serde_json::{Value, json};

use crate::bench::{Bench, reached_by, started_by, table};

/// What answers each method, by its last word. `next` is a later page, and `@` stands for the request's id.
type Replies = BTreeMap<&'static str, Reply>;

#[derive(Clone)]
struct Reply {
    /// The status and the content type. With them, the row is only for HTTP, and an event stream never ends.
    head: Option<(u16, &'static str)>,
    bytes: Vec<u8>,
}

const DONE: &str = r#"{"jsonrpc":"2.0","id":@,"result":{"content":[{"type":"text","text":"done"}]}}"#;
const TOOL: &str = r#"{"name":"t","inputSchema":{"type":"object"}}"#;
const EVENTS: &str = "text/event-stream";
const STDIO_SERVER: &str = r#"while read -r line; do
    id=${line#*\"id\":}; method=${line#*\"method\":\"}; method=${method%%\"*}
    case $line in *'"cursor"'*) method=next;; esac
    [ -f "$0/${method#*/}" ] && LC_ALL=C sed "s/@/${id%%,*}/g" "$0/${method#*/}"
done"#;

fn raw(text: impl AsRef<[u8]>) -> Reply {
    Reply { head: None, bytes: text.as_ref().into() }
}

fn with(fields: &str) -> Reply {
    raw(format!("{{\"jsonrpc\":\"2.0\",\"id\":@,{fields}}}\n"))
}

fn result(result: &str) -> Reply {
    with(&format!("\"result\":{result}"))
}

fn tools(tools: &str) -> Reply {
    result(&format!("{{\"tools\":[{tools}]}}"))
}

fn schema(schema: &str) -> Reply {
    tools(&format!(r#"{{"name":"t","inputSchema":{schema}}}"#))
}

fn http(status: u16, content_type: &'static str, body: impl AsRef<[u8]>) -> Reply {
    Reply { head: Some((status, content_type)), ..raw(body) }
}

async fn answer(State(replies): State<Arc<Replies>>, Json(request): Json<Value>) -> Response {
    let method = request["method"].as_str().unwrap().rsplit('/').next().unwrap();
    let reply = replies.get(if request["params"]["cursor"].is_null() { method } else { "next" });
    let Reply { head, bytes } = reply.cloned().unwrap_or(http(202, "", ""));
    let (status, content_type) = head.unwrap_or((200, "application/json"));
    let body = bytes.split(|it| *it == b'@').collect::<Vec<_>>().join(request["id"].to_string().as_bytes());
    // In pieces that end anywhere.
    let pieces = stream::iter(body.chunks(7).map(|it| Ok::<_, Infallible>(it.to_vec())).collect::<Vec<_>>());
    let body = Body::from_stream(pieces.chain(stream::pending().take((content_type == EVENTS).into())));
    Response::builder().status(status).header("content-type", content_type).body(body).unwrap()
}

/// Runs `test` against the server over each transport that `changes` allow.
fn serving(changes: &[(&'static str, Reply)], mut test: impl FnMut(&Bench)) {
    let introduction = r#"{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"s","version":"1"}}"#;
    let mut replies = Replies::from([
        ("discover", with(r#""error":{"code":-32601,"message":"no such method"}"#)),
        ("initialize", result(introduction)),
        ("ping", result("{}")),
        ("list", tools(TOOL)),
        ("call", raw(format!("{DONE}\n"))),
    ]);
    replies.extend(changes.iter().cloned());
    let mut test = |config| test(&Bench::serving(ServerConfig { trust_read_only: true, ..config }));
    if replies.values().all(|it| it.head.is_none()) {
        let folder = tempfile::tempdir().unwrap();
        replies.iter().for_each(|(method, reply)| std::fs::write(folder.path().join(method), &reply.bytes).unwrap());
        test(started_by("sh", &["-c", STDIO_SERVER, folder.path().to_str().unwrap()], &[]));
    }
    // Starlette adds the slash in this way.
    let routes = Router::new().route("/mcp", post(async || Redirect::temporary("/mcp/"))).route("/mcp/", post(answer));
    let server = HttpServer::start(routes.with_state(Arc::new(replies)));
    test(reached_by(Transport::Http { url: server.url("/mcp"), headers: table(&[("Accept", "application/json")]) }));
}

#[test]
fn what_a_sloppy_server_plainly_means_is_used_and_nothing_else() {
    let pretty = format!("{:#}\n", serde_json::from_str::<Value>(&DONE.replace('@', "7")).unwrap()).replace('7', "@");
    let progress = r#"{"jsonrpc":"2.0","method":"notifications/message","params":[],"id":null,"result":null}"#;
    let page = |cursor: &str| result(&format!(r#"{{"tools":[{TOOL}],"nextCursor":{cursor}}}"#));
    let saying = |text: &str| result(&format!(r#"{{"content":[{{"type":"text","text":{text}}}]}}"#));
    let (done, failed, lost) = (|| json!("done"), |why: &str| json!({ "failed": why }), || json!("lost"));
    let rows = [
        // Framing.
        ("call", raw(format!("\u{feff}{DONE}\r\n")), done()),
        ("call", raw(format!("Starting {{\n{{\"cut\": \"off\n[1, 2\n50%\rsaw {{\"a\": 1}}, {DONE} in 3 ms\n")), done()),
        ("call", raw(format!("{{\"level\":30,\"id\":@,\"error\":\"a log\"}}\n{DONE}\n")), done()),
        ("call", raw(format!("got {{\"jsonrpc\":\"2.0\",\"id\":@,\"method\":\"tools/call\"}}\n{DONE}\n")), done()),
        ("call", raw(format!("{{\"jsonrpc\":\"2.0\",\"method\":\"cut off\n{DONE}\n")), done()),
        ("call", raw(format!("Content-Length: 77\r\n\r\n{DONE}")), done()),
        ("call", raw(format!("{progress}{DONE}\n")), done()),
        ("call", raw(format!("[{progress},{DONE}]\n")), done()),
        ("call", raw(&pretty), done()),
        ("call", raw(pretty.replace("  ", "")), done()),
        // JSON.
        ("call", saying(r#""\ud83d\ude00 \\ud83d \ud83d""#), json!("😀 \\ud83d \u{fffd}")),
        ("call", saying("\"a\tb\nc NaN\""), json!("a\tb\nc NaN")),
        ("call", raw(b"{\"jsonrpc\":\"2.0\",\"id\":@,\"result\":\"caf\xe9\"}\n"), json!("caf\u{fffd}")),
        ("call", result(r#"{"structuredContent":{"a":[NaN,-Infinity,],}}"#), json!({ "a": ["NaN", "-Infinity"] })),
        // The envelope.
        ("call", raw(DONE.replace('@', "\"@\"") + "\n"), done()),
        ("call", raw(DONE.replace('@', "@.0") + "\n"), done()),
        ("call", raw(DONE.replace("\"2.0\"", "2") + "\n"), done()),
        ("call", raw(DONE.replace("\"jsonrpc\":\"2.0\",", "") + "\n"), done()),
        ("call", with(r#""result":"done","error":null,"method":"tools/call""#), done()),
        ("call", with(r#""result":"done","error":{"code":0,"message":""}"#), done()),
        ("call", result("null"), json!("")),
        ("call", with(r#""result":null,"error":{"code":"E_FULL","message":"full"}"#), failed("full")),
        ("call", with(r#""error":"full""#), failed("full")),
        ("call", with(r#""result":"done","error":{"code":1,"message":"full"}"#), lost()),
        ("call", with(r#""status":"ok""#), lost()),
        // Results.
        ("call", result(r#"{"content":"done","isError":null,"structuredContent":null}"#), done()),
        ("call", result(r#"{"content":{"type":"text","text":"done"}}"#), done()),
        ("call", result(r#"{"content":["a",null,{"text":"b"}],"isError":"false"}"#), json!("a\nb")),
        ("call", result(r#"{"content":[{"type":"json","json":[1]}]}"#), json!(r#"{"type":"json","json":[1]}"#)),
        ("call", result(r#"[{"type":"text","text":"done"}]"#), done()),
        ("call", saying(r#"{"a":1}"#), json!(r#"{"a":1}"#)),
        ("call", result(r#"{"success":true,"tools":[]}"#), json!({ "success": true, "tools": [] })),
        ("call", result("[1,2]"), json!([1, 2])),
        ("call", result(r#"{"content":"full","isError":"true"}"#), failed("full")),
        ("call", result(r#"{"content":"full","is_error":true}"#), failed("full")),
        // HTTP.
        ("call", http(200, "text/plain", DONE), done()),
        ("call", http(201, "", DONE.replace('@', "null")), done()),
        (
            "call",
            http(200, "application/json", format!("data: {progress}\n\nevent: message\ndata: {DONE}\n\n")),
            done(),
        ),
        ("call", http(200, EVENTS, DONE), done()),
        (
            "call",
            http(200, EVENTS, format!("id: 1\ndata:\n\n: ping\r\ndata: ping\r\n\r\nevent: result\ndata:{DONE}")),
            done(),
        ),
        ("call", http(200, EVENTS, pretty.lines().map(|it| format!("data: {it}\r\n")).collect::<String>()), done()),
        (
            "call",
            http(400, "text/html", r#"{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":"no"}}"#),
            failed("no"),
        ),
        (
            "call",
            http(500, "application/json", r#"{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":"?"}}"#),
            lost(),
        ),
        ("call", http(200, "application/json", DONE.replace('@', "999")), lost()),
        ("call", http(200, "text/html", "<p>Sign in</p>"), lost()),
        ("initialized", http(200, EVENTS, ""), done()),
        ("initialized", http(400, "text/plain", "unknown method"), done()),
        ("discover", http(404, "text/html", "Not found"), done()),
        // The handshake.
        ("discover", result("{}"), done()),
        ("discover", result(r#"{"supportedVersions":["2026-07-28"]}"#), done()),
        ("initialize", result(r#"{"protocolVersion":"0.1.0","capabilities":{"tools":true,"prompts":[]}}"#), done()),
        ("initialize", result(r#"{"capabilities":null,"serverInfo":{"version":1},"instructions":["a"]}"#), done()),
        (
            "initialized",
            raw("{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":-32601,\"message\":\"?\"}}\n"),
            done(),
        ),
        // Lists.
        ("list", tools(&format!(r#"null,"a",{{"description":"no name"}},{{"name":7}},{TOOL}"#)), done()),
        (
            "list",
            tools(r#"{"name":"t","title":1,"description":[],"annotations":[],"icons":"a","outputSchema":[]}"#),
            done(),
        ),
        ("list", tools(r#"{"name":"t","annotations":{"readOnlyHint":"true"},"_meta":null}"#), done()),
        ("list", tools(&format!(r#"{TOOL},{{"name":"t","annotations":{{"readOnlyHint":true}}}}"#)), done()),
        ("list", tools(&format!(r#"{{"name":"a b/c.d é"}},{TOOL}"#)), done()),
        ("list", result(&format!(r#"{{"tools":[{TOOL}],"prompts":[],"ttlMs":"long"}}"#)), done()),
        ("list", result(&format!("[{TOOL}]")), done()),
        ("list", result(r#"{"tools":{"t":{}}}"#), done()),
        ("list", page("\"\""), done()),
        ("list", page("\"same\""), done()),
        ("list", page("\"page @\""), done()),
        ("list", page("0"), done()),
        // Schemas.
        ("list", schema("[]"), done()),
        ("list", schema(r#""{\"type\":\"object\"}""#), done()),
        ("list", schema(r#"{"type":"string"}"#), done()),
        ("list", schema(r#"{"type":"object","properties":[],"required":null}"#), done()),
        (
            "list",
            schema(r#"{"$schema":"urn:unknown","properties":{"n":{"type":"int","exclusiveMinimum":true}}}"#),
            done(),
        ),
        (
            "list",
            schema(r##"{"properties":{"n":{"oneOf":[{"$ref":"#/gone"},{"$ref":"urn:a"},{"pattern":"("}]}}}"##),
            done(),
        ),
    ];
    for (method, reply, wanted) in rows {
        let row = format!("{method}: {}", String::from_utf8_lossy(&reply.bytes));
        println!("{row}");
        let again = if method == "list" { reply.clone() } else { tools("") };
        serving(&[(method, reply), ("next", again)], |bench| {
            let call = bench.prepare("mail.t", json!({ "n": 1 }));
            assert_eq!(call.tool.impact, Impact::Effect, "{row}");
            let outcome = match bench.make(call) {
                Outcome::Done { output, .. } => output,
                Outcome::Failed(why) => failed(&why),
                Outcome::Lost(why) if !why.contains("timed out") => lost(),
                other => panic!("{other:?} for {row}"),
            };
            assert_eq!(outcome, wanted, "{row}");
        });
    }
}

#[test]
fn the_sound_part_of_a_faulty_schema_still_checks_arguments() {
    let faulty = r##"{"type":"OBJECT","$defs":{"to":{"type":"STRING","pattern":"("}},
        "properties":{"to":{"$ref":"#/$defs/to","required":true},"n":{"type":"int","maximum":5}}}"##;
    serving(&[("list", schema(faulty))], |bench| {
        let tool = bench.toolbox.catalog().get("mail.t").unwrap().clone();
        let calls = [json!({ "to": "a", "n": 5 }), json!({ "to": "a", "n": 6 }), json!({ "to": 1 }), json!({})];
        assert_eq!(calls.map(|args| tool.check_args(&args).is_ok()), [true, false, false, false]);
        assert_eq!(tool.listed.as_ref().unwrap()["inputSchema"], tool.input_schema);
    });
}

#[test]
fn an_empty_cursor_is_followed_and_a_refused_one_ends_the_list() {
    let first = || ("list", result(&format!(r#"{{"tools":[{TOOL}],"nextCursor":""}}"#)));
    for (next, count) in [(tools(r#"{"name":"u"}"#), 2), (with(r#""error":{"code":-32602,"message":"bad cursor"}"#), 1)]
    {
        serving(&[first(), ("next", next)], |bench| {
            assert_eq!(bench.toolbox.catalog().tools().filter(|it| it.name.starts_with("mail.")).count(), count);
        });
    }
}
