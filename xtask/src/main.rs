//! Sayso's development tasks: `cargo xtask --help`.

mod bench;
mod dist;
mod e2e;
mod eval;
mod fuzz;
mod llama_cpp;
mod tagger;
mod train;

use clap::Parser;

#[derive(Parser)]
#[command(about = "Sayso's development tasks")]
enum Task {
    /// Install outside servers and models, and test against them
    E2e(e2e::Args),
    /// Kill the real binary around approved calls and inside the loop, and count duplicates and losses
    Crash(e2e::Crash),
    /// Score how well the real binary understands requests
    Eval(eval::Args),
    /// Measure the speed of a release build
    Bench(bench::Args),
    /// Make an archive of a release build, or of the binary that SAYSO_BIN names
    Dist,
    /// Fuzz every parser, guided by coverage
    Fuzz(fuzz::Args),
    /// Rebuild the router's weights, or measure the router
    Train(train::Args),
    /// Rebuild the weights of the tagger, which edits dictation
    Tagger(tagger::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::E2e(args) => e2e::run(&args),
        Task::Crash(args) => e2e::crash(&args),
        Task::Eval(args) => eval::run(args),
        Task::Bench(args) => bench::run(args),
        Task::Dist => dist::run(),
        Task::Train(args) => train::run(&args),
        Task::Tagger(args) => tagger::run(&args),
        Task::Fuzz(args) => fuzz::run(&args),
    }
}
