//! Three replicas under load. Each round kills one, freezes one past its lease, cuts one off from the database past
//! its lease, restarts the database, and fails it over to a synchronous standby.
//! `SAYSO_CHAOS_ROUNDS` says how many rounds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, RwLock};
use std::time::Duration;

use sayso_testkit::{Client, Host, Postgres, Replication, eventually};
use serde_json::{Value, json};

use super::{Fleet, Replica, SHORT_LEASE, id, step};

const CLIENTS: usize = 8;
/// Clients that start their runs in one conversation, so that several replicas add to its events at once.
const TALKERS: usize = 2;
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

    fn talk(&self) {
        while !self.over.load(Ordering::SeqCst) {
            if let Some((200, turn)) = self.send("POST", "/v1/chat", Some(&json!({ "message": "/run chaos" }))) {
                let cards = turn["events"].as_array().unwrap().iter().filter(|it| it["type"] == "approval");
                cards.for_each(|card| self.decide(card, "approve"));
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    fn follow(&self, mut follower: Follower) -> Follower {
        while !self.over.load(Ordering::SeqCst) {
            if let Some((200, page)) = self.send("GET", &follower.next_page(), None) {
                follower.seen.extend_from_slice(page["items"].as_array().unwrap());
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        follower
    }

    fn route(&self, at: usize, to: Option<&Replica>) {
        self.replicas.write().unwrap()[at] = to.map(|it| it.api.clone());
    }

    fn goes_on(&self) {
        let enough = self.decided.lock().unwrap().len() + BETWEEN_FAULTS;
        eventually("decisions are taken", || (self.decided.lock().unwrap().len() >= enough).then_some(()));
    }
}

/// Reads a numbered list page by page, and never looks back.
struct Follower {
    /// It lacks only the number after which the page begins.
    path: &'static str,
    seen: Vec<Value>,
}

impl Follower {
    fn new(path: &'static str) -> Self {
        Self { path, seen: Vec::new() }
    }

    fn next_page(&self) -> String {
        format!("{}{}", self.path, self.seen.last().map_or(0, |it| it["seq"].as_u64().unwrap()))
    }

    fn read_to_the_end(mut self, at: &Replica) -> Vec<Value> {
        loop {
            let page = at.items(&self.next_page());
            if page.is_empty() {
                return self.seen;
            }
            self.seen.extend(page);
        }
    }

    /// Gives all that it saw, which must be what a reader finds who begins only now.
    fn assert_missed_none(self, at: &Replica) -> Vec<Value> {
        let path = self.path;
        assert!(!self.seen.is_empty(), "nothing came from {path} under load");
        let (whole, seen) = (Self::new(path).read_to_the_end(at), self.read_to_the_end(at));
        let identity = |it: &Value| ["seq", "at", "type", "hash"].map(|field| it[field].clone());
        for (place, item) in whole.iter().enumerate() {
            assert_eq!(seen.get(place).map(identity), Some(identity(item)), "the follower of {path} went astray");
        }
        seen
    }
}

/// Ends the load, also when a fault's own wait fails the test.
struct Ending<'a>(&'a Load);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.over.store(true, Ordering::SeqCst);
    }
}

fn inflict(fleet: &Fleet, standby: &Postgres, host: &Host, load: &Load, replicas: &mut Vec<Replica>, round: usize) {
    let (killed, frozen, cut_off) = (round % 3, (round + 1) % 3, (round + 2) % 3);
    let wait_for_leases = |count: &str, what: &str| {
        eventually(what, || (fleet.sql("SELECT count(*) FROM sayso.replicas") == count).then_some(()));
    };
    load.goes_on();
    let Replica { server, home, .. } = replicas.remove(killed);
    server.kill();
    load.route(killed, None);
    replicas.insert(killed, fleet.serve(home));
    load.route(killed, Some(&replicas[killed]));

    load.goes_on();
    replicas[frozen].server.process.freeze();
    load.route(frozen, None);
    wait_for_leases("2", "the frozen replica has lost its lease");
    replicas[frozen].server.process.thaw();
    load.route(frozen, Some(&replicas[frozen]));
    wait_for_leases("3", "the thawed replica has a new lease");

    load.goes_on();
    host.cut(cut_off);
    load.route(cut_off, None);
    wait_for_leases("2", "the replica that is cut off has lost its lease");
    load.goes_on();
    host.heal(cut_off);
    load.route(cut_off, Some(&replicas[cut_off]));
    wait_for_leases("3", "the replica that was cut off has a new lease");

    load.goes_on();
    let is_even = round.is_multiple_of(2);
    let (primary, standby) = if is_even { (&fleet.postgres, standby) } else { (standby, &fleet.postgres) };
    if is_even {
        primary.crash()
    } else {
        primary.stop()
    }
    primary.resume();

    load.goes_on();
    primary.crash();
    standby.promote();
    primary.follow(standby);
    load.goes_on();
    wait_for_leases("3", "every replica has found the new primary");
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
    let Some(host) = Host::with_links(3) else { return };
    let settings = format!("{SHORT_LEASE}[[rules]]\ntool = 'mail.parrot'\nverdict = 'allow'\n");
    let address = format!("${{DATABASE_HOST:-{}}}", host.address(0));
    let (fleet, standby) =
        Fleet::with_standby(Postgres::start_on(&host), Replication::Synchronous, &address, &settings);
    for name in ["slow", "parrot"] {
        fleet.mail.define(json!({ "name": name, "inputSchema": { "type": "object" } }));
    }
    let serve_over = |link| {
        let mut home = fleet.home();
        home.env("DATABASE_HOST", &host.address(link));
        fleet.serve(home)
    };
    let (mut replicas, load) = (Vec::from([0, 1, 2].map(serve_over)), Load::default());
    replicas[0].api.send("PUT", "/v1/workflows/chaos", Some(json!({ "source": WORKFLOW }).to_string())).ok();
    replicas.iter().enumerate().for_each(|(at, replica)| load.route(at, Some(replica)));
    let [trail, conversation] = std::thread::scope(|scope| {
        let (load, ending) = (&load, Ending(&load));
        (0..CLIENTS).for_each(|_| drop(scope.spawn(move || load.work())));
        (0..TALKERS).for_each(|_| drop(scope.spawn(move || load.talk())));
        let followers = ["/v1/audit?limit=500&cursor=", "/v1/conversations/default/events?after="]
            .map(|path| scope.spawn(move || load.follow(Follower::new(path))));
        (0..rounds).for_each(|round| inflict(&fleet, &standby, &host, load, &mut replicas, round));
        drop(ending);
        followers.map(|follower| follower.join().unwrap())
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
        (fleet.sql(unfinished) == "0").then_some(())
    });

    eventually("the trail is sealed", || (fleet.sql("SELECT count(*) FROM sayso.unsealed") == "0").then_some(()));
    let (trail, conversation) = (trail.assert_missed_none(at), conversation.assert_missed_none(at));
    let audited: BTreeSet<_> = trail.iter().filter_map(|entry| entry["run"].as_str()).collect();

    let (runs, calls, decided) = (all_runs(at), calls(), load.decided.into_inner().unwrap());
    let runs: BTreeMap<_, _> = runs.iter().map(|run| (id(run), run)).collect();
    for run in runs.values() {
        assert!(matches!(run["status"].as_str(), Some("succeeded" | "declined")), "{run:#}");
        assert!(audited.contains(id(run)), "the audit trail lacks {run:#}");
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
    println!("followers missed none of {} audit entries and {} events", trail.len(), conversation.len());
    assert_eq!(duplicates, 0);
    assert!(!uncertain.is_empty(), "no fault fell inside a call");
    at.home.run(&["doctor"]).ok();
}
