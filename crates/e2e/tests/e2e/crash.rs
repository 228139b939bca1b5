//! Real SIGKILLs around approved calls and inside the agent loop. `SAYSO_KILLS` says how many.
//!
//! Each round approves a few held calls at once and kills the server at a moment drawn from the time that this takes
//! when undisturbed. So kills fall before the decision, between the intent and the call, and before the result.
//! In three rounds of ten, the agent loop is in the middle of something too, and must go on after the restart.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use sayso_testkit::{Client, McpServer, ModelServer, Reply, eventually};
use serde_json::{Value, json};

use crate::outside::sayso;

const CALLS_A_ROUND: usize = 3;
/// The kills are shared among homes that run side by side, since a round mostly waits for a start or for the disk.
const HOMES: usize = 3;
const WORKFLOW: &str = "name: send\nsteps: [{ id: send, tool: mail.send, args: { to: '${{ run.id }}', body: hi } }]";

fn hold(api: &Client) -> [Value; CALLS_A_ROUND] {
    std::array::from_fn(|_| api.post("/v1/runs?wait=true", json!({ "workflow": "send" })).ok()["approvals"][0].clone())
}

/// The reply's status, if there was a reply.
fn approve(api: &Client, approval: &Value, wait: bool) -> Option<u16> {
    let body = json!({ "decision": "approve", "digest": approval["digest"] }).to_string();
    let path = format!("/v1/approvals/{}?wait={wait}", approval["id"].as_str().unwrap());
    api.try_send("POST", &path, Some(body)).ok().map(|reply| reply.status)
}

fn approve_all(
    api: &Client,
    held: &[Value; CALLS_A_ROUND],
    wait: bool,
    meanwhile: impl FnOnce(),
) -> [Option<u16>; CALLS_A_ROUND] {
    std::thread::scope(|scope| {
        let replies = held.each_ref().map(|approval| scope.spawn(move || approve(api, approval, wait)));
        meanwhile();
        replies.map(|reply| reply.join().unwrap())
    })
}

fn status(api: &Client, run: &str) -> String {
    let read = || api.get(&format!("/v1/runs/{run}?wait=true")).ok()["status"].as_str().unwrap().to_owned();
    eventually("the run is taken up", || Some(read()).filter(|status| status != "running"))
}

/// Where the loop is when the server is killed.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Lookup,
    Reply,
    Effect,
}

/// One request to the loop, in a conversation of its own: a look-up, a post that needs approval, and an answer.
struct Request<'a> {
    name: String,
    phase: Phase,
    mail: &'a McpServer,
    /// The post's approval, if it was given before the kill.
    approval: Value,
}

impl<'a> Request<'a> {
    const ANSWER: &'static str = "It is posted.";

    /// Takes the loop as far as `phase`, and keeps it there.
    fn begin(api: &Client, mail: &'a McpServer, model: &ModelServer, phase: Phase, round: u32) -> Self {
        let (name, channel) = (format!("round{round}"), format!("#round{round}"));
        let asked = model.requests().len();
        model.reply(Reply::call("mail.lookup", json!({ "key": name })));
        match phase {
            Phase::Lookup => mail.hold("lookup"),
            Phase::Reply => {
                model.reply(Reply::Stall(String::new()));
            }
            Phase::Effect => mail.hold("post_message"),
        }
        model.reply(Reply::call("mail.post_message", json!({ "channel": channel, "text": "Hi" }))).reply(Self::ANSWER);

        let message = format!("look up {name}, then post Hi to {channel}");
        let (client, body) = (api.clone(), json!({ "message": message, "conversation": name, "force_plan": true }));
        let asking = std::thread::spawn(move || client.try_send("POST", "/v1/chat", Some(body.to_string())).is_ok());
        let mut request = Self { name, phase, mail, approval: Value::Null };
        match phase {
            Phase::Lookup => eventually("the look-up arrives", || (request.calls() == (1, 0)).then_some(())),
            Phase::Reply => drop(model.wait_for_requests(asked + 2)),
            Phase::Effect => {
                assert!(asking.join().unwrap());
                request.approval = request.approve_the_post(api);
                eventually("the post arrives", || (request.calls() == (1, 1)).then_some(()));
            }
        }
        request
    }

    /// After the restart, it must come to its answer with one post. Only a look-up that was cut short is made again.
    fn finish(self, api: &Client) {
        if self.phase == Phase::Effect {
            let [run, step] = ["run", "step"].map(|field| self.approval[field].as_str().unwrap());
            assert_eq!(status(api, run), "uncertain");
            api.post(&format!("/v1/runs/{run}/steps/{step}/resolve"), json!({ "outcome": "happened" })).ok();
        } else {
            self.approve_the_post(api);
        }
        self.wait_for(api, "text", Self::ANSWER);
        assert_eq!(self.calls(), (1 + usize::from(self.phase == Phase::Lookup), 1), "in {}", self.name);
    }

    /// How many look-ups and how many posts the tool got for this request.
    fn calls(&self) -> (usize, usize) {
        let (calls, channel) = (self.mail.calls(), format!("#{}", self.name));
        let count = |field: &str, value: &str| calls.iter().filter(|call| call.args[field] == value).count();
        (count("key", &self.name), count("channel", &channel))
    }

    fn approve_the_post(&self, api: &Client) -> Value {
        self.wait_for(api, "type", "plan");
        let turn = api.post("/v1/chat", json!({ "message": "1", "conversation": self.name })).ok();
        let approval = turn["events"].as_array().unwrap().iter().find(|it| it["type"] == "approval").unwrap();
        assert_eq!(approve(api, approval, false), Some(200));
        approval.clone()
    }

