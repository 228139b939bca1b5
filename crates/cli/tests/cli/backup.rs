//! `sayso backup` and `sayso restore`, on SQLite.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Instant;

use sayso_testkit::{McpServer, Sayso, TIMEOUT, eventually};
use serde_json::{Value, json};

use crate::rig::{ALLOW_SEND, Rig, assert_says, assert_status, id, step};
use crate::scene::{assert_has, sayso};

/// Takes a backup, and gives its path.
pub fn back_up(sayso: &Sayso) -> String {
    let file = sayso.root().join("backup.tar").display().to_string();
    sayso.run(&["backup", &file]).ok();
    file
}

fn go_back(rig: &mut Rig, file: &str) -> Value {
    rig.take_server().kill();
    let restored = rig.cli(&["restore", file, "--replace"]);
    rig.serve();
    restored
}

#[test]
fn calls_that_went_out_after_the_backup_are_not_sent_again() {
    let allow_bo = format!("{ALLOW_SEND}when = \"args.to == 'bo'\"\n");
    let mut rig = Rig::new(&allow_bo);
    let held = rig.start("letter");
    let allowed = rig.run(
        "steps: [{ id: sure, ask: Now? }, { id: nap, wait: 50ms }, { id: send, tool: mail.send, args: { to: bo, body: B } }]",
    );
    let file = back_up(&rig.sayso);
    let go_on = |rig: &Rig| rig.cli(&["answer", id(&allowed["questions"][0]), "yes"]);
    rig.approve(&held);
    go_on(&rig);
    rig.until(&allowed, "succeeded");
    assert_eq!(rig.sent(), ["ann", "bo"]);

    assert_eq!(go_back(&mut rig, &file)["unfinished_runs"], 2);
    let run = rig.get(&held);
    assert_status(&run, "uncertain");
    assert_says(
        run["questions"][0]["question"].as_str().unwrap(),
        &["came back from a backup", "mail.send", "\"ann\""],
    );
    assert_eq!(crate::scene::decide(&rig.api(), &held["approvals"][0], "approve").status, 409);
    rig.sayso.run(&["answer", id(&allowed["questions"][0]), "yes"]);
    assert_status(step(&rig.until(&allowed, "uncertain"), "send"), "uncertain");
    assert_eq!(rig.sent().len(), 2);

    assert_status(&rig.act(&held, "steps/send/resolve", json!({ "outcome": "happened" })), "succeeded");
    let again = rig.act(&allowed, "steps/send/resolve", json!({ "outcome": "retry" }));
    assert_status(&rig.approve(&again), "succeeded");
    assert_eq!(rig.sent(), ["ann", "bo", "bo"]);
    rig.sayso.run(&["audit", "verify"]).ok();
}

#[test]
fn a_schedule_that_fell_due_since_the_backup_does_not_fire_for_it() {
    let mut rig = Rig::idle(McpServer::start(), ALLOW_SEND);
    let schedule = rig.cli(&["schedule", "add", "letter", "in 3 seconds"]);
    let file = back_up(&rig.sayso);
    rig.serve();
    eventually("it fires", || (rig.sent().len() == 1).then_some(()));
    assert_eq!(go_back(&mut rig, &file)["skipped_schedules"], 1);
    let owner = rig.anonymous().with_token(&rig.sayso.token("owner", "owner"));
    let told = owner.get("/v1/conversations/default/events").ok().to_string();
    assert_has(&told, &format!("`sayso schedule run {}` runs it now", id(&schedule)));
    assert_status(&rig.api().get(&format!("/v1/schedules/{}", id(&schedule))).ok(), "ended");
    assert_eq!((rig.items("/v1/runs").len(), rig.sent().len()), (0, 1));
}

#[test]
fn a_plan_that_was_open_cannot_be_started_by_a_yes() {
    let mut rig = Rig::new("");
    rig.say("check cpu and memory and save the result to report.txt");
    let file = back_up(&rig.sayso);
    go_back(&mut rig, &file);
    rig.say("run");
    assert_eq!(rig.items("/v1/runs"), [Value::Null; 0]);
}

#[test]
fn a_backup_is_private_and_brings_the_home_back_elsewhere() {
    let rig = Rig::new("");
    let done = rig.approve(&rig.start("letter"));
    fs::write(rig.sayso.home().join("telegram-token"), "secret").unwrap();
    rig.sayso.write("large.bin", "not the home's own");
    back_up(&rig.sayso);
    let (file, other) = (back_up(&rig.sayso), sayso());
    other.run(&["restore", &file]).ok();

    assert_eq!(other.run(&["runs", id(&done), "--json"]).json(), done);
    assert_eq!(other.serve().client(&rig.token).get("/v1/runs").status, 200);
    for name in ["sayso.toml", "workflows/letter.yaml", "telegram-token"] {
        assert_eq!(fs::read(other.home().join(name)).unwrap(), fs::read(rig.sayso.home().join(name)).unwrap());
    }
    for path in [file.into(), other.home().join("telegram-token"), other.home().join("sayso.db")] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{path:?}");
    }
    assert_eq!(other.read("large.bin"), None);
}

