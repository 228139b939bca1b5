//! The run machine, driven through one small harness with no clock, store or tool.

mod calls;
mod drafts;
mod gate;
mod gateway;
mod language;
mod lists;
mod restore;
mod rewind;
mod simulation;

use std::sync::Arc;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use sayso_machine::id::{ConversationId, RunId};
use sayso_machine::permit::{Call, Receipt};
use sayso_machine::prompt::{Answer, Approval, Decision, Settlement};
use sayso_machine::run::{CallKey, Effect, Entry, Env, Inherited, Input, Refusal, Run, RunSpec, Transition};
use sayso_machine::status::{Origin, Status, StepView};
use sayso_policy::gate::{Policy, Rule, Verdict};
use sayso_policy::principal::{Person, Principal};
use sayso_workflow::Workflow;
use sayso_workflow::expr::Expr;
use sayso_workflow::tool::{Catalog, Impact, Outcome, Tool};
use serde_json::{Value, json};

/// Everything around a run.
#[derive(Clone)]
pub struct World {
    pub now: Timestamp,
    pub catalog: Catalog,
    pub policy: Policy,
    pub draining: bool,
    pub dry: bool,
}

pub fn catalog(send_description: &str) -> Catalog {
    let schema = json!({ "type": "object", "properties": { "to": { "type": "string" }, "body": {} } });
    let tool = |name, description, impact| Arc::new(Tool::new(name, description, schema.clone(), impact));
    Catalog::new([
        tool("t.look", "", Impact::Lookup),
        tool("t.send", send_description, Impact::Effect),
        tool("t.post", "", Impact::Effect),
        tool("t.wipe", "", Impact::Effect),
        tool("t.put", "", Impact::Idempotent),
    ])
}

pub fn rule(tool: &str, when: Option<&str>, verdict: Verdict) -> Rule {
    Rule::new(tool, when.map(|source| Expr::parse(source).unwrap()), verdict, Some(format!("{tool} rule"))).unwrap()
}

pub fn owner() -> Person {
    Principal::local_owner().person().unwrap()
}

impl World {
    /// `t.send` and `t.put` ask, `t.post` is allowed, and `t.wipe` is denied.
    pub fn new() -> Self {
        let rules = vec![rule("t.post", None, Verdict::Allow), rule("t.wipe", None, Verdict::Deny)];
        Self {
            now: "2027-01-04T12:00:00Z".parse().unwrap(),
            catalog: catalog(""),
            policy: Policy { rules, ..Policy::default() },
            draining: false,
            dry: false,
        }
    }

    pub fn env(&self) -> Env<'_> {
        static UTC: TimeZone = TimeZone::UTC;
        let expire_after = Some(SignedDuration::from_hours(24));
        Env {
            now: self.now,
            zone: &UTC,
            catalog: &self.catalog,
            policy: &self.policy,
            last_call: &|_, _| None,
            expire_after,
            draining: self.draining,
        }
    }

    pub fn check(&self, source: &str) -> Arc<Workflow> {
        let sub = "name: sub\ninputs: { who: { type: string } }\noutputs: { said: '${{ steps.hi }}' }\n\
                   steps:\n  - { id: hi, set: 'hi ${{ inputs.who }}' }\n  - { id: tell, tool: t.post }";
        let env =
            sayso_workflow::Env { catalog: &self.catalog, workflows: &|name| (name == "sub").then(|| sub.into()) };
        Arc::new(sayso_workflow::check(source, &env).unwrap_or_else(|found| panic!("{found}\n{source}")))
    }

    pub fn spec(&self, input: Value, inherited: Option<Inherited>) -> RunSpec {
        let requester = Principal::local_owner();
        RunSpec {
            version: "v".into(),
            conversation: Some(ConversationId::of(&requester, "here")),
            requester,
            input,
            workspace: "/w".into(),
            vars: json!({ "today": "2027-01-04" }),
            origin: Origin::Direct,
            dry: self.dry,
            consent: None,
            inherited,
            trace: None,
        }
    }

    /// Starts a workflow with these steps.
    pub fn start(self, steps: &str) -> Bench {
        let workflow =
            self.check(&format!("name: test\n{}{steps}", if steps.contains("\nsteps:") { "" } else { "steps:" }));
        let input = workflow.bind_inputs(&Value::Null).unwrap();
        self.start_with(workflow, input, None)
    }

    pub fn start_with(self, workflow: Arc<Workflow>, input: Value, inherited: Option<Inherited>) -> Bench {
        let spec = self.spec(input, inherited);
        self.start_spec(workflow, spec)
    }

    pub fn start_spec(self, workflow: Arc<Workflow>, spec: RunSpec) -> Bench {
        let (run, transition) = Run::start(RunId::new("r1"), spec, workflow, self.env());
        let mut bench =
            Bench { world: self, run, journal: Vec::new(), calls: Vec::new(), others: Vec::new(), texts: Vec::new() };
        bench.commit(transition);
        bench
    }
}

