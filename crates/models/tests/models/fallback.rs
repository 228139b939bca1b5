//! The model that stands in during an outage.

use std::sync::Arc;
use std::time::Duration;

use axum::response::Response;
use sayso_config::Config;
use sayso_models::Models;
use serde_json::json;

use crate::harness::{ROLE, ask, environment, listen, question};
use crate::hosted::{STREAM, delta, refuses, says};
use crate::server::{Server, events, open_body, respond};

async fn start(main: Vec<Response>, spare: Vec<Response>) -> (Server, Server, Arc<Models>) {
    let (main, spare) = (Server::start(main).await, Server::start(spare).await);
    let toml = format!(
        "[model]\nprovider = 'openai'\nname = 'main'\nbase_url = '{}'\napi_key_env = 'KEY'\ntimeout = '2s'\n\
         [model.fallback]\nname = 'spare'\nbase_url = '{}'\ncontext_tokens = 2000",
        main.url, spare.url
    );
    let config = Config::parse(&toml, None).unwrap();
    (main, spare, Models::with_environment(&config, &environment(&[("KEY", "secret")])))
}

fn busy() -> Response {
    refuses(529, "overloaded", "600")
}

#[tokio::test]
async fn it_stands_in_for_a_model_that_is_overloaded_cut_off_or_silent() {
    let (_writer, silent) = open_body(": waiting\n\n");
    let cut = || {
        let (writer, body) = open_body(": waiting\n\n");
        writer.send(Err(std::io::Error::other("cut"))).unwrap();
        respond(200, STREAM, body)
    };
    for outage in [vec![busy()], vec![cut(), cut(), cut()], vec![respond(200, STREAM, silent)]] {
        let (_main, spare, models) = start(outage, vec![says("Here")]).await;
        let (pieces, reply) = listen(&models, question()).await;
        assert_eq!((pieces, reply.unwrap().fallback), (vec!["Here".into()], Some("spare (openai)".into())));
        assert_eq!(spare.seen()[0].header("authorization"), None);
    }
}

#[tokio::test]
async fn the_main_model_rests_for_a_minute_and_the_context_is_that_of_whichever_is_next() {
    let (main, _spare, models) = start(vec![busy(), says("main")], vec![says("spare"), says("spare")]).await;
    let next = || (models.describe(ROLE), models.context_chars(ROLE));
    for _ in 0..2 {
        assert_eq!(ask(&models, question()).await.unwrap().text, "spare");
    }
    assert_eq!((next(), main.seen().len()), (("spare (openai)".into(), 3000), 1));
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(61)).await;
    tokio::time::resume();
    assert_eq!(next(), ("main (openai)".into(), 24_576));
    let reply = ask(&models, question()).await.unwrap();
    assert_eq!((reply.text.as_str(), reply.fallback), ("main", None));
}

#[tokio::test]
async fn it_hides_no_wrong_key_and_finishes_no_half_said_reply() {
    let half = respond(200, STREAM, events(&[delta("Half"), json!({"error": "overloaded"})]));
    for failure in [refuses(401, "wrong key", "0"), half] {
        let (_main, spare, models) = start(vec![failure], vec![says("Here")]).await;
        assert!(listen(&models, question()).await.1.is_err() && spare.seen().is_empty());
    }
}

#[tokio::test]
async fn when_both_fail_both_are_named_and_the_main_one_is_tried_next() {
    let (_main, _spare, models) = start(vec![busy(), says("main")], vec![refuses(404, "no such model", "0")]).await;
    let error = ask(&models, question()).await.unwrap_err().to_string();
    assert!(error.contains("(overloaded)") && error.ends_with("under `[model.fallback]` in sayso.toml"), "{error}");
    assert_eq!(ask(&models, question()).await.unwrap().text, "main");
}
