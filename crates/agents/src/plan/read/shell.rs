//! Commands: `shell.run`. A command is always literal. Whatever a tool or a model made goes in by standard input.

use sayso_core::template::Template;
use serde_json::json;

use super::super::draft::{Content, Draft, Files, Miss, Piece, Reading, as_text};
use super::super::text::command::{self, operand};
use super::super::text::lexicon::{Act, FILE_NOUNS, FOLDER_NOUNS, PRONOUNS, listed};
use super::super::text::token::{Kind, Token};
use super::super::text::words::Words;
use super::material;
use super::{require, select, write};

const TOOL: &str = "shell.run";
const INTERPRETERS: [(&str, &str); 8] = [
    ("py", "python3"),
    ("sh", "bash"),
    ("js", "node"),
    ("mjs", "node"),
    ("rb", "ruby"),
    ("pl", "perl"),
    ("php", "php"),
    ("go", "go run"),
];
/// The file that marks a kind of project, with its commands to test and to build.
const PROJECTS: [(&str, &str, &str); 4] = [
    ("Cargo.toml", "cargo test", "cargo build"),
    ("package.json", "npm test", "npm run build"),
    ("go.mod", "go test ./...", "go build ./..."),
    ("Makefile", "make test", "make"),
];
/// What git is asked for in words, where no git server is connected.
const GIT: [(&str, &str); 6] = [
    ("status", "git status"),
    ("log|history|commits", "git log -n 10"),
    ("diff|changes", "git diff"),
    ("branches|branch", "git branch"),
    ("pull", "git pull"),
    ("push", "git push"),
];

pub fn call(draft: &mut Draft<'_>, command: &str, input: Option<Vec<Piece>>) -> Reading {
    let mut args = json!({ "command": Template::quote(command) });
    if let Some(input) = &input {
        args["stdin"] = as_text(input).into();
    }
    let step = draft.call("shell", TOOL, args)?;
    if let Some(input) = input {
        draft.spend(input, &step, "stdin");
    }
    let content = Content::Output { expr: format!("steps.{step}.stdout + steps.{step}.stderr"), step, is_text: true };
    draft.produce(Piece { label: sayso_core::show::clip(command, 40), content });
    Ok(())
}

pub fn run(draft: &mut Draft<'_>, words: &mut Words) -> Reading {
    if let Some(cue) = words
        .find("through|into|to")
        .filter(|_| words.verb_is("pipe|feed|pass") || words.verb_is("run") && words.has("through"))
    {
        let phrase = words.text(words.object + usize::from(words.act.is_none())..cue.start).to_owned();
        let command = words.take_value(cue.end..words.len());
        let input = material::or_ask(
            draft,
            &phrase,
            material::Literal::Allowed,
            (TOOL, "stdin"),
            "What should go into the command?",
        )?;
        words.mark_all();
        return call(draft, &command, Some(input));
    }
    require(
        words.act == Some(Act::Run)
            || words.verb_is("do") && words.position(|token| token.kind == Kind::Code).is_some(),
    )?;
    let start = words.skip(words.object, "the|this|a|following|shell|bash|terminal|command|commands|:");
    let is_command = words.has("command|shell|terminal") || words.is(words.object, ":");
    let place = words.find("in the shell|in a shell|in the terminal|in a terminal|in bash");
    let end = place.clone().filter(|place| place.start >= start).map_or(words.run_end(start), |place| place.start);
    place.into_iter().for_each(|place| words.mark(place));
    let text = words.text(start..end).to_owned();

    let command = if let Some(quotation) =
        words.get(start).filter(|token| token.is_quoted() && (!token.is_file() || token.text.contains(' '))).cloned()
    {
        words.mark(words.object..start + 1);
        words.take("command");
        return call(draft, &quotation.text, None);
    } else if let Some(command) = command::bare(text.trim_end_matches(" command")) {
        command
    } else if words.has("tests|test suite|the build") && words.position(Token::is_file).is_none() {
        let tests = !words.take("build");
        words.take("tests|test suite|unit|project|project's");
        return project(draft, tests);
    } else if let Some(command) = script(draft, words, start..end)? {
        command
    } else if let Some(file) = words.get(start + 1).filter(|token| token.is_file() && words.is(start, "in|from")) {
        format!("sh {}", operand(&file.text))
    } else if start >= end && (is_command || words.verb_is("run|execute")) {
        draft.insist(TOOL, "command", "Which command should run?")?.trim_matches('`').to_owned()
    } else {
        // A program that is not known still shows by its options, or by being one word.
        let has_option = (start..end).any(|at| words.get(at).is_some_and(|token| token.text.starts_with('-')));
        let is_word = end == start + 1
            && start == words.object
            && !draft
                .profiles
                .all
                .iter()
                .any(|each| !each.is_own() && each.act == Some(Act::Run) && each.is_named(&text));
        require(words.verb_is("run|execute|exec") && (is_command || has_option || is_word))?;
        text
    };
    words.mark(words.object..end);
    call(draft, &command, None)
}

