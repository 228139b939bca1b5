//! A hosted model's verdict on a request. The embedded one cannot judge a request against a schema.

use std::sync::Arc;

use sayso_models::prompting::{enclose, report};
use sayso_models::{Cx, ModelKind, ModelRole, Models};
use sayso_workflow::tool::Tool;
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) fn is_hosted(models: &Models) -> bool {
    models.kind(ModelRole::Clarifier) == ModelKind::Hosted
}

#[derive(Deserialize)]
pub(super) struct Judgement {
    pub ask: bool,
    #[serde(default)]
    pub missing: Vec<String>,
}

/// Whether a request can be carried out with `tools` as it stands.
pub(super) async fn judge(models: &Models, text: &str, tools: &[Arc<Tool>], cx: &Cx) -> Result<Judgement, String> {
    let task = "Decide whether the request can be carried out with the tools as it stands. Ask only if a required \
        argument is neither given, nor follows from the words, nor comes from another tool, and different answers would \
        lead to different calls. Most requests need no question. Do not carry the request out.";
    let listed = tools
        .iter()
        .map(|it| json!({ "name": it.name, "description": it.description, "inputSchema": it.input_schema }));
    let material = [enclose("tools", &listed.collect::<Value>().to_string()), enclose("request", text)].join("\n");
    let fields = json!({
        "ask": { "type": "boolean" },
        "missing": { "type": "array", "items": { "type": "string" }, "description": "The names of the missing arguments" },
    });
    report(models, task, material, fields, cx).await
}
