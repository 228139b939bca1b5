//! Reading, listing, searching, moving and deleting files.

use sayso_text::{Kind, among, tokenise};
use sayso_workflow::template::{Template, quoted};
use serde_json::{Value, json};

use super::{Rows, terms};
use crate::plan::Gap;
use crate::plan::draft::{Draft, Piece, Source, splice};
use crate::plan::pattern::Match;

/// After "search for X in", no other bare word is surely a folder.
const USUAL_FOLDERS: &str = "src lib docs tests scripts logs";

pub const ROWS: Rows = &[
    ("(read | open | view | display | show [me] | let me see | [LOOK] WHAT in) NAMED | file=FILE", read),
    ("(read | print | LOOK | WHAT) the (contents | content) of NAMED | what does ONE (say | contain)", read),
    ("(read | open) (TOP [WHERE] | it=(it | them) [back])", read),
    (
        "(list | show [me] | find=find | asks=(WHAT | which (is | are))) DESCRIBED [sorted by (size=size | modified=date)]",
        list,
    ),
    ("(which | what) first=file is the ORDER", list),
    ("(list | show [me]) [all] [the | my] folders=(folders | directories) [WHERE]", list),
    (
        "(what | which | how many) files are (there [WHERE] | WHERE) | what files do i have | [LOOK] WHAT (HERE | (in | inside) DIR) | list (DIR | everything WHERE [recursive=recursively]) | list the contents of (DIR | folder=PATH)",
        list,
    ),
    ("(find=(find | locate) | find=(where is | where's)) [(the | a) file [called | named]] glob=FILE [WHERE]", list),
    (
        "((which | what) files (mention | contain) | (find | list | show [me]) [all] [the] files (containing | mentioning | that (mention | contain))) QUERY [WHERE]",
        search,
    ),
    ("(which | what) files mention [the] query=NAME [WHERE]", search),
    ("(search | look | grep) for QUERY (WHERE | in (ONE | [the | my] files)) | grep for QUERY", search),
    ("(search | grep) (ONE | DIR | (the | my) files) for QUERY", search),
    ("(delete | remove | erase | trash | get rid of) OBJECT", delete),
    ("(delete | remove | erase | trash | get rid of) DIR", |draft, found| {
        let path = found.value("folder").filter(|it| it.contains(char::is_alphanumeric))?;
        change(draft, &Files::Named(vec![path.into()]), "delete", |path| json!({ "path": path }))
    }),
    ("(delete | remove) a file", |draft, _| {
        let path = ask_path(draft, "files.delete.path", "Which file should be deleted?");
        change(draft, &Files::Named(vec![path]), "delete", |path| json!({ "path": path }))
    }),
    ("move (named=(ONE { AND ONE }) | (GROUP | TOP) [WHERE] | it=(it | them)) (to | into) to=DIR", move_into),
    ("(move | renames=rename | copies=copy) (ONE | it=it) (to | as) to=FILE | renames=rename ONE", rename),
    (
        "replace [all | every] old=QUOTE with new=QUOTE in ONE | in ONE [,] replace old=QUOTE with new=QUOTE",
        |draft, found| {
            let (old, new) = (found.value("old").filter(|it| !it.is_empty())?, found.value("new")?);
            draft.assume(format!("Every “{old}” in the file is replaced."));
            let (old, new) = (Template::quote(old), Template::quote(new));
            change(
                draft,
                &Files::Named(named(found)),
                "edit",
                |path| json!({ "path": path, "old": old, "new": new, "all": true }),
            )
        },
    ),
];

enum Files {
    Named(Vec<String>),
    /// The entries of a listing, or only its first.
    Listed {
        entries: String,
        first: bool,
    },
}

pub fn within(folder: Option<&str>, name: &str) -> String {
    folder.map_or_else(|| name.to_owned(), |folder| format!("{}/{name}", folder.trim_end_matches('/')))
}

/// The paths that `NAMED` captured.
pub fn named(found: &Match<'_>) -> Vec<String> {
    let folder = found.value("folder").filter(|_| !found.has("named"));
    found.each("file").map(|(_, file)| within(folder, file.value())).collect()
}

