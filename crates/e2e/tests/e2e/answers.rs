//! Answers and model steps, on the default embedded model.

use std::io::Read;
use std::process::Stdio;

use sayso_agents::answer::{Answerer, Exchange, LookedUp, Question};
use sayso_agents::claims::Facts;
use sayso_agents::search::ToolSearch;
use sayso_agents::think::think;
use sayso_core::config::Config;
use sayso_core::workflow::Job;
use sayso_models::{Cx, ModelRole, Models, Request};
use sayso_testkit::Sayso;
use serde_json::json;

fn with_the_default_model() -> Sayso {
    let mut sayso = Sayso::new(std::env::var_os("SAYSO_BIN").expect("`cargo xtask e2e` names the binary"));
    let models = Models::new(&Config::default());
    // The harness forbids downloads, so the model is fetched here.
    let fetch =
        async { models.generate(ModelRole::Answerer, Request::new("", "Hi").max_tokens(1), &Cx::default()).await };
    if !models.is_ready(ModelRole::Answerer) {
        tokio::runtime::Runtime::new().unwrap().block_on(fetch).unwrap();
    }
    sayso.env("SAYSO_CACHE", models.cache_dir().to_str().unwrap());
    if let Ok(threads) = std::env::var("RAYON_NUM_THREADS") {
        sayso.env("RAYON_NUM_THREADS", &threads);
    }
    sayso
}

#[test]
fn a_time_that_could_not_be_read_is_not_left_to_the_default_model() {
    let sayso = with_the_default_model();
    let output = sayso.command(&["chat", "what time is it in Atlantis?"]).stdin(Stdio::null()).output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    assert!(said.starts_with("time.now failed: ") && !said.contains("Unverified"), "{said}");
}

#[test]
fn the_binary_streams_the_default_models_answer_and_marks_it_unverified() {
    let sayso = with_the_default_model();
    let mut command = sayso.command(&["chat", "why is the sky blue?"]);
    let mut chat = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
    let mut output = chat.stdout.take().unwrap();
    let mut first = [0; 4096];
    let length = output.read(&mut first).unwrap();
    let (first, mut rest) = (String::from_utf8_lossy(&first[..length]), String::new());
    output.read_to_string(&mut rest).unwrap();
    assert!(chat.wait().unwrap().success());
    println!("{first}|{rest}");
    assert!(format!("{first}{rest}").to_lowercase().contains("scatter"));
    // The first sentence came alone, while the model was still writing the next.
    let (more, _) = rest.split_once("Unverified").unwrap();
    assert!(more.starts_with(' ') && more.contains('.'));
}

/// One test, so that the model is loaded once.
#[tokio::test]
async fn the_default_model_uses_what_it_is_given() {
    let models = Models::new(&Config::default());
    let answerer = Answerer::new(models.clone(), ToolSearch::new(models.clone()));
    let (cx, facts) = (Cx::default(), Facts::default());
    let bare = Question { words: "", quoted: None, history: &[], looked_up: &[], open_prompt: None, facts: &facts };
    let gave = |tool: &str, args, output| [LookedUp { tool: tool.into(), args, result: Ok(output) }];
    let disk =
        gave("system.disk", json!({}), json!({"disk_used_gb": 58.1, "disk_free_gb": 41.9, "disk_total_gb": 100}));
    let notes = gave("files.read", json!({"path": "notes.txt"}), json!("Buy oat milk. Call Ingrid on Friday."));
    let history = [(true, "What is the capital of France?"), (false, "The capital of France is Paris.")]
        .map(|(from_person, text)| Exchange { from_person, text: text.into() });
    let card = "Approve files.delete?\npath: logs\nFor your request: free some space by deleting the logs";

    let mut wrong = Vec::new();
    for (question, expected) in [
        (Question { words: "What is the capital of Australia?", ..bare }, "Canberra"),
        (Question { words: "how much disk is free?", looked_up: &disk, ..bare }, "41.9"),
        (Question { words: "what's in notes.txt?", looked_up: &notes, ..bare }, "Ingrid"),
        (Question { words: "And what about Italy?", history: &history, ..bare }, "Rome"),
        (Question { words: "why do you want to delete the logs?", open_prompt: Some(card), ..bare }, "space"),
    ] {
        let answer = answerer.answer(question, &cx).await.unwrap();
        println!("{} -> {answer:?}", question.words);
        wrong.extend((!answer.text.contains(expected)).then_some(answer.text));
    }

    let over = "The launch moves from March to May, because the supplier is late. Ingrid will tell the customers.";
    let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
    for (job, input, expected) in [
        (Job::Prompt, json!({"prompt": "Summarise this in one sentence.", "over": over}), "May"),
        (Job::Prompt, json!({"prompt": "Who tells the customers?", "over": over, "schema": schema}), "Ingrid"),
        (Job::Verdict, json!({"question": "Is the launch delayed?", "over": over}), "true"),
        (Job::Verdict, json!({"question": "Is this text about cooking?", "over": over}), "answered no"),
        (Job::Verdict, json!({"question": "Is the supplier on time?", "over": over}), "answered no"),
    ] {
        let output = think(&models, job, &input, &cx).await.map_or_else(|error| error, |value| value.to_string());
        println!("{input} -> {output}");
        wrong.extend((!output.contains(expected)).then_some(output));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
