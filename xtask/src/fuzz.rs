//! Builds one coverage-guided fuzzer for every parser, and runs each of its targets in turn.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::e2e::cargo;

#[derive(clap::Args)]
pub struct Args {
    /// The targets to run [default: all]
    targets: Vec<String>,
    /// How long each target runs
    #[arg(long, default_value_t = 25)]
    seconds: u32,
}

pub fn run(args: &Args) -> Result<()> {
    let fuzzer = build()?;
    let folder = Path::new(&fuzzer).ancestors().nth(3).context("the fuzzer is in no target folder")?.join("fuzz");
    let findings = folder.join("findings");
    if findings.exists() {
        fs::remove_dir_all(&findings)?;
    }
    fs::create_dir_all(&findings)?;
    let known = String::from_utf8(Command::new(&fuzzer).current_dir(&folder).output()?.stdout)?;
    let known: Vec<String> = known.lines().map(Into::into).collect();
    for target in if args.targets.is_empty() { &known } else { &args.targets } {
        ensure!(known.contains(target), "there is no target `{target}`; there are: {}", known.join(", "));
        let mut command = Command::new(&fuzzer);
        command.current_dir(&folder).env("SAYSO_FUZZ_TARGET", target).arg(format!("corpus/{target}"));
        command.args([format!("-max_total_time={}", args.seconds), format!("-artifact_prefix=findings/{target}-")]);
        let log =
            String::from_utf8_lossy(&command.args(["-max_len=1024", "-timeout=20"]).output()?.stderr).into_owned();
        let last = log.lines().rfind(|line| line.starts_with('#') && line.contains("cov:"));
        println!("{target:12} {}", last.with_context(|| format!("`{target}` did not start:\n{log}"))?);
    }
    ensure!(fs::read_dir(&findings)?.next().is_none(), "the inputs that fail are in {}", findings.display());
    Ok(())
}

/// Gives the fuzzer's path. Only the workspace's own crates are instrumented, so the dependencies of the tests serve.
fn build() -> Result<String> {
    let mut command = cargo();
    command.env("RUSTC_WORKSPACE_WRAPPER", concat!(env!("CARGO_MANIFEST_DIR"), "/with-coverage"));
    command.args(["test", "--workspace", "--test=libfuzzer", "--features=sayso-fuzz/libfuzzer", "--no-run"]);
    let built = command.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit()).output()?;
    ensure!(built.status.success(), "the fuzzer could not be built; it needs a C++ compiler");
    let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>().flatten();
    let mut fuzzers = messages.filter(|it| it["target"]["name"] == "libfuzzer");
    fuzzers.find_map(|it| it["executable"].as_str().map(Into::into)).context("cargo did not say where the fuzzer is")
}