/// The path that the person gives, or a stand-in while the question is open.
pub fn ask_path(draft: &mut Draft<'_>, key: &str, question: &str) -> String {
    let read = |answer: &str| {
        let tokens = tokenise(crate::plan::sentence::core(answer));
        let mut paths = tokens.iter().filter(|it| tokens.len() == 1 && it.kind != Kind::Mark || it.holds(Kind::Path));
        paths.next().filter(|_| paths.next().is_none()).map(|it| it.text.clone())
    };
    draft.ask(Gap::new(key, question), read).unwrap_or_else(|| "unnamed.txt".into())
}

/// The folder of `WHERE`, if there is one. `None` if the word may name something else.
fn place<'a>(draft: &Draft<'_>, found: &Match<'a>) -> Option<Option<&'a str>> {
    let target = found.token("to").map_or(usize::MAX, |it| it.span.start);
    let folder = found.token("folder").filter(|it| it.span.start < target).map(|it| it.text.as_str());
    let is_server = |word| draft.request.catalog.tools().any(|tool| tool.name.split('.').next() == Some(word));
    (!found.has("bare") || !folder.is_some_and(is_server)).then_some(folder)
}

/// Adds the listing that `DESCRIBED` asks for. Only a look-up goes into subfolders unbidden.
fn listing(draft: &mut Draft<'_>, found: &Match<'_>, only_looks: bool) -> Option<Files> {
    let folder = place(draft, found)?;
    let by_extension = found.token("extension").and_then(terms::extension).map(|it| format!("*.{it}"));
    let pattern = found.value("glob").map(str::to_owned).or(by_extension);
    let limit = found.token("count").and_then(terms::count).or(found.has("first").then_some(1));
    let narrows = pattern.is_some() || limit.is_some();
    let recursive = found.has("recursive find") || only_looks && narrows && folder.is_none() && !found.has("here");
    let only = if found.has("folders") { Some("folders") } else { (limit.is_some() || !only_looks).then_some("files") };
    let sort = found.each("size modified").next().map(|(name, _)| name);
    let mut args = json!({
        "path": folder, "pattern": pattern, "recursive": recursive.then_some(true), "sort": sort,
        "reverse": found.has("reverse").then_some(true), "only": only, "limit": limit,
    });
    args.as_object_mut()?.retain(|_, value| !value.is_null());
    let step = draft.call("list", "files.list", quoted(&args))?;
    if narrows && !recursive {
        let folder = folder.unwrap_or("the workspace");
        draft.assume(format!("Only files directly in {folder} count, not those in its subfolders."));
    }
    Some(Files::Listed { entries: format!("steps.{step}.entries"), first: limit == Some(1) })
}

/// The files that `OBJECT` means.
fn object(draft: &mut Draft<'_>, found: &Match<'_>, only_looks: bool) -> Option<Files> {
    if found.has("file it") {
        let paths = if found.has("it") { draft.files.clone() } else { named(found) };
        let agrees = found.get("it").is_none_or(|it| it.has("it") == (paths.len() == 1));
        return (agrees && !paths.is_empty()).then_some(Files::Named(paths));
    }
    // "The png files" may be some that were spoken of, and "all the files" too.
    let says_where = place(draft, found)?.is_some();
    let is_plain = found.has("glob first count") || found.has("extension") && (found.has("all") || says_where);
    (draft.server.is_none() && (is_plain || found.has("all") && says_where))
        .then(|| listing(draft, found, only_looks))?
}

