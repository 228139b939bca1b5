//! YAML and JSON as editors and people really write them.

use sayso_testkit::table;
use sayso_text::decode;
use sayso_workflow::{Action, json};
use serde_json::json;

use crate::workflows::check;

#[test]
fn an_encoding_changes_neither_a_workflow_nor_the_place_of_a_mistake() {
    let good = "name: café\nsteps:\n  - id: a\n    set: |\n      één\n      二\n  - { id: b, set: 1 }\n";
    for source in [good, "nme: é\nsteps:\n  - { id: é, tol: x }\n"] {
        for bytes in table::encodings(source) {
            assert_eq!(check(&decode(&bytes).unwrap()), check(source), "{bytes:?}");
        }
    }
}

#[test]
fn an_unquoted_value_takes_the_type_that_the_tool_expects() {
    table::rows("scalars.txt", |line| {
        match check(&format!("name: w\nsteps:\n- id: a\n  tool: mail.send\n  args:\n    to: x\n    {line}\n")) {
            Ok(checked) => {
                let Action::Tool { args, .. } = &checked.steps[0].action else { panic!("not a tool step") };
                args.source()[line.split(':').next().unwrap()].to_string()
            }
            Err(found) => format!("error: {found}"),
        }
    });
}

#[test]
fn bombs_are_refused() {
    let levels = (1..40).map(|n| format!("      a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", ")));
    let aliases = format!("\n      a0: &a0 [boom]\n{}", levels.collect::<String>());
    let brackets = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let expression = format!("${{{{ {}1{} }}}}", "(".repeat(3000), ")".repeat(3000));
    for (value, word) in [(aliases, "alias"), (brackets, "deep"), (expression, "deep"), ("x".repeat(9 << 20), "MiB")] {
        let found = check(&format!("name: w\nsteps:\n  - id: a\n    set: {value}\n")).unwrap_err().to_string();
        assert!(found.contains(word) && found.len() < 1000, "{word}: {found}");
    }
}

#[test]
fn json_is_read_as_it_was_meant_or_refused_with_its_place() {
    for (typed, meant) in [
        ("// inputs\n{\"a\": [1, 2,], /* b */}", json!({ "a": [1, 2] })),
        ("｛“a”：\u{a0}１２｝", json!({ "a": 12 })),
        ("{“a”: “say “hi”, １ \"x\"”, \"b\": \"“kept”\"}", json!({ "a": "say “hi”, １ \"x\"", "b": "“kept”" })),
    ] {
        assert_eq!(json::typed(typed), Ok(meant));
    }
    for (source, line, words) in [
        ("{\"a\": 1,\n \"b\": {\"c\": 1, \"c\": 2}}", 2, "`c` is given twice"),
        ("{\"a\": 1\n \"b\": 2}", 1, "comma"),
        ("```json\n{}\n```", 1, "backticks"),
        ("{“a”: 1}", 1, "straight quotes"),
        (" \n", 1, "empty"),
    ] {
        let mistake = json::parse(source).unwrap_err();
        assert!(mistake.line == line && mistake.to_string().contains(words), "{source}: {mistake}");
    }
}
