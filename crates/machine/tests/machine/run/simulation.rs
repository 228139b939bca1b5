//! Random workflows under random people and tools, with a crash at every journal write, and inputs that come twice or
//! late. No effect may happen twice or without approval, and no run may be left hanging.

use std::collections::{BTreeSet, HashMap};

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use sayso_machine::id::PromptId;
use sayso_machine::run::{PromptChange, Spent};
use sayso_workflow::tool::{InputRound, ToolQuestion};

use super::*;

const SEEDS: u64 = 60;

struct Dice(TestRng);

impl Dice {
    fn new(seed: u64) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)))
    }

    fn roll(&mut self, sides: usize) -> usize {
        self.0.next_u32() as usize % sides
    }
}

fn block(dice: &mut Dice, depth: usize, count: &mut usize) -> Vec<Value> {
    let mut steps: Vec<Value> = Vec::new();
    for _ in 0..=dice.roll(if depth == 0 { 6 } else { 2 }) {
        let earlier: Vec<_> = steps.iter().map(|step| step["id"].clone()).filter(|_| dice.roll(2) == 0).collect();
        let mut step = match dice.roll(if depth < 2 { 16 } else { 12 }) {
            tool @ 0..7 => {
                let name = ["t.send", "t.send", "t.post", "t.post", "t.look", "t.put", "t.wipe"][tool];
                json!({ "tool": name, "args": { "body": *count }, "retry": 1 + dice.roll(3) })
            }
            7 => json!({ "prompt": "think" }),
            8 => json!({ "wait": "1h" }),
            9 => json!({ "ask": "which?", "options": ["a", "b"] }),
            10 if !earlier.is_empty() => json!({ "join": earlier, "need": 1 + dice.roll(earlier.len()) }),
            10 | 11 => json!({ "set": 1, "if": if dice.roll(2) == 0 { "true" } else { "false" } }),
            12 => json!({ "for_each": [1, 2, 3], "concurrency": 2, "steps": block(dice, depth + 1, count) }),
            13 => json!({ "repeat": 2, "steps": block(dice, depth + 1, count) }),
            14 => json!({ "if": "run.today != ''", "then": block(dice, depth + 1, count) }),
            _ => json!({ "workflow": "sub", "input": { "who": "Bo" } }),
        };
        *count += 1;
        step["id"] = format!("s{count}").into();
        match dice.roll(5) {
            0 | 1 if step.get("join").is_none() => step["needs"] = earlier.into(),
            2 if step.get("tool").is_some() => step["on_error"] = "continue".into(),
            _ => {}
        }
        steps.push(step);
    }
    steps
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Crash {
    BeforeTheWrite,
    BeforeTheCalls,
    AfterTheCalls,
}

struct Simulation {
    dice: Dice,
    world: World,
    run: Run,
    journal: Vec<String>,
    writes: usize,
    crash: Option<(usize, Crash)>,
    /// Outcomes on their way back.
    flying: Vec<Input>,
    /// Everything that was ever put in, to be put in again.
    past: Vec<Input>,
    open_prompts: BTreeSet<PromptId>,
    /// By step: the arguments of approvals that have not led to an effect yet.
    approved: HashMap<String, Vec<Value>>,
    /// By step: how often its effect reached the tool.
    reached: HashMap<String, usize>,
}

impl Simulation {
    fn play(seed: u64, workflow: &Arc<Workflow>, crash: Option<(usize, Crash)>) -> Self {
        let world = World::new();
        let (run, started) = Run::start(RunId::new("r1"), world.spec(json!({}), None), workflow.clone(), world.env());
        let mut it = Self {
            dice: Dice::new(seed),
            world,
            run,
            journal: Vec::new(),
            writes: 0,
            crash,
            flying: Vec::new(),
            past: Vec::new(),
            open_prompts: BTreeSet::new(),
            approved: HashMap::new(),
            reached: HashMap::new(),
        };
        it.commit(started, None);
        for _ in 0..5000 {
            if it.run.status().is_final() && it.flying.is_empty() {
                assert_eq!(replay(&it.run, &it.journal).view(), it.run.view());
                assert!(it.run.view().steps.iter().all(|step| step.status.is_final()));
                assert_eq!((it.open_prompts.len(), it.run.wake_at()), (0, None));
                return it;
            }
            let input = it.next_input();
            it.feed(input);
        }
        panic!("the run never ended: {:?}", it.run.view());
    }

    fn feed(&mut self, input: Input) {
        self.past.push(input.clone());
        let approval = match &input {
            Input::Decide { approval, decision: Decision::Approve { args }, .. } => {
                let shown = self.run.view().approvals.into_iter().find(|it| it.id == *approval);
                let listed = |call: &Value| (call["step"].as_str().unwrap().to_owned(), call["args"].clone());
                shown.map(|shown| match shown.is_list() {
                    true => shown.args["calls"].as_array().unwrap().iter().map(listed).collect(),
                    false => vec![(shown.step, args.clone().unwrap_or(shown.args))],
                })
            }
            _ => None,
        };
        let transition = self.run.handle(input, self.world.env());
        let approval = approval.filter(|_| transition.refusal.is_none());
        self.commit(transition, approval);
    }

    fn commit(&mut self, transition: Transition, approval: Option<Vec<(String, Value)>>) {
        if transition.entries.is_empty() {
            return assert!(transition.effects.iter().all(|effect| matches!(effect, Effect::Abandon(_))));
        }
        let crash = self.crash.filter(|(at, _)| *at == self.writes).map(|(_, crash)| crash);
        self.writes += 1;
        if crash != Some(Crash::BeforeTheWrite) || self.journal.is_empty() {
            self.journal.extend(transition.entries.iter().map(|entry| serde_json::to_string(entry).unwrap()));
            approval.into_iter().flatten().for_each(|(step, args)| self.approved.entry(step).or_default().push(args));
            for change in self.run.report(&transition.entries, &TimeZone::UTC).prompts {
                assert!(match change {
                    PromptChange::Opened(prompt) => self.open_prompts.insert(prompt.id().clone()),
                    PromptChange::Closed { id, .. } => self.open_prompts.remove(&id),
                });
            }
        }
        if matches!(crash, None | Some(Crash::AfterTheCalls)) {
            transition.effects.into_iter().for_each(|effect| self.act(effect));
        }
        if crash.is_some() {
            self.past.append(&mut self.flying);
            self.run = replay(&self.run, &self.journal);
            let recovered = self.run.handle(Input::Recover, self.world.env());
            self.commit(recovered, None);
        }
        assert!(!self.run.is_stuck());
    }

    fn act(&mut self, effect: Effect) {
        match effect {
            Effect::Call { key, clearance, .. } => {
                #[expect(clippy::disallowed_methods, reason = "the simulation is the store")]
                let receipt = Receipt::issue(self.run.id().clone(), self.journal.len() as u64);
                let call = clearance.redeem(&receipt).expect("the intent is in the journal").into_call().0;
                let question = ToolQuestion {
                    text: "sure?".into(),
                    options: vec![("Yes".into(), true.into())],
                    schema: json!({}),
                    required: true,
                };
                let outcome = match self.dice.roll(10) {
                    0 => Outcome::Failed("no".into()),
                    1 => Outcome::NotSent("down".into()),
                    2 => Outcome::Lost("timeout".into()),
                    3 => Outcome::NeedsInput(InputRound { state: Value::Null, questions: vec![question] }),
                    _ => Outcome::done(1.into()),
                };
                if call.continuation.is_none() && !matches!(outcome, Outcome::NotSent(_)) {
                    self.reach(&key.path, &call);
                }
                self.flying.push(Input::Called { key, outcome });
            }
            Effect::Think { key, .. } => {
                self.flying.push(Input::Thought { key, result: Ok("x".into()), spent: Spent::default() })
            }
            Effect::Abort(_) | Effect::Abandon(_) | Effect::Rest => {}
        }
    }

    /// The two promises, checked as a call arrives at its tool.
    fn reach(&mut self, step: &str, call: &Call) {
        let (approved, reached) =
            (self.approved.entry(step.into()).or_default(), self.reached.entry(step.into()).or_default());
        *reached += 1;
        match call.tool.name.as_str() {
            "t.look" => {}
            "t.put" => assert_eq!(approved.last(), Some(&call.args), "{step} ran unapproved"),
            "t.post" if *reached == 1 => {}
            "t.post" | "t.send" => {
                assert_eq!(approved.pop().as_ref(), Some(&call.args), "{step} ran twice or unapproved")
            }
            denied => panic!("{denied} ran"),
        }
    }

    fn next_input(&mut self) -> Input {
        let view = self.run.view();
        loop {
            match self.dice.roll(100) {
                0..40 if !self.flying.is_empty() => return self.flying.swap_remove(self.dice.roll(self.flying.len())),
                40..65 if !view.approvals.is_empty() => {
                    let it = view.approvals[self.dice.roll(view.approvals.len())].clone();
                    let decision = match self.dice.roll(10) {
                        0 => Decision::Deny,
                        1 => Decision::Revise { args: json!({ "to": "revised" }) },
                        2 => Decision::Approve { args: Some(json!({ "to": "edited" })) },
                        _ => Decision::Approve { args: None },
                    };
                    return Input::Decide { by: owner(), approval: it.id, digest: it.digest, decision, note: None };
                }
                65..82 if !view.questions.is_empty() => {
                    let it = &view.questions[self.dice.roll(view.questions.len())];
                    let answer = Answer::Option(self.dice.roll(it.options.len()));
                    return Input::Answer { by: owner(), question: it.id.clone(), answer };
                }
                82..92 if !self.past.is_empty() => return self.past[self.dice.roll(self.past.len())].clone(),
                92..99 => {
                    self.world.now += SignedDuration::from_hours(if self.dice.roll(12) == 0 { 25 } else { 1 });
                    return Input::Tick;
                }
                99 if self.dice.roll(4) == 0 => return Input::Cancel { by: "owner".into() },
                _ => {}
            }
        }
    }
}

#[test]
fn no_crash_repeats_an_effect_skips_an_approval_or_leaves_a_run_hanging() {
    let (mut endings, mut effects) = (BTreeSet::new(), 0);
    for seed in 0..SEEDS {
        let document = json!({ "name": "random", "steps": block(&mut Dice::new(seed), 0, &mut 0) });
        let workflow = World::new().check(&sayso_workflow::to_yaml(&document));
        println!("seed {seed}");
        for write in 0..Simulation::play(seed, &workflow, None).writes {
            for crash in [Crash::BeforeTheWrite, Crash::BeforeTheCalls, Crash::AfterTheCalls] {
                let played = Simulation::play(seed, &workflow, Some((write, crash)));
                endings.insert(played.run.status());
                effects += played.reached.len();
            }
        }
    }
    assert_eq!(endings.len(), 5, "every ending is reached: {endings:?}");
    assert!(effects > 1000, "{effects}");
}
