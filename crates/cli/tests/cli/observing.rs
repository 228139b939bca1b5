//! What an operator sees: metrics, traces, logs and readiness.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::routing::post;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use sayso_testkit::{Client, HttpServer, eventually};
use serde_json::{Value, json};

use crate::scene::{Scene, Turn, assert_has, decide, id, start};

/// Each series, by its name and labels as they are written.
pub fn metrics(client: &Client) -> BTreeMap<String, f64> {
    let text = client.get("/metrics").ok();
    let samples = text.as_str().unwrap().lines().filter(|line| !line.starts_with('#'));
    samples.map(|line| line.rsplit_once(' ').unwrap()).map(|(name, it)| (name.into(), it.parse().unwrap())).collect()
}

#[test]
fn metrics_count_what_happened_and_quote_nobody() {
    let scene = Scene::new();
    let rules = "[[rules]]\ntool = 'mail.delete_logs'\nverdict = 'deny'";
    scene.sayso.add_config(rules).workflow(
        "marker",
        "name: marker\nsteps:\n  - { id: a, tool: time.now }\n  - { id: b, tool: mail.delete_logs }",
    );
    scene.model.reply("Air scatters light.");
    let (server, client, _) = scene.serve();
    client.chat("hello");
    client.chat("why is the marker sky blue?");
    decide(&client, &start(&client, "send")["approvals"][0], "approve").ok();
    decide(&client, &start(&client, "send")["approvals"][0], "deny").ok();
    start(&client, "send");
    start(&client, "marker");
    client.get("/v1/runs/marker");
    client.send("MARKER", "/marker", None);

    assert_eq!(server.anonymous().get("/metrics").status, 401);
    let seen = metrics(&server.client(&scene.sayso.token("scraper", "metrics")));
    for (series, value) in [
        (r#"sayso_turn_duration_seconds_count{lane="social"}"#, 1.0),
        (r#"sayso_turn_duration_seconds_count{lane="answer"}"#, 1.0),
        (r#"sayso_runs_started_total{origin="direct"}"#, 4.0),
        (r#"sayso_runs_started_total{origin="lookup"}"#, 1.0),
        (r#"sayso_runs_ended_total{status="succeeded"}"#, 2.0),
        (r#"sayso_runs_ended_total{status="declined"}"#, 1.0),
        (r#"sayso_runs_ended_total{status="failed"}"#, 1.0),
        (r#"sayso_call_duration_seconds_count{outcome="done",server="mail"}"#, 1.0),
        (r#"sayso_verdicts_total{verdict="allow"}"#, 1.0),
        (r#"sayso_verdicts_total{verdict="ask"}"#, 3.0),
        (r#"sayso_verdicts_total{verdict="deny"}"#, 1.0),
        (r#"sayso_decisions_total{status="approved"}"#, 1.0),
        (r#"sayso_decisions_total{status="denied"}"#, 1.0),
        (r#"sayso_uncertain_calls_total"#, 0.0),
        (r#"sayso_prompts_waiting{kind="approval"}"#, 1.0),
        (r#"sayso_model_call_duration_seconds_count{outcome="done",role="answerer"}"#, 1.0),
        (r#"sayso_http_request_duration_seconds_count{method="POST",route="/v1/runs",status="201"}"#, 4.0),
        (r#"sayso_http_request_duration_seconds_count{method="other",route="other",status="404"}"#, 1.0),
    ] {
        assert_eq!(seen.get(series), Some(&value), "{series} in {seen:#?}");
    }
    assert!(!seen.keys().any(|series| series.to_lowercase().contains("marker")), "{seen:#?}");

    let page = include_str!("../../../../docs/operating.md");
    let names = seen
        .keys()
        .map(|it| it.split('{').next().unwrap())
        .filter(|it| !it.ends_with("_bucket") && !it.ends_with("_sum"));
    names.for_each(|name| assert_has(page, &format!("`{}`", name.trim_end_matches("_count"))));
    assert!(seen[r#"sayso_commit_duration_seconds_count{outcome="done"}"#] > 0.0);
}

/// Takes OTLP over HTTP.
struct Collector {
    server: HttpServer,
    received: Arc<Mutex<Vec<(HeaderMap, Bytes)>>>,
}

impl Collector {
    fn of(scene: &mut Scene) -> Self {
        let received: Arc<Mutex<Vec<_>>> = Arc::default();
        let keeper = received.clone();
        let keep = async move |headers: HeaderMap, body: Bytes| keeper.lock().unwrap().push((headers, body));
        let server = HttpServer::start(Router::new().route("/v1/traces", post(keep)));
        // Longer than any test, so that what arrives was sent by the stop.
        scene.sayso.env("OTEL_EXPORTER_OTLP_ENDPOINT", &server.url("")).env("OTEL_BSP_SCHEDULE_DELAY", "3600000");
        Self { server, received }
    }

    fn spans(&self, name: &str) -> Vec<Span> {
        let received = self.received.lock().unwrap();
        let requests = received.iter().map(|(_, body)| ExportTraceServiceRequest::decode(&body[..]).unwrap());
        let spans = requests.flat_map(|it| it.resource_spans).flat_map(|it| it.scope_spans).flat_map(|it| it.spans);
        spans.filter(|span| span.name == name).collect()
    }

    #[track_caller]
    fn the<const N: usize>(&self, name: &str) -> [Span; N] {
        self.spans(name).try_into().unwrap()
    }

    fn text(&self) -> String {
        self.received.lock().unwrap().iter().map(|(_, body)| String::from_utf8_lossy(body)).collect()
    }
}

#[test]
fn one_trace_holds_a_turn_its_run_and_the_call_approved_after_a_restart() {
    let mut scene = Scene::new();
    let collector = Collector::of(&mut scene);
    scene.sayso.env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=blue");
    let (server, client, token) = scene.serve();
    let traced = client.with_header("traceparent", &format!("00-{}-{}-01", "ab".repeat(16), "cd".repeat(8)));
    let approval = Turn(traced.chat("/run send")).event("approval").clone();
    server.terminate().ok();
    let server = scene.sayso.serve();
    decide(&server.client(&token).with_header("traceparent", "junk"), &approval, "approve").ok();
    server.terminate().ok();

    let ([request], [turn], [first, second]) =
        (collector.the("POST /v1/chat"), collector.the("turn"), collector.the("run"));
    let ([call], [decision]) = (collector.the("execute_tool mail.send"), collector.the("POST /v1/approvals/{id}"));
    let mut parent = vec![0xcd; 8];
    for span in [&request, &turn, &first, &second, &call] {
        assert_eq!((&span.trace_id, &span.parent_span_id), (&vec![0xab; 16], &parent), "{}", span.name);
        parent.clone_from(&span.span_id);
    }
    assert_eq!(second.links[0].span_id, decision.span_id);
    assert_eq!(collector.received.lock().unwrap()[0].0["x-team"], "blue");
    let sent = collector.text();
    assert_has(&sent, approval["run"].as_str().unwrap());
    for private in ["ann@example.com", "Hello", "/run send", &token] {
        assert!(!sent.contains(private), "{private} is in a span");
    }
}

#[test]
fn a_command_traces_its_turn_and_its_model_call_unless_that_is_turned_off() {
    let mut scene = Scene::new();
    let collector = Collector::of(&mut scene);
    scene.model.otherwise(|_| "Air scatters light.".into());
    scene.sayso.run(&["chat", "why is the sky blue?"]).ok();
    let ([turn], [model]) = (collector.the("turn"), collector.the("model answerer"));
    assert_eq!(model.trace_id, turn.trace_id);
    assert!(!collector.text().contains("sky") && !collector.text().contains("scatters"));

    for (name, value) in
        [("OTEL_SDK_DISABLED", "TRUE"), ("OTEL_TRACES_EXPORTER", "none"), ("OTEL_TRACES_SAMPLER", "always_off")]
    {
        assert!(scene.sayso.command(&["chat", "hello"]).env(name, value).output().unwrap().status.success());
        assert_eq!(collector.spans("turn").len(), 1, "{name}");
    }
    scene.sayso.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.server.url("/elsewhere"));
    let lost = scene.sayso.run(&["chat", "hello"]);
    assert_has(&lost.stderr, "spans are being lost");
    assert_has(&lost.ok(), "Hello");
    scene.sayso.env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");
    assert_has(&scene.sayso.run(&["chat", "hello"]).stderr, "http/protobuf");
}

#[test]
fn a_metrics_token_opens_nothing_else() {
    let scene = Scene::new();
    let (server, owner, _) = scene.serve();
    let scraper = server.client(&scene.sayso.token("scraper", "metrics"));
    let document = owner.get("/v1/openapi.json").ok();
    let mut routes = vec![("POST".to_owned(), "/mcp".to_owned()), ("POST".into(), "/mcp/mail".into())];
    for (path, methods) in document["paths"].as_object().unwrap().iter().filter(|(path, _)| *path != "/metrics") {
        let private = methods.as_object().unwrap().iter().filter(|(_, it)| it["security"].is_null());
        routes.extend(private.map(|(method, _)| (method.to_uppercase(), path.replace(['{', '}'], ""))));
    }
    assert!(routes.len() > 60);
    for (method, path) in routes {
        assert_eq!(scraper.send(&method, &path, None).status, 403, "{method} {path}");
    }
    assert_eq!(scraper.get("/metrics").status, 200);
    assert_eq!(owner.post("/v1/people", json!({ "name": "bo", "role": "metrics" })).status, 422);
    assert_eq!(owner.post("/v1/tokens", json!({ "name": "scraper", "role": "agent" })).status, 409);
}

#[test]
fn json_logs_are_all_json_and_hold_no_secret() {
    let mut scene = Scene::new();
    let secret = r#"quoted"and\slashed"#;
    let server = "[servers.leaky]\ncommand = 'sh'\nargs = ['-c', 'printf \"bad key %s\\n\" \"$API_TOKEN\" >&2']\nenv = { API_TOKEN = '${KEY}' }";
    scene.sayso.env("SAYSO_LOG_FORMAT", "json").env("SAYSO_LOG", "sayso=debug").env("KEY", secret).add_config(server);
    let (server, client, _) = scene.serve();
    client.get("/healthz").ok();
    eventually("the server's complaint is logged", || server.process.stderr().contains("bad key").then_some(()));
    let log = server.terminate().stderr + &scene.sayso.run(&["run", "nothing"]).stderr;
    let entries: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    assert!(entries.iter().all(|it| ["timestamp", "level", "message"].iter().all(|key| it[key].is_string())), "{log}");
    assert_eq!(entries.last().unwrap()["level"], "ERROR");
    assert_has(&log, "bad key [secret]");
    assert!(!log.contains("slashed") && !log.contains("Sign in with"), "{log}");
}

#[test]
fn the_health_check_fails_while_the_store_does_and_once_the_process_drains() {
    let scene = Scene::new();
    let (server, client, _) = scene.serve();
    let store = rusqlite::Connection::open(scene.sayso.home().join("sayso.db")).unwrap();
    store.execute_batch("ALTER TABLE audit RENAME TO away").unwrap();
    let unready = client.get("/healthz");
    assert_eq!((unready.status, unready.headers["retry-after"].as_str()), (503, "2"));
    store.execute_batch("ALTER TABLE away RENAME TO audit").unwrap();
    client.get("/healthz").ok();

    scene.mail.hold("send");
    let approval = &start(&client, "send")["approvals"][0];
    client
        .post(
            &format!("/v1/approvals/{}", id(approval)),
            json!({ "decision": "approve", "digest": approval["digest"] }),
        )
        .ok();
    scene.mail.wait_for_calls(1);
    server.process.interrupt();
    let is_ready = || client.try_send("GET", "/healthz", None).is_ok_and(|it| it.status == 200);
    eventually("the check fails", || (!is_ready()).then_some(()));
    scene.mail.release();
    server.process.finish().ok();
}
