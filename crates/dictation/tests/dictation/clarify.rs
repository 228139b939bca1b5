//! The clarifier: detection, and its three turns in a `clarify` step.

use std::sync::Arc;

use sayso_models::{Cx, ModelKind, Models};
use serde_json::{Value, json};

use crate::fixtures::marked;

const RIPPLE: &str = "Cover that American project that answered the Tsar Bomba, I forget the name, and keep  it short.";

fn never(kind: ModelKind) -> Arc<Models> {
    Models::scripted(kind, |_, request| panic!("the model was called with {request:?}"))
}

/// A whole step, where `book` answers every query with `output`. Gives the queries, the questions and the result.
async fn step(models: &Models, text: &str, output: Value, answers: &[&str]) -> (Value, Value, Value) {
    let stage = async |input: Value| sayso_dictation::clarify::run(models, &input, &Cx::default()).await.unwrap();
    let found = stage(json!({ "stage": "find", "text": text })).await;
    let looked =
        |last: &Value| json!([{ "tool": "book", "outputs": vec![&output; last["queries"].as_array().unwrap().len()] }]);
    let weighed =
        stage(json!({ "stage": "weigh", "holes": found["holes"], "found": looked(&found), "guess": true })).await;
    let weighed =
        stage(json!({ "stage": "retry", "found": looked(&weighed), "weighed": weighed, "guess": true })).await;
    let result = stage(json!({ "stage": "fill", "text": text, "weighed": weighed, "answers": answers })).await;
    (found["queries"].clone(), weighed["questions"].clone(), result)
}

#[tokio::test]
async fn a_value_takes_the_place_of_its_hedge_and_nothing_else_changes() {
    let rows = [
        ("Cover that old probe (I can't remember what it's called) first.", "Cover that old probe (X) first."),
        ("Cover that old probe. I forget the name. Then  rest.", "Cover that old probe (X). Then  rest."),
        ("Cover that old probe — the name escapes me — first.", "Cover that old probe (X) first."),
        ("cover that old probe i forget the name and stop", "cover that old probe (X) and stop"),
        ("Cover that old probe, what was it called? Then rest.", "Cover that old probe (X)? Then rest."),
        ("Invite the chemist whose name I’ve forgotten.", "Invite the chemist (X)."),
        (
            "I forget the name of the first probe, but cover it.",
            "I forget the name of the first probe (X), but cover it.",
        ),
        ("The wall fell, I don't remember the year.", "The wall fell (X)."),
        ("Thank what's-his-name for the tape.", "Thank X for the tape."),
        ("Grüße! We record on [date].", "Grüße! We record on X."),
    ];
    for (text, filled) in rows {
        let (_, _, result) = step(&never(ModelKind::None), text, json!([]), &["X"]).await;
        assert_eq!((result["text"].as_str(), &result["unclear"]), (Some(filled), &json!(true)), "{text}");
    }
}

#[tokio::test]
async fn a_text_with_no_hole_causes_no_look_up_and_no_question() {
    let texts = [
        "",
        "Um, so, do an episode on tides, you know, like, why there are two a day.",
        "Don't forget the name of the sponsor.",
        "People forget the name, but the work lasts.",
        "Explain why I always forget the name of people I meet.",
        "I don't know which is better, so argue both sides.",
        "I don't know why it failed, so explain that.",
        "Cover that probe, I forget the name, oh yes, Voyager.",
        "She wrote \"I forget the name\" in the margin.",
        "See [link](https://example.com) and [1].",
    ];
    for text in texts {
        let (queries, questions, result) = step(&never(ModelKind::None), text, json!([]), &[]).await;
        assert_eq!((queries, questions), (json!([]), json!([])), "{text}");
        assert_eq!((&result["text"], &result["unclear"], &result["notes"]), (&json!(text), &json!(false), &json!([])));
    }
}

#[tokio::test]
async fn the_one_entry_that_fits_fills_the_hole_in_any_usual_shape() {
    let (bomb, ripple) =
        ("Soviet bomb that no American project answered in size", "American project, an answer to the Tsar Bomba");
    let list = json!([{ "title": "Tsar Bomba", "text": bomb }, { "title": "Ripple", "text": ripple }, { "title": "Orion", "text": "American project" }]);
    let lines = format!("Results: 2\n1. Tsar Bomba: {bomb}\n2. Ripple - {ripple}");
    for output in [json!({ "results": list }), list.to_string().into(), lines.into()] {
        let (queries, questions, result) = step(&never(ModelKind::None), RIPPLE, output, &[]).await;
        assert_eq!((queries, questions), (json!(["American project answered Tsar Bomba"]), json!([])));
        assert_eq!(result["text"], RIPPLE.replace(", I forget the name", " (Ripple)"));
        assert_eq!((&result["facts"][0]["source"], &result["unverified"]), (&json!("book"), &json!([])));
    }
}

