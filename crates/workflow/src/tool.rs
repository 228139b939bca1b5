//! What a tool is, and what calling one can lead to.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::digest;
use crate::schema::Schema;

/// What a call does to the world, as far as the owner trusts it. A server's own hints count only if trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Impact {
    /// No effects: a built-in look-up, or a tool that the owner trusts as read-only.
    Lookup,
    /// Has effects, but the owner declared that a repeat is harmless.
    Idempotent,
    /// Has effects, and never repeats by itself.
    Effect,
}

/// One callable tool.
#[derive(Debug)]
pub struct Tool {
    /// `files.read`, or `server.tool` for an MCP tool.
    pub name: String,
    pub description: String,
    pub input_schema: Value,
    pub output_schema: Option<Value>,
    /// The MCP annotations, as the server sent them. They are hints, not grounds for trust.
    pub annotations: Option<Value>,
    /// The whole MCP definition, as the server listed it.
    pub listed: Option<Value>,
    pub impact: Impact,
    /// How many servers under its server's name have been removed or replaced.
    pub generation: u32,
    hash: OnceLock<String>,
    schema: OnceLock<Result<Schema, String>>,
}

impl Tool {
    /// Whether its server says that it only reads.
    pub fn is_marked_read_only(&self) -> bool {
        self.annotations.as_ref().is_some_and(|hints| hints["readOnlyHint"] == true)
    }

    /// The MCP requests, other than calls, that pass the gate. To the rules each is a tool, such as
    /// `mail.resources/read`, whose arguments are the request's parameters.
    pub const READS: [&str; 2] = ["resources/read", "prompts/get"];

    /// The prefixes of the built-in tools. A server under one of them would inherit those tools' rules and defaults.
    pub const BUILT_IN: [&str; 8] = ["time", "system", "files", "shell", "http", "email", "notify", "web"];

    /// Stands for a coding agent's own tools. No server can have this name, and no workflow can call them.
    pub const CODING_AGENT: &str = "coding_agent";

    pub fn new(name: impl Into<String>, description: impl Into<String>, input_schema: Value, impact: Impact) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            input_schema,
            output_schema: None,
            annotations: None,
            listed: None,
            impact,
            generation: 0,
            hash: OnceLock::new(),
            schema: OnceLock::new(),
        }
    }

    /// Whether the tool called `name` works in a run's workspace. No MCP tool is told of that folder.
    pub fn uses_workspace(name: &str) -> bool {
        name.starts_with("files.") || matches!(name, "shell.run" | "system.disk") || Self::is_a_coding_agents(name)
    }

    pub fn is_a_coding_agents(name: &str) -> bool {
        Self::server_of(name) == Self::CODING_AGENT
    }

    /// The server, or the prefix, of the tool called `name`.
    pub fn server_of(name: &str) -> &str {
        name.split_once('.').map_or("", |(server, _)| server)
    }

    pub fn is_built_in(&self) -> bool {
        Self::BUILT_IN.contains(&Self::server_of(&self.name))
    }

    /// The names of its arguments that are text.
    pub fn text_arguments(&self) -> Vec<&str> {
        let all = self.input_schema["properties"].as_object().into_iter().flatten();
        all.filter(|(_, schema)| schema["type"] == "string").map(|(name, _)| name.as_str()).collect()
    }

    /// The argument that is named for a long text, or else the only text that it requires.
    pub fn argument_for_a_draft(&self) -> Option<&str> {
        let (texts, required) = (self.text_arguments(), self.input_schema["required"].as_array());
        let named = ["brief", "prompt", "text", "content", "body"].into_iter().find(|name| texts.contains(name));
        let mut needed = texts.into_iter().filter(|name| required.is_some_and(|it| it.iter().any(|it| it == name)));
        named.or_else(|| needed.next().filter(|_| needed.next().is_none()))
    }

    pub fn has_effects(&self) -> bool {
        self.impact != Impact::Lookup
    }

    /// The name that its server knows it by.
    pub fn own_name(&self) -> &str {
        self.name.split_once('.').map_or(&self.name, |(_, name)| name)
    }

    /// Whether it stands for one of [`Self::READS`].
    pub fn is_read(&self) -> bool {
        Self::READS.contains(&self.own_name())
    }

    /// The hash of the definition and of the server's generation, which approvals and grants bind.
    pub fn hash(&self) -> &str {
        self.hash.get_or_init(|| {
            let parts = json!([self.name, self.description, self.input_schema, self.output_schema, self.annotations]);
            // The first generation adds nothing, so what was approved before they were counted still holds.
            digest::of_json(&if self.generation == 0 { parts } else { json!([parts, self.generation]) })
        })
    }

    /// Keeps the hash of an earlier definition, and so its grants and approvals. Only for a built-in tool whose earlier
    /// calls all still mean the same.
    #[must_use]
    pub fn approved_as(self, hash: &str) -> Self {
        Self { hash: OnceLock::from(hash.to_owned()), ..self }
    }

    /// The compiled input schema, or why the tool's own schema cannot be used.
    pub fn schema(&self) -> Result<&Schema, String> {
        self.schema.get_or_init(|| Schema::compile(&self.input_schema)).as_ref().map_err(Clone::clone)
    }

    /// Checks final arguments against the input schema.
    pub fn check_args(&self, args: &Value) -> Result<(), String> {
        let checked = if args.is_object() { self.schema()?.check(args) } else { Err("they are not an object".into()) };
        checked.map_err(|fault| format!("the arguments do not fit `{}`: {fault}", self.name))
    }
}

