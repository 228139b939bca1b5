//! Command lines: the commands that one runs, and how a value is put into one.

mod parse;
mod splice;

pub use self::parse::parse;
pub(crate) use self::splice::{check, splice};

/// All that a command line can run, in the order in which it is written.
#[derive(Debug, Default)]
pub struct Line {
    /// With those inside groups, loops, functions and substitutions.
    pub commands: Vec<Command>,
    /// It has more than commands joined by `;`, `&&`, `||` and `|`: a redirection, a loop or a function, say.
    pub has_more: bool,
    /// It joins or discards output, as with `2>&1` and `>/dev/null`. That alone does not set `has_more`.
    pub discards: bool,
}

#[derive(Debug, Default)]
pub struct Command {
    /// `NAME=VALUE`, before the program.
    pub assignments: Vec<Word>,
    /// The program and its arguments.
    pub words: Vec<Word>,
    /// The files of its redirections.
    pub files: Vec<Word>,
    /// Its here-documents.
    pub documents: Vec<String>,
    /// It reads what the command before it in a pipeline writes.
    pub is_piped: bool,
}

#[derive(Debug, Default)]
pub struct Word {
    /// Without its quotes. An expansion stands as it was written.
    pub text: String,
    /// The parts of `text` that stand for themselves, each with the quote around it.
    pub literals: Vec<(String, Option<char>)>,
    /// It has a variable or a substitution, so it is known only when it runs.
    pub expands: bool,
    /// It is a glob, or bash would make several words of it.
    pub is_pattern: bool,
}

impl Command {
    /// The program's name, without its folder.
    pub fn program(&self) -> &str {
        self.words.first().and_then(|word| word.text.rsplit('/').next()).unwrap_or_default()
    }

    /// The files of its redirections, without those that only join or discard output.
    pub fn redirections(&self) -> impl Iterator<Item = &Word> {
        self.files.iter().filter(|word| !matches!(&*word.text, "/dev/null" | "1" | "2"))
    }

    pub fn all_words(&self) -> impl Iterator<Item = &Word> {
        self.assignments.iter().chain(&self.words).chain(&self.files)
    }
}

/// One spelling for the same words: a space between them, and quotes only where they are needed.
pub fn spell<'a>(words: impl IntoIterator<Item = &'a Word>) -> String {
    let needs_quotes = |word: &Word| {
        word.text.is_empty()
            || !word.expands && word.text.contains(|c: char| c.is_whitespace() || "'\"\\;&|<>()$`#".contains(c))
    };
    let spelt = |word: &Word| if needs_quotes(word) { quoted(&word.text) } else { word.text.clone() };
    words.into_iter().map(spelt).collect::<Vec<_>>().join(" ")
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
