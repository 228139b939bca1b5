//! Writes tiny GGUF models with random weights, each with what is peculiar to its family. They write lowercase noise.

use std::fs::File;
use std::path::Path;

use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};

const WIDTH: usize = 64;
const HEAD: usize = 16;
const INNER: usize = 96;
const LAYERS: usize = 6;
const CONTROL: [&str; 3] = ["<s>", "<|turn|>", "<|end|>"];
/// Pieces of more than one letter, the likeliest first.
const PIECES: [(&str, &str); 4] = [("t", "h"), ("th", "e"), ("e", "r"), ("h", "e")];

pub struct TinyGguf {
    pub family: &'static str,
    pub template: Option<&'static str>,
    pub is_quantised: bool,
}

impl TinyGguf {
    pub const FAMILIES: [&str; 6] = ["llama", "smollm3", "qwen2", "qwen3", "gemma3", "phi3"];

    pub fn new(family: &'static str) -> Self {
        let template = "{% for it in messages %}<|turn|>{{ it.role + ':' + it.content.strip() }}<|end|>{% endfor %}\
            {% if add_generation_prompt %}<|turn|>assistant:{% endif %}";
        Self { family, template: Some(template), is_quantised: false }
    }

    pub fn write(&self, path: &Path) {
        let (tokens, mut metadata) = self.vocabulary();
        metadata.extend(self.settings());
        let mut seed = 7u32;
        let tensors = self.shapes(tokens.len()).into_iter().map(|(name, shape)| {
            let columns = shape[shape.len() - 1];
            let number = |cell: usize| {
                seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                let noise = (seed >> 8) as f32 / 2f32.powi(24) - 0.5;
                match name.as_str() {
                    "output.weight" if !tokens[cell / columns].chars().all(|c| c.is_ascii_lowercase()) => 0.0,
                    _ if shape.len() == 1 && !name.ends_with("bias") => 1.25 + noise,
                    _ => noise * 0.6,
                }
            };
            let numbers: Vec<_> = (0..shape.iter().product()).map(number).collect();
            let kind = if self.is_quantised && shape.len() == 2 { GgmlDType::Q8_0 } else { GgmlDType::F32 };
            let tensor = Tensor::from_vec(numbers, shape, &Device::Cpu).and_then(|it| QTensor::quantize(&it, kind));
            (name, tensor.expect("the shape fits"))
        });
        let tensors: Vec<_> = tensors.collect();
        let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
        let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
        let mut file = File::create(path).expect("the folder exists");
        gguf_file::write(&mut file, &metadata, &tensors).expect("the file is written");
    }

    /// Gemma and Phi have SentencePiece's, and the others have byte pairs.
    fn vocabulary(&self) -> (Vec<String>, Vec<(String, Value)>) {
        let (is_pieces, mut spare) = (matches!(self.family, "gemma3" | "phi3"), '\u{100}'..);
        let bytes = (0..=255).map(|byte: u8| match byte {
            _ if is_pieces => (format!("<0x{byte:02X}>"), 6),
            33..=126 | 161..=172 | 174.. => (char::from(byte).into(), 1),
            _ => (spare.next().unwrap_or_default().into(), 1),
        });
        let letters = ('a'..='z').chain(['▁']).filter(|_| is_pieces).map(String::from);
        let words = letters.chain(PIECES.map(|(left, right)| [left, right].concat())).map(|it| (it, 1));
        let (tokens, kinds): (Vec<String>, Vec<_>) =
            CONTROL.map(|it| (it.into(), 3)).into_iter().chain(bytes).chain(words).unzip();
        let text = |text: &str| Value::String(text.into());
        let entries = [
            ("model", text(if is_pieces { "llama" } else { "gpt2" })),
            ("pre", text(if is_pieces { "default" } else { "qwen2" })),
            ("tokens", Value::Array(tokens.iter().map(|it| text(it)).collect())),
            ("token_type", Value::Array(kinds.into_iter().map(Value::I32).collect())),
            ("scores", Value::Array((0..tokens.len()).map(|it| Value::F32(-(it as f32))).collect())),
            ("merges", Value::Array(PIECES.iter().map(|(left, right)| text(&format!("{left} {right}"))).collect())),
            ("bos_token_id", Value::U32(0)),
            ("eos_token_id", Value::U32(2)),
            ("add_bos_token", Value::Bool(true)),
            ("add_space_prefix", Value::Bool(self.family == "phi3")),
        ];
        let entries = entries.into_iter().map(|(key, value)| (format!("tokenizer.ggml.{key}"), value));
        (tokens, entries.chain(self.template.map(|it| ("tokenizer.chat_template".into(), text(it)))).collect())
    }

