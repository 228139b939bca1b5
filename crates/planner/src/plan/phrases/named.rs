//! A tool or a server that the person names: `use mail.send to: …`, `with fs, read todo.txt`.

use std::sync::Arc;

use sayso_text::{among, name_parts};
use sayso_workflow::tool::{Catalog, Tool};
use serde_json::{Value, json};

use super::Rows;
use crate::plan::arguments;
use crate::plan::draft::Draft;
use crate::plan::pattern::Match;

pub const ROWS: Rows = &[
    ("[cue=(use | call | run)] [the] [tool] tool=ANY [tool] [with | :] [json=JSON | labelled=REST]", tool),
    ("opens=(with | using | via) [the] server=WORD [server] [,] rest=REST", server),
    ("rest=REST (via | using | with) [the] server=WORD [server]", server),
];

fn tool(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    let (name, catalog) = (found.value("tool")?, draft.request.catalog);
    let Some(tool) = catalog.get(name).filter(|it| !it.is_read()) else {
        let server = name.split_once('.').filter(|_| found.get("cue").is_some_and(|it| it.has("use")))?.0;
        let is_known = catalog.down().any(|(down, _)| down == server) || name == "email.send";
        return is_known.then(|| draft.refuse(catalog.explain_missing(name)));
    };
    let args = match (found.value("json"), found.get("labelled")) {
        (Some(json), _) => sayso_workflow::bounds::read(json).ok().filter(Value::is_object)?,
        (_, Some(words)) => arguments::labelled(tool, words)?,
        _ => json!({}),
    };
    // A tool whose name is a plain word is named only after a cue.
    (found.has("cue") || name.contains('.')).then(|| arguments::call(draft, tool, args))
}

fn server(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    let (name, catalog) = (&found.token("server")?.word, draft.request.catalog);
    if let Some((_, why)) = catalog.down().find(|(down, _)| down == name && found.has("opens")) {
        draft.refuse(format!("the server `{name}` is down: {why}"));
        return Some(());
    }
    let is_server = catalog.tools().any(|tool| tool.name.split_once('.').is_some_and(|(server, _)| server == name));
    (is_server && draft.server.replace(name.clone()).is_none()).then(|| super::read(draft, found.get("rest")?))?
}

/// The call on `server` that does what the built-in `tool` does with `args`, if exactly one of its tools is named so and
/// takes just these arguments.
pub fn on_server<'a>(catalog: &'a Catalog, server: &str, tool: &str, args: &Value) -> Option<(&'a Arc<Tool>, Value)> {
    let verb = tool.strip_prefix("files.")?;
    let rename = |name: &'_ str| match name {
        "from" => "source".to_owned(),
        "to" => "destination".to_owned(),
        name => name.to_owned(),
    };
    let args: serde_json::Map<_, _> =
        args.as_object()?.iter().map(|(name, value)| (rename(name), value.clone())).collect();
    let nouns = if verb == "list" { "directory files" } else { "text file" };
    let fits = |tool: &&Arc<Tool>| {
        let words = name_parts(tool.own_name());
        tool.name.split('.').next() == Some(server)
            && words.split_first().is_some_and(|(first, rest)| first == verb && rest.iter().all(|it| among(it, nouns)))
            && args.keys().all(|name| tool.input_schema["properties"].get(name).is_some())
            && !tool.description.to_lowercase().contains("deprecated")
    };
    let mut tools = catalog.tools().filter(fits);
    Some((tools.next().filter(|_| tools.next().is_none())?, args.into()))
}

/// The field, with its dot, that holds the text of a step's output. Empty if the output is not one field.
pub fn text_field(draft: &Draft<'_>, step: &str) -> String {
    let tool =
        draft.steps.iter().find(|it| it["id"] == step).and_then(|it| draft.request.catalog.get(it["tool"].as_str()?));
    let fields =
        tool.and_then(|tool| tool.output_schema.as_ref()?["properties"].as_object()).filter(|it| it.len() == 1);
    fields.and_then(|fields| fields.keys().next()).map(|name| format!(".{name}")).unwrap_or_default()
}
