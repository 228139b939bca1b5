//! With a proxy set, whatever is on this machine is still reached directly.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::http::StatusCode;
use sayso_testkit::{BOT_TOKEN, BotApi, HttpServer, McpServer};

use crate::scene::{Scene, Turn, assert_has};

/// A server that refuses everything, and how often it has been asked.
fn counting() -> (HttpServer, impl Fn() -> usize) {
    let count = Arc::new(AtomicUsize::new(0));
    let counted = count.clone();
    let refuse = async move || (StatusCode::NOT_FOUND, counted.fetch_add(1, Ordering::SeqCst).to_string());
    (HttpServer::start(Router::new().fallback(refuse)), move || count.load(Ordering::SeqCst))
}

#[test]
fn no_client_reaches_this_machine_through_a_proxy() {
    let (mut scene, bot, wiki) = (Scene::new(), BotApi::start(), McpServer::start());
    let [(proxy, proxied), (collector, traces)] = [counting(), counting()];
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
        scene.sayso.env(name, &proxy.url(""));
    }
    scene.sayso.env("TELEGRAM_BOT_TOKEN", BOT_TOKEN).env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url(""));
    scene.sayso.add_config(&bot.toml()).add_config(&wiki.http_toml("wiki"));
    let (server, client, token) = scene.serve();

    scene.model.otherwise(|_| "Air scatters light.".into());
    assert_has(&Turn(client.chat("why is the sky blue?")).text(), "Air scatters light.");
    assert_has(&client.get("/v1/tools").ok().to_string(), "wiki.lookup");
    bot.say(
        1,
        &format!("/start {}", scene.sayso.run(&["telegram", "pair", "bo"]).ok().trim().rsplit('=').next().unwrap()),
    );
    bot.wait_for(1, "You are paired");

    scene.sayso.env("SAYSO_URL", &server.url).env("SAYSO_TOKEN", &token);
    let mut bridge = scene.sayso.spawn(&["gate", "wiki"]);
    bridge.send_line(r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}"#);
    assert_has(&bridge.wait_for("\n"), "serverInfo");
    server.terminate().ok();
    assert_eq!((proxied(), traces() > 0), (0, true));
}
