//! How weights and activations are laid out, and their product.
//!
//! A matrix is cut into tiles of 16 rows, and those into patches of 256 columns. A weight is
//! `unit * (scale * level - 16 * offset)`: it has its own four-bit level, each block of 32 has an eight-bit scale
//! and offset, and each row of a patch has a unit. That is 4.6 bits a weight. A matrix that needs more has a second
//! plane in the same form, which holds what the first got wrong.

use std::ops::Range;

use rayon::prelude::*;

use crate::floats::{lanes, larger, to_i8};
use crate::kernels::Kernels;

pub(crate) const LANES: usize = 16;
pub(crate) const GROUP: usize = 256;
pub(crate) const BLOCK: usize = 32;
pub(crate) const BLOCKS: usize = GROUP / BLOCK;
/// A row's levels are stored in runs of this many, with the next run in the same bytes' high halves.
pub(crate) const RUN: usize = 4;
pub(crate) const OFFSET_UNIT: i16 = 16;

// Where each part of a patch begins, after the levels.
pub(crate) const SCALES: usize = LANES * GROUP / 2;
pub(crate) const OFFSETS: usize = SCALES + LANES * BLOCKS;
pub(crate) const UNITS: usize = OFFSETS + LANES * BLOCKS;
pub(crate) const PATCH_BYTES: usize = UNITS + LANES * size_of::<f32>();

pub(crate) type Lanes = [f32; LANES];

/// The byte that holds a level, and how far it is shifted.
pub(crate) const fn level_at(row: usize, column: usize) -> (usize, usize) {
    ((column / (2 * RUN) * LANES + row) * RUN + column % RUN, column / RUN % 2 * 4)
}

pub(crate) const fn scale_at(row: usize, block: usize) -> usize {
    SCALES + block * LANES + row
}

pub(crate) const fn offset_at(row: usize, block: usize) -> usize {
    OFFSETS + (block / 2 * LANES + row) * 2 + block % 2
}

#[derive(Clone, Copy)]
pub(crate) struct Patch<'a>(pub &'a [u8; PATCH_BYTES]);

impl Patch<'_> {
    pub fn levels(self, row: usize) -> [u8; GROUP] {
        let mut levels = [0; GROUP];
        for (pair, levels) in levels.as_chunks_mut::<{ 2 * RUN }>().0.iter_mut().enumerate() {
            let bytes = self.0.as_chunks::<RUN>().0[level_at(row, pair * 2 * RUN).0 / RUN];
            levels.copy_from_slice([bytes.map(|byte| byte & 15), bytes.map(|byte| byte >> 4)].as_flattened());
        }
        levels
    }

    pub fn scale(self, row: usize, block: usize) -> u8 {
        self.0[scale_at(row, block)]
    }

    pub fn offset(self, row: usize, block: usize) -> u8 {
        self.0[offset_at(row, block)]
    }

    pub fn unit(self, row: usize) -> f32 {
        f32::from_le_bytes(self.0[UNITS..].as_chunks().0[row])
    }
}

/// 256 of one token's numbers, at eight bits.
#[derive(Clone)]
#[repr(C)]
pub(crate) struct Group {
    pub values: [i8; GROUP],
    pub sums: [i16; BLOCKS],
    pub unit: f32,
}

impl Group {
    #[inline(always)]
    pub fn new(numbers: &[Lanes; GROUP / LANES]) -> Self {
        let mut most = [0.0; LANES];
        for numbers in numbers {
            most = lanes(|lane| larger(numbers[lane].abs(), most[lane]));
        }
        let most = most.into_iter().fold(1e-20, larger);
        let (mut group, inverse) = (Self { values: [0; _], sums: [0; _], unit: most / 127.0 }, 127.0 / most);
        for (value, number) in group.values.iter_mut().zip(numbers.as_flattened()) {
            *value = to_i8(number * inverse);
        }
        for (sum, block) in group.sums.iter_mut().zip(group.values.as_chunks::<BLOCK>().0) {
            *sum = block.iter().map(|value| i16::from(*value)).sum();
        }
        group
    }
}

/// What a matrix multiplies: for each 256 columns, a group for each token.
pub(crate) type Input = Vec<Vec<Group>>;

/// A vector for each of several tokens, stored 16 numbers at a time, so that a thread can own a tile's results.
pub(crate) struct Batch {
    pub tokens: usize,
    /// By tile, then by token.
    pub tiles: Vec<Lanes>,
}

