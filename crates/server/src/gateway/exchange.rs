//! One request, from its method to an answer in the form of its era.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use sayso_engine::gateway::{Inquiry, Relay, Visit};
use sayso_text::show;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::message::{
    Fault, INVALID_PARAMS, LEGACY, MISSING_CAPABILITY, MODERN, NO_SUCH_METHOD, NO_SUCH_RESOURCE, Request,
};
use super::stream::{self, Answer};
use super::{Endpoint, SESSION_HEADER, session, tasks};
use crate::extract::text;

/// How many notifications may wait for a client that reads slowly. Progress beyond that is dropped.
const MOST_ASIDES: usize = 256;

pub struct Exchange {
    pub endpoint: Endpoint,
    pub request: Request,
    pub visit: Visit,
    /// For what goes to the client before the answer.
    asides: mpsc::Sender<Value>,
}

impl Exchange {
    pub async fn answer(endpoint: Endpoint, request: Request) -> Response {
        let (asides, said) = mpsc::channel(MOST_ASIDES);
        let streams =
            text(&endpoint.headers, "accept").is_none_or(|it| it.contains("event-stream") || it.contains('*'));
        // A legacy client can be asked only on a stream.
        let declared = if streams || request.is_modern { &request.capabilities } else { &Value::Null };
        let progress = request.progress_token.clone().filter(|_| streams).map(|token| (token, asides.clone()));
        let visit = Visit {
            by: endpoint.by.clone(),
            relay: Relay { capabilities: session::passed_on(declared), progress },
            began: Instant::now(),
            cancel: CancellationToken::new(),
            hurry: endpoint.gateway.closing.clone(),
        };
        let opens_session = request.method == "initialize" && !request.is_modern;
        let session = opens_session.then(|| [(SESSION_HEADER, session::new_id(&request.params["capabilities"]))]);
        let id = request.id.clone();
        (session, stream::respond(id, Self { endpoint, request, visit, asides }.work(), said).await).into_response()
    }

    async fn work(self) -> Option<Answer> {
        let Self { endpoint, request, visit, .. } = &self;
        let _entered = endpoint.gateway.sessions.under_way(endpoint, &request.id, visit.cancel.clone());
        let answer = self.dispatch().await.map(|it| self.result_for_era(it)).map_err(|it| self.fault_for_era(it));
        (!visit.cancel.is_cancelled()).then_some(answer)
    }

    async fn dispatch(&self) -> Answer {
        match (self.request.method.as_str(), self.request.is_modern) {
            ("tools/call", _) => self.call_tool().await,
            ("resources/read", _) => self.read_resource().await,
            ("prompts/get", _) => self.get_prompt().await,
            ("tools/list", _) => self.list_tools().await,
            ("server/discover", true) | ("initialize", false) => Ok(self.introduce().await),
            ("subscriptions/listen", true) => self.subscribe().await,
            ("tasks/get" | "tasks/update" | "tasks/cancel", true) => self.task().await,
            ("ping", false) => Ok(json!({})),
            (method, _) => match Inquiry::ALL.into_iter().find(|inquiry| inquiry.method() == method) {
                Some(inquiry) => self.inquire(inquiry).await,
                None => Err(Fault::new(NO_SUCH_METHOD, format!("there is no method `{}`", show::clip(method, 80)))),
            },
        }
    }

    async fn introduce(&self) -> Value {
        let (offerings, is_starting) = self.offerings().await;
        let mut result = json!({ "capabilities": { "tools": { "listChanged": true } } });
        let changing = json!({ "listChanged": true });
        for (name, ours) in [("prompts", &changing), ("resources", &changing), ("completions", &json!({}))] {
            // A server that is still starting may turn out to have them, and a client is told only once.
            if is_starting || offerings.iter().any(|(_, offering)| offering.capabilities[name].is_object()) {
                result["capabilities"][name] = ours.clone();
            }
        }
        let instructions = offerings.iter().filter_map(|(server, offering)| {
            let heading = if self.endpoint.server.is_some() { String::new() } else { format!("{server}:\n") };
            Some(heading + offering.instructions.as_ref()?)
        });
        let instructions: Vec<_> = instructions.collect();
        if !instructions.is_empty() {
            result["instructions"] = instructions.join("\n\n").into();
        }
        let identity = json!({ "name": "sayso", "version": env!("CARGO_PKG_VERSION") });
        if self.request.is_modern {
            result["supportedVersions"] = json!([MODERN]);
            result["capabilities"]["extensions"] = json!({ tasks::EXTENSION: {} });
            result["_meta"] = json!({ "io.modelcontextprotocol/serverInfo": identity });
        } else {
            let wanted = &self.request.params["protocolVersion"];
            result["protocolVersion"] = LEGACY.into_iter().find(|it| wanted == it).unwrap_or(LEGACY[0]).into();
            result["serverInfo"] = identity;
        }
        result
    }

    /// The client's era need not be its server's.
    fn result_for_era(&self, mut result: Value) -> Value {
        let (Some(fields), method) = (result.as_object_mut(), self.request.method.as_str()) else { return result };
        if !self.request.is_modern {
            // Structured output had to be an object then, and one other schema would void the whole list of tools.
            fields.retain(|key, value| match key.as_str() {
                "resultType" | "ttlMs" | "cacheScope" => false,
                "structuredContent" => value.is_object(),
                _ => true,
            });
            let tools = fields.get_mut("tools").and_then(Value::as_array_mut).filter(|_| method == "tools/list");
            for tool in tools.into_iter().flatten().filter_map(Value::as_object_mut) {
                tool.retain(|key, schema| key != "outputSchema" || schema["type"] == "object");
            }
        } else if *fields.entry("resultType").or_insert("complete".into()) == "complete"
            && (method.ends_with("/list") || matches!(method, "server/discover" | "resources/read"))
        {
            fields.entry("ttlMs").or_insert(0.into());
            // Whatever the server allows, a shared cache would hand it out with no token and past the rules.
            fields.insert("cacheScope".into(), "private".into());
        }
        result
    }

    fn fault_for_era(&self, mut fault: Fault) -> Fault {
        match fault.code() {
            _ if !self.request.is_modern => {}
            NO_SUCH_METHOD => fault.status = StatusCode::NOT_FOUND,
            MISSING_CAPABILITY => fault.status = StatusCode::BAD_REQUEST,
            NO_SUCH_RESOURCE if self.request.method == "resources/read" => fault.error["code"] = INVALID_PARAMS.into(),
            _ => {}
        }
        fault
    }

    pub async fn say(&self, message: Value) {
        let _ = self.asides.send(message).await;
    }

    /// Sends a legacy client `request`, a method with its parameters, under `id`. Null if it gives no result.
    pub async fn ask(&self, id: &Value, request: &Value) -> Value {
        let mut message = stream::notification(request["method"].as_str().unwrap_or_default(), json!({}));
        message["id"] = id.clone();
        if request["params"].is_object() {
            message["params"] = request["params"].clone();
        }
        if message["params"]["mode"] == "url" && message["params"]["elicitationId"].is_null() {
            message["params"]["elicitationId"] = id.clone();
        }
        self.endpoint.gateway.sessions.answer_to(&self.endpoint, id, self.say(message)).await
    }
}
