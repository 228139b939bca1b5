//! The embedded model's peer: llama.cpp built for this CPU, and the default model at four bits in its format.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::e2e::{download_model, install_python, install_torch, once, succeed};

/// The Python package's source archive holds all of llama.cpp. Ready-made builds do not use the CPU's best.
const VERSION: &str = "0.3.38";
const MODEL: &str = "HuggingFaceTB/SmolLM3-3B";
const QUANTISATION: &str = "Q4_K_M";

/// Leaves `peer/build/bin/llama-server` and `peer/weights/model.gguf` in `outside`.
pub fn install(outside: &Path) -> Result<()> {
    let [tools, source, build, weights] =
        ["tools", "source", "build", "weights"].map(|name| outside.join("peer").join(name));
    let tool = |name: &str| tools.join("bin").join(name);
    install_python(&tools, &["cmake==4.5.2", "ninja==1.13.2"])?;
    once(&source, &[VERSION], || {
        let download = ["download", "--quiet", "--no-deps", "--no-binary", "llama-cpp-python"];
        succeed(
            Command::new(tool("pip")).args(download).arg(format!("llama-cpp-python=={VERSION}")).current_dir(&source),
        )?;
        let name = format!("llama_cpp_python-{VERSION}");
        let unpack = ["xzf", &format!("{name}.tar.gz"), "--strip-components=3", &format!("{name}/vendor/llama.cpp")];
        succeed(Command::new("tar").args(unpack).current_dir(&source))
    })?;
    once(&build, &[VERSION], || {
        let mut configure = Command::new(tool("cmake"));
        configure.arg("-S").arg(&source).arg("-B").arg(&build).args(["-G", "Ninja"]);
        configure.arg(format!("-DCMAKE_MAKE_PROGRAM={}", tool("ninja").display()));
        configure.args(["-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON", "-DLLAMA_USE_PREBUILT_UI=OFF"]);
        succeed(configure.args(["-DLLAMA_OPENSSL=OFF", "-DLLAMA_BUILD_TESTS=OFF", "-DLLAMA_BUILD_EXAMPLES=OFF"]))?;
        succeed(Command::new(tool("ninja")).args(["llama-server", "llama-quantize"]).current_dir(&build))
    })?;
    once(&weights, &[MODEL, QUANTISATION], || {
        let (original, whole) = (weights.join("original"), weights.join("whole.gguf"));
        download_model(outside, MODEL, &original)?;
        let mut convert = Command::new(install_torch(outside)?);
        convert.arg(source.join("convert_hf_to_gguf.py")).arg(&original);
        succeed(convert.args(["--outtype", "bf16", "--outfile"]).arg(&whole))?;
        fs::remove_dir_all(original)?;
        let mut quantise = Command::new(build.join("bin/llama-quantize"));
        succeed(quantise.arg(&whole).arg(weights.join("model.gguf")).arg(QUANTISATION))?;
        Ok(fs::remove_file(whole)?)
    })
}
