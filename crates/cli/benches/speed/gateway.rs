//! Times an allowed look-up through the gateway against the same call made directly.
//!
//! The server answers at once and the client does nothing else, so the difference is Sayso's. Direct and gated calls
//! take turns, so that both meet the same noise.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::wire::{read_http, write_http};

const BUDGET: Duration = Duration::from_micros(500);
const WARM_UP: usize = 200;
/// The argument that makes this program the stdio server.
pub const SERVE: &str = "serve-stdio";

/// Sends one message, and gives the answer.
type Way = Box<dyn FnMut(&str) -> Result<String>>;

pub fn serve_stdio() -> Result<()> {
    io::stdin().lines().try_for_each(|line| Ok(answer(&line?).iter().try_for_each(say)?))
}

pub fn run(calls: usize) -> Result<()> {
    let (sayso, own, upstream) = (crate::sayso(), env::current_exe()?, serve_http()?);
    sayso.config(&format!(
        "[model]\nprovider = 'none'\n[limits]\nagent_requests_per_minute = 10000000\n\
         [servers.far]\nurl = 'http://{upstream}/mcp'\nread_only = ['look']\n\
         [servers.child]\ncommand = {}\nargs = ['{SERVE}']\nread_only = ['look']\n",
        json!(own),
    ));
    let (token, server) = (sayso.token("bench", "agent"), sayso.serve());
    let gateway = server.url.trim_start_matches("http://");
    let mut bridge = sayso.command(&["gate", "child"]);
    bridge.env("SAYSO_URL", &server.url).env("SAYSO_TOKEN", &token);
    let child = || pipes(Command::new(&own).arg(SERVE));

    println!("{calls} calls each way, in ms\n\n| Client | Server | Direct | Gated | Added | Added at 99% |");
    println!("|---|---|---|---|---|---|");
    let mut worst = Duration::ZERO;
    for (name, mut direct, mut gated) in [
        ("HTTP | HTTP", http(&upstream, "/mcp", "")?, http(gateway, "/mcp/far", &token)?),
        ("HTTP | stdio", child()?, http(gateway, "/mcp/child", &token)?),
        ("`sayso gate` | stdio", child()?, pipes(&mut bridge)?),
    ] {
        let pairs = (0..WARM_UP + calls).map(|call| Ok((time(&mut direct, call)?, time(&mut gated, call)?)));
        let (direct, gated): (Vec<_>, Vec<_>) = pairs.collect::<Result<Vec<_>>>()?.into_iter().skip(WARM_UP).unzip();
        let ([direct, direct_tail], [gated, gated_tail]) = (quantiles(direct)?, quantiles(gated)?);
        let cells = [direct, gated, gated.saturating_sub(direct), gated_tail.saturating_sub(direct_tail)];
        println!("| {name} | {} |", cells.map(|it| format!("{:.3}", it.as_secs_f64() * 1000.0)).join(" | "));
        worst = worst.max(gated.saturating_sub(direct));
    }
    ensure!(worst <= BUDGET, "the gateway adds up to {worst:?} at the median, and may add {BUDGET:?}");
    Ok(())
}

/// The median and the 99th percentile.
fn quantiles(mut times: Vec<Duration>) -> Result<[Duration; 2]> {
    times.sort();
    let at = |percent: usize| times.get(times.len() * percent / 100).copied().context("no call was timed");
    Ok([at(50)?, at(99)?])
}

/// What each request of a 2026-07-28 client carries.
pub fn meta() -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    })
}

fn time(way: &mut Way, call: usize) -> Result<Duration> {
    let params = json!({ "name": "look", "arguments": { "key": call }, "_meta": meta() });
    let request = json!({ "jsonrpc": "2.0", "id": call, "method": "tools/call", "params": params }).to_string();
    let began = Instant::now();
    let answer = way(&request)?;
    let took = began.elapsed();
    ensure!(answer.contains(&format!("value of {call}")), "the call was answered with {answer}");
    Ok(took)
}

/// The child ends with its input, when the way is dropped.
fn pipes(command: &mut Command) -> Result<Way> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).context("the child has no pipes")?;
    thread::spawn(move || child.wait());
    let mut lines = BufReader::new(output).lines();
    Ok(Box::new(move |message| {
        input.write_all(format!("{message}\n").as_bytes())?;
        Ok(lines.next().context("the child ended")??)
    }))
}

fn http(address: &str, path: &str, token: &str) -> Result<Way> {
    let mut socket = BufReader::new(TcpStream::connect(address)?);
    let head = format!(
        "POST {path} HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {token}\r\nmcp-name: look\r\n\
         accept: application/json, text/event-stream\r\nmcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call"
    );
    Ok(Box::new(move |message| {
        write_http(&mut socket, &head, message)?;
        read_http(&mut socket)
    }))
}

fn serve_http() -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?.to_string();
    let serve = |socket: TcpStream| -> Result<()> {
        let mut socket = BufReader::new(socket);
        loop {
            let answer = answer(&read_http(&mut socket)?).unwrap_or_default();
            write_http(&mut socket, "HTTP/1.1 200 OK", &answer)?;
        }
    };
    thread::spawn(move || listener.incoming().flatten().for_each(|socket| drop(thread::spawn(move || serve(socket)))));
    Ok(address)
}

fn say(line: &String) -> io::Result<()> {
    writeln!(io::stdout(), "{line}")
}

/// A modern server with one tool.
fn answer(message: &str) -> Option<String> {
    let request: Value = serde_json::from_str(message).ok()?;
    let mut result = match request["method"].as_str()? {
        "server/discover" => json!({ "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} } }),
        "tools/list" => {
            let schema = json!({ "type": "object", "properties": { "key": { "type": "integer" } } });
            json!({ "tools": [{ "name": "look", "inputSchema": schema }] })
        }
        "tools/call" => {
            json!({ "content": [{ "type": "text", "text": format!("value of {}", request["params"]["arguments"]["key"]) }] })
        }
        _ => return None,
    };
    (result["resultType"], result["ttlMs"], result["cacheScope"]) = ("complete".into(), 0.into(), "private".into());
    Some(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }).to_string())
}