/// Adds a call to `files.VERB` for each of `files`, and gives the ids. `args` is given the template of a path.
fn each(draft: &mut Draft<'_>, files: &Files, verb: &str, args: impl Fn(&str) -> Value) -> Option<Vec<String>> {
    let tool = format!("files.{verb}");
    match files {
        Files::Named(paths) => paths.iter().map(|path| draft.call(verb, &tool, args(&Template::quote(path)))).collect(),
        Files::Listed { entries, first: true } => {
            let is_new = draft.condition.replace(format!("size({entries}) > 0")).is_none();
            Some(vec![draft.call(verb, &tool, args(&splice(&format!("{entries}[0].path"))))?]).filter(|_| is_new)
        }
        Files::Listed { entries, first: false } => {
            let body =
                json!({ "for_each": splice(entries), "as": "file", "tool": tool, "args": args(&splice("file.path")) });
            Some(vec![draft.push(verb, body, verb == "read")])
        }
    }
}

fn change(draft: &mut Draft<'_>, files: &Files, verb: &str, args: impl Fn(&str) -> Value) -> Option<()> {
    each(draft, files, verb, args)?;
    (draft.files, draft.material) = (Vec::new(), Vec::new());
    Some(())
}

pub fn read(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    let files = object(draft, found, true)?;
    let (labels, source) = match &files {
        Files::Named(paths) => (paths.clone(), Source::Text),
        Files::Listed { first, .. } => (vec!["File".into()], if *first { Source::Text } else { Source::Data }),
    };
    labels.iter().all(|path| terms::is_readable(path)).then_some(())?;
    for (step, label) in each(draft, &files, "read", |path| json!({ "path": path }))?.iter().zip(&labels) {
        let field = super::named::text_field(draft, step);
        draft.produce(Piece::output(label, &format!("steps.{step}{field}"), source));
    }
    draft.files = if let Files::Named(paths) = files { paths } else { Vec::new() };
    Some(())
}

fn list(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    // "Find the files" and "what are log files" ask for no listing.
    let is_loose = found.has("find") && !found.has("glob extension first count folder here");
    let is_general = found.has("asks") && !found.has("first count folder");
    let Files::Listed { entries, .. } = listing(draft, found, true).filter(|_| !is_loose && !is_general)? else {
        return None;
    };
    let line = if found.has("size") { r#"e.path + " (" + string(e.size) + " bytes)""# } else { "e.path" };
    let expr =
        if draft.server.is_some() { entries.replace(".entries", "") } else { format!("{entries}.map(e, {line})") };
    draft.produce(Piece::output("Files", &expr, Source::Data));
    Some(())
}

fn search(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    let is_doubtful = |word: &str| Kind::of(word) == Kind::Word && !among(word, USUAL_FOLDERS);
    let mut args = json!({ "query": found.value("query").filter(|_| !found.value("bare").is_some_and(is_doubtful))? });
    if let Some(path) = found.value("file folder") {
        (!found.has("file") || terms::is_text(path)).then_some(())?;
        args["path"] = path.into();
    }
    let step = draft.call("search", "files.search", quoted(&args))?;
    let lines = format!(r#"steps.{step}.matches.map(m, m.path + ":" + string(m.line) + ": " + m.text)"#);
    draft.produce(Piece::output("Matches", &lines, Source::Data));
    Some(())
}

fn delete(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    let files = object(draft, found, false)?;
    change(draft, &files, "delete", |path| json!({ "path": path }))
}

fn move_into(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    // The slash says that it is a folder, even if there is none yet.
    let to = Template::quote(&within(Some(found.each("folder").last()?.1.value()), ""));
    let files = object(draft, found, false).filter(|_| draft.server.is_none())?;
    change(draft, &files, "move", |from| json!({ "from": from, "to": to }))
}

fn rename(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    let Files::Named(paths) = object(draft, found, false)? else { return None };
    let name = match found.value("to") {
        Some(name) => name.to_owned(),
        None => ask_path(draft, "files.move.to", "What should the new name be?"),
    };
    let folder = paths.first()?.rsplit_once('/').filter(|_| found.has("renames") && !name.contains('/'));
    let to = within(folder.map(|(folder, _)| folder), &name);
    let verb = if found.has("copies") { "copy" } else { "move" };
    change(draft, &Files::Named(paths), verb, |from| json!({ "from": from, "to": Template::quote(&to) }))?;
    draft.files = if found.has("copies") { Vec::new() } else { vec![to] };
    Some(())
}
