//! Three replicas under load. Each round kills one, freezes one past its lease, and restarts the database.
//! `SAYSO_CHAOS_ROUNDS` says how many rounds.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, RwLock};
use std::time::Duration;

use sayso_testkit::{Client, eventually};
use serde_json::{Value, json};

use super::{Fleet, Replica, SHORT_LEASE, id, step};

const CLIENTS: usize = 8;
/// How many more decisions are acknowledged between one fault and the next.
const BETWEEN_FAULTS: usize = 12;
/// Each call's arguments name its run and its step. Two gates are open at once, so replicas meet in one run.
const WORKFLOW: &str = "name: chaos
steps:
  - { id: one, tool: mail.slow, args: { ms: 150, call: '${{ run.id }}/one' } }
  - { id: two, needs: [], tool: mail.slow, args: { ms: 50, call: '${{ run.id }}/two' } }
  - { id: pause, needs: [one], wait: 20ms }
  - { id: look, needs: [pause], tool: mail.lookup, args: { key: k } }
  - { id: three, needs: [look], tool: mail.parrot, args: { call: '${{ run.id }}/three', result: { content: [] } } }";

/// The clients, and a load balancer that sends them to each replica in turn unless it is known to be down.
#[derive(Default)]
struct Load {
    replicas: RwLock<[Option<Client>; 3]>,
    requests: AtomicUsize,
    /// Each approval whose decision was acknowledged, with that decision.
    decided: Mutex<Vec<(Value, &'static str)>>,
    over: AtomicBool,
}

impl Load {
    /// The status and the body, if an answer came.
    fn send(&self, method: &str, path: &str, body: Option<&Value>) -> Option<(u16, Value)> {
        let up: Vec<_> = self.replicas.read().unwrap().iter().flatten().cloned().collect();
        let replica = &up[self.requests.fetch_add(1, Ordering::Relaxed) % up.len()];
        let reply = replica.try_send(method, path, body.map(Value::to_string)).ok().map(|it| (it.status, it.body));
        if reply.as_ref().is_none_or(|(status, _)| *status >= 500) {
            std::thread::sleep(Duration::from_millis(50));
        }
        reply
    }

    /// Presses twice at once, as a client does that retries too early.
    fn decide(&self, approval: &Value, decision: &'static str) {
        let body = json!({ "decision": decision, "digest": approval["digest"] });
        let press = || {
            if matches!(self.send("POST", &format!("/v1/approvals/{}", id(approval)), Some(&body)), Some((200, _))) {
                self.decided.lock().unwrap().push((approval.clone(), decision));
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(press);
            press();
        });
    }

    fn work(&self) {
        for count in (1..).take_while(|_| !self.over.load(Ordering::SeqCst)) {
            if let Some((201, run)) = self.send("POST", "/v1/runs", Some(&json!({ "workflow": "chaos" }))) {
                self.decide(&run["approvals"][0], "approve");
                self.decide(&run["approvals"][1], if count % 4 == 0 { "deny" } else { "approve" });
                self.send("GET", &format!("/v1/runs/{}?wait=true", id(&run)), None);
            }
        }
    }

    fn route(&self, at: usize, to: Option<&Replica>) {
        self.replicas.write().unwrap()[at] = to.map(|it| it.api.clone());
    }

    fn goes_on(&self) {
        let enough = self.decided.lock().unwrap().len() + BETWEEN_FAULTS;
        eventually("decisions are taken", || (self.decided.lock().unwrap().len() >= enough).then_some(()));
    }
}

/// Ends the load, also when a fault's own wait fails the test.
struct Ending<'a>(&'a Load);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.over.store(true, Ordering::SeqCst);
    }
}

fn inflict(fleet: &Fleet, load: &Load, replicas: &mut Vec<Replica>, round: usize) {
    let (killed, frozen) = (round % 3, (round + 1) % 3);
    load.goes_on();
    let Replica { server, home, .. } = replicas.remove(killed);
    server.kill();
    load.route(killed, None);
    replicas.insert(killed, fleet.serve(home));
    load.route(killed, Some(&replicas[killed]));

    load.goes_on();
    let members = || fleet.postgres.sql(&fleet.url, "SELECT count(*) FROM sayso.documents WHERE kind = 'replica'");
    replicas[frozen].server.process.freeze();
    load.route(frozen, None);
    eventually("the frozen replica has lost its lease", || (members() == "2").then_some(()));
    replicas[frozen].server.process.thaw();
    load.route(frozen, Some(&replicas[frozen]));

    load.goes_on();
    if round.is_multiple_of(2) {
        fleet.postgres.crash()
    } else {
        fleet.postgres.stop()
    }
    fleet.postgres.resume();
    load.goes_on();
}

