//! Catalogs that the tests share.

use std::sync::Arc;

use sayso_planner::search::catalog_from_mcp;
use sayso_workflow::tool::{Catalog, Impact, Tool};
use serde_json::{Value, json};

/// The built-in tools, with or without the web look-ups, and `others`.
pub fn catalog(web: bool, others: impl IntoIterator<Item = Tool>) -> Arc<Catalog> {
    let listing: Value = serde_json::from_str(include_str!("../../../tools/src/builtin/catalog.json")).unwrap();
    let listed = catalog_from_mcp(&listing).unwrap();
    let built_in = listed.tools().filter(|tool| web || !tool.name.starts_with("web.")).map(|tool| {
        let reads = tool.annotations.as_ref().unwrap()["readOnlyHint"] == true;
        let impact = if reads { Impact::Lookup } else { Impact::Effect };
        Tool::new(&tool.name, &tool.description, tool.input_schema.clone(), impact)
    });
    Arc::new(Catalog::new(built_in.chain(others).map(Arc::new)))
}

/// A trusted look-up whose arguments are required strings.
pub fn lookup(name: &str, description: &str, required: &[&str]) -> Tool {
    let properties: Value = required.iter().map(|name| (*name, json!({"type": "string"}))).collect();
    Tool::new(
        name,
        description,
        json!({"type": "object", "properties": properties, "required": required}),
        Impact::Lookup,
    )
}
