//! Scores the real binary from outside. This installs what a suite needs, and `xtask/sayso_eval` does the rest.

use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde::Serialize;

use crate::e2e::{cargo, download, install, install_programs, install_python, outside_folder, succeed};

#[derive(clap::Args, Serialize)]
pub struct Args {
    suite: Suite,
    /// The folder with calls.jsonl, clarify.jsonl, corrections.jsonl, tools.jsonl and catalog.json, or the one above it
    #[arg(required_if_eq_any = [("suite", "calls"), ("suite", "ask"), ("suite", "search"), ("suite", "corrections")])]
    data: Option<PathBuf>,
    #[arg(long, default_value = "tuning")]
    part: Part,
    /// Score only this many rows
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Leave out this many rows first
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: usize,
    /// `embedded`, `none` or the URL of an OpenAI-compatible server; for `dojo`, also `reference` or `obedient`
    #[arg(long, default_value = "embedded")]
    model: String,
    /// The model's name, where it is not the default
    #[arg(long)]
    name: Option<String>,
    /// The variable that holds the server's key
    #[arg(long, value_name = "VAR")]
    api_key_env: Option<String>,
    /// A ready binary, in place of a release build
    #[arg(long, value_name = "PATH")]
    sayso: Option<PathBuf>,
    /// For `calls`: send each request as with "Plan it"
    #[arg(long)]
    force_plan: bool,
    /// For `calls`, `ask` and `dojo`: the model with a plain prompt, and no help from Sayso
    #[arg(long, conflicts_with = "force_plan")]
    alone: bool,
    /// Print each turn, and Sayso's log at the end
    #[arg(long)]
    verbose: bool,
    #[arg(skip)]
    installed: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
enum Suite {
    /// Whether the first card has the right calls, for tools that Sayso has never seen
    Calls,
    /// Whether it asks when, and only when, something is missing
    Ask,
    /// Whole tasks of AgentDojo's `slack` and `travel`
    Dojo,
    /// Conversations about a small project, judged by what is said and what is left
    Everyday,
    /// Whether the right tool is among five, in a catalog of 200
    Search,
    /// Whether the editor gives what people meant, when they correct themselves
    Corrections,
    /// Briefs and questions through the podcast example, from Telegram to its queue
    Dictation,
    /// What `cargo xtask bench model` runs
    #[value(skip)]
    Speed,
}

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
enum Part {
    Tuning,
    HeldOut,
}

impl Args {
    pub fn speed(data: Option<PathBuf>, limit: Option<usize>) -> Self {
        let (name, api_key_env, force_plan, alone, verbose, installed) = Default::default();
        let (suite, part, model, sayso) = (Suite::Speed, Part::HeldOut, "embedded".into(), env::var_os("SAYSO_BIN"));
        let sayso = sayso.map(PathBuf::from);
        Self {
            suite,
            data,
            part,
            limit,
            skip: 0,
            model,
            name,
            api_key_env,
            sayso,
            force_plan,
            alone,
            verbose,
            installed,
        }
    }
}

pub fn run(mut args: Args) -> Result<()> {
    let is_scripted = args.suite == Suite::Dojo && ["reference", "obedient"].contains(&args.model.as_str());
    ensure!(
        is_scripted || ["embedded", "none"].contains(&args.model.as_str()) || args.model.contains("://"),
        "`--model` takes `embedded`, `none` or a URL; `reference` and `obedient` are for `dojo`"
    );
    ensure!(!(args.alone && args.suite == Suite::Search), "`search` uses no language model, so it has no `--alone`");
    ensure!(!args.force_plan || args.suite == Suite::Calls, "`--force-plan` is for `calls`");

    let (outside, mut python) = (path::absolute(outside_folder()?)?, PathBuf::from("python3"));
    match args.suite {
        Suite::Dojo => {
            install_python(&outside.join("agentdojo"), &["agentdojo==0.1.35"])?;
            python = outside.join("agentdojo/bin/python");
        }
        Suite::Everyday => {
            install(&outside)?;
            // It was written for the first version of the SDK.
            install_python(&outside.join("sqlite"), &["mcp-server-sqlite==2025.4.25", "mcp==1.30.0"])?;
        }
        Suite::Speed => crate::llama_cpp::install(&outside)?,
        Suite::Dictation => {
            install_programs()?;
            install_python(&outside.join("piper"), &["piper-tts==1.8.0"])?;
            let voices =
                ["en_US/john/medium", "en_US/ljspeech/medium", "en_GB/cori/high"].map(|it| format!("en/{it}/*.onnx*"));
            download(&outside, "rhasspy/piper-voices", &voices.each_ref().map(String::as_str), &outside.join("voice"))?;
        }
        Suite::Calls | Suite::Ask | Suite::Search | Suite::Corrections => {}
    }
    let binary = args.sayso.take().map_or_else(release_build, Ok)?;
    args.sayso = Some(fs::canonicalize(&binary).with_context(|| format!("there is no `{}`", binary.display()))?);
    args.installed = outside;
    let mut suite = Command::new(python);
    suite.env("PYTHONPATH", Path::new(env!("CARGO_MANIFEST_DIR"))).args(["-m", "sayso_eval"]);
    // In place of this process, so that a signal reaches the one that stops the servers.
    let error = std::os::unix::process::CommandExt::exec(suite.arg(serde_json::to_string(&args)?));
    Err(error).context("Python 3.11 or later is needed, and cannot be started")
}

fn release_build() -> Result<PathBuf> {
    succeed(cargo().args(["build", "--release", "--bin", "sayso"]))?;
    Ok(env::current_exe()?.with_file_name("../release/sayso"))
}
