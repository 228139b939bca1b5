//! Creating files and saving to them: `files.write`.

use sayso_core::template::Template;
use serde_json::json;

use super::super::draft::{Content, Draft, Files, Miss, Piece, Reading, as_text, splice};
use super::super::text::lexicon::{Act, FILE_NOUNS, FOLDER_NOUNS, PRONOUNS, SAYING};
use super::super::text::token::{Kind, Token};
use super::super::text::words::Words;
use super::material::{self, Literal};
use super::{require, select, think};

const TOOL: &str = "files.write";
const HOLDING: &str = "with the text|with text|with the contents|with the content|with contents|with content|\
    with the words|with the line|with the following|the following";
/// Words that say that there is a file, or a line, and not what is in it.
const NO_CONTENT: &str =
    "file|files|document|doc|empty|blank|text|plain|called|named|line|end|bottom|copy|entry|following";

pub fn write(draft: &mut Draft<'_>, words: &mut Words) -> Reading {
    let empties = words.verb_is("clear|empty") && words.position(Token::is_file).is_some();
    let overwrites = words.verb_is("overwrite")
        || words.act == Some(Act::Edit) && words.take("the contents of|the content of|everything in");
    let copies = words.verb_is("copy") && words.has("contents|content|text|result|output");
    require(
        matches!(words.act, Some(Act::Write | Act::Create)) && !words.verb_is("remember|schedule|register")
            || empties
            || overwrites
            || copies,
    )?;
    let creates = words.act == Some(Act::Create) || empties;
    let append = words.verb_is("append|add|log|insert|note")
        || words.has("the end of|the bottom of")
        || words.take("at the end");

    words.take(if creates { "with nothing in it|with nothing inside|with no content" } else { "" });
    let is_copy = words.has(&format!("{} of", HOLDING.replace('|', " of|")));
    let mut said = words.take_after(SAYING).or_else(|| words.take_after(if is_copy { "" } else { HOLDING }));
    if said.is_none()
        && words.find(":").is_some_and(|colon| {
            words.free().any(|(at, token)| at < colon.start && (token.is_file() || token.is(FILE_NOUNS)))
        })
    {
        said = words.take_after(":");
    }
    let (mut paths, speaks_of_file) = take_destination(draft, words, creates || overwrites);
    if let (true, Files::Named(named)) = (paths.is_empty() && words.verb_is("append"), &draft.files) {
        paths = named.clone();
    }
    if said.is_none()
        && words.verb_is("note|write|record|log")
        && words.free().next().is_some_and(|(at, first)| first.is("that") && words.run_end(at) > at + 2)
    {
        said = words.take_after("that");
    }
    let holding_cues = match () {
        () if words.verb_is("set|change") => "to|with",
        () if creates || overwrites || words.free().next().is_some_and(|(_, first)| first.is("with")) => "with",
        () => "",
    };
    let holding = match said.is_none() && (!paths.is_empty() || speaks_of_file) {
        true => words.take_after("containing|that contains|which contains").or_else(|| words.take_after(holding_cues)),
        false => None,
    };
    let holding = holding.map(|phrase| phrase.trim_end_matches(" in it").trim_end_matches(" inside").to_owned());
    let phrase = take_object(words);

    if let Some(purpose) = phrase
        .as_deref()
        .filter(|phrase| paths.is_empty() && !speaks_of_file && think::is_writing(&Words::plain(phrase)))
    {
        let is_addressed = Words::plain(purpose).has("email to|message to")
            && draft.profiles.all.iter().any(|each| !each.is_own() && each.act == Some(Act::Send));
        require((creates || words.verb_is("write")) && !is_addressed && said.is_none())?;
        require(Words::plain(purpose).position(|token| token.is_address() && !token.is_file()).is_none())?;
        let piece = think::compose(draft, purpose, None)?;
        draft.is_spent = true;
        draft.produce(piece);
        return Ok(());
    }
    let is_reference = phrase.as_deref().is_none_or(|phrase| material::is_reference(draft, phrase));
    require(
        !paths.is_empty()
            || speaks_of_file
            || !creates && is_reference && words.verb_is("save|write|store|export|dump"),
    )?;

    let path = paths.first().map(String::as_str);
    let is_purpose = phrase.as_deref().is_some_and(|phrase| creates_for(words, phrase, creates));
    let pieces = match (said, holding.or(phrase)) {
        (Some(text), _) => vec![Piece::said(text)],
        (None, Some(purpose)) if is_purpose => match material::looked_up(draft, &purpose) {
            Some(pieces) => pieces,
            None => vec![think::compose(draft, &purpose, path)?],
        },
        (None, None) if creates && !words.has(PRONOUNS) && draft.unsaved.is_none() => vec![Piece::said("")],
        (None, None)
            if words.verb_is("write")
                && draft.material.is_empty()
                && draft.previous.is_none()
                && words.governor(words.len() - 1, FILE_NOUNS).is_none() =>
        {
            vec![Piece::said("")]
        }
        (None, phrase) => {
            let question = format!("What should go in {}?", path.unwrap_or("the file"));
            material::or_ask(draft, &phrase.unwrap_or_default(), Literal::Allowed, (TOOL, "content"), &question)?
        }
    };
    if paths.is_empty() {
        paths.push(match draft.unsaved.clone() {
            Some(name) => name,
            None => draft
                .ask(TOOL, "path", "What should the file be called?")?
                .map_or_else(|| default_name(draft, creates), select::path_in)?,
        });
    }
    if pieces == [Piece::said("")] && !empties {
        draft.assume(format!("{} will be empty, since you gave no content.", paths.join(", ")));
    }
    let is_joined = words.verb_is("combine|merge|concatenate|join");
    for path in &paths {
        let content = if is_joined {
            pieces.iter().map(|piece| as_text(std::slice::from_ref(piece))).collect()
        } else {
            content_for(path, &pieces)
        };
        save(draft, path, content, pieces.clone(), append)?;
    }
    draft.files = Files::Named(paths);
    Ok(())
}

