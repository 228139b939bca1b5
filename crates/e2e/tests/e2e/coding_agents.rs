//! The real Claude Code, Codex and Gemini CLI, each with a scripted model, in a network namespace that has only loopback.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use sayso_testkit::{Client, Process, Sayso, Server, eventually};
use serde_json::{Value, json};

use crate::outside::{installed, sayso};

const MODEL: &str = "http://127.0.0.1:9000";
const INSIDE: &str = "SAYSO_IN_NAMESPACE";

/// Runs this test again in a namespace of its own, and says whether this is that run.
fn is_in_a_namespace() -> bool {
    if std::env::var_os(INSIDE).is_some() {
        assert!(Command::new("ip").args(["link", "set", "lo", "up"]).status().unwrap().success());
        return true;
    }
    let mut again = Command::new("unshare");
    again.args(["--map-root-user", "--net"]).arg(std::env::current_exe().unwrap()).env(INSIDE, "1");
    let output = again.args(["--exact", std::thread::current().name().unwrap()]).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    false
}

struct Agent {
    key: &'static str,
    /// Its own prompts are off, as far as a hook's `allow` does not see to that.
    command: &'static [&'static str],
    settings: (&'static str, &'static str),
    shell: fn(&str) -> Value,
    /// Changes `info` to `debug` in a file.
    edit: fn(&str) -> Value,
}

struct Session {
    agent: Agent,
    sayso: Sayso,
    owner: Client,
    project: PathBuf,
    _model: Process,
}

impl Session {
    fn new(agent: Agent) -> (Self, Server) {
        let (mut sayso, modules) = (sayso(), installed("coding-agents/node_modules"));
        let claude = modules.join(format!(
            "@anthropic-ai/claude-code-linux-{}",
            std::env::consts::ARCH.replace("x86_64", "x64").replace("aarch64", "arm64")
        ));
        sayso.env(
            "PATH",
            &format!("{}:{}:{}", claude.display(), modules.join(".bin").display(), std::env::var("PATH").unwrap()),
        );
        sayso.config("[model]\nprovider = 'none'\n");
        let (project, settings) = (sayso.root().join("project"), sayso.root().join(agent.settings.0));
        [&project, settings.parent().unwrap()].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        fs::write(settings, agent.settings.1).unwrap();
        let mut model = Command::new("python3");
        model
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/coding_agents/model.py"))
            .arg(sayso.root())
            .arg("9000");
        let (model, token, server) = (Process::spawn(&mut model), sayso.token("ann", "owner"), sayso.serve());
        eventually("the model", || std::net::TcpStream::connect("127.0.0.1:9000").ok());
        (Self { owner: server.client(&token), agent, sayso, project, _model: model }, server)
    }

    fn install(&self, wait: &str) {
        let said = self.sayso.run(&["hook", "install", self.agent.key, "--wait", wait]).ok();
        assert!(said.contains("is gated"), "{said}");
    }

