//! Tests as data: the files in a crate's `tests/tables/` hold inputs beside what they must give.
//!
//! A row is `input => outcome`. A longer case is `== title`, its input, a line `--`, and its outcome. With
//! `SAYSO_BLESS=1` the outcomes are rewritten, to be reviewed as a diff.

#![allow(clippy::unwrap_used, reason = "a broken table must fail its test")]

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config as Settings, TestRunner};

pub fn rows(file: &str, outcome: impl Fn(&str) -> String) {
    let row = |line: &str| match line.split(" => ").next() {
        Some(input) if !line.is_empty() && !line.starts_with("# ") => format!("{input} => {}\n", outcome(input)),
        _ => format!("{line}\n"),
    };
    compare(file, |text| text.lines().map(row).collect());
}

pub fn cases(file: &str, outcome: impl Fn(&str) -> String) {
    let case = |case: &str| {
        let (title, rest) = case.split_once('\n').unwrap();
        let input = rest.split("\n--\n").next().unwrap().trim_end();
        format!("== {title}\n{input}\n--\n{}\n", outcome(&format!("{input}\n")).trim_end())
    };
    compare(file, |text| format!("\n{text}").split("\n== ").skip(1).map(case).collect::<Vec<_>>().join("\n"));
}

/// The inputs of a table of either form.
pub fn inputs(file: &str) -> Vec<String> {
    let text = format!("\n{}", std::fs::read_to_string(Path::new("tests/tables").join(file)).unwrap());
    let cases = text.split("\n== ").skip(1).filter_map(|case| Some(case.split_once('\n')?.1.split_once("\n--\n")?.0));
    cases.chain(text.lines().filter_map(|line| Some(line.split_once(" => ")?.0))).map(Into::into).collect()
}

fn compare(file: &str, work: impl Fn(&str) -> String) {
    let path = Path::new("tests/tables").join(file);
    let expected = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let actual = work(&expected);
    assert!(actual.lines().count() > 5, "{file} has no cases");
    if std::env::var_os("SAYSO_BLESS").is_some() {
        return std::fs::write(path, actual).unwrap();
    }
    for (number, (actual, expected)) in actual.lines().zip(expected.lines()).enumerate() {
        assert_eq!(actual, expected, "{file}:{}", number + 1);
    }
    assert_eq!(actual.lines().count(), expected.lines().count(), "{file}");
}

const ODDITIES: [&str; 24] = [
    "",
    " ",
    "\n",
    "\r",
    "\t",
    "\0",
    "\"",
    "'",
    "é",
    "İ",
    "😀",
    "\u{202e}",
    "\u{a0}",
    "\u{85}",
    "：",
    "-",
    ":",
    "${{",
    "}}",
    " 0 ",
    " 255 ",
    " 4294967295 ",
    "99999999999999999999",
    "1e308",
];

/// Tries `property` on the inputs of `files`, cut up and mixed from a fixed seed.
pub fn for_mixed(files: &[&str], cases: u32, property: impl Fn(&str)) {
    let texts: Vec<String> = files.iter().flat_map(|file| inputs(file)).collect();
    let parts =
        (select(texts.clone()), any::<Index>(), select(&ODDITIES[..]), select(texts), any::<Index>(), any::<bool>());
    let mixed = parts.prop_map(|(first, end, odd, second, start, by_word)| {
        let pieces = |text: &str| -> Vec<String> {
            text.split_inclusive(|c: char| !by_word || c.is_whitespace()).map(Into::into).collect()
        };
        let (first, second) = (pieces(&first), pieces(&second));
        [first[..end.index(first.len() + 1)].concat(), odd.into(), second[start.index(second.len() + 1)..].concat()]
            .concat()
    });
    let settings = Settings { cases, failure_persistence: None, ..Settings::default() };
    let outcome = TestRunner::new(settings).run(&mixed, |text| {
        property(&text);
        Ok(())
    });
    outcome.unwrap();
}

/// The ways in which editors save the same text.
pub fn encodings(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.replace('\n', "\r\n").into_bytes(),
        text.trim_end().as_bytes().to_vec(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into_bytes(),
    ]
}
