//! `sayso hook`, given the events that coding agents send.

mod failing;
mod install;
mod judging;
mod waiting;

use std::fs;
use std::path::PathBuf;

use sayso_testkit::{Client, Process, Sayso, Server, eventually};
use serde_json::{Value, json};

use crate::scene::{assert_has, decide, id, sayso};

/// A served home with an owner, and a project beside it.
struct Coding {
    server: Server,
    sayso: Sayso,
    owner: Client,
    project: PathBuf,
}

impl Coding {
    fn new(settings: &str) -> Self {
        let mut sayso = sayso();
        sayso.config(&format!("[model]\nprovider = 'none'\n{settings}"));
        let project = sayso.root().canonicalize().unwrap().join("project");
        fs::create_dir_all(project.join("src")).unwrap();
        fs::create_dir(project.join(".git")).unwrap();
        let ignored = [(".env", "KEY=hunter2\n"), (".gitignore", ".env\ntarget/\n")];
        for (file, text) in [("src/a.ini", "[log]\nlevel = info\n"), ("src/b.py", "")].into_iter().chain(ignored) {
            fs::write(project.join(file), text).unwrap();
        }
        let (owner, agent, server) = (sayso.token("ann", "owner"), sayso.token("bot", "agent"), sayso.serve());
        sayso.env("SAYSO_URL", &server.url).env("SAYSO_TOKEN", &agent);
        Self { owner: server.client(&owner), server, sayso, project }
    }

    fn with_starter_rules() -> Self {
        Self::new(&sayso().run(&["hook", "rules"]).ok())
    }

    fn event(&self, tool: &str, input: Value) -> Value {
        json!({ "session_id": "s1", "cwd": self.project, "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input })
    }

    fn bash(&self, command: &str) -> Value {
        self.event("Bash", json!({ "command": command }))
    }

    fn start(&self, agent: &str, event: &Value) -> Pending {
        let (mut command, file) = (self.sayso.command(&["hook", agent]), tempfile::NamedTempFile::new().unwrap());
        fs::write(&file, event.to_string()).unwrap();
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", r#"exec "$@" < "$0""#]).arg(file.path()).arg(command.get_program()).args(command.get_args());
        shell
            .env_clear()
            .envs(command.current_dir(&self.project).get_envs().filter_map(|(name, it)| Some((name, it?))));
        Pending { process: Process::spawn(&mut shell).into(), _event: file }
    }

    fn cards(&self) -> Vec<Value> {
        self.owner.get("/v1/approvals?status=pending").ok()["items"].as_array().unwrap().clone()
    }

    fn card(&self) -> Value {
        eventually("a card", || self.cards().pop())
    }

    /// Claude Code's hook's answer, or else the card that it waits for.
    fn ask(&self, event: &Value) -> Result<Value, (Pending, Value)> {
        let hook = self.start("claude-code", event);
        match eventually("an answer or a card", || self.cards().pop().map(Some).or(hook.has_answered().then_some(None)))
        {
            Some(card) => Err((hook, card)),
            None => Ok(hook.answer()),
        }
    }

    /// `allow`, `deny` or `ask`.
    fn verdict(&self, event: &Value) -> String {
        match self.ask(event) {
            Ok(answer) => decision(&answer).into(),
            Err((hook, card)) => {
                self.owner.post(&format!("/v1/runs/{}/cancel", card["run"].as_str().unwrap()), json!({})).ok();
                assert_eq!(decision(&hook.answer()), "deny");
                "ask".into()
            }
        }
    }

    fn audit(&self, action: &str) -> Vec<Value> {
        let mut entries = self.owner.get("/v1/audit?limit=500").ok()["items"].as_array().unwrap().clone();
        entries.retain(|it| it["action"] == action);
        entries
    }
}

struct Pending {
    process: Box<Process>,
    _event: tempfile::NamedTempFile,
}

impl Pending {
    fn has_answered(&self) -> bool {
        self.process.stdout().ends_with('\n')
    }

    /// Null if it printed nothing.
    fn answer(self) -> Value {
        serde_json::from_str(&self.process.finish().ok()).unwrap_or_default()
    }
}

fn decision(answer: &Value) -> &str {
    let places = [&answer["hookSpecificOutput"]["permissionDecision"], &answer["decision"], &answer["permission"]];
    places.into_iter().find_map(Value::as_str).unwrap_or("nothing")
}
