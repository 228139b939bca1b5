//! Copying, undoing and rehearsing changes.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::bench::{Bench, assert_contains};

#[test]
fn a_copy_takes_files_and_folders_and_never_overwrites() {
    let bench = Bench::new();
    bench.write("sub/a.txt", "a");
    symlink("sub/a.txt", bench.workspace.join("link")).unwrap();
    let args = |from, to| json!({ "from": from, "to": to });
    for (from, to, made) in
        [("sub", "new/deep", "new/deep/a.txt"), ("sub/a.txt", "new", "new/a.txt"), ("link", "b/c", "b/c")]
    {
        bench.output("files.copy", args(from, to));
        assert_eq!([bench.read(made).unwrap(), bench.read("sub/a.txt").unwrap()], ["a", "a"]);
    }
    assert_contains(&bench.failure("files.copy", args("sub/a.txt", "new")), "`new/a.txt` exists already");
    assert_contains(&bench.failure("files.copy", args("sub", "sub/in")), "copied into itself");
    assert_contains(&bench.failure("files.copy", args("../home", "h")), "outside the workspace");
}

#[test]
fn each_change_is_undone_and_so_is_the_undoing() {
    let bench = Bench::new();
    let restore = || bench.output("files.restore", json!({ "path": "sub/a.txt" }));
    for (tool, args) in [
        ("files.write", json!({ "path": "sub/a.txt", "content": "two" })),
        ("files.write", json!({ "path": "sub/a.txt", "content": "two", "append": true })),
        ("files.edit", json!({ "path": "./sub/a.txt", "old": "one", "new": "two" })),
    ] {
        bench.write("sub/a.txt", "one");
        bench.output(tool, args);
        let changed = bench.read("sub/a.txt").unwrap();
        assert_eq!(fs::read_to_string(restore()["old_content_kept_at"].as_str().unwrap()).unwrap(), changed);
        assert_eq!(bench.read("sub/a.txt").unwrap(), "one");
        restore();
        assert_eq!(bench.read("sub/a.txt").unwrap(), changed);
    }
    bench.output("files.delete", json!({ "path": "sub/a.txt" }));
    assert_eq!(restore(), json!({ "restored": "sub/a.txt" }));
    assert_eq!(bench.read("sub/a.txt").unwrap(), "two");
}

#[test]
fn a_deleted_folder_comes_back_whole_or_a_file_at_a_time() {
    let bench = Bench::new();
    let path = |path| json!({ "path": path });
    bench.write("sub/a.txt", "old");
    bench.output("files.write", json!({ "path": "sub/a.txt", "content": "new" }));
    bench.output("files.delete", path("sub"));
    bench.output("files.restore", path("sub/"));
    assert_eq!(bench.read("sub/a.txt").unwrap(), "new");
    bench.output("files.delete", path("sub"));
    bench.output("files.restore", path("sub/a.txt"));
    assert_eq!(bench.read("sub/a.txt").unwrap(), "new");
}

#[test]
fn what_cannot_be_restored_is_explained() {
    let bench = Bench::new();
    let why = |path| bench.failure("files.restore", json!({ "path": path }));
    bench.write("sub/a.txt", "a");
    assert_contains(&why("sub/a.txt"), "to undo making it, use `files.delete`");
    bench.output("files.write", json!({ "path": "sub/a.txt", "content": "b", "append": true }));
    bench.write("sub/a.txt", "written by hand");
    assert_contains(&why("sub/a.txt"), "has changed since");
    bench.output("files.delete", json!({ "path": "sub/a.txt" }));
    assert_eq!(why("a.txt"), "the trash has no earlier `a.txt`; did you mean `sub/a.txt`?");
    assert_eq!(why("zebra"), "the trash has no earlier `zebra`; the latest there are `sub/a.txt`");
}

#[test]
fn a_rehearsal_gives_the_error_of_the_call_and_changes_nothing() {
    let bench = Bench::new();
    bench.write("app.ini", "host = a\nport = 80\nadmin_port = 81\n");
    bench.write(".env", "port = 80");
    bench.document("lease.pdf");
    let edit = |old| json!({ "path": "app.ini", "old": old, "new": "port = 90" });
    for (tool, args, message) in [
        ("files.edit", edit("port=80"), "the closest lines: `port = 80`, `admin_port = 81`"),
        ("files.edit", edit("port"), "set `all`. It is in `port = 80`, `admin_port = 81`"),
        ("files.edit", json!({ "path": "lease.pdf", "old": "PDF", "new": "x" }), "cannot be edited"),
        ("files.delete", json!({ "path": "ap.ini" }), "did you mean `app.ini`?"),
        ("files.move", json!({ "from": "app.ini", "to": "lease.pdf" }), "exists already"),
        ("files.copy", json!({ "from": "app.ini", "to": "." }), "exists already"),
        ("files.restore", json!({ "path": "gone" }), "the trash has no earlier `gone`"),
        ("files.write", json!({ "path": "../a", "content": "a" }), "outside the workspace"),
    ] {
        let foreseen = bench.rehearse(tool, &args).unwrap_err();
        assert_contains(&foreseen, message);
        assert_eq!(bench.failure(tool, args), foreseen);
    }
    for path in ["lease.pdf", "new.docx"] {
        let spoiling = bench.rehearse("files.write", &json!({ "path": path, "content": "a" }));
        assert_contains(&spoiling.unwrap_err(), "text would spoil it");
    }
    let same = json!({ "path": "app.ini", "content": "host = a\nport = 80\nadmin_port = 81" });
    assert_contains(&bench.rehearse("files.write", &same).unwrap_err(), "already has this text");
    for (tool, args) in [
        ("files.edit", edit("port = 80")),
        ("files.write", json!({ "path": "app.ini", "content": "host = a\nport = 80\nadmin_port = 81\n\n" })),
        ("files.edit", json!({ "path": ".env", "old": "port=80", "new": "" })),
        ("files.write", json!({ "path": "new/a.txt", "content": "a" })),
        ("files.delete", json!({ "path": "app.ini" })),
        ("mail.send", json!({})),
    ] {
        assert_eq!(bench.rehearse(tool, &args), Ok(()), "{tool}");
    }
    assert_eq!(bench.read("app.ini").unwrap(), "host = a\nport = 80\nadmin_port = 81\n");
    assert!(!bench.workspace.join("new").exists() && !bench.root.path().join("home/trash").exists());
}
