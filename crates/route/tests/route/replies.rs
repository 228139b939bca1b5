//! The table of replies to a prompt.

use sayso_route::Sense::{Neither, No, Yes};
use sayso_route::{Choice, Reply, Sense, read_reply};

type Prompt = &'static [(&'static str, Sense)];

pub const APPROVAL: Prompt = &[("Approve", Yes), ("Deny", No), ("Edit", Neither)];
pub const PLAN: Prompt =
    &[("Run", Yes), ("Just answer it", Neither), ("Cancel", No), ("Edit", Neither), ("Save", Neither)];
const UNCERTAIN: Prompt = &[("Happened", Neither), ("Retry", Neither), ("Skip", Neither)];

pub fn read(text: &str, prompt: &[(&str, Sense)]) -> Reply {
    read_reply(text, &prompt.iter().map(|&(label, sense)| Choice::new(label, sense)).collect::<Vec<_>>())
}

#[track_caller]
fn assert_read(prompt: &[(&str, Sense)], expected: Reply, texts: &[&str]) {
    let wrong: Vec<_> =
        texts.iter().map(|text| (text, read(text, prompt))).filter(|(_, got)| *got != expected).collect();
    assert!(wrong.is_empty(), "expected {expected:?}, got {wrong:?}");
}

fn qualified(rest: &str) -> Reply {
    Reply::Qualified { rest: rest.to_owned() }
}

#[test]
fn a_key_a_label_or_a_plain_word_chooses() {
    let yes =
        ["1", "1.", "(1)", "#1", "option 1", "Yes!", "y", "ok thanks", "yes please", "APPROVE", "1 yes", "ok, do it"];
    assert_read(APPROVAL, Reply::Chosen(0), &yes);
    assert_read(
        APPROVAL,
        Reply::Chosen(1),
        &["2", "2.", "no", "No thanks.", "deny", "don't", "2 no", "hmm, no", "cancel"],
    );
    assert_read(APPROVAL, Reply::Chosen(2), &["3", "edit", "edit it please"]);
    assert_read(PLAN, Reply::Chosen(0), &["run", "run it", "go ahead", "do it", "yes, run the plan", "please run"]);
    assert_read(PLAN, Reply::Chosen(1), &["2", "just answer it"]);
    assert_read(PLAN, Reply::Chosen(2), &["3", "no", "cancel", "cancel it"]);
    assert_read(PLAN, Reply::Chosen(4), &["5", "save", "save it"]);
    assert_read(UNCERTAIN, Reply::Chosen(0), &["1", "it happened"]);
}

#[test]
fn a_label_that_is_a_plain_yes_never_begins_a_new_request() {
    assert_read(APPROVAL, qualified("the first email"), &["approve the first email"]);
    assert_read(PLAN, Reply::Unrelated, &["run the tests"]);
}

#[test]
fn typography_changes_nothing() {
    let yes = [
        "１",
        "1️⃣",
        "١",
        "“yes”",
        "yes\u{a0}please",
        "ＹＥＳ！",
        "let’s go",
        "👍",
        "👍🏽",
        "yes 🙏",
        "**yes**",
        " yes\n",
    ];
    assert_read(APPROVAL, Reply::Chosen(0), &yes);
    assert_read(APPROVAL, Reply::Chosen(1), &["２。", "don’t", "👎", "❌"]);
    assert_read(APPROVAL, Reply::Refused(1), &["２\u{a0}no add it to ＃alpha‑testing 🙂"]);
    assert_read(APPROVAL, qualified("no wait, don’t send"), &["１\u{a0}no wait, don’t send"]);
    assert_read(APPROVAL, qualified("１．５ hours later"), &["１．５ hours later"]);
    assert_read(APPROVAL, Reply::Fragment, &["at\u{a0}１１"]);
    assert_read(APPROVAL, qualified(""), &["yes？", "yes❓", "¿sí?"]);
}

#[test]
fn yes_and_no_are_understood_in_other_languages() {
    let yes = ["sí, por favor", "oui merci", "ja bitte", "sì", "sim", "да", "evet", "vâng ạ", "نعم", "हाँ", "ใช่ครับ"];
    assert_read(APPROVAL, Reply::Chosen(0), &yes);
    assert_read(APPROVAL, Reply::Chosen(0), &["好的，谢谢", "是", "はい、お願いします", "네", "đúng", "tak, proszę"]);
    let no =
        ["non merci", "nein danke", "não", "нет", "да нет", "hayır", "đừng", "لا", "नहीं", "不要", "いいえ", "아니요"];
    assert_read(APPROVAL, Reply::Chosen(1), &no);
    assert_read(APPROVAL, Reply::Refused(1), &["不要发给他", "nein, lieber an Bo", "нет, отправь Оле"]);
    assert_read(APPROVAL, qualified("但是发给小王"), &["好的，但是发给小王"]);
}

