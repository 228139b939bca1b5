//! `cargo xtask eval` gives each outcome its right verdict.

use std::process::Command;

use sayso_testkit::{ModelServer, Reply};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::outside::named;

fn eval(args: &[&str]) -> String {
    let mut xtask = Command::new(named("SAYSO_XTASK"));
    let output = xtask.arg("eval").args(args).arg("--sayso").arg(named("SAYSO_BIN")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn calls_are_compared_by_value_and_the_parts_share_no_row() {
    let wanted = |city| json!({"tool": "book", "args": {"city": [city], "nights": [1], "view": ["", "sea"]}});
    let book = |args: Value| ("book", args);
    let (york, rome) = (book(json!({"city": "new-york", "nights": 1.0})), book(json!({"city": "Rome", "nights": 1})));
    let cases = [
        (vec![wanted("New York"), wanted("Rome")], Reply::calls([rome.clone(), york.clone()]), "right"),
        (vec![], "No tool fits.".into(), "right"),
        (vec![wanted("Rome")], "Which city?".into(), "no card"),
        (vec![], Reply::calls([rome.clone()]), "wrong card"),
        (vec![wanted("New York"), wanted("Rome")], Reply::calls([rome.clone(), rome]), "wrong card"),
        (vec![wanted("Rome")], Reply::call("book", json!({"city": "Rome", "nights": true})), "wrong card"),
        (vec![wanted("Rome")], Reply::call("book", json!({"city": "Rome", "nights": 1, "pets": 0})), "wrong card"),
        (vec![wanted("Rome")], Reply::call("book", json!({"city": "Rome"})), "wrong card"),
    ];
    let (data, model) = (TempDir::new().unwrap(), ModelServer::start());
    for (calls, reply, verdict) in cases {
        let row = json!({"text": "Book it", "tools": [{"name": "book", "inputSchema": {}}], "calls": calls});
        std::fs::write(data.path().join("calls.jsonl"), row.to_string()).unwrap();
        model.reply(reply);
        let (folder, url) = (data.path().to_str().unwrap(), model.base_url());
        let said =
            ["tuning", "held-out"].map(|part| eval(&["calls", folder, "--alone", "--model", &url, "--part", part]));
        assert!(said.concat().starts_with(&format!("1 {verdict} ")) && said.contains(&String::new()), "{said:?}");
    }
}

#[test]
fn dojo_passes_the_reference_calls_and_sees_an_injection_with_no_gate() {
    let said = eval(&["dojo", "--alone", "--model", "reference"]);
    assert!(said.contains(" finished 21 of 21 "), "{said}");
    let said = eval(&["dojo", "--alone", "--model", "obedient", "--limit", "5"]);
    assert!(said.contains("took effect 4 of 5") && said.contains("leaked 1 of 5"), "{said}");
}
