//! Arithmetic, time zones and dates.

use serde_json::json;

use crate::bench::{Bench, assert_contains};

#[test]
fn expressions_are_worked_out_without_noise() {
    let bench = Bench::new();
    for (expression, expected) in [
        ("0.1 + 0.2", json!(0.3)),
        ("1000000.1 - 1000000", json!(0.1)),
        ("0.1 + 0.2 - 0.3", json!(0)),
        ("1/3 + 1/3 + 1/3", json!(1)),
        ("7 / 2", json!(3.5)),
        ("-2^2 + 2**3**2", json!(508)),
        ("15% of $1,200.50 =", json!(180.075)),
        ("80 + 15%", json!(92)),
        ("80 - 15% * 2", json!(79.7)),
        ("10% + 5%", json!(0.15)),
        ("10 % 3 + 7 // 2", json!(4)),
        ("123456789 x 987654321", json!(121_932_631_112_635_269_i64)),
        ("25!", json!("15511210043330985984000000")),
        ("52 choose 5", json!(2_598_960)),
        ("round(C(12,3) * (1/6)^3 * (5/6)^9, 4)", json!(0.1974)),
        ("round(1.005, 2)", json!(1.01)),
        ("floor(4.35 * 100)", json!(435)),
        ("sin(30°) + sin(pi) + log(1000) + math.sqrt(16)", json!(7.5)),
        ("max(1,234)", json!(234)),
        ("sum(1,200, 3,400)", json!(4600)),
        ("mean([1, 2, 6]) + median(1, 2, 4, 9) + sqrt((3 + 6))", json!(9)),
        ("2(3 + 1e2)", json!(206)),
    ] {
        assert_eq!(
            bench.output("system.calculate", json!({ "expression": expression }))["result"],
            expected,
            "{expression}"
        );
    }
    for (expression, message) in [
        ("1 / 0", "divides by zero"),
        ("sqrt(-1)", "not a real number"),
        ("99999999999!", "too large"),
        ("choose(10^30, 10^29)", "too large"),
        ("2.5!", "must be a whole number"),
        ("1,5 + 2", "`,5 + 2` cannot be read"),
        ("price * 2", "`price * 2` cannot be read; write only numbers"),
        ("(1 +", "ends too early"),
        ("frob(2)", "there is no function `frob`"),
        (&"(".repeat(5000), "nested more than 64"),
    ] {
        assert_contains(&bench.failure("system.calculate", json!({ "expression": expression })), message);
    }
}

#[test]
fn a_time_is_converted_by_the_rules_of_its_date() {
    let bench = Bench::new();
    let convert = |time, from, to| bench.output("time.convert", json!({ "time": time, "from": from, "to": to }));
    assert_eq!(
        convert("2030-01-31 15:00", "New York", "Tokyo"),
        json!({ "from": "Thursday 2030-01-31 15:00 America/New_York", "to": "Friday 2030-02-01 05:00 Asia/Tokyo" })
    );
    assert_eq!(convert("2030-03-20 09:00", "EST", "London")["to"], "Wednesday 2030-03-20 13:00 Europe/London");
    assert_contains(convert("3pm", "Tokyo", "India")["to"].as_str().unwrap(), " 11:30 Asia/Kolkata");
    assert_contains(&bench.failure("time.convert", json!({ "time": "3pm", "to": "Narnia" })), "not a time zone");
}

#[test]
fn days_are_counted_and_added() {
    let bench = Bench::new();
    let count = |args| bench.output("time.calculate", args);
    assert_eq!(
        count(json!({ "start": "2024-02-01", "end": "March 3 2025" })),
        json!({ "start": "Thursday 2024-02-01", "end": "Monday 2025-03-03", "days": 396, "between": "1 year 1 month 2 days" })
    );
    for (add, end) in [
        ("45", "Sunday 2030-03-17"),
        ("1 month", "Thursday 2030-02-28"),
        ("-2 weeks", "Thursday 2030-01-17"),
        ("36 hours", "Friday 2030-02-01 12:00"),
    ] {
        assert_eq!(count(json!({ "start": "2030-01-31", "add": add }))["end"], end, "{add}");
    }
    assert_eq!(count(json!({ "start": "1990-05-17", "end": "1990-05-10" }))["days"], -7);
    assert_eq!(count(json!({ "start": "tomorrow" }))["days"], -1);
    assert_contains(&bench.failure("time.calculate", json!({ "add": "a while" })), "such as `45 days`");
}