/// The command that runs the script that the words in `range` name or refer to.
fn script(draft: &mut Draft<'_>, words: &Words, range: std::ops::Range<usize>) -> Reading<Option<String>> {
    let start = range
        .clone()
        .find(|at| {
            !words
                .get(*at)
                .is_some_and(|token| token.is("script|file|program|my") || select::extension(&token.word).is_some())
        })
        .unwrap_or(range.end);
    let (path, after) = match words.get(start).filter(|token| token.holds(Kind::Path) && start < range.end) {
        Some(token) => (token.text.clone(), words.skip(start + 1, "script")),
        None if start == range.end && !range.is_empty() || words.is(start, PRONOUNS) || range.is_empty() => {
            write::save_script(draft)?;
            match &draft.files {
                Files::Named(paths) if paths.len() == 1 => (paths.concat(), (start + 1).min(range.end)),
                _ if range.is_empty() => return Ok(None),
                _ => (select::path_in(draft.insist(TOOL, "command", "Which script should run?")?)?, range.end),
            }
        }
        None => return Ok(None),
    };
    let interpreter = INTERPRETERS
        .iter()
        .find(|(extension, _)| path.rsplit('.').next() == Some(extension))
        .map(|(_, program)| *program);
    let named = words
        .is(after, "with|using")
        .then(|| words.get(after + 1))
        .flatten()
        .filter(|token| command::opens(std::slice::from_ref(token)));
    let arguments = words.text(
        if named.is_some() { after + 2 } else { words.skip(after, "with|the|argument|arguments|args|on|again") }
            ..range.end,
    );
    let program = match named.map(|token| token.word.as_str()).or(interpreter) {
        Some(program) => format!("{program} {}", operand(&path)),
        None if path.contains('/') => operand(&path),
        None => operand(&format!("./{path}")),
    };
    draft.is_spent = true;
    Ok(Some(format!("{program} {arguments}").trim_end().to_owned()))
}

/// Tests or builds the project with whichever tool its files call for.
fn project(draft: &mut Draft<'_>, tests: bool) -> Reading {
    let branches =
        PROJECTS.iter().map(|(file, test, build)| format!("[ -f {file} ]; then {}", if tests { test } else { build }));
    let otherwise = if tests { "python3 -m pytest" } else { "python3 -m build" };
    draft.assume("The command goes by the project's files: Cargo, npm, Go, make, or else Python.");
    call(draft, &format!("if {}; else {otherwise}; fi", branches.collect::<Vec<_>>().join("; elif ")), None)
}

/// Everyday jobs that have no tool of their own, and one well-known command.
pub fn chore(draft: &mut Draft<'_>, words: &mut Words) -> Reading {
    if words.verb_is("build|test") && words.take("project|code") {
        return project(draft, words.verb_is("test"));
    }
    let command = match git(draft, words).or_else(|| install(words)) {
        Some(command) => command,
        None => file_chore(draft, words)?,
    };
    require(words.unread().is_empty())?;
    let only_prints = listed("wc|head|tail|git", command.split(' ').next().unwrap_or_default());
    draft.is_spent |= !only_prints;
    call(draft, &command, None)?;
    if !only_prints {
        draft.material.clear();
    }
    Ok(())
}

fn git(draft: &Draft<'_>, words: &mut Words) -> Option<String> {
    let is_sync = words.verb_is("pull|push")
        && (words.has("changes|commits|remote|origin|branch")
            || draft.steps.iter().any(|step| step.id.contains("commit")));
    if !is_sync && (!words.has("git") || !words.may_look() || draft.profiles.has_family("git")) {
        return None;
    }
    let (_, command) = GIT.iter().find(|(names, _)| if is_sync { words.verb_is(names) } else { words.take(names) })?;
    words.take("git|repo|repository|latest|recent|changes|commits|remote|origin");
    Some((*command).to_owned())
}

