//! Runs under kills, timeouts, stops and a full disk.

use sayso_testkit::{Client, McpServer, Process, eventually};
use serde_json::{Value, json};

use crate::rig::{Rig, assert_says, assert_status, id, step};

/// A run of `letter` whose approved call has reached the tool, which does not answer.
fn in_mid_call(rig: &Rig) -> Value {
    let run = rig.start("letter");
    rig.mail.hold("send");
    rig.release(&run);
    rig.mail.wait_for_calls(2);
    run
}

#[test]
fn a_kill_just_after_the_decision_gives_one_call_or_an_uncertain_run() {
    let mut rig = Rig::new("");
    let run = rig.start("letter");
    rig.release(&run);
    rig.serve();
    let (run, sent) = (rig.get(&run), rig.sent().len());
    assert!(
        matches!((run["status"].as_str(), sent), (Some("succeeded"), 1) | (Some("uncertain"), 0 | 1)),
        "{sent}: {run:#}"
    );
}

#[test]
fn a_call_that_a_kill_cut_short_is_uncertain_until_a_person_settles_it() {
    for (outcome, calls) in [("happened", 1), ("skip", 1), ("retry", 2)] {
        let mut rig = Rig::new("");
        let run = in_mid_call(&rig);
        rig.serve();
        rig.mail.release();
        assert_status(&rig.get(&run), "uncertain");
        rig.serve();
        assert_status(step(&rig.get(&run), "send"), "uncertain");

        let mut run = rig.cli(&["resolve", id(&run), "send", outcome]);
        assert_eq!(rig.sent().len(), 1, "{outcome}");
        if outcome == "retry" {
            run = rig.approve(&run);
        }
        assert_status(&run, "succeeded");
        assert_eq!(step(&run, "after")["output"], if outcome == "retry" { "sent to ann" } else { "nothing" });
        assert_eq!((rig.sent().len(), rig.mail.calls_to("lookup").len()), (calls, 1));
    }
}

#[test]
fn a_denied_retry_does_not_say_that_nothing_happened() {
    let rig = Rig::new(crate::rig::ALLOW_SEND);
    rig.mail.hold("send");
    rig.workflow("w", "steps: [{ id: send, tool: mail.send, args: { to: ann, body: hi }, timeout: 1s }]");
    rig.say("/run w");
    rig.say("retry");
    assert_says(&rig.say("no"), &["was not made again", "may have happened"]);
}

#[test]
fn a_write_that_outlasts_its_timeout_is_not_repeated_and_its_late_result_is_kept() {
    let rig = Rig::new(crate::rig::ALLOW_SEND);
    rig.mail.hold("send");
    rig.workflow("w", "steps: [{ id: send, tool: mail.send, args: { to: ann, body: hi }, timeout: 2s, retry: 3 }]");
    assert_says(&rig.say("/run w"), &["1 Happened", "2 Retry", "3 Skip"]);
    let run = rig.items("/v1/runs?status=uncertain").remove(0);

    rig.mail.release();
    rig.hears("default", "answered after all");
    let run = rig.get(&run);
    assert_eq!(
        (&run["status"], &step(&run, "send")["late_result"]["output"]),
        (&json!("uncertain"), &json!("sent to ann"))
    );
    rig.say("/approvals");
    assert_says(&rig.say("happened"), &["succeeded"]);
    assert_eq!(rig.sent(), ["ann"]);
}

#[test]
fn a_look_up_that_a_kill_cut_short_is_done_again() {
    let mut rig = Rig::new("");
    rig.mail.hold("lookup");
    let run = rig.api().post("/v1/runs", json!({ "workflow": "letter" })).ok();
    rig.mail.wait_for_calls(1);
    rig.serve();
    rig.mail.wait_for_calls(2);
    rig.mail.release();
    assert_status(&rig.approve(&rig.until(&run, "waiting")), "succeeded");
}

