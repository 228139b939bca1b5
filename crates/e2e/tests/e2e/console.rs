//! The console in real Chromium. The tests are Playwright scripts in `console/`, one file for each test here.

use std::path::Path;
use std::process::Command;

use sayso_config::Config;
use sayso_models::Models;

fn in_chromium(script: &str) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/e2e/console/{script}.test.mjs"));
    let mut node = Command::new("node");
    node.env("SAYSO_CACHE", Models::new(&Config::default()).cache_dir());
    let output = node.arg("--test-reporter=spec").arg(script).output().expect("node can be started");
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{stdout}{stderr}");
}

#[test]
fn changes() {
    in_chromium("changes");
}

#[test]
fn chat() {
    in_chromium("chat");
}

#[test]
fn model() {
    // It fetches the model, which the script may not do.
    crate::answers::with_the_default_model();
    in_chromium("model");
}

#[test]
fn states() {
    in_chromium("states");
}

#[test]
fn inbox() {
    in_chromium("inbox");
}

#[test]
fn pages() {
    in_chromium("pages");
}

#[test]
fn people() {
    in_chromium("people");
}

#[test]
fn phone() {
    in_chromium("phone");
}

#[test]
fn runs() {
    in_chromium("runs");
}

#[test]
fn connections() {
    in_chromium("connections");
}

#[test]
fn settings() {
    in_chromium("settings");
}
