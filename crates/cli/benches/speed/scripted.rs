//! A home for the loop: a scripted language model, the real search model, and an MCP server with many tools.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use sayso_testkit::{Client, McpServer, ModelServer, Reply, Sayso};
use serde_json::json;

pub const REQUEST: &str = "Read my notes and compare them with the records";
pub const ANSWER: &str = "They are all there.";

/// A server with `count` look-ups beside its usual tools, and its settings.
pub fn records(count: usize) -> (McpServer, String) {
    let server = McpServer::start();
    for number in 0..count {
        server.define(json!({
            "name": format!("find_{number}"),
            "description": format!("Finds a record in register {number} by its number"),
            "inputSchema": { "type": "object", "properties": { "number": { "type": "integer" } } },
            "annotations": { "readOnlyHint": true },
        }));
    }
    let settings = format!("{}trust_read_only = true\n", server.http_toml("records"));
    (server, settings)
}

/// Its workflow `job` is one `agent` step.
pub struct Scripted {
    pub sayso: Sayso,
    pub token: String,
    /// How many notes the model reads, one in each round, before it answers.
    pub calls: Arc<AtomicUsize>,
    _servers: (ModelServer, McpServer),
}

impl Scripted {
    pub fn new(tools: usize) -> Result<Self> {
        let (sayso, model, (records, settings)) = (crate::sayso(), ModelServer::start(), records(tools));
        let calls = Arc::new(AtomicUsize::new(3));
        let wanted = calls.clone();
        model.otherwise(move |request| {
            let made = request["messages"].as_array().into_iter().flatten().filter(|it| it["role"] == "tool").count();
            let read = Reply::call("files.read", json!({ "path": format!("{made}.txt") }));
            if made < wanted.load(Ordering::Relaxed) { read } else { ANSWER.into() }
        });
        sayso.config(&format!("{}{settings}", model.toml()));
        sayso.workflow("job", &format!("name: job\nsteps: [{{ id: job, agent: {REQUEST}, calls: 40 }}]\n"));
        for note in 0..30 {
            sayso.write(&format!("{note}.txt"), &format!("A line of note {note}.\n").repeat(50));
        }
        let (search_model, models) = (search_model()?, sayso.root().join("cache/models"));
        fs::create_dir_all(&models)?;
        symlink(search_model.path(), models.join(search_model.file_name()))?;
        Ok(Self { token: sayso.token("bench", "owner"), sayso, calls, _servers: (model, records) })
    }
}

/// From the cache of whoever runs the benchmark, since a home here can download nothing.
fn search_model() -> Result<fs::DirEntry> {
    let usual = || Some(env::home_dir()?.join(".cache/sayso"));
    let cache = env::var_os("SAYSO_CACHE").map(PathBuf::from).or_else(usual).context("set SAYSO_CACHE")?;
    let mut models = fs::read_dir(cache.join("models")).into_iter().flatten().flatten();
    let found = models.find(|it| it.file_name().to_string_lossy().starts_with("all-MiniLM"));
    found.context("the cache has no search model; `sayso tools search time` downloads it")
}

pub fn new_conversation() -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    format!("talk-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// One turn of the loop in chat.
pub fn plan(client: &Client) -> Result<()> {
    let body = json!({ "message": REQUEST, "conversation": new_conversation(), "force_plan": true });
    let turn = client.post("/v1/chat", body).ok();
    ensure!(turn["events"].to_string().contains(ANSWER), "the request was answered with {turn}");
    Ok(())
}
