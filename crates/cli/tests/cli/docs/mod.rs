//! The manual is held against the binary: its commands, its sample files and its links.

mod commands;
mod links;
mod samples;

use std::fs;
use std::path::PathBuf;

use crate::tree::{files_under, root};

struct Page {
    path: PathBuf,
    /// From the project's root.
    name: String,
    /// What is outside the fenced blocks.
    prose: String,
    blocks: Vec<Block>,
}

struct Block {
    /// The page and the line.
    place: String,
    language: String,
    text: String,
}

fn pages() -> Vec<Page> {
    let root = root();
    let below = ["docs", "examples", "deploy"].into_iter().flat_map(|folder| files_under(&root.join(folder), ".md"));
    ["README.md", "ARCHITECTURE.md"].map(|name| root.join(name)).into_iter().chain(below).map(Page::read).collect()
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let name = path.strip_prefix(root()).unwrap().display().to_string();
        let (mut prose, mut blocks, mut open) = (String::new(), Vec::new(), None::<Block>);
        for (number, line) in (1..).zip(fs::read_to_string(&path).unwrap().lines()) {
            match (line.trim_start().strip_prefix("```"), &mut open) {
                (Some(_), Some(_)) => blocks.extend(open.take()),
                (Some(language), None) => {
                    open = Some(Block {
                        place: format!("{name}:{number}"),
                        language: language.into(),
                        text: String::new(),
                    });
                }
                (None, Some(block)) => block.text += &format!("{line}\n"),
                (None, None) => prose += &format!("{line}\n"),
            }
        }
        assert!(open.is_none(), "{name} leaves a block open");
        Self { path, name, prose, blocks }
    }

    /// What stands between backticks in the prose.
    fn code_spans(&self) -> impl Iterator<Item = String> {
        let lines = self.prose.split("\n\n").flat_map(|paragraph| paragraph.split('`').skip(1).step_by(2));
        lines.map(|span| span.replace('\n', " ").replace("\\|", "|"))
    }
}

/// Every fault at once, which saves a run for each.
#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}
