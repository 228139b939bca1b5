//! Reading documents. Those in `tests/documents` were written by ReportLab, pypdf, python-docx, XlsxWriter, openpyxl,
//! xlwt, odfpy and msoffcrypto-tool.

use serde_json::json;

use crate::bench::{Bench, assert_contains};

#[test]
fn documents_are_read_as_text() {
    let bench = Bench::new();
    let lease = "[page 1]\nThe rent is €1,250 a month, due at the café.\nItem Cost\nDeposit 2500\n[page 2]\nNotice is three months.\n";
    let costs = "Item,Paid on,Amount,Code\nHosting,2026-03-01,12.1,007\n\"Desk, oak\",2026-04-02,200,012\n";
    for (path, text) in [
        ("lease.pdf", lease),
        ("no-changes.pdf", lease),
        ("offer.docx", "Offer\nSmith & Sons pay <40> a day.\tNet.\nItem | Cost\nDesk | 120\nDraft 2\n"),
        ("costs.xls", &format!("[sheet Costs]\n{costs}")),
        ("costs.ods", &format!("[sheet Costs]\n{costs}")),
        ("openpyxl.xlsx", &format!("[sheet Sheet]\n{costs}Total,,=SUM(C2:C3),\n")),
        (
            "costs.xlsx",
            &format!("[sheet Costs]\nOur costs,,,\n{costs}Total,,212.1,\n[sheet Team Plan]\nItem,Owner\nhosting,Ann\n"),
        ),
    ] {
        bench.document(path);
        assert_eq!(bench.output("files.read", json!({ "path": path })), text, "{path}");
    }
}

#[test]
fn html_is_its_source_unless_plain_text_is_asked_for() {
    let bench = Bench::new();
    let source = "<style>p { color: red }</style><h1>Menu</h1><script>go()</script><p>Fish &amp; chips";
    bench.write("a.html", source);
    assert_eq!(bench.output("files.read", json!({ "path": "a.html" })), source);
    assert_eq!(bench.output("files.read", json!({ "path": "a.html", "plain": true })), "# Menu\n\nFish & chips");
}

#[test]
fn a_range_of_lines_is_read() {
    let bench = Bench::new();
    bench.write("a.log", format!("a\r\nb\n{}\nd\ne", "c".repeat(5 << 20)));
    let args = |from: i64, to: i64| json!({ "path": "a.log", "from_line": from, "to_line": to });
    assert_eq!(bench.output("files.read", args(0, 2)), "a\r\nb\n");
    assert_eq!(bench.output("files.read", args(4, 99)), "d\ne");
    assert_eq!(bench.output("files.read", json!({ "path": "a.log", "from_line": -2 })), "d\ne");
    assert_eq!(bench.failure("files.read", args(6, 9)), "`a.log` ends at line 5");
    assert_contains(&bench.failure("files.read", args(4, 2)), "none from 4 to 2");
    assert_contains(&bench.failure("files.read", args(i64::MIN, i64::MAX)), "read fewer lines");
}

#[test]
fn a_document_that_cannot_be_read_says_why() {
    let bench = Bench::new();
    let why = |path: &str| bench.failure("files.read", json!({ "path": path }));
    for (path, message) in [("locked.pdf", "password"), ("locked.xlsx", "password"), ("scan.pdf", "probably a scan")] {
        bench.document(path);
        assert_contains(&why(path), message);
    }
    for path in ["lease.pdf", "offer.docx", "costs.xlsx", "costs.ods"] {
        let bytes = bench.document(path);
        for damaged in [&bytes[..bytes.len() / 3], b"", b"words"] {
            bench.write(path, damaged);
            assert_contains(&why(path), &format!("`{path}` cannot be read: it is damaged"));
        }
    }
    // Its first entry now says that it unpacks to 2 GiB.
    let mut bomb = bench.document("offer.docx");
    let entry = bomb.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
    bomb[entry + 27] = 0x80;
    bench.write("bomb.docx", bomb);
    assert_contains(&why("bomb.docx"), "unpacks to more than 512 MiB");
}

/// The sheet has two cells, 90 million apart, and the parser makes room for all between.
#[cfg(target_os = "linux")]
#[test]
fn a_parser_that_runs_out_of_memory_takes_only_its_worker_down() {
    let bench = Bench::new();
    bench.document("sparse.xlsx");
    assert_contains(&bench.failure("files.read", json!({ "path": "sparse.xlsx" })), "1 GiB of memory");
}

#[test]
fn a_search_looks_in_documents_and_names_one_that_it_could_not_read() {
    let bench = Bench::new();
    ["lease.pdf", "locked.pdf", "offer.docx"].into_iter().for_each(|name| drop(bench.document(name)));
    let found = bench.output("files.search", json!({ "query": "three months" }));
    assert_eq!(found["matches"], json!([{ "path": "lease.pdf", "line": 6, "text": "Notice is three months." }]));
    assert_contains(found["incomplete"].as_str().unwrap(), "`locked.pdf` cannot be read");
}
