//! The editor: what code makes of the tagger's labels, and how the fact check holds a model to the dictation.

use sayso_dictation::tighten::{Tightened, amend, amend_by_model, step, tighten};
use sayso_models::{Cx, ModelError, ModelKind, Models, Request};
use serde_json::json;

use crate::fixtures::{calling, marked};

const BRIEF: &str = "Um, book Odile Marsh for ten, no, fifteen minutes on Friday, and, uh, don't pay more than $1,500. \
    The notes are at https://example.com/Notes. Can she bring the tape?";
const DRAFT: &str = "Book Odile Marsh for 15 minutes on Friday, and do not pay more than 1500 dollars. \
    The notes are at https://example.com/Notes. Can she bring the tape?";

const TODAY: jiff::civil::Date = jiff::civil::date(2027, 1, 4);

async fn by_code(text: &str, instructions: &str) -> Tightened {
    tighten(&Models::none(), text, instructions, &Cx::default()).await
}

async fn by_model(kind: ModelKind, text: &str, instructions: &str, replies: &[&str]) -> (Tightened, Vec<Request>) {
    let (models, sent) = Models::replying(kind, replies);
    let done = tighten(&models, text, instructions, &Cx::default()).await;
    (done, sent.lock().clone())
}

#[tokio::test]
async fn with_no_tagger_the_plainest_slips_go_and_the_rules_hold() {
    let mut wrong = Vec::new();
    for row in include_str!("tighten.tsv").lines().filter(|row| !row.starts_with('#')) {
        let cells: Vec<_> = row.split('\t').collect();
        let done = by_code(cells[0], cells.get(2).unwrap_or(&"")).await;
        if !done.tightened || done.text != if cells[1] == "=" { cells[0] } else { cells[1] } {
            wrong.push(format!("{row}\n  {done:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test]
async fn lines_lists_and_code_keep_their_layout() {
    let rest = "\n\n- intro\n- the quiz\n\n1. Ann\n2. Bo\n\n```\nsay um  um\n```";
    assert_eq!(by_code(&format!("Um, the order, uh, is:{rest}"), "").await.text, format!("The order is:{rest}"));
    assert_eq!(
        by_code("Um, call Ann. Then, uh, call Bo.", "Use bullet points.").await.text,
        "- Call Ann.\n- Then call Bo."
    );
}

#[tokio::test]
async fn the_notes_name_each_instruction_that_was_not_applied() {
    let rules = "# Rules\n- Remove filler.\n- Make it rhyme.\n- Never say \"tape\".\n- At most 3 words.";
    let done = by_code("Um, bring the tape along.", rules).await;
    assert_eq!(done.text, "Bring the tape along.");
    assert_eq!(done.notes.len(), 4, "{done:?}");
    for rule in
        ["the tagger is missing", "“Make it rhyme.” was not applied", "“tape” cannot go", "the draft has 4 words"]
    {
        assert!(done.notes.iter().any(|note| note.contains(rule)), "{rule}: {done:?}");
    }
}

#[tokio::test]
async fn a_hosted_model_may_respell_a_fact_and_drop_one_that_was_taken_back() {
    let (done, sent) = by_model(ModelKind::Hosted, BRIEF, "", &[DRAFT]).await;
    assert_eq!((done.text.as_str(), done.tightened), (DRAFT, true));
    assert_eq!(sent.len(), 1);
    assert!(sent[0].messages[0].text.contains(BRIEF));
}

#[tokio::test]
async fn a_lost_or_added_fact_gets_one_repair_and_then_the_original_with_the_reason() {
    for (right, wrong, fault) in [
        (" Marsh", "", "loses the name “Odile Marsh”"),
        ("Marsh", "Marsh and Bo", "adds the name “Bo”"),
        ("15", "ten", "“15 minute”"),
        ("minutes", "hours", "“15 minute”"),
        ("dollars", "euros", "“1500 dollar”"),
        ("the tape", "2 tapes", "adds the number “2”"),
        (" on Friday", "", "loses the date “Friday”"),
        ("the tape", "the tape tomorrow", "adds the date “tomorrow”"),
        ("/Notes", "/notes", "loses the link"),
        ("do not pay", "pay", "loses the negation"),
        ("Book", "Never book", "adds the negation"),
        ("Can she bring the tape?", "She brings the tape.", "loses the question"),
        ("tape?", "tape? Is the studio free?", "adds the question"),
        (
            "tape?",
            "tape? Tapes store sound magnetically along coated plastic ribbon, wound between reels.",
            "not dictated",
        ),
    ] {
        let bad = DRAFT.replacen(right, wrong, 1);
        let (done, sent) = by_model(ModelKind::Hosted, BRIEF, "", &[&bad]).await;
        assert_eq!((done.text.as_str(), done.tightened, sent.len()), (BRIEF, false, 2), "{bad}");
        assert!(done.notes[0].contains(fault) && sent[1].messages[2].text.contains(fault), "{fault}: {done:?}");
        assert_eq!(by_model(ModelKind::Hosted, BRIEF, "", &[&bad, DRAFT]).await.0.text, DRAFT);
    }
}

#[tokio::test]
async fn a_negation_cannot_move_to_someone_else() {
    let (said, moved) = ("Book Ann, but don't book Bo.", "Book Bo, but don't book Ann.");
    assert!(!by_model(ModelKind::Hosted, said, "", &[moved]).await.0.tightened);
}

#[tokio::test]
async fn code_applies_the_rules_that_a_hosted_model_ignored() {
    let rules = "Address the host in the second person. Sound cheerful.";
    let (done, sent) = by_model(ModelKind::Hosted, "Um, the host sings.", rules, &["The host sings."]).await;
    assert_eq!(done.text, "You sing.");
    assert_eq!(done.notes, ["The standing instruction “Sound cheerful.” was left to the model, and not checked."]);
    assert!(sent[0].system.contains(rules));
}

#[tokio::test]
async fn a_long_text_goes_in_parts_and_comes_back_whole() {
    let long: String = (0..400).map(|number| format!("Um, item {number} is ready to go.\n")).collect();
    let models =
        Models::scripted(ModelKind::Hosted, |_, request| Ok(request.messages[0].text.replace("Um, item", "Item")));
    let cx = Cx::default();
    assert_eq!(tighten(&models, &long, "", &cx).await.text, long.replace("Um, item", "Item").trim_end());
    assert_eq!(cx.meter.calls(), 2);
}

#[tokio::test]
async fn a_model_that_fails_leaves_the_work_to_code_and_one_that_breaks_off_is_not_believed() {
    let down = Models::scripted(ModelKind::Hosted, |_, _| Err(ModelError::Cancelled));
    let done = tighten(&down, "Um, call Ann.", "", &Cx::default()).await;
    assert!(done.text == "Call Ann." && done.notes[0].contains("the model failed"), "{done:?}");
    let cut = Models::cut_off_after("Call Ann");
    assert!(!tighten(&cut, "Um, call Ann.", "", &Cx::default()).await.tightened);
}

#[tokio::test]
async fn the_taggers_labels_become_a_text_with_its_seams_mended() {
    for (labelled, draft) in [
        ("-Um, -so, we need,| -uh, three mics.", "We need three mics."),
        ("Record on ~Monday in the studio,|. -no -wait, +Tuesday.|", "Record on Tuesday in the studio."),
        ("Ask how he,| -you -know, how he did it.", "Ask how he did it."),
        ("Cover owls. Then -add -a -quiz, -no, -forget -that. Go to bats.", "Cover owls. Go to bats."),
        (
            "I like it, -it's, -it's about smell, and we had had enough.",
            "I like it, it's about smell, and we had had enough.",
        ),
        ("Cover owls. -Make -it -45, -no, -make -it 35.", "Cover owls. Make it 35."),
        ("We can't do -Friday, -sorry, we have a clash.", "We can't do Friday, sorry, we have a clash."),
        ("Meet on Tuesday at ~3, -no -wait, +Wednesday.", "Meet on Tuesday at 3, no wait, Wednesday."),
        ("Keep it to -ten -minutes, -sorry, fifteen.", "Keep it to fifteen minutes."),
        ("we cover bees|¶ -new -paragraph why do they die|?", "We cover bees.\n\nWhy do they die?"),
        ("Call it \"um -so the end\".", "Call it \"um so the end\"."),
    ] {
        let models = Models::none();
        assert_eq!(tighten(&models, &marked(&models, labelled), "", &Cx::default()).await.text, draft);
    }
}

#[tokio::test]
async fn the_embedded_model_gives_bare_speech_its_marks_and_none_of_its_words() {
    let said = "-um tell the story of the tunnel under the thames why did it take so long and who paid for it";
    let draft = "Tell the story of the tunnel under the Thames. Why did it take so long, and who paid for it.";
    for (reply, draft) in [
        (draft.replace("the tunnel", "the famous tunnel"), draft),
        (
            "The Thames is a river.".into(),
            "Tell the story of the tunnel under the thames why did it take so long and who paid for it.",
        ),
    ] {
        let (models, _) = Models::replying(ModelKind::Embedded, &[&reply]);
        assert_eq!(tighten(&models, &marked(&models, said), "", &Cx::default()).await.text, draft);
    }
    assert!(by_model(ModelKind::Embedded, BRIEF, "", &["unused"]).await.1.is_empty());
}

#[tokio::test]
async fn a_rule_in_the_owners_words_is_applied_only_with_values_that_it_has() {
    for (rule, call, draft) in [
        ("Start every prompt with \"Today:\".", json!({"start_with": {"text": "Today:"}}), "Today: Thank John."),
        ("Spell it Jon, not John.", json!({"replace_word": {"wrong": "John", "right": "Jon"}}), "Thank Jon."),
        ("Get his name right.", json!({"replace_word": {"wrong": "John", "right": "Jon"}}), "Thank John."),
        ("Start with the guest's name.", json!({"start_with": {"text": "the guest's name"}}), "Thank John."),
    ] {
        let models = calling(call);
        let done = tighten(&models, &marked(&models, "Thank John."), rule, &Cx::default()).await;
        let is_named = done.notes.iter().any(|note| note.contains(rule) && note.contains("not applied"));
        assert_eq!((done.text.as_str(), is_named), (draft, draft == "Thank John."), "{done:?}");
    }
}

#[tokio::test]
async fn a_models_change_to_a_draft_brings_only_the_persons_words() {
    let args = json!({"brief": "Steven joins us. Mention the parking. End on bees.", "guest": "Steven"});
    let change =
        async |words, call| amend_by_model(&calling(call), &args, "brief", words, &Cx::default()).await.map(|it| it.0);
    assert_eq!(
        change("no parking", json!({"cut": {"sentences": [2]}})).await.unwrap()["brief"],
        "Steven joins us. End on bees."
    );
    let respelt = json!({"replace": {"old": "Steven", "new": "Stephen"}});
    assert_eq!(change("it's Stephen", respelt.clone()).await.unwrap()["guest"], "Stephen");
    for call in [
        respelt,
        json!({"add": {"text": "We pay 50 pounds."}}),
        json!({"cut": {"sentences": [1, 2, 3]}}),
        json!({"cut": {"sentences": [4]}}),
    ] {
        assert_eq!(change("make it better", call.clone()).await, None, "{call}");
    }
}

#[tokio::test]
async fn a_tools_arguments_take_only_what_the_draft_states() {
    let text = "Call it Deep Water. It goes out on the ninth of May.";
    let stated = json!({"title": "Deep Water", "date": "the ninth of May", "guest": "Ida Moss", "id": null});
    let (models, _) = Models::replying(ModelKind::Hosted, &[text, &stated.to_string()]);
    let string = json!({"type": "string"});
    let mut schema =
        json!({"properties": {"brief": string, "title": string, "date": string, "guest": string, "id": string}});
    let fill = async |models: &Models, schema: &serde_json::Value| {
        let fills = json!({"tool": "admin.add", "schema": schema, "into": "brief", "args": {"confirmed": true}});
        step(models, &json!({"text": text, "fills": fills}), TODAY, &Cx::default()).await
    };
    let args = json!({"brief": text, "confirmed": true, "title": "Deep Water", "date": "2027-05-09"});
    assert_eq!(fill(&models, &schema).await.unwrap()["args"], args);
    schema["required"] = json!(["id"]);
    assert!(fill(&Models::none(), &schema).await.unwrap_err().contains("admin.add needs `id`"));
}

#[tokio::test]
async fn the_step_refuses_no_text_and_never_gives_an_empty_draft() {
    let run = async |input| step(&Models::none(), &input, TODAY, &Cx::default()).await;
    assert_eq!(run(json!({"text": " "})).await, Err("there is no text to tighten".into()));
    let output = run(json!({"text": "Um, uh.", "dictated": "Hm."})).await.unwrap();
    assert_eq!(
        [&output["text"], &output["dictated"], &output["tightened"]],
        [&json!("Um, uh."), &json!("Hm."), &json!(false)]
    );
}

#[test]
fn a_draft_is_amended_only_where_the_words_name_one_place() {
    let draft = "Open with the quiz. Thank Ann. Then the quiz answers.";
    assert_eq!(amend(draft, "drop the part about Ann").unwrap(), "Open with the quiz. Then the quiz answers.");
    assert_eq!(amend(draft, "Remove the last sentence.").unwrap(), "Open with the quiz. Thank Ann.");
    assert_eq!(amend(draft, "add that we end on friday").unwrap(), format!("{draft} We end on Friday."));
    assert_eq!([amend(draft, "drop the part about the quiz"), amend(draft, "drop the bit about Bo")], [None, None]);
}

proptest::proptest! {
    #[test]
    fn any_jumble_of_speech_gives_a_draft(
        text in "((um|no|wait|sorry|the|host|like|so|you know|and|I mean|scratch that|make that|not|Ann|ten|3rd|Friday|é-é|is|in|\"|-|\\()[,.?…]?[ \n]){1,24}",
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let done = runtime.block_on(by_code(&text, "Call the host \"you\". Use digits. ten -> the ten"));
        assert!(!done.text.trim().is_empty());
    }
}

#[tokio::test]
async fn a_correction_that_would_take_its_new_value_with_it_is_left_and_pointed_out() {
    let models = Models::none();
    let said = marked(&models, "Use flour and -20 -grams -of -salt. -God, -no, -10 -grams -of -salt. Then bake it.");
    let done = tighten(&models, &said, "", &Cx::default()).await;
    assert!(done.text.contains("10 grams of salt") && done.notes.concat().contains("may be a correction"), "{done:?}");
}

#[tokio::test]
async fn an_aside_does_not_take_the_number_before_it() {
    let models = Models::none();
    let said =
        marked(&models, "my record is -six -minutes -yeah -flat -white -please -to -take -away and then the cost");
    assert!(tighten(&models, &said, "", &Cx::default()).await.text.contains("six minutes"));
}

#[tokio::test]
async fn a_number_is_cut_whole_and_a_value_does_not_move_into_a_sentence_far_back() {
    let rows = [
        ("It is now -three -point four million.", "It is now three point four million."),
        ("It is now -twenty twenty five.", "It is now twenty five."),
        (
            "The meeting is the ~26th of January. -We -need -to -be -out -well -before -that, -so +the +13th.",
            "The meeting is the 26th of January. We need to be out well before that, so the 13th.",
        ),
    ];
    for (said, draft) in rows {
        let models = Models::scripted(ModelKind::None, |_, _| Err(ModelError::NoModel));
        assert_eq!(tighten(&models, &marked(&models, said), "", &Cx::default()).await.text, draft);
    }
}

#[tokio::test]
async fn a_long_cut_with_a_fact_comes_back_if_the_model_takes_it_for_content() {
    let said = "Count them. -Then -a -word -on -moths, -three -days -in -the -freezer. -Ow, -cramp. Then stop.";
    for (verdict, is_back) in [("content", true), ("aside", false), ("withdrawn", false)] {
        let models = Models::scripted(ModelKind::Embedded, move |_, _| Ok(verdict.into()));
        let draft = tighten(&models, &marked(&models, said), "", &Cx::default()).await.text;
        assert_eq!((draft.contains("three days in the freezer"), draft.contains("cramp")), (is_back, false), "{draft}");
    }
}
