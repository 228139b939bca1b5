//! `sayso mcp import`. The binary is no library, so its two readers are compiled here, over files that do not exist.

#[allow(dead_code)]
#[path = "../../cli/src/agents/file.rs"]
mod file;
#[path = "../../cli/src/agents/translate.rs"]
mod translate;

use std::collections::BTreeMap;

use file::Section;
use sayso_core::config::Transport;

/// Every file holds the input.
pub mod input {
    use std::cell::RefCell;
    use std::path::{Path, PathBuf};

    thread_local!(pub static TEXT: RefCell<String> = RefCell::default());

    pub fn expand(path: &Path) -> PathBuf {
        path.into()
    }

    /// As an `envFile`, it is what follows the first comment mark.
    pub fn read(_: &Path) -> anyhow::Result<String> {
        Ok(TEXT.with_borrow(|text| text.split_once("/*").unwrap_or_default().1.replace("*/", "")))
    }

    pub fn read_json(_: &Path) -> anyhow::Result<serde_json::Value> {
        TEXT.with_borrow(|text| sayso_core::json::parse(text)).map_err(anyhow::Error::msg)
    }
}

/// A server that is taken over keeps its kind, each of its arguments and each of its headers.
pub fn servers(source: &str) {
    input::TEXT.set(source.into());
    let answers = BTreeMap::new();
    for section in file::sections("mcp.json".as_ref()).unwrap_or_default() {
        for entry in section.servers.values().filter(|it| !file::goes_through_sayso(it)) {
            match translate::Translator::new(&section, &answers).unwrap().transport(entry) {
                Ok(Transport::Stdio { args, .. }) => {
                    let given = entry["args"].as_array().map_or(0, Vec::len);
                    assert!(!entry["command"].is_null() && (given == 0 || given == args.len()));
                }
                Ok(Transport::Http { headers, .. }) => {
                    let mut given = entry["headers"].as_object().into_iter().flatten();
                    assert!(given.all(|(name, value)| value.is_null() || headers.contains_key(name)));
                }
                Err(why) => assert!(!why.to_string().is_empty()),
            }
        }
    }
}