fn default_name(draft: &mut Draft<'_>, creates: bool) -> Reading<String> {
    let name = if creates { "untitled.txt" } else { "result.txt" };
    draft.assume(format!("The file is called {name}, since you left the name open."));
    Ok(name.into())
}

/// Whether `phrase` says what the file is to do or be, rather than what it holds.
fn creates_for(words: &Words, phrase: &str, creates: bool) -> bool {
    let phrase = Words::plain(phrase);
    let is_relative = phrase.is(0, "that|which|to|for|about|explaining|describing|listing") && phrase.len() > 2;
    (creates || words.verb_is("write")) && (is_relative || think::is_writing(&phrase))
}

/// Uses up the files to write, and says whether the clause speaks of a file even if it names none.
fn take_destination(draft: &Draft<'_>, words: &mut Words, is_direct: bool) -> (Vec<String>, bool) {
    if is_direct && let Some(names) = take_list(words).or_else(|| take_spaced_name(words)) {
        let folder = select::take_folder(draft, words, "in|inside|under");
        return (names.iter().map(|name| select::within(folder.as_deref(), name)).collect(), true);
    }
    let nouns = format!("{FILE_NOUNS}|text|end|bottom|of");
    let is_called = |at: usize| at > 0 && words.is(at - 1, "called|named");
    let is_governed = |at: usize| words.governed_by(at, "to|in|into|as|at|onto|under", &nouns).is_some();
    let is_name = |at: usize, token: &Token| {
        let is_after_noun = at > 1 && words.is(at - 1, "called|named") && words.is(at - 2, FILE_NOUNS);
        token.is_file()
            || is_after_noun
            || token.kind == Kind::Path && !token.text.ends_with('/') && at > 0 && words.is(at - 1, FILE_NOUNS)
    };
    let names: Vec<usize> = words.free().filter(|(at, token)| is_name(*at, token)).map(|(at, _)| at).collect();
    let leads = |at: usize| {
        (words.object..at).all(|at| {
            words.get(at).is_none_or(|token| {
                token.is_filler() && !token.is(PRONOUNS) && !token.is("of|with|from")
                    || token.is(NO_CONTENT)
                    || token.is("script|program")
                    || select::extension(&token.word).is_some()
            })
        })
    };
    let direct =
        names.first().copied().filter(|at| leads(*at) && (is_direct || names.len() == 1 && words.verb_is("write")));
    let first = direct.or(names.iter().rev().copied().find(|at| is_governed(*at) || is_called(*at)));

    let mut paths = Vec::new();
    let mut next = first;
    while let Some(at) = next {
        let start = match (direct, words.governor(at, &nouns)) {
            (Some(_), _) if paths.is_empty() && !(words.object..at).any(|at| words.is(at, "script|program")) => {
                words.object
            }
            (_, Some(cue)) => cue,
            _ => at - usize::from(at > 0 && words.is(at - 1, "called|named")),
        };
        paths.extend(words.get(at).map(|token| token.text.clone()));
        let after = words.skip(at + 1, "and|,|&");
        next = Some(after).filter(|after| *after > at + 1 && names.contains(after));
        words.mark(start..next.unwrap_or(at + 1 + usize::from(words.is(at + 1, "file"))));
    }
    if let Some(folder) = first
        .filter(|at| words.is(at + 1, "in|inside|under"))
        .and_then(|_| select::take_folder(draft, words, "in|inside|under"))
    {
        paths = paths.iter().map(|name| select::within(Some(&folder), name)).collect();
    }
    let in_it = words.find(
        "in it|into it|to it|in there|inside it|to that file|in that file|to the file|in the file|to the same file",
    );
    if let (true, Some(cue), Files::Named(named)) = (paths.is_empty(), in_it, &draft.files) {
        words.mark(cue);
        return (named.clone(), true);
    }
    let noun = words.find("file|document").filter(|noun| {
        paths.is_empty()
            && !words.has(FOLDER_NOUNS)
            && (leads_to(words, noun.start) || words.governed_by(noun.start, "to|in|into|as", "text").is_some())
    });
    if let Some(noun) = &noun {
        let start = words.governor(noun.start, "text").unwrap_or(words.object);
        words.mark(start..noun.end);
    }
    (paths, noun.is_some())
}

