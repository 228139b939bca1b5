//! The names that patterns use: kinds of token, and the pieces that several phrases share.

use sayso_text::{Kind, Token, among, cardinal, is_emoji, is_stop_word};

use crate::plan::pattern::Pattern;

/// The extensions of files that hold plain text.
const TEXTS: &str = "txt md rst log out csv tsv json jsonl yaml yml toml ini cfg conf env xml html css tex lock py rs js \
    jsx ts tsx sh rb pl go java c h cpp php sql";
const DOCUMENTS: &str = "pdf docx xlsx";
const OTHERS: &str = "png jpg jpeg gif svg mp3 mp4 wav mov zip tmp bak";
/// Kinds of file, where the word is not the extension.
const KINDS: [(&str, &str); 8] = [
    ("python", "py"),
    ("markdown", "md"),
    ("text", "txt"),
    ("rust", "rs"),
    ("javascript", "js"),
    ("typescript", "ts"),
    ("shell", "sh"),
    ("bash", "sh"),
];
/// Words that stand for a value, or qualify one, and so are none.
const VAGUE: &str = "all every each everything something anything nothing stuff more other another same last next not \
    no only except unless without after before again too instead thanks here now today yesterday order total detail \
    result output answer summary report list text content data info information date time file folder directory \
    current working present parent home root whole";
/// What arguments are often called.
pub const FIELDS: &str = "subject title body message text content recipient cc bcc channel path filename name command";

const TERMS: &[(&str, &str)] = &[
    ("THANKS", "thanks | thank you | thx | cheers"),
    ("AND", "[,] and | , | &"),
    ("LOOK", "(show | get | give | tell) me | show | get | check [on] | display | look at | see | let me see"),
    ("WHAT", "what (is | are) | what's | whats"),
    ("IT", "it=(it | that | this | them | both | result=(the (result | results | output | summary | translation)))"),
    ("TEXT", "PLAIN { PLAIN }"),
    ("REST", "ANY { ANY }"),
    ("STATE", "state=(usage | use | load | status | stats | space | utilisation | utilization)"),
    (
        "METRIC",
        "[the | my] [state=(current | free | available)] (cpu=(cpu | processor) | memory=(memory | ram) | disk=disk) [STATE] [STATE]",
    ),
    ("METRICS", "METRIC { AND METRIC } [(on | of) (this | the | my) (machine | computer)]"),
    ("CLOCK", "clock=(the [current] (time | date=date | date and time | time and date) | today's date=date)"),
    ("MATERIAL", "IT | text=QUOTE | METRICS | CLOCK"),
    (
        "MESSAGE",
        "said=(saying [that] | that says | with the (text | message)) text=TEXT | [saying | with the (text | message)] : text=REST",
    ),
    (
        "MAKE",
        "(make | call | name) (it | that) | (change | rename) (it | that) to | [it | that] should be | i (meant | mean)",
    ),
    ("SEND", "(send | save | put | write | move | post | email) (it | that) to=(to | as | in) new=ADDRESS"),
    ("NOTIFY", "(notify | alert | ping | warn) me | let me know"),
    ("TO", "to=EMAIL | me"),
    ("COMPARISON", "above | over | more than | below=(below | under | less than)"),
    (
        "CONDITION",
        "(if | when=when) condition=(((METRIC | it) (is | goes | gets) | it's) COMPARISON percent=NUMBER [unit=(percent | %)] [full=(full | used)])",
    ),
    ("HERE", "here | IN (this | [the] (current | working)) (folder | directory) | in (the | my | this) workspace"),
    (
        "DIR",
        "folder=FOLDER | [the | my] folder=(NAME | PATH) (folder | directory) | [the] (folder | directory) [called | named] folder=(NAME | PATH)",
    ),
    ("IN", "in | inside | under | from"),
    ("WHERE", "here=HERE | IN (DIR | bare=(folder=(LOWER | PATH)))"),
    ("ONE", "[the | my] [file [called | named]] file=FILE [file]"),
    ("NAMED", "[the files] ONE { AND ONE } [IN DIR]"),
    ("SORT", "glob=GLOB [files] | extension=EXTENSION files | all=every extension=EXTENSION file"),
    ("GROUP", "[all=all [of]] [the | my] (SORT | files)"),
    (
        "ORDER",
        "size=(biggest | largest) | size=(reverse=smallest) | modified=(newest | latest | most recent) | modified=(reverse=oldest)",
    ),
    ("TOP", "the (ORDER [extension=EXTENSION] first=file | count=COUNT ORDER (SORT | files))"),
    ("DESCRIBED", "(GROUP | TOP) [WHERE] [recursive=recursively]"),
    ("OBJECT", "NAMED | DESCRIBED | it=(it | them)"),
    ("QUERY", "[the (word | phrase | text | string)] query=(QUOTE | TERM) | the word query=NAME"),
];

