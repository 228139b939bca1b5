//! The two inner loops, each in a plain version and one for AVX2, and the mapping of a file. All `unsafe` is here.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

use half::f16;
use half::slice::HalfFloatSliceExt;
use memmap2::Mmap;

use crate::matrix::{BLOCK, Group, LANES, Lanes, OFFSET_UNIT, Patch, RUN};

pub(crate) fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: a file of weights gets its name once it is whole, and is then only ever deleted, never written to.
    unsafe { Mmap::map(file) }
}

/// Which versions run. Only [`Self::best`] can choose instructions that a CPU may lack.
#[derive(Clone, Copy)]
pub(crate) struct Kernels {
    #[cfg(target_arch = "x86_64")]
    has_avx2: bool,
}

impl Kernels {
    #[cfg(test)]
    pub const PLAIN: Self = Self {
        #[cfg(target_arch = "x86_64")]
        has_avx2: false,
    };

    pub fn best() -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            has_avx2: is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("fma")
                && is_x86_feature_detected!("f16c"),
        }
    }

    /// Lets the compiler use the best vector instructions for whatever is inlined into `work`.
    #[inline(always)]
    pub fn vectorised<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2 {
            // SAFETY: the CPU has the features.
            return unsafe { avx2::vectorised(work) };
        }
        work()
    }

    /// Adds the product of `patch` and each token's numbers to that token's sums.
    #[inline]
    pub fn multiply(self, patch: Patch, tokens: &[Group], sums: &mut [Lanes]) {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2 {
            // SAFETY: the CPU has the features.
            return unsafe { avx2::multiply(patch, tokens, sums) };
        }
        multiply(patch, tokens, sums);
    }

    /// Adds `factors[k][row] * halves[k]`, for every `k`, to each of four rows of sums.
    #[inline]
    pub fn mix(self, factors: &[[f32; 4]], halves: &[[u16; LANES]], sums: &mut [Lanes; 4]) {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2 {
            // SAFETY: the CPU has the features.
            return unsafe { avx2::mix(factors, halves, sums) };
        }
        mix(factors, halves, sums);
    }
}

fn multiply(patch: Patch, tokens: &[Group], sums: &mut [Lanes]) {
    for row in 0..LANES {
        let levels = patch.levels(row);
        for (token, sums) in tokens.iter().zip(&mut *sums) {
            let mut total = 0;
            let blocks = levels.as_chunks::<BLOCK>().0.iter().zip(token.values.as_chunks::<BLOCK>().0);
            for (block, (levels, values)) in blocks.enumerate() {
                let dot: i32 = levels.iter().zip(values).map(|(a, b)| i32::from(i16::from(*a) * i16::from(*b))).sum();
                total += dot * i32::from(patch.scale(row, block))
                    - i32::from(token.sums[block]) * i32::from(patch.offset(row, block)) * i32::from(OFFSET_UNIT);
            }
            sums[row] += total as f32 * (patch.unit(row) * token.unit);
        }
    }
}

