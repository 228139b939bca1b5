//! Creating files and saving to them, and the `prompt` steps that a model carries out when the plan runs.

use sayso_text::{Token, among};
use sayso_workflow::template::Template;
use serde_json::json;

use super::{Rows, files, material, terms};
use crate::plan::draft::{Draft, Piece, Source, as_text, splice};
use crate::plan::pattern::Match;

pub const ROWS: Rows = &[
    (
        "(create | make [me] | touch | new) [a | an] [new] [empty | blank] [text] \
        ([file | files] [called | named] file=FILE { AND file=FILE } | file [(called | named) file=NAME]) [IN DIR] \
        [MESSAGE | (containing | with [the] [content | contents]) text=QUOTE | containing text=(LITERAL [LITERAL] [LITERAL])]",
        create,
    ),
    (
        "(save | writes=write | put | store | appends=(append | add | log)) (MATERIAL | bare=(text=(LITERAL [LITERAL] [LITERAL]))) \
        (to | in | into | as) [appends=(the end of)] ([a file (called | named)] ONE | into=it)",
        save,
    ),
    ("(save | write | appends=(append | add)) [this] to ONE : text=REST", save),
    (
        "(summarise | summarize | sum up) (NAMED | url=URL | IT) [how=(in COUNT (bullets | bullet points | sentence | sentences | words | lines))]",
        digest,
    ),
    ("translates=translate (ONE | IT) how=((to | into) language=WORD)", digest),
    (
        "(write | create) [me] what=((a | an) [short | simple | small] [name=NAME] language=(python | bash | shell) script \
        [(that | which | to) TEXT])",
        script,
    ),
];

fn create(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    let mut paths = files::named(found);
    if paths.is_empty() {
        let name = files::ask_path(draft, "files.write.path", "What should the file be called?");
        paths.push(files::within(found.value("folder"), &name));
    }
    let pieces = if found.has("text") { material(draft, found)? } else { vec![Piece::said("")] };
    if !found.has("text") {
        draft.assume(format!("{} will be empty, since you gave no content.", paths.join(", ")));
    }
    paths.iter().try_for_each(|path| write(draft, path, pieces.clone(), false))?;
    draft.files = paths;
    draft.material.retain(|_| found.has("text"));
    Some(())
}

fn save(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    let path = match (found.value("file"), &draft.files[..]) {
        (Some(path), _) => path.to_owned(),
        (None, [only]) => only.clone(),
        _ => return None,
    };
    // "Add logging to app.py" and "add it to package.json" ask for more than a line.
    let is_prose = terms::extension_of(&path).is_none_or(|it| among(&it, "txt md log"));
    // "Save chat to a.txt" and "put milk in a.txt" need not mean the word alone.
    let is_doubtful = found.has("bare") && !found.has("appends writes");
    if !is_prose && found.has("bare appends") || is_doubtful {
        return None;
    }
    let pieces = material(draft, found)?;
    // "Create a.txt and write hello in it" is one write.
    let empty = json!({ "path": Template::quote(&path), "content": "" });
    if draft.steps.pop_if(|step| step["args"] == empty).is_some() {
        draft.plan.assumptions.retain(|it| !it.starts_with(&format!("{path} will be empty")));
    }
    write(draft, &path, pieces, found.has("appends"))
}

pub fn write(draft: &mut Draft<'_>, path: &str, pieces: Vec<Piece>, appends: bool) -> Option<()> {
    let has_format = terms::extension_of(path).filter(|it| !among(it, "txt md log out"));
    let content = match (&pieces[..], has_format.as_deref()) {
        _ if !terms::is_text(path) => return None,
        ([only], Some("json")) if only.source == Source::Data => {
            splice(&format!("json({})", only.template.strip_prefix("${{ ")?.strip_suffix(" }}")?))
        }
        // Nothing here makes a table or a program of a result.
        ([only], Some(_))
            if only.source == Source::Person || draft.unsaved.is_some() || only.label.starts_with("http") =>
        {
            as_text(&pieces)
        }
        (_, Some(_)) => return None,
        (_, None) => as_text(&pieces),
    };
    let mut args = json!({ "path": Template::quote(path), "content": content });
    if appends {
        args["append"] = true.into();
    }
    let step = draft.call("write", "files.write", args)?;
    draft.spend(pieces, step, "content");
    (draft.files, draft.unsaved) = (vec![path.into()], None);
    Some(())
}

fn digest(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    if found.token("language").is_some_and(|it| terms::extension(it).is_some()) {
        return None;
    }
    draft.is_spent |= found.has("file url");
    if found.has("file") {
        files::read(draft, found)?;
    } else if found.has("url") {
        super::messages::fetch(draft, found)?;
    }
    let over = material(draft, found)?;
    let (verb, id, label) = if found.has("translates") {
        ("Translate", "translation", "Translation")
    } else {
        ("Summarise", "summary", "Summary")
    };
    let instruction = format!("{verb} this text {}", found.value("how").unwrap_or_default());
    let body = json!({ "prompt": Template::quote(&format!("{}.", instruction.trim_end())), "over": as_text(&over) });
    let step = draft.push(id, body, true);
    let label = match &over[..] {
        [only] if only.source == Source::Text => format!("{label} of {}", only.label),
        _ => label.into(),
    };
    draft.spend(over, step.clone(), "over");
    draft.produce(Piece::output(&label, &format!("steps.{step}"), Source::Text));
    Some(())
}

/// A later clause must save it or run it. A script about the person's own things needs a look at them first.
fn script(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    let what =
        found.get("what").filter(|it| !it.tokens.iter().any(Token::is_address) && !it.has("my our it this these"))?;
    let instruction = format!("Write {}. Give only the complete source code.", what.typed());
    let schema = json!({ "type": "object", "properties": { "code": { "type": "string" } }, "required": ["code"], "additionalProperties": false });
    let step = draft.push("script", json!({ "prompt": Template::quote(&instruction), "schema": schema }), true);
    draft.is_spent = true;
    draft.produce(Piece::output("Script", &format!("steps.{step}.code"), Source::Text));
    let name = sayso_text::name_parts(found.value("name").unwrap_or("script")).join("_");
    let name = format!("{name}.{}", terms::extension(found.token("language")?)?);
    draft.unsaved.replace(name).is_none().then_some(())
}
