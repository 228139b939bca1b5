//! Tells, without changing anything, that a call of a file tool would fail, do nothing, or spoil a file.

use sayso_policy::gate::is_hidden;
use serde_json::Value;

use super::workspace::Workspace;
use super::write::{Edit, Write};
use super::{parse, preview};
use crate::call::MAX_RESULT;
use crate::documents::Format;

pub fn rehearse(tool: &str, args: &Value, open: impl Fn() -> Result<Workspace, String>) -> Result<(), String> {
    // Reading a hidden file asks, and an error could tell what is in it.
    if args["path"].as_str().is_some_and(is_hidden) && ["files.write", "files.edit"].contains(&tool) {
        return Ok(());
    }
    match tool {
        "files.write" => write(&parse(args)?, &open()?),
        "files.edit" => edit(&parse(args)?, &open()?),
        "files.move" | "files.copy" | "files.delete" | "files.restore" => preview(tool, args, &open()?).map(drop),
        "files.list" => list(parse(args)?, &open()?),
        _ => Ok(()),
    }
}

fn write(args: &Write, workspace: &Workspace) -> Result<(), String> {
    let super::write::Prepared { place, old, before, text, .. } = args.prepare(workspace)?;
    let is_binary = before.is_none() && old.is_some_and(|it| it.len() < MAX_RESULT as u64);
    if before.as_ref().is_some_and(|it| !args.append && !text.ends_with('\n') && it.strip_suffix('\n') == Some(&text)) {
        return Err(format!("`{}` already has this text, so only its last line break would change", place.name));
    } else if is_binary || Format::of(&place.path, before.unwrap_or_default().as_bytes()).is_some() {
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
