//! Which files a clause means: by name, by "it", or by a description such as "the biggest log file in var/".

use sayso_core::template::quoted;
use serde_json::{Value, json};

use super::super::draft::{Draft, Files, Miss, Reading, cel_text, splice};
use super::super::text::lexicon::{FILE_NOUNS, FOLDER_NOUNS, PRONOUNS, listed};
use super::super::text::token::{Kind, Token};
use super::super::text::words::Words;

/// Kinds of file by the word for them, where that is not the extension.
pub const KINDS: [(&str, &str); 13] = [
    ("python", "py"),
    ("markdown", "md"),
    ("text", "txt"),
    ("rust", "rs"),
    ("javascript|node", "js"),
    ("typescript", "ts"),
    ("shell|bash", "sh"),
    ("ruby", "rb"),
    ("perl", "pl"),
    ("temp|temporary", "tmp"),
    ("backup", "bak"),
    ("excel", "xlsx"),
    ("word", "docx"),
];
const EXTENSIONS: &str = "txt|md|log|csv|tsv|json|yaml|yml|toml|xml|html|css|pdf|png|jpg|jpeg|gif|svg|mp3|mp4|zip|tmp|bak|\
    py|rs|js|ts|sh|go|java|c|cpp|php|sql|ini|docx|xlsx";
/// Each order, with `sort` and `reverse` for `files.list`.
const ORDERS: [(&str, &str, bool); 4] = [
    ("biggest|largest|heaviest|by size|taking up the most space|take up the most space", "size", false),
    ("smallest|tiniest", "size", true),
    (
        "newest|latest|most recently|most recent|recently|recent|last modified|last changed|by date|by time",
        "modified",
        false,
    ),
    ("oldest|earliest|least recently", "modified", true),
];
/// Words that name a folder with no more said.
pub const USUAL_FOLDERS: &str = "src|lib|bin|docs|documents|downloads|desktop|tests|scripts|build|dist|tmp|temp|assets|images|photos|\
    pictures|data|config|backups|archive|logs|public|static";
const HERE: &str = "this folder|this directory|current folder|current directory|working directory|workspace|\
    this project|the project|my project|the repo|this repo|the codebase|the code|here";

/// The arguments of a `files.list` that finds the files that were described.
pub struct Description {
    pub args: Value,
    /// Whether just one file is meant.
    pub first: bool,
    /// Whether anything narrows the choice, beyond the folder.
    pub narrows: bool,
}

pub fn extension(word: &str) -> Option<&str> {
    KINDS
        .iter()
        .find(|(words, _)| listed(words, word))
        .map(|(_, extension)| *extension)
        .or(listed(EXTENSIONS, word).then_some(word))
}

/// Uses up the name at `at` with the nouns around it, as in "the folder called build" or "the tmp folder".
fn take_name(words: &mut Words, at: usize) -> Option<String> {
    let name = words.take_at(at)?.text;
    let is_noun = |words: &Words, at| {
        words.is(at, FILE_NOUNS) || words.is(at, FOLDER_NOUNS) || words.is(at, "called|named|script")
    };
    let nouns: Vec<_> = (at.saturating_sub(2)..at).rev().take_while(|at| is_noun(words, *at)).collect();
    let after = is_noun(words, at + 1).then_some(at + 1).filter(|_| nouns.is_empty());
    nouns.into_iter().chain(after).for_each(|at| words.mark_one(at));
    Some(name)
}

/// Whether the token at `at` is a name because "file" or "folder" stands beside it.
fn is_named_by(words: &Words, at: usize, nouns: &str) -> bool {
    let Some(token) =
        words.get(at).filter(|token| matches!(token.kind, Kind::Word | Kind::Quoted | Kind::Path | Kind::Number))
    else {
        return false;
    };
    let is_word = !token.is_filler()
        && !token.is("called|named|empty|blank|same|that|containing|saying|sub|hidden")
        && !token.is(nouns);
    let is_last = words.get(at + 1).is_none_or(|next| next.is_filler() || next.is("recursively|containing|saying"));
    let singular = |at: usize| words.get(at).is_some_and(|noun| noun.is(nouns) && !noun.word.ends_with('s'));
    let is_called = at > 1 && words.is(at - 1, "called|named") && singular(at - 2);
    let follows = at > 0
        && singular(at - 1)
        && is_last
        && !token.is("tree|structure|contents|listing|info|size|sizes|names|list");
    is_word && (is_called || follows || singular(at + 1) && (nouns == FOLDER_NOUNS || token.is_quoted()))
}

