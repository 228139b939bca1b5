//! Attention, straight from the pages of a [`Memory`]. Queries that share a key head are taken four at a time.

use rayon::prelude::*;

use crate::Dimensions;
use crate::floats::{exp, lanes, larger};
use crate::kernels::Kernels;
use crate::matrix::{Batch, LANES, Lanes};
use crate::memory::{Memory, PAGE};

/// This many queries use a page while it is in the nearest cache.
const QUERIES_A_TASK: usize = 16;

struct Query<'a> {
    numbers: &'a [f32],
    /// How many tokens it may look at.
    sees: usize,
}

/// `queries` has a vector for each token, and the first of those stands at `place`.
pub(crate) fn attend(size: &Dimensions, queries: &[Vec<Lanes>], place: usize, memory: &Memory, layer: usize) -> Batch {
    let (sharing, tiles, kernels) = (size.heads / size.key_heads, size.head_size / LANES, Kernels::best());
    let of_key_head = |key_head: usize| -> Vec<_> {
        let heads = key_head * sharing..(key_head + 1) * sharing;
        (0..queries.len()).flat_map(|token| heads.clone().map(move |head| (token, head))).collect()
    };
    let all: Vec<_> = (0..size.key_heads).map(of_key_head).collect();
    let tasks: Vec<_> = all.iter().flat_map(|pairs| pairs.chunks(QUERIES_A_TASK)).collect();
    let run = |task: &&[(usize, usize)]| {
        let query = |&(token, head): &(usize, usize)| Query {
            numbers: queries[token][head * tiles..][..tiles].as_flattened(),
            sees: place + token + 1,
        };
        let (queries, key_head): (Vec<_>, _) = (task.iter().map(query).collect(), task[0].1 / sharing);
        kernels.vectorised(
            #[inline(always)]
            || attend_head(kernels, &queries, memory, layer, key_head),
        )
    };
    let results: Vec<_> = tasks.par_iter().with_max_len(1).map(run).collect();
    let mut output = Batch::zeros(queries.len(), size.heads * size.head_size);
    for (task, result) in tasks.iter().zip(results) {
        for (index, (token, head)) in task.iter().enumerate() {
            for tile in 0..tiles {
                output.tiles[(head * tiles + tile) * queries.len() + token] =
                    result[index / 4 * tiles + tile][index % 4];
            }
        }
    }
    output
}

/// For each four queries, the tiles of their results.
#[inline(always)]
fn attend_head(kernels: Kernels, queries: &[Query], memory: &Memory, layer: usize, head: usize) -> Vec<[Lanes; 4]> {
    let (size, fours) = (queries[0].numbers.len(), queries.len().div_ceil(4));
    let pages = queries[queries.len() - 1].sees.div_ceil(PAGE);
    let (mut factors, scale) = (vec![[0.0; 4]; fours * size], (size as f32).sqrt().recip());
    for (index, query) in queries.iter().enumerate() {
        for (factors, number) in factors[index / 4 * size..].iter_mut().zip(query.numbers) {
            factors[index % 4] = number * scale;
        }
    }
    let strips = pages * PAGE / LANES;
    let mut scores = vec![[[0.0; LANES]; 4]; fours * strips];
    for page in 0..pages {
        for (strip, keys) in (page * PAGE / LANES..).zip(memory.read(page, layer, head).0.chunks(size)) {
            for (four, factors) in factors.chunks(size).enumerate() {
                kernels.mix(factors, keys, &mut scores[four * strips + strip]);
            }
        }
    }
    let mut totals = [1.0; QUERIES_A_TASK];
    for (index, query) in queries.iter().enumerate() {
        totals[index] = soften(&mut scores[index / 4 * strips..][..strips], index % 4, query.sees);
    }
    let (tiles, mut shares) = (size / LANES, [[0.0; 4]; PAGE]);
    let mut mixed = vec![[[0.0; LANES]; 4]; fours * tiles];
    for page in 0..pages {
        for (mixed, scores) in mixed.chunks_mut(tiles).zip(scores.chunks(strips)) {
            for (shares, strip) in shares.as_chunks_mut::<LANES>().0.iter_mut().zip(&scores[page * PAGE / LANES..]) {
                for (lane, shares) in shares.iter_mut().enumerate() {
                    *shares = [strip[0][lane], strip[1][lane], strip[2][lane], strip[3][lane]];
                }
            }
            for (mixed, values) in mixed.iter_mut().zip(memory.read(page, layer, head).1.chunks(PAGE)) {
                kernels.mix(&shares, values, mixed);
            }
        }
    }
    for (index, total) in totals[..queries.len()].iter().enumerate() {
        for tile in &mut mixed[index / 4 * tiles..][..tiles] {
            tile[index % 4] = lanes(|lane| tile[index % 4][lane] / total);
        }
    }
    mixed
}

/// Turns one row of scores into shares, with none past the first `sees`, and returns their total.
#[inline(always)]
fn soften(strips: &mut [[Lanes; 4]], row: usize, sees: usize) -> f32 {
    for place in sees..strips.len() * LANES {
        strips[place / LANES][row][place % LANES] = f32::NEG_INFINITY;
    }
    let mut most = [f32::NEG_INFINITY; LANES];
    for strip in &*strips {
        most = lanes(|lane| larger(strip[row][lane], most[lane]));
    }
    let (most, mut totals) = (most.into_iter().fold(f32::NEG_INFINITY, larger), [0.0; LANES]);
    for strip in strips {
        let scores = strip[row];
        strip[row] = lanes(|lane| if scores[lane] == f32::NEG_INFINITY { 0.0 } else { exp(scores[lane] - most) });
        totals = lanes(|lane| totals[lane] + strip[row][lane]);
    }
    totals.into_iter().sum()
}
