//! Whisper, fetched on first need. It is loaded for each recording, so it takes no memory in between.

use std::path::Path;

use candle_core::{DType, Device, Error, IndexOp, Result, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::whisper::model::Whisper;
use candle_transformers::models::whisper::{
    EOT_TOKEN, NO_TIMESTAMPS_TOKEN, SOT_TOKEN, TRANSCRIBE_TOKEN, TRANSLATE_TOKEN,
};
use sayso_config::VoiceConfig;
use tokenizers::Tokenizer;
use tokio::sync::oneshot;

use super::{crashed, sound, spawn};
use crate::hub::{Hub, WHISPER_BASE};
use crate::{ModelError, Progress, Reporter};

/// With the opening tokens, these two fit the 448 that the decoder takes.
const MOST_TERM_TOKENS: usize = 200;
const MOST_TOKENS: usize = 224;

pub async fn transcribe(
    audio: Vec<u8>,
    config: VoiceConfig,
    hub: Hub,
    reporter: Reporter,
) -> std::result::Result<String, ModelError> {
    let (sender, receiver) = oneshot::channel();
    let work = move || {
        // First, so that a file that is no recording starts no download.
        let samples = sound::decode(&audio)?;
        let folder = hub.fetch_all(&WHISPER_BASE, &reporter)?;
        reporter.report(Progress::Loading);
        let damaged = |error| ModelError::file(&folder, format!("{error}; delete it to fetch the model anew"));
        let mut listener = Listener::load(&folder).map_err(damaged)?;
        drop(reporter);
        let texts = sound::stretches(&samples).into_iter().map(|stretch| listener.hear(stretch, &config));
        Ok(texts.collect::<Result<Vec<_>>>().map_err(|error| ModelError::failed(WHISPER_BASE.name(), error))?.join(" "))
    };
    spawn(WHISPER_BASE.name(), move || drop(sender.send(work())))?;
    receiver.await.map_err(|_| crashed(WHISPER_BASE.name()))?
}

struct Listener {
    model: Whisper,
    tokenizer: Tokenizer,
}

impl Listener {
    fn load(folder: &Path) -> Result<Self> {
        let tokenizer = Tokenizer::from_file(folder.join("tokenizer.json")).map_err(Error::msg)?;
        let config = super::read_json(&folder.join("config.json")).map_err(Error::msg)?;
        let weights = std::fs::read(folder.join("model.safetensors"))?;
        let weights = VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu)?;
        Ok(Self { model: Whisper::load(&weights, config)?, tokenizer })
    }

    fn token(&self, name: &str) -> Result<u32> {
        self.tokenizer.token_to_id(name).ok_or_else(|| Error::msg(format!("it does not know {name}")))
    }

    fn hear(&mut self, stretch: &[f32], config: &VoiceConfig) -> Result<String> {
        let sound = self.model.encoder.forward(&sound::spectrogram(stretch, self.model.config.num_mel_bins)?, true)?;
        self.model.decoder.reset_kv_cache();
        let (start, end) = (self.token(SOT_TOKEN)?, self.token(EOT_TOKEN)?);
        let language = match &config.language {
            Some(code) => self.token(&format!("<|{}|>", code.to_lowercase())).map_err(|_| {
                Error::msg(format!(
                    "it knows no language `{code}`; set `language` under `[voice]` to a code such as `en`"
                ))
            })?,
            // The languages' tokens lie between these two.
            None => self.likeliest(&[start], &sound, start + 1..self.token(TRANSLATE_TOKEN)?)?,
        };
        // Whisper takes the terms for what was said just before, and keeps to their spelling.
        let mut tokens = Vec::new();
        if !config.terms.is_empty() {
            let terms = self.tokenizer.encode(format!(" {}.", config.terms.join(", ")), false).map_err(Error::msg)?;
            tokens.push(self.token("<|startofprev|>")?);
            tokens.extend(terms.get_ids().iter().take(MOST_TERM_TOKENS));
        }
        tokens.extend([start, language, self.token(TRANSCRIBE_TOKEN)?, self.token(NO_TIMESTAMPS_TOKEN)?]);
        let opening = tokens.len();
        while tokens.len() < opening + MOST_TOKENS {
            match self.likeliest(&tokens, &sound, 0..end + 1)? {
                next if next == end => break,
                next => tokens.push(next),
            }
        }
        Ok(self.tokenizer.decode(&tokens.split_off(opening), true).map_err(Error::msg)?.trim().into())
    }

    /// The token in `among` that is likeliest to follow `tokens`. Those for noises and symbols never are.
    fn likeliest(&mut self, tokens: &[u32], sound: &Tensor, among: std::ops::Range<u32>) -> Result<u32> {
        let states = self.model.decoder.forward(&Tensor::new(tokens, &Device::Cpu)?.unsqueeze(0)?, sound, false)?;
        let mut scores: Vec<f32> =
            self.model.decoder.final_linear(&states.i((.., tokens.len() - 1..))?)?.flatten_all()?.to_vec1()?;
        for token in &self.model.config.suppress_tokens {
            if let Some(score) = scores.get_mut(*token as usize) {
                *score = f32::NEG_INFINITY;
            }
        }
        let scores = Tensor::new(scores, &Device::Cpu)?.narrow(0, among.start as usize, among.len())?;
        Ok(among.start + scores.argmax(0)?.to_scalar::<u32>()?)
    }
}
