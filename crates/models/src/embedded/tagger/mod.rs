//! The tagger: XLM-RoBERTa with the low-rank changes and the last layer that `cargo xtask tagger` fitted.

mod features;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use candle_core::{DType, Device, Module, Tensor};
use candle_nn::{LayerNorm, Linear, VarBuilder};
use candle_transformers::models::bert::{BertEncoder, Config};
use parking_lot::Mutex;
use tokenizers::{Result, Tokenizer};

use self::features::{FEATURES, ends, features};
use super::{read, read_json, safetensors};
use crate::hub::XLM_ROBERTA;
use crate::{Fate, HolePart, Intent, Mark, ModelError, Spoken, Tag, Tagger, Tags};

const FITTED: &[u8] = include_bytes!("fitted.safetensors");
/// The encoder's later layers serve to guess masked words, and are left out.
const LAYERS: usize = 10;
/// It numbers positions from here.
const FIRST_POSITION: usize = 2;
/// The tokens that begin and end a text, and the one for anything unknown.
const START: u32 = 0;
const END: u32 = 2;
const UNKNOWN: u32 = 3;
/// In tokens: the most of one word, and the sizes of the windows in which a text is read. What the encoder makes of a
/// word changes with the window, so the mean of several is right far more often than any one.
const LONGEST_WORD: usize = 8;
const WINDOWS: [usize; 2] = [150, 70];
/// In words: a longer text is read only in the larger windows, and a word this near a window's edge counts for less.
const LONG_TEXT: usize = 1_500;
const EDGE: usize = 16;
/// A path's states: keeping and cutting; then replaced words, keeping and cutting after those, and the words that move.
const STATES: [Fate; 6] = [Fate::Kept, Fate::Cut, Fate::Replaced, Fate::Kept, Fate::Cut, Fate::Moved];
/// What it costs a path to begin a cut, in the logarithm of the odds. Short cuts that are in doubt are mostly wrong.
const CUT_COST: f32 = 2.0;
const LAST_STATES: [usize; 3] = [0, 1, 5];
/// Where a word's scores begin for the steps that lead to it, and for the fates of its whole clause.
const STEPS_AT: usize = 19;
const CLAUSE_AT: usize = STEPS_AT + STATES.len() * STATES.len();

struct Fitted {
    tokenizer: Tokenizer,
    /// The tokens' vectors are most of the file, and are read from it one by one.
    file: Mutex<File>,
    vectors_at: u64,
    positions: Tensor,
    norm: LayerNorm,
    encoder: BertEncoder,
    head: Linear,
    /// What the features add to the encoder's input, and to the scores.
    features: [Tensor; 2],
    /// The score of going from one state to another.
    steps: Vec<Vec<f32>>,
    /// The latest words with their scores, since a brief is read for its intent, its holes and its cuts.
    last: Mutex<(Vec<String>, Vec<Vec<f32>>)>,
}

pub(super) fn load(folder: &Path) -> Result<Arc<dyn Tagger>> {
    let mut tokenizer = Tokenizer::from_bytes(read(&folder.join("tokenizer.json"))?)?;
    tokenizer.with_padding(None).with_truncation(None)?;
    let config = Config { num_hidden_layers: LAYERS, ..read_json(&folder.join("config.json"))? };
    let own = candle_core::safetensors::load_buffer(FITTED, &Device::Cpu)?;
    let fitted = |name: &str| {
        own.get(name).ok_or_else(|| format!("it has no `{name}`"))?.to_dtype(DType::F32).map_err(|it| it.to_string())
    };
    let (mut file, mut base, mut vectors_at) = (File::open(folder.join("model.safetensors"))?, HashMap::new(), 0);
    for entry in safetensors::read_header(&mut file)? {
        let name = entry.name.strip_prefix("roberta.").unwrap_or_default();
        let is_used = |layer| name.starts_with(&format!("encoder.layer.{layer}."));
        match name {
            "embeddings.word_embeddings.weight" => vectors_at = file.stream_position()?,
            _ if name.starts_with("embeddings.") || (0..LAYERS).any(is_used) => {
                let read = entry.read(&mut file)?;
                let mut tensor = Tensor::from_raw_buffer(&read.data, DType::F32, &read.shape, &Device::Cpu)?;
                if let Ok(up) = fitted(&name.replace(".weight", ".up")) {
                    tensor = (tensor + up.matmul(&fitted(&name.replace(".weight", ".down"))?)?)?;
                }
                base.insert(name.to_owned(), tensor);
                continue;
            }
            _ => {}
        }
        file.seek(SeekFrom::Current(entry.bytes().try_into()?))?;
    }
    let base = VarBuilder::from_tensors(base, DType::F32, &Device::Cpu);
    let table = |name: &str| base.get_unchecked(&format!("embeddings.{name}_embeddings.weight"));
    Ok(Arc::new(Fitted {
        positions: table("position")?.broadcast_add(&table("token_type")?.get(0)?)?,
        norm: candle_nn::layer_norm(config.hidden_size, config.layer_norm_eps, base.pp("embeddings.LayerNorm"))?,
        encoder: BertEncoder::load(base.pp("encoder"), &config)?,
        head: Linear::new(fitted("head.weight")?, Some(fitted("head.bias")?)),
        features: [fitted("features.in")?, fitted("features.out")?],
        steps: fitted("steps")?.to_vec2()?,
        tokenizer,
        file: file.into(),
        vectors_at,
        last: Mutex::default(),
    }))
}

