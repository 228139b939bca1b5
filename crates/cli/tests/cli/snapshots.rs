//! What scripts and editors rely on, kept in `tests/snapshots` so that a change shows in review.

use std::fs;
use std::path::Path;

use crate::manners::every_help;
use crate::scene::sayso;

/// With `SAYSO_BLESS=1`, the file is rewritten instead.
fn compare(file: &str, actual: &str) {
    let path = Path::new("tests/snapshots").join(file);
    if std::env::var_os("SAYSO_BLESS").is_some() {
        return fs::write(path, actual).unwrap();
    }
    let kept = fs::read_to_string(path).unwrap();
    let cure = "if that is meant, run `SAYSO_BLESS=1 cargo test --test cli snapshots`";
    for (number, (actual, kept)) in (1..).zip(actual.split('\n').zip(kept.split('\n'))) {
        assert_eq!(actual, kept, "{file}:{number} has changed; {cure}");
    }
    assert!(actual == kept, "the end of {file} has changed; {cure}");
}

#[test]
fn the_help_of_every_command() {
    let helps = every_help(&sayso());
    // Every command has the options that the first shows.
    let own = |help: &str| help.split("\nOptions of every command:").next().unwrap().to_owned();
    let pages = helps.iter().map(|(words, help)| match words.as_slice() {
        [] => help.clone(),
        words => format!("\n== sayso {}\n{}", words.join(" "), own(help)),
    });
    let text: String = pages.collect();
    compare("help.txt", &text.lines().map(|line| format!("{}\n", line.trim_end())).collect::<String>());
}

#[test]
fn the_workflow_schema() {
    compare("workflow.schema.json", &sayso().run(&["schema"]).ok());
}

#[test]
fn the_openapi_document() {
    let sayso = sayso();
    let (token, server) = (sayso.token("ann", "owner"), sayso.serve());
    compare("openapi.json", &format!("{:#}\n", server.client(&token).get("/v1/openapi.json").ok()));
}
