//! What a server offers, and the definitions that Sayso makes of it.

use std::path::Path;
use std::sync::Arc;

use sayso_config::ServerConfig;
use sayso_workflow::tool::{Impact, Tool};
use serde_json::{Value, json};

use super::connection::Connection;
use super::schema;
use crate::oauth::Login;

/// A server, as it presents itself.
#[derive(Clone, Debug)]
pub struct Offering {
    /// In the server's order.
    pub tools: Vec<Arc<Tool>>,
    pub capabilities: Value,
    pub instructions: Option<String>,
}

/// The requests that only ask what a server offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inquiry {
    Prompts,
    Resources,
    Templates,
    Completion,
}

impl Inquiry {
    pub const ALL: [Self; 4] = [Self::Prompts, Self::Resources, Self::Templates, Self::Completion];

    pub fn method(self) -> &'static str {
        match self {
            Self::Prompts => "prompts/list",
            Self::Resources => "resources/list",
            Self::Templates => "resources/templates/list",
            Self::Completion => "completion/complete",
        }
    }
}

/// Connects to a server that need not be in the settings, lists its tools, and leaves. It calls nothing.
pub async fn survey(home: &Path, name: &str, config: &ServerConfig) -> Result<Vec<Arc<Tool>>, String> {
    let login = Login::of(home, name, &config.transport);
    let connection = Connection::open(name, &config.transport, login.as_ref()).await?;
    let listed = connection.list_tools().await;
    connection.close().await;
    Ok(define(name, config, listed?).into_iter().filter(|tool| !tool.is_read()).collect())
}

/// A tool's definition as rmcp read it, and as the server wrote it.
pub(super) type Listed = (rmcp::model::Tool, Value);

pub(super) fn is_marked_read_only(tool: &rmcp::model::Tool) -> bool {
    tool.annotations.as_ref().and_then(|hints| hints.read_only_hint) == Some(true)
}

pub(super) fn with_usable_schema((mut tool, mut whole): Listed) -> Listed {
    if let Some(mended) = schema::mended(&whole["inputSchema"]) {
        whole["inputSchema"] = mended.clone().into();
        tool.input_schema = mended.into();
    }
    // A client of the gateway may refuse a whole list for one schema that does not say so.
    whole["inputSchema"]["type"] = "object".into();
    (tool, whole)
}

/// The tools of the server `name`, and its [`Tool::READS`]. No tool can take the name of one of those.
pub(super) fn define(name: &str, config: &ServerConfig, listed: Vec<Listed>) -> Vec<Arc<Tool>> {
    let define = |(listed, whole): Listed| {
        let is_in = |names: &[String]| names.iter().any(|name| *name == listed.name);
        let impact = if is_in(&config.read_only) || (is_marked_read_only(&listed) && config.trust_read_only) {
            Impact::Lookup
        } else if is_in(&config.idempotent) {
            Impact::Idempotent
        } else {
            Impact::Effect
        };
        let description = listed.description.as_deref().or(listed.title.as_deref()).unwrap_or_default();
        let mut tool = Tool::new(format!("{name}.{}", listed.name), description, json!(listed.input_schema), impact);
        tool.output_schema = listed.output_schema.map(|schema| json!(schema));
        tool.annotations = listed.annotations.map(|hints| json!(hints));
        tool.listed = Some(whole);
        tool.generation = config.generation;
        tool
    };
    let read = |method| {
        let mut tool = Tool::new(format!("{name}.{method}"), "", json!({ "type": "object" }), Impact::Lookup);
        tool.generation = config.generation;
        tool
    };
    listed.into_iter().map(define).filter(|tool| !tool.is_read()).chain(Tool::READS.map(read)).map(Arc::new).collect()
}