#[tokio::test]
async fn the_search_words_are_the_description_wherever_it_stands() {
    let rows = [
        (
            "um do that, uh, that American project, I forget the name, that answered Sputnik and keep it light",
            "American project answered Sputnik",
        ),
        ("Start with Sputnik. Then that American project, I forget the name.", "American project Sputnik"),
        ("Mention that book by Feynman, can't recall the title, in the intro.", "book Feynman"),
    ];
    for (text, query) in rows {
        assert_eq!(step(&never(ModelKind::None), text, json!([]), &["X"]).await.0, json!([query]));
    }
}

#[tokio::test]
async fn a_tie_is_asked_and_you_decide_is_a_marked_assumption() {
    let tie = json!("Ripple: American answer to the Tsar Bomba\nFlashback: American answer to the Tsar Bomba");
    let answers = [
        ("Flashback", " (Flashback)", json!([])),
        ("It was Dominic.", " (Dominic)", json!([])),
        ("you decide", " (Ripple)", json!(["Ripple"])),
        ("Leave it as it is", ", I forget the name [to be confirmed]", json!([])),
        ("I don't know", ", I forget the name [to be confirmed]", json!([])),
    ];
    for (answer, value, unverified) in answers {
        let (_, questions, result) = step(&never(ModelKind::None), RIPPLE, tie.clone(), &[answer]).await;
        assert_eq!(questions[0]["options"], json!(["Ripple", "Flashback", "Leave it as it is"]));
        assert_eq!(
            (&result["text"], &result["unverified"]),
            (&json!(RIPPLE.replace(", I forget the name", value)), &unverified)
        );
    }
}

#[tokio::test]
async fn what_only_the_person_knows_goes_to_no_tool_and_is_never_invented() {
    let text = "Send it to my old landlord from Leeds, I forget his name.";
    let (queries, questions, result) =
        step(&never(ModelKind::None), text, json!("Ann: landlord in Leeds"), &["you decide"]).await;
    assert_eq!(
        (queries, &questions[0]["question"]),
        (json!([]), &json!("What is the name of “my old landlord from Leeds”?"))
    );
    assert_eq!(
        (&result["text"], &result["gaps"][0]["kind"]),
        (&json!(text.replace("name.", "name [to be confirmed].")), &json!("personal"))
    );
}

#[tokio::test]
async fn three_questions_at_most_and_none_twice() {
    let text = "Ask [guest].\nMeet at [place].\nStart at [time].\nLink [url].\nAsk [guest].";
    let (_, questions, result) = step(&never(ModelKind::None), text, json!([]), &["Ann", "home", "noon"]).await;
    assert_eq!(questions.as_array().unwrap().len(), 3);
    assert_eq!(result["text"], "Ask Ann.\nMeet at home.\nStart at noon.\nLink [url] [to be confirmed].\nAsk Ann.");
}

#[tokio::test]
async fn a_models_fact_is_unverified_unless_a_tool_says_the_same() {
    let models = Models::scripted(ModelKind::Hosted, |_, _| {
        Ok(json!({ "ask": false, "sure": true, "value": "Ripple" }).to_string())
    });
    let (_, questions, result) = step(&models, RIPPLE, json!("Nothing on the Tsar Bomba."), &[]).await;
    assert_eq!((questions, &result["unverified"]), (json!([]), &json!(["Ripple"])));
    let (_, _, result) = step(&models, RIPPLE, json!("The American answer to the Tsar Bomba was Ripple."), &[]).await;
    assert_eq!((&result["facts"][0]["source"], &result["unverified"]), (&json!("book"), &json!([])));
}

#[tokio::test]
async fn a_hosted_model_can_point_at_a_hole_but_only_in_the_texts_own_words() {
    let gaps =
        json!([{ "words": "the usual guest", "kind": "personal" }, { "words": "not in the text", "kind": "fact" }]);
    let models = Models::scripted(ModelKind::Hosted, move |_, _| Ok(json!({ "ask": true, "gaps": gaps }).to_string()));
    let (queries, _, result) = step(&models, "Invite the usual guest today.", json!([]), &["Ann"]).await;
    assert_eq!((queries, &result["text"]), (json!([]), &json!("Invite the usual guest (Ann) today.")));
}

