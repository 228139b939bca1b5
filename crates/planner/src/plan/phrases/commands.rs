//! Shell commands. A command is always literal text: a result reaches it only through `stdin`.

use sayso_text::{Kind, Token, among, tokenise};
use sayso_workflow::template::Template;
use serde_json::json;

use super::{Rows, files, material, terms, writing};
use crate::plan::draft::{Draft, Piece, Source, as_text};
use crate::plan::pattern::{Match, Words};

/// Programs whose names open no English sentence, and whose operands may be any word.
const PROGRAMS: &str = "ls pwd cd df du ps rm mv cp mkdir rmdir chmod chown ln wc uname whoami hostname uptime printenv \
    npx rustc python3 pytest javac gcc wget ssh scp rsync gzip gunzip sed awk jq rg xargs sudo lsof netstat ifconfig \
    lsblk lscpu nproc printf seq sha256sum md5sum psql sqlite3 ffmpeg tsc eslint ruff uniq crontab pkill journalctl";
/// Programs that are also words or topics. They count with an option, with nothing but values, or with a subcommand.
const TOPICS: &str = "git gh npm pnpm yarn cargo rustup pip pip3 uv docker podman kubectl helm terraform apt apt-get brew \
    systemctl python node deno ruby perl php java bash sh curl tar cat echo stat head tail sort tree env";
const SUBCOMMANDS: &str = "add apply branch build check checkout ci clean clippy clone commit compose describe diff fetch \
    fmt freeze get images init install list log logs merge plan ps pull push rebase remote reset restart run show start \
    stash status stop switch tag test uninstall update upgrade vet";
/// Programs that are verbs too. They count only with an option, or for `make` and `go` with a subcommand alone.
const VERBS: &str = "make go find grep diff zip unzip kill ping cut date free top dig tee which";
/// Words that give a sentence away.
const ENGLISH: &str = "and then the it me my this that is are of for a an about with into to in on what how you please \
    pls thanks thank or but if vs";
const INTERPRETERS: [(&str, &str); 5] =
    [("py", "python3"), ("sh", "bash"), ("js", "node"), ("rb", "ruby"), ("pl", "perl")];

pub const ROWS: Rows = &[
    ("(run | execute) [the script] file=FILE | (run | execute) (it | the script)", script),
    ("(run | execute) [the] [shell] (command [:] command=QUOTE | command : command=REST)", |draft, found| {
        call(draft, found.value("command")?, None)
    }),
    ("[run | execute] command=REST", |draft, found| call(draft, &command(found.get("command")?)?, None)),
    ("pipe IT (through | into | to) command=REST", |draft, found| {
        let input = material(draft, found)?;
        let words = found.get("command")?;
        let is_filter = matches!(words.tokens, [only] if only.is(TOPICS));
        call(draft, &command(words).or(is_filter.then(|| words.typed().into()))?, Some(input))
    }),
    (
        "(create | make) (a | the) [new] (folder | directory) ((called | named) name=NAME | name=(PATH | QUOTE)) [IN (DIR | folder=LOWER)]",
        |draft, found| {
            let path = files::within(found.value("folder"), found.value("name")?);
            call(draft, &format!("mkdir -p {}", operand(&path)), None).map(|()| draft.material.clear())
        },
    ),
    (
        "(don't | do not | never) (delete | remove | change | move | touch | modify) [or WORD] (anything | them | it)",
        |draft, _| {
            draft.forbids_effects = true;
            Some(())
        },
    ),
];

/// `words` as a command, if they can be nothing else.
fn command(words: Words<'_>) -> Option<String> {
    let (first, rest) = words.tokens.split_first()?;
    if first.is("$") && rest.first().is_some_and(|it| it.kind != Kind::Number) {
        return Some(words.part(1..words.tokens.len()).typed().into());
    }
    if first.is_quoted() && rest.is_empty() {
        let tokens = tokenise(&first.text);
        let program = tokens.first()?;
        let is_code = first.kind == Kind::Code && (program.is(PROGRAMS) || program.is(TOPICS) || program.is(VERBS));
        return if is_code {
            Some(first.text.trim().into())
        } else {
            command(Words { source: &first.text, tokens: &tokens })
        };
    }
    let is_syntax = |it: &Token| {
        !it.is_quoted()
            && (it.text.starts_with('-') && it.text.len() > 1 || ["|", ">", ">>", "&&"].contains(&&*it.text))
    };
    let is_english = |it: &Token| it.is(ENGLISH) || it.kind == Kind::Mark && !it.is("; && & = ( ) < > - : ,");
    let has_values = !rest.is_empty() && rest.iter().all(|it| it.is_address() || it.is_quoted());
    let has_subcommand = rest.first().is_some_and(|it| it.is(SUBCOMMANDS));
    let has_syntax = rest.iter().any(is_syntax);
    let is_command = match () {
        () if first.is(PROGRAMS) => has_syntax || has_values || rest.len() <= 2 && !words.has(","),
        () if first.is("echo") => !rest.is_empty(),
        () if first.is(TOPICS) => has_syntax || has_values && !first.is("sort") || has_subcommand && rest.len() <= 4,
        () if first.is(VERBS) => {
            rest.iter().take(2).any(is_syntax)
                || first.is("make go") && rest.len() == 1 && rest[0].is("build test clean install vet")
        }
        () => first.text.starts_with("./") && (has_syntax || first.text.ends_with(".sh")),
    };
    // Phones put a capital first, and no program has one.
    let program = if first.kind == Kind::Word { &first.word } else { &first.text };
    (is_command && !rest.iter().any(is_english))
        .then(|| format!("{program}{}", words.typed().get(first.span.len()..).unwrap_or_default()))
}

fn call(draft: &mut Draft<'_>, command: &str, input: Option<Vec<Piece>>) -> Option<()> {
    let mut args = json!({ "command": Template::quote(command) });
    if let Some(input) = &input {
        args["stdin"] = as_text(input).into();
    }
    let step = draft.call("shell", "shell.run", args).filter(|_| !command.trim().is_empty())?;
    if let Some(input) = input {
        draft.spend(input, step.clone(), "stdin");
    }
    let label = sayso_text::show::clip(command, 40);
    draft.produce(Piece::output(&label, &format!("steps.{step}.stdout + steps.{step}.stderr"), Source::Text));
    Some(())
}

fn script(draft: &mut Draft<'_>, found: &Match<'_>) -> Option<()> {
    if let Some(name) = draft.unsaved.clone().filter(|_| !found.has("file")) {
        draft.assume(format!("The script is saved as {name}, since you gave no name."));
        writing::write(draft, &name, draft.material.clone(), false)?;
    }
    let path = found.value("file").or(draft.files.first().filter(|_| draft.files.len() == 1).map(String::as_str))?;
    let extension = terms::extension_of(path).filter(|_| !path.contains(' ') || !found.has("file"))?;
    let (_, program) = INTERPRETERS.iter().find(|(known, _)| among(&extension, known))?;
    let command = format!("{program} {}", operand(path));
    draft.is_spent = true;
    call(draft, &command, None)
}

/// A path as one word of a command, which the shell will neither expand nor take for an option.
pub fn operand(path: &str) -> String {
    let path = if path.starts_with('-') { format!("./{path}") } else { path.to_owned() };
    if path.chars().all(|c| c.is_alphanumeric() || "._-/+@:,".contains(c)) {
        path
    } else {
        format!("'{}'", path.replace('\'', r"'\''"))
    }
}