/// Uses up "a file called my notes.txt", whose name goes on as far as the extension.
fn take_spaced_name(words: &mut Words) -> Option<Vec<String>> {
    let cue = words.find("file called|file named").filter(|cue| leads_to(words, cue.start))?;
    let is_part = |it: &Token| it.kind == Kind::Number || it.kind == Kind::Word && (it.is("my") || !it.is_filler());
    let last = (cue.end..cue.end + 4)
        .find(|at| !words.get(*at).is_some_and(|it| is_part(it) && !it.is("containing|saying")))?;
    words.get(last).filter(|it| last > cue.end && it.kind == Kind::Path && it.is_file() && !it.text.contains('/'))?;
    words.mark(words.object..cue.end);
    Some(vec![words.take_value(cue.end..last + 1)])
}

/// Uses up "three files x, y and z". The list shows that its words are names, though they have no extension.
fn take_list(words: &mut Words) -> Option<Vec<String>> {
    let count = words.get(words.object).and_then(Token::number);
    let noun = words.skip(words.object + usize::from(count.is_some()), "the|these|following|new|empty|blank|text");
    let (mut names, mut end) = (Vec::new(), words.skip(noun + 1, "called|named|:|,"));
    let is_name = |it: &&Token| it.kind != Kind::Mark && (!it.is_filler() || it.text.len() == 1);
    let mut at = Some(end).filter(|_| words.is(noun, "files"))?;
    while let Some(name) = words.get(at).filter(is_name).filter(|_| names.is_empty() || at > end) {
        names.push(name.text.clone());
        end = at + 1;
        at = words.skip(end, "and|,|&");
    }
    let is_whole = words.get(end).is_none_or(|next| next.is_filler() || next.is("containing"));
    (is_whole && names.len() > 1 && count.is_none_or(|count| count == names.len().into())).then(|| {
        words.mark(words.object..end);
        names
    })
}