#[test]
fn a_timer_outlives_a_kill() {
    let mut rig = Rig::new("");
    let run = rig.run("steps: [{ id: pause, wait: 2s }, { id: look, tool: mail.lookup, args: { key: k } }]");
    assert_status(&run, "waiting");
    rig.serve();
    rig.mail.wait_for_calls(1);
    rig.until(&run, "succeeded");
}

#[test]
fn a_cancel_reaches_the_tool_and_leaves_the_call_uncertain() {
    let rig = Rig::new("");
    let run = rig.act(&in_mid_call(&rig), "cancel", json!({}));
    rig.mail.wait_for_cancellations(1);
    assert_status(step(&rig.until(&run, "uncertain"), "send"), "uncertain");
    let run = rig.act(&run, "steps/send/resolve", json!({ "outcome": "skip" }));
    assert_status(&run, "cancelled");
    assert_status(step(&run, "after"), "cancelled");
}

#[test]
fn sigterm_lets_a_call_in_flight_finish() {
    let mut rig = Rig::new("");
    let (run, api) = (in_mid_call(&rig), rig.api());
    let server = rig.take_server();
    std::thread::scope(|scope| {
        let stopping = scope.spawn(|| server.terminate().ok());
        eventually("no more work is taken", || {
            (!api.try_send("GET", "/healthz", None).is_ok_and(|it| it.status == 200)).then_some(())
        });
        rig.mail.release();
        stopping.join().unwrap();
    });
    rig.serve();
    assert_eq!(step(&rig.until(&run, "succeeded"), "after")["output"], "sent to ann");
    assert_eq!(rig.sent(), ["ann"]);
}

#[test]
fn doctor_names_a_run_whose_worker_is_gone_and_no_other() {
    let mut rig = Rig::new("");
    let (orphan, parked) = (in_mid_call(&rig), rig.start("letter"));
    assert_says(&rig.sayso.run(&["doctor"]).ok(), &["none is stuck"]);
    rig.take_server().kill();
    let found = rig.sayso.run(&["doctor"]);
    assert_says(&found.stdout, &[id(&orphan), "its worker is gone"]);
    assert_eq!((found.code, found.stdout.contains(id(&parked))), (Some(1), false));

    rig.serve();
    rig.until(&orphan, "uncertain");
    assert_says(&rig.sayso.run(&["doctor"]).ok(), &["none is stuck"]);
}

/// A limit on the size of files stands in for a full disk, since making one takes privileges.
fn serve_with_little_room(rig: &Rig) -> (Process, Client) {
    let serve = rig.sayso.command(&[]);
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", r#"trap '' XFSZ; ulimit -S -f 4000; exec "$0" serve --listen 127.0.0.1:0"#])
        .arg(serve.get_program());
    let mut server = Process::spawn(limited.envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?)))));
    server.wait_for_stderr("http://");
    let api = Client::new(&format!("http://{}", server.wait_for_stderr("\n").trim())).with_token(&rig.token);
    (server, api)
}

#[test]
fn a_full_store_is_not_ready_starts_no_call_and_still_takes_a_pause() {
    let mut rig = Rig::idle(McpServer::start(), crate::rig::ALLOW_SEND);
    let (server, api) = serve_with_little_room(&rig);
    let limit = |size: &str| {
        let set = std::process::Command::new("prlimit").args(["--pid", &server.pid().to_string(), size]).status();
        assert!(set.unwrap().success());
    };
    api.get("/healthz").ok();
    limit("--fsize=0:");
    assert_eq!(api.post("/v1/gate/pause", json!({})).ok()["paused"]["by"], "pat");
    assert_eq!(api.get("/healthz").status, 503);
    assert_eq!(api.post("/v1/runs", json!({ "workflow": "letter" })).status, 507);
    let lookup = json!({ "name": "lookup", "arguments": { "key": "k" } });
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": lookup });
    assert_says(&api.post("/mcp/mail", call).body.to_string(), &["no call starts"]);
    assert_eq!(rig.mail.calls(), []);

    limit("--fsize=unlimited:");
    eventually("it is ready again", || (api.get("/healthz").status == 200).then_some(()));
    server.kill();
    rig.serve();
    assert_says(rig.start("letter")["approvals"][0]["reason"].as_str().unwrap(), &["paused"]);
    rig.cli(&["resume"]);
    assert_eq!(rig.sent(), ["ann"]);
    assert_eq!(rig.items("/v1/audit?limit=500").iter().filter(|it| it["action"] == "paused").count(), 1);
}