#[test]
fn nothing_is_replaced_unasked_and_what_is_replaced_is_kept() {
    let mut rig = Rig::new("");
    let file = back_up(&rig.sayso);
    let later = rig.start("letter");
    assert_has(&rig.sayso.run(&["restore", &file, "--replace"]).stderr, "held by `sayso serve`");
    rig.take_server().kill();
    assert_has(&rig.sayso.run(&["restore", &file]).stderr, "`--replace`");
    let notes = rig.sayso.write("notes.txt", "mine");
    assert_has(&rig.sayso.run(&["backup", notes.to_str().unwrap()]).stderr, "is not an earlier backup");
    assert_status(&rig.cli(&["runs", id(&later)]), "waiting");

    let restored = rig.cli(&["restore", &file, "--replace"]);
    assert_has(&rig.sayso.run(&["runs", id(&later)]).stderr, "there is no run");
    assert_status(&rig.cli(&["runs", id(&later), "--home", restored["replaced"].as_str().unwrap()]), "waiting");
    let approve = ["approve", id(&later["approvals"][0]), "--home", restored["replaced"].as_str().unwrap()];
    assert_has(&rig.sayso.run(&approve).stderr, "can only be read");
    assert_eq!(rig.sayso.read("notes.txt").unwrap(), "mine");
}

