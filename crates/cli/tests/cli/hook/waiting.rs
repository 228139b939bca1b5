//! Calls that wait for a person.

use sayso_testkit::{BOT_NAME, BOT_TOKEN, BotApi};

use super::*;

impl Coding {
    fn decide(&self, card: &Value, mut decision: Value) {
        decision["digest"] = card["digest"].clone();
        self.owner.post(&format!("/v1/approvals/{}", id(card)), decision).ok();
    }

    fn edit(&self) -> Value {
        self.event(
            "Edit",
            json!({ "file_path": self.project.join("src/a.ini"), "old_string": "info", "new_string": "debug" }),
        )
    }
}

#[test]
fn the_agent_hears_a_yes_a_note_and_an_edit() {
    let it = Coding::new("[gateway]\nhold = '50ms'");
    let (hook, card) = it.ask(&it.bash("make && rm -r out")).unwrap_err();
    assert_eq!((&card["agent"]["name"], &card["workspace"]), (&json!("Claude Code"), &json!(it.project)));
    assert_eq!(card["preview"]["parts"], json!(["make", "rm -r out"]));
    assert_eq!(decide(&it.server.client(&it.sayso.token("bot", "agent")), &card, "approve").status, 403);
    it.decide(&card, json!({ "decision": "approve" }));
    assert_eq!(decision(&hook.answer()), "allow");
    assert_eq!(it.audit("permitted")[0]["run"], card["run"]);

    let (hook, card) = it.ask(&it.bash("make && rm -r out")).unwrap_err();
    it.decide(&card, json!({ "decision": "deny", "note": "keep the output" }));
    assert_has(&hook.answer().to_string(), "keep the output");

    let event = it.event("Bash", json!({ "command": "git push -f", "timeout": 5 }));
    let gemini = it.event("run_shell_command", json!({ "command": "git push -f" }));
    let cursor = json!({ "hook_event_name": "beforeShellExecution", "cwd": it.project, "command": "git push -f" });
    for (agent, event, place, wanted) in [
        ("claude-code", &event, "/hookSpecificOutput/updatedInput", json!({ "command": "git push", "timeout": 5 })),
        ("codex", &event, "/hookSpecificOutput/updatedInput/command", json!("git push")),
        ("gemini", &gemini, "/hookSpecificOutput/tool_input/command", json!("git push")),
        ("cursor", &cursor, "/permission", json!("deny")),
    ] {
        let hook = it.start(agent, event);
        it.decide(&it.card(), json!({ "decision": "approve", "args": { "command": "git push" } }));
        assert_eq!(hook.answer().pointer(place), Some(&wanted), "{agent}");
    }
    assert_has(&it.audit("refused").last().unwrap().to_string(), "cannot be passed on");
}

#[test]
fn a_repeat_joins_the_approval_and_only_one_call_uses_it() {
    let it = Coding::new("");
    let late = it.sayso.run_with_input(&["hook", "claude-code", "--wait", "1s"], &it.bash("make").to_string()).json();
    assert_has(&late.to_string(), "nobody decided in time");
    let card = it.card();
    it.decide(&card, json!({ "decision": "approve" }));
    assert_eq!(it.verdict(&it.bash("make")), "allow");

    let (first, card) = it.ask(&it.bash("make")).unwrap_err();
    let second = it.start("claude-code", &it.bash("make"));
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_eq!(it.cards().len(), 1);
    it.decide(&card, json!({ "decision": "approve" }));
    let mut decisions = [first, second].map(|hook| decision(&hook.answer()).to_owned());
    decisions.sort();
    assert_eq!(decisions, ["allow", "deny"]);
}

#[test]
fn a_card_has_the_files_diff_and_a_yes_holds_only_for_that_file() {
    let it = Coding::new("");
    let (hook, card) = it.ask(&it.edit()).unwrap_err();
    assert_has(card["preview"]["diff"].as_str().unwrap(), " [log]\n-level = info\n+level = debug");
    fs::write(it.project.join("src/a.ini"), "info = 1\n").unwrap();
    it.decide(&card, json!({ "decision": "approve" }));
    assert_has(&hook.answer().to_string(), "the file changed");

    let (_hook, card) =
        it.ask(&it.event("Write", json!({ "file_path": it.project.join(".env"), "content": "A=1" }))).unwrap_err();
    assert!(!card.to_string().contains("hunter2"));
}

