//! Tells a shell command from an English sentence, and writes values into commands safely.

use super::lexicon::listed;
use super::token::{Kind, Token, tokenise};

/// Programs whose names are not English words.
const PROGRAMS: &str = "ls|ll|pwd|cd|df|du|ps|rm|mv|cp|mkdir|rmdir|chmod|chown|ln|wc|uname|whoami|hostname|uptime|env|\
    printenv|git|gh|npm|npx|pnpm|yarn|node|deno|bun|cargo|rustc|rustup|python|python3|pip|pip3|pytest|uv|ruby|perl|php|\
    java|javac|mvn|gradle|dotnet|gcc|clang|cmake|docker|podman|kubectl|helm|terraform|curl|wget|ssh|scp|rsync|tar|gzip|\
    gunzip|sed|awk|jq|rg|xargs|sudo|apt|apt-get|brew|systemctl|journalctl|sh|bash|zsh|lsof|netstat|ifconfig|lsblk|\
    lscpu|nproc|printf|seq|sha256sum|md5sum|psql|sqlite3|ffmpeg|tsc|eslint|ruff|echo|cat|uniq|stat|crontab|pkill";
/// Programs that are also words. They count only with an option, or with nothing but the operands listed.
const WORDS: [(&str, &str); 4] = [
    ("make", "test|build|clean|install|all|check|lint|run|release"),
    ("go", "test|build|run|vet|fmt|version|mod|tidy"),
    ("head|tail|sort|tree|touch|date|id|top|free|sleep|false|true|cal|history", ""),
    ("find|grep|diff|zip|unzip|kill|ping|which|cut|file|less|test|time|dig|ip|tee|who", "\0"),
];
/// Words that give a sentence away.
const ENGLISH: &str = "and|then|the|it|me|my|please|this|that|is|are|of|for|a|an|about|with|into|what|how|you";

/// Whether a command starts at the first of `tokens`.
pub fn opens(tokens: &[Token]) -> bool {
    let Some((first, rest)) = tokens.split_first() else { return false };
    let operands: Vec<_> = rest.iter().take_while(|token| !token.is("and|then|,|.|!|?")).collect();
    let is_syntax = |token: &&Token| {
        !token.is_quoted()
            && (token.text.starts_with('-') && token.text.len() > 1 || matches!(&*token.text, "|" | ">" | "&&"))
    };
    let as_word = WORDS.iter().find(|(programs, _)| listed(programs, &first.text)).is_some_and(|(_, known)| {
        let fits =
            |token: &&Token| token.is(known) || matches!(token.kind, Kind::Path | Kind::Number) && known.is_empty();
        operands.iter().any(is_syntax) || *known != "\0" && operands.iter().all(fits)
    });
    let is_script = first.kind == Kind::Path
        && first.text.starts_with("./")
        && (!operands.is_empty() || first.text.ends_with(".sh"));
    as_word || is_script || first.is(PROGRAMS)
}

/// `text` as a command, if the whole of it is one.
pub fn bare(text: &str) -> Option<String> {
    let text = text.trim();
    if let Some(command) = text.strip_prefix("$ ") {
        return Some(command.trim().to_owned());
    }
    let mut tokens = tokenise(text);
    // What ends a sentence is no part of a command, unless the command prints it.
    let is_printed = tokens.first().is_some_and(|it| it.is("echo|printf")) && !text.contains(['>', '|']);
    let is_stop = |last: &Token| {
        let before = text.get(..last.span.start).unwrap_or_default();
        last.is(".") && before.ends_with(|c: char| c.is_alphanumeric() || "\"'".contains(c))
    };
    let ending = tokens.pop_if(|last| !is_printed && (last.is_flourish() || is_stop(last)));
    let text = ending.and_then(|it| text.get(..it.span.start)).unwrap_or(text).trim_end();
    match tokens.as_slice() {
        [only] if only.kind == Kind::Code && !only.is_file() => Some(only.text.trim().to_owned()),
        [first, rest @ ..] if opens(&tokens) => {
            let prints = first.is("echo|printf") && !rest.iter().any(|token| token.is("and|then"));
            let is_english =
                |token: &Token| token.is(ENGLISH) && token.text.len() > 1 || token.is("to|in") && !text.contains(" -");
            // Phones put a capital first, and no program has one.
            let program = if first.kind == Kind::Word { &first.word } else { &first.text };
            (prints || !rest.iter().any(is_english))
                .then(|| format!("{program}{}", text.get(first.span.end..).unwrap_or_default()))
        }
        _ => None,
    }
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
