//! How a message and its headers are read.

use axum::http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Value, json};

use super::message::{Fault, MODERN, Message};
use super::{BRIDGE_HEADER, SESSION_HEADER, headers, session};

fn header_map(pairs: &[(&'static str, &str)]) -> HeaderMap {
    let header =
        |&(name, value): &(&'static str, &str)| (HeaderName::from_static(name), HeaderValue::from_str(value).unwrap());
    pairs.iter().map(header).collect()
}

/// What `body` is taken for, in a form that can be compared.
fn read(body: &str, pairs: &[(&'static str, &str)]) -> Value {
    match Message::read(body.as_bytes(), &header_map(pairs)) {
        Message::Request(it) => {
            let era = if it.is_modern { "modern" } else { "legacy" };
            json!([era, it.id, it.params, it.capabilities])
        }
        Message::Response { id, result } => json!(["response", id, result]),
        Message::Cancel(id) => json!(["cancel", id]),
        Message::Notice => json!(["notice"]),
        Message::Malformed(id, fault) => json!([fault.status.as_u16(), id, fault.code()]),
    }
}

fn modern_call(version: &str) -> String {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": { "roots": {} },
    });
    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "send", "_meta": meta } })
        .to_string()
}

#[test]
fn a_broken_message_is_refused_under_its_id_if_it_has_one() {
    for (body, id, code) in [
        ("{", None, -32700),
        ("", None, -32700),
        ("[]", None, -32600),
        ("{}", None, -32600),
        (r#"{"id":1,"method":"ping"}"#, Some(1), -32600),
        (r#"{"jsonrpc":"2.0","id":1}"#, Some(1), -32600),
        (r#"{"jsonrpc":"2.0","id":true,"method":"ping"}"#, None, -32600),
        (r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":{"n":123456789012345678901234}}"#, Some(1), -32600),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":[1]}"#, Some(1), -32602),
        (r#"{"jsonrpc":"2.0","id":1,"method":"server/discover","params":{}}"#, Some(1), -32602),
    ] {
        assert_eq!(read(body, &[]), json!([400, id, code]), "{body}");
    }
}

#[test]
fn requests_responses_and_notifications_are_told_apart() {
    for (fields, taken_for) in [
        (r#""id":"a","method":"ping""#, json!(["legacy", "a", {}, null])),
        (r#""id":1,"result":{"action":"accept"}"#, json!(["response", 1, { "action": "accept" }])),
        (r#""id":1,"error":{"code":-1}"#, json!(["response", 1, null])),
        (r#""method":"notifications/cancelled","params":{"requestId":7}"#, json!(["cancel", 7])),
        (r#""method":"notifications/initialized""#, json!(["notice"])),
    ] {
        assert_eq!(read(&format!(r#"{{"jsonrpc":"2.0",{fields}}}"#), &[]), taken_for, "{fields}");
    }
}

#[test]
fn a_modern_requests_headers_must_say_what_its_body_does() {
    let (call, mismatch) = (modern_call(MODERN), json!([400, 1, -32020]));
    let right = [(headers::VERSION, MODERN), ("mcp-method", "tools/call"), ("mcp-name", "send")];
    let accepted = json!(["modern", 1, { "name": "send" }, { "roots": {} }]);
    assert_eq!(read(&call, &right), accepted);
    for (at, wrong) in ["2025-11-25", "tools/list", "lookup"].into_iter().enumerate() {
        let (mut differing, mut lacking, mut doubled) = (right, right.to_vec(), right.to_vec());
        differing[at].1 = wrong;
        lacking.remove(at);
        doubled.push(differing[at]);
        for pairs in [differing.to_vec(), lacking, doubled] {
            assert_eq!(read(&call, &pairs), mismatch, "{pairs:?}");
        }
    }
    // The bridge may leave a header out, but not send a wrong one.
    assert_eq!(read(&call, &[(BRIDGE_HEADER, "1")]), accepted);
    assert_eq!(read(&call, &[(BRIDGE_HEADER, "1"), ("mcp-name", "lookup")]), mismatch);
    assert_eq!(read(&modern_call("2031-01-01"), &[(headers::VERSION, "2031-01-01")]), json!([400, 1, -32022]));
}

#[test]
fn an_argument_that_the_schema_marks_must_be_in_its_header() {
    let schema = json!({ "properties": {
        "region": { "x-mcp-header": "Region" },
        "limits": { "properties": { "count": { "x-mcp-header": "Count" } } },
    } });
    let (region, count) = ("mcp-param-region", "mcp-param-count");
    for (args, header, agrees) in [
        (json!({ "region": "Bonn" }), Some((region, "Bonn")), true),
        (json!({ "region": "Köln" }), Some((region, "=?base64?S8O2bG4=?=")), true),
        (json!({ "region": "Köln" }), Some((region, "Bonn")), false),
        (json!({ "region": "Köln" }), None, false),
        (json!({}), None, true),
        (json!({}), Some((region, "Bonn")), false),
        (json!({}), Some((region, "=?base64?!?=")), false),
        (json!({ "limits": { "count": 3 } }), Some((count, "3")), true),
        (json!({ "limits": { "count": 3 } }), Some((count, "4")), false),
    ] {
        let checked = headers::check_arguments(&header_map(header.as_slice()), &schema, &args);
        assert_eq!(checked.as_ref().err().map(Fault::code), (!agrees).then_some(-32020), "{args} {header:?}");
    }
}

#[test]
fn a_legacy_sessions_id_carries_only_the_capabilities_that_are_passed_on() {
    let id = session::new_id(&json!({ "elicitation": { "form": { "a": 1 }, "other": {} }, "experimental": {} }));
    let ping = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
    let within = |id: &str| read(ping, &[(SESSION_HEADER, id), (headers::VERSION, "2025-06-18")]);
    assert_eq!(within(&id), json!(["legacy", 1, {}, { "elicitation": { "form": {} } }]));
    assert_eq!(within("unknown"), json!([404, 1, -32600]));
}
