//! Says what a file tool would change, without changing it.

use std::time::Duration;

use cap_std::fs::Metadata;
use sayso_policy::preview::Preview;
use sayso_text::show;
use sayso_workflow::digest;
use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use super::change::Transfer;
use super::trash::Earlier;
use super::workspace::{Place, Workspace};
use super::write::{Edit, Prepared, Write};
use super::{OnePath, files_in, parse, restore};

/// Of a diff.
const MOST_LINES: usize = 60;
const LONGEST_LINE: usize = 300;
/// After this long, a diff is finished roughly.
const DIFF_TIME: Duration = Duration::from_millis(200);
/// A larger file is known by its size and time, and so are this many files of a folder.
const MOST_HASHED: usize = 256 << 10;
const MOST_STAMPED: usize = 10_000;

pub fn preview(tool: &str, args: &Value, workspace: &Workspace) -> Result<Preview, String> {
    let place = |path| Place { name: "", path };
    let of_entry = |place: &Place, say: &dyn Fn(String) -> String| {
        let (what, basis) = describe(place, workspace)?;
        Ok(Preview { summary: say(what), diff: None, basis })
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
                (place, _) => Ok(Preview {
                    summary: format!("Brings {} back from the trash.", place.shown()),
                    diff: None,
                    basis: place.shown(),
                }),
            }
        }
        _ => Err(format!("`{tool}` changes no file")),
    }
}

fn write(it: Prepared, is_added: bool, workspace: &Workspace) -> Preview {
    let (path, lines) =
        (it.place.shown(), counted(it.text.trim_start_matches(['\r', '\n']).lines().count(), "line", "lines"));
    // What is in the file does not bear on these, and a log grows while its card waits.
    let plain = |summary, kind| Preview { summary, diff: None, basis: digest::of_json(&json!([kind, path])) };
    match (&it.old, is_added) {
        (None, _) => plain(format!("Creates {path}, a new file of {lines}."), if is_added { "added" } else { "new" }),
        (Some(_), true) => plain(format!("Adds {lines} to the end of {path}."), "added"),
        (Some(_), false) => replacement(format!("Replaces all of {path}, which exists"), &it, workspace),
    }
}

fn replacement(what: String, Prepared { place, old, before, text, .. }: &Prepared, workspace: &Workspace) -> Preview {
    let Some(before) = before else {
        let summary = format!("{what}: its {} cannot be shown as text.", size(old.as_ref().map_or(0, Metadata::len)));
        return Preview {
            summary,
            diff: None,
            basis: digest::of_json(&json!([place.shown(), old.as_ref().map(stamp)])),
        };
    };
    if let Some(old) = old.as_ref().filter(|_| !workspace.may_quote) {
        return unquoted(&what, place, old);
    }
    let basis = digest::of_json(&json!([place.shown(), digest::of_bytes(before.as_bytes())]));
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(before, text);
    let count = |tag| diff.iter_all_changes().filter(|it| it.tag() == tag).count();
    let summary = match (count(ChangeTag::Delete), count(ChangeTag::Insert)) {
        (0, 0) => format!("{what}, and nothing changes."),
        (gone, new) => format!("{what}: {} removed, {new} added.", counted(gone, "line", "lines")),
    };
    let whole = diff.unified_diff().context_radius(2).missing_newline_hint(false).to_string();
    let mut lines: Vec<_> = whole.lines().take(MOST_LINES).map(|line| show::clip(line, LONGEST_LINE)).collect();
    lines.extend(
        whole
            .lines()
            .count()
            .checked_sub(MOST_LINES)
            .filter(|it| *it > 0)
            .map(|more| format!("… and {more} more lines")),
    );
    Preview { summary, diff: (!lines.is_empty()).then(|| lines.join("\n")), basis }
}

/// For a file that the requester may not read. A digest of a short secret would give it away, so there is none.
fn unquoted(what: &str, place: &Place, found: &Metadata) -> Preview {
    let summary = format!("{what}. Its lines are not shown, since reading it asks or is denied.");
    Preview { summary, diff: None, basis: digest::of_json(&json!([place.shown(), stamp(found)])) }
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

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

fn size(bytes: u64) -> String {
    match bytes {
        1 => "1 byte".into(),
        ..10_000 => format!("{bytes} bytes"),
        10_000..10_000_000 => format!("{} kB", bytes / 1000),
        _ => format!("{} MB", bytes / 1_000_000),
    }
}
