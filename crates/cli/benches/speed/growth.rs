//! Work whose cost could grow faster than the work does: long runs, many rules, large results and many grants.

use std::net::TcpListener;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use sayso_testkit::eventually;
use serde_json::{Value, json};

use crate::approvals::{Connection, home};
use crate::hook;
use crate::measure::{
    Report, cpu_ms, median_of, memory_mib, ms_since, peak_memory_mib, percentile, time_ms, wait_until_idle,
};
use crate::scripted::{Scripted, plan};

pub fn run() -> Result<()> {
    let mut report = Report::begin();
    for part in [waits, many_rules, live_edit, large_result, grants, first_plan] {
        if let Err(error) = part(&mut report) {
            report.fail("A part of the benchmark", &error);
        }
    }
    report.end()
}

fn waits(report: &mut Report) -> Result<()> {
    // The short run is repeated, because CPU time is counted in hundredths of a second.
    let (short, long) = (waiting_cpu_ms(250, 10)?, waiting_cpu_ms(2500, 1)?);
    report.show("CPU for a run that waits 250 times, ms", short);
    report.show("For one that waits 2,500 times, ms", long);
    report.at_most("The longer against the shorter, times", long / short, 12.0);
    Ok(())
}

fn waiting_cpu_ms(waits: usize, runs: usize) -> Result<f64> {
    let names: Vec<_> = (0..runs).map(|run| format!("waits-{run}")).collect();
    let step = json!({ "id": "rounds", "repeat": waits, "steps": [{ "id": "pause", "wait": "1ms" }] });
    let (sayso, token) = home(&Vec::from_iter(names.iter().map(|name| (name.as_str(), vec![step.clone()]))));
    let server = sayso.serve();
    let (client, before) = (server.client(&token), cpu_ms(server.process.pid())?);
    for name in &names {
        client.post("/v1/runs", json!({ "workflow": name })).ok();
        // This list is empty until the end, so asking for it costs the same for both lengths.
        eventually("the run succeeds", || {
            thread::sleep(Duration::from_millis(100));
            client.get(&format!("/v1/runs?status=succeeded&workflow={name}")).ok()["items"].get(0).map(drop)
        });
    }
    Ok((cpu_ms(server.process.pid())? - before) / runs as f64)
}

fn with_rules(count: usize) -> String {
    format!("[model]\nprovider = 'none'\n{}", String::from_iter((0..count).map(hook::rule)))
}

fn many_rules(report: &mut Report) -> Result<()> {
    let sayso = crate::sayso();
    let token = sayso.token("bench", "agent");
    sayso.config(&with_rules(10_000));
    let began = Instant::now();
    let server = sayso.serve();
    report.at_most("10,000 rules: start to ready, ms", ms_since(began), 280.0);
    let (client, project) = (server.client(&token), sayso.root().join("project"));
    let call = median_of(101, || hook::ask_server(&client, &project, "shell", &json!({ "command": "tool0 --help" })))?;
    report.at_most("10,000 rules: one call, median ms", call, 2.8);
    report.at_most("10,000 rules: memory after the calls, MiB", memory_mib(server.process.pid())?, 49.0);
    Ok(())
}

fn live_edit(report: &mut Report) -> Result<()> {
    let sayso = crate::sayso();
    let token = sayso.config(&with_rules(1000)).token("bench", "owner");
    let server = sayso.serve();
    let (mut one, mut slowest) = (Connection::open(&server, &token)?, Vec::new());
    one.greet()?;
    for count in 1001..=1005 {
        sayso.config(&with_rules(count));
        let (began, mut worst) = (Instant::now(), 0.0_f64);
        while began.elapsed() < Duration::from_millis(1500) {
            worst = worst.max(time_ms(|| one.greet())?);
        }
        let gate = server.client(&token).get("/v1/gate").ok();
        ensure!(gate["rules"].as_array().map(Vec::len) == Some(count), "an edit of the rules did not apply");
        slowest.push(worst);
    }
    let work = "The slowest greeting during a live edit of 1,000 rules, median ms of five edits";
    report.at_most(work, percentile(&mut slowest, 50)?, 20.0);
    Ok(())
}

/// One call gives at most 4 MiB, so the text is read in three parts.
fn large_result(report: &mut Report) -> Result<()> {
    let read = |id: &str| json!({ "id": id, "tool": "files.read", "args": { "path": format!("{id}.txt") } });
    let args = json!({ "path": "all.txt", "content": "${{ steps.a }}${{ steps.b }}${{ steps.c }}" });
    let write = json!({ "id": "save", "tool": "files.write", "args": args });
    let (sayso, token) = home(&[("large", vec![read("a"), read("b"), read("c"), write])]);
    for id in ["a", "b", "c"] {
        sayso.write(&format!("{id}.txt"), &format!("{}\n", id.repeat(99)).repeat(33_334));
    }
    let server = sayso.serve();
    let run = server.client(&token).post("/v1/runs?wait=true", json!({ "workflow": "large" })).ok();
    ensure!(run["approvals"][0].is_object(), "the write was not held: {}", run["error"]);
    report.at_most(
        "10 MB of results into a held write: peak memory, MiB",
        peak_memory_mib(server.process.pid())?,
        100.0,
    );
    Ok(())
}

fn grants(report: &mut Report) -> Result<()> {
    let sayso = crate::sayso();
    let (token, server) = (sayso.token("bench", "owner"), sayso.serve());
    let mut one = Connection::open(&server, &token)?;
    let add = |number: usize| {
        let terms = json!({ "tool": "files.write", "args": { "path": format!("{number}.txt") }, "free": ["content"] });
        time_ms(|| {
            let grant: Value = one.ask("POST /v1/grants", &terms.to_string())?;
            ensure!(grant["id"].is_string(), "a grant was answered with {grant}");
            Ok(())
        })
    };
    let mut times = (0..5025).map(add).collect::<Result<Vec<_>>>()?;
    let (few, many) = (percentile(&mut times[75..125], 50)?, percentile(&mut times[4975..], 50)?);
    report.show("Adding a grant to 100, median ms", few);
    report.at_most("Adding one to 5,000, median ms", many, 2.0 * few);
    Ok(())
}

fn first_plan(report: &mut Report) -> Result<()> {
    let mut home = Scripted::new(300)?;
    two_plans(report, &home, "the first start with 300 tools")?;
    two_plans(report, &home, "a restart")?;
    let silent_mirror = TcpListener::bind("127.0.0.1:0")?;
    fs::remove_dir_all(home.sayso.root().join("cache"))?;
    home.sayso.env("HF_ENDPOINT", &format!("http://{}", silent_mirror.local_addr()?)).env("SAYSO_OFFLINE", "0");
    two_plans(report, &home, "a start whose download of the search model hangs")
}

fn two_plans(report: &mut Report, home: &Scripted, start: &str) -> Result<()> {
    let server = home.sayso.serve();
    let client = server.client(&home.token);
    let first = time_ms(|| plan(&client))?;
    wait_until_idle(server.process.pid())?;
    let second = time_ms(|| plan(&client))?;
    report.at_most(&format!("The first plan after {start}, ms"), first, 500.0);
    report.show("The second, ms", second);
    Ok(())
}
