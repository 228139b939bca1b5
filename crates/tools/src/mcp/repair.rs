//! Puts a result whose meaning is plain in the form that MCP gives it. A sound call's result or tool stays as it is.

use rmcp::model::{ProtocolVersion, Tool};
use serde::Deserialize;
use serde_json::{Map, Value, json};

type Fields = Map<String, Value>;

/// `result` answers a request for `method`.
pub(super) fn result(method: &str, result: Value) -> Value {
    match method {
        "initialize" => introduction(&result),
        "server/discover" if result["supportedVersions"].is_array() => discovery(&result),
        "tools/list" => tools(result),
        "tools/call" if result["resultType"].as_str().is_none_or(|it| it == "complete") => call(result),
        _ => result,
    }
}

fn introduction(given: &Value) -> Value {
    // A version that never existed is taken for the last one before it.
    let named = given["protocolVersion"].as_str().unwrap_or_default();
    let earlier = ProtocolVersion::KNOWN_VERSIONS.iter().filter(|it| it.has_initialize() && it.as_str() < named);
    let exact = ProtocolVersion::KNOWN_VERSIONS.iter().find(|it| it.as_str() == named);
    json!({
        "protocolVersion": exact.or(earlier.max_by_key(|it| it.as_str())).cloned().unwrap_or(ProtocolVersion::V_2024_11_05),
        "capabilities": capabilities(&given["capabilities"]),
        "serverInfo": { "name": "", "version": "" },
        "instructions": given["instructions"].as_str(),
    })
}

fn discovery(given: &Value) -> Value {
    json!({
        "resultType": "complete",
        "supportedVersions": given["supportedVersions"],
        "capabilities": capabilities(&given["capabilities"]),
        "instructions": given["instructions"].as_str(),
        "ttlMs": 0,
        "cacheScope": "private",
    })
}

/// Those that Sayso reads.
fn capabilities(given: &Value) -> Value {
    let offered = ["tools", "prompts", "resources", "completions"].into_iter();
    let offered = offered.filter(|name| !given[name].is_null() && given[name] != false);
    offered.map(|name| (name, json!({ "listChanged": given[name]["listChanged"] == true }))).collect()
}

fn tools(given: Value) -> Value {
    let mut page = match given {
        Value::Object(page) => page,
        list => Fields::from_iter([("tools".into(), list)]),
    };
    respell(&mut page, "next_cursor", "nextCursor");
    let cursor = match page.remove("nextCursor") {
        Some(Value::Number(number)) => Some(number.to_string()),
        cursor => cursor.and_then(|it| it.as_str().map(Into::into)),
    };
    let listed = match page.remove("tools") {
        Some(Value::Array(tools)) => tools,
        Some(Value::Object(by_name)) => {
            let named = |(name, tool): (String, Value)| {
                let Value::Object(mut tool) = tool else { return None };
                tool.entry("name").or_insert(name.into());
                Some(Value::Object(tool))
            };
            by_name.into_iter().filter_map(named).collect()
        }
        _ => Vec::new(),
    };
    json!({ "tools": listed.into_iter().filter_map(tool).collect::<Vec<_>>(), "nextCursor": cursor })
}

/// `None` if it has no name. Any other field that is not in its form is left out, so no hint is ever guessed.
fn tool(given: Value) -> Option<Value> {
    let Value::Object(mut tool) = given else { return None };
    tool.get("name")?.as_str().filter(|name| !name.is_empty())?;
    respell(&mut tool, "input_schema", "inputSchema");
    respell(&mut tool, "parameters", "inputSchema");
    let schema = tool.entry("inputSchema").or_insert(Value::Null);
    if !schema.is_object() {
        let written = schema.as_str().and_then(|text| sayso_workflow::bounds::read(text).ok());
        *schema = written.filter(Value::is_object).unwrap_or_else(|| json!({ "type": "object" }));
    }
    let fits = |key: &str, value: &Value| {
        !value.is_null() && Tool::deserialize(json!({ "name": "", "inputSchema": {}, key: value })).is_ok()
    };
    if let Some(Value::Object(hints)) = tool.get_mut("annotations") {
        hints.retain(|hint, value| fits("annotations", &json!({ hint: value })) && !value.is_null());
    }
    // PHP writes an empty object as `[]`, which rmcp would read as a list of hints.
    tool.retain(|key, value| match key.as_str() {
        "annotations" | "outputSchema" | "_meta" => value.is_object(),
        "title" | "description" | "icons" => fits(key, value),
        _ => true,
    });
    Some(tool.into())
}

fn call(given: Value) -> Value {
    let mut result = match given {
        Value::Object(result) => result,
        Value::Array(items) if items.iter().all(is_block) => Fields::from_iter([("content".into(), items.into())]),
        Value::String(text) => Fields::from_iter([("content".into(), text.into())]),
        data => Fields::from_iter([("structuredContent".into(), data)]),
    };
    respell(&mut result, "is_error", "isError");
    respell(&mut result, "structured_content", "structuredContent");
    let is_own = |key: &str| ["content", "structuredContent", "isError", "resultType", "_meta"].contains(&key);
    result.retain(|key, value| !is_own(key) || !value.is_null());
    if let Some(flag) = result.get_mut("isError") {
        *flag = ["true", "1"].contains(&flag.to_string().trim_matches('"').to_lowercase().as_str()).into();
    }
    if !result.contains_key("content") && !result.contains_key("structuredContent") {
        // The tool returned its data as it was.
        let (own, data): (Fields, Fields) = result.into_iter().partition(|(key, _)| is_own(key));
        result = own;
        result.extend((!data.is_empty()).then(|| ("structuredContent".into(), data.into())));
    }
    let blocks = match result.get_mut("content").map(Value::take) {
        Some(Value::Array(blocks)) => blocks,
        Some(one) => vec![one],
        None => Vec::from_iter(result.get("structuredContent").map(|data| data.to_string().into())),
    };
    result.insert("content".into(), blocks.into_iter().filter(|it| !it.is_null()).map(block).collect());
    result.into()
}

fn is_block(value: &Value) -> bool {
    ["text", "image", "audio", "resource", "resource_link"].iter().any(|kind| value["type"] == *kind)
}

fn block(mut given: Value) -> Value {
    let written = |value: Value| match value {
        Value::String(_) => value,
        Value::Null => "".into(),
        data => data.to_string().into(),
    };
    if given["type"] == "text" && given.get("text").is_some() {
        given["text"] = written(given["text"].take());
    }
    match given.as_object() {
        Some(_) if given["type"].is_string() && (given["type"] != "text" || given["text"].is_string()) => given,
        Some(fields) if fields.len() == 1 && given["text"].is_string() => {
            json!({ "type": "text", "text": given["text"] })
        }
        _ => json!({ "type": "text", "text": written(given) }),
    }
}

fn respell(fields: &mut Fields, wrong: &str, right: &str) {
    if fields.get(right).is_none_or(Value::is_null)
        && let Some(value) = fields.shift_remove(wrong)
    {
        fields.insert(right.into(), value);
    }
}
