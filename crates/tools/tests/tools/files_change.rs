//! Writing, editing, moving and deleting files.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::{Value, json};

use crate::bench::{Bench, assert_contains};

fn kept(path: &Value) -> String {
    fs::read_to_string(path.as_str().unwrap()).unwrap()
}

#[test]
fn a_write_makes_folders_and_keeps_what_it_replaces() {
    let bench = Bench::new();
    let write = |content| bench.output("files.write", json!({ "path": "a/b/run.sh", "content": content }));
    assert_eq!(write("one"), json!({ "path": "a/b/run.sh", "bytes_written": 3 }));
    let path = bench.workspace.join("a/b/run.sh");
    fs::set_permissions(&path, Permissions::from_mode(0o750)).unwrap();

    let (second, third) = (write("two"), write("three"));
    assert_eq!([kept(&second["old_content_kept_at"]), kept(&third["old_content_kept_at"])], ["one", "two"]);
    assert_eq!(bench.read("a/b/run.sh").unwrap(), "three");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn a_write_that_cannot_be_made_safely_changes_nothing() {
    let bench = Bench::new();
    let write = |path| bench.failure("files.write", json!({ "path": path, "content": "new" }));
    fs::set_permissions(bench.write("sub/locked.txt", "old"), Permissions::from_mode(0o444)).unwrap();
    assert_eq!(write("sub/locked.txt"), "`sub/locked.txt` is read-only");
    assert_eq!(write("sub"), "`sub` is a folder, not a file");
    assert_contains(&write("other/"), "names a folder");

    bench.write("a.txt", "old");
    fs::write(bench.root.path().join("home/trash"), "in the way").unwrap();
    assert_contains(&write("a.txt"), "its old content cannot be kept");
    assert_contains(&bench.failure("files.delete", json!({ "path": "a.txt" })), "cannot be moved to the trash");
    assert_eq!(bench.read("a.txt").unwrap(), "old");
}

#[test]
fn an_append_starts_a_new_line_in_the_encoding_of_the_file() {
    let bench = Bench::new();
    for (before, after) in
        [(&b""[..], "b"), (b"a", "a\nb"), (b"a\n", "a\nb"), (b"\xff\xfea\0", "a\nb"), (b"\xfe\xff\0a\0\n", "a\nb")]
    {
        bench.write("log", before);
        bench.output("files.write", json!({ "path": "log", "content": "b", "append": true }));
        assert_eq!(bench.output("files.read", json!({ "path": "log" })), after, "{before:?}");
    }
    bench.output("files.write", json!({ "path": "new", "content": "b", "append": true }));
    assert_eq!(bench.read("new").unwrap(), "b");
}

#[test]
fn an_edit_needs_one_match_unless_all_are_meant() {
    let bench = Bench::new();
    bench.write("a.txt", "tea, tea");
    let edit = |old| json!({ "path": "a.txt", "old": old, "new": "milk" });
    assert_eq!(bench.failure("files.edit", edit("coffee")), "`a.txt` does not contain `coffee`");
    assert_contains(&bench.failure("files.edit", edit("tea")), "2 times");

    let edited = bench.output("files.edit", json!({ "path": "a.txt", "old": "tea", "new": "milk", "all": true }));
    assert_eq!((&edited["replacements"], kept(&edited["old_content_kept_at"])), (&json!(2), "tea, tea".into()));
    assert_eq!(bench.read("a.txt").unwrap(), "milk, milk");
}

#[test]
fn an_edit_keeps_the_encoding_and_the_line_ends() {
    let bench = Bench::new();
    let edit = json!({ "path": "a.txt", "old": "a\nb", "new": "c\nd" });
    for (before, after) in
        [(&b"\xef\xbb\xbfa\r\nb"[..], &b"\xef\xbb\xbfc\r\nd"[..]), (b"\xff\xfea\0\n\0b\0", b"\xff\xfec\0\n\0d\0")]
    {
        let path = bench.write("a.txt", before);
        bench.output("files.edit", edit.clone());
        assert_eq!(fs::read(path).unwrap(), after);
    }
    bench.write("a.txt", b"a\nb \xe9");
    assert_contains(&bench.failure("files.edit", edit), "is not UTF-8 text");
}

#[test]
fn edits_of_one_file_at_once_all_count() {
    let bench = Bench::new();
    bench.write("a.txt", "0123456789");
    let edits: Vec<_> = (0..10)
        .map(|digit| bench.start("files.edit", json!({ "path": "a.txt", "old": digit.to_string(), "new": "x" })))
        .collect();
    edits.into_iter().for_each(|edit| drop(edit.end()));
    assert_eq!(bench.read("a.txt").unwrap(), "xxxxxxxxxx");
}

#[test]
fn a_move_goes_into_folders_and_never_overwrites() {
    let bench = Bench::new();
    bench.write("a.txt", "a");
    bench.write("old/b.txt", "b");
    let moved = |from, to| bench.output("files.move", json!({ "from": from, "to": to }))["to"].clone();
    let refused = |from, to| bench.failure("files.move", json!({ "from": from, "to": to }));
    assert_eq!(moved("a.txt", "b.txt"), "b.txt");
    assert_contains(&refused("b.txt", "old"), "`old/b.txt` exists already");
    assert_contains(&refused("old/b.txt", "b.txt"), "`b.txt` exists already");
    assert_contains(&refused("old", "old/inner"), "into itself");
    assert_contains(&refused("gone", "old"), "there is no `gone`");
    assert_eq!(moved("b.txt", "new/"), "new/b.txt");
    assert_eq!(moved("new", "old"), "old/new");
    assert_eq!([bench.read("old/new/b.txt").unwrap(), bench.read("old/b.txt").unwrap()], ["a", "b"]);
}

#[test]
fn what_is_deleted_is_in_the_trash() {
    let bench = Bench::new();
    bench.write("sub/a.txt", "a");
    symlink("sub", bench.workspace.join("link")).unwrap();
    bench.output("files.delete", json!({ "path": "link" }));
    assert_eq!(bench.read("sub/a.txt").unwrap(), "a");

    let deleted = bench.output("files.delete", json!({ "path": "sub" }));
    let place = Path::new(deleted["kept_at"].as_str().unwrap());
    assert!(place.starts_with(bench.root.path().canonicalize().unwrap().join("home/trash")));
    assert_eq!(fs::read_to_string(place.join("a.txt")).unwrap(), "a");
    assert_eq!(bench.output("files.list", json!({})), json!({ "entries": [] }));
    assert_contains(&bench.failure("files.delete", json!({ "path": "." })), "the workspace itself");
}
