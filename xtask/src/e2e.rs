//! Installs what `crates/e2e` tests against, builds the binary, and runs those tests.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

const NPM_PACKAGES: &[&str] = &[
    "@modelcontextprotocol/server-filesystem@2026.8.31",
    "@modelcontextprotocol/server-memory@2026.8.31",
    "playwright-core@1.66.1",
    "@ag-ui/client@1.0.5",
    "axe-core@4.14.1",
    "telegram-test-api@4.2.1",
];
/// Each program, with the Debian package that has it.
const PROGRAMS: &[(&str, &str)] = &[
    ("chromium", "chromium"),
    ("ip", "iproute2"),
    ("nginx", "nginx-light"),
    ("openssl", "openssl"),
    ("espeak-ng", "espeak-ng"),
    ("faketime", "faketime"),
    ("opusenc", "opus-tools"),
    ("zbarimg", "zbar-tools"),
    ("pg_ctlcluster", "postgresql"),
    ("pgbouncer", "pgbouncer"),
];
/// The conformance suite needs a newer Node than the rest.
const CLIENT_PACKAGES: &[&str] =
    &["@modelcontextprotocol/client@2.6.0", "@modelcontextprotocol/conformance@0.2.0-alpha.12", "node@22.23.3"];
const CODING_AGENTS: &[&str] =
    &["@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.4", "@google/gemini-cli@0.72.0"];
const PYTHON_PACKAGES: &[&str] = &[
    "mcp==2.4.1",
    "mcp-server-git==2026.10.19",
    "mcp-server-time==2026.10.19",
    "aiosmtpd==1.4.6",
    "schemathesis==4.32.5",
];
/// From conda-forge, each in an environment of its own, since their builds of `libggml` clash.
const MODEL_SERVERS: &[(&str, &str)] = &[("llama.cpp", "llama.cpp=9222=cpu*"), ("ollama", "ollama=0.24.0=cpu*")];
const SERVED_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

#[derive(clap::Args)]
pub struct Args {
    /// Run only the tests whose names contain this
    filter: Option<String>,
}

#[derive(clap::Args)]
pub struct Crash {
    #[arg(long, default_value_t = 1000)]
    kills: u32,
}

pub fn run(args: &Args) -> Result<()> {
    let outside = outside_folder()?;
    install_programs()?;
    install(&outside)?;
    install_model_servers(&outside)?;
    // Their programs come ready-made in optional packages, so none of their scripts has to run.
    install_npm(&outside.join("coding-agents"), CODING_AGENTS, &["--ignore-scripts"])?;
    succeed(tests()?.env("SAYSO_XTASK", env::current_exe()?).env("SAYSO_E2E", outside).args(&args.filter))
}

pub fn crash(args: &Crash) -> Result<()> {
    succeed(tests()?.env("SAYSO_KILLS", args.kills.to_string()).args(["crash::", "--nocapture"]))
}

/// Builds everything as `cargo test` does, so that nothing is compiled twice. `SAYSO_BIN` names another binary.
fn tests() -> Result<Command> {
    succeed(cargo().args(["test", "--workspace", "--test", "cli", "--no-run"]))?;
    let built = env::current_exe()?.with_file_name(format!("sayso{}", env::consts::EXE_SUFFIX));
    let mut tests = cargo();
    tests.env("SAYSO_BIN", env::var_os("SAYSO_BIN").map_or(built, PathBuf::from));
    // One at a time, since the embedded model takes every core.
    tests.args(["test", "--workspace", "--test", "e2e", "--", "--test-threads=1"]);
    Ok(tests)
}

pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // What `cargo run` told this program about itself would make build scripts think that something changed.
    let own = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(own)) {
        cargo.env_remove(name);
    }
    cargo
}

/// `SAYSO_E2E`, or a folder in the user's cache.
pub fn outside_folder() -> Result<PathBuf> {
    let default = || Some(env::home_dir()?.join(".cache/sayso/e2e"));
    env::var_os("SAYSO_E2E")
        .map(PathBuf::from)
        .or_else(default)
        .context("set SAYSO_E2E to a folder for outside programs")
}

