//! Questions about the files in the workspace.

use serde_json::{Map, Value, json};

use crate::answer::asking::Asking;
use crate::search::values::{Kind, bare, quoted, values};
use crate::search::words::{ANY, FEW, among, patterns};

const HERE: &str =
    "here|(?:this|the current|my|the|our) (?:folder|directory|dir|workspace|project|repo)|do (?:i|we) have|are there$";
const MOST_FILES: usize = 3;
const RANKED: usize = 10;

patterns! {
    /// Asks what a kind of file is, not what this one holds.
    ABOUT_THE_KIND = "^what (?:is|are) (?:an? )?[^ ]+(?: file)?(?: used)?(?: for)?$|an? [^ ]+[.][a-z]+|purpose of|difference between";
    /// Asks something of a file, and does not just name one.
    ABOUT_THE_CONTENT = "(?:in|inside|of|from|my|our|to|about|does|did|is|explain|summari[sz]e|describe|en|dans|im|em|dice|dit|в)(?: the)?(?: file)? (?:[^ ]*[./][^ ]+|_quoted)\
        |contents?|says?|contains?|[^ ]*(?:里|内容|中身)[^ ]*";
    ABOUT_THE_ENTRY = "how (?:big|large|old)|size of|exists?|is there|do i have|when was|last (?:modified|changed)";
    LISTING = "(?:how many|what|which|any){FEW} (?:files?|folders?|directories|subfolders){ANY} (?:{HERE})|^how many{FEW} (?:files|folders)$\
        |what is (?:in|inside) (?:{HERE})|what is here|cuantos archivos|combien de fichiers|wie viele dateien|quanti file|quantos arquivos|сколько файлов\
        |[^ ]*多少个?文件[^ ]*";
    RANKING = "(?:the|my) (?P<rank>biggest|largest|smallest|newest|latest|oldest|most recent(?:ly [a-z]+)?){FEW} files?(?:$| ,| in| (?:{HERE}))\
        |which files? (?:is|are) (?:the )?(?P<rank2>biggest|largest|smallest|newest|oldest)";
    NAMED_FOLDER = "(?:in|inside|under) (?:the|my) [^ ]+ (?:folder|directory|dir)|(?:what|which|many|any){FEW} files{FEW} (?:in|under) [^ ]+$";
    OF_FOLDER = "what is (?:in|inside)|files?|folders|contents?|contains?|empty";
    ENDING = "(?:many|what|which|any) [.]?(?P<kind>[a-z0-9]+) files";
    SEARCH = "(?:which|what|any)(?: of my)? (?:files?|notes?|documents?) (?:mentions?|contains?|talks? about|refers? to)(?: the word)?(?P<sought>{ANY})";
}

pub(super) fn lookups(words: &str, asking: &Asking) -> Vec<(&'static str, Value)> {
    let question = asking.0.as_str();
    if asking.how_to() || ABOUT_THE_KIND.is_in(question) {
        return Vec::new();
    }
    let named = |wanted: Kind| values(words).filter(move |(kind, _)| *kind == wanted).map(|(_, path)| path);
    let folder = named(Kind::Folder).next().or_else(|| folder_by_name(words, question));
    let mut args = Map::new();
    args.extend(folder.map(|path| ("path".to_owned(), json!(path))));

    if let Some(sought) = SEARCH.group(question, "sought") {
        let sought = quoted(words).unwrap_or_else(|| sought.split(" in ").next().unwrap_or_default().trim());
        args.insert("query".into(), json!(sought.trim_start_matches("the ")));
        return vec![("files.search", args.into())];
    }
    let spaced = quoted(words).filter(|name| Kind::of(name) == Some(Kind::File) && !name.contains(". "));
    let files: Vec<&str> = match spaced {
        Some(name) => vec![name],
        None => named(Kind::File).filter(|name| !name.contains(['*', '(', '~'])).collect(),
    };
    if files.iter().any(|name| is_file_name(name))
        && (ABOUT_THE_CONTENT.is_in(question) || ABOUT_THE_ENTRY.is_in(question))
    {
        let call = |path: &str| {
            let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
            match ABOUT_THE_ENTRY.is_in(question) && !question.contains(" in ") {
                true => ("files.list", json!({"path": if folder.is_empty() { "/" } else { folder }, "pattern": name})),
                false => ("files.read", json!({"path": path})),
            }
        };
        return files.into_iter().filter(|name| is_file_name(name)).take(MOST_FILES).map(call).collect();
    }
    let rank = RANKING.group(question, "rank").or_else(|| RANKING.group(question, "rank2"));
    if rank.is_none() && !LISTING.is_in(question) && !(folder.is_some() && OF_FOLDER.is_in(question)) {
        return Vec::new();
    }
    if let Some(rank) = rank {
        let sort = if among(rank, "biggest largest smallest") { "size" } else { "modified" };
        let order = [
            ("sort", json!(sort)),
            ("reverse", json!(among(rank, "smallest oldest"))),
            ("only", json!("files")),
            ("limit", json!(RANKED)),
        ];
        args.extend(order.map(|(key, value)| (key.to_owned(), value)));
    }
    args.extend(
        ENDING
            .group(question, "kind")
            .and_then(ending)
            .map(|ending| ("pattern".to_owned(), json!(format!("*.{ending}")))),
    );
    vec![("files.list", args.into())]
}

/// `os.path` and `console.log` are code, so a bare name needs an ending that files have.
fn is_file_name(word: &str) -> bool {
    const ENDINGS: &str = "txt md rst log csv tsv json jsonl yaml yml toml ini cfg conf xml html css js ts tsx jsx py rs go java c h \
        cpp rb php sh sql lock tex env";
    word.contains('/')
        || word != "console.log"
            && word.rsplit_once('.').is_some_and(|(_, ending)| among(&ending.to_lowercase(), ENDINGS))
}

fn ending(kind: &str) -> Option<&str> {
    match kind {
        "python" => Some("py"),
        "rust" => Some("rs"),
        "markdown" => Some("md"),
        "text" => Some("txt"),
        "javascript" => Some("js"),
        _ => (is_file_name(&format!("a.{kind}")) || among(kind, "pdf png jpg zip docx")).then_some(kind),
    }
}

/// The folder in "in the docs folder" or "files in src", spelt as it was typed.
fn folder_by_name<'a>(words: &'a str, question: &str) -> Option<&'a str> {
    let (_, phrase, _) = NAMED_FOLDER.split(question)?;
    let name = phrase.rsplit(' ').find(|word| !among(word, "folder directory dir"))?;
    let typed = words.split_whitespace().map(bare).find(|word| word.eq_ignore_ascii_case(name))?;
    (!among(name, "current working same here there total it workspace linux git")).then_some(typed)
}
