//! The loop, hooks, documents and the gateway at their usual size and ten times that, through each interface.
//!
//! The command line talks to a Sayso that is serving. The gateway offers neither the loop nor built-in tools.

use std::fs;
use std::process::Stdio;
use std::sync::atomic::Ordering;

use anyhow::{Result, ensure};
use sayso_testkit::{Client, Sayso};
use serde_json::{Value, json};

use crate::hook;
use crate::measure::{Report, median_of, wait_until_idle};
use crate::scripted::{ANSWER, REQUEST, Scripted, new_conversation, plan};

/// Ten times the work may take this many times as long.
const MOST_GROWTH: f64 = 12.0;

pub fn run() -> Result<()> {
    let mut report = Report::with_columns(&["Work", "Usual, median ms", "Tenfold", "Times"]);
    for part in [the_loop, hooks, documents] {
        if let Err(error) = part(&mut report) {
            report.fail("A part of the benchmark", &error);
        }
    }
    report.end()
}

/// Times `work` on the usual size and on the tenfold one.
fn compare<T>(report: &mut Report, name: &str, sizes: &[T; 2], work: impl Fn(&T) -> Result<()>) {
    let median = |size: &T| work(size).and_then(|()| median_of(7, || work(size)));
    match (median(&sizes[0]), median(&sizes[1])) {
        (Ok(usual), Ok(tenfold)) => {
            let times = tenfold / usual;
            report.row(name, &format!("{usual:.1} | {tenfold:.1} | {times:.1}"), times <= MOST_GROWTH);
        }
        (Err(error), _) | (_, Err(error)) => report.fail(name, &error),
    }
}

/// Unlike `Sayso::run`, this sees the command's end at once.
fn command(sayso: &Sayso, args: &[&str], expected: &str) -> Result<()> {
    let output = sayso.command(args).stdin(Stdio::null()).output()?;
    let is_right = output.status.success() && String::from_utf8_lossy(&output.stdout).contains(expected);
    ensure!(is_right, "`sayso {}` did not print `{expected}`, or failed", args.join(" "));
    Ok(())
}

fn start(client: &Client, workflow: &str, input: Value) -> Result<()> {
    let run = client.post("/v1/runs?wait=true", json!({ "workflow": workflow, "input": input })).ok();
    ensure!(run["status"] == "succeeded", "the run is {}: {}", run["status"], run["steps"][0]["error"]);
    Ok(())
}

fn the_loop(report: &mut Report) -> Result<()> {
    let homes = [Scripted::new(30)?, Scripted::new(300)?];
    let servers = homes.each_ref().map(|home| home.sayso.serve());
    let owners = [0, 1].map(|size| servers[size].client(&homes[size].token));
    for (server, owner) in servers.iter().zip(&owners) {
        plan(owner)?;
        wait_until_idle(server.process.pid())?;
    }
    compare(report, "Chat's loop, 30 and 300 tools: HTTP", &owners, plan);
    compare(report, "Chat's loop, 30 and 300 tools: command line", &homes, |home| {
        command(&home.sayso, &["chat", "--conversation", &new_conversation(), REQUEST], ANSWER)
    });
    for (work, sizes) in [("30 and 300 tools", [(0, 3), (1, 3)]), ("3 and 30 calls", [(0, 3), (0, 30)])] {
        let prepare = |&(size, calls): &(usize, usize)| {
            homes[size].calls.store(calls, Ordering::Relaxed);
            size
        };
        let name = |interface: &str| format!("An `agent` step, {work}: {interface}");
        compare(report, &name("HTTP"), &sizes, |it| start(&owners[prepare(it)], "job", json!({})));
        compare(report, &name("command line"), &sizes, |it| command(&homes[prepare(it)].sayso, &["run", "job"], ""));
    }

    let agents = [0, 1].map(|size| servers[size].client(&homes[size].sayso.token("bot", "agent")));
    for (work, method) in [("Listing 30 and 300 tools", "tools/list"), ("A look-up among them", "tools/call")] {
        compare(report, &format!("{work}: gateway"), &agents, |agent| ask_gateway(agent, method));
    }
    Ok(())
}

fn ask_gateway(agent: &Client, method: &str) -> Result<()> {
    let mut params = json!({ "_meta": crate::gateway::meta() });
    if method == "tools/call" {
        (params["name"], params["arguments"]) = ("find_0".into(), json!({}));
    }
    let agent = agent.with_header("accept", "application/json, text/event-stream").with_header("mcp-name", "find_0");
    let agent = agent.with_header("mcp-protocol-version", "2026-07-28").with_header("mcp-method", method);
    let answer =
        agent.post("/mcp/records", json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })).ok();
    ensure!(answer["result"].is_object() && answer["result"]["isError"] != true, "the answer is {answer}");
    Ok(())
}

