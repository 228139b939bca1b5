//! Reading, listing and searching files: `files.read`, `files.list` and `files.search`.

use sayso_core::template::quoted;
use serde_json::json;

use super::super::draft::{Draft, Files, Piece, Reading};
use super::super::text::lexicon::{Act, FILE_NOUNS, FOLDER_NOUNS, PRONOUNS, RESULTS, listed};
use super::super::text::token::{Kind, Token};
use super::super::text::words::Words;
use super::select::{self, Description};
use super::{require, think};

const MENTIONS: &str = "that contain|that mention|which contain|which mention|containing|contains|contain|mentioning|\
    mentions of|mentions|mention|occurrences of|references to|uses of|usages of|with the word|with the text|\
    with the phrase|for the word|for the text|for the phrase|for the string|the word|the phrase|the string";

pub fn look(draft: &mut Draft<'_>, words: &mut Words) -> Reading {
    let is_bare = words.act.is_none()
        && (words.len() == 1 || words.is(words.object, "contents|files|folders|top|all|biggest|largest|newest|oldest"));
    require(words.act.is_some_and(Act::only_looks) || is_bare || words.verb_is("sort|count") && words.has("files"))?;
    let opens = words.verb_is("read|open|view|print|load");
    if let Some(at) = words
        .position(Token::is_file)
        .filter(|at| select::pattern_at(words, *at).is_none())
        .filter(|_| words.act == Some(Act::Find) || words.has("where|where's|exists|exist|is there"))
    {
        let name = words.take_at(at).map(|token| token.text);
        words.take("file|files|named|called|if|whether|exists|exist");
        let folder = select::take_folder(draft, words, "in|under|inside").unwrap_or_else(|| ".".into());
        return list(
            draft,
            &Description {
                args: json!({ "path": folder, "pattern": name, "recursive": true }),
                first: true,
                narrows: true,
            },
        );
    }
    let mut described = words.clone();
    if words.position(Token::is_file).is_none_or(|at| select::pattern_at(words, at).is_some())
        && let Some(mut description) = select::describe(draft, &mut described)
        && (description.narrows || !words.has("file"))
    {
        let opens = opens || description.first && words.has("contents|content");
        let speaks_of_files = words.has(FILE_NOUNS) || words.has(FOLDER_NOUNS) || description.narrows;
        *words = described;
        words.take("list|listing|names|contents|content|everything|only|sizes|size");
        // "What's the weather in Oslo" is not about a folder.
        require(speaks_of_files || words.unread().is_empty())?;
        if words.act == Some(Act::Find) && !description.first && !description.args["pattern"].is_null() {
            description.args["recursive"] = true.into();
        }
        if opens && (description.narrows || words.has("all|every")) {
            description.args["only"] = "files".into();
            let files = select::list(draft, &description)?;
            return read(draft, files);
        }
        return list(draft, &description);
    }

    let is_folder = words.has(FOLDER_NOUNS) && !words.has(FILE_NOUNS) || words.verb_is("list");
    let mut names = select::take_named(words, "about|for|to");
    if names.is_empty() && words.verb_is("list|open") && words.len() == words.object + 1 {
        names.extend(words.take_first(|token| token.is(select::USUAL_FOLDERS)).map(|token| token.text));
    }
    if names.iter().any(|name| Words::plain(name).position(Token::is_file).is_some()) {
        let folder = names.pop_if(|last| Words::plain(last).position(Token::is_file).is_none());
        let folder = folder.or_else(|| select::take_folder(draft, words, "in|under|inside"));
        words.take("contents|content|text|says|say|written|inside|stored|file|files");
        let paths = names.iter().map(|name| select::within(folder.as_deref(), name)).collect();
        require(!is_question(words))?;
        return read(draft, Files::Named(paths));
    }
    if let Some(name) = names.pop() {
        words.take("contents|content|everything|list|listing");
        let is_folder =
            is_folder || !opens || listed(select::USUAL_FOLDERS, &name.to_lowercase()) || name.ends_with(['/', '.']);
        return match is_folder {
            true => list(draft, &Description { args: json!({ "path": name }), first: false, narrows: false }),
            false => read(draft, Files::Named(vec![name])),
        };
    }
    let only_here = words.clone().take(
        "this folder|this directory|current folder|current directory|the folder|the directory|the workspace|here",
    );
    if only_here && select::take_folder(draft, words, "in").is_none() {
        words.take("contents|everything|list|listing|folder|directory");
        require(words.unread().is_empty())?;
        return list(draft, &Description { args: json!({}), first: false, narrows: false });
    }
    refer(draft, words, opens)
}