    fn wait_for(&self, api: &Client, field: &str, value: &str) {
        eventually(&format!("an event of {} has the {field} {value:?}", self.name), || {
            let events = api.get(&format!("/v1/conversations/{}/events", self.name)).ok();
            events["items"].as_array().unwrap().iter().any(|it| it[field] == value).then_some(())
        });
    }
}

/// What the kills in one home came to.
#[derive(Default)]
struct Tally {
    /// The status of each approved run, and whether the tool got its call.
    ended: Vec<(String, bool)>,
    duplicates: usize,
    undecided: usize,
    forgotten: usize,
    in_the_loop: Vec<Phase>,
}

fn kill_in_one_home(rounds: impl Iterator<Item = u32>) -> Tally {
    let (sayso, mail, model) = (sayso(), McpServer::start(), ModelServer::start());
    sayso.config(&format!("{}{}trust_read_only = true", model.toml(), mail.stdio_toml("mail")));
    sayso.workflow("send", WORKFLOW);
    let token = sayso.token("pat", "owner");
    let mut server = sayso.serve();
    let (mut api, mut window) = (server.client(&token), Duration::ZERO);
    let (mut tally, mut ended) = (Tally::default(), BTreeMap::new());

    for (index, round) in rounds.enumerate() {
        if index % 10 == 0 {
            let (held, began) = (hold(&api), Instant::now());
            approve_all(&api, &held, true, || ());
            window = began.elapsed();
        }
        let phase = [Phase::Lookup, Phase::Reply, Phase::Effect].get(round as usize % 10).copied();
        let request = phase.map(|phase| Request::begin(&api, &mail, &model, phase, round));
        let held = hold(&api);
        // Multiples of the golden ratio cover the window evenly, for any number of kills.
        let replies = approve_all(&api, &held, false, || {
            std::thread::sleep(window.mul_f64((f64::from(round) * 0.618_033_988_75).fract() * 1.2));
            server.kill();
        });
        mail.release();

        server = sayso.serve();
        api = server.client(&token);
        // Whoever saw the server die presses the button again, whether or not the first press counted.
        let again = approve_all(&api, &held, true, || ());
        for ((approval, first), second) in held.iter().zip(replies).zip(again) {
            let run = approval["run"].as_str().unwrap();
            tally.undecided += usize::from(second == Some(200));
            tally.forgotten += usize::from(second == Some(200) && first == Some(200));
            ended.insert(run.to_owned(), status(&api, run));
        }
        if let Some(request) = request {
            tally.in_the_loop.push(request.phase);
            request.finish(&api);
        }
    }

    let mut calls = BTreeMap::<String, usize>::new();
    mail.calls_to("send").iter().for_each(|args| *calls.entry(args["to"].as_str().unwrap().into()).or_default() += 1);
    // Counted once more, since a later restart must not repeat a post either.
    assert_eq!(mail.calls_to("post_message").len(), tally.in_the_loop.len());
    let uncertain = ended.values().filter(|status| *status == "uncertain").count();
    assert_eq!(sayso.run(&["approvals", "--json"]).json()["questions"].as_array().unwrap().len(), uncertain);
    sayso.run(&["doctor"]).ok();
    tally.duplicates = calls.values().filter(|count| **count > 1).count();
    tally.ended = ended.into_iter().map(|(run, status)| (status, calls.contains_key(&run))).collect();
    tally
}

#[test]
fn no_kill_repeats_or_loses_an_approved_call() {
    let kills: u32 = std::env::var("SAYSO_KILLS").map_or(30, |kills| kills.parse().unwrap());
    let homes: [_; HOMES] =
        std::array::from_fn(|home| std::thread::spawn(move || kill_in_one_home((0..kills).skip(home).step_by(HOMES))));
    let tallies = homes.map(|home| home.join()).map(Result::unwrap);

    let sum = |of: &dyn Fn(&Tally) -> usize| tallies.iter().map(of).sum::<usize>();
    let count = |status: &str, called: bool| {
        sum(&|it| it.ended.iter().filter(|run| run.0 == status && run.1 == called).count())
    };
    let (made, arrived, unsent) = (count("succeeded", true), count("uncertain", true), count("uncertain", false));
    let (calls, duplicates, undecided) = (sum(&|it| it.ended.len()), sum(&|it| it.duplicates), sum(&|it| it.undecided));
    let lost = calls - made - arrived - unsent + sum(&|it| it.forgotten);
    let [lookups, replies, effects] = [Phase::Lookup, Phase::Reply, Phase::Effect]
        .map(|phase| sum(&|it| it.in_the_loop.iter().filter(|other| **other == phase).count()));
    println!(
        "{kills} kills around {calls} calls: {duplicates} duplicates, {lost} silent losses, {} uncertain \
         ({arrived} reached the tool, {unsent} did not), {undecided} approved again after the restart",
        arrived + unsent,
    );
    println!(
        "{} of them fell inside the loop: {lookups} in a look-up, {replies} in a model's reply, {effects} in an effect",
        lookups + replies + effects,
    );
    assert_eq!((duplicates, lost), (0, 0));
    assert!(made > 0 && undecided + arrived + unsent > 0, "no kill fell inside a call");
    assert!(lookups > 0 && replies > 0 && effects > 0, "no kill fell inside one of the loop's phases");
}
