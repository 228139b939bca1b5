//! Says what a file tool would change, without changing it.

use cap_std::fs::Metadata;
use sayso_policy::preview::Preview;
use sayso_text::counted;
use sayso_workflow::digest;
use serde_json::{Value, json};

use super::change::Transfer;
use super::trash::Earlier;
use super::workspace::{Place, Workspace};
use super::write::{Edit, Prepared, Write};
use super::{OnePath, files_in, parse, restore};

/// A larger file is known by its size and time, and so are this many files of a folder.
const MOST_HASHED: usize = 256 << 10;
const MOST_STAMPED: usize = 10_000;

pub fn preview(tool: &str, args: &Value, workspace: &Workspace) -> Result<Preview, String> {
    let place = |path| Place { name: "", path };
    let of_entry = |place: &Place, say: &dyn Fn(String) -> String| {
        let (what, basis) = describe(place, workspace)?;
        Ok(Preview::new(say(what), basis))
    };
    match tool {
        "files.write" => {
            let args: Write = parse(args)?;
            Ok(write(args.prepare(workspace)?, args.append, workspace))
        }
        // Even whether there is a match would tell of what is in the file.
        "files.edit" if !workspace.may_quote => {
            let file = parse::<OnePath>(args)?;
            let place = workspace.follow(&file.path)?;
            Ok(unquoted(
                &format!("Replaces that text in {}, if it is there", place.shown()),
                &place,
                &workspace.require(&place)?,
            ))
        }
        "files.edit" => {
            let args: Edit = parse(args)?;
            let (edit, count) = args.prepare(workspace)?;
            let what = format!("Replaces {} in {}", counted(count, "match", "matches"), edit.place.shown());
            Ok(replacement(what, &edit, workspace))
        }
        "files.move" | "files.copy" => {
            let (args, is_move) = (parse::<Transfer>(args)?, tool == "files.move");
            let [from, to] =
                if is_move { args.prepare_move(workspace) } else { args.prepare_copy(workspace) }?.map(place);
            let verb = if is_move { "Moves" } else { "Copies" };
            let preview: Result<_, String> =
                of_entry(&from, &|what| format!("{verb} {what} to {}, which is new.", to.shown()));
            preview.map(|it| Preview { basis: digest::of_json(&json!([it.basis, to.shown()])), ..it })
        }
        "files.delete" => {
            of_entry(&parse::<OnePath>(args)?.prepare_delete(workspace)?, &|what| format!("Moves {what} to the trash."))
        }
        "files.restore" => {
            let args = parse(args)?;
            match restore::prepare(&args, workspace)? {
                (place, Earlier::Shorter { before, after }) => {
                    of_entry(&place, &|what| format!("Cuts the {} last added from {what}.", size(after - before)))
                }
                (place, _) if workspace.find(&place)?.is_some() => of_entry(&place, &|what| {
                    format!("Puts the earlier version in place of {what}, which goes to the trash.")
                }),
                (place, _) => Ok(Preview::new(format!("Brings {} back from the trash.", place.shown()), place.shown())),
            }
        }
        _ => Err(format!("`{tool}` changes no file")),
    }
}

fn write(it: Prepared, is_added: bool, workspace: &Workspace) -> Preview {
    let (path, lines) =
        (it.place.shown(), counted(it.text.trim_start_matches(['\r', '\n']).lines().count(), "line", "lines"));
    // What is in the file does not bear on these, and a log grows while its card waits.
    let plain = |summary, kind| Preview::new(summary, digest::of_json(&json!([kind, path])));
    match (&it.old, is_added) {
        (None, _) => plain(format!("Creates {path}, a new file of {lines}."), if is_added { "added" } else { "new" }),
        (Some(_), true) => plain(format!("Adds {lines} to the end of {path}."), "added"),
        (Some(_), false) => replacement(format!("Replaces all of {path}, which exists"), &it, workspace),
    }
}

fn replacement(what: String, Prepared { place, old, before, text, .. }: &Prepared, workspace: &Workspace) -> Preview {
    let Some(before) = before else {
        let summary = format!("{what}: its {} cannot be shown as text.", size(old.as_ref().map_or(0, Metadata::len)));
        return Preview::new(summary, digest::of_json(&json!([place.shown(), old.as_ref().map(stamp)])));
    };
    if let Some(old) = old.as_ref().filter(|_| !workspace.may_quote) {
        return unquoted(&what, place, old);
    }
    let basis = digest::of_json(&json!([place.shown(), digest::of_bytes(before.as_bytes())]));
    Preview::of_change(&what, before, text, basis)
}

/// For a file that the requester may not read. A digest of a short secret would give it away, so there is none.
fn unquoted(what: &str, place: &Place, found: &Metadata) -> Preview {
    let summary = format!("{what}. Its lines are not shown, since reading it asks or is denied.");
    Preview::new(summary, digest::of_json(&json!([place.shown(), stamp(found)])))
}

/// What is at `place` in words, and a digest of it.
fn describe(place: &Place, workspace: &Workspace) -> Result<(String, String), String> {
    let (found, path) = (workspace.require(place)?, place.shown());
    let (what, state) = if found.is_dir() {
        let mut files = files_in(&path, workspace);
        files.iter_mut().for_each(|files| files.sort());
        let count = files.as_ref().map_or("very many files".into(), |files| counted(files.len(), "file", "files"));
        let stamps = files
            .iter()
            .flatten()
            .take(MOST_STAMPED)
            .map(|it| (it, workspace.dir.symlink_metadata(it).ok().map(|it| stamp(&it))));
        (format!("the folder {path} ({count})"), json!([count, stamps.collect::<Vec<_>>()]))
    } else if found.is_symlink() {
        (format!("the link {path}"), stamp(&found))
    } else {
        let content = workspace.may_quote.then(|| workspace.read_up_to(place, MOST_HASHED).ok()?).flatten();
        (
            format!("{path} ({})", size(found.len())),
            content.map_or_else(|| stamp(&found), |it| digest::of_bytes(&it).into()),
        )
    };
    Ok((what, digest::of_json(&json!([path, state]))))
}

fn stamp(found: &Metadata) -> Value {
    json!([found.len(), found.modified().ok().map(|it| it.into_std())])
}

fn size(bytes: u64) -> String {
    match bytes {
        1 => "1 byte".into(),
        ..10_000 => format!("{bytes} bytes"),
        10_000..10_000_000 => format!("{} kB", bytes / 1000),
        _ => format!("{} MB", bytes / 1_000_000),
    }
}