#[test]
fn a_word_that_is_only_sometimes_a_yes_does_not_approve() {
    for text in
        ["tak", "так", "da", "ano", "hai", "ja ja", "fine", "いいです", "好像", "是不是", "可以吗", "네트워크", "dung"]
    {
        assert!(!matches!(read(text, APPROVAL), Reply::Chosen(_)), "{text}");
    }
    for text in ["yeah right", "Yeah, right.", "!1"] {
        assert!(!matches!(read(text, APPROVAL), Reply::Chosen(_)), "{text}");
    }
    assert_read(APPROVAL, Reply::Chosen(0), &["fine, do it"]);
}

#[test]
fn a_no_with_more_words_refuses() {
    let texts =
        ["2 no add it to #alpha-testing", "2 no but also send it to the other channel", "no, yes", "deny and log it"];
    assert_read(APPROVAL, Reply::Refused(1), &texts);
    assert_read(PLAN, Reply::Refused(2), &["cancel my 3pm meeting", "3 make it x", "no, tomorrow"]);
}

#[test]
fn a_yes_or_a_number_that_goes_on_is_qualified() {
    let table = [
        ("1 no wait, do not send", "no wait, do not send"),
        ("yes but to Bo", "but to Bo"),
        ("Yes, .env too", ".env too"),
        ("1. Use Notes.md", "Use Notes.md"),
        ("3 make it x", "make it x"),
        ("1.5 hours later please", "1.5 hours later please"),
        ("2.5 hours later", "2.5 hours later"),
        ("2:30", "2:30"),
        ("1pm", "1pm"),
        ("1点", "1点"),
        ("1,000", "1,000"),
        ("-1", "-1"),
        ("1 2", "2"),
        ("yeah no", "no"),
        ("yes 👎", "👎"),
        ("approve if it is safe", "if it is safe"),
        ("0", "0"),
        ("4", "4"),
        ("11", "11"),
        ("99999999999999999999999", "99999999999999999999999"),
        ("yes?", ""),
        ("ok?", ""),
        ("1?", ""),
    ];
    for (text, rest) in table {
        assert_eq!(read(text, APPROVAL), qualified(rest), "{text}");
    }
    assert_eq!(read("run it tomorrow", PLAN), qualified("tomorrow"));
    assert_eq!(read("run but skip the mail", PLAN), qualified("but skip the mail"));
}

#[test]
fn a_fragment_or_a_remark_is_neither_a_choice_nor_a_new_turn() {
    let fragments =
        ["at 11", "hmm", "the other one", "wait", "to Bo", "tomorrow", "why?", "please", "hmm yes", "", "?", "\0"];
    assert_read(APPROVAL, Reply::Fragment, &fragments);
    assert_read(
        APPROVAL,
        Reply::Fragment,
        &[
            "that looks wrong",
            "the address is wrong",
            "send it to Bo instead",
            "use the other channel",
            "make it notes.md",
            "to the other channel?",
            "bo@example.com",
            "no-reply@example.com",
            "I'm not sure",
            "not that file",
            "wrong channel",
            "sounds risky",
            "a las once",
        ],
    );
    assert_read(UNCERTAIN, Reply::Fragment, &["yes", "no", "no it did not"]);
}

#[test]
fn a_greeting_a_question_or_a_new_request_is_unrelated() {
    assert_read(
        APPROVAL,
        Reply::Unrelated,
        &[
            "hello",
            "thanks",
            "你好",
            "why do you want to delete the logs?",
            "what is the capital of Peru",
            "what does it do?",
            "is the gate on?",
            "tell me a joke",
            "write a haiku about rain",
            "create hello.py",
            "can you list the files here?",
            "read a.txt and mail it to Bo",
            "check cpu and memory",
            "ls -la",
            "edit notes.txt",
            "notify me at 5",
            "¿cuál es la capital de Perú?",
            "删除旧的日志文件",
        ],
    );
    assert_read(PLAN, Reply::Unrelated, &["run the tests", "save the log to x.txt", "edit notes.txt", "run ls -la"]);
}

#[test]
fn any_label_can_be_typed() {
    let labels = ["notes.txt", "notes.txt.bak", "#general", "C", "C++", "10 am", "No limit", "東京", "1", "Why not?"];
    let question = labels.map(|label| (label, Neither));
    for (index, label) in labels.into_iter().enumerate() {
        assert_eq!(read(&(index + 1).to_string(), &question), Reply::Chosen(index));
        // A key comes before a label that is spelled like it.
        assert_eq!(read(label, &question), Reply::Chosen(if label == "1" { 0 } else { index }), "{label}");
    }
    assert_eq!(read("bo", &[("Bo", Neither), ("BO", Neither)]), Reply::Fragment);
    assert_eq!(read("yes", &[]), Reply::Fragment);
    assert_eq!(read("1", &[("", Yes)]), Reply::Chosen(0));
}

#[test]
fn words_beyond_what_is_read_still_spoil_a_yes() {
    let text = format!("yes{}no", " ".repeat(1 << 20));
    assert_eq!(read(&text, APPROVAL), qualified("no"));
}
