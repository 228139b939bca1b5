//! Starting, listing, restarting and stopping MCP servers.

use axum::Router;
use axum::http::StatusCode;
use axum::routing::any;
use sayso_config::{Config, ServerConfig, Transport};
use sayso_testkit::{Era, HttpServer, McpOptions, McpServer, Probe, eventually};
use sayso_workflow::tool::Impact;
use serde_json::json;

use crate::bench::{Bench, assert_contains, assert_outcome, closed_port, http, reached_by, started_by, stdio, table};

fn tool_count(bench: &Bench) -> usize {
    bench.toolbox.catalog().tools().filter(|tool| tool.name.starts_with("mail.")).count()
}

fn why_down(bench: &Bench) -> Option<String> {
    bench.toolbox.catalog().down().next().map(|(_, reason)| reason.into())
}

#[test]
fn every_page_is_listed_up_to_a_bound() {
    for era in [Era::Modern, Era::Legacy] {
        let server = McpServer::with(McpOptions { era, page_size: Some(5), ..McpOptions::default() });
        assert_eq!([stdio, http].map(|reach| tool_count(&Bench::serving(reach(&server)))), [12, 12]);
    }
    let endless = McpServer::with(McpOptions { page_size: Some(0), ..McpOptions::default() });
    let bench = Bench::serving(stdio(&endless));
    assert_eq!((tool_count(&bench), why_down(&bench)), (0, None));
    let long = McpServer::with(McpOptions { page_size: Some(1), ..McpOptions::default() });
    (0..1000).for_each(|number| long.define(json!({ "name": format!("t{number}") })));
    assert_contains(&why_down(&Bench::serving(stdio(&long))).unwrap(), "more than 1000 pages");
}

#[test]
fn a_legacy_server_works_whatever_it_does_with_the_probe() {
    for (probe, starts) in [(Probe::Refuse, 1), (Probe::Ignore, 1), (Probe::Die, 2)] {
        let server = McpServer::with(McpOptions { era: Era::Legacy, probe, page_size: None });
        let bench = Bench::serving(stdio(&server));
        assert_eq!(bench.output("mail.channel_status", json!({})), "connected");
        assert_eq!(server.children().len(), starts, "{probe:?}");
    }
}

#[test]
fn a_modern_server_that_starts_slowly_is_not_taken_for_a_legacy_one() {
    let server = McpServer::start();
    let (command, args) = server.command();
    let bench = Bench::serving(started_by("sh", &["-c", "sleep 2; exec \"$0\" \"$1\"", &command, &args[0]], &[]));
    assert_eq!((tool_count(&bench), server.children().len()), (12, 1));
}

#[test]
fn a_modern_server_that_outlasts_the_probe_is_tried_again_as_one() {
    let server = McpServer::start();
    let (command, args) = server.command();
    let folder = tempfile::tempdir().unwrap();
    let cache = folder.path().join("cache");
    let script = "mkdir \"$2\" && sleep 11; exec \"$0\" \"$1\"";
    let bench = Bench::serving(started_by("sh", &["-c", script, &command, &args[0], cache.to_str().unwrap()], &[]));
    assert_eq!((tool_count(&bench), server.children().len()), (12, 2));
}

#[test]
fn hints_count_only_where_the_owner_trusts_them() {
    let server = McpServer::start();
    let impacts = |config| {
        let catalog = Bench::serving(config).toolbox.catalog();
        ["mail.lookup", "mail.send", "mail.slow"].map(|name| catalog.get(name).unwrap().impact)
    };
    assert_eq!(impacts(http(&server)), [Impact::Effect; 3]);
    assert_eq!(
        impacts(ServerConfig { trust_read_only: true, ..http(&server) }),
        [Impact::Lookup, Impact::Effect, Impact::Effect]
    );
    let named = ServerConfig { read_only: vec!["slow".into()], idempotent: vec!["send".into()], ..http(&server) };
    assert_eq!(impacts(named), [Impact::Effect, Impact::Idempotent, Impact::Lookup]);
}

