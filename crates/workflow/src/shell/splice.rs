//! Puts values into a command line as text, never as code.
//!
//! Quoting keeps a value from the shell, but any program may be an interpreter that reads its argument as code again.
//! So a value is free text only where it is known to be data.

use sayso_text::{among, cited};

use super::{Command, Word, parse, quoted};
use crate::template::Template;

/// Programs, and commands of git, that take none of their arguments for code.
const TAKE_DATA: &str = ": [ base64 basename cat cd chmod cmp cp curl cut date df diff dirname du echo false file git-add \
    git-branch git-checkout git-commit git-diff git-log git-show git-switch git-tag grep gunzip gzip head ln ls md5sum \
    mkdir mv notify-send printf readlink realpath rm rmdir say seq sha256sum sleep sort stat tail tee test touch tr true \
    uniq wc";
/// Those of them for which a leading `-` does no harm.
const TAKE_DASHES: &str = ": [ echo printf test";
/// After one of these files, the arguments are the script's own.
const SCRIPTS: &str = "js mjs php pl py rb sh ts";
/// Two characters for private use, which stand around a value's number while the line is parsed.
const OPEN: char = '\u{e000}';
const CLOSE: char = '\u{e001}';
const CURE: &str = "set it in `env` and have the program read that variable, or give it as `stdin`";

/// What a value may be, from the freest to the strictest.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Room {
    Anything,
    /// Anything that does not look like an option.
    Text,
    /// One word with no spaces or punctuation, of which no program can be made.
    Name,
    /// It is among what may be code.
    Number,
}

/// The mistake in a command that mixes words and expressions. `is_number` tells of an expression that can only be one.
pub fn check(parts: &[Template], is_number: impl Fn(&str) -> bool) -> Result<(), String> {
    let mut places = places(parts).into_iter();
    places
        .find(|(source, room, _)| *room == Room::Number && !is_number(source))
        .map_or(Ok(()), |it| Err(may_be_code(it.0)))
}

/// The command, with `values` for the expressions among its `parts`.
pub fn splice(parts: &[Template], values: &[String]) -> Result<String, String> {
    let (mut places, mut command) = (places(parts).into_iter(), String::new());
    for (part, value) in parts.iter().zip(values) {
        let Some((source, room, quote)) = part.as_literal().is_none().then(|| places.next()).flatten() else {
            command += value;
            continue;
        };
        let is_number = value.parse::<serde_json::Number>().is_ok();
        let is_name = !value.is_empty() && value.chars().all(is_plain);
        match room {
            _ if is_number => {}
            Room::Number => return Err(may_be_code(source)),
            Room::Name if !is_name => {
                let why = "is more than a plain name, and Sayso does not know that this program takes it as data";
                return Err(format!("{} {why}; {CURE}", cited(source)));
            }
            Room::Text | Room::Name if value.starts_with('-') => {
                return Err(format!(
                    "{} starts with `-`, so it could be taken for an option; put `--` before it",
                    cited(source)
                ));
            }
            _ => {}
        }
        // Empty quotes end the name of a variable that the value would otherwise lengthen.
        let follows_a_variable =
            command.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').ends_with('$');
        command.extend((follows_a_variable && quote != Some('\'')).then_some("\"\""));
        command += &match quote {
            Some('"') => ['\\', '$', '`', '"'].iter().fold(value.clone(), |it, c| it.replace(*c, &format!("\\{c}"))),
            Some(_) => value.replace('\'', r"'\''"),
            None if is_name => value.clone(),
            None => quoted(value),
        };
    }
    Ok(command)
}

fn is_plain(c: char) -> bool {
    c.is_alphanumeric() || "_-./:@%+,".contains(c)
}

fn may_be_code(source: &str) -> String {
    format!("{} stands where a program could take it for code; {CURE}", cited(source))
}

/// For each expression: its source, what it may be, and the quote around it.
fn places(parts: &[Template]) -> Vec<(&str, Room, Option<char>)> {
    let mark = |number: usize| format!("{OPEN}{number}{CLOSE}");
    let (mut text, mut sources) = (String::new(), Vec::new());
    for part in parts {
        match part {
            Template::Expr(expr) => {
                text += &mark(sources.len());
                sources.push(expr.source());
            }
            other => text += other.as_literal().and_then(|it| it.as_str()).unwrap_or_default(),
        }
    }
    let commands = parse(&text).filter(|_| text.matches(OPEN).count() == sources.len()).unwrap_or_default().commands;
    let place = |(number, source)| {
        let mark = mark(number);
        // A word with a substitution holds the mark too, and gets what the inner command prints.
        let holders =
            commands.iter().enumerate().filter(|(_, it)| it.all_words().any(|word| word.text.contains(&mark)));
        let rooms =
            holders.map(|(at, it)| if feeds_a_shell(&commands[at + 1..]) { Room::Number } else { room(it, &mark) });
        let mut literals = commands.iter().flat_map(Command::all_words).flat_map(|word| &word.literals);
        let quote = literals.find(|(text, _)| text.contains(&mark)).map(|(_, quote)| *quote);
        let before = text.split(&mark).next().unwrap_or_default();
        let is_escaped = before.ends_with(['$', '\\']) || before.matches('`').count() % 2 == 1;
        match (rooms.max(), quote) {
            (Some(room), Some(quote)) if !is_escaped || quote == Some('\'') && !before.contains('`') => {
                (source, room, quote)
            }
            _ => (source, Room::Number, None),
        }
    };
    sources.into_iter().enumerate().map(place).collect()
}

/// Whether the rest of a pipeline has a program with no file or script of its own, so that its input may be its code.
fn feeds_a_shell(later: &[Command]) -> bool {
    let has_operand = |it: &Command| it.words.iter().skip(1).any(|word| !word.text.starts_with('-'));
    later.iter().take_while(|it| it.is_piped).any(|it| !among(it.program(), TAKE_DATA) && !has_operand(it))
}

fn room(command: &Command, mark: &str) -> Room {
    let words = &command.words;
    let Some(at) = words.iter().position(|word| word.text.contains(mark)) else { return Room::Anything };
    let (Some(before), word) = (at.checked_sub(1).map(|it| &words[it].text), &words[at].text) else {
        return Room::Number;
    };
    let program = match (command.program(), &words[1].text) {
        ("git", verb) => format!("git-{verb}"),
        (program, _) => program.into(),
    };
    let is_script = |word: &Word| word.text.rsplit_once('.').is_some_and(|(_, ending)| among(ending, SCRIPTS));
    let runs_a_script = words[..at.min(2)].iter().any(|word| is_script(word) && !word.text.contains(OPEN));
    if among(&program, TAKE_DATA) || runs_a_script {
        let has_ended_options = words[1..at].iter().any(|word| word.text == "--");
        let is_safe = among(&program, TAKE_DASHES) || has_ended_options || !word.starts_with(mark) || before == "-m";
        return if is_safe { Room::Anything } else { Room::Text };
    }
    let stands_alone = word.chars().all(|c| is_plain(c) || [OPEN, CLOSE, '=', '~'].contains(&c));
    // By custom, these options take a program's text.
    let follows_a_code_option = before.starts_with('-') && !before.starts_with("--") && before.ends_with(['c', 'e']);
    if stands_alone && !follows_a_code_option { Room::Name } else { Room::Number }
}
