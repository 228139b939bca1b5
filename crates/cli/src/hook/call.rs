//! Reads each agent's events, and gives its tools the names and arguments that rules know.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use sayso_engine::gateway::AgentCall;
use sayso_policy::gate::coding_agent::{EDIT, FETCH, Hook, OTHER, READ, SHELL, WRITE, is_secret};
use sayso_text::{Kind, cited, tokenise};
use sayso_unix::{expand_home, real_path};
use serde_json::{Map, Value, json};

use super::Agent;

/// Each of our arguments, with the names that agents have for it.
type Arguments = &'static [(&'static str, &'static [&'static str])];

const PATH: (&str, &[&str]) = ("path", &["file_path", "notebook_path", "absolute_path", "dir_path", "path"]);
const REPLACEMENT: Arguments = &[
    PATH,
    ("old", &["old_string"]),
    ("new", &["new_string"]),
    ("all", &["replace_all", "allow_multiple"]),
    ("edits", &["edits"]),
];
const COMMAND: Arguments = &[
    ("command", &["command"]),
    ("cwd", &["dir_path", "working_directory"]),
    ("unsandboxed", &["dangerouslyDisableSandbox"]),
];
/// The agents' names for each kind of tool. Any other is `coding_agent.other`.
const TOOLS: [(&str, &[&str], Arguments); 8] = [
    (SHELL, &["Bash", "Shell", "run_shell_command"], COMMAND),
    (READ, &["Read", "LS", "read_file", "list_directory", "view_image"], &[PATH]),
    (READ, &["Glob", "glob"], &[PATH, ("glob", &["pattern"])]),
    (
        READ,
        &["Grep", "grep_search", "search_file_content"],
        &[PATH, ("pattern", &["pattern"]), ("glob", &["glob", "include_pattern", "include"])],
    ),
    (WRITE, &["Write", "write_file"], &[PATH, ("content", &["content", "contents"])]),
    (EDIT, &["Edit", "MultiEdit", "replace"], REPLACEMENT),
    (EDIT, &["apply_patch"], &[("patch", &["command"])]),
    (FETCH, &["WebFetch", "web_fetch"], &[("url", &["url"])]),
];
const PATCH_HEADINGS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

/// When an event comes.
pub enum Moment {
    Before,
    After { succeeded: Option<bool>, error: Option<String> },
    SessionEnd,
}

impl Moment {
    pub fn of(event: &Value) -> Result<Self> {
        let response = &event["tool_response"];
        let errors = [&event["error"], &event["error_message"], &response["error"]["message"]];
        let error = errors.into_iter().find_map(Value::as_str).map(String::from);
        // Codex and Gemini CLI put it in the words for their model.
        let words = response.as_str().or(response["llmContent"].as_str()).unwrap_or_default().to_lowercase();
        let code = words.lines().rev().find_map(|line| line.strip_prefix("exit code: ")?.parse::<i32>().ok());
        let is_untold = event["tool_name"] == "Bash" && response.is_string() || event["cursor_version"].is_string();
        Ok(match event["hook_event_name"].as_str().unwrap_or("PreToolUse").to_lowercase().as_str() {
            "pretooluse" | "beforetool" | "beforeshellexecution" | "beforemcpexecution" | "beforereadfile" => {
                Self::Before
            }
            "posttoolusefailure" => Self::After { succeeded: Some(false), error },
            "posttooluse" | "aftertool" if is_untold => Self::After { succeeded: None, error },
            "posttooluse" | "aftertool" => {
                let error = error.or(code.filter(|it| *it != 0).map(|code| format!("Exit code {code}")));
                Self::After { succeeded: Some(error.is_none()), error }
            }
            "sessionend" => Self::SessionEnd,
            other => bail!("the hook does not know the event {}", cited(other)),
        })
    }
}

pub fn session(event: &Value) -> Option<&str> {
    [&event["conversation_id"], &event["session_id"]].into_iter().find_map(Value::as_str).filter(|it| !it.is_empty())
}

/// One call, as Sayso is asked about it and as the agent has it.
pub struct Call {
    pub asked: AgentCall,
    agent: Agent,
    /// `None` where the agent cannot be given another.
    input: Option<Value>,
    arguments: Arguments,
    /// For an MCP tool, its server's name and its own.
    served: Option<(String, String)>,
}

