//! Reads a language model's `config.json`.

use std::f32::consts::TAU;
use std::path::Path;

use sayso_inference::Dimensions;
use serde::Deserialize;

use super::install::CONFIG;
use super::read_json;
use crate::ModelError;

const LARGEST_HEAD: usize = 1024;

/// The parts of `config.json` that matter here.
#[derive(Debug, Deserialize)]
pub(super) struct Architecture {
    model_type: String,
    pub hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: usize,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    /// Newer files put both of the above here.
    rope_parameters: Option<Rope>,
    /// In spite of the name, 1 for each layer that has rotary positions.
    #[serde(default)]
    no_rope_layers: Vec<u8>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Rope {
    rope_type: String,
    rope_theta: Option<f32>,
    factor: Option<f32>,
    low_freq_factor: f32,
    high_freq_factor: f32,
    original_max_position_embeddings: f32,
}

impl Architecture {
    pub fn read(folder: &Path) -> Result<Self, ModelError> {
        let path = folder.join(CONFIG);
        let refuse = |reason: String| {
            ModelError::file(&path, format!("{reason}; use the model as a GGUF file, or serve it with Ollama"))
        };
        let json: serde_json::Value = read_json(&path)?;
        if json["model_type"] != "llama" && json["model_type"] != "smollm3" {
            return Err(refuse(format!(
                "its `model_type` is {}, and only \"llama\" and \"smollm3\" can be converted",
                json["model_type"]
            )));
        }
        if let Some(key) =
            ["attention_bias", "mlp_bias", "use_sliding_window"].into_iter().find(|key| json[key] == true)
        {
            return Err(refuse(format!("`{key}` is not supported")));
        }
        let this: Self = serde_json::from_value(json).map_err(|error| ModelError::file(&path, error))?;
        let rope = this.rope();
        if rope.factor.is_some() && rope.rope_type != "llama3" {
            return Err(refuse("its kind of `rope_scaling` is not supported".into()));
        }
        if this.num_attention_heads == 0 || !this.num_attention_heads.is_multiple_of(this.key_heads()) {
            return Err(ModelError::file(&path, "`num_attention_heads` is not a multiple of `num_key_value_heads`"));
        }
        if this.head_size() > LARGEST_HEAD {
            return Err(refuse(format!("its heads have more than {LARGEST_HEAD} numbers")));
        }
        Ok(this)
    }

    pub fn is_smollm3(&self) -> bool {
        self.model_type == "smollm3"
    }

    pub fn dimensions(&self) -> Dimensions {
        Dimensions {
            width: self.hidden_size,
            layers: self.num_hidden_layers,
            heads: self.num_attention_heads,
            key_heads: self.key_heads(),
            head_size: self.head_size(),
            norm_epsilon: self.rms_norm_eps,
            frequencies: self.frequencies(),
            unturned: (0..).zip(&self.no_rope_layers).filter(|(_, it)| **it == 0).map(|(layer, _)| layer).collect(),
        }
    }

    pub fn context(&self) -> usize {
        self.max_position_embeddings
    }

    fn key_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    fn head_size(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    fn rope(&self) -> Rope {
        self.rope_parameters.clone().or_else(|| self.rope_scaling.clone()).unwrap_or_default()
    }

    /// How fast each pair of a head's numbers turns with position. Llama 3 slows the slowest further.
    fn frequencies(&self) -> Vec<f32> {
        let rope = self.rope();
        let theta = self.rope_theta.or(rope.rope_theta).unwrap_or(10_000.0);
        let plain = (0..self.head_size()).step_by(2).map(|pair| theta.powf(-(pair as f32) / self.head_size() as f32));
        let Some(factor) = rope.factor else { return plain.collect() };
        let scaled = |frequency: f32| {
            let turns = rope.original_max_position_embeddings * frequency / TAU;
            let kept =
                ((turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor)).clamp(0.0, 1.0);
            frequency * (kept + (1.0 - kept) / factor)
        };
        plain.map(scaled).collect()
    }
}
