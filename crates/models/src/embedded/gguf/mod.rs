//! Models in GGUF files. They run on candle's kernels, on a GPU if the build has one.

mod tokenizer;
mod transformer;

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use candle_core::quantized::QTensor;
use candle_core::quantized::gguf_file::{Content, Value};
use candle_core::{Device, Error, Result, bail};
pub(super) use transformer::{Memory, Transformer};

use super::vocabulary::Vocabulary;

pub(super) struct Gguf {
    content: Content,
    file: BufReader<File>,
    device: Device,
    /// Such as `qwen3`. The keys of its settings begin with it.
    family: String,
}

pub(super) fn load(path: &Path) -> std::result::Result<(Transformer, Vocabulary), String> {
    let mut gguf = Gguf::open(path).map_err(reason)?;
    let transformer = Transformer::load(&mut gguf).map_err(reason)?;
    let (tokenizer, template) = tokenizer::read(&gguf).map_err(reason)?;
    Ok((transformer, Vocabulary::new(&tokenizer, Some(template)).map_err(|error| error.to_string())?))
}

/// Without the backtrace that candle may add.
pub(super) fn reason(error: Error) -> String {
    error.to_string().lines().next().unwrap_or_default().into()
}

/// Fails unless the file begins as a GGUF file does.
pub(super) fn open_file(path: &Path) -> Result<BufReader<File>> {
    let (mut file, mut magic) = (BufReader::new(File::open(path)?), Vec::new());
    file.by_ref().take(4).read_to_end(&mut magic)?;
    if magic != b"GGUF" {
        bail!("it is not a GGUF file; for safetensors, name the folder");
    }
    file.rewind()?;
    Ok(file)
}

impl Gguf {
    fn open(path: &Path) -> Result<Self> {
        let mut file = open_file(path)?;
        let content = Content::read(&mut file).map_err(|error| match reason(error) {
            it if it.contains("dtype") => Error::msg("its quantisation is not supported; use a Q4_K_M or Q8_0 file"),
            it => Error::msg(format!("it is damaged or cut short ({it})")),
        })?;
        let device = if cfg!(feature = "metal") { Device::metal_if_available(0) } else { Device::cuda_if_available(0) };
        let mut this = Self { content, file, device: device?, family: String::new() };
        this.family = this.text("general.architecture").unwrap_or_default().into();
        if this.number("split.count") > Some(1.0) {
            bail!("it is one part of a split model; join the parts with llama.cpp's `llama-gguf-split --merge`");
        }
        Ok(this)
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.content.metadata.get(key)?.to_string().ok().map(String::as_str)
    }

    fn list(&self, key: &str) -> &[Value] {
        self.content.metadata.get(key).and_then(|it| it.to_vec().ok()).map_or(&[], Vec::as_slice)
    }

    fn number(&self, key: &str) -> Option<f64> {
        number(self.content.metadata.get(key)?)
    }

    fn setting(&self, key: &str) -> Option<f64> {
        self.number(&format!("{}.{key}", self.family))
    }

    fn size(&self, key: &str) -> Result<usize> {
        let size = self.setting(key).filter(|it| (1.0..=1e8).contains(it)).map(|it| it as usize);
        size.ok_or_else(|| Error::msg(format!("it lacks `{}.{key}`", self.family)))
    }

    fn tensor(&mut self, name: &str) -> Result<Option<Arc<QTensor>>> {
        if !self.content.tensor_infos.contains_key(name) {
            return Ok(None);
        }
        let tensor = self.content.tensor(&mut self.file, name, &self.device);
        Ok(Some(tensor.map_err(|error| Error::msg(format!("it is damaged or cut short ({})", reason(error))))?.into()))
    }
}

fn number(value: &Value) -> Option<f64> {
    match *value {
        Value::F32(it) => Some(it.into()),
        Value::F64(it) => Some(it),
        Value::I32(it) => Some(it.into()),
        Value::I64(it) => Some(it as f64),
        _ => value.to_u64().ok().map(|it| it as f64),
    }
}
