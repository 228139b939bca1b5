//! One forward pass for the Llama, Qwen, Gemma and Phi families, which differ only in details that the file shows.
//!
//! candle has a model for each, but those keep their attention state to themselves, so no prompt could share a prefix.

use candle_core::quantized::QMatMul;
use candle_core::{D, Device, Error, Module, Result, Tensor, bail};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use candle_nn::rotary_emb::{rope, rope_i};
use sayso_inference::Scores;

use super::Gguf;

const FAMILIES: [&str; 6] = ["llama", "smollm3", "qwen2", "qwen3", "gemma3", "phi3"];
/// Gemma 3 at 27B scales its attention by the model's width.
const LARGEST_GEMMA_LAYERS: usize = 62;

struct Linear {
    weight: QMatMul,
    bias: Option<Tensor>,
}

impl Module for Linear {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let product = self.weight.forward(input)?;
        self.bias.as_ref().map_or(Ok(product.clone()), |bias| product.broadcast_add(bias))
    }
}

/// It changes nothing where the file has no such norm.
struct Norm(Option<Tensor>, f32);

impl Module for Norm {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.0.as_ref().map_or(Ok(input.clone()), |gains| rms_norm(&input.contiguous()?, gains, self.1))
    }
}

struct Layer {
    attention_norm: Norm,
    /// Side by side, their products are the queries, the keys and the values.
    attention: Vec<Linear>,
    query_norm: Norm,
    key_norm: Norm,
    merge: Linear,
    attention_output_norm: Norm,
    mlp_norm: Norm,
    /// Side by side, their products are the gates and what those let through.
    mlp: Vec<Linear>,
    down: Linear,
    mlp_output_norm: Norm,
    /// How fast each pair of a head's numbers turns with position, if they do.
    frequencies: Vec<f32>,
    /// How many tokens each one sees.
    window: usize,
}

pub(in crate::embedded) struct Transformer {
    pub context: usize,
    device: Device,
    embeddings: QMatMul,
    layers: Vec<Layer>,
    norm: Norm,
    output: QMatMul,
    heads: usize,
    key_heads: usize,
    head_size: usize,
    attention_scale: f64,
    rotary_scale: f32,
    /// The numbers that turn together are neighbours, and not half a head apart.
    is_interleaved: bool,
    is_gemma: bool,
}

/// What the model has read. A clone shares it.
#[derive(Clone, Default)]
pub(in crate::embedded) struct Memory {
    pub tokens: Vec<u32>,
    /// Each layer's keys and values, by head and token. Places past the end of `tokens` mean nothing.
    layers: Vec<[Tensor; 2]>,
}

impl Memory {
    pub fn bytes(&self) -> usize {
        self.layers.iter().flatten().map(|it| it.elem_count() * it.dtype().size_in_bytes()).sum()
    }
}

impl Gguf {
    fn vector(&mut self, name: &str) -> Result<Option<Tensor>> {
        self.tensor(name)?.map(|tensor| tensor.dequantize(&self.device)).transpose()
    }

    fn norm(&mut self, name: &str) -> Result<Norm> {
        let epsilon = self.setting("attention.layer_norm_rms_epsilon").unwrap_or(1e-5);
        Ok(Norm(self.vector(&format!("{name}.weight"))?, epsilon as f32))
    }

    fn has(&self, name: &str) -> bool {
        self.content.tensor_infos.contains_key(&format!("{name}.weight"))
    }

    fn linear(&mut self, name: &str) -> Result<Linear> {
        let weight = self.tensor(&format!("{name}.weight"))?.ok_or_else(|| Error::msg(format!("it lacks `{name}`")))?;
        Ok(Linear { weight: QMatMul::from_arc(weight)?, bias: self.vector(&format!("{name}.bias"))? })
    }

    fn frequencies(&mut self, head_size: usize, is_local: bool) -> Result<Vec<f32>> {
        let turning = self.size("rope.dimension_count").unwrap_or(head_size).min(head_size);
        let base = self.setting(if is_local { "rope.freq_base_swa" } else { "rope.freq_base" }).unwrap_or(1e4);
        let slower = match self.text(&format!("{}.rope.scaling.type", self.family)) {
            Some("linear") if !is_local => self.setting("rope.scaling.factor").unwrap_or(1.0),
            Some("yarn") => bail!("its kind of rope scaling is not supported; serve the model with Ollama instead"),
            _ => 1.0,
        };
        let factors = self.vector("rope_freqs.weight")?.or(self.vector("rope_factors_long.weight")?);
        let factors = factors.map(|it| it.to_vec1::<f32>()).transpose()?.unwrap_or_default();
        let plain = |pair: usize| (base.powf(-2.0 * pair as f64 / turning as f64) / slower) as f32;
        Ok((0..turning / 2).map(|pair| plain(pair) / factors.get(pair).unwrap_or(&1.0)).collect())
    }