fn all_runs(at: &Replica) -> Vec<Value> {
    let (mut runs, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(from) = cursor {
        let page = at.api.get(&format!("/v1/runs?limit=500&cursor={from}")).ok();
        runs.extend(page["items"].as_array().unwrap().iter().cloned());
        cursor = page["next"].as_str().map(Into::into);
    }
    runs
}

#[test]
fn no_effect_happens_twice_no_acknowledged_decision_is_lost_and_no_run_is_stuck() {
    let rounds = std::env::var("SAYSO_CHAOS_ROUNDS").map_or(2, |rounds| rounds.parse().unwrap());
    let fleet = Fleet::new(&format!("{SHORT_LEASE}[[rules]]\ntool = 'mail.parrot'\nverdict = 'allow'\n"));
    for name in ["slow", "parrot"] {
        fleet.mail.define(json!({ "name": name, "inputSchema": { "type": "object" } }));
    }
    let (mut replicas, load) = (Vec::from(fleet.replicas::<3>()), Load::default());
    replicas[0].api.send("PUT", "/v1/workflows/chaos", Some(json!({ "source": WORKFLOW }).to_string())).ok();
    replicas.iter().enumerate().for_each(|(at, replica)| load.route(at, Some(replica)));
    std::thread::scope(|scope| {
        let _ending = Ending(&load);
        (0..CLIENTS).for_each(|_| drop(scope.spawn(|| load.work())));
        (0..rounds).for_each(|round| inflict(&fleet, &load, &mut replicas, round));
    });

    let calls = || {
        let mut counts = BTreeMap::<String, usize>::new();
        let named = fleet.mail.calls().into_iter().filter_map(|it| it.args["call"].as_str().map(String::from));
        named.for_each(|call| *counts.entry(call).or_default() += 1);
        counts
    };
    // What a person would do now: decide what still waits, and settle each uncertain call by what the tool received.
    let (at, mut uncertain, mut undecided) = (&replicas[0], BTreeMap::new(), BTreeMap::new());
    eventually("every run has ended", || {
        let open = ["uncertain", "waiting"].map(|it| at.items(&format!("/v1/runs?status={it}")));
        for run in open.iter().flatten() {
            for approval in run["approvals"].as_array().unwrap() {
                undecided.insert(id(approval).to_owned(), at.decide(approval, "approve").status);
            }
            for name in run["questions"].as_array().unwrap().iter().map(|it| it["step"].as_str().unwrap()) {
                let call = format!("{}/{name}", id(run));
                let outcome = if calls().contains_key(&call) { "happened" } else { "skip" };
                at.api.post(&format!("/v1/runs/{}/steps/{name}/resolve", id(run)), json!({ "outcome": outcome }));
                uncertain.insert(call, outcome);
            }
        }
        let unfinished = "SELECT count(*) FROM sayso.runs WHERE status IN ('running', 'uncertain', 'waiting')";
        (fleet.postgres.sql(&fleet.url, unfinished) == "0").then_some(())
    });

    let (runs, calls, decided) = (all_runs(at), calls(), load.decided.into_inner().unwrap());
    let runs: BTreeMap<_, _> = runs.iter().map(|run| (id(run), run)).collect();
    for run in runs.values() {
        assert!(matches!(run["status"].as_str(), Some("succeeded" | "declined")), "{run:#}");
        for name in ["one", "two", "three"] {
            let made = calls.get(&format!("{}/{name}", id(run))).copied().unwrap_or_default();
            assert_eq!(made, usize::from(step(run, name)["status"] == "succeeded"), "{name} of {run:#}");
        }
    }
    let mut acknowledged = BTreeMap::new();
    for (approval, decision) in &decided {
        let (run, name) = (approval["run"].as_str().unwrap(), approval["step"].as_str().unwrap());
        let (call, status) = (format!("{run}/{name}"), &step(runs[run], name)["status"]);
        let held = match *decision {
            "deny" => status == "declined",
            _ => status == "succeeded" || uncertain.contains_key(&call),
        };
        assert!(held && !undecided.contains_key(id(approval)), "the decision about {call} was lost");
        assert_eq!(acknowledged.insert(id(approval), decision), None, "two decisions about {call} were acknowledged");
    }
    let (duplicates, unsent) =
        (calls.values().filter(|it| **it > 1).count(), uncertain.values().filter(|it| **it == "skip"));
    println!(
        "{rounds} rounds, {} runs, {} acknowledged decisions, {} effects: {duplicates} twice, {} uncertain ({} never sent)",
        runs.len(),
        decided.len(),
        calls.len(),
        uncertain.len(),
        unsent.count(),
    );
    assert_eq!(duplicates, 0);
    assert!(!uncertain.is_empty(), "no fault fell inside a call");
    at.home.run(&["doctor"]).ok();
}