#[test]
fn a_server_that_is_down_says_why_and_stops_no_other() {
    let good = McpServer::start();
    let (_socket, closed) = closed_port();
    let locked = HttpServer::start(Router::new().route("/", any(async || StatusCode::UNAUTHORIZED)));
    let at = |url| reached_by(Transport::Http { url, headers: table(&[]) });
    let cases = [
        ("missing", started_by("sayso-no-such-program", &[], &[]), "`sayso-no-such-program` was not found; install it"),
        (
            "crashing",
            started_by("sh", &["-c", "echo no token >&2; exit 7"], &[]),
            "it ended (exit status: 7), after saying: no token",
        ),
        ("unset", started_by("sh", &[], &[("KEY", "${SAYSO_UNSET}")]), "`KEY` needs the variable `SAYSO_UNSET`"),
        ("closed", at(format!("http://{closed}/mcp")), "it cannot be reached: Connection refused"),
        ("locked", at(locked.url("/")), "it answered HTTP 401"),
        ("elsewhere", at(locked.url("/mcp")), "it answered HTTP 404"),
    ];
    let servers = cases.iter().map(|(name, config, _)| (name.to_string(), config.clone()));
    let bench =
        Bench::with(Config { servers: servers.chain([("mail".into(), stdio(&good))]).collect(), ..Config::default() });
    assert_eq!(bench.output("mail.channel_status", json!({})), "connected");
    for (name, _, reason) in cases {
        let explained = bench.toolbox.catalog().explain_missing(&format!("{name}.tool"));
        assert_contains(&explained, reason);
        assert_contains(&explained, &format!("check `[servers.{name}]` in sayso.toml"));
    }
}

#[test]
fn a_server_goes_down_and_comes_back_by_itself() {
    let server = McpServer::start();
    let bench = Bench::serving(stdio(&server));
    let call = bench.prepare("mail.delete_logs", json!({}));
    server.set_down(true);
    eventually("it is listed as down", || why_down(&bench));
    assert_outcome!(bench.make(call), NotSent, "the recorder is down");
    server.set_down(false);
    eventually("it is back", || (tool_count(&bench) == 12).then_some(()));
    assert_eq!((why_down(&bench), server.calls()), (None, vec![]));
}

#[test]
fn a_child_gets_only_safe_variables_and_its_own() {
    let server = McpServer::start();
    let (command, args) = server.command();
    let folder = tempfile::tempdir().unwrap();
    let env = table(&[("TOKEN", "<${PATH}> $PATH ${")]);
    let bench = Bench::serving(reached_by(Transport::Stdio { command, args, env, cwd: Some(folder.path().into()) }));
    let mut env = bench.output("mail.env", json!({})).as_object().unwrap().clone();
    assert_eq!(env.remove("TOKEN").unwrap(), format!("<{}> $PATH ${{", std::env::var("PATH").unwrap()));
    let safe = "HOME LANG LC_ALL LC_CTYPE LOGNAME PATH SHELL TERM TMPDIR TZ USER";
    assert!(
        env.keys().all(|name| name.starts_with("__CF") || safe.split(' ').any(|safe| safe == name)),
        "{:?}",
        env.keys()
    );
    assert_eq!(server.children()[0].cwd, folder.path().canonicalize().unwrap());
}

#[test]
fn headers_are_sent_with_their_variables_filled() {
    let server = McpServer::start();
    let headers = table(&[("Authorization", "Bearer ${PATH}")]);
    let bench = Bench::serving(reached_by(Transport::Http { url: server.url(), headers }));
    bench.output("mail.channel_status", json!({}));
    assert_eq!(server.last_headers()["authorization"], format!("Bearer {}", std::env::var("PATH").unwrap()));
}

#[test]
fn shutting_down_ends_even_a_stubborn_server_and_what_it_started() {
    let server = McpServer::start();
    let (command, args) = server.command();
    let script = "trap '' TERM; \"$0\" \"$1\" --stubborn; true";
    let bench = Bench::serving(started_by("sh", &["-c", script, &command, &args[0]], &[]));
    let under_way = bench.start("mail.slow", json!({}));
    server.wait_for_calls(1);
    bench.runtime.block_on(bench.toolbox.shutdown());
    assert_outcome!(under_way.end().outcome, Lost, "Sayso stopped");
    eventually("the child has gone", || (!server.children()[0].alive).then_some(()));
    assert_outcome!(bench.call("mail.delete_logs", json!({})), NotSent, "Sayso stopped");
    assert_eq!(server.children().len(), 1);
}