/// Only root can install what is missing. Anyone else is told what to install.
pub fn install_programs() -> Result<()> {
    let path = env::var_os("PATH").unwrap_or_default();
    let has = |name: &str| env::split_paths(&path).chain(["/usr/sbin".into()]).any(|folder| folder.join(name).exists());
    let missing: Vec<_> = PROGRAMS.iter().filter(|(program, _)| !has(program)).map(|(_, package)| *package).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let apt =
        |args: &[&str]| succeed(Command::new("apt-get").env("DEBIAN_FRONTEND", "noninteractive").arg("-qq").args(args));
    apt(&["update"])
        .and_then(|()| apt(&[&["install", "--no-install-recommends"], missing.as_slice()].concat()))
        .with_context(|| format!("install these packages, and try again: {}", missing.join(" ")))
}

pub fn install(folder: &Path) -> Result<()> {
    install_npm(&folder.join("node"), NPM_PACKAGES, &[])?;
    install_npm(&folder.join("clients"), CLIENT_PACKAGES, &[])?;
    install_python(&folder.join("venv"), PYTHON_PACKAGES)
}

fn install_npm(prefix: &Path, packages: &[&str], options: &[&str]) -> Result<()> {
    once(prefix, packages, || {
        let mut npm = Command::new("npm");
        succeed(npm.args(["install", "--no-audit", "--no-fund", "--prefix"]).arg(prefix).args(options).args(packages))
    })
}

fn install_model_servers(folder: &Path) -> Result<()> {
    for (name, package) in MODEL_SERVERS {
        install_conda(&folder.join(name), &[package])?;
    }
    download_model(folder, SERVED_MODEL, &folder.join("smollm2"))
}

fn install_conda(prefix: &Path, packages: &[&str]) -> Result<()> {
    once(prefix, packages, || {
        // It will not make an environment in a folder that exists.
        fs::remove_dir_all(prefix)?;
        let create = ["create", "--quiet", "--yes", "--channel", "conda-forge", "--prefix"];
        succeed(Command::new("micromamba").args(create).arg(prefix).args(packages))
    })
}

/// A Python that has PyTorch and Transformers.
pub fn install_torch(outside: &Path) -> Result<PathBuf> {
    let packages = ["python=3.12", "pytorch-cpu", "transformers=4.57.6", "sentencepiece", "protobuf"];
    install_conda(&outside.join("torch"), &packages).map(|()| outside.join("torch/bin/python"))
}

pub fn download_model(outside: &Path, name: &str, target: &Path) -> Result<()> {
    download(outside, name, &["*.json", "*.jinja", "model*.safetensors"], target)
}

pub fn download(outside: &Path, name: &str, files: &[&str], target: &Path) -> Result<()> {
    let client = outside.join("hub-client");
    install_python(&client, &["huggingface_hub==2.9.0"])?;
    once(target, &[name], || {
        let files = files.iter().flat_map(|it| ["--include", it]).chain(["--local-dir"]);
        succeed(Command::new(client.join("bin/hf")).args(["download", "--quiet", name]).args(files).arg(target))
    })
}

pub fn install_python(venv: &Path, packages: &[&str]) -> Result<()> {
    once(venv, packages, || {
        succeed(Command::new("python3").args(["-m", "venv"]).arg(venv))?;
        succeed(Command::new(venv.join("bin/pip")).args(["install", "--quiet"]).args(packages))
    })
}

/// Runs `install` unless `folder` already holds exactly these packages.
pub fn once(folder: &Path, packages: &[&str], install: impl FnOnce() -> Result<()>) -> Result<()> {
    let (stamp, wanted) = (folder.join(".installed"), packages.join("\n"));
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    fs::create_dir_all(folder)?;
    install()?;
    Ok(fs::write(stamp, wanted)?)
}

pub fn succeed(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status = command.status().with_context(|| format!("`{program}` is needed, and cannot be started"))?;
    ensure!(status.success(), "`{program}` failed with {status}");
    Ok(())
}