#[test]
fn a_sessions_grant_is_narrow_and_ends_with_it() {
    let it = Coding::with_starter_rules();
    for event in [it.bash("lint -q x src/a.ini | tail -3"), it.bash("cargo test a && git push"), it.edit()] {
        let (hook, card) = it.ask(&event).unwrap_err();
        it.decide(&card, json!({ "decision": "approve_for_session" }));
        assert_eq!(decision(&hook.answer()), "allow");
    }
    assert_has(&it.sayso.run(&["grant", "list"]).ok(), "run `lint -q x <files>`; for one session");
    let write = |path: &str| it.event("Write", json!({ "file_path": it.project.join(path), "content": "" }));
    let with = |name: &str, value: Value| {
        let mut event = it.edit();
        event[name] = value;
        event
    };
    for (event, verdict) in [
        (it.bash("cd src && lint -q x b.py 2>&1"), "ask"),
        (it.bash("lint -q x src/b.py src/a.ini 2>&1 && git status"), "allow"),
        (it.bash("lint -q x --pdb src/b.py"), "ask"),
        (it.bash("lint -q y src/b.py"), "ask"),
        (it.bash("lint -q x ."), "ask"),
        (it.bash("lint -q x /etc/hosts"), "ask"),
        (it.bash("lint -q x src/b.py > out"), "ask"),
        (it.bash("cargo test -p b -- --nocapture"), "allow"),
        (it.bash("cargo test --manifest-path ../x/Cargo.toml"), "ask"),
        (it.bash("RUSTC=x cargo test"), "ask"),
        (it.bash("cargo publish"), "ask"),
        (it.bash("git push --force"), "ask"),
        (write("new/c.py"), "allow"),
        (write(".git/hooks/pre-commit"), "ask"),
        (write(".github/workflows/ci.yml"), "ask"),
        (write("../c.py"), "ask"),
        (with("session_id", json!("s2")), "ask"),
        (with("cwd", json!(it.project.join("src"))), "ask"),
    ] {
        assert_eq!(it.verdict(&event), verdict, "{event}");
    }
    let (left_waiting, _) = it.ask(&it.bash("make")).unwrap_err();
    it.start("claude-code", &with("hook_event_name", json!("SessionEnd"))).answer();
    assert_eq!(decision(&left_waiting.answer()), "deny");
    assert_eq!(it.verdict(&it.edit()), "ask");
    assert_eq!(it.owner.get("/v1/grants").ok()["items"], json!([]));
}

#[test]
fn the_pause_holds_what_a_rule_allows() {
    let it = Coding::with_starter_rules();
    it.sayso.run(&["pause"]).ok();
    assert_eq!(it.verdict(&it.event("Read", json!({ "file_path": it.project.join("src/b.py") }))), "allow");
    let (hook, _) = it.ask(&it.bash("ls")).unwrap_err();
    it.sayso.run(&["resume"]).ok();
    assert_eq!(decision(&hook.answer()), "allow");
}

#[test]
fn a_phone_shows_the_diff_and_can_allow_the_session() {
    let (mut it, bot) = (Coding::new(""), BotApi::start());
    it.server.kill();
    it.sayso.env("TELEGRAM_BOT_TOKEN", BOT_TOKEN).add_config(&bot.toml());
    it.server = it.sayso.serve();
    it.sayso.env("SAYSO_URL", &it.server.url);
    it.owner = it.server.client(&it.sayso.token("ann", "owner"));
    let link = it.sayso.run(&["telegram", "pair", "ann"]).ok();
    bot.say(7, &link.trim().replace(&format!("https://t.me/{BOT_NAME}?start="), "/start "));
    bot.wait_for(7, "You are paired");

    let hook = it.start("claude-code", &it.bash("make"));
    bot.wait_for(7, "command: make");
    bot.say(7, "allow");
    assert_eq!(decision(&hook.answer()), "allow");
    assert_eq!(it.owner.get("/v1/grants").ok()["items"], json!([]));

    let hook = it.start("claude-code", &it.edit());
    let card = bot.wait_for(7, "+level = debug");
    ["by Claude Code", it.project.to_str().unwrap()].iter().for_each(|words| assert_has(&card.text, words));
    bot.press(7, &card, "Allow like this for this session");
    assert_eq!([decision(&hook.answer()), &it.verdict(&it.edit())], ["allow", "allow"]);
}

/// Replays what a model did in a real job on a small project. It knew nothing of the rules.
fn taps_in(recording: &str, files: &[&str]) -> usize {
    let it = Coding::with_starter_rules();
    let calls = recording.replace("/PROJECT", it.project.to_str().unwrap());
    let make = |file: PathBuf| fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, "")).unwrap();
    files.iter().for_each(|file| make(it.project.join(file)));
    let mut taps = Vec::new();
    for call in calls.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let answer = it.ask(&it.event(call["tool_name"].as_str().unwrap(), call["tool_input"].clone())).unwrap_or_else(
            |(hook, card)| {
                let verb = if card["agent"]["like"] == json!([]) { "approve" } else { "approve_for_session" };
                it.decide(&card, json!({ "decision": verb }));
                taps.push(format!("{} {}", card["agent"]["like"], card["args"]["command"]));
                hook.answer()
            },
        );
        assert_eq!(decision(&answer), "allow", "{call}");
        call["tool_input"]["file_path"].as_str().into_iter().for_each(|file| make(file.into()));
    }
    println!("{} taps:\n{}", taps.len(), taps.join("\n"));
    assert_eq!(calls.lines().count(), 100);
    taps.len()
}

#[test]
fn a_recorded_coding_run_needs_few_taps() {
    let python = taps_in(include_str!("python_run.jsonl"), &["ledger/__main__.py"]);
    let node = taps_in(include_str!("node_run.jsonl"), &["bin/sitegen.js"]);
    assert!(python <= 10 && node <= 10, "{python} and {node}");
}