/// Uses up the folder that one of `cues` points to, as in "in docs" or "to the archive folder".
pub fn take_folder(draft: &Draft<'_>, words: &mut Words, cues: &str) -> Option<String> {
    words.take(HERE);
    let at = (0..words.len()).find(|at| {
        let Some((token, cue)) = words.get(*at).zip(words.governed_by(*at, cues, FOLDER_NOUNS)) else { return false };
        let is_bare = token.kind == Kind::Word
            && !token.is_filler()
            && !token.is(FILE_NOUNS)
            && !token.is(FOLDER_NOUNS)
            && !token.is("order|total|detail|subfolders|subdirectories|yesterday|today|size|name|date")
            && !draft.profiles.has_family(&token.word)
            && (cue + 1 == *at || words.is(cue + 1, "my") || token.is(USUAL_FOLDERS))
            && words
                .get(at + 1)
                .is_none_or(|next| next.is_filler() || next.is("recursively|sorted|containing|older|that"));
        is_bare || token.holds(Kind::Path) && !token.is_file() || is_named_by(words, *at, FOLDER_NOUNS)
    })?;
    words.mark(words.governor(at, FOLDER_NOUNS)?..at);
    take_name(words, at)
}

/// Uses up the file that something is to become, as in "to b.txt".
pub fn take_target(words: &mut Words) -> Option<String> {
    let (at, _) = words
        .free()
        .rfind(|(at, token)| token.is_file() && words.governed_by(*at, "to|as|into", FILE_NOUNS).is_some())?;
    words.take_at(at).map(|token| token.text)
}

/// Uses up the paths and names that no preposition in `not_after` governs.
pub fn take_named(words: &mut Words, not_after: &str) -> Vec<String> {
    let nouns = format!("{FILE_NOUNS}|{FOLDER_NOUNS}");
    let mut names = Vec::new();
    for at in 0..words.len() {
        let is_path = words.get(at).is_some_and(|token| token.holds(Kind::Path)) && pattern_at(words, at).is_none();
        let is_name = is_path || is_named_by(words, at, FOLDER_NOUNS) || is_named_by(words, at, FILE_NOUNS);
        if is_name && words.governed_by(at, not_after, &nouns).is_none() {
            names.extend(take_name(words, at));
        }
    }
    names
}

/// The glob that the token at `at` stands for: `*.log`, ".log files", "python files" or "the PDFs".
pub fn pattern_at(words: &Words, at: usize) -> Option<String> {
    let token = words.get(at)?;
    let before_noun = words.is(at + 1, "file|files|scripts|documents|images|photos|pictures|videos|docs|reports");
    let dotted = token.text.strip_prefix('.').filter(|rest| token.kind == Kind::Path && listed(EXTENSIONS, rest));
    let plural = token
        .word
        .strip_suffix('s')
        .filter(|rest| rest.len() > 2 && listed(EXTENSIONS, rest) && !words.is(at + 1, FOLDER_NOUNS));
    match token.holds(Kind::Glob) {
        true => Some(token.text.clone()),
        false => dotted
            .or(extension(&token.word).filter(|_| before_noun))
            .or(plural.filter(|_| words.governor(at, "").is_none()))
            .map(|it| format!("*.{it}")),
    }
}

/// Uses up what says which names the files have.
pub fn take_pattern(words: &mut Words) -> Option<String> {
    if let Some((at, pattern)) = (0..words.len()).find_map(|at| Some((at, pattern_at(words, at)?))) {
        words.mark_one(at);
        words.take("named|called|matching|ending in|ending with|with the extension|extension|scripts|documents|images|photos|pictures|videos|reports");
        return Some(pattern);
    }
    let forms = [
        ("starting with|beginning with|that start with", "", "*"),
        ("ending with|ending in|that end with|that end in", "*", ""),
        ("files named|files called", "*", "*"),
    ];
    forms.into_iter().find_map(|(cues, before, after)| {
        let cue = words.find(cues)?;
        let name = words.take_at(cue.end)?;
        words.mark(cue);
        Some(if name.is_file() { name.text } else { format!("{before}{}{after}", name.text) })
    })
}

/// Uses up a description of files, if the clause speaks of files or folders at all.
pub fn describe(draft: &Draft<'_>, words: &mut Words) -> Option<Description> {
    let mut read = words.clone();
    let is_singular = read.has("file|one") && !read.has("files|every|each");
    let only_folders = read.has("folders|directories|subfolders|subdirectories") && !read.has("files");
    let recursive = read.take(
        "recursively|recursive|including subfolders|and subfolders|in subfolders|in all subfolders|anywhere|everywhere",
    );
    let is_about_space = read.has("the most space");
    let folder = take_folder(draft, &mut read, "in|inside|under|within|from|of");
    let pattern = take_pattern(&mut read);
    let order = ORDERS.iter().find(|(phrases, ..)| read.take(phrases));
    let speaks_of_files =
        read.take("files|file|folders|directories|subfolders|subdirectories") || pattern.is_some() || is_about_space;
    if !speaks_of_files && (folder.is_none() || !read.take("everything|contents|what|what's|whats")) {
        return None;
    }
    let mut args = json!({});
    let mut set = |key: &str, value: Option<Value>| {
        args.as_object_mut().map(|args| args.extend(value.map(|value| (key.to_owned(), value))))
    };
    let limit = order
        .and_then(|_| read.take_first(|token| token.number().is_some())?.number())
        .or(order.filter(|_| is_singular).map(|_| 1.into()));
    set("path", folder.map(Into::into));
    set("pattern", pattern.clone().map(Into::into));
    set("recursive", recursive.then_some(true.into()));
    set("sort", order.map(|(_, sort, _)| (*sort).into()));
    set("reverse", order.filter(|(.., reverse)| *reverse).map(|_| true.into()));
    set("only", if only_folders { Some("folders".into()) } else { order.map(|_| "files".into()) });
    set("limit", limit.clone().map(Into::into));
    if order.is_some() {
        read.take("sorted|ordered|top|changed|modified|edited|updated|first");
    }
    *words = read;
    Some(Description { args, first: limit == Some(1.into()), narrows: pattern.is_some() || limit.is_some() })
}