/// Whether only words such as "a new text" stand between the verb and `at`.
fn leads_to(words: &Words, at: usize) -> bool {
    (words.object..at).all(|at| {
        words.get(at).is_some_and(|token| {
            token.is("a|an|the|me|new|empty|blank|plain") || select::extension(&token.word).is_some()
        })
    })
}

/// Uses up the words that say what to write, if any do.
fn take_object(words: &mut Words) -> Option<String> {
    let runs: Vec<_> = words.runs().into_iter().map(|run| words.trim(run, |token| token.is(",|me|:|down"))).collect();
    let is_idle = |run: &std::ops::Range<usize>| {
        run.clone().all(|at| {
            words.get(at).is_some_and(|token| token.is_filler() && !token.is(PRONOUNS) || token.is(NO_CONTENT))
        })
    };
    let (idle, telling): (Vec<_>, Vec<_>) = runs.into_iter().partition(is_idle);
    idle.into_iter().for_each(|run| words.mark(run));
    let first = telling.first()?.clone();
    // "A script named x.py that …" is one description with the name taken out of it.
    let is_split = think::is_writing(&Words::plain(words.text(first.clone())));
    let parts = telling.into_iter().take(if is_split { 2 } else { 1 }).map(|run| {
        words.mark(run.clone());
        words.text(run).to_owned()
    });
    Some(parts.collect::<Vec<_>>().join(" "))
}

/// The template for a file that holds `pieces`. A result that is not text goes into a `.json` file as JSON.
fn content_for(path: &str, pieces: &[Piece]) -> String {
    match pieces {
        [Piece { content: Content::Output { expr, is_text: false, .. }, .. }] if path.ends_with(".json") => {
            splice(&format!("type({expr}) == string ? string(dyn({expr})) : json({expr})"))
        }
        _ => as_text(pieces),
    }
}

fn save(draft: &mut Draft<'_>, path: &str, content: String, pieces: Vec<Piece>, append: bool) -> Reading {
    // "Create a.txt and write hello in it" is one write.
    let empty = json!({ "path": Template::quote(path), "content": "" });
    if let Some(at) = draft
        .steps
        .iter()
        .position(|step| step.fields.get("args") == Some(&empty))
        .filter(|at| draft.steps.iter().skip(at + 1).all(|step| step.looks && !step.fields.contains_key("needs")))
    {
        draft.steps.remove(at);
        draft.assumptions.retain(|assumption| !assumption.starts_with(&format!("{path} will be empty")));
    }
    let mut args = json!({ "path": Template::quote(path), "content": content });
    if append {
        args["append"] = true.into();
    }
    let step = draft.call("write", TOOL, args)?;
    let pieces = pieces.into_iter().filter(|piece| *piece != Piece::said("")).collect();
    draft.spend(pieces, &step, "content");
    draft.unsaved = None;
    Ok(())
}

/// Saves `pieces` to `path`, which is then what "it" means.
pub fn save_to(draft: &mut Draft<'_>, path: &str, pieces: Vec<Piece>) -> Reading {
    save(draft, path, content_for(path, &pieces), pieces, false)?;
    draft.files = Files::Named(vec![path.to_owned()]);
    Ok(())
}

/// Saves a script that no clause has named a file for.
pub fn save_script(draft: &mut Draft<'_>) -> Reading {
    let Some(name) = draft.unsaved.take() else { return Ok(()) };
    let script = draft.material.iter().find(|piece| piece.label == think::SCRIPT).cloned().ok_or(Miss::NotMine)?;
    draft.assume(format!("The script is saved as {name}, since you gave no name."));
    save_to(draft, &name, vec![script])
}
