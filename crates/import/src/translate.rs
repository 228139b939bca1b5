//! Turns an agent's entry for a server into Sayso's settings for it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use sayso_config::{Transport, Variable, fill, verbatim};
use sayso_unix::expand_home;
use serde_json::Value;

use crate::entry::to_common;
use crate::switches::FLAGS;
use crate::{Dialect, Section, env_file, environment, limits};

/// The first that is given counts, as in Gemini CLI.
const URL_KEYS: [&str; 3] = ["httpUrl", "url", "serverUrl"];
const OTHER_KEYS: [&str; 9] =
    ["type", "command", "args", "env", "env_vars", "envFile", "cwd", "headers", "description"];

/// Gives the text of a file that an entry names.
pub type ReadFile<'a> = &'a dyn Fn(&Path) -> Result<String>;

/// Translates the entries of one [`Section`].
pub struct Translator<'a> {
    section: &'a Section,
    /// The values given for `${input:ID}`.
    answers: &'a BTreeMap<String, String>,
    read: ReadFile<'a>,
    /// Where relative paths start.
    folder: PathBuf,
    /// The entry's own variables, as settings write them.
    env: BTreeMap<String, String>,
    /// What the owner should know about the entry.
    pub notes: Vec<String>,
}

impl<'a> Translator<'a> {
    pub fn new(section: &'a Section, answers: &'a BTreeMap<String, String>, read: ReadFile<'a>) -> Result<Self> {
        let folder = section.project.clone().map_or_else(std::env::current_dir, Ok)?;
        Ok(Self { section, answers, read, folder, env: BTreeMap::new(), notes: Vec::new() })
    }

    pub fn transport(&mut self, entry: &Value) -> Result<Transport> {
        let entry = &to_common(self.section.dialect, entry)?;
        let known = [&URL_KEYS[..], &OTHER_KEYS, &FLAGS.map(|(flag, _)| flag)].concat();
        sayso_workflow::json::check_spelling(entry, &known).map_err(anyhow::Error::msg)?;
        if let Some(kind) = entry["type"].as_str().filter(|it| ["sse", "ws"].contains(&&*it.to_lowercase())) {
            bail!(
                "Sayso does not speak `{kind}`; if the server has an address for streamable HTTP, `sayso mcp add` that"
            );
        }
        let keys = entry.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
        for key in keys.filter(|key| !known.contains(key)) {
            let is_limit = limits::KEYS.contains(&key);
            self.notes.push(if is_limit { limits::note(key) } else { format!("its `{key}` is not carried over") });
        }

        self.env.clear();
        let mut env = self.text(entry, "envFile")?.map(|file| self.env_file(&file)).transpose()?.unwrap_or_default();
        env.extend(self.pairs(entry, "env")?);
        self.env = env;

        let url = URL_KEYS.into_iter().find(|key| !entry[key].is_null());
        match (self.text(entry, "command")?, url) {
            (Some(command), None) => self.program(entry, command),
            (None, Some(key)) => {
                let url = self.text(entry, key)?.unwrap_or_default().trim().into();
                Ok(Transport::Http { url, headers: self.pairs(entry, "headers")? })
            }
            (Some(_), Some(key)) => bail!("it has both `command` and `{key}`"),
            (None, None) => bail!("it has no `command` or `url`"),
        }
    }

    fn program(&mut self, entry: &Value, command: String) -> Result<Transport> {
        let mut args = self.list(entry, "args")?;
        let mut command = command.trim().to_owned();
        // Cursor takes a whole command line here.
        if args.is_empty() && command.contains(' ') && !self.folder.join(expand_home(Path::new(&command))).exists() {
            args = shlex::split(&command).context("its `command` has a quote that is not closed")?;
            command = args.drain(..args.len().min(1)).collect();
        }
        let mut env = self.env.clone();
        let listed = self.list(entry, "env_vars")?;
        self.notes.extend(environment::pass_on(listed, &args, &mut env));
        let cwd = self.text(entry, "cwd")?.map(|it| self.folder.join(expand_home(Path::new(&it))));
        let (command, needed) = anchor(command, &args, cwd.as_ref().unwrap_or(&self.folder));
        Ok(Transport::Stdio { command, args, env, cwd: cwd.or(self.section.project.clone()).or(needed) })
    }

    fn read_file(&self, file: &Path) -> Result<String> {
        if self.section.is_pasted {
            bail!("it names a file to read, which pasted settings may not; put the values in its place");
        }
        (self.read)(file)
    }

    fn env_file(&self, file: &str) -> Result<BTreeMap<String, String>> {
        let text = self.read_file(&self.folder.join(expand_home(Path::new(file))))?;
        env_file::read(&text).map_err(|line| anyhow!("line {line} of `{file}` is not `NAME=value`"))
    }

    fn text(&mut self, entry: &Value, key: &str) -> Result<Option<String>> {
        (!entry[key].is_null()).then(|| self.filled(&entry[key], key, false)).transpose()
    }

    fn list(&mut self, entry: &Value, key: &str) -> Result<Vec<String>> {
        match &entry[key] {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => items.iter().map(|it| self.filled(it, key, false)).collect(),
            _ => bail!("its `{key}` is not a list"),
        }
    }

