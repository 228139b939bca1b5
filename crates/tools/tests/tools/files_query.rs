//! SQL over tables, and saving rows.

use std::time::Duration;

use sayso_tools::CancellationToken;
use serde_json::{Value, json};

use crate::bench::{Bench, assert_contains, assert_outcome};

const COSTS: &str = "Item,Unit Price,Qty,Code\nHosting,0.1,7,007\nhosting,0.2,2,12\nÉclair,\"$1,200.50\",1,013\n";

fn query(bench: &Bench, path: &str, sql: &str) -> Value {
    bench.output("files.query", json!({ "path": path, "sql": sql }))
}

#[test]
fn a_query_forgives_names_and_case() {
    let bench = Bench::new();
    bench.write("money/my-costs.csv", COSTS);
    for (sql, expected) in [
        ("SELECT sum(\"Unit Price\") AS x FROM data WHERE item = 'HOSTING';", json!(0.3)),
        ("select max(unit_price) x from my_costs", json!(1200.5)),
        ("select count(*) x from expenses where item = \"éclair\"", json!(1)),
        ("select count(*) x from data where item = 'e\u{301}clair'", json!(1)),
        ("select qty / 2 x from money/my-costs.csv where code = '007'", json!(3.5)),
        ("select median(c.UnitPrice) x from my-costs c", json!(0.2)),
        ("with a as (select distinct item from 'my-costs.csv') select count(*) x from a", json!(2)),
        ("select 'qty from a.b' x from my-costs where unit_price > 1", json!("qty from a.b")),
        ("select sum(value) x from json_each('[1, 2]')", json!(3)),
    ] {
        assert_eq!(query(&bench, "money/my-costs.csv", sql), json!({ "rows": [{ "x": expected }] }), "{sql}");
    }
}

#[test]
fn a_query_that_goes_wrong_shows_what_is_there() {
    let bench = Bench::new();
    bench.write("costs.csv", COSTS);
    let first = json!({ "Item": "Hosting", "Unit Price": 0.1, "Qty": 7, "Code": "007" });
    let described = bench.output("files.query", json!({ "path": "costs.csv" }));
    assert_eq!(
        (&described["count"], &described["columns"][1], &described["rows"][0]),
        (&json!(3), &json!("Unit Price"), &first)
    );
    for sql in ["select * from data where item = 'tea'", "select sum(qty) from data where item = 'tea'"] {
        assert_eq!(query(&bench, "costs.csv", sql)["sample"][0], first);
    }
    for sql in ["select sum(\"amount\") from data", "selec", "select * from a join b"] {
        let error = bench.failure("files.query", json!({ "path": "costs.csv", "sql": sql }));
        assert_contains(&error, "; table costs has the columns Item, \"Unit Price\", Qty, Code");
    }
}

#[test]
fn a_query_only_reads_its_tables() {
    let bench = Bench::new();
    bench.write("costs.csv", COSTS);
    bench.write(".keys.csv", COSTS);
    let other = bench.workspace.join("other.db");
    for sql in [
        &format!("attach '{}' as o", other.display()),
        &format!("vacuum into '{}'", other.display()),
        "delete from costs",
        "pragma temp_store = 1",
    ] {
        assert_contains(
            &bench.failure("files.query", json!({ "path": "costs.csv", "sql": sql })),
            "only SELECT is allowed",
        );
    }
    assert!(!other.exists());
    assert_contains(&bench.failure("files.query", json!({ "path": ["costs.csv", ".keys.csv"] })), "is hidden");
}

#[test]
fn a_query_without_end_is_cut_or_stopped() {
    let bench = Bench::new();
    bench.write("costs.csv", COSTS);
    let endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select";
    assert_contains(
        query(&bench, "costs.csv", &format!("{endless} i from n"))["incomplete"].as_str().unwrap(),
        "50000 rows",
    );
    let call = bench.prepare("files.query", json!({ "path": "costs.csv", "sql": format!("{endless} max(i) from n") }));
    let called = bench.launch(call, Some(Duration::from_millis(500)), CancellationToken::new()).end();
    assert_outcome!(called.outcome, Lost, "timed out");
    assert_eq!(bench.late(called), Some(json!({ "error": "the query of `costs.csv` was given up" })));
}