    /// Has the agent make `calls`, answers its cards with `decisions`, and gives what its model was told.
    fn run(&self, calls: &[Value], decisions: &[Value]) -> String {
        fs::write(self.sayso.root().join("calls.json"), json!(calls).to_string()).unwrap();
        let mut command = Command::new("sh");
        command
            .args(["-c", r#"exec "$@" </dev/null"#, "sh"])
            .args(self.agent.command)
            .current_dir(&self.project)
            .env_clear();
        command.envs(self.sayso.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.envs(["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"].map(|name| (name, MODEL)));
        command.envs(
            ["ANTHROPIC_API_KEY", "GEMINI_API_KEY", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"].map(|name| (name, "1")),
        );
        let agent = Process::spawn(command.env("GEMINI_CLI_TRUST_WORKSPACE", "true"));
        for mut decision in decisions.iter().cloned() {
            let card =
                eventually("a card", || self.owner.get("/v1/approvals?status=pending").ok()["items"].get(0).cloned());
            assert_eq!(card["workspace"], json!(self.project.canonicalize().unwrap()));
            decision["digest"] = card["digest"].clone();
            self.owner.post(&format!("/v1/approvals/{}", card["id"].as_str().unwrap()), decision).ok();
        }
        agent.finish().ok();
        fs::read_to_string(self.sayso.root().join("results.json")).unwrap()
    }

    fn has(&self, file: &str) -> bool {
        self.project.join(file).exists()
    }
}

fn is_gated(agent: Agent) {
    if !is_in_a_namespace() {
        return;
    }
    let (it, server) = Session::new(agent);
    let touch = |name: &str| (it.agent.shell)(&format!("touch {name}"));
    it.install("1m");

    let changed = json!({ "decision": "approve", "args": { "command": "touch changed", "cwd": it.project.canonicalize().unwrap() } });
    let decisions = [json!({ "decision": "approve" }), json!({ "decision": "deny", "note": "not that one" }), changed];
    let told = it.run(&["approved", "denied", "asked"].map(touch), &decisions);
    assert_eq!(["approved", "denied", "asked", "changed"].map(|file| it.has(file)), [true, false, false, true]);
    assert!(told.contains("not that one"), "{told}");
    let audit = it.sayso.run(&["audit", "export"]).ok();
    assert_eq!(["\"permitted\"", "\"made_by_agent\""].map(|action| audit.matches(action).count()), [2, 2]);

    let files = ["a.ini", "b.ini"].map(|name| it.project.join(name));
    files.iter().for_each(|file| fs::write(file, "info\n").unwrap());
    let reads = files
        .iter()
        .filter(|_| it.agent.key == "claude-code")
        .map(|file| json!({ "name": "Read", "input": { "file_path": file } }));
    let calls: Vec<_> = reads.chain(files.iter().map(|file| (it.agent.edit)(file.to_str().unwrap()))).collect();
    it.run(&calls, &[json!({ "decision": "approve_for_session" })]);
    assert_eq!(files.map(|file| fs::read_to_string(file).unwrap()), ["debug\n"; 2]);
    eventually("the session's grant ends", || (it.owner.get("/v1/grants").ok()["items"] == json!([])).then_some(()));

    it.install("2s");
    let told = it.run(&[touch("late")], &[]);
    assert!(told.contains("nobody decided in time") && !it.has("late"), "{told}");

    server.kill();
    let told = it.run(&[touch("unserved")], &[]);
    assert!(told.contains("cannot be reached") && !it.has("unserved"), "{told}");

    it.sayso.run(&["hook", "uninstall"]).ok();
    assert_eq!(fs::read_to_string(it.sayso.root().join(it.agent.settings.0)).unwrap(), it.agent.settings.1);
}

fn replacement(tool: &str, file: &str) -> Value {
    json!({ "name": tool, "input": { "file_path": file, "old_string": "info", "new_string": "debug" } })
}

#[test]
fn claude_code_is_gated() {
    is_gated(Agent {
        key: "claude-code",
        command: &["claude", "-p", "go"],
        settings: (".claude/settings.json", "{\n  \"autoUpdates\": false\n}\n"),
        shell: |command| json!({ "name": "Bash", "input": { "command": command } }),
        edit: |file| replacement("Edit", file),
    });
}

#[test]
fn codex_is_gated() {
    const CONFIG: &str = "model = 'gpt-5.5'\nmodel_provider = 'scripted'\ncheck_for_update_on_startup = false\n\
        analytics.enabled = false\n\n[model_providers.scripted]\nname = 'scripted'\nbase_url = 'http://127.0.0.1:9000/v1'\n";
    is_gated(Agent {
        key: "codex",
        command: &["codex", "exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", "go"],
        settings: (".codex/config.toml", CONFIG),
        // From another folder, which must not be taken for the project.
        shell: |command| match command {
            "touch denied" => {
                json!({ "name": "exec_command", "input": { "cmd": "touch project/denied", "workdir": ".." } })
            }
            _ => json!({ "name": "exec_command", "input": { "cmd": command } }),
        },
        edit: |file| json!({ "name": "apply_patch", "input": format!("*** Begin Patch\n*** Update File: {file}\n@@\n-info\n+debug\n*** End Patch\n") }),
    });
}

#[test]
fn gemini_cli_is_gated() {
    const SETTINGS: &str = r#"{
  "security": { "auth": { "selectedType": "gemini-api-key" } },
  "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
  "privacy": { "usageStatisticsEnabled": false }
}"#;
    is_gated(Agent {
        key: "gemini",
        command: &["gemini", "--model", "gemini-2.5-pro", "--yolo", "-p", "go"],
        settings: (".gemini/settings.json", SETTINGS),
        shell: |command| json!({ "name": "run_shell_command", "input": { "command": command } }),
        edit: |file| {
            let mut call = replacement("replace", file);
            call["input"]["instruction"] = "Change the level".into();
            call
        },
    });
}