    fn pairs(&mut self, entry: &Value, key: &str) -> Result<BTreeMap<String, String>> {
        match &entry[key] {
            Value::Null => Ok(BTreeMap::new()),
            Value::Object(pairs) => {
                let given = pairs.iter().filter(|(_, value)| !value.is_null());
                given.map(|(name, value)| Ok((name.clone(), self.filled(value, name, true)?))).collect()
            }
            _ => bail!("its `{key}` is not an object"),
        }
    }

    /// With `later`, variables of the environment are left for Sayso to read when it connects.
    fn filled(&mut self, value: &Value, key: &str, later: bool) -> Result<String> {
        match value {
            Value::String(text) => {
                let is_command_line = text.split("${").next().is_some_and(|it| it.trim_start().contains(' '));
                let is_argument = key == "args" || key == "command" && is_command_line;
                // What Sayso fills in again must keep its escapes.
                let text = if later { text.replace("$${", "$$${") } else { text.clone() };
                fill(&text, |variable| match self.own_value(variable.name) {
                    // The server fills it in from its own environment, as `mcp-remote` and a shell do.
                    Some(_) if is_argument => {
                        let default = variable.default.map(|it| format!(":-{it}")).unwrap_or_default();
                        Ok(format!("${{{}{default}}}", variable.name))
                    }
                    Some(own) if later => Ok(own),
                    Some(own) => fill(&own, |inner| self.variable(inner, key, false)),
                    None => self.variable(variable, key, later),
                })
            }
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => bail!("its `{key}` holds something that is not text"),
        }
    }

    /// What the entry's own `env` sets `name` to, unless that is the agent's variable of the same name.
    fn own_value(&self, name: &str) -> Option<String> {
        let is_own =
            |value: &&String| fill(value, |it| if it.name == name { Err(()) } else { Ok(String::new()) }).is_ok();
        self.env.get(name).filter(is_own).cloned()
    }

    fn variable(&mut self, variable: Variable, key: &str, later: bool) -> Result<String> {
        let shown = |path: &Path| path.to_string_lossy().into_owned();
        let (name, cure) = match variable.name.split_once(':').unwrap_or(("", variable.name)) {
            ("", "workspaceFolder" | "workspaceRoot" | "workspaceFolderBasename" | "CLAUDE_PROJECT_DIR")
                if self.section.is_pasted && self.section.project.is_none() =>
            {
                bail!("its `{key}` uses `${{{}}}`; put the project's folder in its place", variable.name)
            }
            ("", "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR") => return Ok(shown(&self.folder)),
            ("", "workspaceFolderBasename") => return Ok(shown(self.folder.file_name().unwrap_or_default().as_ref())),
            ("", "userHome") => return Ok(shown(&expand_home(Path::new("~")))),
            ("", "pathSeparator" | "/") => return Ok("/".into()),
            ("" | "env", name) if !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => {
                (name.to_owned(), String::new())
            }
            ("file", file) if matches!(self.section.dialect, Dialect::Windsurf | Dialect::Opencode) => {
                let text = self.read_file(&self.section.folder.join(expand_home(Path::new(file))))?;
                self.notes
                    .push(format!("its `{key}` now holds the text of `{file}`, and will not follow a change to it"));
                return Ok(if later { verbatim(text.trim()) } else { text.trim().into() });
            }
            ("input", id) => {
                let usual = self.section.inputs.iter().find(|it| it["id"] == id).and_then(|it| it["default"].as_str());
                if let Some(answer) = self.answers.get(id).map(String::as_str).or(usual) {
                    return Ok(if later { verbatim(answer) } else { answer.into() });
                }
                let name = id.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                if self.section.is_pasted {
                    (name, ", or put the value in its place".into())
                } else {
                    (name, format!(", or import with `--input {id}=VALUE`"))
                }
            }
            _ => bail!("its `{key}` uses `${{{}}}`, which only the agent can fill in", variable.name),
        };
        if later {
            let Some(default) = variable.default else {
                self.notes.push(format!("its `{key}` needs the variable `{name}`; set that where Sayso runs{cure}"));
                return Ok(format!("${{{name}}}"));
            };
            return Ok(format!("${{{name}:-{default}}}"));
        }
        if self.section.is_pasted {
            let missing = || anyhow!("its `{key}` uses the variable `{name}`; put the value in its place");
            return variable.or_default(None).ok_or_else(missing);
        }
        let value = variable.or_default(std::env::var(&name).ok());
        let value =
            value.ok_or_else(|| anyhow!("its `{key}` needs the variable `{name}`; set it and import again{cure}"))?;
        self.notes.push(format!("its `{key}` now holds the value of `{name}`, and will not follow a change to it"));
        Ok(value)
    }
}

/// Sayso may be started anywhere. This gives `command` in a form that works from any folder, and `folder` itself if an
/// argument is a path that starts there.
pub fn anchor(command: String, args: &[String], folder: &Path) -> (String, Option<PathBuf>) {
    let is_relative = |text: &str| !text.is_empty() && !text.starts_with(['/', '~']);
    let values = args.iter().map(|arg| arg.rsplit('=').next().unwrap_or(arg));
    let needed = values.filter(|it| is_relative(it)).any(|it| it.starts_with('.') || folder.join(it).exists());
    let whole = folder.join(command.trim_start_matches("./")).to_string_lossy().into_owned();
    (if is_relative(&command) && command.contains('/') { whole } else { command }, needed.then(|| folder.into()))
}
