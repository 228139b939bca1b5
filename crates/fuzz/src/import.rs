//! `sayso mcp import`.

use std::collections::BTreeMap;
use std::path::Path;

use sayso_config::Transport;
use sayso_import::{Translator, goes_through_sayso, sections};

/// A server that is taken over keeps its kind, each of its arguments and each of its headers.
pub fn servers(source: &str) {
    let Ok(root) = sayso_workflow::json::parse(source) else { return };
    // Any `envFile` holds what follows the first comment mark.
    let read = |_: &Path| Ok(source.split_once("/*").unwrap_or_default().1.replace("*/", ""));
    let answers = BTreeMap::new();
    for section in sections("mcp.json".as_ref(), &root).unwrap_or_default() {
        for entry in section.servers.values().filter(|it| !goes_through_sayso(it)) {
            match Translator::new(&section, &answers, &read).unwrap().transport(entry) {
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
