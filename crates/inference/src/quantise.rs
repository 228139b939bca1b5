//! Finds the levels, scales and offsets that come nearest to a patch of weights. Its 16 rows are searched side by side.

use crate::floats::{lanes, larger, nearest, smaller};
use crate::matrix::{
    BLOCK, BLOCKS, GROUP, LANES, Lanes, OFFSET_UNIT, PATCH_BYTES, UNITS, level_at, offset_at, scale_at,
};

const TOP_LEVEL: f32 = 15.0;
const TINY: f32 = 1e-20;
/// How far past the first or last level, in steps, the search puts a block's least or greatest weight.
const OVERHANGS: [f32; 5] = [-0.3, 0.0, 0.25, 0.5, 0.8];

/// The weights that a block can have, `step * level - depth`, and the squared error that leaves.
#[derive(Clone, Copy)]
struct Grid {
    step: Lanes,
    depth: Lanes,
    error: Lanes,
}

impl Grid {
    const NONE: Self = Self { step: [0.0; _], depth: [0.0; _], error: [f32::INFINITY; _] };

    #[inline(always)]
    fn keep_better(&mut self, other: &Self) {
        let is_better = |row: usize| other.error[row] < self.error[row];
        let pick = |new: &Lanes, old: &Lanes| lanes(|row| if is_better(row) { new[row] } else { old[row] });
        let (step, depth) = (pick(&other.step, &self.step), pick(&other.depth, &self.depth));
        *self = Self { step, depth, error: pick(&other.error, &self.error) };
    }
}

#[inline(always)]
fn levels(weights: &Lanes, inverse_step: &Lanes, depth: &Lanes) -> Lanes {
    lanes(|row| nearest((weights[row] + depth[row]) * inverse_step[row], TOP_LEVEL))
}

#[inline(always)]
fn inverse(step: &Lanes) -> Lanes {
    lanes(|row| 1.0 / larger(step[row], TINY))
}

/// Rounds to a grid, then moves the grid to fit those levels by least squares. Its error lacks a constant term.
#[inline(always)]
fn refit(block: &[Lanes; BLOCK], sum: &Lanes, step: &Lanes, depth: &Lanes) -> Grid {
    let (inverse, count) = (inverse(step), BLOCK as f32);
    let [mut l, mut ll, mut lw] = [[0.0; LANES]; 3];
    for weights in block {
        let level = levels(weights, &inverse, depth);
        l = lanes(|row| l[row] + level[row]);
        ll = lanes(|row| ll[row] + level[row] * level[row]);
        lw = lanes(|row| lw[row] + level[row] * weights[row]);
    }
    let slope = lanes(|row| (count * lw[row] - l[row] * sum[row]) / larger(count * ll[row] - l[row] * l[row], 1.0));
    let depth = lanes(|row| larger((slope[row] * l[row] - sum[row]) / count, 0.0));
    let step = lanes(|row| larger((lw[row] + depth[row] * l[row]) / larger(ll[row], 1.0), 0.0));
    let error = lanes(|row| {
        let (step, depth) = (step[row], depth[row]);
        step * (step * ll[row] - 2.0 * (lw[row] + depth * l[row])) + depth * (count * depth + 2.0 * sum[row])
    });
    Grid { step, depth, error }
}

#[inline(always)]
fn search(block: &[Lanes; BLOCK]) -> Grid {
    let ([mut least, mut most, mut sum], mut best) = ([[0.0; LANES]; 3], Grid::NONE);
    for weights in block {
        least = lanes(|row| smaller(weights[row], least[row]));
        most = lanes(|row| larger(weights[row], most[row]));
        sum = lanes(|row| sum[row] + weights[row]);
    }
    for below in OVERHANGS {
        for above in OVERHANGS {
            let step = lanes(|row| (most[row] - least[row]) / (TOP_LEVEL + below + above));
            best.keep_better(&refit(block, &sum, &step, &lanes(|row| -least[row] - below * step[row])));
        }
    }
    for _ in 0..2 {
        best.keep_better(&refit(block, &sum, &best.step, &best.depth));
    }
    best
}

/// `columns` is left holding the error, for a second plane.
#[inline(always)]
pub(crate) fn quantise(columns: &mut [Lanes; GROUP], patch: &mut [u8; PATCH_BYTES]) {
    let (blocks, offset_unit) = (columns.as_chunks_mut::<BLOCK>().0, f32::from(OFFSET_UNIT));
    let (mut grids, mut unit) = ([Grid::NONE; BLOCKS], [0.0; LANES]);
    for (grid, block) in grids.iter_mut().zip(&*blocks) {
        *grid = search(block);
        unit = lanes(|row| larger(larger(grid.step[row], grid.depth[row] / offset_unit) / 255.0, unit[row]));
    }
    patch.fill(0);
    patch[UNITS..].copy_from_slice(unit.map(f32::to_le_bytes).as_flattened());
    let per_unit = inverse(&unit);
    for (index, (grid, block)) in grids.iter().zip(blocks).enumerate() {
        let scale = lanes(|row| nearest(grid.step[row] * per_unit[row], 255.0));
        let offset = lanes(|row| nearest(grid.depth[row] * per_unit[row] / offset_unit, 255.0));
        for row in 0..LANES {
            (patch[scale_at(row, index)], patch[offset_at(row, index)]) = (scale[row] as u8, offset[row] as u8);
        }
        let (step, depth) = (lanes(|row| scale[row] * unit[row]), lanes(|row| offset[row] * offset_unit * unit[row]));
        let inverse = inverse(&step);
        for (column, weights) in (index * BLOCK..).zip(block) {
            let level = levels(weights, &inverse, &depth);
            *weights = lanes(|row| weights[row] - (step[row] * level[row] - depth[row]));
            for (row, level) in level.into_iter().enumerate() {
                let (byte, shift) = level_at(row, column);
                patch[byte] |= (level as u8) << shift;
            }
        }
    }
}
