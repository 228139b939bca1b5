//! The checker, expressions, inputs, the schema for editors and the graph.

use std::sync::Arc;

use sayso_testkit::table;
use sayso_workflow::diagnostic::Diagnostics;
use sayso_workflow::schema::Schema;
use sayso_workflow::template::Template;
use sayso_workflow::tool::{Catalog, Impact, Tool};
use sayso_workflow::{Action, Env, Workflow, to_yaml};
use serde_json::{Value, json};

pub fn check(source: &str) -> Result<Workflow, Diagnostics> {
    let mail = json!({ "type": "object", "required": ["to"], "properties": {
        "to": { "type": "string" }, "body": { "type": "string" }, "copies": { "type": "integer" },
        "draft": { "type": "boolean" }, "priority": { "enum": ["low", "high"] }, "extra": {},
    } });
    let catalog = Catalog::new([
        Arc::new(Tool::new("mail.send", "", mail, Impact::Effect)),
        Arc::new(Tool::new("system.cpu", "", json!({ "type": "object" }), Impact::Lookup)),
    ]);
    let workflows = |name: &str| match name {
        "greet" => Some("name: greet\ninputs: { who: string }\nsteps: [{ id: hi, set: '${{ inputs.who }}' }]".into()),
        "ouroboros" => Some("name: ouroboros\nsteps: [{ id: again, workflow: ouroboros }]".into()),
        _ => None,
    };
    sayso_workflow::check(source, &Env { catalog: &catalog, workflows: &workflows })
}

#[test]
fn every_mistake_has_its_place_and_a_suggestion() {
    table::cases("mistakes.txt", |source| check(source).expect_err(source).render("w.yaml"));
}

#[test]
fn the_graph_shows_what_waits_for_what_and_a_stored_workflow_reads_back() {
    table::cases("graphs.txt", |source| {
        let checked = check(source).unwrap_or_else(|found| panic!("{found}\n{source}"));
        assert_eq!(serde_json::from_str::<Workflow>(&serde_json::to_string(&checked).unwrap()).unwrap(), checked);
        sayso_workflow::mermaid(&checked)
    });
}

#[test]
fn the_schema_for_editors_takes_what_the_checker_takes() {
    let schema = sayso_workflow::json_schema();
    assert!(
        !schema.to_string().replace(r#""additionalProperties":false"#, "").contains(":false"),
        "an undescribed key"
    );
    let schema = Schema::compile(&schema).unwrap();
    for source in table::inputs("graphs.txt") {
        assert_eq!(schema.check(&serde_saphyr::from_str::<Value>(&source).unwrap()), Ok(()), "{source}");
    }
    for step in [json!({ "id": "a" }), json!({ "id": "a", "tol": "x" }), json!({ "id": "a", "set": 1, "wait": "1s" })] {
        assert!(schema.check(&json!({ "name": "w", "steps": [step] })).is_err(), "{step}");
    }
}

pub fn evaluate(text: &str) -> String {
    let scope = json!({
        "inputs": { "name": "Ann", "count": 3, "ratio": 0.5, "big": u64::MAX, "exact": 9_007_199_254_740_993_u64 },
        "steps": { "list": [3, 1, 2], "skipped": null, "map": { "b": 1, "a": 2 }, "sly": "${{ inputs.name }}" },
    });
    Template::parse_text(text)
        .and_then(|it| it.eval(&scope))
        .map_or_else(|why| format!("error: {why}"), |it| it.to_string())
}

#[test]
fn expressions_give_values_or_say_why_not() {
    table::rows("expressions.txt", evaluate);
}

#[test]
fn inputs_are_checked_and_defaults_filled_in() {
    let inputs = "{ recipient: string, count: { type: integer, default: 2 }, note: { type: string, default: null } }";
    let checked = check(&format!("name: w\ninputs: {inputs}\nsteps: [{{ id: a, set: 1 }}]")).unwrap();
    table::rows("inputs.txt", |given| match checked.bind_inputs(&serde_json::from_str(given).unwrap()) {
        Ok(bound) => bound.to_string(),
        Err(why) => format!("error: {why}"),
    });
}

#[test]
fn an_expression_always_gives_a_value_or_a_reason() {
    table::for_mixed(&["expressions.txt"], 1500, |text| assert_ne!(evaluate(text), "error: "));
}

#[test]
fn any_text_survives_being_saved_in_a_workflow() {
    table::for_mixed(&["expressions.txt", "scalars.txt", "graphs.txt"], 2000, |text| {
        let saved = to_yaml(&json!({ "name": "w", "steps": [{ "id": "a", "set": Template::quote(text) }] }));
        assert_eq!(check(&saved).unwrap().steps[0].action, Action::Set(Template::Literal(text.into())), "{saved}");
    });
}

#[test]
fn a_refused_file_always_has_a_mistake_with_a_place() {
    table::for_mixed(&["mistakes.txt", "graphs.txt"], 2000, |text| {
        if let Err(found) = check(text) {
            assert!(!found.0.is_empty() && found.iter().all(|it| it.line > 0 && it.column > 0), "{found:?}");
        }
    });
}