/// The pattern that `name` stands for.
pub fn named(name: &'static str) -> Pattern {
    Pattern::Class(match name {
        "ANY" => |_| true,
        "JOINT" => is_joint,
        "PLAIN" => |it| !is_joint(it) && !it.is("if unless"),
        "EMOJI" => is_emoji_mark,
        "WORD" => |it| it.kind == Kind::Word,
        "NAME" => |it| is_name(it) || it.kind == Kind::Quote,
        "LOWER" => |it| is_name(it) && it.text == it.word,
        // A word that is plainly meant letter for letter: `TODO`, `parse_config`, `useState`.
        "TERM" => |it| is_name(it) && it.text.chars().skip(1).any(|c| c.is_uppercase() || c == '_'),
        "LITERAL" => |it| is_literal(it) || it.kind == Kind::Number,
        "FIELD" => |it| it.is(FIELDS),
        "QUOTE" => Token::is_quoted,
        "CODE" => |it| it.kind == Kind::Code,
        "JSON" => |it| it.kind == Kind::Json,
        "NUMBER" => |it| it.kind == Kind::Number,
        "COUNT" => |it| count(it).is_some(),
        "PATH" => |it| it.holds(Kind::Path) && !it.is_file(),
        "FOLDER" => |it| it.holds(Kind::Path) && it.text.ends_with(['/', '.']),
        // `Node.js` is no file.
        "FILE" => |it| it.is_file() && !(it.text.ends_with(".js") && it.text.starts_with(char::is_uppercase)),
        "GLOB" => |it| it.holds(Kind::Glob) && it.text.len() > 1 && !it.text.contains('/'),
        "EXTENSION" => |it| extension(it).is_some(),
        "URL" => |it| it.holds(Kind::Url),
        "EMAIL" => |it| it.holds(Kind::Email),
        "CHANNEL" => |it| it.holds(Kind::Channel),
        "ADDRESS" => |it| address_kind(it).is_some(),
        _ => {
            let term = TERMS.iter().find(|(known, _)| *known == name);
            debug_assert!(term.is_some(), "the grammar has no term {name}");
            return term.map_or(Pattern::Word(name), |(_, source)| Pattern::new(source));
        }
    })
}

/// Whether a clause can end before `token`.
pub fn is_joint(token: &Token) -> bool {
    token.is("and then but , ; . ? \n")
}

fn is_name(token: &Token) -> bool {
    token.kind == Kind::Word
        && token.text.starts_with(char::is_alphanumeric)
        && !is_stop_word(&token.word)
        && !token.is(VAGUE)
}

/// A word that can be taken as it stands with no quotation marks: "hello", but not "poems" or "everything".
fn is_literal(token: &Token) -> bool {
    is_name(token) && !token.word.ends_with('s') || is_emoji_mark(token)
}

fn is_emoji_mark(token: &Token) -> bool {
    token.kind == Kind::Mark && token.text.starts_with(is_emoji)
}

pub fn count(token: &Token) -> Option<u16> {
    let in_figures = token.text.parse().ok().filter(|_| token.kind == Kind::Number);
    in_figures.or(cardinal(&token.word).map(u16::from)).filter(|it| *it > 0)
}

pub fn address_kind(token: &Token) -> Option<Kind> {
    use Kind::{Channel, Email, Glob, Handle, Path, Phone, Url};
    [Email, Channel, Handle, Phone, Url, Glob, Path].into_iter().find(|kind| token.holds(*kind))
}

/// A web address with its scheme.
pub fn url(text: &str) -> String {
    if text.contains("://") { text.into() } else { format!("https://{text}") }
}

/// The extension that `png`, `.png` or `python` stands for.
pub fn extension(token: &Token) -> Option<String> {
    let word = token.text.trim_start_matches('.').to_lowercase();
    let by_kind = KINDS.iter().find(|(kind, _)| *kind == word).map(|(_, extension)| (*extension).to_owned());
    by_kind
        .or(Some(word)
            .filter(|it| [TEXTS, DOCUMENTS, OTHERS].iter().any(|list| among(it, list)) && !among(it, "out lock")))
}

/// The extension of `path` in lower case. `.gitignore` and `LICENSE` have none.
pub fn extension_of(path: &str) -> Option<String> {
    Some(std::path::Path::new(path).extension()?.to_str()?.to_lowercase())
}

pub fn is_text(path: &str) -> bool {
    extension_of(path).is_none_or(|it| among(&it, TEXTS))
}

pub fn is_readable(path: &str) -> bool {
    is_text(path) || extension_of(path).is_some_and(|it| among(&it, DOCUMENTS))
}