    fn layer(&mut self, index: usize, head_size: usize) -> Result<Layer> {
        let name = |part: &str| format!("blk.{index}.{part}");
        let is_local = self.family == "gemma3" && index % 6 != 5;
        let turns = self.family != "smollm3" || index % 4 != 3;
        let attention = if self.has(&name("attn_qkv")) { &["attn_qkv"][..] } else { &["attn_q", "attn_k", "attn_v"] };
        let mlp = if self.has(&name("ffn_gate")) { &["ffn_gate", "ffn_up"][..] } else { &["ffn_up"] };
        Ok(Layer {
            attention_norm: self.norm(&name("attn_norm"))?,
            attention: attention.iter().map(|part| self.linear(&name(part))).collect::<Result<_>>()?,
            query_norm: self.norm(&name("attn_q_norm"))?,
            key_norm: self.norm(&name("attn_k_norm"))?,
            merge: self.linear(&name("attn_output"))?,
            attention_output_norm: self.norm(&name("post_attention_norm"))?,
            mlp_norm: self.norm(&name("ffn_norm"))?,
            mlp: mlp.iter().map(|part| self.linear(&name(part))).collect::<Result<_>>()?,
            down: self.linear(&name("ffn_down"))?,
            mlp_output_norm: self.norm(&name("post_ffw_norm"))?,
            frequencies: if turns { self.frequencies(head_size, is_local)? } else { Vec::new() },
            window: self.size("attention.sliding_window").ok().filter(|_| is_local).unwrap_or(usize::MAX),
        })
    }
}

impl Transformer {
    pub fn load(gguf: &mut Gguf) -> Result<Self> {
        let family = gguf.family.clone();
        if !FAMILIES.contains(&family.as_str()) || gguf.size("expert_count").is_ok() {
            let known = FAMILIES.join(", ");
            bail!(
                "it is a `{family}` model, and only dense ones of {known} can be embedded; serve it with Ollama instead"
            );
        }
        let (width, heads) = (gguf.size("embedding_length")?, gguf.size("attention.head_count")?);
        let (head_size, layers) =
            (gguf.size("attention.key_length").unwrap_or(width / heads), gguf.size("block_count")?);
        let (embeddings, is_gemma) = (gguf.linear("token_embd")?.weight, family == "gemma3");
        let scale = if is_gemma && layers == LARGEST_GEMMA_LAYERS { width / heads } else { head_size };
        Ok(Self {
            context: gguf.size("context_length")?,
            device: gguf.device.clone(),
            layers: (0..layers).map(|index| gguf.layer(index, head_size)).collect::<Result<_>>()?,
            norm: gguf.norm("output_norm")?,
            output: if gguf.has("output") { gguf.linear("output")?.weight } else { embeddings.clone() },
            embeddings,
            heads,
            key_heads: gguf.size("attention.head_count_kv").unwrap_or(heads),
            head_size,
            attention_scale: (scale as f64).sqrt().recip(),
            rotary_scale: gguf.setting("rope.scaling.attn_factor").unwrap_or(1.0) as f32,
            is_interleaved: family == "llama" || family == "smollm3",
            is_gemma,
        })
    }