impl Fitted {
    /// Each word's scores, which are the mean of its tokens'.
    fn scores(&self, words: &[Vec<u32>], features: &[[f32; FEATURES]]) -> Result<Vec<Vec<f32>>> {
        let tokens = [&[START], &words.concat()[..], &[END]].concat();
        let width = self.positions.dim(1)?;
        let (mut file, mut bytes) = (self.file.lock(), vec![0; tokens.len() * width * size_of::<f32>()]);
        for (token, vector) in tokens.iter().zip(bytes.chunks_mut(width * size_of::<f32>())) {
            file.seek(SeekFrom::Start(self.vectors_at + u64::from(*token) * vector.len() as u64))?;
            file.read_exact(vector)?;
        }
        let vectors = Tensor::from_raw_buffer(&bytes, DType::F32, &[tokens.len(), width], &Device::Cpu)?;
        let state =
            self.norm.forward(&(vectors + self.positions.narrow(0, FIRST_POSITION, tokens.len())?)?.unsqueeze(0)?)?;
        let seen = words.iter().zip(features).flat_map(|(word, own)| own.repeat(word.len()));
        let seen = Tensor::from_iter(seen, &Device::Cpu)?.reshape(((), FEATURES))?.pad_with_zeros(0, 1, 1)?;
        let state = state.broadcast_add(&seen.matmul(&self.features[0])?)?;
        let state = self.encoder.forward(&state, &Tensor::zeros(1, DType::F32, &Device::Cpu)?)?;
        let (scores, mut next) = ((self.head.forward(&state.squeeze(0)?)? + seen.matmul(&self.features[1])?)?, 1);
        let mean = |word: &Vec<u32>| {
            next += word.len();
            Ok(scores.narrow(0, next - word.len(), word.len())?.mean(0)?.to_vec1()?)
        };
        words.iter().map(mean).collect()
    }

    /// The mean of each word's scores in the windows that hold it.
    fn mean_scores(&self, written: &[&str]) -> Result<Vec<Vec<f32>>> {
        let tokenise = |word: &&str| {
            let end = &word[word.ceil_char_boundary(word.len().saturating_sub(200))..];
            let ids = self.tokenizer.encode_fast(end, false)?.get_ids().to_vec();
            Ok(if ids.is_empty() { vec![UNKNOWN] } else { ids[ids.len().saturating_sub(LONGEST_WORD)..].to_vec() })
        };
        let (tokens, features) = (written.iter().map(tokenise).collect::<Result<Vec<_>>>()?, features(written));
        let mut sums = vec![(0.0, vec![0.0; CLAUSE_AT + 4]); written.len()];
        for Range { start, end } in windows(&tokens) {
            for (at, scores) in (start..).zip(self.scores(&tokens[start..end], &features[start..end])?) {
                let before = if start > 0 { at + 1 - start } else { EDGE };
                let after = if end < written.len() { end - at } else { EDGE };
                let weight = before.min(after).min(EDGE).pow(2) as f32;
                sums[at].0 += weight;
                sums[at].1.iter_mut().zip(scores).for_each(|(sum, score)| *sum += weight * score);
            }
        }
        let mut scores: Vec<Vec<_>> =
            sums.iter().map(|(weight, sum)| sum.iter().map(|it| it / weight).collect()).collect();
        let mut rest = scores.as_mut_slice();
        for length in written.split_inclusive(|word| ends(word).contains(&true)).map(<[_]>::len) {
            let clause = rest.split_off_mut(..length).unwrap_or_default();
            for fate in 0..4 {
                let mean = clause.iter().map(|it| it[CLAUSE_AT + fate]).sum::<f32>() / length as f32;
                clause.iter_mut().for_each(|it| it[fate] += mean);
            }
        }
        Ok(scores)
    }

