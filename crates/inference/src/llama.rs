//! The Llama forward pass. SmolLM3 differs only in that some layers do not turn their queries and keys by position.

use std::io;
use std::path::Path;

use rayon::prelude::*;

use crate::attention::attend;
use crate::floats::{exp, lanes, larger};
use crate::kernels::Kernels;
use crate::matrix::{Batch, GROUP, Input, LANES, Lanes, Matrix, round_group};
use crate::memory::Memory;
use crate::scores::Scores;
use crate::weights::Weights;

const EMBEDDINGS: &str = "model.embed_tokens.weight";
const OUTPUT: &str = "lm_head.weight";
/// Tokens that score this far below the best have next to no chance, so their scores are left rough.
const CONTENDERS: f32 = 10.0;

#[derive(Clone)]
pub struct Dimensions {
    pub width: usize,
    pub layers: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub head_size: usize,
    pub norm_epsilon: f32,
    /// How fast each pair of a head's numbers turns with position.
    pub frequencies: Vec<f32>,
    /// The layers in which they do not turn.
    pub unturned: Vec<usize>,
}

struct Layer<'a> {
    attention_norm: Vec<Lanes>,
    query: Matrix<'a>,
    key: Matrix<'a>,
    value: Matrix<'a>,
    merge: Matrix<'a>,
    mlp_norm: Vec<Lanes>,
    gate: Matrix<'a>,
    up: Matrix<'a>,
    down: Matrix<'a>,
}

pub struct Llama {
    size: Dimensions,
    weights: Weights,
}

impl Llama {
    pub fn open(path: &Path, size: Dimensions) -> io::Result<Self> {
        if size.head_size == 0 || !size.head_size.is_multiple_of(LANES) {
            return Err(io::Error::other(format!("the size of its heads is not a multiple of {LANES}")));
        }
        let this = Self { size, weights: Weights::open(path)? };
        (0..this.size.layers).try_for_each(|index| this.layer(index).map(drop))?;
        Ok(this)
    }

    pub fn blank_memory(&self) -> Memory {
        Memory::new(&self.size)
    }

    /// Reads `tokens` after those in `memory`, and scores every token that could follow each of the last `wanted`.
    ///
    /// `stop` is asked before each layer. If it says so, the error is `Interrupted` and `memory` is as it was.
    pub fn read(
        &self,
        tokens: &[u32],
        wanted: usize,
        memory: &mut Memory,
        stop: &(dyn Fn() -> bool + Sync),
    ) -> io::Result<Vec<Scores>> {
        if tokens.is_empty() {
            return Ok(Vec::new());
        }
        // On one of the pool's threads, work is shared out with no waiting for another to wake.
        rayon::scope(|_| self.forward(tokens, wanted.min(tokens.len()), memory, stop))
    }

    fn forward(
        &self,
        tokens: &[u32],
        wanted: usize,
        memory: &mut Memory,
        stop: &dyn Fn() -> bool,
    ) -> io::Result<Vec<Scores>> {
        let (mut state, end) = (self.embed(tokens)?, memory.tokens().len() + tokens.len());
        let angles = |place: usize| self.size.frequencies.iter().map(|it| (it * place as f32).sin_cos()).collect();
        let angles: Vec<Vec<_>> = (end - tokens.len()..end).map(angles).collect();
        for index in 0..self.size.layers {
            if stop() {
                return Err(io::ErrorKind::Interrupted.into());
            }
            let layer = self.layer(index)?;
            let turned = |batch: Batch| -> Vec<_> {
                let angles = angles[tokens.len() - batch.tokens..].iter().enumerate();
                angles.map(|(token, angles)| self.turn(batch.vector(token).copied().collect(), angles, index)).collect()
            };
            let mut input = self.normalise(&state, &layer.attention_norm);
            let (keys, values) = rayon::join(|| turned(layer.key.product(&input)), || layer.value.product(&input));
            for (token, keys) in keys.iter().enumerate() {
                memory.write(index, token, keys, &values.vector(token).copied().collect::<Vec<_>>());
            }
            // Of the last layer, later tokens need only the keys and values.
            if index + 1 == self.size.layers {
                if wanted == 0 {
                    break;
                }
                state = state.last(wanted);
                input = self.normalise(&state, &layer.attention_norm);
            }
            let attended = attend(&self.size, &turned(layer.query.product(&input)), end - state.tokens, memory, index);
            layer.merge.add_product(&attended.input(Kernels::best(), |_, _, numbers| *numbers), &mut state);
            layer.down.add_product(&gated(&layer, &self.normalise(&state, &layer.mlp_norm)), &mut state);
        }
        memory.commit(tokens);
        if wanted == 0 { Ok(Vec::new()) } else { self.scores(&state) }
    }

