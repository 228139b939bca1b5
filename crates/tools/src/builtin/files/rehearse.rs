//! Tells, without changing anything, that a call of a file tool would fail, do nothing, or spoil a file.

use sayso_core::gate::is_hidden;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::change::{Edit, Transfer, Write};
use super::read::MAX_OPENED;
use super::text::decode;
use super::workspace::Workspace;
use super::{OnePath, restore};
use crate::documents::Format;

pub fn rehearse(tool: &str, args: &Value, open: impl Fn() -> Result<Workspace, String>) -> Result<(), String> {
    // Reading a hidden file asks, and an error could tell what is in it.
    if args["path"].as_str().is_some_and(is_hidden) && ["files.write", "files.edit"].contains(&tool) {
        return Ok(());
    }
    match tool {
        "files.write" => write(&parse(args)?, &open()?),
        "files.edit" => edit(&parse(args)?, &open()?),
        "files.move" => parse::<Transfer>(args)?.prepare_move(&open()?).map(drop),
        "files.copy" => parse::<Transfer>(args)?.prepare_copy(&open()?).map(drop),
        "files.delete" => parse::<OnePath>(args)?.prepare_delete(&open()?).map(drop),
        "files.restore" => restore::prepare(&parse(args)?, &open()?).map(drop),
        "files.list" => list(parse(args)?, &open()?),
        _ => Ok(()),
    }
}

fn parse<T: DeserializeOwned>(args: &Value) -> Result<T, String> {
    T::deserialize(args).map_err(|error| format!("the arguments do not fit: {error}"))
}

fn write(args: &Write, workspace: &Workspace) -> Result<(), String> {
    let (place, old, text) = args.prepare(workspace)?;
    let bytes = old.and_then(|_| workspace.read_up_to(&place, MAX_OPENED).ok().flatten()).unwrap_or_default();
    if Format::of(&place.path, &bytes).is_some() || decode(&bytes).is_none() {
        return Err(format!(
            "`{}` is not a text file, so text would spoil it; write to a `.txt`, `.md` or `.csv` file",
            place.name
        ));
    } else if args.append && text.is_empty() {
        return Err("`content` is empty, so nothing would be added".into());
    }
    Ok(())
}

fn edit(args: &Edit, workspace: &Workspace) -> Result<(), String> {
    args.prepare(workspace)?;
    if args.old == args.new { Err("`old` and `new` are the same, so nothing would change".into()) } else { Ok(()) }
}

fn list(args: super::look::List, workspace: &Workspace) -> Result<(), String> {
    let listed = super::look::list(args, workspace, &jiff::tz::TimeZone::UTC, &Default::default())?;
    if listed["entries"][0].is_null() {
        Err("no such files were found, so there is nothing to do".into())
    } else {
        Ok(())
    }
}
