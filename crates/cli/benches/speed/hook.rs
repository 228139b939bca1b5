//! Times `sayso hook claude-code` on allowed calls, from the start of its process to its end.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use sayso_testkit::{Client, Sayso};
use serde_json::{Value, json};

use crate::measure::{percentile, time_ms};

const BUDGET_MS: f64 = 5.0;

pub fn run(calls: usize) -> Result<()> {
    println!("{calls} calls each, in ms\n\n| Rules | Call | Median | 99% |\n|---|---|---|---|");
    let mut worst: f64 = 0.0;
    for count in [0, 1000] {
        let mut sayso = crate::sayso();
        let starter = sayso.run(&["hook", "rules"]).ok();
        let edits = "[[rules]]\ntool = 'coding_agent.edit'\nwhen = 'in_project'\nverdict = 'allow'\n";
        sayso.config(&format!(
            "[model]\nprovider = 'none'\n{starter}{edits}{}",
            String::from_iter((0..count).map(rule))
        ));
        let (project, token, server) = (sayso.root().join("project"), sayso.token("bench", "agent"), sayso.serve());
        sayso.env("SAYSO_URL", &server.url).env("SAYSO_TOKEN", &token);
        let file = project.join("src/main.rs");
        fs::create_dir_all(project.join("src"))?;
        fs::write(&file, source(1000))?;
        for (name, tool, input) in [
            ("Read a file", "Read", json!({ "file_path": file })),
            (
                "Edit a file of 1,000 lines",
                "Edit",
                json!({ "file_path": file, "old_string": "= 500;", "new_string": "= 5;" }),
            ),
            ("Two commands", "Bash", json!({ "command": "git diff --stat src | tail -5" })),
        ] {
            let call = |_| time_ms(|| ask(&sayso, &project, tool, &input));
            let mut times = (0..calls).map(call).collect::<Result<Vec<_>>>()?;
            let (median, tail) = (percentile(&mut times, 50)?, percentile(&mut times, 99)?);
            println!("| {count} more | {name} | {median:.1} | {tail:.1} |");
            worst = worst.max(median);
        }
    }
    ensure!(worst <= BUDGET_MS, "an allowed call takes up to {worst:.1} ms at the median, and may take {BUDGET_MS}");
    Ok(())
}

pub fn source(lines: usize) -> String {
    String::from_iter((0..lines).map(|line| format!("let number_{line} = {line};\n")))
}

/// All are about a coding agent's tools, and half of them deny.
pub fn rule(number: usize) -> String {
    let (tool, when) = match number / 2 % 4 {
        0 => ("shell", format!("args.command.startsWith(\"tool{number} \")")),
        1 => ("shell", format!("args.command.matches(\"^git task{number}( |$)\")")),
        2 => ("read", format!("args.path.startsWith(\"/srv/{number}/\")")),
        _ => ("{write,edit}", format!("args.path.endsWith(\".kind{number}\")")),
    };
    format!("[[rules]]\ntool = 'coding_agent.{tool}'\nwhen = '{when}'\nverdict = '{}'\n", ["allow", "deny"][number % 2])
}

/// Asks as the hook does. `tool` is one of `coding_agent.*`, without that prefix.
pub fn ask_server(agent: &Client, project: &Path, tool: &str, args: &Value) -> Result<()> {
    let (hook, tool) = (json!({ "agent": "Claude Code", "home": project.parent() }), format!("coding_agent.{tool}"));
    let call = json!({ "hook": hook, "project": project, "tool": tool, "args": args });
    let answer = agent.post("/v1/coding-agent/calls", call).ok();
    ensure!(answer["decision"] == "allow", "the call was answered with {answer}");
    Ok(())
}

/// Asks as Claude Code does.
pub fn ask(sayso: &Sayso, project: &Path, tool: &str, input: &Value) -> Result<()> {
    let event = json!({ "session_id": "s", "cwd": project, "tool_name": tool, "tool_input": input }).to_string();
    let mut hook = sayso.command(&["hook", "claude-code"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    hook.stdin.take().context("the hook has no input")?.write_all(event.as_bytes())?;
    let answer = String::from_utf8(hook.wait_with_output()?.stdout)?;
    ensure!(answer.contains("\"allow\""), "the call was answered with {answer}");
    Ok(())
}
