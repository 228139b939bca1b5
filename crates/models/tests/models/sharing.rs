//! The embedded model's time: among requesters, and between calls.

use std::time::Duration;

use sayso_models::{Cx, ModelError, Request, Shape, ToolChoice, ToolSpec};
use serde_json::json;

use crate::harness::{ROLE, ask, question};
use crate::toy::{SMOLLM3, Toy};

#[tokio::test]
async fn one_requesters_many_calls_do_not_hold_up_another() {
    let toy = Toy::babbling();
    let (models, busy) = (toy.models(), Cx { requester: "busy".into(), ..Cx::default() });
    let long = |index: usize| models.generate(ROLE, Request::new(index.to_string(), "x".repeat(1500)), &busy);
    let (theirs, ours) = tokio::join!(futures::future::join_all((0..2000).map(long)), async {
        let reply = ask(&models, question().max_tokens(3)).await;
        busy.cancel.cancel();
        reply
    });
    assert_eq!(ours, ask(&toy.models(), question().max_tokens(3)).await);
    assert_eq!(theirs.last(), Some(&Err(ModelError::Cancelled)));
}

#[tokio::test]
async fn the_standing_tools_are_read_while_idle_and_outlast_a_restart_but_cannot_be_called() {
    // Left alone, it would call `a`.
    let toy = Toy::reciting("\n\x02\"a", SMOLLM3);
    let schema = json!({"properties": {}});
    let tool = |name: &str| ToolSpec { name: name.into(), description: "Does it.".into(), schema: schema.clone() };
    let asked = std::cell::Cell::new(0);
    let saw_standing = async |models| {
        // A short list that has been read before would be the quicker.
        let tools = vec![tool(&format!("c{}", asked.replace(asked.get() + 1))), tool("b")];
        let standing = ["a", "b", "c", "d"].map(tool).into();
        let request = question().shape(Shape::Calls { tools, choice: ToolChoice::Auto, among: Vec::new(), standing });
        let reply = ask(models, request).await.unwrap();
        assert_eq!(reply.calls[0].name, "b");
        reply.confidence.unwrap().saw_standing
    };
    let (first, second) = (toy.models(), toy.models());
    assert!(!saw_standing(&first).await);
    let is_prepared = async {
        while !saw_standing(&first).await {
            tokio::time::sleep(Duration::from_millis(1500)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), is_prepared).await.unwrap();
    assert!(saw_standing(&second).await);
}