#[tokio::test]
async fn the_tagger_finds_a_hole_in_any_language_and_keeps_a_private_one_from_the_tools() {
    for (labelled, filled, is_searched) in [
        (
            "Hablad de <aquel <barco <sueco <hundido, (no (recuerdo (el (nombre. Gracias.",
            "Hablad de aquel barco sueco hundido (X). Gracias.",
            true,
        ),
        ("Thank !my !old !piano !teacher, (it's (gone (clean (now.", "Thank my old piano teacher (X).", false),
        (
            "(No (idea (who <invented <the <steam <hammer, but start there.",
            "No idea who invented the steam hammer (X), but start there.",
            true,
        ),
    ] {
        let models = never(ModelKind::None);
        let (queries, _, result) = step(&models, &marked(&models, labelled), json!([]), &["X"]).await;
        assert_eq!((result["text"].as_str(), queries != json!([])), (Some(filled), is_searched));
    }
}

#[tokio::test]
async fn a_word_or_two_that_only_round_a_number_are_no_hole() {
    let models = never(ModelKind::None);
    let text = marked(&models, "<The <whole <games <industry fell 97 percent (or (something.");
    assert_eq!(step(&models, &text, json!([]), &[]).await.2["unclear"], false);
}

#[tokio::test]
async fn a_small_model_searches_picks_and_checks_and_tries_again_without_what_it_rejected() {
    let search = json!({ "wanted": "name", "search": "US answer Tsar Bomba", "guess": "Orion" }).to_string();
    let book = json!([{ "title": "Orion", "text": "A spacecraft" }, { "title": "Ripple", "text": "A warhead", "url": "https://example.com/r" }]);
    let (models, sent) =
        Models::replying(ModelKind::Embedded, &[&search, "Orion", "No", "Clean warhead", "Ripple", "Yes"]);
    let (queries, questions, result) = step(&models, RIPPLE, book.clone(), &[]).await;
    assert_eq!((&queries[0], questions), (&json!("US answer Tsar Bomba"), json!([])));
    assert_eq!(result["text"], RIPPLE.replace(", I forget the name", " (Ripple)"));
    assert!(result["notes"][0].as_str().unwrap().ends_with("“Ripple” in book (https://example.com/r)."), "{result}");
    assert!(!sent.lock()[4].messages[0].text.contains("Orion"));

    let (models, _) = Models::replying(
        ModelKind::Embedded,
        &[&search, "Orion", "No", "Warhead", "Ripple", "No", r#"{"value": "Orion"}"#],
    );
    let (_, questions, result) = step(&models, RIPPLE, book, &["no clue, that's why I'm asking"]).await;
    assert_eq!(questions[0]["options"], json!(["Leave it as it is"]), "what the model rules out is not offered");
    assert_eq!(
        (&result["text"], &result["facts"]),
        (&json!(RIPPLE.replace("name,", "name [to be confirmed],")), &json!([]))
    );
}

#[tokio::test]
async fn a_hole_is_dropped_if_the_model_finds_its_name_said_and_a_thin_one_is_read_with_its_neighbours() {
    let said = "Do <the <woman <who, (oh, (it (has (quite (gone. She made home recordings in New York. Then stop.";
    for (verdict, count) in [("known", 0), ("forgotten", 1)] {
        let models = Models::scripted(ModelKind::Embedded, move |_, _| Ok(verdict.into()));
        let input = json!({ "stage": "find", "text": marked(&models, said) });
        let found = sayso_dictation::clarify::run(&models, &input, &Cx::default()).await.unwrap();
        let holes = found["holes"].as_array().unwrap();
        assert_eq!(holes.len(), count, "{found}");
        assert!(holes.iter().all(|it| it["context"].as_str().unwrap().contains("home recordings")), "{found}");
    }
}

#[tokio::test]
async fn a_word_that_the_speaker_has_said_is_not_confirmed_as_the_forgotten_one() {
    let text = "Poyais I remember. Cover that Scottish swindler, I forget the name.";
    let run = async |input| sayso_dictation::clarify::run(&Models::none(), &input, &Cx::default()).await.unwrap();
    let hole = &run(json!({ "stage": "find", "text": text })).await["holes"][0];
    for (value, is_filled) in [("Poyais", false), ("Gregor MacGregor", true)] {
        let fact =
            json!({ "about": "", "value": value, "source": "book", "verified": true, "entry": "Gregor MacGregor" });
        let weighed =
            json!({ "gaps": [{ "hole": hole, "fact": fact, "candidates": [] }], "questions": [], "notes": [] });
        let filled = run(json!({ "stage": "fill", "text": text, "weighed": weighed, "answers": [] })).await;
        assert_eq!(filled["facts"] != json!([]), is_filled, "{filled}");
    }
}
