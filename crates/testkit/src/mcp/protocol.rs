//! MCP's messages in both eras, whatever carries them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{Era, Probe, Shared, tools};

pub(super) const MODERN: &str = "2026-07-28";
const LEGACY: &str = "2025-11-25";

/// What the server sends.
pub(super) enum Out {
    Message(Value),
    /// A line that is no message.
    Junk(String),
    Stderr(String),
    /// The process ends, or the stream breaks.
    Die,
}

pub(super) type Outbox = mpsc::UnboundedSender<Out>;

pub(super) type Fault = (i32, String);

/// A child's connection, a legacy HTTP session, or one modern HTTP request.
pub(super) struct Session {
    pub shared: Arc<Shared>,
    pub env: BTreeMap<String, String>,
    pub ended: CancellationToken,
    initialized: AtomicBool,
    next_id: AtomicU64,
    asked: Mutex<HashMap<u64, oneshot::Sender<Value>>>,
}

impl Session {
    pub fn new(shared: Arc<Shared>, env: BTreeMap<String, String>) -> Arc<Self> {
        let ended = shared.state.borrow().connections.child_token();
        Arc::new(Self { shared, env, ended, initialized: false.into(), next_id: 0.into(), asked: Mutex::default() })
    }

    /// Takes one message. A call is recorded before this returns; answers go to `out` when they are ready.
    pub fn receive(self: &Arc<Self>, message: Value, out: Outbox) {
        let (id, params) = (message["id"].clone(), message["params"].clone());
        let Some(method) = message["method"].as_str() else {
            if let Some(asker) = id.as_u64().and_then(|id| self.asked.lock().remove(&id)) {
                let _ = asker.send(message["result"].clone());
            }
            return;
        };
        if id.is_null() {
            if method == "notifications/cancelled" {
                self.shared.state.send_modify(|state| state.cancellations += 1);
            }
            return;
        }
        let options = self.shared.options;
        let version = &params["_meta"]["io.modelcontextprotocol/protocolVersion"];
        let capabilities = json!({ "tools": { "listChanged": true }, "prompts": {}, "resources": {} });
        let result = match (options.era, method) {
            (Era::Legacy, "server/discover") if options.probe == Probe::Ignore => return,
            (Era::Legacy, "server/discover") if options.probe == Probe::Die => return drop(out.send(Out::Die)),
            (Era::Legacy, "ping") => Ok(json!({})),
            (Era::Legacy, "initialize") => {
                self.initialized.store(true, Ordering::SeqCst);
                let info = json!({ "name": "recorder", "version": "1" });
                Ok(json!({ "protocolVersion": LEGACY, "capabilities": capabilities, "serverInfo": info }))
            }
            (Era::Legacy, _) if !self.initialized.load(Ordering::SeqCst) => Err((-32601, "initialize first".into())),
            (Era::Modern, _) if version != MODERN => Err((-32602, format!("`_meta` must name version {MODERN}"))),
            (Era::Modern, "server/discover") => {
                Ok(self.cacheable(json!({ "supportedVersions": [MODERN], "capabilities": capabilities })))
            }
            (Era::Modern, "subscriptions/listen") => return self.announce_changes(Some(id), out),
            (_, "tools/list") => self.list(&params),
            (_, "tools/call") => {
                let (session, call) = (self.clone(), tools::record(&self.shared, &params));
                tokio::spawn(self.ended.clone().run_until_cancelled_owned(async move {
                    if let Some(result) = tools::answer(&session, call, &id, &params, &out).await {
                        session.reply(id, result, &out);
                    }
                }));
                return;
            }
            _ => self.offer(method, &params),
        };
        self.reply(id, result, &out);
    }

    /// One prompt, and resources at and under an address that is this server's alone.
    fn offer(&self, method: &str, params: &Value) -> Result<Value, Fault> {
        let (own, uri) = (format!("file://{}", self.shared.log.path().display()), &params["uri"]);
        Ok(self.cacheable(match method {
            "prompts/list" => json!({ "prompts": [{ "name": "greet" }] }),
            "prompts/get" if params["name"] == "greet" => {
                let text = format!("Greet {}", params["arguments"]["who"]);
                json!({ "messages": [{ "role": "user", "content": { "type": "text", "text": text } }] })
            }
            "resources/list" => json!({ "resources": [{ "name": "log", "uri": own }] }),
            "resources/templates/list" => {
                json!({ "resourceTemplates": [{ "name": "part", "uriTemplate": format!("{own}/{{part}}") }] })
            }
            "resources/read" if uri.as_str().is_some_and(|uri| uri.starts_with(&own)) => {
                json!({ "contents": [{ "uri": uri, "text": "a line" }] })
            }
            "resources/read" | "prompts/get" => return Err((-32602, "there is no such thing".into())),
            _ => return Err((-32601, format!("there is no method `{method}`"))),
        }))
    }

    fn reply(&self, id: Value, result: Result<Value, Fault>, out: &Outbox) {
        let _ = out.send(Out::Message(match result {
            Ok(mut result) => {
                if self.shared.options.era == Era::Modern && result["resultType"].is_null() {
                    result["resultType"] = "complete".into();
                }
                json!({ "jsonrpc": "2.0", "id": id, "result": result })
            }
            Err((code, message)) => {
                json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
            }
        }));
    }

    fn cacheable(&self, mut result: Value) -> Value {
        if self.shared.options.era == Era::Modern {
            result["ttlMs"] = 3_600_000.into();
            result["cacheScope"] = "private".into();
        }
        result
    }

    fn list(&self, params: &Value) -> Result<Value, Fault> {
        let tools = &self.shared.state.borrow().tools;
        let from: usize = params["cursor"].as_str().map_or(Ok(0), str::parse).or(Err((-32602, "bad cursor".into())))?;
        let size = self.shared.options.page_size.unwrap_or(tools.len());
        let mut page = json!({ "tools": tools.iter().skip(from).take(size).collect::<Vec<_>>() });
        if from + size < tools.len() {
            page["nextCursor"] = (from + size).to_string().into();
        }
        Ok(self.cacheable(page))
    }

    /// Tells `out` of each change to the tools: under a subscription in the modern era, and unasked in the legacy one.
    pub fn announce_changes(&self, subscription: Option<Value>, out: Outbox) {
        let mut changes = self.shared.tools_changed.subscribe();
        let notice = |method: &str, params: &Value| {
            Out::Message(json!({ "jsonrpc": "2.0", "method": method, "params": params }))
        };
        let mut params = json!({});
        if let Some(id) = subscription {
            params["_meta"] = json!({ "io.modelcontextprotocol/subscriptionId": id });
            let accepted = json!({ "_meta": params["_meta"], "notifications": { "toolsListChanged": true } });
            let _ = out.send(notice("notifications/subscriptions/acknowledged", &accepted));
        }
        self.shared.state.send_modify(|state| state.listeners += 1);
        let (shared, ended) = (self.shared.clone(), self.ended.clone());
        tokio::spawn(async move {
            while let Some(Ok(())) = ended.run_until_cancelled(changes.recv()).await {
                let _ = out.send(notice("notifications/tools/list_changed", &params));
            }
            shared.state.send_modify(|state| state.listeners -= 1);
        });
    }

    /// Sends a legacy `elicitation/create`, and waits for its result.
    pub async fn elicit(&self, params: Value, out: &Outbox) -> Option<Value> {
        let id = self.next_id.fetch_add(1, Ordering::SeqCst);
        let (asker, answer) = oneshot::channel();
        self.asked.lock().insert(id, asker);
        out.send(Out::Message(json!({ "jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": params })))
            .ok()?;
        answer.await.ok()
    }
}
