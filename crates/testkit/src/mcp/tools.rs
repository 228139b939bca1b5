//! What the recording server's tools do.

use std::io::Write;
use std::time::Duration;

use serde_json::{Value, json};

use super::protocol::{Fault, Out, Outbox, Session};
use super::{Call, Era, Shared};

const REQUEST_STATE: &str = "sealed by the recorder";

/// A call, and which call to its tool it is, from 1.
pub(super) struct Recorded {
    call: Call,
    number: u64,
}

pub(super) fn record(shared: &Shared, params: &Value) -> Recorded {
    let call = Call {
        tool: params["name"].as_str().unwrap_or_default().into(),
        args: params["arguments"].clone(),
        responses: params.get("inputResponses").cloned(),
    };
    let mut number = 0;
    shared.state.send_modify(|state| {
        shared.log.as_file().write_all(format!("{params}\n").as_bytes()).expect("the log can be written");
        state.calls.push(call.clone());
        number = state.calls.iter().filter(|earlier| earlier.tool == call.tool).count() as u64;
    });
    Recorded { call, number }
}

/// `None` means that no answer is ever sent.
pub(super) async fn answer(
    session: &Session,
    recorded: Recorded,
    id: &Value,
    params: &Value,
    out: &Outbox,
) -> Option<Result<Value, Fault>> {
    let Recorded { call: Call { tool, args, .. }, number } = recorded;
    session.shared.state.subscribe().wait_for(|state| !state.held.contains(&tool)).await.ok()?;
    let word = |key: &str| args[key].as_str().unwrap_or_default();
    Some(Ok(match tool.as_str() {
        "send" => text(&format!("sent to {}", word("to"))),
        "post_message" => text(&format!("posted to {}", word("channel"))),
        "delete_logs" => text("deleted the logs"),
        "lookup" => structured(json!({ "key": word("key"), "value": format!("value of {}", word("key")) })),
        "channel_status" => text("connected"),
        "slow" => {
            tokio::time::sleep(Duration::from_millis(args["ms"].as_u64().unwrap_or(3_600_000))).await;
            text("finished")
        }
        "fail" => failure("it failed on purpose"),
        "flaky" if number <= args["failures"].as_u64().unwrap_or(1) => failure("not this time"),
        "flaky" => text("worked"),
        "die" => {
            let _ = out.send(Out::Stderr("dying on purpose".into()));
            let _ = out.send(Out::Die);
            return None;
        }
        "confirm" => confirm(session, &args, params, out).await?,
        "parrot" => parrot(&args, params, out),
        "env" => structured(json!(session.env)),
        "misbehave" => return misbehave(word("how"), id, out),
        _ if session.shared.state.borrow().tools.iter().any(|known| known["name"] == tool) => structured(args),
        _ => return Some(Err((-32602, format!("there is no tool `{tool}`")))),
    }))
}

/// Asks for input, and answers with the client's `action` and `content`.
async fn confirm(session: &Session, args: &Value, params: &Value, out: &Outbox) -> Option<Value> {
    let message = args["message"].as_str().unwrap_or("Go ahead?");
    let yes_or_no = json!({ "type": "object", "properties": { "ok": { "type": "boolean" } }, "required": ["ok"] });
    let era = session.shared.options.era;
    let mut request = match args.get("url") {
        Some(url) => json!({ "mode": "url", "message": message, "url": url }),
        None => json!({ "message": message, "requestedSchema": args.get("form").unwrap_or(&yes_or_no) }),
    };
    let answer = if era == Era::Legacy {
        if args.get("url").is_some() {
            request["elicitationId"] = "1".into();
        }
        session.elicit(request, out).await?
    } else if params["requestState"] != REQUEST_STATE {
        let mut round = json!({ "resultType": "input_required", "requestState": REQUEST_STATE });
        if args["state_only"] != true {
            round["inputRequests"] = json!({ "question": { "method": "elicitation/create", "params": request } });
        }
        return Some(round);
    } else {
        params["inputResponses"].get("question").cloned().unwrap_or(json!({}))
    };
    session.shared.state.send_modify(|state| state.answers.push(answer.clone()));
    Some(structured(answer))
}

/// Once a test has defined it: reports each of `progress`, and answers with `result`.
fn parrot(args: &Value, params: &Value, out: &Outbox) -> Value {
    for progress in args["progress"].as_array().into_iter().flatten() {
        let params = json!({ "progressToken": params["_meta"]["progressToken"], "progress": progress });
        let notice = json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": params });
        let _ = out.send(Out::Message(notice));
    }
    args["result"].clone()
}

fn misbehave(how: &str, id: &Value, out: &Outbox) -> Option<Result<Value, Fault>> {
    let send = |sent: Out| drop(out.send(sent));
    match how {
        "junk" => {
            for line in ["Starting up...", "", "{\"not\": \"a message\"}", "[1, 2"] {
                send(Out::Junk(line.into()));
            }
        }
        "stderr" => (0..1000).for_each(|_| send(Out::Stderr("noise ".repeat(200)))),
        "flood" => {
            send(Out::Junk("x".repeat(20 << 20)));
            return None;
        }
        "huge" => return Some(Ok(text(&"x".repeat(5 << 20)))),
        "deep" => return Some(Ok(structured((0..123).fold(json!(0), |inner, _| json!({ "a": inner }))))),
        "dense" => return Some(Ok(with(text(""), "structuredContent", json!({ "a": vec![0; 1_000_001] })))),
        "wide" => {
            let digits = "123456789012345678901234567890";
            let result = format!(r#"{{"content":[],"structuredContent":{{"id":{digits},"note":"\" {digits}"}}}}"#);
            send(Out::Junk(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)));
            return None;
        }
        "picture" => {
            let picture = json!({ "type": "image", "mimeType": "image/png", "data": "AAAA" });
            return Some(Ok(json!({ "content": [{ "type": "text", "text": "a chart" }, picture] })));
        }
        _ => return Some(Err((-32603, "an internal error".into()))),
    }
    Some(Ok(text("done")))
}

fn text(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

fn with(mut result: Value, key: &str, value: Value) -> Value {
    result[key] = value;
    result
}

fn structured(value: Value) -> Value {
    with(text(&value.to_string()), "structuredContent", value)
}

fn failure(reason: &str) -> Value {
    with(text(reason), "isError", true.into())
}