impl Call {
    pub fn read(agent: Agent, event: &Value, connection: Option<&Path>) -> Result<Self> {
        let kind = event["hook_event_name"].as_str().unwrap_or_default();
        let (name, input) = match kind {
            "beforeShellExecution" => ("Shell", json!({ "command": event["command"] })),
            "beforeReadFile" => ("Read", json!({ "file_path": event["file_path"] })),
            _ => (
                event["tool_name"].as_str().context("the event names no tool")?,
                event["tool_input"]
                    .as_str()
                    .and_then(|it| serde_json::from_str(it).ok())
                    .unwrap_or(event["tool_input"].clone()),
            ),
        };
        let given = event["cwd"].as_str().filter(|it| it.starts_with('/')).map(PathBuf::from);
        // With only the shell's folder to go by, one such as `.ssh` or `.git` is no project.
        let is_hidden = |folder: &PathBuf| folder.file_name().is_some_and(|it| is_secret(&it.to_string_lossy()));
        let guessed = given.clone().map(|folder| if is_hidden(&folder) { "/".into() } else { folder });
        let project = project(agent, event).or(guessed).context("the event does not say which folder it is in")?;
        let (cwd, served) = (given.unwrap_or(project.clone()), served(agent, event, name));
        let known = TOOLS.iter().find(|(_, names, _)| names.contains(&name) && served.is_none());
        let translated = known.map(|(tool, _, arguments)| translate(tool, arguments, &input, &cwd)).transpose()?;
        let (tool, args, arguments) = match known.zip(translated.flatten()) {
            Some(((tool, _, arguments), args)) => (*tool, args.into(), *arguments),
            None => (OTHER, json!({ "name": name, "input": input }), &[][..]),
        };
        let text = |path: &Path| real_path(path).to_string_lossy().into_owned();
        let settings = [agent.hooks_file(), Agent::Codex.folder().join("config.toml")];
        let hook = Hook {
            agent: agent.name().into(),
            session: session(event).map(Into::into),
            home: text(&std::env::home_dir().unwrap_or_default()),
            guarded: settings.iter().map(PathBuf::as_path).chain(connection.and_then(Path::parent)).map(text).collect(),
            preview: None,
        };
        let id = event["tool_use_id"].as_str().map(Into::into);
        let asked = AgentCall { hook, project: text(&project), tool: tool.into(), args, id, through_gateway: None };
        Ok(Self { asked, agent, input: (!kind.starts_with("before")).then_some(input), arguments, served })
    }

    /// Marks an MCP call that the agent's settings send to Sayso's gateway, which will judge it there.
    pub fn note_the_gateway(&mut self) {
        let Some((server, tool)) = &self.served else { return };
        let by_settings = crate::agents::is_behind_the_gateway(self.agent.name(), server, self.asked.project.as_ref());
        // Settings can also be given on a command line, and only the gateway's tools are named like this.
        if by_settings.unwrap_or(server == "sayso" && tool.contains("__")) {
            self.asked.through_gateway = Some(tool.clone());
        }
    }

    /// The agent's input, changed as a person changed the arguments.
    pub fn input_for(&self, edited: &Value) -> Result<Value> {
        let cannot = || format!("a person changed it in a way that cannot be passed on. They want: {edited}");
        let (mut input, shown) = (self.input.clone().filter(Value::is_object).with_context(cannot)?, &self.asked.args);
        if self.asked.tool == OTHER {
            ensure!(edited["name"] == shown["name"] && edited["input"].is_object(), cannot());
            return Ok(edited["input"].clone());
        }
        let names = [edited, shown].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
        // An edit that gives no `cwd` was judged in the project's own folder.
        let is_implied = |name: &str| name == "cwd" && edited[name].is_null() && shown[name] == self.asked.project;
        for name in names.filter(|name| edited[name] != shown[name] && !is_implied(name)) {
            let keys = self.arguments.iter().find(|it| it.0 == name).map_or(&[][..], |it| it.1);
            let key = keys.iter().find(|key| !input[key].is_null()).filter(|_| !edited[name].is_null());
            // Sayso took a relative path from the project.
            let whole = edited[name].as_str().filter(|_| name == "path" || name == "cwd");
            let whole = whole
                .map(|path| json!(Path::new(&self.asked.project).join(expand_home(path.as_ref())).to_string_lossy()));
            input[key.with_context(cannot)?] = whole.unwrap_or(edited[name].clone());
        }
        // A patch names its files itself, and Sayso has judged only those that were listed.
        if let Some(patch) = edited["patch"].as_str() {
            ensure!(patched_files(patch).eq(patched_files(shown["patch"].as_str().unwrap_or_default())), cannot());
        }
        Ok(input)
    }
}