/// "Install requests with pip".
fn install(words: &mut Words) -> Option<String> {
    let at = words
        .position(|token| token.is("pip|pip3|npm|pnpm|cargo|brew"))
        .filter(|_| words.verb_is("install|uninstall"))?;
    let manager = words.take_at(at)?.word;
    words.take("package|packages|dependencies|library|module");
    let package = words.take_first(|token| !token.is_filler()).map(|token| operand(&token.text)).unwrap_or_default();
    Some(format!("{manager} {} {package}", words.verb).trim_end().to_owned())
}

fn file_chore(draft: &mut Draft<'_>, words: &mut Words) -> Reading<String> {
    if words.act == Some(Act::Create) && words.has(FOLDER_NOUNS) && !words.has(FILE_NOUNS) {
        let parent = select::take_folder(draft, words, "in|inside|under");
        let mut names = select::take_named(words, "in");
        words.take(FOLDER_NOUNS);
        if names.is_empty() && words.unread().is_empty() {
            names.push(select::path_in(draft.insist(TOOL, "command", "What should the folder be called?")?)?);
        }
        let names: Vec<_> = names.iter().map(|name| select::within(parent.as_deref(), name)).collect();
        draft.folder = names.first().cloned();
        return Ok(format!("mkdir -p {}", names.iter().map(|name| operand(name)).collect::<Vec<_>>().join(" ")));
    }
    let target = select::take_target(words);
    let folder = if target.is_none() { select::take_folder(draft, words, "to|into") } else { None };
    let mut paths = select::take_named(words, "");
    if paths.is_empty() && words.has(PRONOUNS) {
        paths = draft.recent().paths;
    }
    if paths.is_empty() && words.verb_is("copy|duplicate|backup|zip|compress") && words.take("file|folder") {
        paths.push(select::path_in(draft.insist(TOOL, "command", "Which file or folder?")?)?);
    }
    let first = paths.first().ok_or(Miss::NotMine)?.trim_end_matches('/').to_owned();
    let all = paths.iter().map(|path| operand(path)).collect::<Vec<_>>().join(" ");
    let mut name_or = |suffix: &str| {
        let name = target.clone().unwrap_or_else(|| format!("{first}.{suffix}"));
        if target.is_none() {
            draft.assume(format!("The new file is {name}, since you gave no name."));
        }
        draft.files = Files::Named(vec![name.clone()]);
        operand(&name)
    };
    let unit = [("lines", "-l"), ("words", "-w"), ("characters|chars", "-m"), ("bytes", "-c")]
        .into_iter()
        .find(|(unit, _)| words.has(unit));
    Ok(match (words.verb.as_str(), unit) {
        ("copy" | "duplicate" | "backup", _) => match folder {
            Some(folder) => format!("mkdir -p {0} && cp -R {all} {0}", operand(&folder)),
            None => format!("cp -R {all} {}", name_or("bak")),
        },
        ("zip" | "compress" | "archive", _) if target.as_ref().is_some_and(|name| name.contains(".t")) => {
            format!("tar -czf {} {all}", name_or(""))
        }
        ("zip" | "compress", _) => format!("zip -r {} {all}", name_or("zip")),
        ("unzip" | "extract", _) if first.ends_with(".zip") => {
            format!("unzip -n {all} -d {}", operand(folder.as_deref().unwrap_or(".")))
        }
        ("sort", _) if target.is_none() => format!("sort {all}"),
        ("make" | "mark", _) if words.has("executable") => {
            words.take("executable");
            format!("chmod +x {all}")
        }
        (_, Some((unit, option))) if words.verb_is("count") || words.has("how many|number of|count") => {
            words.take(&format!("{unit}|number|count"));
            format!("wc {option} {all}")
        }
        (_, Some(("lines", _))) if words.may_look() && words.has("first|last|top") => {
            let program = if words.has("last") { "tail" } else { "head" };
            let count = words
                .take_first(|token| token.number().is_some())
                .and_then(|token| token.number())
                .unwrap_or(10.into());
            words.take("first|last|top|lines|few");
            format!("{program} -n {count} {all}")
        }
        _ => return Err(Miss::NotMine),
    })
}
