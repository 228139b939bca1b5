//! Sentence embeddings from MiniLM.

use std::path::Path;
use std::sync::Arc;

use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::BertModel;
use tokenizers::{Tokenizer, TruncationParams};

use super::{read, read_json};
use crate::hub::MINILM;
use crate::{Embedder, ModelError};

/// The length that the model was trained on.
const MAX_TOKENS: usize = 256;
/// More than can be [`MAX_TOKENS`] of ordinary text, which spares tokenising the rest.
const MAX_BYTES: usize = 4096;
const BATCH: usize = 16;

struct MiniLm {
    id: String,
    bert: BertModel,
    tokenizer: Tokenizer,
}

pub(super) fn load(folder: &Path) -> tokenizers::Result<Arc<dyn Embedder>> {
    let mut tokenizer = Tokenizer::from_bytes(read(&folder.join("tokenizer.json"))?)?;
    let truncation = TruncationParams { max_length: MAX_TOKENS, ..Default::default() };
    tokenizer.with_padding(None).with_truncation(Some(truncation))?;
    let weights = read(&folder.join("model.safetensors"))?;
    let weights = VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu)?;
    let bert = BertModel::load(weights, &read_json(&folder.join("config.json"))?)?;
    Ok(Arc::new(MiniLm { id: MINILM.id(), bert, tokenizer }))
}

impl MiniLm {
    /// The mean of each row's token vectors, scaled to length one.
    fn pool(&self, rows: &[(usize, Vec<u32>)]) -> candle_core::Result<Vec<Vec<f32>>> {
        let width = rows.iter().map(|(_, row)| row.len()).max().unwrap_or(0);
        let cells = || rows.iter().flat_map(|(_, row)| (0..width).map(|column| row.get(column)));
        let tensor = |values: Vec<u32>| Tensor::from_vec(values, (rows.len(), width), &Device::Cpu);
        let ids = tensor(cells().map(|id| id.copied().unwrap_or(0)).collect())?;
        let mask = tensor(cells().map(|id| u32::from(id.is_some())).collect())?;
        let states = self.bert.forward(&ids, &ids.zeros_like()?, Some(&mask))?;
        let sums = mask.to_dtype(DType::F32)?.unsqueeze(1)?.matmul(&states)?.squeeze(1)?;
        sums.broadcast_div(&sums.sqr()?.sum_keepdim(1)?.sqrt()?)?.to_vec2()
    }
}

impl Embedder for MiniLm {
    fn id(&self) -> &str {
        &self.id
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let mut rows = Vec::with_capacity(texts.len());
        for (place, text) in texts.iter().enumerate() {
            let encoding = self.tokenizer.encode_fast(&text[..text.floor_char_boundary(MAX_BYTES)], true);
            rows.push((place, encoding.map_err(|e| ModelError::failed(MINILM.name(), e))?.get_ids().to_vec()));
        }
        // Batches of like lengths waste little on padding.
        rows.sort_by_key(|(_, row)| row.len());
        let mut vectors = vec![Vec::new(); texts.len()];
        for batch in rows.chunks(BATCH) {
            let pooled = self.pool(batch).map_err(|e| ModelError::failed(MINILM.name(), e))?;
            for ((place, _), vector) in batch.iter().zip(pooled) {
                vectors[*place] = vector;
            }
        }
        Ok(vectors)
    }
}