impl Batch {
    pub fn zeros(tokens: usize, width: usize) -> Self {
        Self { tokens, tiles: vec![[0.0; LANES]; width.div_ceil(LANES) * tokens] }
    }

    pub fn vector(&self, token: usize) -> impl Iterator<Item = &Lanes> {
        self.tiles[token..].iter().step_by(self.tokens)
    }

    pub fn vector_mut(&mut self, token: usize) -> impl Iterator<Item = &mut Lanes> {
        self.tiles[token..].iter_mut().step_by(self.tokens)
    }

    pub fn last(&self, tokens: usize) -> Self {
        let tiles = self.tiles.chunks(self.tokens).flat_map(|tile| &tile[self.tokens - tokens..]);
        Self { tokens, tiles: tiles.copied().collect() }
    }

    /// Rounds to eight bits what `change` makes of each token's tiles.
    pub fn input(&self, kernels: Kernels, change: impl Fn(usize, usize, &Lanes) -> Lanes + Sync) -> Input {
        let groups = self.tiles.par_chunks(GROUP / LANES * self.tokens).enumerate();
        let round = |(group, tiles): (usize, &[Lanes])| {
            round_group(kernels, self.tokens, tiles.len() / self.tokens, |token, tile| {
                change(token, group * GROUP / LANES + tile, &tiles[tile * self.tokens + token])
            })
        };
        groups.with_min_len(GROUP / LANES / self.tokens).map(round).collect()
    }
}

/// One group for each token, from `numbers(token, tile)`, and with zeros after that many `tiles`.
pub(crate) fn round_group(
    kernels: Kernels,
    tokens: usize,
    tiles: usize,
    numbers: impl Fn(usize, usize) -> Lanes,
) -> Vec<Group> {
    kernels.vectorised(
        #[inline(always)]
        || {
            let (mut groups, mut gathered) = (Vec::with_capacity(tokens), [[0.0; LANES]; GROUP / LANES]);
            for token in 0..tokens {
                for (tile, gathered) in gathered[..tiles].iter_mut().enumerate() {
                    *gathered = numbers(token, tile);
                }
                groups.push(Group::new(&gathered));
            }
            groups
        },
    )
}

#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a> {
    /// By plane, then by tile, then from left to right.
    pub patches: &'a [[u8; PATCH_BYTES]],
    pub rows: usize,
    pub columns: usize,
    pub planes: usize,
    pub kernels: Kernels,
}

impl Matrix<'_> {
    fn tile(&self, plane: usize, tile: usize) -> impl Iterator<Item = Patch<'_>> {
        let across = self.columns.div_ceil(GROUP);
        self.patches[(plane * self.rows.div_ceil(LANES) + tile) * across..][..across].iter().map(Patch)
    }

    /// Adds some planes of one tile's product to a sum for each token.
    pub fn add_tile(&self, planes: Range<usize>, tile: usize, input: &[Vec<Group>], sums: &mut [Lanes]) {
        for plane in planes {
            for (patch, tokens) in self.tile(plane, tile).zip(input) {
                self.kernels.multiply(patch, tokens, sums);
            }
        }
    }

    pub fn add_product(&self, input: &Input, output: &mut Batch) {
        // Small shares of work let one thread take over from another that the system has put aside.
        let tiles = output.tiles.par_chunks_mut(output.tokens).enumerate().with_max_len(8);
        tiles.for_each(|(tile, sums)| self.add_tile(0..self.planes, tile, input, sums));
    }

    pub fn product(&self, input: &Input) -> Batch {
        let mut output = Batch::zeros(input.first().map_or(0, Vec::len), self.rows);
        self.add_product(input, &mut output);
        output
    }

    /// With zeros up to a whole number of groups.
    pub fn row(&self, row: usize) -> Vec<f32> {
        let (mut weights, lane) = (vec![0.0; self.columns.next_multiple_of(GROUP)], row % LANES);
        for plane in 0..self.planes {
            for (patch, weights) in self.tile(plane, row / LANES).zip(weights.chunks_mut(GROUP)) {
                for (column, (weight, level)) in weights.iter_mut().zip(patch.levels(lane)).enumerate() {
                    let (scale, offset) = (patch.scale(lane, column / BLOCK), patch.offset(lane, column / BLOCK));
                    let steps = i16::from(scale) * i16::from(level) - OFFSET_UNIT * i16::from(offset);
                    *weight += patch.unit(lane) * f32::from(steps);
                }
            }
        }
        weights[self.columns..].fill(0.0);
        weights
    }
}