fn is_question(words: &Words) -> bool {
    words.has("who|why|when|whether|if|about|how many")
        || (words.is(0, "what|which|how|does|is") || words.has("mentioned|listed|named in"))
            && !words.unread().is_empty()
}

/// A question about what a file says, which a model answers once it is read.
pub fn question(draft: &mut Draft<'_>, words: &mut Words) -> Reading {
    let paths = select::take_named(words, "about|for|to");
    require(words.act.is_some_and(Act::only_looks) && !paths.is_empty() && is_question(words))?;
    read(draft, Files::Named(paths))?;
    think::answer(draft, words)
}

/// A file's size or date, which the listing of its folder gives.
pub fn facts(draft: &mut Draft<'_>, words: &mut Words) -> Reading {
    require(
        words.may_look() && words.take("big|large|size|old|modified|changed|updated|info|information|details|metadata"),
    )?;
    let path = words.take_first(Token::is_file).ok_or(super::Miss::NotMine)?.text;
    words.take("when|last|file|date|time");
    let (folder, name) = path.rsplit_once('/').unwrap_or((".", &path));
    list(draft, &Description { args: json!({ "path": folder, "pattern": name }), first: true, narrows: false })
}

/// "Read it back", "show me the result", "what does it say about X?"
fn refer(draft: &mut Draft<'_>, words: &mut Words, opens: bool) -> Reading {
    let is_file = words.take("file");
    let refers = words.take(PRONOUNS) | words.take(RESULTS);
    if !words.unread().is_empty() {
        require(refers && !draft.material.is_empty() && words.has("what|which|who|why|when|whether|if|how"))?;
        return think::answer(draft, words);
    }
    if draft.files != Files::None
        && (opens || is_file)
        && (draft.is_spent || matches!(draft.files, Files::Listed { .. }) || draft.material.is_empty())
    {
        draft.is_spent = true;
        return read(draft, draft.files.clone());
    }
    // A run shows its results, so there is nothing to add.
    if !draft.steps.is_empty() {
        return Ok(());
    }
    require(is_file)?;
    let path = select::path_in(draft.insist("files.read", "path", "Which file?")?)?;
    read(draft, Files::Named(vec![path]))
}

pub fn read(draft: &mut Draft<'_>, files: Files) -> Reading {
    let is_one_text = !matches!(files, Files::Listed { first: false, .. });
    if let (Some(_), Files::Named(paths)) = (&draft.server, &files) {
        let mut trial = draft.clone();
        let on_server =
            |path: &String| super::any_tool::call_on_server(&mut trial, &mut Words::clause(&format!("read `{path}`")));
        if paths.iter().try_for_each(on_server).is_ok() {
            *draft = trial;
            return Ok(());
        }
    }
    for (step, label) in select::for_each(draft, &files, ("read", "files.read"), |path| json!({ "path": path }))? {
        draft.produce(Piece::output(label, &step, "", is_one_text));
    }
    draft.files = files;
    Ok(())
}