pub fn start(steps: &str) -> Bench {
    World::new().start(steps)
}

pub struct Bench {
    pub world: World,
    pub run: Run,
    journal: Vec<String>,
    /// Every call that was permitted, in order.
    pub calls: Vec<(CallKey, Call)>,
    pub others: Vec<Effect>,
    /// What the conversation was told.
    pub texts: Vec<String>,
}

pub fn replay(run: &Run, journal: &[String]) -> Run {
    let entries = journal.iter().map(|line| serde_json::from_str::<Entry>(line).unwrap());
    Run::replay(run.id().clone(), run.workflow().clone(), entries).unwrap()
}

impl Bench {
    /// Each input meets a run that was rebuilt from the journal, and that must equal the live one.
    fn commit(&mut self, transition: Transition) -> Option<Refusal> {
        self.journal.extend(transition.entries.iter().map(|entry| serde_json::to_string(entry).unwrap()));
        let report = self.run.report(&transition.entries, &TimeZone::UTC);
        self.texts.extend(report.events.into_iter().map(|(_, event)| event.text));
        #[expect(clippy::disallowed_methods, reason = "the harness is the store")]
        let receipt = Receipt::issue(self.run.id().clone(), self.run.seq());
        for effect in transition.effects {
            match effect {
                Effect::Call { key, clearance, .. } => {
                    self.calls.push((key, clearance.redeem(&receipt).unwrap().into_call().0))
                }
                other => self.others.push(other),
            }
        }
        let rebuilt = replay(&self.run, &self.journal);
        assert_eq!(rebuilt.view(), self.run.view());
        assert_eq!(rebuilt.last_change(), self.run.last_change());
        let view = rebuilt.view();
        let asks = !view.approvals.is_empty() || !view.questions.is_empty();
        assert_eq!(rebuilt.sleeps_until(), view.wake_at.filter(|_| view.status == Status::Waiting && !asks));
        assert!(!rebuilt.is_stuck());
        self.run = rebuilt;
        transition.refusal
    }

    pub fn offer(&mut self, input: Input) -> Option<Refusal> {
        let transition = self.run.handle(input, self.world.env());
        self.commit(transition)
    }

    #[track_caller]
    pub fn feed(&mut self, input: Input) -> &mut Self {
        assert_eq!(self.offer(input), None);
        self
    }

    #[track_caller]
    pub fn approval(&self, step: &str) -> Approval {
        self.run.view().approvals.into_iter().find(|it| it.step == step).expect("the step is held")
    }

    pub fn try_decide(&mut self, approval: &Approval, decision: Decision) -> Option<Refusal> {
        let (approval, digest) = (approval.id.clone(), approval.digest.clone());
        self.offer(Input::Decide { by: owner(), approval, digest, decision, note: None })
    }

    #[track_caller]
    pub fn decide(&mut self, step: &str, decision: Decision) -> &mut Self {
        assert_eq!(self.try_decide(&self.approval(step), decision), None);
        self
    }

    #[track_caller]
    pub fn approve(&mut self, step: &str) -> &mut Self {
        self.decide(step, Decision::Approve { args: None })
    }

    pub fn try_answer(&mut self, answer: Answer) -> Option<Refusal> {
        let question = self.run.view().questions[0].id.clone();
        self.offer(Input::Answer { by: owner(), question, answer })
    }

    #[track_caller]
    pub fn settle(&mut self, step: &str, outcome: Settlement) -> &mut Self {
        self.feed(Input::Settle { by: owner(), step: step.into(), outcome })
    }

    /// Ends the step's latest call.
    #[track_caller]
    pub fn end(&mut self, step: &str, outcome: Outcome) -> &mut Self {
        let key = self.calls.iter().rfind(|(key, _)| key.path == step).expect("the step was called").0.clone();
        self.feed(Input::Called { key, outcome })
    }

    #[track_caller]
    pub fn done(&mut self, step: &str, output: impl Into<Value>) -> &mut Self {
        self.end(step, Outcome::done(output.into()))
    }

    #[track_caller]
    pub fn fail(&mut self, step: &str) -> &mut Self {
        self.end(step, Outcome::Failed("it broke".into()))
    }

    pub fn pass(&mut self, time: &str) -> &mut Self {
        self.world.now += time.parse::<SignedDuration>().unwrap();
        self.feed(Input::Tick)
    }

    #[track_caller]
    pub fn step(&self, id: &str) -> StepView {
        self.run.view().steps.into_iter().find(|step| step.id == id).expect("the step exists")
    }

    /// The steps that were called, in order.
    pub fn called(&self) -> Vec<&str> {
        self.calls.iter().map(|(key, _)| key.path.as_str()).collect()
    }

    /// The run's status, then each step's.
    pub fn state(&self) -> String {
        let view = self.run.view();
        let steps: Vec<_> = view.steps.iter().map(|step| format!("{} {}", step.id, step.status)).collect();
        format!("{}: {}", view.status, steps.join(", "))
    }

    pub fn status(&self) -> Status {
        self.run.status()
    }
}