fn mix(factors: &[[f32; 4]], halves: &[[u16; LANES]], sums: &mut [Lanes; 4]) {
    let mut values = [0.0; LANES];
    for (factors, halves) in factors.iter().zip(halves) {
        halves.map(f16::from_bits).convert_to_f32_slice(&mut values);
        for (factor, sums) in factors.iter().zip(&mut *sums) {
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::array::from_fn;

    use bytemuck::{cast, pod_read_unaligned as load};

    use super::*;
    use crate::matrix::{BLOCKS, GROUP, OFFSETS, PATCH_BYTES, SCALES, UNITS};

    /// One number, or one run of bytes, for each of a patch's rows.
    type Rows = [__m256i; 2];

    #[target_feature(enable = "avx2,fma,f16c")]
    pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    struct Factors {
        scales: [Rows; BLOCKS],
        /// Negated, and for two blocks at a time.
        offsets: [Rows; BLOCKS / 2],
        units: [__m256; 2],
    }

    #[target_feature(enable = "avx2,fma,f16c")]
    pub fn multiply(Patch(bytes): Patch, tokens: &[Group], sums: &mut [Lanes]) {
        let zero = _mm256_setzero_si256();
        let mut factors =
            Factors { scales: [[zero; 2]; _], offsets: [[zero; 2]; _], units: load(&bytes[UNITS..UNITS + 64]) };
        for (index, scales) in factors.scales.as_flattened_mut().iter_mut().enumerate() {
            let wide = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load(&bytes[SCALES + index * 8..][..8])));
            *scales = _mm256_or_si256(wide, _mm256_slli_epi32::<16>(wide));
        }
        for (index, offsets) in factors.offsets.as_flattened_mut().iter_mut().enumerate() {
            let wide = _mm256_cvtepu8_epi16(load(&bytes[OFFSETS + index * 16..][..16]));
            *offsets = _mm256_mullo_epi16(wide, _mm256_set1_epi16(-OFFSET_UNIT));
        }
        let unpack = |pair: usize| -> [Rows; 2] {
            // Patches are read in order, and the CPU does not look past the end of a page by itself.
            _mm_prefetch::<_MM_HINT_T0>(bytes.as_ptr().wrapping_add(pair * 74 + 2 * PATCH_BYTES).cast());
            let ([a, b], low): (Rows, _) = (load(&bytes[pair * 64..][..64]), _mm256_set1_epi8(15));
            let (c, d) = (_mm256_srli_epi16::<4>(a), _mm256_srli_epi16::<4>(b));
            [[_mm256_and_si256(a, low), _mm256_and_si256(b, low)], [_mm256_and_si256(c, low), _mm256_and_si256(d, low)]]
        };
        let ((fours, rest), (four_sums, rest_sums)) = (tokens.as_chunks::<4>(), sums.as_chunks_mut::<4>());
        if let ([tokens], [sums]) = (fours, &mut *four_sums) {
            tile::<4>(&factors, unpack, tokens, sums);
        } else if !fours.is_empty() {
            let unpacked: [_; GROUP / RUN / 2] = from_fn(unpack);
            for (tokens, sums) in fours.iter().zip(four_sums) {
                tile::<4>(&factors, |pair| unpacked[pair], tokens, sums);
            }
        }
        match rest.len() {
            1 => tile::<1>(&factors, unpack, rest, rest_sums),
            2 => tile::<2>(&factors, unpack, rest, rest_sums),
            3 => tile::<3>(&factors, unpack, rest, rest_sums),
            _ => {}
        }
    }

    /// A block's products stay in sixteen bits, as each lane adds up at most 16 × 15 × 127.
    #[inline]
    #[target_feature(enable = "avx2,fma,f16c")]
    fn tile<const N: usize>(
        factors: &Factors,
        levels: impl Fn(usize) -> [Rows; 2],
        tokens: &[Group],
        sums: &mut [Lanes],
    ) {
        let (tokens, sums, zero) = (&tokens[..N], &mut sums[..N], _mm256_setzero_si256());
        let mut totals = [[zero; 2]; N];
        for (token, totals) in tokens.iter().zip(&mut totals) {
            for (offsets, pair) in factors.offsets.iter().zip(token.sums.as_chunks::<2>().0) {
                for half in 0..2 {
                    let product = _mm256_madd_epi16(offsets[half], _mm256_set1_epi32(cast(*pair)));
                    totals[half] = _mm256_add_epi32(totals[half], product);
                }
            }
        }
        for block in 0..BLOCKS {
            let mut dots = [[zero; 2]; N];
            for pair in block * 4..block * 4 + 4 {
                for (run, levels) in levels(pair).into_iter().enumerate() {
                    for (token, dots) in tokens.iter().zip(&mut dots) {
                        let values = _mm256_set1_epi32(cast(token.values.as_chunks::<RUN>().0[pair * 2 + run]));
                        for half in 0..2 {
                            dots[half] = pin(_mm256_add_epi16(dots[half], _mm256_maddubs_epi16(levels[half], values)));
                        }
                    }
                }
            }
            for (dots, totals) in dots.iter().zip(&mut totals) {
                for half in 0..2 {
                    let scaled = _mm256_madd_epi16(dots[half], factors.scales[block][half]);
                    totals[half] = _mm256_add_epi32(totals[half], scaled);
                }
            }
        }
        for ((token, totals), sums) in tokens.iter().zip(totals).zip(sums) {
            let mut wide: [__m256; 2] = cast(*sums);
            for half in 0..2 {
                let unit = _mm256_mul_ps(factors.units[half], _mm256_set1_ps(token.unit));
                wide[half] = _mm256_add_ps(wide[half], _mm256_mul_ps(_mm256_cvtepi32_ps(totals[half]), unit));
            }
            *sums = cast(wide);
        }
    }

    /// Stops the compiler from reordering a chain of sums into one that needs more registers than there are.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn pin(mut value: __m256i) -> __m256i {
        // SAFETY: there is no instruction.
        unsafe { std::arch::asm!("/* {0} */", inout(ymm_reg) value, options(nomem, nostack, preserves_flags)) };
        value
    }

    #[target_feature(enable = "avx2,fma,f16c")]
    pub fn mix(factors: &[[f32; 4]], halves: &[[u16; LANES]], sums: &mut [Lanes; 4]) {
        let mut wide: [[__m256; 2]; 4] = cast(*sums);
        for (factors, halves) in factors.iter().zip(halves) {
            let [low, high]: [__m128i; 2] = cast(*halves);
            let values = [_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)];
            for (factor, wide) in factors.iter().zip(&mut wide) {
                for half in 0..2 {
                    wide[half] = _mm256_fmadd_ps(_mm256_set1_ps(*factor), values[half], wide[half]);
                }
            }
        }
        *sums = cast(wide);
    }
}
