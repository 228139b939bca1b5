//! Whisper's layers. Candle's own decoder reads the whole text again for each token, and this one remembers it.

use candle_core::{D, Module, Result, Tensor};
use candle_nn::{Conv1d, Conv1dConfig, LayerNorm, Linear, VarBuilder, conv1d, layer_norm, linear, linear_no_bias};
use candle_transformers::models::whisper::Config;

const EPSILON: f64 = 1e-5;

/// Keys and values, by head and then by place.
type Seen = [Tensor; 2];

struct Attention {
    norm: LayerNorm,
    query: Linear,
    key: Linear,
    value: Linear,
    out: Linear,
    heads: usize,
}

impl Attention {
    fn load(layer: &VarBuilder, name: &str, config: &Config) -> Result<Self> {
        let (width, own) = (config.d_model, layer.pp(name));
        Ok(Self {
            norm: layer_norm(width, EPSILON, layer.pp(format!("{name}_layer_norm")))?,
            query: linear(width, width, own.pp("q_proj"))?,
            key: linear_no_bias(width, width, own.pp("k_proj"))?,
            value: linear(width, width, own.pp("v_proj"))?,
            out: linear(width, width, own.pp("out_proj"))?,
            heads: config.decoder_attention_heads,
        })
    }

    fn by_head(&self, matrix: &Linear, state: &Tensor) -> Result<Tensor> {
        matrix.forward(state)?.reshape((state.dim(0)?, self.heads, ()))?.transpose(0, 1)?.contiguous()
    }

    fn see(&self, state: &Tensor) -> Result<Seen> {
        Ok([self.by_head(&self.key, state)?, self.by_head(&self.value, state)?])
    }

    fn attend(&self, normed: &Tensor, [keys, values]: &Seen) -> Result<Tensor> {
        let queries = (self.by_head(&self.query, normed)? / (keys.dim(D::Minus1)? as f64).sqrt())?;
        let shares = candle_nn::ops::softmax_last_dim(&queries.matmul(&keys.t()?)?)?;
        self.out.forward(&shares.matmul(values)?.transpose(0, 1)?.flatten_from(1)?)
    }
}

struct Layer {
    own: Attention,
    /// A decoder's attention to the sound.
    cross: Option<Attention>,
    norm: LayerNorm,
    widen: Linear,
    narrow: Linear,
}

impl Layer {
    fn load_all(part: &VarBuilder, count: usize, crosses: bool, config: &Config) -> Result<Vec<Self>> {
        let width = config.d_model;
        let load = |layer: VarBuilder| {
            Ok(Self {
                own: Attention::load(&layer, "self_attn", config)?,
                cross: crosses.then(|| Attention::load(&layer, "encoder_attn", config)).transpose()?,
                norm: layer_norm(width, EPSILON, layer.pp("final_layer_norm"))?,
                widen: linear(width, 4 * width, layer.pp("fc1"))?,
                narrow: linear(4 * width, width, layer.pp("fc2"))?,
            })
        };
        (0..count).map(|number| load(part.pp("layers").pp(number))).collect()
    }

    /// Adds the places of `state` to `earlier`. Each of them sees all the others, so a decoder gives one at a time.
    fn forward(&self, state: &Tensor, earlier: &mut Option<Seen>, sound: Option<&Seen>) -> Result<Tensor> {
        let normed = self.own.norm.forward(state)?;
        let seen = match (earlier.take(), self.own.see(&normed)?) {
            (Some([keys, values]), [key, value]) => [Tensor::cat(&[keys, key], 1)?, Tensor::cat(&[values, value], 1)?],
            (None, seen) => seen,
        };
        let mut state = (state + self.own.attend(&normed, earlier.insert(seen))?)?;
        if let Some((cross, sound)) = self.cross.as_ref().zip(sound) {
            state = (&state + cross.attend(&cross.norm.forward(&state)?, sound)?)?;
        }
        &state + self.narrow.forward(&self.widen.forward(&self.norm.forward(&state)?)?.gelu_erf()?)?
    }
}

struct Stack {
    positions: Tensor,
    layers: Vec<Layer>,
    norm: LayerNorm,
}

pub struct Network {
    convolutions: [Conv1d; 2],
    encoder: Stack,
    tokens: Tensor,
    decoder: Stack,
}

/// One stretch of sound, and the tokens that have been read with it.
#[derive(Clone)]
pub struct Hearing {
    layers: Vec<(Option<Seen>, Seen)>,
    length: usize,
}

impl Network {
    pub fn load(weights: &VarBuilder, config: &Config) -> Result<Self> {
        let (width, encoder, decoder) = (config.d_model, weights.pp("model.encoder"), weights.pp("model.decoder"));
        let stack = |part: &VarBuilder, count, crosses| {
            Ok::<_, candle_core::Error>(Stack {
                positions: part.get_unchecked("embed_positions.weight")?,
                layers: Layer::load_all(part, count, crosses, config)?,
                norm: layer_norm(width, EPSILON, part.pp("layer_norm"))?,
            })
        };
        let convolution = |name, inputs, stride| {
            conv1d(inputs, width, 3, Conv1dConfig { padding: 1, stride, ..Default::default() }, encoder.pp(name))
        };
        Ok(Self {
            convolutions: [convolution("conv1", config.num_mel_bins, 1)?, convolution("conv2", width, 2)?],
            encoder: stack(&encoder, config.encoder_layers, false)?,
            tokens: decoder.get((config.vocab_size, width), "embed_tokens.weight")?,
            decoder: stack(&decoder, config.decoder_layers, true)?,
        })
    }

    pub fn hear(&self, spectrogram: Tensor) -> Result<Hearing> {
        let state = self.convolutions.iter().try_fold(spectrogram, |state, it| it.forward(&state)?.gelu_erf())?;
        let state = (state.squeeze(0)?.t()? + &self.encoder.positions)?;
        let state = self.encoder.layers.iter().try_fold(state, |state, it| it.forward(&state, &mut None, None))?;
        let sound = self.encoder.norm.forward(&state)?;
        let crosses = self.decoder.layers.iter().filter_map(|layer| layer.cross.as_ref());
        Ok(Hearing { layers: crosses.map(|it| Ok((None, it.see(&sound)?))).collect::<Result<_>>()?, length: 0 })
    }

    /// Reads `tokens`, and scores each token that could follow them.
    pub fn read(&self, hearing: &mut Hearing, tokens: &[u32]) -> Result<Vec<f32>> {
        let mut state = self.tokens.narrow(0, 0, 1)?;
        for token in tokens {
            state =
                (self.tokens.narrow(0, *token as usize, 1)? + self.decoder.positions.narrow(0, hearing.length, 1)?)?;
            for (layer, (earlier, sound)) in self.decoder.layers.iter().zip(&mut hearing.layers) {
                state = layer.forward(&state, earlier, Some(sound))?;
            }
            hearing.length += 1;
        }
        self.decoder.norm.forward(&state)?.matmul(&self.tokens.t()?)?.flatten_all()?.to_vec1()
    }
}