/// The folder that the session began in. An event's own `cwd` goes wherever the model has sent the shell.
fn project(agent: Agent, event: &Value) -> Option<PathBuf> {
    let found = match agent {
        Agent::ClaudeCode => std::env::var("CLAUDE_PROJECT_DIR").ok(),
        Agent::Gemini => std::env::var("GEMINI_PROJECT_DIR").ok(),
        Agent::Cursor => event["workspace_roots"][0].as_str().map(Into::into),
        Agent::Codex => {
            let transcript = Some(Path::new(event["transcript_path"].as_str()?)).filter(|it| it.is_file())?;
            let first = BufReader::new(std::fs::File::open(transcript).ok()?.take(1 << 20)).lines().next()?.ok()?;
            serde_json::from_str::<Value>(&first).ok()?["payload"]["cwd"].as_str().map(Into::into)
        }
    };
    found.filter(|it| it.starts_with('/')).map(Into::into)
}

fn served(agent: Agent, event: &Value, name: &str) -> Option<(String, String)> {
    let context = &event["mcp_context"];
    let (server, tool) = match agent {
        Agent::ClaudeCode | Agent::Codex => name.strip_prefix("mcp__")?.split_once("__")?,
        Agent::Gemini => context["server_name"].as_str().zip(context["tool_name"].as_str())?,
        Agent::Cursor if event["hook_event_name"] == "beforeMCPExecution" => {
            (event["mcp_server_name"].as_str().unwrap_or_default(), name)
        }
        Agent::Cursor => return None,
    };
    Some((server.into(), tool.into()))
}

/// `None` if the call is not one of this kind after all.
fn translate(tool: &str, arguments: Arguments, input: &Value, cwd: &Path) -> Result<Option<Map<String, Value>>> {
    let find = |(own, keys): &(&str, &[&str])| {
        let value = keys.iter().map(|key| &input[key]).find(|it| !it.is_null() && **it != false)?;
        Some(((*own).to_owned(), value.clone()))
    };
    let mut args: Map<_, _> = arguments.iter().filter_map(find).collect();
    let text = |args: &Map<_, Value>, name: &str| args.get(name).and_then(Value::as_str).map(String::from);
    let (name, value) = match tool {
        SHELL => {
            ensure!(text(&args, "command").is_some(), "the event has no command");
            ("cwd", resolved(cwd, &text(&args, "cwd").unwrap_or_default())?)
        }
        // Gemini CLI fetches every address that its prompt holds.
        FETCH if !args.contains_key("url") => {
            let prompt = input["prompt"].as_str().unwrap_or_default();
            let url = tokenise(prompt).into_iter().find(|it| it.kind == Kind::Url && it.text.contains("://"));
            let Some(url) = url.filter(|_| prompt.matches("://").count() == 1) else { return Ok(None) };
            ("url", url.text.into())
        }
        FETCH => return Ok(Some(args)),
        _ if let Some(patch) = text(&args, "patch") => {
            let mut paths = patched_files(&patch).map(|path| resolved(cwd, path)).collect::<Result<Vec<_>>>()?;
            ensure!(!paths.is_empty(), "the patch names no file");
            ("path", if paths.len() == 1 { paths.remove(0) } else { paths.into() })
        }
        _ => {
            let is_a_search = arguments.iter().any(|it| it.0 == "glob") && !args.contains_key("path");
            (
                "path",
                resolved(
                    cwd,
                    &text(&args, "path").or(is_a_search.then(String::new)).context("the event has no path")?,
                )?,
            )
        }
    };
    match name {
        "path" => args.shift_insert(0, name.into(), value),
        _ => args.insert(name.into(), value),
    };
    Ok(Some(args))
}

fn patched_files(patch: &str) -> impl Iterator<Item = &str> {
    patch.lines().filter_map(|line| PATCH_HEADINGS.iter().find_map(|it| line.trim().strip_prefix(it))).map(str::trim)
}

/// Links are followed here, since Sayso may run under an account that cannot see them.
fn resolved(cwd: &Path, path: &str) -> Result<Value> {
    let whole = cwd.join(expand_home(path.as_ref()));
    let by_spelling = |path: &Path| PathBuf::from(sayso_policy::gate::normal(&path.to_string_lossy()));
    // An agent takes `..` by its spelling, and the system takes it after the link before it.
    let real = real_path(&by_spelling(&whole));
    ensure!(
        !path.contains("..") || real == by_spelling(&real_path(&whole)),
        "{} goes up through a link; give its real path",
        cited(path)
    );
    Ok(real.to_string_lossy().into())
}