    /// As [`sayso_inference::Llama::read`], but with `None` if it was stopped.
    pub fn read(
        &self,
        tokens: &[u32],
        wanted: usize,
        memory: &mut Memory,
        stop: &dyn Fn() -> bool,
    ) -> Result<Option<Vec<Scores>>> {
        let mut state = self.embeddings.embedding(&Tensor::new(tokens, &self.device)?)?;
        if self.is_gemma {
            state = (&state * (state.dim(1)? as f64).sqrt())?;
        }
        let side_by_side = |parts: &[Linear], input: Tensor| {
            Tensor::cat(&parts.iter().map(|part| input.apply(part)).collect::<Result<Vec<_>>>()?, 1)
        };
        let mut layers = Vec::new();
        for (index, layer) in self.layers.iter().enumerate() {
            if stop() {
                return Ok(None);
            }
            let all = side_by_side(&layer.attention, state.apply(&layer.attention_norm)?)?;
            let (attended, seen) = self.attend(layer, &all, memory.layers.get(index), memory.tokens.len())?;
            layers.push(seen);
            state = (attended.apply(&layer.merge)?.apply(&layer.attention_output_norm)? + state)?;
            let both = side_by_side(&layer.mlp, state.apply(&layer.mlp_norm)?)?;
            let half = both.dim(1)? / 2;
            let (gates, ups) = (both.narrow(1, 0, half)?, both.narrow(1, half, half)?);
            let gated = (if self.is_gemma { gates.gelu()? } else { gates.silu()? } * ups)?;
            state = (gated.apply(&layer.down)?.apply(&layer.mlp_output_norm)? + state)?;
        }
        memory.tokens.extend(tokens);
        memory.layers = layers;
        if wanted == 0 {
            return Ok(Some(Vec::new()));
        }
        let scores = state.narrow(0, tokens.len() - wanted, wanted)?.apply(&self.norm)?.apply(&self.output)?;
        Ok(Some(scores.to_vec2()?.into_iter().map(Scores).collect()))
    }

    /// The result for each token, of which the first stands at `place`, and all keys and values so far.
    fn attend(
        &self,
        layer: &Layer,
        all: &Tensor,
        earlier: Option<&[Tensor; 2]>,
        place: usize,
    ) -> Result<(Tensor, [Tensor; 2])> {
        let (&Self { heads, key_heads, head_size, .. }, count) = (self, all.dim(0)?);
        let all = all.reshape((count, heads + 2 * key_heads, head_size))?.transpose(0, 1)?;
        let queries = self.turn(&all.narrow(0, 0, heads)?.apply(&layer.query_norm)?, layer, place)?;
        let keys = self.turn(&all.narrow(0, heads, key_heads)?.apply(&layer.key_norm)?, layer, place)?;
        let appended = |which: usize, new: Tensor| match earlier.filter(|_| place > 0) {
            Some(earlier) => Tensor::cat(&[earlier[which].narrow(1, 0, place)?, new], 1)?.contiguous(),
            None => new.contiguous(),
        };
        let (keys, values) = (appended(0, keys)?, appended(1, all.narrow(0, heads + key_heads, key_heads)?)?);

        let end = place + count;
        let hidden = |own: usize, other: usize| other > own || own - other >= layer.window;
        let mask = (place..end).flat_map(|own| (0..end).map(move |it| if hidden(own, it) { f32::MIN } else { 0.0 }));
        let mask = Tensor::from_vec(mask.collect(), (count, end), &self.device)?;
        let scores = (queries.reshape((key_heads, (), head_size))?.matmul(&keys.t()?)? * self.attention_scale)?;
        let shares = softmax_last_dim(&scores.reshape((heads, count, end))?.broadcast_add(&mask)?)?;
        let mixed = shares.reshape((key_heads, (), end))?.matmul(&values)?.reshape((heads, count, head_size))?;
        Ok((mixed.transpose(0, 1)?.reshape((count, ()))?, [keys, values]))
    }

    fn turn(&self, heads: &Tensor, layer: &Layer, place: usize) -> Result<Tensor> {
        let (count, pairs) = (heads.dim(1)?, layer.frequencies.len());
        if pairs == 0 {
            return heads.contiguous();
        }
        let table = |wave: fn(f32) -> f32| {
            let angles = (place..place + count).flat_map(|at| layer.frequencies.iter().map(move |it| it * at as f32));
            Tensor::from_vec(angles.map(|it| wave(it) * self.rotary_scale).collect(), (count, pairs), &self.device)
        };
        let turn = if self.is_interleaved { rope_i } else { rope };
        let turning = heads.narrow(D::Minus1, 0, 2 * pairs)?.unsqueeze(0)?.contiguous()?;
        let turned = turn(&turning, &table(f32::cos)?, &table(f32::sin)?)?.squeeze(0)?;
        match self.head_size - 2 * pairs {
            0 => Ok(turned),
            rest => Tensor::cat(&[turned, heads.narrow(D::Minus1, 2 * pairs, rest)?], D::Minus1)?.contiguous(),
        }
    }
}