#[test]
fn a_damaged_or_newer_backup_is_refused_by_name() {
    let (source, target) = (sayso(), sayso());
    source.config("timezone = 'UTC'").token("ann", "owner");
    let whole = fs::read(back_up(&source)).unwrap();
    let changed = |from: &[u8], to: &[u8]| {
        let at = whole.windows(from.len()).position(|window| window == from).unwrap();
        [&whole[..at], to, &whole[at + to.len()..]].concat()
    };
    let cases = [
        (whole[..whole.len() / 2].to_vec(), "is damaged"),
        (whole[..600].to_vec(), "is damaged"),
        (changed(b"token_created", b"token_revoked"), "`sayso.db` does not match its checksum"),
        (changed(b"'UTC'", b"'CET'"), "`sayso.toml` does not match its checksum"),
        (changed(b"\"format\": 1", b"\"format\": 7"), "has format 7"),
        (b"my notes".to_vec(), "is not a Sayso backup"),
    ];
    for (content, expected) in cases {
        fs::write(target.workspace().join("old.tar"), content).unwrap();
        let output = target.run(&["restore", "old.tar"]);
        assert_eq!(output.code, Some(1));
        assert_says(&output.stderr, &["`old.tar`", expected]);
        let mut left: Vec<_> = fs::read_dir(target.home()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        left.sort();
        assert_eq!(left, ["lock", "workflows", "workspace"]);
    }
}

#[test]
fn a_dash_is_not_taken_for_the_name_of_a_backup() {
    assert_has(&sayso().run(&["backup", "-"]).stderr, "cannot go to standard output");
}

#[test]
fn an_empty_store_does_not_replace_a_backup() {
    let source = sayso();
    source.token("ann", "owner");
    let (file, wiped) = (back_up(&source), sayso());
    let before = fs::read(&file).unwrap();
    assert_has(&wiped.run(&["backup", &file]).stderr, "the store is empty");
    assert_eq!(fs::read(&file).unwrap(), before);
}

#[test]
fn a_restore_revives_nothing_that_was_taken_away_since() {
    let mut rig = Rig::new("[[rules]]\ntool = 'files.write'\nverdict = 'allow'\n");
    let api = rig.api();
    let token = rig.sayso.token("bot", "agent");
    let grant = rig.cli(&["grant", "add", "mail.send", "--free", "to,body", "--caller", "pat"]);
    let schedule = rig.cli(&["schedule", "add", "letter", "every day at 8"]);
    let link = api.post("/v1/people", json!({ "name": "bo", "role": "owner" })).ok();
    let file = back_up(&rig.sayso);

    api.send("DELETE", "/v1/people/bo", None).ok();
    for command in [["token", "revoke", "bot"], ["grant", "revoke", id(&grant)], ["schedule", "remove", id(&schedule)]]
    {
        rig.cli(&command);
    }
    let settings = crate::servers::settings(&rig.sayso);
    rig.sayso.config(&settings.replace("'allow'", "'deny'")).run(&["pause"]).ok();

    let restored = go_back(&mut rig, &file);
    assert_says(&restored["ended"].to_string(), &["a token of bot", id(&grant), "the account of bo", id(&schedule)]);
    assert_eq!(rig.anonymous().with_token(&token).get("/v1/runs").status, 401);
    let code = link["url"].as_str().unwrap().rsplit('#').next();
    assert_eq!(rig.anonymous().post("/v1/sign-in", json!({ "code": code })).status, 401);
    assert_eq!((rig.items("/v1/grants").len(), &rig.items("/v1/schedules")[0]["status"]), (0, &json!("paused")));
    let gate = rig.api().get("/v1/gate").ok();
    assert_eq!(
        json!([gate["paused"]["by"], gate["rules"]]),
        json!(["owner", [{ "number": 1, "verdict": "deny", "text": "deny files.write" }]])
    );
    assert_eq!(fs::read_to_string(rig.sayso.home().join("sayso.toml.from-backup")).unwrap(), settings);
    assert_eq!(rig.anonymous().with_token(&rig.sayso.token("bot", "agent")).get("/v1/session").ok()["name"], "bot#2");
}

#[test]
fn a_restore_keeps_the_rules_that_ask_or_deny_of_both_files() {
    let (sayso, deny) = (sayso(), |tool: &str| {
        format!("[[rules]]\ntool = '{tool}'\nverdict = 'deny'\n[[rules.examples]]\ntool = '{tool}'\n")
    });
    sayso.config(&format!("timezone = 'UTC'\n{}[model]\nprovider = 'none'", deny("files.move"))).token("ann", "owner");
    let file = back_up(&sayso);
    sayso.config(&deny("files.delete")).run(&["rules"]).ok();
    fs::remove_file(sayso.home().join("sayso.toml")).unwrap();
    sayso.run(&["restore", &file, "--replace"]).ok();
    assert_says(&sayso.run(&["rules"]).ok(), &["deny files.move", "deny files.delete"]);
    assert_has(&crate::servers::settings(&sayso), "timezone = 'UTC'");
}

#[test]
fn a_restore_over_a_store_that_cannot_be_read_ends_all_access_and_pauses() {
    let mut rig = Rig::idle(McpServer::start(), "");
    let file = back_up(&rig.sayso);
    fs::write(rig.sayso.home().join("sayso.db"), "damaged").unwrap();
    assert_says(&rig.sayso.run(&["restore", &file, "--replace"]).ok(), &["a token of pat", "is paused"]);
    rig.serve();
    assert_eq!(rig.api().get("/v1/runs").status, 401);
}

fn entries(folder: &Path, prefix: &str) -> usize {
    fs::read_dir(folder).unwrap().flatten().filter(|it| it.file_name().to_string_lossy().starts_with(prefix)).count()
}

/// Starts a command, and kills it as soon as `is_time`.
fn kill_when(sayso: &Sayso, command: &[&str], is_time: impl Fn() -> bool) {
    let (process, began) = (sayso.spawn(command), Instant::now());
    while !is_time() {
        assert!(began.elapsed() < TIMEOUT, "{}", process.stderr());
    }
    process.kill();
}

#[test]
fn a_restore_that_is_killed_leaves_the_old_home_or_the_new_one_whole() {
    let sayso = sayso();
    let (home, files) = (sayso.home(), 0..200);
    let fill = |state: &str| {
        files.clone().for_each(|n| fs::write(home.join(format!("note{n}")), state).unwrap());
        sayso.token(state, "agent");
    };
    fill("then");
    let file = back_up(&sayso);
    let is_aside = |name: &str| {
        fs::read_dir(&home)
            .unwrap()
            .flatten()
            .any(|it| it.file_name().to_string_lossy().starts_with("before") && it.path().join(name).exists())
    };
    let moments: [&dyn Fn() -> bool; 4] = [
        &|| entries(&home, ".sayso-partial-") > 0,
        &|| entries(&home, ".sayso-restoring") + entries(&home, "before") > 0,
        &|| is_aside("sayso.db"),
        &|| is_aside("note100"),
    ];
    for (moment, is_time) in moments.into_iter().enumerate() {
        fill("now");
        kill_when(&sayso, &["restore", &file, "--replace"], is_time);
        let tokens = sayso.run(&["token", "list"]).ok();
        let state = if moment == 0 { "now" } else { "then" };
        assert!(tokens.contains("then") && tokens.contains("now") == (moment == 0), "{moment}: {tokens}");
        assert!(files.clone().all(|n| fs::read_to_string(home.join(format!("note{n}"))).unwrap() == state), "{moment}");
        assert_eq!(entries(&home, ".sayso-"), 0);
        for aside in fs::read_dir(&home).unwrap().flatten().filter(|it| it.path().join("replaced.txt").exists()) {
            assert_eq!(entries(&aside.path(), "note"), files.len());
            fs::remove_dir_all(aside.path()).unwrap();
        }
    }
}

#[test]
fn what_a_killed_backup_left_is_cleared_by_the_next_command() {
    let sayso = sayso();
    sayso.token("ann", "owner");
    fs::write(sayso.home().join("large"), vec![0; 32 << 20]).unwrap();
    let (folder, file) = (sayso.root(), sayso.root().join("backup.tar"));
    let has_a_copy = || {
        fs::read_dir(folder)
            .unwrap()
            .flatten()
            .any(|it| it.path() != sayso.home() && it.path().join("sayso.db").exists())
    };
    kill_when(&sayso, &["backup", file.to_str().unwrap()], has_a_copy);
    assert_eq!(entries(folder, ".sayso-partial-"), 1);
    sayso.run(&["runs"]).ok();
    assert_eq!([folder, &sayso.home()].map(|it| entries(it, ".sayso-partial-")), [0, 0]);
}
