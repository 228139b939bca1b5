//! Which questions are about Sayso and its record.

use jiff::ZonedDateTime;
use sayso_answer::record::{RecordQuestion, mentions, read};
use sayso_machine::id::RunId;
use sayso_machine::status::Status;

/// A Monday, the day after the clocks went forward.
fn now() -> ZonedDateTime {
    "2027-03-15T10:00[America/New_York]".parse().unwrap()
}

fn topic(question: &str) -> String {
    read(question, &now())
        .map_or("None".into(), |read| format!("{read:?}").chars().take_while(char::is_ascii_alphabetic).collect())
}

#[test]
fn questions_are_sorted_by_topic() {
    let rows = include_str!("record.tsv").lines().map(|line| line.split_once('\t').unwrap());
    let wrong: Vec<_> =
        rows.map(|(right, question)| (question, right, topic(question))).filter(|row| row.1 != row.2).collect();
    assert!(wrong.is_empty(), "{}", wrong.iter().map(|row| format!("{row:?}\n")).collect::<String>());
}

#[test]
fn a_question_about_runs_says_which() {
    for (question, status, last_only, about) in [
        ("I set up an automation yesterday, what did it do?", None, false, &[][..]),
        ("did you send it?", None, true, &["send"]),
        ("has the invoice report been sent?", None, false, &["invoice", "report", "send"]),
        ("did the backup run last night?", None, false, &["backup"]),
        ("did the backup fail?", None, false, &["backup"]),
        ("did you delete notes.txt?", None, false, &["delete", "notes.txt"]),
        ("what failed?", Some(Status::Failed), false, &[]),
        ("what is running right now?", Some(Status::Running), false, &[]),
        ("what did the last run do?", None, true, &[]),
    ] {
        let Some(RecordQuestion::Runs { status: s, last_only: l, about: a, .. }) = read(question, &now()) else {
            panic!("{question}")
        };
        assert_eq!((s, l, a.join(" ")), (status, last_only, about.join(" ")), "{question}");
    }
    assert_eq!(read("what about `r1n3k9x0abcdefg`?", &now()), Some(RecordQuestion::Run(RunId::new("r1n3k9x0abcdefg"))));
}

#[test]
fn periods_follow_the_local_calendar() {
    for (question, label, since, until) in [
        ("what ran yesterday?", "yesterday", "03-14 00:00", "03-15 00:00"),
        ("what ran today?", "today", "03-15 00:00", "03-16 00:00"),
        ("what ran last night?", "last night", "03-14 18:00", "03-15 09:00"),
        ("what ran this morning?", "this morning", "03-15 00:00", "03-15 12:00"),
        ("what ran on Friday?", "on Friday", "03-12 00:00", "03-13 00:00"),
        ("what ran last Monday?", "on Monday", "03-08 00:00", "03-09 00:00"),
        ("what ran since Friday?", "since Friday", "03-12 00:00", "03-16 00:00"),
        ("what ran last week?", "last week", "03-08 00:00", "03-15 00:00"),
        ("what ran this month?", "this month", "03-01 00:00", "04-01 00:00"),
        ("what ran over the weekend?", "at the weekend", "03-13 00:00", "03-15 00:00"),
        ("what ran in the last three hours?", "in the last 3 hours", "03-15 07:00", "03-16 00:00"),
        ("what ran 3 days ago?", "on 2027-03-12", "03-12 00:00", "03-13 00:00"),
        ("I set up an automation yesterday, what did it do?", "since yesterday", "03-14 00:00", "03-16 00:00"),
        ("¿qué hiciste ayer?", "yesterday", "03-14 00:00", "03-15 00:00"),
    ] {
        let Some(RecordQuestion::Runs { period: Some(period), .. }) = read(question, &now()) else {
            panic!("{question}")
        };
        let local = |at: jiff::Timestamp| now().time_zone().to_datetime(at).strftime("%m-%d %H:%M").to_string();
        assert_eq!([period.label, local(period.since), local(period.until)], [label, since, until], "{question}");
    }
    let endless = read("what ran in the last 99999999999999999999 days?", &now());
    assert!(matches!(endless, Some(RecordQuestion::Runs { period: None, .. })));
}

#[test]
fn words_are_matched_in_any_form() {
    let Some(RecordQuestion::Rules { about }) = read("do you need approval to send mail?", &now()) else { panic!() };
    assert_eq!(about, ["send", "mail"]);
    assert_eq!(["email.send", "notify.send", "files.read"].map(|tool| mentions(&about, tool)), [2, 1, 0]);
    assert_eq!(mentions(&["deleting".into(), "notes.txt".into()], r#"files.delete {"path": "notes.txt"}"#), 2);
}