/// Adds the step that lists the files described.
pub fn list(draft: &mut Draft<'_>, description: &Description) -> Reading<Files> {
    let step = draft.call("list", "files.list", quoted(&description.args))?;
    if description.args["recursive"].is_null() && description.narrows {
        let folder = description.args["path"].as_str().unwrap_or("the workspace");
        draft.assume(format!("Only files directly in {folder} count, not those in its subfolders."));
    }
    Ok(Files::Listed { step, first: description.first })
}

/// The files that the verb acts on. `not_after` are the prepositions that point to something else.
pub fn take_object(draft: &mut Draft<'_>, words: &mut Words, not_after: &str) -> Reading<Files> {
    let mut named = words.clone();
    let folder =
        take_folder(draft, &mut named, "in|inside|under|from").filter(|_| named.position(Token::is_file).is_some());
    if folder.is_none() {
        named = words.clone();
    }
    let names = take_named(&mut named, &format!("{not_after}|in|inside|under|within"));
    if !names.is_empty() {
        *words = named;
        return Ok(Files::Named(names.iter().map(|name| within(folder.as_deref(), name)).collect()));
    }
    let is_all = words.has("all|every|everything|each") || words.has("files") && words.has("in|inside|under");
    let refers = words.has(PRONOUNS) && !words.has("everything")
        || words.has("the file|the files|the script")
        || words.unread().is_empty();
    let mut described = words.clone();
    match describe(draft, &mut described) {
        Some(mut description) if description.narrows || is_all && !words.has("them") => {
            *words = described;
            description.args["only"] = description.args["only"].as_str().unwrap_or("files").into();
            list(draft, &description)
        }
        _ if refers && draft.files != Files::None => {
            words.take("file|files|script");
            Ok(draft.files.clone())
        }
        _ if words.take("file|files|folder|directory") || words.unread().is_empty() => Ok(Files::None),
        _ => Err(Miss::NotMine),
    }
}

pub fn within(folder: Option<&str>, name: &str) -> String {
    folder.map_or_else(|| name.to_owned(), |folder| format!("{}/{name}", folder.trim_end_matches('/')))
}

/// The path in an answer to "which file?".
pub fn path_in(answer: &str) -> Reading<String> {
    let mut words = Words::plain(answer);
    let named = take_named(&mut words.clone(), "").into_iter().next();
    let name = words.trim(0..words.len(), |token| token.is_filler() || token.is("call|name"));
    let no_path =
        || Miss::Cannot(format!("“{}” is not a file's name: ask again with one", sayso_core::show::clip(answer, 80)));
    named.or_else(|| (name.len() == 1).then(|| words.take_value(name))).ok_or_else(no_path)
}

/// Adds a call to `tool` for each of `files`, and gives each step's id with a name for its file. `args` is given the
/// template for a path.
pub fn for_each(
    draft: &mut Draft<'_>,
    files: &Files,
    (id, tool): (&str, &str),
    args: impl Fn(String) -> Value,
) -> Reading<Vec<(String, String)>> {
    let profile = draft.profiles.get(tool).ok_or(Miss::NotMine)?;
    let (step, first) = match files {
        Files::None => return Ok(Vec::new()),
        Files::Named(paths) => {
            let call = |path: &String| {
                Ok((draft.call(id, tool, args(sayso_core::template::Template::quote(path)))?, path.clone()))
            };
            return paths.iter().map(call).collect();
        }
        Files::Listed { step, first } => (step, *first),
    };
    let mut entries = format!("steps.{step}.entries");
    if !profile.reads && !draft.spared.is_empty() {
        if draft.spared.iter().any(String::is_empty) {
            return Err(Miss::Cannot(
                "you said to leave something alone, and it is not clear which files: name them".into(),
            ));
        }
        let spared = draft.spared.iter().map(|path| cel_text(path)).collect::<Vec<_>>().join(", ");
        entries = format!("{entries}.filter(e, !(e.name in [{spared}]) && !(e.path in [{spared}]))");
    }
    let body = match first {
        true => {
            json!({ "if": format!("size({entries}) > 0"), "tool": tool, "args": args(splice(&format!("{entries}[0].path"))) })
        }
        false => json!({ "for_each": splice(&entries), "as": "file", "tool": tool, "args": args(splice("file.path")) }),
    };
    Ok(vec![(draft.push(id, body, profile.reads), if first { "File" } else { "Files" }.into())])
}
