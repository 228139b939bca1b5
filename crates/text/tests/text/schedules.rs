//! Durations, times and schedules, read from words and from cron.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use sayso_testkit::table;
use sayso_text::schedule::Timing;
use sayso_text::{duration, schedule, time};

/// Monday 4 January 2027 at 13:00 in Berlin.
pub fn present() -> (Timestamp, TimeZone) {
    ("2027-01-04T12:00:00Z".parse().unwrap(), TimeZone::get("Europe/Berlin").unwrap())
}

fn or_error(outcome: Result<String, String>) -> String {
    outcome.unwrap_or_else(|why| format!("error: {why}"))
}

fn firings(text: &str, now: &str, zone: &str) -> Vec<String> {
    let now = now.parse().unwrap();
    Timing::parse(text, now, &time::zone(zone).unwrap())
        .unwrap()
        .upcoming(now)
        .take(3)
        .map(|it| it.to_string())
        .collect()
}

#[test]
fn durations() {
    table::rows("durations.txt", |text| {
        or_error(duration::parse(text).map(|length| {
            assert_eq!(duration::parse(&duration::describe(length)), Ok(length));
            duration::describe(length)
        }))
    });
}

#[test]
fn moments() {
    let (now, zone) = present();
    table::rows("moments.txt", |text| {
        or_error(time::moment(text, now, &zone).map(|at| zone.to_datetime(at).to_string()))
    });
}

#[test]
fn timings() {
    let (now, zone) = present();
    table::rows("timings.txt", |text| {
        or_error(Timing::parse(text, now, &zone).map(|timing| {
            assert_eq!(serde_json::from_value::<Timing>(serde_json::to_value(&timing).unwrap()).unwrap(), timing);
            let next = timing.upcoming(now).take(2).map(|at| zone.to_datetime(at).strftime("%F %R").to_string());
            format!("{} | {}", timing.describe(), next.collect::<Vec<_>>().join(", "))
        }))
    });
}

#[test]
fn a_schedule_is_lifted_out_of_a_request_and_other_times_are_left_in() {
    let (now, zone) = present();
    table::rows("requests.txt", |text| match schedule::find(text, now, &zone) {
        Some(found) => {
            let doubt = if found.sure { "" } else { "perhaps " };
            format!("{doubt}{} | {}", or_error(found.timing.map(|it| it.describe())), found.rest)
        }
        None => "now".into(),
    });
}

#[test]
fn a_time_with_no_half_of_the_day_is_the_next_such_time() {
    for (now, time, expected) in [
        ("2027-01-04T20:00Z", "8:45", "2027-01-04T20:45:00Z"),
        ("2027-01-04T07:00Z", "8:45", "2027-01-04T08:45:00Z"),
        ("2027-01-04T05:00Z", "6", "2027-01-04T06:00:00Z"),
        ("2027-01-04T21:00Z", "8:45", "2027-01-05T08:45:00Z"),
        ("2027-01-04T20:00Z", "3", "2027-01-05T15:00:00Z"),
        ("2027-01-04T20:00Z", "08:45", "2027-01-05T08:45:00Z"),
        ("2027-01-04T20:00Z", "8:45 tomorrow", "2027-01-05T08:45:00Z"),
    ] {
        let now = now.parse().unwrap();
        let found = schedule::find(&format!("remind me to feed the cat at {time}"), now, &TimeZone::UTC).unwrap();
        assert_eq!(found.timing.unwrap().upcoming(now).next().unwrap().to_string(), expected, "{time} at {now}");
    }
}

#[test]
fn a_change_keeps_what_it_does_not_mention() {
    let (now, zone) = present();
    table::rows("changes.txt", |row| {
        let (old, words) = row.split_once("; ").unwrap();
        let found = schedule::find_change(words, &Timing::parse(old, now, &zone).unwrap(), now);
        found.map_or("the same".into(), |found| or_error(found.timing.map(|it| it.describe())))
    });
}

#[test]
fn a_time_of_day_is_on_the_clocks_of_its_zone() {
    let over_the_end_of_summer = ["2027-04-03T00:00:00Z", "2027-04-04T01:00:00Z", "2027-04-05T01:00:00Z"];
    assert_eq!(firings("every day at 1pm", "2027-04-02T12:00:00Z", "Pacific/Auckland"), over_the_end_of_summer);
    assert_eq!(firings("every day at 1pm Auckland time", "2027-04-02T12:00:00Z", "UTC"), over_the_end_of_summer);
}

#[test]
fn a_time_that_the_clocks_skip_or_repeat_fires_once_that_day() {
    for text in ["every day at 02:30", "30 2 * * *"] {
        let expected = ["2027-03-13T07:30:00Z", "2027-03-14T07:00:00Z", "2027-03-15T06:30:00Z"];
        assert_eq!(firings(text, "2027-03-13T00:00:00Z", "America/New_York"), expected);
    }
    for text in ["every day at 01:30", "30 1 * * *"] {
        let expected = ["2027-11-06T05:30:00Z", "2027-11-07T05:30:00Z", "2027-11-08T06:30:00Z"];
        assert_eq!(firings(text, "2027-11-06T00:00:00Z", "America/New_York"), expected);
        // A restart inside the repeated hour must not find the second 01:30.
        for now in ["2027-11-07T05:45:00Z", "2027-11-07T06:10:00Z"] {
            assert_eq!(firings(text, now, "America/New_York")[0], expected[2], "{text} at {now}");
        }
    }
}

#[test]
fn an_hourly_schedule_fires_in_both_of_the_repeated_hours() {
    let expected = ["2027-11-07T05:00:00Z", "2027-11-07T06:00:00Z", "2027-11-07T07:00:00Z"];
    assert_eq!(firings("0 * * * *", "2027-11-07T04:30:00Z", "America/New_York"), expected);
}

#[test]
fn a_schedule_that_is_accepted_fires_later_and_in_order() {
    let (now, zone) = present();
    table::for_mixed(&["durations.txt", "moments.txt", "timings.txt", "requests.txt"], 6000, |text| {
        let _ = (duration::parse(text), time::moment(text, now, &zone));
        let found = schedule::find(text, now, &zone).and_then(|found| found.timing.ok());
        let changed = Timing::parse("daily", now, &zone).and_then(|old| old.changed(text, now));
        for timing in found.into_iter().chain(changed).chain(Timing::parse(text, now, &zone)) {
            let firings: Vec<_> = [now].into_iter().chain(timing.upcoming(now).take(3)).collect();
            assert!(firings.len() > 1 && firings.is_sorted_by(|a, b| a < b), "{}", timing.describe());
        }
    });
}

#[test]
fn a_sentence_becomes_plain_and_its_quotations_stay_exact() {
    for (typed, plain) in [
        ("\u{200e}read\u{a0}ａ．ｔｘｔ，then stop。", "read a.txt, then stop."),
        ("at ８：３０：go", "at 8:30: go"),
        ("write “１\u{a0}’s “x”，” to a.txt", "write \"１\u{a0}’s “x”，\" to a.txt"),
        ("write „a“ and 「b」 and «c \"d\"»", "write \"a\" and \"b\" and “c \"d\"”"),
        ("git commit —amend -m ‘it’s done’", "git commit --amend -m 'it’s done'"),
        ("run `echo “１”`", "run `echo “１”`"),
        ("write 你好，世界１ to 報告１.txt", "write 你好，世界１ to 報告１.txt"),
        ("post {“a”：１}", "post {\"a\": 1}"),
    ] {
        assert_eq!(sayso_text::sentence(typed), plain);
    }
}