#[test]
fn numbers_are_read_as_spreadsheets_save_them() {
    let bench = Bench::new();
    let utf16: Vec<u8> = "\u{feff}a\tn\r\nx\t1200\r\ny\t0.5\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(&str, &[u8], &str); 15] = [
        ("a.csv", "\u{feff}a;n\nx;1.200 €\ny;0,50 €\n".as_bytes(), ""),
        ("a.csv", "a;n\nx;1\u{a0}300,5\ny;(100)\n".as_bytes(), ""),
        ("a.tsv", &utf16, ""),
        ("a.csv", b"a, n \n\nx, $1200.5\n,\ny,n/a\n", ""),
        ("a.csv", b"Costs,\n,\na,n\nx,1200\ny,.5\n", "above the header, from `Costs`"),
        ("a.csv", b"a,n\nx,1200\ny,0.5\nTotal,1200.5\n", "left out the last row"),
        ("a.csv", b"a,n\nx,1200\ny,0.5\nz,soon\n", "`n` is not a number in 1 of the rows, such as `soon`"),
        ("a.csv", b"a;n\nx;1199\ny;1,500\n", "`1,500` was read as 1.5"),
        ("a.json", br#"[{"n": 1200}, {"a": [1], "n": "0.5"}]"#, ""),
        ("a.json", br#"{"page": 1, "data": {"items": [{"n": 1200.5}]}}"#, ""),
        ("a.csv", "a,n\nx,１２００\ny,0.5\nTOTAL,1201\n".as_bytes(), "left out the last row"),
        ("a.json", br#"[{"n": 1200.5}, {"n": NaN}]"#, ""),
        ("a.json", br#"{"about": [{"n": 1}], "costs": [{"n": 1200}, {"n": 0.5}]}"#, "`data` is costs"),
        ("a.json", br#"[["a", "n"], ["x", 1200.5]]"#, ""),
        ("a.jsonl", b"{\"n\": 1200}\n\n{\"n\": 0.5}\n", ""),
    ];
    for (path, bytes, note) in cases {
        bench.write(path, bytes);
        let found = query(&bench, path, "select sum(n) n from data");
        assert_eq!(found["rows"], json!([{ "n": 1200.5 }]), "{}", bytes.escape_ascii());
        assert_eq!(found["note"].is_null(), note.is_empty(), "{found}");
        assert_contains(found["note"].as_str().unwrap_or_default(), note);
    }
    bench.write("a.csv", "phone,id,cost,paid\n+4930123456,12345678901234567891,$5,TRUE\n+4930123457,12E4,€6,false\n");
    let found = query(&bench, "a.csv", "select * from a where paid = true");
    assert_eq!(
        found["rows"],
        json!([{ "phone": "+4930123456", "id": "12345678901234567891", "cost": "$5", "paid": "TRUE" }])
    );
    assert_contains(found["note"].as_str().unwrap(), "`cost` mixes $ and €");
    bench.write("a.csv", "a,n\n\"x,1\ny,2\n");
    assert_contains(&bench.failure("files.query", json!({ "path": "a.csv" })), "line 2 is never closed");
}

#[test]
fn dates_begin_with_the_year_unless_that_would_be_a_guess() {
    let bench = Bench::new();
    bench.write(
        "a.csv",
        "a;b;c;d;e\n02/01/2030;2/1/2030 09:30;2.1.2030;2 Jan 2030;02/01/2030\n31/01/2030;1/31/2030;;;03/01/2030\n",
    );
    let found = query(&bench, "a.csv", "select * from a limit 1");
    let first =
        json!({ "a": "2030-01-02", "b": "2030-02-01 09:30", "c": "2030-01-02", "d": "2030-01-02", "e": "02/01/2030" });
    assert_eq!(found["rows"][0], first);
    assert_contains(found["note"].as_str().unwrap(), "`e` has dates such as `02/01/2030`");
}

#[test]
fn sheets_and_files_are_joined() {
    let bench = Bench::new();
    bench.document("costs.xlsx");
    bench.write("people.json", r#"[{"name": "ann", "home": {"city": "Oslo"}}]"#);
    assert_eq!(
        query(&bench, "costs.xlsx", "select sum(amount) x from data where paid_on > '2026-01'")["rows"],
        json!([{ "x": 212.1 }])
    );
    let sql = "select code, home_city from costs join team_plan using (item) join people on owner = name";
    let found = bench.output("files.query", json!({ "path": ["costs.xlsx", "people.json"], "sql": sql }));
    assert_eq!(found["rows"], json!([{ "Code": "007", "home_city": "Oslo" }]));
    let guess = json!({ "path": "costs.xlsx", "sql": "select * from april" });
    assert_contains(&bench.failure("files.query", guess), "table \"Team Plan\" has the columns Item, Owner");
}

#[test]
fn rows_are_saved_in_the_format_of_their_file() {
    let bench = Bench::new();
    let rows = json!([{ "a": "x, \"y\"", "b": 1.5 }, { "c": [1], "a": null }]);
    for (path, content, text) in [
        ("a.csv", rows, "a,b,c\n\"x, \"\"y\"\"\",1.5,\n,,[1]\n"),
        ("a.tsv", json!([["a", "b"], ["x, y", 1]]), "a\tb\nx, y\t1\n"),
        ("a.jsonl", json!([{ "a": 1 }]), "{\"a\":1}\n"),
        ("a.txt", json!(["tea", "milk"]), "tea\nmilk\n"),
    ] {
        bench.output("files.write", json!({ "path": path, "content": content }));
        assert_eq!(bench.read(path).unwrap(), text);
    }
    bench.write("b.csv", "Item;Cost;Note\ntea;2;");
    let append = |row| json!({ "path": "b.csv", "content": [row], "append": true });
    bench.output("files.write", append(json!({ "cost": 3, "Item": "milk" })));
    assert_contains(&bench.failure("files.write", append(json!({ "price": 3 }))), "its columns are Item, Cost, Note");
    assert_eq!(bench.read("b.csv").unwrap(), "Item;Cost;Note\ntea;2;\nmilk;3;\n");
    for (before, added) in [
        ("Item;Cost\r\ntea;1.200,50\r\n", "milk;2,125\r\n"),
        ("Item;Cost\ntea;1200.50\n", "milk;2.125\n"),
        ("sep=;\nItem;Cost\ntea;1200,5\n", "milk;2,125\n"),
        ("Item,Cost\ntea,1200\njam,0.5\nTotal,1200.5\n", "milk,2.125\n"),
        ("Prices,\nItem,Cost\ntea,\"1,200.50\"\n", "milk,2.125\n"),
    ] {
        bench.write("b.csv", before);
        bench.output("files.write", append(json!({ "Item": "milk", "Cost": 2.125 })));
        assert_eq!(bench.read("b.csv").unwrap(), format!("{before}{added}"));
        let sum = bench.output("files.query", json!({ "path": "b.csv", "sql": "select sum(cost) as it from data" }));
        assert_eq!(sum["rows"][0]["it"], 1202.625);
    }
}
