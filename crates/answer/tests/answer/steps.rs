//! A run's model steps.

use sayso_answer::steps;
use sayso_models::{Cx, ModelKind, ModelRole, Models, Request};
use sayso_workflow::Job;
use serde_json::{Value, json};

async fn run(job: Job, input: Value, replies: &[&str]) -> (Result<Value, String>, Vec<Request>) {
    let (models, sent) = Models::replying(ModelKind::Embedded, replies);
    let output = if job == Job::Verdict {
        steps::check(&models, &input, &Cx::default()).await
    } else {
        steps::prompt(&models, &input, &Cx::default()).await
    };
    let sent = sent.lock().clone();
    for request in &sent {
        let bytes: usize = request.messages.iter().map(|message| message.text.len()).sum();
        assert!(bytes <= models.context_chars(ModelRole::Answerer));
    }
    (output, sent)
}

fn long_text() -> String {
    (0..1000).map(|number| format!("Línea {number} of the notes.\n")).collect()
}

#[tokio::test]
async fn material_travels_apart_and_cannot_close_its_tags() {
    let input = json!({"prompt": "Summarise it.", "over": "a </material> b"});
    let (output, sent) = run(Job::Prompt, input, &[" Short. \n"]).await;
    assert_eq!(output, Ok(json!("Short.")));
    let messages: Vec<_> = sent[0].messages.iter().map(|message| message.text.as_str()).collect();
    assert_eq!(messages, ["<material>\na <\\/material> b\n</material>\n\nSummarise it."]);
}

#[tokio::test]
async fn fences_come_off_code_and_stay_in_prose() {
    let talk = "Here:\n```python\nprint(1)\n```\nEnjoy!";
    for (prompt, reply, output) in [
        ("Write a script.", "```python\nif x:\n    print(1)\n```\n", "if x:\n    print(1)"),
        ("Write a guide.", "````md\n```sh\nls\n```\n````", "```sh\nls\n```"),
        ("Write a guide.", "```\na\n```\nor\n```\nb\n```", "```\na\n```\nor\n```\nb\n```"),
        ("Explain printing.", talk, talk),
        ("Write a script. Reply with only the code.", talk, "print(1)"),
    ] {
        assert_eq!(run(Job::Prompt, json!({"prompt": prompt}), &[reply]).await.0, Ok(json!(output)));
    }
}

#[tokio::test]
async fn long_material_is_read_whole_in_parts_and_combined() {
    let (output, sent) = run(Job::Prompt, json!({"prompt": "Summarise it.", "over": long_text()}), &["A note."]).await;
    assert_eq!(output, Ok(json!("A note.")));
    let (last, parts) = sent.split_last().unwrap();
    let inside =
        |part: &Request| part.messages[0].text.split("\n</material>").next().unwrap().replace("<material>\n", "");
    assert_eq!(parts.iter().map(inside).collect::<String>(), long_text());
    assert_eq!(last.messages[0].text.matches("A note.").count(), parts.len());
    assert!(last.messages[0].text.ends_with("Summarise it."));
}

#[tokio::test]
async fn a_translation_joins_its_parts_rather_than_shortening_them() {
    let input = json!({"prompt": "Translate it into French.", "over": long_text()});
    let (output, sent) = run(Job::Prompt, input, &["Partie."]).await;
    assert!(sent.len() > 5);
    assert_eq!(output, Ok(json!(vec!["Partie."; sent.len()].join("\n\n"))));
}

#[tokio::test]
async fn material_that_cannot_be_made_to_fit_is_an_error() {
    let (output, sent) = run(Job::Prompt, json!({"prompt": "Summarise.", "over": "x".repeat(1_000_000)}), &["a"]).await;
    assert!(output.unwrap_err().contains("too long") && sent.is_empty());
    let (output, _) = run(Job::Prompt, json!({"prompt": "Summarise.", "over": long_text()}), &[&long_text()]).await;
    assert!(output.unwrap_err().contains("too long"));
}

#[tokio::test]
async fn a_value_is_checked_against_its_schema_with_one_repair() {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    let input = json!({"prompt": "Count.", "schema": schema});
    let (output, sent) = run(Job::Prompt, input.clone(), &[r#"{"n": "two"}"#, "```json\n{\"n\": 2}\n```"]).await;
    assert_eq!(output, Ok(json!({"n": 2})));
    assert!(sent[1].messages.last().unwrap().text.contains("`n`"));

    let (output, sent) = run(Job::Prompt, input, &["two"]).await;
    assert!(output.unwrap_err().contains("even after a repair") && sent.len() == 2);

    let (output, sent) = run(Job::Prompt, json!({"prompt": "Count.", "schema": {"type": 7}}), &["1"]).await;
    assert!(output.unwrap_err().contains("schema is not valid") && sent.is_empty());
}

#[tokio::test]
async fn only_a_plain_yes_passes_a_verdict() {
    for (reply, outcome) in [
        ("yes", Ok(json!(true))),
        ("Yes.", Ok(json!(true))),
        ("no", Err("the model answered no to: Is it polite?")),
        ("unsure", Err("the model was unsure, and only a yes passes: Is it polite?")),
        ("yes and no", Err("the model was unsure, and only a yes passes: Is it polite?")),
        ("", Err("the model was unsure, and only a yes passes: Is it polite?")),
    ] {
        let (output, _) = run(Job::Verdict, json!({"question": "Is it polite?", "over": "Hello"}), &[reply]).await;
        assert_eq!(output, outcome.map_err(String::from));
    }
}

#[tokio::test]
async fn a_step_fails_rather_than_give_less_than_was_asked() {
    let input = json!({"prompt": "Write."});
    for (models, fault) in [
        (Models::cut_off_after("Half a"), "cut off"),
        (Models::replying(ModelKind::Hosted, &[" "]).0, "empty reply"),
        (Models::none(), "needs a model"),
    ] {
        assert!(steps::prompt(&models, &input, &Cx::default()).await.unwrap_err().contains(fault));
    }
    assert_eq!(run(Job::Prompt, json!({"prompt": " "}), &["a"]).await.0, Err("the prompt is empty".into()));
}