    fn read(&self, words: &[Spoken]) -> Result<Tags> {
        let (written, mut last) = (Vec::from_iter(words.iter().map(|word| word.text.as_str())), self.last.lock());
        if last.0 != written {
            *last = (written.iter().map(ToString::to_string).collect(), self.mean_scores(&written)?);
        }
        let scores = &last.1;
        let tag = |(scores, fate): (&Vec<f32>, Fate)| {
            let odds = softmax(&scores[..4]);
            Tag {
                fate,
                doubt: odds[Fate::Cut as usize] + odds[Fate::Replaced as usize],
                mark: [Mark::None, Mark::Comma, Mark::Stop, Mark::Question, Mark::Paragraph][best(&scores[4..9])],
                mark_scores: std::array::from_fn(|at| scores[4 + at]),
                has_capital: scores[10] > scores[9],
                hole: [HolePart::None, HolePart::Public, HolePart::Private, HolePart::Hedge][best(&scores[11..15])],
            }
        };
        let mean = |at: usize| scores.iter().map(|it| it[at]).sum::<f32>() / words.len().max(1) as f32;
        let intents = [Intent::Dictation, Intent::Question, Intent::Change, Intent::Other];
        let mut intents: Vec<_> = intents.into_iter().zip(softmax(&[15, 16, 17, 18].map(mean))).collect();
        intents.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(Tags { words: scores.iter().zip(self.best_path(words, scores)).map(tag).collect(), intents })
    }

    /// The fates that score best together, so that a correction is cut whole or not at all.
    fn best_path(&self, words: &[Spoken], scores: &[Vec<f32>]) -> Vec<Fate> {
        let (mut totals, mut choices) =
            (std::array::from_fn(|state| if state == 0 { 0.0 } else { f32::MIN }), Vec::new());
        for (word, scores) in words.iter().zip(scores) {
            let ways: [[f32; 6]; 6] = std::array::from_fn(|to| {
                let before: &[f32; 6] = &totals;
                std::array::from_fn(|from| {
                    let cost = if from == 0 && to > 0 { CUT_COST } else { 0.0 };
                    before[from] + self.steps[from][to] + scores[STEPS_AT + from * STATES.len() + to] - cost
                })
            });
            let choice = ways.map(|it| best(&it));
            let own = |fate| {
                scores[fate as usize] + if fate == Fate::Kept || fate == Fate::Moved { word.caution } else { 0.0 }
            };
            totals = std::array::from_fn(|state| ways[state][choice[state]] + own(STATES[state]));
            choices.push(choice);
        }
        let mut state = LAST_STATES[best(&LAST_STATES.map(|it| totals[it]))];
        let mut path = vec![Fate::Kept; words.len()];
        for (fate, choice) in path.iter_mut().zip(choices).rev() {
            (*fate, state) = (STATES[state], choice[state]);
        }
        path
    }
}

impl Tagger for Fitted {
    fn tag(&self, words: &[Spoken]) -> std::result::Result<Tags, ModelError> {
        self.read(words).map_err(|error| ModelError::failed(XLM_ROBERTA.name(), error))
    }
}

/// Those of each size overlap by half.
fn windows(words: &[Vec<u32>]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for size in WINDOWS.into_iter().take(if words.len() > LONG_TEXT { 1 } else { WINDOWS.len() }) {
        let mut start = 0;
        while start < words.len() {
            let count = words[start..]
                .iter()
                .scan(size, |left, word| left.checked_sub(word.len()).map(|rest| *left = rest))
                .count();
            found.push(start..start + count);
            start += if start + count == words.len() { count } else { count / 2 };
        }
    }
    let mut seen = HashSet::new();
    found.retain(|it| seen.insert(it.clone()));
    found
}

fn best(scores: &[f32]) -> usize {
    (0..scores.len()).max_by(|a, b| scores[*a].total_cmp(&scores[*b])).unwrap_or(0)
}

fn softmax(scores: &[f32]) -> Vec<f32> {
    scores.iter().map(|own| scores.iter().map(|other| (other - own).exp()).sum::<f32>().recip()).collect()
}
