//! A settings file that is lost, and the record of changes to one.

use std::fs;

use sayso_testkit::{McpServer, Sayso};
use serde_json::{Value, json};

use crate::scene::{Scene, assert_has, sayso, start};

const DENY: &str = "[[rules]]\ntool = 'files.delete'\nverdict = 'deny'\n";

fn verdict(sayso: &Sayso) -> Value {
    sayso.run(&["rules", "explain", "files.delete", "--json"]).json()["verdict"].take()
}

#[test]
fn nothing_starts_without_the_last_rules_until_the_owner_says_so() {
    for left in [None, Some(""), Some("\n"), Some("\u{feff}"), Some("# Sayso's settings.\n")] {
        let sayso = sayso();
        assert_eq!(verdict(sayso.config(DENY)), "deny");
        let file = sayso.home().join("sayso.toml");
        left.map_or_else(|| fs::remove_file(&file), |left| fs::write(&file, left)).unwrap();
        for command in
            ["serve --listen 0", "chat hello", "doctor --listen 0", "mcp add a --no-check -- b", "backup b.tar"]
        {
            let refused = sayso.run(&command.split(' ').collect::<Vec<_>>());
            assert_eq!(refused.code, Some(1), "{command} with {left:?}");
            assert_has(&(refused.stdout + &refused.stderr), "`rules = []`");
        }
        fs::copy(sayso.home().join("local/sayso.toml"), &file).unwrap();
        assert_eq!(verdict(&sayso), "deny");
        assert_eq!(verdict(sayso.config("rules = []")), "ask");
        fs::remove_file(file).unwrap();
        assert_eq!(verdict(&sayso), "ask");
    }
}

#[test]
fn a_store_that_came_without_its_settings_names_the_rules_that_it_had() {
    let sayso = sayso();
    verdict(sayso.config(DENY));
    fs::remove_file(sayso.home().join("sayso.toml")).unwrap();
    fs::remove_dir_all(sayso.home().join("local")).unwrap();
    assert_has(&sayso.run(&["runs"]).stderr, "had these rules: deny files.delete");
}

#[test]
fn a_running_server_keeps_its_rules_when_the_file_comes_to_set_nothing() {
    let scene = Scene::new();
    scene.sayso.add_config(&DENY.replace("files.delete", "mail.send"));
    let (_server, client, _) = scene.serve();
    for left in [" \n", "# Later.\n"] {
        scene.sayso.config(left);
        assert_has(start(&client, "send")["steps"][0]["error"].as_str().unwrap(), "the rules deny");
    }
}

#[test]
fn changes_to_rules_and_servers_are_audited_whether_or_not_sayso_runs() {
    for is_serving in [false, true] {
        let (sayso, mail, other) = (sayso(), McpServer::start(), McpServer::start());
        let _server = is_serving.then(|| sayso.serve());
        let mut seen = 0;
        let mut news = |settings: &str| {
            let trail = sayso.config(settings).run(&["audit", "export"]).ok();
            assert!(!trail.contains("hunter2"), "{trail}");
            let entries = trail.lines().skip(seen).map(|line| serde_json::from_str::<Value>(line).unwrap());
            let entries: Vec<_> = entries.map(|it| json!([it["action"], it["payload"]])).collect();
            seen += entries.len();
            entries
        };
        let rules = |added: Value, removed: Value| json!(["rules_changed", { "added": added, "removed": removed }]);
        assert_eq!(news(DENY), [rules(json!(["deny files.delete"]), json!([]))]);
        assert_eq!(news(&format!("# A comment.\n{DENY}")), [Value::Null; 0]);
        assert_eq!(news("rules = []"), [rules(json!([]), json!(["deny files.delete"]))]);

        let table = format!("{}headers = {{ X-Pin = 'hunter2' }}\n", mail.http_toml("mail"));
        assert_eq!(news(&table)[0][0], "server_added");
        let trusted = news(&format!("{table}read_only = ['send']")).remove(0);
        assert_eq!(json!([trusted[0], trusted[1]["settings"]]), json!(["server_changed", { "read_only": ["send"] }]));
        assert_eq!(news(&other.http_toml("mail"))[0][1]["keys"], json!(["headers", "read_only", "url"]));
        assert_eq!(news("rules = []"), [json!(["server_removed", { "name": "mail" }])]);
        sayso.run(&["audit", "verify"]).ok();
    }
}