fn list(draft: &mut Draft<'_>, description: &Description) -> Reading {
    draft.files = select::list(draft, description)?;
    if let Files::Listed { step, .. } = draft.files.clone() {
        let is_by_size = description.args["sort"] == "size" && description.args["only"] == "files";
        let line = if is_by_size { r#"e.path + " (" + string(e.size) + " bytes)""# } else { "e.path" };
        draft.produce(Piece::output("Files", &step, &format!(".entries.map(e, {line})"), false));
    }
    Ok(())
}

pub fn search(draft: &mut Draft<'_>, words: &mut Words) -> Reading {
    let is_mentioned =
        words.has(MENTIONS) || words.has("where") && words.has("used|defined|mentioned|called|appears|referenced");
    require(words.act == Some(Act::Find) || words.may_look() && is_mentioned)?;
    let speaks_of_files = words.has("file|files|code|codebase|project|workspace|repo|here|notes|documents|comments")
        || words.verb_is("grep");
    // "Find me a hotel in Lisbon" names no folder.
    require(
        speaks_of_files
            || is_mentioned
            || words.position(Token::is_file).is_some()
            || !words.is(words.skip(words.object, "me"), "a|an|some|my"),
    )?;
    let quotation = words.take_first(|token| token.is_quoted() && !token.is_file() && !token.holds(Kind::Glob));
    let pattern = select::take_pattern(words);
    let is_source = |at: usize| {
        at == words.object
            || words.governed_by(at, "in|inside|within|through|under", FILE_NOUNS).is_some()
            || is_mentioned
    };
    let path = words
        .free()
        .find(|(at, token)| {
            token.holds(Kind::Path)
                && is_source(*at)
                && (*at != words.object || words.is(at + 1, "for") || is_mentioned)
        })
        .map(|(at, _)| at);
    let has_term = words
        .position(|token| token.is_identifier() || token.text.len() > 2 && token.text.chars().all(char::is_uppercase))
        .is_some();
    if has_term {
        words.take("comments|comment|markers");
    }
    let mut path = path
        .and_then(|at| words.take_at(at))
        .map(|token| token.text)
        .or_else(|| select::take_folder(draft, words, "in|inside|under|within"));
    if path.is_none() && words.has(FOLDER_NOUNS) {
        path = select::take_named(words, "for").pop();
    }
    // With nowhere else to search, a bare search is of the files.
    let is_bare = words.verb_is("search")
        && words.is(words.object, "for")
        && words.len() == words.object + 2
        && draft.profiles.get("web.search").is_none();
    if path.is_none()
        && words.is(words.object, "it")
        && let Files::Named(paths) = &draft.files
    {
        path = paths.first().cloned();
    }
    words.take(MENTIONS);
    words.take("used|defined|mentioned|appears|referenced|files|file|lines|line|through|if|whether|code|codebase|my notes|my documents");

    let query = match quotation {
        Some(token) => Some(token.text),
        None => {
            // In "search the web for X", the words before "for" say where, and stay unread.
            let from = words.find("for").map_or(0, |cue| cue.end);
            let run = words
                .runs()
                .into_iter()
                .map(|run| words.trim(run.start.max(from)..run.end, Token::is_filler))
                .find(|run| !run.is_empty());
            // "Find a flight" and "look up Berlin in the graph" are not about files.
            let is_term = |run: &std::ops::Range<usize>| {
                run.len() == 1
                    && words.get(run.start).is_some_and(|t| {
                        t.kind == Kind::Word && (t.text.contains('_') || t.text.chars().skip(1).any(char::is_uppercase))
                    })
            };
            let names_files = |run: &std::ops::Range<usize>| {
                !is_mentioned
                    && from == 0
                    && !has_term
                    && (pattern.is_some() || speaks_of_files && !words.is(run.end, "in") && !words.verb_is("grep"))
                    || words.get(run.start).is_some_and(Token::is_file)
            };
            run.filter(|run| {
                !names_files(run)
                    && (speaks_of_files
                        || is_mentioned
                        || path.is_some()
                        || pattern.is_some()
                        || is_bare
                        || is_term(run))
            })
            .map(|run| words.take_value(run))
        }
    };
    require(words.unread().is_empty() || path.is_some() || speaks_of_files)?;
    let query = match query.ok_or(super::Miss::NotMine)? {
        vague if listed("something|anything|stuff", &vague) => {
            draft.insist("files.search", "query", "What should I search for?")?.to_owned()
        }
        query => query,
    };
    let mut args = json!({ "query": query });
    for (key, value) in [("path", path), ("pattern", pattern)] {
        if let Some(value) = value {
            args[key] = value.into();
        }
    }
    let step = draft.call("search", "files.search", quoted(&args))?;
    draft.produce(Piece::output(
        "Matches",
        &step,
        r#".matches.map(m, m.path + ":" + string(m.line) + ": " + m.text)"#,
        false,
    ));
    draft.files = Files::None;
    Ok(())
}
