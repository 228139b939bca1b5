//! Fits the tagger anew. `xtask/tagger` does the work.

use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::e2e::{download_model, install_torch, outside_folder, succeed};

const ENCODER: &str = "FacebookAI/xlm-roberta-base";

#[derive(clap::Args)]
pub struct Args {
    /// Disfl-QA's training set, as lines of {"text", "meant"}
    corrections: PathBuf,
    /// Go on from today's weights for this many epochs, as after an addition to the corpus
    #[arg(long, value_name = "EPOCHS", default_value_t = 0)]
    further: u32,
}

pub fn run(args: &Args) -> Result<()> {
    let (outside, own) = (path::absolute(outside_folder()?)?, Path::new(env!("CARGO_MANIFEST_DIR")));
    download_model(&outside, ENCODER, &outside.join("encoder"))?;
    let mut fit = Command::new(install_torch(&outside)?);
    fit.env("PYTHONPATH", own).args(["-B", "-m", "tagger"]).arg(outside.join("encoder")).arg(&args.corrections);
    succeed(fit.arg(own.join("../crates/models/src/embedded/tagger/fitted.safetensors")).arg(args.further.to_string()))
}