    fn settings(&self) -> Vec<(String, Value)> {
        let size = |size: usize| Value::U32(size as u32);
        let mut settings = vec![
            ("context_length", size(2048)),
            ("embedding_length", size(WIDTH)),
            ("feed_forward_length", size(INNER)),
            ("block_count", size(LAYERS)),
            ("attention.head_count", size(WIDTH / HEAD)),
            ("attention.head_count_kv", size(2)),
            ("attention.layer_norm_rms_epsilon", Value::F32(1e-6)),
            ("rope.freq_base", Value::F32(500.0)),
        ];
        settings.extend(match self.family {
            "gemma3" => vec![
                ("attention.sliding_window", size(8)),
                ("rope.scaling.type", Value::String("linear".into())),
                ("rope.scaling.factor", Value::F32(8.0)),
            ],
            "phi3" => vec![
                ("rope.dimension_count", size(12)),
                ("rope.scaling.original_context_length", size(64)),
                ("rope.scaling.attn_factor", Value::F32(1.2)),
            ],
            _ => Vec::new(),
        });
        let settings = settings.into_iter().map(|(key, value)| (format!("{}.{key}", self.family), value));
        settings.chain([("general.architecture".into(), Value::String(self.family.into()))]).collect()
    }

    fn shapes(&self, tokens: usize) -> Vec<(String, Vec<usize>)> {
        let (vector, matrix) = (|length| vec![length], |rows| vec![rows, WIDTH]);
        let mut layer = vec![
            ("attn_norm.weight", vector(WIDTH)),
            ("attn_output.weight", matrix(WIDTH)),
            ("ffn_norm.weight", vector(WIDTH)),
            ("ffn_down.weight", vec![WIDTH, INNER]),
        ];
        layer.extend(match self.family {
            "phi3" => vec![("attn_qkv.weight", matrix(WIDTH + 4 * HEAD)), ("ffn_up.weight", matrix(2 * INNER))],
            _ => vec![
                ("attn_q.weight", matrix(WIDTH)),
                ("attn_k.weight", matrix(2 * HEAD)),
                ("attn_v.weight", matrix(2 * HEAD)),
                ("ffn_gate.weight", matrix(INNER)),
                ("ffn_up.weight", matrix(INNER)),
            ],
        });
        let head_norms = [("attn_q_norm.weight", HEAD), ("attn_k_norm.weight", HEAD)];
        let (in_layer, outside) = match self.family {
            "llama" => (Vec::new(), vec![("rope_freqs.weight", HEAD / 2)]),
            "qwen2" => (vec![("attn_q.bias", WIDTH), ("attn_k.bias", 2 * HEAD), ("attn_v.bias", 2 * HEAD)], Vec::new()),
            "qwen3" => (head_norms.into(), Vec::new()),
            "gemma3" => (
                [head_norms, [("post_attention_norm.weight", WIDTH), ("post_ffw_norm.weight", WIDTH)]].concat(),
                Vec::new(),
            ),
            "phi3" => (Vec::new(), vec![("rope_factors_long.weight", 6), ("rope_factors_short.weight", 6)]),
            _ => Default::default(),
        };
        layer.extend(in_layer.into_iter().map(|(name, length)| (name, vector(length))));
        let layers =
            (0..LAYERS).flat_map(|at| layer.iter().map(move |it| (format!("blk.{at}.{}", it.0), it.1.clone())));
        let outside = outside.into_iter().chain([("output_norm.weight", WIDTH)]).map(|it| (it.0, vector(it.1)));
        let outside = outside.chain([("token_embd.weight", matrix(tokens)), ("output.weight", matrix(tokens))]);
        layers.chain(outside.map(|(name, shape)| (name.into(), shape))).collect()
    }
}
