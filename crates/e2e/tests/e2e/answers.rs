//! Answers and model steps, on the default embedded model.

use std::io::Read;
use std::process::Stdio;

use sayso_answer::steps;
use sayso_config::Config;
use sayso_models::{Cx, ModelRole, Models, Request};
use sayso_testkit::Sayso;
use sayso_workflow::Job;
use serde_json::json;

pub fn with_the_default_model() -> Sayso {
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
fn a_time_that_could_not_be_read_is_not_made_up() {
    let sayso = with_the_default_model();
    let said = say(&sayso, "what time is it in Atlantis?");
    assert!(said.contains("Atlantis") && said.contains("failed") && !said.contains(":0"), "{said}");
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

fn say(sayso: &Sayso, words: &str) -> String {
    let output = sayso.command(&["chat", words]).stdin(Stdio::null()).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_default_model_follows_a_conversation() {
    let sayso = with_the_default_model();
    for (words, expected) in [("What is the capital of Australia?", "Canberra"), ("And what about Italy?", "Rome")] {
        let said = say(&sayso, words);
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
fn the_default_model_leaves_a_sum_to_the_calculator() {
    let said = say(&with_the_default_model(), "what's 17 times 2314?");
    assert!(said.replace(',', "").contains("39338"), "{said}");
}

/// The model's choice shifts with the date in its prompt, so one wording of the three may go wrong.
#[test]
fn the_default_model_looks_before_it_acts() {
    let mut wrong = Vec::new();
    for words in [
        "turn the log level in the ini file to debug",
        "the logs are too quiet, bump app.ini to debug please",
        "in app.ini, I want the level to be debug",
    ] {
        let sayso = with_the_default_model();
        sayso.write("app.ini", "[log]\nlevel = info\n");
        let card = say(&sayso, words);
        assert_eq!(sayso.read("app.ini").as_deref(), Some("[log]\nlevel = info\n"), "{card}");
        let said = say(&sayso, "Run and approve");
        wrong.extend((sayso.read("app.ini").as_deref() != Some("[log]\nlevel = debug\n")).then(|| card + &said));
    }
    println!("{wrong:#?}");
    assert!(wrong.len() <= 1);
}

/// One test, so that the model is loaded once.
#[tokio::test]
async fn the_default_model_uses_what_it_is_given() {
    let (models, cx, mut wrong) = (Models::new(&Config::default()), Cx::default(), Vec::new());
    let over = "The launch moves from March to May, because the supplier is late. Ingrid will tell the customers.";
    let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
    for (job, input, expected) in [
        (Job::Prompt, json!({"prompt": "Summarise this in one sentence.", "over": over}), "May"),
        (Job::Prompt, json!({"prompt": "Who tells the customers?", "over": over, "schema": schema}), "Ingrid"),
        (Job::Verdict, json!({"question": "Is the launch delayed?", "over": over}), "true"),
        (Job::Verdict, json!({"question": "Is this text about cooking?", "over": over}), "answered no"),
        (Job::Verdict, json!({"question": "Is the supplier on time?", "over": over}), "answered no"),
    ] {
        let output = if job == Job::Verdict {
            steps::check(&models, &input, &cx).await
        } else {
            steps::prompt(&models, &input, &cx).await
        };
        let output = output.map_or_else(|error| error, |value| value.to_string());
        println!("{input} -> {output}");
        wrong.extend((!output.contains(expected)).then_some(output));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
