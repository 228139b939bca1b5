//! Writes tiny Llama models with one token for each byte, so that the embedded path runs with no download.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use sayso_config::ModelConfig;
use sayso_models::Models;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::harness::models;

/// Control tokens, with the end of a turn first.
pub const CHAT_ML: &[&str] = &["<|im_end|>", "<|im_start|>"];
pub const LLAMA_3: &[&str] = &["<|eot_id|>", "<|begin_of_text|>", "<|start_header_id|>", "<|end_header_id|>"];
pub const SMOLLM3: &[&str] = &["<|im_end|>", "<|im_start|>", "<tool_call>", "</tool_call>", "<think>", "</think>"];
pub const CONTEXT: usize = 2048;
const END_OF_TURN: usize = 256;
const TOKENS: usize = 262;

pub struct Toy(TempDir);

impl Toy {
    /// After each byte of `chain` it writes the next, and after any other it stops. Prompts end in a newline.
    /// A byte below 6 stands for the control token with that index.
    pub fn reciting(chain: &str, control: &[&str]) -> Self {
        let toy = Self(TempDir::new().unwrap());
        toy.recite(chain, control);
        toy
    }

    pub fn recite(&self, chain: &str, control: &[&str]) {
        let mut next = [END_OF_TURN; 288];
        let token = |byte: u8| usize::from(byte) + if byte < 6 { END_OF_TURN } else { 0 };
        chain.as_bytes().windows(2).for_each(|pair| next[token(pair[0])] = token(pair[1]));
        self.write(next.len(), control, |name, row, column| match name {
            "model.embed_tokens" => f32::from(row == column),
            "lm_head" => f32::from(next[column] == row),
            _ => 0.0,
        });
    }

    /// Writes lowercase noise that depends on the whole prompt.
    pub fn babbling() -> Self {
        let (toy, mut seed) = (Self(TempDir::new().unwrap()), 1u32);
        toy.write(24, CHAT_ML, |name, row, _| {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            if name == "lm_head" && !(97..123).contains(&row) { 0.0 } else { (seed >> 8) as f32 / 2f32.powi(24) - 0.5 }
        });
        toy
    }

    pub fn folder(&self) -> PathBuf {
        self.0.path().join("toy")
    }

    pub fn cache(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    pub fn models(&self) -> Arc<Models> {
        self.models_with(&[])
    }

    pub fn models_with(&self, variables: &[(&str, &str)]) -> Arc<Models> {
        let config = ModelConfig { path: Some(self.folder()), ..Default::default() };
        models(
            config,
            &[&[("SAYSO_CACHE", self.cache().to_str().unwrap()), ("SAYSO_OFFLINE", "1")], variables].concat(),
        )
    }

    fn write(&self, width: usize, control: &[&str], mut weight: impl FnMut(&str, usize, usize) -> f32) {
        let kind = if control == SMOLLM3 { "smollm3" } else { "llama" };
        let config = json!({
            "model_type": kind, "hidden_size": width, "num_hidden_layers": 1, "num_attention_heads": 4,
            "num_key_value_heads": 2, "head_dim": 16, "max_position_embeddings": CONTEXT, "rms_norm_eps": 1e-5,
        });
        fs::create_dir_all(self.folder()).unwrap();
        fs::write(self.folder().join("config.json"), config.to_string()).unwrap();
        fs::write(self.folder().join("tokenizer.json"), tokenizer(control).to_string()).unwrap();
        let layer = |part: &str, shape: &[usize]| (format!("model.layers.0.{part}"), shape.to_vec());
        let outer = [
            ("model.embed_tokens", vec![TOKENS, width]),
            ("lm_head", vec![TOKENS, width]),
            ("model.norm", vec![width]),
        ];
        let inner = vec![
            layer("input_layernorm", &[width]),
            layer("post_attention_layernorm", &[width]),
            layer("self_attn.q_proj", &[64, width]),
            layer("self_attn.k_proj", &[32, width]),
            layer("self_attn.v_proj", &[32, width]),
            layer("self_attn.o_proj", &[width, 64]),
            layer("mlp.gate_proj", &[8, width]),
            layer("mlp.up_proj", &[8, width]),
            layer("mlp.down_proj", &[width, 8]),
        ];
        for (shard, tensors) in [outer.map(|(name, shape)| (name.to_owned(), shape)).to_vec(), inner].iter().enumerate()
        {
            let (mut header, mut data) = (Map::new(), Vec::new());
            for (name, shape) in tensors {
                let start = data.len();
                for cell in 0..shape.iter().product() {
                    let value = shape.get(1).map_or(1.0, |columns| weight(name, cell / columns, cell % columns));
                    data.extend_from_slice(&value.to_le_bytes());
                }
                let entry = json!({"dtype": "F32", "shape": shape, "data_offsets": [start, data.len()]});
                header.insert(format!("{name}.weight"), entry);
            }
            let header = Value::from(header).to_string();
            let file = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat();
            fs::write(self.folder().join(format!("model-{shard}.safetensors")), file).unwrap();
        }
    }
}

fn tokenizer(control: &[&str]) -> Value {
    // Byte-level tokenizers spell unprintable bytes with the characters from U+0100 on.
    let mut spare = '\u{100}'..;
    let mut spell = |byte: u8| match byte {
        33..=126 | 161..=172 | 174.. => char::from(byte),
        _ => spare.next().unwrap(),
    };
    let vocabulary: Map<_, _> = (0..=255).map(|byte| (spell(byte).to_string(), byte.into())).collect();
    let added = control.iter().zip(END_OF_TURN..).map(|(content, id)| {
        json!({
            "id": id, "content": content, "special": content.starts_with("<|"),
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        })
    });
    let byte_level = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false});
    json!({
        "added_tokens": added.collect::<Vec<_>>(),
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
    })
}
