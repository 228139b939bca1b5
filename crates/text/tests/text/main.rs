#![cfg(test)]

mod schedules;

use jiff::civil::{Date, date};
use proptest::prelude::*;
use sayso_text::{Kind, dates, numbers, numerals, quotations, stems, tokenise};

/// A Wednesday.
const TODAY: Date = date(2027, 3, 10);

#[test]
fn values_show_their_kind() {
    use Kind::*;
    let text =
        "mail \"it's in\" (notes/a.txt), *.log to ann@example.com or #ops at 5 pm: example.app, $1,200 Europe/Paris";
    let tokens: Vec<_> = tokenise(text).into_iter().filter(|it| !matches!(it.kind, Word | Mark)).collect();
    assert_eq!(
        tokens.iter().map(|it| (it.kind, &text[it.span.clone()])).collect::<Vec<_>>(),
        [
            (Quote, "\"it's in\""),
            (Path, "notes/a.txt"),
            (Glob, "*.log"),
            (Email, "ann@example.com"),
            (Channel, "#ops"),
            (Clock, "5 pm"),
            (Url, "example.app"),
            (Number, "$1,200"),
            (Zone, "Europe/Paris"),
        ]
    );
}

#[test]
fn an_apostrophe_is_no_quotation_mark() {
    assert_eq!(quotations("Ann's note says 'don't go', “ok” and `ls -l`, but \"this"), ["don't go", "ok", "ls -l"]);
}

#[test]
fn names_are_taken_apart_and_stemmed() {
    assert_eq!(stems("the list_openIssues of an HTTPServer 2"), ["list", "open", "issu", "http", "server"]);
}

#[test]
fn numbers_have_each_of_their_readings() {
    let cases: &[(&str, &[f64])] = &[
        ("3 sixes in 12 rolls", &[3.0, 12.0]),
        ("1,234.5 or 1.234,5", &[1234.5]),
        ("$1,500", &[1500.0, 1.5]),
        ("[1,2,3]", &[1.0, 2.0, 3.0]),
        ("5k", &[5000.0, 5.0]),
        ("2.3 million", &[2_300_000.0, 2.3]),
        ("smoothed at 6mm.", &[6.0]),
        ("1.1%", &[1.1, 0.011]),
        ("3/4", &[0.75, 3.0, 4.0]),
        ("from -5 to .5, A-7", &[-5.0, 0.5, 7.0]),
        ("1e-9 and 3 x 10^8", &[1e-9, 3e8]),
        ("two thousand three hundred and forty-five", &[2345.0]),
        ("between one and five", &[1.0, 5.0]),
        ("the twenty first, the 2nd", &[21.0, 2.0]),
        ("two and a half", &[2.5]),
        ("half a million", &[500_000.0, 0.5]),
        ("three quarters of a dozen", &[0.75, 3.0, 12.0]),
        ("minus three point two five", &[-3.25, 3.25]),
        ("\"room １２\"", &[12.0]),
        ("nothing, infinity or NaN", &[]),
    ];
    for (text, expected) in cases {
        assert_eq!(numbers(text), *expected, "{text}");
    }
}

#[test]
fn dates_have_each_of_their_readings() {
    let cases = [
        ("at 2024-03-05T10:00", "2024-03-05"),
        ("2023.10.1", "2023-10-01"),
        ("3/4/2024", "2024-03-04 2024-04-03"),
        ("25/12/26", "2026-12-25"),
        ("March 5th", "2028-03-05 2027-03-05"),
        ("the first of June, 2025", "2025-06-01"),
        ("the 5th of next month", "2027-04-05"),
        ("May 1 to 5, 2027", "2027-05-01 2027-05-05"),
        ("1-5 May 2027", "2027-05-01 2027-05-05"),
        ("today, or the day after tomorrow", "2027-03-10 2027-03-12"),
        ("next Friday", "2027-03-12 2027-03-19"),
        ("Friday next week", "2027-03-19"),
        ("last Monday", "2027-03-08 2027-03-01"),
        ("in 3 days", "2027-03-13"),
        ("two weeks ago", "2027-02-24"),
        ("the last 7 days", "2027-03-10 2027-03-03 2027-03-04"),
        ("from 2027-04-01 for three nights", "2027-04-01 2027-04-04 2027-04-03"),
        ("last month", "2027-02-01 2027-02-28"),
        ("you may sit in the sun with the second one, version 2.3.1", ""),
        ("2027-02-30", ""),
    ];
    for (text, expected) in cases {
        let found: Vec<_> = dates(text, TODAY).iter().map(Date::to_string).collect();
        assert_eq!(found.join(" "), expected, "{text}");
    }
}

proptest! {
    #[test]
    fn any_text_is_read_and_spans_lie_within_it(
        text in "(\\PC|[0-9]{1,5}|[-/.,'\"` ]| (in|the|of|next|may|days|month|year|friday|hundred|two|half|ago|for) ){0,30}",
        today in prop::sample::select(vec![TODAY, Date::MIN, Date::MAX]),
    ) {
        let mut end = 0;
        for token in tokenise(&text) {
            prop_assert!(token.span.start >= end && text.get(token.span.clone()).is_some());
            end = token.span.end;
        }
        prop_assert!(numerals(&text).into_iter().all(|it| text.get(it.span).is_some() && !it.readings.is_empty()));
        prop_assert!(dates(&text, today).len() <= text.len() * 40);
    }
}
