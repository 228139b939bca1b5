//! Whisper, fetched on first need. It is loaded for each recording, so it takes no memory in between.

mod network;
pub mod sound;

use std::ops::Range;
use std::path::Path;

use candle_core::{DType, Device, Error, Result};
use candle_nn::VarBuilder;
use candle_transformers::models::whisper::{
    Config, EOT_TOKEN, NO_TIMESTAMPS_TOKEN, SOT_TOKEN, TRANSCRIBE_TOKEN, TRANSLATE_TOKEN,
};
use sayso_config::VoiceConfig;
use tokenizers::Tokenizer;
use tokio::sync::oneshot;

use self::network::{Hearing, Network};
use super::{crashed, spawn};
use crate::hub::{Hub, WHISPER_SMALL};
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
        let folder = hub.fetch_all(&WHISPER_SMALL, &reporter)?;
        reporter.report(Progress::Loading);
        let damaged = |error| ModelError::file(&folder, format!("{error}; delete it to fetch the model anew"));
        let listener = Listener::load(&folder).map_err(damaged)?;
        drop(reporter);
        let texts = sound::stretches(&samples).into_iter().map(|stretch| listener.hear(stretch, &config));
        let texts =
            texts.collect::<Result<Vec<_>>>().map_err(|error| ModelError::failed(WHISPER_SMALL.name(), error))?;
        Ok(without_false_stops(&texts.join(" ")))
    };
    spawn(WHISPER_SMALL.name(), move || drop(sender.send(work())))?;
    receiver.await.map_err(|_| crashed(WHISPER_SMALL.name()))?
}

/// Whisper writes a full stop at a pause, and then shows with a small letter that the sentence goes on.
fn without_false_stops(text: &str) -> String {
    let words: Vec<_> = text.split(' ').collect();
    let mended = words.iter().enumerate().map(|(at, word)| {
        let goes_on = words.get(at + 1).is_some_and(|next| next.chars().all(|it| it.is_lowercase() || it == ','));
        // A short word, or one with more stops, may be an abbreviation.
        match word.strip_suffix('.').filter(|it| goes_on && it.len() > 3 && !it.contains('.')) {
            Some(bare) => format!("{bare},"),
            None => (*word).to_owned(),
        }
    });
    mended.collect::<Vec<_>>().join(" ")
}

struct Listener {
    network: Network,
    config: Config,
    tokenizer: Tokenizer,
}

impl Listener {
    fn load(folder: &Path) -> Result<Self> {
        let tokenizer = Tokenizer::from_file(folder.join("tokenizer.json")).map_err(Error::msg)?;
        let config = super::read_json(&folder.join("config.json")).map_err(Error::msg)?;
        let weights = std::fs::read(folder.join("model.safetensors"))?;
        let weights = VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu)?;
        Ok(Self { network: Network::load(&weights, &config)?, config, tokenizer })
    }

    fn token(&self, name: &str) -> Result<u32> {
        self.tokenizer.token_to_id(name).ok_or_else(|| Error::msg(format!("it does not know {name}")))
    }

    fn hear(&self, stretch: &[f32], config: &VoiceConfig) -> Result<String> {
        let mut hearing = self.network.hear(sound::spectrogram(stretch, self.config.num_mel_bins)?)?;
        let (start, end) = (self.token(SOT_TOKEN)?, self.token(EOT_TOKEN)?);
        let language = match &config.language {
            Some(code) => self.token(&format!("<|{}|>", code.to_lowercase())).map_err(|_| {
                Error::msg(format!(
                    "it knows no language `{code}`; set `language` under `[voice]` to a code such as `en`"
                ))
            })?,
            // The languages' tokens lie between these two.
            None => self.likeliest(&mut hearing.clone(), &[start], start + 1..self.token(TRANSLATE_TOKEN)?)?,
        };
        // Whisper takes the terms for what was said just before, and keeps to their spelling.
        let mut tokens = Vec::new();
        if !config.terms.is_empty() {
            let terms = self.tokenizer.encode(format!(" {}.", config.terms.join(", ")), false).map_err(Error::msg)?;
            tokens.push(self.token("<|startofprev|>")?);
            tokens.extend(terms.get_ids().iter().take(MOST_TERM_TOKENS));
        }
        tokens.extend([start, language, self.token(TRANSCRIBE_TOKEN)?, self.token(NO_TIMESTAMPS_TOKEN)?]);
        let (opening, mut read) = (tokens.len(), 0);
        while tokens.len() < opening + MOST_TOKENS {
            let next = self.likeliest(&mut hearing, &tokens[read..], 0..end + 1)?;
            if next == end {
                break;
            }
            read = tokens.len();
            tokens.push(next);
        }
        Ok(self.tokenizer.decode(&tokens.split_off(opening), true).map_err(Error::msg)?.trim().into())
    }

    /// The token in `among` that is likeliest to follow `tokens`. Those for noises and symbols never are.
    fn likeliest(&self, hearing: &mut Hearing, tokens: &[u32], among: Range<u32>) -> Result<u32> {
        let scores = self.network.read(hearing, tokens)?;
        let allowed =
            (0..).zip(scores).filter(|it| among.contains(&it.0) && !self.config.suppress_tokens.contains(&it.0));
        allowed.max_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0).ok_or_else(|| Error::msg("it has too few tokens"))
    }
}

#[test]
fn a_stop_before_a_small_letter_is_a_pause() {
    assert_eq!(
        without_false_stops("Ask Sarah Miller. who bought it. Then stop."),
        "Ask Sarah Miller, who bought it. Then stop."
    );
    for kept in ["At 2 a.m. on Sunday.", "Pens, ink etc. are free.", "It broke. iPhones do."] {
        assert_eq!(without_false_stops(kept), kept);
    }
}