#[test]
fn a_store_that_cannot_grow_refuses_new_work_and_loses_nothing() {
    let mut rig = Rig::idle(McpServer::start(), "");
    let (server, api) = serve_with_little_room(&rig);
    rig.workflow("w", "steps: [{ id: send, tool: mail.send, args: { to: '${{ run.id }}', body: hi } }]");
    let starts = (0..5000).map(|_| api.post("/v1/runs?wait=true", json!({ "workflow": "w" })));
    let mut acknowledged = Vec::new();
    let refusal = starts
        .filter_map(|it| {
            if it.status == 201 {
                acknowledged.push(it.body);
                None
            } else {
                Some(it)
            }
        })
        .next();
    let refusal = refusal.expect("the store never filled up");
    assert!(refusal.status >= 500 && acknowledged.len() > 3, "{refusal:?}");
    assert_eq!(api.get("/v1/runs?limit=1").ok()["items"][0]["id"], acknowledged.last().unwrap()["id"]);

    let decide = |run: &&Value| {
        let approval = &run["approvals"][0];
        api.post(
            &format!("/v1/approvals/{}", id(approval)),
            json!({ "decision": "approve", "digest": approval["digest"] }),
        )
        .status
            == 200
    };
    let approved: Vec<&Value> = acknowledged.iter().filter(decide).collect();
    assert!(approved.len() < acknowledged.len());
    server.kill();

    rig.serve();
    assert_eq!(rig.items("/v1/runs?limit=500").len(), acknowledged.len());
    for run in &acknowledged {
        if approved.contains(&run) {
            assert!(matches!(rig.get(run)["status"].as_str(), Some("succeeded" | "uncertain")));
        } else {
            assert!(!rig.sent().contains(&run["id"]));
            assert_status(&rig.approve(run), "succeeded");
        }
        assert!(rig.sent().iter().filter(|to| **to == run["id"]).count() <= 1);
    }
    rig.sayso.run(&["doctor"]).ok();
}

#[test]
fn stored_bytes_grow_in_step_with_the_steps() {
    let stored = |steps: u64| {
        let mut rig = Rig::new("");
        let run = rig.run(&format!(
            "steps: [{{ id: each, for_each: 'lists.range({steps})', concurrency: 50, tool: time.now }}]"
        ));
        assert_eq!(rig.until(&run, "succeeded")["tool_calls"], steps);
        rig.take_server().terminate().ok();
        let files = std::fs::read_dir(rig.sayso.home()).unwrap().map(Result::unwrap);
        let store = files.filter(|file| file.file_name().to_string_lossy().starts_with("sayso.db"));
        store.map(|file| file.metadata().unwrap().len()).sum::<u64>()
    };
    let [small, medium, large] = [100, 1000, 10_000].map(stored);
    println!("bytes for 100, 1,000 and 10,000 steps: {small}, {medium}, {large}");
    let (early, late) = ((medium - small) / 900, (large - medium) / 9000);
    assert!(late <= early * 5 / 4 && late < 3000, "{early} and then {late} bytes a step");
}

#[test]
fn a_command_names_a_server_that_is_suspended_and_goes_on_when_it_wakes() {
    let sayso = crate::scene::sayso();
    let server = sayso.serve();
    server.process.freeze();
    let mut command = sayso.spawn(&["runs"]);
    command.wait_for_stderr(&format!("(process {}), which does not answer", server.process.pid()));
    server.process.thaw();
    command.finish().ok();
}
