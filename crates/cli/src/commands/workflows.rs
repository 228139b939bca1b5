//! Listing, managing, checking and drawing workflows, and reading the one that a command names.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use sayso_engine::{Page, WorkflowFile, WorkflowUse};
use sayso_server::Problem;
use sayso_text::show;
use sayso_workflow::Workflow;
use serde_json::{Map, Value, json};

use super::Context;
use crate::args::Workflows;
use crate::client::escaped;
use crate::input;
use crate::output::{Exit, Printout, table};

/// A workflow of the home, or a file with its text.
pub struct Named {
    pub name: String,
    pub source: Option<String>,
}

impl Named {
    /// What looks like a path is a file, whether or not there is one, so that a name never depends on the folder.
    pub fn read(name: String) -> Result<Self> {
        let path = Path::new(&name);
        let yaml =
            path.extension().is_some_and(|it| ["yaml", "yml", "json"].iter().any(|ext| it.eq_ignore_ascii_case(ext)));
        let source = (yaml || name == "-" || name.contains(std::path::is_separator)).then(|| input::read(path));
        Ok(Self { source: source.transpose()?, name })
    }

    async fn checked(&self, cx: &Context) -> Result<Workflow> {
        match &self.source {
            Some(source) => cx.client.post("/v1/check", &json!({ "source": source, "file": self.name })).await,
            None => cx.client.get(&route(&self.name, "")).await,
        }
    }

    /// The object of `--input`, with each `KEY=VALUE` laid over it.
    pub async fn input(&self, cx: &Context, object: Option<&str>, pairs: &[String]) -> Result<Map<String, Value>> {
        let mut input = object.map(|given| input::object("--input", given)).transpose()?.unwrap_or_default();
        if pairs.is_empty() {
            return Ok(input);
        }
        let (schemas, mut given) = (self.checked(cx).await?.inputs, Map::new());
        for pair in pairs {
            let Some((key, text)) = pair.split_once('=') else {
                bail!("`{pair}` is not KEY=VALUE; JSON goes after `--input`");
            };
            if given.insert(key.into(), typed(text, schemas.get(key).unwrap_or(&Value::Null))).is_some() {
                bail!("the input `{key}` is given twice");
            }
        }
        input.extend(given);
        Ok(input)
    }
}

/// `text` as it is where the input takes text, so that `007` and `true` survive; otherwise as JSON, if it is that.
fn typed(text: &str, schema: &Value) -> Value {
    let lists = |key: &str, item: &str| schema[key].as_array().is_some_and(|items| items.iter().any(|it| it == item));
    let takes_text = schema["type"] == "string" || lists("type", "string") || lists("enum", text);
    sayso_workflow::json::strict(text).ok().filter(|_| !takes_text).unwrap_or_else(|| text.into())
}

pub async fn run(cx: &Context, command: Option<Workflows>) -> Result<Printout> {
    match command {
        None => list(cx).await,
        Some(Workflows::Uses { name }) => {
            let uses: Page<WorkflowUse> = cx.client.get(&route(&name, "/uses")).await?;
            let row = |it: &WorkflowUse| [it.kind.clone(), it.name.clone(), it.when.clone().unwrap_or_default()];
            Printout::of(cx.json, &uses, |uses| {
                table(["KIND", "NAME", "WHEN"], uses.items.iter().map(row), "Nothing uses it.")
            })
        }
        Some(Workflows::Copy { name, to }) => {
            let saved: Value = cx.client.post(&route(&name, "/copy"), &json!({ "to": to })).await?;
            Printout::of(cx.json, &saved, |_| show::line(&format!("Copied `{name}` to `{to}`.")))
        }
        Some(Workflows::Rename { name, to }) => {
            let saved: Value = cx.client.post(&route(&name, "/rename"), &json!({ "to": to })).await?;
            Printout::of(cx.json, &saved, |_| show::line(&format!("Renamed `{name}` to `{to}`.")))
        }
        Some(Workflows::Delete { name }) => {
            cx.client.delete(&route(&name, "")).await?;
            Printout::of(cx.json, &json!({ "deleted": name }), |_| show::line(&format!("Deleted `{name}`.")))
        }
    }
}

fn route(name: &str, rest: &str) -> String {
    format!("/v1/workflows/{}{rest}", escaped(name))
}

async fn list(cx: &Context) -> Result<Printout> {
    let files: Page<WorkflowFile> = cx.client.get("/v1/workflows").await?;
    Printout::of(cx.json, &files, |files| {
        let row = |file: &WorkflowFile| {
            let about = match &file.error {
                Some(error) => format!("broken: {}", error.lines().next().unwrap_or_default()),
                None => file.description.clone().unwrap_or_default(),
            };
            [file.name.clone(), file.inputs.keys().cloned().collect::<Vec<_>>().join(", "), about]
        };
        let none = format!("There are no workflows in `{}`.", cx.client.home.path().join("workflows").display());
        table(["WORKFLOW", "INPUTS", "ABOUT"], files.items.iter().map(row), &show::line(&none))
    })
}

/// Goes on past a bad file, so that one command shows every mistake.
pub async fn check(cx: &Context, files: &[PathBuf]) -> Result<Printout> {
    let (mut items, mut lines, mut exit) = (Vec::new(), Vec::new(), Exit::Done);
    for file in files {
        let name = file.to_string_lossy().into_owned();
        let fault = match input::read(file) {
            Err(error) => Some((format!("{error:#}"), vec![json!({ "message": format!("{error:#}") })])),
            Ok(source) => match (Named { name: name.clone(), source: Some(source) }).checked(cx).await {
                Ok(_) => None,
                Err(error) => Some(error.downcast::<Problem>().map(|problem| (problem.detail, problem.errors))?),
            },
        };
        let ok = fault.is_none();
        let (line, errors) = fault.unwrap_or_else(|| (format!("{name}: ok"), Vec::new()));
        exit = if ok { exit } else { Exit::Error };
        lines.push(show::lines(&line));
        items.push(json!({ "file": name, "ok": ok, "errors": errors }));
    }
    Ok(Printout::of(cx.json, &Page { items, next: None }, |_| lines.join("\n"))?.exit(exit))
}

pub async fn graph(cx: &Context, name: String) -> Result<Printout> {
    let chart = sayso_workflow::mermaid(&Named::read(name)?.checked(cx).await?);
    Printout::of(cx.json, &json!({ "mermaid": chart }), |_| show::lines(&chart))
}
