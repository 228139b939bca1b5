//! The lists in JSON and JSON Lines, as grids.

use regex::{Captures, Regex};
use serde_json::{Deserializer, Map, Value};

use super::table::Grid;

/// A list's name, its columns if its items are objects, and its rows.
pub(super) type List = (String, Option<Vec<String>>, Grid);

/// The values of the file or the list that it is; or each list of objects in the one object that it is.
pub(super) fn read(text: &str) -> Result<Vec<List>, String> {
    // Python writes these for numbers that are missing.
    let not_finite = Regex::new(r#"("(?:[^"\\]|\\.)*")|NaN|-?Infinity"#).map_err(|error| error.to_string())?;
    let nulled = |found: &Captures| found.get(1).map_or("null", |quoted| quoted.as_str()).to_owned();
    let has_any = text.contains("NaN") || text.contains("Infinity");
    let text = &if has_any { not_finite.replace_all(text, nulled) } else { text.into() };
    let values: Result<Vec<Value>, _> = Deserializer::from_str(text).into_iter().collect();
    let mut values = values.or_else(|error| {
        // With comments, or a comma too many.
        sayso_workflow::json::parse(text).map(|it| vec![it]).map_err(|_| format!("it is not valid JSON: {error}"))
    })?;
    let mut lists = Vec::new();
    match &mut values[..] {
        [Value::Array(items)] => lists.push(list("", std::mem::take(items))),
        [Value::Object(fields)] => inner_lists(fields, &mut lists),
        _ => {}
    }
    if lists.is_empty() {
        lists.push(list("", values));
    }
    Ok(lists)
}

fn inner_lists(fields: &mut Map<String, Value>, lists: &mut Vec<List>) {
    for (name, value) in fields {
        match value {
            Value::Array(items) if items.iter().any(Value::is_object) => lists.push(list(name, std::mem::take(items))),
            Value::Object(fields) => inner_lists(fields, lists),
            _ => {}
        }
    }
}

fn list(name: &str, items: Vec<Value>) -> List {
    if items.iter().all(Value::is_array) {
        return (name.into(), None, items.iter().filter_map(Value::as_array).cloned().collect());
    }
    let mut columns = Map::new();
    let mut row = |item: Value| {
        let (mut fields, mut row) = (Vec::new(), Vec::new());
        flatten(None, item, &mut fields);
        for (key, value) in fields {
            let next = columns.len();
            let at = columns.entry(key).or_insert(next.into()).as_u64().unwrap_or_default() as usize;
            row.resize(columns.len(), Value::Null);
            row[at] = value;
        }
        row
    };
    let grid = items.into_iter().map(&mut row).collect();
    (name.into(), Some(columns.keys().cloned().collect()), grid)
}

/// `{"a": {"b": 1}}` has the column `a_b`.
fn flatten(name: Option<String>, value: Value, fields: &mut Vec<(String, Value)>) {
    let Value::Object(inner) = value else { return fields.push((name.unwrap_or_else(|| "value".into()), value)) };
    for (key, value) in inner {
        flatten(Some(name.as_ref().map(|name| format!("{name}_{key}")).unwrap_or(key)), value, fields);
    }
}
