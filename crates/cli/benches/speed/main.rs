//! The benchmarks behind `docs/speed.md`, which `cargo xtask bench` runs. They time the real binary from outside, and
//! need Linux's `/proc`.

mod approvals;
mod gateway;
mod hook;
mod measure;
mod pages;
mod scale;
mod versus;
mod wire;

use std::env;

use anyhow::{Result, bail};
use sayso_testkit::Sayso;

fn main() -> Result<()> {
    let mut args = env::args().skip(1).filter(|arg| arg != "--bench");
    let (name, size) = (args.next(), args.next().map(|size| size.parse()).transpose()?);
    match name.as_deref() {
        None | Some("langgraph") => versus::run(),
        Some("gateway") => gateway::run(size.unwrap_or(5000)),
        Some("hook") => hook::run(size.unwrap_or(500)),
        Some("pages") => pages::run(size.unwrap_or(100_000)),
        Some("scale") => scale::run(size.unwrap_or(1_000_000)),
        Some(gateway::SERVE) => gateway::serve_stdio(),
        Some(other) => bail!("there is no benchmark called `{other}`"),
    }
}

/// A new home. `SAYSO_BIN` names another binary to measure.
fn sayso() -> Sayso {
    Sayso::new(env::var_os("SAYSO_BIN").unwrap_or_else(|| env!("CARGO_BIN_EXE_sayso").into()))
}