    /// A matrix with as many rows as it has.
    fn tall(&self, name: &str) -> io::Result<Matrix<'_>> {
        self.weights.matrix(name, self.weights.shape(name).unwrap_or_default()[0], self.size.width)
    }

    fn layer(&self, index: usize) -> io::Result<Layer<'_>> {
        let Dimensions { width, heads, key_heads, head_size, .. } = self.size;
        let name = |part: &str| format!("model.layers.{index}.{part}.weight");
        let matrix = |part, rows, columns| self.weights.matrix(&name(part), rows, columns);
        let gate = self.tall(&name("mlp.gate_proj"))?;
        Ok(Layer {
            attention_norm: self.weights.vector(&name("input_layernorm"), width)?,
            query: matrix("self_attn.q_proj", heads.saturating_mul(head_size), width)?,
            key: matrix("self_attn.k_proj", key_heads * head_size, width)?,
            value: matrix("self_attn.v_proj", key_heads * head_size, width)?,
            merge: matrix("self_attn.o_proj", width, heads * head_size)?,
            mlp_norm: self.weights.vector(&name("post_attention_layernorm"), width)?,
            up: matrix("mlp.up_proj", gate.rows, width)?,
            down: matrix("mlp.down_proj", width, gate.rows)?,
            gate,
        })
    }

    fn embed(&self, tokens: &[u32]) -> io::Result<Batch> {
        let (embeddings, mut state) = (self.tall(EMBEDDINGS)?, Batch::zeros(tokens.len(), self.size.width));
        for (index, &token) in tokens.iter().enumerate() {
            if token as usize >= embeddings.rows {
                return Err(io::Error::other(format!("its tokenizer has a token {token}, and its weights do not")));
            }
            let row = embeddings.row(token as usize);
            state.vector_mut(index).zip(row.as_chunks().0).for_each(|(tile, numbers)| *tile = *numbers);
        }
        Ok(state)
    }

    fn normalise(&self, state: &Batch, gains: &[Lanes]) -> Input {
        let mut squares = vec![[0.0; LANES]; state.tokens];
        for tile in state.tiles.chunks(state.tokens) {
            for (squares, numbers) in squares.iter_mut().zip(tile) {
                *squares = lanes(|lane| squares[lane] + numbers[lane] * numbers[lane]);
            }
        }
        let mean = |squares: &Lanes| squares.iter().sum::<f32>() / self.size.width as f32;
        let scales: Vec<_> = squares.iter().map(|it| (mean(it) + self.size.norm_epsilon).sqrt().recip()).collect();
        state.input(Kernels::best(), |token, tile, numbers| {
            let (scale, gains) = (scales[token], &gains[tile]);
            lanes(|lane| numbers[lane] * scale * gains[lane])
        })
    }

    fn turn(&self, mut heads: Vec<Lanes>, angles: &[(f32, f32)], layer: usize) -> Vec<Lanes> {
        if !self.size.unturned.contains(&layer) {
            for head in heads.as_flattened_mut().chunks_mut(self.size.head_size) {
                let (first, second) = head.split_at_mut(self.size.head_size / 2);
                for ((x, y), (sin, cos)) in first.iter_mut().zip(second).zip(angles) {
                    (*x, *y) = (*x * cos - *y * sin, *y * cos + *x * sin);
                }
            }
        }
        heads
    }

    /// Every token is scored with the first plane, and only the contenders with the second.
    fn scores(&self, state: &Batch) -> io::Result<Vec<Scores>> {
        let output = self.tall(if self.weights.shape(OUTPUT).is_some() { OUTPUT } else { EMBEDDINGS })?;
        let input = self.normalise(state, &self.weights.vector("model.norm.weight", self.size.width)?);
        let rough = Matrix { planes: 1, ..output }.product(&input);
        let refine = |token: usize| {
            let input: Input = input.iter().map(|groups| vec![groups[token].clone()]).collect();
            let mut tiles: Vec<Lanes> = rough.vector(token).copied().collect();
            let best = tiles.as_flattened()[..output.rows].iter().copied().fold(f32::NEG_INFINITY, larger);
            for (tile, scores) in tiles.chunks_mut(1).enumerate() {
                if scores[0].iter().any(|score| *score > best - CONTENDERS) {
                    output.add_tile(1..output.planes, tile, &input, scores);
                }
            }
            Scores(tiles.as_flattened()[..output.rows].to_vec())
        };
        Ok((0..state.tokens).into_par_iter().map(refine).collect())
    }
}

/// `silu(gate) * up`. Each group is rounded for the next matrix by the thread that made it.
fn gated(Layer { gate, up, .. }: &Layer, input: &Input) -> Input {
    let tokens = input[0].len();
    let group = |group: usize| {
        let rows = GROUP.min(gate.rows - group * GROUP);
        let [gates, ups] = [gate, up].map(|matrix| {
            let mut part = Batch::zeros(tokens, rows);
            for (tile, sums) in (group * GROUP / LANES..).zip(part.tiles.chunks_mut(tokens)) {
                matrix.add_tile(0..matrix.planes, tile, input, sums);
            }
            part.tiles
        });
        round_group(gate.kernels, tokens, rows.div_ceil(LANES), |token, tile| {
            let (gate, up) = (&gates[tile * tokens + token], &ups[tile * tokens + token]);
            lanes(|lane| gate[lane] / (1.0 + exp(-gate[lane])) * up[lane])
        })
    };
    (0..gate.rows.div_ceil(GROUP)).into_par_iter().with_max_len(1).map(group).collect()
}
