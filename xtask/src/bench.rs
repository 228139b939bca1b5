//! Runs one of the benchmarks on a release build. They are in `crates/cli/benches`, and that of the model in `sayso_eval`.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;

use crate::e2e::{cargo, install_python, outside_folder, succeed};

const DOCUMENT_WRITERS: &[&str] =
    &["odfpy==1.4.1", "python-docx==1.2.0", "reportlab==5.2.0", "xlsxwriter==3.3.8", "xlwt==1.3.0"];

#[derive(clap::Args)]
pub struct Args {
    #[arg(default_value = "langgraph")]
    benchmark: Benchmark,
    /// How many calls `gateway` and `hook` time or requests `model` does, or how many runs `pages` and `scale` store
    size: Option<usize>,
    /// For `model`: the folder with calls.jsonl, in place of this repository's model-written requests
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Benchmark {
    /// Sayso and LangGraph in turn, on the same durable work
    Langgraph,
    /// An allowed look-up through the gateway, against a direct call
    Gateway,
    /// Long runs, many rules, large results, many grants, and the first plan after a start
    Growth,
    /// An allowed call through a coding agent's hook, process start included
    Hook,
    /// The embedded model and llama.cpp in turn, on the same requests
    Model,
    /// The data of each page of the console, at its usual size and ten times that
    Pages,
    /// PostgreSQL: against DBOS, three replicas against one, and beside a frozen replica
    Postgres,
    /// A store with a million runs, against a nearly empty one
    Scale,
    /// The loop, hooks and documents, at their usual size and ten times that
    Sizes,
}

pub fn run(args: Args) -> Result<()> {
    if args.benchmark == Benchmark::Model {
        return crate::eval::run(crate::eval::Args::speed(args.data, args.size));
    }
    let mut bench = cargo();
    let python: Option<(&str, &[&str])> = match args.benchmark {
        Benchmark::Langgraph => Some(("langgraph", &["langgraph==1.3.6", "langgraph-checkpoint-sqlite==3.1.2"])),
        Benchmark::Postgres => Some(("dbos", &["dbos==3.9.0"])),
        Benchmark::Sizes => Some(("document-writers", DOCUMENT_WRITERS)),
        _ => None,
    };
    if let Some((folder, packages)) = python {
        let venv = outside_folder()?.join(folder);
        install_python(&venv, packages)?;
        bench.env("SAYSO_PYTHON", venv.join("bin/python"));
    }
    let name = args.benchmark.to_possible_value().map(|value| value.get_name().to_owned());
    succeed(bench.args(["bench", "--bench", "speed", "--"]).args(name).args(args.size.map(|size| size.to_string())))
}
