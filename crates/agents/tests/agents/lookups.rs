//! Which read-only calls a question leads to.

use std::sync::Arc;

use sayso_agents::answer::Answerer;
use sayso_agents::search::ToolSearch;
use sayso_core::tool::{Catalog, Impact, Tool};
use sayso_models::Cx;
use serde_json::{Value, json};

use crate::fixtures::{catalog, lookup, no_model};

/// Each case is a question and its calls, as `{tool: args}`. Calls of `forbidden` are not allowed.
async fn check(catalog: &Arc<Catalog>, forbidden: &str, cases: &[(&str, Value)]) {
    let answerer = Answerer::new(no_model(), ToolSearch::new(no_model()));
    let mut wrong = Vec::new();
    for (question, expected) in cases {
        let calls = answerer.lookups(question, catalog, &|tool, _| tool.name != forbidden, &Cx::default()).await;
        let calls: Value = calls.into_iter().collect();
        if calls != *expected {
            wrong.push(format!("{question} -> {calls}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test]
async fn questions_about_the_machine_read_it() {
    let channel = lookup("chat.channel_status", "Get the status of a channel, with its memory and usage", &[]);
    let both = json!({"system.cpu": {}, "system.memory": {}});
    let cases = [
        ("how much disk is free?", json!({"system.disk": {}})),
        ("are we low on storage", json!({"system.disk": {}})),
        ("how much space is left on /var?", json!({"system.disk": {"path": "/var"}})),
        ("what's the cpu and memory usage?", both.clone()),
        ("Hi! How are CPU and RAM looking right now?", both.clone()),
        ("what is the status of cpu and memory on this machine", both),
        ("what's using all the ram", json!({"system.memory": {}})),
        ("how long has this machine been up", json!({"system.cpu": {}})),
        ("how's the server doing?", json!({"system.cpu": {}, "system.memory": {}, "system.disk": {}})),
        ("¿cuánta memoria queda libre?", json!({"system.memory": {}})),
        ("磁盘还剩多少空间？", json!({"system.disk": {}})),
        ("what time is it?", json!({"time.now": {}})),
        ("what's today's date", json!({"time.now": {}})),
        ("what time is it in New York?", json!({"time.now": {"timezone": "America/New_York"}})),
        ("what's the time in Japan", json!({"time.now": {"timezone": "Asia/Tokyo"}})),
        ("what time is it in Switzerland?", json!({"time.now": {"timezone": "Europe/Zurich"}})),
        ("what time is it in the Netherlands?", json!({"time.now": {"timezone": "Europe/Amsterdam"}})),
        ("what time is it in LA now?", json!({"time.now": {"timezone": "America/Los_Angeles"}})),
        ("¿qué hora es en la India?", json!({"time.now": {"timezone": "Asia/Kolkata"}})),
        ("what time is it in Eastern Europe?", json!({"time.now": {"timezone": "Europe/Athens"}})),
        ("what time is it in Sydney Australia right now", json!({"time.now": {"timezone": "Australia/Sydney"}})),
        ("what time is it in UTC+2?", json!({"time.now": {"timezone": "UTC+2"}})),
        ("what time is it in israel", json!({"time.now": {"timezone": "israel"}})),
        ("what time is it in Eastern Australia?", json!({"time.now": {"timezone": "eastern australia"}})),
        ("what time is it in Canada?", json!({"time.now": {"timezone": "canada"}})),
        ("what time is it in ISO format?", json!({"time.now": {}})),
        ("what time is it in my timezone?", json!({"time.now": {}})),
        ("is it a Monday?", json!({"time.now": {}})),
        ("is it still Friday in Sydney?", json!({"time.now": {"timezone": "Australia/Sydney"}})),
        ("is it a Monday in Tokyo?", json!({"time.now": {"timezone": "Asia/Tokyo"}})),
        ("what time is it in ISO format in Paris?", json!({"time.now": {"timezone": "Europe/Paris"}})),
        ("what time is it in Cape May?", json!({"time.now": {"timezone": "cape may"}})),
        ("how many days until Christmas in December?", json!({"time.now": {}})),
        ("Wie spät ist es?", json!({"time.now": {}})),
    ];
    check(&catalog(true, [channel]), "", &cases).await;
}

#[tokio::test]
async fn questions_about_files_read_them() {
    let largest = json!({"sort": "size", "reverse": false, "only": "files", "limit": 10});
    let cases = [
        ("what's in notes.txt?", json!({"files.read": {"path": "notes.txt"}})),
        ("what does docs/Plan.md say about pricing?", json!({"files.read": {"path": "docs/Plan.md"}})),
        ("what is in \"my notes.txt\"?", json!({"files.read": {"path": "my notes.txt"}})),
        ("how big is src/main.rs?", json!({"files.list": {"path": "src", "pattern": "main.rs"}})),
        ("how many files are here?", json!({"files.list": {}})),
        ("how many python files are in this folder?", json!({"files.list": {"pattern": "*.py"}})),
        ("what's in the Docs folder?", json!({"files.list": {"path": "Docs"}})),
        ("what's in src/?", json!({"files.list": {"path": "src/"}})),
        ("what is the biggest file here?", json!({"files.list": largest})),
        ("which files mention invoices?", json!({"files.search": {"query": "invoices"}})),
    ];
    check(&catalog(true, []), "", &cases).await;
}

#[tokio::test]
async fn general_questions_need_no_look_up() {
    let questions = [
        "why is the sky blue?",
        "how does memory work in Rust?",
        "how do I check disk space on Linux?",
        "what is a CPU?",
        "what is RAM?",
        "how much memory does a goldfish have?",
        "how much RAM do I need for gaming?",
        "how long is the drive to Boston?",
        "what time does the bank open?",
        "what is package.json for?",
        "is Node.js single-threaded?",
        "what does os.path do?",
        "how do I read data.csv in pandas?",
        "write a poem about my disk being full",
        "why do you want to delete the logs?",
        "",
    ];
    check(&catalog(false, []), "", &questions.map(|question| (question, json!({})))).await;
}

#[tokio::test]
async fn only_facts_about_the_world_go_to_the_web() {
    let cases = [
        ("who designed the Eiffel Tower?", json!({"web.wikipedia": {"query": "designed Eiffel Tower"}})),
        (
            "could you remind me of the name of the US project that answered the Tsar Bomba?",
            json!({"web.wikipedia": {"query": "US project answered Tsar Bomba"}}),
        ),
        ("what is the latest Rust release?", json!({"web.search": {"query": "latest Rust release"}})),
        ("what is my password?", json!({})),
        ("why do you want to delete the logs?", json!({})),
        ("when was it built?", json!({})),
        ("what is 12 times 7?", json!({})),
        ("tell me a joke", json!({})),
        ("yes", json!({})),
    ];
    check(&catalog(true, []), "", &cases).await;
    let fallback = [("who was Ada Lovelace?", json!({"web.search": {"query": "Ada Lovelace"}}))];
    check(&catalog(true, []), "web.wikipedia", &fallback).await;
}

#[tokio::test]
async fn a_trusted_tool_is_used_when_it_fits_and_the_question_fills_it() {
    let tools = [
        lookup("sky.get_weather", "Get the weather in a city", &["city"]),
        lookup("desk.get_ticket", "Get one support ticket", &["ticket_id"]),
        lookup("desk.list_customers", "List the customers", &[]),
        lookup("db.query", "Run SQL on the database", &["sql"]),
        Tool::new("bank.get_balance", "Get the balance", json!({"type": "object"}), Impact::Effect),
    ];
    let cases = [
        ("what's the weather in San Diego?", json!({"sky.get_weather": {"city": "San Diego"}})),
        ("what is the state of ticket OPS-12?", json!({"desk.get_ticket": {"ticket_id": "OPS-12"}})),
        ("how many customers do we have?", json!({"desk.list_customers": {}})),
        ("what's the weather like?", json!({})),
        ("how do I keep customers happy?", json!({})),
        ("what is in the database?", json!({})),
        ("what's my balance?", json!({})),
    ];
    check(&catalog(false, tools), "", &cases).await;
}

#[tokio::test]
async fn a_call_that_is_not_allowed_is_left_out_and_its_question_stays_off_the_web() {
    check(&catalog(true, []), "files.read", &[("what's in salaries.csv?", json!({}))]).await;
    check(&catalog(true, []), "system.cpu", &[("cpu and memory usage?", json!({"system.memory": {}}))]).await;
}