fn hooks(report: &mut Report) -> Result<()> {
    let mut sayso = crate::sayso();
    let starter = sayso.run(&["hook", "rules"]).ok();
    // A rule that guards a file makes the gate look through each folder that is searched.
    sayso.config(&format!(
        "[model]\nprovider = 'none'\n{starter}\
         [[rules]]\ntool = 'coding_agent.{{write,edit}}'\nwhen = 'in_project'\nverdict = 'allow'\n\
         [[rules]]\ntool = 'coding_agent.read'\nwhen = 'args.path.endsWith(\".pem\")'\nverdict = 'deny'\n"
    ));
    let (token, server) = (sayso.token("bench", "agent"), sayso.serve());
    sayso.env("SAYSO_URL", &server.url).env("SAYSO_TOKEN", &token);
    let calls = |scale: usize| -> Result<_> {
        let project = sayso.root().join(format!("project-{scale}"));
        for number in 0..400 * scale {
            let folder = project.join(format!("src/{}", number / 20));
            fs::create_dir_all(&folder)?;
            fs::write(folder.join(format!("{number}.rs")), "")?;
        }
        let (file, text) = (project.join("main.rs"), hook::source(1000 * scale));
        fs::write(&file, &text)?;
        let (content, line) =
            (text.replace("let", "const"), vec!["git diff --stat src | tail -5"; 2 * scale].join(" && "));
        // Each as Claude Code gives it to the hook, and as the hook gives it to the server.
        let inputs = [
            (
                json!({ "file_path": file, "old_string": "= 500;", "new_string": "= 5;" }),
                json!({ "path": file, "old": "= 500;", "new": "= 5;" }),
            ),
            (json!({ "file_path": file, "content": content }), json!({ "path": file, "content": content })),
            (json!({ "command": line }), json!({ "command": line })),
            (json!({ "path": project, "pattern": "let" }), json!({ "path": project, "pattern": "let" })),
        ];
        Ok((project, inputs))
    };
    let (sizes, client) = ([calls(1)?, calls(10)?], server.client(&token));
    let kinds = [
        ("an edit of 1,000 lines", "Edit", "edit"),
        ("a rewrite of 1,000 lines", "Write", "write"),
        ("4 commands", "Bash", "shell"),
        ("a search of 400 files", "Grep", "read"),
    ];
    for (index, (work, theirs, ours)) in kinds.into_iter().enumerate() {
        compare(report, &format!("A hook, {work}: HTTP"), &sizes, |(project, inputs)| {
            hook::ask_server(&client, project, ours, &inputs[index].1)
        });
        compare(report, &format!("A hook, {work}: command line"), &sizes, |(project, inputs)| {
            hook::ask(&sayso, project, theirs, &inputs[index].0)
        });
    }
    Ok(())
}

fn documents(report: &mut Report) -> Result<()> {
    let (sayso, pages) = (crate::sayso(), ["10", "100"]);
    crate::python("sizes/documents.py", &[&sayso.workspace().to_string_lossy(), pages[0], pages[1]])?;
    sayso.config("[model]\nprovider = 'none'\n");
    for (name, args) in [("read", "plain: true"), ("query", "sql: SELECT sum(amount) FROM data")] {
        let step = format!("{{ id: look, tool: files.{name}, args: {{ path: '${{{{ inputs.path }}}}', {args} }} }}");
        sayso.workflow(name, &format!("name: {name}\ninputs: {{ path: string }}\nsteps: [{step}]\n"));
    }
    let (token, server) = (sayso.token("bench", "owner"), sayso.serve());
    let client = server.client(&token);
    for (tool, size, formats) in [
        ("read", "10 pages", "txt html pdf docx"),
        ("read", "2,000 rows", "xlsx xls ods"),
        ("query", "2,000 rows", "csv json xlsx"),
    ] {
        for format in formats.split(' ') {
            let (work, files) =
                (format!("`files.{tool}`, {size} of {format}"), pages.map(|it| format!("{it}.{format}")));
            compare(report, &format!("{work}: HTTP"), &files, |file| start(&client, tool, json!({ "path": file })));
            compare(report, &format!("{work}: command line"), &files, |file| {
                command(&sayso, &["run", tool, &format!("path={file}")], "")
            });
        }
    }
    Ok(())
}
