//! The benchmarks behind `docs/speed.md`, which `cargo xtask bench` runs. They time the real binary from outside, and
//! need Linux's `/proc`.

mod approvals;
mod gateway;
mod growth;
mod hook;
mod measure;
mod pages;
mod postgres;
mod scale;
mod scripted;
mod sizes;
mod versus;
mod wire;

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use sayso_testkit::Sayso;

fn main() -> Result<()> {
    let mut args = env::args().skip(1).filter(|arg| arg != "--bench");
    let (name, size) = (args.next(), args.next().map(|size| size.parse()).transpose()?);
    match name.as_deref() {
        None | Some("langgraph") => versus::run(),
        Some("gateway") => gateway::run(size.unwrap_or(5000)),
        Some("growth") => growth::run(),
        Some("hook") => hook::run(size.unwrap_or(500)),
        Some("pages") => pages::run(size.unwrap_or(100_000)),
        Some("postgres") => postgres::run(),
        Some("scale") => scale::run(size.unwrap_or(1_000_000)),
        Some("sizes") => sizes::run(),
        Some(gateway::SERVE) => gateway::serve_stdio(),
        Some(other) => bail!("there is no benchmark called `{other}`"),
    }
}

/// A script of this folder, in the Python that has its packages.
fn script(path: &str) -> Result<Command> {
    let mut command = Command::new(env::var_os("SAYSO_PYTHON").context("run this with `cargo xtask bench`")?);
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/speed").join(path));
    Ok(command)
}

/// What a script prints.
fn python(path: &str, args: &[&str]) -> Result<String> {
    let output = script(path)?.args(args).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "`{path}` failed");
    Ok(String::from_utf8(output.stdout)?)
}

/// A new home. `SAYSO_BIN` names another binary to measure.
fn sayso() -> Sayso {
    Sayso::new(env::var_os("SAYSO_BIN").unwrap_or_else(|| env!("CARGO_BIN_EXE_sayso").into()))
}
