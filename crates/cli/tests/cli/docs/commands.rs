//! Each `sayso` command in the manual is one that the binary knows, and those that need nothing from outside are run.

use std::collections::BTreeSet;
use std::path::Path;

use sayso_testkit::Process;

use super::{Block, assert_none, pages};
use crate::manners::every_help;
use crate::scene::{Scene, sayso};
use crate::tree::root;

/// The commands that end by themselves, and reach nothing but the home.
const RUNNABLE: [&str; 17] = [
    "approvals",
    "audit",
    "chat",
    "check",
    "clarify",
    "eval",
    "grant",
    "graph",
    "init",
    "route",
    "rules",
    "run",
    "runs",
    "schedule",
    "token",
    "tools",
    "workflows",
];

/// A command with one of these words needs the reader's own models, home, corrections or servers.
const OWN: [&str; 4] = ["--model", "--home", "--corrections", "plans"];

/// The block's commands, each as its words.
fn lines(block: &Block) -> Vec<Vec<String>> {
    let text = block.text.replace("\\\n", " ");
    let typed = text.lines().filter_map(|line| match block.language.as_str() {
        "sh" => Some(line),
        "console" => line.strip_prefix("$ "),
        _ => None,
    });
    typed.map(|line| shlex::split(line).unwrap_or_else(|| panic!("{}: a quote is not closed", block.place))).collect()
}

/// The arguments of `sayso` in a line, up to whatever the shell keeps for itself.
fn arguments(words: &[String]) -> Option<Vec<&str>> {
    let program = words.iter().rposition(|word| word == "sayso" || word.ends_with("$(sayso"))?;
    let starts = |before: &String| before == "|" || before.contains('=') || words[0] == "sudo";
    let rest = words[program + 1..].iter().map(|word| word.strip_suffix(')').unwrap_or(word));
    let args = rest.take_while(|word| !["|", ">", "<", "&", "&&"].contains(word)).collect();
    (program == 0 || words[program] != "sayso" || starts(&words[program - 1])).then_some(args)
}

/// Such as `ID`, `[JSON]` or `FILE…`, which stand for what the reader supplies.
fn is_placeholder(word: &str) -> bool {
    word.starts_with(['[', '$'])
        || word.contains('…')
        || (word.len() > 1 && word.chars().all(|c| c.is_ascii_uppercase() || "_|=".contains(c)))
}

#[test]
fn every_command_is_one_that_the_binary_knows() {
    let (sayso, mut seen, mut faults) = (sayso(), BTreeSet::new(), Vec::new());
    for page in pages() {
        let spans = page.code_spans().filter(|span| span.starts_with("sayso ")).filter_map(|span| shlex::split(&span));
        for words in page.blocks.iter().flat_map(lines).chain(spans).filter(|words| seen.insert(words.clone())) {
            let Some(args) = arguments(&words) else { continue };
            let known: Vec<_> = args.into_iter().take_while(|word| *word != "--" && !word.starts_with('[')).collect();
            // Help ends the reading where it stands, so all that is before it is checked, and nothing is done.
            let said = sayso.run(&[known.as_slice(), &["--help"]].concat());
            let refused = said.stderr.split('\'').nth(1).unwrap_or_default();
            let is_open =
                is_placeholder(refused) || refused.contains('|') || said.stderr.contains("a value is required");
            if said.code != Some(0) && !is_open {
                faults.push(format!("{}: `{}`: {}", page.name, words.join(" "), said.stderr));
            }
        }
    }
    assert!(seen.len() > 100);
    assert_none(&faults);
}

#[test]
fn the_list_of_commands_is_whole() {
    let list = pages().into_iter().find(|page| page.name == "docs/commands.md").unwrap();
    let listed: BTreeSet<_> = list.code_spans().filter_map(|span| span.split(' ').next().map(String::from)).collect();
    let commands = every_help(&sayso()).into_iter().filter(|(words, _)| words.len() == 1).flat_map(|(words, _)| words);
    assert_none(&commands.filter(|name| !listed.contains(name)).collect::<Vec<_>>());
}

/// Whether it needs no file, model, address or id of the reader's own.
fn is_self_contained(args: &[&str], folder: &Path) -> bool {
    let is_theirs = |word: &&str| {
        let is_file = [".jsonl", ".json", ".yaml", ".toml", ".ogg"].iter().any(|it| word.ends_with(it));
        let is_missing = is_file && (word.starts_with('/') || !folder.join(word).exists());
        is_missing || is_placeholder(word) || word.contains("://") || OWN.contains(word)
    };
    args.first().is_some_and(|name| RUNNABLE.contains(name)) && args != ["init"] && !args.iter().any(is_theirs)
}

#[test]
fn the_commands_that_need_nothing_from_outside_succeed() {
    let (mut ran, mut faults) = (0, Vec::new());
    for page in pages() {
        let scene = Scene::new();
        scene.model.otherwise(|_| "An answer.".into());
        for block in &page.blocks {
            let mut folder = root();
            for words in lines(block) {
                if let [cd, to] = words.as_slice()
                    && cd == "cd"
                {
                    folder.push(to);
                }
                let Some(args) = arguments(&words).filter(|args| is_self_contained(args, &folder)) else { continue };
                let mut process = Process::spawn(scene.sayso.command(&args).current_dir(&folder));
                if let [echo, input, ..] = words.as_slice()
                    && echo == "echo"
                {
                    process.send_line(input);
                }
                let said = process.finish();
                ran += 1;
                if said.code != Some(0) {
                    faults.push(format!("{}: `{}`: {}{}", block.place, words.join(" "), said.stdout, said.stderr));
                }
            }
        }
    }
    assert!(ran >= 15, "only {ran} were run");
    assert_none(&faults);
}
