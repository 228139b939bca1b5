//! Reads a catalog from the result of MCP's `tools/list`.

use std::collections::HashSet;
use std::sync::Arc;

use sayso_workflow::json;
use sayso_workflow::tool::{Catalog, Impact, Tool};
use serde_json::{Value, json};

/// Takes `{"tools": […]}`, the JSON-RPC response around it, or the bare list. Names are kept as they are. Every tool
/// counts as having effects, because nobody has chosen to trust its hints.
pub fn catalog_from_mcp(listing: &Value) -> Result<Catalog, String> {
    let result = listing.get("result").unwrap_or(listing);
    let entries = result.get("tools").unwrap_or(result).as_array();
    let entries = entries.ok_or("the catalog has no `tools` list: give the result of MCP's `tools/list`")?;
    let mut names = HashSet::new();
    let tool = |(place, entry): (usize, &Value)| {
        let spelling =
            json::check_spelling(entry, &["name", "description", "inputSchema", "outputSchema", "annotations"]);
        spelling.map_err(|why| format!("in tool {} of the catalog, {why}", place + 1))?;
        let name = entry["name"].as_str().filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| format!("tool {} of the catalog has no `name`", place + 1))?;
        if !names.insert(name.to_owned()) {
            return Err(format!("the catalog has two tools called `{name}`"));
        }
        let given = |key: &str| entry.get(key).filter(|value| !value.is_null()).cloned();
        let schema = given("inputSchema").unwrap_or_else(|| json!({"type": "object"}));
        let mut tool = Tool::new(name, entry["description"].as_str().unwrap_or_default(), schema, Impact::Effect);
        tool.output_schema = given("outputSchema");
        tool.annotations = given("annotations");
        Ok(Arc::new(tool))
    };
    Ok(Catalog::new(entries.iter().enumerate().map(tool).collect::<Result<Vec<_>, _>>()?))
}