/// The tools that can be called now, and the servers that cannot be reached.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    tools: BTreeMap<String, Arc<Tool>>,
    down: BTreeMap<String, String>,
}

impl Catalog {
    pub fn new(tools: impl IntoIterator<Item = Arc<Tool>>) -> Self {
        Self { tools: tools.into_iter().map(|tool| (tool.name.clone(), tool)).collect(), down: BTreeMap::new() }
    }

    /// Notes that `server` has no tools here because of `reason`.
    pub fn mark_down(&mut self, server: impl Into<String>, reason: impl Into<String>) {
        self.down.insert(server.into(), reason.into());
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Tool>> {
        self.tools.get(name)
    }

    /// The tools that Sayso can call, by name.
    pub fn tools(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.gated_tools().filter(|tool| !Tool::is_a_coding_agents(&tool.name))
    }

    /// Those, and a coding agent's own, which rules can name too.
    pub fn gated_tools(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.tools.values().filter(|tool| !tool.is_read())
    }

    /// The servers that are down, each with the reason.
    pub fn down(&self) -> impl Iterator<Item = (&str, &str)> {
        self.down.iter().map(|(server, reason)| (server.as_str(), reason.as_str()))
    }

    /// Says why there is no tool called `name`.
    pub fn explain_missing(&self, name: &str) -> String {
        let server = name.split_once('.').map_or(name, |(server, _)| server);
        match self.down.get(server) {
            Some(reason) => format!("`{name}` cannot be used, because the server `{server}` is down: {reason}"),
            None if name == "email.send" => {
                format!("there is no tool called `{name}` until `sayso.toml` has `[email]`")
            }
            None if server == Tool::CODING_AGENT && self.get(name).is_some() => {
                format!("`{name}` is a coding agent's own tool, which Sayso cannot call")
            }
            None => format!("there is no tool called `{name}`"),
        }
    }
}

/// How a call ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// `output` is the structured content, the text, or both. `notice` is a message for the requester.
    Done { output: Value, notice: Option<String> },
    /// The tool took the call and answered with an error.
    Failed(String),
    /// The tool answered an outside agent's call with an error. `reply` is `{"result"}` or `{"error"}`, whole.
    Rejected { error: String, reply: Value },
    /// The call is known never to have reached the tool.
    NotSent(String),
    /// The call may have reached the tool, and no answer came: a timeout, a broken pipe or a cancel.
    Lost(String),
    /// The tool wants a person's input before it goes on.
    NeedsInput(InputRound),
}

impl Outcome {
    pub fn done(output: Value) -> Self {
        Self::Done { output, notice: None }
    }
}

/// What a tool asks of a person in one round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputRound {
    /// Whatever the caller of the tool needs to continue. It is stored, and handed back untouched.
    pub state: Value,
    /// Asked one after another.
    pub questions: Vec<ToolQuestion>,
}

/// One value that a tool asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolQuestion {
    pub text: String,
    /// Each choice's label and the value it stands for. With none, the person types a value.
    pub options: Vec<(String, Value)>,
    /// The JSON Schema of a typed value.
    pub schema: Value,
    /// An optional question may be skipped, which answers null.
    pub required: bool,
}

/// A person's answers to an [`InputRound`], one for each question.
#[derive(Clone, Debug, PartialEq)]
pub struct Continuation {
    pub state: Value,
    pub answers: Vec<Value>,
}
