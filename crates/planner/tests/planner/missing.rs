//! Requests that lack an argument.

use std::sync::Arc;

use proptest::prelude::*;
use sayso_models::{Cx, ModelError, ModelKind, Models, Shape};
use sayso_planner::missing::{by_code, detect, eval, with_answer};
use sayso_workflow::tool::{Impact, Tool};
use serde_json::json;

fn never(kind: ModelKind) -> Arc<Models> {
    Models::scripted(kind, |_, _| unreachable!())
}

fn alarm() -> Vec<Arc<Tool>> {
    let schema = json!({ "properties": { "time": { "type": "string" } }, "required": ["time"] });
    vec![Arc::new(Tool::new("set_alarm", "Set an alarm.", schema, Impact::Effect))]
}

#[tokio::test]
async fn code_meets_the_target_on_the_labelled_requests() {
    let report = eval::score(&never(ModelKind::Embedded), include_str!("clarify.jsonl")).await.unwrap();
    assert!(report.balanced_accuracy >= 0.85 && report.needless * 10 <= report.complete, "{report:#?}");
    assert!(report.named_right * 100 >= report.named * 85, "{report:#?}");
}

#[test]
fn a_value_of_another_kind_fills_no_argument() {
    let rows = [
        ("payment_id", "Refund payment pi_83Ka2.", "Refund 40 dollars of that payment."),
        ("flight_number", "Is flight LH452 on time?", "Is my flight to Los Angeles on time?"),
        ("api_key", "Scan it with the API key 'k9x'.", "Scan it with my API key."),
        ("package", "Install ripgrep on my Ubuntu laptop.", "Install the package on my Ubuntu laptop."),
        ("address", "Ship the box to Leeds with DHL.", "Ship the box with DHL as soon as possible."),
        ("version", "Get the badge of Falcon 2.3.1.", "Get the badge of Falcon."),
        ("topic", "Get the news on lithium in English.", "Get the news in English."),
    ];
    for (argument, whole, lacking) in rows {
        let schema = json!({ "properties": { argument: { "type": "string" } }, "required": [argument] });
        let tools = [Arc::new(Tool::new("serve", "Serves a request.", schema, Impact::Effect))];
        assert!(!by_code(whole, &tools).ask, "{whole}");
        assert_eq!(by_code(lacking, &tools).missing, [argument], "{lacking}");
    }
}

#[tokio::test]
async fn a_hosted_model_gets_one_tool_and_code_stands_in_when_it_fails() {
    let models = Models::scripted(ModelKind::Hosted, |_, request| {
        assert!(matches!(request.shape, Shape::Tool { .. }));
        Ok(json!({ "ask": true, "missing": ["time", "invented"] }).to_string())
    });
    assert_eq!(detect(&models, "wake me at 7", &alarm(), &Cx::default()).await.missing, ["time"]);

    let broken = Models::scripted(ModelKind::Hosted, |_, _| Err(ModelError::NoModel));
    let found = detect(&broken, "set an alarm", &alarm(), &Cx::default()).await;
    assert!(found.ask && found.missing == ["time"] && found.notice.is_some(), "{found:?}");
}

proptest! {
    #[test]
    fn no_text_breaks_it(parts in prop::collection::vec("I forget the name|what's-his-name| of |that |[,.(—'\" \n]|\\PC{0,4}", 0..24)) {
        let text = parts.concat();
        let found = by_code(&text, &alarm());
        prop_assert!(found.ask || found.missing.is_empty());
        prop_assert_eq!(with_answer(&text, "a question of the planner", "X"), None);
    }
}
